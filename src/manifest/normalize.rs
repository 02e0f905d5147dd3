//! From a manifest as people write or export it, to what is safe to apply again and again.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;

use super::{
    builtin::is_builtin_group,
    id::{ObjectId, RBAC_GROUP},
};
use crate::{
    api::marks,
    util::json::{Lenient, drop_nulls},
};

const SET_BY_THE_SERVER: [&str; 8] = [
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "generation",
    "managedFields",
    "resourceVersion",
    "selfLink",
    "uid",
];
/// Found in exports, and rewritten by others.
const BOOKKEEPING_ANNOTATIONS: [&str; 4] = [
    // An object that paused itself could never be applied again.
    marks::PAUSED_ANNOTATION,
    "kubectl.kubernetes.io/last-applied-configuration",
    "deployment.kubernetes.io/revision",
    "deprecated.daemonset.template.generation",
];

pub fn normalize(object: &mut Value, id: &ObjectId) {
    object.remove_key("status");
    if let Some(metadata) = object.get_mut("metadata") {
        clean_metadata(metadata);
    }
    if id.is_secret() || id.is("", "ConfigMap") {
        for section in ["data", "stringData", "binaryData"] {
            nulls_to_empty_strings(object.get_mut(section));
        }
    }
    // A custom resource may give null a meaning, so its nulls go only if the server refuses them.
    if is_builtin_group(&id.group) {
        drop_nulls(object);
    }
    if id.is_secret() {
        fold_string_data(object);
    }
    drop_placeholders(object, id);
}

pub fn clean_metadata(metadata: &mut Value) {
    for field in SET_BY_THE_SERVER {
        metadata.remove_key(field);
    }
    // The namespace belongs to the object's identity, and is written back when it is applied.
    metadata.remove_key("namespace");
    nulls_to_empty_strings(metadata.get_mut("labels"));
    nulls_to_empty_strings(metadata.get_mut("annotations"));
    if let Some(labels) = metadata.get_mut("labels") {
        labels.remove_key(marks::MANAGED_LABEL);
        labels.remove_key(marks::RELEASED_LABEL);
    }
    if let Some(Value::Object(annotations)) = metadata.get_mut("annotations") {
        annotations.retain(|key, _| !BOOKKEEPING_ANNOTATIONS.contains(&key.as_str()) && !marks::is_object_mark(key));
    }
    if let Value::Object(fields) = metadata {
        fields.retain(|_, field| !is_empty(field));
    }
}

fn is_empty(value: &Value) -> bool {
    value.is_null()
        || value.as_array().is_some_and(Vec::is_empty)
        || value.as_object().is_some_and(|map| map.is_empty())
}

fn nulls_to_empty_strings(map: Option<&mut Value>) {
    let values = map.and_then(Value::as_object_mut).into_iter().flat_map(|map| map.values_mut());
    for value in values.filter(|value| value.is_null()) {
        *value = "".into();
    }
}

/// The server never removes a key that came through `stringData`. A malformed one is left for it to refuse.
fn fold_string_data(secret: &mut Value) {
    let strings = secret["stringData"].as_object().is_some_and(|map| map.values().all(Value::is_string));
    if strings && (secret["data"].is_null() || secret["data"].is_object()) {
        for (key, value) in secret.remove_key("stringData").unwrap_or_default().fields() {
            secret.set(&["data", key], BASE64_STANDARD.encode(value.text()).into());
        }
    }
}

/// Applying a value that only holds a place would erase what a controller has put there.
fn drop_placeholders(object: &mut Value, id: &ObjectId) {
    ca_holders(object, id).into_iter().for_each(drop_blank_ca);
    if id.is(RBAC_GROUP, "ClusterRole") && object["aggregationRule"].is_object() {
        object.remove_key("rules");
    } else if id.is_webhook_configuration() {
        for webhook in object.items_at("/webhooks") {
            if is_empty(&webhook["rules"]) {
                webhook.remove_key("rules");
            }
        }
    } else if id.is("", "ServiceAccount") {
        for list in ["secrets", "imagePullSecrets"] {
            if is_empty(&object[list]) {
                object.remove_key(list);
            }
        }
    }
}

/// The parts of the object that can have a `caBundle`.
pub fn ca_holders<'a>(object: &'a mut Value, id: &ObjectId) -> Vec<&'a mut Value> {
    if id.is_crd() {
        Vec::from_iter(object.pointer_mut("/spec/conversion/webhook/clientConfig"))
    } else if id.is_api_service() {
        Vec::from_iter(object.get_mut("spec"))
    } else if id.is_webhook_configuration() {
        object.items_at("/webhooks").filter_map(|webhook| webhook.get_mut("clientConfig")).collect()
    } else {
        Vec::new()
    }
}

fn drop_blank_ca(holder: &mut Value) {
    let decoded = holder["caBundle"].as_str().map(|ca| BASE64_STANDARD.decode(ca.trim()));
    if decoded.is_some_and(|ca| ca.is_ok_and(|pem| pem.trim_ascii().is_empty())) {
        holder.remove_key("caBundle");
    }
}
