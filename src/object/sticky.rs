//! The two fields that the server fills in again from the old object when they leave a manifest.

use serde_json::Value;

use super::managed_fields::{has_path, steps_to};
use crate::{plan::Node, util::json::Lenient};

/// Whether the manifest lacks one of them, so that the live object has to be looked at.
pub fn may_have_dropped_one(node: &Node, manifest: &Value) -> bool {
    lacks_account(node, manifest) || lacks_address(node, manifest)
}

/// A Pod of its own is given the default account, and cannot change it.
fn lacks_account(node: &Node, manifest: &Value) -> bool {
    let pod = node.id.pod_spec_pointer().and_then(|it| manifest.pointer(it));
    !node.id.is("", "Pod")
        && pod.is_some_and(|pod| pod["serviceAccountName"].text().is_empty() && pod["serviceAccount"].text().is_empty())
}

fn lacks_address(node: &Node, manifest: &Value) -> bool {
    let spec = &manifest["spec"];
    node.id.is("", "Service")
        && spec["type"] != "ExternalName"
        && spec["clusterIP"].text().is_empty()
        && spec["clusterIPs"].is_null()
}

/// The server keeps `serviceAccount` as a copy of `serviceAccountName`, and restores either from the other. If the
/// account has left the manifest, these are the paths of both. `owned` is our field set.
pub fn dropped_account(node: &Node, manifest: &Value, owned: &Value) -> Vec<Vec<String>> {
    if !lacks_account(node, manifest) {
        return Vec::new();
    }
    let pointer = node.id.pod_spec_pointer().unwrap_or_default();
    let path = |field| steps_to(pointer.split('/').skip(1).chain([field]));
    let paths: Vec<Vec<_>> = ["serviceAccountName", "serviceAccount"].map(path).into();
    let was_ours = paths.iter().any(|path| has_path(owned, path));
    if was_ours { paths } else { Vec::new() }
}

/// Whether `clusterIP: None` has left the manifest. The server would accept that, and keep the Service headless.
pub fn drops_headless(node: &Node, manifest: &Value, live: &Value, owned: &Value) -> bool {
    let was_ours = ["f:clusterIP", "f:clusterIPs"].iter().any(|field| owned["f:spec"][field].is_object());
    lacks_address(node, manifest) && live["spec"]["clusterIP"] == "None" && was_ours
}
