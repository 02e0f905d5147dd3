//! Takes secret values out of two versions of an object, and leaves it visible which of them differ.

use std::{collections::BTreeSet, sync::Arc};

use serde_json::Value;

use crate::{
    manifest::SecretValue,
    protocol::redact::is_public_field,
    util::{json::Lenient, masking::MASK},
};

const BEFORE: &str = "*** (before)";
const AFTER: &str = "*** (after)";

/// Null stands for a version that does not exist.
pub fn mask_secret(before: &mut Value, after: &mut Value) {
    mask_all_values(before, after);
    // Tools such as kapp copy a whole Secret into an annotation.
    mask_section(before, after, "/metadata/annotations");
}

/// For an object whose manifest is kept in a Secret. Only what says which object it is stays.
pub fn mask_all_values(before: &mut Value, after: &mut Value) {
    let fields: BTreeSet<_> = before.fields().chain(after.fields()).map(|(field, _)| field.clone()).collect();
    for field in fields.iter().filter(|field| !is_public_field(field)) {
        mask_section(before, after, &format!("/{}", field.replace('~', "~0").replace('/', "~1")));
    }
}

fn mask_section(before: &mut Value, after: &mut Value, pointer: &str) {
    fn mask(value: &mut Value, other: &Value, changed: &str) {
        match value {
            Value::Object(fields) => fields.iter_mut().for_each(|(key, field)| mask(field, &other[key], changed)),
            Value::Array(items) => items.iter_mut().enumerate().for_each(|(at, item)| mask(item, &other[at], changed)),
            Value::Null => {}
            _ => *value = if other.is_null() || other == value { MASK } else { changed }.into(),
        }
    }
    let [old, new] = [&*before, &*after].map(|side| side.pointer(pointer).cloned().unwrap_or_default());
    for (side, other, changed) in [(before, new, BEFORE), (after, old, AFTER)] {
        if let Some(section) = side.pointer_mut(pointer) {
            mask(section, &other, changed);
        }
    }
}

/// Masks the items of `spec.values` with these names, in two versions of a bundle.
pub fn mask_literals(before: &mut Value, after: &mut Value, is_secret: impl Fn(&str) -> bool) {
    let [old, new] = [&*before, &*after].map(|side| side["spec"]["values"].items().to_vec());
    for (side, other, changed) in [(before, new, BEFORE), (after, old, AFTER)] {
        for item in side.pointer_mut("/spec/values").and_then(Value::as_array_mut).into_iter().flatten() {
            if is_secret(item["name"].text()) && !item["value"].is_null() {
                item.set(&["value"], if other.contains(item) { MASK } else { changed }.into());
            }
        }
    }
}

/// Masks each string that holds one of the values. Its earlier version may hold an earlier value, so that is masked too.
pub fn mask_values(before: &mut Value, after: &mut Value, values: &[Arc<SecretValue>]) {
    let holds = |text: &str, value: &SecretValue| !value.text.is_empty() && text.contains(&value.text);
    let is_secret =
        |text: &str| ![MASK, BEFORE, AFTER].contains(&text) && values.iter().any(|value| holds(text, value));
    if !values.is_empty() {
        mask_alike(before, after, &is_secret);
        mask_alike(&mut Value::Null, before, &is_secret);
    }
}

fn mask_alike(before: &mut Value, after: &mut Value, is_secret: &impl Fn(&str) -> bool) {
    match after {
        Value::String(text) if is_secret(text) => {
            let has_changed = !before.is_null() && *before != *text;
            if !before.is_null() {
                *before = if has_changed { BEFORE } else { MASK }.into();
            }
            *after = if has_changed { AFTER } else { MASK }.into();
        }
        Value::Object(fields) => {
            for (key, field) in fields {
                mask_alike(before.get_mut(key).unwrap_or(&mut Value::Null), field, is_secret);
            }
        }
        Value::Array(items) => mask_items(before.as_array_mut().unwrap_or(&mut Vec::new()), items, is_secret),
        _ => {}
    }
}

fn mask_items(before: &mut [Value], after: &mut [Value], is_secret: &impl Fn(&str) -> bool) {
    // An argument may have moved, so any that is gone may be the earlier value.
    if after.iter().filter_map(Value::as_str).any(is_secret) {
        let earlier = before.to_vec();
        for item in before.iter_mut().filter(|item| item.is_string()) {
            if !after.contains(item) {
                *item = BEFORE.into();
            }
        }
        for item in after.iter_mut().filter(|item| item.as_str().is_some_and(is_secret)) {
            *item = if earlier.is_empty() || earlier.contains(item) { MASK } else { AFTER }.into();
        }
        return;
    }
    for (position, item) in after.iter_mut().enumerate() {
        let namesake = before.iter().position(|earlier| item["name"].is_string() && earlier["name"] == item["name"]);
        let position = namesake.or(item["name"].is_null().then_some(position));
        mask_alike(position.and_then(|it| before.get_mut(it)).unwrap_or(&mut Value::Null), item, is_secret);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::testing::yaml;

    #[test]
    fn a_malformed_secret_is_masked_too() {
        let mut secret = yaml("kind: Secret, stringData: pin, data: {login: {pin: 7}}");
        mask_secret(&mut Value::Null, &mut secret);
        assert_eq!(secret, yaml("kind: Secret, stringData: '***', data: {login: {pin: '***'}}"));
    }

    #[test]
    fn neither_a_value_nor_the_one_before_it_is_shown() {
        let rows = [
            ("a: x-new", "a: x-new", "a: '***'", "a: '***'"),
            ("a: x-old, b: c", "a: x-new, b: d", "a: '*** (before)', b: c", "a: '*** (after)', b: d"),
            ("a: [old, b]", "a: [b, new]", "a: ['*** (before)', b]", "a: [b, '*** (after)']"),
            ("a: [new]", "a: [new]", "a: ['***']", "a: ['***']"),
            ("a: new", "b: new", "a: '***'", "b: '***'"),
            (
                "env: [{name: A, value: old}]",
                "env: [{name: B}, {name: A, value: new}]",
                "env: [{name: A, value: '*** (before)'}]",
                "env: [{name: B}, {name: A, value: '*** (after)'}]",
            ),
        ];
        for (before, after, masked_before, masked_after) in rows {
            let (mut before, mut after) = (yaml(before), yaml(after));
            mask_values(&mut before, &mut after, &[Arc::new(SecretValue { text: "new".into(), salt: String::new() })]);
            assert_eq!((before, after), (yaml(masked_before), yaml(masked_after)));
        }
    }
}
