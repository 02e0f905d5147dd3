//! The person who puts right what no operator could.

use super::authors;
use crate::{
    api::reason,
    manifest::ObjectId,
    protocol::request::Propagation,
    simulation::{
        cluster::{
            bundle::Bundle,
            kinds::{is_inside, is_widget},
            model::Model,
            object::Object,
        },
        invariants::is_marked_keep,
        scenario::BUNDLES,
    },
};

/// Ends every fault and every disagreement, so that all bundles are valid.
pub fn calm_down(model: &mut Model) {
    model.trace(|| "calm".into());
    model.loses_requests = false;
    model.is_webhook_down = false;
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
    } else if let Some(id) = members().find(|id| needs_deleting_by_hand(model, id)).cloned() {
        model.delete(&id, Propagation::Background, "admin");
    } else if let Some(name) = BUNDLES.into_iter().find(|name| model.bundle(name).is_some_and(reports_a_loss)) {
        model.trace(|| format!("reconcile {name}"));
        model.storage.bundles.get_mut(name).unwrap().reconciles += 1;
        model.storage.ledger.data.accept_losses(name);
        model.bundle_changed(name);
    } else {
        return false;
    }
    true
}

fn reports_a_loss(bundle: &Bundle) -> bool {
    bundle.status.last_handled_reconcile_at == bundle.reconcile_at()
        && bundle.revision.is_some()
        && bundle.status.observed_revision == bundle.revision
        && bundle.status.objects.iter().any(|entry| entry.reason.as_deref() == Some(reason::LOST))
}

/// Whether a bundle lists something inside a Namespace or CRD that it does not list, and that does not exist.
fn is_missing_parent(model: &Model, id: &ObjectId) -> bool {
    let mut others = model.storage.bundles.values().filter(|bundle| !bundle.lists(id));
    model.object(id).is_none() && others.any(|bundle| bundle.variants.keys().any(|child| is_inside(child, id)))
}

/// Whether status says that an immutable field has to change, in an object that may not be recreated.
fn needs_deleting_by_hand(model: &Model, id: &ObjectId) -> bool {
    let Some(object) = model.object(id).filter(|object| object.deletion.is_none()) else { return false };
    let listing: Vec<_> = model.storage.bundles.values().filter(|bundle| bundle.lists(id)).collect();
    let is_stuck = listing.iter().any(|bundle| {
        let is_reported = bundle.entry(id).is_some_and(|entry| entry.reason.as_deref() == Some(reason::IMMUTABLE));
        is_reported && bundle.manifests().is_some_and(|manifests| !object.holds(&manifests[id]))
    });
    let has_others = model.storage.bundles.values().filter(|it| it.lists(id) || it.entry(id).is_some()).count() > 1;
    let may_be_recreated = model.scenario.members[id].recreate
        && !has_others
        && !is_marked_keep(model, id, object)
        && model.scenario.possible_children(id).all(|child| model.object(child).is_none());
    is_stuck && !may_be_recreated
}
