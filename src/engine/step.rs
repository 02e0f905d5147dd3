//! One step: asks each part of the engine what it needs, and then decides whether to write to the bundle.

use jiff::Timestamp;

use super::{
    interface::{Action, RecentProbes, Report, Step},
    leaving, params, preflight,
    state::Engine,
    status::{self, Activity},
    tasks::dispatch::Dispatcher,
    wanted,
    wanted::step::Permissions,
};
use crate::{
    api::{Entry, READY, Reason, marks},
    claims::{Claims, Standing},
};

impl Engine {
    pub fn step(&mut self, now: Timestamp, other_bundles: &RecentProbes) -> Step {
        if self.is_gone {
            return self.context.take_step();
        }
        self.context.now = now;
        if self.wake.is_some_and(|wake| wake <= now) {
            self.pace.on_change(now);
        }
        // A restore may have undone an edit or the deletion, and only reading the bundle again can tell.
        let only_reads = self.writer.suspects_restore;
        let mut dispatcher = Dispatcher::new(&self.ledger, only_reads);
        if self.context.bundle.is_deleting() {
            self.step_deleting(&mut dispatcher);
        } else {
            self.step_converging(&mut dispatcher);
        }
        self.awaited.drop_unneeded();
        dispatcher.start_probes(&mut self.ledger, &mut self.retries, other_bundles, &mut self.context);
        let orphans = self.orphans();
        for (id, task) in dispatcher.take_started() {
            if let Some(mut action) = params::action(&mut self.ledger, &id, task, orphans, &self.context) {
                if let (Action::Remove(removal), Some(survey)) = (&mut action, &self.survey) {
                    removal.is_cleared = !removal.keep && survey.own_rights.covers(&id);
                }
                self.context.start(action);
            }
        }
        if let Some(kinds) = self.ledger.take_changed_kinds() {
            self.context.report(Report::Kinds(kinds));
        }
        self.step_writing(&dispatcher);

        let step = Step { standing: Some(self.standing()), ..self.context.take_step() };
        self.topics.retain(&step.topics);
        self.wake = step.wake;
        step
    }

    fn step_converging(&mut self, dispatcher: &mut Dispatcher) {
        if self.content.step(&mut self.context) {
            let facts = self.facts();
            self.content.start_load(facts, self.writer.stored(), &mut self.context);
        }
        self.dependencies.listen_for_deletions(self.content.revision().is_some(), &mut self.context);
        if !self.has_plan() {
            self.preflight.stop_the_clock(self.context.now);
            return;
        }
        self.marker.step(&mut self.context);
        self.dependencies.step(&mut self.context);
        let may_write = !self.context.bundle.spec().suspend && self.dependencies.are_met();
        let is_held = preflight::is_awaited(&self.ledger, self.context.bundle.resource(), self.writer.stored());
        let permissions = Permissions { may_write, is_revision_stored: self.is_revision_stored(), is_held };
        let Self { ledger, topics, awaited, hook_start, preflight, survey, context, .. } = self;
        if !is_held {
            preflight.end(ledger);
        }
        wanted::step::step(ledger, permissions, topics, awaited, hook_start, dispatcher, context);
        if is_held {
            preflight.step(may_write, ledger, dispatcher, context);
        }
        if ledger.leaving().len() == 0 {
            if let Some(survey) = survey {
                survey.webhooks.forget();
            }
        } else if leaving::step::prune(ledger, survey.get_or_insert_default(), permissions, dispatcher, context)
            && self.content.allows_removals()
        {
            leaving::step::start_removals(ledger, dispatcher, context);
        }
    }

