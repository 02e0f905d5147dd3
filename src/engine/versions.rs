//! Takes in each version of the bundle's resource, and notices when a restore has turned the cluster back.

use std::collections::HashSet;

use super::{
    interface::{Report, Snapshot},
    ledger::objects::listed_as_leaving,
    state::Engine,
};
use crate::{api::BundleStatus, protocol::failure::Failure};

impl Engine {
    pub(super) fn on_watched(&mut self, snapshot: Snapshot) {
        if snapshot.version <= self.writer.version {
            return;
        }
        if self.is_from_another_history(&snapshot) {
            return self.on_cluster_restored();
        }
        if snapshot.bundle.generation().saturating_sub(self.context.bundle.generation()) > 1 {
            self.on_missed_edits(&snapshot.status);
        }
        self.on_snapshot(snapshot);
    }

    pub(super) fn on_relisted(&mut self, snapshot: Snapshot) {
        // The watch may have missed both the end of the bundle and the restore that has brought it back.
        let is_back = self.is_gone && snapshot.bundle.metadata.uid.as_deref() == Some(self.context.bundle.uid());
        if is_back || self.is_from_another_history(&snapshot) {
            self.on_cluster_restored();
        } else if snapshot.version >= self.writer.version {
            // Even an unchanged status matters here, because a restore may have undone a removal that it does not show.
            self.take_stored(&snapshot.status);
            self.ledger.restart_graces(&snapshot.status, self.context.now);
            self.on_snapshot(snapshot);
        } else {
            // Either our own write has overtaken the listing, or a restore has undone that write.
            self.writer.suspects_restore = true;
        }
    }

    pub(super) fn on_refreshed(&mut self, snapshot: Option<Snapshot>) {
        let was_only_overtaken = snapshot.as_ref().is_some_and(|it| self.writer.was_only_overtaken_by(it.version));
        let known_before = self.writer.refreshed();
        match snapshot {
            Some(snapshot) if snapshot.version < known_before || self.is_from_another_history(&snapshot) => {
                self.on_cluster_restored();
            }
            Some(snapshot) if snapshot.version >= self.writer.version => {
                // Even an unchanged status matters here, because it shows that the failed write did not land.
                if was_only_overtaken {
                    self.take_stored_except_removed(&snapshot.status);
                } else {
                    // A restore that the watch has yet to show may have undone the removals.
                    self.take_stored(&snapshot.status);
                }
                self.on_missed_edits(&snapshot.status);
                self.on_snapshot(snapshot);
            }
            Some(_) => {}
            None => self.is_gone = true,
        }
    }

    pub(super) fn on_saved(&mut self, status: BundleStatus, version: Result<u64, Failure>) {
        let is_newest = self.writer.finished(&version, &mut self.context);
        self.ledger.finish_saving(version.ok(), is_newest, self.context.now);
        if is_newest {
            self.pace.on_saved(self.context.now);
            self.set_stored(status);
        }
    }

    pub(super) fn on_snapshot(&mut self, Snapshot { bundle, status, version, other_bytes, spec_manager }: Snapshot) {
        let earlier = self.context.bundle.resource();
        if bundle.metadata.uid != earlier.metadata.uid {
            self.is_gone = true;
            return;
        }
        if bundle.reconcile_at() != earlier.reconcile_at() || bundle.prune_at() != earlier.prune_at() {
            self.content.replan();
        }
        if bundle.generation() != earlier.generation() || bundle.is_deleting() != earlier.is_deleting() {
            self.content.reload();
            self.awaited.recheck();
        }
        let has_new_identity = self.context.bundle.replace(bundle);
        self.spec_patch.on_bundle(self.context.bundle.resource());
        self.teardown.on_bundle(&self.context.bundle);
        if has_new_identity {
            self.ledger.on_new_identity();
        }
        self.writer.on_snapshot(version, other_bytes, spec_manager);
        if status != *self.writer.stored() {
            self.take_stored_except_removed(&status);
            self.set_stored(status);
        }
    }

    /// No edit brings an object back into a bundle that is being deleted.
    fn on_missed_edits(&mut self, stored: &BundleStatus) {
        if !self.context.bundle.is_deleting() {
            self.ledger.restart_graces(stored, self.context.now);
        }
    }

    fn is_from_another_history(&self, snapshot: &Snapshot) -> bool {
        snapshot.version >= self.writer.version && self.context.bundle.contradicts(&snapshot.bundle)
    }

    fn on_cluster_restored(&mut self) {
        self.is_gone = true;
        self.context.report(Report::ClusterRestored);
    }

    fn take_stored(&mut self, status: &BundleStatus) {
        self.ledger.take_stored(status, self.content.revision().is_some(), self.context.now);
    }

    /// Status lists an object for a while after its removal. If it came back for that, it would get a second grace.
    fn take_stored_except_removed(&mut self, status: &BundleStatus) {
        let removed: HashSet<_> =
            listed_as_leaving(self.writer.stored()).filter(|id| self.ledger.get(id).is_none()).collect();
        self.take_stored(status);
        for id in listed_as_leaving(status).filter(|id| removed.contains(id)) {
            self.ledger.remove(&id);
        }
    }

    fn set_stored(&mut self, status: BundleStatus) {
        // A status that is found at start-up has been announced by whoever wrote it.
        self.writer.set_stored(status, self.content.is_in_force(), &mut self.context);
    }
}
