//! Those who create, edit and delete bundles.

use super::writing::{self, break_content, write};
use crate::{
    api::{Entry, Reason},
    manifest::ObjectId,
    simulation::{
        cluster::{bundle::ORPHAN_FINALIZER, kinds::is_workload, model::Model, release::Variants},
        invariants,
        scenario::BUNDLES,
    },
};

const VARIANTS: u8 = 3;
const MANY: usize = 12;
const WAYS_TO_DELETE: [&str; 5] = ["Orphan", "--cascade=orphan", "Delete", "Delete", "Delete"];

pub fn act(model: &mut Model) {
    let mut rng = model.rng.fork();
    let names = &model.scenario.bundles;
    let (name, other) = (*rng.choice(names).unwrap(), *rng.choice(names).unwrap());
    let (id, variant) = (rng.choice(model.scenario.members.keys()).unwrap().clone(), rng.u8(..VARIANTS));
    let Some(bundle) = model.bundle(name) else {
        let share = rng.usize(1..=4);
        let listed = model.scenario.members.keys().filter(|_| rng.usize(..4) < share);
        let variants = listed.map(|id| (id.clone(), variant)).collect();
        return if rng.usize(..8) == 0 {
            writing::restore(model, name, variants)
        } else {
            write(model, name, variants)
        };
    };
    if model.scenario.has_interventions && !bundle.is_deleting && rng.usize(..4) == 0 {
        let listed = rng.choice(bundle.variants.keys()).cloned();
        return intervene(model, name, &listed.unwrap_or(id));
    }
    if bundle.variants.len() > MANY && rng.usize(..4) == 0 {
        return render_badly(model, name);
    }
    match (rng.usize(..20), rng.choice(bundle.variants.keys()).cloned()) {
        (0..=2, Some(listed)) => edit(model, name, &listed, None),
        (3..=5, Some(listed)) if name != other => {
            let mut edits = [(name, None), (other, Some(variant))];
            rng.shuffle(&mut edits);
            for (name, variant) in edits {
                edit(model, name, &listed, variant);
            }
        }
        (6, Some(_)) if name != other && rng.bool() => {
            let mut deletes = [(name, "Orphan"), (other, "Delete")];
            rng.shuffle(&mut deletes);
            for (name, how) in deletes {
                delete(model, name, how);
            }
        }
        (6..=7, Some(_)) => delete(model, name, rng.choice(WAYS_TO_DELETE).unwrap()),
        (8, Some(_)) => break_content(model, name),
        (9, Some(_)) => {
            let mut variants = bundle.variants.clone();
            variants.retain(|_, _| rng.usize(..3) == 0);
            write(model, name, variants);
        }
        (10..=11, Some(listed)) => edit_everywhere(model, &listed, variant),
        (12, Some(_)) => writing::roll_back(model, name),
        (13, Some(_)) => rename(model, name),
        (14, Some(_)) => writing::empty_a_file(model, name),
        (15, Some(_)) => writing::touch_source(model, name),
        _ => edit(model, name, &id, Some(variant)),
    }
}

/// An author answers what a status says. Edits at random times seldom hit these moments.
pub fn react(model: &mut Model) {
    let name = *model.rng.choice(&model.scenario.bundles).unwrap();
    let Some(bundle) = model.bundle(name).filter(|bundle| bundle.is_read()) else { return };
    let is_held = |entry: &Entry| entry.known_reason() == Some(Reason::PruneHeld);
    let is_skipped_elsewhere =
        |id: &&ObjectId| bundle.lists(id) && model.storage.bundles.values().any(|it| it.skipped.contains(id));
    if let Some(id) = bundle.variants.keys().find(is_skipped_elsewhere).cloned() {
        edit(model, name, &id, None);
    } else if let Some(id) = model.scenario.members.keys().find(|id| has_stray_marks(model, id)).cloned() {
        let has_it = model.storage.objects[&id].is_applied_by(name);
        edit(model, name, &id, (!has_it).then_some(0));
    } else if model.scenario.has_interventions && bundle.status.objects.iter().any(is_held) {
        hurry_prunes(model, name);
    }
}

pub fn bring_back(model: &mut Model, name: &str, id: &ObjectId) {
    if model.bundle(name).is_some_and(|bundle| !bundle.variants.contains_key(id)) {
        edit(model, name, id, Some(0));
    }
}

/// Whether it has the field manager of a bundle that could not release it.
fn has_stray_marks(model: &Model, id: &ObjectId) -> bool {
    let has_let_go = |name| model.bundle(name).is_none_or(|bundle| bundle.entry(id).is_none());
    model.object(id).is_some_and(|object| object.appliers().any(|(name, _)| has_let_go(name)))
}

