//! The order that manifests imply or ask for.

use crate::support::*;

#[test]
fn a_namespace_comes_before_its_objects_which_default_to_the_target_namespace() {
    let t = shared_cluster!();
    let audit = t.audit();
    let manifests = [config_map("inside", ""), in_namespace(&config_map("named", ""), "$NS"), namespace("$NS-shop")];

    t.bundle_with("shop", "targetNamespace: $NS-shop", &each(&manifests)).wait_ready();

    assert!(t.object("ConfigMap $NS-shop/inside").exists());
    assert!(t.object("ConfigMap $NS/named").exists());
    let codes: Vec<_> = audit.writes_to("configmaps", "inside").iter().map(|write| write.code).collect();
    assert_eq!(codes, [201]);
}

#[test]
fn a_namespace_from_elsewhere_is_waited_for() {
    let t = shared_cluster!();
    let bundle = t.bundle_with("shop", "targetNamespace: $NS-late", &[&config_map("settings", "")]);
    bundle.wait_entry_naming("ConfigMap settings", "Pending/WaitingForObject", &["$NS-late"]);

    t.apply(&namespace("$NS-late"));
    bundle.wait_ready();
}

#[test]
fn each_way_of_asking_for_an_order_waits_for_readiness() {
    let t = shared_cluster!();
    let spec = "overrides: [{target: {name: by-override}, dependsOn: [{kind: Deployment, name: 'data*'}]}]";
    let reference = "apps/namespaces/$NS/Deployment/database";
    let manifests = [
        config_map("by-override", ""),
        annotated(&config_map("by-annotation", ""), "config.kubernetes.io/depends-on", reference),
        annotated(&config_map("by-wave", ""), "argocd.argoproj.io/sync-wave", "1"),
        config_map("free", ""),
        deployment("database"),
    ];
    let bundle = t.bundle_with("app", spec, &each(&manifests));

    bundle.wait_entry("ConfigMap free", "Ready");
    bundle.wait_entry("Deployment database", "Progressing");
    for waiter in ["ConfigMap by-override", "ConfigMap by-annotation", "ConfigMap by-wave"] {
        bundle.wait_entry(waiter, "Pending/WaitingForDependency");
        assert!(!t.object(waiter).exists());
    }
    let root_cause = bundle.status().message();
    assert!(root_cause.contains("database") && !root_cause.contains("by-"), "{root_cause}");

    t.report_pods_ready("app=database");
    assert_eq!(bundle.wait_ready().ready, "5/5");
}

#[test]
fn a_failure_holds_back_only_what_depends_on_it() {
    let t = shared_cluster!();
    let typo = with(&config_map("broken", ""), "dtaa: {a: b}");
    let spec = "overrides: [{target: {name: behind}, dependsOn: [{name: broken}]}]";
    let bundle = t.bundle_with("app", spec, &[&typo, &config_map("behind", ""), &config_map("beside", "")]);

    bundle.wait_entry_naming("ConfigMap broken", "Failed/Rejected", &["dtaa"]);
    bundle.wait_entry("ConfigMap beside", "Ready");
    let behind = bundle.wait_entry("ConfigMap behind", "Pending/WaitingForDependency");
    assert_eq!(behind.waiting_for, t.render("ConfigMap $NS/broken"));
    assert_eq!(bundle.wait_stalled("Rejected").ready, "1/3");
}

#[test]
fn a_cycle_is_named_by_its_members_alone() {
    let t = shared_cluster!();
    let spec = "
        overrides:
          - {target: {name: hen}, dependsOn: [{name: egg}]}
          - {target: {name: egg}, dependsOn: [{name: hen}]}
          - {target: {name: omelette}, dependsOn: [{name: egg}]}";
    let bundle = t.bundle_with("app", spec, &each(&["hen", "egg", "omelette"].map(|name| config_map(name, ""))));

    let message = bundle.wait_stalled("DependencyCycle").message();
    assert_names(&message, &["hen", "egg"]);
    assert!(!message.contains("omelette"), "{message}");
}

#[test]
fn hooks_for_deletion_and_tests_are_skipped_and_other_hooks_are_applied() {
    let t = shared_cluster!();
    let manifests = [
        annotated(&job("helm-cleanup", "wipe"), "helm.sh/hook", "pre-delete"),
        annotated(&job("argo-cleanup", "wipe"), "argocd.argoproj.io/hook", "PostDelete"),
        annotated(&job("smoke", "check"), "helm.sh/hook", "test"),
        annotated(&config_map("setup", ""), "helm.sh/hook", "pre-install,pre-upgrade"),
    ];
    let audit = t.audit();
    let bundle = t.bundle("chart", &each(&manifests));

    assert_eq!(bundle.wait_ready().ready, "1/1");
    for skipped in ["Job helm-cleanup", "Job argo-cleanup", "Job smoke"] {
        bundle.wait_entry(skipped, "Skipped");
    }
    assert!(t.object("ConfigMap setup").exists());
    assert!(audit.writes().iter().all(|write| write.resource != "jobs"), "{:#?}", audit.writes());
}
