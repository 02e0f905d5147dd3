//! Spaces out the status writes that no action waits for. Each one makes etcd store the whole bundle again.

use std::time::Duration;

use jiff::Timestamp;

use crate::{
    api::{BundleStatus, READY},
    util::allowance::{Allowance, Rate},
};

/// What a bundle that never comes to rest may write.
const BYTES_PER_SECOND: u64 = 100_000;
const BYTES_PER_ENTRY: usize = 200;
const SHORTEST_INTERVAL: Duration = Duration::from_secs(1);
const BURST: u32 = 6;

/// The most important thing in which a status differs from the stored one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum News {
    Message,
    /// An object's state or reason, or anything else that is not a message.
    Detail,
    /// A condition has become true or false.
    Condition,
    /// The stored Ready is no longer true.
    NotReady,
}

impl News {
    pub fn of(status: &BundleStatus, stored: &BundleStatus) -> Self {
        if stored.is(READY) && !status.is(READY) {
            Self::NotReady
        } else if status.conditions.iter().any(|condition| status.is(&condition.kind) != stored.is(&condition.kind)) {
            Self::Condition
        } else if without_messages(status) != without_messages(stored) {
            Self::Detail
        } else {
            Self::Message
        }
    }
}

fn without_messages(status: &BundleStatus) -> BundleStatus {
    let mut status = status.clone();
    for condition in &mut status.conditions {
        condition.message = Default::default();
    }
    for entry in &mut status.objects {
        entry.message = None;
    }
    status
}

/// Conditions and details each have an allowance, so that a flapping object does not delay the news of Ready.
#[derive(Debug, Default)]
pub struct WriteSpacing {
    conditions: Allowance,
    details: Allowance,
}

impl WriteSpacing {
    /// The time from which the write may be made, which counts as made if that has come.
    pub fn take_turn(&mut self, news: News, size: Size, saved_at: Timestamp, now: Timestamp) -> Timestamp {
        let bytes = (size.other_bytes + BYTES_PER_ENTRY * size.entries) as u64;
        let interval = Duration::from_millis(1_000 * bytes / BYTES_PER_SECOND).max(SHORTEST_INTERVAL);
        let allowance = match news {
            News::NotReady => return now,
            News::Message => return saved_at + interval,
            News::Condition => &mut self.conditions,
            News::Detail => &mut self.details,
        };
        let time = allowance.next_at();
        allowance.try_spend(Rate { burst: BURST, interval }, now);
        time
    }
}

/// How large the bundle's resource is.
#[derive(Clone, Copy)]
pub struct Size {
    pub other_bytes: usize,
    pub entries: usize,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::testing::{at, yaml};

    #[test]
    fn the_news_is_the_most_important_difference() {
        let status = |ready: &str, state: &str, message: &str| -> BundleStatus {
            let condition = format!(
                "type: Ready, status: '{ready}', reason: A, message: {message}, observedGeneration: 1,
                 lastTransitionTime: '2020-01-01T00:00:00Z'"
            );
            let entry = format!("apiVersion: v1, kind: Pod, name: a, state: {state}, message: {message}");
            serde_json::from_value(yaml(&format!("conditions: [{{{condition}}}], objects: [{{{entry}}}]"))).unwrap()
        };
        let (waiting, ready) = (status("False", "Pending", "one"), status("True", "Ready", "one"));
        let rows = [
            (status("False", "Pending", "two"), &waiting, News::Message),
            (status("False", "Failed", "two"), &waiting, News::Detail),
            (ready.clone(), &waiting, News::Condition),
            (waiting.clone(), &ready, News::NotReady),
        ];
        for (status, stored, expected) in rows {
            assert_eq!(News::of(&status, stored), expected);
        }
    }

    #[test]
    fn news_that_never_stops_is_written_less_often_the_larger_the_bundle_is() {
        // The news comes every second for a minute; the bundle's size; how many writes there are.
        let rows = [
            (News::Message, 1_000, 60),
            (News::Message, 1_000_000, 6),
            (News::Detail, 1_000_000, 11),
            (News::Condition, 1_000_000, 11),
            (News::NotReady, 1_000_000, 60),
        ];
        for (news, other_bytes, expected) in rows {
            let (mut spacing, mut saved_at, mut writes) = (WriteSpacing::default(), at(0), 0);
            for now in (100..160).map(at) {
                if spacing.take_turn(news, Size { other_bytes, entries: 0 }, saved_at, now) <= now {
                    saved_at = now;
                    writes += 1;
                }
            }
            assert_eq!(writes, expected, "{news:?} {other_bytes}");
        }
    }
}
