//! A bundle's contents, and which of them its status has told of.

use jiff::Timestamp;
use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde_json::Value;

use crate::{
    api::{AppliedAs, BundleStatus},
    manifest::ObjectId,
};

pub type Manifests = BTreeMap<ObjectId, Value>;
/// Pairs of an object and one that it depends on.
pub type Dependencies = BTreeSet<(ObjectId, ObjectId)>;
pub type Variants = BTreeMap<ObjectId, u8>;

/// What a bundle's authors have written at one time.
#[derive(Debug, Default)]
pub struct Content {
    /// Every manifest, skipped or not. Other variants make other content.
    pub variants: Variants,
    /// The manifests that no override skips, with the values in them.
    pub manifests: Manifests,
    pub is_rollback: bool,
    pub dependencies: Dependencies,
    pub written_at: Timestamp,
}

/// The content that a stored status is about. Its hooks run once.
#[derive(Clone, Debug, Default)]
pub struct Release {
    /// Counts from 1. It is 0 until the first.
    pub number: u32,
    pub content: Arc<Content>,
    /// The bundle has been Ready with earlier content, and had applied some of that.
    pub follows_an_install: bool,
    pub is_installed: bool,
    /// The bundle has been Ready with this content or an earlier one, even if that was empty.
    pub was_ready: bool,
    /// When authors first wrote these manifests.
    pub written_at: Timestamp,
    /// Some revision with this content came from a rollback.
    pub is_rollback: bool,
    /// Status says that it only takes back an upgrade that never started.
    pub is_taken_back: bool,
    /// Status says that it has come from a backup, and that nobody has ended the restore.
    is_restored: bool,
    /// The operator may have seen other content since, without storing that. The same manifests are then new again.
    pub may_be_renewed: bool,
    /// The number that status has given it.
    counted_as: Option<i64>,
    /// The release before, until something of this one has been applied. The bundle may go back to it as it was.
    pub untouched_since: Option<Arc<Release>>,
}

impl Release {
    /// Whether the bundle has been Ready with these manifests, and nothing of any later ones has been applied.
    pub fn stands_on(&self, variants: &Variants) -> bool {
        let mut untouched = std::iter::successors(Some(self), |release| release.untouched_since.as_deref());
        untouched.any(|release| release.was_ready && release.content.variants == *variants)
    }

    /// To repair an object whose manifest has stayed the same begins nothing.
    /// Nor does a repair that started before the edit, and so has written the earlier manifest.
    pub fn note_applied(&mut self, id: &ObjectId, written: &Value) {
        let manifest = self.content.manifests.get(id);
        let was_written = |manifest: &Value| variant_of(manifest) == variant_of(written);
        let is_repair_of = |before: &Value| {
            manifest.is_none_or(|manifest| manifest == before || (was_written(before) && !was_written(manifest)))
        };
        let has_it = |earlier: &Self| earlier.content.manifests.get(id).is_some_and(is_repair_of);
        let earlier = std::iter::successors(self.untouched_since.as_deref(), |it| it.untouched_since.as_deref());
        if !earlier.filter(|earlier| earlier.was_ready).any(has_it) {
            self.untouched_since = None;
        }
    }

    /// The release once a status tells of this content.
    pub fn with(&self, content: &Arc<Content>, status: &BundleStatus) -> Self {
        let counted_as = status.content.as_ref().map(|record| record.number);
        if let Some(earlier) = &self.untouched_since
            && earlier.counted_as == counted_as
            && earlier.content.variants == content.variants
        {
            return earlier.with(content, status);
        }
        let applied_as = status.content.as_ref().map(|record| record.applied_as);
        // The end of a restore gives the same content a new number too.
        let ends_a_restore = self.is_restored && matches!(applied_as, Some(AppliedAs::Install | AppliedAs::Adoption));
        let is_renewed = self.may_be_renewed && counted_as != self.counted_as && !ends_a_restore;
        let mut next = Self { content: content.clone(), counted_as, ..self.clone() };
        if self.number == 0 || is_renewed || content.variants != self.content.variants {
            next.number += 1;
            next.untouched_since = Some(Arc::new(self.clone()));
            next.follows_an_install = self.is_installed;
            next.is_rollback = false;
            next.written_at = content.written_at;
            next.may_be_renewed = false;
        }
        next.is_taken_back = applied_as == Some(AppliedAs::Unchanged);
        next.is_restored = applied_as == Some(AppliedAs::Restore);
        next.is_rollback |= content.is_rollback;
        next
    }
}

pub fn variant_of(manifest: &Value) -> String {
    manifest["data"]["shared"].as_str().unwrap_or_default().into()
}
