//! What follows from how the hooks have ended: which get a second try, and which have done their work and may go.

use jiff::Timestamp;

use super::{
    hooks::{is_through, phase_under_way},
    run::Run,
};
use crate::{
    api::{Outcome, SecondTry},
    engine::{ledger::objects::Ledger, wanted::object::WantedObject},
    manifest::HookPhase,
    plan::{runs, runs_to_an_end},
    readiness::Verdict,
    util::digest::Hash,
};

pub fn step(ledger: &mut Ledger, manager: Hash, now: Timestamp) {
    if ledger.plan().nodes.iter().any(|node| node.hook.is_some()) {
        for object in ledger.wanted_mut() {
            object.tracked.record.goes_first &= !is_through(object, manager);
        }
        give_second_tries(ledger, manager, now);
        end_phases(ledger, manager);
    }
}

fn outcome(object: &WantedObject) -> Option<Outcome> {
    object.tracked.record.run_of(object.node()).map(Run::outcome)
}

/// A post hook may have failed for want of the app. `hooks::on_new_content` grants the other second tries.
fn give_second_tries(ledger: &mut Ledger, manager: Hash, now: Timestamp) {
    let rest = || ledger.wanted().iter().filter(|object| object.node().hook.is_none());
    let is_rest_unready = rest().any(|object| object.is_known_unready(manager));
    let is_rest_ready = rest().all(|object| object.verdict_for_others(manager).is_some_and(Verdict::is_ready));
    for object in ledger.wanted_mut().iter_mut().filter(|object| outcome(object) == Some(Outcome::Failed)) {
        let Some(hook) = &object.planned.node().hook else { continue };
        let is_post = hook.slot.phase == HookPhase::AfterApplied;
        let second_try = &mut object.tracked.record.second_try;
        if second_try.is_none() && is_post && is_rest_unready {
            *second_try = Some(SecondTry::Owed);
        } else if second_try.is_none() && (!is_post || is_rest_ready) {
            *second_try = Some(SecondTry::Spent);
        }
        if *second_try == Some(SecondTry::Owed) && (!is_post || is_rest_ready) {
            object.rerun_if_failed(now);
        }
    }
}

/// A hook that is to go on success has its final verdict once every hook that may need it has succeeded. As in Helm, it
/// also goes when one of those has failed, so that no rights outlast a failed run. It comes back for the next try.
fn end_phases(ledger: &mut Ledger, manager: Hash) {
    let under_way = phase_under_way(ledger, manager);
    let jobs = || ledger.wanted().iter().filter(|object| runs_to_an_end(&object.tracked.id));
    let phase = |object: &WantedObject| object.node().hook.as_ref().map(|hook| hook.slot.phase);
    let has_failed = |job: &&WantedObject| {
        outcome(job) == Some(Outcome::Failed) && job.tracked.record.second_try == Some(SecondTry::Spent)
    };
    let failed = jobs().filter(has_failed).filter_map(phase).min();
    let unfinished: Vec<_> = jobs().filter(|job| outcome(job).is_none()).filter_map(phase).collect();

    for object in ledger.wanted_mut() {
        let node = object.planned.node();
        let Some(hook) = node.hook.as_ref().filter(|hook| hook.goes_on_success) else { continue };
        if object.tracked.task.is_some() || !object.tracked.record.has_content_of(node) {
            continue;
        }
        let phases = hook.slot.phase..=hook.last_phase;
        let is_through = !runs(&node.id) || outcome(object) == Some(Outcome::Complete);
        let is_abandoned = hook.is_helms && is_through && failed.is_some_and(|phase| phases.contains(&phase));
        if is_abandoned || under_way.is_none_or(|phase| phase > hook.last_phase) {
            object.tracked.record.run.get_or_insert_with(|| Run::new(Verdict::Ready)).is_phase_over = true;
        } else if !runs(&node.id)
            && failed.is_none()
            && outcome(object).is_some()
            && unfinished.iter().any(|it| phases.contains(it))
        {
            object.forget_run();
        }
    }
}
