//! Applied is not ready. These clusters have no node, so a test reports the status that a kubelet would.

use crate::support::*;

fn image(tag: u32) -> String {
    format!("spec: {{template: {{spec: {{containers: [{{name: main, image: 'app:{tag}'}}]}}}}}}")
}

fn ready_condition(status: &str, reason: &str) -> String {
    format!("conditions: [{{type: Ready, status: '{status}', reason: {reason}, message: 'because of {reason}'}}]")
}

#[test]
fn a_deployment_whose_status_is_from_the_last_generation_is_not_ready() {
    let t = shared_cluster!();
    let bundle = t.bundle("app", &[&deployment("web")]);
    t.report_pods_ready("app=web");
    bundle.wait_ready();
    let history = bundle.record();

    // With its status writes blocked, the Deployment goes on showing one ready, up-to-date pod.
    let mut webhook = t.webhook();
    let mut blocker = webhook.configuration("/validate", "configmaps");
    blocker["webhooks"][0]["rules"][0]["apiGroups"] = json!(["", "apps"]);
    blocker["webhooks"][0]["rules"][0]["resources"] = json!(["configmaps", "deployments/status"]);
    webhook.install(&blocker);
    bundle.set_manifests(&[&with(&deployment("web"), "spec: {revisionHistoryLimit: 3}")]);

    bundle.wait_entry("Deployment web", "Progressing");
    assert_eq!(t.object("Deployment web").field("/status/availableReplicas"), 1);
    history.assert_never("Ready too soon", |status| status.generation == 2 && status.is("Ready"));

    webhook.up();
    bundle.wait_ready();
}

#[test]
fn a_custom_resource_with_no_status_is_ready_only_if_its_crd_promises_none() {
    let t = shared_cluster!();
    let issuers = showing_readiness(crd("ClusterIssuer", "clusterissuers"));
    let issuer = "{apiVersion: $NS.example.com/v1, kind: ClusterIssuer, metadata: {name: acme}}";
    let bundle = t.bundle("app", &[issuer, &widget("plain", ""), &issuers, &widget_crd()]);
    let history = bundle.record();

    bundle.wait_entry("Widget plain", "Ready");
    bundle.wait_entry("ClusterIssuer acme", "Progressing");
    history.assert_never("Ready too soon", |status| status.is("Ready"));

    t.object("ClusterIssuer acme").patch_status(&ready_condition("True", "Registered"));
    bundle.wait_ready();
}

#[test]
fn a_moment_of_ready_false_is_progress_and_not_failure() {
    let t = shared_cluster!();
    let bundle = t.bundle("app", &[&widget("first", ""), &widget_crd()]);
    bundle.wait_ready();
    let history = bundle.record();

    t.object("Widget first").patch_status(&ready_condition("False", "Renewing"));
    bundle.wait_entry_naming("Widget first", "Progressing/Renewing", &["because of Renewing"]);
    assert!(bundle.wait_not_ready("Renewing").is("Reconciling"));

    t.object("Widget first").patch_status(&ready_condition("True", "Renewed"));
    assert!(!bundle.wait_ready().is("Reconciling"));
    history.assert_never("Stalled", |status| status.is("Stalled"));
}

#[test]
fn a_pending_load_balancer_or_claim_says_so_until_it_is_provided() {
    let t = shared_cluster!();
    let balancer =
        "{apiVersion: v1, kind: Service, metadata: {name: edge}, spec: {type: LoadBalancer, ports: [{port: 80}]}}";
    let bundle = t.bundle("app", &[balancer, &with(&claim("data"), "spec: {storageClassName: $NS}")]);
    bundle.wait_entry_naming("Service edge", "Progressing", &["load balancer"]);
    bundle.wait_entry_naming("PersistentVolumeClaim data", "Progressing", &["bound"]);

    t.object("Service edge").patch_status("loadBalancer: {ingress: [{hostname: edge.example.com}]}");
    t.apply(
        "
        apiVersion: v1
        kind: PersistentVolume
        metadata: {name: $NS}
        spec: {storageClassName: $NS, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /data}}",
    );
    bundle.wait_ready();
}

