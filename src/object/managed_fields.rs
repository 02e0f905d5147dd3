//! `metadata.managedFields`: who owns what.

use serde_json::Value;

use crate::{
    api::marks,
    util::{
        digest::{Hash, Hasher},
        json::Lenient,
    },
};

pub fn entries(object: &Value) -> &[Value] {
    object["metadata"]["managedFields"].items()
}

/// The entry for what a manager applied. It may have another one for what it patched.
pub fn is_applied_by(entry: &Value, manager: &str) -> bool {
    entry["manager"] == manager && entry["operation"] == "Apply"
}

pub fn has_applied(object: &Value, manager: &str) -> bool {
    entries(object).iter().any(|entry| is_applied_by(entry, manager))
}

/// The set of fields that a manager has applied. It is null if there are none.
pub fn applied_fields<'a>(object: &'a Value, manager: &str) -> &'a Value {
    entries(object).iter().find(|entry| is_applied_by(entry, manager)).map_or(&Value::Null, |entry| &entry["fieldsV1"])
}

/// The managers of the bundles that have applied the object, each with its fields.
pub fn bundle_managers(object: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let applied = entries(object).iter().filter(|entry| entry["operation"] == "Apply");
    let owners = applied.map(|entry| (entry["manager"].text(), &entry["fieldsV1"]));
    owners.filter(|(manager, _)| marks::bundle_of_manager(manager).is_some())
}

/// Whether the manager is a tool that people run, and not a controller. A client that gives no name counts as one.
pub fn is_by_hand(manager: &str) -> bool {
    const TOOLS: [&str; 11] = [
        "oc",
        "k9s",
        "helm",
        "curl",
        "Mozilla",
        "dashboard",
        "headlamp",
        "node-fetch",
        "before-first-apply",
        "unknown",
        "",
    ];
    manager.starts_with("kubectl") || TOOLS.contains(&manager)
}

/// A path of keys, as a field set spells it.
pub fn steps_to(keys: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    keys.into_iter().map(|key| format!("f:{}", key.as_ref())).collect()
}

/// Whether a field set has this path.
pub fn has_path(set: &Value, path: &[impl AsRef<str>]) -> bool {
    path.iter().try_fold(set, |set, step| set.get(step.as_ref())).is_some()
}

/// What the steps of a field set name in an object.
pub fn at<'a>(object: &'a Value, path: &[impl AsRef<str>]) -> Option<&'a Value> {
    path.iter().try_fold(object, |value, step| child(value, step.as_ref()))
}

pub fn at_mut<'a>(object: &'a mut Value, path: &[impl AsRef<str>]) -> Option<&'a mut Value> {
    path.iter().try_fold(object, |value, step| match step.as_ref().strip_prefix("f:") {
        Some(name) => value.get_mut(name),
        None => {
            let position = position_in(value.items(), step.as_ref())?;
            value.get_mut(position)
        }
    })
}

/// Such as `spec.containers[name=web].image`.
pub fn field_name(path: &[impl AsRef<str>]) -> String {
    let part = |step: &str| match step.split_at_checked(2).unwrap_or_default() {
        ("f:", name) => format!(".{name}"),
        ("k:", key) => {
            let key: Value = serde_json::from_str(key).unwrap_or_default();
            let parts = key.fields().map(|(name, part)| format!("{name}={}", part.to_string().trim_matches('"')));
            format!("[{}]", parts.collect::<Vec<_>>().join(","))
        }
        (_, item) => format!("[{}]", item.trim_matches('"')),
    };
    path.iter().map(|step| part(step.as_ref())).collect::<String>().trim_start_matches('.').into()
}

/// A hash of the values in a field set. Editing or removing one takes it out of the set, so either changes the hash.
pub fn fingerprint(object: &Value, set: &Value) -> Hash {
    let mut hasher = Hasher::default();
    visit_leaves(Some(object), set, &mut Vec::new(), &mut |path, value| {
        if let Some(value) = value {
            for step in path.iter() {
                hasher.add(step.as_bytes());
            }
            match value {
                Value::String(text) => hasher.add(text.as_bytes()),
                other => hasher.add(other.to_string().as_bytes()),
            }
        }
    });
    hasher.finish()
}

/// Calls `visit` with the path of every leaf of a field set, and the object's value there.
pub fn visit_leaves<'a>(
    value: Option<&Value>,
    set: &'a Value,
    path: &mut Vec<&'a str>,
    visit: &mut impl FnMut(&[&str], Option<&Value>),
) {
    for (step, below) in set.fields().filter(|(step, _)| *step != ".") {
        let child = value.and_then(|value| child(value, step));
        path.push(step);
        match below.fields().next() {
            None => visit(path, child),
            Some(_) => visit_leaves(child, below, path, visit),
        }
        path.pop();
    }
}

