//! One run of the operator: its passes, actions under way, and watches. Dropping it is a crash.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    task::{Context, Poll, Wake, Waker},
};

use fastrand::Rng;
use futures::{FutureExt, StreamExt, channel::mpsc, future::LocalBoxFuture};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::value::RawValue;

use super::{
    host::Shared,
    surroundings::{Agenda, ModelSurroundings},
    watch::{Delivery, Refusals, Selection},
    watches::{CAUSE, Watches, deliver_source},
};
use crate::{
    api::BundleKey,
    cluster::{Change, Object},
    engine::ActionResult,
    manifest::ObjectId,
    operator::fleet::{BundleWatcher, Fleet, MemoryBudget, Pass},
    protocol::failure::Failure,
    simulation::cluster::{
        kinds::BUNDLE_NAMESPACE,
        model::{BundleChange, SharedModel},
    },
};

const LONGEST_DELAY: usize = 40;

/// Stands in for tokio and kube-runtime's scheduler, and makes one move at a time.
pub struct Process {
    shared: Arc<Shared>,
    agenda: Arc<Mutex<Agenda>>,
    watcher: BundleWatcher,
    wanting_pass: mpsc::UnboundedReceiver<BundleKey>,
    /// When each bundle's next pass is due.
    due: BTreeMap<String, Timestamp>,
    passes: BTreeMap<String, RunningPass>,
}

struct RunningPass {
    future: LocalBoxFuture<'static, Option<Timestamp>>,
    is_woken: Arc<Flag>,
}

#[derive(Default)]
struct Flag(AtomicBool);

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Ordering::Relaxed);
    }
}

enum Move {
    Action(usize),
    Pass(String),
    Watch(Selection),
}

impl Process {
    pub fn start(model: &SharedModel, refusals: Refusals) -> Self {
        let (wants_pass, wanting_pass) = mpsc::unbounded();
        let memory = MemoryBudget::for_each_bundle(model.lock().memory_budget.unwrap_or(usize::MAX));
        let fleet = Arc::new(Fleet::new(vec![BUNDLE_NAMESPACE.into()], memory, wants_pass));
        let shared = Shared {
            model: model.clone(),
            fleet: fleet.clone(),
            refused_bytes: Mutex::default(),
            watches: Mutex::new(Watches::new(&model.lock(), refusals)),
            discovered: Mutex::default(),
        };
        Self {
            shared: Arc::new(shared),
            agenda: Arc::default(),
            watcher: BundleWatcher::new(fleet),
            wanting_pass,
            due: BTreeMap::new(),
            passes: BTreeMap::new(),
        }
    }

    /// The real operator then stops, and starts afresh.
    pub fn has_noticed_a_restore(&self) -> bool {
        self.shared.fleet.restored.notified().now_or_never().is_some()
    }

    pub fn take_new_removal(&mut self) -> Option<(String, ObjectId)> {
        self.agenda.lock().new_removal.take()
    }

    /// Gives an edit the time to overtake the removals that are under way.
    pub fn delay_removals(&mut self) {
        for action in self.agenda.lock().actions.iter_mut().filter(|action| action.is_removal) {
            action.delay = self.shared.model.lock().rng.usize(..LONGEST_DELAY);
        }
    }

    pub fn known_version(&self, name: &str) -> Option<u64> {
        self.agenda.lock().known_versions.get(name).copied()
    }

    /// Whether what the bundle was refused would fit now.
    pub fn has_room_for(&self, name: &str) -> bool {
        let fleet = &self.shared.fleet;
        self.shared.refused_bytes.lock().get(name).is_none_or(|it| fleet.content_bytes() + it <= fleet.content_budget())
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
        for selection in watches.selections() {
            if rng.usize(..odds) == 0 {
                watches.disturb(&selection, &mut self.shared.model.lock());
            }
        }
    }

    /// The API server has stopped, and that has closed every connection.
    pub fn break_watches(&mut self) {
        let selections = self.shared.watches.lock().selections();
        for selection in selections {
            let delivery = self.shared.watches.lock().fail(&selection, &mut self.shared.model.lock());
            self.deliver(&selection, delivery);
        }
        self.after_a_move();
    }

    pub fn next_wake(&self) -> Option<Timestamp> {
        let of_watches = self.shared.watches.lock().due(&self.shared.model.lock()).map(|(_, time)| time).min();
        // A timer starts nothing if its bundle is gone, or while a pass is running.
        let starts_a_pass =
            |name: &String| self.shared.fleet.get(&key(name)).is_some() && !self.passes.contains_key(name);
        let timers = self.due.iter().filter(|(name, _)| starts_a_pass(name));
        timers.map(|(_, time)| time).chain(self.agenda.lock().alarms.values()).copied().chain(of_watches).min()
    }

    /// Does one of the things that could happen next. Returns false if only time can pass.
    pub fn advance(&mut self, rng: &mut Rng) -> bool {
        match rng.choice(self.moves()) {
            None => return false,
            Some(Move::Action(index)) => self.poll_action(index),
            Some(Move::Pass(name)) => self.poll_pass(name),
            Some(Move::Watch(selection)) => {
                let delivery = self.shared.watches.lock().advance(&selection, &mut self.shared.model.lock());
                self.deliver(&selection, delivery);
            }
        }
        self.after_a_move();
        true
    }

