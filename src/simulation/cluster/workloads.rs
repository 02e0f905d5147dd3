//! Jobs, Deployments and StatefulSets: what their specs look like in the model.

use serde_json::{Value, json};

use crate::manifest::ObjectId;

/// The key of `data` that stands for the ConfigMap in a pod's volumes.
pub const MOUNT_KEY: &str = "mount";
/// The pods of this variant fail for as long as `Model::is_release_broken`.
pub const BAD_VARIANT: u8 = 2;

pub fn pod_spec(mount: Option<&str>) -> Value {
    let mount = mount.filter(|name| !name.is_empty());
    json!({"volumes": Vec::from_iter(mount.map(|name| json!({"name": "settings", "configMap": {"name": name}})))})
}

pub fn workload_spec(id: &ObjectId, mount: Option<&str>) -> Value {
    let mut spec = json!({"selector": {"matchLabels": {"app": id.name}}, "template": {"spec": pod_spec(mount)}});
    if id.is_stateful_set() {
        spec["volumeClaimTemplates"] = json!([{"metadata": {"name": "data"}}]);
    }
    spec
}
