//! 4. Once faults stop, every bundle is Ready, and nothing is left that no spec holds, not after a restore either.

use super::{
    hooks,
    keep::is_kept,
    ready::{has_to_be_applied, is_as_wanted},
};
use crate::{
    api::{READY, marks},
    manifest::ObjectId,
    simulation::cluster::{bundle::Bundle, model::Model, object::Object},
};

/// Says what is not as it should be in the end, if anything.
pub fn unconverged(model: &Model) -> Option<String> {
    for (name, bundle) in &model.storage.bundles {
        if !has_converged(model, bundle) {
            return Some(format!("{name} has not converged"));
        }
    }
    for (id, object) in model.storage.objects.iter().filter(|(_, object)| object.made_by_a_bundle) {
        if !model.storage.bundles.values().any(|bundle| bundle.lists(id)) && !may_remain(model, id, object) {
            return Some(format!("{id} is left over"));
        }
    }
    None
}

fn has_converged(model: &Model, bundle: &Bundle) -> bool {
    let Some(manifests) = bundle.manifests() else { return false };
    bundle.status.is(READY)
        && bundle.status.observed_revision == bundle.revision
        && manifests
            .iter()
            .all(|(id, manifest)| !has_to_be_applied(model, &bundle.status, id) || is_as_wanted(model, id, manifest))
        && hooks::outstanding(model, bundle).next().is_none()
        && hooks::uncleared(model, bundle).is_none()
}

fn may_remain(model: &Model, id: &ObjectId, object: &Object) -> bool {
    is_kept(model, id, object) || model.storage.past.may_be_left_behind(object)
}

/// A parent is released if it has a child when its turn comes, so it may outlast that child. This has to be called
/// after every write.
pub fn note_spared_parents(model: &mut Model) {
    let bundles = || model.storage.bundles.values();
    let is_in_use =
        |id: &ObjectId| model.object(id).is_some() || bundles().any(|it| it.lists(id) || it.entry(id).is_some());
    let mut spared = Vec::new();
    for (id, object) in &model.storage.objects {
        let is_leaving =
            |bundle: &Bundle| (!bundle.lists(id) || bundle.dropped_at.contains_key(id)) && bundle.entry(id).is_some();
        let scenario = &model.scenario;
        let mut needing = scenario.possible_children(id).chain(scenario.users(id)).chain(scenario.mounters(id));
        let owns_a_claim = id.is_stateful_set() && model.children(id).any(|(child, _)| child.is_claim());
        if (needing.any(is_in_use) || owns_a_claim) && bundles().any(is_leaving) {
            spared.push(object.uid);
        }
    }
    model.storage.past.spared_parents.extend(spared);
}

/// A Namespace or CRD is released if the search for kept objects in it still fails at the progress deadline.
pub fn note_failed_search(model: &mut Model, message: &str) {
    if model.scenario.has_short_deadline && message.ends_with("whose API is down") {
        let meant = model.storage.objects.iter().filter(|(id, _)| message.starts_with(&format!("{id} ")));
        model.storage.past.spared_parents.extend(meant.map(|(_, object)| object.uid));
    }
}

/// The same, if the reply to its release was lost, so that no notice has told why it was kept.
pub fn note_unheard_release(model: &mut Model, id: &ObjectId) {
    let released = model.object(id).filter(|it| it.field("labels", marks::RELEASED_LABEL).is_some()).map(|it| it.uid);
    if model.scenario.has_short_deadline && (id.is_namespace() || id.is_crd()) {
        model.storage.past.spared_parents.extend(released);
    }
}

/// A bundle goes on keeping the name of an adopted object until it has seen the object that has taken its place.
/// This has to be called after every write.
pub fn note_replaced_adoptions(model: &mut Model) {
    let storage = &mut model.storage;
    let handed_over =
        storage.objects.iter().filter(|(_, it)| it.managers.keys().any(|(name, _)| name == marks::HANDOVER_MANAGER));
    for (id, object) in handed_over {
        let is_left_as_adopted = |bundle: &Bundle| {
            let is_adopted = bundle.entry(id).is_some_and(|entry| entry.adopted && entry.is_kept());
            is_adopted && !bundle.lists(id) && !bundle.has_recorded(id, object.uid)
        };
        if storage.bundles.values().any(is_left_as_adopted) {
            storage.past.in_place_of_adopted.insert(object.uid);
        }
    }
}

/// A skipped object is left alone, so it may stay. This has to be called after every write.
pub fn note_skipped(model: &mut Model) {
    let storage = &mut model.storage;
    for bundle in storage.bundles.values() {
        let last = bundle
            .farewell
            .content
            .iter()
            .flat_map(|it| it.variants.keys().filter(|id| !it.manifests.contains_key(id)));
        storage.past.skipped.extend(last.filter_map(|id| Some(storage.objects.get(id)?.uid)));
        // Going back skips the hooks of upgrades, whether or not a status gets to say so.
        let is_taken_back = bundle.status.awaits_preflight
            && bundle.release.content.variants != bundle.variants
            && bundle.release.stands_on(&bundle.variants);
        let goes_back = is_taken_back || bundle.rollback_generation == Some(bundle.generation);
        let is_idle = |id: &&ObjectId| {
            model.scenario.members[id].is_plain_hook
                && (hooks::is_called_skipped(&bundle.status, id) || (goes_back && bundle.variants.contains_key(id)))
        };
        storage.past.skipped.extend(
            bundle
                .skipped
                .iter()
                .chain(model.scenario.members.keys().filter(is_idle))
                .filter_map(|id| Some(storage.objects.get(id)?.uid)),
        );
    }
}
