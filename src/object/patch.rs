//! Works out the writes that take an object from a bundle's earlier patch to its next one, which may be empty.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value, json};

use super::{
    managed_fields::{self, is_by_hand, steps_to},
    patch_record::{PatchRecord, PatchedField, at, hash_at},
};
use crate::{api::marks, plan::Node, util::json::Lenient};

/// The merge patch of an item of `spec.existing`.
pub fn patch_of(node: &Node) -> Value {
    let mut patch = node.manifest.value();
    patch.remove_key("apiVersion");
    patch.remove_key("kind");
    patch.get_mut("metadata").map(|metadata| metadata.remove_key("name"));
    patch
}

/// One bundle's next write to an object.
pub struct Change {
    /// The merge patch, without the record.
    pub patch: Value,
    own: PatchRecord,
    wanted: Vec<PatchedField>,
    put_back: Vec<PatchedField>,
}

impl Change {
    /// `record` is the bundle's own, which may have no fields yet. `others` are those that it may share fields with.
    ///
    /// `lost` are records of others that only a copy has. They tell of earlier values, but nothing is left for their
    /// bundles to put back, since those may just have left.
    pub fn new(
        live: &Value,
        patch: &Value,
        record: &PatchRecord,
        others: &[PatchRecord],
        lost: &[PatchRecord],
    ) -> Self {
        let mut known = Known::new();
        for field in others.iter().chain(lost).chain([record]).flat_map(|record| &record.fields) {
            known.entry(&field.path).or_default().push(field);
        }
        let up_to_date = |field: &PatchedField| {
            if !field.is_held_in(live) {
                return field.clone();
            }
            with_co_owners(latest(&known[&field.path], live).unwrap_or(field), live)
        };
        let own: Vec<_> = record.fields.iter().map(up_to_date).collect();
        let mut unpatched = live.clone();
        let theirs = others.iter().chain(lost).flat_map(|record| &record.fields);
        for field in theirs.chain(&own).filter(|field| field.is_held_in(live)) {
            field.put_back(&mut unpatched);
        }
        let mut paths = Vec::new();
        collect_paths(patch, &unpatched, &mut Vec::new(), &mut paths);
        let wanted: Vec<_> = paths.into_iter().map(|path| wanted_field(path, &known, live, &unpatched)).collect();

        // A field that another bundle sets too is put back by the last to leave.
        let held = others.iter().flat_map(|it| &it.fields).filter(|field| field.is_held_in(live));
        let stays: HashSet<_> = held.chain(&wanted).map(|field| &field.path).collect();
        let is_ours = |field: &&PatchedField| field.ours.is_none() || field.is_held_in(live);
        let mut put_back: Vec<_> = own.iter().filter(is_ours).filter(|it| !stays.contains(&it.path)).collect();
        put_back.sort_by_key(|field| &field.path);
        let mut after = live.clone();
        for field in put_back.iter().filter(|field| field.ours.is_some()) {
            field.put_back(&mut after);
        }
        // Merging a null would create the maps above it.
        for PatchedField { path, .. } in &wanted {
            match at(patch, path) {
                Value::Null if at(&after, path).is_null() => {}
                value => json_patch::merge(&mut after, &nested(path, value.clone())),
            }
        }
        let put_back = put_back.into_iter().map(|field| PatchedField { ours: None, ..field.clone() }).collect();
        let mut patch = merge_patch_between(live, &after);
        for record in others.iter().filter_map(|record| told_of(record, &wanted)) {
            record.add_to(&mut patch);
        }
        Self { patch, own: record.clone(), wanted, put_back }
    }

    pub fn paths(&self) -> impl Iterator<Item = &[String]> {
        self.wanted.iter().map(|field| &field.path[..])
    }

    /// Whether the patch sets this field, one inside it, or one that holds it.
    pub fn overlaps(&self, path: &[String]) -> bool {
        self.paths().any(|ours| ours.starts_with(path) || path.starts_with(ours))
    }

    /// `stored` is what the server makes of the patch, with its defaults and in its own spelling.
    pub fn record(&self, stored: &Value) -> PatchRecord {
        let held = |field: &PatchedField| PatchedField {
            ours: Some(hash_at(stored, &field.path)),
            sharers: owners(stored, &field.path),
            ..field.clone()
        };
        self.own.with_fields(self.wanted.iter().map(held).chain(self.put_back.iter().cloned()).collect())
    }
}

/// What the records say of each path.
type Known<'a> = HashMap<&'a Vec<String>, Vec<&'a PatchedField>>;

fn latest<'a>(known: &[&'a PatchedField], live: &Value) -> Option<&'a PatchedField> {
    let patched = known.iter().copied().filter(|field| field.ours.is_some());
    patched.max_by_key(|field| (field.is_held_in(live), field.edition))
}

