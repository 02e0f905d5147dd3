//! Every object that the bundle wants, or has to remove.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use jiff::Timestamp;
use serde_json::Value;

use super::{
    hooks::{content_record, phase_under_way},
    record::Record,
    tracked::TrackedObject,
};
use crate::{
    api::{BundleStatus, ContentRecord, KeptChild, State, reason},
    claims::{Claims, Released},
    engine::{current_bundle::CurrentBundle, interface::PlannedObject},
    manifest::{Gvk, ObjectId},
    migrate,
    plan::{Candidates, Facts, HookPhase, Node, Plan, runs_to_an_end},
    util::digest::Hash,
};

/// The bundle's objects, and the last usable plan.
///
/// The wanted objects come first, each at the position that it has in the plan.
#[derive(Debug, Default)]
pub struct Inventory {
    plan: Arc<Plan>,
    objects: Vec<TrackedObject>,
    positions: HashMap<ObjectId, usize>,
}

impl Inventory {
    pub fn plan(&self) -> &Arc<Plan> {
        &self.plan
    }

    pub fn all(&self) -> &[TrackedObject] {
        &self.objects
    }

    pub fn all_mut(&mut self) -> &mut [TrackedObject] {
        &mut self.objects
    }

    pub fn wanted(&self) -> &[TrackedObject] {
        &self.objects[..self.plan.nodes.len()]
    }

    pub fn wanted_mut(&mut self) -> &mut [TrackedObject] {
        &mut self.objects[..self.plan.nodes.len()]
    }

    /// The objects that are leaving, or that no plan has accounted for yet.
    pub fn unwanted(&self) -> &[TrackedObject] {
        &self.objects[self.plan.nodes.len()..]
    }

    /// The same objects as `unwanted`, each with its position.
    pub fn unwanted_mut(&mut self) -> impl Iterator<Item = (usize, &mut TrackedObject)> {
        self.objects.iter_mut().enumerate().skip(self.plan.nodes.len())
    }

    pub fn contains(&self, id: &ObjectId) -> bool {
        self.positions.contains_key(id)
    }

    pub fn get(&self, id: &ObjectId) -> Option<&TrackedObject> {
        self.objects.get(*self.positions.get(id)?)
    }

    pub fn of_kind_mut(&mut self, gvk: &Gvk) -> impl Iterator<Item = &mut TrackedObject> {
        self.objects.iter_mut().filter(move |object| object.gvk() == gvk)
    }

    pub fn get_mut(&mut self, id: &ObjectId) -> Option<&mut TrackedObject> {
        self.objects.get_mut(*self.positions.get(id)?)
    }

    /// A hook that goes first may need what is leaving, and one that goes last may wait for it to be gone.
    pub fn allows_prunes(&self, manager: Hash) -> bool {
        phase_under_way(self, manager).is_none_or(|phase| phase > HookPhase::Main)
    }

    /// A hook may migrate data, so none runs while some of that is missing. Returns an object that this one waits for.
    pub fn missing_data_for(&self, node: &Node) -> Option<&ObjectId> {
        if node.hook.is_none() || !runs_to_an_end(&node.id) {
            return None;
        }
        // The hook may be what mends a read that fails.
        let is_readable = |object: &TrackedObject| object.failure().is_none_or(|it| it.reason == reason::LOST);
        self.wanted().iter().find(|object| object.may_lack_its_data() && is_readable(object)).map(TrackedObject::id)
    }

    /// The content that any new one follows on.
    pub fn earlier(&self, stored: &BundleStatus, manager: Hash) -> Option<ContentRecord> {
        let mut earlier = migrate::content_record(stored);
        // Nothing is applied before its content is in status, but status lags behind the hooks.
        if let Some(content) = &mut earlier
            && content.stamp() == self.plan.content.stamp()
        {
            *content = content_record(self, stored, manager);
        }
        earlier
    }

    /// Adds to `known` what the next plan is told of the bundle's objects so far.
    pub fn facts(&self, known: Facts, stored: &BundleStatus, manager: Hash) -> Facts {
        let earlier = self.earlier(stored, manager);
        let applied = self.objects.iter().filter(|object| object.record().uid.is_some());
        // A second plan must not get another salt while the first one is still on its way into status.
        let new_salt = self.plan.content.salt.clone().unwrap_or_default();
        let applied_scopes = Facts::from_applied(applied.map(TrackedObject::id)).applied_scopes;
        // An object that has been released comes back if the status write that drops it fails.
        let mut leaving = self.ids(false);
        let stored_as_leaving = stored.objects.iter().filter(|entry| entry.state == State::Deleting);
        leaving.extend(stored_as_leaving.map(ObjectId::from).filter(|id| !self.contains(id)));
        let unrecorded = migrate::unrecorded(stored);
        Facts { earlier, unrecorded, applied_scopes, wanted: self.ids(true), leaving, new_salt, ..known }
    }

