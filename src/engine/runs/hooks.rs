//! How far the phases of the bundle's hooks have got, and what a hook waits for besides its gates.

use std::collections::HashSet;

use super::run::Run;
use crate::{
    api::{AppliedAs, BundleStatus, ContentRecord, Reason},
    engine::{
        ledger::{objects::Ledger, tracked::Tracked},
        tasks::failure::Severity,
        wanted::object::WantedObject,
    },
    manifest::{Gvk, HookPhase, ObjectId, POST_INSTALL},
    plan::{Node, is_other_run_of, runs_to_an_end},
    readiness::Verdict,
    util::digest::Hash,
};

/// The earliest phase that has an object which is not through. `None` means that all are.
fn phase_under_way(ledger: &Ledger, manager: Hash) -> Option<HookPhase> {
    let unfinished = ledger.wanted().iter().filter(|object| !is_through(object, manager));
    unfinished.map(|object| object.node().hook.as_ref().map_or(HookPhase::Main, |hook| hook.slot.phase)).min()
}

fn is_through(object: &WantedObject, manager: Hash) -> bool {
    let must_be_ready = object.node().hook.as_ref().is_some_and(|hook| hook.must_be_ready);
    object.verdict_for_others(manager).is_some_and(|verdict| verdict.is_ready() || !must_be_ready)
}

pub fn are_all_through(ledger: &Ledger, manager: Hash) -> bool {
    phase_under_way(ledger, manager).is_none()
}

/// A hook that goes first may need what is leaving, and one that goes last may wait for it to be gone.
pub fn allows_prunes(ledger: &Ledger, manager: Hash) -> bool {
    phase_under_way(ledger, manager).is_none_or(|phase| phase > HookPhase::Main)
}

/// The plan's content, with what its install has not got through. Once status says that it has, that stands.
pub fn content_record(ledger: &Ledger, stored: &BundleStatus, manager: Hash) -> ContentRecord {
    let content = &ledger.plan().content;
    let stored = stored.content.as_ref().filter(|it| (it.number, &it.digest) == (content.number, &content.digest));
    let is_untouched = |object: &Tracked| object.record.uid.is_none() && object.record.run.is_none();
    let is_pending = content.applied_as == AppliedAs::Install
        && stored.is_none_or(|stored| stored.is_pending)
        && (ledger.all().all(is_untouched) || phase_under_way(ledger, manager) == Some(HookPhase::Before));
    let is_owed = |object: &WantedObject| {
        object.node().hook.as_ref().is_some_and(|hook| hook.event == POST_INSTALL) && !is_through(object, manager)
    };
    let owes_post_install = stored.is_none_or(|it| it.owes_post_install) && ledger.wanted().iter().any(is_owed);
    ContentRecord { is_pending, owes_post_install, ..content.clone() }
}

/// A hook that is to go on success has its final verdict once every hook that may need it has succeeded.
pub fn end_phases(ledger: &mut Ledger, manager: Hash) {
    if ledger.plan().nodes.iter().all(|node| node.hook.is_none()) {
        return;
    }
    let under_way = phase_under_way(ledger, manager);
    for WantedObject { tracked, planned, .. } in ledger.wanted_mut() {
        let Some(hook) = &planned.node().hook else { continue };
        let is_over = under_way.is_none_or(|phase| phase > hook.last_phase);
        if is_over && hook.goes_on_success && tracked.task.is_none() && tracked.record.has_content_of(planned.node()) {
            tracked.record.run.get_or_insert_with(|| Run::new(Verdict::Ready)).is_phase_over = true;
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

/// The other Jobs and Pods that may be hooks of earlier content, and may still be running.
pub fn earlier_runs(ledger: &Ledger, hook: &WantedObject) -> Vec<(ObjectId, Gvk)> {
    if hook.node().hook.is_none() || hook.is_in_place() {
        return Vec::new();
    }
    let outdated = ledger.wanted().iter().filter(|it| it.node().hook.is_some() && !it.is_in_place());
    let unwanted = ledger.idle().map(|it| &it.tracked).chain(ledger.leaving().map(|it| &it.tracked));
    let started = outdated.map(|it| &it.tracked).chain(unwanted).filter(|it| it.was_tried);
    let may_be_running = |it: &&Tracked| runs_to_an_end(&it.id) && it.record.run.is_none() && it.id != hook.tracked.id;
    started.filter(may_be_running).map(|it| (it.id.clone(), it.gvk.clone())).collect()
}

/// The leaving runs whose successors have yet to start. Those wait for them to end, so they are not pruned meanwhile.
pub fn runs_without_a_successor(ledger: &Ledger) -> HashSet<ObjectId> {
    let unstarted = ledger.wanted().iter().filter(|object| object.tracked.record.uid.is_none());
    let hooks: Vec<_> = unstarted.map(WantedObject::node).filter(|node| node.hook.is_some()).collect();
    let leaving = ledger.leaving().map(|object| &object.tracked.id);
    leaving.filter(|id| hooks.iter().any(|node| is_other_run_of(node, id))).cloned().collect()
}
