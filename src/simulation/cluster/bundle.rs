//! A bundle of the model: what is stored of it, and the truth about what its authors want.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::kinds::BUNDLE_NAMESPACE;
use crate::{
    api::{BundleStatus, Entry, State, marks},
    manifest::ObjectId,
};

pub type Manifests = BTreeMap<ObjectId, Value>;

/// The API server adds this finalizer for `--cascade=orphan`.
pub const ORPHAN_FINALIZER: &str = "orphan";

/// One bundle. The operator is shown only the fields up to `status`.
#[derive(Clone, Debug, Default)]
pub struct Bundle {
    pub uid: u64,
    pub version: u64,
    pub generation: i64,
    pub spec: Value,
    pub finalizers: Vec<String>,
    pub is_deleting: bool,
    /// It has the label of a tool that restores backups.
    pub is_from_a_backup: bool,
    /// How often a reconcile has been requested.
    pub reconciles: u32,
    pub status: BundleStatus,
    /// The variant of each object that its authors list.
    pub variants: BTreeMap<ObjectId, u8>,
    /// The name that status has for the present content, if that is usable.
    pub revision: Option<String>,
    /// The manifests of every usable revision.
    pub history: BTreeMap<String, Manifests>,
    /// Since when the operator has been bound to know that each object is wanted.
    pub wanted_since: BTreeMap<ObjectId, Timestamp>,
    /// When each object first left the content, since the operator last listed it as wanted.
    pub dropped_at: BTreeMap<ObjectId, Timestamp>,
    /// It is being deleted in a way that asks for its objects to stay.
    pub is_orphaning: bool,
    /// The objects that it is then bound to leave.
    pub to_orphan: BTreeSet<ObjectId>,
}

impl Bundle {
    pub fn manifests(&self) -> Option<&Manifests> {
        self.history.get(self.revision.as_ref()?)
    }

    pub fn lists(&self, id: &ObjectId) -> bool {
        self.variants.contains_key(id)
    }

    pub fn reconcile_at(&self) -> Option<String> {
        (self.reconciles > 0).then(|| self.reconciles.to_string())
    }

    pub fn has_source(&self) -> bool {
        self.spec["manifestsFrom"].is_array()
    }

    pub fn entry(&self, id: &ObjectId) -> Option<&Entry> {
        self.status.objects.iter().find(|entry| entry.name == *id.name)
    }

    /// Whether the stored inventory has this very object.
    pub fn has_recorded(&self, id: &ObjectId, uid: u64) -> bool {
        self.entry(id).is_some_and(|entry| entry.uid == Some(uid.to_string()))
    }

    /// Returns the objects that it has stopped wanting.
    pub fn set_content(&mut self, revision: String, manifests: Manifests, now: Timestamp) -> Vec<ObjectId> {
        let dropped = self.stop_wanting(|id| !manifests.contains_key(id), now);
        // No request can prove that a source has not changed, so what is added to one counts once status lists it.
        if !self.has_source() {
            for id in manifests.keys() {
                self.wanted_since.entry(id.clone()).or_insert(now);
            }
        }
        self.history.insert(revision.clone(), manifests);
        self.revision = Some(revision);
        dropped
    }

    /// What a bundle that cannot be read wants is anyone's guess, but it must not lose what it has.
    pub fn break_content(&mut self, now: Timestamp) {
        let staying = self.status.objects.iter().filter(|entry| entry.state != State::Deleting);
        let staying: Vec<_> = staying.map(ObjectId::from).collect();
        self.stop_wanting(|id| !staying.contains(id), now);
        self.revision = None;
    }

    /// Returns the objects that it has stopped wanting.
    pub fn start_deleting(&mut self, now: Timestamp) -> Vec<ObjectId> {
        self.is_deleting = true;
        self.generation += 1;
        self.revision = None;
        self.variants.clear();
        self.stop_wanting(|_| true, now)
    }

    fn stop_wanting(&mut self, is_dropped: impl Fn(&ObjectId) -> bool, now: Timestamp) -> Vec<ObjectId> {
        let dropped: Vec<_> = self.wanted_since.extract_if(.., |id, _| is_dropped(id)).map(|(id, _)| id).collect();
        for id in &dropped {
            self.dropped_at.entry(id.clone()).or_insert(now);
        }
        dropped
    }

    pub fn set_status(&mut self, status: BundleStatus, now: Timestamp) {
        if let Some(revision) = status.observed_revision.as_ref().filter(|_| status.observed_revision == self.revision)
        {
            for id in self.history[revision].keys() {
                self.wanted_since.entry(id.clone()).or_insert(now);
                self.dropped_at.remove(id);
            }
        }
        self.status = status;
    }

    pub fn to_json(&self, name: &str) -> Vec<u8> {
        let metadata = json!({
            "name": name, "namespace": BUNDLE_NAMESPACE, "uid": self.uid.to_string(), "generation": self.generation,
            "resourceVersion": self.version.to_string(), "finalizers": self.finalizers,
            "deletionTimestamp": self.is_deleting.then_some("2000-01-01T00:00:00Z"),
            "labels": self.is_from_a_backup.then(|| json!({marks::RESTORE_LABEL: "nightly"})),
            "annotations": self.reconcile_at().map(|value| json!({marks::RECONCILE_AT: value})),
        });
        let status = serde_json::to_string(&self.status).unwrap();
        format!(r#"{{"metadata":{metadata},"spec":{},"status":{status}}}"#, self.spec).into()
    }
}
