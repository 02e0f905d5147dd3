//! One object of the plan, and what follows from its state.

use jiff::Timestamp;

use super::{
    conflict::ConflictBackoff,
    drift::{self, ReportedDrift},
    gates::GateWait,
    observed::Observed,
    upgrade::{CA_LOST, SOURCE_NOT_READ, Upgrade},
};
use crate::{
    api::Reason,
    engine::{
        context::Context,
        interface::{Intent, PlannedObject},
        ledger::tracked::Tracked,
        runs::run::Run,
        tasks::task::TaskKind,
    },
    manifest::LiveValue,
    object::live::LiveObject,
    plan::Node,
    readiness::Verdict,
    util::digest::Hash,
};

/// How far an object has got in the preflight of this content.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Check {
    Due,
    Running,
    Done,
    /// The content does not change it, so it is looked after even while the rest is held.
    Unchanged,
}

#[derive(Debug)]
pub struct WantedObject {
    pub tracked: Tracked,
    pub planned: PlannedObject,
    pub observed: Observed,
    /// Since when it has been wanted with this content.
    pub since: Timestamp,
    /// When it was last applied, if that was since the operator started.
    pub applied_at: Option<Timestamp>,
    /// The gate that its apply waits at.
    pub gate_wait: Option<GateWait>,
    /// Since when only soft rules have kept it waiting.
    pub soft_wait_since: Option<Timestamp>,
    pub check: Check,
    pub upgrade: Upgrade,
    /// It is a bundle whose status is older than an edit that this one has made to its sources.
    pub is_behind_its_sources: bool,
    pub(super) was_paused: bool,
    /// A reconcile was requested, so it is applied even if nothing has changed.
    pub(super) is_forced: bool,
    /// A reconcile was requested after it had failed, so it is replaced by a new run.
    pub(super) is_rerun: bool,
    pub(super) is_poll_due: bool,
    /// This is set once its drift has been repaired.
    pub(super) conflict: Option<Box<ConflictBackoff>>,
    pub(super) drift: Option<Box<ReportedDrift>>,
}

impl WantedObject {
    pub fn node(&self) -> &Node {
        self.planned.node()
    }

    /// Whether a read that is under way is all that keeps it from having a verdict.
    pub fn awaits_a_read(&self) -> bool {
        self.tracked.task.is_some_and(|task| match task.kind {
            TaskKind::Read => !task.is_probe,
            TaskKind::Poll => !self.observed.is_fresh(),
            _ => false,
        })
    }

    /// Whether it is a Secret whose first read has yet to end. Other objects may quote values that only it has.
    pub fn has_unknown_secret_values(&self) -> bool {
        let Tracked { id, record, failure, .. } = &self.tracked;
        id.is_secret() && record.uid.is_some() && self.observed.is_unknown() && failure.is_none() && self.needs_read()
    }

    /// Whether the planned content has been applied before, so that another apply only repairs it.
    pub fn is_in_place(&self) -> bool {
        self.tracked.record.uid.is_some() && self.tracked.record.has_content_of(self.node())
    }

    /// A live value without which it cannot get its new content.
    pub fn awaited_value(&self) -> Option<&LiveValue> {
        self.node().manifest.missing_value().filter(|_| !self.is_in_place() || self.is_rerun)
    }

    /// Whether it must not be created, and has not been seen to exist.
    pub fn may_lack_its_data(&self) -> bool {
        self.observed.live().is_none() && !self.tracked.record.allows_creating(self.node())
    }

    /// The verdict that status may rely on. There is none unless the planned content is known to be applied.
    pub fn verdict(&self, manager: Hash) -> Option<&Verdict> {
        let has_lost_its_ca = self.tracked.record.had_ca
            && self.node().options.checks.is_none()
            && self.observed.live().is_some_and(|live| live.has(|it| it.has_its_ca == Some(false)));
        self.verdict_but_for_its_ca(manager).map(|own| if has_lost_its_ca && own.is_ready() { &CA_LOST } else { own })
    }

    fn verdict_but_for_its_ca(&self, manager: Hash) -> Option<&Verdict> {
        if let Some(run) = self.run() {
            return Some(&run.verdict);
        }
        let is_at_rest =
            self.tracked.task.is_none_or(|task| matches!(task.kind, TaskKind::Poll | TaskKind::DeleteStuckPods));
        let is_certain = self.observed.is_fresh() && is_at_rest && self.tracked.failure.is_none() && !self.is_forced;
        let verdict = if is_certain { self.verdict_if_unchanged(manager)? } else { return None };
        Some(if self.is_behind_its_sources { &SOURCE_NOT_READ } else { verdict })
    }

    /// Whether no read of another object could make the bundle Ready.
    pub fn is_known_unready(&self, manager: Hash) -> bool {
        let is_up_to_its_class =
            self.observed.live().is_some_and(|live| live.has(|it| it.class_of_unbound_claim.is_some()));
        self.tracked.failure.as_ref().is_some_and(|failure| failure.during == TaskKind::Apply)
            || (self.verdict(manager).is_some_and(|verdict| !verdict.is_ready()) && !is_up_to_its_class)
    }

