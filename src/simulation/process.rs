//! One life of the operator: engines, actions under way, and watches that lag. Dropping it is a crash.

use std::{
    collections::BTreeMap,
    sync::Arc,
    task::{Context, Poll, Waker},
};

use fastrand::Rng;
use futures::{FutureExt, future::LocalBoxFuture};
use jiff::Timestamp;

use super::{
    Shared,
    host::{Cache, ModelHost},
    invariants,
    model::{BUNDLE_NAMESPACE, KINDS},
};
use crate::{
    api::BundleKey,
    converge::perform,
    engine::{Action, Done, Engine, Live, News, Peers, Report, Snapshot, Topic},
    manifest::{Gvk, ObjectId},
};

pub struct Process {
    model: Shared,
    peers: Arc<Peers>,
    cache: Cache,
    members: BTreeMap<String, Member>,
    running: Vec<(String, LocalBoxFuture<'static, Done>)>,
    are_objects_stalled: bool,
    are_bundles_stalled: bool,
}

struct Member {
    uid: Option<String>,
    engine: Engine,
    wake: Option<Timestamp>,
}

enum Move {
    Poll(usize),
    Step(String),
    ObjectEvent,
    BundleEvent,
}

fn gvk(group: &str, kind: &str) -> Gvk {
    Gvk::new(format!("{group}/v1").trim_start_matches('/'), kind)
}

impl Process {
    pub fn start(model: &Shared) -> Self {
        let (peers, cache, members, running) = Default::default();
        let mut process = Self {
            model: model.clone(),
            peers,
            cache,
            members,
            running,
            are_objects_stalled: false,
            are_bundles_stalled: false,
        };
        process.list_objects();
        let mut locked = model.lock();
        locked.bundle_events.clear();
        let bundles: Vec<_> = locked.bundles.keys().map(|name| (name.clone(), locked.bundle_json(name))).collect();
        drop(locked);
        bundles.into_iter().for_each(|(name, json)| process.deliver_bundle(&name, json));
        process
    }

    fn list_objects(&mut self) {
        let mut model = self.model.lock();
        model.object_events.clear();
        let labelled = model.objects.iter().filter(|(_, object)| object.is_labelled());
        *self.cache.lock() =
            labelled.map(|(id, object)| (id.clone(), Arc::new(Live::of(id, &object.to_json(id))))).collect();
    }

    pub fn disturb_watches(&mut self, rng: &mut Rng) {
        match rng.usize(..5) {
            0 => self.are_objects_stalled = true,
            1 => self.are_bundles_stalled = true,
            2 => {
                self.model.lock().trace(|| "watches expire".into());
                self.list_objects();
                KINDS.into_iter().for_each(|(group, kind, _)| self.tell_all(&News::Relisted(gvk(group, kind))));
            }
            _ => self.restore_watches(),
        }
    }

    pub fn restore_watches(&mut self) {
        (self.are_objects_stalled, self.are_bundles_stalled) = (false, false);
    }

    pub fn next_wake(&self) -> Option<Timestamp> {
        self.members.values().filter_map(|member| member.wake).min()
    }

    /// Does one of the things that could happen next. Returns false if only time can pass.
    pub fn advance(&mut self, rng: &mut Rng) -> bool {
        let model = self.model.lock();
        let mut moves: Vec<_> = (0..self.running.len()).map(Move::Poll).collect();
        let due = self.members.iter().filter(|(_, member)| member.wake.is_some_and(|wake| wake <= model.now));
        moves.extend(due.map(|(name, _)| Move::Step(name.clone())));
        moves.extend((!model.object_events.is_empty() && !self.are_objects_stalled).then_some(Move::ObjectEvent));
        moves.extend((!model.bundle_events.is_empty() && !self.are_bundles_stalled).then_some(Move::BundleEvent));
        drop(model);
        match rng.choice(moves) {
            None => return false,
            Some(Move::Poll(index)) => self.poll(index),
            Some(Move::Step(name)) => self.step(&name),
            Some(Move::ObjectEvent) => self.deliver_object(),
            Some(Move::BundleEvent) => {
                let (name, json) = self.model.lock().bundle_events.pop_front().unwrap();
                self.deliver_bundle(&name, json);
            }
        }
        true
    }