/// The part of a list's field set that is about one of its items.
pub fn of_item<'a>(set: &'a Value, list: &Value, item: &Value) -> &'a Value {
    set.fields().find(|(step, _)| child(list, step) == Some(item)).map_or(&Value::Null, |(_, below)| below)
}

/// What one step of a field set names.
pub fn child<'a>(value: &'a Value, step: &str) -> Option<&'a Value> {
    match step.strip_prefix("f:") {
        Some(name) => value.get(name),
        None => value.get(position_in(value.items(), step)?),
    }
}

/// Finds the item of a list that a step names: by index, by value, or by its key fields.
pub fn position_in(items: &[Value], step: &str) -> Option<usize> {
    let parsed = |text| serde_json::from_str::<Value>(text).ok();
    match step.split_once(':')? {
        ("i", index) => index.parse().ok().filter(|index| *index < items.len()),
        ("v", item) => parsed(item).and_then(|item| items.iter().position(|it| *it == item)),
        ("k", key) => {
            // A key field that the item lacks has its default value, as a port's protocol often does.
            let key = parsed(key)?;
            items.iter().position(|item| key.fields().all(|(name, part)| item.get(name).is_none_or(|it| it == part)))
        }
        _ => None,
    }
}

/// Removes what `set` names from an object, except for what `spared` names too. Returns whether there was any.
pub fn remove_values(value: &mut Value, set: &Value, spared: &Value) -> bool {
    let mut removed = false;
    for (step, below) in set.fields() {
        let name = step.strip_prefix("f:");
        let position = position_in(value.items(), step);
        removed |= match (spared.get(step), name, position) {
            (Some(spared), Some(name), _) => value.get_mut(name).is_some_and(|it| remove_values(it, below, spared)),
            (Some(spared), _, Some(at)) => value.get_mut(at).is_some_and(|it| remove_values(it, below, spared)),
            (None, Some(name), _) => value.remove_key(name).is_some(),
            (None, _, Some(at)) => value.as_array_mut().map(|items| items.remove(at)).is_some(),
            (_, None, None) => false,
        };
    }
    removed
}

pub fn union(set: &mut Value, other: &Value) {
    for (step, below) in other.fields() {
        match set.get_mut(step) {
            Some(existing) => union(existing, below),
            None => set.set(&[step], below.clone()),
        }
    }
}

/// Whether `subtract` would take anything out of `set`.
pub fn overlap(set: &Value, other: &Value) -> bool {
    let is_leaf = |below: &Value| below.fields().next().is_none();
    set.fields().any(|(step, below)| other.get(step).is_some_and(|theirs| is_leaf(below) || overlap(below, theirs)))
}

/// Takes all that is at `path` out of `set`, and any branch that this empties.
pub fn remove_branch(set: &mut Value, path: &[&str]) {
    let Some((step, rest)) = path.split_first() else { return };
    let Some(below) = set.get_mut(step) else { return };
    let was_leaf = below.fields().next().is_none();
    remove_branch(below, rest);
    if rest.is_empty() || (!was_leaf && below.fields().next().is_none()) {
        set.remove_key(step);
    }
}

/// Takes `other`'s leaves out of `set`, and any branch that this empties.
pub fn subtract(set: &mut Value, other: &Value) {
    let Value::Object(steps) = set else { return };
    steps.retain(|step, below| {
        let Some(theirs) = other.get(step) else { return true };
        subtract(below, theirs);
        below.fields().next().is_some()
    });
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn values_are_removed_from_maps_and_lists_unless_they_are_spared() {
        let object = json!({"data": {"a": 1, "b": 2}, "env": [{"name": "x", "value": 1}, {"name": "y"}]});
        let (x, y) = (r#"k:{"name":"x"}"#, r#"k:{"name":"y"}"#);
        let set = json!({"f:data": {"f:a": {}}, "f:env": {x: {".": {}, "f:value": {}}, y: {".": {}}}, "f:absent": {}});
        let cases = [
            (set.clone(), object.clone()),
            (json!({"f:data": {"f:b": {}}}), json!({"data": {"b": 2}})),
            (json!({"f:env": {x: {"f:name": {}}}}), json!({"env": [{"name": "x"}]})),
        ];
        for (spared, expected) in cases {
            let mut found = object.clone();
            assert_eq!(remove_values(&mut found, &set, &spared), expected != object);
            assert_eq!(found, expected);
        }
    }
}
