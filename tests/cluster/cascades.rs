//! A Namespace, CRD or owner is not deleted if Kubernetes would delete something with it that has to stay.

use crate::support::*;

#[test]
fn a_kept_resource_that_could_not_be_released_still_keeps_its_crd() {
    let t = shared_cluster!();
    let mut webhook = t.webhook();
    webhook.up();
    t.apply(&webhook.configuration("/validate", "*").to_string());
    let overrides = "overrides: [{keep: false}, {target: {kind: Widget}, keep: true}]";
    let bundle = t.bundle_with("app", overrides, &[&widget_crd(), &widget("first", "")]);
    bundle.wait_ready();

    webhook.down();
    bundle.delete_and_wait();
    bundle.wait_event("ReleaseFailed", "Widget");
    assert!(t.object("Widget first").field("/metadata/deletionTimestamp").is_null());
    assert!(
        t.object("CustomResourceDefinition widgets.$NS.example.com").field("/metadata/deletionTimestamp").is_null()
    );
}

#[test]
fn a_namespace_stays_for_an_object_that_another_bundle_kept_or_that_was_marked_by_hand() {
    let t = shared_cluster!();
    let namespaces = [namespace("$NS-theirs"), namespace("$NS-marked"), namespace("$NS-empty")];
    let account = in_namespace(&service_account("marked"), "$NS-marked");
    let owner = t.bundle_with("owner", "overrides: [{keep: false}]", &each(&[&namespaces[..], &[account]].concat()));
    let user =
        t.bundle_with("user", "overrides: [{keep: true}]", &[&in_namespace(&config_map("data", ""), "$NS-theirs")]);
    owner.wait_ready();
    user.wait_ready();
    t.kubectl("annotate serviceaccount marked --namespace=$NS-marked helm.sh/resource-policy=keep", "");

    user.delete_and_wait();
    owner.delete_and_wait();
    for name in ["$NS-theirs", "$NS-marked"] {
        assert_eq!(t.object(&format!("Namespace {name}")).field("/status/phase"), "Active", "{name}");
    }
    assert!(!t.object("Namespace $NS-empty").exists());
}

#[test]
fn the_owner_of_a_wanted_or_kept_object_is_released() {
    let t = shared_cluster!();
    let kept = annotated(&config_map("kept", ""), "helm.sh/resource-policy", "keep");
    let manifests = [config_map("wanted", ""), kept, config_map("owns-wanted", ""), config_map("owns-kept", "")];
    let bundle = t.bundle("app", &each(&manifests));
    bundle.wait_ready();
    for name in ["wanted", "kept"] {
        t.object(&format!("ConfigMap {name}")).set_owner(&t.object(&format!("ConfigMap owns-{name}")));
    }
    let audit = t.audit();

    bundle.set_manifests(&[&manifests[0]]);
    bundle.wait_ready();
    audit.assert_no_deletes();
}

#[test]
fn an_owner_stays_for_any_object_below_it_that_turns_out_to_stay() {
    let t = shared_cluster!();
    // The owners are workloads, so their turn comes before that of the ConfigMaps.
    let cases = ["marked", "shared", "middle", "plain"];
    let owners = cases.map(|name| with(&deployment(name), "spec: {replicas: 0}"));
    let children = ["marked", "shared", "middle", "plain", "kept", "yin", "yang"].map(|name| config_map(name, ""));
    let spec = "overrides: [{target: {name: kept}, keep: true}]";
    let bundle = t.bundle_with("app", spec, &each(&[&owners[..], &children[..]].concat()));
    bundle.wait_ready();
    t.bundle("other", &[&config_map("shared", "")]).wait_ready();
    let [owner, child] = ["Deployment", "ConfigMap"].map(|kind| {
        let t = &t;
        move |name: &str| t.object(&format!("{kind} {name}"))
    });
    for name in cases {
        child(name).set_owner(&owner(name));
    }
    for (name, owner) in [("kept", "middle"), ("yin", "yang"), ("yang", "yin")] {
        child(name).set_owner(&child(owner));
    }
    child("marked").patch("metadata: {annotations: {helm.sh/resource-policy: keep}}");
    let audit = t.audit();

    bundle.delete_and_wait();

    for name in ["marked", "shared", "middle"] {
        owner(name).assert_released();
        assert!(child(name).exists(), "{name}");
    }
    assert!(child("kept").exists());
    assert!(["plain", "yin", "yang"].iter().all(|name| !child(name).exists()));
    let first = audit.deletes().remove(0);
    assert_eq!((&*first.resource, &*first.name), ("deployments", "plain"));
}

#[test]
fn an_owner_stays_for_an_object_that_was_left_to_another_bundle_earlier() {
    let t = shared_cluster!();
    let [owner, shared] = ["owner", "shared"].map(|name| config_map(name, ""));
    let bundle = t.bundle("app", &[&owner, &shared]);
    bundle.wait_ready();
    t.bundle("other", &[&shared]).wait_ready();
    t.object("ConfigMap shared").set_owner(&t.object("ConfigMap owner"));
    bundle.set_manifests(&[&owner]);
    bundle.wait_ready();

    bundle.delete_and_wait();
    t.object("ConfigMap owner").assert_released();
}

