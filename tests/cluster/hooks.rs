//! Helm's and Argo CD's hooks. A test reports how each Job's pod ends.

use crate::support::*;

const MIGRATION: &str = "pre-install,pre-upgrade";

fn deleted_if(manifest: &str, policy: &str) -> String {
    annotated(manifest, "helm.sh/hook-delete-policy", policy)
}

fn creations(audit: &Audit, job: &str) -> usize {
    audit.writes_to("jobs", job).iter().filter(|request| request.code == 201).count()
}

#[test]
fn a_pre_hook_holds_back_each_new_content_and_runs_once_for_it() {
    let t = shared_cluster!();
    let audit = t.audit();
    let manifests =
        |version: u8| [helm_hook(&job("migrate", "app:1"), MIGRATION), config_map("code", &format!("v: v{version}"))];
    let bundle = t.bundle("app", &each(&manifests(1)));
    bundle.wait_entry_naming("ConfigMap code", "Pending", &["pre-install hook", "migrate"]);
    assert!(!t.object("ConfigMap code").exists());
    t.end_job("migrate", "Succeeded");
    bundle.wait_ready();

    bundle.set_manifests(&each(&manifests(2)));
    bundle.wait_entry_naming("ConfigMap code", "Pending", &["pre-upgrade hook"]);
    t.end_job("migrate", "Failed");
    assert_names(&bundle.wait_stalled("BackoffLimitExceeded").message(), &["migrate"]);
    assert_eq!(t.object("ConfigMap code").field("/data/v"), "v1");

    bundle.reconcile();
    t.end_job("migrate", "Succeeded");
    bundle.wait_ready();
    assert_eq!(t.object("ConfigMap code").field("/data/v"), "v2");

    t.object("ConfigMap code").delete();
    t.object("ConfigMap code").wait_exists();
    bundle.patch("spec: {progressDeadline: 1h}");
    bundle.reconcile();
    bundle.wait_ready();
    assert_eq!(creations(&audit, "migrate"), 3);
}

#[test]
fn an_edit_that_mends_a_failed_install_is_still_an_install() {
    let t = shared_cluster!();
    let manifests = |image| [helm_hook(&job("seed", image), "pre-install"), config_map("code", "")];
    let bundle = t.bundle("app", &each(&manifests("app:1")));
    t.end_job("seed", "Failed");
    bundle.wait_entry("Job seed", "Failed");

    bundle.set_manifests(&each(&manifests("app:2")));
    t.end_job("seed", "Succeeded");
    bundle.wait_ready();

    let seed = t.object("Job seed").uid();
    bundle.set_manifests(&each(&manifests("app:3")));
    bundle.wait_entry_naming("Job seed", "Skipped/Hook", &["does not run on an upgrade"]);
    assert_eq!(t.object("Job seed").uid(), seed);
}

#[test]
fn a_helm_post_hook_does_not_wait_for_readiness_and_a_post_sync_hook_does() {
    let t = shared_cluster!();
    let check = with(&job("check", "app:1"), "metadata: {name: null, generateName: check-, labels: {role: check}}");
    let check = annotated(
        &with(&check, "spec: {template: {metadata: {labels: {role: check}}}}"),
        "argocd.argoproj.io/hook",
        "PostSync",
    );
    let bundle = t.bundle("app", &[&deployment("web"), &helm_hook(&job("patch", "app:1"), "post-install"), &check]);
    t.end_job("patch", "Succeeded");
    bundle.wait_entry("Job patch", "Ready");
    assert!(t.list("/apis/batch/v1/namespaces/$NS/jobs?labelSelector=role=check").is_empty());

    t.report_pods_ready("app=web");
    t.report_pods("role=check", &json!({"phase": "Succeeded"}));
    bundle.wait_ready();
}

