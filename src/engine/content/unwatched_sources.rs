//! Polls a bundle's sources while their watches do not work.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;

use crate::{
    engine::{
        context::Context,
        interface::{Action, SourceVersion},
        polling::{AFTER_LOSING_A_WATCH, Polling},
    },
    protocol::request::Address,
};

/// The sources whose watches have failed, each with the cause.
#[derive(Debug, Default)]
pub struct UnwatchedSources {
    causes: BTreeMap<Address, Arc<str>>,
    polling: Polling,
}

impl UnwatchedSources {
    pub fn on_watch_failed(&mut self, source: Address, cause: Arc<str>, now: Timestamp) {
        if self.causes.is_empty() {
            self.polling = Polling::starting_at(now + AFTER_LOSING_A_WATCH);
        }
        self.causes.insert(source, cause);
    }

    pub fn on_watch_works(&mut self, source: &Address) {
        self.causes.remove(source);
    }

    /// `sources` are those that the content was last read from.
    pub fn step(&mut self, sources: &[SourceVersion], context: &mut Context) {
        self.causes.retain(|address, _| sources.iter().any(|(source, _)| source == address));
        if !self.causes.is_empty() && self.polling.take_if_due(context) {
            let unwatched = sources.iter().filter(|(address, _)| self.causes.contains_key(address));
            context.start(Action::PollSources(unwatched.cloned().collect()));
        }
    }

    pub fn polled(&mut self, is_answered: bool, now: Timestamp) {
        if is_answered { self.polling.answered(None, now) } else { self.polling.unanswered(now) }
    }

    pub fn warning(&self) -> Option<String> {
        if !self.polling.is_lasting {
            return None;
        }
        let (source, cause) = self.causes.first_key_value()?;
        let others = if self.causes.len() > 1 { " and others are" } else { " is" };
        Some(format!("the source {}{others} polled, because the watch fails: {cause}", source.name))
    }
}
