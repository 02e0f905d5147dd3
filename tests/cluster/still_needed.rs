//! What the remaining manifests refer to is released, and not deleted.

use crate::support::*;

fn web(env_from: &str) -> String {
    let containers = format!("containers: [{{name: main, image: 'app:1', envFrom: [{env_from}]}}]");
    with(&deployment("web"), &format!("spec: {{replicas: 0, template: {{spec: {{{containers}}}}}}}"))
}

#[test]
fn a_prune_spares_what_is_referred_to_other_than_optionally() {
    let t = shared_cluster!();
    let web = web("{secretRef: {name: key}}, {secretRef: {name: extra, optional: true}}");
    let bundle = t.bundle("app", &[&web, &secret("key", "a: b"), &secret("extra", "a: b")]);
    bundle.wait_ready();

    bundle.set_manifests(&[&web]);
    bundle.wait_ready();
    bundle.wait_event("Kept", "Deployment $NS/web still refers to it");
    t.object("Secret key").assert_released();
    assert!(!t.object("Secret extra").exists());
}

#[test]
fn a_hooks_policy_spares_what_a_workload_refers_to() {
    let t = shared_cluster!();
    let marks = "metadata: {annotations: {helm.sh/hook: pre-install, helm.sh/hook-delete-policy: hook-succeeded}}";
    let [key, scratch] = ["key", "scratch"].map(|name| with(&secret(name, "a: b"), marks));
    let bundle = t.bundle("app", &[&web("{secretRef: {name: key}}"), &key, &scratch]);
    bundle.wait_ready();
    t.object("Secret scratch").wait_gone();
    stays_true(seconds(2), "the Secret stays", || t.object("Secret key").exists());
}

#[test]
fn a_database_that_stays_for_its_claims_keeps_what_it_refers_to() {
    assert_a_database_keeps_what_it_refers_to(&shared_cluster!(), "");
}

#[test]
fn a_database_that_is_marked_to_be_kept_keeps_it_too() {
    assert_a_database_keeps_what_it_refers_to(&shared_cluster!(), "keep: true");
}

fn database() -> String {
    widget("db", "passwordSecret: {name: login}")
}

fn login(password: &str) -> String {
    with(&secret("login", &format!("password: {password}")), "immutable: true")
}

/// The bundle still lists the Secret `login`, which the released Widget `db` refers to.
fn bundle_that_has_released_its_database(t: &Cluster) -> Bundle<'_> {
    t.apply(&widget_crd());
    let spec = "overrides: [{target: {name: login}, recreate: true}]";
    let bundle = t.bundle_with("app", spec, &[&database(), &login("first")]);
    bundle.wait_ready();
    t.apply(&claim("data"));
    t.object("PersistentVolumeClaim data").set_owner(&t.object("Widget db"));
    bundle.set_manifests(&[&login("first")]);
    bundle.wait_ready();
    t.object("Widget db").assert_released();
    bundle
}

#[test]
fn a_database_that_was_released_earlier_keeps_its_password_too() {
    let t = shared_cluster!();
    let bundle = bundle_that_has_released_its_database(&t);
    bundle.set_manifests(&[&login("second")]);
    bundle.wait_entry_naming("Secret login", "Failed/Immutable", &["Widget $NS/db"]);

    bundle.delete_and_wait();
    t.object("Secret login").assert_released();
}

#[test]
fn a_database_that_comes_back_lets_its_password_be_recreated() {
    let t = shared_cluster!();
    let bundle = bundle_that_has_released_its_database(&t);
    let uid = t.object("Secret login").uid();

    bundle.set_manifests(&[&database(), &login("second")]);
    bundle.wait_ready();
    assert_ne!(t.object("Secret login").uid(), uid);
}

#[test]
fn a_password_that_a_released_database_no_longer_names_is_recreated_but_not_deleted() {
    let t = shared_cluster!();
    let bundle = bundle_that_has_released_its_database(&t);
    let uid = t.object("Secret login").uid();
    t.object("Widget db").patch("spec: {passwordSecret: {name: another}}");

    bundle.set_manifests(&[&login("second")]);
    bundle.wait_ready();
    assert_ne!(t.object("Secret login").uid(), uid);
    bundle.delete_and_wait();
    t.object("Secret login").assert_released();
}

fn assert_a_database_keeps_what_it_refers_to(t: &Cluster, options: &str) {
    t.apply(&widget_crd());
    let ignored = "{target: {name: generated}, ignoreFields: [/data/a]}";
    let spec = format!("overrides: [{ignored}, {{target: {{name: db}}, readyWhen: [create], {options}}}]");
    let [login, generated, other] = ["login", "generated", "other"].map(|name| secret(name, "a: b"));
    let bundle = t.bundle_with("app", &spec, &[&database(), &login, &generated, &other]);
    bundle.wait_ready();
    t.apply(&claim("data"));
    t.object("PersistentVolumeClaim data").set_owner(&t.object("Widget db"));

    bundle.delete_and_wait();
    for kept in ["Widget db", "Secret login", "Secret generated"] {
        t.object(kept).assert_released();
    }
    assert!(!t.object("Secret other").exists());
}
