//! Lists in which kubectl lets a key appear twice, and server-side apply does not.

use serde_json::Value;

use super::id::ObjectId;
use crate::util::json::Lenient;

/// Rewrites such lists to their equal in effect, and returns a warning for each repeat.
pub fn merge_repeats(object: &mut Value, id: &ObjectId) -> Vec<String> {
    let mut repeats = Vec::new();
    let mut check = |holder: Option<&mut Value>, list: &str, key: &[&str]| {
        if let Some(Value::Array(items)) = holder.and_then(|holder| holder.get_mut(list)) {
            let warn = |name| format!("{} {} has {name} twice in {list}", id.kind, id.name);
            repeats.extend(merge_list(items, list, key).into_iter().map(warn));
        }
    };
    if id.is("", "ServiceAccount") {
        check(Some(object), "secrets", &["name"]);
    }
    let Some(pod) = id.pod_spec_pointer().and_then(|pointer| object.pointer_mut(pointer)) else { return repeats };
    check(Some(pod), "imagePullSecrets", &["name"]);
    check(Some(pod), "hostAliases", &["ip"]);
    for list in ["/initContainers", "/containers"] {
        for container in pod.items_at(list) {
            check(Some(container), "env", &["name"]);
            check(Some(container), "ports", &["containerPort", "protocol"]);
        }
    }
    repeats
}

/// Returns the keys that were repeated.
fn merge_list(items: &mut Vec<Value>, list: &str, key: &[&str]) -> Vec<String> {
    let key_of = |item: &Value| -> Vec<Value> {
        let field = |name: &&str| match &item[*name] {
            Value::Null if *name == "protocol" => "TCP".into(),
            value => value.clone(),
        };
        key.iter().map(field).collect()
    };
    let mut merged = Vec::<Option<Value>>::new();
    let mut repeated = Vec::new();
    let mut positions = std::collections::HashMap::new();
    for mut item in items.drain(..) {
        let key = key_of(&item);
        if let Some(earlier) = positions.insert(key.clone(), merged.len()) {
            repeated.push(key[0].to_string());
            let (before, between) = merged.split_at_mut(earlier + 1);
            before[earlier].take_if(|earlier| fold(list, earlier, between, &mut item));
        }
        merged.push(Some(item));
    }
    items.extend(merged.into_iter().flatten());
    repeated
}

/// Lets `later` do the work of `earlier` too. Returns whether it can, and if not, the server has the last word.
fn fold(list: &str, earlier: &Value, between: &mut [Option<Value>], later: &mut Value) -> bool {
    match list {
        "env" => {
            let reference = format!("$({})", earlier["name"].text());
            let users =
                between.iter_mut().flatten().chain([later]).filter(|it| it["value"].text().contains(&reference));
            for user in users {
                if !earlier["valueFrom"].is_null() {
                    return false;
                }
                user.set(&["value"], user["value"].text().replace(&reference, earlier["value"].text()).into());
            }
        }
        "hostAliases" => {
            later.set(&["hostnames"], [earlier["hostnames"].items(), later["hostnames"].items()].concat().into())
        }
        // A Service may refer to either name. An empty protocol is another key to an apply, and is stored as TCP.
        "ports" if earlier["name"].is_string() && earlier["name"] != later["name"] => {
            if matches!(later["protocol"].text(), "" | "TCP") {
                later.set(&["protocol"], "".into());
            }
            return false;
        }
        _ => {}
    }
    true
}