    fn ids(&self, is_wanted: bool) -> Vec<ObjectId> {
        let objects = self.objects.iter().filter(|object| object.life().is_claimed_as_wanted() == is_wanted);
        objects.map(|object| object.id().clone()).collect()
    }

    /// Without `is_plan_usable`, the plan is from before the content became unusable, and others must not rely on it.
    pub fn claims(&self, bundle: &CurrentBundle, is_plan_usable: bool) -> Claims {
        Claims {
            identity: bundle.identity().clone(),
            plan: is_plan_usable.then(|| self.plan.clone()),
            wanted: self.ids(true),
            leaving: self.ids(false),
            is_deleting: bundle.is_deleting(),
            depends_on: bundle.resource().dependencies(),
        }
    }

    /// Lines the objects up with a new plan. Those that it does not want start to leave.
    pub fn take_plan(&mut self, plan: Arc<Plan>, now: Timestamp) {
        let mut earlier: Vec<_> = std::mem::take(&mut self.objects).into_iter().map(Some).collect();
        self.objects.reserve_exact(plan.nodes.len());
        for planned in PlannedObject::all_of(&plan) {
            let node = planned.node();
            let known = self.positions.get(&node.id).and_then(|&position| earlier[position].take());
            let mut object = known
                .unwrap_or_else(|| TrackedObject::new(node.id.clone(), node.manifest.gvk.clone(), Record::default()));
            object.want(planned, now);
            self.objects.push(object);
        }
        // Until its kind was served, a cluster-scoped object was listed in a namespace, where it cannot exist.
        let is_phantom = |object: &TrackedObject| {
            let id = object.id();
            object.record().uid.is_none() && plan.node(&ObjectId::new(&id.group, &id.kind, "", &id.name)).is_some()
        };
        for mut object in earlier.into_iter().flatten().filter(|object| object.may_exist() && !is_phantom(object)) {
            object.leave(now);
            // The bundle still lists it, and only no longer applies it.
            if plan.skipped.iter().any(|skipped| skipped.id == *object.id()) {
                object.keep();
            }
            self.objects.push(object);
        }
        self.plan = plan;
        self.positions = self.objects.iter().enumerate().map(|(position, it)| (it.id().clone(), position)).collect();
    }

    /// Keeps what a plan that is never going to be applied keeps or skips. Nothing loses its protection.
    pub fn keep_as_planned(&mut self, plan: &Plan) {
        let skipped: HashSet<_> = plan.skipped.iter().map(|it| &it.id).filter(|id| plan.node(id).is_none()).collect();
        for object in &mut self.objects {
            let (id, adopted) = (object.id(), object.record().adopted);
            if skipped.contains(id) || plan.node(id).is_some_and(|node| node.options.keeps(id, adopted)) {
                object.keep();
            }
        }
    }

    /// Takes in a status that was read from the cluster. It may be an earlier operator's, or our own from a write
    /// whose reply has not come yet. Returns whether it listed any object that was not known.
    pub fn take_stored(&mut self, status: &BundleStatus, is_plan_usable: bool, now: Timestamp) -> bool {
        let known = self.objects.len();
        for object in &mut self.objects {
            object.on_stored(None);
        }
        for entry in status.objects.iter().filter(|entry| entry.state != State::Skipped) {
            let position = *self.positions.entry(entry.into()).or_insert(self.objects.len());
            if position == self.objects.len() {
                let gvk = Gvk::new(&entry.api_version, &entry.kind);
                let mut object = TrackedObject::new(entry.into(), gvk, Record::from_entry(entry));
                if is_plan_usable || entry.state == State::Deleting {
                    object.leave(now);
                }
                self.objects.push(object);
            }
            self.objects[position].on_stored(Some(entry));
        }
        self.objects.len() > known
    }

    /// After a restart, drift that was reported stays so until each object has been looked at.
    pub fn take_stored_drift(&mut self, status: &BundleStatus) {
        for entry in &status.objects {
            let has_drifted = entry.state == State::Pending && entry.reason.as_deref() == Some(reason::DRIFTED);
            if has_drifted && let Some(object) = self.get_mut(&entry.into()) {
                object.on_stored_drift(entry);
            }
        }
    }

