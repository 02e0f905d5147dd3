//! What the operator was bound to know when it started an action.

use std::{
    collections::BTreeSet,
    sync::atomic::{AtomicBool, Ordering},
};

use jiff::Timestamp;

use super::{delete_hooks, hooks, removal, upgrades, waits};
use crate::{
    claims::ClaimIndex,
    engine::Action,
    manifest::ObjectId,
    simulation::cluster::{
        model::Model,
        object::Object,
        reported_drift::{Request, has_drifted},
    },
};

/// The action that sends a request.
#[derive(Default)]
pub struct Sender {
    pub bundle: String,
    pub task: Task,
    pub started_at: Timestamp,
    /// The bundles whose status showed that their content had been read, as far as the watch had delivered that.
    read_bundles: BTreeSet<String>,
    /// The resource versions of the deletes of bundles that the watch had delivered.
    pub known_deletions: BTreeSet<u64>,
    /// The UIDs in the bundle's stored inventory.
    recorded_uids: BTreeSet<u64>,
    /// UIDs only grow, so every object with a larger one is newer than the action.
    newest_uid: u64,
    /// The texts of the pauses that were in force.
    pauses: BTreeSet<String>,
    pub bundle_uid: u64,
    /// The number of the release that the stored status was about.
    pub release: u32,
    pub handled_reconciles: u32,
    pub request: Option<Request>,
    /// The object had drifted, and that was only to be reported.
    pub may_not_repair: bool,
    /// The UID of a hook of earlier content that was running.
    pub earlier_run: Option<u64>,
    pub is_prune_requested: bool,
    pub is_rolling_back: bool,
    pub is_orphaning: bool,
    /// How many restores there had been.
    pub restores: u64,
    /// The operator knew that the bundle was being deleted.
    pub is_tearing_down: bool,
    /// The version of the bundle that has announced the removal. For a release that needs none, its stored version.
    pub barrier: u64,
    has_sent: AtomicBool,
    /// Why each kind of write was not allowed then. The action may still read.
    pub against_any_write: Option<String>,
    pub against_applying: Option<String>,
    pub against_starting: Option<String>,
    pub against_pruning: Option<String>,
    pub against_the_order: Option<String>,
    pub wiring: super::wiring::Start,
}

#[derive(Default, PartialEq)]
pub enum Task {
    Apply,
    /// It is the dry run of a preflight.
    Check,
    DeleteStuckPods,
    Remove,
    /// It carries out a hook's delete policy.
    Clear,
    /// It asks the guards, and deletes nothing.
    Inquire,
    #[default]
    Other,
}

impl Sender {
    pub fn new(model: &Model, bundle: &str, action: &Action, claims: &ClaimIndex) -> Self {
        let task = match action {
            Action::Apply(_) => Task::Apply,
            Action::Check(_) => Task::Check,
            Action::DeleteStuckPods { .. } => Task::DeleteStuckPods,
            Action::Remove(_) => Task::Remove,
            Action::DeleteHook(_) => Task::Clear,
            Action::Inquire(_) => Task::Inquire,
            _ => Task::Other,
        };
        let bundles = model.storage.bundles.iter();
        let read =
            bundles.filter(|(name, it)| it.is_read() && (*name == bundle || claims.is_watched_up_to(it.version)));
        let deletions = model.storage.bundles.values().filter(|it| it.is_deleting).map(|it| it.farewell.version);
        let entries = model.bundle(bundle).into_iter().flat_map(|it| &it.status.objects);
        let mut sender = Self {
            bundle: bundle.into(),
            task,
            started_at: model.now,
            newest_uid: model.storage.objects.values().map(|object| object.uid).max().unwrap_or_default(),
            read_bundles: read.map(|(name, _)| name.clone()).collect(),
            known_deletions: deletions.filter(|it| claims.is_watched_up_to(*it) && !model.is_restore_unseen).collect(),
            recorded_uids: entries.filter_map(|entry| entry.uid.as_ref()?.parse().ok()).collect(),
            pauses: model.storage.objects.values().filter_map(Object::pause).map(String::from).collect(),
            ..Self::default()
        };
        if model.scenario.is_about_wiring {
            sender.wiring = super::wiring::Start::of(model, action);
        } else {
            sender.note_waits(model, action);
        }
        sender
    }

    fn note_waits(&mut self, model: &Model, action: &Action) {
        let name = &self.bundle;
        let Some(bundle) = model.bundle(name) else { return };
        self.bundle_uid = bundle.uid;
        self.is_orphaning = bundle.is_orphaning;
        self.restores = model.restores;
        self.release = bundle.release.number;
        self.handled_reconciles = bundle.handled_reconciles();
        self.against_any_write = waits::against_any_write(bundle);
        match action {
            Action::Apply(params) => {
                let node = params.object.node();
                if model.scenario.is_delete_hook(&node.id) {
                    self.release = delete_hooks::RELEASE;
                }
                self.against_any_write =
                    self.against_any_write.take().or_else(|| upgrades::against_starting(model, name, bundle, &node.id));
                self.is_rolling_back = bundle.release.content.is_rollback && bundle.is_read();
                self.request = Request::of(bundle, &node.id);
                self.may_not_repair = has_drifted(model.object(&node.id))
                    && model.storage.past.drift.is_only_reported(&model.scenario, name, &node.id);
                self.earlier_run = hooks::earlier_run_under_way(model, name, bundle);
                self.against_applying = waits::against_applying(model, name, &node.id, &node.manifest.value());
                self.against_starting = waits::against_starting_a_hook(model, name, &node.id);
            }
            Action::Remove(removal) => {
                self.barrier = removal.barrier.min(bundle.version);
                self.is_prune_requested = bundle.hurried.contains(&removal.id);
                self.is_tearing_down = bundle.is_deleting && removal.barrier >= bundle.farewell.version;
                self.against_pruning = waits::against_pruning(model, name, &removal.id)
                    .or_else(|| removal::against_pruning(model, name, &removal.id))
                    .or_else(|| upgrades::against_starting(model, name, bundle, &removal.id));
                self.against_the_order = removal::against_the_order(model, name, &removal.id);
            }
            _ => {}
        }
    }

    /// This has to be called for every message. No removal starts while the watch on bundles is known to fail.
    pub fn check_start(&self, is_watch_failing: bool) {
        let is_start = !self.has_sent.swap(true, Ordering::Relaxed) && self.task == Task::Remove;
        assert!(!(is_start && is_watch_failing), "invariant 3: {} starts a removal without its watch", self.bundle);
    }

    pub fn knows_of_pause(&self, object: &Object) -> bool {
        object.pause().is_some_and(|why| self.pauses.contains(why))
    }

    /// If an apply deletes its object, that is a recreate.
    pub fn is_applying(&self) -> bool {
        self.task == Task::Apply
    }

    pub fn has_come_after(&self, uid: u64) -> bool {
        uid <= self.newest_uid
    }

    pub fn has_recorded(&self, uid: u64) -> bool {
        self.recorded_uids.contains(&uid)
    }

    /// Whether the operator had read that this bundle wants the object, and the bundle has wanted it ever since.
    pub fn knows_of_wish(&self, model: &Model, bundle: &str, id: &ObjectId) -> bool {
        let since = model.bundle(bundle).and_then(|bundle| bundle.wanted_since.get(id));
        self.read_bundles.contains(bundle) && since.is_some_and(|since| *since < self.started_at)
    }
}
