//! The newest version of the bundle that the engine has been given.

use std::{cmp::Ordering, sync::Arc, time::Duration};

use crate::{
    api::{BundleSpec, BundleStatus, ManifestBundle, marks},
    claims::Identity,
    util::digest::Hash,
};

/// This stands in for a deadline that does not parse. Such a bundle is Stalled as invalid, so it is never reached.
const FALLBACK_DEADLINE: Duration = Duration::from_secs(600);

/// The bundle's resource, and what follows from it.
pub struct CurrentBundle {
    resource: Arc<ManifestBundle>,
    in_trusted_namespace: bool,
    identity: Arc<Identity>,
    progress_deadline: Duration,
}

impl CurrentBundle {
    pub fn new(resource: Arc<ManifestBundle>, in_trusted_namespace: bool) -> Self {
        Self {
            identity: Arc::new(Identity::of(&resource, in_trusted_namespace)),
            progress_deadline: resource.spec.deadline().unwrap_or(FALLBACK_DEADLINE),
            resource,
            in_trusted_namespace,
        }
    }

    /// Takes a newer version of the resource. Returns whether the bundle now acts as someone else.
    pub fn replace(&mut self, resource: Arc<ManifestBundle>) -> bool {
        let mut newer = Self::new(resource, self.in_trusted_namespace);
        let is_same_identity = newer.identity == self.identity;
        if is_same_identity {
            // The claim index holds the old `Arc`, so reusing it saves a copy.
            newer.identity = self.identity.clone();
        }
        *self = newer;
        !is_same_identity
    }

    /// Whether a version that claims to be newer cannot have followed from this one. A generation never goes back, and
    /// never stands for two specs. Nor is a deletion ever taken back.
    pub fn contradicts(&self, newer: &ManifestBundle) -> bool {
        let spec = |bundle: &ManifestBundle| serde_json::to_vec(&bundle.spec).ok();
        let is_undeleted = self.is_deleting() && !newer.is_deleting();
        newer.metadata.uid == self.resource.metadata.uid
            && match newer.generation().cmp(&self.generation()) {
                Ordering::Less => true,
                Ordering::Equal => is_undeleted || spec(newer) != spec(&self.resource),
                Ordering::Greater => is_undeleted,
            }
    }

    pub fn resource(&self) -> &Arc<ManifestBundle> {
        &self.resource
    }

    pub fn spec(&self) -> &BundleSpec {
        &self.resource.spec
    }

    pub fn identity(&self) -> &Arc<Identity> {
        &self.identity
    }

    /// The hash of the bundle's field manager.
    pub fn manager_hash(&self) -> Hash {
        self.identity.manager_hash
    }

    pub fn uid(&self) -> &str {
        self.resource.metadata.uid.as_deref().unwrap_or_default()
    }

    pub fn generation(&self) -> i64 {
        self.resource.generation()
    }

    pub fn is_deleting(&self) -> bool {
        self.resource.is_deleting()
    }

    /// Whether the spec is a rollback whose content has yet to be recorded. What a source brings after that is an upgrade.
    pub fn is_new_rollback(&self, stored: &BundleStatus) -> bool {
        self.resource.is_rollback() && !stored.has_content_of(self.generation())
    }

    pub fn progress_deadline(&self) -> Duration {
        self.progress_deadline
    }

    pub fn finalizers(&self) -> &[String] {
        self.resource.metadata.finalizers.as_deref().unwrap_or_default()
    }

    pub fn has_finalizer(&self) -> bool {
        self.finalizers().iter().any(|finalizer| finalizer == marks::FINALIZER)
    }

    pub fn set_finalizers(&mut self, finalizers: Vec<String>) {
        Arc::make_mut(&mut self.resource).metadata.finalizers = Some(finalizers);
    }
}
