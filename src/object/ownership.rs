//! Rewrites managedFields, so that a field which leaves the manifest leaves the object whoever set it before.

use serde_json::{Value, json};

use super::managed_fields::{self, bundle_managers, is_applied_by};
use crate::{api::marks, util::json::Lenient};

/// Other bundles keep their share, and so does whoever writes `status` or `scale`.
fn is_outsider(entry: &Value) -> bool {
    let manager = entry["manager"].text();
    let is_a_bundle = marks::bundle_of_manager(manager).is_some() || manager == marks::HANDOVER_MANAGER;
    entry["subresource"].is_null() && !(is_a_bundle && entry["operation"] == "Apply")
}

/// Whether an outsider also owns a field that some bundle has applied.
pub fn is_shared_with_outsiders(object: &Value) -> bool {
    let mut outsiders = managed_fields::entries(object).iter().filter(|entry| is_outsider(entry));
    outsiders.any(|entry| bundle_managers(object).any(|(_, ours)| managed_fields::overlap(&entry["fieldsV1"], ours)))
}

/// Changes to an object's managedFields, on behalf of one bundle.
pub struct Ownership<'a> {
    live: &'a Value,
    manager: &'a str,
    entries: Vec<Value>,
}

impl<'a> Ownership<'a> {
    pub fn of(live: &'a Value, manager: &'a str) -> Self {
        Self { live, manager, entries: managed_fields::entries(live).to_vec() }
    }

    /// Makes the fields that we have applied ours alone. A controller that cares will put its own back.
    pub fn end_sharing(&mut self) {
        let ours = managed_fields::applied_fields(self.live, self.manager);
        for set in self.outsiders_sets() {
            managed_fields::subtract(set, ours);
        }
    }

    /// Makes all that is at `path` ours alone, so that the next apply removes it.
    pub fn claim(&mut self, path: &[String]) {
        let path: Vec<_> = path.iter().map(String::as_str).collect();
        for set in self.outsiders_sets() {
            managed_fields::remove_branch(set, &path);
        }
        if !self.entries.iter().any(|entry| is_applied_by(entry, self.manager)) {
            let manager = self.manager;
            let version = &self.live["apiVersion"];
            self.entries.push(
                json!({"manager": manager, "operation": "Apply", "apiVersion": version, "fieldsType": "FieldsV1"}),
            );
        }
        for entry in self.entries.iter_mut().filter(|entry| is_applied_by(entry, self.manager)) {
            entry.set(&[&["fieldsV1"], &path[..]].concat(), json!({}));
        }
    }

    /// The server fails every apply while an entry names a version that the CRD no longer has.
    pub fn replace_version(&mut self, dropped: &str) {
        for entry in self.entries.iter_mut().filter(|entry| entry["apiVersion"] == dropped) {
            entry.set(&["apiVersion"], self.live["apiVersion"].clone());
        }
    }

    /// The metadata patch, unless nothing has changed.
    pub fn into_patch(self) -> Option<Value> {
        (self.entries != managed_fields::entries(self.live)).then(|| json!({"managedFields": self.entries}))
    }

    fn outsiders_sets(&mut self) -> impl Iterator<Item = &mut Value> {
        self.entries.iter_mut().filter(|entry| is_outsider(entry)).filter_map(|entry| entry.get_mut("fieldsV1"))
    }
}
