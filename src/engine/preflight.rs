//! Dry-runs what an upgrade changes, and holds all of it if the API server finds a change invalid.
//!
//! Status says `awaitsPreflight` until that has passed, and nothing of the upgrade is written while the stored status
//! does. So a restart neither skips the check, nor holds an upgrade that has begun.

use std::time::Duration;

use jiff::Timestamp;

use super::{
    context::Context,
    interface::ObjectResult,
    ledger::objects::Ledger,
    tasks::{
        dispatch::Dispatcher,
        failure::{LastFailure, Severity},
        task::TaskKind,
    },
    wanted::object::{Check, WantedObject},
};
use crate::{
    api::{AppliedAs, BundleStatus, ManifestBundle, Reason, State},
    manifest::ObjectId,
    plan::{Lifts, Refusal},
    protocol::failure::{Class, Failure},
    util::backoff::AFTER_AN_OUTAGE,
};

/// A dry run that hangs or keeps failing is an outage, so the upgrade starts once none has been answered for this long.
const LONGEST_SILENCE: Duration = Duration::from_secs(6);

#[derive(Debug, Default)]
pub struct Preflight {
    stage: Stage,
    /// It is `None` while no dry run may be sent or one has been refused, since that silence is our own.
    silent_since: Option<Timestamp>,
    /// How long the silence had lasted when its clock was last stopped.
    earlier_silence: Duration,
    /// To doubt an answer is our own choice, so no silence counts until the last such request has been sent again.
    doubt_ends: Option<Timestamp>,
}

#[derive(Debug, Default, PartialEq)]
enum Stage {
    /// It has passed and status has stored that, or there is nothing to check.
    #[default]
    Over,
    Checking,
    Refused(ObjectId),
    Passed,
}

/// What the end of a dry run means.
#[derive(Debug, PartialEq)]
pub enum Finding {
    Holds,
    /// It is refused as things stand, and something else in the content may change that.
    MayBeLifted,
    Harmless,
    /// Something is down or a right is missing, so the change has not got as far as validation.
    NotValidated,
    NoAnswer,
}

/// Whether the ledger's plan is an upgrade that has not started.
pub fn is_awaited(ledger: &Ledger, bundle: &ManifestBundle, stored: &BundleStatus) -> bool {
    let content = &ledger.plan().content;
    if bundle.spec.preflight == Some(false) {
        return false;
    }
    if stored.content.as_ref().is_some_and(|it| it.is_same_as(content)) {
        return stored.awaits_preflight;
    }
    match content.applied_as {
        AppliedAs::Upgrade | AppliedAs::Rollback => true,
        AppliedAs::Plain => content.number > 1 && ledger.all().any(|object| object.record.uid.is_some()),
        AppliedAs::Install | AppliedAs::Adoption | AppliedAs::Restore | AppliedAs::Unchanged | AppliedAs::Legacy => {
            false
        }
    }
}

/// What the API server's own validation has against an apply that has ended like this.
fn refusal(result: &Result<ObjectResult, Failure>) -> Option<Refusal> {
    match result {
        Ok(ObjectResult::Refused { refusal, .. }) => *refusal,
        Err(failure) if !failure.is_plain_refusal() => None,
        Err(failure) if failure.class == Class::Immutable => Some(Refusal::Immutable),
        Err(_) => Some(Refusal::Invalid),
        Ok(_) => None,
    }
}

pub fn judge(ledger: &Ledger, object: &WantedObject, result: &Result<ObjectResult, Failure>) -> Finding {
    let plan = ledger.plan();
    let changes = |position: usize| !ledger.wanted()[position].is_in_place();
    let lifts = Lifts { nodes: &plan.nodes, gates: &plan.gates, changes: &changes };
    match (refusal(result), result) {
        (Some(_), _) if object.is_in_place() || object.tracked.record.was_refused(object.node()) => Finding::Harmless,
        (Some(refusal), _) if lifts.may_lift(object.node(), refusal) => Finding::MayBeLifted,
        (Some(_), _) => Finding::Holds,
        (
            None,
            Ok(ObjectResult::TooEarly)
            | Err(Failure { class: Class::Retry | Class::Outdated | Class::Conflict(_), .. }),
        ) => Finding::NoAnswer,
        (None, Err(Failure { class: Class::WebhookDown(_) | Class::Unavailable, .. })) => Finding::NotValidated,
        (None, Err(failure)) if failure.lacks_the_right() => Finding::NotValidated,
        (None, _) => Finding::Harmless,
    }
}

