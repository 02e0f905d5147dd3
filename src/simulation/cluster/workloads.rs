//! Jobs, Deployments and StatefulSets: their pods, and what their controllers report.

use serde_json::{Value, json};

use super::{
    kinds::{is_pod, is_workload},
    model::Model,
    object::Object,
};
use crate::manifest::ObjectId;

/// The key of `data` that stands for the ConfigMap in a pod's volumes.
pub const MOUNT_KEY: &str = "mount";
/// The pods of this variant fail for as long as `Model::is_release_broken`.
pub const BAD_VARIANT: u8 = 2;

/// What a pod takes from its owner.
pub fn template_of(object: &Object) -> Value {
    json!({"data": {"shared": object.field("data", "shared"), MOUNT_KEY: object.field("data", MOUNT_KEY)}})
}

pub fn new_pod(owner_id: &ObjectId, owner: &Object) -> Object {
    let mut pod = Object { owner: Some(owner.uid), ..Object::default() };
    if is_workload(owner_id) {
        pod.owner_id = Some(owner_id.clone());
        pod.merge("controller", &json!({"metadata": {"labels": {"app": owner_id.name}}}));
    }
    pod.merge("controller", &template_of(owner));
    pod
}

/// The volume claim that a StatefulSet's controller creates, and makes the set own.
pub fn claim_of(set: &ObjectId) -> ObjectId {
    ObjectId::new("", "PersistentVolumeClaim", &set.namespace, &format!("data-{}-0", set.name))
}

pub fn is_doomed(model: &Model, pod: &Object) -> bool {
    model.is_release_broken && pod.field("data", "shared") == Some(&BAD_VARIANT.to_string())
}

/// Whether it is a workload's pod, which never ends by itself.
pub fn is_server(id: &ObjectId, object: &Object) -> bool {
    is_pod(id) && object.owner_id.is_some()
}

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

pub fn workload_status(workload: &Object) -> Value {
    json!({
        "observedGeneration": 1, "replicas": 1, "readyReplicas": 1, "availableReplicas": 1,
        "updatedReplicas": u8::from(workload.is_ready), "conditions": [{"type": "Available", "status": "True"}],
    })
}

pub fn pod_phase(id: &ObjectId, pod: &Object) -> &'static str {
    if is_server(id, pod) || !pod.is_ready {
        "Running"
    } else if pod.has_failed {
        "Failed"
    } else {
        "Succeeded"
    }
}
