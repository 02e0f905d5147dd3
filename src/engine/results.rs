//! Records how a task on one object has ended. The object may have moved on since the task began.

use super::{
    interface::{ObjectResult, Removed, Report},
    leaving::{owners, step::RELEASE_TRIES},
    state::Engine,
    tasks::{
        failure::{LastFailure, Severity},
        retries::Blocker,
        task::{Task, TaskKind},
    },
};
use crate::{
    api::Reason,
    manifest::ObjectId,
    protocol::failure::{Class, Failure},
    util::backoff::{AFTER_A_REFUSAL, Backoff},
};

const WHILE_TOO_EARLY: Backoff = Backoff::from_millis(10, 1_000);
const UNTIL_RECREATED: Backoff = Backoff::from_millis(100, 5_000);
const UNTIL_A_SCHEMA_IS_SERVED: Backoff = Backoff::from_millis(1_000, 1_000);
const BETWEEN_PAGES: Backoff = Backoff::from_millis(10, 100);
const WHILE_PAUSED: Backoff = Backoff::from_millis(250, 30_000);
const WHILE_TERMINATING: Backoff = Backoff::from_millis(250, 10_000);
/// No watch shows an object that someone creates without our label.
const UNTIL_RESTORED: Backoff = Backoff::from_millis(1_000, 10_000);
const LOST: &str =
    "it has been deleted, and its data with it; restore it, or have `kubectl bundle reconcile` create it anew";
const NOT_RESTORED: &str =
    "the bundle came from a backup, and this has not; restore it, or have `kubectl bundle reconcile` create it anew";

/// Why a task that has not failed has to be tried again.
struct Setback(Severity, Reason, String, Backoff);

impl Engine {
    pub(super) fn on_task_ended(&mut self, id: &ObjectId, result: Result<ObjectResult, Failure>) {
        let Some(object) = self.ledger.get_mut(id) else { return };
        let Some(task) = object.task.take() else { return };
        if task.kind == TaskKind::Check && !self.preflight.on_checked(&mut self.ledger, id, &result, &mut self.context)
        {
            return;
        }
        if let Some(object) = self.ledger.get_wanted_mut(id)
            && !self.preflight.on_other_task(object, task.kind, &result, &mut self.context)
        {
            return;
        }
        let Some(object) = self.ledger.get_mut(id) else { return };
        let earlier = object.failure.take();
        if task.kind == TaskKind::Apply {
            self.context.report(Report::ApplyEnded(ending_of_apply(&result)));
        }
        if let Some(earlier) = &earlier
            && task.is_probe
        {
            self.on_probed(task, earlier, result.as_ref().err());
        }
        // A poll that fails takes the verdict away, and is tried again as a read.
        let kind = if task.kind == TaskKind::Poll { TaskKind::Read } else { task.kind };
        let result = match result {
            Ok(result) => result,
            Err(failure) => return self.on_failed(id, kind, &failure, earlier.as_deref()),
        };
        let repeats = earlier.as_ref().map_or(0, |earlier| earlier.repeats + 1);
        if let ObjectResult::Read { observation, .. } = &result
            && let Some(object) = self.ledger.get_mut(id)
        {
            object.seen.update(observation.as_ref().map(|observation| &observation.live));
            // A read that gets through says nothing about a write.
            object.failure = earlier.filter(|earlier| earlier.during != TaskKind::Read);
        }
        if let Some(Setback(severity, reason, message, backoff)) = self.on_answered(id, kind, result)
            && let Some(object) = self.ledger.get_mut(id)
        {
            let failure = LastFailure::new(kind, severity, reason, &message, self.context.now + backoff.delay(repeats));
            object.failure = Some(LastFailure { repeats, ..failure }.into());
        }
    }

    /// Lets every object that waits behind the blocker try again.
    pub(super) fn unblock(&mut self, blocker: &Blocker) {
        self.retries.remove(blocker);
        for failure in self.ledger.all_mut().filter_map(|object| object.failure.as_mut()) {
            failure.unblock(blocker);
        }
    }

    fn on_probed(&mut self, task: Task, earlier: &LastFailure, failure: Option<&Failure>) {
        let Some(blocker) = earlier.blocker() else { return };
        if earlier.during != task.kind || failure.is_some_and(|failure| blocker.may_remain_after(failure)) {
            return self.retries.schedule_next(blocker, &mut self.context);
        }
        self.unblock(blocker);
        if let Blocker::Webhook(webhook) = blocker {
            self.context.report(Report::WebhookRecovered(webhook.clone()));
            // One backend often serves several webhooks.
            self.retries.probe_now(|other| matches!(other, Blocker::Webhook(_)), self.context.now);
        }
    }

