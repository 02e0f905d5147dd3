//! Why an object's last task did not get through, and when to try again.

use std::time::Duration;

use jiff::Timestamp;

use super::{retries::Blocker, task::TaskKind};
use crate::{
    api::Reason,
    engine::context::Context,
    protocol::failure::{Class, Failure},
    util::{
        backoff::{AFTER_A_CONFLICT, AFTER_A_REFUSAL, AFTER_AN_OUTAGE},
        text::{MAX_UNMASKED_BYTES, bounded},
    },
};

pub const MAX_MESSAGE_BYTES: usize = 512;
/// A CRD's new field or a new RoleBinding takes a moment to be honoured, so a refusal is tried twice more first.
const CONFIRMATION_DELAYS: [Duration; 2] = [Duration::from_millis(150), Duration::from_millis(300)];
const USUAL_CONFLICTS: u32 = 3;
const CONFLICTS_OF_A_BUSY_OBJECT: u32 = 5;

/// The cause that status gives for an object, until its next task ends.
#[derive(Debug)]
pub struct LastFailure {
    pub during: TaskKind,
    pub severity: Severity,
    pub reason: Reason,
    pub message: String,
    /// The webhook or admission policy that stood in the way.
    pub refused_by: Option<String>,
    pub retry: Retry,
    /// How many failures of the same sort came straight before this one.
    pub repeats: u32,
    /// How many writes in a row have found that the object had changed since it was read.
    pub conflicts: u32,
}

/// Decides whether status shows the object as Pending or as Failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// It is expected to pass.
    Transient,
    /// It is a refusal, which has not been repeated often enough to be reported.
    Unconfirmed,
    /// It needs a person.
    Failed,
}

/// When the task is tried again.
#[derive(Debug, PartialEq)]
pub enum Retry {
    At(Timestamp),
    /// It waits until a probe shows that the blocker is gone.
    AfterProbe(Blocker),
    /// A probe has got through, so it is tried as soon as there is room.
    Unblocked(Blocker),
}

impl LastFailure {
    /// A failure with no failed request behind it.
    pub fn new(during: TaskKind, severity: Severity, reason: Reason, message: &str, retry_at: Timestamp) -> Self {
        let message = bounded(message, MAX_UNMASKED_BYTES);
        Self {
            during,
            severity,
            reason,
            message,
            refused_by: None,
            retry: Retry::At(retry_at),
            repeats: 0,
            conflicts: 0,
        }
    }

    /// Refusals and transient failures are counted apart, so that an outage does not confirm a refusal.
    pub fn repeats_of(failure: &Failure, earlier: Option<&Self>) -> u32 {
        match earlier {
            Some(earlier) if (earlier.severity != Severity::Transient) == failure.needs_a_person() => {
                earlier.repeats + 1
            }
            _ => 0,
        }
    }

    /// `message` describes `failure` with secret values masked.
    pub fn of_request(
        during: TaskKind,
        failure: &Failure,
        message: &str,
        blocker: Option<Blocker>,
        repeats: u32,
        context: &mut Context,
    ) -> Self {
        let (severity, retry) = match blocker {
            Some(blocker) => (Severity::Transient, Retry::AfterProbe(blocker)),
            None => {
                let (severity, delay) = severity_and_delay(failure, repeats);
                (severity, Retry::At(context.after_about(delay)))
            }
        };
        // A controller's write often comes between a read and an apply, and the next try then gets through.
        let is_usual = failure.class == Class::Outdated && during == TaskKind::Apply && repeats < USUAL_CONFLICTS;
        let reason = if severity == Severity::Unconfirmed || is_usual { Reason::Applying } else { failure.reason() };
        let message = if is_usual { "" } else { message };
        let refused_by = match &failure.class {
            Class::Denied(name) => Some(name.clone()),
            Class::WebhookDown(webhook) if !webhook.converts => Some(webhook.name.clone()),
            _ => None,
        };
        Self { refused_by, retry, repeats, ..Self::new(during, severity, reason, message, context.now) }
    }

    /// For a refusal that was confirmed before a restart.
    pub fn confirmed(self) -> Self {
        Self { repeats: CONFIRMATION_DELAYS.len() as u32, ..self }
    }

    /// The last try has not shown whether the failure still stands.
    pub fn try_again_later(&mut self, context: &mut Context) {
        self.retry = Retry::At(context.after_about(AFTER_A_REFUSAL.delay(0)));
    }

    /// A refusal stands while the right to try again is missing. Status names that right, since it needs a person.
    pub fn stand_unchecked(&mut self, denial: &Failure, context: &mut Context) {
        let reason = if self.severity == Severity::Failed { self.reason } else { Reason::Rejected };
        let repeats = (self.repeats + 1).max(CONFIRMATION_DELAYS.len() as u32);
        let message = format!("it was refused, and cannot be checked again: {denial}");
        *self = Self { reason, ..Self::of_request(self.during, denial, &message, None, repeats, context) };
    }

    /// Whether the object seems to change faster than it can be read and then written.
    pub fn is_busy(&self) -> bool {
        self.conflicts >= CONFLICTS_OF_A_BUSY_OBJECT
    }

