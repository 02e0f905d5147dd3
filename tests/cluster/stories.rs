//! The five failures that this project exists to end, each told from start to finish.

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
fn a_cluster_scoped_object_with_a_namespace_is_applied_as_kubectl_applies_it() {
    let t = shared_cluster!();

    // A chart stamps its namespace on everything, even on kinds that have none. That namespace does not exist.
    let role =
        "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NS, namespace: absent}}";
    let definition = with(&widget_crd(), "{metadata: {namespace: absent}, spec: {scope: Cluster}}");
    let custom = with(&widget("global", ""), "metadata: {namespace: absent}");
    let bundle = t.bundle("chart", &[&custom, role, &definition]);

    let status = bundle.wait_ready();
    assert!(status.objects.iter().all(|entry| entry.namespace.is_empty()), "{status}");
    let uids = || [t.object("ClusterRole $NS").uid(), t.object("Widget global").uid()];
    let before = uids();

    // The next release of the chart corrects that. They are still the same objects.
    bundle.set_manifests(&[&widget("global", ""), &with(role, "metadata: {namespace: null}"), &definition]);
    assert_eq!(bundle.wait_ready().objects.len(), 3);
    assert_eq!(uids(), before);
}

#[test]
fn a_custom_resource_is_applied_once_its_kind_is_served_wherever_the_crd_comes_from() {
    let t = shared_cluster!();
    let mouse = "{apiVersion: $NS.example.com/v1, kind: Mouse, metadata: {name: pip}}";
    let goose = "{apiVersion: $NS.example.com/v1, kind: Goose, metadata: {name: gus}}";

    // The Mouse comes before its own CRD, and no rule would guess either plural. Nothing defines a Goose yet.
    let bundle = t.bundle("farm", &[mouse, goose, &crd("Mouse", "mice").to_string()]);
    let history = bundle.record();
    bundle.wait_entry("Mouse pip", "Ready");
    bundle.wait_entry_naming("Goose gus", "Pending/KindNotServed", &["Goose"]);
    bundle.wait_not_ready("KindNotServed");

    // Long after, someone else installs the missing CRD. Nobody touches the bundle.
    stays_true(seconds(60), "the bundle waits", || bundle.status().is("Reconciling"));
    t.apply(&crd("Goose", "geese").to_string());
    eventually_within(seconds(20), "the Goose, with no long back-off", || t.object("Goose gus").find());
    bundle.wait_ready();
    history.assert_never("Stalled", |status| status.is("Stalled"));
}

#[test]
fn a_dead_api_service_elsewhere_does_not_stop_applying_or_deleting() {
    let t = own_cluster!();

    // The metrics server is down, so discovery of the whole cluster fails.
    t.apply(
        "
        apiVersion: apiregistration.k8s.io/v1
        kind: APIService
        metadata: {name: v1beta1.metrics.k8s.io}
        spec:
          group: metrics.k8s.io
          version: v1beta1
          service: {namespace: $NS, name: metrics-server}
          insecureSkipTLSVerify: true
          groupPriorityMinimum: 100
          versionPriority: 100",
    );
    t.object("APIService v1beta1.metrics.k8s.io").wait_field("/status/conditions/0/status", "False");

    // An operator that starts now still does all its work.
    let _operator = t.start_operator();
    let bundle = t.bundle("app", &[&widget("first", ""), &widget("second", ""), &widget_crd(), &config_map("a", "")]);
    bundle.wait_ready();

    bundle.set_manifests(&[&widget("first", ""), &widget_crd(), &config_map("a", "")]);
    t.object("Widget second").wait_gone();

    bundle.delete_and_wait();
    assert!(!t.object("Widget first").exists());
    assert!(!t.object("ConfigMap a").exists());
}
