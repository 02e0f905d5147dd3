//! What the model cluster stores, and the changes that its watches deliver.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::json;

use super::{
    bundle::Bundle,
    kinds::{BUNDLE_NAMESPACE, WIDGET_CRD, WIDGET_GROUP, is_inside, is_pod, is_workload},
    object::Object,
    rights::{Access, Rights},
};
use crate::{
    manifest::{ObjectId, group_of},
    protocol::request::{Actor, Propagation},
    simulation::{cluster::past::Past, reach::Goal, scenario::Scenario},
};

/// Resource versions are this far apart, so that those after a restore can differ from all that were lost.
const VERSION_STEP: u64 = 10;

pub type SharedModel = Arc<Mutex<Model>>;

/// The whole cluster, and the simulated time.
pub struct Model {
    pub scenario: Scenario,
    pub now: Timestamp,
    pub rng: fastrand::Rng,
    pub storage: Storage,
    pub changes: Vec<Change>,
    pub bundle_changes: Vec<BundleChange>,
    pub rights: Rights,
    pub loses_requests: bool,
    pub is_webhook_down: bool,
    /// The pods of one variant fail.
    pub is_release_broken: bool,
    /// What the operator has for content when it next starts, if that may be too little.
    pub memory_budget: Option<usize>,
    /// The API version that the Widget CRD has stopped serving.
    pub unserved: Option<&'static str>,
    /// The last time at which the operator was down, or a request of its was lost.
    pub last_outage: Timestamp,
    /// Until then the API server is starting, and every dry run gets an answer that the operator doubts.
    pub warm_up_ends: Option<Timestamp>,
    pub restores: u64,
    /// The operator has not been able to list the bundles since the last restore.
    pub is_restore_unseen: bool,
    pub reached: RefCell<BTreeSet<Goal>>,
    last_uid: u64,
    is_traced: bool,
}

/// All that a restore turns back.
#[derive(Clone, Default)]
pub struct Storage {
    pub version: u64,
    pub objects: BTreeMap<ObjectId, Object>,
    pub bundles: BTreeMap<String, Bundle>,
    pub past: Past,
}

/// One write to an object.
pub struct Change {
    pub id: ObjectId,
    pub version: u64,
    pub by: String,
    /// It had our label before or has it now, so the watch on its kind tells of this.
    pub is_selected: bool,
    pub object: Option<Object>,
}

/// One write to a bundle.
#[derive(Clone)]
pub struct BundleChange {
    pub name: String,
    pub version: u64,
    pub json: Option<Vec<u8>>,
}

impl Model {
    pub fn new(scenario: Scenario, rng: fastrand::Rng, is_traced: bool) -> Self {
        let mut model = Self {
            is_release_broken: scenario.has_bad_release,
            memory_budget: scenario.memory_budget,
            scenario,
            now: Timestamp::UNIX_EPOCH,
            rng,
            storage: Storage::default(),
            changes: Vec::new(),
            bundle_changes: Vec::new(),
            rights: Rights::default(),
            loses_requests: true,
            is_webhook_down: false,
            unserved: None,
            last_outage: Timestamp::UNIX_EPOCH,
            warm_up_ends: None,
            restores: 0,
            is_restore_unseen: false,
            reached: RefCell::default(),
            last_uid: 0,
            is_traced,
        };
        model.trace(|| format!("{:?}", model.scenario));
        model.store(&ObjectId::of_namespace(BUNDLE_NAMESPACE), Some(Object::default()), "admin");
        let crd = ObjectId::of_crd(WIDGET_CRD);
        if !model.scenario.members.contains_key(&crd) {
            model.store(&crd, Some(Object { is_ready: true, ..Object::default() }), "admin");
        }
        model
    }

    pub fn trace(&self, line: impl FnOnce() -> String) {
        if self.is_traced {
            println!("{:9.3} {}", self.now.as_duration().as_secs_f64(), line());
        }
    }

    pub fn reach(&self, goal: Goal) {
        self.reached.borrow_mut().insert(goal);
    }

    pub fn describe(&self) -> String {
        let bundle =
            |(name, bundle): (&String, &Bundle)| format!("{name}: {}\n  {}\n", bundle.spec, json!(bundle.status));
        let object = |(id, object): (&ObjectId, &Object)| format!("{id}: {object:?}\n");
        self.storage.bundles.iter().map(bundle).chain(self.storage.objects.iter().map(object)).collect()
    }

    pub fn object(&self, id: &ObjectId) -> Option<&Object> {
        self.storage.objects.get(id)
    }

