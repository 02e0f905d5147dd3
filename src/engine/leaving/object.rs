//! One object that has left the bundle, and is to be deleted or released.

use std::time::Duration;

use jiff::Timestamp;

use crate::{
    api::Reason,
    engine::{context::Context, ledger::tracked::Tracked},
};

/// Long enough for the rest of one commit to arrive, so that an object which moves is handed over in either order.
const GRACE: Duration = Duration::from_secs(4);
/// A grace can start again for this long, so that no stream of edits or outages keeps an object for ever.
const RESTARTS_FOR: Duration = Duration::from_secs(8);
/// A bundle that changes faster than its status can follow must not delay other bundles' deletes for ever.
const LONGEST_WAIT_FOR_OTHERS: Duration = Duration::from_secs(120);

#[derive(Debug)]
pub struct LeavingObject {
    pub tracked: Tracked,
    pub grace_ends: Timestamp,
    /// Someone has let it go before the rest of the bundle is applied and rolled out.
    pub is_hurried: bool,
    /// The watch has told of it since its removal was last tried.
    pub has_changed: bool,
    /// Since when a guard has kept its delete waiting.
    pub waits_since: Option<Timestamp>,
    /// Since when it has been known to be terminating.
    pub terminating_since: Option<Timestamp>,
    /// The grace does not start again after this, until it has been over for a while.
    restarts_end: Timestamp,
    stage: Stage,
    announcement: Announcement,
    /// Since when its removal has been failing because a webhook or an API does not answer.
    unanswered_since: Option<Timestamp>,
}

/// How near a leaving object is to its removal. `step.rs` chooses it in each step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Deferred(Deferral),
    /// It waits a few seconds, in case another bundle is about to want it.
    Grace,
    /// Pods that a rollout has not replaced yet refer to it.
    InUse,
    /// The objects that go before it, or those inside it, are not gone yet, or one that it may own has to wait.
    Queued,
    Due,
}

/// Why an object's removal is put off for as long as it takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deferral {
    /// The rest of the bundle is not applied yet, or the bundle may not write.
    Unapplied,
    OverLimit,
    /// A workload that has left still serves, and a new one is not Ready.
    Successor,
    DeleteHooks,
}

/// Whether status has said that the object is about to be removed.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Announcement {
    None,
    Saving,
    Stored { version: u64, at: Timestamp },
}

impl Stage {
    /// Whether status says of an object in this stage that it is about to be removed.
    pub fn is_announced(self) -> bool {
        match self {
            Self::Queued | Self::Due => true,
            Self::Deferred(_) | Self::Grace | Self::InUse => false,
        }
    }
}

impl LeavingObject {
    pub fn new(tracked: Tracked, now: Timestamp) -> Self {
        Self {
            tracked: Tracked { failure: None, ..tracked },
            grace_ends: now + GRACE,
            is_hurried: false,
            has_changed: false,
            waits_since: None,
            terminating_since: None,
            restarts_end: now + RESTARTS_FOR,
            stage: Stage::Deferred(Deferral::Unapplied),
            announcement: Announcement::None,
            unanswered_since: None,
        }
    }

    pub fn restart_grace(&mut self, now: Timestamp) {
        if now >= self.grace_ends + GRACE {
            self.restarts_end = now + RESTARTS_FOR;
        }
        if now < self.restarts_end {
            self.grace_ends = now + GRACE;
        }
    }

    pub fn stage(&self) -> Stage {
        self.stage
    }

    pub fn set_stage(&mut self, stage: Stage) {
        self.stage = stage;
        if !stage.is_announced() {
            self.announcement = Announcement::None;
        }
    }

    pub fn is_due(&self) -> bool {
        self.stage == Stage::Due && self.tracked.task.is_none()
    }

    /// The bundle's resource version when status first said that the object is about to be removed.
    pub fn barrier(&self) -> Option<u64> {
        match self.announcement {
            Announcement::Stored { version, .. } => Some(version),
            Announcement::None | Announcement::Saving => None,
        }
    }

    /// Whether its delete, or else its pods, have been waited for until the progress deadline.
    pub fn is_late(&self, context: &Context) -> bool {
        let since = self.terminating_since.or(self.waits_since);
        since.is_some_and(|since| context.now >= since + context.bundle.progress_deadline())
    }

    /// Whether it has waited long enough for bundles whose status is behind.
    pub fn is_overdue(&self, now: Timestamp) -> bool {
        let since = match self.announcement {
            Announcement::Stored { at, .. } => at,
            Announcement::None | Announcement::Saving => self.grace_ends,
        };
        now >= since + LONGEST_WAIT_FOR_OTHERS
    }

    pub fn start_saving(&mut self) {
        self.tracked.write_ahead.start_saving(&self.tracked.record, false);
        if self.stage.is_announced() && self.announcement == Announcement::None {
            self.announcement = Announcement::Saving;
        }
    }

    /// `version` is the bundle's resource version after the write, if that went through.
    pub fn finish_saving(&mut self, version: Option<u64>, now: Timestamp) {
        if self.announcement == Announcement::Saving {
            self.announcement = version.map_or(Announcement::None, |version| Announcement::Stored { version, at: now });
        }
    }

    /// Returns since when a webhook or an API that does not answer has been failing the object's removal, if one is.
    pub fn time_outage(&mut self, now: Timestamp) -> Option<Timestamp> {
        match self.tracked.failure.as_ref().map(|failure| failure.reason) {
            Some(Reason::WebhookUnavailable | Reason::KindNotServed) => {
                return Some(*self.unanswered_since.get_or_insert(now));
            }
            // A request that timed out does not show that the webhook is back.
            Some(Reason::Retrying) => {}
            _ => self.unanswered_since = None,
        }
        None
    }

    /// A removal that waits for the object to change is tried again as soon as it has.
    pub fn retry_if_changed(&mut self, now: Timestamp) {
        let reason = self.tracked.failure.as_ref().map(|failure| failure.reason);
        if std::mem::take(&mut self.has_changed) && matches!(reason, Some(Reason::Terminating | Reason::Paused)) {
            self.tracked.retry_now(now);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        engine::testing::{at, config_map_id},
        manifest::Gvk,
    };

    #[test]
    fn a_barrier_comes_only_from_a_write_that_announced_the_removal() {
        let rows = [
            (Stage::Deferred(Deferral::Unapplied), Stage::Due, None),
            (Stage::Grace, Stage::Due, None),
            (Stage::Queued, Stage::Due, Some(7)),
            (Stage::Due, Stage::Due, Some(7)),
            (Stage::Due, Stage::Deferred(Deferral::OverLimit), None),
        ];
        for (while_saving, afterwards, barrier) in rows {
            let tracked = Tracked::new(config_map_id("a"), Gvk::new("v1", "ConfigMap"), Default::default());
            let mut object = LeavingObject::new(tracked, at(0));
            object.set_stage(while_saving);
            object.start_saving();
            object.finish_saving(Some(7), at(10));
            object.set_stage(afterwards);
            assert_eq!(object.barrier(), barrier, "{while_saving:?} {afterwards:?}");
            assert_eq!([129, 130].map(|second| object.is_overdue(at(second))), [barrier.is_none(), true]);
        }
    }
}
