//! What held data is not created again until a person says so, be it after a delete or during a restore.

use crate::support::*;

const IGNORE_PASSWORD: &str = "overrides: [{target: {name: login}, ignoreFields: [/data/password]}]";
const RESTORED: &str = "metadata: {labels: {velero.io/restore-name: nightly}}";

/// A claim that counts as ready without a volume.
const ANY_CLAIM: &str = "overrides: [{target: {kind: PersistentVolumeClaim}, readyWhen: [create]}]";

fn install_hook(manifest: &str) -> String {
    annotated(manifest, "helm.sh/hook", "pre-install")
}

fn restored_bundle<'a>(t: &'a Cluster, spec: &str, manifests: &[&str]) -> Bundle<'a> {
    let mut spec = t.yaml(spec);
    spec["manifests"] = manifests.into();
    let bundle = json!({
        "apiVersion": "manifestbundle.dev/v1alpha1", "kind": "ManifestBundle", "metadata": {"name": "app"}, "spec": spec,
    });
    t.apply(&with(&bundle.to_string(), RESTORED));
    t.existing_bundle("app")
}

#[test]
fn a_deleted_claim_stays_lost_through_a_restart_and_a_deploy_until_a_reconcile() {
    let t = own_cluster!();
    let operator = t.start_operator();
    let bundle = t.bundle_with("app", ANY_CLAIM, &[&claim("data"), &config_map("code", "v: one")]);
    bundle.wait_ready();
    let data = t.object("PersistentVolumeClaim data");
    data.delete();
    assert_names(&bundle.wait_stalled("Lost").message(), &["data", "reconcile"]);

    operator.kill();
    let manifests = json!([claim("data"), config_map("code", "v: two")]);
    let deploy = json!({"metadata": {"annotations": {"manifestbundle.dev/reconcile-at": "deploy"}}, "spec": {"manifests": manifests}});
    bundle.patch(&deploy.to_string());
    let _operator = t.start_operator();
    bundle.wait_entry("ConfigMap code", "Ready");
    bundle.wait_entry("PersistentVolumeClaim data", "Failed/Lost");
    assert!(!data.exists());

    bundle.reconcile();
    bundle.wait_ready();
    assert!(data.exists());
}

#[test]
fn a_lost_claim_that_someone_restores_is_adopted() {
    let t = shared_cluster!();
    let bundle = t.bundle_with("app", ANY_CLAIM, &[&claim("data")]);
    bundle.wait_ready();
    let data = t.object("PersistentVolumeClaim data");
    data.delete();
    bundle.wait_entry("PersistentVolumeClaim data", "Failed/Lost");

    t.apply(&claim("data"));
    assert_eq!(bundle.wait_entry("PersistentVolumeClaim data", "Ready").uid, data.uid());
}

#[test]
fn a_deleted_secret_is_lost_only_if_it_had_ignored_data() {
    let t = shared_cluster!();
    let spec = "overrides: [{target: {name: login}, ignoreFields: [/data/password]},
                            {target: {name: plain}, ignoreFields: [/metadata/labels/team]}]";
    let bundle = t.bundle_with("app", spec, &[&secret("login", "password: first"), &secret("plain", "a: b")]);
    bundle.wait_ready();
    let [login, plain] = ["Secret login", "Secret plain"].map(|name| t.object(name));
    login.delete();
    plain.delete();
    plain.wait_exists();
    bundle.wait_entry("Secret login", "Failed/Lost");
    assert!(!login.exists());
}

#[test]
fn a_secret_with_ignored_data_is_recreated_only_with_keep_false() {
    let t = shared_cluster!();
    let login = |kind: &str| with(&secret("login", "password: rendered"), &format!("type: example.com/{kind}"));
    let spec =
        |more: &str| format!("overrides: [{{target: {{}}, ignoreFields: [/data/password], recreate: true, {more}}}]");
    let bundle = t.bundle_with("app", &spec(""), &[&login("one")]);
    bundle.wait_ready();
    bundle.set_manifests(&[&login("two")]);
    bundle.wait_entry_naming("Secret login", "Failed/Immutable", &["ignored fields", "keep: false"]);

    bundle.set_with(&spec("keep: false"), &[&login("two")]);
    bundle.wait_ready();
    assert_eq!(t.object("Secret login").field("/type"), "example.com/two");
}

