//! Decides what to do about one bundle. It does no I/O and reads no clock.
//!
//! The caller runs `Engine::step` and carries out its actions concurrently. It passes each result to `on_result` and
//! each change in the cluster to `on_event`, and then steps again. Each part of `Engine` owns its own state.
//! `Engine` passes events to the parts, and makes the decisions that involve several of them.

mod awaited;
mod content;
mod context;
mod current_bundle;
mod dependencies;
mod download;
#[cfg(test)]
pub mod driver;
mod interface;
mod known_secrets;
mod last_content;
mod notices;
mod objects;
mod orphan_marker;
mod polling;
mod preview;
mod progress;
mod refetch;
mod spec_patch;
mod status;
mod status_writer;
mod teardown;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
mod topic_cache;
mod unwatched_sources;
mod write_spacing;

use std::{collections::HashSet, sync::Arc};

pub use interface::*;
use jiff::Timestamp;
pub use preview::Preview;

use self::{
    awaited::AwaitedObjects,
    content::ContentLoader,
    context::Context,
    current_bundle::CurrentBundle,
    dependencies::Dependencies,
    known_secrets::KnownSecrets,
    last_content::LastContent,
    objects::{
        apply::{self, Permissions},
        dispatch::Dispatcher,
        hooks,
        inventory::Inventory,
        order, prune,
        results::ResultHandler,
        retries::{Blocker, SharedRetries},
        rollouts::Rollouts,
    },
    orphan_marker::OrphanMarker,
    progress::Progress,
    spec_patch::SpecPatch,
    status::View,
    status_writer::{Activity, StatusWriter},
    teardown::TeardownCheck,
    topic_cache::TopicCache,
};
use crate::{
    api::{BundleStatus, ContentRecord, READY, State, marks},
    claims::{ClaimsUpdate, Identity},
    manifest::ObjectId,
    plan::Facts,
    protocol::failure::Failure,
};

/// The state machine of one bundle, from the first time that it is seen until it is gone.
pub struct Engine {
    context: Context,
    content: ContentLoader,
    dependencies: Dependencies,
    awaited: AwaitedObjects,
    inventory: Inventory,
    retries: SharedRetries,
    topics: TopicCache,
    rollouts: Rollouts,
    marker: OrphanMarker,
    teardown: TeardownCheck,
    last_content: LastContent,
    progress: Progress,
    spec_patch: SpecPatch,
    writer: StatusWriter,
    /// The generation that the inventory's plan was made for.
    planned_generation: i64,
    have_claims_changed: bool,
    /// The time that the last step asked to be woken at.
    wake: Option<Timestamp>,
    is_gone: bool,
}

impl Engine {
    /// Also returns the claims that the stored inventory makes, which protect its objects until the content is read.
    pub fn start(snapshot: Snapshot, in_trusted_namespace: bool, now: Timestamp) -> (Self, ClaimsUpdate) {
        let bundle = CurrentBundle::new(snapshot.bundle.clone(), in_trusted_namespace);
        let mut engine = Self {
            context: Context::new(bundle, snapshot.version, now),
            content: ContentLoader::new(&snapshot.status),
            dependencies: Dependencies::default(),
            awaited: AwaitedObjects::default(),
            inventory: Inventory::default(),
            retries: SharedRetries::default(),
            topics: TopicCache::default(),
            rollouts: Rollouts::default(),
            marker: OrphanMarker::default(),
            teardown: TeardownCheck::default(),
            last_content: LastContent::default(),
            progress: Progress::new(snapshot.status.progressing_since),
            spec_patch: SpecPatch::default(),
            writer: StatusWriter::default(),
            planned_generation: 0,
            have_claims_changed: true,
            wake: None,
            is_gone: false,
        };
        engine.context.secrets = KnownSecrets::new(&snapshot.status);
        engine.writer.mark_dirty(now);
        engine.on_snapshot(snapshot);
        engine.report_claims();
        let claims = std::mem::take(engine.context.claims_update());
        (engine, claims)
    }

    pub fn identity(&self) -> &Arc<Identity> {
        self.context.bundle.identity()
    }

