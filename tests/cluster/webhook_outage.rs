//! A webhook that is down delays the objects behind it, and nothing else. Status says so until they land.

use crate::support::*;

#[test]
fn an_edit_made_while_its_webhook_is_down_lands_when_it_returns_even_after_a_restart() {
    let t = own_cluster!();
    let operator = t.start_operator();
    let provisioner = |cpus: u32| {
        format!(
            "{{apiVersion: $NS.example.com/v1, kind: Provisioner, metadata: {{name: pool}}, spec: {{cpus: {cpus}}}}}"
        )
    };

    // An autoscaler is installed, with a webhook that defaults its Provisioners.
    let mut webhook = t.webhook();
    webhook.up();
    let definition = with(&crd("Provisioner", "provisioners").to_string(), "spec: {scope: Cluster}");
    let defaulting = webhook.configuration("/default", "*").to_string();
    let bundle = t.bundle("autoscaler", &[&provisioner(100), &definition, &defaulting]);
    bundle.wait_ready();
    let history = bundle.record();

    // The webhook loses its pod, and someone raises the limit.
    webhook.down();
    bundle.set_manifests(&[&provisioner(500), &definition, &defaulting]);
    bundle.wait_entry_naming("Provisioner pool", "Pending/WebhookUnavailable", &["default.$NS.example.com"]);
    let status = bundle.wait_not_ready("WebhookUnavailable");
    assert_names(&status.message(), &[&t.render("$NS/webhook")]);
    assert!(status.is("Reconciling"));

    // A new operator does not mistake the edit for done.
    operator.kill();
    let audit = t.audit();
    let _operator = t.start_operator();
    wait_until("the new operator to try the edit", || !audit.writes_to("provisioners", "pool").is_empty());
    assert_eq!(t.object("Provisioner pool").field("/spec/cpus"), 100);
    history.assert_never("Ready without the edit", |status| status.generation == 2 && status.is("Ready"));

    webhook.up();
    bundle.wait_ready();
    assert_eq!(t.object("Provisioner pool").field("/spec/cpus"), 500);
    history.assert_never("Stalled", |status| status.is("Stalled"));
}

#[test]
fn an_object_at_an_old_version_waits_for_the_conversion_webhook() {
    let t = shared_cluster!();

    // The CRD stores v1 and converts through a webhook, which is down.
    let mut webhook = t.webhook();
    webhook.down();
    let mut definition = crd("ClusterIssuer", "clusterissuers");
    definition["spec"]["scope"] = "Cluster".into();
    let conversion = json!({"clientConfig": webhook.client_config("/convert"), "conversionReviewVersions": ["v1"]});
    definition["spec"]["conversion"] = json!({"strategy": "Webhook", "webhook": conversion});
    t.apply(&definition.to_string());

    let issuer = |email: &str| {
        format!(
            "{{apiVersion: $NS.example.com/v1beta1, kind: ClusterIssuer, metadata: {{name: acme}}, spec: {{email: {email}}}}}"
        )
    };
    let bundle = t.bundle("issuers", &[&issuer("first"), &config_map("unrelated", "")]);
    let history = bundle.record();
    bundle.wait_entry_naming("ClusterIssuer acme", "Pending/WebhookUnavailable", &["$NS/webhook"]);
    bundle.wait_entry("ConfigMap unrelated", "Ready");
    bundle.wait_not_ready("WebhookUnavailable");

    webhook.up();
    bundle.wait_ready();

    // The same goes for an edit during a later outage.
    webhook.down();
    bundle.set_manifests(&[&issuer("second"), &config_map("unrelated", "")]);
    bundle.wait_entry_naming("ClusterIssuer acme", "Pending/WebhookUnavailable", &["$NS/webhook"]);
    webhook.up();
    bundle.wait_ready();
    assert_eq!(t.object("ClusterIssuer acme").field("/spec/email"), "second");
    history.assert_never("Stalled", |status| status.is("Stalled"));
}

#[test]
fn a_ready_endpoint_that_refuses_connections_is_retried_with_no_event_to_wake_it() {
    let t = shared_cluster!();
    let mut webhook = t.webhook();
    webhook.set_endpoint_ready(true);
    webhook.install(&webhook.configuration("/validate", "configmaps"));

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
    webhook.install(&webhook.configuration("/validate", "configmaps"));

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
    webhook.install(&webhook.configuration("/validate", "configmaps"));
    let bundle = t.bundle("app", &[&config_map("settings", "")]);
    bundle.wait_ready();
    let history = bundle.record();

    webhook.down();
    let account = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: added}}";
    bundle.set_manifests(&[&config_map("settings", ""), account]);

    bundle.wait_ready();
    history
        .assert_never("unsure of the ConfigMap", |status| status.entry("ConfigMap settings").unwrap().state != "Ready");
}

#[test]
fn a_denial_that_sounds_like_an_outage_is_a_rejection() {
    let t = shared_cluster!();
    let mut webhook = t.webhook();
    webhook.up();
    webhook.install(&webhook.configuration("/validate", "configmaps"));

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
    webhook.install(&webhook.configuration("/no-dry-run", "configmaps"));

    let bundle = t.bundle("app", &[&config_map("settings", "colour: red")]);
    bundle.wait_ready();
    bundle.set_manifests(&[&config_map("settings", "colour: blue")]);
    bundle.wait_ready();
    assert_eq!(t.object("ConfigMap settings").field("/data/colour"), "blue");

    t.object("ConfigMap settings").patch("data: {colour: green}");
    t.object("ConfigMap settings").wait_field("/data/colour", "blue");
}
