//! How an edit reaches a bundle, its source and its values, whole or broken.

use serde_json::{Value, json};

use super::{content, revision::revision};
use crate::{
    api::State,
    manifest::ObjectId,
    operator::telemetry::WARM_UP,
    simulation::{
        cluster::{
            bundle::Bundle,
            kinds::{own_rights, source_of, values_of},
            model::Model,
            object::Object,
            release::{Content, Variants},
            rights::TENANT,
        },
        invariants,
        reach::Goal,
    },
};

/// The file of a source that has the last manifest. The rest are in `FIRST_FILE`.
const LAST_FILE: &str = "tail";
const FIRST_FILE: &str = "manifests";

pub fn write(model: &mut Model, name: &str, variants: Variants) {
    write_as(model, name, variants, false);
}

/// Writes the bundle as it is, which mends it and takes in a change to its settings.
pub fn rewrite(model: &mut Model, name: &str) {
    write(model, name, model.storage.bundles[name].variants.clone());
}

/// Goes back to the last other content that was Ready. Only a bundle that has it all in its spec says so.
pub fn roll_back(model: &mut Model, name: &str) {
    let Some(bundle) = model.bundle(name) else { return };
    let Some(variants) = bundle.once_ready.iter().rfind(|it| **it != bundle.variants).cloned() else { return };
    let is_marked = !model.scenario.with_source.contains(&name) && !model.scenario.with_values.contains(&name);
    write_as(model, name, variants, is_marked);
}

/// Creates the bundle as a tool that restores backups does, unless it exists.
pub fn restore(model: &mut Model, name: &str, variants: Variants) {
    if model.bundle(name).is_none() {
        let bundle = Bundle { uid: model.next_uid(), is_from_a_backup: true, ..Bundle::default() };
        model.storage.bundles.insert(name.into(), bundle);
        model.storage.past.data.expect_restore(name, variants.keys());
    }
    write(model, name, variants);
}

fn write_as(model: &mut Model, name: &str, mut variants: Variants, is_rollback: bool) {
    if model.bundle(name).is_some_and(|bundle| bundle.is_deleting) {
        return;
    }
    variants.retain(|id, _| model.scenario.may_list(name, id));
    if name == TENANT && model.scenario.has_own_rights() {
        for id in own_rights() {
            variants.insert(id.clone(), 0);
            if model.object(&id).is_none() {
                model.store(&id, Some(Object::default()), "admin");
            }
        }
    }
    let over_limit = invariants::dropped_over_limit(model, name, &variants);
    let refused_edit = invariants::refused_edit(model, name, &variants);
    // Only such an edit can show that a warm-up has let an upgrade through.
    if refused_edit.is_some() && model.rng.bool() {
        model.warm_up_ends = Some(model.now + WARM_UP);
    }
    let uid = model.next_uid();
    let bundle = model.storage.bundles.entry(name.into()).or_insert_with(|| Bundle { uid, ..Bundle::default() });
    bundle.refused_edit = refused_edit;
    bundle.skipped.retain(|id| variants.contains_key(id));
    if is_rollback {
        bundle.rollback_generation = Some(bundle.generation + 1);
    }
    let spec = write_parts(model, name, &variants);
    write_spec(model, name, spec);

    let bundle = &model.storage.bundles[name];
    let wanted = variants.iter().filter(|(id, _)| !bundle.skipped.contains(id));
    let manifests = wanted.map(|(id, variant)| (id.clone(), content::manifest(model, name, id, *variant))).collect();
    let is_rollback = bundle.rollback_generation == Some(bundle.generation);
    let same = bundle.history.values().filter(|earlier| earlier.variants == variants);
    let written_at = same.map(|earlier| earlier.written_at).min().unwrap_or(model.now);
    let content = Content {
        written_at,
        dependencies: content::dependencies(model, name, &variants),
        variants,
        manifests,
        is_rollback,
    };
    // No request can prove that a source has not changed, and content that finds no room is not read at all.
    let is_read_at_once =
        !bundle.has_source() && !model.scenario.with_values.contains(&name) && model.memory_budget.is_none();
    let revision = revision(model, name);
    let bundle = model.storage.bundles.get_mut(name).unwrap();
    let dropped = bundle.set_content(revision, content, is_read_at_once, model.now);
    bundle.over_limit.extend(over_limit);
    // The operator cannot tell whether a request that it has yet to see came before an edit to another object.
    if !is_read_at_once && bundle.has_unhandled_prune() {
        bundle.hurried.extend(bundle.dropped_at.keys().cloned());
    }
    invariants::note_dropped(model, name, &dropped);
}

