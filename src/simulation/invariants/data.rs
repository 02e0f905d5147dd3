//! 5. What cannot be made again is not destroyed, and is not replaced until a person says so.

use super::sender::Sender;
use crate::{
    manifest::ObjectId,
    simulation::{cluster::model::Model, scenario::Keep},
};

/// A key of the objects that people create by hand. No manifest has it.
pub const UNLISTED_KEY: &str = "unlisted";

/// This has to be called after every write, because it also notes which claims are lost.
pub fn check_data(model: &mut Model) {
    let mut data = std::mem::take(&mut model.storage.past.data);
    for (name, bundle) in &model.storage.bundles {
        for (id, member) in model.scenario.members.iter().filter(|(id, _)| id.is_claim()) {
            let Some(uid) = bundle.entry(id).and_then(|entry| entry.uid.clone()) else { continue };
            let is_gone = model.object(id).is_none_or(|object| object.uid.to_string() != uid);
            let is_disposable = member.recreate && member.keep == Keep::No;
            let has_stayed = !bundle.dropped_at.contains_key(id);
            // The operator cannot tell whether a request that it has yet to act on came before the loss.
            let is_asked_for = bundle.handled_reconciles() != bundle.reconciles;
            if is_gone && data.noted.insert((name.clone(), uid)) && has_stayed && !is_disposable && !is_asked_for {
                data.missing.insert((name.clone(), id.clone()));
            }
        }
    }
    data.missing.retain(|(name, id)| model.object(id).is_none() && model.bundle(name).is_some_and(|it| it.lists(id)));
    model.storage.past.data = data;

    for id in model.scenario.members.keys().filter(|id| id.is_secret() || id.is_config_map()) {
        let Some(object) = model.object(id).filter(|object| !object.made_by_a_bundle) else { continue };
        let has_key = object.field("data", UNLISTED_KEY).is_some();
        assert!(has_key, "invariant 5: adopting {id} has removed a key\n{}", model.describe());
    }
}

pub fn against_creating(model: &Model, sender: &Sender, id: &ObjectId) -> Option<&'static str> {
    let is_missing = model.storage.past.data.missing.contains(&(sender.bundle.clone(), id.clone()));
    is_missing.then_some("whose data is missing")
}

pub fn against_removing(model: &Model, sender: &Sender, id: &ObjectId) -> Option<String> {
    if let Some(user) = model.scenario.users(id).find(|user| sender.knows_of_wish(model, &sender.bundle, user)) {
        return Some(format!("which {user} refers to"));
    }
    if model.scenario.members[id].keep == Keep::No {
        return None;
    }
    claim_below(model, sender, id).map(|claim| format!("and with it {claim}"))
}

/// Not even `keep: false` lets a recreate take a volume claim with it.
pub fn against_recreating(model: &Model, sender: &Sender, id: &ObjectId) -> Option<String> {
    claim_below(model, sender, id).map(|claim| format!("to recreate it, and with it {claim}"))
}

/// A claim that was there when the action started, and that goes if its owner does.
fn claim_below<'a>(model: &'a Model, sender: &Sender, owner: &ObjectId) -> Option<&'a ObjectId> {
    let uid = model.object(owner)?.uid;
    let mut owned = model.storage.objects.iter().filter(|(_, it)| it.owner == Some(uid) && it.deletion.is_none());
    owned.find_map(|(id, object)| {
        if id.is_claim() && sender.has_come_after(object.uid) {
            return Some(id);
        }
        // The garbage collector does not follow a reference to a version that is not served either.
        if model.scenario.retires_versions { None } else { claim_below(model, sender, id) }
    })
}