    fn poll(&mut self, index: usize) {
        let Poll::Ready(done) = self.running[index].1.poll_unpin(&mut Context::from_waker(Waker::noop())) else {
            return;
        };
        let (name, _) = self.running.swap_remove(index);
        let (member, now) = (self.members.get_mut(&name).unwrap(), self.model.lock().now);
        member.engine.finish(done, now);
        member.wake = Some(now);
    }

    fn step(&mut self, name: &str) {
        let (member, now) = (self.members.get_mut(name).unwrap(), self.model.lock().now);
        let step = member.engine.step(now);
        member.wake = step.wake;
        for action in step.actions {
            if let Action::Save { status, uid, .. } = &action {
                invariants::status_is_true(&self.model.lock(), name, uid, status);
            }
            let identity = member.engine.identity().clone();
            let host = ModelHost {
                key: identity.key.clone(),
                model: self.model.clone(),
                cache: self.cache.clone(),
                peers: self.peers.clone(),
            };
            self.running.push((name.into(), async move { perform(action, &identity, &host).await }.boxed_local()));
        }
        for report in step.reports {
            match report {
                Report::Recovered(webhook) => self.tell_all(&News::Stirred(Topic::Webhook(webhook))),
                Report::Event { reason, message, .. } => {
                    self.model.lock().trace(|| format!("{name} says {reason}: {message}"))
                }
                _ => {}
            }
        }
    }

    fn tell(&mut self, name: &str, news: News) {
        let (member, now) = (self.members.get_mut(name).unwrap(), self.model.lock().now);
        member.engine.hear(news, now);
        member.wake = Some(now);
    }

    fn tell_all(&mut self, news: &News) {
        self.members.keys().cloned().collect::<Vec<_>>().iter().for_each(|name| self.tell(name, news.clone()));
    }

    fn deliver_object(&mut self) {
        let (id, object, _): (ObjectId, _, _) = self.model.lock().object_events.pop_front().unwrap();
        let live = object.map(|object| Arc::new(Live::of(&id, &object.to_json(&id))));
        self.model.lock().trace(|| format!("watch delivers {id} at {:?}", live.as_ref().map(|live| live.version)));
        self.cache.lock().remove(&id);
        self.cache.lock().extend(live.clone().map(|live| (id.clone(), live)));
        for claimant in self.peers.claimants(&id) {
            self.tell(
                &claimant.claims.identity.key.name,
                News::Object(id.clone(), gvk(&id.group, &id.kind), live.clone()),
            );
        }
    }

    fn deliver_bundle(&mut self, name: &str, json: Option<Vec<u8>>) {
        let key = BundleKey::new(BUNDLE_NAMESPACE, name);
        let snapshot = json.map(|json| Snapshot::parse(&json).unwrap());
        let uid = snapshot.as_ref().and_then(|snapshot| snapshot.bundle.metadata.uid.clone());
        if self.members.get(name).is_some_and(|member| member.uid != uid) {
            self.members.remove(name);
            self.running.retain(|(owner, _)| owner != name);
            self.peers.forget(&key);
        }
        if let Some(snapshot) = snapshot {
            self.peers.noticed(&key, snapshot.bundle.generation(), snapshot.version);
            self.peers.watched_up_to(snapshot.version);
            let now = self.model.lock().now;
            let start =
                || Member { uid, engine: Engine::new(snapshot.clone(), true, self.peers.clone(), now), wake: None };
            self.members.entry(name.into()).or_insert_with(start);
            self.tell(name, News::Bundle(Box::new(snapshot)));
        }
        self.tell_all(&News::Stirred(Topic::Bundle(key)));
    }
}