    pub fn on_event(&mut self, event: Event, now: Timestamp) {
        self.context.now = now;
        self.writer.mark_dirty(now);
        match event {
            Event::Bundle(snapshot) if snapshot.version <= self.writer.version() => {}
            Event::Bundle(snapshot) if self.is_from_another_history(&snapshot) => self.on_cluster_restored(),
            Event::Bundle(snapshot) => self.on_snapshot(*snapshot),
            Event::BundleRelisted(snapshot) => self.on_relisted(*snapshot),
            Event::Object(id, gvk, live) => {
                // Another API version has other fields, and so another fingerprint.
                if let Some(object) = self.inventory.get_mut(&id).filter(|object| *object.gvk() == gvk) {
                    object.on_watch_event(live, now);
                }
            }
            Event::WatchFailed(gvk) => {
                for object in self.inventory.of_kind_mut(&gvk) {
                    object.on_watch_failed();
                }
            }
            Event::Relisted(gvk) => {
                for object in self.inventory.of_kind_mut(&gvk) {
                    object.on_relist(now);
                }
                self.retries.probe_now(|blocker| matches!(blocker, Blocker::Webhook(it) if it.converts), now);
            }
            Event::Source(source) => {
                self.content.on_source(&source);
                self.awaited.on_version(&source);
            }
            Event::SourceWatchFailed(source, cause) => self.content.on_watch_failed(source, cause, now),
            Event::Released(released) => self.inventory.note_released_elsewhere(&released),
            Event::Presence(key, is_present) => self.dependencies.on_presence(key, is_present),
            Event::Endpoints(service, is_serving) => {
                self.topics.on_endpoints(service.clone(), is_serving, now);
                if is_serving {
                    self.on_change(Topic::Endpoints(service));
                }
            }
            Event::Pods(namespace, problems) => self.topics.on_pods(namespace, problems),
            Event::PodRefusals(namespace, refusals) => self.topics.on_pod_refusals(namespace, refusals),
            Event::LateBindingClasses(classes) => self.topics.on_late_binding_classes(classes),
            Event::AwaitedClaims(namespace, claims) => self.topics.on_awaited_claims(namespace, claims),
            Event::MemoryChanged => self.content.reload(),
            Event::Changed(topic) => self.on_change(topic),
        }
    }

    pub fn on_result(&mut self, result: ActionResult, now: Timestamp) {
        self.context.now = now;
        self.writer.mark_dirty(now);
        match result {
            ActionResult::Loaded { generation, sources, content, secrets } => {
                if let Some(secrets) = secrets {
                    self.context.secrets.on_loaded(secrets);
                }
                let is_overtaken = self.content.assumed_earlier().is_some_and(|assumed| *assumed != self.earlier());
                let is_outdated = self.content.is_outdated();
                if self.content.finished(generation, sources, content.as_ref().err(), &mut self.context) {
                    // Which hooks run for new content depends on how far the last one has got, so that has to stand still.
                    // A load that began before a request does not answer it either.
                    if is_outdated || (is_overtaken && matches!(content, Ok(Some(_)))) {
                        self.content.replan();
                    } else {
                        self.on_content(content);
                    }
                } else if self.last_content.finished(generation, content.as_ref().err(), now)
                    && let Ok(Some(loaded)) = content
                {
                    self.inventory.keep_as_planned(&loaded.plan);
                }
                self.report_memory();
            }
            ActionResult::Downloaded { generation, result } => {
                self.content.downloaded(generation, result, &mut self.context);
            }
            ActionResult::Awaited { generation, awaited, state } => {
                self.awaited.checked(&awaited, generation == self.context.bundle.generation(), state, now);
            }
            ActionResult::Dependencies { generation, block } => {
                self.dependencies.checked(generation, block, &self.context);
            }
            ActionResult::Teardown(answer) => self.teardown.checked(answer, now),
            ActionResult::MarkerCreated(result) => self.marker.finished(result, &mut self.context),
            ActionResult::InUse(answer) => self.rollouts.checked(answer, &self.context),
            ActionResult::SourcesPolled(poll) => self.content.polled(&poll, now),
            ActionResult::Refreshed(Ok(snapshot)) => self.on_refreshed(snapshot),
            ActionResult::Refreshed(Err(failure)) => self.writer.failed(&failure, &mut self.context),
            ActionResult::FinalizersSet { finalizers, version } => {
                if self.writer.finished(&version, &mut self.context) {
                    self.context.bundle.set_finalizers(finalizers);
                }
            }
            ActionResult::SpecPatched { result: Err(failure), .. } if !failure.needs_a_person() => {
                self.writer.failed(&failure, &mut self.context);
            }
            ActionResult::SpecPatched { patch, result } => {
                self.spec_patch.answered(&patch, result.err(), &mut self.context);
                self.writer.read_again(now);
            }
            ActionResult::StatusSaved { status, version } => self.on_saved(status, version),
            ActionResult::Object(id, result, live_secrets) => {
                let has_seen_a_secret = !live_secrets.is_empty();
                self.context.secrets.on_seen(live_secrets, &self.inventory);
                if matches!(result, Ok(ObjectResult::WrongScope)) {
                    self.content.replan();
                }
                if matches!(result, Ok(ObjectResult::Applied(_))) && id.may_run_pods() {
                    self.rollouts.on_workloads_changed();
                }
                let known = self.inventory.get(&id).and_then(|object| object.live());
                let found = result.as_ref().ok().and_then(ObjectResult::live);
                if found.zip(known).is_some_and(|(found, known)| found.is_older_than(known)) {
                    self.writer.suspect_restore();
                }
                self.result_handler().record(&id, result);
                if !self.inventory.contains(&id) {
                    self.context.secrets.on_left(&id);
                }
                // A load that is under way has reserved memory of its own, and reports when it ends.
                if has_seen_a_secret && self.content.is_current() {
                    self.report_memory();
                }
            }
        }
    }

