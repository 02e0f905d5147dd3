//! Small manifests that many tests need.

use std::io::Write;

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::{Compression, write::GzEncoder};

use super::{Value, json};

/// A spec that lets every object be recreated.
pub const RECREATE: &str = "overrides: [{target: {}, recreate: true}]";

/// `data` is a YAML flow map without its braces, such as `colour: red`.
pub fn config_map(name: &str, data: &str) -> String {
    format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}, data: {{{data}}}}}")
}

/// A ConfigMap that the API server refuses, with the words "not a key".
pub fn invalid(name: &str) -> String {
    config_map(name, "'not a key': x")
}

/// A ConfigMap whose data cannot change.
pub fn frozen(name: &str, data: &str) -> String {
    with(&config_map(name, data), "immutable: true")
}

pub fn namespace(name: &str) -> String {
    format!("{{apiVersion: v1, kind: Namespace, metadata: {{name: {name}}}}}")
}

/// One replica, whose pod has the label `app=<name>`. No pod runs until a test reports it ready.
pub fn deployment(name: &str) -> String {
    let pod =
        json!({"metadata": {"labels": {"app": name}}, "spec": {"containers": [{"name": "main", "image": "app:1"}]}});
    let spec = json!({"replicas": 1, "selector": {"matchLabels": {"app": name}}, "template": pod});
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}).to_string()
}

/// A namespaced kind in the group `$NS.example.com`, with any fields, served at `v1beta1` and stored at `v1`.
pub fn crd(kind: &str, plural: &str) -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let version = |name, storage| json!({"name": name, "served": true, "storage": storage, "schema": schema, "subresources": {"status": {}}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.$NS.example.com")},
        "spec": {
            "group": "$NS.example.com",
            "names": {"kind": kind, "plural": plural},
            "scope": "Namespaced",
            "versions": [version("v1", true), version("v1beta1", false)],
        },
    })
}

/// A CRD whose printer column promises that a controller sets the Ready condition.
pub fn showing_readiness(mut crd: Value) -> String {
    let path = r#".status.conditions[?(@.type=="Ready")].status"#;
    crd["spec"]["versions"][0]["additionalPrinterColumns"] =
        json!([{"name": "Ready", "type": "string", "jsonPath": path}]);
    crd.to_string()
}

pub fn widget_crd() -> String {
    crd("Widget", "widgets").to_string()
}

/// `spec` is a YAML flow map without its braces.
pub fn widget(name: &str, spec: &str) -> String {
    format!("{{apiVersion: $NS.example.com/v1, kind: Widget, metadata: {{name: {name}}}, spec: {{{spec}}}}}")
}

/// A manifest with a YAML merge patch laid over it.
#[track_caller]
pub fn with(manifest: &str, patch: &str) -> String {
    fn merge(base: &mut Value, patch: Value) {
        match (base, patch) {
            (Value::Object(base), Value::Object(patch)) => {
                for (key, value) in patch {
                    if value.is_null() {
                        base.remove(&key);
                    } else {
                        merge(base.entry(key).or_insert(Value::Null), value);
                    }
                }
            }
            (base, patch) => *base = patch,
        }
    }
    let mut manifest = serde_saphyr::from_str(manifest).unwrap();
    merge(&mut manifest, serde_saphyr::from_str(patch).unwrap());
    manifest.to_string()
}

/// A manifest that the `/validate` webhook denies.
pub fn denied(manifest: &str, reason: &str) -> String {
    annotated(manifest, "example.com/deny", reason)
}

/// `data` goes into `stringData`.
pub fn secret(name: &str, data: &str) -> String {
    format!("{{apiVersion: v1, kind: Secret, metadata: {{name: {name}}}, stringData: {{{data}}}}}")
}

pub fn service_account(name: &str) -> String {
    format!("{{apiVersion: v1, kind: ServiceAccount, metadata: {{name: {name}}}}}")
}

/// It gets one try, and its pod has the label `job-name=<name>`.
pub fn job(name: &str, image: &str) -> String {
    let pod = json!({"spec": {"restartPolicy": "Never", "containers": [{"name": "main", "image": image}]}});
    let spec = json!({"backoffLimit": 0, "template": pod});
    json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec}).to_string()
}

