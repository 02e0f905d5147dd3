//! What we store on bundles and objects. Released values can never change.

use serde_json::{Value, json};

use super::{
    key::BundleKey,
    names::{API_VERSION, KIND},
};
use crate::util::digest::Hash;

/// The bytes that the API server allows in all the annotations of one object.
pub const ANNOTATION_LIMIT: usize = 256 << 10;

pub const MANAGED_LABEL: &str = "manifestbundle.dev/managed";
/// On an object that a bundle has left in the cluster, so that no bundle deletes its Namespace or CRD.
pub const RELEASED_LABEL: &str = "manifestbundle.dev/released";
pub const FINALIZER: &str = "manifestbundle.dev/cleanup";
pub const RECONCILE_AT: &str = "manifestbundle.dev/reconcile-at";
pub const PRUNE_AT: &str = "manifestbundle.dev/prune-at";
/// On a bundle: why it is suspended.
pub const SUSPEND_REASON: &str = "manifestbundle.dev/suspend-reason";
/// On a bundle: which of its generations is a rollback. See `generation_mark`.
pub const ROLLBACK_ANNOTATION: &str = "manifestbundle.dev/rollback";
/// On a bundle: which of its generations may prune more than `pruneLimit`. See `generation_mark`.
pub const PRUNE_APPROVED_ANNOTATION: &str = "manifestbundle.dev/prune-approved";
/// On a bundle: fields of the spec that the operator is asked to set. See `ManifestBundle::owed_spec_patch`.
pub const SPEC_PATCH_ANNOTATION: &str = "manifestbundle.dev/spec-patch";
/// On a bundle: the Helm releases whose objects are its own, as `namespace/name` with commas between.
pub const IMPORTED_ANNOTATION: &str = "manifestbundle.dev/imported";
/// On a renamed bundle: its first name, which its chart goes on getting as the name of the release.
pub const RELEASE_ANNOTATION: &str = "manifestbundle.dev/release";
/// On a packed bundle: the names of the Secrets that Helm has rendered, with commas between.
pub const CHART_SECRETS_ANNOTATION: &str = "manifestbundle.dev/chart-secrets";
/// On a bundle: its chart was last given values, which the next `--chart` must not drop by accident.
pub const CHART_VALUES_ANNOTATION: &str = "manifestbundle.dev/chart-has-values";
/// On a new bundle: the one in its namespace whose status it starts from, if that has `RENAMED_TO` with its name.
pub const RENAMED_FROM: &str = "manifestbundle.dev/renamed-from";
pub const RENAMED_TO: &str = "manifestbundle.dev/renamed-to";
/// The annotations that Helm puts on what it installs.
pub const RELEASE_NAME: &str = "meta.helm.sh/release-name";
pub const RELEASE_NAMESPACE: &str = "meta.helm.sh/release-namespace";
/// On a live object: why it is to be neither applied nor deleted.
pub const PAUSED_ANNOTATION: &str = "manifestbundle.dev/paused";
/// On a pod template: a hash of the ConfigMaps and Secrets that it refers to.
pub const CONFIGURATION_ANNOTATION: &str = "manifestbundle.dev/configuration";
/// On the operator's Lease, for the plugin to read.
pub const VERSION_ANNOTATION: &str = "manifestbundle.dev/version";
pub const TRUSTED_ANNOTATION: &str = "manifestbundle.dev/trusted-namespaces";
/// On the Secrets that hold a bundle's revisions.
pub const REVISION_LABEL: &str = "manifestbundle.dev/revision-of";
/// On the same Secrets: what is known about the revision, as JSON.
pub const REVISION_ANNOTATION: &str = "manifestbundle.dev/revision";
/// On the ConfigMaps and Secrets that `kubectl bundle` packs a bundle's manifests into.
pub const SOURCE_LABEL: &str = "manifestbundle.dev/source-of";
/// Stands for `helm` in the name and the `owner` label of a release's record that `kubectl bundle` has retired.
pub const RETIRED_OWNER: &str = "manifestbundle-retired";
/// On the Secrets that hold what the operator has fetched. The value is the UID of the bundle.
pub const COPY_LABEL: &str = "manifestbundle.dev/fetched-for";
/// Written in the same request as the adoption, so that no crash can separate the two.
pub const ADOPTED_ANNOTATION: &str = "manifestbundle.dev/adopted";
/// The value of `ADOPTED_ANNOTATION` once one of two bundles that gave an object up together has kept it.
pub const KEPT_BY_A_SHARER: &str = "kept";
/// On a hook: which of its bundle's contents it was created for.
pub const HOOK_RUN_ANNOTATION: &str = "manifestbundle.dev/hook-run";
/// On an object that something else scales: what the manifest said of its replicas when it was last applied.
pub const REPLICAS_ANNOTATION: &str = "manifestbundle.dev/replicas";
/// Starts the annotation that says of one field that it has been given up.
pub const CEDED_PREFIX: &str = "manifestbundle.dev/ceded-";
/// Velero puts this label on all that it restores.
pub const RESTORE_LABEL: &str = "velero.io/restore-name";
/// Holds an object's fields between the bundle that let go and the one that has not applied it yet.
pub const HANDOVER_MANAGER: &str = "manifestbundle.dev-handover";

