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

    /// Drops the bundle with its claims and its memory.
    pub(super) fn remove(&self, key: &BundleKey) {
        let Some(bundle) = self.bundles.lock().remove(key) else { return };
        bundle.mailbox.close();
        self.claims.forget(key);
        let consequences = self.memory.lock().forget(key);
        self.carry_out(consequences);
    }

    /// Claims and memory go by name, and a pass can outlast its bundle. So a pass changes them only through this, or
    /// its changes would stay for ever, or count for the next bundle of that name.
    pub(super) fn unless_gone<T>(&self, bundle: &KnownBundle, change: impl FnOnce() -> T) -> Option<T> {
        let bundles = self.bundles.lock();
        bundles.get(bundle.key()).is_some_and(|known| std::ptr::eq(&**known, bundle)).then(change)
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
    pub fn reserve_memory(&self, bundle: &KnownBundle, need: MemoryNeed) -> Result<(), String> {
        let reserved = self.unless_gone(bundle, || match need {
            MemoryNeed::AtLeast(bytes) => self.memory.lock().reserve_at_least(bundle.key(), bytes),
            MemoryNeed::Exactly(bytes) => self.memory.lock().reserve(bundle.key(), bytes),
        });
        self.carry_out(reserved.ok_or("the bundle is gone")??);
        Ok(())
    }

    pub(super) fn settle_memory(&self, bundle: &KnownBundle, bytes: usize, extra: usize) {
        let settled = self.unless_gone(bundle, || self.memory.lock().settle_with_extra(bundle.key(), bytes, extra));
        self.carry_out(settled.unwrap_or_default());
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
