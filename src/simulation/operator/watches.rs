//! The watches that bundles share, and the events that `operator/watches` makes of what they deliver.

use std::{
    collections::BTreeMap,
    sync::{Arc, Weak},
    time::Duration,
};

use jiff::Timestamp;

use super::watch::{Delivery, Refusals, Selection, Watch};
use crate::{
    actions::Watched,
    engine::{Event, Topic},
    manifest::{Gvk, ObjectId},
    object::live::LiveObject,
    operator::fleet::{Fleet, KeepAlive, KnownBundle},
    protocol::{failure::Failure, request::Address},
    simulation::cluster::{kinds::id_at, model::Model, object::Object, rights::TENANT},
};

/// A bundle that may not trust the watch reads an object that keeps changing only this often.
const REREAD_SPACING: Duration = Duration::from_secs(1);
pub const CAUSE: &str = "the watch is dead";

/// Every watch of one run of the operator. Each runs for as long as a bundle holds it.
pub struct Watches {
    running: BTreeMap<Selection, SharedWatch>,
    pub refusals: Refusals,
}

struct SharedWatch {
    watch: Watch,
    holders: Weak<()>,
    /// For a kind, the objects that have our label.
    cache: BTreeMap<ObjectId, Arc<LiveObject>>,
    /// For a kind, when it last told of a change to each object that was not the tenant's own.
    told_at: BTreeMap<ObjectId, Timestamp>,
}

impl Watches {
    /// The watch on bundles is among them from the start, and nobody holds it.
    pub fn new(model: &Model, refusals: Refusals) -> Self {
        let mut watches = Self { running: BTreeMap::new(), refusals };
        watches.start(Selection::Bundles, model);
        watches
    }

    pub fn start(&mut self, selection: Selection, model: &Model) -> KeepAlive {
        let holder = Arc::new(());
        let watch = Watch::new(selection.clone(), model);
        let shared =
            SharedWatch { watch, holders: Arc::downgrade(&holder), cache: BTreeMap::new(), told_at: BTreeMap::new() };
        self.running.insert(selection, shared);
        holder
    }

    pub fn selections(&self) -> Vec<Selection> {
        self.running.keys().cloned().collect()
    }

    /// Answers `Host::watch`, which waits for the first listing.
    pub fn hold_kind(&mut self, bundle: &KnownBundle, gvk: &Gvk, id: &ObjectId, model: &mut Model) -> Watched {
        let selection = Selection::Kind(gvk.clone());
        if let Some(holder) = self.running.get(&selection).and_then(|shared| shared.holders.upgrade()) {
            bundle.keep_watching(gvk.clone(), holder);
        } else {
            bundle.keep_watching(gvk.clone(), self.start(selection.clone(), model));
            if let Some(Delivery::Listed { .. }) = self.advance(&selection, model) {
                self.running.get_mut(&selection).unwrap().list(gvk, model);
            }
        }
        let shared = &self.running[&selection];
        if shared.watch.has_failed() { Err(CAUSE.into()) } else { Ok(shared.cache.get(id).cloned()) }
    }

    pub fn stop_unheld(&mut self) {
        self.running.retain(|selection, shared| *selection == Selection::Bundles || shared.holders.strong_count() > 0);
    }

    /// Whether someone other than the bundle has changed the object, and the bundle need not have taken that in yet.
    pub fn has_yet_to_tell(&self, bundle: &str, gvk: &Gvk, id: &ObjectId, model: &Model) -> bool {
        let Some(shared) = self.running.get(&Selection::Kind(gvk.clone())) else { return false };
        let is_recent = shared.told_at.get(id).is_some_and(|time| model.now < *time + REREAD_SPACING);
        (bundle == TENANT && is_recent)
            || shared.watch.undelivered(model).iter().any(|change| change.id == *id && change.by != bundle)
    }

    pub fn disturb(&mut self, selection: &Selection, model: &mut Model) {
        self.running.get_mut(selection).unwrap().watch.disturb(model);
        if model.scenario.refuses_watches && model.rng.bool() {
            self.refusals.insert(selection.clone());
        } else {
            self.refusals.remove(selection);
        }
        model.trace(|| format!("disturb {selection:?}, refused: {}", self.refusals.contains(selection)));
    }

    pub fn due(&mut self, model: &Model) -> impl Iterator<Item = (&Selection, Timestamp)> {
        let refusals = &self.refusals;
        self.running.iter_mut().filter_map(move |(key, shared)| Some((key, shared.watch.due_at(model, refusals)?)))
    }

    pub fn advance(&mut self, selection: &Selection, model: &mut Model) -> Option<Delivery> {
        self.running.get_mut(selection)?.watch.advance(model, &self.refusals)
    }

    pub fn fail(&mut self, selection: &Selection, model: &mut Model) -> Option<Delivery> {
        self.running.get_mut(selection)?.watch.fail(model)
    }

    /// Takes in what the watch on a kind has delivered, and tells the bundles.
    pub fn deliver_kind(&mut self, gvk: &Gvk, delivery: &Delivery, model: &Model, fleet: &Fleet) {
        let shared = self.running.get_mut(&Selection::Kind(gvk.clone())).unwrap();
        match *delivery {
            Delivery::Failed => fleet.post_to_watchers(gvk, &Event::WatchFailed(gvk.clone())),
            Delivery::Listed { .. } => {
                shared.list(gvk, model);
                fleet.post_to_watchers(gvk, &Event::Relisted(gvk.clone()));
            }
            Delivery::Change(position) => {
                let change = &model.changes[position];
                if change.by != TENANT {
                    shared.told_at.insert(change.id.clone(), model.now);
                }
                let live = change.object.as_ref().filter(|it| it.is_labelled()).map(|it| summary(&change.id, gvk, it));
                match &live {
                    Some(live) => shared.cache.insert(change.id.clone(), live.clone()),
                    None => shared.cache.remove(&change.id),
                };
                fleet.post_to_claimants(&change.id, gvk, live.as_ref());
            }
        }
    }
}

impl SharedWatch {
    fn list(&mut self, gvk: &Gvk, model: &Model) {
        let listed = model.storage.objects.iter().filter(|(id, it)| id.kind == gvk.kind && it.is_labelled());
        self.cache = listed.map(|(id, object)| (id.clone(), summary(id, gvk, object))).collect();
    }
}

fn summary(id: &ObjectId, gvk: &Gvk, object: &Object) -> Arc<LiveObject> {
    Arc::new(LiveObject::of(id, &object.to_json(id, &gvk.api_version)))
}

pub fn deliver_source(address: &Address, delivery: &Delivery, model: &Model, fleet: &Fleet) {
    let topic = Topic::Source(address.clone());
    let source = match *delivery {
        Delivery::Failed => return fleet.topics.on_watch_failed(&topic, 0, &Failure::no_reply(CAUSE)),
        Delivery::Listed { .. } => {
            fleet.topics.on_listed(&topic, 0);
            model.object(&id_at(address).unwrap())
        }
        Delivery::Change(position) => model.changes[position].object.as_ref(),
    };
    fleet.topics.publish(&topic, Event::Source((address.clone(), source.map(|source| source.version.to_string()))));
}
