//! Moves objects between wanted, idle and leaving. `docs/development/architecture.md` has the diagram.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use jiff::Timestamp;

use super::{
    record::{Record, SKIPPED},
    tracked::Tracked,
};
use crate::{
    api::{BundleStatus, ContentRecord, State},
    engine::{interface::PlannedObject, leaving::object::LeavingObject, wanted::object::WantedObject},
    manifest::{Gvk, ObjectId},
    migrate,
    object::live::LiveObject,
    plan::{Node, Plan},
};

/// The bundle's objects, and the last usable plan. Each object has an entry in status, and that entry is a claim.
#[derive(Debug, Default)]
pub struct Ledger {
    plan: Arc<Plan>,
    /// Each is at the position that it has in the plan.
    wanted: Vec<WantedObject>,
    idle: BTreeMap<ObjectId, IdleObject>,
    leaving: BTreeMap<ObjectId, LeavingObject>,
    have_kinds_changed: bool,
}

/// An object that the bundle names, and leaves alone. It keeps its record.
#[derive(Debug)]
pub struct IdleObject {
    pub tracked: Tracked,
    pub why: Idleness,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Idleness {
    Skipped,
    /// It is stored, and usable content has yet to say whether it is wanted.
    Unplanned,
    /// Only content that lacks a value names it.
    Drafted,
}

pub fn listed_as_leaving(status: &BundleStatus) -> impl Iterator<Item = ObjectId> {
    status.objects.iter().filter(|entry| entry.state == State::Deleting).map(ObjectId::from)
}

impl Ledger {
    pub fn plan(&self) -> &Arc<Plan> {
        &self.plan
    }

