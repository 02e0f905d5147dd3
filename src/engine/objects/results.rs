//! Records how a task on one object has ended.

use super::{
    failure::{AFTER_A_REFUSAL, LastFailure, Severity},
    inventory::Inventory,
    retries::{Blocker, SharedRetries},
    task::{Task, TaskKind},
    tracked::TrackedObject,
};
use crate::{
    api::reason,
    claims::Released,
    engine::{
        context::Context,
        interface::{ObjectResult, Removed, Report},
    },
    manifest::ObjectId,
    protocol::failure::{Class, Failure},
    util::backoff::Backoff,
};

const WHILE_TOO_EARLY: Backoff = Backoff::from_millis(10, 1_000);
const UNTIL_RECREATED: Backoff = Backoff::from_millis(100, 5_000);
const WHILE_PAUSED: Backoff = Backoff::from_millis(250, 30_000);
const WHILE_TERMINATING: Backoff = Backoff::from_millis(250, 10_000);
/// No watch shows an object that someone creates without our label.
const UNTIL_RESTORED: Backoff = Backoff::from_millis(1_000, 10_000);
const LOST: &str =
    "it has been deleted, and its data with it; restore it, or have `kubectl bundle reconcile` create it anew";
const NOT_RESTORED: &str =
    "the bundle came from a backup, and this has not; restore it, or have `kubectl bundle reconcile` create it anew";
/// A release only tidies up, so it is given up after this many tries, and cannot block the bundle.
pub const RELEASE_TRIES: u32 = 4;

/// The parts of the engine that the end of a task can change.
pub struct ResultHandler<'a> {
    pub inventory: &'a mut Inventory,
    pub retries: &'a mut SharedRetries,
    pub context: &'a mut Context,
    /// The bundle is being deleted, and releases every object.
    pub orphans: bool,
}

fn loss(object: &TrackedObject) -> &'static str {
    if object.record().awaits_restore { NOT_RESTORED } else { LOST }
}

