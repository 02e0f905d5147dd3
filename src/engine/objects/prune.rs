//! Decides when each leaving object is removed. Whether it is then deleted is up to `actions::delete_guards`.

use std::{collections::HashSet, time::Duration};

use super::{
    dispatch::Dispatcher,
    failure::{Retry, Severity},
    hooks,
    inventory::Inventory,
    life::Stage,
    order::{self, Turn},
    results::RELEASE_TRIES,
    rollouts::{Rollouts, Usage},
    task::TaskKind,
    tracked::TrackedObject,
};
use crate::{
    api::Override,
    engine::{
        context::Context,
        current_bundle::CurrentBundle,
        teardown::{ANSWER_LIFETIME, TeardownCheck},
    },
    manifest::ObjectId,
    plan::Matcher,
};

/// The longest that deletes wait for a webhook that is leaving too, and does not answer.
const LONGEST_WAIT_FOR_OWN_WEBHOOK: Duration = Duration::from_secs(60);

/// Decides which of the objects that have left the plan are due to be removed.
pub fn step(
    inventory: &mut Inventory,
    rollouts: &mut Rollouts,
    may_write: bool,
    dispatcher: &mut Dispatcher,
    context: &mut Context,
) {
    if inventory.unwanted().is_empty() {
        return;
    }
    keep_what_the_spec_keeps(inventory, &context.bundle);
    inventory.drop_aliases();
    force_what_is_in_the_way(inventory);
    let allows_prunes = inventory.allows_prunes(context.bundle.manager_hash());
    if allows_prunes && may_write {
        rollouts.step(inventory, context);
    }
    let blocking = blocking_admission(inventory, dispatcher, context);
    let last_runs = hooks::runs_without_a_successor(inventory);

    let fixed_stage = |object: &TrackedObject| {
        if !may_write {
            Some(Stage::Deferred)
        } else if blocking.contains(object.id()) {
            Some(Stage::Due)
        } else if object.life().leaving().is_some_and(|leaving| leaving.is_forced) {
            None
        } else if !allows_prunes || last_runs.contains(object.id()) {
            Some(Stage::Deferred)
        } else {
            match rollouts.usage(object.id()) {
                Usage::InUse if !object.record().keep => Some(Stage::InUse),
                Usage::NotKnownYet => Some(Stage::Grace),
                Usage::InUse | Usage::Unused => None,
            }
        }
    };
    set_stages(inventory, fixed_stage, context);
    read_owners(inventory, dispatcher, context);
}

/// Removes the objects of a bundle that is being deleted. All of them are leaving.
pub fn step_teardown(
    inventory: &mut Inventory,
    check: &mut TeardownCheck,
    are_keeps_known: bool,
    dispatcher: &mut Dispatcher,
    context: &mut Context,
) {
    if inventory.unwanted().is_empty() {
        return;
    }
    keep_what_the_spec_keeps(inventory, &context.bundle);
    if check.orphans(&context.bundle) {
        // The sign of `--cascade=orphan` may not outlast a crash, so status records it before anything is released.
        let is_stored_first = check.is_cascade_orphan();
        for (_, object) in inventory.unwanted_mut().filter(|_| is_stored_first) {
            object.keep();
        }
        set_stages(inventory, |_| Some(Stage::Due), context);
        return start_removals(inventory, !is_stored_first, dispatcher, context);
    }
    check.ask_once(context);
    if !are_keeps_known {
        return set_stages(inventory, |_| Some(Stage::Grace), context);
    }
    let blocking = blocking_admission(inventory, dispatcher, context);
    set_stages(inventory, |object| blocking.contains(object.id()).then_some(Stage::Due), context);
    read_owners(inventory, dispatcher, context);

    // A stuck object is tried rarely, so the check is renewed only when one is about to be.
    let next_try = |object: &TrackedObject| match object.failure().map(|failure| &failure.retry) {
        Some(Retry::At(time)) => *time,
        _ => context.now,
    };
    if let Some(time) = inventory.unwanted().iter().filter(|object| is_due(object)).map(next_try).min()
        && context.is_due_or_wake_at(time)
        && check.confirm_deletes(context)
    {
        start_removals(inventory, false, dispatcher, context);
    }
}

/// Applies `prune: false`, `keep: true` and `skip: true` to objects that have already left the plan. `keep: false` is
/// not applied to them, so that no single edit can both unprotect an object and remove it.
pub fn keep_what_the_spec_keeps(inventory: &mut Inventory, bundle: &CurrentBundle) {
    let keeps_all = !bundle.spec().prune && !bundle.is_deleting();
    let overrides = inventory.plan().resolved_overrides.as_ref().unwrap_or(&bundle.spec().overrides);
    let last_first = |option: fn(&Override) -> Option<bool>| -> Vec<_> {
        overrides.iter().rev().filter_map(|given| Some((option(given)?, Matcher::new(&given.target)))).collect()
    };
    let (keeps, skips) = (last_first(|given| given.keep), last_first(|given| given.skip));
    for (_, object) in inventory.unwanted_mut() {
        let id = object.id();
        let keep = keeps.iter().find(|(_, matcher)| matcher.matches(id));
        let skip = skips.iter().find(|(_, matcher)| matcher.matches(id));
        if keeps_all || matches!(keep, Some((true, _))) || matches!(skip, Some((true, _))) {
            object.keep();
        }
    }
}