    pub fn step(&mut self, now: Timestamp, other_bundles: &RecentProbes) -> Step {
        if self.is_gone {
            return self.context.take_step();
        }
        self.context.now = now;
        if self.wake.is_some_and(|wake| wake <= now) {
            self.writer.mark_dirty(now);
        }
        let mut dispatcher = Dispatcher::new(&self.inventory, self.teardown.orphans(&self.context.bundle));
        if self.context.bundle.is_deleting() {
            self.step_teardown(&mut dispatcher);
        } else {
            self.step_converging(&mut dispatcher);
        }
        self.awaited.drop_unneeded();
        dispatcher.start_probes(&mut self.inventory, &mut self.retries, other_bundles, &mut self.context);
        self.report_claims();
        self.step_writing(&dispatcher);

        let mut step = self.context.take_step();
        order::add_dependents(&self.inventory, &mut step.actions, &self.context);
        hooks::add_earlier_runs(&self.inventory, &mut step.actions);
        self.topics.retain(&step.topics);
        self.wake = step.wake;
        step
    }

    fn step_converging(&mut self, dispatcher: &mut Dispatcher) {
        let bundle = &self.context.bundle;
        let stored = self.writer.stored();
        let requests = self.content.requests(bundle);
        // The plan itself has yet to show that a request has not come with an edit to a source.
        let is_on_its_own = stored.is_about(bundle.generation()) && !bundle.spec().suspend;
        let asked = Facts {
            is_rollback: bundle.is_new_rollback(stored),
            is_restored: bundle.resource().has_just_been_restored(stored),
            is_reconcile: requests.reconcile && is_on_its_own,
            is_prune_confirmed: requests.prune && is_on_its_own && stored.is_invalid(),
            ..Facts::default()
        };
        let manager = bundle.manager_hash();
        let facts = || self.inventory.facts(asked, stored, manager);
        self.content.step(facts, stored, &mut self.context);
        self.dependencies.listen_for_deletions(self.content.revision().is_some(), &mut self.context);
        if !self.has_plan() {
            return;
        }
        self.marker.step(&mut self.context);
        self.dependencies.step(&mut self.context);
        let may_write =
            !self.context.bundle.spec().suspend && self.dependencies.are_met() && !self.writer.suspects_restore();
        let permissions = Permissions { may_write, is_revision_stored: self.is_revision_stored() };
        apply::step(&mut self.inventory, permissions, &self.topics, &mut self.awaited, dispatcher, &mut self.context);
        prune::step(&mut self.inventory, &mut self.rollouts, may_write, dispatcher, &mut self.context);
        if self.content.allows_removals() {
            prune::start_removals(&mut self.inventory, false, dispatcher, &mut self.context);
        }
    }

