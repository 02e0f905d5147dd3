//! One object of a plan.

use std::sync::Arc;

use serde_json::Value;

use super::{
    hook::{Hook, Slot},
    options::Options,
};
use crate::{
    api::Reason,
    manifest::{Manifest, ObjectId},
    readiness::Promise,
    util::{digest::Hash, json::Lenient},
};

/// A manifest, with the identity, options and place in the order that its bundle gives it.
#[derive(Clone, Debug)]
pub struct Node {
    pub id: ObjectId,
    pub manifest: Arc<Manifest>,
    /// The hash of the manifest, which tells whether it has changed since it was applied.
    pub content: Hash,
    /// The same without its live values.
    pub template: Hash,
    pub options: Options,
    /// For a kind that the bundle itself defines: what this version of its CRD promises.
    pub promise: Promise,
    /// An autoscaler of the same bundle sets its replicas.
    pub is_autoscaled: bool,
    /// The ConfigMaps and Secrets whose changes restart it.
    pub configuration: Box<[ConfigurationPart]>,
    /// It has a template for pods that run until they are stopped.
    pub is_server: bool,
    /// It is a workload that serves one of the bundle's webhooks.
    pub is_backend: bool,
    pub place: Place,
    pub hook: Option<Box<Hook>>,
    /// The slot of a hook that is a copy of this object.
    pub early_slot: Option<Box<Slot>>,
    /// This is set for those in `Plan::skipped`.
    pub skip: Option<Box<Skip>>,
    /// Positions in `Plan::gates`.
    pub waits: Vec<usize>,
}

#[derive(Clone, Debug)]
pub struct ConfigurationPart {
    /// A hash of the object's kind and name.
    pub id: Hash,
    /// A hash of its data without the ignored keys. It is `None` if the object is skipped.
    pub applied: Option<Hash>,
}

/// A node, and its manifest without the bulk that no rule reads.
pub type Outlined = (Node, Value);

/// When an object is deleted. `Entry` says what the fields mean.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Place {
    pub step: u32,
    pub has_no_rights: bool,
}

#[derive(Clone, Debug)]
pub struct Skip {
    pub reason: Reason,
    pub message: String,
    /// The object is released when it leaves.
    pub is_for_good: bool,
}

impl Node {
    /// Whether a value that is still missing would leave its name as it is.
    pub fn has_its_final_name(&self) -> bool {
        let is_generated = self.hook.as_ref().is_some_and(|hook| hook.has_generated_name);
        !is_generated && !self.id.to_string().contains("${")
    }

    /// Whether it is skipped, and so is released when it leaves.
    pub fn is_left_alone_for_good(&self) -> bool {
        self.skip.as_ref().is_some_and(|skip| skip.is_for_good)
    }

    pub fn is_delete_hook(&self) -> bool {
        self.hook.as_ref().is_some_and(|hook| hook.is_for_deletion)
    }

    pub fn is_irreplaceable(&self) -> bool {
        !self.manifest.is_patch && self.options.is_irreplaceable(&self.id)
    }

    /// A Job that is only patched is somebody else's run.
    pub fn is_own_job(&self) -> bool {
        self.id.is_job() && !self.manifest.is_patch
    }

    /// Whether it keeps the live values that it has started with, because a change would run it again.
    pub fn keeps_its_values(&self) -> bool {
        !self.manifest.live_values.is_empty() && (self.hook.is_some() || self.is_own_job())
    }

    /// Whether creating it would take the name of something that a restore has yet to bring back with its data.
    pub fn may_displace_data(&self) -> bool {
        if self.id.is_stateful_set() && !self.manifest.is_patch {
            return !self.manifest.value()["spec"]["volumeClaimTemplates"].items().is_empty();
        }
        let has_a_placeholder = || self.manifest.value()["data"].fields().any(|(_, value)| value == "");
        self.is_irreplaceable() || (self.id.is_secret() && (self.options.is_create_only || has_a_placeholder()))
    }
}