/// Changes how the bundle is carried out, and none of its manifests.
fn intervene(model: &mut Model, name: &str, id: &ObjectId) {
    let bundle = model.storage.bundles.get_mut(name).unwrap();
    match model.rng.usize(..6) {
        0 => reconcile(model, name),
        1 => hurry_prunes(model, name),
        _ if bundle.is_suspended => {
            bundle.is_suspended = false;
            writing::rewrite(model, name);
        }
        2 => {
            bundle.is_suspended = true;
            writing::rewrite(model, name);
        }
        _ if id.namespace().is_some() && model.scenario.members[id].only_in.is_none() => {
            if !bundle.skipped.remove(id) {
                bundle.skipped.insert(id.clone());
            }
            writing::rewrite(model, name);
        }
        _ => {}
    }
}

pub fn reconcile(model: &mut Model, name: &str) {
    let bundle = model.storage.bundles.get_mut(name).unwrap();
    bundle.reconciles += 1;
    bundle.reconciled_at = Some(model.now);
    model.storage.past.data.accept_losses(name);
    model.trace(|| format!("reconcile {name}"));
    model.bundle_changed(name);
}

/// Nobody asks while the content is broken, since that would make an empty file valid.
pub fn hurry_prunes(model: &mut Model, name: &str) {
    let Some(bundle) = model.storage.bundles.get_mut(name).filter(|bundle| bundle.revision.is_some()) else { return };
    bundle.prunes += 1;
    bundle.over_limit.clear();
    bundle.hurried.extend(bundle.dropped_at.keys().cloned());
    model.trace(|| format!("prune {name}"));
    model.bundle_changed(name);
}

/// One object takes the place of another in one edit. The one that goes is a workload or in use, if any is.
pub fn rename(model: &mut Model, name: &str) {
    let Some(mut variants) = model.bundle(name).map(|bundle| bundle.variants.clone()) else { return };
    let unlisted: Vec<_> = model.scenario.listable(name).filter(|id| !variants.contains_key(id)).cloned().collect();
    if let Some(new) = unlisted.iter().find(|id| is_workload(id))
        && let Some(old) = variants.keys().find(|id| is_workload(id)).cloned()
    {
        variants.remove(&old);
        variants.insert(new.clone(), model.rng.u8(..VARIANTS));
        return write(model, name, variants);
    }
    let in_use =
        variants.keys().find(|id| model.scenario.mounters(id).chain(model.scenario.users(id)).next().is_some());
    let Some(old) = in_use.or(model.rng.choice(variants.keys())).cloned() else { return };
    variants.remove(&old);
    variants.extend(model.rng.choice(unlisted).map(|new| (new, 0)));
    for workload in model.scenario.mounters(&old) {
        variants.entry(workload.clone()).and_modify(|variant| *variant = model.rng.u8(..VARIANTS));
    }
    write(model, name, variants);
}

/// All but one object go missing from the manifests.
pub fn render_badly(model: &mut Model, name: &str) {
    let Some(bundle) = model.bundle(name) else { return };
    let others = bundle.variants.iter().filter(|(id, _)| !model.scenario.members[id].is_filler);
    write(model, name, others.take(1).map(|(id, variant)| (id.clone(), *variant)).collect());
}

/// Ends every disagreement, and makes every bundle valid.
pub fn agree(model: &mut Model) {
    let agreed: Variants = model.storage.bundles.values().flat_map(|bundle| bundle.variants.clone()).collect();
    for name in BUNDLES {
        if let Some(bundle) = model.storage.bundles.get_mut(name) {
            bundle.is_suspended = false;
            let variants = bundle.variants.keys().map(|id| (id.clone(), agreed[id])).collect();
            write(model, name, variants);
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

pub fn delete(model: &mut Model, name: &str, how: &str) {
    if model.bundle(name).is_none_or(|bundle| bundle.is_deleting) {
        return;
    }
    model.trace(|| format!("delete {name}: {how}"));
    // Whoever tears a bundle down often takes away the webhook's backend too.
    if model.rng.usize(..3) == 0 {
        model.is_webhook_down = true;
        model.trace(|| "the webhook is down: true".into());
    }
    // Or the source, which has the delete hooks.
    if model.storage.bundles[name].variants.keys().any(|id| model.scenario.is_delete_hook(id))
        && model.rng.usize(..3) == 0
    {
        break_content(model, name);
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
    let version = model.bundle_changed(name);
    if let Some(bundle) = model.storage.bundles.get_mut(name) {
        bundle.farewell.version = version;
    }
}
