//! Decides whether content is an install, an upgrade, or what the bundle already has.

use std::{collections::BTreeSet, sync::Arc};

use super::{facts::Facts, settings::Settings};
use crate::{
    api::{AppliedAs, ContentRecord, HookPolicy},
    manifest::Manifest,
    util::digest::{Hash, Hasher},
};

pub fn record(manifests: &[Arc<Manifest>], settings: &Settings, facts: &Facts) -> ContentRecord {
    let Settings { target_namespace, hooks, bundle_uid, .. } = *settings;
    let mut salt = facts.earlier.as_ref().and_then(|earlier| earlier.salt.clone());
    // Each hook carries the digest, for people who may read neither the bundle nor its Secrets.
    let has_secrets = manifests.iter().any(|manifest| manifest.has_secrets());
    let digest_salt = has_secrets.then(|| salt.get_or_insert_with(|| facts.new_salt.clone()).as_str());
    let mut digest = unsalted_digest(manifests, target_namespace).salted(digest_salt).to_string();
    let first = if facts.is_running_already { AppliedAs::Adoption } else { AppliedAs::Install };
    let (number, mut applied_as) = match &facts.earlier {
        Some(earlier) if earlier.digest == digest && facts.ends_a_restore() => {
            (earlier.number.saturating_add(1), first)
        }
        Some(earlier) if earlier.digest == digest || facts.is_same_content => {
            digest.clone_from(&earlier.digest);
            let is_rollback = facts.is_rollback && earlier.applied_as.has_hooks();
            (earlier.number, if is_rollback { AppliedAs::Rollback } else { earlier.applied_as })
        }
        Some(earlier) if facts.is_restored => (earlier.number.saturating_add(1), AppliedAs::Restore),
        Some(earlier) => (earlier.number.saturating_add(1), after(earlier, facts)),
        None if facts.is_restored => (1, AppliedAs::Restore),
        None => (1, first),
    };
    if hooks == HookPolicy::Ignore && applied_as.has_hooks() {
        applied_as = AppliedAs::Plain;
    }
    ContentRecord {
        number,
        digest,
        applied_as,
        salt,
        bundle_uid: bundle_uid.map(String::from),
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
pub fn unsalted_digest(manifests: &[Arc<Manifest>], target_namespace: &str) -> Hash {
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