/// A field of the patch, with what it would be without any patch.
fn wanted_field(path: Vec<String>, known: &Known, live: &Value, unpatched: &Value) -> PatchedField {
    let known = known.get(&path).map_or(&[][..], Vec::as_slice);
    let field = match latest(known, live) {
        Some(latest) if latest.is_held_in(live) => Some(with_co_owners(latest, live)),
        Some(latest) => brought_up_to_date(latest, live),
        None => None,
    };
    let field = field.unwrap_or_else(|| as_found(path, unpatched, known));
    let edition_after = |other: &&PatchedField| {
        other.edition.saturating_add((other.earlier != field.earlier || other.owners != field.owners).into())
    };
    PatchedField { edition: known.iter().map(edition_after).max().unwrap_or_default(), ..field }
}

/// The merge patch that gives the fields which have been put back to their earlier owners, and forgets them.
///
/// It cannot come in the same request as their values, since the server gives a field to whoever changes it.
pub fn give_back(live: &Value, record: &PatchRecord) -> Value {
    let (put_back, fields): (Vec<_>, Vec<_>) = record.fields.iter().cloned().partition(|field| field.ours.is_none());
    let manager = marks::patch_manager(&record.bundle);
    let mut entries = managed_fields::entries(live).to_vec();
    for field in &put_back {
        let steps = steps_to(&field.path);
        for set in entries.iter_mut().filter(|it| it["manager"] == manager).filter_map(|it| it.get_mut("fieldsV1")) {
            managed_fields::remove_branch(set, &Vec::from_iter(steps.iter().map(String::as_str)));
        }
    }
    let are_back = put_back.iter().filter(|field| *at(live, &field.path) == field.earlier);
    add_owners(&mut entries, are_back.flat_map(|field| &field.owners));
    entries.retain(|entry| entry["manager"] != manager || !fields.is_empty());
    let mut patch = json!({"metadata": {"managedFields": entries}});
    record.with_fields(fields).add_to(&mut patch);
    patch
}

/// An entry of `managedFields` is known by these.
const MANAGER_KEYS: [&str; 3] = ["manager", "operation", "subresource"];

fn is_same_manager(a: &Value, b: &Value) -> bool {
    MANAGER_KEYS.iter().all(|key| a[key] == b[key])
}

/// A tenant's record may name thousands of owners, so none is searched for.
fn add_owners<'a>(entries: &mut Vec<Value>, owners: impl IntoIterator<Item = &'a Value>) {
    let mut owners = owners.into_iter().peekable();
    if owners.peek().is_none() {
        return;
    }
    let name = |entry: &Value| MANAGER_KEYS.map(|key| entry[key].text().to_owned());
    let mut positions: HashMap<_, _> = entries.iter().map(name).zip(0..).collect();
    for owner in owners {
        let position = *positions.entry(name(owner)).or_insert(entries.len());
        if position == entries.len() {
            entries.push(owner.clone());
        } else if let Some(set) = entries[position].get_mut("fieldsV1") {
            managed_fields::union(set, &owner["fieldsV1"]);
        }
    }
}

/// Any of the bundles that set one field may be the last to leave, so all have to know its latest earlier value.
fn told_of(other: &PatchRecord, wanted: &[PatchedField]) -> Option<PatchRecord> {
    let wanted: HashMap<_, _> = wanted.iter().map(|field| (&field.path, field)).collect();
    let latest = |field: &PatchedField| match wanted.get(&field.path) {
        Some(&latest) if field.ours.is_some() => {
            PatchedField { ours: field.ours.clone(), sharers: field.sharers.clone(), ..latest.clone() }
        }
        _ => field.clone(),
    };
    let told = other.with_fields(other.fields.iter().map(latest).collect());
    (told != *other).then_some(told)
}

/// Whoever has applied our value since would have set it without the patch too.
fn with_co_owners(known: &PatchedField, live: &Value) -> PatchedField {
    if !known.is_held_in(live) {
        return known.clone();
    }
    let mut writers = writers_since(known, live);
    // One that has only a map above the field may have written any other key of that.
    let steps = steps_to(&known.path);
    writers.retain(|writer| managed_fields::has_path(&writer["fieldsV1"], &steps));
    writers.retain(|writer| writer["operation"] == "Apply" || counts(known, writer));
    with_writes_of(&writers, known, live)
}

/// Takes into the earlier value what others have written since. `None` means that nothing of the patch is left.
fn brought_up_to_date(known: &PatchedField, live: &Value) -> Option<PatchedField> {
    let mut writers = writers_since(known, live);
    writers.retain(|writer| counts(known, writer));
    let is_partly_ours = known.earlier.is_array() && entries_with(live, &known.path).any(|entry| is_a_patch(&entry));
    (writers.is_empty() || is_partly_ours).then(|| with_writes_of(&writers, known, live))
}

/// A person's edit is only drift, unless it was made with a tool that had set the field.
fn counts(known: &PatchedField, writer: &Value) -> bool {
    !is_by_hand(writer["manager"].text()) || known.owners.iter().any(|owner| owner["manager"] == writer["manager"])
}

