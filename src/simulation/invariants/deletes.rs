//! 3. No object goes that is kept, shared or wanted, neither by a delete nor along with what is deleted.

use jiff::Timestamp;
use serde_json::Value;

use super::{
    data, finishing, hooks, jobs,
    keep::{is_kept, is_marked_keep},
    sender::{Sender, Task},
    sharing::{self, HANDOVER_WINDOW},
    upgrades,
};
use crate::{
    api::State,
    manifest::ObjectId,
    protocol::request::{Actor, Address, Verb},
    simulation::cluster::{
        kinds::{id_at, is_inside, is_pod, own_rights},
        model::Model,
        object::Object,
        past::Hold,
        rights::{Access, TENANT},
    },
};

/// Checks a request as it is sent, since the operator cannot answer for what happens while it travels.
pub fn check_request(model: &Model, sender: &Sender, actor: &Actor, address: &Address, verb: &Verb) {
    if let Some(id) = id_at(address) {
        finishing::check_request(model, sender, &id, verb);
    }
    let Some(id) = id_at(address).filter(|id| model.scenario.members.contains_key(id)) else { return };
    // Before a delete, the operator may look for the tenant's field manager and for the owners of claims. That is all.
    let is_look = matches!(verb, Verb::GetMetadata) && sender.task != Task::Other;
    let is_as_operator = sender.bundle == TENANT && *actor == Actor::Itself;
    let is_cleared = own_rights().contains(&id) && is_cleared(model, sender, &id, verb);
    assert!(!is_as_operator || is_look || is_cleared, "the tenant reaches {id} with the operator's rights");
    // Only an apply that names no UID can create an object.
    if let Verb::Apply { body, dry_run: false, .. } = verb
        && let Some(why) = data::against_creating(model, sender, &id)
        && serde_json::from_slice::<Value>(body).unwrap()["metadata"]["uid"].is_null()
    {
        panic!("invariant 5: {} creates {id}, {why}\n{}", sender.bundle, model.describe());
    }
    if let Verb::Merge { patch, .. } = verb
        && sender.task == Task::Remove
        && let Some(why) = sharing::against_letting_go(model, sender, &id, patch)
    {
        panic!("invariant 3: {} lets go of {id}, {why}\n{}", sender.bundle, model.describe());
    }
    let Verb::Delete { uid, resource_version, .. } = verb else { return };
    // The server refuses a delete that names any other instance or version.
    let is_named = |object: &&Object| {
        object.uid.to_string() == *uid && resource_version.as_ref().is_none_or(|it| object.version.to_string() == *it)
    };
    let Some(object) = model.object(&id).filter(is_named) else { return };
    let objection = if object.deletion.is_some() && resource_version.is_some() {
        Some("which is being deleted already".into())
    } else if jobs::is_cut_short(model, &id) {
        Some("whose run has started, and is not late".into())
    } else if sender.is_applying() {
        against_recreating(model, sender, &id, object).or_else(|| data::against_recreating(model, sender, &id))
    } else if sender.task == Task::Clear {
        hooks::against_clearing(model, &id, object)
    } else {
        against_removing(model, sender, &id, object).or_else(|| data::against_removing(model, sender, &id))
    };
    if let Some(why) = objection.or_else(|| against_the_cascade(model, sender, &id, &id)) {
        panic!("invariant 3: {} deletes {id}, {why}\n{}", sender.bundle, model.describe());
    }
}

/// The operator also deletes the tenant's own rights, once the tenant has been allowed to in a dry run. Only a read can
/// tell it that another object has taken the name since, and it may not write to that one.
fn is_cleared(model: &Model, sender: &Sender, id: &ObjectId, verb: &Verb) -> bool {
    let past = &model.storage.past;
    let is_the_shown_one = model.object(id).is_none_or(|object| past.shown_deletable.contains(&object.uid));
    match verb {
        Verb::GetMetadata => true,
        Verb::Get => is_the_shown_one || past.shown_names.contains(&(sender.bundle_uid, id.clone())),
        Verb::Delete { uid, .. } => is_the_shown_one || past.shown_deletable.iter().any(|it| it.to_string() == *uid),
        _ => is_the_shown_one,
    }
}

