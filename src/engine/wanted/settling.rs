//! What a watch event, the time, or the end of a task changes about a wanted object.

use super::{drift, object::WantedObject, observed::Staleness};
use crate::{
    api::Reason,
    engine::{
        context::Context,
        interface::{Action, Applied, Instance, Intent, Observation, Recovered, Report},
        runs::run::Run,
        tasks::{
            failure::{LastFailure, Severity},
            task::TaskKind,
        },
    },
    plan::Node,
    protocol::request::Actor,
    readiness::Verdict,
    util::digest::{Digest, Hash},
};

impl WantedObject {
    /// Draws the conclusions from all that has become known since the last step.
    pub fn settle(&mut self, may_write: bool, context: &mut Context) {
        if self.tracked.task.is_some() {
            return;
        }
        let manager = context.bundle.manager_hash();
        self.take_in_changes(context);
        // A poll only serves to keep a verdict. Without one, an ordinary read does as well.
        if self.is_poll_due && (self.tracked.failure.is_some() || self.verdict(manager).is_none()) {
            self.is_poll_due = false;
            self.observed.mark_stale();
        }
        let in_place = self.observed.live().filter(|_| self.is_in_place());
        self.upgrade.step(self.planned.node(), in_place, context);
        if let Some(live) = in_place.filter(|_| self.verdict_if_unchanged(manager).is_some()) {
            self.is_forced |= self.upgrade.has_grown(self.planned.node(), live);
        }
        self.settle_if_applied(manager);
        // With no UID recorded, the apply finds out for itself what is there.
        if self.tracked.record.uid.is_none() {
            self.observed.take_staleness();
            self.observed.forget();
        }
        if self.needs_read() {
            return;
        }
        let keeps_what_it_has = self.is_in_place() && self.node().manifest.missing_value().is_some();
        if self.run().is_some()
            || context.bundle.spec().suspend
            || self.observed.paused().is_some()
            || keeps_what_it_has
        {
            self.is_forced = false;
        }
        if let Some(run) = self.run() {
            if !run.is_tidied && !self.observed.live().is_some_and(|live| run.has_work_left(self.node(), live)) {
                self.on_run_tidied();
            }
        } else if self.conflict.is_some()
            && self.tracked.failure.is_none()
            && self.next_task(may_write, manager) == Some(TaskKind::Apply)
            && let Some((until, why)) = self.conflict.as_mut().and_then(|conflict| conflict.pause(context.now))
        {
            let way_out =
                if self.node().manifest.is_patch { "take them out of the patch" } else { "list them in ignoreFields" };
            let why = format!("{why}, or {way_out}");
            let failure = LastFailure::new(TaskKind::Apply, Severity::Failed, Reason::FieldConflict, &why, until);
            self.tracked.failure = Some(failure.into());
        }
    }

    fn take_in_changes(&mut self, context: &mut Context) {
        let node = self.planned.node();
        if !drift::is_only_reported(node, context) {
            self.drift = None;
        }
        if let Some(drift) = &mut self.drift {
            drift.step(self.observed.latest_version(), context);
        }
        if self.observed.take_watch_event(node, trusts_cache(node, context), context) {
            self.tracked.retry_now(context.now);
        }
        if self.observed.take_named_watch_event(context) {
            self.tracked.retry_now(context.now);
        }
        self.observed.wait_out_old_status(context);
        // The ReplicaSets of a Deployment have copies of its pause, which a repair takes off them.
        let is_paused = self.observed.paused().is_some();
        if std::mem::replace(&mut self.was_paused, is_paused) && !is_paused && node.id.is_deployment() {
            self.tracked.record.digest = self.tracked.record.digest.map(|it| Digest::of_drifted(it.content));
        }
        // Nothing that a poll could find would change the verdict of a Job that has completed.
        if self.run().is_some_and(|run| run.verdict == Verdict::Ready) {
            self.observed.stop_polling();
        } else {
            self.is_poll_due |= self.observed.take_poll(context);
        }
    }

    fn settle_if_applied(&mut self, manager: Hash) {
        if !self.observed.is_fresh() || self.verdict_if_unchanged(manager).is_none() {
            return;
        }
        if let Some((live, verdict)) = self.observed.present()
            && self.tracked.record.run.is_none()
        {
            self.tracked.record.run = Run::if_finished(self.planned.node(), live, verdict);
        }
        let record = &mut self.tracked.record;
        if self.observed.present().is_some_and(|(_, verdict)| verdict.is_ready()) {
            (record.is_new, record.is_updating) = (false, false);
        }
        let has_its_ca = self.observed.live().and_then(|live| live.details.as_ref()?.has_its_ca);
        record.had_ca = has_its_ca.is_some_and(|has_it| has_it || record.had_ca);
        record.refused = None;
        if !self.is_forced {
            self.drift = None;
            self.tracked.failure.take_if(|it| match it.during {
                TaskKind::AddJobTtl | TaskKind::DeleteHook => false,
                TaskKind::DeleteStuckPods => !self.upgrade.may_have_stuck_pods(),
                _ => true,
            });
        }
    }

