//! One object of a bundle, and every change of state that it can go through.

use std::sync::Arc;

use jiff::Timestamp;

use super::{
    drift,
    failure::{LastFailure, MAX_MESSAGE_BYTES, Retry, Severity},
    gates::{AppliedMember, GateDecision, GateWait, Gates},
    life::{Leaving, Life, Stage, Wanted},
    observed::{Observed, Staleness},
    owners::Owners,
    params,
    record::Record,
    retries::Blocker,
    run::JobRun,
    task::{Task, TaskKind},
    write_ahead::WriteAhead,
};
use crate::{
    api::{Entry, KeptChild, reason},
    engine::{
        context::Context,
        interface::{Action, Applied, Coverage, Observation, PlannedObject, Recovered, Report},
    },
    manifest::{Gvk, ObjectId, is_builtin_group},
    object::live::LiveObject,
    plan::Node,
    protocol::request::Actor,
    readiness::Verdict,
    util::{
        digest::{Digest, Hash},
        text::{MAX_UNMASKED_BYTES, bounded},
    },
};

/// All that the engine knows of one object.
#[derive(Debug)]
pub struct TrackedObject {
    id: ObjectId,
    gvk: Gvk,
    life: Life,
    record: Record,
    write_ahead: WriteAhead,
    observed: Observed,
    owners: Owners,
    is_poll_due: bool,
    task: Option<Task>,
    failure: Option<Box<LastFailure>>,
    applied_at: Option<Timestamp>,
}

// What is known.
impl TrackedObject {
    pub fn new(id: ObjectId, gvk: Gvk, record: Record) -> Self {
        Self {
            id,
            gvk,
            life: Life::Unplanned,
            record,
            write_ahead: WriteAhead::default(),
            observed: Observed::default(),
            owners: Owners::default(),
            is_poll_due: false,
            task: None,
            failure: None,
            applied_at: None,
        }
    }

    pub fn id(&self) -> &ObjectId {
        &self.id
    }

    pub fn gvk(&self) -> &Gvk {
        &self.gvk
    }

    pub fn life(&self) -> &Life {
        &self.life
    }

    pub fn record(&self) -> &Record {
        &self.record
    }

    pub fn task(&self) -> Option<Task> {
        self.task
    }

    pub fn failure(&self) -> Option<&LastFailure> {
        self.failure.as_deref()
    }

    pub fn live(&self) -> Option<&LiveObject> {
        self.observed.live()
    }

    /// Whether a read that is under way is all that keeps it from having a verdict.
    pub fn awaits_a_read(&self) -> bool {
        self.task.is_some_and(|task| match task.kind {
            TaskKind::Read => !task.is_probe,
            TaskKind::Poll => !self.observed.is_fresh(),
            _ => false,
        })
    }

    /// The UID by which its dependents name it. After a crash or a hand-over, the inventory may not have that.
    pub fn uid_as_owner(&self) -> Option<&str> {
        self.record.uid.as_deref().or(self.owners.seen_uid())
    }

    pub fn owners(&self) -> &Owners {
        &self.owners
    }

    pub fn has_been_read(&self) -> bool {
        !self.observed.is_unknown()
    }

    /// Whether it is a Secret whose first read has yet to end. Other objects may quote values that only it has.
    pub fn has_unknown_secret_values(&self) -> bool {
        let is_unread = self.id.is_secret() && self.record.uid.is_some() && !self.has_been_read();
        is_unread && self.failure.is_none() && self.life.node().is_some_and(|node| self.needs_read(node))
    }

    pub fn cause_of_polling(&self) -> Option<&Coverage> {
        self.observed.cause_of_polling()
    }

    /// When it was last applied, if that was since the operator started.
    pub fn applied_at(&self) -> Option<Timestamp> {
        self.applied_at
    }

    pub fn blocker(&self) -> Option<&Blocker> {
        self.failure()?.blocker()
    }

    pub fn may_exist(&self) -> bool {
        self.write_ahead.may_be_listed() || self.record.uid.is_some()
    }