/// Writes the source and the values. Returns the spec that goes with them.
fn write_parts(model: &mut Model, name: &str, variants: &Variants) -> Value {
    let mut list: Vec<_> = variants.iter().map(|(id, variant)| content::template(model, name, id, *variant)).collect();
    let mut spec = content::settings(model, name, variants);
    // A source that holds no object is invalid.
    if model.scenario.with_source.contains(&name)
        && let Some(last) = list.pop()
    {
        spec["manifestsFrom"] = json!([{"configMap": {"name": source_of(name).name}}]);
        let rest = (!list.is_empty()).then(|| json!(list).to_string());
        edit(model, &source_of(name), &json!({"data": {FIRST_FILE: rest, LAST_FILE: last.to_string()}}));
    } else {
        spec["manifests"] = list.into();
    }
    if model.scenario.with_values.contains(&name) {
        edit(model, &values_of(name), &json!({"data": content::values(model, variants)}));
    }
    spec
}

fn edit(model: &mut Model, id: &ObjectId, patch: &Value) {
    let mut object: Object = model.object(id).cloned().unwrap_or_default();
    object.merge("kubectl-edit", patch);
    model.store(id, Some(object), "author");
}

fn write_spec(model: &mut Model, name: &str, spec: Value) {
    let bundle = model.storage.bundles.get_mut(name).unwrap();
    if bundle.spec != spec {
        bundle.spec = spec;
        bundle.generation += 1;
        model.trace(|| format!("edit {name}: {}", model.storage.bundles[name].spec));
        model.bundle_changed(name);
    }
}

/// Gives the source a new version and no new content.
pub fn touch_source(model: &mut Model, name: &str) {
    if model.bundle(name).is_some_and(|bundle| bundle.has_source() && !bundle.is_deleting) {
        edit(model, &source_of(name), &json!({"metadata": {"annotations": {"seen": model.now.to_string()}}}));
        rewrite(model, name);
    }
}

pub fn break_content(model: &mut Model, name: &str) {
    let Some(bundle) = model.storage.bundles.get_mut(name).filter(|bundle| !bundle.is_deleting) else { return };
    bundle.break_content(model.now);
    if model.scenario.with_values.contains(&name) && model.rng.bool() {
        model.store(&values_of(name), None, "author");
    } else if !bundle.has_source() {
        let mut spec = bundle.spec.clone();
        spec["manifests"].as_array_mut().unwrap().push("{ broken".into());
        write_spec(model, name, spec);
    } else if model.rng.bool() {
        edit(model, &source_of(name), &json!({"data": {FIRST_FILE: "{ broken"}}));
    } else {
        model.store(&source_of(name), None, "author");
    }
}

/// A render fails, and leaves the last file empty. That is invalid only if its object would be pruned.
pub fn empty_a_file(model: &mut Model, name: &str) {
    let Some(bundle) = model.storage.bundles.get_mut(name).filter(|bundle| bundle.is_read()) else { return };
    let Some(last) = bundle.variants.keys().last().filter(|id| bundle.lists(id)) else { return };
    if bundle.entry(last).is_none_or(|entry| matches!(entry.state, State::Deleting | State::Skipped)) {
        return;
    }
    // A request to prune that the operator sees only afterwards would approve of it.
    if bundle.has_unhandled_prune() {
        return;
    }
    bundle.break_content(model.now);
    if bundle.has_source() {
        edit(model, &source_of(name), &json!({"data": {LAST_FILE: ""}}));
    } else {
        let mut spec = bundle.spec.clone();
        *spec["manifests"].as_array_mut().unwrap().last_mut().unwrap() = "".into();
        write_spec(model, name, spec);
    }
    model.reach(Goal::FileBecameEmpty);
}
