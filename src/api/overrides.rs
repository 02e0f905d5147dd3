//! The items of `spec.overrides`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{names::DNS_LABEL, tailoring::AnyJson};

/// Options for the objects that `target` matches.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Override {
    /// The objects that these options apply to. An empty target matches all of them.
    #[serde(default)]
    pub target: Target,

    /// A change to the manifests. An object is merged into each, where null removes a field, and lists merge as
    /// Kubernetes merges them. A list is a JSON Patch. A string holds either, as YAML. It must match an object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<AnyJson>,

    /// The objects are listed as Skipped, and are left alone. One that leaves the bundle while it is skipped is released.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skip: Option<bool>,

    /// Objects anywhere in the cluster that must be ready before new content is applied to these.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub wait_for: Vec<WaitFor>,

    /// Objects in this bundle that must be Ready first. Each item must match at least one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub depends_on: Vec<Target>,

    /// Checks that must all hold for the object to be Ready, in place of the built-in check. The syntax is that of
    /// `kubectl wait --for`: `condition=Healthy`, `jsonpath={.status.phase}=Running` or `create`. A check may also be a
    /// CEL expression, as in `cel=status.brokers >= spec.size`, and may end in `; message=TEXT`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ready_when: Vec<String>,

    /// Checks, written as in `readyWhen`, of which any one makes the object Failed. They win over `readyWhen`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failed_when: Vec<String>,

    /// JSON pointers, with `*` for any item, to fields that are set at creation and then left alone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(inner(regex(pattern = "^/.+")))]
    pub ignore_fields: Vec<String>,

    /// `Repair` or `Report`, in place of the bundle's own `driftPolicy`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub drift_policy: Option<DriftPolicy>,
    /// A Deployment, StatefulSet or DaemonSet gets new pods when the data of a ConfigMap or Secret changes that is in
    /// this bundle, and that its pods refer to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restart_on_change: Option<bool>,
    /// Delete and create the object again when an immutable field changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recreate: Option<bool>,

    /// Never delete or recreate the object. Defaults to true for Namespaces, CustomResourceDefinitions,
    /// PersistentVolumeClaims and their owners, PersistentVolumes, Secrets with ignored data, and objects that existed before any bundle applied
    /// them. False overrules a keep mark in a manifest only if `target` gives the object's name in full.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keep: Option<bool>,
}

/// Matches objects in the bundle. Every field is optional, and `*` in it is a wildcard.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
pub struct Target {
    /// The API group. Omitted, it matches any; `""` is the core group.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,

    /// The kind, such as `Deployment`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,

    /// The namespace that the object is applied to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,

    /// The name, such as `web-*`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

/// An object anywhere in the cluster. It is read with the bundle's rights.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WaitFor {
    /// The object's API version, such as `v1`.
    #[schemars(length(max = 320), regex(pattern = "^([a-z0-9][-a-z0-9.]*/)?[a-z0-9]+$"))]
    pub api_version: String,

    /// The object's kind, such as `Secret`.
    #[schemars(length(max = 63), regex(pattern = "^[-a-zA-Z0-9]+$"))]
    pub kind: String,

    /// The object's namespace, if its kind has one. Defaults to the bundle's target namespace.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 63), regex(pattern = DNS_LABEL))]
    pub namespace: Option<String>,

    /// The object's name.
    #[schemars(length(max = 253), regex(pattern = "^[^/%.][^/%]*$"))]
    pub name: String,

    /// Checks that must all hold, written as in an override's `readyWhen`. With none, the built-in check decides.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 100))]
    pub ready_when: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub enum DriftPolicy {
    Repair,
    Report,
}
