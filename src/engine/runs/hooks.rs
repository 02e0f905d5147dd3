//! How far the phases of the bundle's hooks have got, and what a hook waits for besides its gates.

use std::collections::HashSet;

use jiff::Timestamp;

use crate::{
    api::{Reason, SecondTry},
    engine::{ledger::objects::Ledger, tasks::failure::Severity, wanted::object::WantedObject},
    manifest::{HookPhase, ObjectId},
    plan::{Node, is_other_run_of, runs_to_an_end},
    util::digest::Hash,
};

/// The earliest phase that has an object which is not through. `None` means that all are.
pub fn phase_under_way(ledger: &Ledger, manager: Hash) -> Option<HookPhase> {
    let unfinished = ledger.wanted().iter().filter(|object| !is_through(object, manager));
    unfinished.map(|object| object.node().hook.as_ref().map_or(HookPhase::Main, |hook| hook.slot.phase)).min()
}

pub fn is_through(object: &WantedObject, manager: Hash) -> bool {
    let must_be_ready = object.node().hook.as_ref().is_some_and(|hook| hook.must_be_ready);
    object.verdict_for_others(manager).is_some_and(|verdict| verdict.is_ready() || !must_be_ready)
}

pub fn are_all_through(ledger: &Ledger, manager: Hash) -> bool {
    phase_under_way(ledger, manager).is_none()
}

/// Whether a Job or Pod that is a hook has yet to be read since the operator started.
pub fn is_any_unread(ledger: &Ledger) -> bool {
    let mut hooks = ledger.wanted().iter().filter(|it| it.node().hook.is_some() && runs_to_an_end(&it.tracked.id));
    hooks.any(|hook| hook.is_in_place() && hook.observed.is_unknown() && hook.tracked.failure.is_none())
}

/// A hook that goes first may need what is leaving, and one that goes last may wait for it to be gone.
pub fn allows_prunes(ledger: &Ledger, manager: Hash) -> bool {
    phase_under_way(ledger, manager).is_none_or(|phase| phase > HookPhase::Main)
}

/// New content has yet to get past its first hooks, and is a reason to try again an install hook that has failed.
pub fn on_new_content(ledger: &mut Ledger, now: Timestamp) {
    for object in ledger.wanted_mut() {
        let hook = object.planned.node().hook.as_ref();
        object.tracked.record.goes_first = hook.is_some_and(|hook| hook.slot.phase == HookPhase::Before);
        if hook.is_some_and(|hook| hook.is_carried_over)
            && object.is_in_place()
            && !object.tracked.record.has_succeeded()
        {
            let record = &mut object.tracked.record;
            // A post hook that runs again now keeps its own second try, since the edit may take the app down.
            record.second_try = (record.run.is_none() || record.goes_first).then_some(SecondTry::Owed);
            object.rerun_if_failed(now);
        }
    }
}

/// A rollback goes to a state that was Ready, so each of its Jobs has completed before, and none runs again.
pub fn finish_jobs_of_a_rollback(ledger: &mut Ledger) {
    if !ledger.plan().is_new_rollback {
        return;
    }
    for WantedObject { tracked, planned, .. } in ledger.wanted_mut() {
        let node = planned.node();
        // With its own checks, or suspended, a Job can be Ready without having run.
        let has_completed = node.is_own_job()
            && node.hook.is_none()
            && node.options.checks.is_none()
            && node.manifest.value()["spec"]["suspend"] != true;
        if has_completed && !(tracked.record.has_content_of(node) && tracked.record.has_succeeded()) {
            tracked.count_as_succeeded(node.content);
        }
    }
}

/// A hook may migrate data, so none runs while some of that is missing. Returns an object that this one waits for.
pub fn missing_data_for<'a>(ledger: &'a Ledger, node: &Node) -> Option<&'a ObjectId> {
    if node.hook.is_none() || !runs_to_an_end(&node.id) {
        return None;
    }
    // The hook may be what mends a read that is refused.
    let is_refused = |object: &WantedObject| {
        let failure = object.tracked.failure.as_ref();
        failure.is_some_and(|failure| failure.severity == Severity::Failed && failure.reason != Reason::Lost)
    };
    let missing = ledger.wanted().iter().find(|object| object.may_lack_its_data() && !is_refused(object))?;
    Some(&missing.tracked.id)
}

/// The leaving runs whose successors have yet to start. Those wait for them to end, so they are not pruned meanwhile.
pub fn runs_without_a_successor(ledger: &Ledger) -> HashSet<ObjectId> {
    let unstarted = ledger.wanted().iter().filter(|object| object.tracked.record.uid.is_none());
    let hooks: Vec<_> = unstarted.map(WantedObject::node).filter(|node| node.hook.is_some()).collect();
    let leaving = ledger.leaving().map(|object| &object.tracked.id);
    leaving.filter(|id| hooks.iter().any(|node| is_other_run_of(node, id))).cloned().collect()
}
