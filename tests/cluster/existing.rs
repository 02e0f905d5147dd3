//! Patches on objects that are not the bundle's.

use crate::support::*;

/// As text, because an edit with a merge patch would drop a null.
fn patch(kind: &str, name: &str, patch: &str) -> String {
    let api_version = if kind == "Deployment" { "apps/v1" } else { "v1" };
    format!("existing: [{{apiVersion: {api_version}, kind: {kind}, name: {name}, patch: \"{{{patch}}}\"}}]")
}

fn of_data(data: &str) -> String {
    patch("ConfigMap", "theirs", &format!("data: {{{data}}}"))
}

/// All that a patch could have left behind.
fn whole(object: &Object) -> Value {
    let found = object.get();
    let metadata = &found["metadata"];
    let owners: Vec<_> =
        items(&metadata["managedFields"]).iter().map(|it| json!([it["manager"], it["fieldsV1"]])).collect();
    json!([found["data"], found["spec"], metadata["uid"], metadata["labels"], metadata["annotations"], owners])
}

#[test]
fn a_patch_waits_for_its_object_is_kept_up_and_is_undone() {
    let t = own_cluster!();
    let operator = t.start_operator();
    let bundle = t.bundle_with("app", &of_data("a: ours, b: null, c: new"), &[]);
    bundle.wait_entry("ConfigMap theirs", "Pending/WaitingForObject");
    let theirs = t.object("ConfigMap theirs");
    assert!(!theirs.exists());
    operator.kill();
    t.apply(&config_map("theirs", "a: one, b: two, d: three"));
    let before = whole(&theirs);

    let operator = t.start_operator();
    bundle.wait_ready();
    let patched = json!({"a": "ours", "c": "new", "d": "three"});
    assert_eq!(theirs.field("/data"), patched);
    let _operator = t.restart_with_no_writes(operator, "configmaps");
    theirs.patch_as("kubectl-edit", "data: {a: edited, b: back}");
    theirs.wait_field("/data", patched);

    bundle.set_with(&of_data("a: ours"), &[]);
    bundle.wait_ready();
    assert_eq!(theirs.field("/data"), json!({"a": "ours", "b": "two", "d": "three"}));
    bundle.delete_and_wait();
    assert_eq!(whole(&theirs), before);
}

#[test]
fn a_list_goes_back_although_the_server_has_added_its_defaults() {
    let t = shared_cluster!();
    t.apply(&deployment("theirs"));
    let theirs = t.object("Deployment theirs");
    let before = theirs.field("/spec");
    let change = "spec: {strategy: {type: Recreate, rollingUpdate: null}, template: {spec: {containers: \
                  [{name: other, image: b, resources: {limits: {cpu: 1000m}}}]}}}";
    let bundle = t.bundle_with("app", &patch("Deployment", "theirs", change), &[]);
    bundle.wait_entry("Deployment theirs", "Progressing");
    assert_eq!(theirs.field("/spec/template/spec/containers/0/resources/limits/cpu"), "1");

    bundle.delete_and_wait();
    assert_eq!(theirs.field("/spec"), before);
}

#[test]
fn two_bundles_patch_one_object_and_leave_in_either_order() {
    let t = shared_cluster!();
    t.apply(&config_map("theirs", "a: one, b: two, both: three"));
    let theirs = t.object("ConfigMap theirs");
    let before = whole(&theirs);
    for first in [0, 1] {
        let bundles = ["a", "b"].map(|name| t.bundle_with(name, &of_data(&format!("{name}: x, both: x")), &[]));
        for bundle in &bundles {
            bundle.wait_ready();
        }
        let rival = t.bundle_with("rival", &of_data("both: other"), &[]);
        rival.wait_stalled("OwnedByOther");
        rival.delete_and_wait();

        bundles[first].delete_and_wait();
        let half = [json!({"a": "one", "b": "x", "both": "x"}), json!({"a": "x", "b": "two", "both": "x"})];
        assert_eq!(theirs.field("/data"), half[first]);
        bundles[1 - first].delete_and_wait();
        assert_eq!(whole(&theirs), before);
    }
}

