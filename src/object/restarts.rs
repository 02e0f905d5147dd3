//! Keeps `restartOnChange` from restarting pods for a change that is not applied, being ignored or skipped.

use std::collections::BTreeMap;

use serde_json::Value;

use super::managed_fields::{applied_fields, bundle_managers, has_path, steps_to};
use crate::{api::marks, plan::Node, util::json::Lenient};

const MARK: [&str; 5] = ["spec", "template", "metadata", "annotations", marks::CONFIGURATION_ANNOTATION];

/// Records what is applied of each part, and leaves the pod template's mark as it is if none has changed.
pub fn follow_applied(desired: &mut Value, node: &Node, live: &Value, manager: &str) {
    if node.configuration.is_empty() {
        return;
    }
    let annotation = marks::configuration_parts_annotation(manager);
    let stored = live["metadata"]["annotations"][&annotation].text();
    let stored: BTreeMap<_, _> = stored.split(',').filter_map(|part| part.split_once('=')).collect();
    let mut parts = Vec::new();
    let mut has_changed = false;
    for part in &node.configuration {
        let id = part.id.to_string();
        let before = stored.get(&*id).map(|hash| hash.to_string());
        let now = part.applied.map(|hash| hash.to_string()).or(before.clone());
        has_changed |= now != before;
        parts.extend(now.map(|hash| format!("{id}={hash}")));
    }
    if !parts.is_empty() {
        desired.set(&["metadata", "annotations", &annotation], parts.join(",").into());
    }
    let path = steps_to(MARK);
    let is_set_by = |manager: &str| has_path(applied_fields(live, manager), &path);
    let is_a_bundles = bundle_managers(live).any(|(manager, _)| is_set_by(manager));
    // Each bundle has a salt of its own, so one that joins another takes the mark as it finds it.
    let joins = stored.is_empty() && !is_set_by(manager);
    if is_a_bundles && (!has_changed || joins) {
        desired.set(&MARK, MARK.iter().fold(live, |value, step| &value[step]).clone());
    }
}

/// Two bundles that agree about a workload may still give it different marks.
pub fn remove_mark(workload: &mut Value) {
    if let Some(annotations) = workload.pointer_mut("/spec/template/metadata/annotations") {
        annotations.remove_key(marks::CONFIGURATION_ANNOTATION);
    }
}
