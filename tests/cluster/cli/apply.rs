use super::{bulk, login};
use crate::support::*;

#[test]
fn apply_follows_until_ready_and_a_second_run_changes_nothing() {
    let t = shared_cluster!();
    let manifests = [&*config_map("settings", "colour: red"), &login("hunter2"), &bulk()];
    t.plugin_on("apply app", &manifests).exits(0).says(&["created", "Ready, 5/5 ready"]).never_says(&["\u{1b}"]);
    assert_eq!(t.object("ConfigMap settings").field("/data/colour"), "red");

    let (bundle, source) = (t.existing_bundle("app"), t.object("Secret app-secrets-1"));
    let before = source.get();
    t.plugin_on("apply app", &manifests).exits(0).says(&["unchanged"]);
    assert_eq!((bundle.status().generation, source.get()), (1, before));

    t.plugin_on("apply app", &[manifests[0], &login("hunter3"), manifests[2]]).exits(0).says(&["configured"]);
    assert_eq!(t.object("Secret login").field("/data/password"), "aHVudGVyMw==");
}

#[test]
fn sources_go_when_they_are_no_longer_needed_and_with_their_bundle() {
    let t = shared_cluster!();
    t.plugin_on("apply other", &[&login("hunter2")]).exits(0);
    t.pack_and_apply("app", &bulk());
    assert_eq!(t.sources(), ["app-manifests-1", "app-manifests-2", "other-secrets-1"]);

    t.plugin_on("apply app", &[&config_map("settings", "")]).exits(0).says(&["Ready, 1/1"]);
    assert_eq!(t.sources(), ["other-secrets-1"]);
    let owner = t.object("Secret other-secrets-1").field("/metadata/ownerReferences/0/uid");
    assert_eq!(owner, t.existing_bundle("other").uid());
}

#[test]
fn fields_that_were_not_given_stay_and_an_empty_value_clears_one() {
    let t = shared_cluster!();
    let bundle = t.bundle_with("app", "overrides: [{keep: true}]", &[&config_map("a", "")]);
    t.plugin_on("apply app --prune=false --service-account deployer --wait=false", &[&config_map("b", "")]).exits(0);
    t.plugin_on("apply app --progress-deadline 1h --wait=false", &[&config_map("c", "")]).exits(0);
    let spec = bundle.field("/spec");
    let kept =
        json!([spec["prune"], spec["serviceAccountName"], spec["progressDeadline"], spec["overrides"][0]["keep"]]);
    assert_eq!(kept, json!([false, "deployer", "1h", true]));

    t.plugin_on("apply app --service-account=", &[&config_map("c", "")]).exits(0);
    assert_eq!(bundle.field("/spec/serviceAccountName"), Value::Null);
}

#[test]
fn ready_from_before_the_change_is_not_reported() {
    let t = own_cluster!();
    let operator = t.start_operator();
    t.plugin_on("apply app", &[&config_map("settings", "colour: red")]).exits(0);
    operator.kill();

    let run = t.plugin_on("apply app --timeout 2s", &[&config_map("settings", "colour: blue")]);
    assert!(t.existing_bundle("app").status().is("Ready"));
    run.exits(1).says(&["Waiting for the operator", "timed out"]).never_says(&[": Ready"]);

    // Following outlasts the API server.
    std::thread::scope(|scope| {
        let audit = t.audit();
        let watching = scope.spawn(|| t.plugin("status app --watch --timeout 5m", ""));
        let has_listed = || audit.requests_of("kubectl-bundle").iter().any(|request| request.verb == "list");
        wait_until("the plugin to start watching", has_listed);
        t.restart_api_server();
        let _operator = t.start_operator();
        watching.join().unwrap().exits(0).says(&["Ready, 1/1"]);
    });
}

#[test]
fn a_failed_object_ends_in_the_exit_code_for_stalled() {
    let t = shared_cluster!();
    let typo = with(&config_map("settings", ""), "dat: {a: b}");
    t.plugin_on("apply app --fail-fast", &[&typo]).exits(3).says(&["Stalled", "Failed (Rejected)", ".dat"]);
    t.plugin_on("apply app --timeout 1s", &[&typo]).exits(3);
    t.plugin_on("apply app --fail-fast", &[&config_map("settings", "")]).exits(0);
}