const MANAGER_PREFIX: &str = "manifestbundle.dev/";
const DIGEST_PREFIX: &str = "manifestbundle.dev/digest-";
const PARTS_PREFIX: &str = "manifestbundle.dev/configuration-";
const TEMPLATE_PREFIX: &str = "manifestbundle.dev/template-";
/// Starts the annotation in which a bundle records what its patch has changed.
pub const PATCH_PREFIX: &str = "manifestbundle.dev/patch-";
pub const PATCH_MANAGER_PREFIX: &str = "manifestbundle.dev-patch/";
const MANAGER_MAX_BYTES: usize = 128;

pub fn field_manager(bundle: &BundleKey) -> String {
    shortened(format!("{MANAGER_PREFIX}{bundle}"), MANAGER_MAX_BYTES)
}

/// It differs from the bundle's own manager, so that a patched object never looks like one of the bundle's.
pub fn patch_manager(bundle: &BundleKey) -> String {
    shortened(format!("{PATCH_MANAGER_PREFIX}{bundle}"), MANAGER_MAX_BYTES)
}

pub fn patch_annotation(bundle: &BundleKey) -> String {
    format!("{PATCH_PREFIX}{}", Hash::of(&[field_manager(bundle).as_bytes()]))
}

/// On an object with live values: hashes of its manifest without those, and with them.
pub fn template_annotation(manager: &str) -> String {
    format!("{TEMPLATE_PREFIX}{}", Hash::of(&[manager.as_bytes()]))
}

/// A name that is too long ends in a hash of the whole, so that it stays distinct.
pub fn shortened(mut name: String, max_bytes: usize) -> String {
    if name.len() > max_bytes {
        let suffix = format!("-{}", Hash::of(&[name.as_bytes()]));
        name.truncate(name.floor_char_boundary(max_bytes - suffix.len()));
        name.push_str(&suffix);
    }
    name
}

/// The `namespace/name` in a bundle's field manager, or `None` for any other manager.
pub fn bundle_of_manager(manager: &str) -> Option<&str> {
    manager.strip_prefix(MANAGER_PREFIX)
}

/// The annotation with a Secret's digest. Each bundle has its own, because bundles can share a Secret.
pub fn digest_annotation(manager: &str) -> String {
    format!("{DIGEST_PREFIX}{}", Hash::of(&[manager.as_bytes()]))
}

/// On a workload: a hash of what this bundle has last applied of each object in `CONFIGURATION_ANNOTATION`.
pub fn configuration_parts_annotation(manager: &str) -> String {
    format!("{PARTS_PREFIX}{}", Hash::of(&[manager.as_bytes()]))
}

/// The name of the Lease that shows whether the bundle with this UID was deleted with `--cascade=orphan`.
pub fn orphan_marker(bundle_uid: &str) -> String {
    format!("manifestbundle-{bundle_uid}")
}

/// The name of the ControllerRevision that holds a StatefulSet while that is being replaced.
pub fn set_copy(set: &str) -> String {
    format!("manifestbundle-{}", Hash::of(&[set.as_bytes()]))
}

/// The name of the Secret with the salts of the bundle with this UID.
pub fn salt_secret(bundle_uid: &str) -> String {
    format!("manifestbundle-{bundle_uid}")
}

pub const PATCH_COPY_PREFIX: &str = "manifestbundle-patch-";

pub fn patch_copy_secret(bundle: &BundleKey, object: &str) -> String {
    format!("{PATCH_COPY_PREFIX}{}", Hash::of(&[bundle.name.as_bytes(), object.as_bytes()]))
}

/// For an object that is to go when the bundle does.
pub fn owner_references(bundle: &str, uid: &str) -> Value {
    json!([{"apiVersion": API_VERSION, "kind": KIND, "name": bundle, "uid": uid}])
}

/// A restored bundle counts its generations from 1 again, and has another UID.
pub fn generation_mark(bundle_uid: &str, generation: i64) -> String {
    format!("{bundle_uid}/{generation}")
}

/// Whether the operator writes this annotation on managed objects.
pub fn is_object_mark(annotation: &str) -> bool {
    [ADOPTED_ANNOTATION, HOOK_RUN_ANNOTATION, REPLICAS_ANNOTATION].contains(&annotation)
        || [DIGEST_PREFIX, PARTS_PREFIX, CEDED_PREFIX, TEMPLATE_PREFIX, PATCH_PREFIX]
            .iter()
            .any(|prefix| annotation.starts_with(prefix))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_manager_is_cut_but_stays_distinct() {
        let manager = |end: &str| field_manager(&BundleKey::new("shop", &("n".repeat(200) + end)));
        assert_eq!(manager("a").len(), 128);
        assert_ne!(manager("a"), manager("b"));
        assert_eq!(field_manager(&BundleKey::new("shop", "web")), "manifestbundle.dev/shop/web");
    }
}