    pub fn is_written_ahead(&self, kind: TaskKind) -> bool {
        self.write_ahead.covers(kind, &self.record)
    }

    /// Whether the planned content has been applied before, so that another apply only repairs it.
    pub fn is_in_place(&self) -> bool {
        self.record.uid.is_some() && self.life.node().is_some_and(|node| self.record.has_content_of(node))
    }

    /// The verdict that status and gates may rely on. There is none unless the planned content is known to be applied.
    pub fn verdict(&self, manager: Hash) -> Option<&Verdict> {
        let wanted = self.life.wanted()?;
        if let Some(run) = self.record.job_run_of(wanted.planned.node()) {
            return Some(&run.verdict);
        }
        let is_at_rest = self.task.is_none_or(|task| task.kind == TaskKind::Poll);
        let is_certain = self.observed.is_fresh() && is_at_rest && self.failure.is_none() && !wanted.is_forced;
        if is_certain { self.verdict_if_unchanged(manager) } else { None }
    }

    pub fn as_gate_member(&self, manager: Hash) -> Option<AppliedMember<'_>> {
        self.verdict_for_others(manager).map(|verdict| AppliedMember { verdict, applied_at: self.applied_at })
    }

    /// The verdict that applies and prunes wait for. Drift that is left on purpose does not hold them up.
    pub fn verdict_for_others(&self, manager: Hash) -> Option<&Verdict> {
        let is_left_alone = self.is_in_place() && self.left_alone().is_some() && self.observed.is_fresh();
        let is_ours =
            |(live, _): &(&LiveObject, _)| self.record.uid.as_deref() == Some(&live.uid) && live.terminating.is_none();
        self.verdict(manager).or_else(|| Some(self.observed.present().filter(is_ours).filter(|_| is_left_alone)?.1))
    }

    /// Why it is not applied although it may differ from its manifest: a reason, and a message.
    pub fn left_alone(&self) -> Option<(&'static str, &str)> {
        if self.failure().is_some_and(|failure| failure.during == TaskKind::Read) {
            return None;
        }
        let drifted = || Some((reason::DRIFTED, &*self.reported_drift()?.description));
        self.paused().map(|why| (reason::PAUSED, why)).or_else(drifted)
    }

    pub fn paused(&self) -> Option<&str> {
        self.live()?.paused()
    }

    fn reported_drift(&self) -> Option<&drift::ReportedDrift> {
        self.life.wanted()?.drift.as_deref()
    }

    pub fn has_drifted(&self, manager: Hash) -> bool {
        self.is_in_place() && self.verdict_if_unchanged(manager).is_none()
    }

    /// Whether an apply has to leave the object as it is.
    pub fn only_reports_drift(&self, context: &Context) -> bool {
        let reports = |wanted: &Wanted| !wanted.is_forced && drift::is_only_reported(wanted.planned.node(), context);
        self.is_in_place() && self.life.wanted().is_some_and(reports)
    }

    /// The verdict of the object as last seen, if that had the planned content and no drift.
    fn verdict_if_unchanged(&self, manager: Hash) -> Option<&Verdict> {
        let (live, verdict) = self.observed.present()?;
        let is_unchanged = self.record.uid.as_deref() == Some(&live.uid)
            && self.record.digest == Some(live.digest(self.life.node()?, manager))
            && live.terminating.is_none();
        is_unchanged.then_some(verdict)
    }

    /// What a wanted object needs next. `settle` has to be called first.
    pub fn next_task(&self, may_write: bool, manager: Hash) -> Option<TaskKind> {
        let wanted = self.life.wanted().filter(|_| self.task.is_none())?;
        let node = wanted.planned.node();
        if self.needs_read(node) {
            return Some(TaskKind::Read);
        }
        if self.is_poll_due {
            return Some(TaskKind::Poll);
        }
        if !may_write || self.paused().is_some() || self.reported_drift().is_some_and(|drift| !drift.needs_a_look()) {
            return None;
        }
        if let Some(run) = self.record.job_run_of(node) {
            return run.next_task(node);
        }
        let is_terminating = self.live().is_some_and(|live| live.terminating.is_some());
        let needs_apply = wanted.is_forced || self.verdict_if_unchanged(manager).is_none();
        // What is lost is only looked for, which no gate holds up.
        let kind = if self.may_lack_its_data() { TaskKind::Read } else { TaskKind::Apply };
        (needs_apply && !is_terminating).then_some(kind)
    }

    /// Whether it must not be created, and has not been seen to exist.
    pub fn may_lack_its_data(&self) -> bool {
        self.live().is_none() && self.life.node().is_some_and(|node| !self.record.allows_creating(node))
    }

    /// Content that has changed is applied without a read.
    fn needs_read(&self, node: &Node) -> bool {
        let may_be_unchanged = self.record.has_content_of(node) || self.lacks_secret_digest();
        !self.observed.is_fresh() || (self.observed.is_unknown() && self.record.uid.is_some() && may_be_unchanged)
    }

    fn lacks_secret_digest(&self) -> bool {
        self.record.digest.is_none() && self.id.is_secret()
    }
}