    fn step_teardown(&mut self, dispatcher: &mut Dispatcher) {
        if !self.context.bundle.has_finalizer() {
            return;
        }
        if self.inventory.all().iter().any(|object| object.life().leaving().is_none()) {
            self.inventory.take_plan(Arc::default(), self.context.now);
            self.have_claims_changed = true;
        }
        let may_delete = !self.teardown.orphans(&self.context.bundle)
            && self.inventory.all().iter().any(|object| !object.record().keep);
        let manager = self.context.bundle.manager_hash();
        let needs_content = may_delete || self.context.lacks_secrets();
        let are_keeps_known = !needs_content
            || self
                .last_content
                .step(|| self.inventory.facts(Facts::default(), self.writer.stored(), manager), &mut self.context);
        prune::step_teardown(&mut self.inventory, &mut self.teardown, are_keeps_known, dispatcher, &mut self.context);
    }

    fn step_writing(&mut self, dispatcher: &Dispatcher) {
        let is_ready = self.view().is_ready();
        self.progress.step(
            is_ready || self.writer.stored().is_left_alone(),
            dispatcher.is_reading(),
            &mut self.context,
        );
        if !self.writer.refresh_if_needed(&mut self.context) {
            return;
        }
        if let Some(finalizers) = self.changed_finalizers() {
            return self.writer.set_finalizers(finalizers, self.teardown.is_cascade_orphan(), &mut self.context);
        }
        if let Some(patch) = self.spec_patch.owed() {
            return self.writer.patch_spec(patch.clone(), &mut self.context);
        }
        let activity = Activity {
            needs_save: dispatcher.needs_save(),
            is_new_revision: !self.is_revision_stored(),
            is_reading: dispatcher.is_reading(),
            is_busy: dispatcher.is_busy(),
            is_ready,
            entries: self.inventory.all().len(),
        };
        if !self.knows_enough_for_status() || !self.writer.take_turn(activity, &mut self.context) {
            return;
        }
        for (id, reason, message) in status::said_by_objects_masked_before(&self.view()) {
            self.context.secrets.recall(&id, &reason, &message);
        }
        let status = status::render(&self.view());
        // A write that changes nothing still serves as a barrier, and the server does not store it.
        if activity.needs_save || self.writer.is_worth_saving(&status, activity, &mut self.context) {
            for object in self.inventory.all_mut() {
                object.start_saving();
            }
            self.writer.save(status, &mut self.context);
        }
    }

    fn report_memory(&mut self) {
        let bytes = self.content.resting_bytes() + self.context.secrets.redactor().extra_bytes();
        self.context.report(Report::ContentBytes(bytes));
    }

    fn report_claims(&mut self) {
        if std::mem::take(&mut self.have_claims_changed) {
            let claims = self.inventory.claims(&self.context.bundle, self.content.revision().is_some());
            self.context.claims_update().claims = Some(claims);
            self.context.report(Report::Kinds(self.inventory.all().iter().map(|it| it.gvk().clone()).collect()));
        }
        // This is said in every step, because the watch may deliver a generation after a direct read has brought it.
        if self.content.is_current() || self.context.bundle.is_deleting() {
            self.context.claims_update().read_generation = Some(self.context.bundle.generation());
        }
    }

    fn on_change(&mut self, topic: Topic) {
        match topic {
            Topic::Bundle(_) => self.dependencies.recheck(),
            Topic::Webhook(webhook) => self.result_handler().unblock(&Blocker::Webhook(webhook)),
            topic => self.retries.probe_now(|blocker| blocker.topics().contains(&topic), self.context.now),
        }
    }

