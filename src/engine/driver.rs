//! Runs a whole engine for its tests, with a clock that jumps from one timer to the next.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    sync::Arc,
};

use jiff::Timestamp;
use serde_json::Value;

use super::{
    testing::{applied, at, bundle, observation, plan},
    *,
};
use crate::{
    api::{BundleStatus, ManifestBundle, READY},
    claims::{Claims, Stance},
    manifest::ObjectId,
    object::live::LiveObject,
    plan::Plan,
    protocol::failure::{Class, Failure},
};

/// Plays the operator and the API server for one engine.
pub struct Driver {
    pub engine: Engine,
    pub stored: Snapshot,
    pub plan: Arc<Plan>,
    /// What a load that fails can still tell.
    pub draft: Option<Arc<Plan>>,
    claims: Option<Claims>,
    pub now: Timestamp,
    /// A run ends before this time.
    pub until: Timestamp,
    /// How an action fails, given its line in the log.
    pub failure_of: fn(&str) -> Option<Failure>,
    /// Each object as it was last applied.
    objects: HashMap<ObjectId, Arc<LiveObject>>,
}

impl Driver {
    pub fn new(manifests: &[Value], spec: &str) -> Self {
        let stored = Snapshot {
            bundle: bundle(spec).into(),
            status: BundleStatus::default(),
            version: 1,
            other_bytes: 0,
            spec_manager: None,
        };
        let engine = Engine::start(stored.clone(), true, at(0));
        Self {
            engine,
            stored,
            plan: plan(manifests, spec).into(),
            draft: None,
            claims: None,
            now: at(0),
            until: at(60),
            failure_of: |_| None,
            objects: HashMap::new(),
        }
    }

    pub fn ready(manifests: &[Value]) -> Self {
        let mut driver = Self::new(manifests, "");
        driver.run();
        assert!(driver.stored.status.is(READY));
        driver
    }

    pub fn edit(&mut self, change: impl FnOnce(&mut ManifestBundle)) {
        let bundle = Arc::make_mut(&mut self.stored.bundle);
        change(bundle);
        bundle.metadata.generation = Some(bundle.generation() + 1);
        self.stored.version += 1;
        self.engine.on_event(Event::Bundle(Box::new(self.stored.clone())), self.now);
    }

    pub fn set(&mut self, manifests: &[Value], spec: &str) {
        self.plan = plan(manifests, spec).into();
        self.edit(|stored| stored.spec = bundle(spec).spec);
    }

    pub fn restart(&mut self) {
        self.engine = Engine::start(self.stored.clone(), true, self.now);
    }

    pub fn relist(&mut self) {
        self.engine.on_event(Event::BundleRelisted(Box::new(self.stored.clone())), self.now);
    }

    pub fn refresh(&mut self) {
        self.engine.on_result(ActionResult::Refreshed(Ok(Some(self.stored.clone()))), self.now);
    }

    pub fn delete(&mut self) {
        self.edit(|stored| {
            stored.metadata.deletion_timestamp = serde_json::from_str("\"2000-01-01T00:00:00Z\"").unwrap()
        });
    }

    /// Runs until the engine wants nothing more, and lists its actions and waits.
    pub fn run(&mut self) -> Vec<String> {
        let (mut log, mut actions) = (Vec::new(), VecDeque::new());
        loop {
            let step = self.engine.step(self.now, &RecentProbes::default());
            self.claims = step.standing.and_then(|standing| standing.claims).or(self.claims.take());
            actions.extend(step.actions);
            if let Some(action) = actions.pop_front() {
                let before = self.stored.clone();
                let (name, mut result) = self.answer(action);
                let failure = (self.failure_of)(&name);
                // After a conflict nothing has been stored. Any other failure of a write is a lost reply.
                if failure.as_ref().is_some_and(|failure| failure.class == Class::Outdated) {
                    self.stored = before;
                }
                match (&mut result, failure) {
                    (ActionResult::Object(_, result, _), Some(failure)) => *result = Err(failure),
                    (
                        ActionResult::StatusSaved { version, .. } | ActionResult::FinalizersSet { version, .. },
                        Some(failure),
                    ) => *version = Err(failure),
                    (ActionResult::Refreshed(result), Some(failure)) => *result = Err(failure),
                    (ActionResult::Loaded(Load { content, .. }), Some(failure)) => {
                        *content = Err(BundleBlock::unreadable("a source", &failure));
                    }
                    _ => {}
                }
                log.extend(Some(name).filter(|name| !name.is_empty()));
                self.engine.on_result(result, self.now);
            } else if let Some(wake) = step.wake.filter(|wake| *wake < self.until) {
                let seconds = self.now.duration_until(wake).as_secs_f32().round();
                log.extend((seconds > 0.0).then(|| format!("wait {seconds} s")));
                self.now = wake;
            } else {
                return log;
            }
        }
    }

    /// The same, without the loads and the status writes.
    pub fn run_briefly(&mut self) -> Vec<String> {
        self.run().into_iter().filter(|line| line != "load" && !line.starts_with("save")).collect()
    }

    /// Steps once, and returns the load that this starts without answering it.
    pub fn take_load(&mut self) -> Action {
        let actions = self.engine.step(self.now, &RecentProbes::default()).actions;
        let [load @ Action::Load { .. }] = <[_; 1]>::try_from(actions).ok().unwrap() else { panic!("not a load") };
        load
    }

