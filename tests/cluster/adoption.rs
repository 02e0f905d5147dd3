//! Objects that were there before the bundle.

use std::{fs, process::Command};

use crate::support::*;

fn web(variables: &str) -> String {
    let containers = format!("[{{name: main, image: 'app:1', env: [{variables}]}}]");
    with(&deployment("web"), &format!("spec: {{replicas: 0, template: {{spec: {{containers: {containers}}}}}}}"))
}

fn adopt_after(t: &Cluster, install: impl Fn(&str)) {
    install(&web("{name: KEPT, value: a}, {name: AT_ONCE, value: b}, {name: LATER, value: c}"));
    let uid = t.object("Deployment web").uid();
    let variables = || -> Vec<String> {
        let env = t.object("Deployment web").field("/spec/template/spec/containers/0/env");
        items(&env).iter().map(|variable| text(&variable["name"]).into()).collect()
    };

    let bundle = t.bundle("app", &[&web("{name: KEPT, value: changed}, {name: LATER, value: c}")]);
    let status = bundle.wait_ready();
    assert!(status.objects[0].adopted && status.objects[0].keep, "{:?}", status.objects);
    assert_eq!(variables(), ["KEPT", "LATER"]);

    bundle.set_manifests(&[&web("{name: KEPT, value: changed}")]);
    bundle.wait_ready();
    assert_eq!(variables(), ["KEPT"]);

    bundle.delete_and_wait();
    t.object("Deployment web").assert_released();
    assert_eq!(t.object("Deployment web").uid(), uid);
    assert_eq!(variables(), ["KEPT"]);
}

#[test]
fn from_client_side_kubectl_nothing_is_recreated_and_no_field_goes_stale() {
    let t = shared_cluster!();
    adopt_after(&t, |manifest| _ = t.kubectl("apply -f -", manifest));
}

#[test]
fn from_server_side_kubectl_nothing_is_recreated_and_no_field_goes_stale() {
    let t = shared_cluster!();
    adopt_after(&t, |manifest| _ = t.kubectl("apply --server-side -f -", manifest));
}

#[test]
fn from_helm_nothing_is_recreated_and_no_field_goes_stale() {
    let helm = tool("helm");
    let t = shared_cluster!();
    for mode in ["--server-side=false", "--server-side=true"] {
        adopt_after(&t, |manifest| {
            let chart = tempfile::tempdir().unwrap();
            fs::create_dir(chart.path().join("templates")).unwrap();
            fs::write(chart.path().join("Chart.yaml"), "{apiVersion: v2, name: web, version: 1.0.0}").unwrap();
            fs::write(chart.path().join("templates/web.yaml"), manifest).unwrap();
            let mut install = Command::new(helm.get_program());
            install.args(["install", "web", mode, "--namespace", &t.namespace]).arg(chart.path());
            output_of(&mut install, b"").unwrap();
        });
        t.object("Deployment web").delete();
        t.kubectl("delete secrets --selector=owner=helm", "");
    }
}

#[test]
fn a_bundle_that_sets_one_key_of_an_existing_config_map_never_takes_the_rest() {
    let t = shared_cluster!();
    t.kubectl("apply -f -", &with(&config_map("dns", "zone: a, cache: b, upstream: c"), "{}"));
    let whole = json!({"zone": "a", "cache": "b", "upstream": "c", "extra": "ours"});

    let bundle = t.bundle("app", &[&config_map("dns", "extra: ours")]);
    bundle.wait_ready();
    assert_eq!(t.object("ConfigMap dns").field("/data"), whole);

    bundle.delete_and_wait();
    t.object("ConfigMap dns").assert_released();
    assert_eq!(t.object("ConfigMap dns").field("/data"), whole);
}

#[test]
fn keep_false_allows_deleting_an_adopted_object() {
    let t = shared_cluster!();
    t.apply(&config_map("settings", ""));
    let bundle = t.bundle_with("app", "overrides: [{target: {}, keep: false}]", &[&config_map("settings", "")]);
    assert!(bundle.wait_ready().objects[0].adopted);

    bundle.delete_and_wait();

    assert!(!t.object("ConfigMap settings").exists());
}

#[test]
fn an_adopted_object_stays_adopted_in_the_bundle_that_it_moves_to() {
    let t = shared_cluster!();
    t.apply(&config_map("settings", "colour: red"));
    let giver = t.bundle("giver", &[&config_map("settings", "colour: red")]);
    giver.wait_ready();
    let taker = t.bundle("taker", &[&config_map("settings", "colour: red")]);
    taker.wait_ready();

    giver.delete_and_wait();
    taker.delete_and_wait();

    t.object("ConfigMap settings").assert_released();
}

#[test]
fn adoption_neither_removes_nor_blanks_a_key() {
    let t = shared_cluster!();
    for (name, manifest) in [("Secret login", secret as fn(&str, &str) -> String), ("ConfigMap login", config_map)] {
        t.kubectl("apply -f -", &manifest("login", "user: admin, password: live, unlisted: live"));
        let object = t.object(name);
        let before = object.field("/data");
        let bundle = t.bundle("app", &[&manifest("login", "user: admin, password: ''")]);
        bundle.wait_ready();
        bundle.set_manifests(&[&manifest("login", "password: ''")]);
        bundle.wait_ready();
        assert_eq!(object.field("/data"), json!({"password": before["password"], "unlisted": before["unlisted"]}));
    }
}

#[test]
fn a_seed_is_created_and_then_left_to_whoever_fills_it() {
    let t = shared_cluster!();
    let seed = |data| annotated(&secret("site", data), "kustomize.toolkit.fluxcd.io/ssa", "IfNotPresent");
    let bundle = t.bundle("app", &[&seed("cert: dummy")]);
    bundle.wait_ready();
    let site = t.object("Secret site");
    site.patch("stringData: {cert: issued, ca: issued}");
    let issued = site.field("/data");

    bundle.set_manifests(&[&seed("cert: other, more: other")]);
    bundle.wait_ready();
    assert_eq!(site.field("/data"), issued);

    site.delete();
    site.wait_field("/data/cert", "b3RoZXI=");
}