    /// The verdict that applies and prunes wait for. Drift that is left on purpose does not hold them up, and nor does
    /// a missing CA, which one of them may bring.
    pub fn verdict_for_others(&self, manager: Hash) -> Option<&Verdict> {
        self.verdict_but_for_its_ca(manager).or_else(|| {
            let (_, verdict) = self.own_instance()?;
            (self.is_in_place() && self.left_alone().is_some() && self.observed.is_fresh()).then_some(verdict)
        })
    }

    /// Why it is not applied although it may differ from its manifest: a reason, and a message.
    pub fn left_alone(&self) -> Option<(Reason, &str)> {
        if self.tracked.failure.as_ref().is_some_and(|failure| failure.during == TaskKind::Read) {
            return None;
        }
        let drifted = || Some((Reason::Drifted, &*self.drift.as_ref()?.description));
        self.observed.paused().map(|why| (Reason::Paused, why)).or_else(drifted)
    }

    /// What an apply would be for.
    pub fn intent(&self, context: &Context) -> Intent {
        if self.is_rerun && self.tracked.record.uid.is_some() {
            Intent::Rerun
        } else if !self.is_in_place() {
            Intent::NewContent
        } else if !self.is_forced && drift::is_only_reported(self.node(), context) {
            Intent::ReportDrift
        } else if self.verdict_if_unchanged(context.bundle.manager_hash()).is_none() {
            Intent::Repair
        } else {
            Intent::Reconcile
        }
    }

    /// What it needs next. `settle` has to be called first.
    pub fn next_task(&self, may_write: bool, manager: Hash) -> Option<TaskKind> {
        if self.tracked.task.is_some() {
            return None;
        }
        if self.needs_read() {
            return Some(TaskKind::Read);
        }
        if self.is_poll_due {
            return Some(TaskKind::Poll);
        }
        if !may_write || self.observed.paused().is_some() || self.drift.as_ref().is_some_and(|it| !it.needs_a_look) {
            return None;
        }
        if let Some(run) = self.run() {
            return run.next_task(self.node());
        }
        let is_terminating = self.observed.live().is_some_and(|live| live.terminating.is_some());
        let needs_apply = self.is_forced || self.verdict_if_unchanged(manager).is_none();
        if !needs_apply && self.upgrade.is_time_to_look_for_stuck_pods() {
            return Some(TaskKind::DeleteStuckPods);
        }
        // What is lost is only looked for, which no gate holds up.
        let kind = if self.may_lack_its_data() { TaskKind::Read } else { TaskKind::Apply };
        (needs_apply && !is_terminating).then_some(kind)
    }

    /// From when a restart would no longer make a Ready object act otherwise. A new field has to be weighed here.
    pub fn may_be_forgotten_from(&self) -> Option<Timestamp> {
        let Self {
            observed,
            upgrade,
            was_paused,
            conflict,
            tracked: _,
            planned: _,
            since: _,
            applied_at: _,
            gate_wait: _,
            soft_wait_since: _,
            check: _,
            is_behind_its_sources: _,
            is_forced: _,
            is_rerun: _,
            is_poll_due: _,
            drift: _,
        } = self;
        // Only an engine follows the watch on a patched object.
        if *was_paused
            || self.node().manifest.is_patch
            || upgrade.knows_more_than_the_cluster(observed.live().is_some())
        {
            return None;
        }
        conflict.as_ref().map_or(Some(Timestamp::MIN), |conflict| conflict.counts_until())
    }

    pub(super) fn run(&self) -> Option<&Run> {
        self.tracked.record.run_of(self.node())
    }

    /// The object as last seen, if it is the recorded one and is not being deleted.
    fn own_instance(&self) -> Option<(&LiveObject, &Verdict)> {
        let uid = self.tracked.record.uid.as_deref()?;
        self.observed.present().filter(|(live, _)| *live.uid == *uid && live.terminating.is_none())
    }

    /// The verdict of the object as last seen, if that had the planned content and no drift.
    pub(super) fn verdict_if_unchanged(&self, manager: Hash) -> Option<&Verdict> {
        let (live, verdict) = self.own_instance()?;
        let is_unchanged = self.tracked.record.digest == Some(live.digest(self.node(), manager));
        (is_unchanged && !live.has(|it| it.is_handed_over)).then_some(verdict)
    }

    /// Content that has changed is applied without a read.
    pub(super) fn needs_read(&self) -> bool {
        let record = &self.tracked.record;
        let may_be_unchanged = record.has_content_of(self.node()) || self.lacks_secret_digest();
        !self.observed.is_fresh() || (self.observed.is_unknown() && record.uid.is_some() && may_be_unchanged)
    }

    pub(super) fn lacks_secret_digest(&self) -> bool {
        self.tracked.record.digest.is_none() && self.tracked.id.is_secret()
    }
}
