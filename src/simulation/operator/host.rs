//! The model behind `Host`. Every request pauses on its way there and back, where anything else may happen.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    task::Poll,
};

use parking_lot::Mutex;

use super::watches::Watches;
use crate::{
    actions::{Host, MemoryNeed, OwnerSearches, Watched},
    claims::ClaimIndex,
    manifest::{Gvk, ObjectId},
    operator::fleet::{Fleet, KnownBundle},
    protocol::{
        failure::Failure,
        reply::Reply,
        request::{Actor, Address, Verb},
        served::Served,
    },
    simulation::{
        cluster::{
            kinds::{self, WIDGET_GROUP, WIDGET_VERSIONS},
            model::SharedModel,
            server,
        },
        invariants::{self, Sender, Write},
        reach::Goal,
    },
};

/// One message in this many is slow enough for whole actions to overtake it.
const SLOW_ODDS: usize = 30;
const SLOW_PAUSES: usize = 15;

/// What all bundles share in one run of the operator.
pub struct Shared {
    pub model: SharedModel,
    pub fleet: Arc<Fleet>,
    /// What each bundle that was last refused memory has asked for.
    pub refused_bytes: Mutex<BTreeMap<String, usize>>,
    pub watches: Mutex<Watches>,
    /// The kinds that discovery answers for from memory.
    pub discovered: Mutex<BTreeSet<Gvk>>,
}

/// The cluster as one action reaches it.
pub struct ModelHost {
    pub sender: Sender,
    pub shared: Arc<Shared>,
    pub bundle: Arc<KnownBundle>,
    /// The actions of one pass share these.
    pub owner_searches: Arc<OwnerSearches>,
}

async fn pause() {
    let mut has_paused = false;
    std::future::poll_fn(|context| {
        context.waker().wake_by_ref();
        if std::mem::replace(&mut has_paused, true) { Poll::Ready(()) } else { Poll::Pending }
    })
    .await;
}

impl ModelHost {
    /// A message is lost by chance, or because the API server is stopped for a restore while it travels.
    async fn travel(&self, what: &str) -> Result<(), Failure> {
        self.sender.check_start(self.claims().is_watch_failing());
        let restores = self.shared.model.lock().restores;
        let is_slow = self.shared.model.lock().rng.usize(..SLOW_ODDS) == 0;
        for _ in 0..if is_slow { SLOW_PAUSES } else { 1 } {
            pause().await;
        }
        let is_cut_off = self.shared.model.lock().restores != restores;
        self.maybe_lose(what, is_cut_off)
    }

    fn maybe_lose(&self, what: &str, is_cut_off: bool) -> Result<(), Failure> {
        let mut model = self.shared.model.lock();
        let odds = 2 * model.scenario.loss_odds;
        if is_cut_off || (model.loses_requests && model.rng.usize(..odds) == 0) {
            model.trace(|| format!("  {}: {what} lost", self.sender.bundle));
            model.last_outage = model.now;
            return Err(Failure::no_reply("lost"));
        }
        Ok(())
    }

    fn serve(&self, actor: &Actor, address: &Address, verb: Verb) -> Result<Vec<u8>, Failure> {
        let mut model = self.shared.model.lock();
        let bundle = &self.sender.bundle;
        let name = verb.name();
        if verb.is_dry_run() && model.warm_up_ends.is_some_and(|end| model.now < end) {
            model.trace(|| format!("{bundle} {name} {}/{}: doubted", address.plural, address.name));
            model.reach(Goal::DryRunDoubted);
            return Err(Failure::no_reply("doubted"));
        }
        let member = kinds::id_at(address).filter(|id| model.scenario.members.contains_key(id));
        let before = member.as_ref().and_then(|id| model.object(id)).cloned();
        let write = Write::of(&verb);
        let is_a_merge = matches!(verb, Verb::Merge { .. });
        let reply = server::serve(&mut model, bundle, actor, address, verb);
        let outcome = reply.as_ref().err().map(|failure| &failure.class);
        model.trace(|| format!("{bundle} {name} {}/{}: {outcome:?}", address.plural, address.name));
        if model.scenario.is_about_wiring {
            if let Some(id) = member {
                invariants::wiring::check_write(&mut model, &self.sender.wiring, bundle, &id, before.as_ref());
            }
        } else if reply.is_ok()
            && let Some(id) = member
        {
            match (write, before.as_ref()) {
                (Some(write), before) => invariants::check_write(&mut model, &self.sender, &id, before, &write),
                (None, Some(before)) if is_a_merge => {
                    invariants::note_orphaned_while_shared(&mut model, &self.sender, &id, before);
                    invariants::excuse_queued_release(&mut model, &self.sender, before);
                }
                (None, _) => {}
            }
        }
        reply
    }
}

