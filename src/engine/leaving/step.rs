//! Decides in each step how near each leaving object is to its removal, and starts those that are due.

use std::{collections::HashSet, time::Duration};

use super::{
    object::{LeavingObject, Stage},
    order::Front,
    owners,
    rollouts::{Rollouts, Usage},
    teardown::{ANSWER_LIFETIME, TeardownCheck},
};
use crate::{
    api::Override,
    engine::{
        context::Context,
        current_bundle::CurrentBundle,
        ledger::{objects::Ledger, tracked::Tracked},
        runs::hooks,
        tasks::{
            dispatch::Dispatcher,
            failure::{Retry, Severity},
            task::TaskKind,
        },
    },
    manifest::ObjectId,
    plan::Matcher,
};

/// The longest that deletes wait for a webhook that is leaving too, and does not answer.
const LONGEST_WAIT_FOR_OWN_WEBHOOK: Duration = Duration::from_secs(60);
/// A release only tidies up, so it is given up after this many tries, and cannot block the bundle.
pub const RELEASE_TRIES: u32 = 4;

/// Decides which of the objects that have left the plan are due to be removed.
pub fn prune(
    ledger: &mut Ledger,
    rollouts: &mut Rollouts,
    may_write: bool,
    dispatcher: &mut Dispatcher,
    context: &mut Context,
) {
    if ledger.leaving().len() == 0 {
        return;
    }
    keep_what_the_spec_keeps(ledger, &context.bundle);
    ledger.drop_aliases();
    let allows_prunes = hooks::allows_prunes(ledger, context.bundle.manager_hash());
    if allows_prunes && may_write {
        rollouts.step(ledger, context);
    }
    let blocking = blocking_admission(ledger, dispatcher, context);
    let last_runs = hooks::runs_without_a_successor(ledger);

    let fixed_stage = |object: &LeavingObject| {
        let Tracked { id, record, .. } = &object.tracked;
        if !may_write {
            Some(Stage::Deferred)
        } else if blocking.contains(id) {
            Some(Stage::Due)
        } else if object.is_hurried {
            None
        } else if !allows_prunes || last_runs.contains(id) {
            Some(Stage::Deferred)
        } else {
            match rollouts.usage(id) {
                Usage::InUse if !record.keep => Some(Stage::InUse),
                Usage::NotKnownYet => Some(Stage::Grace),
                Usage::InUse | Usage::Unused => None,
            }
        }
    };
    set_stages(ledger, fixed_stage, context);
    read_owners(ledger, dispatcher, context);
}

/// Removes the objects of a bundle that is being deleted. All of them are leaving.
pub fn tear_down(
    ledger: &mut Ledger,
    check: &mut TeardownCheck,
    are_keeps_known: bool,
    dispatcher: &mut Dispatcher,
    context: &mut Context,
) {
    if ledger.is_empty() {
        return;
    }
    keep_what_the_spec_keeps(ledger, &context.bundle);
    if check.orphans(&context.bundle) {
        return orphan(ledger, check.is_cascade_orphan, dispatcher, context);
    }
    check.ask_once(context);
    if !are_keeps_known {
        return set_stages(ledger, |_| Some(Stage::Grace), context);
    }
    let blocking = blocking_admission(ledger, dispatcher, context);
    set_stages(ledger, |object| blocking.contains(&object.tracked.id).then_some(Stage::Due), context);
    read_owners(ledger, dispatcher, context);

    // A stuck object is tried rarely, so the check is renewed only when one is about to be.
    let next_try = |object: &LeavingObject| match object.tracked.failure.as_ref().map(|failure| &failure.retry) {
        Some(Retry::At(time)) => *time,
        _ => context.now,
    };
    if let Some(time) = ledger.leaving().filter(|object| object.is_due()).map(next_try).min()
        && context.is_due_or_wake_at(time)
        && check.confirm_deletes(context)
    {
        start_removals(ledger, dispatcher, context);
    }
}

fn orphan(ledger: &mut Ledger, is_cascade_orphan: bool, dispatcher: &mut Dispatcher, context: &mut Context) {
    set_stages(ledger, |_| Some(Stage::Due), context);
    // The sign of `--cascade=orphan` may not outlast a crash, so status records it before anything is released.
    if is_cascade_orphan {
        for object in ledger.all_mut() {
            object.record.keep = true;
        }
        return start_removals(ledger, dispatcher, context);
    }
    // If the bundle has switched to orphaning, the release does not sit out the backoff of a failed delete.
    let latest_retry = context.now + ANSWER_LIFETIME;
    for object in ledger.all_mut().filter(|object| object.task.is_none()) {
        object.failure.take_if(|failure| match failure.retry {
            Retry::At(time) => time > latest_retry,
            Retry::AfterProbe(_) => true,
            Retry::Unblocked(_) => false,
        });
        dispatcher.offer(object, TaskKind::Remove, context);
    }
}

pub fn start_removals(ledger: &mut Ledger, dispatcher: &mut Dispatcher, context: &mut Context) {
    if ledger.leaving().len() == 0 {
        return;
    }
    owners::note_named_dependents(ledger);
    for object in ledger.leaving_mut().filter(|object| object.is_due()) {
        // Status first has to announce the removal. That write fails if the spec has changed meanwhile, and its
        // resource version says how new the other bundles' claims have to be.
        if object.barrier().is_none() {
            dispatcher.needs_save = true;
        } else {
            object.retry_if_changed(context.now);
            dispatcher.offer(&mut object.tracked, TaskKind::Remove, context);
        }
    }
}

