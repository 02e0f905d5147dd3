//! With nothing to do, the operator does nothing.

use crate::support::*;

#[test]
fn it_makes_no_request_and_logs_nothing_and_a_restart_writes_nothing() {
    let t = own_cluster!();
    let operator = t.start_operator_with(&[("BUNDLE_OPERATOR_LOG_LEVEL", "info")]);
    t.apply(&config_map("adopted", "colour: red"));
    t.apply(&source("ConfigMap", "files", &[("a.yaml", secret("sourced", "key: value").as_bytes())]));
    t.grant("$NS", "deployer", "configmaps");
    // Kubernetes 1.29 counts each apply of an empty map or list as a change.
    let empties =
        "spec: {template: {metadata: {annotations: {}}, spec: {containers: [{name: main, image: app, env: []}]}}}";
    let manifests = [
        config_map("adopted", "colour: red"),
        secret("login", "password: secret"),
        with(&deployment("web"), empties),
        job("migrate", "app"),
        namespace("$NS-shop"),
        widget("first", ""),
        widget_crd(),
    ];
    let app = t.bundle_with("app", "manifestsFrom: [{configMap: {name: files}}]", &each(&manifests));
    let tenant = t.bundle_with("tenant", "serviceAccountName: deployer", &[&config_map("theirs", "")]);
    let dependant = t.bundle_with("dependant", "dependsOn: [{name: app}]", &[&config_map("after", "")]);
    t.report_pods_ready("app=web");
    t.report_pods("job-name=migrate", &json!({"phase": "Succeeded"}));
    let all_ready = || [&app, &tenant, &dependant].map(Bundle::wait_ready);
    all_ready();

    let audit = t.wait_quiet(seconds(3));
    let log = operator.log();
    audit.assert_no_writes_for(seconds(30));
    assert!(audit.requests().is_empty(), "{:#?}", audit.requests());
    assert_eq!(operator.log(), log);

    operator.kill();
    let operator = t.start_operator();
    wait_until("the new operator to judge each bundle", || {
        operator.metric("bundle_operator_bundle_ready", &[]) == Some(3.0)
    });
    audit.assert_no_writes_for(seconds(5));
    all_ready();
}

#[test]
fn what_changed_while_it_was_down_is_repaired_and_nothing_else_is_written() {
    let t = own_cluster!();
    let operator = t.start_operator();
    let manifests = ["edited", "deleted", "untouched"].map(|name| config_map(name, "colour: red"));
    let bundle = t.bundle("app", &each(&[&manifests[..], &[secret("login", "password: right")]].concat()));
    bundle.wait_ready();
    let unready = t.bundle("unready", &[&deployment("web")]);
    unready.wait_entry("Deployment web", "Progressing/PodsNotReady");
    let history = unready.record();
    let password = t.object("Secret login").field("/data/password");

    operator.kill();
    t.object("ConfigMap edited").patch("data: {colour: blue}");
    t.object("ConfigMap deleted").delete();
    t.object("Secret login").patch("stringData: {password: wrong}");
    let audit = t.audit();
    let _operator = t.start_operator();

    t.object("ConfigMap edited").wait_field("/data/colour", "red");
    t.object("ConfigMap deleted").wait_exists();
    t.object("Secret login").wait_field("/data/password", password);
    bundle.wait_ready();
    t.wait_quiet(seconds(2));
    assert!(audit.writes_to("configmaps", "untouched").is_empty());
    history.assert_never("Ready with no pod", |status| status.is("Ready"));
}
