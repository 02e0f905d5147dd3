//! Follows single objects, such as sources, over one connection for each resource.
//!
//! That connection watches the metadata of the resource in the whole cluster. Nothing is listed or kept: an event only
//! makes the object's follower read it again.

use std::{
    collections::{HashMap, VecDeque},
    pin::pin,
    sync::{Arc, Weak},
};

use futures::{Stream, StreamExt, stream};
use parking_lot::Mutex;
use tokio::{sync::Notify, task::JoinSet, time::sleep};

use crate::{
    cluster::{Change, Client, Object, watch},
    protocol::{
        failure::{Failure, absent_as_none},
        request::{Actor, Address, Verb},
        selection::Selection,
    },
    util::backoff::Backoff,
};

const AFTER_A_FAILED_READ: Backoff = Backoff::from_millis(100, 30_000);

/// Starts a resource's watch for its first follower.
pub struct NamedWatches {
    client: Client,
    by_collection: Mutex<HashMap<Address, Weak<SharedWatch>>>,
}

/// It runs for as long as a follower holds it.
struct SharedWatch {
    state: Arc<Mutex<State>>,
    _task: JoinSet<()>,
}

#[derive(Default)]
struct State {
    /// This is `None` until the watch has first worked or failed.
    health: Option<Result<(), Failure>>,
    /// By namespace and name.
    followers: HashMap<(String, String), Arc<Notify>>,
}

struct Follower {
    client: Client,
    address: Address,
    watch: Arc<SharedWatch>,
    may_have_changed: Arc<Notify>,
    pending: VecDeque<Change>,
    failed_reads: u32,
}

impl NamedWatches {
    pub fn new(client: Client) -> Self {
        Self { client, by_collection: Mutex::default() }
    }

    /// Reports what a watch on just this object would. Only the latest follower of an object is told of changes.
    pub fn follow(&self, address: Address) -> impl Stream<Item = Change> + Send + use<> {
        let watch = self.shared_watch(Address::new(&address.api_version, &address.plural, "", ""));
        let may_have_changed = Arc::new(Notify::new());
        may_have_changed.notify_one();
        watch
            .state
            .lock()
            .followers
            .insert((address.namespace.clone(), address.name.clone()), may_have_changed.clone());
        let client = self.client.for_namespace(&address.namespace);
        let follower = Follower { client, address, watch, may_have_changed, pending: VecDeque::new(), failed_reads: 0 };
        stream::unfold(follower, |mut follower| async move { Some((follower.next().await, follower)) })
    }

    fn shared_watch(&self, collection: Address) -> Arc<SharedWatch> {
        let mut by_collection = self.by_collection.lock();
        by_collection.get(&collection).and_then(Weak::upgrade).unwrap_or_else(|| {
            let changes =
                watch(&self.client, Selection { skips_listing: true, ..Selection::metadata(collection.clone()) });
            let state = Arc::<Mutex<State>>::default();
            let started =
                Arc::new(SharedWatch { _task: JoinSet::from_iter([tell_followers(changes, state.clone())]), state });
            by_collection.insert(collection, Arc::downgrade(&started));
            started
        })
    }
}

async fn tell_followers(changes: impl Stream<Item = Change>, state: Arc<Mutex<State>>) {
    let mut changes = pin!(changes);
    while let Some(change) = changes.next().await {
        let mut state = state.lock();
        let health = match change {
            Change::Listing | Change::WentBack => continue,
            Change::Seen(object) | Change::Gone(object) => {
                if let Some(follower) = state.followers.get(&(object.namespace, object.name)) {
                    follower.notify_one();
                }
                continue;
            }
            Change::Listed => Ok(()),
            Change::Failed(failure) => Err(failure),
        };
        state.health = Some(health);
        for follower in state.followers.values() {
            follower.notify_one();
        }
    }
}

impl Follower {
    async fn next(&mut self) -> Change {
        loop {
            if let Some(change) = self.pending.pop_front() {
                return change;
            }
            match self.failed_reads.checked_sub(1) {
                Some(repeats) => sleep(AFTER_A_FAILED_READ.delay(repeats)).await,
                None => self.may_have_changed.notified().await,
            }
            let health = self.watch.state.lock().health.clone();
            let outcome = match health {
                None => continue,
                Some(Ok(())) => {
                    self.read().await.inspect_err(|_| self.failed_reads = self.failed_reads.saturating_add(1))
                }
                Some(Err(failure)) => {
                    self.failed_reads = 0;
                    Err(failure)
                }
            };
            self.pending.extend(outcome.err().map(Change::Failed));
        }
    }

    async fn read(&mut self) -> Result<(), Failure> {
        let reply = absent_as_none(self.client.send(&Actor::Itself, &self.address, Verb::GetMetadata).await)?;
        let object = reply.map(|reply| Object::from_slice(&reply)).transpose()?;
        self.pending.push_back(Change::Listing);
        self.pending.extend(object.map(Change::Seen));
        self.pending.push_back(Change::Listed);
        self.failed_reads = 0;
        Ok(())
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        let key = (self.address.namespace.clone(), self.address.name.clone());
        let mut state = self.watch.state.lock();
        if state.followers.get(&key).is_some_and(|latest| Arc::ptr_eq(latest, &self.may_have_changed)) {
            state.followers.remove(&key);
        }
    }
}
