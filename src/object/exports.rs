//! What controllers generate for one instance of an object, and an export therefore holds in vain.

use serde_json::Value;

use crate::{plan::Node, util::json::Lenient};

type Path = Vec<&'static str>;

const JOB_LABELS: [&str; 4] =
    ["batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name", "controller-uid", "job-name"];
const ADDRESS_FIELDS: [&str; 3] = ["clusterIP", "clusterIPs", "healthCheckNodePort"];

/// The fields that are left out on creation, and then keep their live values.
pub fn generated_fields(node: &Node, manifest: &Value) -> Vec<Path> {
    let annotation = |key| vec!["metadata", "annotations", key];
    // With its old binding or owners, a claim would be Lost or collected as garbage, and its volume reclaimed.
    let of_storage = || vec![annotation("pv.kubernetes.io/bound-by-controller"), vec!["metadata", "ownerReferences"]];
    let is_export = node.manifest.is_export;
    match (&*node.id.group, &*node.id.kind) {
        ("", "PersistentVolume") => {
            [of_storage(), ["uid", "resourceVersion"].map(|it| vec!["spec", "claimRef", it]).into()].concat()
        }
        ("", "PersistentVolumeClaim") => {
            let node = is_export.then(|| annotation("volume.kubernetes.io/selected-node"));
            [of_storage(), vec![annotation("pv.kubernetes.io/bind-completed")], Vec::from_iter(node)].concat()
        }
        ("", "Pod") if is_export => vec![vec!["spec", "nodeName"]],
        ("", "Secret") if is_export && manifest["type"] == "kubernetes.io/service-account-token" => {
            let data = ["ca.crt", "namespace", "token"].map(|key| vec!["data", key]);
            [data.into(), vec![annotation("kubernetes.io/service-account.uid")]].concat()
        }
        ("batch", "Job") if has_generated_selector(manifest) => {
            let labels = |key| [vec!["metadata", "labels", key], vec!["spec", "template", "metadata", "labels", key]];
            JOB_LABELS.into_iter().flat_map(labels).chain([vec!["spec", "selector"]]).collect()
        }
        _ => Vec::new(),
    }
}

fn has_generated_selector(job: &Value) -> bool {
    let mut keys = job["spec"]["selector"]["matchLabels"].fields().map(|(key, _)| key);
    job["spec"]["manualSelector"] != true && keys.any(|key| key.ends_with("controller-uid"))
}

/// The fields that a person may have chosen, or the server. They are tried on creation, and then keep their live values.
pub fn allocated_fields(node: &Node, manifest: &Value) -> Vec<Path> {
    let has_address = node.manifest.is_export && node.id.is("", "Service") && manifest["spec"]["clusterIP"] != "None";
    if has_address { ADDRESS_FIELDS.map(|field| vec!["spec", field]).into() } else { Vec::new() }
}
