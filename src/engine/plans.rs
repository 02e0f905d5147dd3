//! Asks for the bundle's content, and takes in each new plan together with the requests that came with it.

use super::{
    interface::{BundleBlock, Load, Loaded, Report},
    ledger::{
        objects::{Idleness, listed_as_leaving},
        tracked::Tracked,
    },
    runs::hooks,
    state::Engine,
    status,
    wanted::object::WantedObject,
};
use crate::{
    api::{Entry, READY, State},
    manifest::{ObjectId, RBAC_GROUP},
    migrate,
    plan::{BYTES_PER_OBJECT, Facts, Plan},
};
use std::collections::HashMap;

impl Engine {
    /// What the next plan is told of the bundle so far.
    pub(super) fn facts(&self) -> Facts {
        let bundle = &self.context.bundle;
        let stored = self.writer.stored();
        let planned = &self.ledger.plan().content;
        let requests = self.content.requests(bundle);
        // The plan itself has yet to show that a request has not come with an edit to a source.
        let is_on_its_own = stored.is_about(bundle.generation()) && !bundle.spec().suspend;
        // Status says what the earlier content wants, and the ledger how far each object has got by now.
        let stored_as: HashMap<_, _> = stored.objects.iter().map(|entry| (ObjectId::from(entry), entry)).collect();
        let entry = |Tracked { id, gvk, record, .. }: &Tracked| {
            let (state, goes_first) =
                stored_as.get(id).map_or((State::Deleting, false), |it| (it.state, it.goes_first));
            Entry { state, goes_first: goes_first && record.goes_first, ..record.to_entry(id, gvk) }
        };
        let wanted = self.ledger.wanted().iter().map(|object| &object.tracked);
        let (skipped, unplanned): (Vec<_>, Vec<_>) =
            self.ledger.idle().partition(|object| object.why == Idleness::Skipped);
        // An object that has been released can come back until the status write that drops it has landed.
        let removed = listed_as_leaving(stored);
        let leaving = self.ledger.leaving().map(|it| &it.tracked).chain(skipped.into_iter().map(|it| &it.tracked));
        Facts {
            earlier: migrate::content_record(stored),
            awaits_preflight: stored.awaits_preflight,
            was_ready: stored.was_ever_ready(),
            ready_specs: stored.history.iter().filter_map(|it| it.ready_at.and(it.spec_digest.clone())).collect(),
            unrecorded: migrate::unrecorded(stored),
            wanted: wanted.chain(unplanned.into_iter().map(|it| &it.tracked)).map(|it| it.id.clone()).collect(),
            leaving: leaving
                .map(|it| it.id.clone())
                .chain(removed.filter(|id| self.ledger.get(id).is_none()))
                .collect(),
            // A second plan must not get another salt while the first one is still on its way into status.
            new_salt: planned.salt.as_ref().or(planned.patch_key.as_ref()).cloned().unwrap_or_default(),
            generated: stored.content.iter().chain([planned]).flat_map(|it| it.generated.clone()).collect(),
            is_rollback: bundle.is_new_rollback(stored),
            is_restored: bundle.resource().has_just_been_restored(stored),
            is_reconcile: requests.reconcile && is_on_its_own,
            is_prune_confirmed: requests.prune && is_on_its_own && stored.is_invalid(),
            ..Facts::of_entries(self.ledger.all().map(entry))
        }
    }

    pub(super) fn on_loaded(&mut self, Load { generation, sources, live_reads, content, draft, secrets }: Load) {
        if let Some(secrets) = secrets {
            self.context.secrets.on_loaded(secrets);
        }
        // Which hooks run for new content depends on how far the last one has got, so that has to stand still.
        let is_overtaken = matches!(content, Ok(Some(_)))
            && self.content.assumed_basis().is_some_and(|assumed| *assumed != self.facts().basis());
        // A load that began before a request does not answer it.
        let is_outdated = self.content.is_outdated() || is_overtaken;
        if !self.content.finished(generation, sources, content.as_ref().err(), &live_reads, &mut self.context) {
            self.on_last_content(generation, content, draft);
        } else if is_outdated {
            self.content.replan();
        } else {
            match content {
                Ok(None) => {}
                Ok(Some(loaded)) => match self.check_fit(&loaded.plan) {
                    Ok(()) => self.on_plan(loaded),
                    Err(block) => self.on_unusable(block, None),
                },
                Err(block) => self.on_unusable(block, draft.as_deref()),
            }
        }
        let is_unapplied_right = |it: &WantedObject| *it.tracked.id.group == *RBAC_GROUP && !it.is_in_place();
        self.content.count_refusals(&live_reads, self.ledger.wanted().iter().any(is_unapplied_right));
        self.report_memory();
    }