pub fn claim(name: &str) -> String {
    let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name}, "spec": spec}).to_string()
}

/// The Event `note`, in each of the two API groups that serve it.
pub fn event_in_both_groups() -> [String; 2] {
    let common = "kind: Event, metadata: {name: note}, eventTime: '2030-01-01T00:00:00.000000Z', action: a, reason: a, \
                  type: Normal, reportingInstance: a";
    let subject = "{kind: Pod, name: a, namespace: $NS}";
    [
        format!("{{apiVersion: v1, {common}, reportingComponent: a, involvedObject: {subject}}}"),
        format!("{{apiVersion: events.k8s.io/v1, {common}, reportingController: a, regarding: {subject}}}"),
    ]
}

pub fn annotated(manifest: &str, key: &str, value: &str) -> String {
    with(manifest, &json!({"metadata": {"annotations": {key: value}}}).to_string())
}

pub fn in_namespace(manifest: &str, namespace: &str) -> String {
    with(manifest, &format!("metadata: {{namespace: {namespace}}}"))
}

/// For the calls that take `&[&str]`.
pub fn each(manifests: &[String]) -> Vec<&str> {
    manifests.iter().map(String::as_str).collect()
}

/// A ConfigMap or Secret that holds these files.
pub fn source(kind: &str, name: &str, files: &[(&str, &[u8])]) -> String {
    let mut object = json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}});
    for (key, bytes) in files {
        match (kind, str::from_utf8(bytes)) {
            ("Secret", _) => object["data"][key] = BASE64_STANDARD.encode(bytes).into(),
            (_, Ok(text)) => object["data"][key] = text.into(),
            (_, Err(_)) => object["binaryData"][key] = BASE64_STANDARD.encode(bytes).into(),
        }
    }
    object.to_string()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn sha256(bytes: &[u8]) -> String {
    ring::digest::digest(&ring::digest::SHA256, bytes).as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

/// It stays until the test removes the finalizer `example.com/cleanup`.
pub fn finalized(manifest: &str) -> String {
    with(manifest, "metadata: {finalizers: [example.com/cleanup]}")
}

pub fn helm_hook(manifest: &str, events: &str) -> String {
    annotated(manifest, "helm.sh/hook", events)
}

/// A ServiceAccount, and a Role and RoleBinding of the same name that let it do anything in the namespace.
pub fn account_with_rights(name: &str) -> [String; 3] {
    let rbac = format!("apiVersion: rbac.authorization.k8s.io/v1, metadata: {{name: {name}}}");
    [
        service_account(name),
        format!("{{{rbac}, kind: Role, rules: [{{apiGroups: ['*'], resources: ['*'], verbs: ['*']}}]}}"),
        format!(
            "{{{rbac}, kind: RoleBinding, subjects: [{{kind: ServiceAccount, name: {name}}}], \
             roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: Role, name: {name}}}}}"
        ),
    ]
}

/// A workload whose pods run as this ServiceAccount.
pub fn running_as(workload: &str, account: &str) -> String {
    with(workload, &format!("spec: {{template: {{spec: {{serviceAccountName: {account}}}}}}}"))
}

/// Empty ConfigMaps named `<prefix>0`, `<prefix>1` and so on.
pub fn numbered(prefix: &str, count: usize) -> Vec<String> {
    (0..count).map(|number| config_map(&format!("{prefix}{number}"), "")).collect()
}

/// A Job that `Cluster::kubelet` ends well if the command is `true`, and badly if it is `false`.
pub fn ending_job(name: &str, command: &str) -> String {
    let containers = json!([{"name": "main", "image": "app:1", "command": [command]}]);
    with(&job(name, ""), &json!({"spec": {"template": {"spec": {"containers": containers}}}}).to_string())
}

/// One replica, whose pod `<name>-0` has the label `app=<name>`.
pub fn stateful_set(name: &str) -> String {
    with(&deployment(name), &format!("{{kind: StatefulSet, spec: {{serviceName: {name}}}}}"))
}

pub fn with_image(workload: &str, image: &str) -> String {
    with(workload, &format!("spec: {{template: {{spec: {{containers: [{{name: main, image: '{image}'}}]}}}}}}"))
}