#[test]
fn a_tenant_shares_no_field_with_a_bundle_that_has_other_rights() {
    let t = shared_cluster!();
    t.apply(&namespace("$NS-tenant"));
    t.apply(&config_map("theirs", "a: one, b: two"));
    t.kubectl("create role writer -n $NS --verb=get,list,watch,patch --resource=configmaps", "");
    t.kubectl("create rolebinding writer -n $NS --role=writer --serviceaccount=$NS-tenant:default", "");
    t.bundle_with("app", &of_data("a: x"), &[]).wait_ready();
    let spec = |data| format!("{{targetNamespace: $NS, {}}}", of_data(data));
    let tenant = t.bundle_with("$NS-tenant/app", &spec("a: x"), &[]);
    tenant.wait_stalled("OwnedByOther");
    tenant.set_with(&spec("b: x"), &[]);
    tenant.wait_ready();
    tenant.delete_and_wait();
    assert_eq!(t.object("ConfigMap theirs").field("/data"), json!({"a": "x", "b": "two"}));
}

#[test]
fn an_object_that_is_recreated_is_patched_again_and_an_owner_that_insists_wins() {
    let t = shared_cluster!();
    t.apply(&config_map("theirs", "a: one"));
    let theirs = t.object("ConfigMap theirs");
    let bundle = t.bundle_with("app", &of_data("a: ours"), &[]);
    bundle.wait_ready();
    theirs.delete();
    t.apply(&config_map("theirs", "a: two"));
    theirs.wait_field("/data/a", "ours");

    wait_until("the bundle to give way", || {
        theirs.patch_as("controller", "data: {a: three}");
        bundle.status().message().contains("keeps changing")
    });
    bundle.wait_stalled("FieldConflict");
    bundle.delete_and_wait();
    assert_eq!(theirs.field("/data/a"), "three");
}

#[test]
fn an_object_moves_between_the_manifests_and_the_patches_and_is_never_deleted() {
    let t = shared_cluster!();
    let bundle = t.bundle("app", &[&config_map("theirs", "a: one")]);
    bundle.wait_ready();
    let theirs = t.object("ConfigMap theirs");
    let uid = theirs.uid();

    bundle.set_with(&of_data("a: two, b: two"), &[]);
    bundle.wait_ready();
    assert_eq!(theirs.field("/data"), json!({"a": "two", "b": "two"}));
    bundle.set_with("existing: []", &[&config_map("theirs", "a: three")]);
    bundle.wait_ready();
    assert_eq!(theirs.field("/data"), json!({"a": "three"}));
    bundle.delete_and_wait();
    assert_eq!(theirs.uid(), uid);
}

#[test]
fn a_patch_claims_nothing_and_takes_no_field_from_the_bundle_that_owns_it() {
    let t = shared_cluster!();
    let owner = t.bundle("owner", &[&config_map("theirs", "a: one")]);
    owner.wait_ready();
    let bundle = t.bundle_with("app", &of_data("a: ours"), &[]);
    assert_names(&bundle.wait_stalled("OwnedByOther").message(), &["/owner"]);

    bundle.set_with(&of_data("b: ours"), &[]);
    bundle.wait_ready();
    owner.set_manifests(&[&config_map("theirs", "a: two")]);
    t.object("ConfigMap theirs").wait_field("/data", json!({"a": "two", "b": "ours"}));
    owner.delete_and_wait();
    bundle.wait_entry("ConfigMap theirs", "Pending/WaitingForObject");
    assert!(!t.object("ConfigMap theirs").exists());
}

#[test]
fn drift_can_be_only_reported_and_an_orphaned_patch_stays() {
    let t = shared_cluster!();
    t.apply(&config_map("theirs", "a: one, b: two"));
    let theirs = t.object("ConfigMap theirs");
    let spec = format!("{{driftPolicy: Report, deletionPolicy: Orphan, {}}}", of_data("a: ours, b: ours"));
    let bundle = t.bundle_with("app", &spec, &[]);
    bundle.wait_ready();
    theirs.patch("data: {a: edited}");
    bundle.wait_entry_naming("ConfigMap theirs", "Pending/Drifted", &["data.a"]);

    bundle.delete_and_wait();
    assert_eq!(theirs.field("/data"), json!({"a": "edited", "b": "ours"}));
    assert!(!theirs.field("/metadata").to_string().contains("manifestbundle.dev"));
}

