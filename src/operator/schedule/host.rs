//! The real cluster behind `Host` and `Surroundings`.

use std::{
    collections::BTreeSet,
    sync::{Arc, LazyLock},
    time::Instant,
};

use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::runtime::{Builder, Runtime};

use super::shared::{COMPUTATIONS, STACK_BYTES, Shared};
use crate::{
    actions::{Host, MemoryNeed, OwnerSearches, Watched, perform},
    api::ManifestBundle,
    claims::{ClaimIndex, Identity},
    cluster::{FairLimiter, Flow, Permit},
    engine::{Action, ActionResult, Report, Topic},
    fetch::fetch,
    manifest::{Gvk, ObjectId},
    operator::{
        fleet::{KeepAlive, KnownBundle, Surroundings, TopicFeeds},
        telemetry::{WARM_UP, log},
    },
    protocol::{
        failure::Failure,
        reply::Reply,
        request::{Actor, Address, Verb},
        served::Served,
    },
    remote::{Blobs, Credentials, FetchError, Remote},
    util::backoff::Backoff,
};

/// Up to this many bytes of manifests take less time than handing them to another thread.
const QUICK_BYTES: usize = 16 << 10;

/// Each thread keeps the memory that it has once used, and the shared pool starts another whenever none is idle yet.
static COMPUTING: LazyLock<Runtime> = LazyLock::new(|| {
    let mut builder = Builder::new_current_thread();
    builder.max_blocking_threads(2 * COMPUTATIONS).thread_stack_size(STACK_BYTES);
    builder.build().expect("a runtime with no drivers needs nothing of the system")
});
const WHILE_WARMING_UP: Backoff = Backoff::from_millis(250, 2_000);

/// Gives one bundle the operator's connections and watches, within its namespace's share of the limits.
pub struct BundleHost<'a> {
    pub shared: &'a Shared,
    pub bundle: &'a KnownBundle,
    owner_searches: OwnerSearches,
    /// Each download has a host of its own, and holds this unless it has little in memory.
    large_download: Mutex<Option<Permit>>,
}

impl Surroundings for BundleHost<'_> {
    fn now(&self) -> Timestamp {
        self.shared.clock.now()
    }

    fn sleep_until(&self, time: Timestamp) -> impl Future<Output = ()> {
        tokio::time::sleep(self.shared.clock.until(time))
    }

    /// Carries out an action, once there is memory for it.
    async fn perform(&self, action: Action, identity: Arc<Identity>) -> ActionResult {
        let flow = |work: &str| Flow::new(&identity.key.namespace, work);
        let _permit = match (&action, action.working_bytes()) {
            (Action::Download(bundle), _) => {
                let _permit = self.shared.downloads.acquire(flow(&hosts(bundle)), 1).await;
                let host = Self::new(self.shared, self.bundle);
                // It starts by reading the copies that there are.
                host.until_a_large_download_fits("").await;
                return Box::pin(perform(action, &identity, &host)).await;
            }
            (_, Some((work, bytes))) => Some(self.shared.working_bytes.acquire(flow(&work), bytes).await),
            (_, None) => None,
        };
        perform(action, &identity, self).await
    }

    async fn read_bundle(&self) -> Result<Reply, Failure> {
        self.send_once(&Actor::Itself, &Address::of_bundle(self.bundle.key()), Verb::Get).await
    }

    fn warm_up_ends(&self) -> Option<Timestamp> {
        self.shared.health.warm_up_left().map(|left| self.now() + left)
    }

    fn record(&self, report: Report) {
        match report {
            Report::Notice(notice) => {
                self.shared.recorder.record(self.bundle.key(), &self.bundle.uid, notice, self.now())
            }
            Report::ApplyEnded(outcome) => self.shared.metrics.applied(outcome),
            Report::DriftRepaired(id) => {
                log::repaired_drift(self.bundle.key(), &id);
                self.shared.metrics.repaired_drift();
            }
            _ => {}
        }
    }
}

impl TopicFeeds for BundleHost<'_> {
    fn watch_topic(&self, topic: &Topic) -> KeepAlive {
        self.shared.topic_watches.start(topic)
    }

    fn check_access(
        &self,
        topic: &Topic,
        actor: &Actor,
        on_allowed: impl FnOnce() + Send + 'static,
    ) -> Option<KeepAlive> {
        self.shared.topic_watches.check_access(topic, &self.bundle.key().namespace, actor.clone(), on_allowed)
    }
}

impl<'a> BundleHost<'a> {
    pub fn new(shared: &'a Shared, bundle: &'a KnownBundle) -> Self {
        Self { shared, bundle, owner_searches: Default::default(), large_download: Default::default() }
    }

    /// What has been fetched stays in memory until it is stored, so the permit lasts until then.
    async fn until_a_large_download_fits(&self, host: &str) {
        if self.large_download.lock().is_some() {
            return;
        }
        let permit = self.shared.large_downloads.acquire(Flow::new(&self.bundle.key().namespace, host), 1).await;
        *self.large_download.lock() = Some(permit);
    }

