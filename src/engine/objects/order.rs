//! How objects that are to be deleted depend on others. The operator and `kubectl bundle diff` both go by this.

use std::collections::{HashMap, HashSet};

use super::{inventory::Inventory, params, phase::Phase, tracked::TrackedObject};
use crate::{
    engine::{
        context::Context,
        interface::{Action, ApplyParams, Removal},
    },
    manifest::ObjectId,
};

/// Which leaving objects have nothing left that goes before them.
pub struct Turn {
    first_phase: Option<Phase>,
    /// The Namespaces and CRDs that are to be deleted, but hold leaving objects. Any of those may yet turn out kept.
    parents: HashSet<ObjectId>,
}

impl Turn {
    /// The later phases do not wait for an object that `is_deferred`.
    pub fn new(inventory: &Inventory, is_deferred: impl Fn(&TrackedObject) -> bool) -> Self {
        let leaving = || inventory.unwanted().iter();
        let ids = || leaving().map(TrackedObject::id);
        let is_parent =
            |parent: &&ObjectId| (parent.is_crd() || parent.is_namespace()) && ids().any(|id| may_hold(parent, id));
        let to_delete = leaving().filter(|object| !object.record().keep);
        Self {
            first_phase: leaving().filter(|object| !is_deferred(object)).map(Phase::of).min(),
            parents: to_delete.map(TrackedObject::id).filter(is_parent).cloned().collect(),
        }
    }

    pub fn has_come_for(&self, object: &TrackedObject) -> bool {
        Some(Phase::of(object)) == self.first_phase && !self.parents.contains(object.id())
    }
}

/// A CRD's name tells only its group, so this is also true of the other kinds in that.
fn may_hold(parent: &ObjectId, id: &ObjectId) -> bool {
    match parent.defined_group() {
        Some(group) => *id.group == *group,
        None => parent.is_namespace() && id.namespace == parent.name,
    }
}

/// The leaving objects that own one which `is_held`, directly or through each other.
pub fn owners_of_held(inventory: &Inventory, is_held: impl Fn(&TrackedObject) -> bool) -> HashSet<ObjectId> {
    let leaving = || inventory.unwanted().iter();
    let mut uids: Vec<_> = leaving().filter(|object| is_held(object)).flat_map(|it| it.owners().uids()).collect();
    let mut owners = HashSet::new();
    if uids.is_empty() {
        return owners;
    }
    let mut by_uid: HashMap<_, _> = leaving().filter_map(|it| Some((it.uid_as_owner()?, it))).collect();
    while let Some(uid) = uids.pop() {
        if let Some(owner) = by_uid.remove(&**uid) {
            owners.insert(owner.id().clone());
            uids.extend(owner.owners().uids());
        }
    }
    owners
}

/// Tells each action that may delete an object which others the garbage collector could delete with it.
pub fn add_dependents(inventory: &Inventory, actions: &mut [Action], context: &Context) {
    let needed_by = |id: &ObjectId| inventory.plan().needed.get(id).cloned();
    for action in actions {
        if let Action::Remove(Removal { id, keep: false, wanted_inside, needed_by: user, .. }) = action {
            *user = needed_by(id);
            let wanted = inventory.wanted().iter().map(TrackedObject::id);
            wanted_inside.extend(wanted.filter(|other| may_hold(id, other)).cloned());
        }
        // Unlike a removal, a recreate does not wait for the other objects to be read.
        let is_recreate = !matches!(action, Action::Remove(_));
        let is_late = match action {
            Action::Remove(removal) => removal.is_late,
            Action::Apply(params) | Action::DeleteHook(params) => params.is_late,
            _ => continue,
        };
        let (owner, uid, dependents, candidates) = match action {
            // The wanted objects are among its kept children, if its UID is known.
            Action::Remove(Removal { id, uid, keep: false, dependents, .. }) => {
                let candidates = if uid.is_some() { inventory.unwanted() } else { inventory.all() };
                (&*id, uid.as_deref(), dependents, candidates)
            }
            Action::Apply(params) | Action::DeleteHook(params) if params.allows_recreate(false) => {
                let ApplyParams { object, uid, dependents, .. } = params;
                (&object.node().id, uid.as_deref(), dependents, inventory.all())
            }
            _ => continue,
        };
        let as_removal = |object: &TrackedObject| {
            let removal = params::of_removal(object, false, context);
            Removal {
                keep: removal.keep || object.life().wanted().is_some(),
                needed_by: needed_by(object.id()),
                is_late,
                ..removal
            }
        };
        *dependents = possible_dependents(owner, uid, candidates, is_recreate).into_iter().map(as_removal).collect();
    }
}

/// With `includes_unread`, an object whose owners are not known counts too, even if a crash has lost its UID. If the
/// owner has no recorded UID, as when the bundle has yet to adopt it, any object that has an owner may be its dependent.
fn possible_dependents<'a>(
    owner: &ObjectId,
    uid: Option<&str>,
    candidates: &'a [TrackedObject],
    includes_unread: bool,
) -> Vec<&'a TrackedObject> {
    let mut by_owner = HashMap::<&str, Vec<_>>::new();
    let mut queue = Vec::new();
    for object in candidates.iter().filter(|object| object.id() != owner) {
        if uid.is_none() && !object.owners().uids().is_empty() {
            queue.push(object);
        }
        for uid in object.owners().uids() {
            by_owner.entry(uid).or_default().push(object);
        }
        if includes_unread && !object.owners().are_known() && object.may_exist() {
            queue.push(object);
        }
    }
    queue.extend(uid.and_then(|uid| by_owner.remove(uid)).unwrap_or_default());
    let (mut dependents, mut seen) = (Vec::new(), HashSet::new());
    while let Some(object) = queue.pop() {
        if seen.insert(object.id()) {
            dependents.push(object);
            queue.extend(object.uid_as_owner().and_then(|uid| by_owner.remove(uid)).unwrap_or_default());
        }
    }
    dependents
}
