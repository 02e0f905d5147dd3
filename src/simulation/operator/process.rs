//! One run of the operator: engines, actions under way, and watches. Dropping it is a crash.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    task::{Context, Poll, Waker},
};

use fastrand::Rng;
use futures::{FutureExt, future::LocalBoxFuture};
use jiff::Timestamp;
use parking_lot::Mutex;

use super::{
    host::{ModelHost, Shared},
    memory::Memory,
    watch::{Delivery, Refusals, Selection},
    watches::Watches,
};
use crate::{
    actions::perform,
    api::{BundleKey, reason::RELEASE_FAILED},
    claims::ClaimIndex,
    engine::{Action, ActionResult, Engine, Event, Notice, RecentProbes, Report, Snapshot, Topic},
    manifest::{Gvk, ObjectId},
    simulation::{
        cluster::{kinds::BUNDLE_NAMESPACE, model::SharedModel},
        invariants::{self, Sender},
        reach::Goal,
    },
};

const LONGEST_DELAY: usize = 40;

/// Does what `operator/schedule` does, one move at a time.
pub struct Process {
    shared: Arc<Shared>,
    probes: RecentProbes,
    bundles: BTreeMap<String, RunningBundle>,
    running: Vec<RunningAction>,
    /// The newest resource version of any bundle that the watch has delivered.
    newest_version: u64,
    has_noticed_a_restore: bool,
    /// The bundle and the object of a removal that has just started.
    new_removal: Option<(String, ObjectId)>,
}

struct RunningBundle {
    uid: Option<String>,
    engine: Engine,
    wake: Option<Timestamp>,
    topics: BTreeSet<Topic>,
    /// The newest resource version of the bundle that the engine has been given.
    known_version: u64,
}

struct RunningAction {
    bundle: String,
    /// The object, if the action polls one.
    polled: Option<ObjectId>,
    is_removal: bool,
    /// How many of its turns it has yet to sit out.
    delay: usize,
    future: LocalBoxFuture<'static, ActionResult>,
}

enum Move {
    Poll(usize),
    Step(String),
    Watch(Selection),
}

impl Process {
    pub fn start(model: &SharedModel, refusals: Refusals) -> Self {
        let watches = Mutex::new(Watches::new(&model.lock(), refusals));
        let shared = Shared {
            model: model.clone(),
            claims: ClaimIndex::default(),
            owner_searches: Default::default(),
            memory: Mutex::new(Memory::new(model.lock().memory_budget.unwrap_or(usize::MAX))),
            watches,
            discovered: Mutex::default(),
        };
        Self {
            shared: Arc::new(shared),
            probes: RecentProbes::default(),
            bundles: BTreeMap::new(),
            running: Vec::new(),
            newest_version: 0,
            has_noticed_a_restore: false,
            new_removal: None,
        }
    }

    /// The real operator then stops, and starts afresh.
    pub fn has_noticed_a_restore(&self) -> bool {
        self.has_noticed_a_restore
    }

    pub fn take_new_removal(&mut self) -> Option<(String, ObjectId)> {
        self.new_removal.take()
    }

    /// Gives an edit the time to overtake the removals that are under way.
    pub fn delay_removals(&mut self) {
        for action in self.running.iter_mut().filter(|action| action.is_removal) {
            action.delay = self.shared.model.lock().rng.usize(..LONGEST_DELAY);
        }
    }

    pub fn known_version(&self, name: &str) -> Option<u64> {
        self.bundles.get(name).map(|bundle| bundle.known_version)
    }

    pub fn refusals(&self) -> Refusals {
        self.shared.watches.lock().refusals.clone()
    }

    pub fn allow_all_watches(&mut self) {
        self.shared.watches.lock().refusals.clear();
    }

    pub fn allow_watch_on_bundles(&mut self) {
        self.shared.watches.lock().refusals.remove(&Selection::Bundles);
    }

    /// Disturbs each watch with these odds.
    pub fn disturb_watches(&mut self, odds: usize, rng: &mut Rng) {
        let mut watches = self.shared.watches.lock();
        for selection in watches.selections().iter().filter(|_| rng.usize(..odds) == 0) {
            watches.disturb(selection, &mut self.shared.model.lock());
        }
    }

