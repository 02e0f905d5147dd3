//! Every object that the content names has an entry, and that entry is a claim.

use crate::support::*;

const SKIP: &str = "overrides: [{target: {name: moved}, skip: true}]";

#[test]
fn an_object_can_move_into_a_bundle_that_lacks_a_value() {
    let t = shared_cluster!();
    let old = t.bundle("old", &[&config_map("moved", "colour: red")]);
    old.wait_ready();
    let uid = t.object("ConfigMap moved").uid();
    let hook = annotated(&config_map("first", ""), "helm.sh/hook", "pre-install");

    let value = "values: [{name: COLOUR, configMap: {name: facts, key: colour}}]";
    let new = t.bundle_with("new", value, &[&config_map("moved", "colour: '${COLOUR}'"), &hook]);
    new.wait_entry("ConfigMap moved", "Pending/SourceUnavailable");
    old.delete_and_wait();

    t.apply(&config_map("facts", "colour: blue"));
    new.wait_ready();
    assert_eq!(t.object("ConfigMap moved").uid(), uid);
    assert_eq!(t.object("ConfigMap moved").field("/data/colour"), "blue");
    // The entries did not make the first usable content an upgrade.
    assert!(t.object("ConfigMap first").exists());
    new.delete_and_wait();
    assert!(!t.object("ConfigMap moved").exists());
}

#[test]
fn a_bundle_that_skips_an_object_keeps_others_from_pruning_it_but_not_from_recreating_it() {
    let t = shared_cluster!();
    let owner = t.bundle_with("owner", "overrides: [{recreate: true}]", &[&frozen("moved", "a: b")]);
    let skipper = t.bundle_with("skipper", SKIP, &[&frozen("moved", "a: b")]);
    owner.wait_ready();
    skipper.wait_ready();

    owner.set_manifests(&[&frozen("moved", "a: c")]);
    owner.wait_ready();
    assert_eq!(t.object("ConfigMap moved").field("/data/a"), "c");

    owner.delete_and_wait();
    skipper.delete_and_wait();
    t.object("ConfigMap moved").assert_released();
}

#[test]
fn a_skip_that_is_taken_back_leaves_the_object_the_bundles_own() {
    let t = shared_cluster!();
    let bundle = t.bundle("app", &[&config_map("moved", "")]);
    bundle.wait_ready();
    bundle.patch(&format!("spec: {{{SKIP}}}"));
    bundle.wait_entry("ConfigMap moved", "Skipped/Override");
    bundle.patch("spec: {overrides: null}");
    bundle.wait_entry("ConfigMap moved", "Ready");

    bundle.set_manifests(&[]);
    t.object("ConfigMap moved").wait_gone();
}

#[test]
fn a_lost_claim_is_still_lost_after_a_skip() {
    let t = shared_cluster!();
    let bundle = t.bundle_with("app", "overrides: [{readyWhen: [create]}]", &[&claim("moved")]);
    bundle.wait_ready();
    let claim = t.object("PersistentVolumeClaim moved");
    claim.patch("metadata: {finalizers: null}");
    claim.delete();
    bundle.wait_stalled("Lost");

    bundle.patch(&format!("spec: {{{SKIP}}}"));
    bundle.wait_ready();
    bundle.patch("spec: {overrides: null}");
    bundle.wait_stalled("Lost");
    assert!(!claim.exists());
}

#[test]
fn a_released_object_protects_its_namespace_and_crd_from_a_bundle_that_comes_later() {
    let t = shared_cluster!();
    let parents = [namespace("$NS-data"), widget_crd()];
    let children = [in_namespace(&config_map("kept", ""), "$NS-data"), widget("kept", "")];
    let first = t.bundle_with("first", "deletionPolicy: Orphan", &each(&[parents.clone(), children].concat()));
    first.wait_ready();
    first.delete_and_wait();
    let audit = t.audit();

    let later = t.bundle_with("later", "overrides: [{keep: false}]", &each(&parents));
    later.wait_ready();
    assert!(t.object("Namespace $NS-data").field("/metadata/labels/manifestbundle.dev~1released").is_null());
    later.delete_and_wait();
    audit.assert_no_deletes();
    t.object("Namespace $NS-data").assert_released();
}

#[test]
fn a_sharer_that_cannot_apply_its_manifest_gets_the_other_bundles_fields_until_it_can() {
    let t = shared_cluster!();
    let [first, second] =
        ["first", "second"].map(|name| t.bundle(name, &[&config_map("shared", &format!("{name}: own"))]));
    first.wait_ready();
    second.wait_ready();
    first.set_with("suspend: true", &[&config_map("shared", "first: new")]);
    first.wait_entry("ConfigMap shared", "Pending/Suspended");

    second.delete_and_wait();
    assert_eq!(t.object("ConfigMap shared").field("/data/second"), "own");
    first.patch("spec: {suspend: false}");
    first.wait_ready();
    assert_eq!(t.object("ConfigMap shared").field("/data"), serde_json::json!({"first": "new"}));
}

#[test]
fn a_draft_names_its_objects_although_an_override_matches_nothing_without_the_value() {
    let t = shared_cluster!();
    let spec = "values: [{name: ENV, configMap: {name: facts, key: env}}]
overrides: [{target: {name: db-prod}, skip: true, patch: {data: {a: b}}}]";
    let bundle = t.bundle_with("app", spec, &[&config_map("'db-${ENV}'", ""), &config_map("moved", "")]);
    bundle.wait_entry("ConfigMap moved", "Pending/SourceUnavailable");
    assert_eq!(bundle.status().objects.len(), 1);

    bundle.set_manifests(&[&config_map("'db-${ENV}'", "")]);
    bundle.wait_entry("ConfigMap moved", "Deleting");
}

#[test]
fn a_deleted_bundle_spares_the_namespace_of_an_object_that_it_has_only_ever_skipped() {
    let t = shared_cluster!();
    let skipped = in_namespace(&config_map("moved", ""), "$NS-data");
    let spec = "overrides: [{target: {name: moved}, skip: true}, {target: {kind: Namespace}, keep: false}]";
    let bundle = t.bundle_with("app", spec, &[&namespace("$NS-data"), &skipped]);
    bundle.wait_ready();
    t.kubectl("create configmap moved --namespace $NS-data", "");

    bundle.delete_and_wait();
    t.object("Namespace $NS-data").assert_released();
}

#[test]
fn the_same_content_does_not_wait_for_its_dependencies_again() {
    let t = shared_cluster!();
    let base = t.bundle("base", &[&config_map("base", "")]);
    let bundle = t.bundle_with("app", "dependsOn: [{name: base}]", &[&config_map("settings", "")]);
    bundle.wait_ready();
    base.set_manifests(&[&widget("unserved", "")]);
    base.wait_not_ready("KindNotServed");

    bundle.patch("spec: {progressDeadline: 1h}");
    bundle.wait_ready();
    bundle.set_manifests(&[&config_map("settings", "colour: red")]);
    bundle.wait_not_ready("WaitingForDependency");
}
