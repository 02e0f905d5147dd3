//! Input that is more often an accident than a wish, and an outage that looks like an answer, cost nothing.

use crate::support::*;

#[test]
fn a_key_that_has_become_empty_prunes_nothing_and_one_that_always_was_holds_nothing_up() {
    let t = shared_cluster!();
    let [web, db] = ["web", "db"].map(|name| config_map(name, "a: b"));
    let write = |files: &[(&str, &str)]| {
        let files: Vec<_> = files.iter().map(|(key, text)| (*key, text.as_bytes())).collect();
        t.apply(&source("ConfigMap", "files", &files));
    };
    write(&[("web.yaml", &web), ("db.yaml", &db), ("spare.yaml", "# later")]);
    let bundle = t.bundle_of("app", &json!({"manifestsFrom": [{"configMap": {"name": "files"}}]}));
    bundle.wait_ready();

    write(&[("web.yaml", &web), ("db.yaml", ""), ("spare.yaml", "# later")]);
    let status = bundle.wait_stalled("InvalidManifests");
    assert_names(&status.message(), &["db.yaml", &t.render("ConfigMap $NS/db")]);
    assert_eq!(status.entry("ConfigMap db").unwrap().state, "Ready");

    bundle.patch("metadata: {annotations: {manifestbundle.dev/prune-at: meant}}");
    t.object("ConfigMap db").wait_gone();

    write(&[("other.yaml", &db), ("db.yaml", ""), ("spare.yaml", "# later")]);
    t.object("ConfigMap web").wait_gone();
}

#[test]
fn a_value_that_empties_a_namespace_moves_nothing() {
    let t = shared_cluster!();
    t.apply(&namespace("$NS-shop"));
    t.apply(&config_map("facts", "ns: $NS-shop"));
    let state = in_namespace(&config_map("state", "a: b"), "'${WHERE}'");
    let bundle = t.bundle_with("app", "values: [{name: WHERE, configMap: {name: facts, key: ns}}]", &[&state]);
    bundle.wait_ready();

    t.apply(&config_map("facts", "ns: ''"));
    assert_names(&bundle.wait_stalled("InvalidManifests").message(), &["metadata.namespace", "${WHERE}"]);
    assert!(t.object("ConfigMap $NS-shop/state").exists() && !t.object("ConfigMap state").exists());
}

#[test]
fn a_bundle_applies_neither_itself_nor_its_source() {
    let t = shared_cluster!();
    let files = |version: &str| source("ConfigMap", "files", &[("a", config_map("code", version).as_bytes())]);
    t.apply(&files("v: new"));
    let earlier =
        "{apiVersion: manifestbundle.dev/v1alpha1, kind: ManifestBundle, metadata: {name: app}, spec: {manifests: []}}";
    let bundle = t.bundle_with("app", "manifestsFrom: [{configMap: {name: files}}]", &[earlier, &files("v: old")]);
    bundle.wait_ready();
    bundle.wait_entry("ManifestBundle app", "Skipped/Itself");
    bundle.wait_entry("ConfigMap files", "Skipped/Itself");
    assert_eq!(t.object("ConfigMap code").field("/data/v"), "new");
}

#[test]
fn a_release_that_cannot_be_looked_up_for_a_moment_is_not_installed_again() {
    let t = own_cluster!();
    let proxy = t.proxy();
    let mut refusals = 0;
    proxy.set_rule(move |_, path| {
        refusals += u32::from(path.contains("/deployments/web"));
        (path.contains("/deployments/web") && refusals <= 3).then_some(Fault::Refuse(503))
    });
    let _operator = t.start_operator_with(&[("KUBECONFIG", &proxy.kubeconfig)]);
    t.apply(&deployment("web"));
    let seed = annotated(&job("seed", "app:1"), "helm.sh/hook", "pre-install");
    let bundle = t.bundle("app", &[&deployment("web"), &seed]);
    bundle.wait_field("/status/content/appliedAs", "Adoption");
    bundle.wait_entry("Job seed", "Skipped");
}
