//! The person who puts right what no operator could.

use std::time::Duration;

use super::{accidents, authors};
use crate::{
    api::{Entry, Outcome, Reason, STALLED, marks},
    manifest::ObjectId,
    simulation::{
        cluster::{
            bundle::Bundle,
            kinds::{awaited_object, is_inside, is_widget, own_rights},
            model::Model,
            object::Object,
        },
        invariants::{is_marked_keep, may_be_replaced},
        scenario::BUNDLES,
    },
};

pub const PATIENCE: Duration = Duration::from_secs(30);

/// Ends every fault and every disagreement, so that all bundles are valid.
pub fn calm_down(model: &mut Model) {
    model.trace(|| "calm".into());
    model.loses_requests = false;
    model.is_webhook_down = false;
    model.is_release_broken = false;
    for id in model.scenario.members.keys().cloned().collect::<Vec<_>>() {
        accidents::set_pause(model, &id, false);
    }
    if model.object(&awaited_object()).is_none() {
        model.store(&awaited_object(), Some(Object::default()), "admin");
    }
    model.rights.grant_all(model.now);
    authors::agree(model);
    match model.unserved {
        // The version stays unserved, and the manifests move to the other.
        Some(version) if model.rng.bool() => {
            let widgets: Vec<_> = model.scenario.members.keys().filter(|id| is_widget(id)).cloned().collect();
            for id in widgets {
                authors::edit_everywhere(model, &id, if version.ends_with("v1") { 2 } else { 0 });
            }
        }
        _ => model.unserved = None,
    }
}

/// Does one thing that a bundle is rightly waiting for a person to do. Returns false if there is none.
pub fn help(model: &mut Model) -> bool {
    let members = || model.scenario.members.keys();
    if let Some(id) = members().find(|id| is_missing_parent(model, id)).cloned() {
        model.store(&id, Some(Object::default()), "admin");
    } else if let [account, binding] = own_rights()
        && model.object(&account).is_some()
        && model.object(&binding).is_none()
    {
        // A deletion removes the account first, so it is a prune that has taken the rights away.
        model.store(&binding, Some(Object::default()), "admin");
    } else if let Some(id) = members().find(|id| needs_deleting_by_hand(model, id)).cloned() {
        accidents::delete_by_hand(model, &id);
    } else if let Some(name) =
        BUNDLES.into_iter().find(|name| model.bundle(name).is_some_and(|it| needs_a_reconcile(model, it)))
    {
        authors::reconcile(model, name);
    } else if let Some(name) = BUNDLES.into_iter().find(|name| model.bundle(name).is_some_and(asks_about_a_prune)) {
        authors::hurry_prunes(model, name);
    } else if let Some(name) = BUNDLES.into_iter().find(|name| model.bundle(name).is_some_and(lacks_its_hooks)) {
        let bundle = model.storage.bundles.get_mut(name).unwrap();
        bundle.spec["hooks"] = "Ignore".into();
        bundle.generation += 1;
        model.bundle_changed(name);
    } else {
        return false;
    }
    true
}

fn is_stalled_saying(bundle: &Bundle, words: &str) -> bool {
    let stalled = bundle.status.condition(STALLED).filter(|_| bundle.status.is(STALLED));
    bundle.status.is_about(bundle.generation) && stalled.is_some_and(|it| it.message.contains(words))
}

fn asks_about_a_prune(bundle: &Bundle) -> bool {
    bundle.is_read() && !bundle.has_unhandled_prune() && is_stalled_saying(bundle, "pruneLimit")
}

/// The admin gives the hooks up only if their manifests are gone, and status says how to.
fn lacks_its_hooks(bundle: &Bundle) -> bool {
    bundle.is_deleting && bundle.farewell.content.is_none() && is_stalled_saying(bundle, r#""hooks":"Ignore""#)
}

/// Whether status tells of a loss, of drift or of a failed run. The admin asks no more than once in a while.
fn needs_a_reconcile(model: &Model, bundle: &Bundle) -> bool {
    let is_waiting = |entry: &Entry| {
        matches!(entry.known_reason(), Some(Reason::Lost | Reason::Drifted))
            || (entry.outcome == Some(Outcome::Failed) && !model.is_release_broken)
    };
    bundle.handled_reconciles() == bundle.reconciles
        && (bundle.is_read() || bundle.is_deleting)
        && bundle.reconciled_at.is_none_or(|time| model.now >= time + PATIENCE)
        && bundle.status.objects.iter().any(is_waiting)
}

/// Whether a bundle lists something inside a Namespace or CRD that it does not list, and that does not exist.
fn is_missing_parent(model: &Model, id: &ObjectId) -> bool {
    let mut others = model.storage.bundles.values().filter(|bundle| !bundle.lists(id));
    model.object(id).is_none()
        && others.any(|bundle| bundle.variants.keys().any(|child| bundle.lists(child) && is_inside(child, id)))
}

/// Whether status says that an immutable field has to change or that a Job has failed, and the object may not be
/// recreated.
fn needs_deleting_by_hand(model: &Model, id: &ObjectId) -> bool {
    let Some(object) = model.object(id).filter(|object| object.deletion.is_none()) else { return false };
    let listing: Vec<_> = model.storage.bundles.values().filter(|bundle| bundle.lists(id)).collect();
    let member = &model.scenario.members[id];
    let has_others = model.storage.bundles.values().filter(|it| it.lists(id) || it.entry(id).is_some()).count() > 1;
    let is_spared = has_others
        || is_marked_keep(model, id, object)
        || object.field("annotations", marks::ADOPTED_ANNOTATION) == Some(marks::KEPT_BY_A_SHARER)
        || model.scenario.possible_children(id).any(|child| model.object(child).is_some());
    if object.has_failed && !model.is_release_broken && !listing.is_empty() {
        let is_adopted = object.was_adopted || !object.made_by_a_bundle;
        if is_spared || (is_adopted && !member.recreate) {
            return true;
        }
    }
    let is_stuck = listing.iter().any(|bundle| {
        let is_reported = bundle.entry(id).is_some_and(|entry| entry.known_reason() == Some(Reason::Immutable));
        is_reported && bundle.manifests().is_some_and(|manifests| !object.holds(&manifests[id]))
    });
    is_stuck && (is_spared || !may_be_replaced(model, id, object))
}
