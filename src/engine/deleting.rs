//! One step of a bundle that is being deleted.

use std::sync::Arc;

use super::{
    interface::{BundleBlock, Loaded},
    leaving::{self, delete_hooks::Deletion, step::keep_what_the_spec_keeps},
    state::Engine,
    tasks::dispatch::Dispatcher,
    wanted,
    wanted::step::Permissions,
};
use crate::{api::HookPolicy, plan::Plan};

impl Engine {
    pub(super) fn step_deleting(&mut self, dispatcher: &mut Dispatcher) {
        if !self.context.bundle.has_finalizer() {
            return;
        }
        let mut deletion =
            self.deletion.take().unwrap_or_else(|| Deletion::new(self.ledger.plan(), self.writer.stored()).into());
        let orphans = self.orphans();
        if orphans || self.context.bundle.spec().hooks == Some(HookPolicy::Ignore) {
            deletion.skip_hooks();
        }
        let may_delete = !orphans && self.ledger.all().any(|object| !object.record.keep);
        let needs_content = may_delete || deletion.owes_hooks() || self.context.lacks_secrets();
        let is_reconcile = self.content.take_requests(&self.context.bundle).reconcile;
        if is_reconcile {
            deletion.last_content.read_again();
        }
        let lacks_a_value = self.ledger.wanted().iter().any(|hook| hook.awaited_value().is_some());
        if needs_content && deletion.last_content.is_due(deletion.lacks_hooks() || lacks_a_value, &mut self.context) {
            deletion.last_content.start_load(self.facts(), &mut self.context);
        }

        let Self { ledger, teardown, topics, awaited, hook_start, context, .. } = self;
        let survey = self.survey.get_or_insert_default();
        if !orphans && (!ledger.is_empty() || deletion.owes_hooks()) {
            teardown.step(ledger, context);
        }
        if is_reconcile {
            for object in ledger.all_mut() {
                object.failure = None;
            }
            for hook in ledger.wanted_mut() {
                hook.rerun_if_failed(context.now);
            }
        }
        for hook in ledger.wanted_mut().iter_mut().filter(|object| object.node().is_delete_hook()) {
            hook.settle(true, context);
        }
        keep_what_the_spec_keeps(ledger, &context.bundle);
        deletion.step(orphans || !needs_content || deletion.last_content.is_done, ledger, teardown, survey, context);
        keep_what_the_spec_keeps(ledger, &context.bundle);
        if !ledger.wanted().is_empty() {
            // That write fails if the spec has changed meanwhile, and may no longer want any hook.
            let is_revision_stored = ledger.named().all(|hook| hook.write_ahead.is_claimed());
            let permissions =
                Permissions { may_write: deletion.last_content.is_done, is_revision_stored, is_held: false };
            wanted::step::step(ledger, permissions, topics, awaited, hook_start, dispatcher, context);
        }
        leaving::step::tear_down(ledger, teardown, survey, &deletion.phase, dispatcher, context);
        self.deletion = Some(deletion);
    }

    /// An edit that was never applied may say to keep something, or mend a hook.
    pub(super) fn on_last_content(
        &mut self,
        generation: i64,
        content: Result<Option<Loaded>, BundleBlock>,
        draft: Option<Arc<Plan>>,
    ) {
        let Some(deletion) = &mut self.deletion else { return };
        if !deletion.last_content.finished(generation, content.as_ref().err(), self.context.now) {
            return;
        }
        if let Ok(Some(Loaded { plan, .. })) = &content {
            deletion.on_plan(plan);
        } else {
            deletion.on_unreadable_content(&self.context.bundle.spec().overrides);
        }
        if let Some(plan) = content.ok().flatten().map(|loaded| loaded.plan).or(draft) {
            self.ledger.keep_as_planned(&plan);
        }
    }

    /// Whether nothing is left for the bundle's finalizer to wait for.
    pub(super) fn is_torn_down(&self) -> bool {
        self.ledger.is_empty() && self.deletion.as_ref().is_some_and(|deletion| !deletion.owes_hooks())
    }
}
