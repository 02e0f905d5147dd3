//! `spec.pruneLimit`: an edit that would delete much of a bundle prunes nothing until a person agrees.

use std::collections::HashSet;

use super::{object::LeavingObject, survey::Survey};
use crate::{
    api::Shrinkage,
    engine::{
        context::Context,
        current_bundle::CurrentBundle,
        ledger::{objects::Ledger, tracked::Tracked},
    },
    manifest::ObjectId,
};

/// The objects of a bundle before an edit. Those that an earlier edit was not allowed to prune still count.
pub struct Before(HashSet<ObjectId>);

impl Before {
    pub fn of(ledger: &Ledger) -> Self {
        let held = ledger.leaving().map(|object| &object.tracked).filter(|object| object.record.is_over_limit);
        Self(ledger.named().chain(held).map(|object| object.id.clone()).collect())
    }

    /// Marks what has left since, if that is too much.
    pub fn judge_edit(&self, ledger: &mut Ledger, bundle: &CurrentBundle, is_approved: bool) {
        let dropped = ledger.leaving().map(|object| &object.tracked).filter(|object| self.0.contains(&object.id));
        let deleted = dropped.filter(|object| would_be_deleted(object)).count();
        let shrinkage = Shrinkage { before: self.0.len(), after: ledger.named().count(), deleted };
        let is_over = !is_approved && shrinkage.exceeds(bundle.spec().prune_limit.as_ref());
        for LeavingObject { tracked, .. } in ledger.leaving_mut() {
            tracked.record.is_over_limit = is_over && self.0.contains(&tracked.id);
        }
    }
}

fn would_be_deleted(object: &Tracked) -> bool {
    !object.record.keep && object.record.uid.is_some()
}

/// Whether the limit holds the prunes. An object that moves to another bundle is not deleted, so it does not count.
pub fn holds(ledger: &mut Ledger, survey: &mut Survey, context: &mut Context) -> bool {
    let marked = ledger.leaving().map(|object| &object.tracked).filter(|object| object.record.is_over_limit);
    if marked.clone().next().is_none() {
        return false;
    }
    let doomed: Vec<_> = marked.filter(|object| would_be_deleted(object)).collect();
    let moving = survey.left_to_others(&doomed, context).map_or(0, HashSet::len);
    let holds = Shrinkage::deletes_many(doomed.len().saturating_sub(moving));
    if !holds {
        lift(ledger);
    }
    holds
}

pub fn lift(ledger: &mut Ledger) {
    for object in ledger.leaving_mut() {
        object.tracked.record.is_over_limit = false;
    }
}
