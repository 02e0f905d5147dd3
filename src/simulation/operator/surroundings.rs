//! The model behind `Surroundings`. Each action runs apart from its pass, so that the seed can pick which goes on.

use std::{collections::BTreeMap, future::poll_fn, sync::Arc, task::Poll};

use futures::{FutureExt, channel::oneshot, future::BoxFuture};
use jiff::Timestamp;
use parking_lot::Mutex;

use super::{
    host::{ModelHost, Shared},
    watch::Selection,
};
use crate::{
    actions::{Host, OwnerSearches, perform},
    api::Reason,
    claims::Identity,
    engine::{Action, ActionResult, Notice, Report, Snapshot, Topic},
    manifest::{Gvk, ObjectId},
    operator::fleet::{KeepAlive, KnownBundle, Surroundings, TopicFeeds},
    protocol::{
        failure::Failure,
        reply::Reply,
        request::{Actor, Address, Verb},
    },
    simulation::{
        invariants::{self, Sender},
        reach::Goal,
    },
};

/// What the passes leave for the process to do, and what it notes about them.
#[derive(Default)]
pub struct Agenda {
    pub actions: Vec<RunningAction>,
    /// When the pass under way has to be polled again, if nothing wakes it sooner.
    pub alarms: BTreeMap<String, Timestamp>,
    /// For each bundle that has an engine, the newest of its resource versions that the engine has been sent.
    pub known_versions: BTreeMap<String, u64>,
    /// The bundle and the object of a removal that has just started.
    pub new_removal: Option<(String, ObjectId)>,
}

pub struct RunningAction {
    pub bundle: String,
    /// The object, if the action polls one.
    polled: Option<ObjectId>,
    pub is_removal: bool,
    pub has_started: bool,
    /// How many of its moves it has yet to sit out.
    pub delay: usize,
    pub future: BoxFuture<'static, ActionResult>,
    pub to_pass: oneshot::Sender<ActionResult>,
}

impl Agenda {
    pub fn note_version(&mut self, name: &str, version: u64) {
        if let Some(known) = self.known_versions.get_mut(name) {
            *known = version.max(*known);
        }
    }
}

/// The model as one pass reaches it.
pub struct ModelSurroundings {
    pub shared: Arc<Shared>,
    pub agenda: Arc<Mutex<Agenda>>,
    pub bundle: Arc<KnownBundle>,
    pub owner_searches: Arc<OwnerSearches>,
}

impl ModelSurroundings {
    fn name(&self) -> &str {
        &self.bundle.key().name
    }

    fn host(&self, sender: Sender) -> ModelHost {
        let owner_searches = self.owner_searches.clone();
        ModelHost { sender, shared: self.shared.clone(), bundle: self.bundle.clone(), owner_searches }
    }
}

impl Surroundings for ModelSurroundings {
    fn now(&self) -> Timestamp {
        self.shared.model.lock().now
    }

    fn warm_up_ends(&self) -> Option<Timestamp> {
        self.shared.model.lock().warm_up_ends
    }

    /// Even a time that has passed takes a move, so that the actions get theirs.
    async fn sleep_until(&self, time: Timestamp) {
        let mut has_waited = false;
        poll_fn(|_| {
            if std::mem::replace(&mut has_waited, true) && self.now() >= time {
                return Poll::Ready(());
            }
            self.agenda.lock().alarms.insert(self.name().into(), time);
            Poll::Pending
        })
        .await;
    }

    fn perform(&self, mut action: Action, identity: Arc<Identity>) -> impl Future<Output = ActionResult> {
        let name = self.name();
        let mut model = self.shared.model.lock();
        let mut agenda = self.agenda.lock();
        match &mut action {
            // A random salt would keep a seed from being replayed exactly.
            Action::Load { facts, .. } if facts.new_salt.is_empty() => {
                facts.new_salt = format!("{:032x}", model.rng.u128(..));
            }
            Action::SaveStatus { status, .. } if model.scenario.is_about_wiring => {
                invariants::wiring::check_status(&model, name, status);
            }
            Action::SaveStatus { status, version } => {
                let watches = self.shared.watches.lock();
                // What the watch delivers during a poll is taken in when that has ended.
                let is_polled = |id: &ObjectId| agenda.actions.iter().any(|it| it.polled.as_ref() == Some(id));
                let is_untold =
                    |id: &ObjectId, gvk: &Gvk| is_polled(id) || watches.has_yet_to_tell(name, gvk, id, &model);
                invariants::check_status(&model, name, *version, status, is_untold);
            }
            Action::SetFinalizers { finalizers, version, .. } => {
                invariants::check_end(&model, name, *version, finalizers)
            }
            Action::FindEarlierRuns { .. } => {
                let uid = model.next_uid();
                model.storage.past.searched_for_runs.insert(name.into(), uid);
            }
            Action::Remove(removal) => agenda.new_removal = Some((name.into(), removal.id.clone())),
            _ => {}
        }
        let host = self.host(Sender::new(&model, name, &action, &self.shared.fleet.claims));
        let (to_pass, result) = oneshot::channel();
        agenda.actions.push(RunningAction {
            bundle: name.into(),
            polled: if let Action::Poll(object) = &action { Some(object.node().id.clone()) } else { None },
            is_removal: matches!(action, Action::Remove(_)),
            has_started: false,
            delay: 0,
            future: async move { perform(action, &identity, &host).await }.boxed(),
            to_pass,
        });
        result.map(Result::unwrap)
    }

    async fn read_bundle(&self) -> Result<Reply, Failure> {
        let sender = Sender::new(&self.shared.model.lock(), self.name(), &Action::Refresh, &self.shared.fleet.claims);
        let host = self.host(sender);
        host.send(&Actor::Itself, &Address::of_bundle(self.bundle.key()), Verb::Get).await
    }

    fn on_engine_start(&self, snapshot: &Snapshot) {
        let name = self.name();
        if self.agenda.lock().known_versions.insert(name.into(), snapshot.version).is_some() {
            let model = self.shared.model.lock();
            model.trace(|| format!("{name} starts again after an eviction"));
            model.reach(Goal::Eviction);
        }
    }

    fn bedtime(&self, usual: Timestamp) -> Option<Timestamp> {
        let mut model = self.shared.model.lock();
        match model.rng.u8(..4) {
            0 => Some(model.now),
            // In the end no timer may be left.
            1 if model.loses_requests => Some(usual),
            _ => None,
        }
    }

    fn on_waking(&self) {
        let model = self.shared.model.lock();
        model.trace(|| format!("{} wakes", self.name()));
        model.reach(Goal::Waking);
    }

    fn record(&self, report: Report) {
        if let Report::Notice(Notice { reason, message, .. }) = report {
            let mut model = self.shared.model.lock();
            model.trace(|| format!("{} says {reason}: {message}", self.name()));
            if reason == Reason::ReleaseFailed {
                invariants::note_failed_release(&mut model, self.name(), &message);
            } else if reason == Reason::Kept {
                invariants::note_failed_search(&mut model, &message);
            }
        }
    }
}

/// Only sources are watched. The other topics of the cluster just cut short waits that have timers of their own.
impl TopicFeeds for ModelSurroundings {
    fn watch_topic(&self, topic: &Topic) -> KeepAlive {
        let Topic::Source(address) = topic else { return Arc::new(()) };
        self.shared.watches.lock().start(Selection::Source(address.clone()), &self.shared.model.lock())
    }

    fn check_access(&self, _: &Topic, _: &Actor, _: impl FnOnce() + Send + 'static) -> Option<KeepAlive> {
        None
    }
}
