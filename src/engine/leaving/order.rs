//! The order in which a bundle removes its objects. The operator and `kubectl bundle diff` both go by this.

use std::collections::HashSet;

use super::object::LeavingObject;
use crate::{
    engine::ledger::{objects::Ledger, tracked::Tracked},
    manifest::{ObjectId, RBAC_GROUP, is_builtin_group},
};

/// Each phase is gone before the next starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    /// These go first, so that a Namespace or CRD knows its kept children by the time that its turn comes.
    Kept,
    /// These go while the controllers that finalize them still run.
    CustomResources,
    Admission,
    Workloads,
    Rest,
    /// What the others live in or run as.
    Foundations,
}

impl Phase {
    fn of(Tracked { id, record, .. }: &Tracked) -> Self {
        if record.keep {
            Self::Kept
        } else if !is_builtin_group(&id.group) {
            Self::CustomResources
        } else if id.is_admission() || id.is_api_service() {
            Self::Admission
        } else if id.is_workload() {
            Self::Workloads
        } else if id.is_crd() || id.is_namespace() || id.is("", "ServiceAccount") || &*id.group == RBAC_GROUP {
            Self::Foundations
        } else {
            Self::Rest
        }
    }
}

/// The leaving objects that have nothing left that goes before them.
pub struct Front {
    first_phase: Option<Phase>,
    /// The Namespaces and CRDs that are to be deleted, but hold leaving objects. Any of those may yet turn out kept.
    parents: HashSet<ObjectId>,
}

impl Front {
    /// The later phases do not wait for an object that `is_deferred`.
    pub fn new(ledger: &Ledger, is_deferred: impl Fn(&LeavingObject) -> bool) -> Self {
        let leaving = ledger.leaving().map(|object| &object.tracked);
        let is_parent = |parent: &&Tracked| {
            (parent.id.is_crd() || parent.id.is_namespace())
                && !parent.record.keep
                && leaving.clone().any(|other| may_hold(&parent.id, &other.id))
        };
        Self {
            first_phase: ledger.leaving().filter(|it| !is_deferred(it)).map(|it| Phase::of(&it.tracked)).min(),
            parents: leaving.clone().filter(is_parent).map(|parent| parent.id.clone()).collect(),
        }
    }

    pub fn contains(&self, object: &Tracked) -> bool {
        Some(Phase::of(object)) == self.first_phase && !self.parents.contains(&object.id)
    }
}

/// A CRD's name tells only its group, so this is also true of the other kinds in that.
pub fn may_hold(parent: &ObjectId, id: &ObjectId) -> bool {
    match parent.defined_group() {
        Some(group) => *id.group == *group,
        None => parent.is_namespace() && id.namespace == parent.name,
    }
}
