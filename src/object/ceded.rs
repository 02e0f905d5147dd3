//! Fields that are plainly another controller's. The bundle gives them up without resetting them.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;

use super::managed_fields;
use crate::{
    api::marks,
    manifest::{ObjectId, ca_holders},
    plan::Node,
    util::json::Lenient,
};

const KEY_SECTIONS: [&str; 2] = ["data", "binaryData"];
const AKS_MANAGER: &str = "admissionsenforcer";
const AKS_KEYS: [&str; 2] = ["kubernetes.azure.com/managedby", "control-plane"];

/// Whether `cede` needs the live object. An autoscaler from outside the bundle shows as a conflict instead.
pub fn needs_live(node: &Node) -> bool {
    let id = &node.id;
    let manifest = || node.manifest.value();
    node.is_autoscaled
        || ((id.is_secret() || id.is_config_map()) && has_an_empty_key(&manifest()))
        || (id.is("", "ServiceAccount") && manifest()["imagePullSecrets"].is_array())
        || (id.is_webhook_configuration() && node.manifest.body.text().contains("namespaceSelector"))
}

/// `live` is null for an object that is being created, and `owned` is the bundle's field set in it.
pub fn cede(desired: &mut Value, node: &Node, adopted: bool, live: &Value, owned: &Value) {
    drop_placeholder_certificates(desired, &node.id);
    cede_if_scaled(desired, node, live, owned);
    if live.is_null() {
        return;
    }
    // In a ConfigMap that the bundle has created, a value in an empty key is a hand edit.
    if node.id.is_secret() || (node.id.is_config_map() && adopted) {
        for (section, key) in filled_keys(&desired.clone(), live, owned) {
            desired.get_mut(section).map(|keys| keys.remove_key(key));
        }
    } else if node.id.is("", "ServiceAccount") {
        keep_openshift_pull_secrets(desired, live);
    } else if node.id.is_webhook_configuration() {
        keep_aks_exclusions(desired, live);
    }
}

/// The controller that has last set `replicas` through `scale`. `kubectl scale` is a hand edit.
pub fn scaler_of(live: &Value) -> Option<&str> {
    let scalers = managed_fields::entries(live).iter().filter(|entry| entry["subresource"] == "scale");
    let scalers = scalers.filter(|entry| entry["fieldsV1"]["f:spec"]["f:replicas"].is_object());
    scalers.map(|entry| entry["manager"].text()).find(|manager| !manager.starts_with("kubectl"))
}

/// A scaler's entry in managedFields outlives the scaler, so a new count in the manifest is applied once. A scaler that
/// is still there takes the field back.
fn cede_if_scaled(desired: &mut Value, node: &Node, live: &Value, owned: &Value) {
    let has_scaler = scaler_of(live).is_some();
    if !has_scaler && !node.is_autoscaled {
        return;
    }
    let wanted = if node.is_autoscaled { "autoscaled".into() } else { desired["spec"]["replicas"].to_string() };
    let earlier = live["metadata"]["annotations"][marks::REPLICAS_ANNOTATION].as_str();
    let is_ceded = match node.is_autoscaled {
        // A HorizontalPodAutoscaler does not scale up from 0.
        true => has_scaler || live["spec"]["replicas"] != 0,
        false => earlier.is_none_or(|earlier| earlier == wanted),
    };
    desired.set(&["metadata", "annotations", marks::REPLICAS_ANNOTATION], wanted.into());
    if is_ceded && !live.is_null() {
        cede_replicas(desired, live, owned);
    }
}

/// Leaving out a field that we own would reset it.
fn cede_replicas(desired: &mut Value, live: &Value, owned: &Value) {
    if owned["f:spec"]["f:replicas"].is_object() && live["spec"]["replicas"].is_number() {
        desired.set(&["spec", "replicas"], live["spec"]["replicas"].clone());
    } else if let Some(spec) = desired.get_mut("spec") {
        spec.remove_key("replicas");
    }
}

fn has_an_empty_key(manifest: &Value) -> bool {
    KEY_SECTIONS.iter().any(|section| manifest[section].fields().any(|(_, value)| value == ""))
}

/// The keys that are empty in the manifest, and in which someone else has put a value.
pub fn filled_keys<'a>(manifest: &'a Value, live: &Value, owned: &Value) -> Vec<(&'static str, &'a str)> {
    let mut filled = Vec::new();
    for section in KEY_SECTIONS {
        for (key, _) in manifest[section].fields().filter(|(_, value)| *value == "") {
            if !live[section][key].text().is_empty() && owned[format!("f:{section}")][format!("f:{key}")].is_null() {
                filled.push((section, key.as_str()));
            }
        }
    }
    filled
}

/// The list is replaced whole, so the addition has to be sent along.
fn keep_openshift_pull_secrets(desired: &mut Value, live: &Value) {
    let prefix = format!("{}-dockercfg-", live["metadata"]["name"].text());
    let added = live["imagePullSecrets"].items().iter().filter(|secret| secret["name"].text().starts_with(&prefix));
    if let Some(Value::Array(secrets)) = desired.get_mut("imagePullSecrets") {
        extend_with_new(secrets, added);
    }
}

/// A selector is replaced whole too.
fn keep_aks_exclusions(desired: &mut Value, live: &Value) {
    let has_aks_manager = managed_fields::entries(live).iter().any(|entry| entry["manager"] == AKS_MANAGER);
    for webhook in desired.items_at("/webhooks") {
        let Some(same) = live["webhooks"].items().iter().find(|it| it["name"] == webhook["name"]) else { continue };
        let expressions = same["namespaceSelector"]["matchExpressions"].items();
        let is_on_aks = has_aks_manager || expressions.iter().any(|it| it["key"] == AKS_KEYS[0]);
        let mut wanted = webhook["namespaceSelector"]["matchExpressions"].items().to_vec();
        extend_with_new(&mut wanted, expressions.iter().filter(|it| AKS_KEYS.contains(&it["key"].text())));
        if is_on_aks && webhook["namespaceSelector"].is_object() && !wanted.is_empty() {
            webhook.set(&["namespaceSelector", "matchExpressions"], wanted.into());
        }
    }
}

fn extend_with_new<'a>(list: &mut Vec<Value>, items: impl Iterator<Item = &'a Value>) {
    for item in items {
        if !list.contains(item) {
            list.push(item.clone());
        }
    }
}

/// Applying one would erase the certificate that has been injected.
fn drop_placeholder_certificates(desired: &mut Value, id: &ObjectId) {
    for holder in ca_holders(desired, id) {
        let encoded: String = holder["caBundle"].text().split_whitespace().collect();
        let pem = BASE64_STANDARD.decode(encoded).unwrap_or_default();
        // A certificate that was not encoded is a mistake, which the server should report.
        if ![&*String::from_utf8_lossy(&pem), holder["caBundle"].text()].iter().any(|it| it.contains("-----BEGIN")) {
            holder.remove_key("caBundle");
        }
    }
}