fn refusal_of(object: &WantedObject) -> Option<&LastFailure> {
    object.tracked.failure.as_deref().filter(|it| it.during == TaskKind::Check && it.severity != Severity::Transient)
}

impl Preflight {
    /// Whether status has to say `awaitsPreflight`.
    pub fn is_under_way(&self) -> bool {
        matches!(self.stage, Stage::Checking | Stage::Refused(_))
    }

    pub fn refused(&self) -> Option<&ObjectId> {
        if let Stage::Refused(id) = &self.stage { Some(id) } else { None }
    }

    /// The time counts neither while the API server is down, nor while the objects are first being read.
    pub fn restart_the_clock(&mut self, now: Timestamp) {
        self.silent_since = Some(now);
        self.earlier_silence = Duration::ZERO;
    }

    pub fn stop_the_clock(&mut self, now: Timestamp) {
        if let Some(since) = self.silent_since.take() {
            let silence = now.duration_since(self.after_the_doubt(since));
            self.earlier_silence += Duration::try_from(silence).unwrap_or_default();
        }
    }

    /// The last request that was doubted gets the whole time to be answered, however long the silence was before.
    pub fn on_warm_up(&mut self, end: Timestamp, now: Timestamp) {
        let doubt_ends = end + AFTER_AN_OUTAGE.longest();
        self.doubt_ends = Some(doubt_ends);
        if now < doubt_ends {
            self.earlier_silence = Duration::ZERO;
        }
    }

    fn after_the_doubt(&self, time: Timestamp) -> Timestamp {
        self.doubt_ends.map_or(time, |end| time.max(end))
    }

    /// Starts again for an edit. If status tells of that already, its refusals stand until a dry run takes them back.
    pub fn start(&mut self, ledger: &mut Ledger, stored: Option<&BundleStatus>, now: Timestamp) {
        self.restart_the_clock(now);
        forget_checks(ledger);
        for entry in stored.filter(|stored| stored.awaits_preflight).iter().flat_map(|stored| &stored.objects) {
            if let Some(reason @ (Reason::Rejected | Reason::Immutable)) = entry.known_reason()
                && entry.state == State::Failed
                && entry.refused.is_none()
                && let Some(object) = ledger.get_wanted_mut(&entry.into()).filter(|it| !it.is_in_place())
            {
                let message = entry.message.as_deref().unwrap_or_default();
                let failure = LastFailure::new(TaskKind::Check, Severity::Failed, reason, message, now);
                object.tracked.failure = Some(failure.confirmed().into());
            }
        }
    }

    pub fn end(&mut self, ledger: &mut Ledger) {
        if std::mem::take(&mut self.stage) != Stage::Over {
            forget_checks(ledger);
        }
    }

    /// This has to come after the objects have been settled.
    pub fn step(&mut self, may_write: bool, ledger: &mut Ledger, dispatcher: &mut Dispatcher, context: &mut Context) {
        let may_write = may_write && !dispatcher.only_reads;
        let mut is_any_open = false;
        for object in ledger.wanted_mut() {
            is_any_open |= check(object, may_write, dispatcher, context);
        }
        let silent_since = *self.silent_since.get_or_insert(context.now);
        let gives_up_at = self.after_the_doubt(silent_since) + LONGEST_SILENCE.saturating_sub(self.earlier_silence);
        if !may_write {
            self.stop_the_clock(context.now);
        }
        let refusals = ledger.wanted().iter().filter_map(|object| Some((&object.tracked.id, refusal_of(object)?)));
        self.stage = match refusals.min_by_key(|(_, refusal)| refusal.severity != Severity::Failed) {
            Some((id, refusal)) if refusal.severity == Severity::Failed => Stage::Refused(id.clone()),
            Some(_) => Stage::Checking,
            None if !may_write => Stage::Checking,
            None if is_any_open && !context.is_due_or_wake_at(gives_up_at) => Stage::Checking,
            None => Stage::Passed,
        };
        // A refusal is an answer, so no silence counts while it stands.
        if ledger.wanted().iter().any(|object| refusal_of(object).is_some()) {
            self.silent_since = None;
            self.earlier_silence = Duration::ZERO;
        }
        dispatcher.needs_save |= self.stage == Stage::Passed;
    }

