use std::{
    env,
    thread::sleep,
    time::{Duration, Instant},
};

pub const fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

/// Long enough that only a real fault reaches it, however busy the machine is.
fn patience() -> Duration {
    seconds(env::var("BUNDLE_TEST_TIMEOUT").map_or(120, |limit| limit.parse().expect("a number of seconds")))
}

/// Polls until `attempt` gives a value.
#[track_caller]
pub fn eventually<T>(what: &str, attempt: impl FnMut() -> Option<T>) -> T {
    eventually_within(patience(), what, attempt)
}

#[track_caller]
pub fn eventually_within<T>(limit: Duration, what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = attempt() {
            return value;
        }
        assert!(start.elapsed() < limit, "waited {limit:?} in vain for {what}");
        sleep((start.elapsed() / 5).clamp(Duration::from_millis(25), Duration::from_millis(500)));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    eventually(what, || condition().then_some(()));
}

/// For the few claims that something does not happen, where there is no event to wait for.
#[track_caller]
pub fn stays_true(period: Duration, what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    loop {
        let last = start.elapsed() >= period;
        assert!(condition(), "after {:?} it was no longer true that {what}", start.elapsed());
        if last {
            return;
        }
        sleep(Duration::from_millis(250));
    }
}