    pub fn len(&self) -> usize {
        self.wanted.len() + self.idle.len() + self.leaving.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn wanted(&self) -> &[WantedObject] {
        &self.wanted
    }

    pub fn wanted_mut(&mut self) -> &mut [WantedObject] {
        &mut self.wanted
    }

    pub fn idle(&self) -> impl Iterator<Item = &IdleObject> {
        self.idle.values()
    }

    pub fn leaving(&self) -> impl ExactSizeIterator<Item = &LeavingObject> + Clone {
        self.leaving.values()
    }

    pub fn leaving_mut(&mut self) -> impl Iterator<Item = &mut LeavingObject> {
        self.leaving.values_mut()
    }

    /// The wanted and the idle objects.
    pub fn named(&self) -> impl Iterator<Item = &Tracked> {
        self.wanted.iter().map(|it| &it.tracked).chain(self.idle().map(|it| &it.tracked))
    }

    pub fn all(&self) -> impl Iterator<Item = &Tracked> {
        self.named().chain(self.leaving().map(|it| &it.tracked))
    }

    pub fn all_mut(&mut self) -> impl Iterator<Item = &mut Tracked> {
        let wanted = self.wanted.iter_mut().map(|it| &mut it.tracked);
        let idle = self.idle.values_mut().map(|it| &mut it.tracked);
        wanted.chain(idle).chain(self.leaving.values_mut().map(|it| &mut it.tracked))
    }

    pub fn get(&self, id: &ObjectId) -> Option<&Tracked> {
        (self.get_wanted(id).map(|it| &it.tracked))
            .or_else(|| self.idle.get(id).map(|it| &it.tracked))
            .or_else(|| self.leaving.get(id).map(|it| &it.tracked))
    }

    pub fn get_mut(&mut self, id: &ObjectId) -> Option<&mut Tracked> {
        (self.plan.position(id).map(|position| &mut self.wanted[position].tracked))
            .or_else(|| self.idle.get_mut(id).map(|it| &mut it.tracked))
            .or_else(|| self.leaving.get_mut(id).map(|it| &mut it.tracked))
    }

    pub fn get_wanted(&self, id: &ObjectId) -> Option<&WantedObject> {
        self.wanted.get(self.plan.position(id)?)
    }

    pub fn get_wanted_mut(&mut self, id: &ObjectId) -> Option<&mut WantedObject> {
        self.wanted.get_mut(self.plan.position(id)?)
    }

    pub fn get_leaving(&self, id: &ObjectId) -> Option<&LeavingObject> {
        self.leaving.get(id)
    }

    pub fn get_leaving_mut(&mut self, id: &ObjectId) -> Option<&mut LeavingObject> {
        self.leaving.get_mut(id)
    }

    /// Drops a leaving object that has been removed.
    pub fn remove(&mut self, id: &ObjectId) -> Option<Tracked> {
        self.have_kinds_changed = true;
        self.leaving.remove(id).map(|object| object.tracked)
    }

    /// The kinds whose watches the bundle needs, if they may have changed. One answer serves for many removals.
    pub fn take_changed_kinds(&mut self) -> Option<BTreeSet<Gvk>> {
        if !self.have_kinds_changed || self.leaving().any(|object| object.tracked.task.is_some()) {
            return None;
        }
        self.have_kinds_changed = false;
        let watched = self.wanted.iter().map(|it| &it.tracked).chain(self.leaving().map(|it| &it.tracked));
        Some(watched.map(|it| it.gvk.clone()).collect())
    }

    /// Lines the objects up with a new plan. Those that it does not name start to leave.
    pub fn take_plan(&mut self, plan: Arc<Plan>, now: Timestamp) {
        let mut earlier: HashMap<_, _> = self.wanted.drain(..).map(|it| (it.tracked.id.clone(), it)).collect();
        self.wanted = Vec::with_capacity(plan.nodes.len());
        for planned in PlannedObject::all_of(&plan) {
            let id = &planned.node().id;
            let object = if let Some(object) = earlier.remove(id) {
                object.replanned(planned, now)
            } else {
                // A lagging watch may not show what the bundle has done to it meanwhile, such as removing it.
                let may_have_changed =
                    self.leaving.contains_key(id) || self.idle.get(id).is_some_and(|it| it.why != Idleness::Unplanned);
                WantedObject::new(self.take_unwanted(planned.node()), planned, may_have_changed, now)
            };
            self.wanted.push(object);
        }
        for (id, object) in earlier {
            self.idle.insert(id, IdleObject { tracked: object.tracked, why: Idleness::Unplanned });
        }
        let mut skipped = BTreeMap::new();
        for node in &plan.skipped {
            let mut tracked = self.take_unwanted(node);
            tracked.record.keep_as_planned(node);
            tracked.record.is_over_limit = false;
            tracked.failure = None;
            skipped.insert(node.id.clone(), IdleObject { tracked, why: Idleness::Skipped });
        }
        for (id, unnamed) in std::mem::replace(&mut self.idle, skipped) {
            self.leaving.insert(id, LeavingObject::new(unnamed.tracked, now));
        }
        self.leaving.retain(|id, LeavingObject { tracked, .. }| {
            // Until its kind was served, a cluster-scoped object was listed in a namespace, where it cannot exist.
            let is_phantom =
                tracked.record.uid.is_none() && plan.node(&ObjectId::new(&id.group, &id.kind, "", &id.name)).is_some();
            tracked.may_exist() && !is_phantom
        });
        self.plan = plan;
        self.have_kinds_changed = true;
    }

    /// Until the first plan comes, one with no objects stands for this content.
    pub fn recall_content(&mut self, content: ContentRecord) {
        let mut plan = Plan::default();
        plan.content = content;
        self.plan = plan.into();
    }

    /// Gives an entry to each object of content that lacks a value, so that no bundle deletes it meanwhile.
    pub fn take_draft(&mut self, draft: &Plan, now: Timestamp) {
        for (id, object) in self.idle.extract_if(.., |_, object| object.why == Idleness::Drafted) {
            self.leaving.insert(id, LeavingObject::new(object.tracked, now));
        }
        for node in draft.named().filter(|node| node.has_its_final_name()) {
            if self.plan.position(&node.id).is_none() && !self.idle.contains_key(&node.id) {
                let tracked = self.take_unwanted(node);
                self.idle.insert(node.id.clone(), IdleObject { tracked, why: Idleness::Drafted });
            }
        }
        self.keep_as_planned(draft);
    }

    fn take_unwanted(&mut self, node: &Node) -> Tracked {
        (self.idle.remove(&node.id).map(|object| object.tracked)).or_else(|| self.remove(&node.id)).unwrap_or_else(
            || {
                let is_new = node.is_server && node.hook.is_none();
                let record = Record { is_new, is_patch: node.manifest.is_patch, ..Record::default() };
                Tracked::new(node.id.clone(), node.manifest.gvk.clone(), record)
            },
        )
    }

    /// Keeps what a plan that is not being applied keeps or skips. Nothing loses its protection.
    pub fn keep_as_planned(&mut self, plan: &Plan) {
        for node in plan.named() {
            if let Some(object) = self.get_mut(&node.id) {
                object.record.keep_as_planned(node);
            }
        }
    }

    /// Takes in a status that was read from the cluster. It may be an earlier operator's, or our own from a write
    /// whose reply has not come yet.
    pub fn take_stored(&mut self, status: &BundleStatus, is_plan_usable: bool, now: Timestamp) {
        for object in self.all_mut() {
            object.write_ahead.on_stored(None, &object.record);
        }
        for (entry, step) in status.objects.iter().zip(migrate::steps(status)) {
            let id = ObjectId::from(entry);
            if let Some(known) = self.get_mut(&id) {
                known.write_ahead.on_stored(Some(entry), &known.record);
                continue;
            }
            let gvk = Gvk::new(&entry.api_version, &entry.kind);
            let mut tracked = Tracked::new(id.clone(), gvk, Record::from_entry(entry));
            tracked.write_ahead.on_stored(Some(entry), &tracked.record);
            tracked.was_tried = !entry.is_only_skipped();
            tracked.record.place.step = step;
            tracked.record.kept_because = (entry.state == State::Skipped).then_some(SKIPPED);
            if is_plan_usable || entry.state == State::Deleting {
                self.leaving.insert(id, LeavingObject::new(tracked, now));
            } else {
                let why = if entry.state == State::Skipped { Idleness::Skipped } else { Idleness::Unplanned };
                self.idle.insert(id, IdleObject { tracked, why });
            }
        }
    }

    /// Versions of the bundle that were never seen may have brought an object back and dropped it again. So its grace
    /// starts anew, unless its removal has been announced and `stored` still has it as leaving.
    pub fn restart_graces(&mut self, stored: &BundleStatus, now: Timestamp) {
        if self.leaving.is_empty() {
            return;
        }
        let deleting: HashSet<_> = listed_as_leaving(stored).collect();
        for object in self.leaving_mut().filter(|it| it.barrier().is_none() || !deleting.contains(&it.tracked.id)) {
            object.restart_grace(now);
        }
    }

    /// What the first plan of a restored bundle finds missing may only be restored later.
    pub fn expect_restore(&mut self) {
        for WantedObject { tracked, planned, .. } in &mut self.wanted {
            tracked.record.awaits_restore = planned.node().may_displace_data();
        }
    }

    /// Drops a leaving object that is a wanted one under another name, as happens when two API groups serve one kind.
    pub fn drop_aliases(&mut self) {
        // Some aggregated APIs give their objects no UID.
        let uids = self.wanted.iter().filter_map(|object| object.tracked.uid_as_owner());
        let wanted: HashSet<_> = uids.filter(|uid| !uid.is_empty()).collect();
        self.leaving.retain(|_, it| !it.tracked.record.uid.as_deref().is_some_and(|uid| wanted.contains(uid)));
    }

    /// `None` means that the object has left the watch.
    pub fn on_watch_event(&mut self, id: &ObjectId, gvk: &Gvk, live: Option<Arc<LiveObject>>, now: Timestamp) {
        // Another API version has other fields, and so another fingerprint.
        let Some(object) = self.get_mut(id).filter(|object| object.gvk == *gvk) else { return };
        match &live {
            Some(live) => object.seen.update(Some(live)),
            None => object.retry_now(now),
        }
        if let Some(object) = self.get_leaving_mut(id) {
            object.has_changed = true;
        } else if let Some(object) = self.get_wanted_mut(id) {
            object.observed.on_watch_event(live);
        }
    }

    /// The bundle acts as someone else now, who may be allowed to see and do other things.
    pub fn on_new_identity(&mut self) {
        for object in self.all_mut() {
            object.failure = None;
        }
        for object in &mut self.wanted {
            object.observed.mark_stale();
        }
    }

    pub fn start_saving(&mut self) {
        let idle = self.idle.values_mut().map(|it| &mut it.tracked);
        for object in self.wanted.iter_mut().map(|it| &mut it.tracked).chain(idle) {
            object.write_ahead.start_saving(&object.record, true);
        }
        for object in self.leaving.values_mut() {
            object.start_saving();
        }
    }

    /// `version` is the bundle's resource version after the write, if that went through.
    pub fn finish_saving(&mut self, version: Option<u64>, is_newest: bool, now: Timestamp) {
        for object in self.all_mut() {
            object.write_ahead.finish_saving(is_newest);
        }
        for object in self.leaving.values_mut() {
            object.finish_saving(version, now);
        }
    }
}
