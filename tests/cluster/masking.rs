//! A value from a Secret stays out of status, events and the log, whichever way a message comes by it.

use crate::support::*;

const VALUE: &str = "values: [{name: V, secret: {name: database, key: password}}]";

fn set_password(t: &Cluster, password: &str) {
    t.apply(&secret("database", &format!("password: {}", json!(password))));
}

fn report_unready(t: &Cluster, widget: &str, reason: &str, message: &str) {
    let object = t.object(&format!("Widget {widget}"));
    object.wait_exists();
    let condition = json!({"type": "Ready", "status": "False", "reason": reason, "message": message});
    object.patch_status(&json!({"conditions": [condition]}).to_string());
}

#[track_caller]
fn assert_hidden(part: &str, seen: &str) {
    let leaks: Vec<_> = seen.lines().filter(|line| line.to_lowercase().contains(part)).collect();
    assert!(leaks.is_empty(), "{part} is in: {leaks:#?}");
}

#[test]
fn what_an_object_says_is_masked_before_it_is_cut_or_flattened() {
    let t = shared_cluster!();
    let long: String = (0..100u8).map(|part| format!("hunter{}", sha256(&[part]))).collect();
    let spaced = "hunter  \"two\"\u{a0}<words>";
    t.apply(&widget_crd());
    t.apply(&secret("database", &format!("long: {long}, spaced: {}, phase: hunter-3", json!(spaced))));
    let values =
        ["long", "spaced", "phase"].map(|key| format!("{{name: {key}, secret: {{name: database, key: {key}}}}}"));
    let spec = format!(
        "values: [{}]\noverrides: [
            {{target: {{name: checked}}, readyWhen: ['cel=status.ok; message=it has {{.spec}}']}},
            {{target: {{name: waiting}}, waitFor: [{{apiVersion: $NS.example.com/v1, kind: Widget, name: long, readyWhen: [condition=Ready]}}]}}]",
        values.join(", ")
    );
    let manifests = [
        widget("long", ""),
        widget("reason", ""),
        widget("phase", ""),
        widget("checked", "a: '${spaced}', b: '${long}'"),
        config_map("waiting", ""),
    ];
    let bundle = t.bundle_with("app", &spec, &each(&manifests));
    let history = bundle.record();

    report_unready(&t, "long", "Refused", &format!("token {long} is wrong"));
    report_unready(&t, "reason", &long, &format!("not {spaced}"));
    t.object("Widget phase").wait_exists();
    t.object("Widget phase").patch_status("phase: Pending hunter-3");

    bundle.wait_entry_naming("Widget long", "Progressing/Refused", &["token ***"]);
    bundle.wait_entry_naming("Widget reason", "Progressing/***[…]", &["not ***"]);
    bundle.wait_entry_naming("Widget phase", "Progressing/***", &["Pending ***"]);
    bundle.wait_entry_naming("Widget checked", "Progressing/ReadyWhen", &["it has", "***"]);
    bundle.wait_entry_naming("ConfigMap waiting", "Pending/WaitingForObject", &["Widget long", "token ***"]);
    assert_hidden("hunter", &format!("{:#}\n{:#}", json!(history.versions()), json!(bundle.events())));
}

#[test]
fn our_own_errors_and_notices_are_masked_even_if_the_content_is_never_used() {
    let t = shared_cluster!();
    set_password(&t, "example.com/hunter2");
    let marked = |key| annotated(&config_map("marked", ""), key, "${V}");
    let bundle = t.bundle_with("app", VALUE, &[&marked("config.kubernetes.io/depends-on")]);
    let history = bundle.record();
    assert!(bundle.wait_stalled("InvalidManifests").message().contains("***"));

    bundle.set_with(VALUE, &[&marked("helm.sh/hook")]);
    bundle.wait_entry_naming("ConfigMap marked", "Skipped/Hook", &["***"]);
    bundle.wait_event("BundleWarning", "***");

    bundle.set_with(VALUE, &[&with(&config_map("held", ""), "metadata: {finalizers: ['${V}']}")]);
    bundle.wait_entry("ConfigMap held", "Ready");
    t.object("ConfigMap held").patch("metadata: {finalizers: [example.com/other]}");
    bundle.wait_event("DriftRepaired", "finalizers[***]");

    // The value leaves the bundle together with its object.
    bundle.patch("spec: {values: null, manifests: []}");
    bundle.wait_entry_naming("ConfigMap held", "Deleting/Terminating", &["finalizer ***"]);
    t.object("ConfigMap held").patch("metadata: {finalizers: null}");
    bundle.wait_ready();
    assert_hidden("hunter", &format!("{:#}\n{:#}", json!(history.versions()), json!(bundle.events())));
}