// Changes to the plan and the spec.
impl TrackedObject {
    /// The object is in a new plan.
    pub fn want(&mut self, planned: PlannedObject, now: Timestamp) {
        let node = planned.node();
        let earlier = self.life.node();
        if self.gvk != node.manifest.gvk {
            self.gvk = node.manifest.gvk.clone();
            self.observed.forget();
        }
        let is_judged_alike = earlier.is_some_and(|it| it.options == node.options && it.promise == node.promise);
        // An object that was leaving may have been removed already, which a lagging watch would not show.
        let was_leaving = self.life.leaving().is_some();
        if was_leaving || (!is_judged_alike && (self.observed.live().is_some() || self.task.is_some())) {
            self.observed.mark_stale(Staleness::ReadServer);
        }
        let is_unchanged = earlier.is_some_and(|it| it.content == node.content && it.options == node.options);
        if !is_unchanged {
            self.failure = None;
        }
        self.record.take_keep_of(node);
        self.write_ahead.cancel_removal();
        self.life.want(planned, is_unchanged, now);
        self.retry_now(now);
    }

    /// The object is not in a new plan.
    pub fn leave(&mut self, now: Timestamp) {
        if self.life.leaving().is_none() {
            self.life = Life::Leaving(Leaving::since(now));
            self.failure = None;
            self.observed.stop_polling();
        }
    }

    /// A reconcile was requested.
    pub fn force_apply(&mut self) {
        self.failure = None;
        self.life.force_apply();
    }

    /// A reconcile was requested, so a Job or hook that has failed runs again.
    pub fn rerun_if_failed(&mut self, now: Timestamp) {
        let Life::Wanted(wanted) = &mut self.life else { return };
        let node = wanted.planned.node();
        let is_waited_for = node.hook.as_ref().is_some_and(|hook| hook.must_be_ready);
        let live_verdict = self.observed.present().filter(|_| is_waited_for && self.record.has_content_of(node));
        let verdict = self.record.job_run_of(node).map(|run| &run.verdict).or(live_verdict.map(|(_, verdict)| verdict));
        if matches!(verdict, Some(Verdict::Failed(_))) {
            wanted.is_rerun = true;
            wanted.since = now;
            self.record.job_run = None;
            self.record.digest = None;
            self.write_ahead.forget_outcome();
            self.mark_stale();
        }
    }

    /// The bundle has come from a backup, and has applied nothing yet.
    pub fn expect_restore(&mut self) {
        self.record.awaits_restore = self.life.node().is_some_and(Node::may_displace_data);
    }

    /// A reconcile was requested, so if the object is lost, it is created without its data.
    pub fn accept_loss(&mut self) {
        if let Some(node) = self.life.node()
            && self.observed.live().is_none()
            && !self.record.allows_creating(node)
        {
            self.record.forget_instance(node);
        }
    }