    fn step_writing(&mut self, dispatcher: &Dispatcher) {
        let is_ready = self.is_ready();
        let is_at_rest = is_ready || self.writer.stored().is_left_alone();
        self.progress.step(is_at_rest, dispatcher.is_reading, &mut self.context);
        if !self.writer.refresh_if_needed(&mut self.context) {
            return;
        }
        if let Some(finalizers) = self.changed_finalizers() {
            return self.writer.set_finalizers(finalizers, self.teardown.is_cascade_orphan, &mut self.context);
        }
        if let Some(patch) = &self.spec_patch.owed {
            return self.writer.patch_spec(patch.clone(), &mut self.context);
        }
        let activity = Activity {
            needs_save: dispatcher.needs_save,
            is_new_content: !self.is_revision_stored() || !self.is_content_stored(),
            is_reading: dispatcher.is_reading && !self.is_stored_ready_disproved(),
            is_busy: dispatcher.is_busy(),
            is_ready,
            entries: self.ledger.len(),
            other_bytes: self.writer.other_bytes,
        };
        if !self.knows_enough_for_status()
            || !self.pace.is_time_to_render(self.writer.stored(), activity, &mut self.context)
        {
            return;
        }
        for (id, reason, message) in status::said_by_objects_masked_before(self) {
            self.context.secrets.recall(&id, &reason, &message);
        }
        let status = status::render(self);
        if self.pace.is_time_to_save(&status, self.writer.stored(), activity, &mut self.context) {
            self.ledger.start_saving();
            self.writer.save(status, &mut self.context);
        }
    }

    /// This is said in every step, because the watch may deliver a version after a direct read has brought it.
    fn standing(&mut self) -> Standing {
        let bundle = &self.context.bundle;
        // Other bundles would wait in vain for a status that cannot be written.
        let has_said_all = self.is_content_stored() || self.writer.is_refused;
        // A read that has met an outage says nothing of what the content names.
        let is_read = self.content.is_current() && self.content.block().is_none_or(|it| it.reason != Reason::Retrying);
        let is_caught_up = bundle.is_deleting() || (is_read && has_said_all);
        Standing {
            generation: bundle.generation(),
            version: self.writer.version,
            claims: self.writer.take_if_new().map(|it| Claims::of(bundle.identity().clone(), bundle.resource(), it)),
            is_caught_up,
            plan: self.content.revision().map(|_| self.ledger.plan().clone()),
        }
    }

    /// Whether the stored status tells of the content as it was last read, be that usable or not.
    fn is_content_stored(&self) -> bool {
        let stored = self.writer.stored();
        stored.is_about(self.context.bundle.generation())
            && stored.observed_revision.as_deref() == self.content.revision()
            && self.ledger.named().all(|object| object.write_ahead.is_claimed())
    }

    /// The end of a restore makes new content of the same revision, so the record of the content has to match too.
    fn is_revision_stored(&self) -> bool {
        let stored = self.writer.stored();
        let planned = &self.ledger.plan().content;
        self.context.bundle.has_finalizer()
            && stored.observed_revision.as_deref() == self.content.revision()
            && (!self.has_plan() || stored.content.as_ref() == Some(planned))
    }

    fn is_stored_ready_disproved(&self) -> bool {
        let manager = self.context.bundle.manager_hash();
        self.writer.stored().is(READY) && self.ledger.wanted().iter().any(|object| object.is_known_unready(manager))
    }

    fn knows_enough_for_status(&self) -> bool {
        if self.context.bundle.is_deleting() {
            return self.context.bundle.has_finalizer();
        }
        let awaits_secrets = || self.ledger.wanted().iter().any(|object| object.has_unknown_secret_values());
        self.content.is_in_force() && !(self.has_plan() && (self.dependencies.are_unchecked() || awaits_secrets()))
    }

    /// Our finalizer is added before the first apply, and removed after the last object. If an edit drops it in
    /// between, it is put back, whether or not the content can be read.
    fn changed_finalizers(&self) -> Option<Vec<String>> {
        let bundle = &self.context.bundle;
        let others = bundle.finalizers().iter().filter(|finalizer| *finalizer != marks::FINALIZER).cloned();
        if bundle.has_finalizer() {
            // The orphan marker goes with the finalizer, and until then it may be all that protects a stored entry.
            let needs_marker =
                self.teardown.is_cascade_orphan && !self.writer.stored().objects.iter().all(Entry::is_kept);
            (self.is_torn_down() && !needs_marker).then(|| others.collect())
        } else {
            let is_needed = self.has_plan() || !self.ledger.is_empty();
            // The server lets no finalizer be added to what is being deleted.
            (is_needed && !bundle.is_deleting()).then(|| others.chain([marks::FINALIZER.into()]).collect())
        }
    }
}