/// The entries of `managedFields`, cut down to what each has taken or changed in the field since it was patched.
fn writers_since(known: &PatchedField, live: &Value) -> Vec<Value> {
    let earlier = nested(&known.path, known.earlier.clone());
    let mut writers = owners(live, &known.path);
    writers.retain_mut(|writer| {
        if let Some(before) = known.sharers.iter().find(|sharer| is_same_manager(sharer, writer)) {
            let mut unchanged = before["fieldsV1"].clone();
            managed_fields::visit_leaves(Some(live), &before["fieldsV1"], &mut Vec::new(), &mut |path, value| {
                if value.is_some_and(|it| !it.is_object()) && value != managed_fields::at(&earlier, path) {
                    managed_fields::remove_branch(&mut unchanged, path);
                }
            });
            managed_fields::subtract(&mut writer["fieldsV1"], &unchanged);
        }
        writer["fieldsV1"] != json!({})
    });
    writers
}

fn with_writes_of(writers: &[Value], known: &PatchedField, live: &Value) -> PatchedField {
    let (mut field, mut earlier) = (known.clone(), nested(&known.path, known.earlier.clone()));
    for writer in writers {
        copy_fields(&mut earlier, live, &writer["fieldsV1"]);
    }
    add_owners(&mut field.owners, writers);
    PatchedField { earlier: at(&earlier, &known.path).clone(), ..field }
}

/// Copies what a field set names.
fn copy_fields(to: &mut Value, from: &Value, set: &Value) {
    for (step, below) in set.fields() {
        let Some(new) = managed_fields::child(from, step) else { continue };
        if let Some(old) = managed_fields::at_mut(to, &[step]) {
            if *below == json!({}) || old.is_null() { old.clone_from(new) } else { copy_fields(old, new, below) }
        } else if let Some(name) = step.strip_prefix("f:") {
            to.set(&[name], new.clone());
        } else if let Value::Array(items) = to {
            items.push(new.clone());
        }
    }
}

fn as_found(path: Vec<String>, unpatched: &Value, known: &[&PatchedField]) -> PatchedField {
    let maps = (1..path.len()).take_while(|length| at(unpatched, &path[..*length]).is_object()).count();
    let earlier = at(unpatched, &path).clone();
    let mut owners = if earlier.is_null() { Vec::new() } else { owners(unpatched, &path) };
    // A field that has just been put back still lacks its owners.
    let put_back = known.iter().filter(|field| field.ours.is_none() && field.earlier == earlier);
    add_owners(&mut owners, put_back.flat_map(|field| &field.owners));
    PatchedField { path, earlier, edition: 0, maps, owners, sharers: Vec::new(), ours: None }
}

fn is_a_patch(entry: &Value) -> bool {
    entry["manager"].text().starts_with(marks::PATCH_MANAGER_PREFIX)
}

pub fn owners(object: &Value, path: &[String]) -> Vec<Value> {
    entries_with(object, path).filter(|entry| !is_a_patch(entry)).collect()
}

/// The entries of `managedFields` that have some of the field, each with no more than that.
fn entries_with(object: &Value, path: &[String]) -> impl Iterator<Item = Value> {
    let cut_down = move |entry: &Value| {
        let (mut set, mut steps) = (&entry["fieldsV1"], Vec::new());
        for step in steps_to(path) {
            // Some maps are owned only as a whole.
            if *set == json!({}) && !steps.is_empty() {
                break;
            }
            set = set.get(&step)?;
            steps.push(step);
        }
        let kept = entry.fields().filter(|(key, _)| !["time", "fieldsV1"].contains(&key.as_str()));
        let mut entry: Value = kept.map(|(key, value)| (key.clone(), value.clone())).collect();
        entry.set(&["fieldsV1"], nested(&steps, set.clone()));
        Some(entry)
    };
    managed_fields::entries(object).iter().filter_map(cut_down)
}

/// The paths at which a merge patch replaces or removes something, as it does any list.
fn collect_paths(patch: &Value, object: &Value, path: &mut Vec<String>, paths: &mut Vec<Vec<String>>) {
    for (key, value) in patch.fields() {
        let found = &object[key];
        path.push(key.clone());
        if value.is_object() && (found.is_object() || (found.is_null() && *value != json!({}))) {
            collect_paths(value, found, path, paths);
        } else {
            paths.push(path.clone());
        }
        path.pop();
    }
}

fn nested(path: &[String], value: Value) -> Value {
    path.iter().rev().fold(value, |inner, step| Map::from_iter([(step.clone(), inner)]).into())
}

fn merge_patch_between(before: &Value, after: &Value) -> Value {
    if !(before.is_object() && after.is_object()) {
        return after.clone();
    }
    let removed =
        before.fields().filter(|(key, _)| after.get(key).is_none()).map(|(key, _)| (key.clone(), Value::Null));
    let changed = after.fields().filter(|(key, value)| before[key] != **value);
    removed.chain(changed.map(|(key, value)| (key.clone(), merge_patch_between(&before[key], value)))).collect()
}