    pub(super) fn report_memory(&mut self) {
        let extra = self.context.secrets.redactor.extra_bytes();
        let drafted = self.ledger.idle().filter(|object| object.why == Idleness::Drafted).count();
        // A bundle that has slept knows the secret values of its content before it has that again.
        let secrets = self.context.secrets.redactor.bytes().saturating_sub(extra);
        let content = self.content.resting_bytes.max(drafted * BYTES_PER_OBJECT).max(secrets);
        self.context.report(Report::Memory { content, extra });
    }

    fn check_fit(&self, plan: &Plan) -> Result<(), BundleBlock> {
        status::check_fit(plan, &self.ledger, self.writer.other_bytes)
    }

    fn on_unusable(&mut self, block: BundleBlock, draft: Option<&Plan>) {
        if !self.writer.stored().is_about(self.context.bundle.generation()) {
            self.progress.reset();
        }
        if let Some(draft) = draft.filter(|draft| self.check_fit(draft).is_ok()) {
            self.ledger.take_draft(draft, self.context.now);
        }
        self.content.refuse(block, &self.context.bundle);
    }

    fn on_plan(&mut self, Loaded { revision, plan, resting_bytes }: Loaded) {
        let bundle = &self.context.bundle;
        let stored = self.writer.stored();
        let is_stored = stored.is_about_content(bundle.generation(), &plan.content);
        let is_same_content = self.ledger.plan().content.stamp() == plan.content.stamp();
        self.dependencies.on_plan(bundle.resource().dependencies(), is_same_content, is_stored && stored.is(READY));
        let is_planned = is_same_content && self.planned_generation == bundle.generation();
        if !is_stored && !is_planned {
            self.progress.reset();
        }
        self.planned_generation = bundle.generation();
        let requests = self.content.accept(revision, resting_bytes, bundle);
        if !is_same_content {
            self.hook_start.on_new_content(&plan, self.context.now);
        }
        let is_new = stored.content.as_ref().is_none_or(|it| it.stamp() != plan.content.stamp() || it.is_pending);
        let had_survey = self.survey.is_some();
        let mut survey = self.survey.take().unwrap_or_default();
        // The request is about the prunes that were held when it was made, and not those that come with it. Agreeing to
        // their number says nothing of whether the new objects work.
        if requests.prune && !survey.limit.lift(&mut self.ledger) {
            for object in self.ledger.leaving_mut() {
                object.is_hurried = true;
            }
        }
        survey.limit.before_edit(&self.ledger);
        self.ledger.take_plan(plan, self.context.now);
        if is_new && !is_same_content {
            hooks::on_new_content(&mut self.ledger, self.context.now);
        }
        hooks::finish_jobs_of_a_rollback(&mut self.ledger);
        if !is_planned {
            self.preflight.start(&mut self.ledger, is_stored.then_some(stored), self.context.now);
        }
        // The approval is for the content that came with the spec, and not for what a source brings later.
        let is_approved = bundle.resource().is_prune_approved() && !stored.has_content_of(bundle.generation());
        survey.limit.after_edit(&mut self.ledger, bundle, is_approved);
        survey.rollouts.on_workloads_changed();
        survey.successors.question.forget();
        self.survey = (had_survey || self.ledger.leaving().len() > 0).then_some(survey);
        if bundle.resource().has_just_been_restored(stored) {
            self.ledger.expect_restore();
        }
        // Pipelines change `reconcile-at` with every deploy. Only a request on its own is a person's decision.
        let is_decision = requests.reconcile && is_stored && !bundle.spec().suspend;
        for entry in &stored.objects {
            let Some(object) = self.ledger.get_wanted_mut(&entry.into()) else { continue };
            if is_stored {
                object.take_stored_state(entry);
            }
            if is_decision {
                object.accept_loss(entry);
            }
        }
        if requests.reconcile {
            for object in self.ledger.leaving_mut() {
                object.tracked.failure = None;
            }
        }
        for object in self.ledger.wanted_mut() {
            if requests.reconcile {
                object.force_apply(self.context.now);
            }
            if is_decision {
                object.tracked.record.second_try.take_if(|_| object.tracked.record.run.is_some());
                object.rerun_if_failed(self.context.now);
            }
        }
    }
}
