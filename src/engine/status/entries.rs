//! The state, reason and message of each object.

use std::{borrow::Cow, collections::HashMap};

use super::view::View;
use crate::{
    api::{DEPENDS_ON, Entry, State, reason},
    engine::context::Context,
    engine::objects::{
        failure::{MAX_MESSAGE_BYTES, Severity},
        life::{Life, Stage},
        record::Record,
        related,
        retries::Blocker,
        task::TaskKind,
        tracked::TrackedObject,
    },
    manifest::ObjectId,
    plan::Node,
    readiness::{Cause, Verdict},
    util::masking::{MASK, Masked},
};

pub const SUSPENDED_MESSAGE: &str = "the bundle is suspended";

const MAX_REASON_BYTES: usize = 64;

/// A literal is shown as it is. Any other text is masked.
type Text = Cow<'static, str>;

/// The part of an entry that is not inventory, before it is masked.
#[derive(Default)]
struct Explanation {
    state: State,
    reason: Text,
    message: Text,
    waiting_for: Option<String>,
}

impl Explanation {
    fn new(state: State, reason: impl Into<Text>, message: impl Into<Text>) -> Self {
        Self { state, reason: reason.into(), message: message.into(), waiting_for: None }
    }

    fn of_cause(state: State, cause: &Cause) -> Self {
        Self::new(state, cause.reason.clone(), cause.message.to_string())
    }

    fn waiting_for(self, waiting_for: Option<String>) -> Self {
        Self { waiting_for, ..self }
    }

    /// Masks it, and only then cuts it.
    fn onto(self, entry: Entry, id: &ObjectId, context: &Context) -> Entry {
        let mask = |text: &Text| match text {
            Cow::Borrowed(literal) => Masked::from(*literal),
            Cow::Owned(text) => context.mask_about(id, text),
        };
        let message = mask(&self.message);
        // A reason can be a phrase of the message in CamelCase, in which a value has another spelling.
        let is_masked_phrase = matches!(self.reason, Cow::Owned(_))
            && message != *self.message
            && has_phrase(&self.message, &self.reason)
            && !has_phrase(&message, &self.reason);
        let reason = if is_masked_phrase { MASK.into() } else { mask(&self.reason) };
        let shown = |text: Masked, max_bytes| Some(text.one_line(max_bytes)).filter(|text| !text.is_empty());
        Entry {
            state: self.state,
            reason: shown(reason, MAX_REASON_BYTES),
            message: shown(message, MAX_MESSAGE_BYTES),
            waiting_for: self.waiting_for.map(|text| context.mask(&text)),
            // An earlier version may have stored it with less masked.
            warning: entry.warning.as_ref().map(|text| context.mask(text)),
            ..entry
        }
    }
}

fn has_phrase(text: &str, phrase: &str) -> bool {
    let letters = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    letters(text).contains(&letters(phrase))
}

/// The unmasked reason and message of each object whose entry had a mask when the engine started.
pub fn said_by_objects_masked_before(view: &View) -> Vec<(ObjectId, Text, Text)> {
    let said = |id: &ObjectId| {
        let Explanation { reason, message, .. } = explain(view, view.inventory.get(id)?);
        Some((id.clone(), reason, message))
    };
    view.context.secrets.objects_masked_before().filter_map(said).collect()
}

/// The wanted objects in apply order, then the skipped ones, then the leaving objects by name.
pub fn entries(view: &View) -> Vec<Entry> {
    let (inventory, bundle) = (view.inventory, &view.context.bundle);
    let mut others: Vec<_> = inventory.unwanted().iter().collect();
    others.sort_by_key(|object| object.life().leaving().map(|_| object.id()));
    let bare = |object: &TrackedObject| object.record().to_entry(object.id(), object.gvk());
    let mut entries = Vec::with_capacity(inventory.all().len() + inventory.plan().skipped.len());

    if !view.content.has_plan(bundle) && !bundle.is_deleting() {
        // Without usable content nothing is looked at, so each object stays as it was last reported.
        let stored = &view.writer.stored().objects;
        let by_id: HashMap<_, _> = stored.iter().map(|entry| (ObjectId::from(entry), entry)).collect();
        for object in inventory.wanted().iter().chain(others) {
            let last = by_id.get(object.id()).map(|&entry| entry.clone());
            let Entry { state, reason, message, waiting_for, .. } = last.unwrap_or_default();
            entries.push(Entry { state, reason, message, waiting_for, ..bare(object) });
        }
        entries.extend(stored.iter().filter(|entry| entry.state == State::Skipped).cloned());
        return entries;
    }

    let entry = |object: &TrackedObject| explain(view, object).onto(bare(object), object.id(), view.context);
    entries.extend(inventory.wanted().iter().map(entry));
    for node in inventory.plan().skipped.iter().filter(|node| !inventory.contains(&node.id)) {
        let bare = Record::default().to_entry(&node.id, &node.manifest.gvk);
        if let Some(skip) = &node.skip {
            let explanation = Explanation::new(State::Skipped, skip.reason, skip.message.clone());
            entries.push(explanation.onto(bare, &node.id, view.context));
        }
    }
    entries.extend(others.into_iter().map(entry));
    entries
}

fn explain(view: &View, object: &TrackedObject) -> Explanation {
    match object.life() {
        Life::Unplanned => leaving(view, object, Stage::Deferred),
        Life::Leaving(life) => leaving(view, object, life.stage),
        Life::Wanted(_) => match object.verdict(view.context.bundle.manager_hash()) {
            Some(Verdict::Ready) => Explanation { state: State::Ready, ..Explanation::default() },
            Some(Verdict::ReadyBecause(cause)) => Explanation::of_cause(State::Ready, cause),
            Some(Verdict::Progressing(cause)) => unready(view, object, State::Progressing, cause),
            Some(Verdict::Failed(cause)) => unready(view, object, State::Failed, cause),
            None => unapplied(view, object),
        },
    }
}

