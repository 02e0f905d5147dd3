//! Where the order of removal has to give way, or nothing would ever move.

use std::{collections::HashSet, time::Duration};

use super::{object::LeavingObject, order::phase_of};
use crate::{
    engine::{
        context::Context,
        ledger::{objects::Ledger, tracked::Tracked},
        tasks::{dispatch::Dispatcher, retries::Blocker, task::TaskKind},
    },
    manifest::ObjectId,
    plan::Phase,
};

/// The longest that the order is kept up for something that may be waiting for what comes after it.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

fn longest_wait(context: &Context) -> Duration {
    (context.bundle.progress_deadline() / 2).min(LONGEST_WAIT)
}

/// The leaving webhook configurations, policies and APIServices that go at once.
///
/// That is one which refuses an apply, or one whose backend has not answered the deletes before it for too long.
pub fn blocking(ledger: &mut Ledger, dispatcher: &mut Dispatcher, context: &mut Context) -> Vec<ObjectId> {
    let refuser = |object: &Tracked| object.failure.as_ref()?.refused_by.clone();
    let mut refusers: HashSet<_> = ledger.wanted().iter().filter_map(|object| refuser(&object.tracked)).collect();
    let mut blocking = Vec::new();
    for object in ledger.leaving_mut() {
        let outage = object.time_outage(context.now);
        if outage.is_some_and(|since| context.is_due_or_wake_at(since + longest_wait(context))) {
            refusers.extend(refuser(&object.tracked));
            if let Some(Blocker::Kind(gvk)) = object.tracked.blocker() {
                let name = format!("{}.{}", gvk.version(), gvk.group());
                blocking.push(ObjectId::new("apiregistration.k8s.io", "APIService", "", &name));
            }
        }
    }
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

/// What has gone before the workloads for its finalizer's sake, and is still held. That may be waiting for their pods.
pub fn held_for_its_users(ledger: &Ledger, context: &mut Context) -> HashSet<ObjectId> {
    let early = ledger.leaving().filter(|object| phase_of(&object.tracked) == Phase::ServedSupport);
    let is_overdue = |object: &&LeavingObject| {
        object.terminating_since.is_some_and(|since| context.is_due_or_wake_at(since + longest_wait(context)))
    };
    early.filter(is_overdue).map(|object| object.tracked.id.clone()).collect()
}
