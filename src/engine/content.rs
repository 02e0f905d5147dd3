//! Keeps the plan in step with the spec and its sources, and holds it until the bundles it depends on are Ready.

use std::{collections::HashMap, sync::Arc, time::Duration};

use jiff::Timestamp;

use super::{
    Action, Content, Engine, Hold, Report, SourceVersion, Step, Topic, backoff,
    peers::Claims,
    slot::{Departure, Doubt, Seen, Slot, Stage},
    status,
};
use crate::{
    api::{BundleKey, READY},
    plan::{Facts, Node, Plan},
};

/// A question that is asked again when something may have changed its answer.
#[derive(Debug, Default)]
struct Inquiry {
    is_answered: bool,
    is_running: bool,
    /// Whether the answer under way is already out of date.
    is_overtaken: bool,
    retry_at: Option<Timestamp>,
    attempts: u32,
}

impl Inquiry {
    fn reopen(&mut self) {
        (self.is_answered, self.is_overtaken) = (false, self.is_running);
    }

    fn start_if_due(&mut self, step: &mut Step, now: Timestamp) -> bool {
        let is_due = !self.is_running && (!self.is_answered || self.retry_at.is_some_and(|at| at <= now));
        if is_due {
            (self.is_running, self.retry_at) = (true, None);
        }
        self.retry_at.into_iter().for_each(|at| step.wake_at(at));
        is_due
    }

    fn answered(&mut self, is_relevant: bool, hold: Option<&Hold>, now: Timestamp) {
        self.is_answered = is_relevant && !self.is_overtaken;
        (self.is_running, self.is_overtaken) = (false, false);
        let polled = hold.filter(|hold| hold.poll);
        let longest = |hold: &Hold| Duration::from_secs(if hold.stalled { 60 } else { 5 });
        self.retry_at = polled.map(|hold| now + backoff(Duration::from_millis(250), self.attempts, longest(hold)));
        self.attempts = if polled.is_some() { self.attempts + 1 } else { 0 };
    }
}

#[derive(Debug, Default)]
pub struct Loading {
    inquiry: Inquiry,
    sources: Vec<SourceVersion>,
    /// What the plan was made from; `None` while there is no usable one.
    pub revision: Option<String>,
    pub hold: Option<Hold>,
    /// Plan again even if the revision is the same.
    replan: bool,
}

impl Loading {
    pub fn is_current(&self) -> bool {
        self.inquiry.is_answered
    }

    pub fn reload(&mut self) {
        self.inquiry.reopen();
    }

    pub fn replan(&mut self) {
        self.replan = true;
        self.reload();
    }

    pub fn hear_of_source(&mut self, source: &SourceVersion) {
        if self.inquiry.is_running || !self.sources.contains(source) {
            self.reload();
        }
    }
}

#[derive(Debug, Default)]
pub struct Dependencies {
    inquiry: Inquiry,
    /// Once they have been Ready for this content, a later lapse stops neither applying nor drift repair.
    pub are_met: bool,
    pub hold: Option<Hold>,
    consulted: Vec<BundleKey>,
}

impl Dependencies {
    pub fn recheck(&mut self) {
        self.inquiry.reopen();
    }

    pub fn is_undecided(&self) -> bool {
        !self.are_met && self.hold.is_none()
    }

    pub fn checked(&mut self, is_relevant: bool, hold: Option<Hold>, consulted: Vec<BundleKey>, now: Timestamp) {
        self.inquiry.answered(is_relevant, hold.as_ref(), now);
        if is_relevant && !self.are_met {
            (self.are_met, self.hold, self.consulted) = (hold.is_none(), hold, consulted);
        }
    }
}

impl Engine {
    /// Whether the plan is that of the current spec and sources.
    pub(super) fn has_plan(&self) -> bool {
        self.loading.is_current() && self.loading.revision.is_some() && !self.bundle.is_deleting()
    }

    pub(super) fn step_content(&mut self, step: &mut Step, now: Timestamp) {
        step.topics.extend(self.loading.sources.iter().map(|(address, _)| Topic::Source(address.clone())));
        if self.loading.inquiry.start_if_due(step, now) {
            self.peers.reading(&self.identity.key);
            let applied = self.slots.iter().filter(|slot| slot.record.uid.is_some());
            let scope = |slot: &Slot| ((slot.id.group.clone(), slot.id.kind.clone()), slot.id.namespace().is_some());
            let facts = Facts { applied_scopes: applied.map(scope).collect(), ..Facts::default() };
            let unless_revision = self.loading.revision.clone().filter(|_| !std::mem::take(&mut self.loading.replan));
            step.actions.push(Action::Load { bundle: self.bundle.clone(), facts, unless_revision });
        }
    }

    pub(super) fn step_dependencies(&mut self, step: &mut Step, now: Timestamp) {
        if self.dependencies.are_met {
            return;
        }
        step.topics.extend(self.dependencies.consulted.iter().cloned().map(Topic::Bundle));
        if self.dependencies.inquiry.start_if_due(step, now) {
            let (generation, dependencies) = (self.bundle.generation(), self.bundle.dependencies());
            step.actions.push(Action::CheckDependencies { generation, dependencies });
        }
    }

