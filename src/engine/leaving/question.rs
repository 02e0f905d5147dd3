//! Keeps the answer to one `Inquiry`, for as long as no other object is asked about.

use std::collections::HashSet;

use jiff::Timestamp;

use crate::{
    engine::{
        context::Context,
        interface::{Action, Inquiry},
        refetch::Refetch,
    },
    manifest::ObjectId,
    protocol::failure::Failure,
    util::backoff::Backoff,
};

const UNTIL_ANSWERED: Backoff = Backoff::from_millis(250, 10_000);

#[derive(Debug)]
pub struct Question<A> {
    refetch: Refetch,
    subject: HashSet<ObjectId>,
    answer: Option<A>,
}

impl<A> Default for Question<A> {
    fn default() -> Self {
        Self { refetch: Refetch::default(), subject: HashSet::new(), answer: None }
    }
}

impl<A> Question<A> {
    /// Returns the answer about `subject`, once there is one.
    pub fn ask(
        &mut self,
        subject: impl IntoIterator<Item = ObjectId>,
        context: &mut Context,
        inquiry: impl FnOnce() -> Inquiry,
    ) -> Option<&A> {
        let subject: HashSet<_> = subject.into_iter().collect();
        if !subject.is_subset(&self.subject) {
            self.forget();
        }
        self.subject = subject;
        if self.refetch.start_if_due(context) {
            context.start(Action::Inquire(inquiry()));
        }
        self.answer()
    }

    pub fn answer(&self) -> Option<&A> {
        self.answer.as_ref()
    }

    pub fn forget(&mut self) {
        self.answer = None;
        self.refetch.invalidate();
    }

    /// With `polling`, it is asked again for as long as `ask` is called. One that has failed always is.
    pub fn answered(&mut self, answer: Result<A, Failure>, polling: Option<Backoff>, now: Timestamp) {
        self.refetch.finished(true, if answer.is_ok() { polling } else { Some(UNTIL_ANSWERED) }, now);
        if self.refetch.is_current() && answer.is_ok() {
            self.answer = answer.ok();
        }
    }
}
