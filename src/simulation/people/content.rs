//! The manifests and the spec that authors write.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::{
    manifest::ObjectId,
    simulation::{
        cluster::{
            kinds::{WIDGET_VERSIONS, first_version, is_widget},
            model::Model,
            object::{IMMUTABLE_KEY, crd_spec},
            rights::TENANT,
        },
        scenario::Keep,
    },
};

pub type Variants = BTreeMap<ObjectId, u8>;

/// Two bundles agree about an object if they list the same variant, though each also sets a field of its own.
pub fn manifest(model: &Model, bundle: &str, id: &ObjectId, variant: u8) -> Value {
    let member = &model.scenario.members[id];
    let metadata = json!({"name": id.name, "namespace": id.namespace()});
    let mut manifest = json!({"apiVersion": first_version(&id.group), "kind": id.kind, "metadata": metadata});
    if id.is_crd() {
        manifest["spec"] = crd_spec();
    } else if !id.is_namespace() {
        manifest["data"] = json!({"shared": variant.to_string(), bundle: "own"});
    }
    if is_widget(id) {
        manifest["apiVersion"] = WIDGET_VERSIONS[usize::from(variant == 2)].into();
    }
    if member.is_immutable {
        manifest["data"][IMMUTABLE_KEY] = variant.to_string().into();
    }
    if let Some(needed) = &member.needs {
        manifest["data"]["configMapName"] = (*needed.name).into();
    }
    if member.keep == Keep::ByAnnotation {
        manifest["metadata"]["annotations"] = json!({"helm.sh/resource-policy": "keep"});
    }
    manifest
}

/// All of the spec but the manifests and the source.
pub fn settings(model: &Model, bundle: &str, variants: &Variants) -> Value {
    let scenario = &model.scenario;
    let deadline = if scenario.has_short_deadline { "10s" } else { "24h" };
    let mut spec = json!({"overrides": overrides(model, bundle, variants), "progressDeadline": deadline});
    if bundle == TENANT {
        spec["serviceAccountName"] = "deployer".into();
    }
    let has_first = model.bundle("first").is_some_and(|first| !first.is_deleting);
    if bundle == "second" && scenario.second_depends_on_first && has_first {
        spec["dependsOn"] = json!([{"name": "first"}]);
    }
    spec
}

fn overrides(model: &Model, bundle: &str, variants: &Variants) -> Vec<Value> {
    let has_source = model.scenario.with_source.contains(&bundle);
    let mut overrides = Vec::new();
    // An edit to a source leaves the spec as it is, so that has the overrides of every object.
    for (id, member) in model.scenario.members.iter().filter(|(id, _)| has_source || variants.contains_key(id)) {
        if matches!(member.keep, Keep::ByOverride | Keep::No) {
            overrides.push(json!({"target": {"name": id.name}, "keep": member.keep == Keep::ByOverride}));
        }
        if member.recreate {
            overrides.push(json!({"target": {"name": id.name}, "recreate": true}));
        }
    }
    // Which pairs depend on each other follows from their variants, so the graph changes with the edits.
    let listed: Vec<_> = variants.iter().filter(|(id, _)| !has_source && id.namespace().is_some()).collect();
    for pair in listed.windows(2) {
        if let [(first, 1), (then, _)] = pair {
            overrides.push(json!({"target": {"name": then.name}, "dependsOn": [{"name": first.name}]}));
        }
    }
    overrides
}
