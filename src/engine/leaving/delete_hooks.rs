//! Takes a bundle that is being deleted through its first hooks, the removal of its objects, and its last hooks.
//!
//! The hooks of one event are a plan like any other, so they are wanted objects while everything else is leaving.

use std::{collections::HashSet, sync::Arc};

use super::{order::may_hold, own_rights, owners, survey::Survey, teardown::TeardownCheck};
use crate::{
    api::{BundleStatus, DeleteEvent},
    engine::{content::LastContent, context::Context, ledger::objects::Ledger, runs::hooks},
    manifest::ObjectId,
    migrate,
    plan::{DeleteHooks, Plan, runs_to_an_end},
};

/// What a deletion is at.
#[derive(Debug)]
pub enum DeletionPhase {
    /// It is not known yet what is kept, or whether hooks run.
    Undecided,
    /// Hooks have to run, and their manifests cannot be had.
    HooksUnknown,
    /// The ledger's plan is that of these hooks.
    Hooks(DeleteEvent),
    /// The leaving objects go, apart from those that later hooks need.
    Objects { needed_later: HashSet<ObjectId> },
}

#[derive(Debug)]
pub struct Deletion {
    pub phase: DeletionPhase,
    /// The last event whose hooks are over.
    pub done: Option<DeleteEvent>,
    /// Those of the last content that could be read, even if its sources have gone since.
    hooks: Option<Arc<DeleteHooks>>,
    has_hooks: bool,
    pub last_content: LastContent,
}

/// Hooks undo an install, so they must not run if what was installed stays. `staying` says that of each object.
pub fn is_uninstall<'a>(objects: impl Iterator<Item = (&'a ObjectId, bool)> + Clone) -> bool {
    let is_server = |id: &ObjectId| id.is_workload() && !runs_to_an_end(id);
    let has_servers = objects.clone().any(|(id, _)| is_server(id));
    objects.into_iter().any(|(id, stays)| !stays && (is_server(id) || !has_servers))
}

impl Deletion {
    pub fn new(last_plan: &Plan, stored: &BundleStatus) -> Self {
        let done = migrate::delete_hooks_done(stored);
        let is_recorded = stored.content.as_ref().is_some_and(|content| content.has_delete_hooks);
        Self {
            phase: DeletionPhase::Undecided,
            done,
            hooks: last_plan.delete_hooks.clone(),
            has_hooks: is_recorded || last_plan.content.has_delete_hooks || done.is_some(),
            last_content: LastContent::default(),
        }
    }

    pub fn on_plan(&mut self, plan: &Plan) {
        self.hooks.clone_from(&plan.delete_hooks);
        self.has_hooks = plan.content.has_delete_hooks;
    }

    pub fn owes_hooks(&self) -> bool {
        self.has_hooks && self.done != Some(DeleteEvent::PostDelete)
    }

    pub fn lacks_hooks(&self) -> bool {
        self.owes_hooks() && self.hooks.is_none()
    }

    pub fn skip_hooks(&mut self) {
        if self.has_hooks {
            self.done = Some(DeleteEvent::PostDelete);
        }
    }

    /// Chooses the phase, and gives the ledger the plan for that.
    pub fn step(
        &mut self,
        is_content_read: bool,
        ledger: &mut Ledger,
        check: &mut TeardownCheck,
        survey: &mut Survey,
        context: &mut Context,
    ) {
        self.phase = loop {
            let running = if let DeletionPhase::Hooks(event) = self.phase { Some(event) } else { None };
            if running.is_none_or(|event| self.done >= Some(event)) {
                set_plan(ledger, None, context);
            }
            if !is_content_read {
                // Hooks that are under way carry on while an edit is read.
                break running.filter(|_| self.owes_hooks()).map_or(DeletionPhase::Undecided, DeletionPhase::Hooks);
            }
            if !self.owes_hooks() {
                set_plan(ledger, None, context);
                break DeletionPhase::Objects { needed_later: HashSet::new() };
            }
            if self.done.is_none() && running.is_none() {
                match self.is_uninstall(ledger, survey, context) {
                    None => break DeletionPhase::Undecided,
                    Some(true) => {}
                    Some(false) => {
                        self.skip_hooks();
                        continue;
                    }
                }
            }
            let Some(hooks) = self.hooks.clone() else {
                set_plan(ledger, None, context);
                break DeletionPhase::HooksUnknown;
            };
            let (event, plan) = match self.done {
                None => (DeleteEvent::PreDelete, &hooks.before),
                Some(_) => (DeleteEvent::PostDelete, &hooks.after),
            };
            if running != Some(event) && !plan.nodes.is_empty() {
                let needed_later =
                    if self.done.is_some() { needed_after(&hooks, ledger, context) } else { HashSet::new() };
                if self.done.is_some() && ledger.leaving().any(|object| !needed_later.contains(&object.tracked.id)) {
                    break DeletionPhase::Objects { needed_later };
                }
                if !check.confirm_deletes(context) {
                    break DeletionPhase::Undecided;
                }
            }
            set_plan(ledger, Some(plan), context);
            if !hooks::are_all_through(ledger, context.bundle.manager_hash()) {
                break DeletionPhase::Hooks(event);
            }
            self.done = Some(event);
            self.phase = DeletionPhase::Hooks(event);
        };
    }

    /// `None` means that it is too early to tell, since another bundle may be about to take the objects over.
    fn is_uninstall(&self, ledger: &Ledger, survey: &mut Survey, context: &mut Context) -> Option<bool> {
        if !ledger.leaving().all(|object| context.is_due_or_wake_at(object.grace_ends)) {
            return None;
        }
        let applied: Vec<_> = ledger.all().filter(|object| object.record.uid.is_some()).collect();
        let moving = survey.left_to_others(&applied, context)?;
        Some(is_uninstall(applied.iter().map(|it| (&it.id, it.record.keep || moving.contains(&it.id)))))
    }
}

/// The last hooks need the bundle's own rights as well, and nothing that is needed can outlast what it is in.
fn needed_after(hooks: &DeleteHooks, ledger: &Ledger, context: &Context) -> HashSet<ObjectId> {
    let mut needed = own_rights::find(ledger, context.bundle.identity());
    needed.extend(hooks.needed_after.iter().cloned());
    needed.retain(|id| ledger.get_leaving(id).is_some());
    loop {
        let owners = owners::of_held(ledger, |object| needed.contains(&object.tracked.id));
        let leaving = ledger.leaving().map(|object| &object.tracked.id).filter(|id| !needed.contains(*id));
        let holders = leaving.filter(|id| owners.contains(*id) || needed.iter().any(|inner| may_hold(id, inner)));
        let holders: Vec<_> = holders.cloned().collect();
        if holders.is_empty() {
            return needed;
        }
        needed.extend(holders);
    }
}

fn set_plan(ledger: &mut Ledger, plan: Option<&Arc<Plan>>, context: &Context) {
    let is_set = match plan {
        Some(plan) => Arc::ptr_eq(plan, ledger.plan()),
        None => ledger.named().next().is_none(),
    };
    if is_set {
        return;
    }
    // The grace period is for the deletion as a whole, which is older than any of its hooks.
    let hooks: Vec<_> =
        ledger.wanted().iter().filter(|it| it.node().is_delete_hook()).map(|it| it.tracked.id.clone()).collect();
    ledger.take_plan(plan.cloned().unwrap_or_default(), context.now);
    for object in ledger.leaving_mut().filter(|object| hooks.contains(&object.tracked.id)) {
        object.grace_ends = context.now;
    }
}