#[test]
fn hooks_go_as_their_policies_say_and_their_verdicts_outlive_them_and_a_restart() {
    let t = own_cluster!();
    let operator = t.start_operator();
    let both_phases = |manifest: &str| deleted_if(&helm_hook(manifest, "pre-install,post-install"), "hook-succeeded");
    let manifests = [
        both_phases(&service_account("installer")),
        both_phases(&secret("token", "key: value")),
        deleted_if(&helm_hook(&job("before", "app:1"), "pre-install"), "hook-succeeded"),
        deleted_if(&helm_hook(&job("after", "app:1"), "post-install"), "hook-failed"),
        config_map("code", ""),
    ];
    let bundle = t.bundle("app", &each(&manifests));
    t.end_job("before", "Succeeded");
    t.object("Job before").wait_gone();
    t.object("ServiceAccount installer").uid();
    t.end_job("after", "Failed");
    t.object("Job after").wait_gone();
    bundle.wait_entry("Job after", "Failed");
    t.object("Secret token").wait_gone();

    bundle.reconcile();
    t.object("Job after").wait_exists();
    t.object("Secret token").uid();
    t.end_job("after", "Succeeded");
    t.object("ServiceAccount installer").wait_gone();
    t.object("Secret token").wait_gone();
    bundle.wait_ready();

    let _operator = t.restart_with_no_writes(operator, "jobs");
    assert!(t.object("Job after").exists());
    bundle.delete_and_wait();
}

#[test]
fn a_pod_that_is_a_hook_has_to_finish() {
    let t = shared_cluster!();
    let pod = "{apiVersion: v1, kind: Pod, metadata: {name: prepare, labels: {app: prepare}},
        spec: {restartPolicy: Never, containers: [{name: main, image: 'app:1'}]}}";
    let bundle = t.bundle("app", &[&helm_hook(pod, MIGRATION), &config_map("code", "")]);
    t.report_pods_ready("app=prepare");
    bundle.wait_entry_naming("Pod prepare", "Progressing", &["not finished"]);
    stays_true(seconds(2), "the rest waits", || !t.object("ConfigMap code").exists());
    t.report_pods("app=prepare", &json!({"phase": "Succeeded"}));
    bundle.wait_ready();
}

#[test]
fn new_content_neither_overlaps_nor_kills_a_running_hook() {
    let t = shared_cluster!();
    let named = "{apiVersion: v1, kind: Pod, metadata: {name: prepare, labels: {app: named}},
        spec: {restartPolicy: Never, containers: [{name: main, image: 'app:1'}]}}";
    let generated = with(named, "metadata: {name: null, generateName: check-, labels: {app: generated}}");
    for (name, pod, event) in [("named", named, "PreSync"), ("generated", &generated, "PostSync")] {
        let (hook, selector) = (annotated(pod, "argocd.argoproj.io/hook", event), format!("app={name}"));
        let uids = || -> Vec<_> {
            let pods = t.list(&format!("/api/v1/namespaces/$NS/pods?labelSelector={selector}"));
            pods.iter().map(|pod| pod["metadata"]["uid"].clone()).collect()
        };
        let bundle = t.bundle(name, &[&hook, &config_map(name, "v: a")]);
        t.report_pods_ready(&selector);
        let first = uids();

        bundle.set_manifests(&[&hook, &config_map(name, "v: b")]);
        let says_so = |entry: &Entry| entry.message.contains("a hook of earlier content, has ended");
        bundle.wait_status("the wait", |status| status.objects.iter().any(says_so));
        stays_true(seconds(6), "the first run is alone", || uids() == first);

        t.report_pods(&selector, &json!({"phase": "Succeeded"}));
        wait_until("the second run to be alone", || matches!(&uids()[..], [only] if *only != first[0]));
    }
}

#[test]
fn a_running_hook_keeps_its_account_and_is_not_overlapped_by_one_of_another_name() {
    let t = shared_cluster!();
    let manifests =
        |name| [helm_hook(&service_account("installer"), MIGRATION), helm_hook(&job(name, "app:1"), MIGRATION)];
    let bundle = t.bundle("app", &each(&manifests("migrate-1")));
    t.report_pods_ready("job-name=migrate-1");
    let account = t.object("ServiceAccount installer").uid();

    bundle.set_manifests(&each(&manifests("migrate-2")));
    bundle.wait_entry_naming("ServiceAccount installer", "Pending", &["migrate-1", "has ended"]);
    assert_eq!(t.object("ServiceAccount installer").uid(), account);
    assert!(!t.object("Job migrate-2").exists());

    t.end_job("migrate-1", "Succeeded");
    t.end_job("migrate-2", "Succeeded");
    bundle.wait_ready();
}

