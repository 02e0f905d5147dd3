//! What the checks have to remember of the past.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{
    bundle::Bundle,
    object::{IMMUTABLE_KEY, Object},
    release::variant_of,
    reported_drift::ReportedDrift,
};
use crate::{api::Outcome, manifest::ObjectId};

/// The truth that no object shows. It is part of the storage, so a restore turns it back too.
#[derive(Clone, Debug, Default)]
pub struct Past {
    pub holds: Vec<Hold>,
    /// The UIDs of the objects that have left a bundle, and were to stay.
    pub kept: BTreeSet<u64>,
    pub data: MissingData,
    pub drift: ReportedDrift,
    pub hook_runs: Vec<HookRun>,
    /// Each variant of each object that a bundle of this name has ever applied.
    pub applied: BTreeSet<(String, ObjectId, String)>,
    /// The variants of the object with `waitFor` that a bundle of this name had listed when the awaited one existed.
    pub awaited_was_there: BTreeSet<(String, String)>,
    /// The UIDs of the objects whose manifest a bundle has skipped.
    pub skipped: BTreeSet<u64>,
    /// The UIDs of the objects that a bundle of this name has been asked to leave behind.
    pub orphaned: BTreeSet<(u64, String)>,
    /// The UIDs of the objects that one bundle has orphaned, each with that of another which was being deleted then.
    pub orphaned_by_a_sharer: BTreeSet<(u64, u64)>,
    /// The UIDs of the objects that have been handed to a bundle which had last known an adopted one of that name.
    pub in_place_of_adopted: BTreeSet<u64>,
    /// The UIDs of the objects that may be missing from the inventory of a bundle of this name.
    pub unlisted: BTreeSet<(u64, String)>,
    /// The UIDs of the objects that have had a child to spare while they were leaving a bundle.
    pub spared_parents: BTreeSet<u64>,
    /// The UIDs of the Jobs that the operator has deleted in order to create them again.
    pub recreated_jobs: BTreeSet<u64>,
    /// The UIDs of the objects that the tenant has been allowed to delete in a dry run.
    pub shown_deletable: BTreeSet<u64>,
    /// Their names, each with the UID of the bundle that has asked.
    pub shown_names: BTreeSet<(u64, ObjectId)>,
    /// The UIDs of the workloads that a bundle has removed, each with that of the bundle.
    pub removed_workloads: BTreeSet<(u64, u64)>,
    /// The newest UID when a bundle of this name last began to look for hooks of earlier content.
    pub searched_for_runs: BTreeMap<String, u64>,
    /// The workloads that have ever rolled out.
    pub rolled_out: BTreeSet<ObjectId>,
    /// Someone has tried to drop the old version of the Widget CRD, so no more Widgets are stored as that.
    pub may_migrate: bool,
    /// The ControllerRevisions that hold copies of StatefulSets, by their names.
    pub set_copies: BTreeMap<String, Value>,
    /// The same for the Secrets that hold copies of the records of patches.
    pub patch_copies: BTreeMap<String, Value>,
    /// The Jobs that have finished, each with the value that its immutable field had.
    finished_runs: BTreeSet<(ObjectId, String)>,
}

/// A kept object has left a bundle, which also lists the Namespace, CRD or owner that it would go with.
#[derive(Clone, Debug)]
pub struct Hold {
    pub child_uid: u64,
    pub parent: ObjectId,
    pub holder: String,
}

impl Past {
    pub fn note_finished_run(&mut self, id: &ObjectId, job: &Object) {
        for run in self.hook_runs.iter_mut().filter(|run| run.job_uid == job.uid) {
            run.outcome = Some(if job.has_failed { Outcome::Failed } else { Outcome::Complete });
        }
        if !job.has_failed {
            self.finished_runs.insert((id.clone(), job.field("data", IMMUTABLE_KEY).unwrap_or_default().into()));
        }
    }

    pub fn has_applied(&self, bundle: &str, id: &ObjectId, manifest: &Value) -> bool {
        self.applied.contains(&(bundle.into(), id.clone(), variant_of(manifest)))
    }

    pub fn copy_finished_runs(&mut self, id: &ObjectId, other: &Self) {
        self.finished_runs.extend(other.finished_runs.iter().filter(|(job, _)| job == id).cloned());
        self.hook_runs.extend(
            other.hook_runs.iter().filter(|run| run.id == *id).map(|run| HookRun { is_void: true, ..run.clone() }),
        );
        self.applied.extend(other.applied.iter().filter(|(_, applied, _)| applied == id).cloned());
    }

    pub fn has_run(&self, id: &ObjectId, manifest: &Value) -> bool {
        self.finished_runs.iter().any(|(job, value)| job == id && manifest["data"][IMMUTABLE_KEY] == **value)
    }

    /// Such an object protects its Namespace and CRD from every bundle, for as long as it exists. From a bundle that
    /// could not release it, only a `Hold` does. From the others its label does, unless someone removes that.
    pub fn is_released(&self, object: &Object, deleter: &str) -> bool {
        let is_unseen = |(uid, name): &(u64, String)| *uid == object.uid && (name == deleter || !object.is_labelled());
        self.kept.contains(&object.uid) && !self.unlisted.iter().any(is_unseen)
    }

    pub fn may_be_left_behind(&self, object: &Object) -> bool {
        self.spared_parents.contains(&object.uid)
            || self.skipped.contains(&object.uid)
            || self.in_place_of_adopted.contains(&object.uid)
            || self.orphaned.iter().chain(&self.unlisted).any(|(uid, _)| *uid == object.uid)
    }

    /// A bundle remembers kept objects in the parent's entry, so it forgets them with that.
    pub fn drop_ended_holds(&mut self, bundles: &BTreeMap<String, Bundle>) {
        self.holds.retain(|hold| bundles.get(&hold.holder).is_some_and(|it| it.entry(&hold.parent).is_some()));
    }
}

/// One Job that a bundle has created for a hook.
#[derive(Clone, Debug)]
pub struct HookRun {
    pub id: ObjectId,
    pub job_uid: u64,
    pub bundle_uid: u64,
    pub release: u32,
    /// How many reconciles had been acted on before it.
    pub reconciles: u32,
    pub outcome: Option<Outcome>,
    /// A person has deleted it, and the bundle had not stored that it succeeded.
    pub is_void: bool,
}

/// The volume claims that a bundle has to do without, rather than create them empty.
#[derive(Clone, Debug, Default)]
pub struct MissingData {
    pub missing: BTreeSet<(String, ObjectId)>,
    /// The UIDs of the recorded claims that a bundle of this name has been seen to lose.
    pub noted: BTreeSet<(String, String)>,
}

impl MissingData {
    pub fn expect_restore<'a>(&mut self, bundle: &str, listed: impl Iterator<Item = &'a ObjectId>) {
        self.missing.extend(listed.filter(|id| id.is_claim()).map(|id| (bundle.into(), id.clone())));
    }

    pub fn accept_losses(&mut self, bundle: &str) {
        self.missing.retain(|(name, _)| name != bundle);
    }
}