#[test]
fn a_restored_bundle_waits_for_what_holds_data_and_runs_no_install_hook_over_it() {
    let t = shared_cluster!();
    let templates = format!("spec: {{serviceName: db, volumeClaimTemplates: [{}]}}", claim("disk"));
    let db = with(&with(&deployment("db"), "kind: StatefulSet"), &templates);
    let (data, login) = (claim("data"), secret("login", "password: rendered"));
    let (seed, code) = (install_hook(&job("seed", "app:1")), config_map("code", "a: b"));
    let placeholder = secret("tls", "tls.key: ''");
    let bundle = restored_bundle(&t, IGNORE_PASSWORD, &[&data, &login, &placeholder, &db, &seed, &code]);
    bundle.wait_entry("ConfigMap code", "Ready");
    for object in ["PersistentVolumeClaim data", "Secret login", "Secret tls", "StatefulSet db"] {
        bundle.wait_entry_naming(object, "Failed/Lost", &["backup"]);
        assert!(!t.object(object).exists(), "{object}");
    }

    t.apply(&with(&source("Secret", "login", &[("password", b"live")]), RESTORED));
    t.apply(&with(&data, RESTORED));
    bundle.wait_entry("Secret login", "Ready");
    bundle.wait_entry("PersistentVolumeClaim data", "Progressing");
    assert_eq!(t.object("Secret login").field("/data/password"), "bGl2ZQ==");

    bundle.reconcile();
    t.object("StatefulSet db").wait_exists();
    bundle.wait_entry("Job seed", "Skipped");
    assert!(!t.object("Job seed").exists());
}

#[test]
fn a_bundle_that_was_restored_alone_installs_at_a_reconcile() {
    let t = shared_cluster!();
    let (seed, code) = (install_hook(&job("seed", "app:1")), config_map("code", "a: b"));
    let bundle = restored_bundle(&t, ANY_CLAIM, &[&claim("data"), &seed, &code]);
    bundle.wait_entry("PersistentVolumeClaim data", "Failed/Lost");
    bundle.wait_entry_naming("Job seed", "Skipped", &["restore", "reconcile"]);

    bundle.reconcile();
    t.report_pods("job-name=seed", &json!({"phase": "Succeeded"}));
    bundle.wait_ready();

    bundle.set_manifests(&[&claim("data"), &claim("more"), &seed, &code]);
    bundle.wait_ready();
}

#[test]
fn a_bundle_that_is_restored_with_its_status_waits_too_and_keeps_its_content() {
    let t = own_cluster!();
    let operator = t.start_operator();
    let migrate = annotated(&job("migrate", "app:1"), "helm.sh/hook", "pre-install,pre-upgrade");
    let manifests = [migrate, secret("tls", "tls.key: ''"), config_map("code", "a: b")].join("\n---\n");
    t.apply(&source("Secret", "files", &[("a.yaml", manifests.as_bytes())]));
    let spec = t.yaml("manifestsFrom: [{secret: {name: files}}]");
    let bundle = t.bundle_of("app", &spec);
    t.report_pods("job-name=migrate", &json!({"phase": "Succeeded"}));
    bundle.wait_ready();
    let stored = t.object("ManifestBundle app");
    let status = stored.field("/status");
    let salts = t.object(&format!("Secret manifestbundle-{}", bundle.uid()));
    let salts_backup = json!({
        "apiVersion": "v1", "kind": "Secret", "metadata": {"name": salts.field("/metadata/name")}, "data": salts.field("/data"),
    });
    bundle.delete_and_wait();
    salts.wait_gone();
    operator.kill();

    t.apply(&salts_backup.to_string());
    let bundle = t.bundle_of("app", &spec);
    stored.patch_status(&status.to_string());
    let _operator = t.start_operator();
    t.object("ConfigMap code").wait_exists();
    bundle.wait_entry_naming("Secret tls", "Failed/Lost", &["backup"]);
    assert_eq!(stored.field("/status/content/digest"), status["content"]["digest"]);
    assert!(!t.object("Secret tls").exists() && !t.object("Job migrate").exists());

    bundle.reconcile();
    t.object("Secret tls").wait_exists();
    bundle.wait_ready();
    assert!(!t.object("Job migrate").exists());
}

#[test]
fn no_hook_runs_until_what_held_data_is_back() {
    let t = shared_cluster!();
    let migrate = |image| annotated(&job("migrate", image), "helm.sh/hook", "pre-upgrade");
    let bundle = restored_bundle(&t, ANY_CLAIM, &[&claim("data"), &migrate("app:1")]);
    bundle.wait_entry("PersistentVolumeClaim data", "Failed/Lost");
    bundle.set_manifests(&[&claim("data"), &migrate("app:2")]);
    bundle.wait_entry_naming("Job migrate", "Pending/WaitingForObject", &["PersistentVolumeClaim"]);
    bundle.wait_stalled("Lost");
    assert!(!t.object("Job migrate").exists());

    t.apply(&with(&claim("data"), RESTORED));
    t.report_pods("job-name=migrate", &json!({"phase": "Succeeded"}));
    bundle.wait_ready();

    let first = t.object("Job migrate").uid();
    t.object("PersistentVolumeClaim data").delete();
    bundle.wait_entry("PersistentVolumeClaim data", "Failed/Lost");
    bundle.set_manifests(&[&claim("data"), &migrate("app:3")]);
    bundle.wait_entry_naming("Job migrate", "Pending/WaitingForObject", &["PersistentVolumeClaim"]);
    assert_eq!(t.object("Job migrate").uid(), first);
    bundle.reconcile();
    t.object("Job migrate").wait_field("/spec/template/spec/containers/0/image", "app:3");
}
