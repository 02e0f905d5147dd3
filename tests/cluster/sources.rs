//! Manifests from ConfigMaps and Secrets.

use crate::support::*;

fn from<'a>(t: &'a Cluster, sources: &str) -> Bundle<'a> {
    t.bundle_of("app", &t.yaml(&format!("manifestsFrom: [{sources}]")))
}

#[test]
fn config_maps_and_secrets_are_read_plain_or_gzip_by_key_or_whole() {
    let t = shared_cluster!();
    let file = |name| config_map(name, "").into_bytes();
    t.apply(&source("ConfigMap", "whole", &[("a.yaml", &file("plain")), ("b.yaml.gz", &gzip(&file("zipped")))]));
    t.apply(&source("ConfigMap", "keyed", &[("c.yaml", &file("chosen")), ("README.md", b"not: [a manifest")]));
    t.apply(&source("Secret", "hidden", &[("d.yaml.gz", &gzip(&file("from-secret")))]));

    from(&t, "{configMap: {name: whole}}, {configMap: {name: keyed, key: c.yaml}}, {secret: {name: hidden}}")
        .wait_ready();

    assert_eq!(t.managed_config_maps(), ["chosen", "from-secret", "plain", "zipped"]);
}

#[test]
fn a_change_to_a_source_is_picked_up_with_no_edit_to_the_bundle() {
    let t = shared_cluster!();
    let bundle = from(&t, "{configMap: {name: files}}, {secret: {name: files}}");
    assert_names(&bundle.wait_not_ready("SourceUnavailable").message(), &["files"]);
    assert!(!bundle.status().is("Stalled"));
    let publish = |kind, name| t.apply(&source(kind, "files", &[("a.yaml", config_map(name, "").as_bytes())]));

    publish("ConfigMap", "first");
    publish("Secret", "second");
    bundle.wait_ready();

    publish("ConfigMap", "third");
    t.object("ConfigMap third").wait_exists();
    publish("Secret", "fourth");
    wait_until("the old objects to be replaced", || t.managed_config_maps() == ["fourth", "third"]);
    assert_eq!(bundle.wait_ready().generation, 1);
}

#[test]
fn a_half_updated_set_of_sources_is_waited_for_and_never_applied() {
    let t = shared_cluster!();
    let file = |object: &str| gzip(config_map(object, "").as_bytes());
    let publish = |name, object| t.apply(&source("ConfigMap", name, &[("all.gz", &file(object))]));
    let pinned = |left, right| {
        let pin =
            |name, object| format!("{{configMap: {{name: {name}, key: all.gz}}, sha256: '{}'}}", sha256(&file(object)));
        format!("{}, {}", pin("left", left), pin("right", right))
    };
    publish("left", "old-left");
    publish("right", "old-right");
    let bundle = from(&t, &pinned("old-left", "old-right"));
    bundle.wait_ready();

    publish("left", "new-left");
    assert_names(&bundle.wait_not_ready("SourceUnavailable").message(), &["left", "sha256"]);
    from(&t, &pinned("new-left", "new-right"));
    bundle.wait_status("to wait for the other half", |status| status.message().contains("right"));
    stays_true(PAST_THE_GRACE, "nothing changes", || t.managed_config_maps() == ["old-left", "old-right"]);

    publish("right", "new-right");
    bundle.wait_ready();
    assert_eq!(t.managed_config_maps(), ["new-left", "new-right"]);
}

/// Breaks one of two sources, and checks that status says so and that nothing is pruned.
fn nothing_is_pruned_after(t: &Cluster, key: &str, breakage: impl FnOnce(), reason: &str) {
    t.apply(&source("ConfigMap", "files", &[("a.yaml", config_map("precious", "").as_bytes())]));
    t.apply(&source("ConfigMap", "sound", &[("b.yaml", config_map("other", "").as_bytes())]));
    let bundle = from(t, &format!("{{configMap: {{name: files, {key}}}}}, {{configMap: {{name: sound}}}}"));
    bundle.wait_ready();

    breakage();

    let status = bundle.wait_not_ready(reason);
    assert_names(&status.message(), &["files"]);
    assert_eq!(status.objects.len(), 2);
    stays_true(PAST_THE_GRACE, "nothing is pruned", || t.managed_config_maps() == ["other", "precious"]);
}

#[test]
fn a_source_that_is_deleted_prunes_nothing() {
    let t = shared_cluster!();
    nothing_is_pruned_after(&t, "", || t.object("ConfigMap files").delete(), "SourceUnavailable");
}

