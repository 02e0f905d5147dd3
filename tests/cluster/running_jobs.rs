//! A delete lets a Job finish the run that it has started.

use crate::support::*;

#[test]
fn a_running_job_ends_and_its_pods_go_before_the_next_run() {
    let t = shared_cluster!();
    let bundle = t.bundle_with("app", RECREATE, &[&job("migrate", "app:1")]);
    t.report_pods("job-name=migrate", &json!({"phase": "Running"}));
    let (migrate, first) = (t.object("Job migrate"), t.object("Job migrate").uid());
    let pod = t.list("/api/v1/namespaces/$NS/pods").remove(0);
    let pod = t.object(&format!("Pod {}", text(&pod["metadata"]["name"])));
    // Without its own finalizer, the Job's controller would never count the pod.
    pod.patch("metadata: {finalizers: [batch.kubernetes.io/job-tracking, example.com/slow-to-stop]}");

    bundle.set_manifests(&[&job("migrate", "app:2")]);
    bundle.wait_entry_naming("Job migrate", "Pending/WaitingForObject", &["current run"]);
    assert!(migrate.field("/metadata/deletionTimestamp").is_null());

    t.report_pods("job-name=migrate", &json!({"phase": "Succeeded"}));
    wait_until("the old pod to be deleted", || !pod.field("/metadata/deletionTimestamp").is_null());
    stays_true(seconds(2), "the next run waits for the old pod", || migrate.field("/metadata/uid") == first);
    pod.patch("metadata: {finalizers: null}");
    wait_until("the next run", || migrate.find().is_some_and(|job| job["metadata"]["uid"] != *first));
}

#[test]
fn a_job_that_outlasts_the_deadline_is_recreated_anyway() {
    let t = shared_cluster!();
    let bundle = t.bundle_with("app", &format!("{{progressDeadline: 3s, {RECREATE}}}"), &[&job("migrate", "app:1")]);
    t.report_pods("job-name=migrate", &json!({"phase": "Running"}));
    bundle.set_manifests(&[&job("migrate", "app:2")]);
    let image = "/spec/template/spec/containers/0/image";
    wait_until("the next run", || {
        t.object("Job migrate").find().is_some_and(|job| job.pointer(image).unwrap() == "app:2")
    });
}

#[test]
fn a_job_of_several_pods_is_not_recreated_between_two_of_them() {
    let t = shared_cluster!();
    let batch = |image| with(&job("batch", image), "spec: {completions: 2}");
    let bundle = t.bundle_with("app", RECREATE, &[&batch("app:1")]);
    t.report_pods("job-name=batch", &json!({"phase": "Succeeded"}));
    t.object("Job batch").wait_field("/status/succeeded", 1);

    bundle.set_manifests(&[&batch("app:2")]);
    bundle.wait_entry_naming("Job batch", "Pending/WaitingForObject", &["current run"]);

    t.report_pods("job-name=batch", &json!({"phase": "Succeeded"}));
    t.object("Job batch").wait_field("/spec/template/spec/containers/0/image", "app:2");
}

#[test]
fn a_running_job_ends_before_it_is_pruned_or_goes_with_its_bundle() {
    let t = shared_cluster!();
    let bundle = t.bundle("app", &[&job("first", "app:1")]);
    t.report_pods("job-name=first", &json!({"phase": "Running"}));
    bundle.set_manifests(&[&job("second", "app:2")]);
    bundle.wait_entry_naming("Job first", "Deleting/WaitingForObject", &["current run"]);
    t.report_pods("job-name=first", &json!({"phase": "Succeeded"}));
    t.object("Job first").wait_gone();

    t.report_pods("job-name=second", &json!({"phase": "Running"}));
    bundle.delete();
    bundle.wait_entry_naming("Job second", "Deleting/WaitingForObject", &["current run"]);
    bundle.patch("spec: {progressDeadline: 1s}");
    bundle.wait_gone();
    assert!(!t.object("Job second").exists());
}

#[test]
fn a_cron_job_is_not_pruned_in_the_middle_of_a_run() {
    let t = shared_cluster!();
    let template = t.yaml(&job("backup", "app:1"))["spec"].clone();
    let spec = json!({"schedule": "0 0 1 1 *", "jobTemplate": {"spec": template}});
    let nightly = json!({"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "nightly"}, "spec": spec});
    let bundle = t.bundle("app", &[&nightly.to_string()]);
    bundle.wait_ready();
    t.kubectl("create job by-hand --from=cronjob/nightly", "");
    t.report_pods("job-name=by-hand", &json!({"phase": "Running"}));

    bundle.set_manifests(&[]);
    bundle.wait_entry_naming("CronJob nightly", "Deleting/WaitingForObject", &["current run"]);
    t.report_pods("job-name=by-hand", &json!({"phase": "Succeeded"}));
    t.object("CronJob nightly").wait_gone();
}
