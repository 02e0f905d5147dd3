//! Objects go in the reverse of the plan.

use crate::support::*;

const UNCHECKED: &str = "overrides: [{target: {}, readyWhen: [create]}]";

fn in_wave(manifest: &str, wave: &str) -> String {
    annotated(manifest, "argocd.argoproj.io/sync-wave", wave)
}

#[test]
fn waves_and_dependencies_are_reversed_by_a_prune_and_by_a_deletion_with_no_manifests() {
    let t = own_cluster!();
    let mut operator = t.start_operator();
    let manifests =
        [("b", "-1"), ("d", "0"), ("a", "0"), ("c", "5")].map(|(name, wave)| in_wave(&config_map(name, ""), wave));
    let spec = "overrides: [{target: {name: a}, dependsOn: [{name: d}]}]";
    for ending in ["{manifests: [], overrides: null}", "{manifests: ['{']}"] {
        let bundle = t.bundle_with("app", spec, &each(&manifests));
        bundle.wait_ready();
        operator.kill();
        let audit = t.audit();
        bundle.patch(&format!("spec: {ending}"));
        if !ending.contains("[]") {
            bundle.delete();
        }
        operator = t.start_operator();

        t.object("ConfigMap b").wait_gone();
        wait_until("four deletes", || audit.deleted().len() >= 4);
        assert_eq!(audit.deleted(), ["c", "a", "d", "b"], "{ending}");
    }
}

#[test]
fn a_status_with_no_steps_is_deleted_in_the_reverse_of_its_list() {
    let t = own_cluster!();
    let operator = t.start_operator();
    let manifests = [("b", "1"), ("c", "2"), ("a", "3")].map(|(name, wave)| in_wave(&config_map(name, ""), wave));
    let bundle = t.bundle("app", &each(&manifests));
    bundle.wait_ready();
    operator.kill();
    let mut objects = bundle.field("/status/objects");
    for entry in objects.as_array_mut().unwrap() {
        entry.as_object_mut().unwrap().remove("step");
    }
    bundle.patch_status(&json!({"objects": objects, "content": {"hasSteps": null}}).to_string());
    bundle.patch("spec: {manifests: ['{']}");
    bundle.delete();
    let audit = t.audit();

    let _operator = t.start_operator();

    bundle.wait_gone();
    assert_eq!(audit.deleted(), ["a", "c", "b"]);
}

#[test]
fn a_controller_outlasts_a_built_in_object_with_a_finalizer_whatever_the_waves_say() {
    let t = shared_cluster!();
    let ingress = "{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: shop}, \
                   spec: {defaultBackend: {service: {name: shop, port: {number: 80}}}}}";
    let mut manifests = account_with_rights("rights").to_vec();
    manifests.extend([ingress.into(), in_wave(&running_as(&deployment("controller"), "rights"), "1")]);
    let bundle = t.bundle_with("app", UNCHECKED, &each(&manifests));
    bundle.wait_ready();
    t.kubectl(r#"patch ingress shop --type=merge -p {"metadata":{"finalizers":["example.com/cleanup"]}}"#, "");
    let audit = t.audit();

    bundle.delete();
    let status = bundle.wait_status("to name the finalizer", |status| status.message().contains("example.com/cleanup"));
    assert_eq!(audit.deleted(), ["shop"]);

    // The command in status ends it.
    let command = status.message().split_once(": kubectl ").unwrap().1.to_owned();
    t.kubectl(&shlex::split(&command).unwrap().join(" "), "");
    bundle.wait_gone();
    assert_eq!(audit.deleted()[..2], ["shop", "controller"]);
}

#[test]
fn rights_and_configuration_stay_until_the_pods_are_gone_or_the_deadline_has_passed() {
    let t = shared_cluster!();
    for (name, deadline) in [("patient", "1h"), ("hasty", "8s")] {
        let pod = format!("spec: {{template: {{spec: {{volumes: [{{name: a, configMap: {{name: {name}}}}}]}}}}}}");
        let workload = with(&running_as(&deployment(name), name), &pod);
        let workload = with(&workload, "spec: {template: {metadata: {finalizers: [example.com/shutting-down]}}}");
        let manifests = [&account_with_rights(name)[..], &[workload, config_map(name, "")]].concat();
        let bundle = t.bundle_with(name, &format!("progressDeadline: {deadline}"), &each(&manifests));
        t.report_pods_ready(&format!("app={name}"));
        bundle.wait_ready();
        bundle.delete();
    }

    t.existing_bundle("hasty").wait_gone();
    t.existing_bundle("patient").wait_entry_naming("Deployment patient", "Deleting/Terminating", &["pods"]);
    for kind in ["ConfigMap", "ServiceAccount", "Role", "RoleBinding"] {
        t.object(&format!("{kind} patient")).uid();
    }
    let pod = t.list("/api/v1/namespaces/$NS/pods?labelSelector=app=patient").remove(0);
    t.object(&format!("Pod {}", text(&pod["metadata"]["name"]))).patch("metadata: {finalizers: null}");
    t.existing_bundle("patient").wait_gone();
    assert_eq!(t.managed_config_maps(), [""; 0]);
}

#[test]
fn a_webhook_that_a_controller_has_registered_is_named_with_the_command_that_removes_it() {
    let t = shared_cluster!();
    let webhook = t.webhook();
    let bundle = t.bundle_with("app", UNCHECKED, &[&webhook.service("{app: none}")]);
    bundle.wait_ready();
    t.apply(&webhook.configuration("/validate", "*").to_string());

    bundle.delete_and_wait();

    let event = bundle.wait_event("WebhookLeftBehind", "Service $NS/webhook");
    t.kubectl(text(&event["message"]).split_once("run: kubectl ").unwrap().1, "");
    assert!(!t.object("ValidatingWebhookConfiguration $NS").exists());
}
