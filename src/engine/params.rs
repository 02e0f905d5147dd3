//! Gives each task that has started its action, with all that this has to know of the bundle's other objects.

use super::{
    context::Context,
    interface::{Action, ApplyParams, Removal},
    leaving::{object::LeavingObject, order::may_hold, owners::possible_dependents},
    ledger::{objects::Ledger, tracked::Tracked},
    runs::hooks,
    tasks::{
        retries::Blocker,
        task::{Task, TaskKind},
    },
    wanted::object::WantedObject,
};
use crate::manifest::ObjectId;

/// With `orphans`, a removal releases the object whatever its record says.
pub fn action(ledger: &mut Ledger, id: &ObjectId, task: Task, orphans: bool, context: &Context) -> Option<Action> {
    Some(match task.kind {
        TaskKind::Read | TaskKind::Poll => match ledger.get_wanted_mut(id) {
            Some(object) => object.start_reading(task.kind, context),
            None => Action::ReadUnwanted { id: id.clone(), gvk: ledger.get(id)?.gvk.clone() },
        },
        TaskKind::Apply => Action::Apply(of_apply(ledger, ledger.get_wanted(id)?, task, context)),
        TaskKind::DeleteHook => Action::DeleteHook(of_apply(ledger, ledger.get_wanted(id)?, task, context)),
        TaskKind::AddJobTtl => {
            let WantedObject { planned, tracked, .. } = ledger.get_wanted(id)?;
            Action::AddJobTtl { object: planned.clone(), uid: tracked.record.uid.clone().unwrap_or_default() }
        }
        TaskKind::Remove => Action::Remove(of_removal(ledger, ledger.get_leaving(id)?, orphans, context)),
    })
}

fn of_apply(ledger: &Ledger, object: &WantedObject, task: Task, context: &Context) -> ApplyParams {
    let Tracked { record, .. } = &object.tracked;
    let intent = object.intent(context);
    let is_late = context.now >= object.since + context.bundle.progress_deadline();
    let mut dependents = Vec::new();
    if intent.allows_recreate(object.node(), false) {
        // Unlike a removal, a recreate does not wait for the other objects to be read, so any of them may be owned.
        let may_be_owned =
            |other: &Tracked| other.was_tried || (other.may_exist() && ledger.get_wanted(&other.id).is_some());
        dependents = possible_dependents(&object.tracked, ledger.all(), may_be_owned);
    }
    ApplyParams {
        object: object.planned.clone(),
        intent,
        uid: record.uid.clone(),
        adopted: record.adopted,
        may_create: record.allows_creating(object.node()),
        check_namespace: task.is_probe && matches!(object.tracked.blocker(), Some(Blocker::Namespace(_))),
        is_late,
        is_busy: object.tracked.is_busy(),
        earlier_runs: hooks::earlier_runs(ledger, object),
        kept_children: record.kept_children.clone(),
        dependents: dependents.into_iter().map(|it| of_dependent(ledger, it, is_late, context)).collect(),
    }
}

fn of_removal(ledger: &Ledger, object: &LeavingObject, orphans: bool, context: &Context) -> Removal {
    let tracked = &object.tracked;
    let is_late = object.is_late(context);
    let alone = of_dependent(ledger, tracked, is_late, context);
    if alone.keep || orphans {
        return Removal { keep: true, is_in_grace: orphans && context.now < object.grace_ends, ..alone };
    }
    // The objects that the bundle still names are among its kept children, if its UID is known.
    let dependents = if tracked.record.uid.is_some() {
        possible_dependents(tracked, ledger.leaving().map(|it| &it.tracked), |_| false)
    } else {
        possible_dependents(tracked, ledger.all(), |_| false)
    };
    let mut named_inside = Vec::new();
    if tracked.id.is_namespace() || tracked.id.is_crd() {
        named_inside.extend(ledger.named().map(|it| &it.id).filter(|id| may_hold(&tracked.id, id)).cloned());
    }
    Removal {
        named_inside,
        dependents: dependents.into_iter().map(|it| of_dependent(ledger, it, is_late, context)).collect(),
        ..alone
    }
}

/// What the guards are told of an object that would go with another. One that the bundle still names counts as kept.
fn of_dependent(ledger: &Ledger, object: &Tracked, is_late: bool, context: &Context) -> Removal {
    let Tracked { id, gvk, record, .. } = object;
    let leaving = ledger.get_leaving(id);
    Removal {
        id: id.clone(),
        gvk: gvk.clone(),
        uid: record.uid.clone(),
        adopted: record.adopted,
        keep: record.keep || leaving.is_none(),
        kept_because: record.kept_because,
        is_cleared: false,
        is_unprotected: record.is_unprotected,
        needed_by: ledger.plan().needed.get(id).cloned(),
        is_late,
        barrier: leaving.and_then(LeavingObject::barrier).unwrap_or(u64::MAX),
        is_overdue: leaving.is_some_and(|leaving| leaving.is_overdue(context.now)),
        is_busy: object.is_busy(),
        is_in_grace: false,
        kept_children: record.kept_children.clone(),
        named_inside: Vec::new(),
        dependents: Vec::new(),
    }
}
