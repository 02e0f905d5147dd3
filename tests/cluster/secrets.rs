//! Secret values stay in Secrets.

use base64::{Engine, prelude::BASE64_STANDARD};

use crate::support::*;

const PASSWORD: &str = "tr0ub4dor-and-3";
const PIN: &str = "8675309112";

#[test]
fn a_key_removed_from_string_data_leaves_the_secret() {
    let t = shared_cluster!();
    let bundle = t.bundle("app", &[&secret("login", "user: a, password: b")]);
    bundle.wait_ready();

    bundle.set_manifests(&[&secret("login", "user: a")]);

    bundle.wait_ready();
    assert_eq!(t.object("Secret login").field("/data"), json!({"user": BASE64_STANDARD.encode("a")}));
}

#[test]
fn no_value_reaches_status_events_metrics_or_the_most_detailed_log() {
    let t = own_cluster!();
    let operator = t.start_operator_with(&[("BUNDLE_OPERATOR_LOG_LEVEL", "trace")]);
    let mut webhook = t.webhook();
    webhook.up();
    let mut guard = webhook.configuration("/validate", "configmaps");
    guard["webhooks"][0]["rules"][0]["resources"] = json!(["configmaps", "secrets"]);
    webhook.install(&guard);

    let login = |name| secret(name, &format!("password: {PASSWORD}"));
    let job_with = |value| {
        let containers = format!("[{{name: main, image: app, env: [{{name: PASSWORD, value: {value}}}]}}]");
        with(&job("frozen", "app"), &format!("spec: {{template: {{spec: {{containers: {containers}}}}}}}"))
    };
    t.kubectl("apply -f -", &with(&login("adopted"), "{}"));
    t.apply(&job_with("before"));
    let cases = [
        ("sound", login("sound"), "Ready"),
        ("adopted", login("adopted"), "Ready"),
        ("number", secret("number", &format!("pin: {PIN}")), "Rejected"),
        ("nested", secret("nested", &format!("login: {{password: {PASSWORD}}}")), "Rejected"),
        ("not-base64", with(&secret("not-base64", ""), &format!("data: {{password: {PASSWORD}}}")), "Rejected"),
        ("not-a-map", with(&secret("not-a-map", ""), &format!("stringData: {PASSWORD}")), "Rejected"),
        (
            "not-json",
            with(
                &secret("not-json", &format!(".dockerconfigjson: {PASSWORD}")),
                "type: kubernetes.io/dockerconfigjson",
            ),
            "Rejected",
        ),
        ("quoted", denied(&login("quoted"), &format!("{PASSWORD} is too weak")), "Rejected"),
        ("broken-yaml", format!("kind: Secret\nstringData: {{password: {PASSWORD}]"), "InvalidManifests"),
        ("alias", format!("kind: Secret\nstringData:\n  password: *{PASSWORD}"), "InvalidManifests"),
        ("tag", format!("kind: Secret\nstringData:\n  password: !!int {PASSWORD}"), "InvalidManifests"),
        ("job", job_with(PASSWORD), "Immutable"),
    ];

    let mut seen = String::new();
    for (name, manifest, reason) in cases {
        t.apply(&source("Secret", &format!("{name}-source"), &[("a.yaml", manifest.as_bytes())]));
        let bundle = t.bundle_of(name, &json!({"manifestsFrom": [{"secret": {"name": format!("{name}-source")}}]}));
        let history = bundle.record();
        bundle
            .wait_status(&format!("to give the reason {reason}"), |status| status.condition("Ready").reason == reason);
        bundle.wait_event(reason, "");
        seen += &format!("{}\n{}\n", json!(history.versions()), json!(bundle.events()));
    }
    t.object("Secret sound").patch("data: {password: null}");
    t.object("Secret sound").wait_field("/data/password", BASE64_STANDARD.encode(PASSWORD));
    seen += &(operator.log() + &operator.get("/metrics").unwrap().1);

    for value in [PASSWORD, PIN, &BASE64_STANDARD.encode(PASSWORD)] {
        let leaks: Vec<_> = seen.lines().filter(|line| line.contains(value)).collect();
        assert!(leaks.is_empty(), "{value} is in: {leaks:#?}");
    }
}

