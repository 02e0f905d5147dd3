//! The sizes of volume claims, which can grow and never shrink.

use serde_json::Value;

use super::managed_fields::{has_path, steps_to};
use crate::{
    plan::Node,
    util::{json::Lenient, quantity::is_smaller},
};

pub const REQUEST: [&str; 4] = ["spec", "resources", "requests", "storage"];
const TEMPLATES: &str = "volumeClaimTemplates";

pub fn request(claim: &Value) -> &Value {
    &claim["spec"]["resources"]["requests"]["storage"]
}

pub fn capacity(claim: &Value) -> &Value {
    &claim["status"]["capacity"]["storage"]
}

/// Whether the claim stays as large as it is. Only whoever asks for a recreate can have a smaller one.
pub fn is_larger_than_its_manifest(node: &Node, live: &Value, owned: &Value) -> bool {
    let is_ours = has_path(owned, &steps_to(REQUEST));
    let is_replaced = is_ours && node.options.recreate == Some(true) && node.options.keep == Some(false);
    live["status"]["phase"] == "Bound" && !is_replaced && is_smaller(request(&node.manifest.value()), request(live))
}

/// The templates of a StatefulSet's manifest, without what is ignored.
pub fn templates(node: &Node) -> Vec<Value> {
    let mut manifest = node.manifest.value();
    node.options.remove_ignored(&mut manifest);
    manifest["spec"][TEMPLATES].items().to_vec()
}

/// The number of the pod that the claim is for, if the set makes it from this template.
pub fn ordinal(claim: &Value, template: &Value, set: &str) -> Option<i64> {
    let prefix = format!("{}-{set}-", template["metadata"]["name"].text());
    let number = claim["metadata"]["name"].text().strip_prefix(&prefix)?;
    number.parse::<u32>().ok().filter(|parsed| parsed.to_string() == number).map(i64::from)
}

/// Gives the templates of `desired` the sizes that they have in the `live` StatefulSet.
pub fn keep_sizes(desired: &mut Value, live: &Value) {
    for (template, old) in desired.items_at("/spec/volumeClaimTemplates").zip(live["spec"][TEMPLATES].items()) {
        template.set(&REQUEST, request(old).clone());
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_claim_of_a_set_with_a_longer_name_is_not_this_sets() {
        let named = |name| json!({"metadata": {"name": name}});
        let rows = [("data-db-0", Some(0)), ("data-db-12", Some(12)), ("data-db-1-0", None), ("data-db-01", None)];
        for (name, expected) in rows {
            assert_eq!(ordinal(&named(name), &named("data"), "db"), expected, "{name}");
        }
    }
}
