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
    sync::SetOnce,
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
    cache: Arc<Cache>,
    listing_deadline: Instant,
    _task: JoinSet<()>,
}

/// Holds one kind's objects, and tells the bundles that claim one when it changes.
struct Cache {
    gvk: Gvk,
    fleet: Arc<Fleet>,
    state: Mutex<State>,
    /// This is set once the watch has first worked or failed.
    first_answer: SetOnce<()>,
}

#[derive(Default)]
struct State {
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
        running.iter().filter_map(|watch| watch.cache.state.lock().failure.clone()).collect()
    }

    pub fn watch(&self, gvk: &Gvk, served: &Served) -> Arc<KindWatch> {
        let mut running = self.running.lock();
        if let Some(watch) = running.get(gvk).and_then(Weak::upgrade).filter(|it| it.plural == served.plural) {
            return watch;
        }
        let address = Address::new(&gvk.api_version, &served.plural, "", "");
        let labels = Some(format!("{}=true", marks::MANAGED_LABEL));
        let changes = cluster::watch(&self.client, Selection { labels, ..Selection::whole(address) });
        let fleet = self.fleet.clone();
        let cache = Arc::new(Cache { gvk: gvk.clone(), fleet, state: Mutex::default(), first_answer: SetOnce::new() });
        let started = Arc::new(KindWatch {
            plural: served.plural.clone(),
            cache: cache.clone(),
            listing_deadline: Instant::now() + FIRST_LISTING_TIMEOUT,
            _task: JoinSet::from_iter([cache.fill(changes)]),
        });
        running.retain(|_, watch| watch.strong_count() > 0);
        running.insert(gvk.clone(), Arc::downgrade(&started));
        started
    }
}

impl KindWatch {
    pub async fn get(&self, id: &ObjectId) -> Watched {
        // However the wait ends, the cache says below whether it is listed.
        let _ = timeout_at(self.listing_deadline, self.cache.first_answer.wait()).await;
        let mut state = self.cache.state.lock();
        state.may_have_missed_changes |= !state.is_listed;
        match &state.failure {
            Some(failure) => Err(failure.cause.clone()),
            None if state.is_listed => Ok(state.objects.get(id).cloned()),
            None => Err("its first listing has not ended".into()),
        }
    }
}

impl Cache {
    async fn fill(self: Arc<Self>, changes: impl Stream<Item = Change>) {
        let mut changes = pin!(changes);
        while let Some(change) = changes.next().await {
            match change {
                Change::Listing => self.state.lock().objects.clear(),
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
        let mut state = self.state.lock();
        let was_working = std::mem::take(&mut state.is_listed);
        state.may_have_missed_changes = true;
        WatchFailure::record(&mut state.failure, failure);
        drop(state);
        let _ = self.first_answer.set(());
        if was_working {
            self.fleet.post_to_watchers(&self.gvk, &Event::WatchFailed(self.gvk.clone()));
        }
    }

    fn on_listed(&self) {
        let mut state = self.state.lock();
        let may_have_missed_changes = std::mem::take(&mut state.may_have_missed_changes);
        state.is_listed = true;
        state.failure = None;
        drop(state);
        let _ = self.first_answer.set(());
        if may_have_missed_changes {
            self.fleet.post_to_watchers(&self.gvk, &Event::Relisted(self.gvk.clone()));
        }
    }

    fn store(&self, id: ObjectId, live: Option<Arc<LiveObject>>) {
        let mut state = self.state.lock();
        match &live {
            Some(live) => state.objects.insert(id.clone(), live.clone()),
            None => state.objects.remove(&id),
        };
        if state.is_listed {
            drop(state);
            self.fleet.post_to_claimants(&id, &self.gvk, live.as_ref());
        }
    }
}