    async fn off_the_workers<T: Send + 'static>(
        &self,
        limiter: &FairLimiter,
        bytes: usize,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> T {
        if bytes <= QUICK_BYTES {
            return work();
        }
        let permit = limiter.acquire(Flow::new(&self.bundle.key().namespace, ""), 1).await;
        // The work goes on even if the bundle is deleted meanwhile, so the permit goes with it.
        let work = move || {
            let _permit = permit;
            work()
        };
        match COMPUTING.spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
            Ok(output) => output,
            Err(Ok(panic)) => std::panic::resume_unwind(panic),
            // The runtime is shutting down.
            Err(Err(_)) => std::future::pending().await,
        }
    }

    async fn send_once(&self, actor: &Actor, address: &Address, verb: Verb) -> Result<Reply, Failure> {
        let name = verb.name();
        let reply = self.shared.client.for_namespace(&self.bundle.key().namespace).send(actor, address, verb).await;
        log::request(self.bundle.key(), name, address, reply.as_ref().map_or_else(|it| it.reason().into(), |_| "OK"));
        reply
    }

    /// A refusal that a warm-up can explain counts as no answer, or it would let an upgrade start unchecked.
    fn doubt(&self, failure: Failure) -> Failure {
        if self.shared.health.may_be_warming_up() { failure.doubted() } else { failure }
    }

    /// A failed read takes an object's Ready away, so near an outage it is first repeated here, for as long as a
    /// warm-up takes. That goes for any wording, because no refusal of a read is a verdict on a manifest.
    async fn despite_warm_up<T, F>(&self, read: impl Fn() -> F) -> Result<T, Failure>
    where
        F: Future<Output = Result<T, Failure>>,
    {
        let sent = Instant::now();
        let mut repeats = 0;
        loop {
            match read().await {
                Err(failure) if sent.elapsed() >= WARM_UP => return Err(self.doubt(failure)),
                Err(failure)
                    if failure.code != 0 && !failure.is_not_found() && self.shared.health.may_be_warming_up() =>
                {
                    tokio::time::sleep(WHILE_WARMING_UP.delay(repeats)).await;
                    repeats += 1;
                }
                outcome => return outcome,
            }
        }
    }
}

/// The hosts that a bundle fetches from, as one name.
fn hosts(bundle: &ManifestBundle) -> String {
    let remotes = bundle.spec.manifests_from.iter().flat_map(Remote::of);
    let hosts: BTreeSet<_> = remotes.map(|remote| remote.url.authority().to_owned()).collect();
    Vec::from_iter(hosts).join(" ")
}

impl Host for BundleHost<'_> {
    async fn send(&self, actor: &Actor, address: &Address, verb: Verb) -> Result<Reply, Failure> {
        match verb {
            Verb::Get => self.despite_warm_up(|| self.send_once(actor, address, Verb::Get)).await,
            Verb::GetMetadata => self.despite_warm_up(|| self.send_once(actor, address, Verb::GetMetadata)).await,
            // The engine sends a dry run again. Waiting here would keep other objects from having theirs in time.
            verb if verb.is_dry_run() => self.send_once(actor, address, verb).await.map_err(|it| self.doubt(it)),
            verb => self.send_once(actor, address, verb).await,
        }
    }

    async fn discover(&self, gvk: &Gvk, fresh: bool) -> Result<Arc<Served>, Failure> {
        self.despite_warm_up(|| self.shared.discovery.resolve(gvk, fresh)).await
    }

    async fn api_versions(&self, group: &str) -> Result<Vec<String>, Failure> {
        self.shared.discovery.api_versions(group).await
    }

    async fn collections_in(&self, namespace: &str) -> Result<Vec<Address>, Failure> {
        self.despite_warm_up(|| self.shared.discovery.collections_in(namespace)).await
    }

    async fn watch(&self, id: &ObjectId, gvk: &Gvk, served: &Served) -> Watched {
        if !served.watchable {
            return Ok(None);
        }
        let watch = self.shared.kinds.watch(gvk, served);
        self.bundle.keep_watching(gvk.clone(), watch.clone());
        watch.get(id).await
    }

    async fn compute<T: Send + 'static>(&self, bytes: usize, work: impl FnOnce() -> T + Send + 'static) -> T {
        self.off_the_workers(&self.shared.computations, bytes, work).await
    }

    async fn check<T: Send + 'static>(&self, bytes: usize, work: impl FnOnce() -> T + Send + 'static) -> T {
        self.off_the_workers(&self.shared.checks, bytes, work).await
    }

    fn reserve_memory(&self, need: MemoryNeed) -> Result<(), String> {
        self.shared.fleet.reserve_memory(self.bundle, need)
    }

    async fn fetch(&self, remote: &Remote, credentials: &Credentials, is_trusted: bool) -> Result<Blobs, FetchError> {
        let key = self.bundle.key();
        let allowed = (!is_trusted).then_some(&self.shared.allowed_hosts[..]);
        let until_large_fits = Box::pin(self.until_a_large_download_fits(remote.url.authority()));
        let fetched = fetch(remote, credentials, allowed, Some(until_large_fits)).await;
        log::fetch_ended(key, remote, fetched.as_ref().err());
        fetched.map(|(_, blobs)| blobs)
    }

    fn on_holding_no_blob(&self) {
        self.large_download.lock().take();
    }

    fn claims(&self) -> &ClaimIndex {
        &self.shared.fleet.claims
    }

    fn owner_searches(&self) -> &OwnerSearches {
        &self.owner_searches
    }
}