    pub fn bundle(&self, name: &str) -> Option<&Bundle> {
        self.storage.bundles.get(name)
    }

    pub fn allows(&self, actor: &Actor, needed: Access, id: &ObjectId) -> bool {
        let is_bound = !self.scenario.has_own_rights() || self.storage.objects.keys().any(ObjectId::is_role_binding);
        (is_bound || *actor == Actor::Itself) && self.rights.allow(actor, needed, id)
    }

    pub fn serves(&self, api_version: &str) -> bool {
        let is_established = || self.object(&ObjectId::of_crd(WIDGET_CRD)).is_some_and(|crd| crd.is_ready);
        group_of(api_version) != WIDGET_GROUP || (is_established() && self.unserved != Some(api_version))
    }

    /// The objects that go because this one does, not counting those that go because they do.
    pub fn children(&self, id: &ObjectId) -> impl Iterator<Item = (&ObjectId, &Object)> {
        let uid = self.object(id).map(|object| object.uid);
        let objects = self.storage.objects.iter();
        objects.filter(move |(other, object)| is_inside(other, id) || (uid.is_some() && object.owner == uid))
    }

    pub fn next_uid(&mut self) -> u64 {
        self.last_uid += 1;
        self.last_uid
    }

    fn next_version(&mut self) -> u64 {
        self.storage.version = (self.storage.version / VERSION_STEP + 1) * VERSION_STEP + self.restores;
        self.storage.version
    }

    /// Writes or removes an object, and tells the watches. A write that changes nothing is no write.
    pub fn store(&mut self, id: &ObjectId, object: Option<Object>, by: &str) {
        if self.object(id) != object.as_ref() {
            self.store_anyway(id, object, by);
        }
    }

    pub fn store_anyway(&mut self, id: &ObjectId, mut object: Option<Object>, by: &str) {
        let before = self.storage.objects.remove(id);
        let version = self.next_version();
        if let Some(object) = &mut object {
            object.version = version;
            if object.uid == 0 {
                object.uid = self.next_uid();
            }
            let follows_data = &*id.group == WIDGET_GROUP || is_workload(id);
            if follows_data && before.as_ref().is_none_or(|before| !before.data().eq(object.data())) {
                object.is_ready = false;
            }
            self.storage.objects.insert(id.clone(), object.clone());
        }
        self.trace(|| format!("  {by} makes {id} {object:?}"));
        let is_selected = before.iter().chain(&object).any(Object::is_labelled);
        self.changes.push(Change { id: id.clone(), version, by: by.into(), is_selected, object });
    }

    /// An object that cannot go at once is left to the controllers.
    pub fn delete(&mut self, id: &ObjectId, propagation: Propagation, by: &str) {
        let Some(object) = self.object(id).filter(|object| object.deletion.is_none()).cloned() else { return };
        // The garbage collector's part, for what the model does not keep as an object.
        if id.is_stateful_set() && propagation != Propagation::Orphan {
            self.storage.past.set_copies.clear();
        }
        let is_held = object.has_finalizer
            || propagation != Propagation::Background
            || id.is_namespace()
            || id.is_crd()
            || (is_pod(id) && !object.is_ready);
        self.store(id, is_held.then_some(Object { deletion: Some(propagation), ..object }), by);
    }

    /// Tells the watch that the bundle has been written to, and returns its new resource version.
    pub fn bundle_changed(&mut self, name: &str) -> u64 {
        let version = self.next_version();
        let bundle = self.storage.bundles.get_mut(name).unwrap();
        bundle.version = version;
        if bundle.is_deleting && bundle.finalizers.is_empty() {
            self.storage.bundles.remove(name);
        }
        let json = self.bundle(name).map(|bundle| bundle.to_json(name));
        self.bundle_changes.push(BundleChange { name: name.into(), version, json });
        version
    }

    pub fn bundles_were_listed(&mut self) {
        if std::mem::take(&mut self.is_restore_unseen) {
            self.last_outage = self.now;
        }
    }

    /// Returns what was stored until now.
    pub fn restore(&mut self, backup: Storage) -> Storage {
        self.trace(|| format!("restore to version {}", backup.version));
        self.restores += 1;
        self.is_restore_unseen = true;
        let lost = std::mem::replace(&mut self.storage, backup);
        // No watch delivers these. They are recorded as changes that the operator cannot know of until it lists again.
        let ids: BTreeSet<_> = lost.objects.keys().chain(self.storage.objects.keys()).cloned().collect();
        for id in ids {
            self.changes.push(Change { id, version: 0, by: "restore".into(), is_selected: false, object: None });
        }
        lost
    }
}
