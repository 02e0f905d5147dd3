//! Starts the passes. kube-runtime's scheduler says when each is due, and a `FairLimiter` says when there is room.

use std::{collections::HashSet, panic::AssertUnwindSafe, pin::pin, sync::Arc, time::Duration};

use futures::{FutureExt, Stream, StreamExt, channel::mpsc, stream};
use kube::runtime::scheduler::{ScheduleRequest, scheduler};
use tokio::{
    task::JoinSet,
    time::{Instant, timeout},
};

use super::{host::BundleHost, shared::Shared};
use crate::{
    api::{self, BundleKey, Reason},
    cluster::{Change, FairLimiter, Flow, watch},
    engine::{Notice, Report},
    operator::{
        fleet::{BundleWatcher, Pass, Surroundings},
        telemetry::log,
    },
    protocol::{request::Address, selection::Selection},
};

/// The weight of all passes together. One namespace gets half of it.
const ALL_PASSES: usize = 2_048;
const NEW_PASS: usize = 32;
/// A pass that has taken `SLOW_AFTER` is mostly waiting, as on a webhook that hangs, and needs little but memory.
const SLOW_PASS: usize = 8;
const SLOW_AFTER: Duration = Duration::from_secs(2);

/// Returns only if something has broken, and says what.
pub async fn run(shared: Arc<Shared>, wanting_pass: impl Stream<Item = BundleKey>) -> String {
    let address = Address::new(api::API_VERSION, api::PLURAL, "", "");
    let for_health = shared.clone();
    let changes = watch(&shared.client, Selection::whole(address));
    let mut changes = changes.inspect(move |change| note_health(&for_health, change)).boxed();
    let mut watcher = BundleWatcher::new(shared.fleet.clone());
    while !watcher.has_listed()
        && let Some(change) = changes.next().await
    {
        watcher.on_change(change);
    }
    shared.clock.set(shared.client.server_time().await);
    log::watching_bundles(shared.fleet.all().len());
    let watching = tokio::spawn(async move {
        while let Some(change) = changes.next().await {
            watcher.on_change(change);
        }
    });
    let has_begun = |key: &BundleKey| shared.fleet.get(key).is_some_and(|bundle| bundle.has_had_an_engine());
    tokio::select! {
        () = start_passes(wanting_pass, has_begun, |key| run_pass(shared.clone(), key)) => "the scheduler stopped".into(),
        _ = watching => "the watch on bundles stopped".into(),
    }
}

fn note_health(Shared { health, fleet, .. }: &Shared, change: &Change) {
    match change {
        Change::Listed => health.bundles_listed(fleet.claims.has_objects()),
        // An expired watch is routine, and is followed by a new listing.
        Change::Failed(failure) if failure.code != 410 && health.bundles_watch_failed() => {
            log::cannot_watch_bundles(failure);
        }
        _ => {}
    }
}

/// Runs one pass at a time for each name. A pass returns when the next is due.
///
/// First passes wait in a line of their own. Behind thousands of them, no bundle would be repaired or fall asleep.
async fn start_passes<F>(
    wanting_pass: impl Stream<Item = BundleKey>,
    has_begun: impl Fn(&BundleKey) -> bool,
    pass: impl Fn(BundleKey) -> F,
) where
    F: Future<Output = Option<Instant>> + Send + 'static,
{
    let (set_timer, timers) = mpsc::unbounded();
    let at_once = wanting_pass.map(|message| ScheduleRequest { message, run_at: Instant::now() });
    let mut due = pin!(scheduler(stream::select(at_once, timers)));
    let limiter = FairLimiter::new(ALL_PASSES);
    let mut started = HashSet::new();
    let mut tasks = JoinSet::new();
    loop {
        let mut startable = due.as_mut().hold_unless(|key| !started.contains(key));
        tokio::select! {
            Some(key) = startable.next() => {
                started.insert(key.clone());
                let flow = Flow::new(&key.namespace, &format!("{} {}", key.namespace, has_begun(&key)));
                tasks.spawn(within_limit(limiter.clone(), flow, key.clone(), pass(key)));
            }
            Some(ended) = tasks.join_next() => {
                let Ok((message, next)) = ended else { return };
                started.remove(&message);
                if let Some(run_at) = next {
                    // This cannot fail, since `due` holds the receiver.
                    let _ = set_timer.unbounded_send(ScheduleRequest { message, run_at });
                }
            }
        }
    }
}

