//! Small manifests that many tests need.

use super::{Value, json};

/// `data` is a YAML flow map without its braces, such as `colour: red`.
pub fn config_map(name: &str, data: &str) -> String {
    format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}, data: {{{data}}}}}")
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
    with(manifest, &json!({"metadata": {"annotations": {"example.com/deny": reason}}}).to_string())
}
