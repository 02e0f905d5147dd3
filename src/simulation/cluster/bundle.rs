//! A bundle of the model: what is stored of it, and the truth about what its authors want.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    kinds::BUNDLE_NAMESPACE,
    release::{Content, Dependencies, Manifests, Release, Variants},
};
use crate::{
    api::{AppliedAs, BundleStatus, Entry, READY, Reason, State, marks},
    manifest::ObjectId,
    util::json::drop_nulls,
};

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
    /// How often held prunes have been let go.
    pub prunes: u32,
    pub rollback_generation: Option<i64>,
    pub status: BundleStatus,
    pub is_suspended: bool,
    pub reconciled_at: Option<Timestamp>,
    /// The variant of each object that its authors list.
    pub variants: Variants,
    /// Those of them that an override skips.
    pub skipped: BTreeSet<ObjectId>,
    /// The objects that were leaving when someone asked for a prune.
    pub hurried: BTreeSet<ObjectId>,
    pub release: Release,
    /// One of its workloads or Jobs has existed before its first status.
    pub may_adopt: bool,
    /// The contents that it has been Ready with, the latest last.
    pub once_ready: Vec<Variants>,
    /// The name that status has for the present content, if that is usable.
    pub revision: Option<String>,
    /// The content of every usable revision.
    pub history: BTreeMap<String, Arc<Content>>,
    /// Since when the operator has been bound to know that each object is wanted.
    pub wanted_since: BTreeMap<ObjectId, Timestamp>,
    /// The same for each object that is named, be it wanted, skipped or without its value.
    pub named_since: BTreeMap<ObjectId, Timestamp>,
    /// When each object first left the content, since the operator last listed it as wanted.
    pub dropped_at: BTreeMap<ObjectId, Timestamp>,
    /// It is being deleted in a way that asks for its objects to stay.
    pub is_orphaning: bool,
    /// The objects that it is then bound to leave.
    pub to_orphan: BTreeSet<ObjectId>,
    /// What a stored status has told of, and no content has contradicted since.
    pub dependencies: Dependencies,
    /// The objects that one edit has dropped in excess of `pruneLimit`, and nobody has agreed to since.
    pub over_limit: BTreeSet<ObjectId>,
    /// This is set while its last edit is one that preflight is bound to hold.
    pub refused_edit: Option<RefusedEdit>,
    pub farewell: Farewell,
    /// The install hooks that have been started, and that every content since has asked for.
    pub started_install_hooks: BTreeSet<ObjectId>,
    /// The objects that have been missing at some time since it was last Ready.
    pub lacked: BTreeSet<ObjectId>,
    /// The spec of each generation at which it has been Ready.
    pub ready_specs: BTreeMap<i64, Value>,
}

#[derive(Clone, Debug)]
pub struct RefusedEdit {
    pub at: Timestamp,
    pub refused: ObjectId,
    /// The resource version of that object, which has to stay as it is for the refusal to be certain.
    pub version: u64,
    /// The objects that the edit leaves as they were.
    pub unchanged: BTreeSet<ObjectId>,
    /// A stored status has told of the refusal.
    pub was_reported: bool,
}

/// What decides about the delete hooks of a bundle that is being deleted.
#[derive(Clone, Debug, Default)]
pub struct Farewell {
    /// The content that it had when it was deleted, if that was usable.
    pub content: Option<Arc<Content>>,
    /// The resource version of the delete.
    pub version: u64,
    /// The UIDs in its inventory at that time.
    pub recorded: BTreeSet<u64>,
    /// The objects that another bundle has named meanwhile.
    pub contested: BTreeSet<ObjectId>,
    /// It has deleted something that shows it to be an uninstall.
    pub is_uninstall: bool,
    pub deleted: BTreeSet<ObjectId>,
}

impl Bundle {
    pub fn manifests(&self) -> Option<&Manifests> {
        Some(&self.history.get(self.revision.as_ref()?)?.manifests)
    }