#[test]
fn a_patch_that_cannot_work_is_refused_with_its_cause() {
    let t = shared_cluster!();
    t.apply(&config_map("theirs", &format!("a: {}", "long".repeat(500))));
    let many = format!("data: {{{}}}", (0..501).map(|key| format!("k{key}: a,")).collect::<String>());
    let rows = [
        ("ConfigMap", &*many, "TooLarge", "500 fields"),
        ("Secret", "data: {a: Yg==}", "InvalidManifests", "a Secret cannot be patched"),
        ("ConfigMap", "status: {a: b}", "InvalidManifests", "status"),
        ("ConfigMap", "metadata: {ownerReferences: []}", "InvalidManifests", "labels and annotations"),
        ("ConfigMap", "metadata: {name: other}", "InvalidManifests", "name"),
        ("ConfigMap", "", "InvalidManifests", "empty"),
        ("ConfigMap", "dtaa: {a: b}", "Rejected", "unknown field \"dtaa\""),
    ];
    for (index, (kind, change, reason, cause)) in rows.into_iter().enumerate() {
        let bundle = t.bundle_with(&format!("app{index}"), &patch(kind, "theirs", change), &[]);
        assert_names(&bundle.wait_stalled(reason).message(), &[cause]);
    }
}

#[test]
fn an_edit_inside_a_patched_list_is_drift_unless_it_is_the_owners() {
    let t = shared_cluster!();
    t.apply(&deployment("theirs"));
    let theirs = t.object("Deployment theirs");
    let mut expected = theirs.field("/spec");
    let change = "spec: {template: {spec: {containers: [{name: main, image: 'app:1', args: [ours]}]}}}";
    let bundle = t.bundle_with("app", &patch("Deployment", "theirs", change), &[]);
    let main = "/spec/template/spec/containers/0";
    theirs.wait_field(&format!("{main}/args/0"), "ours");

    for edit in ["set image deployment/theirs main=app:2 --field-manager controller", "set env deployment/theirs A=b"] {
        t.kubectl(&format!("{edit} -n $NS"), "");
        theirs.wait_field(&format!("{main}/image"), "app:1");
        theirs.wait_field(&format!("{main}/env"), Value::Null);
    }
    bundle.delete_and_wait();
    expected["template"]["spec"]["containers"][0]["image"] = "app:2".into();
    assert_eq!(theirs.field("/spec"), expected);
}

#[test]
fn a_port_that_the_server_picks_is_undone_too() {
    let t = shared_cluster!();
    t.apply("{apiVersion: v1, kind: Service, metadata: {name: theirs}, spec: {type: NodePort, ports: [{name: a, port: 1}]}}");
    let theirs = t.object("Service theirs");
    let before = theirs.field("/spec");
    let change = "spec: {ports: [{name: a, port: 1}, {name: b, port: 2}]}";
    let bundle = t.bundle_with("app", &patch("Service", "theirs", change), &[]);
    bundle.wait_ready();
    assert!(theirs.field("/spec/ports/1/nodePort").is_number());
    bundle.delete_and_wait();
    assert_eq!(theirs.field("/spec"), before);
}