fn against_removing(model: &Model, sender: &Sender, id: &ObjectId, object: &Object) -> Option<String> {
    let deleter = sender.bundle.as_str();
    if is_kept(model, id, object) {
        return Some("which is kept".into());
    }
    let dropped_at = dropped_at(model, deleter, id);
    // Orphaning does not stop a prune that is under way, even if the object has come back since that began.
    let was_under_way = dropped_at.is_some_and(|dropped| sender.started_at < dropped);
    if model.bundle(deleter).is_some_and(|bundle| bundle.to_orphan.contains(id)) && !was_under_way {
        return Some("which it was asked to orphan".into());
    }
    if model.bundle(deleter).is_some_and(|it| model.storage.past.orphaned_by_a_sharer.contains(&(object.uid, it.uid))) {
        return Some("which a bundle that shared it has orphaned".into());
    }
    if let Some((other, _)) = object.appliers().find(|(name, _)| *name != deleter) {
        return Some(format!("which {other} has applied"));
    }
    let may_apply = |name: &str| {
        object.is_applied_by(name) || model.rights.has_had(name, Access::Write, id, dropped_at.unwrap_or_default())
    };
    let naming = naming(model, id, dropped_at).find(|name| *name == deleter || may_apply(name))?;
    Some(format!("which {naming} names"))
}

fn against_recreating(model: &Model, sender: &Sender, id: &ObjectId, object: &Object) -> Option<String> {
    let is_rerun = object.has_failed && model.bundle(&sender.bundle).is_some_and(|bundle| bundle.reconciles > 0);
    if !(upgrades::may_be_replaced(model, id, object) || is_rerun) || is_marked_keep(model, id, object) {
        return Some("which may not be recreated".into());
    }
    let has_it = |name: &str| object.is_applied_by(name) && model.storage.bundles[name].entry(id).is_some();
    let awaits_it = |name: &str| {
        sender.knows_of_wish(model, name, id) && model.rights.has_had(name, Access::Write, id, sender.started_at)
    };
    let wants_it = |name: &&str| {
        let bundle = &model.storage.bundles[*name];
        bundle.wanted_since.contains_key(id) && bundle.entry(id).is_none_or(|entry| entry.state != State::Skipped)
    };
    let mut wanting = naming(model, id, None).filter(wants_it);
    let sharing = wanting.find(|name| *name != sender.bundle && (has_it(name) || awaits_it(name)))?;
    Some(format!("to recreate it, though {sharing} shares it"))
}

/// `parent` is the deleted object, or one that goes with it.
fn against_the_cascade(model: &Model, sender: &Sender, deleted: &ObjectId, parent: &ObjectId) -> Option<String> {
    let deleter = sender.bundle.as_str();
    let dropped_at = if sender.is_applying() { None } else { dropped_at(model, deleter, deleted) };
    for (child, object) in model.children(parent).filter(|(child, it)| !is_pod(child) && it.deletion.is_none()) {
        // The API cannot list what an object owns, so a bundle knows that only of the objects that it has applied,
        // and may read.
        let is_own =
            sender.has_recorded(object.uid) && model.rights.has_had(deleter, Access::Read, child, sender.started_at);
        if is_own && !is_inside(child, parent) && sender.knows_of_pause(object) {
            return Some(format!("and with it {child}, which is paused"));
        }
        let past = &model.storage.past;
        let is_held = |hold: &Hold| hold.holder == deleter && hold.parent == *parent && hold.child_uid == object.uid;
        if past.holds.iter().any(is_held) || (is_inside(child, parent) && past.is_released(object, deleter)) {
            return Some(format!("and with it {child}, which is kept"));
        }
        let is_known = |name: &&str| {
            let is_read = !sender.is_applying() || sender.knows_of_wish(model, name, child);
            is_inside(child, parent) || (is_own && is_read && *name == deleter)
        };
        if let Some(naming) = naming(model, child, dropped_at).find(is_known) {
            return Some(format!("and with it {child}, which {naming} names"));
        }
        if is_own
            && !is_inside(child, parent)
            && let Some(why) = against_the_cascade(model, sender, deleted, child)
        {
            return Some(why);
        }
    }
    None
}

fn dropped_at(model: &Model, bundle: &str, id: &ObjectId) -> Option<Timestamp> {
    model.bundle(bundle)?.dropped_at.get(id).copied()
}

/// The bundles that name the object, and said so in time to stop a delete of what was dropped then.
fn naming<'a>(model: &'a Model, id: &ObjectId, dropped_at: Option<Timestamp>) -> impl Iterator<Item = &'a str> {
    let is_in_time = move |since: &Timestamp| dropped_at.is_none_or(|dropped| *since < dropped + HANDOVER_WINDOW);
    let bundles = model.storage.bundles.iter();
    bundles.filter(move |(_, bundle)| bundle.named_since.get(id).is_some_and(is_in_time)).map(|(name, _)| &**name)
}
