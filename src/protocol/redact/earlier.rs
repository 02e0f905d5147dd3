//! Finds the values that a live object still has where its manifest now has other secret values.

use serde_json::Value;

use super::secrets::{is_public_field, may_be_copied};
use crate::{
    manifest::Manifest,
    util::{
        json::Lenient,
        masking::{MASK, fillings},
    },
};

/// This is not for a Secret, all of whose values count.
pub fn earlier_values(manifest: &Manifest, live: &Value) -> Vec<String> {
    let mut found = Vec::new();
    for (name, field) in manifest.value().fields() {
        let is_all_secret = manifest.is_sensitive() && !is_public_field(name);
        for_each_changed(field, &live[name], &mut |now, earlier| {
            let mut template = now.to_owned();
            for value in manifest.secret_values.iter().filter(|value| !value.text.is_empty()) {
                if may_be_copied(&value.text) || !manifest.is_plain_text(now) {
                    template = template.replace(&value.text, MASK);
                }
            }
            if template != now {
                found
                    .extend(fillings(&template, false, earlier).unwrap_or(vec![earlier]).into_iter().map(String::from));
            } else if is_all_secret {
                found.push(earlier.into());
            }
        });
    }
    found
}

/// Calls `visit` with each string of `wanted`, and the other string that `live` has in its place.
fn for_each_changed(wanted: &Value, live: &Value, visit: &mut impl FnMut(&str, &str)) {
    match (wanted, live) {
        (Value::String(now), Value::String(earlier)) if now != earlier => visit(now, earlier),
        (Value::Object(fields), _) => {
            for (name, field) in fields {
                for_each_changed(field, &live[name], visit);
            }
        }
        (Value::Array(items), Value::Array(others)) => {
            for (position, item) in items.iter().enumerate() {
                let is_same =
                    |other: &&Value| *other == item || (item["name"].is_string() && other["name"] == item["name"]);
                for_each_changed(item, others.iter().find(is_same).unwrap_or(&live[position]), visit);
            }
        }
        _ => {}
    }
}