    fn moves(&self) -> Vec<Move> {
        let model = self.shared.model.lock();
        let agenda = self.agenda.lock();
        let mut moves: Vec<_> = (0..agenda.actions.len()).map(Move::Action).collect();
        for (name, pass) in &self.passes {
            if pass.is_woken.0.load(Ordering::Relaxed) || agenda.alarms.get(name).is_some_and(|at| *at <= model.now) {
                moves.push(Move::Pass(name.clone()));
            }
        }
        let startable = self.due.iter().filter(|(name, at)| **at <= model.now && !self.passes.contains_key(*name));
        moves.extend(startable.map(|(name, _)| Move::Pass(name.clone())));
        let mut watches = self.shared.watches.lock();
        moves.extend(watches.due(&model).filter(|(_, time)| *time <= model.now).map(|(it, _)| Move::Watch(it.clone())));
        moves
    }

    fn after_a_move(&mut self) {
        self.shared.watches.lock().stop_unheld();
        while let Some(Some(key)) = self.wanting_pass.next().now_or_never() {
            self.due.insert(key.name, self.shared.model.lock().now);
        }
    }

    fn poll_action(&self, index: usize) {
        let mut agenda = self.agenda.lock();
        let action = &mut agenda.actions[index];
        action.has_started = true;
        if action.delay > 0 {
            action.delay -= 1;
            return;
        }
        if let Poll::Ready(result) = action.future.poll_unpin(&mut Context::from_waker(Waker::noop())) {
            let action = agenda.actions.swap_remove(index);
            agenda.note_version(&action.bundle, bundle_version(&result).unwrap_or_default());
            assert!(action.to_pass.send(result).is_ok(), "an action has outlived its pass");
        }
    }

    fn poll_pass(&mut self, name: String) {
        let Some(mut pass) = self.passes.remove(&name).or_else(|| self.start_pass(&name)) else { return };
        pass.is_woken.0.store(false, Ordering::Relaxed);
        self.agenda.lock().alarms.remove(&name);
        match pass.future.poll_unpin(&mut Context::from_waker(&pass.is_woken.clone().into())) {
            Poll::Pending => _ = self.passes.insert(name, pass),
            Poll::Ready(next) => {
                let mut agenda = self.agenda.lock();
                agenda.actions.retain(|action| action.bundle != name);
                agenda.alarms.remove(&name);
                if let Some(next) = next {
                    self.due.entry(name).and_modify(|due| *due = next.min(*due)).or_insert(next);
                }
            }
        }
        // In the operator, the pass itself runs each action up to its first request.
        let count = self.agenda.lock().actions.len();
        for index in (0..count).rev() {
            if !self.agenda.lock().actions[index].has_started {
                self.poll_action(index);
            }
        }
    }

    fn start_pass(&mut self, name: &str) -> Option<RunningPass> {
        self.due.remove(name);
        let surroundings = ModelSurroundings {
            bundle: self.shared.fleet.get(&key(name))?,
            shared: self.shared.clone(),
            agenda: self.agenda.clone(),
            owner_searches: Arc::default(),
        };
        let future = async move {
            let ModelSurroundings { shared, bundle, .. } = &surroundings;
            Pass { fleet: &shared.fleet, bundle, surroundings: &surroundings }.run().await
        };
        Some(RunningPass { future: future.boxed_local(), is_woken: Arc::default() })
    }

    fn deliver(&mut self, selection: &Selection, delivery: Option<Delivery>) {
        let Some(delivery) = delivery else { return };
        let Shared { model, watches, fleet, .. } = &*self.shared;
        model.lock().trace(|| format!("watch {selection:?}: {delivery:?}"));
        match selection {
            Selection::Bundles => self.deliver_bundles(&delivery),
            Selection::Kind(gvk) => watches.lock().deliver_kind(gvk, &delivery, &model.lock(), fleet),
            Selection::Source(address) => deliver_source(address, &delivery, &model.lock(), fleet),
        }
    }

    fn deliver_bundles(&mut self, delivery: &Delivery) {
        let model = self.shared.model.clone();
        let mut model = model.lock();
        let before = self.shared.fleet.all();
        match *delivery {
            Delivery::Failed => self.watcher.on_change(Change::Failed(Failure::no_reply(CAUSE))),
            Delivery::Listed { went_back: true } => self.watcher.on_change(Change::WentBack),
            Delivery::Listed { went_back: false } => {
                model.bundles_were_listed();
                self.watcher.on_change(Change::Listing);
                for (name, bundle) in &model.storage.bundles {
                    let json = Some(bundle.to_json(name));
                    self.deliver_bundle(BundleChange { name: name.clone(), version: bundle.version, json });
                }
                self.watcher.on_change(Change::Listed);
            }
            Delivery::Change(position) => self.deliver_bundle(model.bundle_changes[position].clone()),
        }
        for bundle in before {
            if self.shared.fleet.get(bundle.key()).is_none_or(|now| now.uid != bundle.uid) {
                self.agenda.lock().known_versions.remove(&bundle.key().name);
                self.shared.refused_bytes.lock().remove(&bundle.key().name);
            }
        }
    }

    fn deliver_bundle(&mut self, BundleChange { name, version, json }: BundleChange) {
        self.agenda.lock().note_version(&name, version);
        let object =
            |json| Object { namespace: BUNDLE_NAMESPACE.into(), name, resource_version: version.to_string(), json };
        self.watcher.on_change(match json {
            Some(json) => Change::Seen(object(RawValue::from_string(String::from_utf8(json).unwrap()).unwrap())),
            None => Change::Gone(object(RawValue::NULL.to_owned())),
        });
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