#[test]
fn a_keep_mark_does_not_stop_a_hook_from_running_again_and_an_override_does() {
    let t = shared_cluster!();
    let migrate = annotated(&helm_hook(&job("migrate", "app:1"), MIGRATION), "helm.sh/resource-policy", "keep");
    let bundle = t.bundle("app", &[&migrate]);
    for version in ["v: a", "v: b"] {
        t.end_job("migrate", "Succeeded");
        bundle.wait_ready();
        let spec = if version == "v: b" { "overrides: [{target: {kind: Job}, keep: true}]" } else { "{}" };
        bundle.set_with(spec, &[&migrate, &config_map("code", version)]);
    }
    bundle.wait_entry_naming("Job migrate", "Failed", &["marked keep", "keep: false"]);
}

#[test]
fn an_object_that_is_also_a_hook_goes_early_and_stays() {
    let t = shared_cluster!();
    let copy = deleted_if(&helm_hook(&config_map("settings", "from: hook"), "pre-install"), "hook-succeeded");
    let migrate = annotated(&helm_hook(&job("migrate", "app:1"), MIGRATION), "helm.sh/hook-weight", "1");
    let bundle = t.bundle("app", &[&copy, &config_map("settings", "from: chart"), &migrate]);
    t.object("ConfigMap settings").wait_exists();
    t.end_job("migrate", "Succeeded");
    assert_names(&bundle.wait_ready().warnings[0], &["settings", "other content"]);
    assert_eq!(t.object("ConfigMap settings").field("/data/from"), "chart");
}

#[test]
fn no_hook_runs_when_a_running_release_is_adopted() {
    let t = shared_cluster!();
    let idle = |replicas: u8| with(&deployment("web"), &format!("spec: {{replicas: {replicas}}}"));
    t.apply(&idle(0));
    let migrate = helm_hook(&job("migrate", "app:1"), MIGRATION);
    t.apply(&migrate);
    let earlier_run = t.object("Job migrate").uid();
    let bundle = t.bundle("app", &[&idle(0), &migrate]);
    bundle.wait_entry_naming("Job migrate", "Skipped", &["adopts"]);
    assert_names(&bundle.wait_ready().warnings.join("\n"), &["migrate", "upgrade"]);
    assert_eq!(t.object("Job migrate").uid(), earlier_run);

    bundle.set_manifests(&[&idle(1), &migrate]);
    wait_until("a new run", || {
        t.object("Job migrate").find().is_some_and(|job| job["metadata"]["uid"] != *earlier_run)
    });
    assert_eq!(t.object("Deployment web").field("/spec/replicas"), 0);
}

#[test]
fn a_bundle_of_0_1_0_runs_no_hook_until_its_content_changes() {
    let t = own_cluster!();
    let operator = t.start_operator();
    let role = deleted_if(&helm_hook(&service_account("installer"), MIGRATION), "hook-succeeded");
    let manifests = |version: u8| {
        [helm_hook(&job("migrate", "app:1"), MIGRATION), role.clone(), config_map("code", &format!("v: v{version}"))]
    };
    // With `Ignore`, the objects and the inventory are as 0.1.0 left them.
    let bundle = t.bundle_with("app", "hooks: Ignore", &each(&manifests(1)));
    t.object("ConfigMap code").wait_exists();
    t.end_job("migrate", "Succeeded");
    bundle.wait_ready();
    operator.kill();
    bundle.patch("spec: {hooks: null}");
    bundle.patch_status("{content: null}");

    let audit = t.audit();
    let operator = t.start_operator();
    bundle.wait_field("/status/content/appliedAs", "Legacy");
    bundle.patch("spec: {progressDeadline: 1h}");
    bundle.wait_ready();
    operator.kill();
    let _operator = t.start_operator();
    bundle.patch("spec: {progressDeadline: 2h}");
    bundle.wait_ready();
    let is_to_an_object = |request: &&Request| ["migrate", "installer", "code"].contains(&&*request.name);
    assert_eq!(audit.writes().iter().filter(is_to_an_object).count(), 0);

    bundle.set_manifests(&each(&manifests(2)));
    t.end_job("migrate", "Succeeded");
    bundle.wait_ready();
    assert_eq!(creations(&audit, "migrate"), 1);
}