/// Applies `prune: false`, `keep: true` and `skip: true` to objects that have already left the plan. `keep: false` is
/// not applied to them, so that no single edit can both unprotect an object and remove it.
pub fn keep_what_the_spec_keeps(ledger: &mut Ledger, bundle: &CurrentBundle) {
    let keeps_all = !bundle.spec().prune && !bundle.is_deleting();
    let overrides = ledger.plan().resolved_overrides.as_ref().unwrap_or(&bundle.spec().overrides);
    let last_first = |option: fn(&Override) -> Option<bool>| -> Vec<_> {
        overrides.iter().rev().filter_map(|given| Some((option(given)?, Matcher::new(&given.target)))).collect()
    };
    let options = [last_first(|given| given.keep), last_first(|given| given.skip)];
    for Tracked { id, record, .. } in ledger.leaving_mut().map(|object| &mut object.tracked) {
        let is_set =
            |given: &Vec<(bool, Matcher)>| matches!(given.iter().find(|(_, it)| it.matches(id)), Some((true, _)));
        record.keep |= keeps_all || options.iter().any(is_set);
    }
}

/// The leaving webhook configurations and policies that have to go out of turn, or nothing else would ever move.
///
/// That is one which refuses an apply, or one whose webhook has not answered the deletes before it for too long.
fn blocking_admission(ledger: &mut Ledger, dispatcher: &mut Dispatcher, context: &mut Context) -> Vec<ObjectId> {
    let longest_wait = (context.bundle.progress_deadline() / 2).min(LONGEST_WAIT_FOR_OWN_WEBHOOK);
    let refuser = |object: &Tracked| object.failure.as_ref()?.refused_by.clone();
    let mut refusers: HashSet<_> = ledger.wanted().iter().filter_map(|object| refuser(&object.tracked)).collect();
    for object in ledger.leaving_mut() {
        let outage = object.time_webhook_outage(context.now);
        if outage.is_some_and(|since| context.is_due_or_wake_at(since + longest_wait)) {
            refusers.extend(refuser(&object.tracked));
        }
    }
    let mut blocking = Vec::new();
    if refusers.is_empty() {
        return blocking;
    }
    for object in ledger.leaving_mut().map(|object| &mut object.tracked).filter(|it| it.id.is_admission()) {
        if !object.seen.is_known() && object.task.is_none() {
            dispatcher.offer(object, TaskKind::Read, context);
        }
        let live = object.seen.live();
        if live.is_some_and(|live| live.has(|it| it.admission_names.iter().any(|name| refusers.contains(name)))) {
            blocking.push(object.id.clone());
        }
    }
    blocking
}

/// Where `fixed_stage` gives none, an object's grace period and the objects that go before it decide.
fn set_stages(ledger: &mut Ledger, fixed_stage: impl Fn(&LeavingObject) -> Option<Stage>, context: &mut Context) {
    let now = context.now;
    let is_held = |object: &LeavingObject| fixed_stage(object).map_or(now < object.grace_ends, |it| !it.is_announced());
    let front = Front::new(ledger, |object| fixed_stage(object) == Some(Stage::Deferred));
    let owners_of_held = owners::of_held(ledger, is_held);
    let unread: Vec<_> = to_read(ledger).collect();
    let is_any_owner_unknown = !unread.is_empty();
    let is_any_uid_unknown = unread.iter().any(|object| object.record.uid.is_none());
    let must_wait = |object: &Tracked| {
        if object.record.keep {
            // Its release is noted on its owner, which is found by its UID.
            needs_read(object) || (is_any_uid_unknown && !object.seen.owner_uids().is_empty())
        } else {
            is_any_owner_unknown || owners_of_held.contains(&object.id)
        }
    };
    for object in ledger.leaving_mut() {
        let stage = match fixed_stage(object) {
            Some(stage) => stage,
            None if !context.is_due_or_wake_at(object.grace_ends) => Stage::Grace,
            None if front.contains(&object.tracked) && !must_wait(&object.tracked) => Stage::Due,
            None => Stage::Queued,
        };
        object.set_stage(stage);
    }
}

/// The objects that nothing else reads, and that may be owned by one that is about to be deleted.
fn to_read(ledger: &Ledger) -> impl Iterator<Item = &Tracked> {
    let applied = ledger.idle().map(|object| &object.tracked).filter(|object| object.record.uid.is_some());
    applied.chain(ledger.leaving().map(|object| &object.tracked)).filter(|object| needs_read(object))
}

/// Whether an object's owners are not known, and a read may still tell. Its removal has the last try.
fn needs_read(object: &Tracked) -> bool {
    !object.seen.is_known()
        && object.failure.as_ref().is_none_or(|failure| {
            let is_out_of_tries = object.record.keep && failure.repeats + 2 >= RELEASE_TRIES;
            failure.during == TaskKind::Read && failure.severity == Severity::Transient && !is_out_of_tries
        })
}

fn read_owners(ledger: &mut Ledger, dispatcher: &mut Dispatcher, context: &mut Context) {
    // New content is applied without a read, so nothing else reads an object whose apply does not get through.
    for object in ledger.wanted_mut() {
        let Tracked { record, seen, task, failure, .. } = &object.tracked;
        let is_stuck = task.is_none() && (failure.is_some() || object.gate_wait.is_some());
        if is_stuck && record.uid.is_some() && !seen.is_known() {
            object.observed.mark_stale();
        }
    }
    if !ledger.leaving().any(|object| object.stage().is_announced()) {
        return;
    }
    let unread = to_read(ledger).filter(|object| object.task.is_none());
    for id in unread.map(|object| object.id.clone()).collect::<Vec<_>>() {
        if let Some(object) = ledger.get_mut(&id) {
            dispatcher.offer(object, TaskKind::Read, context);
        }
    }
}
