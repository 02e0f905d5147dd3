//! Delays that double.

use std::time::Duration;

/// A delay that doubles with each attempt, up to a limit.
#[derive(Clone, Copy, Debug)]
pub struct Backoff {
    first: Duration,
    longest: Duration,
}

pub const AFTER_A_CONFLICT: Backoff = Backoff::from_millis(5, 5_000);
pub const AFTER_AN_OUTAGE: Backoff = Backoff::from_millis(100, 5_000);
pub const AFTER_A_REFUSAL: Backoff = Backoff::from_millis(2_000, 60_000);

impl Backoff {
    pub const fn from_millis(first: u64, longest: u64) -> Self {
        Self { first: Duration::from_millis(first), longest: Duration::from_millis(longest) }
    }

    pub const fn between(first: Duration, longest: Duration) -> Self {
        Self { first, longest }
    }

    pub fn longest(self) -> Duration {
        self.longest
    }

    /// `repeats` is 0 after the first attempt.
    pub fn delay(self, repeats: u32) -> Duration {
        self.first.saturating_mul(1 << repeats.min(20)).min(self.longest)
    }
}