    /// The API server has stopped, and that has closed every connection.
    pub fn break_watches(&mut self) {
        let selections = self.shared.watches.lock().selections();
        for selection in selections {
            let delivery = self.shared.watches.lock().fail(&selection, &mut self.shared.model.lock());
            self.deliver(&selection, delivery);
        }
    }

    pub fn next_wake(&self) -> Option<Timestamp> {
        let of_watches = self.shared.watches.lock().due(&self.shared.model.lock()).map(|(_, time)| time).min();
        self.bundles.values().filter_map(|bundle| bundle.wake).chain(of_watches).min()
    }

    /// Does one of the things that could happen next. Returns false if only time can pass.
    pub fn advance(&mut self, rng: &mut Rng) -> bool {
        match rng.choice(self.moves()) {
            None => return false,
            Some(Move::Poll(index)) => self.poll(index),
            Some(Move::Step(name)) => self.step(&name),
            Some(Move::Watch(selection)) => {
                let delivery = self.shared.watches.lock().advance(&selection, &mut self.shared.model.lock());
                self.deliver(&selection, delivery);
            }
        }
        let to_tell = std::mem::take(&mut self.shared.memory.lock().to_tell);
        for name in to_tell {
            self.tell(&name, Event::MemoryChanged);
        }
        true
    }

    pub fn has_room_for(&self, name: &str) -> bool {
        self.shared.memory.lock().has_room_for(name)
    }

    /// To the engine this is a crash. The actions under way end first, and the next engine starts from the cluster.
    fn evict(&mut self, name: &str) {
        let bundle = self.bundles.get_mut(name).unwrap();
        bundle.wake = None;
        let model = &mut *self.shared.model.lock();
        let stored = model.bundle(name).filter(|stored| Some(stored.uid.to_string()) == bundle.uid);
        let Some(stored) = stored.filter(|_| self.running.iter().all(|action| action.bundle != name)) else { return };
        let (engine, claims) = Engine::start(Snapshot::parse(&stored.to_json(name)).unwrap(), true, model.now);
        self.shared.claims.update(&key(name), claims);
        bundle.engine = engine;
        bundle.known_version = stored.version;
        bundle.topics.clear();
        bundle.wake = Some(model.now);
        self.shared.memory.lock().evicted.remove(name);
        self.shared.watches.lock().let_go(name, |selection| matches!(selection, Selection::Source(_)));
        model.storage.ledger.drop_unrecorded_holds(&model.storage.bundles);
        model.trace(|| format!("{name} is evicted"));
        model.reach(Goal::Eviction);
    }

    fn moves(&self) -> Vec<Move> {
        let (model, mut watches) = (self.shared.model.lock(), self.shared.watches.lock());
        let mut moves: Vec<_> = (0..self.running.len()).map(Move::Poll).collect();
        let due = self.bundles.iter().filter(|(_, bundle)| bundle.wake.is_some_and(|wake| wake <= model.now));
        moves.extend(due.map(|(name, _)| Move::Step(name.clone())));
        moves.extend(watches.due(&model).filter(|(_, time)| *time <= model.now).map(|(it, _)| Move::Watch(it.clone())));
        moves
    }

    fn now(&self) -> Timestamp {
        self.shared.model.lock().now
    }

    fn poll(&mut self, index: usize) {
        if self.running[index].delay > 0 {
            self.running[index].delay -= 1;
            return;
        }
        let Poll::Ready(result) = self.running[index].future.poll_unpin(&mut Context::from_waker(Waker::noop())) else {
            return;
        };
        let now = self.now();
        let bundle = self.bundles.get_mut(&self.running.swap_remove(index).bundle).unwrap();
        bundle.known_version = bundle.known_version.max(bundle_version(&result).unwrap_or_default());
        bundle.engine.on_result(result, now);
        bundle.wake = Some(now);
    }