    /// Every hook that may need this one has succeeded, so if it is to go on success, its verdict is now final.
    pub fn on_phase_ended(&mut self) {
        let Some(node) = self.life.node().filter(|_| self.task.is_none()) else { return };
        if node.hook.as_ref().is_some_and(|hook| hook.goes_on_success) && self.record.has_content_of(node) {
            self.record.job_run.get_or_insert_with(|| JobRun::new(Verdict::Ready)).is_phase_over = true;
        }
    }

    pub fn force_removal(&mut self) {
        self.life.force_removal();
    }

    pub fn set_goes_if_in_the_way(&mut self, goes: bool) {
        self.life.set_goes_if_in_the_way(goes);
    }

    /// The bundle acts as someone else now, who may be allowed to see and do other things.
    pub fn on_new_identity(&mut self) {
        self.failure = None;
        self.mark_stale();
    }

    pub fn keep(&mut self) {
        self.record.keep = true;
    }

    pub fn add_kept_child(&mut self, child: &KeptChild) {
        child.add_to(&mut self.record.kept_children);
    }
}

// Changes in the cluster.
impl TrackedObject {
    pub fn mark_stale(&mut self) {
        self.observed.mark_stale(Staleness::ReadServer);
    }

    pub fn on_watch_event(&mut self, live: Option<Arc<LiveObject>>, now: Timestamp) {
        match &live {
            Some(live) => self.owners.on_seen(live),
            None => self.retry_now(now),
        }
        self.observed.on_watch_event(live);
    }

    /// Lets other objects overrule the verdict that its own status gives, until it is next seen.
    pub fn overrule_verdict(&mut self, verdict: Option<&'static Verdict>) {
        self.observed.overrule_verdict(verdict);
    }

    pub fn on_watch_failed(&mut self) {
        self.observed.on_watch_failed();
    }

    pub fn on_relist(&mut self, now: Timestamp) {
        self.observed.on_relist();
        self.retry_now(now);
    }

    pub fn retry_now(&mut self, now: Timestamp) {
        if let Some(failure) = &mut self.failure {
            failure.retry_now(now);
        }
    }

    pub fn unblock(&mut self, blocker: &Blocker) {
        if let Some(failure) = &mut self.failure {
            failure.unblock(blocker);
        }
    }
}

// The stored status.
impl TrackedObject {
    pub fn on_stored(&mut self, entry: Option<&Entry>) {
        self.write_ahead.on_stored(entry, &self.record);
    }

    /// The stored status is about the planned content, and says that the object has drifted.
    pub fn on_stored_drift(&mut self, entry: &Entry) {
        if let Life::Wanted(wanted) = &mut self.life
            && self.observed.is_unknown()
        {
            wanted.drift = Some(drift::ReportedDrift::of_entry(entry).into());
            self.record.digest.get_or_insert(Digest::of_drifted(wanted.planned.node().content));
        }
    }

    pub fn start_saving(&mut self) {
        let announces_removal = self.life.leaving().is_some_and(|leaving| leaving.stage.is_announced());
        self.write_ahead.start_saving(&self.record, announces_removal);
    }

    /// `version` is the bundle's resource version after the write, if that went through.
    pub fn finish_saving(&mut self, version: Option<u64>, is_newest: bool) {
        if self.write_ahead.finish_saving(is_newest)
            && let Life::Leaving(leaving) = &mut self.life
        {
            leaving.barrier = leaving.barrier.or(version);
        }
    }
}

