//! One watch for each kind in use, filtered by our label and shared by all bundles.

use std::{
    collections::HashMap,
    pin::pin,
    sync::{Arc, Weak},
    time::Duration,
};

use futures::{Stream, StreamExt};
use parking_lot::Mutex;
use tokio::{
    sync::watch,
    task::JoinSet,
    time::{Instant, timeout_at},
};

use crate::{
    actions::Watched,
    api::marks,
    cluster::{self, Change, Client},
    engine::Event,
    manifest::{Gvk, ObjectId},
    object::live::LiveObject,
    operator::{fleet::Fleet, telemetry::log, watch_failure::WatchFailure},
    protocol::{failure::Failure, request::Address, selection::Selection, served::Served},
    util::json::{self, Lenient},
};

/// A listing can hang, as it does on a dead conversion webhook. After this long, bundles go ahead without it.
const FIRST_LISTING_TIMEOUT: Duration = Duration::from_secs(3);

/// Starts a kind's watch when the first bundle needs it.
pub struct KindWatches {
    client: Client,
    fleet: Arc<Fleet>,
    running: Mutex<HashMap<Gvk, Weak<KindWatch>>>,
}

/// The watch on one kind. It runs for as long as any bundle holds it.
pub struct KindWatch {
    plural: String,
    cache: watch::Sender<Cache>,
    listing_deadline: Instant,
    _task: JoinSet<()>,
}

#[derive(Default)]
struct Cache {
    objects: HashMap<ObjectId, Arc<LiveObject>>,
    /// `objects` is complete, and the watch works.
    is_listed: bool,
    failure: Option<WatchFailure>,
    /// A bundle may have acted on an object while this watch was not running.
    may_have_missed_changes: bool,
}

impl KindWatches {
    pub fn new(client: Client, fleet: Arc<Fleet>) -> Self {
        Self { client, fleet, running: Mutex::default() }
    }

    pub fn failures(&self) -> Vec<WatchFailure> {
        let running: Vec<_> = self.running.lock().values().filter_map(Weak::upgrade).collect();
        running.iter().filter_map(|watch| watch.cache.borrow().failure.clone()).collect()
    }

    pub fn watch(&self, gvk: &Gvk, served: &Served) -> Arc<KindWatch> {
        let mut running = self.running.lock();
        if let Some(watch) = running.get(gvk).and_then(Weak::upgrade).filter(|it| it.plural == served.plural) {
            return watch;
        }
        let address = Address::new(&gvk.api_version, &served.plural, "", "");
        let labels = Some(format!("{}=true", marks::MANAGED_LABEL));
        let changes = cluster::watch(&self.client, Selection { labels, ..Selection::whole(address) });
        let cache = watch::Sender::default();
        let writer = CacheWriter { gvk: gvk.clone(), cache: cache.clone(), fleet: self.fleet.clone() };
        let started = Arc::new(KindWatch {
            plural: served.plural.clone(),
            cache,
            listing_deadline: Instant::now() + FIRST_LISTING_TIMEOUT,
            _task: JoinSet::from_iter([writer.run(changes)]),
        });
        running.retain(|_, watch| watch.strong_count() > 0);
        running.insert(gvk.clone(), Arc::downgrade(&started));
        started
    }
}

impl KindWatch {
    pub async fn get(&self, id: &ObjectId) -> Watched {
        let mut changes = self.cache.subscribe();
        // However the wait ends, the cache says below whether it is listed.
        let _ = timeout_at(
            self.listing_deadline,
            changes.wait_for(|cache| cache.is_listed || cache.may_have_missed_changes),
        )
        .await;
        edit_quietly(&self.cache, |cache| cache.may_have_missed_changes |= !cache.is_listed);
        let cache = self.cache.borrow();
        match &cache.failure {
            Some(failure) => Err(failure.cause.clone()),
            None if cache.is_listed => Ok(cache.objects.get(id).cloned()),
            None => Err("its first listing has not ended".into()),
        }
    }
}

/// Changes the cache without waking those who wait for its first listing.
fn edit_quietly<T: Default>(cache: &watch::Sender<Cache>, edit: impl FnOnce(&mut Cache) -> T) -> T {
    let mut output = T::default();
    cache.send_if_modified(|cache| {
        output = edit(cache);
        false
    });
    output
}

/// Fills one kind's cache, and tells the bundles that claim an object when it changes.
struct CacheWriter {
    gvk: Gvk,
    cache: watch::Sender<Cache>,
    fleet: Arc<Fleet>,
}

impl CacheWriter {
    async fn run(self, changes: impl Stream<Item = Change>) {
        let mut changes = pin!(changes);
        while let Some(change) = changes.next().await {
            match change {
                Change::Listing => edit_quietly(&self.cache, |cache| cache.objects.clear()),
                // Every bundle reads its objects again after the listing, whatever their versions.
                Change::WentBack => {}
                Change::Listed => self.on_listed(),
                Change::Seen(object) => {
                    let id = self.id(&object);
                    let live = self.parse(&id, &object);
                    self.store(id, live);
                }
                Change::Gone(object) => self.store(self.id(&object), None),
                Change::Failed(failure) => self.on_failed(&failure),
            }
        }
    }

    fn id(&self, object: &cluster::Object) -> ObjectId {
        ObjectId::new(self.gvk.group(), &self.gvk.kind, &object.namespace, &object.name)
    }

    /// An object that is nested too deeply to parse cannot be one that we applied.
    fn parse(&self, id: &ObjectId, object: &cluster::Object) -> Option<Arc<LiveObject>> {
        let mut value = json::parse(object.json.get().as_bytes()).ok()?;
        // The items of a built-in kind's list do not say what they are, and readiness goes by kind.
        value.set(&["apiVersion"], self.gvk.api_version.to_string().into());
        value.set(&["kind"], self.gvk.kind.to_string().into());
        Some(Arc::new(LiveObject::of(id, &value)))
    }

    fn on_failed(&self, failure: &Failure) {
        log::watch_failed(&self.gvk, failure.code);
        let mut was_working = false;
        self.cache.send_modify(|cache| {
            was_working = std::mem::take(&mut cache.is_listed);
            cache.may_have_missed_changes = true;
            WatchFailure::record(&mut cache.failure, failure);
        });
        if was_working {
            self.fleet.post_to_watchers(&self.gvk, &Event::WatchFailed(self.gvk.clone()));
        }
    }

    fn on_listed(&self) {
        let mut may_have_missed_changes = false;
        self.cache.send_modify(|cache| {
            may_have_missed_changes = std::mem::take(&mut cache.may_have_missed_changes);
            cache.is_listed = true;
            cache.failure = None;
        });
        if may_have_missed_changes {
            self.fleet.post_to_watchers(&self.gvk, &Event::Relisted(self.gvk.clone()));
        }
    }

    fn store(&self, id: ObjectId, live: Option<Arc<LiveObject>>) {
        let is_listed = edit_quietly(&self.cache, |cache| {
            match &live {
                Some(live) => cache.objects.insert(id.clone(), live.clone()),
                None => cache.objects.remove(&id),
            };
            cache.is_listed
        });
        if is_listed {
            self.fleet.post_to_claimants(&id, &self.gvk, live.as_ref());
        }
    }
}
