//! Drift that `driftPolicy: Report` leaves in place.

use std::time::Duration;

use crate::{
    api::{DriftPolicy, Entry},
    engine::context::Context,
    plan::Node,
    util::{
        allowance::{Allowance, Rate},
        text::{MAX_UNMASKED_BYTES, bounded},
    },
};

/// Each look costs a read and a dry run, and any change to the object asks for one, even that of its status.
const LOOKS: Rate = Rate { burst: 5, interval: Duration::from_secs(10) };

/// What the last look at a drifted object has found.
#[derive(Debug, Default)]
pub struct ReportedDrift {
    pub description: String,
    /// The object's resource version at the time, if it existed.
    version: Option<u64>,
    is_outdated: bool,
    pub needs_a_look: bool,
    looks: Allowance,
}

pub fn is_only_reported(node: &Node, context: &Context) -> bool {
    // A delete hook has to get through, whatever has become of its last run.
    !context.bundle.is_deleting()
        && node.options.drift_policy.or(context.bundle.spec().drift_policy) == Some(DriftPolicy::Report)
}

impl ReportedDrift {
    /// What status said before a restart. It stands until the next look.
    pub fn of_entry(entry: &Entry) -> Self {
        Self { description: entry.message.clone().unwrap_or_default().into(), is_outdated: true, ..Self::default() }
    }

    pub fn found(&mut self, description: &str, version: Option<u64>, context: &Context) {
        let description = bounded(description, MAX_UNMASKED_BYTES);
        self.looks.spend(LOOKS, context.now);
        *self = Self { description, version, looks: std::mem::take(&mut self.looks), ..Self::default() };
    }

    /// `version` is the newest that has been seen of the object.
    pub fn step(&mut self, version: Option<u64>, context: &mut Context) {
        self.is_outdated |= version > self.version || version.is_some() != self.version.is_some();
        self.needs_a_look = self.is_outdated && context.is_due_or_wake_at(self.looks.next_at());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::testing::{at, context};

    #[test]
    fn an_object_at_rest_is_not_looked_at_again_and_a_busy_one_seldom() {
        let looks_in_a_minute = |version_at: fn(u64) -> u64| {
            let (mut drift, mut context, mut looks) = (ReportedDrift::default(), context(""), 0);
            context.now = at(100);
            drift.found("", Some(1), &context);
            for second in 1..60 {
                context.now = at(100 + second as i64);
                drift.step(Some(version_at(second)), &mut context);
                if drift.needs_a_look {
                    looks += 1;
                    drift.found("", Some(version_at(second)), &context);
                }
            }
            looks
        };
        assert_eq!(looks_in_a_minute(|_| 1), 0);
        assert_eq!(looks_in_a_minute(|second| 1 + second / 30), 1);
        assert_eq!(looks_in_a_minute(|second| 1 + second), 9);
    }
}