#[test]
fn after_a_restart_an_owner_stays_for_a_kept_resource_that_cannot_be_released() {
    let t = own_cluster!();
    let operator = t.start_operator();
    let mut webhook = t.webhook();
    webhook.up();
    t.apply(&webhook.configuration("/validate", "*").to_string());
    let spec = "overrides: [{target: {kind: Widget}, keep: true}]";
    let bundle = t.bundle_with("app", spec, &[&widget_crd(), &widget("kept", ""), &config_map("owner", "")]);
    bundle.wait_ready();
    t.object("Widget kept").set_owner(&t.object("ConfigMap owner"));

    operator.kill();
    webhook.down();
    bundle.delete();
    let _operator = t.start_operator();

    bundle.wait_gone();
    bundle.wait_event("ReleaseFailed", "Widget");
    t.object("ConfigMap owner").assert_released();
}

#[test]
fn a_namespace_stays_for_a_released_object_that_its_bundle_may_not_read() {
    let t = shared_cluster!();
    t.apply(&service_account("deployer"));
    t.kubectl("create clusterrole $NS --verb=* --resource=namespaces", "");
    t.kubectl("create clusterrolebinding $NS --clusterrole=$NS --serviceaccount=$NS:deployer", "");
    let spec = "{serviceAccountName: deployer, overrides: [{keep: false}]}";
    let owner = t.bundle_with("owner", spec, &[&namespace("$NS-inner")]);
    owner.wait_ready();
    let user = t.bundle_with("user", "deletionPolicy: Orphan", &[&in_namespace(&secret("hidden", ""), "$NS-inner")]);
    user.wait_ready();

    user.delete_and_wait();
    owner.delete_and_wait();
    t.object("Namespace $NS-inner").assert_released();
}

#[test]
fn the_owner_of_a_wanted_object_is_not_recreated_even_just_after_a_restart() {
    let t = own_cluster!();
    let operator = t.start_operator();
    let spec = "overrides: [{recreate: true}, {target: {name: wanted}, dependsOn: [{name: owner}]}]";
    let bundle = t.bundle_with("app", spec, &[&frozen("owner", "size: small"), &config_map("wanted", "")]);
    bundle.wait_ready();
    let owner = format!("{{apiVersion: v1, kind: ConfigMap, name: owner, uid: {}}}", t.object("ConfigMap owner").uid());
    t.object("ConfigMap wanted").patch(&format!("metadata: {{ownerReferences: [{owner}]}}"));

    operator.kill();
    let audit = t.audit();
    bundle.set_manifests(&[&frozen("owner", "size: large"), &config_map("wanted", "size: large")]);
    let _operator = t.start_operator();
    bundle.wait_entry_naming("ConfigMap owner", "Failed/Immutable", &["that it owns"]);
    audit.assert_no_deletes();
}

#[test]
fn a_released_claim_does_not_stop_the_recreate_of_its_stateful_set() {
    let t = shared_cluster!();
    let fields = format!("replicas: 0, volumeClaimTemplates: [{}]", claim("data"));
    let db = |service: &str| with(&stateful_set("db"), &format!("spec: {{serviceName: {service}, {fields}}}"));
    let spec = "overrides: [{target: {name: db}, recreate: true}, {readyWhen: [create]}]";
    let bundle = t.bundle_with("app", spec, &[&db("first"), &claim("data-db-0")]);
    bundle.wait_ready();
    let (set, data) = (t.object("StatefulSet db"), t.object("PersistentVolumeClaim data-db-0"));
    data.set_owner(&set);
    bundle.set_manifests(&[&db("first")]);
    bundle.wait_ready();
    data.assert_released();

    bundle.set_manifests(&[&db("second")]);
    bundle.wait_ready();
    assert_eq!(set.field("/spec/serviceName"), "second");
    assert!(data.field("/metadata/deletionTimestamp").is_null());
}

#[test]
fn a_stateful_set_is_not_recreated_if_a_released_object_would_go_with_it() {
    let t = shared_cluster!();
    let spec = "overrides: [{target: {name: db}, recreate: true}, {target: {name: login}, keep: true}]";
    let db = |fields: &str| with(&stateful_set("db"), &format!("spec: {{replicas: 0, {fields}}}"));
    let bundle = t.bundle_with("app", spec, &[&db(""), &secret("login", "a: b")]);
    bundle.wait_ready();
    t.object("Secret login").set_owner(&t.object("StatefulSet db"));
    bundle.set_manifests(&[&db("")]);
    bundle.wait_ready();
    t.object("Secret login").assert_released();

    let audit = t.audit();
    bundle.set_manifests(&[&db("serviceName: another")]);
    bundle.wait_entry_naming("StatefulSet db", "Failed/Immutable", &["would go with it"]);
    audit.assert_no_deletes();

    // A set that can take over the pods is deleted without what it owns.
    bundle.set_manifests(&[&db("podManagementPolicy: Parallel")]);
    bundle.wait_ready();
    assert!(t.object("Secret login").field("/metadata/ownerReferences").is_null());
}
