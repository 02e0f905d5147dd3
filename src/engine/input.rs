//! Passes each event and each result to the part of the engine that it concerns.

use jiff::Timestamp;

use super::{
    content::ContentLoader,
    context::Context,
    current_bundle::CurrentBundle,
    interface::{ActionResult, Event, Snapshot, Topic, TopicState},
    known_secrets::KnownSecrets,
    runs::start::HookStart,
    state::Engine,
    status::Progress,
    tasks::retries::Blocker,
};
use crate::protocol::failure::Class;

impl Engine {
    pub fn start(snapshot: Snapshot, in_trusted_namespace: bool, now: Timestamp) -> Self {
        let bundle = CurrentBundle::new(snapshot.bundle.clone(), in_trusted_namespace);
        let mut engine = Self {
            context: Context::new(bundle, snapshot.version, now),
            content: ContentLoader::new(&snapshot.status),
            dependencies: Default::default(),
            awaited: Default::default(),
            preflight: Default::default(),
            ledger: Default::default(),
            retries: Default::default(),
            topics: Default::default(),
            survey: None,
            marker: Default::default(),
            teardown: Default::default(),
            hook_start: HookStart::default(),
            deletion: None,
            progress: Progress { since: snapshot.status.progressing_since },
            spec_patch: Default::default(),
            writer: Default::default(),
            pace: Default::default(),
            planned_generation: 0,
            wake: None,
            is_gone: false,
        };
        engine.context.secrets = KnownSecrets::new(&snapshot.status);
        engine.note_change(now);
        engine.on_snapshot(snapshot);
        engine
    }

    pub fn on_event(&mut self, event: Event, now: Timestamp) {
        self.note_change(now);
        match event {
            Event::Bundle(snapshot) => self.on_watched(*snapshot),
            Event::BundleRelisted(snapshot) => self.on_relisted(*snapshot),
            Event::Object(id, gvk, live) => self.ledger.on_watch_event(&id, &gvk, live, now),
            Event::WatchFailed(gvk) => {
                for object in self.ledger.wanted_mut().iter_mut().filter(|it| it.tracked.gvk == gvk) {
                    object.observed.on_watch_failed();
                }
            }
            Event::Relisted(gvk) => {
                for object in self.ledger.wanted_mut().iter_mut().filter(|it| it.tracked.gvk == gvk) {
                    object.observed.on_relist();
                }
                for object in self.ledger.all_mut().filter(|it| it.gvk == gvk) {
                    object.retry_now(now);
                }
                self.retries.probe_now(|blocker| matches!(blocker, Blocker::Webhook(it) if it.converts), now);
            }
            Event::Source(source) => {
                self.content.on_source(&source);
                self.awaited.on_version(&source);
                for object in self.ledger.wanted_mut() {
                    object.observed.on_named_watch(&source.0, Ok(source.1.as_deref()));
                }
            }
            Event::SourceWatchFailed(source, cause) => {
                for object in self.ledger.wanted_mut() {
                    object.observed.on_named_watch(&source, Err(&cause));
                }
                self.content.on_watch_failed(source, cause, now);
            }
            Event::Presence(key, is_present) => self.dependencies.on_presence(key, is_present),
            Event::Topic(topic, state) => {
                if state == TopicState::IsServing(true) {
                    self.on_change(topic.clone());
                }
                self.topics.set(topic, state, now);
            }
            Event::MemoryChanged => self.content.reload(),
            Event::PlanNeeded => {}
            Event::Changed(topic) => self.on_change(topic),
        }
    }

    pub fn on_result(&mut self, result: ActionResult, now: Timestamp) {
        self.note_change(now);
        match result {
            ActionResult::Loaded(load) => self.on_loaded(load),
            ActionResult::Downloaded { generation, result } => {
                self.content.downloaded(generation, result, &mut self.context);
            }
            ActionResult::Awaited { generation, awaited, state } => {
                self.awaited.checked(&awaited, generation == self.context.bundle.generation(), state, now);
            }
            ActionResult::Dependencies { generation, block } => {
                self.dependencies.checked(generation, block, &self.context);
            }
            ActionResult::Teardown(answer) => self.teardown.checked(answer, &mut self.context),
            ActionResult::MarkerCreated(result) => self.marker.finished(result, &mut self.context),
            ActionResult::Answered(answer) => {
                self.survey.get_or_insert_default().on_answer(answer, &self.ledger, &mut self.context)
            }
            ActionResult::EarlierRuns(answer) => self.hook_start.answered(answer, now),
            ActionResult::SourcesPolled(poll) => self.content.polled(&poll, now),
            ActionResult::Refreshed(Ok(snapshot)) => {
                // The read ends an outage, unless it follows a conflict. Those must not hold an upgrade for ever.
                if !self.writer.has_met_conflict {
                    self.preflight.restart_the_clock(now);
                }
                self.on_refreshed(snapshot);
            }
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
            ActionResult::StatusSaved { status, version } => {
                if version.as_ref().is_err_and(|failure| failure.class != Class::Outdated) {
                    self.preflight.restart_the_clock(now);
                }
                self.on_saved(status, version);
            }
            ActionResult::Object(id, result, mut live_secrets) => {
                live_secrets.retain(|(secret, _)| self.ledger.get(secret).is_some());
                let has_seen_a_secret = !live_secrets.is_empty();
                self.context.secrets.on_seen(live_secrets);
                self.on_task_ended(&id, result);
                // A load that is under way has reserved memory of its own, and reports when it ends.
                if has_seen_a_secret && self.content.is_current() {
                    self.report_memory();
                }
            }
        }
    }

    /// Until `end`, the API server may still be starting, so some of its refusals are doubted.
    pub fn on_warm_up(&mut self, end: Timestamp) {
        self.preflight.on_warm_up(end, self.context.now);
    }

    fn note_change(&mut self, now: Timestamp) {
        self.context.now = now;
        self.pace.on_change(now);
    }

    fn on_change(&mut self, topic: Topic) {
        match topic {
            Topic::Bundle(_) => self.dependencies.recheck(),
            Topic::Webhook(webhook) => self.unblock(&Blocker::Webhook(webhook)),
            topic => self.retries.probe_now(|blocker| blocker.topics().contains(&topic), self.context.now),
        }
    }
}
