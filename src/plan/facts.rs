//! What planning may be told about the cluster.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use serde_json::Value;

use crate::{
    api::{AppliedAs, BundleStatus, ContentRecord},
    manifest::{Gvk, ObjectId},
    protocol::served::Served,
};

/// What is known of the cluster. All of it is optional: planning also works offline.
#[derive(Debug, Default)]
pub struct Facts {
    pub served: HashMap<Gvk, Arc<Served>>,
    /// Whether a group and kind is namespaced, going by objects that were applied before.
    pub applied_scopes: HashMap<(Box<str>, Box<str>), bool>,
    /// The labels of namespaces; null for one that does not exist.
    pub namespace_labels: BTreeMap<String, Value>,
    /// The content that the bundle had last.
    pub earlier: Option<ContentRecord>,
    /// The stored status, if it lists objects and no content. Only `migrate` reads it.
    pub unrecorded: Option<Box<BundleStatus>>,
    /// The content is known to be the earlier one, although no digest can show that.
    pub is_same_content: bool,
    /// Something else has installed the objects of a new bundle.
    pub is_running_already: bool,
    /// The objects in the bundle's inventory that the earlier content wants, and those that it does not.
    pub wanted: Vec<ObjectId>,
    pub leaving: Vec<ObjectId>,
    /// Someone has changed `prune-at` in answer to the refusal of this content.
    pub is_prune_confirmed: bool,
    /// A restore has created the bundle, and this is its first plan since.
    pub is_restored: bool,
    /// A reconcile has been requested, and has not come with an edit.
    pub is_reconcile: bool,
    /// New content comes from a rollback, so no hook runs for it.
    pub is_rollback: bool,
    /// Random text, for a bundle that needs a salt and has none yet.
    pub new_salt: String,
}

impl Facts {
    pub fn has_applied_nothing(&self) -> bool {
        self.earlier.as_ref().is_none_or(|content| content.is_pending && self.applied_scopes.is_empty())
    }

    /// Whether someone has said that no more is going to be restored, so that the bundle may install what is missing.
    pub fn ends_a_restore(&self) -> bool {
        self.is_reconcile && self.earlier.as_ref().is_some_and(|it| it.applied_as == AppliedAs::Restore)
    }

    /// An object that has been applied shows the scope of its kind, which helps while discovery fails.
    pub fn from_applied<'a>(ids: impl Iterator<Item = &'a ObjectId>) -> Self {
        let scope = |id: &ObjectId| ((id.group.clone(), id.kind.clone()), id.namespace().is_some());
        Self { applied_scopes: ids.map(scope).collect(), ..Self::default() }
    }
}
