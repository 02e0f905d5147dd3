//! Decides whether content is an install, an upgrade, or what the bundle already has.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use super::facts::Facts;
use crate::{
    api::{AppliedAs, BundleStatus, ContentRecord, Entry, HookPolicy, State},
    manifest::{Manifest, ObjectId},
    util::digest::{Digest, Hash, Hasher},
};

/// What status says of the content that the bundle had last.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Earlier {
    #[default]
    Nothing,
    Recorded(ContentRecord),
    /// Version 0.1.0 has stored these objects, each with the hash of its manifest if it has one.
    Unrecorded {
        revision: Option<String>,
        objects: HashMap<ObjectId, Option<Hash>>,
    },
}

impl Earlier {
    pub fn of(status: &BundleStatus) -> Self {
        let hash = |entry: &Entry| {
            // Its digest may be that of the manifest before.
            let is_unapplied = matches!(entry.state, State::Pending | State::Failed) && entry.outcome.is_none();
            Some(entry.digest.as_ref().filter(|_| !is_unapplied)?.parse::<Digest>().ok()?.content)
        };
        let wanted = status.objects.iter().filter(|entry| entry.state != State::Deleting);
        match &status.content {
            Some(content) => Self::Recorded(content.clone()),
            None if status.objects.is_empty() => Self::Nothing,
            None => Self::Unrecorded {
                revision: status.observed_revision.clone(),
                objects: wanted.map(|entry| (entry.into(), hash(entry))).collect(),
            },
        }
    }

    /// The hashes cannot show that content is the same while some of it has yet to be applied. The revision can, which
    /// version 0.1.0 made of the generation and the versions of the sources.
    pub fn is_unrecorded_at<T>(&self, generation: i64, sources: &[(T, Option<String>)]) -> bool {
        let Self::Unrecorded { revision: Some(revision), .. } = self else { return false };
        let versions: Vec<_> =
            sources.iter().map(|(_, version)| version.as_deref().unwrap_or_default().as_bytes()).collect();
        let hash = if versions.is_empty() { String::new() } else { format!("-{}", Hash::of(&versions)) };
        *revision == format!("{generation}{hash}")
    }
}

/// Whether nothing in the stored objects shows that they came from other manifests than these.
fn could_come_from(objects: &HashMap<ObjectId, Option<Hash>>, manifests: &[Arc<Manifest>], namespace: &str) -> bool {
    let stored_id = |manifest: &Arc<Manifest>| {
        let id = |namespace| ObjectId::new(manifest.gvk.group(), &manifest.gvk.kind, namespace, &manifest.name);
        let namespaced = id(manifest.namespace.as_deref().unwrap_or(namespace));
        let (id, hash) = objects.get_key_value(&namespaced).or_else(|| objects.get_key_value(&id("")))?;
        hash.is_none_or(|hash| hash == manifest.hash()).then_some(id)
    };
    manifests.iter().map(stored_id).collect::<Option<HashSet<_>>>().is_some_and(|ids| ids.len() == objects.len())
}

pub fn record(manifests: &[Arc<Manifest>], target_namespace: &str, hooks: HookPolicy, facts: &Facts) -> ContentRecord {
    let mut salt = if let Earlier::Recorded(earlier) = &facts.earlier { earlier.salt.clone() } else { None };
    let unsalted = digest(manifests, target_namespace);
    // Each hook carries the digest, for people who may read neither the bundle nor its Secrets.
    let has_secrets = manifests.iter().any(|manifest| manifest.has_secrets());
    let digest_salt = has_secrets.then(|| salt.get_or_insert_with(|| facts.new_salt.clone()).as_str());
    let mut digest = unsalted.salted(digest_salt).to_string();
    // Version 0.2.0 stored it without the salt. Another digest for that content would run its hooks again.
    let is_same = |earlier: &ContentRecord| earlier.digest == digest || earlier.digest == unsalted.to_string();
    let (number, applied_as) = match &facts.earlier {
        Earlier::Recorded(earlier) if is_same(earlier) && facts.ends_a_restore() => {
            let applied_as = if facts.is_running_already { AppliedAs::Adoption } else { AppliedAs::Install };
            (earlier.number.saturating_add(1), applied_as)
        }
        Earlier::Recorded(earlier) if is_same(earlier) || facts.is_same_content => {
            digest.clone_from(&earlier.digest);
            let has_hooks = !matches!(earlier.applied_as, AppliedAs::Plain | AppliedAs::Legacy);
            (earlier.number, if facts.is_rollback && has_hooks { AppliedAs::Rollback } else { earlier.applied_as })
        }
        Earlier::Recorded(earlier) if facts.is_restored => (earlier.number.saturating_add(1), AppliedAs::Restore),
        Earlier::Recorded(earlier) => (earlier.number.saturating_add(1), after(earlier, facts)),
        Earlier::Unrecorded { objects, .. }
            if facts.is_same_content || could_come_from(objects, manifests, target_namespace) =>
        {
            (1, AppliedAs::Legacy)
        }
        Earlier::Unrecorded { .. } => (2, AppliedAs::Upgrade),
        Earlier::Nothing if facts.is_restored => (1, AppliedAs::Restore),
        Earlier::Nothing if facts.is_running_already => (1, AppliedAs::Adoption),
        Earlier::Nothing => (1, AppliedAs::Install),
    };
    let is_plain = hooks == HookPolicy::Ignore && applied_as != AppliedAs::Legacy;
    ContentRecord {
        number,
        digest,
        applied_as: if is_plain { AppliedAs::Plain } else { applied_as },
        salt,
        ..ContentRecord::default()
    }
}

/// An edit that mends an install must not skip the hooks that it has not got through.
fn after(earlier: &ContentRecord, facts: &Facts) -> AppliedAs {
    if facts.is_rollback {
        AppliedAs::Rollback
    } else if facts.is_running_already && earlier.is_pending {
        AppliedAs::Adoption
    } else if earlier.is_pending {
        AppliedAs::Install
    } else if earlier.owes_post_install {
        AppliedAs::UpgradeAndPostInstall
    } else {
        AppliedAs::Upgrade
    }
}

/// The order of the manifests, and the files that they are in, make no difference.
fn digest(manifests: &[Arc<Manifest>], target_namespace: &str) -> Hash {
    let hash = |manifest: &Arc<Manifest>| {
        let namespace = manifest.namespace.as_deref().unwrap_or(target_namespace);
        format!("{namespace}/{}", manifest.hash())
    };
    let mut hasher = Hasher::default();
    for hash in manifests.iter().map(hash).collect::<BTreeSet<_>>() {
        hasher.add(hash.as_bytes());
    }
    hasher.finish()
}
