//! Whether one watch works, for bundles, the metrics and `/readyz`.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use crate::protocol::failure::{Class, Failure};

/// A watch that was cut off is back within this time if the API server is up.
const RECOVERY: Duration = Duration::from_secs(10);

/// A watch that has failed, and has not worked since.
#[derive(Clone, Debug)]
pub struct WatchFailure {
    pub cause: Arc<str>,
    class: Class,
    code: u16,
    since: Instant,
}

impl WatchFailure {
    /// Notes another failure. Returns whether its cause is new.
    pub fn record(current: &mut Option<Self>, failure: &Failure) -> bool {
        if current.as_ref().is_some_and(|earlier| earlier.class == failure.class && earlier.code == failure.code) {
            return false;
        }
        let cause = match failure.summary() {
            Some(summary) => summary,
            None if failure.code == 0 || failure.class == Class::Forbidden => failure.message.clone(),
            // The server's words could be about an object that the bundle may not read.
            None => format!("the API server answers {}", failure.code),
        };
        *current =
            Some(Self { cause: cause.into(), class: failure.class.clone(), code: failure.code, since: Instant::now() });
        true
    }

    /// Whether the operator has lacked the right to this watch for a while. The other causes lie with one API, or with
    /// the API server, whose outage the watch on bundles shows.
    pub fn is_lasting_refusal(&self) -> bool {
        self.class == Class::Forbidden && self.since.elapsed() > RECOVERY
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cause_is_that_of_the_latest_failure() {
        let broken = Failure::no_reply("the connection broke");
        let busy = Failure::from_reply(429, b"");
        let mut current = None;
        let are_new = [&broken, &broken, &busy, &busy].map(|failure| WatchFailure::record(&mut current, failure));
        assert_eq!(are_new, [true, false, true, false]);
        assert_eq!(&*current.unwrap().cause, "the API server answers 429");
    }
}