    pub(super) fn loaded(
        &mut self,
        generation: i64,
        sources: Vec<SourceVersion>,
        content: Result<Option<Content>, Hold>,
        now: Timestamp,
    ) {
        let is_relevant = generation == self.bundle.generation() && !self.bundle.is_deleting();
        self.loading.inquiry.answered(is_relevant, content.as_ref().err(), now);
        if !is_relevant {
            return;
        }
        self.loading.sources = sources;
        self.claims_changed = true;
        let content = content.and_then(|content| match content {
            Some(content) => status::check_fit(self, &content.plan).map(|()| Some(content)),
            None => Ok(None),
        });
        match content {
            Ok(None) => {}
            Ok(Some(content)) => self.take_content(content, now),
            Err(hold) => {
                if generation != self.saving.stored.observed_generation {
                    self.progressing_since = None;
                }
                (self.loading.revision, self.loading.hold) = (None, Some(hold));
                self.handled_reconcile_at = self.bundle.reconcile_at().map(String::from);
            }
        }
    }

    fn take_content(&mut self, Content { revision, plan }: Content, now: Timestamp) {
        let stored = &self.saving.stored;
        let is_stored = stored.observed_revision.as_ref() == Some(&revision);
        if self.loading.revision.as_ref() != Some(&revision) {
            self.dependencies.recheck();
            self.dependencies.hold = None;
            self.dependencies.are_met = self.bundle.spec.depends_on.is_empty() || (is_stored && stored.is(READY));
            if !is_stored {
                self.progressing_since = None;
            }
        }
        (self.loading.revision, self.loading.hold) = (Some(revision), None);
        self.take_plan(plan, now);

        // A value that comes with new content is a pipeline's timestamp, not a decision to release held prunes.
        let requested = self.bundle.reconcile_at().map(String::from);
        if requested != self.handled_reconcile_at {
            if is_stored && requested.is_some() {
                self.slots.iter_mut().filter_map(|slot| slot.departure.as_mut()).for_each(|it| it.unheld = true);
            }
            for slot in self.slots.iter_mut().filter(|_| requested.is_some()) {
                (slot.forced, slot.fight, slot.trouble) = (slot.departure.is_none(), None, None);
            }
            self.handled_reconcile_at = requested;
        }
    }

    /// Lines the slots up with a new plan. Those that it does not want start to leave.
    pub(super) fn take_plan(&mut self, plan: Arc<Plan>, now: Timestamp) {
        let earlier = std::mem::replace(&mut self.plan, plan.clone());
        let mut rest: Vec<_> = std::mem::take(&mut self.slots).into_iter().map(Some).collect();
        self.slots.reserve_exact(plan.nodes.len());
        for node in &plan.nodes {
            let known = self.positions.get(&node.id).and_then(|&position| rest[position].take());
            let mut slot = known.unwrap_or_else(|| Slot::new(node.id.clone(), node.manifest.gvk.clone()));
            renew(&mut slot, earlier.node(&node.id), node, now);
            self.slots.push(slot);
        }
        // One that was never listed cannot have been applied.
        let may_exist = |slot: &Slot| slot.stored.listed || slot.storing.is_some() || slot.record.uid.is_some();
        for mut slot in rest.into_iter().flatten().filter(may_exist) {
            if slot.departure.is_none() {
                slot.departure = Some(Departure { since: now, unheld: false, barrier: None, stage: Stage::Held });
                (slot.trouble, slot.held, slot.poll_at, slot.forced) = (None, None, None, false);
            }
            self.slots.push(slot);
        }
        self.index_slots();
        self.claims_changed = true;
    }

    pub(super) fn index_slots(&mut self) {
        let positions = self.slots.iter().enumerate().map(|(position, slot)| (slot.id.clone(), position));
        self.positions = positions.collect::<HashMap<_, _>>();
    }

    pub(super) fn publish_claims(&mut self) {
        if std::mem::take(&mut self.claims_changed) {
            self.publish_changed_claims();
        }
        // Every time, because the watch may deliver a generation after a direct read has brought it.
        if self.loading.is_current() || self.bundle.is_deleting() {
            self.peers.read(&self.identity.key, self.bundle.generation());
        }
    }

    fn publish_changed_claims(&mut self) {
        let ids = |leaving: bool| {
            let slots = self.slots.iter().filter(|slot| slot.departure.is_some() == leaving);
            slots.map(|slot| slot.id.clone()).collect()
        };
        self.peers.publish(Claims {
            identity: self.identity.clone(),
            plan: self.loading.revision.is_some().then(|| self.plan.clone()),
            wanted: ids(false),
            leaving: ids(true),
            is_deleting: self.bundle.is_deleting(),
            depends_on: self.bundle.dependencies(),
        });
        self.reports.push(Report::Kinds(self.slots.iter().map(|slot| slot.gvk.clone()).collect()));
    }
}

fn renew(slot: &mut Slot, earlier: Option<&Node>, node: &Node, now: Timestamp) {
    if slot.gvk != node.manifest.gvk {
        (slot.gvk, slot.seen) = (node.manifest.gvk.clone(), Seen::Unknown);
    }
    let sees_differently = |earlier: &Node| earlier.options != node.options || earlier.awaited != node.awaited;
    if (slot.live().is_some() || slot.busy.is_some()) && earlier.is_none_or(sees_differently) {
        slot.doubt = Doubt::AskServer;
    }
    if earlier.is_none_or(|earlier| earlier.content != node.content || earlier.options != node.options) {
        (slot.trouble, slot.fight, slot.patient_since) = (None, None, None);
    }
    slot.retry_now(now);
    // A write that announces its removal says nothing about a later departure.
    slot.storing.iter_mut().for_each(|storing| storing.removing = false);
    (slot.departure, slot.held) = (None, None);
    slot.record.keep = node.options.keeps(&node.id, slot.record.adopted);
}