    fn on_snapshot(&mut self, Snapshot { bundle, status, version, other_bytes, spec_manager }: Snapshot) {
        let earlier = self.context.bundle.resource();
        if bundle.metadata.uid != earlier.metadata.uid {
            self.is_gone = true;
            return;
        }
        if bundle.reconcile_at() != earlier.reconcile_at() || bundle.prune_at() != earlier.prune_at() {
            self.content.replan();
        }
        if bundle.generation() != earlier.generation() || bundle.is_deleting() != earlier.is_deleting() {
            self.content.reload();
            self.awaited.recheck();
            self.have_claims_changed = true;
        }
        let has_new_identity = self.context.bundle.replace(bundle);
        self.spec_patch.on_bundle(self.context.bundle.resource());
        self.teardown.on_bundle(&self.context.bundle);
        if has_new_identity {
            for object in self.inventory.all_mut() {
                object.on_new_identity();
            }
        }
        self.writer.on_snapshot(version, other_bytes, spec_manager);
        if status != *self.writer.stored() {
            self.take_stored_inventory(&status);
            self.set_stored(status);
        }
    }

    fn on_relisted(&mut self, snapshot: Snapshot) {
        // The watch may have missed both the end of the bundle and the restore that has brought it back.
        let is_back = self.is_gone && snapshot.bundle.metadata.uid.as_deref() == Some(self.context.bundle.uid());
        if is_back || self.is_from_another_history(&snapshot) {
            self.on_cluster_restored();
        } else if snapshot.version >= self.writer.version() {
            // Even an unchanged status matters here, because a restore may have undone a removal that it does not show.
            self.take_stored_inventory(&snapshot.status);
            self.on_snapshot(snapshot);
        } else {
            // Either our own write has overtaken the listing, or a restore has undone that write.
            self.writer.suspect_restore();
        }
    }

    fn is_from_another_history(&self, snapshot: &Snapshot) -> bool {
        snapshot.version >= self.writer.version() && self.context.bundle.contradicts(&snapshot.bundle)
    }

    fn on_cluster_restored(&mut self) {
        self.is_gone = true;
        self.context.report(Report::ClusterRestored);
    }

    fn on_refreshed(&mut self, snapshot: Option<Snapshot>) {
        let known_before = self.writer.refreshed();
        match snapshot {
            Some(snapshot) if snapshot.version < known_before || self.is_from_another_history(&snapshot) => {
                self.on_cluster_restored();
            }
            Some(snapshot) if snapshot.version >= self.writer.version() => {
                // Even an unchanged status matters here, because it shows that the failed write did not land.
                self.take_stored_inventory(&snapshot.status);
                self.on_snapshot(snapshot);
            }
            Some(_) => {}
            None => self.is_gone = true,
        }
    }

    fn on_saved(&mut self, status: BundleStatus, version: Result<u64, Failure>) {
        let is_newest = self.writer.finished(&version, &mut self.context);
        for object in self.inventory.all_mut() {
            object.finish_saving(version.as_ref().ok().copied(), is_newest);
        }
        if is_newest {
            self.writer.saved(self.context.now);
            self.set_stored(status);
        }
    }

    fn on_content(&mut self, content: Result<Option<Loaded>, BundleBlock>) {
        let Some(content) = content.transpose() else { return };
        self.have_claims_changed = true;
        let fits = |loaded: Loaded| {
            status::check_fit(&loaded.plan, &self.inventory, self.writer.other_bytes()).map(|()| loaded)
        };
        match content.and_then(fits) {
            Ok(loaded) => self.on_plan(loaded),
            Err(block) => {
                if self.context.bundle.generation() != self.writer.stored().observed_generation {
                    self.progress.reset();
                }
                self.content.refuse(block, &self.context.bundle);
            }
        }
    }