#[test]
fn what_someone_else_made_is_not_overwritten() {
    let t = shared_cluster!();
    t.apply(&config_map("app-manifests-2", "mine: precious"));
    t.plugin_on("apply app", &[&bulk()]).exits(4).says(&["app-manifests-2", "not a source of this bundle"]);
    assert!(t.sources().is_empty() && !t.existing_bundle("app").exists());

    let bundle = t.bundle_of("own", &json!({"manifestsFrom": [{"secret": {"name": "by-hand"}}]}));
    t.plugin_on("apply own", &[&config_map("a", "")]).exits(2).says(&["by-hand", "--replace-sources"]);
    assert_eq!(bundle.status().generation, 1);
    t.plugin_on("apply own --replace-sources", &[&config_map("a", "")]).exits(0);
}

#[test]
fn a_refused_write_leaves_the_bundle_and_its_sources_as_they_were() {
    let t = shared_cluster!();
    t.plugin_on("apply app", &[&bulk()]).exits(0);
    t.kubectl("create role editor --verb=* --resource=configmaps,manifestbundles", "");
    t.kubectl("create rolebinding editor --role=editor --user=editor", "");
    wait_until("the role to take effect", || t.plugin("status app --as editor", "").code == Some(0));
    let source = t.object("ConfigMap app-manifests-1");
    let before = source.get();

    let changed = [&*config_map("first", ""), &bulk(), &login("hunter2")];
    t.plugin_on("apply app --as editor", &changed).exits(4).says(&["forbidden", "secrets"]);
    assert_eq!((source.get(), t.existing_bundle("app").status().generation), (before, 1));
    // Without Secrets, no right to them is needed.
    t.plugin_on("apply app --as editor", &changed[..2]).exits(0);
}

#[test]
fn ready_for_someone_elses_manifests_is_not_reported() {
    let t = shared_cluster!();
    std::thread::scope(|scope| {
        let applying = scope.spawn(|| t.plugin_on("apply app --timeout 2m", &[&deployment("web")]));
        let bundle = t.existing_bundle("app");
        bundle.wait_exists();
        bundle.set_manifests(&[&config_map("other", "")]);
        applying.join().unwrap().exits(1).says(&["someone else has changed"]);
    });
}

#[test]
fn the_fields_that_an_adoption_removes_are_named_before_it() {
    let t = shared_cluster!();
    let manifest = with(&deployment("web"), "spec: {replicas: null}");
    let containers = "[{name: main, image: 'app:0', env: [{name: TOKEN, value: hunter2}]}, {name: proxy, image: a}]";
    let extras = format!(
        "{{metadata: {{labels: {{team: a}}}}, spec: {{replicas: 3, template: {{spec: {{containers: {containers}}}}}}}}}"
    );
    t.kubectl("apply -f -", &with(&manifest, &extras));
    t.kubectl("label deployment web by=hand", "");

    let run = t.plugin_on("apply app --wait=false", &[&manifest, &config_map("new", "")]).exits(0);

    let removed = ["metadata.labels.team from Deployment", "spec.replicas", "[name=main].env", "[name=proxy]"];
    run.says(&removed).never_says(&["hunter2", "image", "labels.by", "ConfigMap", "warning"]);
    let web = t.object("Deployment web");
    web.wait_field("/spec/replicas", 1);
    assert_eq!(web.field("/metadata/labels"), json!({"by": "hand", "manifestbundle.dev/managed": "true"}));
}

#[test]
fn a_file_that_has_become_empty_prunes_nothing_through_apply_or_pack() {
    let t = shared_cluster!();
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    let run = |command: &str| t.plugin(&format!("{command} app -f {}", folder.path().display()), "");
    write("spare.yaml", "# later");
    for name in ["web", "db", "old"] {
        write(&format!("{name}.yaml"), &config_map(name, "a: b"));
    }
    run("apply").exits(0);
    std::fs::remove_file(folder.path().join("old.yaml")).unwrap();
    run("apply").exits(0);
    assert!(!t.object("ConfigMap old").exists());

    write("db.yaml", "");
    assert_names(&run("apply --yes").exits(2).stderr, &["db.yaml", "would be pruned"]);
    t.try_kubectl("apply -f -", run("pack").exits(0).stdout.as_bytes()).unwrap();
    t.existing_bundle("app").wait_stalled("InvalidManifests");
    assert!(t.object("ConfigMap db").exists());
}
