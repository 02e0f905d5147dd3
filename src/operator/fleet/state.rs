//! What the bundles know of each other, and the memory that they share.

use std::{collections::HashMap, sync::Arc};

use futures::channel::mpsc::UnboundedSender;
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::{
    bundle::KnownBundle,
    mailbox::Mailbox,
    memory::{Consequences, MemoryBudget},
    topics::Topics,
};
use crate::{
    actions::MemoryNeed,
    api::BundleKey,
    claims::ClaimIndex,
    engine::{Event, RecentProbes},
    manifest::{Gvk, ObjectId},
    object::live::LiveObject,
};

/// Every bundle in the cluster.
pub struct Fleet {
    pub trusted_namespaces: Vec<String>,
    pub claims: ClaimIndex,
    pub topics: Topics,
    /// Told when the cluster turns out to have been restored to an earlier state.
    pub restored: Notify,
    /// A step is given a copy of the `Arc`, so that no lock is held while it runs.
    pub(super) probes: Mutex<Arc<RecentProbes>>,
    bundles: Mutex<HashMap<BundleKey, Arc<KnownBundle>>>,
    memory: Mutex<MemoryBudget>,
    wants_pass: UnboundedSender<BundleKey>,
}

impl Fleet {
    /// A bundle is sent to `wants_pass` when it gets mail between passes.
    pub fn new(trusted_namespaces: Vec<String>, memory: MemoryBudget, wants_pass: UnboundedSender<BundleKey>) -> Self {
        Self {
            trusted_namespaces,
            claims: ClaimIndex::default(),
            topics: Topics::default(),
            restored: Notify::new(),
            probes: Mutex::default(),
            bundles: Mutex::default(),
            memory: Mutex::new(memory),
            wants_pass,
        }
    }

    pub fn get(&self, key: &BundleKey) -> Option<Arc<KnownBundle>> {
        self.bundles.lock().get(key).cloned()
    }

    pub fn all(&self) -> Vec<Arc<KnownBundle>> {
        self.bundles.lock().values().cloned().collect()
    }

    pub(super) fn add(&self, key: &BundleKey, uid: &str) -> Arc<KnownBundle> {
        let bundle = Arc::new(KnownBundle::new(uid.into(), Mailbox::new(key.clone(), self.wants_pass.clone())));
        self.bundles.lock().insert(key.clone(), bundle.clone());
        bundle
    }

    pub(super) fn remove(&self, key: &BundleKey) {
        let Some(bundle) = self.bundles.lock().remove(key) else { return };
        bundle.mailbox.close();
        self.clean_up_if_gone(key);
    }

    /// Drops the claims and the memory of a bundle that is gone.
    pub(super) fn clean_up_if_gone(&self, key: &BundleKey) {
        // The lock keeps a new bundle of the same name from being added meanwhile.
        let bundles = self.bundles.lock();
        if bundles.contains_key(key) {
            return;
        }
        self.claims.forget(key);
        let consequences = self.memory.lock().forget(key);
        drop(bundles);
        self.carry_out(consequences);
    }

    pub(super) fn post(&self, key: &BundleKey, event: Event) {
        if let Some(bundle) = self.get(key) {
            bundle.mailbox.post(event);
        }
    }

    /// Posts to every bundle that holds the watch on this kind.
    pub fn post_to_watchers(&self, gvk: &Gvk, event: &Event) {
        for bundle in self.all().iter().filter(|bundle| bundle.is_watching(gvk)) {
            bundle.mailbox.post(event.clone());
        }
    }

    /// Tells the bundles that claim an object what the watch on its kind has delivered.
    pub fn post_to_claimants(&self, id: &ObjectId, gvk: &Gvk, live: Option<&Arc<LiveObject>>) {
        for claimant in self.claims.claimants(id) {
            self.post(claimant.key(), Event::Object(id.clone(), gvk.clone(), live.cloned()));
        }
    }

    /// The error says why the content does not fit.
    pub fn reserve_memory(&self, key: &BundleKey, need: MemoryNeed) -> Result<(), String> {
        let consequences = match need {
            MemoryNeed::AtLeast(bytes) => return self.memory.lock().reserve_at_least(key, bytes),
            MemoryNeed::Exactly(bytes) => self.memory.lock().reserve(key, bytes)?,
        };
        self.carry_out(consequences);
        Ok(())
    }

    pub(super) fn settle_memory(&self, key: &BundleKey, bytes: usize, extra: usize) {
        let consequences = self.memory.lock().settle_with_extra(key, bytes, extra);
        self.carry_out(consequences);
    }

    /// What the bundles' content takes.
    pub fn content_bytes(&self) -> usize {
        self.memory.lock().used()
    }

    pub fn content_budget(&self) -> usize {
        self.memory.lock().budget()
    }

    fn carry_out(&self, Consequences { evicted, may_retry }: Consequences) {
        for bundle in evicted.iter().filter_map(|key| self.get(key)) {
            bundle.evict();
        }
        for key in &may_retry {
            self.post(key, Event::MemoryChanged);
        }
    }
}
