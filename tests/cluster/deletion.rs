//! Deleting a bundle, and deleting what a bundle stands on.

use crate::support::*;

#[test]
fn custom_resources_go_before_their_operator_and_a_stuck_finalizer_is_named() {
    let t = shared_cluster!();
    let spec = "overrides: [{target: {}, keep: false, readyWhen: [create]}]";
    let manifests =
        [widget_crd(), service_account("controller"), deployment("controller"), finalized(&widget("db", ""))];
    let bundle = t.bundle_with("addon", spec, &each(&manifests));
    bundle.wait_ready();
    let audit = t.audit();

    bundle.delete();
    bundle.wait_entry_naming("Widget db", "Deleting", &["example.com/cleanup"]);
    bundle.wait_status("to name the finalizer", |status| status.message().contains("example.com/cleanup"));
    stays_true(seconds(2), "only the Widget is deleted", || audit.deletes().iter().all(|delete| delete.name == "db"));

    t.object("Widget db").patch("metadata: {finalizers: null}");
    bundle.wait_gone();
    let mut order: Vec<_> = audit.deletes().into_iter().map(|delete| delete.resource).collect();
    order.dedup();
    assert_eq!(order[..2], ["widgets", "deployments"]);
    assert!(!t.object("ServiceAccount controller").exists());
    assert!(!t.object("CustomResourceDefinition widgets.$NS.example.com").exists());
}

#[test]
fn the_orphan_policy_leaves_every_object_whole_and_unmarked() {
    let t = shared_cluster!();
    let bundle = t.bundle_with(
        "app",
        "deletionPolicy: Orphan",
        &[&config_map("settings", "colour: red"), &secret("key", "a: b")],
    );
    bundle.wait_ready();

    bundle.delete_and_wait();

    t.object("ConfigMap settings").assert_released();
    t.object("Secret key").assert_released();
    assert_eq!(t.object("ConfigMap settings").field("/data/colour"), "red");
    assert_eq!(t.object("Secret key").field("/metadata/annotations"), Value::Null);
}

#[test]
fn an_object_whose_kind_is_gone_counts_as_deleted() {
    let t = shared_cluster!();
    t.apply(&widget_crd());
    let bundle = t.bundle("app", &[&widget("first", ""), &config_map("settings", "")]);
    bundle.wait_ready();
    t.object("CustomResourceDefinition widgets.$NS.example.com").delete();
    bundle.wait_entry("Widget first", "Pending/KindNotServed");

    bundle.delete_and_wait();

    assert!(!t.object("ConfigMap settings").exists());
}

#[test]
fn an_object_recorded_at_a_version_that_is_no_longer_served_is_still_deleted() {
    let t = shared_cluster!();
    let mut definition = crd("Widget", "widgets");
    t.apply(&definition.to_string());
    let bundle = t.bundle("app", &[&with(&widget("first", ""), "apiVersion: $NS.example.com/v1beta1")]);
    bundle.wait_ready();
    definition["spec"]["versions"][1]["served"] = false.into();
    t.apply(&definition.to_string());

    bundle.delete_and_wait();

    assert!(!t.object("Widget first").exists());
}

#[test]
fn a_bundle_is_deleted_while_it_waits_is_suspended_or_is_invalid() {
    let t = shared_cluster!();
    let cases = [
        (
            "waiting",
            "{manifests: ['{apiVersion: $NS.example.com/v1, kind: Widget, metadata: {name: a}}']}",
            "KindNotServed",
        ),
        ("suspended", "{suspend: true, manifests: []}", "Suspended"),
        ("invalid", "{manifests: ['{']}", "InvalidManifests"),
    ];
    let bundles = cases.map(|(name, spec, reason)| {
        let bundle = t.bundle(name, &[&config_map(name, "")]);
        bundle.wait_ready();
        bundle.patch(&format!("spec: {spec}"));
        bundle.wait_not_ready(reason);
        bundle.delete();
        bundle
    });

    bundles.iter().for_each(|bundle| bundle.wait_gone());
    assert_eq!(t.managed_config_maps(), [""; 0]);
}