    /// What the first plan of a restored bundle finds missing may only be restored later.
    pub fn expect_restore(&mut self, bundle: &CurrentBundle, stored: &BundleStatus) {
        if bundle.resource().has_just_been_restored(stored) {
            for object in self.wanted_mut() {
                object.expect_restore();
            }
        }
    }

    /// Lets the objects be created that status reports as lost, or as not restored yet.
    pub fn accept_losses(&mut self, stored: &BundleStatus) {
        for entry in &stored.objects {
            if (entry.state == State::Failed || entry.awaits_restore)
                && let Some(object) = self.get_mut(&entry.into())
            {
                object.accept_loss();
            }
        }
    }

    /// Drops an object that has been removed. Nothing happens unless it is leaving.
    pub fn remove(&mut self, id: &ObjectId) -> Option<TrackedObject> {
        let position = *self.positions.get(id)?;
        self.objects[position].life().leaving()?;
        self.positions.remove(id);
        let removed = self.objects.swap_remove(position);
        if let Some(moved) = self.objects.get(position) {
            self.positions.insert(moved.id().clone(), position);
        }
        Some(removed)
    }

    /// Drops a leaving object that is a wanted one under another name, as happens when two API groups serve one kind.
    pub fn drop_aliases(&mut self) {
        // A preview records no UID for a new object, but has read it. Some aggregated APIs give their objects no UID.
        let wanted: HashSet<_> = self
            .wanted()
            .iter()
            .filter_map(|object| object.record().uid.as_deref().or(object.live().map(|live| &*live.uid)))
            .filter(|uid| !uid.is_empty())
            .collect();
        let is_alias = |object: &&TrackedObject| object.record().uid.as_deref().is_some_and(|uid| wanted.contains(uid));
        let aliases: Vec<_> = self.unwanted().iter().filter(is_alias).map(|object| object.id().clone()).collect();
        for alias in &aliases {
            self.remove(alias);
        }
    }

    /// Whether a leaving object could be what makes the API server refuse a wanted one.
    pub fn may_be_in_the_way(&self, leaving: &ObjectId) -> bool {
        self.wanted().iter().any(|object| {
            let Some(failure) = object.failure() else { return false };
            failure.clash.is_some_and(|clash| clash.may_come_from(leaving, object.id(), &failure.message))
        })
    }

    /// Tells a released object's Namespace, CRD and owners that deleting them would delete it too.
    pub fn note_released(&mut self, released: &Released) {
        for object in &mut self.objects {
            let is_owner = object.uid_as_owner().is_some_and(|uid| released.owner_uids.iter().any(|it| **it == *uid));
            if is_owner || released.is_in(object.id()) {
                object.add_kept_child(&released.child);
            }
        }
    }

    /// An object that the guards have spared goes on working, so what it refers to stays too, whenever that leaves.
    pub fn note_spared(&mut self, spared: &KeptChild, live: &Value) {
        let listed = Candidates::of(self.objects.iter().map(TrackedObject::id));
        let needed: Vec<_> = listed.referred_to(&spared.into(), live).into_iter().cloned().collect();
        for id in &needed {
            if let Some(object) = self.get_mut(id) {
                object.add_kept_child(spared);
            }
        }
    }

    /// Tells the owners of an object that was left to another bundle. That one's claim protects its Namespace and CRD.
    pub fn note_left_to_another(&mut self, left: &TrackedObject) {
        add_to_owners(left, &mut self.objects);
    }

    /// Does what `note_released` does for another bundle's object. Its name goes into status, so merely listing a
    /// Namespace is not enough.
    pub fn note_released_elsewhere(&mut self, released: &Released) {
        for parent in self.objects.iter_mut().filter(|it| it.record().uid.is_some() && released.is_in(it.id())) {
            parent.add_kept_child(&released.child);
        }
    }

    /// Tells each leaving object which wanted ones name it as their owner.
    pub fn note_wanted_dependents(&mut self) {
        let (wanted, unwanted) = self.objects.split_at_mut(self.plan.nodes.len());
        for dependent in wanted {
            add_to_owners(dependent, unwanted);
        }
    }
}

fn add_to_owners(dependent: &TrackedObject, objects: &mut [TrackedObject]) {
    for uid in dependent.owners().uids() {
        if let Some(owner) = objects.iter_mut().find(|it| it.uid_as_owner() == Some(uid)) {
            owner.add_kept_child(&dependent.id().to_kept_child(dependent.gvk()));
        }
    }
}