    fn read(&self, id: ObjectId) -> (String, ActionResult) {
        let result =
            ObjectResult::Read { observation: self.objects.get(&id).cloned().map(observation), recovered: None };
        (format!("read {}", id.name), ActionResult::Object(id, Ok(result), Vec::new()))
    }

    /// The result of a load that has made the plan.
    pub fn loaded(&self) -> ActionResult {
        let revision = self.stored.bundle.generation().to_string();
        self.load_of(Some(Loaded { revision, plan: self.plan.clone(), resting_bytes: 0 }))
    }

    pub fn load_of(&self, content: Option<Loaded>) -> ActionResult {
        let generation = self.stored.bundle.generation();
        let draft = self.draft.clone();
        ActionResult::Loaded(Load {
            generation,
            sources: Vec::new(),
            live_reads: Default::default(),
            content: Ok(content),
            draft,
            secrets: None,
        })
    }

    /// How the bundle last told the others that it stands to each of its objects.
    pub fn stances(&self) -> Vec<Stance> {
        self.claims.iter().flat_map(|claims| &claims.objects).map(|(_, stance)| *stance).collect()
    }

    pub fn answer(&mut self, action: Action) -> (String, ActionResult) {
        match action {
            Action::Load { .. } => ("load".into(), self.loaded()),
            Action::CreateMarker { .. } => (String::new(), ActionResult::MarkerCreated(Ok(()))),
            Action::CheckTeardown { .. } => ("check teardown".into(), ActionResult::Teardown(Ok(Teardown::Proceed))),
            Action::SetFinalizers { finalizers, .. } => {
                Arc::make_mut(&mut self.stored.bundle).metadata.finalizers = Some(finalizers.clone());
                self.stored.version += 1;
                let name = if finalizers.is_empty() { "remove finalizer" } else { "add finalizer" };
                (name.into(), ActionResult::FinalizersSet { finalizers, version: Ok(self.stored.version) })
            }
            Action::SaveStatus { status, .. } => {
                let status = *status;
                self.stored.status = status.clone();
                self.stored.version += 1;
                let entries: Vec<_> = status.objects.iter().map(|it| format!("{} {:?}", it.name, it.state)).collect();
                let name = format!("save {}", entries.join(", "));
                (name, ActionResult::StatusSaved { status, version: Ok(self.stored.version) })
            }
            Action::Refresh => ("refresh".into(), ActionResult::Refreshed(Ok(Some(self.stored.clone())))),
            Action::Read { object, .. } => self.read(object.node().id.clone()),
            Action::ReadUnwanted { id, .. } => self.read(id),
            Action::Apply(ApplyParams { object, dependents, .. }) => {
                let (id, applied) = (object.node().id.clone(), applied(object.node()));
                let mut line = format!("apply {}", id.name);
                line.extend(dependents.iter().map(|dependent| format!(" with {}", dependent.id.name)));
                if (self.failure_of)(&line).is_none() {
                    self.objects.insert(id.clone(), applied.observation.live.clone());
                }
                (line, ActionResult::Object(id, Ok(ObjectResult::Applied(applied)), Vec::new()))
            }
            Action::Check(ApplyParams { object, .. }) => {
                let result = Ok(ObjectResult::Applied(applied(object.node())));
                (
                    format!("check {}", object.node().id.name),
                    ActionResult::Object(object.node().id.clone(), result, Vec::new()),
                )
            }
            Action::Remove(Removal { id, gvk, keep, kept_children, named_inside, dependents, .. }) => {
                let details = self.objects.get(&id).and_then(|live| live.details.as_ref());
                let owner_uids = details.map(|details| details.owner_uids.clone()).unwrap_or_default();
                let released = Released { child: id.to_kept_child(&gvk), crd: None, owner_uids };
                let released = Removed::Released { released: Box::new(released), why: String::new(), spared: None };
                let (verb, how) = if keep { ("release", released) } else { ("delete", Removed::Deleted) };
                let mut line = format!("{verb} {}", id.name);
                line.extend(named_inside.iter().map(|id| format!(" unless it holds {}", id.name)));
                line.extend(kept_children.iter().map(|child| format!(" unless {} exists", child.name)));
                line.extend(dependents.iter().map(|dependent| format!(" with {}", dependent.id.name)));
                (line, ActionResult::Object(id, Ok(ObjectResult::Removed(how)), Vec::new()))
            }
            Action::FindEarlierRuns { .. } => (String::new(), ActionResult::EarlierRuns(Ok(Default::default()))),
            Action::Inquire(inquiry) => (String::new(), ActionResult::Answered(find_nothing(inquiry))),
            other => panic!("these tests do not expect {other:?}"),
        }
    }
}

fn find_nothing(inquiry: Inquiry) -> Answer {
    match inquiry {
        Inquiry::InUse { .. } => Answer::InUse(Ok(HashSet::new())),
        Inquiry::Working { .. } => Answer::Working(Ok(Working::default())),
        Inquiry::LeftToOthers(_) => Answer::LeftToOthers(Ok(HashSet::new())),
        Inquiry::WouldDeleteAny(objects) => {
            Answer::WouldDeleteAny(Ok(objects.into_iter().flatten().map(|it| it.id).collect()))
        }
        Inquiry::MayDelete(_) => Answer::MayDelete(Ok(HashSet::new())),
        Inquiry::Webhooks(_) => Answer::Webhooks(Ok(Vec::new())),
    }
}
