//! Hooks that run when a bundle is deleted.

use crate::support::*;

fn backup() -> String {
    helm_hook(&job("backup", "app:1"), "pre-delete")
}

fn was_created(audit: &Audit, job: &str) -> bool {
    !audit.writes_to("jobs", job).is_empty()
}

#[test]
fn they_run_once_before_and_after_the_objects_and_what_they_need_outlasts_them() {
    let t = own_cluster!();
    let operator = t.start_operator();
    let sweep = annotated(&running_as(&job("sweep", "app:1"), "sweeper"), "argocd.argoproj.io/hook", "PostDelete");
    let manifests = [&account_with_rights("sweeper")[..], &[backup(), sweep, config_map("data", "")]].concat();
    let audit = t.audit();
    let bundle = t.bundle("app", &each(&manifests));
    assert_eq!(bundle.wait_ready().ready, "4/4");
    assert!(!was_created(&audit, "backup"));

    bundle.delete();
    bundle.wait_entry("Job backup", "Progressing");
    operator.kill();
    audit.assert_no_deletes();
    t.end_job("backup", "Succeeded");
    let operator = t.start_operator();

    bundle.wait_entry("Job sweep", "Progressing");
    operator.kill();
    assert!(!t.object("ConfigMap data").exists());
    assert!(!audit.deleted().contains(&"sweeper".into()));
    let _operator = t.start_operator();
    t.end_job("sweep", "Succeeded");

    bundle.wait_gone();
    for job in ["backup", "sweep"] {
        assert_eq!(audit.writes_to("jobs", job).iter().filter(|write| write.code == 201).count(), 1, "{job}");
        assert!(!t.object(&format!("Job {job}")).exists());
    }
    assert!(!t.object("Role sweeper").exists());
}