#[test]
fn a_paused_rollout_says_so_and_no_replicas_is_ready() {
    let t = shared_cluster!();
    let idle = with(&deployment("idle"), "spec: {replicas: 0}");
    let bundle = t.bundle("app", &[&deployment("web"), &idle]);
    t.report_pods_ready("app=web");
    bundle.wait_ready();

    bundle.set_manifests(&[&with(&with(&deployment("web"), &image(2)), "spec: {paused: true}"), &idle]);
    bundle.wait_entry_naming("Deployment web", "Progressing", &["paused"]);
}

#[test]
fn an_on_delete_stateful_set_is_not_waited_on_for_a_rollout_that_never_comes() {
    let t = shared_cluster!();
    let set = with(&deployment("db"), "{kind: StatefulSet, spec: {serviceName: db, updateStrategy: {type: OnDelete}}}");
    let bundle = t.bundle("app", &[&set]);
    bundle.wait_entry("StatefulSet db", "Progressing");
    t.report_pods_ready("app=db");
    bundle.wait_ready();

    bundle.set_manifests(&[&with(&set, &image(2))]);
    bundle.wait_ready();
    assert_eq!(t.object("Pod db-0").field("/spec/containers/0/image"), "app:1");
}

#[test]
fn a_workload_that_is_not_ready_gives_the_real_cause() {
    let t = shared_cluster!();
    let no_account = with(&deployment("locked"), "spec: {template: {spec: {serviceAccountName: absent}}}");
    let bundle = t.bundle("app", &[&deployment("web"), &no_account]);

    let waiting = json!({"waiting": {"reason": "ImagePullBackOff"}});
    let container =
        json!({"name": "main", "image": "app:1", "imageID": "", "ready": false, "restartCount": 0, "state": waiting});
    t.report_pods("app=web", &json!({"containerStatuses": [container]}));

    bundle.wait_entry_naming("Deployment web", "Progressing/ImagePullBackOff", &["app:1"]);
    bundle.wait_entry_naming("Deployment locked", "Progressing/ReplicaFailure", &["absent"]);
}

#[test]
fn ready_when_needs_every_check_and_failed_when_wins() {
    let t = shared_cluster!();
    let spec = "
        overrides:
          - target: {kind: Widget}
            readyWhen: ['condition=Healthy', 'jsonpath={.status.phase}=Running']
            failedWhen: ['jsonpath={.status.verdict}=Corrupt']
          - {target: {kind: Deployment}, readyWhen: [create]}";
    let bundle = t.bundle_with("app", spec, &[&widget("db", ""), &widget_crd(), &deployment("podless")]);
    bundle.wait_entry("Deployment podless", "Ready");
    bundle.wait_entry_naming("Widget db", "Progressing", &["Healthy"]);

    t.object("Widget db").patch_status("conditions: [{type: Healthy, status: 'True'}]");
    bundle.wait_entry_naming("Widget db", "Progressing", &["phase"]);
    t.object("Widget db").patch_status("phase: Running");
    bundle.wait_ready();

    t.object("Widget db").patch_status("verdict: Corrupt");
    bundle.wait_entry("Widget db", "Failed");
    assert!(bundle.status().is("Stalled"));
}

#[test]
fn a_changed_check_is_judged_against_an_object_that_has_not_changed() {
    let t = shared_cluster!();
    let bundle = t.bundle("app", &[&config_map("settings", "mode: test")]);
    bundle.wait_ready();
    let history = bundle.record();

    bundle.patch("spec: {overrides: [{target: {name: settings}, readyWhen: ['jsonpath={.data.mode}=live']}]}");
    bundle.wait_entry("ConfigMap settings", "Progressing");
    history.assert_never("Ready by the old check", |status| status.generation == 2 && status.is("Ready"));
}

#[test]
fn passing_the_deadline_stalls_the_bundle_but_it_can_still_become_ready() {
    let t = shared_cluster!();
    let bundle = t.bundle_with("app", "progressDeadline: 3s", &[&deployment("web")]);

    let status = bundle.wait_stalled("ProgressDeadlineExceeded");
    assert_names(&status.message(), &["web"]);
    assert!(!status.is("Reconciling"));

    t.report_pods_ready("app=web");
    assert!(!bundle.wait_ready().is("Stalled"));
}