    fn step(&mut self, name: &str) {
        if self.shared.memory.lock().evicted.contains(name) {
            return self.evict(name);
        }
        let now = self.now();
        let bundle = self.bundles.get_mut(name).unwrap();
        let step = bundle.engine.step(now, &self.probes);
        bundle.wake = step.wake;
        for (other, released) in self.shared.claims.update(&key(name), step.claims) {
            self.tell(&other.name, Event::Released(Box::new(released)));
        }
        self.subscribe(name, step.topics);
        for report in step.reports {
            self.report(name, report);
        }
        let first_new = self.running.len();
        for action in step.actions {
            self.start_action(name, action);
        }
        // A real pass runs each action up to its first request before it takes in anything else.
        for index in (first_new..self.running.len()).rev() {
            self.poll(index);
        }
    }

    fn subscribe(&mut self, name: &str, topics: BTreeSet<Topic>) {
        let earlier = std::mem::replace(&mut self.bundles.get_mut(name).unwrap().topics, topics.clone());
        self.shared.watches.lock().let_go(name, |selection| {
            matches!(selection, Selection::Source(address) if !topics.contains(&Topic::Source(address.clone())))
        });
        // The other topics only cut short waits that have timers of their own.
        for topic in topics.difference(&earlier) {
            let latest = match topic {
                Topic::Source(it) => self.shared.watches.lock().hold_source(name, it, &self.shared.model.lock()),
                Topic::Bundle(_) => Some(Event::Changed(topic.clone())),
                _ => None,
            };
            if let Some(event) = latest {
                self.tell(name, event);
            }
        }
    }

    fn report(&mut self, name: &str, report: Report) {
        match report {
            Report::WebhookProbed(webhook) => self.probes.record(&key(name), webhook, self.shared.model.lock().now),
            Report::WebhookRecovered(webhook) => self.notify(&Topic::Webhook(webhook)),
            Report::Kinds(kinds) => {
                let is_unneeded = |it: &Selection| matches!(it, Selection::Kind(gvk) if !kinds.contains(gvk));
                self.shared.watches.lock().let_go(name, is_unneeded);
            }
            Report::Notice(Notice { reason, message, .. }) => {
                let mut model = self.shared.model.lock();
                model.trace(|| format!("{name} says {reason}: {message}"));
                if reason == RELEASE_FAILED {
                    invariants::note_failed_release(&mut model, name, &message);
                }
            }
            Report::ClusterRestored => self.has_noticed_a_restore = true,
            Report::ContentBytes(bytes) => self.shared.memory.lock().settle(name, bytes),
            Report::ApplyEnded(_) | Report::DriftRepaired(_) | Report::Summary(_) => {}
        }
    }

    fn start_action(&mut self, name: &str, mut action: Action) {
        // A random salt would keep a seed from being replayed exactly.
        if let Action::Load { facts, .. } = &mut action
            && facts.new_salt.is_empty()
        {
            facts.new_salt = format!("{:032x}", self.shared.model.lock().rng.u128(..));
        }
        if let Action::SaveStatus { status, version } = &action {
            let (model, watches) = (self.shared.model.lock(), self.shared.watches.lock());
            // What the watch delivers during a poll is taken in when that has ended.
            let is_polled = |id: &ObjectId| self.running.iter().any(|it| it.polled.as_ref() == Some(id));
            let is_news = |id: &ObjectId, gvk: &Gvk| is_polled(id) || watches.has_yet_to_tell(name, gvk, id, &model);
            invariants::check_status(&model, name, *version, status, is_news);
        }
        let polled = if let Action::Poll(object) = &action { Some(object.node().id.clone()) } else { None };
        let is_removal = matches!(action, Action::Remove(_));
        if let Action::Remove(removal) = &action {
            self.new_removal = Some((name.into(), removal.id.clone()));
        }
        let sender = Sender::new(&self.shared.model.lock(), name, &action);
        let host = ModelHost { sender, shared: self.shared.clone() };
        let identity = self.bundles[name].engine.identity().clone();
        let future = async move { perform(action, &identity, &host).await }.boxed_local();
        self.running.push(RunningAction { bundle: name.into(), polled, is_removal, delay: 0, future });
    }