#[test]
fn a_bundle_waits_for_dependants_that_are_also_being_deleted() {
    let t = shared_cluster!();
    let base = t.bundle("base", &[&config_map("base", "")]);
    let app = t.bundle_with("app", "dependsOn: [{name: base}]", &[&finalized(&config_map("app", ""))]);
    app.wait_ready();

    base.delete();
    app.delete();
    app.wait_entry_naming("ConfigMap app", "Deleting", &["example.com/cleanup"]);
    stays_true(PAST_THE_GRACE, "the base is still there", || t.object("ConfigMap base").exists());

    t.object("ConfigMap app").patch("metadata: {finalizers: null}");
    base.wait_gone();
    assert!(!t.object("ConfigMap base").exists());
}

#[test]
fn deleting_a_bundles_namespace_deletes_nothing_outside_it_and_does_not_hang() {
    let t = shared_cluster!();
    t.apply(&namespace("$NS-apps"));
    let manifests = [in_namespace(&config_map("outside", ""), "$NS-apps"), config_map("inside", "")];
    t.bundle("app", &each(&manifests)).wait_ready();
    let audit = t.audit();

    t.object("Namespace $NS").delete();

    t.object("Namespace $NS").wait_gone();
    audit.assert_no_deletes();
    t.object("ConfigMap $NS-apps/outside").assert_released();
}

#[test]
fn deleting_our_own_crd_deletes_no_managed_object_and_does_not_hang() {
    let t = own_cluster!();
    let _operator = t.start_operator();
    t.bundle("app", &[&config_map("settings", "colour: red"), &widget("first", ""), &widget_crd()]).wait_ready();
    let audit = t.audit();
    let ours = t.object("CustomResourceDefinition manifestbundles.manifestbundle.dev");

    ours.delete();

    ours.wait_gone();
    audit.assert_no_deletes();
    t.object("ConfigMap settings").assert_released();
    t.object("Widget first").assert_released();

    // The same operator takes up its work again when the CRD is back.
    t.apply(&std::fs::read_to_string(isolation::CRD).unwrap());
    wait_until("bundles to be served", || t.try_kubectl("get mb", b"").is_ok());
    t.bundle("again", &[&config_map("settings", "colour: blue")]).wait_ready();
}

#[test]
fn deleting_with_cascade_orphan_releases_everything_even_if_the_operator_is_down() {
    let t = own_cluster!();
    let operator = t.start_operator();
    let [seen, missed, ordinary] = ["seen", "missed", "ordinary"].map(|name| t.bundle(name, &[&config_map(name, "")]));
    let markers = || t.list("/apis/coordination.k8s.io/v1/namespaces/$NS/leases").len();
    for bundle in [&seen, &missed, &ordinary] {
        bundle.wait_ready();
    }
    wait_until("each bundle to have its marker", || markers() == 3);

    t.kubectl("delete manifestbundle seen --cascade=orphan --wait=false", "");
    seen.wait_gone();
    operator.kill();
    t.kubectl("delete manifestbundle missed --cascade=orphan --wait=false", "");
    missed.wait_field("/metadata/finalizers", json!(["manifestbundle.dev/cleanup"]));
    ordinary.delete();
    let _operator = t.start_operator();

    missed.wait_gone();
    ordinary.wait_gone();
    t.object("ConfigMap seen").assert_released();
    t.object("ConfigMap missed").assert_released();
    assert!(!t.object("ConfigMap ordinary").exists());
    wait_until("no marker to be left", || markers() == 0);
}

#[test]
fn a_bundles_own_webhook_goes_first_once_waiting_for_it_has_not_helped() {
    let t = shared_cluster!();
    let mut webhook = t.webhook();
    webhook.up();
    let mut configuration = webhook.configuration("/validate", "*");
    configuration["webhooks"][0]["rules"][0]["operations"] = json!(["*"]);
    let manifests = [widget_crd(), configuration.to_string(), widget("first", "")];
    let bundle = t.bundle_with("app", "progressDeadline: 20s", &each(&manifests));
    bundle.wait_ready();

    webhook.down();
    bundle.delete();
    bundle.wait_entry("Widget first", "Deleting/WebhookUnavailable");
    bundle.wait_gone();
    assert!(!t.object("Widget first").exists());
}
