use crate::support::*;

#[test]
fn delete_shows_the_hooks_the_order_and_how_to_remove_the_rest_and_can_leave_the_hooks_out() {
    let t = shared_cluster!();
    let mut manifests = numbered("many", 30);
    manifests.extend([helm_hook(&job("backup", "app:1"), "pre-delete"), widget_crd(), widget("first", "")]);
    t.bundle("app", &each(&manifests)).wait_ready();

    let run = t.plugin("delete app --yes --wait=false", "").exits(0);
    let at = |words: &str| run.stdout.find(words).unwrap_or_else(|| panic!("no {words:?} in {run:?}"));
    assert!(at("backup: pre-delete hook") < at("/first") && at("/first") < at("/many0"));
    assert!(at("kept by default") < at("kubectl delete ") && !run.stdout.contains("many29"), "{run:?}");

    t.end_job("backup", "Failed");
    t.existing_bundle("app").wait_stalled("BackoffLimitExceeded");
    t.plugin("delete app --no-hooks", "").exits(0);
    t.kubectl(run.stdout[at("kubectl delete ") + "kubectl ".len()..].lines().next().unwrap(), "");
    assert!(!t.object("CustomResourceDefinition widgets.$NS.example.com").exists());
}

#[test]
fn delete_says_what_goes_and_what_stays_asks_and_follows() {
    let t = shared_cluster!();
    let held = with(&config_map("held", ""), "metadata: {finalizers: [example.com/hold]}");
    t.bundle_with("app", "prune: false", &[&held, &claim("data"), &config_map("shared", "")]);
    t.existing_bundle("app").wait_entry("ConfigMap held", "Ready");
    t.bundle("other", &[&config_map("shared", "")]).wait_ready();
    t.bundle_with("later", "dependsOn: [{name: app}]", &[&config_map("later", "")]);

    // It lists an object, and may not take it.
    t.apply(&namespace("$NS-tenant"));
    t.bundle("$NS-tenant/app", &[&in_namespace(&held, "$NS")]).wait_stalled("Forbidden");

    let run = t.plugin("delete app", "n\n").exits(1);
    run.says(&[
        "delete 1 object",
        "/held",
        "leave in the cluster 2 objects",
        "/data",
        "stays with the bundle",
        "/later",
    ]);
    assert!(t.existing_bundle("app").field("/metadata/deletionTimestamp").is_null());

    t.plugin("delete app --wait=false", "y\n").exits(0);
    t.existing_bundle("app").wait_entry("ConfigMap held", "Deleting/Terminating");
    t.plugin("delete app --timeout 1s", "").exits(1).says(&["example.com/hold", "the deletion goes on"]);
    t.object("ConfigMap held").patch("metadata: {finalizers: null}");
    t.existing_bundle("app").wait_gone();
    assert!(t.object("PersistentVolumeClaim data").exists() && t.object("ConfigMap shared").exists());

    t.existing_bundle("other").patch("spec: {deletionPolicy: Orphan}");
    t.plugin("delete other --yes", "").exits(0).says(&["Orphan", "other deleted"]).never_says(&["will delete"]);
    assert!(!t.existing_bundle("other").exists());
}
