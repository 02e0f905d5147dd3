//! An object that has been released, and what must not be deleted because it would take that object along.

use crate::{
    api::KeptChild,
    manifest::{ObjectId, group_of},
};

/// What the bundle remembers of an object that it has left in the cluster, so that no later removal takes it along.
#[derive(Clone, Debug, PartialEq)]
pub struct Released {
    pub child: KeptChild,
    /// The name that the CRD of its kind would have. It is not known if the release failed.
    pub crd: Option<String>,
    /// The UIDs in its `ownerReferences`.
    pub owner_uids: Vec<Box<str>>,
}

impl Released {
    /// Whether `parent` is its Namespace, or is or may be its CRD.
    pub fn is_in(&self, parent: &ObjectId) -> bool {
        match &self.crd {
            _ if parent.is_namespace() => self.child.namespace.as_deref() == Some(&parent.name),
            Some(crd) => parent.is_crd() && *parent.name == **crd,
            None => parent.defined_group() == Some(group_of(&self.child.api_version)),
        }
    }
}
