//! One pass: steps a bundle's engine until no action is under way. It never waits for readiness.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use futures::{FutureExt, StreamExt, stream::FuturesUnordered};
use tokio::time::{Instant, sleep, timeout_at};

use super::{
    bundle::{KnownBundle, PassState},
    host::BundleHost,
    shared::Shared,
};
use crate::{
    engine::{Engine, Event, Report, Snapshot, Topic},
    operator::telemetry::log,
    operator::watches::Recipients,
    protocol::request::{Actor, Address, Verb},
};

/// With more than this many actions under way, the API server is kept busy while the next step waits.
const MANY_ACTIONS: usize = 20;
/// That wait is this many times as long as the last step took, up to `LONGEST_PAUSE`.
const PAUSE_PER_STEP_COST: u32 = 50;
const LONGEST_PAUSE: Duration = Duration::from_millis(20);
const AFTER_A_FAILED_READ: Duration = Duration::from_secs(5);

/// Returns when the next pass is due, if no event starts one sooner.
pub async fn run(shared: Arc<Shared>, bundle: Arc<KnownBundle>) -> Option<Duration> {
    let mailbox = &bundle.mailbox;
    let mut events = mailbox.collect()?;
    let mut state = bundle.take_state();
    if state.is_none() {
        state = start_engine(&shared, &bundle, std::mem::take(&mut events)).await;
    }
    let Some(mut state) = state else {
        mailbox.abandon_pass();
        return Some(AFTER_A_FAILED_READ);
    };

    let host = &BundleHost { shared: &shared, bundle: &bundle, owner_searches: Default::default() };
    let mut running = FuturesUnordered::new();
    loop {
        // To the engine this is a crash, so the actions under way may end unseen. They must not overlap the next ones.
        if bundle.take_eviction() {
            running.count().await;
            mailbox.abandon_pass();
            return Some(Duration::ZERO);
        }
        let (now, started) = (shared.now(), Instant::now());
        for event in events {
            state.engine.on_event(event, now);
        }
        let probes = shared.probes.lock().clone();
        let step = state.engine.step(now, &probes);
        let step_cost = started.elapsed();
        drop(probes);

        for (other, released) in shared.claims.update(bundle.key(), step.claims) {
            shared.bundles.post(&other, Event::Released(Box::new(released)));
        }
        subscribe(&mut state, step.topics, &shared, &bundle);
        for report in step.reports {
            deliver(report, &shared, &bundle);
        }
        for action in step.actions {
            let identity = state.engine.identity().clone();
            running.push(async move { host.perform(action, &identity).await });
        }

        let until_wake = step.wake.map(|wake| shared.until(wake));
        if !running.is_empty() {
            tokio::select! {
                Some(result) = running.next() => state.engine.on_result(result, shared.now()),
                () = mailbox.wait_for_mail() => {}
                () = sleep(until_wake.unwrap_or(Duration::MAX)) => {}
            }
            // A step looks at every object, so in a large bundle one step has to serve for many results.
            let pause_end = Instant::now() + (step_cost * PAUSE_PER_STEP_COST).min(LONGEST_PAUSE);
            while running.len() > MANY_ACTIONS
                && let Ok(Some(result)) = timeout_at(pause_end, running.next()).await
            {
                state.engine.on_result(result, shared.now());
            }
            while let Some(Some(result)) = running.next().now_or_never() {
                state.engine.on_result(result, shared.now());
            }
        } else if mailbox.try_end_pass() {
            bundle.keep_state(state);
            return until_wake;
        }
        events = mailbox.collect()?;
        tokio::task::consume_budget().await;
    }
}

/// Starts from the newest snapshot among the events, or after a panic from the cluster.
async fn start_engine(shared: &Shared, bundle: &KnownBundle, events: Vec<Event>) -> Option<Box<PassState>> {
    let posted = events.into_iter().rev().find_map(|event| match event {
        Event::Bundle(snapshot) | Event::BundleRelisted(snapshot) => Some(*snapshot),
        _ => None,
    });
    let snapshot = match posted {
        Some(snapshot) => snapshot,
        None => {
            let client = shared.client.for_namespace(&bundle.key().namespace);
            let reply = client.send(&Actor::Itself, &Address::of_bundle(bundle.key()), Verb::Get).await;
            Snapshot::parse(&reply.ok()?).ok()?
        }
    };
    let is_trusted = shared.trusted_namespaces.contains(&bundle.key().namespace);
    let (engine, claims) = Engine::start(snapshot, is_trusted, shared.now());
    shared.claims.update(bundle.key(), claims);
    Some(Box::new(PassState { engine, subscriptions: HashMap::new() }))
}

fn subscribe(state: &mut PassState, topics: BTreeSet<Topic>, shared: &Shared, bundle: &KnownBundle) {
    let actor = &state.engine.identity().actor;
    state.subscriptions.retain(|topic, subscription| topics.contains(topic) && subscription.actor() == actor);
    state.subscriptions.shrink_to(topics.len());
    for topic in topics {
        state.subscriptions.entry(topic).or_insert_with_key(|it| shared.topics.subscribe(it, &bundle.mailbox, actor));
    }
}

fn deliver(report: Report, shared: &Shared, bundle: &KnownBundle) {
    match report {
        Report::Notice(notice) => shared.recorder.record(bundle.key(), &bundle.uid, notice),
        Report::ApplyEnded(outcome) => shared.metrics.applied(outcome),
        Report::DriftRepaired(id) => {
            log::repaired_drift(bundle.key(), &id);
            shared.metrics.repaired_drift();
        }
        Report::WebhookProbed(webhook) => {
            Arc::make_mut(&mut shared.probes.lock()).record(bundle.key(), webhook, shared.now());
        }
        Report::WebhookRecovered(webhook) => shared.topics.notify(&Topic::Webhook(webhook)),
        Report::Kinds(kinds) => bundle.watch_only(&kinds),
        Report::ContentBytes(bytes) => shared.settle_memory(bundle.key(), bytes),
        Report::Summary(summary) => bundle.set_summary(summary),
        Report::ClusterRestored => shared.restored.notify_one(),
    }
}
