//! Each hook is decided by itself, and runs exactly as often as it should.

use crate::support::*;

const MIGRATION: &str = "pre-install,pre-upgrade";

fn hook(name: &str, events: &str) -> String {
    helm_hook(&ending_job(name, "true"), events)
}

fn web(name: &str, image: &str) -> String {
    with(
        &deployment(name),
        &format!("spec: {{template: {{spec: {{containers: [{{name: main, image: '{image}'}}]}}}}}}"),
    )
}

fn creations(audit: &Audit, job: &str) -> usize {
    audit.writes_to("jobs", job).iter().filter(|request| request.code == 201).count()
}

#[test]
fn what_is_running_already_decides_between_an_install_an_upgrade_and_an_adoption() {
    let t = shared_cluster!();
    let kubelet = t.kubelet();
    t.apply(&web("same", "app:1"));
    t.apply(&web("older", "app:0"));
    t.bundle("other", &[&web("shared", "app:1")]).wait_ready();
    let rows: [(_, &[&str]); 4] =
        [("same", &["same"]), ("older", &["older"]), ("moved", &["shared"]), ("new", &["shared", "own"])];

    for (name, workloads) in rows {
        let mut manifests =
            vec![hook(&format!("{name}-install"), "pre-install"), hook(&format!("{name}-upgrade"), "pre-upgrade")];
        manifests.extend(workloads.iter().map(|workload| web(workload, "app:1")));
        t.bundle(name, &each(&manifests)).wait_ready();
    }

    assert_eq!(kubelet.runs_in(&t.namespace), ["older-upgrade", "new-install"]);
}

#[test]
fn a_second_chart_gets_its_install_hooks_while_the_first_is_upgraded() {
    let t = shared_cluster!();
    let kubelet = t.kubelet();
    let chart = |name: &str| {
        let manifests = [
            hook(&format!("{name}-install"), "pre-install"),
            hook(&format!("{name}-upgrade"), "pre-upgrade"),
            web(name, "app:1"),
        ];
        manifests.map(|it| with(&it, &format!("metadata: {{labels: {{app.kubernetes.io/instance: {name}}}}}")))
    };
    let bundle = t.bundle("app", &each(&chart("a")));
    bundle.wait_ready();

    bundle.set_manifests(&each(&[chart("a"), chart("b")].concat()));
    bundle.wait_ready();

    assert_eq!(kubelet.runs_in(&t.namespace), ["a-install", "a-upgrade", "b-install"]);
}

#[test]
fn an_install_hook_that_is_under_way_carries_on_through_an_edit_and_a_restart() {
    let t = own_cluster!();
    let operator = t.start_operator();
    let audit = t.audit();
    let manifests = |data| [helm_hook(&job("seed", "app:1"), "post-install"), config_map("code", data)];
    let bundle = t.bundle("app", &each(&manifests("v: a")));
    t.report_pods("job-name=seed", &json!({"phase": "Running"}));

    bundle.set_manifests(&each(&manifests("v: b")));
    t.object("ConfigMap code").wait_field("/data/v", "b");
    operator.kill();
    t.end_job("seed", "Succeeded");
    let _operator = t.start_operator();
    bundle.wait_ready();
    bundle.set_manifests(&each(&manifests("v: c")));
    bundle.wait_ready();

    assert_eq!(creations(&audit, "seed"), 1);
}

#[test]
fn a_failed_migration_leaves_what_exists_as_it_was_and_takes_its_rights_with_it() {
    let t = shared_cluster!();
    let manifests = |version: &str| {
        let volumes =
            format!("[{{name: a, configMap: {{name: conf}}}}, {{name: b, configMap: {{name: only-{version}}}}}]");
        let migrate = with(
            &helm_hook(&job("migrate", "app:1"), MIGRATION),
            &format!("spec: {{template: {{spec: {{volumes: {volumes}}}}}}}"),
        );
        let rights = annotated(
            &helm_hook(&service_account("rights"), MIGRATION),
            "helm.sh/hook-delete-policy",
            "hook-succeeded",
        );
        [migrate, rights, config_map("conf", &format!("v: {version}")), config_map(&format!("only-{version}"), "")]
    };
    let bundle = t.bundle("app", &each(&manifests("a")));
    t.end_job("migrate", "Succeeded");
    bundle.wait_ready();

    bundle.set_manifests(&each(&manifests("b")));
    t.end_job("migrate", "Failed");
    bundle.wait_stalled("BackoffLimitExceeded");
    assert!(t.object("ConfigMap only-b").exists());
    assert_eq!(t.object("ConfigMap conf").field("/data/v"), "a");
    t.object("ServiceAccount rights").wait_gone();

    bundle.reconcile();
    t.report_pods("job-name=migrate", &json!({"phase": "Running"}));
    t.object("ServiceAccount rights").uid();
    t.end_job("migrate", "Succeeded");
    bundle.wait_ready();
    t.object("ServiceAccount rights").wait_gone();
}