// One step.
impl TrackedObject {
    /// Draws the conclusions from all that has become known about a wanted object since the last step.
    pub fn settle(&mut self, may_write: bool, context: &mut Context) {
        let Life::Wanted(wanted) = &mut self.life else { return };
        wanted.gate_wait = None;
        if self.task.is_some() {
            return;
        }
        let planned = wanted.planned.clone();
        let node = planned.node();
        wanted.drift.take_if(|_| !drift::is_only_reported(node, context));
        if let Some(drift) = &mut wanted.drift {
            drift.step(self.observed.latest_version(), context);
        }
        if self.observed.take_watch_event(node, trusts_cache(node, context), context) {
            self.retry_now(context.now);
        }
        self.observed.hold_back_old_failure(context);
        // Nothing that a poll could find would change the verdict of a Job that has completed.
        if self.record.job_run_of(node).is_some_and(|run| run.verdict == Verdict::Ready) {
            self.observed.stop_polling();
        } else {
            self.is_poll_due |= self.observed.take_poll(context);
        }
        // A poll only serves to keep a verdict. Without one, an ordinary read does as well.
        if self.is_poll_due && (self.failure.is_some() || self.verdict(context.bundle.manager_hash()).is_none()) {
            self.is_poll_due = false;
            self.mark_stale();
        }
        self.settle_if_applied(node, context.bundle.manager_hash());
        // With no UID recorded, the apply finds out for itself what is there.
        if self.record.uid.is_none() {
            self.observed.take_staleness();
            self.observed.forget();
        }
        if self.needs_read(node) {
            return;
        }
        let has_run = self.record.job_run_of(node).is_some();
        if has_run || context.bundle.spec().suspend || self.paused().is_some() {
            self.life.unforce();
        }
        if has_run {
            self.end_run_if_nothing_is_left(node);
        } else {
            self.pause_if_in_conflict(may_write, context);
        }
    }

    fn settle_if_applied(&mut self, node: &Node, manager: Hash) {
        let Some(verdict) = self.verdict_if_unchanged(manager).filter(|_| self.observed.is_fresh()) else { return };
        if let Some(live) = self.live().filter(|_| self.record.job_run.is_none()) {
            self.record.job_run = JobRun::if_finished(node, live, verdict);
        }
        if let Life::Wanted(wanted) = &mut self.life
            && !wanted.is_forced
        {
            wanted.drift = None;
            self.failure.take_if(|failure| !matches!(failure.during, TaskKind::AddJobTtl | TaskKind::DeleteHook));
        }
    }

    fn end_run_if_nothing_is_left(&mut self, node: &Node) {
        let Some(run) = self.record.job_run.as_ref().filter(|run| !run.is_ended) else { return };
        if !self.live().is_some_and(|live| run.has_work_left(node, live)) {
            self.end_run();
        }
    }

    fn pause_if_in_conflict(&mut self, may_write: bool, context: &Context) {
        let has_been_repaired = self.life.wanted().is_some_and(|wanted| wanted.conflict.is_some());
        if has_been_repaired
            && self.failure.is_none()
            && self.next_task(may_write, context.bundle.manager_hash()) == Some(TaskKind::Apply)
            && let Life::Wanted(Wanted { conflict: Some(conflict), .. }) = &mut self.life
            && let Some((until, why)) = conflict.pause(context.now)
        {
            self.set_failure(LastFailure::new(TaskKind::Apply, Severity::Failed, reason::FIELD_CONFLICT, &why, until));
        }
    }

    /// Checks a wanted object against its gates, and remembers the one that it waits at.
    pub fn try_gates(&mut self, gates: &Gates) -> GateDecision {
        let Life::Wanted(wanted) = &mut self.life else { return GateDecision::Go { relaxed: None } };
        let decision = gates.decide(wanted.planned.node(), &mut wanted.soft_wait_since);
        if let GateDecision::Wait { at, .. } = decision {
            wanted.gate_wait = Some(at);
        }
        decision
    }

    pub fn gate_wait(&self) -> Option<GateWait> {
        self.life.wanted()?.gate_wait
    }

    pub fn set_stage(&mut self, stage: Stage) {
        if let Life::Leaving(leaving) = &mut self.life {
            leaving.stage = stage;
            leaving.barrier.take_if(|_| !stage.is_announced());
        }
    }

    /// Returns since when a webhook that does not answer has been failing the object's removal, if one is.
    pub fn time_webhook_outage(&mut self, now: Timestamp) -> Option<Timestamp> {
        let Life::Leaving(leaving) = &mut self.life else { return None };
        match self.failure.as_ref().map(|failure| failure.reason) {
            Some(reason::WEBHOOK_UNAVAILABLE) => return Some(*leaving.unanswered_since.get_or_insert(now)),
            // A request that timed out does not show that the webhook is back.
            Some(reason::RETRYING) => {}
            _ => leaving.unanswered_since = None,
        }
        None
    }