    fn on_answered(&mut self, id: &ObjectId, kind: TaskKind, result: ObjectResult) -> Option<Setback> {
        use Severity::{Failed, Transient};
        let context = &mut self.context;
        let wanted = self.ledger.get_wanted_mut(id);
        if let Some((found, known)) = result.live().zip(wanted.as_ref().and_then(|object| object.observed.live()))
            && found.is_older_than(known)
        {
            self.writer.suspects_restore = true;
        }
        match (result, wanted) {
            (ObjectResult::Read { observation, recovered }, Some(object)) => {
                object.on_read(observation, recovered, context);
                return object.may_lack_its_data().then(|| loss(object.tracked.record.awaits_restore));
            }
            (ObjectResult::Applied(applied), wanted) => {
                match wanted {
                    Some(object) => object.on_applied(applied, context),
                    None => self.ledger.get_mut(id)?.on_applied(&applied, context),
                }
                if id.may_run_pods() {
                    self.on_workloads_changed();
                }
                self.content.on_applied(id, self.ledger.plan());
            }
            (ObjectResult::Drifted { description, version }, Some(object)) => {
                object.on_found_drifted(&description, version, context);
            }
            // The retry is for an object that is yet to be adopted, because no watch shows when its pause ends.
            (ObjectResult::Paused(why), wanted) => {
                if let Some(object) = wanted {
                    object.observed.mark_stale();
                }
                return Some(Setback(Transient, Reason::Paused, why, WHILE_PAUSED));
            }
            (ObjectResult::OwnedByOther(other), Some(_)) => {
                let message = format!("bundle {other} sets the same fields to other values");
                return Some(Setback(Failed, Reason::OwnedByOther, message, AFTER_A_REFUSAL));
            }
            (ObjectResult::Lost, Some(object)) => {
                // A lagging watch may not have shown it go.
                if object.observed.live().is_some() {
                    object.observed.mark_stale();
                }
                return Some(loss(object.tracked.record.awaits_restore));
            }
            (ObjectResult::Awaits(why), Some(_)) => {
                return Some(Setback(Transient, Reason::WaitingForObject, why, UNTIL_RECREATED));
            }
            (ObjectResult::WrongScope, _) => self.content.replan(),
            (ObjectResult::DeletedToRecreate { purpose, .. }, wanted) => {
                if let Some(object) = wanted {
                    object.observed.mark_stale();
                }
                context.inform(Reason::Recreating, format!("deleted {id} to {}", purpose.purpose()));
            }
            (ObjectResult::WaitsToRecreate { cause, .. }, Some(_)) => {
                let message = format!("it is recreated once {cause}");
                return Some(Setback(Transient, Reason::WaitingForObject, message, UNTIL_RECREATED));
            }
            (ObjectResult::UnderWay { reason, message, migration }, Some(object)) => {
                let backoff = match &migration {
                    _ if reason == Reason::GrowingClaims => UNTIL_RECREATED,
                    Some(migration) if migration.page.is_empty() => UNTIL_A_SCHEMA_IS_SERVED,
                    _ => BETWEEN_PAGES,
                };
                object.upgrade.set_migration(migration);
                return Some(Setback(Transient, reason, message, backoff));
            }
            (ObjectResult::PodsDeleted(pods), wanted) => {
                for pod in pods {
                    let message = format!("deleted {pod}, which has never been ready, so that {id} can roll out");
                    context.inform(Reason::StuckPodDeleted, message);
                }
                wanted?.upgrade.looked_for_stuck_pods(context.now);
            }
            (ObjectResult::Refused { why, .. }, Some(_)) => {
                return Some(Setback(Failed, Reason::Immutable, why, AFTER_A_REFUSAL));
            }
            (ObjectResult::HasRun { uid, content }, Some(object)) => {
                object.tracked.record.uid = Some(uid);
                object.tracked.count_as_succeeded(content);
                object.observed.mark_stale();
            }
            (ObjectResult::RunEnded, Some(object)) => object.on_run_tidied(),
            (ObjectResult::ServerDown, Some(object)) => object.observed.on_server_down(context.now),
            (ObjectResult::TooEarly, _) => {
                let reason = if kind == TaskKind::Remove { Reason::Removing } else { Reason::Retrying };
                let message = "waits until the other bundles' changes have been read";
                return Some(Setback(Transient, reason, message.into(), WHILE_TOO_EARLY));
            }
            (ObjectResult::Terminating(_), Some(object)) => object.observed.mark_stale(),
            (ObjectResult::Terminating(cause), None) => {
                if let Some(object) = self.ledger.get_leaving_mut(id) {
                    object.terminating_since.get_or_insert(context.now);
                }
                return Some(Setback(Transient, Reason::Terminating, cause, WHILE_TERMINATING));
            }
            (ObjectResult::WaitsToDelete(cause), None) => {
                self.ledger.get_leaving_mut(id)?.waits_since.get_or_insert(context.now);
                let message = format!("it goes once {cause}");
                return Some(Setback(Transient, Reason::WaitingForObject, message, UNTIL_RECREATED));
            }
            (ObjectResult::Removed(how), _) => self.on_removed(id, &how),
            // The object is no longer in the state that the task was for.
            _ => {}
        }
        None
    }