#[test]
fn whoever_can_write_only_the_object_cannot_choose_what_comes_back() {
    let t = shared_cluster!();
    t.apply(&config_map("theirs", "a: one"));
    let theirs = t.object("ConfigMap theirs");
    let bundle = t.bundle_with("app", &of_data("a: ours"), &[]);
    bundle.wait_ready();
    let annotations = theirs.field("/metadata/annotations").to_string();
    assert!(annotations.contains("one"));
    let forged = annotations.replace("one", "forged").replace(r#"serial\":"#, r#"serial\":9"#);
    assert!(forged.contains(":9"));
    theirs.patch(&format!("metadata: {{annotations: {forged}}}"));
    bundle.delete_and_wait();
    assert_eq!(theirs.field("/data/a"), "one");
}

#[test]
fn the_earlier_values_outlast_a_tool_that_replaces_the_annotations() {
    let t = own_cluster!();
    let operator = t.start_operator();
    t.apply(&config_map("theirs", "a: one"));
    let theirs = t.object("ConfigMap theirs");
    let bundle = t.bundle_with("app", &of_data("a: ours"), &[]);
    bundle.wait_ready();
    let old = theirs.field("/metadata/annotations");
    theirs.patch("metadata: {annotations: null}");
    theirs.wait_field("/metadata/annotations", old.clone());

    theirs.patch_as("controller", "data: {a: two}");
    theirs.wait_field("/data/a", "ours");
    bundle.set_with(&of_data("a: ours, b: ours"), &[]);
    bundle.wait_ready();
    operator.kill();
    theirs.patch(&format!("metadata: {{annotations: {old}}}"));
    bundle.delete();
    let _operator = t.start_operator();
    bundle.wait_gone();
    assert_eq!(theirs.field("/data"), json!({"a": "two"}));
    assert_eq!(t.kubectl("get secrets -o name -n $NS", "").trim(), "");
}

#[test]
fn the_value_of_a_patch_that_has_lost_its_annotation_is_neither_overruled_nor_taken_for_an_earlier_one() {
    let t = shared_cluster!();
    t.apply(&config_map("theirs", "a: one, both: two"));
    let theirs = t.object("ConfigMap theirs");
    let first = t.bundle_with("first", &of_data("a: x, both: x"), &[]);
    first.wait_ready();
    first.patch("spec: {suspend: true}");
    first.wait_ready();
    theirs.patch("metadata: {annotations: null}");
    let rival = t.bundle_with("rival", &of_data("both: other"), &[]);
    rival.wait_stalled("OwnedByOther");
    rival.delete_and_wait();
    let second = t.bundle_with("second", &of_data("both: x"), &[]);
    second.wait_ready();

    first.set_with(&format!("{{suspend: false, {}}}", of_data("a: x")), &[]);
    first.wait_ready();
    first.delete_and_wait();
    second.delete_and_wait();
    assert_eq!(theirs.field("/data"), json!({"a": "one", "both": "two"}));
}

#[test]
fn a_bundle_can_drop_a_field_that_it_shares_with_one_that_has_lost_its_annotation() {
    let t = shared_cluster!();
    t.apply(&config_map("theirs", "b: one, both: two"));
    let theirs = t.object("ConfigMap theirs");
    let first = t.bundle_with("first", &of_data("both: x"), &[]);
    first.wait_ready();
    let second = t.bundle_with("second", &of_data("b: x, both: x"), &[]);
    second.wait_ready();
    first.patch("spec: {suspend: true}");
    first.wait_ready();
    theirs.patch("metadata: {annotations: null}");

    second.set_with(&of_data("b: z"), &[]);
    second.wait_ready();
    assert_eq!(theirs.field("/data/b"), "z");
    first.delete_and_wait();
    second.delete_and_wait();
    assert_eq!(theirs.field("/data"), json!({"b": "one", "both": "two"}));
}

#[test]
fn what_the_owner_applies_stays_even_if_it_is_the_value_of_the_patch() {
    let t = shared_cluster!();
    let apply = |data| {
        t.kubectl(
            "apply --server-side --force-conflicts --field-manager owner -n $NS -f -",
            &config_map("theirs", data),
        )
    };
    apply("a: one, same: ours");
    let theirs = t.object("ConfigMap theirs");
    let bundle = t.bundle_with("app", &of_data("a: ours, b: ours, c: ours, same: ours"), &[]);
    bundle.wait_ready();
    apply("a: ours, b: ours, same: two");
    theirs.wait_field("/data/same", "ours");
    bundle.delete_and_wait();
    assert_eq!(theirs.field("/data"), json!({"a": "ours", "b": "ours", "same": "two"}));
}

#[test]
fn a_bundle_can_go_back_to_having_only_patches() {
    let t = shared_cluster!();
    t.apply(&config_map("theirs", "a: one"));
    let bundle = t.bundle_of("app", &t.yaml(&of_data("a: ours")));
    bundle.wait_ready();
    bundle.set_manifests(&[&config_map("own", "")]);
    bundle.wait_ready();
    t.kubectl(r#"patch mb app -n $NS --type merge -p {"spec":{"manifests":null}}"#, "");
    bundle.wait_ready();
    assert!(!t.object("ConfigMap own").exists());
}

#[test]
fn an_edit_that_was_never_applied_keeps_an_object_that_it_moves_to_the_patches() {
    let t = own_cluster!();
    let operator = t.start_operator();
    let bundle = t.bundle("app", &[&config_map("theirs", "a: one")]);
    bundle.wait_ready();
    operator.kill();
    bundle.set_with(&of_data("a: two"), &[]);
    bundle.delete();
    let _operator = t.start_operator();
    bundle.wait_gone();
    t.object("ConfigMap theirs").assert_released();
}