    /// Takes in the end of a read or an apply. Returns whether that is to be recorded.
    pub fn on_other_task(
        &mut self,
        object: &mut WantedObject,
        kind: TaskKind,
        result: &Result<ObjectResult, Failure>,
        context: &mut Context,
    ) -> bool {
        let is_refused = refusal_of(object).is_some();
        match (kind, result, &mut object.tracked.failure) {
            (TaskKind::Apply, ..) if refusal(result).is_some() => {
                object.tracked.record.note_refused(object.planned.node())
            }
            (TaskKind::Read, Ok(_), _) if object.observed.is_unknown() => self.restart_the_clock(context.now),
            // A read that fails does not take a refusal back.
            (TaskKind::Read | TaskKind::Poll, Err(_), Some(refusal)) if is_refused => {
                refusal.try_again_later(context);
                object.observed.mark_stale();
                return false;
            }
            _ => {}
        }
        true
    }

    /// Takes in the end of a dry run. Returns whether that is to be recorded as the object's failure.
    pub fn on_checked(
        &mut self,
        ledger: &mut Ledger,
        id: &ObjectId,
        result: &Result<ObjectResult, Failure>,
        context: &mut Context,
    ) -> bool {
        let Some(object) = ledger.get_wanted(id).filter(|object| object.check == Check::Running) else { return false };
        let finding = judge(ledger, object, result);
        let was_refused = refusal_of(object).is_some();
        let Some(object) = ledger.get_wanted_mut(id) else { return false };
        object.check = Check::Due;
        if finding != Finding::NoAnswer {
            self.restart_the_clock(context.now);
        }
        match (finding, &mut object.tracked.failure) {
            // Only an answer takes a refusal back.
            (Finding::NoAnswer | Finding::NotValidated, Some(refusal)) if was_refused => {
                match result {
                    Err(failure) if failure.lacks_the_right() => refusal.stand_unchecked(failure, context),
                    _ => refusal.try_again_later(context),
                }
                if result.as_ref().is_err_and(|failure| failure.class == Class::Outdated) {
                    object.observed.mark_stale();
                }
                false
            }
            (Finding::Holds | Finding::NoAnswer, _) => true,
            (Finding::MayBeLifted | Finding::Harmless | Finding::NotValidated, failure) => {
                *failure = None;
                object.check = Check::Done;
                false
            }
        }
    }
}

/// Starts the object's dry run if that is due. Returns whether the preflight has to wait for the object.
fn check(object: &mut WantedObject, may_write: bool, dispatcher: &mut Dispatcher, context: &mut Context) -> bool {
    if object.is_in_place() && object.node().hook.is_none() {
        object.check = Check::Unchanged;
    }
    // What is failing already was failing before this edit, or cannot be read.
    let is_failing = object.tracked.failure.as_ref().is_some_and(|failure| match failure.during {
        TaskKind::Check => false,
        TaskKind::Read => failure.severity == Severity::Failed || failure.blocker().is_some(),
        _ => true,
    });
    if matches!(object.check, Check::Done | Check::Unchanged) || object.is_in_place() || is_failing {
        return false;
    }
    match object.next_task(may_write, context.bundle.manager_hash()) {
        Some(TaskKind::Apply) => {
            if dispatcher.offer(&mut object.tracked, TaskKind::Check, context) {
                object.check = Check::Running;
            }
            true
        }
        Some(_) => true,
        None if object.tracked.task.is_some() => true,
        // It is paused, or is being deleted.
        None => {
            object.tracked.failure.take_if(|failure| may_write && failure.during == TaskKind::Check);
            false
        }
    }
}

fn forget_checks(ledger: &mut Ledger) {
    for object in ledger.wanted_mut() {
        object.check = Check::Due;
        object.tracked.failure.take_if(|failure| failure.during == TaskKind::Check);
    }
}
