//! What leaves a bundle leaves the cluster, and nothing else does.

use crate::support::*;

#[test]
fn an_object_that_leaves_is_deleted_and_only_an_explicit_empty_list_prunes_all() {
    let t = shared_cluster!();
    let bundle = t.bundle("app", &[&config_map("stays", ""), &config_map("leaves", "")]);
    bundle.wait_ready();

    bundle.set_manifests(&[&config_map("stays", "")]);
    assert_eq!(bundle.wait_ready().objects.len(), 1);
    assert!(!t.object("ConfigMap leaves").exists());

    for nothing in ["null", "['']", "['# rendered to nothing']"] {
        bundle.patch(&format!("spec: {{manifests: {nothing}}}"));
        assert_names(&bundle.wait_stalled("InvalidManifests").message(), &["manifests"]);
    }
    stays_true(PAST_THE_GRACE, "nothing is pruned", || t.object("ConfigMap stays").exists());

    bundle.set_manifests(&[]);
    assert_eq!(bundle.wait_ready().ready, "0/0");
    assert!(!t.object("ConfigMap stays").exists());
}

#[test]
fn quick_edits_leave_no_orphan() {
    let t = shared_cluster!();
    let bundle = t.bundle("app", &[&config_map("base", "")]);
    bundle.wait_ready();

    // Every other edit waits for its object, so that some are cut short and some are not.
    for round in 0..20 {
        let name = format!("brief-{round}");
        bundle.set_manifests(&[&config_map("base", ""), &config_map(&name, "")]);
        if round % 2 == 0 {
            t.object(&format!("ConfigMap {name}")).wait_exists();
        }
    }
    bundle.set_manifests(&[&config_map("base", "")]);

    bundle.wait_ready();
    assert_eq!(t.managed_config_maps(), ["base"]);
}

#[test]
fn an_object_created_just_before_a_crash_is_pruned_by_the_next_operator() {
    let t = own_cluster!();
    let proxy = t.proxy();
    let operator = t.start_operator_with(&[("KUBECONFIG", &proxy.kubeconfig)]);
    let bundle = t.bundle("app", &[&config_map("base", "")]);
    bundle.wait_ready();

    // The API server creates both objects, but the operator never hears that it did.
    proxy.set_rule(|method, path| (method == "PATCH" && path.contains("/configmaps/")).then_some(Fault::WithholdReply));
    bundle.set_manifests(&[&config_map("base", ""), &config_map("brief", ""), &config_map("lasting", "")]);
    t.object("ConfigMap brief").wait_exists();
    t.object("ConfigMap lasting").wait_exists();
    operator.kill();
    bundle.set_manifests(&[&config_map("base", ""), &config_map("lasting", "")]);

    let _operator = t.start_operator();
    let status = bundle.wait_ready();
    assert_eq!(t.managed_config_maps(), ["base", "lasting"]);
    assert!(!status.entry("ConfigMap lasting").unwrap().adopted);
}

#[test]
fn a_delete_that_a_webhook_denies_stays_in_the_inventory_and_is_retried() {
    let t = shared_cluster!();
    let mut webhook = t.webhook();
    webhook.up();
    let bundle = t.bundle("app", &[&config_map("base", ""), &denied(&config_map("guarded", ""), "still in use")]);
    bundle.wait_ready();
    let mut guard = webhook.configuration("/validate", "configmaps");
    guard["webhooks"][0]["rules"][0]["operations"] = json!(["CREATE", "DELETE"]);
    webhook.install(&guard);

    bundle.set_manifests(&[&config_map("base", "")]);
    bundle.wait_entry_naming("ConfigMap guarded", "Deleting", &["still in use"]);
    assert!(!bundle.status().is("Ready"));

    t.object("ValidatingWebhookConfiguration $NS").delete();
    assert_eq!(bundle.wait_ready().objects.len(), 1);
    assert!(!t.object("ConfigMap guarded").exists());
}

#[test]
fn a_change_of_api_version_is_the_same_object() {
    let t = shared_cluster!();
    let old = with(&widget("first", "size: 1"), "apiVersion: $NS.example.com/v1beta1");
    let bundle = t.bundle("app", &[&old, &widget_crd()]);
    bundle.wait_ready();
    let (uid, audit) = (t.object("Widget first").uid(), t.audit());

    bundle.set_manifests(&[&widget("first", "size: 2"), &widget_crd()]);

    let status = bundle.wait_ready();
    assert_eq!(status.objects.len(), 2);
    assert_eq!(status.entry("Widget first").unwrap().api_version, t.render("$NS.example.com/v1"));
    assert_eq!(t.object("Widget first").uid(), uid);
    audit.assert_no_deletes();
}

