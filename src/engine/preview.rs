//! Runs a plan through once, for `kubectl bundle diff`.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use jiff::Timestamp;

use super::{
    context::Context,
    current_bundle::CurrentBundle,
    interface::{Action, ActionResult, ObjectResult, Removed},
    objects::{
        inventory::Inventory,
        order::{self, Turn},
        prune::keep_what_the_spec_keeps,
        task::{Task, TaskKind},
    },
};
use crate::{
    api::{BundleStatus, ManifestBundle},
    claims::{Claims, Identity},
    manifest::ObjectId,
    object::desired::job_ttl,
    plan::Plan,
    protocol::failure::Failure,
};

/// Asks for the same actions on objects as the engine would, but it neither waits, retries nor writes status.
pub struct Preview {
    context: Context,
    inventory: Inventory,
    results: HashMap<ObjectId, Result<ObjectResult, Failure>>,
    /// The engine sends these only once a Job has finished, but they belong to what its manifest says.
    job_ttls: Vec<Action>,
    /// If this is set, only these of the wanted objects are applied.
    only: Option<HashSet<ObjectId>>,
    removes: bool,
    /// The reads that come before the removals have been asked for.
    has_read_owners: bool,
}

impl Preview {
    /// `bundle` has the proposed spec, and `stored` is the status that the bundle has now.
    pub fn new(bundle: Arc<ManifestBundle>, stored: &BundleStatus, plan: Arc<Plan>) -> Self {
        // Nothing in a preview depends on the time.
        let now = Timestamp::UNIX_EPOCH;
        let context = Context::new(CurrentBundle::new(bundle, true), 0, now);
        let mut inventory = Inventory::default();
        inventory.take_stored(stored, false, now);
        inventory.take_plan(plan, now);
        inventory.expect_restore(&context.bundle, stored);
        keep_what_the_spec_keeps(&mut inventory, &context.bundle);
        // A preview gets one try at each apply, so it first reads whether the recorded object is still there.
        for object in inventory.wanted_mut() {
            object.mark_stale();
        }
        Self {
            context,
            inventory,
            results: HashMap::new(),
            job_ttls: Vec::new(),
            only: None,
            removes: true,
            has_read_owners: false,
        }
    }

    /// Leaves the wanted objects out.
    pub fn of_removals_only(self) -> Self {
        Self { only: Some(HashSet::new()), ..self }
    }

    /// Leaves out the other wanted objects, and all that leave.
    pub fn of_applies_only(self, objects: HashSet<ObjectId>) -> Self {
        Self { only: Some(objects), removes: false, ..self }
    }

    pub fn identity(&self) -> &Arc<Identity> {
        self.context.bundle.identity()
    }

    pub fn claims(&self) -> Claims {
        self.inventory.claims(&self.context.bundle, true)
    }

    /// The next actions, which may run concurrently. All their results have to be in before this is called again.
    /// The preview is over when there are none.
    pub fn next_actions(&mut self) -> Vec<Action> {
        let mut actions = if self.has_read_owners { Vec::new() } else { self.next_applies() };
        if actions.is_empty() && !self.removes {
            return actions;
        }
        if actions.is_empty() && !self.has_read_owners {
            actions = self.read_owners();
        }
        if actions.is_empty() {
            actions = self.next_removals();
        }
        order::add_dependents(&self.inventory, &mut actions, &self.context);
        actions
    }

    fn next_applies(&mut self) -> Vec<Action> {
        let (mut unapplied, manager) = (Vec::new(), self.context.bundle.manager_hash());
        let mut actions = std::mem::take(&mut self.job_ttls);
        let is_included = |id: &ObjectId| self.only.as_ref().is_none_or(|only| only.contains(id));
        for object in self
            .inventory
            .wanted_mut()
            .iter_mut()
            .filter(|it| is_included(it.id()) && !self.results.contains_key(it.id()))
        {
            object.settle(true, &mut self.context);
            if let Some(kind) = object.next_task(true, manager) {
                actions.push(object.start(task(kind), false, &self.context));
            } else if let Some(cause) = object.live().and_then(|live| live.terminating.as_deref()) {
                unapplied.push((object.id().clone(), Ok(ObjectResult::Terminating(cause.into()))));
            } else if let Some(why) = object.paused().filter(|_| object.verdict(manager).is_none()) {
                unapplied.push((object.id().clone(), Ok(ObjectResult::Paused(why.into()))));
            }
        }
        self.results.extend(unapplied);
        actions
    }

    /// Any object may be owned by one that is to be deleted, or be that one under another name.
    fn read_owners(&mut self) -> Vec<Action> {
        self.has_read_owners = true;
        if self.inventory.unwanted().iter().all(|object| object.record().keep) {
            return Vec::new();
        }
        let unread = self.inventory.all_mut().iter_mut().filter(|object| !object.has_been_read());
        unread.map(|object| object.start(task(TaskKind::Read), false, &self.context)).collect()
    }

    fn next_removals(&mut self) -> Vec<Action> {
        self.inventory.drop_aliases();
        self.inventory.note_wanted_dependents();
        let turn = Turn::new(&self.inventory, |_| false);
        let due = self.inventory.unwanted_mut().filter(|(_, object)| turn.has_come_for(object));
        due.map(|(_, it)| it.start(task(TaskKind::Remove), false, &self.context)).collect()
    }

    pub fn on_result(&mut self, result: ActionResult) {
        let ActionResult::Object(id, result, _) = result else { return };
        let Some(object) = self.inventory.get_mut(&id) else { return };
        let kind = object.finish_task().map(|(task, _)| task.kind);
        if let Ok(ObjectResult::Read { observation, recovered }) = result {
            object.was_read(observation, recovered, &mut self.context);
            if object.may_lack_its_data() && !self.has_read_owners {
                self.results.insert(id, Ok(ObjectResult::Lost));
            }
            return;
        }
        // If one of these reads fails, the object's own apply or removal says more about it.
        if kind == Some(TaskKind::Read) && self.has_read_owners {
            return;
        }
        if let (Ok(ObjectResult::Applied(applied)), Some(wanted)) = (&result, object.life().wanted())
            && job_ttl(wanted.planned.node()).is_some()
        {
            let uid = applied.observation.live.uid.to_string();
            self.job_ttls.push(Action::AddJobTtl { object: wanted.planned.clone(), uid });
        }
        if let Some(removed) = self.inventory.remove(&id) {
            match &result {
                Ok(ObjectResult::Removed(Removed::Released { released, spared, .. })) => {
                    self.inventory.note_released(released);
                    if let Some(live) = spared {
                        self.inventory.note_spared(&released.child, live);
                    }
                }
                Ok(ObjectResult::Removed(Removed::LeftTo(_))) => self.inventory.note_left_to_another(&removed),
                _ => {}
            }
        }
        self.results.entry(id).or_insert(result);
    }

    /// How the write to each object ended. An object that needed none is left out.
    pub fn into_results(self) -> HashMap<ObjectId, Result<ObjectResult, Failure>> {
        self.results
    }
}

fn task(kind: TaskKind) -> Task {
    Task { kind, is_probe: false }
}
