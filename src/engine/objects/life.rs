//! The states that an object goes through in a bundle. `docs/architecture.md` has the diagram.

use std::time::Duration;

use jiff::Timestamp;

use super::{conflict::ConflictBackoff, drift::ReportedDrift, gates::GateWait};
use crate::{engine::interface::PlannedObject, plan::Node};

/// Long enough for the rest of one commit to arrive, so that an object which moves is handed over in either order.
const GRACE: Duration = Duration::from_secs(4);

/// What the bundle means to do with an object. `Inventory::take_plan` and `take_stored` move objects between these.
#[derive(Debug)]
pub enum Life {
    /// The stored inventory lists it, and no content has been read yet that says whether it is wanted.
    Unplanned,
    Wanted(Wanted),
    Leaving(Leaving),
}

impl Life {
    pub fn wanted(&self) -> Option<&Wanted> {
        match self {
            Self::Wanted(wanted) => Some(wanted),
            Self::Unplanned | Self::Leaving(_) => None,
        }
    }

    pub fn leaving(&self) -> Option<&Leaving> {
        match self {
            Self::Leaving(leaving) => Some(leaving),
            Self::Unplanned | Self::Wanted(_) => None,
        }
    }

    /// Whether other bundles have to treat the object as one that this bundle wants.
    pub fn is_claimed_as_wanted(&self) -> bool {
        match self {
            Self::Unplanned | Self::Wanted(_) => true,
            Self::Leaving(_) => false,
        }
    }

    pub fn node(&self) -> Option<&Node> {
        self.wanted().map(|wanted| wanted.planned.node())
    }

    /// The clocks of an object that was wanted before keep running only if it `is_unchanged`.
    pub fn want(&mut self, planned: PlannedObject, is_unchanged: bool, now: Timestamp) {
        let mut wanted = Wanted {
            planned,
            since: now,
            is_forced: false,
            is_rerun: false,
            gate_wait: None,
            soft_wait_since: None,
            conflict: None,
            drift: None,
        };
        if let Self::Wanted(earlier) = self {
            wanted.is_forced = earlier.is_forced;
            if is_unchanged {
                wanted.is_rerun = earlier.is_rerun;
                wanted.since = earlier.since;
                wanted.soft_wait_since = earlier.soft_wait_since;
                wanted.conflict = earlier.conflict.take();
                wanted.drift = earlier.drift.take();
            }
        }
        *self = Self::Wanted(wanted);
    }

    pub fn force_apply(&mut self) {
        if let Self::Wanted(wanted) = self {
            wanted.is_forced = true;
            wanted.conflict = None;
            wanted.drift = None;
        }
    }

    /// Once a person has agreed to the removal, that is not taken back.
    pub fn force_removal(&mut self) {
        if let Self::Leaving(leaving) = self {
            leaving.is_forced = true;
        }
    }

    pub fn wait_to_delete(&mut self, now: Timestamp) {
        if let Self::Leaving(leaving) = self {
            leaving.waits_since.get_or_insert(now);
        }
    }

    pub fn set_goes_if_in_the_way(&mut self, goes: bool) {
        if let Self::Leaving(leaving) = self {
            leaving.goes_if_in_the_way = goes;
        }
    }

    pub fn unforce(&mut self) {
        if let Self::Wanted(wanted) = self {
            wanted.is_forced = false;
        }
    }

    pub fn was_applied(&mut self) {
        if let Self::Wanted(wanted) = self {
            wanted.is_forced = false;
            wanted.is_rerun = false;
            wanted.soft_wait_since = None;
            wanted.drift = None;
        }
    }
}

/// An object of the plan.
#[derive(Debug)]
pub struct Wanted {
    pub planned: PlannedObject,
    /// Since when it has been wanted with this content.
    pub since: Timestamp,
    /// A reconcile was requested, so it is applied even if nothing has changed.
    pub is_forced: bool,
    /// A reconcile was requested after it had failed, so it is replaced by a new run.
    pub is_rerun: bool,
    /// The gate that its apply waits at.
    pub gate_wait: Option<GateWait>,
    /// Since when only soft rules have kept it waiting.
    pub soft_wait_since: Option<Timestamp>,
    /// This is set once its drift has been repaired.
    pub conflict: Option<Box<ConflictBackoff>>,
    pub drift: Option<Box<ReportedDrift>>,
}

/// An object that has left the plan, and is to be deleted or released.
#[derive(Debug)]
pub struct Leaving {
    /// Since when a guard has kept its delete waiting.
    pub waits_since: Option<Timestamp>,
    pub grace_ends: Timestamp,
    pub stage: Stage,
    /// It may go before the rest of the bundle is applied and rolled out.
    pub is_forced: bool,
    /// A reconcile was requested, so it is forced once it is seen to be a possible cause of a failed apply.
    pub goes_if_in_the_way: bool,
    /// The bundle's resource version when status first said that the object is about to be removed.
    pub barrier: Option<u64>,
    /// Since when its removal has been failing because a webhook does not answer.
    pub unanswered_since: Option<Timestamp>,
}

impl Leaving {
    pub fn since(now: Timestamp) -> Self {
        Self {
            waits_since: None,
            grace_ends: now + GRACE,
            stage: Stage::Deferred,
            is_forced: false,
            goes_if_in_the_way: false,
            barrier: None,
            unanswered_since: None,
        }
    }
}

/// How near a leaving object is to its removal. `prune.rs` chooses it in each step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// The rest of the bundle is not applied yet, or the bundle may not write.
    Deferred,
    /// It waits a few seconds, in case another bundle is about to want it.
    Grace,
    /// Pods that a rollout has not replaced yet refer to it.
    InUse,
    /// The objects of an earlier phase, or those inside it, are not gone yet, or one that it may own has to wait.
    Queued,
    Due,
}

impl Stage {
    /// Whether status says of an object in this stage that it is about to be removed.
    pub fn is_announced(self) -> bool {
        match self {
            Self::Queued | Self::Due => true,
            Self::Deferred | Self::Grace | Self::InUse => false,
        }
    }
}