    /// The action for a read or a poll that has just started.
    pub fn start_reading(&mut self, kind: TaskKind, context: &Context) -> Action {
        self.is_poll_due = false;
        let object = self.planned.clone();
        if kind == TaskKind::Poll {
            return Action::Poll(object);
        }
        let recover_digest = self.lacks_secret_digest();
        let needs_server = self.observed.take_staleness() == Staleness::ReadServer || recover_digest;
        let cached = match &self.tracked.record.uid {
            Some(uid) if !needs_server && trusts_cache(self.node(), context) => {
                let version = self.observed.live().and_then(|live| live.version).unwrap_or_default();
                Some(Instance { uid: uid.clone(), version })
            }
            _ => None,
        };
        Action::Read { object, cached, recover_digest }
    }

    pub fn on_read(&mut self, observation: Option<Observation>, recovered: Option<Recovered>, context: &mut Context) {
        let node = self.planned.node();
        match observation {
            Some(observation) => self.observed.set_present(observation, node, context.now),
            None => self.observed.set_absent(),
        }
        let record = &mut self.tracked.record;
        let Some(live) = self.observed.live().filter(|live| record.uid.as_deref() == Some(&live.uid)) else {
            return self.on_found_gone(context);
        };
        record.awaits_restore = false;
        if let Some(Recovered { content, has_drifted: true }) = recovered {
            record.digest = Some(Digest::of_drifted(content));
        } else if let Some(Recovered { content, .. }) = recovered {
            record.digest = Some(Digest { content, ..live.digest(node, context.bundle.manager_hash()) });
        }
    }

    fn on_found_gone(&mut self, context: &mut Context) {
        match self.run() {
            Some(run) if !run.runs_again_if_deleted(self.node()) => return self.on_run_tidied(),
            // Deleting a failed Job is a way to ask for another run.
            Some(_) => {}
            // The UID stays on record, so that the loss outlasts a restart. Another object of that name ends it.
            None if self.may_lack_its_data() => return,
            None if self.intent(context) == Intent::ReportDrift => return,
            // Until this content is applied, the bundle can go back to the one that the Job or hook has run for.
            None if self.tracked.record.has_succeeded() => {
                self.tracked.record.forget_uid_and_adoption(self.planned.node());
                return self.tracked.retry_now(context.now);
            }
            None => {}
        }
        if self.tracked.record.has_content_of(self.node()) {
            if !context.bundle.spec().suspend && !self.node().is_irreplaceable() && !self.node().manifest.is_patch {
                let message = format!("{} was deleted, so it is created again", self.tracked.id);
                context.inform(Reason::DriftRepaired, message);
            }
            self.count_repair(Vec::new(), context);
        }
        self.tracked.record.forget_instance(self.planned.node());
        self.tracked.retry_now(context.now);
    }

    pub fn on_applied(&mut self, applied: Applied, context: &mut Context) {
        let is_same_content = self.tracked.record.digest.is_some_and(|it| it.content == applied.digest.content);
        self.tracked.on_applied(&applied, context);
        let Applied { observation, overruled, .. } = applied;
        let changed_something = self.observed.live().is_some_and(|live| live.version != observation.live.version);
        if is_same_content && changed_something && !self.is_forced {
            self.count_repair(overruled, context);
        }
        self.applied_at = Some(context.now);
        self.is_forced = false;
        self.is_rerun = false;
        self.soft_wait_since = None;
        self.drift = None;
        if !is_same_content {
            self.observed.on_edited();
        }
        self.observed.set_present(observation, self.planned.node(), context.now);
    }

    pub fn on_found_drifted(&mut self, description: &str, version: Option<u64>, context: &Context) {
        // The bundle may have changed while the object was being looked at.
        if self.intent(context) != Intent::ReportDrift {
            return;
        }
        self.drift.get_or_insert_default().found(description, version, context);
        if version.is_some() != self.observed.live().is_some() {
            self.observed.mark_stale();
        }
    }

    pub fn on_run_tidied(&mut self) {
        if let Some(run) = &mut self.tracked.record.run {
            run.is_tidied = true;
        }
        self.tracked.failure = None;
    }

    fn count_repair(&mut self, overruled: Vec<String>, context: &mut Context) {
        self.conflict.get_or_insert_default().repaired(overruled, context.now);
        context.report(Report::DriftRepaired(self.tracked.id.clone()));
    }
}

/// The shared cache is filled with the operator's rights, and without any bundle's overrides.
fn trusts_cache(node: &Node, context: &Context) -> bool {
    context.bundle.identity().actor == Actor::Itself
        && node.options.checks.is_none()
        && node.options.ignore_fields.is_empty()
}
