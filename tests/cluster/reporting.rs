//! What kubectl and other tools see of a bundle.

use crate::support::*;

#[test]
fn a_new_bundle_has_its_defaults_and_does_not_look_ready() {
    let t = shared_cluster!();
    let bundle =
        "{apiVersion: manifestbundle.dev/v1alpha1, kind: ManifestBundle, metadata: {name: new}, spec: {manifests: []}}";

    let created = t.apply_as("tester", &t.yaml(bundle));

    assert_eq!(created["status"], json!({"observedGeneration": -1}));
    let defaults = "{manifests: [], prune: true, deletionPolicy: Delete, suspend: false, progressDeadline: 10m}";
    assert_eq!(created["spec"], t.yaml(defaults));
}

#[test]
fn whoever_applied_a_label_or_annotation_can_take_it_off_after_status_has_been_written() {
    let t = shared_cluster!();
    let plain = json!({
        "apiVersion": "manifestbundle.dev/v1alpha1", "kind": "ManifestBundle", "metadata": {"name": "app"},
        "spec": {"manifests": [config_map("settings", "")]},
    });
    let marked = with(&plain.to_string(), "metadata: {labels: {team: a}, annotations: {note: b}}");
    t.apply_as("tester", &t.yaml(&marked));
    t.existing_bundle("app").wait_ready();

    let metadata = t.apply_as("tester", &plain)["metadata"].take();

    assert_eq!([&metadata["labels"], &metadata["annotations"]], [&Value::Null; 2]);
    assert_eq!(metadata["finalizers"], json!(["manifestbundle.dev/cleanup"]));
}

#[test]
fn a_bundle_that_is_replaced_by_one_with_a_missing_source_still_deletes_its_objects() {
    let t = shared_cluster!();
    let bundle = t.bundle("app", &[&config_map("settings", "")]);
    bundle.wait_ready();

    let replacement = "{apiVersion: manifestbundle.dev/v1alpha1, kind: ManifestBundle, metadata: {name: app},
                        spec: {manifestsFrom: [{configMap: {name: missing}}]}}";
    eventually("a replace that no status write overtakes", || {
        t.try_kubectl("replace --namespace $NS -f -", t.yaml(replacement).to_string().as_bytes()).ok()
    });

    bundle.wait_field("/metadata/finalizers", json!(["manifestbundle.dev/cleanup"]));
    bundle.delete_and_wait();
    assert!(!t.object("ConfigMap settings").exists());
}

#[test]
fn the_api_server_refuses_a_spec_that_makes_no_sense() {
    let t = shared_cluster!();
    let bundle = t.bundle("app", &[]);
    for spec in [
        "deletionPolicy: Shred",
        "progressDeadline: soon",
        "targetNamespace: Not_A_Name",
        "manifestsFrom: [{}]",
        "manifestsFrom: [{configMap: {name: a}, secret: {name: b}}]",
        "manifestsFrom: [{configMap: {name: a, key: b}, sha256: short}]",
    ] {
        let reply = t.try_request("PATCH", &bundle.path, &json!({"spec": t.yaml(spec)}));
        assert_eq!(reply.expect_err(spec).code, 422, "{spec}");
    }
}

#[test]
fn kubectl_shows_the_root_cause_and_can_wait_for_ready() {
    let t = shared_cluster!();
    let bundle = t.bundle("app", &[&config_map("settings", ""), &widget("first", "")]);
    bundle.wait_entry("ConfigMap settings", "Ready");
    bundle.wait_not_ready("KindNotServed");

    let table = t.kubectl("get mb", "");
    let rows: Vec<Vec<_>> = table.lines().map(|row| row.split_whitespace().collect()).collect();
    assert_eq!(rows[0], ["NAME", "READY", "OBJECTS", "STATUS", "AGE"]);
    assert_eq!(rows[1][..3], ["app", "False", "1/2"]);
    assert_names(&table, &["Widget"]);

    t.apply(&widget_crd());
    t.kubectl("wait mb/app --for=condition=Ready --timeout=2m", "");
    let conditions = bundle.status().conditions;
    let mut seen: Vec<_> = conditions.iter().map(|it| (&*it.r#type, &*it.status, it.observed_generation)).collect();
    seen.sort_unstable();
    assert_eq!(seen, [("Ready", "True", 1), ("Reconciling", "False", 1), ("Stalled", "False", 1)]);
}

#[test]
fn bundles_and_objects_carry_the_stored_marks() {
    let t = shared_cluster!();
    let long_name = "n".repeat(200);
    let bundle = t.bundle("app", &[&config_map("settings", "colour: red")]);
    t.bundle(&long_name, &[&config_map("other", "colour: red")]).wait_ready();
    let entry = bundle.wait_entry("ConfigMap settings", "Ready");

    let settings = t.object("ConfigMap settings");
    assert_eq!(settings.managers(), [t.render("manifestbundle.dev/$NS/app")]);
    assert_eq!(settings.field("/metadata/labels"), json!({"manifestbundle.dev/managed": "true"}));
    assert_eq!(bundle.field("/metadata/finalizers"), json!(["manifestbundle.dev/cleanup"]));
    assert_eq!(entry.uid, settings.uid());
    assert!(!entry.digest.is_empty() && !entry.keep && !entry.adopted, "{entry:?}");
    assert_eq!(t.object("ConfigMap other").managers()[0].len(), 128);
}

#[test]
fn changes_of_state_are_events() {
    let t = shared_cluster!();
    let bundle = t.bundle("app", &[&with(&config_map("settings", ""), "dtaa: {}")]);
    assert_eq!(bundle.wait_event("Rejected", "settings")["type"], "Warning");

    bundle.set_manifests(&[&config_map("settings", "")]);
    assert_eq!(bundle.wait_event("Ready", "")["type"], "Normal");
}

#[test]
fn history_has_each_content_with_its_manager_and_its_outcome() {
    let t = shared_cluster!();
    let bundle = t.bundle("app", &[&config_map("settings", "")]);
    bundle.wait_ready();
    t.kubectl(r#"patch mb app --type merge -p {"spec":{"manifests":["["]}}"#, "");
    bundle.wait_stalled("InvalidManifests");
    bundle.set_manifests(&[&widget("unserved", "")]);
    bundle.wait_not_ready("KindNotServed");

    let history = bundle.field("/status/history");
    let summary =
        |it: &Value| json!([it["generation"], it["outcome"], it["digest"].is_string(), it["readyAt"].is_string()]);
    let expected = json!([[1, "Ready", true, true], [2, "Invalid", false, false], [3, "Progressing", true, false]]);
    assert_eq!(items(&history).iter().map(summary).collect::<Value>(), expected);
    assert_eq!(history[1]["manager"], "kubectl-patch");
}