#[test]
fn a_source_that_loses_its_key_prunes_nothing() {
    let t = shared_cluster!();
    let rename = || t.apply(&source("ConfigMap", "files", &[("renamed.yaml", b"")]));
    nothing_is_pruned_after(&t, "key: a.yaml", rename, "SourceUnavailable");
}

#[test]
fn a_source_that_holds_no_object_prunes_nothing() {
    let t = shared_cluster!();
    let empty = || t.apply(&source("ConfigMap", "files", &[("a.yaml", b"# the render failed\n")]));
    nothing_is_pruned_after(&t, "", empty, "InvalidManifests");
}

#[test]
fn a_source_that_is_cut_short_prunes_nothing() {
    let t = shared_cluster!();
    let archive = gzip(config_map("precious", "").as_bytes());
    let cut = || t.apply(&source("ConfigMap", "files", &[("a.yaml", &archive[..archive.len() - 6])]));
    nothing_is_pruned_after(&t, "", cut, "InvalidManifests");
}

#[test]
fn a_source_that_can_no_longer_be_read_prunes_nothing() {
    let t = shared_cluster!();
    t.grant("$NS", "deployer", "configmaps, secrets");
    let publish = |name| t.apply(&source("Secret", "files", &[("a.yaml", config_map(name, "").as_bytes())]));
    publish("precious");
    let bundle =
        t.bundle_of("app", &t.yaml("{serviceAccountName: deployer, manifestsFrom: [{secret: {name: files}}]}"));
    bundle.wait_ready();

    t.grant("$NS", "deployer", "configmaps");
    wait_until("the right to be withdrawn", || {
        t.try_kubectl("get secret files --as system:serviceaccount:$NS:deployer", b"").is_err()
    });
    publish("replacement");

    assert_names(&bundle.wait_stalled("Forbidden").message(), &["files"]);
    stays_true(PAST_THE_GRACE, "nothing changes", || t.managed_config_maps() == ["precious"]);
}

#[test]
fn a_source_that_is_touched_or_reworded_is_no_new_content() {
    let t = shared_cluster!();
    let write = |text: &str| t.apply(&source("ConfigMap", "files", &[("a.yaml", text.as_bytes())]));
    let code = config_map("code", "a: b");
    write(&code);
    let base = t.bundle("base", &[]);
    let spec = "{manifestsFrom: [{configMap: {name: files}}], dependsOn: [{name: base}]}";
    let bundle = t.bundle_of("app", &t.yaml(spec));
    bundle.wait_ready();
    base.set_manifests(&[&deployment("never-ready")]);
    base.wait_entry("Deployment never-ready", "Progressing");
    let (history, revision) = (bundle.record(), || bundle.field("/status/observedRevision"));
    let first = revision();

    t.object("ConfigMap files").patch("metadata: {labels: {team: a}}");
    write(&format!("# A comment.\n{code}"));
    wait_until("the comment to be read", || revision() != first);
    write(&code);
    wait_until("the same bytes to give the same revision", || revision() == first);
    history.assert_never("unready", |status| !status.is("Ready"));
}

#[test]
fn a_source_that_is_touched_without_a_pause_stops_neither_repairs_nor_edits() {
    let t = shared_cluster!();
    let bulk: Vec<_> =
        (0..20).map(|n| config_map(&format!("bulk-{n}"), &format!("a: {}", "text ".repeat(8_000)))).collect();
    t.apply(&source("ConfigMap", "files", &[("a.yaml", bulk.join("\n---\n").as_bytes())]));
    let spec = "{manifestsFrom: [{configMap: {name: files}}], overrides: [{target: {name: bulk-*}, skip: true}]}";
    let bundle = t.bundle_with("app", spec, &[&config_map("code", "v: one")]);
    bundle.wait_ready();
    let (files, code) = (t.object("ConfigMap files"), t.object("ConfigMap code"));
    let touch_until = |what: &str, version: &str| {
        let mut touches = 0;
        wait_until(what, || {
            for _ in 0..10 {
                touches += 1;
                files.patch(&format!("metadata: {{annotations: {{touches: '{version} {touches}'}}}}"));
            }
            code.find().is_some_and(|code| code["data"]["v"] == version)
        });
    };
    code.delete();
    touch_until("the repair", "one");
    bundle.set_manifests(&[&config_map("code", "v: two")]);
    touch_until("the edit", "two");
}
