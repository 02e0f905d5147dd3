//! Values, patches, images, `skip` and `createNamespace`.

use crate::support::*;

#[test]
fn the_tailored_manifests_are_ordered_and_applied() {
    let t = shared_cluster!();
    let spec = "
        targetNamespace: $NS-shop
        createNamespace: true
        values: [{name: REPLICAS, value: 3}, {name: SPARE, value: x}]
        images: [{name: 'docker.io/*', newName: 'mirror.test/*'}]
        overrides:
          - target: {kind: Deployment}
            patch: {spec: {replicas: '${REPLICAS}', template: {spec: {containers: [{name: main, args: [-v]}]}}}}
          - target: {kind: ConfigMap}
            patch: [{op: remove, path: /data/sample}]";
    let settings = config_map("settings", "sample: a, script: 'echo ${HOME} ${REPLICAS}'");

    let bundle = t.bundle_with("app", spec, &[&deployment("web"), &settings]);

    bundle.wait_entry("Deployment web", "Progressing");
    let web = t.object("Deployment $NS-shop/web").field("/spec");
    let main = &web["template"]["spec"]["containers"][0];
    assert_eq!(json!([web["replicas"], main["image"], main["args"]]), json!([3, "mirror.test/library/app:1", ["-v"]]));
    t.object("ConfigMap $NS-shop/settings").wait_field("/data", json!({"script": "echo ${HOME} 3"}));
    assert_names(&bundle.status().warnings.concat(), &["${SPARE}"]);
    bundle.delete_and_wait();
    t.object("Namespace $NS-shop").assert_released();
}

#[test]
fn a_value_is_picked_up_when_it_changes_and_a_missing_one_prunes_nothing() {
    let t = shared_cluster!();
    let spec =
        "values: [{name: ZONE, configMap: {name: facts, key: zone}}, {name: KEY, secret: {name: facts, key: key}}]";
    let bundle = t.bundle_with("app", spec, &[&config_map("'in-${ZONE}'", ""), &secret("login", "key: 'is ${KEY}'")]);
    assert_names(&bundle.wait_not_ready("SourceUnavailable").message(), &["ConfigMap facts"]);

    t.apply(&config_map("facts", "zone: east"));
    t.apply(&secret("facts", "key: one"));
    bundle.wait_ready();
    t.apply(&secret("facts", "key: two"));
    t.object("Secret login").wait_field("/data/key", "aXMgdHdv");

    t.apply(&config_map("facts", "other: west"));
    assert_names(&bundle.wait_not_ready("SourceUnavailable").message(), &["zone", "ZONE"]);
    stays_true(PAST_THE_GRACE, "the object is there", || t.managed_config_maps() == ["in-east"]);
    t.apply(&config_map("facts", "zone: west"));
    wait_until("the object to be replaced", || t.managed_config_maps() == ["in-west"]);
    assert_eq!(bundle.wait_ready().generation, 1);
}

#[test]
fn a_value_that_holds_a_nul_is_refused() {
    let t = shared_cluster!();
    t.apply(&with(&config_map("facts", ""), "binaryData: {zone: YQBiAA==}"));
    let spec = "values: [{name: ZONE, configMap: {name: facts, key: zone}}]";

    let bundle = t.bundle_with("app", spec, &[&config_map("settings", "zone: '${ZONE}'")]);

    assert_names(&bundle.wait_stalled("InvalidManifests").message(), &["ZONE", "not text"]);
}

#[test]
fn a_value_from_a_secret_is_masked_in_a_refusal() {
    let t = shared_cluster!();
    t.apply(&secret("facts", "key: 'hunter2 and more'"));
    let labelled = with(&config_map("settings", ""), "metadata: {labels: {key: '${KEY}'}}");

    let bundle = t.bundle_with("app", "values: [{name: KEY, secret: {name: facts, key: key}}]", &[&labelled]);

    bundle.wait_entry_naming("ConfigMap settings", "Failed/Rejected", &["metadata.labels"]);
    let shown = json!([bundle.get(), bundle.events()]).to_string();
    assert!(!shown.contains("hunter2"), "{shown}");
}

#[test]
fn a_skipped_object_is_never_applied_or_deleted() {
    let t = shared_cluster!();
    let manifests = ["first", "later", "rest"].map(|name| config_map(name, ""));
    let bundle = t.bundle_with("app", "overrides: [{target: {name: first}, skip: true}]", &each(&manifests));
    assert_eq!(bundle.wait_ready().entry("ConfigMap first").unwrap().state, "Skipped");

    bundle.patch("spec: {overrides: [{target: {}, skip: true}, {target: {name: rest}, skip: false}]}");
    bundle.wait_entry("ConfigMap later", "Skipped");
    bundle.wait_ready();
    bundle.delete_and_wait();
    t.object("ConfigMap later").assert_released();

    assert_eq!(
        ["first", "later", "rest"].map(|name| t.object(&format!("ConfigMap {name}")).exists()),
        [false, true, false]
    );
}

#[test]
fn a_patch_or_skip_that_matches_nothing_makes_the_bundle_invalid() {
    let t = shared_cluster!();
    for (name, option) in [("patch", "patch: {data: {a: b}}"), ("skip", "skip: true")] {
        let spec = format!("overrides: [{{target: {{name: setings}}, {option}}}]");
        let status = t.bundle_with(name, &spec, &[&config_map("settings", "")]).wait_stalled("InvalidManifests");
        assert_names(&status.message(), &["overrides[0]", "settings"]);
    }
    assert!(t.managed_config_maps().is_empty());
}
