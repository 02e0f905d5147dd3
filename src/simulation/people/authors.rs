//! Those who create, edit and delete bundles.

use serde_json::{Value, json};

use super::content::{self, Variants};
use crate::{
    content::{File, FileSet, revision},
    manifest::ObjectId,
    simulation::{
        cluster::{
            bundle::{Bundle, Manifests, ORPHAN_FINALIZER},
            kinds::source_of,
            model::Model,
            object::Object,
        },
        invariants,
        scenario::BUNDLES,
    },
    tailor::Values,
};

const VARIANTS: u8 = 3;

pub fn act(model: &mut Model) {
    let mut rng = model.rng.fork();
    let names = &model.scenario.bundles;
    let (name, other) = (*rng.choice(names).unwrap(), *rng.choice(names).unwrap());
    let (id, variant) = (rng.choice(model.scenario.members.keys()).unwrap().clone(), rng.u8(..VARIANTS));
    let Some(bundle) = model.bundle(name) else {
        let share = rng.usize(1..=4);
        let listed = model.scenario.members.keys().filter(|_| rng.usize(..4) < share);
        return write(model, name, listed.map(|id| (id.clone(), variant)).collect());
    };
    match (rng.usize(..16), rng.choice(bundle.variants.keys()).cloned()) {
        (0..=2, Some(listed)) => edit(model, name, &listed, None),
        (3..=5, Some(listed)) if name != other => {
            let mut edits = [(name, None), (other, Some(variant))];
            rng.shuffle(&mut edits);
            for (name, variant) in edits {
                edit(model, name, &listed, variant);
            }
        }
        (6..=7, Some(_)) => delete(model, name),
        (8, Some(_)) => break_content(model, name),
        (9, Some(_)) => {
            let mut variants = bundle.variants.clone();
            variants.retain(|_, _| rng.usize(..3) == 0);
            write(model, name, variants);
        }
        (10..=11, Some(listed)) => edit_everywhere(model, &listed, variant),
        _ => edit(model, name, &id, Some(variant)),
    }
}

/// Ends every disagreement, and makes every bundle valid.
pub fn agree(model: &mut Model) {
    let agreed: Variants = model.storage.bundles.values().flat_map(|bundle| bundle.variants.clone()).collect();
    for name in BUNDLES {
        if let Some(bundle) = model.bundle(name) {
            write(model, name, bundle.variants.keys().map(|id| (id.clone(), agreed[id])).collect());
        }
    }
}

pub fn edit_everywhere(model: &mut Model, id: &ObjectId, variant: u8) {
    for name in BUNDLES {
        if model.bundle(name).is_some_and(|bundle| bundle.lists(id)) {
            edit(model, name, id, Some(variant));
        }
    }
}

fn edit(model: &mut Model, name: &str, id: &ObjectId, variant: Option<u8>) {
    let mut variants = model.bundle(name).map(|bundle| bundle.variants.clone()).unwrap_or_default();
    match variant {
        Some(variant) => variants.insert(id.clone(), variant),
        None => variants.remove(id),
    };
    write(model, name, variants);
}

fn write(model: &mut Model, name: &str, variants: Variants) {
    if model.bundle(name).is_some_and(|bundle| bundle.is_deleting) {
        return;
    }
    let manifest = |(id, variant): (&ObjectId, &u8)| (id.clone(), content::manifest(model, name, id, *variant));
    let manifests: Manifests = variants.iter().map(manifest).collect();
    let list = json!(manifests.values().collect::<Vec<_>>());
    let mut spec = content::settings(model, name, &variants);
    // A source that holds no object is invalid.
    let mut sets = Vec::new();
    if model.scenario.with_source.contains(&name) && !variants.is_empty() {
        spec["manifestsFrom"] = json!([{"configMap": {"name": source_of(name).name}}]);
        write_source(model, name, &list.to_string());
        let name = format!("ConfigMap {}, key manifests", source_of(name).name);
        let files = vec![File { name, bytes: list.to_string().into(), salt: None }];
        sets.push(FileSet { name: String::new(), files, may_be_empty: false });
    } else {
        spec["manifests"] = list;
    }
    if model.bundle(name).is_none() && model.rng.usize(..8) == 0 {
        let bundle = Bundle { uid: model.next_uid(), is_from_a_backup: true, ..Bundle::default() };
        model.storage.bundles.insert(name.into(), bundle);
        model.storage.ledger.data.expect_restore(name, variants.keys());
    }
    write_spec(model, name, spec);
    let bundle = model.storage.bundles.get_mut(name).unwrap();
    bundle.variants = variants;
    let dropped = bundle.set_content(revision(bundle.generation, &sets, &Values::default()), manifests, model.now);
    invariants::note_dropped(model, name, &dropped);
}

fn write_source(model: &mut Model, name: &str, text: &str) {
    let id = source_of(name);
    let mut source: Object = model.object(&id).cloned().unwrap_or_default();
    source.merge("kubectl-edit", &json!({"data": {"manifests": text}}));
    model.store(&id, Some(source), "author");
}

fn write_spec(model: &mut Model, name: &str, spec: Value) {
    let uid = model.next_uid();
    let bundle = model.storage.bundles.entry(name.into()).or_insert_with(|| Bundle { uid, ..Bundle::default() });
    if bundle.spec != spec {
        bundle.spec = spec;
        bundle.generation += 1;
        model.trace(|| format!("edit {name}: {}", model.storage.bundles[name].spec));
        model.bundle_changed(name);
    }
}

pub fn break_content(model: &mut Model, name: &str) {
    let Some(bundle) = model.storage.bundles.get_mut(name).filter(|bundle| !bundle.is_deleting) else { return };
    bundle.break_content(model.now);
    if !bundle.has_source() {
        let mut spec = bundle.spec.clone();
        spec["manifests"].as_array_mut().unwrap().push("{ broken".into());
        write_spec(model, name, spec);
    } else if model.rng.bool() {
        write_source(model, name, "{ broken");
    } else {
        model.store(&source_of(name), None, "author");
    }
}

fn delete(model: &mut Model, name: &str) {
    let how = model.rng.choice(["Orphan", "--cascade=orphan", "Delete", "Delete", "Delete"]).unwrap();
    model.trace(|| format!("delete {name}: {how}"));
    // Whoever tears a bundle down often takes away the webhook's backend too.
    if model.rng.usize(..3) == 0 {
        model.is_webhook_down = true;
        model.trace(|| "the webhook is down: true".into());
    }
    let uid = model.storage.bundles[name].uid;
    let has_marker = model.storage.objects.values().any(|object| object.owner == Some(uid));
    let bundle = model.storage.bundles.get_mut(name).unwrap();
    match how {
        "Orphan" => bundle.spec["deletionPolicy"] = how.into(),
        "--cascade=orphan" => bundle.finalizers.push(ORPHAN_FINALIZER.into()),
        _ => {}
    }
    bundle.is_orphaning = how != "Delete";
    // Without the marker, an operator that does not see the finalizer in time has nothing to tell by.
    if how == "Orphan" || (bundle.is_orphaning && has_marker) {
        // The prune of an object that has left before may be under way.
        let staying = bundle.wanted_since.keys().filter(|id| !bundle.dropped_at.contains_key(id));
        bundle.to_orphan = staying.cloned().collect();
    }
    let dropped = bundle.start_deleting(model.now);
    invariants::note_dropped(model, name, &dropped);
    model.bundle_changed(name);
}