/// After a reconcile request, a leaving object goes early once it is seen to be a possible cause of a failed apply.
fn force_what_is_in_the_way(inventory: &mut Inventory) {
    let may_go = |object: &&TrackedObject| object.life().leaving().is_some_and(|it| it.goes_if_in_the_way);
    let in_the_way = inventory.unwanted().iter().filter(may_go).filter(|it| inventory.may_be_in_the_way(it.id()));
    let in_the_way: HashSet<_> = in_the_way.map(|object| object.id().clone()).collect();
    for (_, object) in inventory.unwanted_mut().filter(|(_, object)| in_the_way.contains(object.id())) {
        object.force_removal();
    }
}

/// The leaving webhook configurations and policies that have to go out of turn, or nothing else would ever move.
///
/// That is one which refuses an apply, or one whose webhook has not answered the deletes before it for too long.
fn blocking_admission(inventory: &mut Inventory, dispatcher: &mut Dispatcher, context: &mut Context) -> Vec<ObjectId> {
    let longest_wait = (context.bundle.progress_deadline() / 2).min(LONGEST_WAIT_FOR_OWN_WEBHOOK);
    let mut refusers = HashSet::new();
    for object in inventory.all_mut() {
        let outage = object.time_webhook_outage(context.now);
        if object.life().leaving().is_none()
            || outage.is_some_and(|since| context.is_due_or_wake_at(since + longest_wait))
        {
            refusers.extend(object.failure().and_then(|failure| failure.refused_by.clone()));
        }
    }
    let mut blocking = Vec::new();
    for (position, object) in inventory.unwanted_mut().filter(|(_, it)| !refusers.is_empty() && it.id().is_admission())
    {
        if !object.has_been_read() && object.task().is_none() {
            dispatcher.offer(position, object, TaskKind::Read, context);
        }
        if object.live().is_some_and(|live| live.has(|it| it.admission_names.iter().any(|it| refusers.contains(it)))) {
            blocking.push(object.id().clone());
        }
    }
    blocking
}

/// Where `fixed_stage` gives none, an object's grace period and the objects that go before it decide.
fn set_stages(inventory: &mut Inventory, fixed_stage: impl Fn(&TrackedObject) -> Option<Stage>, context: &mut Context) {
    let now = context.now;
    let is_held = |object: &TrackedObject| match fixed_stage(object) {
        Some(stage) => !stage.is_announced(),
        None => object.life().leaving().is_some_and(|leaving| now < leaving.grace_ends),
    };
    let turn = Turn::new(inventory, |object| fixed_stage(object) == Some(Stage::Deferred));
    let owners_of_held = order::owners_of_held(inventory, is_held);
    let is_any_owner_unknown = inventory.unwanted().iter().any(needs_read);
    let is_any_uid_unknown = inventory.unwanted().iter().any(|it| it.uid_as_owner().is_none() && needs_read(it));
    let must_wait = |object: &TrackedObject| {
        if object.record().keep {
            // Its release is noted on its owner, which is found by its UID.
            needs_read(object) || (is_any_uid_unknown && !object.owners().uids().is_empty())
        } else {
            is_any_owner_unknown || owners_of_held.contains(object.id())
        }
    };
    for (_, object) in inventory.unwanted_mut() {
        let Some(leaving) = object.life().leaving() else { continue };
        let stage = match fixed_stage(object) {
            Some(stage) => stage,
            None if !context.is_due_or_wake_at(leaving.grace_ends) => Stage::Grace,
            None if turn.has_come_for(object) && !must_wait(object) => Stage::Due,
            None => Stage::Queued,
        };
        object.set_stage(stage);
    }
}

/// Whether a leaving object's owners are not known, and a read may still tell. Its removal has the last try.
fn needs_read(object: &TrackedObject) -> bool {
    !object.owners().are_known()
        && object.failure().is_none_or(|failure| {
            let is_out_of_tries = object.record().keep && failure.repeats + 2 >= RELEASE_TRIES;
            failure.during == TaskKind::Read && failure.severity == Severity::Transient && !is_out_of_tries
        })
}

/// After a restart, any object that has not been read may be owned by one that is about to be deleted.
fn read_owners(inventory: &mut Inventory, dispatcher: &mut Dispatcher, context: &mut Context) {
    // New content is applied without a read, so nothing else reads an object whose apply does not get through.
    for object in inventory.wanted_mut() {
        let is_stuck = object.task().is_none() && (object.failure().is_some() || object.gate_wait().is_some());
        if is_stuck && object.record().uid.is_some() && !object.owners().are_known() {
            object.mark_stale();
        }
    }
    if inventory.unwanted().iter().any(|it| it.life().leaving().is_some_and(|it| it.stage.is_announced())) {
        for (position, object) in inventory.unwanted_mut().filter(|(_, it)| it.task().is_none() && needs_read(it)) {
            dispatcher.offer(position, object, TaskKind::Read, context);
        }
    }
}

fn is_due(object: &TrackedObject) -> bool {
    object.task().is_none() && object.life().leaving().is_some_and(|leaving| leaving.stage == Stage::Due)
}

pub fn start_removals(inventory: &mut Inventory, orphans: bool, dispatcher: &mut Dispatcher, context: &mut Context) {
    if inventory.unwanted().is_empty() {
        return;
    }
    inventory.note_wanted_dependents();
    // If the bundle has switched to orphaning, the release does not sit out the backoff of a failed delete.
    let latest_retry = orphans.then(|| context.now + ANSWER_LIFETIME);
    for (position, object) in inventory.unwanted_mut().filter(|(_, object)| is_due(object)) {
        // Status first has to announce the removal. That write fails if the spec has changed meanwhile, and its
        // resource version says how new the other bundles' claims have to be.
        if !orphans && object.life().leaving().is_some_and(|leaving| leaving.barrier.is_none()) {
            dispatcher.wait_for_save();
        } else {
            object.prepare_removal(latest_retry, context.now);
            dispatcher.offer(position, object, TaskKind::Remove, context);
        }
    }
}
