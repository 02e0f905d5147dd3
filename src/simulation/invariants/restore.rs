//! What the guarantees leave out after a restore.

use super::sender::{Sender, Task};
use crate::{
    manifest::ObjectId,
    simulation::cluster::{
        model::{Model, Storage},
        object::Object,
    },
};

/// If the operator knows of no write to a bundle since the backup, no resource version can stop it from storing what
/// it has learned since then. The objects and the runs of Jobs that this concerns are excused.
pub fn excuse_unwritten_changes(restored: &mut Storage, lost: &Storage, known_version: impl Fn(&str) -> Option<u64>) {
    for (name, bundle) in &mut restored.bundles {
        if known_version(name).is_none_or(|known| known > bundle.version) {
            continue;
        }
        bundle.release.may_be_renewed = true;
        restored.past.data.accept_losses(name);
        restored.past.holds.retain(|hold| hold.holder != *name);
        // The awaited object may have come after the backup, and a wait that has ended does not start again.
        let ended_waits = lost.past.awaited_was_there.iter().filter(|(waiter, _)| waiter == name);
        restored.past.awaited_was_there.extend(ended_waits.cloned());
        // Its source may have changed since the backup, though the bundle itself has not.
        if let Some(later) = lost.bundles.get(name).filter(|later| later.uid == bundle.uid) {
            for (revision, content) in &later.history {
                bundle.history.entry(revision.clone()).or_insert_with(|| content.clone());
            }
        }
        for id in bundle.status.objects.iter().map(ObjectId::from) {
            restored.past.copy_finished_runs(&id, &lost.past);
            let Some(object) = restored.objects.get(&id) else { continue };
            let pair = (object.uid, name.clone());
            let is_still_its = lost.objects.get(&id).is_some_and(|it| it.uid == object.uid && it.is_applied_by(name));
            if !is_still_its || lost.past.unlisted.contains(&pair) {
                restored.past.unlisted.insert(pair);
            }
        }
    }
}

/// A release that was queued can still be sent, although a restore has undone the orphaning.
pub fn excuse_queued_release(model: &mut Model, sender: &Sender, object: &Object) {
    if sender.task == Task::Remove && sender.is_orphaning && sender.restores < model.restores {
        model.storage.past.orphaned.insert((object.uid, sender.bundle.clone()));
    }
}
