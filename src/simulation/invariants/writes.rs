//! Checks each apply and delete against what its action had to wait for, and records those that get through.

use serde_json::Value;

use super::{
    delete_hooks, jobs, removal,
    sender::{Sender, Task},
    upgrades,
};
use crate::{
    api::Outcome,
    manifest::ObjectId,
    protocol::request::Verb,
    simulation::{
        cluster::{
            bundle::Bundle, kinds::own_rights, model::Model, object::Object, past::HookRun, release::variant_of,
            reported_drift::has_drifted,
        },
        reach::{Goal, Occasion},
        scenario::Phase,
    },
};

/// A request that can change an object's data.
pub enum Write {
    Apply(Value),
    Delete,
}

impl Write {
    pub fn of(verb: &Verb) -> Option<Self> {
        match verb {
            Verb::Apply { body, dry_run: false, .. } => Some(Self::Apply(serde_json::from_slice(body).unwrap())),
            Verb::Delete { .. } => Some(Self::Delete),
            _ => None,
        }
    }
}

/// This is called once the server has accepted the write. `before` is the object that it found.
pub fn check_write(model: &mut Model, sender: &Sender, id: &ObjectId, before: Option<&Object>, write: &Write) {
    if let Some(why) = objection(model, sender, id, before, write) {
        let verb = if matches!(write, Write::Delete) { "deletes" } else { "applies" };
        panic!("{} {verb} {id}, {why}\n{}", sender.bundle, model.describe());
    }
    match write {
        Write::Apply(manifest) if sender.is_applying() => note_applied(model, sender, id, before, manifest),
        Write::Apply(_) => {}
        Write::Delete => note_deleted(model, sender, id, before.unwrap()),
    }
}

fn objection(model: &Model, sender: &Sender, id: &ObjectId, before: Option<&Object>, write: &Write) -> Option<String> {
    if before.is_some_and(|object| sender.knows_of_pause(object)) {
        return Some("which is paused".into());
    }
    if let Some(why) = &sender.against_any_write {
        return Some(why.clone());
    }
    match write {
        Write::Apply(_) if before.is_none() && model.scenario.hook(id).is_some() => {
            let is_running = |(other, job): (&ObjectId, &Object)| {
                Some(job.uid) == sender.earlier_run && job.deletion.is_none() && jobs::is_cut_short(model, other)
            };
            if model.storage.objects.iter().any(is_running) {
                return Some("while a hook of earlier content is running".into());
            }
            sender.against_starting.clone().or_else(|| against_repeating(model, sender, id))
        }
        Write::Apply(_) if before.is_none() && id.is_job() && sender.is_rolling_back => {
            Some("which had completed in the state that it goes back to".into())
        }
        Write::Apply(_) if sender.may_not_repair && has_drifted(before) => {
            Some("whose drift is only to be reported".into())
        }
        Write::Apply(manifest) => sender.against_applying.clone().or_else(|| {
            upgrades::against_scaling(model, id, before.filter(|it| it.is_applied_by(&sender.bundle))?, manifest)
        }),
        Write::Delete if sender.task == Task::Remove => against_removing(model, sender, id, before?),
        Write::Delete => None,
    }
}

fn against_removing(model: &Model, sender: &Sender, id: &ObjectId, object: &Object) -> Option<String> {
    let held = sender.against_pruning.clone().filter(|_| !sender.is_prune_requested);
    held.or_else(|| sender.against_the_order.clone())
        .or_else(|| removal::against_the_limit(model, &sender.bundle, id))
        .or_else(|| delete_hooks::against_deleting(model, torn_down(model, sender)?, id, object.uid))
}

fn torn_down<'a>(model: &'a Model, sender: &Sender) -> Option<&'a Bundle> {
    model.bundle(&sender.bundle).filter(|bundle| sender.is_tearing_down && bundle.uid == sender.bundle_uid)
}