#[test]
fn reconcile_runs_a_failed_job_again_even_after_its_ttl_has_removed_it() {
    let t = shared_cluster!();
    let fleeting = with(&job("fleeting", "app:1"), "spec: {ttlSecondsAfterFinished: 0}");
    let bundle = t.bundle("app", &[&job("lasting", "app:1"), &fleeting]);
    for name in ["lasting", "fleeting"] {
        t.end_job(name, "Failed");
        bundle.wait_entry(&format!("Job {name}"), "Failed");
    }
    t.object("Job fleeting").wait_gone();

    bundle.reconcile();
    for name in ["lasting", "fleeting"] {
        t.end_job(name, "Succeeded");
    }
    bundle.wait_ready();
}

#[test]
fn a_prune_waits_for_a_pre_hook_and_not_for_a_post_sync_hook() {
    let t = shared_cluster!();
    let bundle = t.bundle("app", &[&config_map("old", "")]);
    bundle.wait_ready();

    let check = annotated(&job("check", "app:1"), "argocd.argoproj.io/hook", "PostSync");
    bundle.set_manifests(&[&helm_hook(&job("copy", "app:1"), "pre-upgrade")]);
    t.end_job("copy", "Failed");
    bundle.wait_entry("Job copy", "Failed");
    bundle.wait_entry("ConfigMap old", "Deleting/PruneHeld");

    bundle.set_manifests(&[&job("never-done", "app:1"), &check]);
    t.object("ConfigMap old").wait_gone();
    bundle.wait_entry("Job check", "Pending");
}

#[test]
fn an_edit_before_anything_is_applied_is_still_an_install() {
    let t = shared_cluster!();
    let manifests = |data| [helm_hook(&job("welcome", "app:1"), "post-install"), config_map("code", data)];
    let bundle = t.bundle_with("app", "suspend: true", &each(&manifests("v: a")));
    bundle.wait_entry("ConfigMap code", "Pending");
    bundle.set_manifests(&each(&manifests("v: b")));
    bundle.patch("spec: {suspend: false}");
    t.end_job("welcome", "Succeeded");
    bundle.wait_ready();
}

#[test]
fn someone_elses_object_with_a_hooks_name_is_not_deleted() {
    let t = shared_cluster!();
    t.apply(&service_account("installer"));
    let uid = t.object("ServiceAccount installer").uid();
    let account =
        deleted_if(&helm_hook(&service_account("installer"), MIGRATION), "before-hook-creation,hook-succeeded");
    let bundle = t.bundle_with("app", RECREATE, &[&account, &config_map("code", "v: a")]);
    bundle.wait_ready();
    bundle.set_manifests(&[&account, &config_map("code", "v: b")]);
    bundle.wait_ready();
    assert_eq!(t.object("ServiceAccount installer").uid(), uid);

    t.apply(&frozen("theirs", "v: theirs"));
    t.bundle("other", &[&helm_hook(&frozen("theirs", "v: ours"), MIGRATION)]).wait_stalled("Immutable");
    assert_eq!(t.object("ConfigMap theirs").field("/data/v"), "theirs");
}

#[test]
fn a_hook_with_ignored_fields_is_not_replaced() {
    let t = shared_cluster!();
    let login = |password| helm_hook(&secret("login", &format!("password: {password}")), MIGRATION);
    let bundle = t.bundle_with("app", "overrides: [{ignoreFields: [/data/password]}]", &[&login("first")]);
    bundle.wait_ready();
    let data = t.object("Secret login").field("/data");
    bundle.set_manifests(&[&login("second")]);
    bundle.wait_ready();
    assert_eq!(t.object("Secret login").field("/data"), data);
}

