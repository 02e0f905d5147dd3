//! What the operator was bound to know when it started an action.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::{engine::Action, manifest::ObjectId, simulation::cluster::model::Model};

/// The action that sends a request.
pub struct Sender {
    pub bundle: String,
    pub task: Task,
    pub started_at: Timestamp,
    /// The bundles whose status showed that their content had been read.
    read_bundles: BTreeSet<String>,
    /// The UIDs in the bundle's stored inventory.
    recorded_uids: BTreeSet<u64>,
    /// UIDs only grow, so every object with a larger one is newer than the action.
    newest_uid: u64,
}

#[derive(PartialEq)]
pub enum Task {
    Apply,
    Remove,
    Other,
}

impl Sender {
    pub fn new(model: &Model, bundle: &str, action: &Action) -> Self {
        let task = match action {
            Action::Apply(_) => Task::Apply,
            Action::Remove(_) => Task::Remove,
            _ => Task::Other,
        };
        let bundles = model.storage.bundles.iter();
        let read = bundles.filter(|(_, it)| it.revision.is_some() && it.status.observed_revision == it.revision);
        let entries = model.bundle(bundle).into_iter().flat_map(|it| &it.status.objects);
        Self {
            bundle: bundle.into(),
            task,
            started_at: model.now,
            newest_uid: model.storage.objects.values().map(|object| object.uid).max().unwrap_or_default(),
            read_bundles: read.map(|(name, _)| name.clone()).collect(),
            recorded_uids: entries.filter_map(|entry| entry.uid.as_ref()?.parse().ok()).collect(),
        }
    }

    /// If an apply deletes its object, that is a recreate.
    pub fn is_applying(&self) -> bool {
        self.task == Task::Apply
    }

    pub fn has_come_after(&self, uid: u64) -> bool {
        uid <= self.newest_uid
    }

    pub fn has_recorded(&self, uid: u64) -> bool {
        self.recorded_uids.contains(&uid)
    }

    /// Whether the operator had read that this bundle wants the object, and the bundle has wanted it ever since.
    pub fn knows_of_wish(&self, model: &Model, bundle: &str, id: &ObjectId) -> bool {
        let since = model.bundle(bundle).and_then(|bundle| bundle.wanted_since.get(id));
        self.read_bundles.contains(bundle) && since.is_some_and(|since| *since < self.started_at)
    }
}
