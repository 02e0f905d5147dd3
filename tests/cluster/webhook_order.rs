//! A bundle that brings its own webhook: nothing slips in ahead of it, and it never locks itself out.

use crate::support::*;

fn backend(webhook: &Webhook) -> [String; 2] {
    [deployment("webhook"), webhook.service("{app: webhook}")]
}

#[test]
fn a_fail_closed_pod_webhook_does_not_block_its_own_deployment() {
    let t = shared_cluster!();
    let mut webhook = t.webhook();
    let [server, service] = backend(&webhook);
    let configuration = webhook.configuration("/default", "pods").to_string();
    let bundle = t.bundle("injector", &[&configuration, &deployment("web"), &service, &server]);

    bundle.wait_entry("Deployment webhook", "Progressing");
    webhook.up_as_pod("app=webhook");
    t.report_pods_ready("app=web");

    bundle.wait_ready();
    let pods = t.list("/api/v1/namespaces/$NS/pods?labelSelector=app=web");
    assert_eq!(pods[0]["metadata"]["labels"]["defaulted"], "true");
}

#[test]
fn an_object_never_slips_in_ahead_of_a_webhook_that_denies_it() {
    let t = shared_cluster!();
    let mut webhook = t.webhook();
    webhook.up();
    t.apply(&widget_crd());
    let configuration = webhook.configuration("/validate", "*").to_string();

    let bundle = t.bundle("policy", &[&denied(&widget("bad", ""), "not allowed"), &widget("good", ""), &configuration]);

    bundle.wait_entry_naming("Widget bad", "Failed/Rejected", &["not allowed"]);
    bundle.wait_entry("Widget good", "Ready");
    assert!(!t.object("Widget bad").exists());
}

#[test]
fn an_object_waits_for_the_backend_of_a_fail_open_webhook_that_defaults_it() {
    let t = shared_cluster!();
    let mut webhook = t.webhook();
    let [server, service] = backend(&webhook);
    let mut configuration = webhook.configuration("/default", "*");
    configuration["webhooks"][0]["failurePolicy"] = "Ignore".into();
    let bundle =
        t.bundle("addon", &[&widget("first", ""), &widget_crd(), &configuration.to_string(), &service, &server]);

    bundle.wait_entry("Widget first", "Pending/WebhookUnavailable");
    stays_true(seconds(5), "the Widget is held back", || !t.object("Widget first").exists());

    webhook.up_as_pod("app=webhook");
    bundle.wait_ready();
    assert_eq!(t.object("Widget first").field("/metadata/labels/defaulted"), "true");
}

#[test]
fn waiting_for_a_fail_open_webhook_gives_way_in_the_end_with_a_warning() {
    let t = shared_cluster!();
    let webhook = t.webhook();
    let [server, service] = backend(&webhook);
    let mut configuration = webhook.configuration("/default", "*");
    configuration["webhooks"][0]["failurePolicy"] = "Ignore".into();
    let manifests = [widget("first", ""), widget_crd(), configuration.to_string(), service, server];

    let bundle = t.bundle_with("addon", "progressDeadline: 16s", &each(&manifests));

    bundle.wait_entry("Widget first", "Ready");
    assert_eq!(bundle.wait_event("OrderRelaxed", "")["type"], "Warning");
}
