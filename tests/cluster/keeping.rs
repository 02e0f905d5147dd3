//! What holds data, or is marked to be kept, outlives its place in the bundle.

use crate::support::*;

const HOLDERS: [&str; 3] =
    ["Namespace $NS-data", "CustomResourceDefinition widgets.$NS.example.com", "PersistentVolumeClaim data"];
const CLAIM_IS_READY: &str = "{target: {kind: PersistentVolumeClaim}, readyWhen: [create]}";

fn bundle_of_holders<'a>(t: &'a Cluster, more_overrides: &str) -> Bundle<'a> {
    let spec = format!("overrides: [{CLAIM_IS_READY}, {more_overrides}]");
    let bundle = t.bundle_with("app", &spec, &[&namespace("$NS-data"), &widget_crd(), &claim("data")]);
    bundle.wait_ready();
    bundle
}

#[test]
fn namespaces_crds_and_claims_that_leave_are_kept_with_an_event() {
    let t = shared_cluster!();
    let bundle = bundle_of_holders(&t, "");

    bundle.set_manifests(&[]);

    assert!(bundle.wait_ready().objects.is_empty());
    for holder in HOLDERS {
        t.object(holder).assert_released();
        bundle.wait_event("Kept", holder.split(' ').next().unwrap());
    }
}

#[test]
fn namespaces_crds_and_claims_outlive_the_bundle() {
    let t = shared_cluster!();
    let bundle = bundle_of_holders(&t, "");

    bundle.delete_and_wait();

    HOLDERS.iter().for_each(|holder| t.object(holder).assert_released());
    bundle.wait_event("Kept", "Namespace");
}

#[test]
fn keep_false_lets_them_go_even_when_the_override_leaves_with_them() {
    let t = shared_cluster!();
    let bundle = bundle_of_holders(&t, "{target: {}, keep: false}");

    bundle.set_with("overrides: null", &[]);

    bundle.wait_ready();
    assert!(HOLDERS.iter().all(|holder| !t.object(holder).exists()));
}

#[test]
fn keep_true_and_other_tools_annotations_are_honoured() {
    let t = shared_cluster!();
    let marks = [
        ("helm", "helm.sh/resource-policy", "keep"),
        ("flux", "kustomize.toolkit.fluxcd.io/prune", "disabled"),
        ("argo", "argocd.argoproj.io/sync-options", "Validate=false,Prune=false"),
        ("kapp", "kapp.k14s.io/delete-strategy", "orphan"),
        ("cli-utils", "cli-utils.sigs.k8s.io/on-remove", "keep"),
        ("override", "example.com/note", "kept by an override"),
    ];
    let mut manifests =
        marks.map(|(name, key, value)| annotated(&config_map(name, "colour: red"), key, value)).to_vec();
    manifests.push(config_map("unmarked", ""));
    let bundle = t.bundle_with("app", "overrides: [{target: {name: override}, keep: true}]", &each(&manifests));
    bundle.wait_ready();

    bundle.set_with("overrides: null", &[]);

    bundle.wait_ready();
    assert!(!t.object("ConfigMap unmarked").exists());
    for (name, ..) in marks {
        let kept = t.object(&format!("ConfigMap {name}"));
        kept.assert_released();
        assert_eq!(kept.field("/data/colour"), "red");
    }
}

#[test]
fn a_namespace_or_crd_that_holds_a_kept_object_or_another_bundles_is_not_deleted() {
    let t = shared_cluster!();
    let spec = "overrides: [{target: {}, keep: false}, {target: {name: precious}, keep: true}]";
    let precious = in_namespace(&config_map("precious", ""), "$NS-data");
    let bundle = t.bundle_with("app", spec, &[&namespace("$NS-data"), &precious, &widget_crd()]);
    bundle.wait_ready();
    t.bundle("other", &[&widget("theirs", "")]).wait_ready();
    let audit = t.audit();

    bundle.delete_and_wait();

    audit.assert_no_deletes();
    assert!(t.object("ConfigMap $NS-data/precious").exists() && t.object("Widget theirs").exists());
}