#[test]
fn nothing_is_pruned_until_the_new_content_is_applied_or_prune_at_says_so() {
    let t = shared_cluster!();
    // Node ports are picked at random only from above this one.
    let service = |name| {
        format!(
            "{{apiVersion: v1, kind: Service, metadata: {{name: {name}}}, spec: {{type: NodePort, ports: [{{port: 80, nodePort: 30001}}]}}}}"
        )
    };
    let bundle = t.bundle("app", &[&service("old")]);
    bundle.wait_ready();

    bundle.set_manifests(&[&service("new")]);
    bundle.wait_entry_naming("Service new", "Failed/Rejected", &["30001"]);
    bundle.wait_entry("Service old", "Deleting/PruneHeld");
    bundle.wait_status("to name the held prune", |status| status.message().contains("prune-at"));
    bundle.reconcile();
    stays_true(PAST_THE_GRACE, "the old Service is held", || t.object("Service old").exists());

    bundle.patch("metadata: {annotations: {manifestbundle.dev/prune-at: now}}");
    bundle.wait_ready();
    assert!(!t.object("Service old").exists());
}

#[test]
fn a_departing_webhook_that_blocks_the_new_content_goes_at_once() {
    let t = shared_cluster!();
    let mut webhook = t.webhook();
    webhook.up();
    let configuration = webhook.configuration("/validate", "configmaps").to_string();
    let bundle = t.bundle("app", &[&configuration, &config_map("settings", "colour: red")]);
    bundle.wait_ready();

    webhook.down();
    bundle.set_manifests(&[&config_map("settings", "colour: blue")]);

    bundle.wait_ready();
    assert!(!t.object("ValidatingWebhookConfiguration $NS").exists());
}

#[test]
fn objects_that_another_controller_copied_our_marks_onto_are_never_pruned() {
    let t = shared_cluster!();
    let bundle = t.bundle("app", &[&config_map("original", "")]);
    bundle.wait_ready();
    let original = t.object("ConfigMap original").field("/metadata");
    let metadata = json!({"name": "copy", "labels": original["labels"], "annotations": original["annotations"]});
    t.apply_as("replicator", &json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}));

    bundle.set_manifests(&[]);
    bundle.wait_ready();
    bundle.delete_and_wait();

    assert_eq!(t.managed_config_maps(), ["copy"]);
}

#[test]
fn an_object_that_someone_else_made_under_the_same_name_is_not_pruned() {
    let t = shared_cluster!();
    let bundle = t.bundle("app", &[&config_map("settings", "")]);
    bundle.wait_ready();
    bundle.patch("spec: {suspend: true}");
    bundle.wait_status("to be suspended", |status| status.message().contains("suspended"));
    t.object("ConfigMap settings").delete();
    t.apply(&config_map("settings", "owner: someone"));

    bundle.set_with("suspend: false", &[]);

    assert!(bundle.wait_ready().objects.is_empty());
    assert_eq!(t.object("ConfigMap settings").field("/data/owner"), "someone");
}

#[test]
fn with_pruning_off_an_object_that_leaves_is_released_whole() {
    let t = shared_cluster!();
    let bundle = t.bundle_with("app", "prune: false", &[&config_map("leaves", "colour: red")]);
    bundle.wait_ready();

    bundle.set_manifests(&[]);

    assert!(bundle.wait_ready().objects.is_empty());
    t.object("ConfigMap leaves").assert_released();
    assert_eq!(t.object("ConfigMap leaves").field("/data/colour"), "red");
}

#[test]
fn one_object_under_two_api_groups_is_not_pruned_when_the_group_changes() {
    let t = shared_cluster!();
    let [event, alias] = event_in_both_groups();
    let bundle = t.bundle("app", &[&event]);
    bundle.wait_ready();
    let audit = t.audit();

    bundle.set_manifests(&[&alias]);
    assert_eq!(bundle.wait_ready().objects.len(), 1);
    audit.assert_no_deletes();
}