#[test]
fn a_hook_that_does_not_run_is_updated_in_place_and_can_be_shared() {
    let t = shared_cluster!();
    let account = helm_hook(&service_account("app"), MIGRATION);
    let first = t.bundle("first", &[&account]);
    first.wait_ready();
    let uid = t.object("ServiceAccount app").uid();

    t.bundle("second", &[&account, &config_map("second", "")]).wait_ready();
    first.set_manifests(&[&annotated(&account, "new", "value")]);
    first.wait_ready();

    assert_eq!(t.object("ServiceAccount app").uid(), uid);
    assert_eq!(t.object("ServiceAccount app").field("/metadata/annotations/new"), "value");
}

#[test]
fn a_custom_resource_that_is_a_hook_is_replaced_whatever_its_policy() {
    let t = shared_cluster!();
    t.apply(&widget_crd());
    let flow =
        |spec| annotated(&helm_hook(&widget("flow", spec), MIGRATION), "helm.sh/hook-delete-policy", "hook-failed");
    let bundle = t.bundle("app", &[&flow("a: b")]);
    bundle.wait_ready();
    let uid = t.object("Widget flow").uid();

    bundle.set_manifests(&[&flow("a: c")]);
    bundle.wait_ready();

    assert_ne!(t.object("Widget flow").uid(), uid);
}

#[test]
fn a_post_hook_that_fails_before_the_app_is_ready_gets_one_more_try_through_a_restart() {
    let t = own_cluster!();
    let operator = t.start_operator();
    let audit = t.audit();
    let bundle = t.bundle("app", &[&deployment("web"), &helm_hook(&job("seed", "app:1"), "post-install")]);
    let history = bundle.record();
    t.end_job("seed", "Failed");
    bundle.wait_entry_naming("Job seed", "Pending", &["runs again"]);
    history.assert_never("Stalled", |status| status.is("Stalled"));
    operator.kill();
    let _operator = t.start_operator();

    t.report_pods_ready("app=web");
    t.end_job("seed", "Failed");

    bundle.wait_stalled("BackoffLimitExceeded");
    assert_eq!(creations(&audit, "seed"), 2);
}

#[test]
fn a_bundle_and_its_value_that_arrive_together_run_the_migration_once() {
    let t = shared_cluster!();
    let kubelet = t.kubelet();
    for version in ["a", "b", "c"] {
        let spec = json!({
            "values": [{"name": "TAG", "configMap": {"name": "release", "key": "tag"}}],
            "manifests": [hook("migrate", MIGRATION), config_map("code", &format!("{version}: '${{TAG}}'"))],
        });
        t.apply(&config_map("release", &format!("tag: {version}")));
        t.bundle_of("app", &spec).wait_ready();
    }

    assert_eq!(kubelet.runs_in(&t.namespace).len(), 3);
}

#[test]
fn an_edit_during_many_hooks_costs_requests_in_step_with_their_number() {
    let t = shared_cluster!();
    let manifests = |data| {
        let hooks = (0..40)
            .map(|number| annotated(&ending_job(&format!("j{number}"), "true"), "argocd.argoproj.io/hook", "PreSync"));
        hooks.chain([config_map("code", data)]).collect::<Vec<_>>()
    };
    let bundle = t.bundle("app", &each(&manifests("v: a")));
    wait_until("every pod", || t.list("/api/v1/namespaces/$NS/pods").len() == 40);
    t.report_pods("job-name", &json!({"phase": "Running", "startTime": "2026-01-01T00:00:00Z"}));
    let audit = t.audit();

    bundle.set_manifests(&each(&manifests("v: b")));
    bundle.wait_entry_naming("Job j7", "Pending", &["earlier content"]);
    t.report_pods("job-name", &json!({"phase": "Succeeded"}));
    let _kubelet = t.kubelet();
    bundle.wait_ready();

    let reads = audit.requests().iter().filter(|request| request.resource == "jobs" && !request.is_write()).count();
    assert!(reads < 40 * 20, "{reads} reads of Jobs");
}