    /// Decides whether a removal that has failed is tried again now. With `latest_retry`, it waits no longer than that.
    pub fn prepare_removal(&mut self, latest_retry: Option<Timestamp>, now: Timestamp) {
        if let Some(latest) = latest_retry {
            self.failure.take_if(|failure| match failure.retry {
                Retry::At(time) => time > latest,
                Retry::AfterProbe(_) => true,
                Retry::Unblocked(_) => false,
            });
        }
        let waits_for_a_change =
            self.failure().is_some_and(|it| [reason::TERMINATING, reason::PAUSED].contains(&it.reason));
        if self.observed.discard_watch_event() && waits_for_a_change {
            self.retry_now(now);
        }
        // A removal reads the object itself.
        self.observed.take_staleness();
    }

    /// Starts a task, and returns its action. With `orphans`, a removal releases the object whatever its record says.
    pub fn start(&mut self, task: Task, orphans: bool, context: &Context) -> Action {
        self.task = Some(task);
        self.is_poll_due = false;
        match (task.kind, self.life.wanted().map(|wanted| wanted.planned.clone())) {
            (TaskKind::Read, Some(object)) => {
                let recover_digest = self.lacks_secret_digest();
                let needs_server = self.observed.take_staleness() == Staleness::ReadServer || recover_digest;
                let known_version = self.live().and_then(|live| live.version).unwrap_or_default();
                let cached_since = (!needs_server && trusts_cache(object.node(), context)).then_some(known_version);
                Action::Read { object, cached_since, recover_digest }
            }
            (TaskKind::Poll, Some(object)) => Action::Poll(object),
            (TaskKind::Apply, Some(object)) => Action::Apply(params::of_apply(self, object, task, context)),
            (TaskKind::DeleteHook, Some(object)) => Action::DeleteHook(params::of_apply(self, object, task, context)),
            (TaskKind::AddJobTtl, Some(object)) => {
                Action::AddJobTtl { object, uid: self.record.uid.clone().unwrap_or_default() }
            }
            (TaskKind::Remove, _) => Action::Remove(params::of_removal(self, orphans, context)),
            (_, None) => Action::ReadLeaving { id: self.id.clone(), gvk: self.gvk.clone() },
        }
    }
}

// The end of a task.
impl TrackedObject {
    /// Returns the task that was under way, and the failure that came before it.
    pub fn finish_task(&mut self) -> Option<(Task, Option<LastFailure>)> {
        Some((self.task.take()?, self.failure.take().map(|failure| *failure)))
    }

    pub fn set_failure(&mut self, failure: LastFailure) {
        self.failure = Some(Box::new(failure));
    }

    pub fn wait_to_delete(&mut self, now: Timestamp) {
        self.life.wait_to_delete(now);
    }

    pub fn was_not_polled(&mut self, now: Timestamp) {
        self.observed.on_server_down(now);
    }

    pub fn end_run(&mut self) {
        self.record.end_run();
        self.failure = None;
    }

    pub fn was_read(&mut self, observation: Option<Observation>, recovered: Option<Recovered>, context: &mut Context) {
        match observation {
            Some(observation) => {
                self.owners.on_seen(&observation.live);
                self.observed.set_present(observation, self.life.node(), context.now);
            }
            None => {
                self.owners.on_absent();
                self.observed.set_absent();
            }
        }
        let Some(planned) = self.life.wanted().map(|wanted| wanted.planned.clone()) else { return };
        let node = planned.node();
        match self.observed.live().filter(|live| self.record.uid.as_deref() == Some(&live.uid)) {
            Some(live) => {
                self.record.awaits_restore = false;
                if let Some(Recovered { content, has_drifted: true }) = recovered {
                    self.record.digest = Some(Digest::of_drifted(content));
                } else if let Some(Recovered { content, .. }) = recovered {
                    self.record.digest = Some(Digest { content, ..live.digest(node, context.bundle.manager_hash()) });
                }
            }
            None => self.was_found_gone(node, context),
        }
    }

