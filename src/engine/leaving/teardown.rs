//! Asks whether a bundle that is being deleted may delete its objects.

use std::time::Duration;

use jiff::Timestamp;

use crate::engine::{
    context::Context,
    current_bundle::CurrentBundle,
    interface::{Action, Teardown},
};
use crate::{api::DeletionPolicy, protocol::failure::Failure};

/// How long an answer is relied on. `Teardown::Orphan` is final.
pub const ANSWER_LIFETIME: Duration = Duration::from_secs(1);

/// The last answer to `Action::CheckTeardown`.
#[derive(Debug, Default)]
pub struct TeardownCheck {
    is_running: bool,
    answer: Option<(Timestamp, Teardown)>,
    pub is_cascade_orphan: bool,
}

impl TeardownCheck {
    /// Whether the bundle is being deleted in a way that releases all its objects.
    pub fn orphans(&self, bundle: &CurrentBundle) -> bool {
        let is_forced = self.is_cascade_orphan || matches!(self.answer, Some((_, Teardown::Orphan)));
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

    /// Gets a first answer early, so that a bundle that has to release everything skips the grace period.
    pub fn ask_once(&mut self, context: &mut Context) {
        if self.answer.is_none() {
            self.ask(context);
        }
    }

    /// Whether a recent answer allows deletes. If there is no recent one, this asks again.
    pub fn confirm_deletes(&mut self, context: &mut Context) -> bool {
        match &self.answer {
            Some((_, Teardown::Orphan | Teardown::CascadeOrphan)) => {}
            Some((at, Teardown::Proceed)) if context.now < *at + ANSWER_LIFETIME => return true,
            Some((at, Teardown::Wait(_))) if !context.is_due_or_wake_at(*at + ANSWER_LIFETIME) => {}
            _ => self.ask(context),
        }
        false
    }

    fn ask(&mut self, context: &mut Context) {
        if !self.is_running {
            self.is_running = true;
            context.start(Action::CheckTeardown { uid: context.bundle.uid().into() });
        }
    }

    pub fn checked(&mut self, answer: Result<Teardown, Failure>, now: Timestamp) {
        let unsure =
            |failure| Teardown::Wait(format!("cannot tell yet whether the objects are meant to go too: {failure}"));
        self.is_running = false;
        self.is_cascade_orphan |= answer == Ok(Teardown::CascadeOrphan);
        self.answer = Some((now, answer.unwrap_or_else(unsure)));
    }
}
