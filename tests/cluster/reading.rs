//! Manifests as people write, save and export them are read as kubectl reads them. Broken ones change nothing.

use base64::{Engine, prelude::BASE64_STANDARD};

use crate::support::*;

const UNTIDY: &str = "
    ---
    # only a comment
    ---
    apiVersion: v1
    kind: List
    items:
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: listed, creationTimestamp: null, labels: null, annotations: null}
        data:
          operator: =
          template: '${HOME} {{ .Values }}'
          nested: |
            first
            ---
            second
    ---
    ---
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 0
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}, creationTimestamp: null}
        spec:
          nodeSelector:
          containers: [{name: main, image: app, resources: {}, env: null}]
          volumes: [{name: files, configMap: {name: listed, defaultMode: 0644}}]
    status: {replicas: 7}
    ---";

#[test]
fn untidy_yaml_gives_the_objects_that_kubectl_makes_of_it() {
    let t = shared_cluster!();
    t.apply(&namespace("$NS-kubectl"));
    t.kubectl("apply --namespace $NS-kubectl -f -", UNTIDY);

    assert_eq!(t.bundle("app", &[UNTIDY]).wait_ready().ready, "2/2");

    assert_eq!(t.object("Deployment web").field("/spec/template/spec/volumes/0/configMap/defaultMode"), 0o644);
    assert_eq!(t.object("Deployment web").field("/spec"), t.object("Deployment $NS-kubectl/web").field("/spec"));
    assert_eq!(t.object("ConfigMap listed").field("/data"), t.object("ConfigMap $NS-kubectl/listed").field("/data"));
}

#[test]
fn an_export_from_a_cluster_is_applied_without_its_server_side_fields() {
    let t = shared_cluster!();
    t.apply(&config_map("exported", "colour: red"));
    let export = t.kubectl("get configmap exported -o yaml --show-managed-fields", "");
    assert_names(&export, &["uid:", "resourceVersion:", "managedFields:"]);
    t.object("ConfigMap exported").delete();

    t.bundle("app", &[&export]).wait_ready();

    assert_eq!(t.object("ConfigMap exported").field("/data/colour"), "red");
}

#[test]
fn objects_and_json_strings_can_be_mixed_and_odd_characters_survive() {
    let t = shared_cluster!();
    let odd = "delete\u{7f} next-line\u{85} a \u{2028} b \u{9b} \u{fffe} crab\u{1f980}";
    let object =
        |name| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"odd": odd}});
    let stream = format!("{}\n{}", object("first"), object("second"));
    let bundle = t.bundle("app", &[]);

    t.request("PATCH", &bundle.path, &json!({"spec": {"manifests": [object("inline"), stream]}}));

    bundle.wait_ready();
    for name in ["inline", "first", "second"] {
        assert_eq!(t.object(&format!("ConfigMap {name}")).field("/data/odd"), odd, "{name}");
    }
}

#[test]
fn files_saved_on_windows_are_read() {
    let t = shared_cluster!();
    let file = |name| {
        format!(
            "\u{feff}apiVersion: v1\r\nkind: ConfigMap\r\nmetadata:\r\n  name: {name}\r\ndata:\r\n  text: |\r\n    café\r\n"
        )
    };
    let utf16 = |name, bytes: fn(u16) -> [u8; 2]| {
        BASE64_STANDARD.encode(file(name).encode_utf16().flat_map(bytes).collect::<Vec<_>>())
    };
    let files = json!({"le.yaml": utf16("little", u16::to_le_bytes), "be.yaml": utf16("big", u16::to_be_bytes)});
    t.apply(&with(&config_map("files", ""), &json!({"binaryData": files}).to_string()));
    let bundle = t.bundle("app", &[]);

    let spec = json!({"manifests": [file("inline")], "manifestsFrom": [{"configMap": {"name": "files"}}]});
    t.request("PATCH", &bundle.path, &json!({"spec": spec}));

    bundle.wait_ready();
    for name in ["inline", "little", "big"] {
        assert_eq!(t.object(&format!("ConfigMap {name}")).field("/data/text"), "café\n", "{name}");
    }
}

#[test]
fn a_broken_manifest_is_pointed_at_and_nothing_is_applied_or_pruned() {
    let t = shared_cluster!();
    let bundle = t.bundle("app", &[&config_map("old", "")]);
    bundle.wait_ready();
    let audit = t.audit();

    let broken = [
        ("data: {a: b}}".to_owned(), ""),
        ("{apiVersion: v1, metadata: {name: nameless}}".to_owned(), "kind"),
        ("{apiVersion: v1, kind: ConfigMap}".to_owned(), "name"),
        (config_map("new", "colour: blue"), "new"),
    ];
    for (document, cause) in broken {
        let second_item = format!("{}\n---\n{document}\n", config_map("fine", ""));
        bundle.set_manifests(&[&config_map("new", "colour: red"), &second_item]);
        let status = bundle.wait_stalled("InvalidManifests");
        assert_names(&status.message(), &["manifests[1]", "document 2", "line 3", cause]);
        assert!(status.entry("ConfigMap old").is_some() && !status.is("Ready"), "{status}");
    }

    stays_true(PAST_THE_GRACE, "the old object is kept", || t.object("ConfigMap old").exists());
    assert!(audit.writes().iter().all(|write| write.resource != "configmaps"), "{:#?}", audit.writes());
}

#[test]
fn the_same_object_twice_with_the_same_content_is_one_object() {
    let t = shared_cluster!();
    let settings = config_map("settings", "colour: red");
    assert_eq!(t.bundle("app", &[&settings, &in_namespace(&settings, "$NS")]).wait_ready().ready, "1/1");
}

#[test]
fn an_override_that_cannot_work_makes_the_bundle_invalid() {
    let t = shared_cluster!();
    let bundle = t.bundle("app", &[]);
    for (option, cause) in [("dependsOn: [{name: absent}]", "absent"), ("readyWhen: [soon]", "soon")] {
        bundle.set_with(
            &format!("overrides: [{{target: {{name: settings}}, {option}}}]"),
            &[&config_map("settings", "")],
        );
        assert_names(&bundle.wait_stalled("InvalidManifests").message(), &["overrides[0]", cause]);
    }
    assert!(!t.object("ConfigMap settings").exists());
}
