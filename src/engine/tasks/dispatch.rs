//! Starts the tasks that one step picks, as far as retries and the limit on concurrent work allow.

use std::collections::{BTreeMap, HashSet};

use super::{
    failure::Retry,
    retries::{Blocker, SharedRetries},
    task::{Task, TaskKind},
};
use crate::{
    engine::{
        context::Context,
        interface::RecentProbes,
        ledger::{objects::Ledger, tracked::Tracked},
    },
    manifest::ObjectId,
};

/// How many of one bundle's objects are worked on at once.
const MAX_RUNNING: usize = 32;

/// Lives for one step.
pub struct Dispatcher {
    /// The tasks that are under way, not counting probes.
    running: usize,
    /// Neither a write nor a dry run may start.
    pub only_reads: bool,
    /// Whether an object is being read or is about to be, so that status cannot be sure of it yet.
    pub is_reading: bool,
    /// Whether a task waits for status to be written first.
    pub needs_save: bool,
    started: Vec<(ObjectId, Task)>,
    /// For each blocker, the objects that wait for it, and the task that each would try.
    waiting: BTreeMap<Blocker, Vec<(ObjectId, TaskKind)>>,
}

impl Dispatcher {
    pub fn new(ledger: &Ledger, only_reads: bool) -> Self {
        let running = ledger.all().filter_map(|object| object.task).filter(|task| !task.is_probe).count();
        let is_reading = ledger.wanted().iter().any(|object| object.awaits_a_read());
        Self { running, only_reads, is_reading, needs_save: false, started: Vec::new(), waiting: BTreeMap::new() }
    }

    pub fn is_busy(&self) -> bool {
        self.running > 0
    }

    /// Starts the task, unless it is not allowed, or has to wait for a retry or for room. Returns whether it did.
    pub fn offer(&mut self, object: &mut Tracked, kind: TaskKind, context: &mut Context) -> bool {
        if self.only_reads && !matches!(kind, TaskKind::Read | TaskKind::Poll) {
            return false;
        }
        let is_due = match object.failure.as_ref().map(|failure| &failure.retry) {
            None | Some(Retry::Unblocked(_)) => true,
            Some(Retry::At(time)) => context.is_due_or_wake_at(*time),
            Some(Retry::AfterProbe(blocker)) => {
                // A thousand objects can wait for one blocker, so it is copied only for the first.
                if let Some(waiting) = self.waiting.get_mut(blocker) {
                    waiting.push((object.id.clone(), kind));
                } else {
                    self.waiting.insert(blocker.clone(), vec![(object.id.clone(), kind)]);
                }
                false
            }
        };
        if !is_due || self.running >= MAX_RUNNING {
            return false;
        }
        self.running += 1;
        self.start(object, Task { kind, is_probe: false });
        true
    }

    /// For each blocker that is due to be probed, starts the task of one object that was offered and waits for it.
    pub fn start_probes(
        &mut self,
        ledger: &mut Ledger,
        retries: &mut SharedRetries,
        other_bundles: &RecentProbes,
        context: &mut Context,
    ) {
        let waited_for: HashSet<_> = ledger.all().filter_map(Tracked::blocker).collect();
        retries.retain(|blocker| waited_for.contains(blocker), context);
        let probers = ledger.all().filter(|object| object.task.is_some_and(|task| task.is_probe));
        let being_probed: HashSet<_> = probers.filter_map(Tracked::blocker).cloned().collect();
        for (blocker, waiting) in std::mem::take(&mut self.waiting) {
            retries.add(&blocker, context);
            // The last prober may have left the plan, and then its result set no time for the next.
            if !being_probed.contains(&blocker) {
                retries.schedule_next(&blocker, context);
            }
            if let Some((id, kind)) = retries.pick_prober(&blocker, &waiting, other_bundles, context)
                && let Some(object) = ledger.get_mut(id).filter(|object| object.task.is_none())
            {
                self.start(object, Task { kind: *kind, is_probe: true });
            }
        }
    }

    /// The tasks that have started in this step. Each still needs its action.
    pub fn take_started(&mut self) -> Vec<(ObjectId, Task)> {
        std::mem::take(&mut self.started)
    }

    fn start(&mut self, object: &mut Tracked, task: Task) {
        object.task = Some(task);
        object.was_tried |= task.kind == TaskKind::Apply;
        self.started.push((object.id.clone(), task));
    }
}
