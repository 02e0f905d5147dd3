//! How a bundle lets go of an object that another one has applied too. See `docs/ownership.md`.

use std::time::Duration;

use serde_json::Value;

use super::sender::Sender;
use crate::{
    api::{State, marks},
    manifest::ObjectId,
    simulation::cluster::model::Model,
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
