//! When to read something that no working watch covers.

use std::time::Duration;

use jiff::Timestamp;

use super::{context::Context, schedule::Schedule};
use crate::util::backoff::Backoff;

/// Most watches that fail are back before this, and then nothing needs to be read.
pub const AFTER_LOSING_A_WATCH: Duration = Duration::from_secs(2);
pub const SHORTEST_INTERVAL: Duration = Duration::from_secs(5);
/// With the read and the status write, a change is then noticed within a minute.
pub const LONGEST_INTERVAL: Duration = Duration::from_secs(55);
const INTERVALS: Backoff = Backoff::between(SHORTEST_INTERVAL, LONGEST_INTERVAL);

/// A series of polls, which grow further apart.
#[derive(Debug, Default)]
pub struct Polling {
    schedule: Schedule,
    /// Since when the API server has been answering, while the watch has not.
    answered_since: Option<Timestamp>,
    /// Whether the watch has had time to recover from an outage, and has not. Only that is worth a warning.
    pub is_lasting: bool,
}

impl Polling {
    pub fn starting_at(time: Timestamp) -> Self {
        Self { schedule: Schedule::starting_at(time), ..Self::default() }
    }

    /// Returns whether the caller has to poll now.
    pub fn take_if_due(&mut self, context: &mut Context) -> bool {
        self.schedule.take_if_due(context)
    }

    /// The next poll comes after `interval`, if that is given.
    pub fn answered(&mut self, interval: Option<Duration>, now: Timestamp) {
        self.is_lasting |= now >= *self.answered_since.get_or_insert(now) + SHORTEST_INTERVAL;
        self.poll_after(interval, now);
    }

    /// The API server itself is down, which says nothing about the watch.
    pub fn unanswered(&mut self, now: Timestamp) {
        self.answered_since = None;
        self.poll_after(None, now);
    }

    fn poll_after(&mut self, interval: Option<Duration>, now: Timestamp) {
        let delay = self.schedule.next_delay(INTERVALS);
        self.schedule.set(now + interval.unwrap_or(delay));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::testing::{at, context};

    #[test]
    fn polls_grow_apart_up_to_just_under_a_minute() {
        let (mut polling, mut context) = (Polling::starting_at(at(2)), context(""));
        for second in [2, 7, 17, 37, 77, 132, 187] {
            assert!(!polling.take_if_due(&mut context));
            context.now = context.take_step().wake.unwrap();
            assert_eq!((context.now, polling.take_if_due(&mut context)), (at(second), true));
            polling.answered(None, context.now);
        }
    }

    #[test]
    fn a_gap_is_lasting_only_once_the_server_has_answered_for_a_while() {
        let cases: [(&[(i64, bool)], bool); 4] = [
            (&[(0, true)], false),
            (&[(0, true), (4, true)], false),
            (&[(0, true), (5, true)], true),
            (&[(0, true), (5, false), (60, true)], false),
        ];
        for (polls, is_lasting) in cases {
            let mut polling = Polling::default();
            for &(second, is_answered) in polls {
                if is_answered { polling.answered(None, at(second)) } else { polling.unanswered(at(second)) }
            }
            assert_eq!(polling.is_lasting, is_lasting, "{polls:?}");
        }
    }
}
