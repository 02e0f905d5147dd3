//! One pass: steps a bundle's engine until no action is under way. It never waits for readiness.

use std::{
    collections::{BTreeSet, HashMap},
    future::pending,
    ops::ControlFlow::{self, Break, Continue},
    sync::{Arc, atomic::Ordering},
};

use futures::{FutureExt, StreamExt, stream::FuturesUnordered};
use jiff::{SignedDuration, Timestamp};

use super::{
    bundle::{Kept, KnownBundle, PassState},
    state::Fleet,
    topics::{Subscription, TopicFeeds},
};
use crate::{
    claims::Identity,
    engine::{Action, ActionResult, Engine, Event, Report, Sleeper, Snapshot, Topic, Waking},
    protocol::{failure::Failure, reply::Reply},
    util::backoff::Backoff,
};

/// With more than this many actions under way, the API server is kept busy while the next step waits.
const MANY_ACTIONS: usize = 20;
/// That wait is this many times as long as the last step took, up to `LONGEST_PAUSE`.
const PAUSE_PER_STEP_COST: i32 = 50;
const LONGEST_PAUSE: SignedDuration = SignedDuration::from_millis(20);
const AFTER_A_FAILED_PASS: Backoff = Backoff::from_millis(1_000, 30_000);

/// The clock, the cluster and the telemetry, as one bundle's pass reaches them.
pub trait Surroundings: TopicFeeds {
    fn now(&self) -> Timestamp;

    fn sleep_until(&self, time: Timestamp) -> impl Future<Output = ()> + Send;

    fn perform(&self, action: Action, identity: Arc<Identity>) -> impl Future<Output = ActionResult> + Send;

    fn read_bundle(&self) -> impl Future<Output = Result<Reply, Failure>> + Send;

    /// When the latest warm-up of the API server ends, or has ended.
    fn warm_up_ends(&self) -> Option<Timestamp>;

    /// A new engine starts from this snapshot, and knows nothing else.
    fn on_engine_start(&self, _snapshot: &Snapshot) {}

    /// When a quiet bundle sleeps, if at all. The simulation picks other times.
    fn bedtime(&self, usual: Timestamp) -> Option<Timestamp> {
        Some(usual)
    }

    fn on_waking(&self) {}

    /// Takes the reports that are only for the log, the events and the metrics.
    fn record(&self, report: Report);
}

/// Only one pass may run at a time for each name, even if the bundle of that name has been replaced.
pub struct Pass<'a, S> {
    pub fleet: &'a Fleet,
    pub bundle: &'a KnownBundle,
    pub surroundings: &'a S,
}

