//! The fields that the `bundle` chart asks the operator to set, because Helm 3 may have left them out of its edit.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::{BundleSpec, ManifestBundle};

/// The value of `marks::SPEC_PATCH_ANNOTATION`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    uid: String,
    /// The request lapses with the edit after its own, so it never undoes a later one, and a copy of it does nothing.
    until_generation: i64,
    /// Each field's new value, or null to remove it.
    spec: Map<String, Value>,
}

impl ManifestBundle {
    /// The merge patch that the spec still needs, if one has been asked for.
    pub fn owed_spec_patch(&self) -> Option<Value> {
        let mut request: Request = serde_json::from_str(self.spec_patch_request()?).ok()?;
        // A policy may limit who changes a bundle's identity, and would see only the operator.
        request.spec.remove("serviceAccountName");
        let is_open = self.metadata.uid == Some(request.uid) && self.generation() <= request.until_generation;
        if !is_open || self.is_deleting() || is_unchanged_by(&self.spec, &request.spec) {
            return None;
        }
        Some(request.spec.into())
    }
}

/// A patch that makes no valid spec counts as a change, so that the server gets to say what is wrong with it.
fn is_unchanged_by(spec: &BundleSpec, patch: &Map<String, Value>) -> bool {
    let Ok(before) = serde_json::to_value(spec) else { return false };
    let mut after = before.clone();
    json_patch::merge(&mut after, &patch.clone().into());
    BundleSpec::with_defaults(&after) == Some(before)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::api::marks;

    #[test]
    fn a_patch_is_owed_only_to_its_own_bundle_until_it_is_made_or_the_spec_is_edited() {
        // The request's UID, its last generation and its patch; whether that is owed.
        let rows = [
            ("ours", 3, json!({"targetNamespace": "shop"}), true),
            ("ours", 4, json!({"targetNamespace": null}), true),
            ("ours", 3, json!({"manifests": []}), true),
            ("ours", 3, json!({"prune": "maybe"}), true),
            ("ours", 3, json!({"serviceAccountName": "admin"}), false),
            ("ours", 2, json!({"targetNamespace": "shop"}), false),
            ("restored", 3, json!({"targetNamespace": "shop"}), false),
            ("ours", 3, json!({"targetNamespace": "staging", "overrides": [{"keep": true}]}), false),
            ("ours", 3, json!({"suspend": null, "prune": null, "values": null}), false),
        ];
        for (uid, until, patch, is_owed) in rows {
            let request = json!({"uid": uid, "untilGeneration": until, "spec": patch}).to_string();
            let bundle = json!({
                "metadata": {"uid": "ours", "generation": 3, "annotations": {marks::SPEC_PATCH_ANNOTATION: request}},
                "spec": {"manifests": ["a"], "targetNamespace": "staging", "overrides": [{"target": {}, "keep": true}]},
            });
            let bundle: ManifestBundle = serde_json::from_str(&bundle.to_string()).unwrap();
            assert_eq!(bundle.owed_spec_patch(), is_owed.then_some(patch), "{request}");
        }
    }
}