    /// Takes the object out of the ledger, unless the bundle has named it again meanwhile.
    fn on_removed(&mut self, id: &ObjectId, how: &Removed) {
        let Some(object) = self.ledger.remove(id) else {
            // A Job that has completed stays so without its object, and must not run again in a rollback.
            let is_gone = matches!(how, Removed::Deleted | Removed::Absent);
            if let Some(object) = self.ledger.get_mut(id).filter(|it| !(is_gone && it.record.has_succeeded())) {
                object.record.digest = None;
            }
            if let Some(object) = self.ledger.get_wanted_mut(id) {
                object.observed.mark_stale();
            }
            return;
        };
        owners::note_removed(&mut self.ledger, &object, how);
        self.context.secrets.redactor.remove_live(id);
        // What has been removed may have stood in the way of a wanted object.
        if self.ledger.leaving().all(|other| other.tracked.task.is_none()) {
            for wanted in self.ledger.wanted_mut() {
                wanted.tracked.retry_now(self.context.now);
            }
            self.retries.probe_now(|_| true, self.context.now);
        }
        match how {
            Removed::Deleted if !self.context.bundle.is_deleting() => {
                self.context.inform(Reason::Pruned, format!("deleted {id}"));
            }
            Removed::Unpatched { is_undone: true } if !self.context.bundle.is_deleting() => {
                self.context.inform(Reason::Pruned, format!("undid the patch on {id}"));
            }
            Removed::Released { why, .. } if !self.orphans() => {
                self.context.inform(Reason::Kept, format!("{id} stays in the cluster: {why}"));
            }
            _ => {}
        }
    }

    fn on_failed(&mut self, id: &ObjectId, kind: TaskKind, failure: &Failure, earlier: Option<&LastFailure>) {
        let message = self.context.describe(id, failure);
        // The request may have taken effect unseen, or have met an object that is not the one that we knew.
        let is_unsure = matches!(
            failure.class,
            Class::Retry | Class::Outdated | Class::NotFound { .. } | Class::KindNotServed | Class::Unavailable
        );
        let wanted = self.ledger.get_wanted_mut(id);
        let is_wanted = wanted.is_some();
        if let Some(object) = wanted
            && (kind == TaskKind::Read || is_unsure)
        {
            object.observed.mark_stale();
        }
        let orphans = self.orphans();
        let Some(object) = self.ledger.get_mut(id) else { return };
        let repeats = LastFailure::repeats_of(failure, earlier);
        // The read that comes before a release counts as a part of it.
        let is_removal = kind == TaskKind::Remove || (kind == TaskKind::Read && !is_wanted);
        let is_release = is_removal && (object.record.keep || orphans);
        let conflicts = if failure.class == Class::Outdated { earlier.map_or(0, |it| it.conflicts) + 1 } else { 0 };
        // Until the object has been read, nothing keeps its owner from being deleted, and it with that.
        let is_unprotected = !object.seen.is_known() && !orphans && failure.class == Class::Retry;
        let tries = if is_unprotected { 10 * RELEASE_TRIES } else { RELEASE_TRIES };
        let is_out_of_tries = repeats + 1 >= tries && (conflicts == 0 || earlier.is_some_and(LastFailure::is_busy));
        if is_release && kind == TaskKind::Remove && (failure.needs_a_person() || is_out_of_tries) {
            let released = Box::new(owners::as_released(object));
            let warning = format!("{id} stays in the cluster with this bundle's marks on it: {message}");
            self.context.warn(Reason::ReleaseFailed, warning);
            self.on_removed(id, &Removed::LeftMarked(released));
            return;
        }
        let blocker = if is_release { None } else { Blocker::of(failure, &object.gvk) };
        if let Some(blocker) = &blocker {
            self.retries.add(blocker, &mut self.context);
        }
        let failure = LastFailure::of_request(kind, failure, &message, blocker, repeats, &mut self.context);
        object.failure = Some(LastFailure { conflicts, ..failure }.into());
    }
}

fn loss(awaits_restore: bool) -> Setback {
    Setback(Severity::Failed, Reason::Lost, if awaits_restore { NOT_RESTORED } else { LOST }.into(), UNTIL_RESTORED)
}

/// What the metrics call it.
fn ending_of_apply(result: &Result<ObjectResult, Failure>) -> &'static str {
    let reason = match result {
        Ok(ObjectResult::Applied(_)) => return "Applied",
        Ok(ObjectResult::OwnedByOther(_)) => Reason::OwnedByOther,
        Ok(ObjectResult::Drifted { .. }) => Reason::Drifted,
        Ok(ObjectResult::Paused(_)) => Reason::Paused,
        Ok(ObjectResult::Lost) => Reason::Lost,
        Ok(ObjectResult::Awaits(_)) => Reason::WaitingForObject,
        Ok(ObjectResult::UnderWay { reason, .. }) => *reason,
        Ok(_) => Reason::Retrying,
        Err(failure) => failure.reason(),
    };
    reason.into()
}
