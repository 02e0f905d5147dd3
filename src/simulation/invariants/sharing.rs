//! How a bundle lets go of an object that another one has applied too. See `docs/ownership.md`.

use std::time::Duration;

use serde_json::Value;

use super::sender::{Sender, Task};
use crate::{
    api::{State, marks},
    manifest::ObjectId,
    simulation::{
        cluster::{model::Model, object::Object},
        reach::Goal,
    },
    util::json::Lenient,
};

/// A bundle that asks for an object within this long of another dropping it is sure to get it.
pub const HANDOVER_WINDOW: Duration = Duration::from_secs(4);

/// Why the bundle may not send this release or hand-over.
pub fn against_letting_go(model: &Model, sender: &Sender, id: &ObjectId, patch: &Value) -> Option<String> {
    let object = model.object(id)?;
    let dropped_at = model.bundle(&sender.bundle)?.dropped_at.get(id);
    let managers = patch["metadata"]["managedFields"].as_array()?;
    let is_hand_over = managers.iter().any(|entry| entry["manager"] == marks::HANDOVER_MANAGER);
    if patch["metadata"]["resourceVersion"].text() != object.version.to_string() {
        return None;
    }
    for (name, _) in object.appliers().filter(|(name, _)| *name != sender.bundle) {
        // The sender cannot have missed a status that is older than its own announcement.
        let Some(other) = model.bundle(name).filter(|it| it.version <= sender.barrier && !it.is_deleting) else {
            continue;
        };
        if other.entry(id).is_none_or(|entry| entry.state != State::Ready) {
            continue;
        }
        if is_hand_over {
            return Some(format!("and leaves its own fields, though {name} has applied its manifest"));
        }
        // If the other bundle followed within the window, it would not learn that the object is to stay.
        if dropped_at.is_some_and(|dropped| (*dropped..*dropped + HANDOVER_WINDOW).contains(&sender.started_at)) {
            return Some(format!("before {name} has had time to give it up too"));
        }
    }
    None
}

/// What one bundle orphans has to stay, even if it shares that with one that is known to be deleted at the same time.
/// This is called once the server has accepted a write. `before` is the object that it found.
pub fn note_orphaned_while_shared(model: &mut Model, sender: &Sender, id: &ObjectId, before: &Object) {
    let is_orphaned = model.bundle(&sender.bundle).is_some_and(|bundle| bundle.to_orphan.contains(id));
    let is_released = model.object(id).is_some_and(|after| !after.is_applied_by(&sender.bundle));
    if sender.task != Task::Remove || !is_orphaned || !before.is_applied_by(&sender.bundle) || !is_released {
        return;
    }
    for (name, _) in before.appliers().filter(|(name, _)| *name != sender.bundle) {
        let Some(other) = model.bundle(name).filter(|other| other.is_deleting && other.entry(id).is_some()) else {
            continue;
        };
        if sender.known_deletions.contains(&other.farewell.version) {
            let pair = (before.uid, other.uid);
            model.storage.past.orphaned_by_a_sharer.insert(pair);
            model.reach(Goal::OrphanedWhileShared);
        }
    }
}