#[test]
fn status_holds_no_digest_that_a_guess_could_be_checked_against() {
    let t = shared_cluster!();
    let manifests =
        format!("{}\n---\n{}", secret("login", "password: guessable"), config_map("settings", "pin: '1234'"));

    // Someone who guesses the content right builds the same bundle from it, and compares.
    let [original, guess] = ["original", "guess"].map(|name| {
        t.apply(&source("Secret", "files", &[("a.yaml", manifests.as_bytes())]));
        let bundle = t.bundle_of("app", &t.yaml("manifestsFrom: [{secret: {name: files}}]"));
        let status = bundle.wait_ready();
        assert_eq!(status.entry("Secret login").unwrap().digest, "", "{name}");
        let revision = bundle.field("/status/observedRevision");
        bundle.delete_and_wait();
        t.object("Secret files").delete();
        (status.entry("ConfigMap settings").unwrap().digest.clone(), revision)
    });

    assert_ne!(original.0, guess.0);
    assert_ne!(original.1, guess.1);
}

#[test]
fn the_same_job_in_another_secret_source_does_not_run_again() {
    let t = shared_cluster!();
    let seed = with(&job("seed", "app:1"), "spec: {ttlSecondsAfterFinished: 0}");
    let spec = |version: u8| {
        let manifests = format!("{seed}\n---\n{}", config_map("code", &format!("v: v{version}")));
        t.apply(&source("Secret", &format!("files-{version}"), &[("a.yaml", manifests.as_bytes())]));
        json!({"manifestsFrom": [{"secret": {"name": format!("files-{version}")}}]})
    };
    let bundle = t.bundle_of("app", &spec(1));
    t.report_pods("job-name=seed", &json!({"phase": "Succeeded"}));
    t.object("Job seed").wait_gone();
    let salts = t.object(&format!("Secret manifestbundle-{}", bundle.uid())).field("/data/salts");
    let uid = BASE64_STANDARD.encode(t.object("Secret files-1").uid());
    assert!(salts.is_string() && salts != uid, "a source's UID can show in another bundle's status");

    t.bundle_of("app", &spec(2)).wait_ready();
    assert!(!t.object("Job seed").exists());
}

#[test]
fn a_bundle_that_has_gone_by_the_uids_of_its_sources_keeps_its_hashes() {
    let t = shared_cluster!();
    let manifests = config_map("code", "a: b");
    t.apply(&source("Secret", "files", &[("a.yaml", manifests.as_bytes())]));
    t.apply("{apiVersion: v1, kind: ResourceQuota, metadata: {name: full}, spec: {hard: {secrets: '1'}}}");
    t.object("ResourceQuota full").wait_field("/status/used/secrets", "1");
    let bundle = t.bundle_of("app", &t.yaml("manifestsFrom: [{secret: {name: files}}]"));
    let digest = || bundle.wait_ready().entry("ConfigMap code").unwrap().digest.clone();
    let (first, salts) = (digest(), t.object(&format!("Secret manifestbundle-{}", bundle.uid())));
    assert!(!salts.exists());

    t.object("ResourceQuota full").delete();
    wait_until("the salts to be stored", || bundle.reconcile().is_current() && salts.exists());
    t.object("Secret files").delete();
    t.apply(&source("Secret", "files", &[("a.yaml", manifests.as_bytes())]));
    bundle.reconcile();
    assert_eq!(digest(), first);
}

#[test]
fn the_salts_go_with_a_bundle_that_orphans_its_objects() {
    let t = shared_cluster!();
    t.apply(&source("Secret", "files", &[("a.yaml", config_map("code", "a: b").as_bytes())]));
    let bundle = t.bundle_of("app", &t.yaml("manifestsFrom: [{secret: {name: files}}]"));
    bundle.wait_ready();
    let salts = t.object(&format!("Secret manifestbundle-{}", bundle.uid()));
    assert!(salts.exists());
    t.kubectl("delete manifestbundle app --cascade=orphan", "");
    assert!(!salts.exists() && t.object("ConfigMap code").exists());
}