#[test]
fn one_that_fails_stops_the_deletion_and_can_be_run_again_or_left_out() {
    let t = shared_cluster!();
    let bundle = t.bundle("app", &[&backup(), &config_map("data", "")]);
    bundle.wait_ready();
    bundle.delete();
    t.end_job("backup", "Failed");
    assert_names(&bundle.wait_stalled("BackoffLimitExceeded").message(), &["backup", r#""hooks":"Ignore""#]);
    let first = t.object("Job backup").uid();

    bundle.reconcile();
    t.end_job("backup", "Failed");
    assert_ne!(t.object("Job backup").uid(), first);
    bundle.wait_stalled("BackoffLimitExceeded");
    t.object("ConfigMap data").uid();

    bundle.patch("spec: {overrides: [{target: {name: backup}, skip: true}]}");
    bundle.wait_gone();
    assert!(!t.object("ConfigMap data").exists());
}

#[test]
fn none_runs_when_what_was_installed_stays_or_when_hooks_are_ignored() {
    let t = shared_cluster!();
    let audit = t.audit();
    let specs = [
        ("orphaned", "deletionPolicy: Orphan"),
        ("kept", "overrides: [{target: {kind: ConfigMap}, keep: true}]"),
        ("moved", "{}"),
        ("ignored", "hooks: Ignore"),
        ("marked", "{}"),
    ];
    let bundles = specs.map(|(name, spec)| {
        t.bundle_with(name, spec, &[&helm_hook(&job(name, "app:1"), "pre-delete,post-delete"), &config_map(name, "")])
    });
    t.bundle("taker", &[&config_map("moved", "")]).wait_ready();
    t.object("ConfigMap marked").wait_exists();
    t.object("ConfigMap marked").patch("metadata: {annotations: {helm.sh/resource-policy: keep}}");
    for bundle in &bundles {
        bundle.wait_ready();
        bundle.delete();
    }

    for bundle in &bundles {
        bundle.wait_gone();
        assert!(!was_created(&audit, &bundle.name), "{}", bundle.name);
    }
    assert_eq!(audit.deleted(), ["ignored"]);
    t.existing_bundle("marked").wait_event("HooksNotRun", "stays");
}

#[test]
fn a_deletion_whose_hooks_cannot_be_read_waits_and_says_how_to_go_on() {
    let t = own_cluster!();
    let operator = t.start_operator();
    let manifests = format!("{}\n---\n{}", backup(), config_map("data", ""));
    t.apply(&source("ConfigMap", "source", &[("all.yaml", manifests.as_bytes())]));
    let bundle = t.bundle_of("app", &t.yaml("manifestsFrom: [{configMap: {name: source}}]"));
    bundle.wait_ready();
    operator.kill();
    t.object("ConfigMap source").delete();
    bundle.delete();
    let _operator = t.start_operator();

    let message = bundle.wait_stalled("SourceUnavailable").message();
    t.object("ConfigMap data").uid();

    t.kubectl(&shlex::split(message.split_once(": kubectl ").unwrap().1).unwrap().join(" "), "");
    bundle.wait_gone();
    assert!(!t.object("ConfigMap data").exists());
}

#[test]
fn mending_one_in_its_source_does_not_run_the_others_again() {
    let t = shared_cluster!();
    let audit = t.audit();
    let write = |image| {
        let manifests = [backup(), helm_hook(&job("teardown", image), "pre-delete")].join("\n---\n");
        t.apply(&source("ConfigMap", "source", &[("all.yaml", manifests.as_bytes())]));
    };
    write("app:broken");
    let bundle = t.bundle_of("app", &t.yaml("manifestsFrom: [{configMap: {name: source}}]"));
    bundle.wait_ready();
    bundle.delete();
    t.end_job("backup", "Succeeded");
    t.end_job("teardown", "Failed");
    bundle.wait_stalled("BackoffLimitExceeded");

    write("app:mended");
    bundle.reconcile();
    t.object("Job teardown").wait_field("/spec/template/spec/containers/0/image", "app:mended");
    t.end_job("teardown", "Succeeded");

    bundle.wait_gone();
    assert_eq!(audit.writes_to("jobs", "backup").iter().filter(|write| write.code == 201).count(), 1);
}

#[test]
fn each_release_has_its_own_and_none_runs_for_one_that_stays_or_was_never_taken_over() {
    let t = shared_cluster!();
    let kubelet = t.kubelet();
    let chart = |name: &str| {
        let manifests =
            [helm_hook(&ending_job(&format!("drop-{name}"), "true"), "pre-delete,post-delete"), deployment(name)];
        manifests.map(|it| with(&it, &format!("metadata: {{labels: {{release: {name}}}}}")))
    };
    let both = t.bundle_with(
        "both",
        "overrides: [{target: {name: db}, keep: true}]",
        &each(&[chart("db"), chart("web")].concat()),
    );
    t.apply(&with(&deployment("foreign"), "spec: {template: {spec: {containers: [{name: main, image: older}]}}}"));
    let migration = helm_hook(&ending_job("migrate", "false"), "pre-upgrade");
    let failed = t.bundle("failed", &each(&[&chart("foreign")[..], &[migration]].concat()));
    both.wait_ready();
    failed.wait_stalled("BackoffLimitExceeded");

    both.delete_and_wait();
    failed.delete_and_wait();

    assert_eq!(kubelet.runs_in(&t.namespace), ["migrate", "drop-web", "drop-web"]);
}

#[test]
fn what_a_hook_needs_is_created_if_a_failed_upgrade_has_held_it_back_and_a_running_one_can_be_given_up() {
    let t = shared_cluster!();
    let bundle = t.bundle("app", &[&config_map("data", "")]);
    bundle.wait_ready();
    let migration = helm_hook(&job("migrate", "app:1"), "pre-upgrade");
    bundle.set_manifests(&[
        &config_map("data", ""),
        &migration,
        &running_as(&backup(), "backup"),
        &service_account("backup"),
    ]);
    t.end_job("migrate", "Failed");
    bundle.wait_stalled("BackoffLimitExceeded");

    bundle.delete();
    t.report_pods("job-name=backup", &json!({"phase": "Running"}));
    t.object("ServiceAccount backup").uid();
    bundle.patch("spec: {hooks: Ignore}");

    bundle.wait_gone();
    assert!(!t.object("ServiceAccount backup").exists() && !t.object("Job backup").exists());
}