#[test]
fn a_post_install_hook_that_the_install_never_reached_runs_once_that_is_mended() {
    let t = shared_cluster!();
    let manifests = |name, data| {
        [helm_hook(&job("welcome", "app:1"), "post-install"), config_map("code", data), config_map(name, "")]
    };
    let bundle = t.bundle("app", &each(&manifests("Not_Valid", "v: a")));
    bundle.wait_entry("ConfigMap code", "Ready");

    bundle.set_manifests(&each(&manifests("valid", "v: a")));
    t.end_job("welcome", "Succeeded");
    bundle.wait_ready();

    bundle.set_manifests(&each(&manifests("valid", "v: b")));
    bundle.wait_entry("Job welcome", "Skipped");
}

#[test]
fn an_argo_cd_hook_that_has_succeeded_stays_until_the_whole_sync_has() {
    let t = shared_cluster!();
    let argo = |manifest: &str, event| {
        let hook = annotated(manifest, "argocd.argoproj.io/hook", event);
        annotated(&hook, "argocd.argoproj.io/hook-delete-policy", "HookSucceeded")
    };
    let role = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NS}}";
    let bundle = t.bundle("app", &[&argo(role, "PreSync"), &argo(&job("check", "app:1"), "PostSync")]);
    t.object("Job check").wait_exists();
    stays_true(seconds(2), "the role stays", || t.object("ClusterRole $NS").exists());
    t.end_job("check", "Succeeded");
    t.object("ClusterRole $NS").wait_gone();
    t.object("Job check").wait_gone();
    bundle.wait_ready();
}

#[test]
fn a_hook_that_is_no_job_is_not_deleted_for_turning_unhealthy() {
    let t = shared_cluster!();
    let database = deleted_if(&helm_hook(&config_map("database", "state: broken"), MIGRATION), "hook-failed");
    let bundle = t.bundle_with("app", "overrides: [{failedWhen: ['jsonpath={.data.state}=broken']}]", &[&database]);
    bundle.wait_entry("ConfigMap database", "Failed");
    let audit = t.audit();
    bundle.reconcile();
    stays_true(seconds(2), "it stays", || t.object("ConfigMap database").exists());
    audit.assert_no_deletes();
}

#[test]
fn an_account_that_gets_its_rights_late_still_adopts_the_release() {
    let t = shared_cluster!();
    let code = annotated(&config_map("code", ""), "meta.helm.sh/release-name", "shop");
    t.apply(&code);
    t.apply(&service_account("deployer"));
    let bundle =
        t.bundle_with("app", "serviceAccountName: deployer", &[&code, &helm_hook(&job("seed", "app:1"), MIGRATION)]);
    bundle.wait_status("the refusal", |status| status.is_current() && status.message().contains("forbidden"));

    t.grant("$NS", "deployer", "configmaps");

    bundle.wait_ready();
    assert_eq!(bundle.field("/status/content/appliedAs"), "Adoption");
    assert!(!t.object("Job seed").exists());
}

#[test]
fn an_object_with_an_idle_hook_copy_goes_with_its_bundle() {
    let t = shared_cluster!();
    let copy = helm_hook(&config_map("settings", ""), "pre-install");
    let bundle = t.bundle("app", &[&copy, &config_map("settings", ""), &config_map("code", "v: a")]);
    bundle.wait_ready();
    bundle.set_manifests(&[&copy, &config_map("settings", ""), &config_map("code", "v: b")]);
    bundle.wait_ready();
    bundle.delete_and_wait();
    assert!(!t.object("ConfigMap settings").exists());
}

#[test]
fn a_reconcile_request_that_comes_with_an_edit_runs_no_failed_job_again() {
    let t = shared_cluster!();
    let bundle = t.bundle("app", &[&job("once", "app:1")]);
    t.end_job("once", "Failed");
    bundle.wait_entry("Job once", "Failed");
    let uid = t.object("Job once").uid();

    bundle.patch("{metadata: {annotations: {manifestbundle.dev/reconcile-at: deploy}}, spec: {progressDeadline: 1h}}");

    bundle.wait_field("/status/lastHandledReconcileAt", "deploy");
    stays_true(seconds(2), "the failed run stays", || t.object("Job once").uid() == uid);
}
