//! Compares a stored spec with the one that the `bundle` chart rendered.

use std::{collections::BTreeSet, fs, path::Path};

use serde_json::Value;

use crate::{
    api::BundleSpec,
    util::{
        digest::sha256_hex,
        json::{self, Lenient},
    },
};

/// A spec as the chart writes it for its Job: a manifest that is text is given as its SHA-256, and null stands for any
/// manifest. If it has no `suspend`, that field may have any value.
pub struct Expected(Value);

impl Expected {
    pub fn read(path: &Path) -> Result<Self, String> {
        let bytes = fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        let spec = json::parse(&bytes).ok().filter(Value::is_object);
        spec.map(Self).ok_or_else(|| format!("{} does not hold a spec as JSON", path.display()))
    }

    pub fn is_suspended(&self) -> bool {
        self.0["suspend"] == true
    }

    /// The path of each field that `stored` has otherwise. No value is named, as the Job's log is open to more people.
    pub fn differences(&self, mut stored: Value) -> Vec<String> {
        let mut expected = self.0.clone();
        if expected["suspend"].is_null() {
            stored.remove_key("suspend");
        }
        let mut paths = Vec::new();
        paths.extend(differing_manifest(expected.remove_key("manifests"), stored.remove_key("manifests")));

        // The server drops the fields that it does not know, and adds defaults. Only the first is a difference.
        let defaulted =
            [&expected, &stored].map(|spec| BundleSpec::with_defaults(spec).unwrap_or_else(|| spec.clone()));
        let fields: BTreeSet<_> = expected.fields().chain(stored.fields()).map(|(field, _)| field).collect();
        for field in fields {
            let path = first_missing(&expected[field], &stored[field])
                .or_else(|| first_missing(&defaulted[1][field], &defaulted[0][field]));
            paths.extend(path.map(|path| format!("spec.{field}{path}")));
        }
        paths
    }
}

fn differing_manifest(expected: Option<Value>, stored: Option<Value>) -> Option<String> {
    let (Some(Value::Array(expected)), Some(Value::Array(stored))) = (expected, stored) else {
        return Some("spec.manifests".into());
    };
    if expected.len() != stored.len() {
        return Some("spec.manifests".into());
    }
    let differs = |(expected, stored): (&Value, &Value)| match (expected, stored) {
        (Value::Null, _) => false,
        (Value::String(digest), Value::String(text)) => *digest != sha256_hex(text.as_bytes()),
        _ => first_missing(expected, stored).is_some() || first_missing(stored, expected).is_some(),
    };
    expected.iter().zip(&stored).position(differs).map(|index| format!("spec.manifests[{index}]"))
}

/// The path of the first value in `part` that `whole` does not have too. Null is the same as no value.
fn first_missing(part: &Value, whole: &Value) -> Option<String> {
    match (part, whole) {
        (Value::Null, _) => None,
        (Value::Object(fields), Value::Object(_)) => {
            fields.iter().find_map(|(key, value)| Some(format!(".{key}{}", first_missing(value, &whole[key])?)))
        }
        (Value::Array(items), Value::Array(others)) if items.len() == others.len() => {
            let mut pairs = items.iter().zip(others).enumerate();
            pairs.find_map(|(index, (item, other))| Some(format!("[{index}]{}", first_missing(item, other)?)))
        }
        // Helm holds every number as a float.
        (Value::Number(number), Value::Number(other)) if number.as_f64() == other.as_f64() => None,
        _ => (part != whole).then(String::new),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_field_that_differs_is_named_and_defaults_are_not() {
        let text = sha256_hex(b"a: b");
        // What is expected, what is stored beside the defaults, and the paths that differ.
        let rows = [
            (json!({}), json!({"suspend": true}), ""),
            (json!({"suspend": false}), json!({"suspend": true}), "spec.suspend"),
            (json!({"prune": false}), json!({}), "spec.prune"),
            (json!({}), json!({"prune": false, "hooks": "Ignore"}), "spec.hooks spec.prune"),
            (json!({}), json!({"values": [], "createNamespace": false}), ""),
            (json!({}), json!({"dependsOn": [{"name": "a"}]}), "spec.dependsOn"),
            (json!({"overrides": [{"keep": true}]}), json!({"overrides": [{"keep": true, "target": {}}]}), ""),
            (json!({"overrides": [{"kep": true}]}), json!({"overrides": [{"target": {}}]}), "spec.overrides[0].kep"),
            (
                json!({"values": [{"name": "A", "value": "prod"}]}),
                json!({"values": [{"name": "A", "value": "staging"}]}),
                "spec.values[0].value",
            ),
            (json!({"manifests": []}), json!({"manifests": ["a: b"]}), "spec.manifests"),
            (json!({"manifests": []}), json!({"manifests": null}), "spec.manifests"),
            (json!({"manifests": [text, null]}), json!({"manifests": ["a: b", {"any": 1}]}), ""),
            (json!({"manifests": [text, text]}), json!({"manifests": ["a: b", "a: c"]}), "spec.manifests[1]"),
            (json!({"manifests": [{"a": 1.0, "b": null}]}), json!({"manifests": [{"a": 1}]}), ""),
            (json!({"manifests": [{"a": 1}]}), json!({"manifests": [{"a": 1, "b": 2}]}), "spec.manifests[0]"),
        ];
        for (given, kept, paths) in rows {
            let mut expected = json!({"manifests": []});
            json_patch::merge(&mut expected, &given);
            let mut stored = json!({
                "manifests": [], "prune": true, "deletionPolicy": "Delete", "suspend": false, "progressDeadline": "10m",
            });
            json_patch::merge(&mut stored, &kept);
            assert_eq!(Expected(expected).differences(stored).join(" "), paths, "{given} {kept}");
        }
    }
}