#[test]
fn a_kind_in_another_case_a_flux_mark_and_a_skip_hook_all_keep() {
    let t = shared_cluster!();
    let flux = |name, section, mark: &str| {
        with(&config_map(name, ""), &format!("metadata: {{{section}: {{kustomize.toolkit.fluxcd.io/{mark}}}}}"))
    };
    let manifests = [
        config_map("case", ""),
        config_map("skipped", ""),
        flux("label", "labels", "prune: disabled"),
        flux("paused", "annotations", "reconcile: disabled"),
        flux("ignored", "labels", "ssa: Ignore"),
    ];
    let bundle =
        t.bundle_with("app", "overrides: [{target: {kind: Configmap, name: case}, keep: true}]", &each(&manifests));
    assert_eq!(bundle.wait_ready().warnings, [""; 0]);
    let audit = t.audit();

    bundle.set_with("overrides: null", &[&annotated(&manifests[1], "argocd.argoproj.io/hook", "Skip")]);
    bundle.wait_entry("ConfigMap skipped", "Skipped/Hook");
    bundle.wait_ready();
    bundle.set_manifests(&[]);
    bundle.wait_status("to let go of it", |status| status.objects.is_empty());
    audit.assert_no_deletes();
    t.object("ConfigMap skipped").assert_released();
}

#[test]
fn a_deleted_bundle_keeps_what_its_last_content_keeps_though_that_was_never_applied() {
    let t = own_cluster!();
    let operator = t.start_operator();
    let [marked, skipped, plain] = ["marked", "skipped", "plain"].map(|name| config_map(name, ""));
    let bundle = t.bundle("app", &[&marked, &skipped, &plain]);
    t.apply(&source("ConfigMap", "files", &[("a.yaml", config_map("sourced", "").as_bytes())]));
    let unreadable = t.bundle_with("unreadable", "manifestsFrom: [{configMap: {name: files}}]", &[]);
    bundle.wait_ready();
    unreadable.wait_ready();

    operator.kill();
    let marked = annotated(&marked, "helm.sh/resource-policy", "keep");
    bundle.set_manifests(&[&marked, &annotated(&skipped, "argocd.argoproj.io/hook", "Skip"), &plain]);
    bundle.delete();
    t.object("ConfigMap files").delete();
    unreadable.delete();
    let _operator = t.start_operator();

    bundle.wait_gone();
    unreadable.wait_gone();
    t.object("ConfigMap marked").assert_released();
    t.object("ConfigMap skipped").assert_released();
    assert!(!t.object("ConfigMap plain").exists() && !t.object("ConfigMap sourced").exists());
}

#[test]
fn only_an_override_that_names_an_object_overrules_its_keep_mark() {
    let t = shared_cluster!();
    let [marked, named] =
        ["marked", "named"].map(|name| annotated(&config_map(name, "a: b"), "helm.sh/resource-policy", "keep"));
    let spec = "overrides: [{target: {name: named}, keep: false}, {target: {}, keep: false}]";
    let bundle = t.bundle_with("app", spec, &[&marked, &named]);
    bundle.wait_ready();
    bundle.delete_and_wait();
    t.object("ConfigMap marked").assert_released();
    assert!(!t.object("ConfigMap named").exists());
}

#[test]
fn an_override_may_spell_a_name_with_a_value_as_the_manifest_does() {
    let t = shared_cluster!();
    let spec = "{values: [{name: ENV, value: prod}], overrides: [{target: {name: 'state-${ENV}'}, keep: true}]}";
    let bundle = t.bundle_with("app", spec, &[&config_map("'state-${ENV}'", "a: b")]);
    bundle.wait_ready();
    bundle.delete_and_wait();
    t.object("ConfigMap state-prod").assert_released();
}