    pub fn blocker(&self) -> Option<&Blocker> {
        match &self.retry {
            Retry::At(_) => None,
            Retry::AfterProbe(blocker) | Retry::Unblocked(blocker) => Some(blocker),
        }
    }

    /// Cuts the wait short, unless a probe or a pause in a field conflict decides it.
    pub fn retry_now(&mut self, now: Timestamp) {
        if let Retry::At(time) = &mut self.retry
            && self.reason != Reason::FieldConflict
        {
            *time = now;
        }
    }

    pub fn unblock(&mut self, blocker: &Blocker) {
        if self.blocker() == Some(blocker) {
            self.retry = Retry::Unblocked(blocker.clone());
        }
    }
}

fn severity_and_delay(failure: &Failure, repeats: u32) -> (Severity, Duration) {
    if failure.needs_a_person() {
        match CONFIRMATION_DELAYS.get(repeats as usize) {
            Some(delay) => (Severity::Unconfirmed, *delay),
            None => (Severity::Failed, AFTER_A_REFUSAL.delay(repeats - CONFIRMATION_DELAYS.len() as u32)),
        }
    } else if failure.class == Class::Outdated {
        (Severity::Transient, AFTER_A_CONFLICT.delay(repeats))
    } else {
        (Severity::Transient, AFTER_AN_OUTAGE.delay(repeats))
    }
}

#[cfg(test)]
mod tests {
    use super::{Severity::*, *};
    use crate::engine::testing::{at, context};

    #[test]
    fn the_kind_of_failure_and_its_repeats_set_the_severity_and_the_delay() {
        let cases = [
            (Class::Retry, 0, Transient, 100),
            (Class::Retry, 50, Transient, 5_000),
            (Class::Outdated, 0, Transient, 5),
            (Class::Rejected, 0, Unconfirmed, 150),
            (Class::Rejected, 1, Unconfirmed, 300),
            (Class::Rejected, 2, Failed, 2_000),
            (Class::Forbidden, 50, Failed, 60_000),
        ];
        for (class, repeats, severity, millis) in cases {
            let found = severity_and_delay(&Failure::new(class.clone(), ""), repeats);
            assert_eq!(found, (severity, Duration::from_millis(millis)), "{class:?} {repeats}");
        }
    }

    #[test]
    fn a_refusal_that_cannot_be_checked_again_has_failed_and_is_tried_less_and_less_often() {
        // The refusal's severity, reason and repeats; its reason afterwards; the seconds until the next try.
        let cases = [
            (Unconfirmed, Reason::Applying, 0, Reason::Rejected, 1..=3),
            (Failed, Reason::Immutable, 3, Reason::Immutable, 6..=10),
            (Failed, Reason::Rejected, 50, Reason::Rejected, 45..=75),
        ];
        for (severity, reason, repeats, expected, seconds) in cases {
            let mut context = context("");
            let mut refusal = LastFailure { repeats, ..LastFailure::new(TaskKind::Check, severity, reason, "", at(0)) };
            refusal.stand_unchecked(&Failure::new(Class::Forbidden, "no right"), &mut context);
            assert_eq!((refusal.severity, refusal.reason), (Failed, expected));
            let Retry::At(time) = refusal.retry else { panic!("it waits for a probe") };
            assert!(seconds.contains(&context.now.duration_until(time).as_secs()), "{repeats}: {time}");
        }
    }

    #[test]
    fn only_failures_of_one_sort_count_as_repeats() {
        let cases = [
            (Transient, Class::Retry, 4),
            (Transient, Class::Rejected, 0),
            (Failed, Class::Retry, 0),
            (Unconfirmed, Class::Forbidden, 4),
        ];
        for (severity, class, repeats) in cases {
            let earlier =
                LastFailure { repeats: 3, ..LastFailure::new(TaskKind::Apply, severity, Reason::Retrying, "", at(0)) };
            assert_eq!(LastFailure::repeats_of(&Failure::new(class.clone(), ""), Some(&earlier)), repeats, "{class:?}");
        }
    }

    #[test]
    fn a_change_cuts_a_wait_short_unless_a_probe_or_a_conflict_decides_it() {
        for (reason, retry_at) in [(Reason::Rejected, at(1)), (Reason::FieldConflict, at(60))] {
            let mut failure = LastFailure::new(TaskKind::Apply, Failed, reason, "", at(60));
            failure.retry_now(at(1));
            assert_eq!(failure.retry, Retry::At(retry_at), "{reason}");
        }

        let [shop, bank] = ["shop", "bank"].map(|name| Blocker::Namespace(name.into()));
        let missing = Failure::new(Class::Blocked, "");
        let mut failure =
            LastFailure::of_request(TaskKind::Apply, &missing, "", Some(shop.clone()), 0, &mut context(""));
        failure.retry_now(at(1));
        failure.unblock(&bank);
        assert_eq!(failure.retry, Retry::AfterProbe(shop.clone()));
        failure.unblock(&shop);
        assert_eq!(failure.retry, Retry::Unblocked(shop));
    }
}