fn unready(view: &View, object: &TrackedObject, state: State, cause: &Cause) -> Explanation {
    Explanation::of_cause(state, related::root_cause(object, cause, view.topics))
}

fn pending(reason: &'static str, message: impl Into<Text>) -> Explanation {
    Explanation::new(State::Pending, reason, message)
}

fn unapplied(view: &View, object: &TrackedObject) -> Explanation {
    let new_content = object.life().node().filter(|_| !object.is_in_place() && !object.may_lack_its_data());
    let awaited = new_content.and_then(|node| view.awaited.cause(node));
    let missing_data = new_content.and_then(|node| view.inventory.missing_data_for(node));
    if view.context.bundle.spec().suspend {
        pending(reason::SUSPENDED, SUSPENDED_MESSAGE)
    } else if let Some(block) = view.dependencies.block() {
        pending(reason::WAITING_FOR_DEPENDENCY, block.message.clone()).waiting_for(Some(DEPENDS_ON.into()))
    } else if let Some((reason, message)) = object.left_alone() {
        pending(reason, message.to_owned())
    } else if let Some((awaited, block)) = awaited {
        pending(block.reason, block.message.clone()).waiting_for(Some(awaited.to_string()))
    } else if let Some(id) = missing_data {
        pending(reason::WAITING_FOR_OBJECT, format!("it runs once {id} is there")).waiting_for(Some(id.to_string()))
    } else if let Some(wait) = object.gate_wait().filter(|_| !object.may_lack_its_data()) {
        let cause = wait.cause(view.inventory.plan(), view.topics);
        pending(cause.reason, cause.message).waiting_for(Some(cause.waiting_for))
    } else if let Some(cause) = object.live().and_then(|live| live.terminating.as_ref()) {
        pending(
            reason::WAITING_FOR_OBJECT,
            if object.life().node().is_some_and(Node::is_irreplaceable) {
                format!("it is being deleted, and its data with it: {cause}")
            } else {
                format!("it is being deleted, and is applied again once gone: {cause}")
            },
        )
    } else if let Some(failure) = object.failure() {
        let state = if failure.severity == Severity::Failed { State::Failed } else { State::Pending };
        Explanation::new(state, failure.reason, failure.message.clone())
            .waiting_for(failure.blocker().map(Blocker::describe))
    } else {
        pending(reason::APPLYING, "")
    }
}

fn leaving(view: &View, object: &TrackedObject, stage: Stage) -> Explanation {
    let is_suspended = view.context.bundle.spec().suspend;
    if let Some(block) = view.dependencies.block().filter(|_| stage == Stage::Deferred && !is_suspended) {
        let explanation = Explanation::new(State::Deleting, reason::WAITING_FOR_DEPENDENCY, block.message.clone());
        return explanation.waiting_for(Some(DEPENDS_ON.into()));
    }
    // A read that has failed is not what holds the prune.
    let failure = object.failure().filter(|failure| failure.during != TaskKind::Read || stage.is_announced());
    let (reason, message) = match (failure, stage) {
        (Some(failure), _) if failure.reason != reason::REMOVING => {
            return Explanation::new(State::Deleting, failure.reason, failure.message.clone());
        }
        (_, Stage::Deferred) if is_suspended => (reason::SUSPENDED, SUSPENDED_MESSAGE),
        (_, Stage::Deferred) => (reason::PRUNE_HELD, "goes once the rest of the bundle is applied"),
        (_, Stage::InUse) => (reason::PRUNE_HELD, "goes once the pods that use it have been replaced"),
        (_, Stage::Grace) => (reason::AWAITING_HANDOVER, "waits a moment in case another bundle takes it over"),
        (_, Stage::Queued) => (reason::WAITING_FOR_DEPENDENCY, "goes after the objects of earlier phases"),
        (_, Stage::Due) => (reason::REMOVING, ""),
    };
    Explanation::new(State::Deleting, reason, message)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        api::Outcome,
        engine::{
            current_bundle::CurrentBundle,
            testing::{at, bundle, config_map_id},
        },
        protocol::redact::Secrets,
        readiness::{Promise, ReadinessSummary},
    };

    #[test]
    fn only_a_reason_that_comes_from_the_object_is_masked() {
        let id = config_map_id("a");
        let mut context = Context::new(CurrentBundle::new(bundle("").into(), true), 0, at(0));
        context.secrets.on_loaded(Secrets::found_in(&id, &["Failed"]));
        let of_pod = |status| {
            ReadinessSummary::of(&json!({"apiVersion": "v1", "kind": "Pod", "status": status}))
                .verdict(Promise::default())
        };
        let stored = |reason: &'static str| {
            let entry = Entry { outcome: Some(Outcome::Failed), reason: Some(reason.into()), ..Entry::default() };
            Record::from_entry(&entry).job_run.unwrap().verdict
        };
        let rows = [
            (of_pod(json!({"phase": "Failed"})), "PodFailed"),
            (of_pod(json!({"conditions": [{"type": "Ready", "status": "False", "reason": "LoginFailed"}]})), MASK),
            (stored("JobFailed"), "JobFailed"),
            (stored("LoginFailed"), MASK),
        ];
        for (verdict, expected) in rows {
            let (Verdict::Failed(cause) | Verdict::Progressing(cause)) = verdict else { panic!("it is ready") };
            let entry = Explanation::of_cause(State::Failed, &cause).onto(Entry::default(), &id, &context);
            assert_eq!(entry.reason.as_deref(), Some(expected));
        }
    }
}