#[test]
fn a_password_that_has_been_changed_stays_masked_across_restarts() {
    let t = own_cluster!();
    let start = || t.start_operator_with(&[("BUNDLE_OPERATOR_LOG_LEVEL", "trace")]);
    let mut seen = String::new();
    let operator = start();
    t.apply(&widget_crd());
    set_password(&t, "hunter-first");
    let held = with(&config_map("held", ""), "metadata: {finalizers: ['example.com/${V}']}");
    let bundle = t.bundle_with("app", VALUE, &[&widget("a", "url: 'db://app:${V}@db'"), &widget("b", "")]);
    let history = bundle.record();
    let wait_for = |password: &str| t.object("Widget a").wait_field("/spec/url", format!("db://app:{password}@db"));
    let says = |widget: &str, reason: &str, message: &str| {
        report_unready(&t, widget, reason, message);
        bundle.wait_entry_naming(&format!("Widget {widget}"), &format!("Progressing/{reason}"), &["***"]);
    };

    // The operator has seen the password that an object goes on quoting.
    wait_for("hunter-first");
    set_password(&t, "hunter-second");
    wait_for("hunter-second");
    says("a", "Refused", "password hunter-first is wrong");

    // Only the stored status shows where it is.
    seen += &operator.log();
    operator.kill();
    report_unready(&t, "a", "StillRefused", "password hunter-first is wrong");
    let operator = start();
    bundle.wait_entry_naming("Widget a", "Progressing/StillRefused", &["password ***"]);
    says("b", "Refused", "it too has tried hunter-first");

    // Only the object has the one that was changed while the operator was down.
    seen += &operator.log();
    operator.kill();
    set_password(&t, "hunter-third");
    let operator = start();
    wait_for("hunter-third");
    says("a", "Denied", "no access with hunter-second");

    // Nothing has it, so the deletion cannot show what the cluster says.
    bundle.set_with(VALUE, &[&held]);
    bundle.wait_ready();
    seen += &operator.log();
    operator.kill();
    t.object("Secret database").delete();
    bundle.delete();
    let operator = start();
    bundle.wait_entry_naming("ConfigMap held", "Deleting/Terminating", &["not shown"]);

    seen += &format!("{}\n{:#}\n{:#}", operator.log(), json!(history.versions()), json!(bundle.events()));
    assert_hidden("hunter", &seen);
}

#[test]
fn a_value_that_only_the_live_secret_has_is_masked_too() {
    let t = own_cluster!();
    let start = || t.start_operator_with(&[("BUNDLE_OPERATOR_LOG_LEVEL", "trace")]);
    let operator = start();
    t.apply(&widget_crd());
    t.apply(&secret("adopted", "extra: hunter-kept"));
    t.apply(&secret("ignored", "password: hunter-live"));
    let spec = "overrides: [{target: {name: ignored}, ignoreFields: [/data/password]}]";
    let render = |password: &str| {
        let ignored = secret("ignored", &format!("password: {password}"));
        [ignored, secret("adopted", "user: app"), secret("filled", "user: app"), widget("db", "")]
    };
    let bundle = t.bundle_with("app", spec, &each(&render("first-render")));
    let history = bundle.record();
    let fails_with = |reason: &str, password: &str| {
        report_unready(&t, "db", reason, &format!("login failed for postgres://app:{password}@db"));
    };
    let is_masked = |reason: &str| {
        bundle.wait_entry_naming("Widget db", &format!("Progressing/{reason}"), &["postgres://app:***@db"]);
    };
    for name in ["ignored", "adopted", "filled"] {
        bundle.wait_entry(&format!("Secret {name}"), "Ready");
    }

    fails_with("Adoption", "hunter-kept");
    is_masked("Adoption");

    bundle.set_with(spec, &each(&render("second-render")));
    fails_with("Ignored", "hunter-live");
    is_masked("Ignored");

    // A controller adds a key, which changes no field of the bundle's.
    let audit = t.wait_quiet(seconds(1));
    t.object("Secret filled").patch("stringData: {token: hunter-filled}");
    wait_until("a read of the Secret", || audit.requests().iter().any(|it| it.verb == "get" && it.name == "filled"));
    fails_with("Controller", "hunter-filled");
    is_masked("Controller");

    // The new operator finds a Ready status, and has the message before it has applied anything.
    t.object("Widget db").patch_status("conditions: [{type: Ready, status: 'True'}]");
    bundle.wait_ready();
    let mut seen = operator.log();
    operator.kill();
    fails_with("Restarted", "hunter-live");
    let operator = start();
    is_masked("Restarted");

    seen += &format!("{}\n{:#}\n{:#}", operator.log(), json!(history.versions()), json!(bundle.events()));
    assert_hidden("hunter", &seen);
}
