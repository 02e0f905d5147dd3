//! Asks whether a bundle that is being deleted may delete its objects.

use std::time::Duration;

use jiff::Timestamp;

use crate::{
    api::{DeletionPolicy, Reason},
    engine::{
        context::Context,
        current_bundle::CurrentBundle,
        interface::{Action, Teardown},
        ledger::objects::Ledger,
    },
    protocol::failure::Failure,
};

/// How long an answer is relied on. One that has the objects released is final.
pub const ANSWER_LIFETIME: Duration = Duration::from_secs(1);

/// An account that is being replaced is back within this time.
const LONGEST_WAIT_FOR_RIGHTS: Duration = Duration::from_secs(30);

/// The last answer to `Action::CheckTeardown`.
#[derive(Debug, Default)]
pub struct TeardownCheck {
    is_running: bool,
    answer: Option<(Timestamp, Teardown)>,
    pub is_cascade_orphan: bool,
    /// Since when RBAC has been refusing some request for the bundle.
    refused_since: Option<Timestamp>,
}

impl TeardownCheck {
    /// Whether the bundle is being deleted in a way that releases all its objects.
    pub fn orphans(&self, bundle: &CurrentBundle) -> bool {
        let is_forced =
            self.is_cascade_orphan || matches!(self.answer, Some((_, Teardown::Orphan | Teardown::AccountGone)));
        bundle.is_deleting() && (is_forced || bundle.spec().deletion_policy == DeletionPolicy::Orphan)
    }

    /// This has to see every version of the bundle, because the finalizer is soon gone again.
    pub fn on_bundle(&mut self, bundle: &CurrentBundle) {
        self.is_cascade_orphan |= bundle.is_deleting() && bundle.resource().has_orphan_finalizer();
    }

    pub fn reason_to_wait(&self) -> Option<&str> {
        match &self.answer {
            Some((_, Teardown::Wait(why))) if !self.is_cascade_orphan => Some(why),
            _ => None,
        }
    }

    /// Gets a first answer early, so that a bundle that has to release everything skips the grace period. While the
    /// bundle's requests are refused, it also asks now and then whether its account is gone.
    pub fn step(&mut self, ledger: &Ledger, context: &mut Context) {
        let is_refused = ledger.all().any(|it| it.failure.as_ref().is_some_and(|it| it.reason == Reason::Forbidden));
        let is_refused = is_refused && context.bundle.identity().account().is_some();
        self.refused_since = is_refused.then(|| self.refused_since.unwrap_or(context.now));
        let is_due = match (&self.answer, self.refused_since) {
            (None, _) => true,
            (Some((at, Teardown::Wait(_))), _) => context.is_due_or_wake_at(*at + ANSWER_LIFETIME),
            (Some((at, _)), Some(since)) => {
                let first = since + wait_for_rights(context);
                context.is_due_or_wake_at(if *at < first { first } else { *at + wait_for_rights(context) })
            }
            (Some(_), None) => false,
        };
        if is_due {
            self.ask(context);
        }
    }

    /// Whether a recent answer allows deletes. If there is no recent one, this asks again.
    pub fn confirm_deletes(&mut self, context: &mut Context) -> bool {
        match &self.answer {
            Some((_, Teardown::Orphan | Teardown::AccountGone | Teardown::CascadeOrphan)) => {}
            Some((at, Teardown::Proceed)) if context.now < *at + ANSWER_LIFETIME => return true,
            Some((at, Teardown::Wait(_))) if !context.is_due_or_wake_at(*at + ANSWER_LIFETIME) => {}
            _ => self.ask(context),
        }
        false
    }

    fn ask(&mut self, context: &mut Context) {
        if !self.is_running {
            self.is_running = true;
            let is_refused = self.refused_since.is_some_and(|since| context.now >= since + wait_for_rights(context));
            context.start(Action::CheckTeardown { uid: context.bundle.uid().into(), is_refused });
        }
    }

    pub fn checked(&mut self, answer: Result<Teardown, Failure>, context: &mut Context) {
        let unsure =
            |failure| Teardown::Wait(format!("cannot tell yet whether the objects are meant to go too: {failure}"));
        self.is_running = false;
        self.is_cascade_orphan |= answer == Ok(Teardown::CascadeOrphan);
        if let (Ok(Teardown::AccountGone), Some(account)) = (&answer, context.bundle.identity().account()) {
            context
                .warn(Reason::AccountGone, format!("{account} is gone, so the remaining objects stay in the cluster"));
        }
        self.answer = Some((context.now, answer.unwrap_or_else(unsure)));
    }
}

fn wait_for_rights(context: &Context) -> Duration {
    (context.bundle.progress_deadline() / 2).clamp(ANSWER_LIFETIME, LONGEST_WAIT_FOR_RIGHTS)
}