    fn tell(&mut self, name: &str, event: Event) {
        let now = self.now();
        let bundle = self.bundles.get_mut(name).unwrap();
        bundle.engine.on_event(event, now);
        bundle.wake = Some(now);
    }

    fn notify(&mut self, topic: &Topic) {
        let listeners = self.bundles.iter().filter(|(_, bundle)| bundle.topics.contains(topic));
        for name in listeners.map(|(name, _)| name.clone()).collect::<Vec<_>>() {
            self.tell(&name, Event::Changed(topic.clone()));
        }
    }

    fn deliver(&mut self, selection: &Selection, delivery: Option<Delivery>) {
        let Some(delivery) = delivery else { return };
        self.shared.model.lock().trace(|| format!("watch {selection:?}: {delivery:?}"));
        if *selection == Selection::Bundles {
            return self.deliver_bundles(&delivery);
        }
        let event = self.shared.watches.lock().event(selection, &delivery, &self.shared.model.lock());
        let recipients = match &event {
            Event::Object(id, ..) => self.shared.claims.claimants(id).iter().map(|it| it.key().name.clone()).collect(),
            _ => self.shared.watches.lock().holders(selection),
        };
        for name in recipients {
            self.tell(&name, event.clone());
        }
    }

    fn deliver_bundles(&mut self, delivery: &Delivery) {
        let model = self.shared.model.clone();
        match *delivery {
            Delivery::Failed => return self.shared.claims.watch_failed(),
            Delivery::Listed { went_back: true } => self.has_noticed_a_restore = true,
            Delivery::Listed { went_back: false } => {
                model.lock().bundles_were_listed();
                let names: BTreeSet<_> =
                    model.lock().storage.bundles.keys().chain(self.bundles.keys()).cloned().collect();
                for name in names {
                    let json = model.lock().bundle(&name).map(|bundle| bundle.to_json(&name));
                    self.on_bundle(&name, json.as_deref(), Event::BundleRelisted);
                }
            }
            Delivery::Change(position) => {
                let change = model.lock().bundle_changes[position].clone();
                self.on_bundle(&change.name, change.json.as_deref(), Event::Bundle);
            }
        }
        self.shared.claims.watched_up_to(self.newest_version);
    }

    fn on_bundle(&mut self, name: &str, json: Option<&[u8]>, event: fn(Box<Snapshot>) -> Event) {
        let snapshot = json.map(|json| Snapshot::parse(json).unwrap());
        let uid = snapshot.as_ref().and_then(|snapshot| snapshot.bundle.metadata.uid.clone());
        if self.bundles.get(name).is_some_and(|bundle| bundle.uid != uid) {
            self.bundles.remove(name);
            self.running.retain(|action| action.bundle != name);
            self.shared.watches.lock().let_go(name, |_| true);
            self.shared.claims.forget(&key(name));
            self.shared.memory.lock().forget(name);
        }
        if let Some(snapshot) = snapshot {
            self.newest_version = self.newest_version.max(snapshot.version);
            self.shared.claims.bundle_seen(&key(name), snapshot.bundle.generation(), snapshot.version);
            let known_version = snapshot.version;
            if let Some(bundle) = self.bundles.get_mut(name) {
                bundle.known_version = bundle.known_version.max(known_version);
                self.tell(name, event(Box::new(snapshot)));
            } else {
                let (engine, claims) = Engine::start(snapshot, true, self.now());
                self.shared.claims.update(&key(name), claims);
                let bundle =
                    RunningBundle { uid, engine, wake: Some(self.now()), topics: BTreeSet::new(), known_version };
                self.bundles.insert(name.into(), bundle);
            }
        }
        self.notify(&Topic::Bundle(key(name)));
    }
}

fn key(name: &str) -> BundleKey {
    BundleKey::new(BUNDLE_NAMESPACE, name)
}

fn bundle_version(result: &ActionResult) -> Option<u64> {
    match result {
        ActionResult::StatusSaved { version: Ok(version), .. }
        | ActionResult::FinalizersSet { version: Ok(version), .. } => Some(*version),
        ActionResult::Refreshed(Ok(Some(snapshot))) => Some(snapshot.version),
        _ => None,
    }
}