    /// Whether its status shows that the operator has read the present content.
    pub fn is_read(&self) -> bool {
        self.revision.is_some() && self.status.observed_revision == self.revision
    }

    /// Whether this status says that a value is missing, of a spec that holds all its manifests whole.
    pub fn lacks_only_a_value(&self, status: &BundleStatus) -> bool {
        let is_missing = status.condition(READY).is_some_and(|ready| ready.reason == Reason::SourceUnavailable);
        let is_whole = self.spec["manifests"].as_array().is_some_and(|all| all.iter().all(Value::is_object));
        status.is_about(self.generation) && is_missing && is_whole
    }

    pub fn handled_reconciles(&self) -> u32 {
        self.status.last_handled_reconcile_at.as_ref().map_or(0, |count| count.parse().unwrap())
    }

    pub fn has_unhandled_prune(&self) -> bool {
        self.prunes > 0 && self.status.last_handled_prune_at != Some(self.prunes.to_string())
    }

    pub fn lists(&self, id: &ObjectId) -> bool {
        self.variants.contains_key(id) && !self.skipped.contains(id)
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

    /// Returns the objects that it has stopped naming.
    pub fn set_content(
        &mut self,
        revision: String,
        content: Content,
        is_read_at_once: bool,
        now: Timestamp,
    ) -> Vec<ObjectId> {
        let manifests = &content.manifests;
        self.wanted_since.retain(|id, _| manifests.contains_key(id));
        let dropped = self.stop_naming(|id| !content.variants.contains_key(id), now);
        // A status may list an object only after its source has dropped it again.
        for id in self.variants.keys().filter(|id| !content.variants.contains_key(id)) {
            self.dropped_at.entry(id.clone()).or_insert(now);
        }
        // Otherwise what is added counts once status lists it.
        if is_read_at_once {
            for id in manifests.keys() {
                self.wanted_since.entry(id.clone()).or_insert(now);
            }
            for id in content.variants.keys() {
                self.named_since.entry(id.clone()).or_insert(now);
            }
        }
        self.dependencies.retain(|pair @ (user, needed)| {
            let have_both_left = !content.variants.contains_key(user) && !content.variants.contains_key(needed);
            have_both_left || content.dependencies.contains(pair)
        });
        self.started_install_hooks.retain(|id| content.manifests.contains_key(id) && !content.is_rollback);
        if content.variants != self.variants {
            self.over_limit.clear();
        }
        self.release.may_be_renewed |= content.variants != self.release.content.variants;
        self.variants.clone_from(&content.variants);
        self.history.insert(revision.clone(), Arc::new(content));
        self.revision = Some(revision);
        dropped
    }

    /// What a bundle that cannot be read wants is anyone's guess, but it must not lose what it has.
    pub fn break_content(&mut self, now: Timestamp) {
        let staying = self.status.objects.iter().filter(|entry| entry.state != State::Deleting);
        let staying: Vec<_> = staying.map(ObjectId::from).collect();
        self.stop_naming(|id| !staying.contains(id), now);
        self.revision = None;
        self.refused_edit = None;
    }

    /// Returns the objects that it has stopped naming.
    pub fn start_deleting(&mut self, now: Timestamp) -> Vec<ObjectId> {
        self.is_deleting = true;
        self.generation += 1;
        self.farewell.content = self.revision.take().map(|revision| self.history[&revision].clone());
        self.farewell.recorded = self.status.objects.iter().filter_map(|it| it.uid.as_ref()?.parse().ok()).collect();
        self.over_limit.clear();
        self.refused_edit = None;
        for id in std::mem::take(&mut self.variants).into_keys() {
            self.dropped_at.entry(id).or_insert(now);
        }
        self.skipped.clear();
        self.stop_naming(|_| true, now)
    }

    fn stop_naming(&mut self, is_dropped: impl Fn(&ObjectId) -> bool, now: Timestamp) -> Vec<ObjectId> {
        self.wanted_since.retain(|id, _| !is_dropped(id));
        let dropped: Vec<_> = self.named_since.extract_if(.., |id, _| is_dropped(id)).map(|(id, _)| id).collect();
        for id in &dropped {
            self.dropped_at.entry(id.clone()).or_insert(now);
        }
        dropped
    }

    pub fn set_status(&mut self, status: BundleStatus, now: Timestamp) {
        if let Some(revision) = status.observed_revision.as_ref().filter(|_| status.observed_revision == self.revision)
        {
            for id in self.history[revision].manifests.keys() {
                self.wanted_since.entry(id.clone()).or_insert(now);
            }
            self.dependencies.extend(self.history[revision].dependencies.iter().cloned());
        }
        if (self.revision.is_some() && status.observed_revision == self.revision) || self.lacks_only_a_value(&status) {
            for entry in status.objects.iter().filter(|entry| entry.state != State::Deleting) {
                let Some((id, _)) = self.variants.get_key_value(&entry.into()) else { continue };
                self.named_since.entry(id.clone()).or_insert(now);
                self.dropped_at.remove(id);
                self.hurried.remove(id);
            }
        }
        if let Some(content) = status.observed_revision.as_ref().and_then(|revision| self.history.get(revision)) {
            self.release = self.release.with(content, &status);
            self.release.may_be_renewed |= content.variants != self.variants;
            let mut applied = content.variants.clone();
            applied.retain(|id, _| content.manifests.contains_key(id));
            if status.is(READY) && self.once_ready.last() != Some(&applied) {
                self.once_ready.push(applied);
            }
            self.release.was_ready |= status.is(READY);
            self.release.is_installed |= status.is(READY) && status.objects.iter().any(|entry| entry.uid.is_some());
            // An edit is still an install while nothing is applied, as when all that was has gone and is skipped.
            let is_an_install = status.content.as_ref().is_some_and(|it| it.applied_as == AppliedAs::Install);
            let has_nothing = status.objects.iter().all(|it| it.uid.is_none() && it.state == State::Skipped);
            self.release.is_installed &= !(is_an_install && has_nothing);
        } else if status.observed_revision.is_some() || (self.release.number == 0 && status.content.is_some()) {
            // The operator has read the source before an edit and the values after it, which makes content of its own.
            // So does a first plan that was overtaken.
            self.release = self.release.with(&Arc::default(), &status);
        }
        if status.is(READY) {
            self.ready_specs.insert(self.generation, self.spec.clone());
        }
        if status.is(READY) && status.observed_revision == self.revision {
            self.lacked.clear();
        }
        self.status = status;
        let is_held = self.is_read() && self.status.awaits_preflight;
        let has_failed = |edit: &RefusedEdit| self.entry(&edit.refused).is_some_and(|it| it.state == State::Failed);
        let is_reported = is_held && self.refused_edit.as_ref().is_some_and(has_failed);
        if let Some(edit) = &mut self.refused_edit {
            edit.was_reported |= is_reported;
        }
    }

    pub fn to_json(&self, name: &str) -> Vec<u8> {
        let rollback = self.rollback_generation.map(|it| marks::generation_mark(&self.uid.to_string(), it));
        let mut annotations = json!({
            marks::RECONCILE_AT: self.reconcile_at(), marks::ROLLBACK_ANNOTATION: rollback,
            marks::PRUNE_AT: (self.prunes > 0).then(|| self.prunes.to_string()),
        });
        drop_nulls(&mut annotations);
        let metadata = json!({
            "name": name, "namespace": BUNDLE_NAMESPACE, "uid": self.uid.to_string(), "generation": self.generation,
            "resourceVersion": self.version.to_string(), "finalizers": self.finalizers,
            "deletionTimestamp": self.is_deleting.then_some("2000-01-01T00:00:00Z"),
            "labels": self.is_from_a_backup.then(|| json!({marks::RESTORE_LABEL: "nightly"})),
            "annotations": annotations,
        });
        let status = serde_json::to_string(&self.status).unwrap();
        format!(r#"{{"metadata":{metadata},"spec":{},"status":{status}}}"#, self.spec).into()
    }
}
