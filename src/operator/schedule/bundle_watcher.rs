//! Watches the bundles, and posts each change to its bundle's mailbox.

use std::{collections::HashSet, marker::PhantomData, pin::pin, sync::Arc};

use futures::StreamExt;
use kube::{
    core::ObjectMeta,
    runtime::{reflector::store::Writer, watcher},
};

use super::{bundle::KnownBundle, shared::Shared};
use crate::{
    api::{self, BundleKey},
    cluster::{Change, Object, watch},
    engine::{Event, Snapshot, Topic},
    operator::mailbox::{Handle, Mailbox, Triggers},
    operator::telemetry::log,
    protocol::{failure::Failure, request::Address, selection::Selection},
};

/// Keeps the known bundles, and the `Controller`'s store, in step with the cluster.
pub struct BundleWatcher {
    shared: Arc<Shared>,
    store: Writer<Handle>,
    triggers: Triggers,
    /// During a listing, the known bundles that it has not shown yet.
    unlisted: Option<HashSet<BundleKey>>,
    /// No pass starts before the first listing ends, so that no bundle acts without knowing of the others.
    is_first_listing: bool,
    newest_version: u64,
}

impl BundleWatcher {
    pub fn new(shared: Arc<Shared>, store: Writer<Handle>, triggers: Triggers) -> Self {
        Self { shared, store, triggers, unlisted: None, is_first_listing: true, newest_version: 0 }
    }

    pub async fn run(mut self) {
        let address = Address::new(api::API_VERSION, api::PLURAL, "", "");
        let mut changes = pin!(watch(&self.shared.client, Selection::whole(address)));
        while let Some(change) = changes.next().await {
            match change {
                Change::Listing => {
                    self.unlisted = Some(self.shared.bundles.all().iter().map(|it| it.key().clone()).collect());
                }
                Change::Listed => self.on_listed(),
                Change::Seen(object) => self.on_seen(&object),
                Change::Gone(object) => self.forget(&BundleKey::new(&object.namespace, &object.name)),
                Change::Failed(failure) => {
                    self.on_failure(&failure);
                    continue;
                }
                Change::WentBack => {
                    self.shared.restored.notify_one();
                    continue;
                }
            }
            if self.unlisted.is_none() {
                self.shared.claims.watched_up_to(self.newest_version);
            }
        }
    }

    fn on_listed(&mut self) {
        for key in self.unlisted.take().unwrap_or_default() {
            self.forget(&key);
        }
        if self.is_first_listing {
            self.is_first_listing = false;
            self.store.apply_watcher_event(&watcher::Event::InitDone);
            log::watching_bundles(self.shared.bundles.all().len());
        }
        self.shared.health.bundles_listed();
    }

    fn on_seen(&mut self, object: &Object) {
        let key = BundleKey::new(&object.namespace, &object.name);
        if let Some(unlisted) = &mut self.unlisted {
            unlisted.remove(&key);
        }
        self.newest_version = self.newest_version.max(object.resource_version.parse().unwrap_or_default());
        let Ok(snapshot) = Snapshot::parse(object.json.get().as_bytes()) else {
            return log::unreadable_bundle(&key);
        };
        let uid = snapshot.bundle.metadata.uid.as_deref().unwrap_or_default();
        let bundle = match self.shared.bundles.get(&key) {
            Some(known) if known.uid == uid => known,
            _ => self.add(&key, uid),
        };
        self.shared.claims.bundle_seen(&key, snapshot.bundle.generation(), snapshot.version);
        self.shared.topics.set_presence(&key, !snapshot.bundle.is_deleting());
        let is_relisted = self.unlisted.is_some() && !self.is_first_listing;
        let event = if is_relisted { Event::BundleRelisted } else { Event::Bundle };
        let concerns_dependants = bundle.update_standing(&snapshot);
        bundle.mailbox.post(event(Box::new(snapshot)));
        if concerns_dependants {
            self.shared.topics.notify(&Topic::Bundle(key));
        }
    }

    fn on_failure(&self, failure: &Failure) {
        self.shared.claims.watch_failed();
        // An expired watch is routine, and is followed by a new listing.
        if failure.code != 410 && self.shared.health.bundles_watch_failed() {
            log::cannot_watch_bundles(failure);
        }
    }

    /// This replaces any earlier bundle of the same name.
    fn add(&mut self, key: &BundleKey, uid: &str) -> Arc<KnownBundle> {
        self.forget(key);
        let event = if self.is_first_listing { watcher::Event::InitApply } else { watcher::Event::Apply };
        self.store.apply_watcher_event(&event(handle(key)));
        let bundle = Arc::new(KnownBundle::new(uid.into(), Mailbox::new(key.clone(), self.triggers.clone())));
        self.shared.bundles.insert(bundle.clone());
        bundle
    }

    fn forget(&mut self, key: &BundleKey) {
        let Some(bundle) = self.shared.bundles.remove(key) else { return };
        bundle.mailbox.close();
        self.store.apply_watcher_event(&watcher::Event::Delete(handle(key)));
        self.shared.forget(key);
        self.shared.topics.set_presence(key, false);
        self.shared.topics.notify(&Topic::Bundle(key.clone()));
    }
}

fn handle(BundleKey { namespace, name }: &BundleKey) -> Handle {
    let metadata = ObjectMeta { namespace: Some(namespace.clone()), name: Some(name.clone()), ..ObjectMeta::default() };
    Handle { types: None, metadata, _phantom: PhantomData }
}
