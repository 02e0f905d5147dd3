//! What the plugin prints of secret values.

use crate::support::*;

#[test]
fn diff_shows_no_old_password_and_its_errors_no_new_one() {
    let t = shared_cluster!();
    t.apply(&secret("database", "password: hunter-old"));
    let spec = "values: [{name: V, secret: {name: database, key: password}}]";
    let settings = config_map("settings", "url: 'db://app:${V}@db', zone: east");
    let bundle = t.bundle_with("app", spec, &[&settings]);
    bundle.wait_ready();
    bundle.patch("spec: {suspend: true}");
    bundle.wait_status("to be suspended", |status| status.message().contains("suspended"));
    t.apply(&secret("database", "password: hunter-new"));

    t.plugin("diff app", "").exits(1).says(&["(before)", "(after)"]).never_says(&["hunter"]);
    let renamed = config_map("settings", "address: 'db://app:${V}@db', zone: west");
    t.plugin_on("diff app", &[&renamed]).exits(1).says(&["-  url:", "+  zone: west"]).never_says(&["hunter"]);
    let invalid = annotated(&settings, "config.kubernetes.io/depends-on", "${V}");
    t.plugin_on("diff app", &[&invalid]).exits(2).says(&["depends-on \"***\""]).never_says(&["hunter"]);
}

#[test]
fn a_short_value_is_masked_only_where_it_has_been_put() {
    let t = shared_cluster!();
    t.apply(&secret("database", "user: app"));
    let spec = "values: [{name: V, secret: {name: database, key: user}}]";
    let manifests = |tag: &str| {
        [
            config_map("app-login", &format!("user: '${{V}}-{tag}', own: 'my-app:{tag}'")),
            config_map("other", &format!("image: 'x/app:{tag}'")),
        ]
    };
    t.bundle_with("web", spec, &each(&manifests("one"))).wait_ready();

    let diff = t.plugin_on("diff web", &each(&manifests("two")));
    diff.exits(1)
        .says(&["x/app:one", "x/app:two", "my-app:one", "my-app:two", "*** (after)"])
        .never_says(&["app-one", "app-two"]);
}

#[test]
fn a_manifest_that_is_kept_in_a_secret_is_masked_in_diff_and_get() {
    let t = shared_cluster!();
    t.apply(&source("Secret", "files", &[("a.yaml", config_map("settings", "pin: 'q7z', zone: east").as_bytes())]));
    t.bundle_of("app", &t.yaml("manifestsFrom: [{secret: {name: files}}]")).wait_ready();

    t.plugin("get app", "").exits(0).says(&["name: settings", "pin:", "--show-secrets"]).never_says(&["q7z"]);
    t.plugin("get app --show-secrets", "").exits(0).says(&["pin: q7z"]);
    let changed = config_map("settings", "pin: 'x9y', zone: east");
    t.plugin_on("diff app", &[&changed]).exits(1).says(&["pin:", "(before)"]).never_says(&["q7z"]);
}

#[test]
fn a_password_that_a_chart_has_copied_out_of_its_secret_is_masked_too() {
    let t = shared_cluster!();
    let manifests = |password: &str| {
        let copy = config_map("settings", &format!("url: 'db://root:{password}@db'"));
        [secret("login", &format!("user: root, password: {password}")), copy]
    };
    t.plugin_on("apply app", &each(&manifests("hunter-old"))).exits(0);

    let diff = t.plugin_on("diff app", &each(&manifests("hunter-new")));
    diff.exits(1).says(&["change ConfigMap", "db://root:***@db"]).never_says(&["hunter"]);
    t.plugin("get app", "").exits(0).says(&["db://root:***@db"]).never_says(&["hunter"]);
}