impl Host for ModelHost {
    async fn send(&self, actor: &Actor, address: &Address, verb: Verb) -> Result<Reply, Failure> {
        if !self.shared.model.lock().scenario.is_about_wiring {
            invariants::check_request(&self.shared.model.lock(), &self.sender, actor, address, &verb);
        }
        self.travel("request").await?;
        let is_a_merge = matches!(verb, Verb::Merge { .. });
        let reply = self.serve(actor, address, verb);
        let arrival = self.travel("reply").await;
        if let Some(id) = kinds::id_at(address).filter(|_| is_a_merge && reply.is_ok() && arrival.is_err()) {
            invariants::note_unheard_release(&mut self.shared.model.lock(), &id);
        }
        arrival?;
        reply.map(|body| Reply { body: body.into(), warnings: Vec::new() })
    }

    async fn discover(&self, gvk: &Gvk, fresh: bool) -> Result<Arc<Served>, Failure> {
        let mut discovered = self.shared.discovered.lock();
        if fresh || !discovered.contains(gvk) {
            discovered.remove(gvk);
            self.maybe_lose("discovery", false)?;
            if !self.shared.model.lock().serves(&gvk.api_version) {
                return Err(server::not_served());
            }
            discovered.insert(gvk.clone());
        }
        Ok(Arc::new(kinds::served(gvk)))
    }

    async fn api_versions(&self, group: &str) -> Result<Vec<String>, Failure> {
        if group != WIDGET_GROUP {
            return Ok(vec![kinds::first_version(group)]);
        }
        self.travel("discovery").await?;
        let model = self.shared.model.lock();
        Ok(WIDGET_VERSIONS.into_iter().filter(|version| model.serves(version)).map(String::from).collect())
    }

    async fn collections_in(&self, namespace: &str) -> Result<Vec<Address>, Failure> {
        self.travel("discovery").await?;
        Ok(kinds::collections_in(namespace))
    }

    async fn watch(&self, id: &ObjectId, gvk: &Gvk, _: &Served) -> Watched {
        self.shared.watches.lock().hold_kind(&self.bundle, gvk, id, &mut self.shared.model.lock())
    }

    async fn compute<T: Send + 'static>(&self, _: usize, work: impl FnOnce() -> T + Send + 'static) -> T {
        pause().await;
        work()
    }

    fn reserve_memory(&self, need: MemoryNeed) -> Result<(), String> {
        let fleet = &self.shared.fleet;
        let name = &self.sender.bundle;
        let (MemoryNeed::AtLeast(bytes) | MemoryNeed::Exactly(bytes)) = need;
        // The values that are still masked for earlier content can take the total past the budget.
        let most = fleet.content_budget().max(fleet.content_bytes());
        self.shared.refused_bytes.lock().insert(name.clone(), bytes);
        fleet.reserve_memory(&self.bundle, need)?;
        self.shared.refused_bytes.lock().remove(name);
        assert!(fleet.content_bytes() <= most, "{name} takes more memory than there is");
        Ok(())
    }

    fn on_objection(&self, guard: usize) {
        self.shared.model.lock().reach(Goal::Guard(guard));
    }

    fn claims(&self) -> &ClaimIndex {
        &self.shared.fleet.claims
    }

    fn owner_searches(&self) -> &OwnerSearches {
        &self.owner_searches
    }
}