impl ResultHandler<'_> {
    pub fn record(&mut self, id: &ObjectId, result: Result<ObjectResult, Failure>) {
        let Some((task, earlier)) = self.inventory.get_mut(id).and_then(TrackedObject::finish_task) else { return };
        if task.kind == TaskKind::Apply {
            self.context.report(Report::ApplyEnded(match &result {
                Ok(ObjectResult::Applied(_)) => "Applied",
                Ok(ObjectResult::OwnedByOther(_)) => reason::OWNED_BY_OTHER,
                Ok(ObjectResult::Drifted { .. }) => reason::DRIFTED,
                Ok(ObjectResult::Paused(_)) => reason::PAUSED,
                Ok(ObjectResult::Lost) => reason::LOST,
                Ok(_) => reason::RETRYING,
                Err(failure) => failure.reason(),
            }));
        }
        if let Some(earlier) = earlier.as_ref().filter(|_| task.is_probe) {
            self.probed(task, earlier, result.as_ref().err());
        }
        // A poll that fails takes the verdict away, and is tried again as a read.
        let kind = if task.kind == TaskKind::Poll { TaskKind::Read } else { task.kind };
        match result {
            Ok(result) => self.succeeded(id, kind, result, earlier),
            Err(failure) => self.failed(id, kind, &failure, earlier.as_ref()),
        }
    }

    /// Lets every object that waits behind the blocker try again.
    pub fn unblock(&mut self, blocker: &Blocker) {
        self.retries.remove(blocker);
        for object in self.inventory.all_mut() {
            object.unblock(blocker);
        }
    }

    fn probed(&mut self, task: Task, earlier: &LastFailure, failure: Option<&Failure>) {
        let Some(blocker) = earlier.blocker() else { return };
        // A read that gets through says nothing about a write.
        if earlier.during != task.kind || failure.is_some_and(|failure| blocker.may_remain_after(failure)) {
            return self.retries.schedule_next(blocker, self.context);
        }
        self.unblock(blocker);
        if let Blocker::Webhook(webhook) = blocker {
            self.context.report(Report::WebhookRecovered(webhook.clone()));
            // One backend often serves several webhooks.
            self.retries.probe_now(|other| matches!(other, Blocker::Webhook(_)), self.context.now);
        }
    }

    fn succeeded(&mut self, id: &ObjectId, kind: TaskKind, result: ObjectResult, earlier: Option<LastFailure>) {
        let Some(object) = self.inventory.get_mut(id) else { return };
        let (now, repeats) = (self.context.now, earlier.as_ref().map_or(0, |earlier| earlier.repeats + 1));
        let retry_later = |severity, reason, message: &str, backoff: Backoff| LastFailure {
            repeats,
            ..LastFailure::new(kind, severity, reason, message, now + backoff.delay(repeats))
        };
        match result {
            ObjectResult::Read { observation, recovered } => {
                if let Some(failed_write) = earlier.filter(|earlier| earlier.during != TaskKind::Read) {
                    object.set_failure(failed_write);
                }
                object.was_read(observation, recovered, self.context);
                if object.may_lack_its_data() {
                    object.set_failure(retry_later(Severity::Failed, reason::LOST, loss(object), UNTIL_RESTORED));
                }
            }
            ObjectResult::Applied(applied) => object.was_applied(applied, self.context),
            // The bundle may have changed while the object was being looked at.
            ObjectResult::Drifted { .. } if !object.only_reports_drift(self.context) => {}
            ObjectResult::Drifted { description, version } => {
                object.was_found_drifted(&description, version, self.context);
            }
            // The retry is for an object that is yet to be adopted, because no watch shows when its pause ends.
            ObjectResult::Paused(why) => {
                object.mark_stale();
                object.set_failure(retry_later(Severity::Transient, reason::PAUSED, &why, WHILE_PAUSED));
            }
            ObjectResult::OwnedByOther(other) => {
                let message = format!("bundle {other} sets the same fields to other values");
                object.set_failure(retry_later(Severity::Failed, reason::OWNED_BY_OTHER, &message, AFTER_A_REFUSAL));
            }
            ObjectResult::Lost => {
                // A lagging watch may not have shown it go.
                if object.live().is_some() {
                    object.mark_stale();
                }
                object.set_failure(retry_later(Severity::Failed, reason::LOST, loss(object), UNTIL_RESTORED));
            }
            ObjectResult::WaitsToDelete(cause) => {
                object.wait_to_delete(now);
                let message = format!("it goes once {cause}");
                object.set_failure(retry_later(
                    Severity::Transient,
                    reason::WAITING_FOR_OBJECT,
                    &message,
                    UNTIL_RECREATED,
                ));
            }
            // The engine makes a new plan.
            ObjectResult::WrongScope => {}
            ObjectResult::DeletedToRecreate { is_to_run_again, .. } => {
                object.mark_stale();
                let purpose = if is_to_run_again { "run it again" } else { "change an immutable field" };
                self.context.inform(reason::RECREATING, format!("deleted {id} to {purpose}"));
            }
            ObjectResult::WaitsToRecreate { cause, .. } => {
                let message = format!("it is recreated once {cause}");
                object.set_failure(retry_later(
                    Severity::Transient,
                    reason::WAITING_FOR_OBJECT,
                    &message,
                    UNTIL_RECREATED,
                ));
            }
            ObjectResult::NotRecreated(why) => {
                object.set_failure(retry_later(Severity::Failed, reason::IMMUTABLE, &why, AFTER_A_REFUSAL));
            }
            ObjectResult::RunEnded => object.end_run(),
            ObjectResult::ServerDown => object.was_not_polled(now),
            ObjectResult::TooEarly => {
                let reason = if kind == TaskKind::Remove { reason::REMOVING } else { reason::RETRYING };
                let message = "waits until the other bundles' changes have been read";
                object.set_failure(retry_later(Severity::Transient, reason, message, WHILE_TOO_EARLY));
            }
            ObjectResult::Terminating(cause) if object.life().leaving().is_some() => {
                object.set_failure(retry_later(Severity::Transient, reason::TERMINATING, &cause, WHILE_TERMINATING));
            }
            ObjectResult::Terminating(_) => object.mark_stale(),
            ObjectResult::Removed(how) => self.removed(id, how),
        }
    }

    fn removed(&mut self, id: &ObjectId, how: Removed) {
        let Some(object) = self.drop_object(id) else { return };
        match how {
            Removed::Deleted if !self.context.bundle.is_deleting() => {
                self.context.inform(reason::PRUNED, format!("deleted {id}"));
            }
            Removed::Released { released, why, spared } => {
                if let Some(live) = spared {
                    self.inventory.note_spared(&released.child, &live);
                }
                self.note_released(*released);
                if !self.orphans {
                    self.context.inform(reason::KEPT, format!("{id} stays in the cluster: {why}"));
                }
            }
            Removed::LeftTo(_) => self.inventory.note_left_to_another(&object),
            Removed::Deleted | Removed::Absent | Removed::NotOurs => {}
        }
    }

    /// Takes a removed object out of the inventory, unless it has come back into the plan meanwhile.
    fn drop_object(&mut self, id: &ObjectId) -> Option<TrackedObject> {
        let Some(object) = self.inventory.remove(id) else {
            self.inventory.get_mut(id)?.was_removed_while_wanted();
            return None;
        };
        // What has been removed may have stood in the way of a wanted object.
        if self.inventory.unwanted().iter().all(|other| other.task().is_none()) {
            for wanted in self.inventory.wanted_mut() {
                wanted.retry_now(self.context.now);
            }
            self.retries.probe_now(|_| true, self.context.now);
        }
        Some(object)
    }

    fn failed(&mut self, id: &ObjectId, kind: TaskKind, failure: &Failure, earlier: Option<&LastFailure>) {
        let message = self.context.describe(id, failure);
        let Some(object) = self.inventory.get_mut(id) else { return };
        let repeats = LastFailure::repeats_of(failure, earlier);
        // The read that comes before a release counts as a part of it.
        let is_removal = kind == TaskKind::Remove || (kind == TaskKind::Read && object.life().leaving().is_some());
        let is_release = is_removal && (object.record().keep || self.orphans);
        let conflicts = if failure.class == Class::Outdated { earlier.map_or(0, |it| it.conflicts) + 1 } else { 0 };
        let is_out_of_tries =
            repeats + 1 >= RELEASE_TRIES && (conflicts == 0 || earlier.is_some_and(LastFailure::is_busy));
        if is_release && kind == TaskKind::Remove && (failure.needs_a_person() || is_out_of_tries) {
            return self.give_up_release(id, &message);
        }
        // The request may have taken effect unseen, or have met an object that is not the one that we knew.
        let is_unsure = matches!(
            failure.class,
            Class::Retry | Class::Outdated | Class::NotFound { .. } | Class::KindNotServed | Class::Unavailable
        );
        if kind == TaskKind::Read || is_unsure {
            object.mark_stale();
        }
        let blocker = Blocker::of(failure, object.gvk()).filter(|_| !is_release);
        if let Some(blocker) = &blocker {
            self.retries.add(blocker, self.context);
        }
        let failure = LastFailure::of_request(kind, failure, &message, blocker, repeats, self.context);
        object.set_failure(LastFailure { conflicts, ..failure });
    }

    fn give_up_release(&mut self, id: &ObjectId, cause: &str) {
        let message = format!("{id} stays in the cluster with this bundle's marks on it: {cause}");
        self.context.warn(reason::RELEASE_FAILED, message);
        if let Some(object) = self.drop_object(id) {
            let child = id.to_kept_child(object.gvk());
            self.note_released(Released { child, crd: None, owner_uids: object.owners().uids().to_vec() });
        }
    }

    fn note_released(&mut self, released: Released) {
        self.inventory.note_released(&released);
        self.context.claims_update().released.push(released);
    }
}