    fn was_found_gone(&mut self, node: &Node, context: &mut Context) {
        if self.record.job_run_of(node).is_some_and(|run| !run.runs_again_if_deleted(node)) {
            return self.end_run();
        }
        // The UID stays on record, so that the loss outlasts a restart. Another object of that name ends it.
        if self.live().is_none() && !self.record.allows_creating(node) {
            return;
        }
        // Deleting a failed Job is a way to ask for another run.
        if self.only_reports_drift(context) && self.record.job_run_of(node).is_none() {
            return;
        }
        if self.record.has_content_of(node) {
            if !context.bundle.spec().suspend && !node.is_irreplaceable() {
                context.inform(reason::DRIFT_REPAIRED, format!("{} was deleted, so it is created again", self.id));
            }
            self.count_repair(Vec::new(), context);
        }
        self.record.forget_instance(node);
        self.retry_now(context.now);
    }

    pub fn was_applied(&mut self, applied: Applied, context: &mut Context) {
        let Applied { observation, digest, adopted, overruled, repaired, warnings } = applied;
        if let Some(changes) = repaired {
            let changes = context.mask_about(&self.id, &changes);
            context.inform(reason::DRIFT_REPAIRED, format!("put {} back as its manifest has it: {changes}", self.id));
        }
        let is_same_content = self.record.digest.is_some_and(|earlier| earlier.content == digest.content);
        let changed_something = self.live().is_some_and(|live| live.version != observation.live.version);
        if is_same_content && changed_something && !self.life.wanted().is_some_and(|wanted| wanted.is_forced) {
            self.count_repair(overruled, context);
        }
        let is_adoption = adopted && !self.record.adopted;
        if is_adoption {
            context.inform(reason::ADOPTED, format!("{} already existed, and is now managed by this bundle", self.id));
        }
        self.record.keep = match self.life.node() {
            Some(node) => node.options.keeps(&node.id, adopted),
            // It left the plan while the request was under way, so nothing is there to say `keep: false`.
            None => self.record.keep || is_adoption,
        };
        self.record.uid = Some(observation.live.uid.to_string());
        self.record.digest = Some(digest);
        self.record.adopted = adopted;
        self.record.awaits_restore = false;
        self.record.job_run = None;
        let warning = context.mask_about(&self.id, &warnings.join("; ")).one_line(MAX_MESSAGE_BYTES);
        self.record.warning = Some(warning).filter(|it| !it.is_empty());
        self.write_ahead.forget_outcome();
        self.applied_at = Some(context.now);
        self.life.was_applied();
        self.owners.on_seen(&observation.live);
        self.observed.set_present(observation, self.life.node(), context.now);
        if !is_same_content && !is_builtin_group(&self.id.group) {
            self.observed.on_edited(context.now);
        }
    }

    pub fn was_found_drifted(&mut self, description: &str, version: Option<u64>, context: &Context) {
        if let Life::Wanted(wanted) = &mut self.life {
            wanted.drift.get_or_insert_default().found(bounded(description, MAX_UNMASKED_BYTES), version, context);
        }
        if version.is_some() != self.live().is_some() {
            self.mark_stale();
        }
    }

    /// The object came back into the plan while it was being removed, so it has to be applied again.
    pub fn was_removed_while_wanted(&mut self) {
        self.record.digest = None;
        self.mark_stale();
    }

    fn count_repair(&mut self, overruled: Vec<String>, context: &mut Context) {
        if let Life::Wanted(wanted) = &mut self.life {
            wanted.conflict.get_or_insert_default().repaired(overruled, context.now);
        }
        context.report(Report::DriftRepaired(self.id.clone()));
    }
}

/// The shared cache is filled with the operator's rights, and without any bundle's overrides.
fn trusts_cache(node: &Node, context: &Context) -> bool {
    context.bundle.identity().actor == Actor::Itself
        && node.options.checks.is_none()
        && node.options.ignore_fields.is_empty()
}
