//! A bundle that sleeps does all that it would do awake.

use crate::support::*;

fn wait_asleep(operator: &Operator, count: usize) {
    wait_until("the bundles to sleep", || {
        operator.metric("bundle_operator_sleeping_bundles", &[]) == Some(count as f64)
    });
}

#[test]
fn drift_an_edit_a_source_and_a_deletion_each_wake_a_bundle_and_other_changes_do_not() {
    let t = own_cluster!();
    let operator = t.start_operator();
    let own = |name: &str, colour: &str| config_map(name, &format!("colour: {colour}"));
    let facts = |colour: &str| config_map("facts", &format!("colour: {colour}"));
    t.apply(&facts("red"));
    let [drifted, lost, edited, deleted, touched] =
        ["drifted", "lost", "edited", "deleted", "touched"].map(|name| t.bundle(name, &[&own(name, "red")]));
    let values = "values: [{name: A, configMap: {name: facts, key: colour}}]";
    let sourced = t.bundle_with("sourced", values, &[&own("sourced", "'${A}'")]);
    wait_asleep(&operator, 6);
    let audit = t.audit();

    t.object("ConfigMap touched").patch("metadata: {annotations: {seen: now}}");
    t.object("ConfigMap drifted").patch("data: {colour: blue}");
    t.object("ConfigMap lost").delete();
    edited.set_manifests(&[&own("edited", "blue")]);
    t.apply(&facts("blue"));
    deleted.delete_and_wait();

    for (name, colour) in [("drifted", "red"), ("lost", "red"), ("edited", "blue"), ("sourced", "blue")] {
        t.object(&format!("ConfigMap {name}")).wait_field("/data/colour", colour);
    }
    assert!(!t.object("ConfigMap deleted").exists());
    for bundle in [drifted, lost, edited, sourced, touched] {
        bundle.wait_ready();
    }
    assert!(audit.requests().iter().all(|request| !request.uri.contains("touched")));
}

#[test]
fn a_sleeping_bundle_still_gives_up_a_field_that_it_ignores_and_defends_the_others() {
    let t = own_cluster!();
    let operator = t.start_operator();
    let shared = |data: &str| config_map("shared", data);
    t.bundle_with(
        "first",
        "overrides: [{target: {}, ignoreFields: [/data/size]}]",
        &[&shared("size: small, colour: red")],
    );
    wait_asleep(&operator, 1);

    let second = t.bundle("second", &[&shared("size: large, colour: red")]);
    second.wait_ready();
    second.set_manifests(&[&shared("size: large, colour: blue")]);
    second.wait_stalled("OwnedByOther");
    assert_eq!(t.object("ConfigMap shared").field("/data/colour"), "red");
}

#[test]
fn an_outage_takes_ready_from_no_sleeping_bundle_and_what_it_has_hidden_is_repaired() {
    let t = own_cluster!();
    let proxy = t.proxy();
    let operator = t.start_operator_with(&[("KUBECONFIG", &proxy.kubeconfig)]);
    let quiet = t.bundle("quiet", &[&config_map("quiet", ""), &secret("quiet", "password: example")]);
    t.bundle("drifted", &[&config_map("drifted", "colour: red")]);
    wait_asleep(&operator, 2);
    let audit = t.audit();

    proxy.set_rule(|_, _| Some(Fault::Refuse(503)));
    proxy.drop_connections();
    wait_until("the watches to fail", || {
        operator.metric("bundle_operator_failing_watches", &["of=\"kinds\""]) == Some(2.0)
    });
    t.object("ConfigMap drifted").patch("data: {colour: blue}");
    proxy.set_rule(|_, _| None);

    t.object("ConfigMap drifted").wait_field("/data/colour", "red");
    wait_until("the watches to work", || {
        operator.metric("bundle_operator_failing_watches", &["of=\"kinds\""]) == Some(0.0)
    });
    t.wait_quiet(std::time::Duration::from_secs(2));
    assert!(quiet.status().is("Ready") && audit.writes_to("manifestbundles", "quiet").is_empty());
}

#[test]
fn a_bundle_that_has_slept_still_only_reports_a_deleted_secret_and_keeps_its_dependencies_met() {
    let t = own_cluster!();
    let operator = t.start_operator();
    let reporting = t.bundle_with("reporting", "driftPolicy: Report", &[&secret("login", "password: example")]);
    let base = t.bundle("base", &[&config_map("base", "")]);
    let settings = config_map("settings", "colour: red");
    let app = t.bundle_with("app", "dependsOn: [{name: base}]", &[&settings]);
    wait_asleep(&operator, 3);

    t.object("Secret login").delete();
    reporting.wait_entry("Secret login", "Pending/Drifted");
    assert!(!t.object("Secret login").exists());

    base.set_manifests(&[&invalid("base")]);
    base.wait_stalled("Rejected");
    app.set_with("{dependsOn: [{name: base}], progressDeadline: 20m}", &[&settings]);
    app.wait_ready();
}

#[test]
fn a_paused_deployment_and_delete_hooks_keep_a_bundle_awake() {
    let t = own_cluster!();
    let operator = t.start_operator();
    let hook = "{apiVersion: v1, kind: ConfigMap, metadata: {name: farewell, annotations: {helm.sh/hook: pre-delete}}}";
    t.bundle("hooked", &[hook, &config_map("hooked", "")]).wait_ready();
    let spec = "overrides: [{target: {}, readyWhen: [create]}]";
    t.bundle_with("paused", spec, &[&deployment("web")]).wait_ready();
    t.object("Deployment web").patch("metadata: {annotations: {manifestbundle.dev/paused: 'true'}}");
    t.bundle("plain", &[&config_map("plain", "")]).wait_ready();
    t.wait_quiet(seconds(5));

    wait_asleep(&operator, 1);
    stays_true(seconds(5), "only one sleeps", || operator.metric("bundle_operator_sleeping_bundles", &[]) == Some(1.0));
}
