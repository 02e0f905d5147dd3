//! What a write is told about its object. `order` and `hooks` then add what it has to know of the other objects.

use super::{failure::LastFailure, retries::Blocker, task::Task, tracked::TrackedObject};
use crate::engine::{
    context::Context,
    interface::{ApplyParams, PlannedObject, Removal},
};

/// A delete that waits for other bundles' claims is tried about once a second, so this is about two minutes.
const TRIES_UNTIL_OVERDUE: u32 = 125;

pub fn of_apply(object: &TrackedObject, planned: PlannedObject, task: Task, context: &Context) -> ApplyParams {
    let (record, wanted) = (object.record(), object.life().wanted());
    ApplyParams {
        may_create: record.allows_creating(planned.node()),
        object: planned,
        uid: record.uid.clone(),
        adopted: record.adopted,
        check_namespace: task.is_probe && matches!(object.blocker(), Some(Blocker::Namespace(_))),
        is_late: wanted.is_some_and(|wanted| context.now >= wanted.since + context.bundle.progress_deadline()),
        is_new_content: !object.is_in_place(),
        has_drifted: object.has_drifted(context.bundle.manager_hash()),
        only_reports_drift: object.only_reports_drift(context),
        is_rerun: record.uid.is_some() && wanted.is_some_and(|wanted| wanted.is_rerun),
        is_busy: object.failure().is_some_and(LastFailure::is_busy),
        earlier_runs: Vec::new(),
        kept_children: record.kept_children.clone(),
        dependents: Vec::new(),
    }
}

/// With `orphans`, the object is released whatever its record says.
pub fn of_removal(object: &TrackedObject, orphans: bool, context: &Context) -> Removal {
    let (record, leaving) = (object.record(), object.life().leaving());
    Removal {
        id: object.id().clone(),
        gvk: object.gvk().clone(),
        uid: record.uid.clone(),
        adopted: record.adopted,
        keep: record.keep || orphans,
        is_unprotected: record.is_unprotected,
        needed_by: None,
        is_late: is_late(object, context),
        barrier: leaving.and_then(|leaving| leaving.barrier).unwrap_or(u64::MAX),
        is_overdue: object.failure().is_some_and(|failure| failure.repeats >= TRIES_UNTIL_OVERDUE),
        is_busy: object.failure().is_some_and(LastFailure::is_busy),
        is_in_grace: orphans && leaving.is_some_and(|leaving| context.now < leaving.grace_ends),
        kept_children: record.kept_children.clone(),
        wanted_inside: Vec::new(),
        dependents: Vec::new(),
    }
}

/// Whether a guard has kept the object's delete waiting for the whole progress deadline.
fn is_late(object: &TrackedObject, context: &Context) -> bool {
    let since = object.life().leaving().and_then(|leaving| leaving.waits_since);
    since.is_some_and(|since| context.now >= since + context.bundle.progress_deadline())
}