impl<S: Surroundings> Pass<'_, S> {
    /// Keeps a bug that this bundle has triggered from harming the others. Returns when the next pass is due.
    pub fn after_a_panic(&self) -> Timestamp {
        // Its last claims stand, and other bundles' deletes must not wait for newer ones.
        self.fleet.unless_gone(self.bundle, || self.fleet.claims.stop_waiting_for(self.bundle.key()));
        self.fail()
    }

    fn fail(&self) -> Timestamp {
        self.bundle.mailbox.abandon_pass();
        self.surroundings.now() + AFTER_A_FAILED_PASS.delay(self.bundle.failed_passes.fetch_add(1, Ordering::Relaxed))
    }

    /// Returns when the next pass is due, if no event starts one sooner.
    pub async fn run(&self) -> Option<Timestamp> {
        let Self { fleet, bundle, surroundings } = *self;
        let kept = bundle.between_passes.lock().take();
        // The watches of a sleeper's topics go on until the new engine has asked for them again.
        let _until_the_pass_ends;
        let mut state = match kept {
            Some(Kept::Awake(state)) => state,
            Some(Kept::Asleep(asleep)) => match self.wake_if_needed(asleep).await {
                Continue((state, earlier)) => {
                    _until_the_pass_ends = earlier;
                    state
                }
                Break(next) => return next,
            },
            None => match self.start_engine(bundle.mailbox.collect()?).await {
                Some(state) => state,
                None => return Some(self.fail()),
            },
        };
        let mut running = FuturesUnordered::new();
        loop {
            self.take_results_until(state.batching.next_step_at(), 0, &mut state.engine, &mut running).await;
            let events = bundle.mailbox.collect()?;
            // To the engine this is a crash, so the actions under way may end unseen. They must not overlap the next.
            if bundle.take_eviction() {
                running.count().await;
                bundle.mailbox.abandon_pass();
                return Some(surroundings.now());
            }
            let now = surroundings.now();
            for event in events {
                state.engine.on_event(event, now);
            }
            if let Some(end) = surroundings.warm_up_ends() {
                state.engine.on_warm_up(end);
            }
            let probes = fleet.probes.lock().clone();
            let step = state.engine.step(now, &probes);
            let step_cost = surroundings.now().duration_since(now);
            drop(probes);
            state.batching.on_step(&step, state.engine.object_count(), now);

            if let Some(standing) = step.standing {
                fleet.unless_gone(bundle, || fleet.claims.on_standing(bundle.key(), standing))?;
            }
            for key in fleet.claims.take_bundles_to_wake() {
                fleet.post(&key, Event::PlanNeeded);
            }
            self.subscribe(&mut state, step.topics);
            for report in step.reports {
                self.deliver(report);
            }
            for action in step.actions {
                running.push(surroundings.perform(action, state.engine.identity().clone()));
            }

            if !running.is_empty() {
                state.rest.on_work();
                self.wait_for_a_reason_to_step(&mut state.engine, &mut running, step.wake, step_cost).await;
            } else if bundle.mailbox.try_end_pass() {
                bundle.failed_passes.store(0, Ordering::Relaxed);
                let (kept, bedtime) = self.sleep_if_quiet(state);
                *bundle.between_passes.lock() = Some(kept);
                return step.wake.or(bedtime);
            }
            tokio::task::consume_budget().await;
        }
    }

    /// Also returns when to try again, if it is only too early.
    fn sleep_if_quiet(&self, mut state: Box<PassState<Engine>>) -> (Kept, Option<Timestamp>) {
        let Self { fleet, bundle, surroundings } = *self;
        let now = surroundings.now();
        let Some(earliest) = state.engine.may_sleep_from() else { return (Kept::Awake(state), None) };
        let bedtime =
            surroundings.bedtime(state.rest.bedtime(state.engine.object_count(), now)).map(|time| time.max(earliest));
        if bedtime.is_none_or(|time| time > now) {
            return (Kept::Awake(state), bedtime);
        }
        if fleet.unless_gone(bundle, || fleet.claims.fall_asleep(bundle.key())) != Some(true) {
            return (Kept::Awake(state), None);
        }
        let PassState { engine, subscriptions, rest, .. } = *state;
        // It keeps its share of the memory budget, so that all bundles can wake at once.
        (Kept::Asleep(PassState::new(engine.sleep(), subscriptions, rest)), None)
    }

    /// Gives a new engine and the earlier subscriptions, or else ends the pass.
    async fn wake_if_needed(
        &self,
        mut asleep: Box<PassState<Sleeper>>,
    ) -> ControlFlow<Option<Timestamp>, (Box<PassState<Engine>>, HashMap<Topic, Subscription>)> {
        let Self { fleet, bundle, surroundings } = *self;
        loop {
            let Some(events) = bundle.mailbox.collect() else { return Break(None) };
            for event in events {
                asleep.engine.on_event(event, surroundings.now());
            }
            let next = match asleep.engine.waking() {
                Waking::No => None,
                Waking::Now => break,
                Waking::IfTheServerAnswersAt(time) if time > surroundings.now() => Some(time),
                Waking::IfTheServerAnswersAt(_) => match surroundings.read_bundle().await {
                    Err(failure) if !failure.needs_a_person() => {
                        asleep.engine.on_server_down(surroundings.now());
                        continue;
                    }
                    _ => break,
                },
            };
            if bundle.mailbox.try_end_pass() {
                *bundle.between_passes.lock() = Some(Kept::Asleep(asleep));
                return Break(next);
            }
        }
        let PassState { engine, subscriptions, mut rest, .. } = *asleep;
        surroundings.on_waking();
        rest.on_waking(surroundings.now());
        match engine.wake(fleet.trusted_namespaces.contains(&bundle.key().namespace), surroundings.now()) {
            Some(engine) => Continue((PassState::new(engine, HashMap::new(), rest), subscriptions)),
            None => Break(Some(self.fail())),
        }
    }

    /// When this returns, the engine has every result so far.
    async fn wait_for_a_reason_to_step(
        &self,
        engine: &mut Engine,
        running: &mut FuturesUnordered<impl Future<Output = ActionResult>>,
        wake: Option<Timestamp>,
        step_cost: SignedDuration,
    ) {
        let surroundings = self.surroundings;
        let timer = async {
            match wake {
                Some(wake) => surroundings.sleep_until(wake).await,
                None => pending().await,
            }
        };
        // A random order would keep the simulation from replaying a seed.
        tokio::select! {
            biased;
            Some(result) = running.next() => engine.on_result(result, surroundings.now()),
            () = self.bundle.mailbox.wait_for_mail() => {}
            () = timer => {}
        }
        let pause_end = surroundings.now() + (step_cost * PAUSE_PER_STEP_COST).min(LONGEST_PAUSE);
        self.take_results_until(pause_end, MANY_ACTIONS + 1, engine, running).await;
    }

    /// Gives the engine every result up to `end`, or until fewer than `fewest` actions are under way.
    async fn take_results_until(
        &self,
        end: Timestamp,
        fewest: usize,
        engine: &mut Engine,
        running: &mut FuturesUnordered<impl Future<Output = ActionResult>>,
    ) {
        let surroundings = self.surroundings;
        while running.len() >= fewest && surroundings.now() < end {
            tokio::select! {
                biased;
                Some(result) = running.next(), if !running.is_empty() => engine.on_result(result, surroundings.now()),
                () = surroundings.sleep_until(end) => break,
            }
        }
        while let Some(Some(result)) = running.next().now_or_never() {
            engine.on_result(result, surroundings.now());
        }
    }

    /// Only the first engine starts from a snapshot among the events. The watch may lag behind what an earlier one wrote.
    async fn start_engine(&self, events: Vec<Event>) -> Option<Box<PassState<Engine>>> {
        let posted = events.into_iter().rev().find_map(|event| match event {
            Event::Bundle(snapshot) | Event::BundleRelisted(snapshot) => Some(*snapshot),
            _ => None,
        });
        let mut snapshot = match posted {
            Some(snapshot) if !self.bundle.has_had_an_engine.load(Ordering::Relaxed) => snapshot,
            _ => Snapshot::parse(&self.surroundings.read_bundle().await.ok()?).ok()?,
        };
        let is_trusted = self.fleet.trusted_namespaces.contains(&self.bundle.key().namespace);
        if snapshot.awaits_its_past() {
            // After a failure, the posted snapshot may be out of date.
            self.bundle.has_had_an_engine.store(true, Ordering::Relaxed);
            let identity = Arc::new(Identity::of(&snapshot.bundle, is_trusted));
            let result = self.surroundings.perform(Action::TakePast(snapshot.into()), identity).await;
            let ActionResult::Refreshed(Ok(Some(with_its_past))) = result else { return None };
            snapshot = with_its_past;
        }
        // A bundle that has taken this one's name gets passes of its own.
        if snapshot.bundle.metadata.uid.as_deref().unwrap_or_default() != self.bundle.uid {
            return None;
        }
        self.bundle.has_had_an_engine.store(true, Ordering::Relaxed);
        self.surroundings.on_engine_start(&snapshot);
        let engine = Engine::start(snapshot, is_trusted, self.surroundings.now());
        Some(PassState::new(engine, HashMap::new(), Default::default()))
    }

    fn subscribe(&self, state: &mut PassState<Engine>, topics: BTreeSet<Topic>) {
        let actor = &state.engine.identity().actor;
        state.subscriptions.retain(|topic, subscription| topics.contains(topic) && subscription.actor == *actor);
        state.subscriptions.shrink_to(topics.len());
        let subscribe = |it: &Topic| self.fleet.topics.subscribe(it, &self.bundle.mailbox, actor, self.surroundings);
        for topic in topics {
            state.subscriptions.entry(topic).or_insert_with_key(subscribe);
        }
    }

    fn deliver(&self, report: Report) {
        let Self { fleet, bundle, surroundings } = *self;
        match report {
            Report::Notice(_) | Report::ApplyEnded(_) | Report::DriftRepaired(_) => surroundings.record(report),
            Report::WebhookProbed(webhook) => {
                Arc::make_mut(&mut fleet.probes.lock()).record(bundle.key(), webhook, surroundings.now());
            }
            Report::WebhookRecovered(webhook) => fleet.topics.notify(&Topic::Webhook(webhook)),
            Report::Kinds(kinds) => bundle.watch_only(&kinds),
            Report::Memory { content, extra } => fleet.settle_memory(bundle, content, extra),
            Report::Summary(summary) => *bundle.summary.lock() = summary,
            Report::ClusterRestored => fleet.restored.notify_one(),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::panic::AssertUnwindSafe;

    use futures::channel::mpsc;

    use super::*;
    use crate::{
        actions::MemoryNeed,
        api::BundleKey,
        engine::testing::claims,
        operator::fleet::{KeepAlive, MemoryBudget},
        protocol::request::Actor,
    };

    struct Cursed;

    impl TopicFeeds for Cursed {
        fn watch_topic(&self, _: &Topic) -> KeepAlive {
            panic!("a bug")
        }

        fn check_access(&self, _: &Topic, _: &Actor, _: impl FnOnce() + Send + 'static) -> Option<KeepAlive> {
            panic!("a bug")
        }
    }

    impl Surroundings for Cursed {
        fn now(&self) -> Timestamp {
            Timestamp::UNIX_EPOCH
        }

        async fn sleep_until(&self, _: Timestamp) {}

        async fn perform(&self, _: Action, _: Arc<Identity>) -> ActionResult {
            panic!("a bug")
        }

        async fn read_bundle(&self) -> Result<Reply, Failure> {
            panic!("a bug")
        }

        fn warm_up_ends(&self) -> Option<Timestamp> {
            None
        }

        fn record(&self, _: Report) {}
    }

    #[tokio::test]
    async fn a_pass_that_panics_blocks_neither_other_bundles_nor_its_own_next_pass() {
        let (wants_pass, mut wanting) = mpsc::unbounded();
        let fleet = Fleet::new(Vec::new(), MemoryBudget::new(0), wants_pass);
        let bundle = fleet.add(&BundleKey::new("shop", "cursed"), "uid");
        fleet.claims.on_watched(claims("cursed", &[]), 1, 7);
        assert!(!fleet.claims.is_caught_up_to(7));

        let pass = Pass { fleet: &fleet, bundle: &bundle, surroundings: &Cursed };
        for seconds in [1, 2, 4] {
            assert!(AssertUnwindSafe(pass.run()).catch_unwind().await.is_err());
            assert_eq!(pass.after_a_panic().as_second(), seconds);
            assert!(fleet.claims.is_caught_up_to(7));
            bundle.mailbox.post(Event::Changed(Topic::Definitions));
            assert_eq!(wanting.next().now_or_never().flatten().as_ref(), Some(bundle.key()));
        }
    }

    #[test]
    fn a_pass_that_outlasts_its_bundle_changes_nothing_for_the_next_of_that_name() {
        let fleet = Fleet::new(Vec::new(), MemoryBudget::new(100), mpsc::unbounded().0);
        let key = BundleKey::new("shop", "app");
        let earlier = fleet.add(&key, "earlier");
        fleet.remove(&key);
        let later = fleet.add(&key, "later");
        fleet.claims.on_watched(claims("app", &[]), 1, 7);
        fleet.reserve_memory(&later, MemoryNeed::Exactly(30)).unwrap();

        let pass = Pass { fleet: &fleet, bundle: &earlier, surroundings: &Cursed };
        pass.deliver(Report::Memory { content: 0, extra: 0 });
        pass.after_a_panic();

        assert!(fleet.reserve_memory(&earlier, MemoryNeed::Exactly(90)).is_err());
        assert_eq!(fleet.content_bytes(), 30);
        assert!(!fleet.claims.is_caught_up_to(7));
    }
}