fn against_repeating(model: &Model, sender: &Sender, id: &ObjectId) -> Option<String> {
    let bundle = model.bundle(&sender.bundle).filter(|bundle| bundle.uid == sender.bundle_uid)?;
    let all = model.storage.past.hook_runs.iter().filter(|run| run.id == *id && run.bundle_uid == bundle.uid);
    let has_succeeded =
        all.clone().next_back().is_some_and(|run| run.outcome == Some(Outcome::Complete) && !run.is_void);
    if has_succeeded && bundle.started_install_hooks.contains(id) && !bundle.is_from_a_backup {
        return Some("which is an install hook, and has succeeded".into());
    }
    let runs = all.filter(|run| run.release == sender.release);
    let last = runs.clone().next_back().filter(|run| !run.is_void)?;
    let is_first_try = runs.filter(|run| run.reconciles == last.reconciles && !run.is_void).count() == 1;
    if last.outcome == Some(Outcome::Failed)
        && is_first_try
        && model.scenario.hook(id)?.event.phase() == Phase::AfterApplied
    {
        model.reach(Goal::SecondTry);
        return None;
    }
    // A reconcile runs a failed hook again. One that ends a restore installs the same manifests anew.
    let may_run_again = last.outcome != Some(Outcome::Complete) || bundle.is_from_a_backup;
    if may_run_again && bundle.reconciles > last.reconciles {
        return None;
    }
    Some("which has run for this content".into())
}

fn note_applied(model: &mut Model, sender: &Sender, id: &ObjectId, before: Option<&Object>, manifest: &Value) {
    let is_new = before.is_none();
    if let Some(bundle) = model.storage.bundles.get_mut(&sender.bundle) {
        bundle.release.note_applied(id, manifest);
        let is_install_hook = model.scenario.hook(id).is_some_and(|hook| !hook.event.is_for_upgrades());
        if is_install_hook && is_new && bundle.is_read() && bundle.release.number == sender.release {
            bundle.started_install_hooks.insert(id.clone());
        }
    }
    let past = &mut model.storage.past;
    if let Some(object) = before {
        past.in_place_of_adopted.remove(&object.uid);
        // Whoever adopts an orphan has the last word on whether it is kept.
        if !object.is_applied_by(&sender.bundle) {
            past.orphaned_by_a_sharer.retain(|(orphan, sharer)| *orphan != object.uid || *sharer == sender.bundle_uid);
        }
    }
    past.applied.insert((sender.bundle.clone(), id.clone(), variant_of(manifest)));
    if let Some(request) = sender.request.clone() {
        past.drift.note_applied(&sender.bundle, id, request);
    }
    if is_new && let Some(hook) = model.scenario.hook(id) {
        past.hook_runs.push(HookRun {
            id: id.clone(),
            job_uid: model.storage.objects[id].uid,
            bundle_uid: sender.bundle_uid,
            release: sender.release,
            reconciles: sender.handled_reconciles,
            outcome: None,
            is_void: false,
        });
        model.reach(Goal::HookRun(hook.event));
    }
}

fn note_deleted(model: &mut Model, sender: &Sender, id: &ObjectId, object: &Object) {
    let occasion = match sender.task {
        Task::Clear if object.has_failed => Occasion::HookFailed,
        Task::Clear => Occasion::HookSucceeded,
        Task::Apply if object.has_failed && !model.scenario.members[id].recreate => Occasion::Rerun,
        Task::Apply if model.scenario.hook(id).is_some() => Occasion::HookReplaced,
        Task::Apply => Occasion::Recreate,
        _ if own_rights().contains(id) => Occasion::OwnRights,
        _ if model.bundle(&sender.bundle).is_none_or(|bundle| bundle.is_deleting) => Occasion::Teardown,
        _ if sender.against_pruning.is_some() => Occasion::RequestedPrune,
        _ => Occasion::Prune,
    };
    model.reach(Goal::Delete(occasion));
    if sender.task == Task::Remove {
        note_removed(model, sender, id, object.uid);
    }
    if sender.is_applying() && id.is_job() {
        model.storage.past.recreated_jobs.insert(object.uid);
    }
}

fn note_removed(model: &mut Model, sender: &Sender, id: &ObjectId, uid: u64) {
    if model.bundle(&sender.bundle).is_some_and(|bundle| removal::users(bundle, id).next().is_some()) {
        model.reach(Goal::DeletedInOrder);
    }
    if torn_down(model, sender).is_some_and(|bundle| delete_hooks::shows_an_uninstall(bundle, id, uid)) {
        model.storage.bundles.get_mut(&sender.bundle).unwrap().farewell.is_uninstall = true;
    }
    if torn_down(model, sender)
        .is_some_and(|it| it.farewell.recorded.contains(&uid) && !it.farewell.contested.contains(id))
    {
        model.storage.bundles.get_mut(&sender.bundle).unwrap().farewell.deleted.insert(id.clone());
    }
    model.storage.past.removed_workloads.insert((uid, sender.bundle_uid));
}