async fn within_limit<T>(
    limiter: FairLimiter,
    flow: Flow,
    key: BundleKey,
    pass: impl Future<Output = T>,
) -> (BundleKey, T) {
    let permit = limiter.acquire(flow, NEW_PASS).await;
    let mut pass = pin!(pass);
    // The timer is boxed, so that a bundle which waits for room takes little memory.
    if let Ok(output) = Box::pin(timeout(SLOW_AFTER, &mut pass)).await {
        return (key, output);
    }
    let _permit = permit.step_aside(SLOW_PASS);
    (key, pass.await)
}

async fn run_pass(shared: Arc<Shared>, key: BundleKey) -> Option<Instant> {
    // The box is made only once there is room for the pass.
    Box::pin(async {
        let bundle = shared.fleet.get(&key)?;
        let host = BundleHost::new(&shared, &bundle);
        let pass = Pass { fleet: &shared.fleet, bundle: &bundle, surroundings: &host };
        let started = Instant::now();
        shared.health.pass_started();
        let outcome = AssertUnwindSafe(pass.run()).catch_unwind().await;
        shared.metrics.passed(if outcome.is_ok() { "completed" } else { "panicked" }, started.elapsed());
        let next = outcome.unwrap_or_else(|_| {
            let message = "the operator hit a bug while handling this bundle, and will try again".into();
            host.record(Report::Notice(Notice { is_warning: true, reason: Reason::InternalError.into(), message }));
            Some(pass.after_a_panic())
        });
        next.map(|time| Instant::now() + shared.clock.until(time))
    })
    .await
}

#[cfg(test)]
mod tests {
    use parking_lot::Mutex;
    use tokio::time::sleep;

    use super::*;

    /// Asks for these passes at once, and returns the second in which each started during the first `seconds`.
    async fn starts<F>(keys: Vec<BundleKey>, seconds: u64, pass: fn(BundleKey) -> F) -> Vec<(BundleKey, u64)>
    where
        F: Future<Output = Option<Instant>> + Send + 'static,
    {
        let start = Instant::now();
        let starts = Arc::new(Mutex::new(Vec::new()));
        let noted = |key: BundleKey| {
            let starts = starts.clone();
            async move {
                starts.lock().push((key.clone(), start.elapsed().as_secs()));
                pass(key).await
            }
        };
        timeout(Duration::from_secs(seconds), start_passes(stream::iter(keys), |key| key.name == "old", noted))
            .await
            .unwrap_err();
        starts.lock().clone()
    }

    #[tokio::test(start_paused = true)]
    async fn a_namespace_whose_passes_hang_holds_up_no_other_and_has_a_bounded_number() {
        let mut keys: Vec<_> = (0..10_000).map(|number| BundleKey::new("shop", &number.to_string())).collect();
        keys.push(BundleKey::new("bank", "app"));
        let starts = starts(keys, 3_600, |_| std::future::pending()).await;
        assert!(starts.contains(&(BundleKey::new("bank", "app"), 0)));
        assert_eq!(starts.iter().filter(|(_, second)| *second == 0).count(), 1 + 32);
        assert_eq!(starts.len(), 1 + 256);
    }

    #[tokio::test(start_paused = true)]
    async fn passes_that_hang_in_thousands_of_namespaces_make_room_for_the_next() {
        let keys = (0..3_000).map(|number| BundleKey::new(&number.to_string(), "app")).collect();
        assert_eq!(starts(keys, 120, |_| std::future::pending()).await.len(), 3_000);
    }

    #[tokio::test(start_paused = true)]
    async fn a_bundle_that_has_begun_does_not_wait_behind_new_ones() {
        let mut keys: Vec<_> = (0..1_000).map(|number| BundleKey::new("shop", &number.to_string())).collect();
        keys.push(BundleKey::new("shop", "old"));
        assert!(starts(keys, 1, |_| std::future::pending()).await.contains(&(BundleKey::new("shop", "old"), 0)));
    }

    #[tokio::test(start_paused = true)]
    async fn a_timer_counts_from_a_pass_however_slow_it_was() {
        let slow = |_| async {
            sleep(Duration::from_secs(5)).await;
            Some(Instant::now() + Duration::from_secs(10))
        };
        let starts = starts(vec![BundleKey::new("shop", "app")], 40, slow).await;
        assert_eq!(Vec::from_iter(starts.iter().map(|(_, second)| *second)), [0, 15, 30]);
    }
}
