//! A webhook that is down delays the objects behind it, and nothing else. Status says so until they land.

use crate::support::*;

#[test]
fn a_ready_endpoint_that_refuses_connections_is_retried_with_no_event_to_wake_it() {
    let t = shared_cluster!();
    let mut webhook = t.webhook();
    webhook.set_endpoint_ready(true);
    webhook.guard_config_maps("/validate");

    let bundle = t.bundle("app", &[&config_map("settings", "")]);
    bundle.wait_entry_naming("ConfigMap settings", "Pending/WebhookUnavailable", &["validate.$NS.example.com"]);

    webhook.listen();
    bundle.wait_ready();
}

#[test]
fn a_webhook_with_no_ca_yet_is_waited_for() {
    let t = shared_cluster!();
    let mut webhook = t.webhook();
    webhook.up();
    let injected = webhook.configuration("/validate", "configmaps");
    let mut bare = injected.clone();
    bare["webhooks"][0]["clientConfig"]["caBundle"] = "".into();
    webhook.install(&bare);

    let bundle = t.bundle("app", &[&config_map("settings", "")]);
    bundle.wait_entry_naming("ConfigMap settings", "Pending/WebhookUnavailable", &["certificate"]);

    webhook.install(&injected);
    bundle.wait_ready();
}

#[test]
fn a_webhook_whose_service_does_not_exist_is_waited_for() {
    let t = shared_cluster!();
    let mut webhook = t.webhook();
    webhook.guard_config_maps("/validate");

    let bundle = t.bundle("app", &[&config_map("settings", "")]);
    bundle.wait_entry_naming("ConfigMap settings", "Pending/WebhookUnavailable", &["$NS/webhook"]);
    assert!(!bundle.status().is("Stalled"));

    webhook.up();
    bundle.wait_ready();
}

#[test]
fn an_outage_does_not_unsettle_a_bundle_that_is_already_in_place() {
    let t = shared_cluster!();
    let mut webhook = t.webhook();
    webhook.up();
    webhook.guard_config_maps("/validate");
    let bundle = t.bundle("app", &[&config_map("settings", "")]);
    bundle.wait_ready();
    let history = bundle.record();

    webhook.down();
    bundle.set_manifests(&[&config_map("settings", ""), &service_account("added")]);

    bundle.wait_ready();
    history
        .assert_never("unsure of the ConfigMap", |status| status.entry("ConfigMap settings").unwrap().state != "Ready");
}

#[test]
fn a_denial_that_sounds_like_an_outage_is_a_rejection() {
    let t = shared_cluster!();
    let mut webhook = t.webhook();
    webhook.up();
    webhook.guard_config_maps("/validate");

    let refused = denied(&config_map("bad", ""), "failed calling webhook: dial tcp: connection refused");
    let bundle = t.bundle("app", &[&refused, &config_map("good", "")]);

    bundle.wait_entry_naming("ConfigMap bad", "Failed/Rejected", &["connection refused"]);
    bundle.wait_entry("ConfigMap good", "Ready");
    assert!(bundle.wait_not_ready("Rejected").is("Stalled"));

    bundle.set_manifests(&[&config_map("bad", ""), &config_map("good", "")]);
    assert!(!bundle.wait_ready().is("Stalled"));
}

#[test]
fn a_webhook_that_refuses_dry_runs_has_no_effect() {
    let t = shared_cluster!();
    let mut webhook = t.webhook();
    webhook.up();
    webhook.guard_config_maps("/no-dry-run");

    let bundle = t.bundle("app", &[&config_map("settings", "colour: red")]);
    bundle.wait_ready();
    bundle.set_manifests(&[&config_map("settings", "colour: blue")]);
    bundle.wait_ready();
    assert_eq!(t.object("ConfigMap settings").field("/data/colour"), "blue");

    t.object("ConfigMap settings").patch("data: {colour: green}");
    t.object("ConfigMap settings").wait_field("/data/colour", "blue");
}
