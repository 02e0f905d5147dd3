//! When something that has failed, or that is polled, is tried next.

use std::time::Duration;

use jiff::Timestamp;

use super::context::Context;
use crate::util::backoff::Backoff;

/// A series of tries, which grow further apart. The default has had none, and has none due.
#[derive(Debug, Default)]
pub struct Schedule {
    /// This is `None` from when a try is due until it has ended.
    pub due_at: Option<Timestamp>,
    tries: u32,
}

impl Schedule {
    pub fn starting_at(time: Timestamp) -> Self {
        Self { due_at: Some(time), tries: 0 }
    }

    pub fn is_first_try(&self) -> bool {
        self.tries == 0
    }

    /// Counts a try, and returns how long to wait after it.
    pub fn next_delay(&mut self, backoff: Backoff) -> Duration {
        let delay = backoff.delay(self.tries);
        self.tries = self.tries.saturating_add(1);
        delay
    }

    pub fn set(&mut self, time: Timestamp) {
        self.due_at = Some(time);
    }

    /// Counts a failure, and returns the time of the next try. Bundles that fail together do not retry together.
    pub fn retry(&mut self, backoff: Backoff, context: &mut Context) -> Timestamp {
        let delay = self.next_delay(backoff);
        *self.due_at.insert(context.after_about(delay))
    }

    /// Returns whether the caller has to try now. If the time has yet to come, the engine is stepped again then.
    pub fn take_if_due(&mut self, context: &mut Context) -> bool {
        self.due_at.take_if(|time| context.is_due_or_wake_at(*time)).is_some()
    }
}
