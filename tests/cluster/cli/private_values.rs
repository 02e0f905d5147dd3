//! A `--value` that ends up in a Secret.

use base64::{Engine, prelude::BASE64_STANDARD};

use crate::support::*;

const STORE: &str = "Secret app-private-values";

fn manifests() -> [String; 2] {
    [secret("login", "password: '${PW}'"), config_map("settings", "url: 'db://${PW}', zone: '${ZONE}'")]
}

fn decoded(value: &Value) -> String {
    String::from_utf8(BASE64_STANDARD.decode(text(value)).unwrap()).unwrap()
}

fn stored(t: &Cluster) -> Vec<String> {
    t.object(STORE).field("/data").as_object().unwrap().values().map(decoded).collect()
}

#[track_caller]
fn assert_private(t: &Cluster, password: &str) {
    assert_eq!(decoded(&t.object("Secret login").field("/data/password")), password);
    assert_eq!(stored(t), [password]);
    let bundle = t.existing_bundle("app").get().to_string();
    assert!(!bundle.contains("hunter"), "{bundle}");
}

#[test]
fn it_is_remembered_changed_rolled_back_and_removed_and_never_shown() {
    let t = shared_cluster!();
    let run = |arguments: &str| t.plugin_on(arguments, &each(&manifests())).never_says(&["hunter"]);
    run("diff app --value PW=hunter1 --value ZONE=east").exits(1);
    run("apply app --value PW=hunter1 --value ZONE=east").exits(0);
    assert_private(&t, "hunter1");
    let bundle = t.existing_bundle("app");
    assert_eq!(bundle.field("/spec/values/1"), json!({"name": "ZONE", "value": "east"}));
    assert_eq!(t.object(STORE).field("/metadata/ownerReferences/0/uid"), bundle.uid());

    for flags in ["", " --value PW=hunter1"] {
        run(&format!("diff app{flags}")).exits(0);
        run(&format!("apply app{flags}")).exits(0).says(&["unchanged"]);
    }
    run("diff app --value PW=hunter2").exits(1).says(&["change Secret"]);
    t.plugin("diff app --value PW=hunter2", "").exits(1).says(&["change Secret"]).never_says(&["hunter"]);
    run("apply app --value PW=hunter2").exits(0).says(&["configured"]);
    assert_private(&t, "hunter2");
    t.plugin("get app --tailored", "").exits(0).never_says(&["hunter"]);
    t.plugin("get app --tailored --revision 1 --show-secrets", "").exits(0).says(&["db://hunter1"]);

    t.plugin("rollback app", "").exits(0).never_says(&["hunter"]);
    assert_private(&t, "hunter1");

    t.plugin_on("apply app --value PW=hunter3", &[&config_map("settings", "zone: '${ZONE}'")]).exits(0);
    assert_eq!(stored(&t), ["hunter3"]);
    t.plugin_on("apply app --value PW-", &[&config_map("settings", "zone: '${ZONE}'")]).exits(0);
    assert!(t.sources().is_empty());
    t.plugin("rollback app --to 2", "").exits(0);
    assert_private(&t, "hunter2");

    t.object(STORE).delete();
    run("apply app").exits(2).says(&["PW", "--value"]);
    run("apply app --value PW=hunter2").exits(0);
}

#[test]
fn one_that_was_stored_in_the_open_becomes_private_and_no_rollback_opens_it_again() {
    let t = shared_cluster!();
    let packed = t.plugin_on("pack app --value ZONE=east -o json", &each(&manifests())).exits(0).json();
    let mut packed = items(&packed["items"]).to_vec();
    let values = &mut packed.last_mut().unwrap()["spec"]["values"];
    values.as_array_mut().unwrap().push(json!({"name": "PW", "value": "hunter1"}));
    t.try_kubectl("apply -f -", packed.iter().map(Value::to_string).collect::<String>().as_bytes()).unwrap();
    t.existing_bundle("app").wait_ready();

    let run = |arguments: &str| t.plugin_on(arguments, &each(&manifests())).never_says(&["hunter"]);
    t.plugin("diff app", "").exits(0);
    t.plugin("get app --tailored", "").exits(0).never_says(&["hunter"]);
    run("diff app").exits(1).says(&["app-private-values"]);
    t.plugin_on("diff app --value PW-", &[&config_map("settings", "")]).exits(1).never_says(&["hunter"]);
    run("apply app").exits(0);
    assert_private(&t, "hunter1");

    t.plugin("rollback app --to 1", "").exits(0).says(&["already"]);
    run("apply app --value PW=hunter2").exits(0);
    t.plugin("rollback app --to 1", "").exits(0).never_says(&["hunter"]);
    assert_private(&t, "hunter1");
}

#[test]
fn one_that_a_later_patch_puts_in_a_secret_becomes_private_then() {
    let t = shared_cluster!();
    let login = secret("login", "user: admin");
    t.plugin_on("apply app --value PW=hunter1", &[&login]).exits(0);
    assert!(!t.object(STORE).exists());

    let overrides = t.dir.join(format!("{}-overrides.yaml", t.namespace));
    std::fs::write(&overrides, "- {target: {kind: Secret}, patch: {stringData: {password: '${PW}'}}}").unwrap();
    t.plugin_on(&format!("apply app --overrides {}", overrides.display()), &[&login]).exits(0);
    assert_private(&t, "hunter1");
}

#[test]
fn pack_and_apply_can_follow_each_other_and_leave_no_old_value() {
    let t = shared_cluster!();
    let input = manifests().join("\n---\n");
    for password in ["hunter1", "hunter2"] {
        t.pack_and_apply(&format!("app --value PW={password}"), &input);
        t.existing_bundle("app").wait_ready();
        assert_private(&t, password);
    }
    t.plugin("apply app --value PW=hunter3 -f -", &input).exits(0);
    assert_private(&t, "hunter3");
}
