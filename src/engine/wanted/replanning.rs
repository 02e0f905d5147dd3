//! What a new plan, and the requests that come with it, change about a wanted object.

use jiff::Timestamp;

use super::{
    drift::ReportedDrift,
    object::{Check, WantedObject},
    observed::Observed,
    upgrade::Upgrade,
};
use crate::{
    api::{Entry, Reason, State},
    engine::{interface::PlannedObject, ledger::tracked::Tracked, tasks::task::TaskKind},
    readiness::Verdict,
    util::digest::Digest,
};

impl WantedObject {
    /// With `may_have_changed`, the shared watch is not believed about it.
    pub fn new(mut tracked: Tracked, planned: PlannedObject, may_have_changed: bool, now: Timestamp) -> Self {
        let mut observed = Observed::default();
        if may_have_changed || tracked.seen.is_known() || tracked.task.is_some() {
            observed.mark_stale();
        }
        tracked.gvk = planned.node().manifest.gvk.clone();
        tracked.record.take_from_plan(planned.node());
        tracked.failure = None;
        Self {
            tracked,
            planned,
            observed,
            since: now,
            applied_at: None,
            gate_wait: None,
            soft_wait_since: None,
            check: Check::Due,
            upgrade: Upgrade::default(),
            is_behind_its_sources: false,
            was_paused: false,
            is_forced: false,
            is_rerun: false,
            is_poll_due: false,
            conflict: None,
            drift: None,
        }
    }

    /// Its clocks keep running only if the new plan changes nothing about it.
    pub fn replanned(mut self, planned: PlannedObject, now: Timestamp) -> Self {
        let (earlier, node) = (self.planned.node(), planned.node());
        if earlier.manifest.is_patch != node.manifest.is_patch {
            self.observed = Observed::default();
            self.observed.mark_stale();
        } else if self.tracked.gvk != node.manifest.gvk {
            self.observed.forget();
        }
        let is_judged_alike = earlier.options == node.options && earlier.promise == node.promise;
        // A Job that has completed is not polled, so what was last seen of it may be long out of date.
        let was_unwatched = self.tracked.record.run.is_some() && earlier.content != node.content;
        if (was_unwatched || !is_judged_alike) && (self.observed.live().is_some() || self.tracked.task.is_some()) {
            self.observed.mark_stale();
        }
        if earlier.content != node.content || earlier.options != node.options {
            self.tracked.record.refused.take_if(|_| earlier.content != node.content);
            let Self { tracked, observed, applied_at, is_forced, is_poll_due, was_paused, .. } = self;
            return Self {
                observed,
                applied_at,
                is_forced,
                is_poll_due,
                was_paused,
                ..Self::new(tracked, planned, false, now)
            };
        }
        self.tracked.gvk = node.manifest.gvk.clone();
        self.tracked.record.take_from_plan(node);
        self.tracked.retry_now(now);
        Self { planned, gate_wait: None, ..self }
    }

    /// After a restart, drift that was reported stays so until the object has been looked at.
    pub fn take_stored_state(&mut self, entry: &Entry) {
        if entry.operators_reason() == Some(Reason::Drifted) && self.observed.is_unknown() {
            self.drift = Some(ReportedDrift::of_entry(entry).into());
            self.tracked.record.digest.get_or_insert(Digest::of_drifted(self.planned.node().content));
        }
        // The restart may have cut short the wait after an edit, so that starts again.
        if entry.state == State::Progressing && self.observed.is_unknown() {
            self.observed.on_edited();
        }
    }

    pub fn force_apply(&mut self, now: Timestamp) {
        // Only a dry run takes a refusal in preflight back.
        self.tracked.failure.take_if(|failure| failure.during != TaskKind::Check);
        self.tracked.retry_now(now);
        self.is_forced = true;
        self.conflict = None;
        self.drift = None;
    }

    /// Lets it be created without its data, if status has told of the loss.
    pub fn accept_loss(&mut self, entry: &Entry) {
        if (entry.state == State::Failed || entry.awaits_restore) && self.may_lack_its_data() {
            self.tracked.record.forget_instance(self.planned.node());
        }
    }

    pub fn rerun_if_failed(&mut self, now: Timestamp) {
        let is_waited_for = self.node().hook.as_ref().is_some_and(|hook| hook.must_be_ready);
        let verdict = match self.run() {
            Some(run) => Some(&run.verdict),
            None if is_waited_for && self.is_in_place() => self.observed.present().map(|(_, verdict)| verdict),
            None => None,
        };
        if matches!(verdict, Some(Verdict::Failed(_))) {
            self.is_rerun = true;
            self.since = now;
            self.forget_run();
        }
    }

    pub fn forget_run(&mut self) {
        self.tracked.record.run = None;
        self.tracked.record.digest = None;
        self.tracked.write_ahead.forget_outcome();
        self.observed.mark_stale();
    }
}