    fn on_plan(&mut self, Loaded { revision, plan, resting_bytes }: Loaded) {
        let stored = self.writer.stored();
        let generation = self.context.bundle.generation();
        let is_stored = stored.is_about_content(generation, &plan.content);
        let is_in_progress = self.content.revision().is_some()
            && self.planned_generation == generation
            && self.inventory.plan().content.stamp() == plan.content.stamp();
        self.planned_generation = generation;
        if !is_in_progress {
            let was_ready = is_stored && stored.is(READY);
            self.dependencies.reset(was_ready || self.context.bundle.spec().depends_on.is_empty());
            if !is_stored {
                self.progress.reset();
            }
        }
        let requests = self.content.accept(revision, resting_bytes, &self.context.bundle);
        // The request is about the prunes that were held when it was made, and not those that come with it.
        for (_, object) in self.inventory.unwanted_mut().filter(|_| requests.prune) {
            object.force_removal();
        }
        self.inventory.take_plan(plan, self.context.now);
        self.inventory.expect_restore(&self.context.bundle, self.writer.stored());
        if is_stored {
            self.inventory.take_stored_drift(self.writer.stored());
        }
        // Pipelines change `reconcile-at` with every deploy. Only a request on its own is a person's decision.
        let is_decision = requests.reconcile && is_stored && !self.context.bundle.spec().suspend;
        if is_decision {
            self.inventory.accept_losses(self.writer.stored());
        }
        self.rollouts.on_workloads_changed();
        for object in self.inventory.all_mut() {
            if requests.reconcile {
                object.force_apply();
            }
            if is_decision {
                object.rerun_if_failed(self.context.now);
            }
            if !is_stored {
                object.set_goes_if_in_the_way(false);
            } else if requests.reconcile {
                object.set_goes_if_in_the_way(true);
            }
        }
    }

    fn take_stored_inventory(&mut self, status: &BundleStatus) {
        let is_plan_usable = self.content.revision().is_some();
        self.have_claims_changed |= self.inventory.take_stored(status, is_plan_usable, self.context.now);
    }

    fn set_stored(&mut self, status: BundleStatus) {
        // A removed object stays claimed until the stored inventory has dropped it too.
        let listed: HashSet<_> = status.objects.iter().map(ObjectId::from).collect();
        self.have_claims_changed |= self.writer.stored().objects.iter().any(|entry| !listed.contains(&entry.into()));
        // A status that is found at start-up has been announced by whoever wrote it.
        self.writer.set_stored(status, self.content.is_in_force(), &mut self.context);
    }

    fn earlier(&self) -> Option<ContentRecord> {
        self.inventory.earlier(self.writer.stored(), self.context.bundle.manager_hash())
    }

    fn has_plan(&self) -> bool {
        self.content.has_plan(&self.context.bundle)
    }

    fn is_revision_stored(&self) -> bool {
        self.context.bundle.has_finalizer()
            && self.writer.stored().observed_revision.as_deref() == self.content.revision()
    }

    fn knows_enough_for_status(&self) -> bool {
        if self.context.bundle.is_deleting() {
            self.context.bundle.has_finalizer()
        } else {
            let awaits_secrets = || self.inventory.wanted().iter().any(|object| object.has_unknown_secret_values());
            self.content.is_in_force() && !(self.has_plan() && (self.dependencies.are_unchecked() || awaits_secrets()))
        }
    }

    /// Our finalizer is added before the first apply, and removed after the last object. If an edit drops it in
    /// between, it is put back, whether or not the content can be read.
    fn changed_finalizers(&self) -> Option<Vec<String>> {
        let bundle = &self.context.bundle;
        let others = bundle.finalizers().iter().filter(|finalizer| *finalizer != marks::FINALIZER).cloned();
        if bundle.has_finalizer() {
            // The orphan marker goes with the finalizer, and until then it may be all that protects a stored entry.
            let needs_marker = self.teardown.is_cascade_orphan()
                && !self.writer.stored().objects.iter().all(|it| it.is_kept() || it.state == State::Skipped);
            (bundle.is_deleting() && self.inventory.all().is_empty() && !needs_marker).then(|| others.collect())
        } else {
            let is_needed = self.has_plan() || !self.inventory.all().is_empty();
            // The server lets no finalizer be added to what is being deleted.
            (is_needed && !bundle.is_deleting()).then(|| others.chain([marks::FINALIZER.into()]).collect())
        }
    }

    fn result_handler(&mut self) -> ResultHandler<'_> {
        let orphans = self.teardown.orphans(&self.context.bundle);
        ResultHandler {
            inventory: &mut self.inventory,
            retries: &mut self.retries,
            context: &mut self.context,
            orphans,
        }
    }

    fn view(&self) -> View<'_> {
        let Self { context, content, dependencies, awaited, inventory, topics, teardown, progress, writer, .. } = self;
        View { context, content, dependencies, awaited, inventory, topics, teardown, progress, writer }
    }
}
