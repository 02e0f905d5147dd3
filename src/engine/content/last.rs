//! Reads the content of a bundle that is being deleted, since an edit that was never applied may say to keep something.

use std::time::Duration;

use jiff::Timestamp;

use crate::{
    api::Reason,
    engine::{
        context::Context,
        interface::{Action, BundleBlock},
        refetch::Refetch,
    },
    plan::Facts,
    util::backoff::Backoff,
};

/// How long a read that fails for a passing cause is tried again. After any other failure the deletes go ahead at once.
const LONGEST_RETRYING: Duration = Duration::from_secs(30);

/// No watch tells a bundle that is being deleted of its sources.
const WHILE_INDISPENSABLE: Backoff = Backoff::from_millis(1_000, 10_000);

/// The read of one generation's content.
#[derive(Debug, Default)]
pub struct LastContent {
    generation: Option<i64>,
    since: Timestamp,
    refetch: Refetch,
    /// Whether the content has been read, or cannot be.
    pub is_done: bool,
    /// Why it cannot be.
    pub block: Option<BundleBlock>,
}

impl LastContent {
    /// Returns whether the caller has to start a load now. Content that `is_indispensable` is tried for ever.
    pub fn is_due(&mut self, is_indispensable: bool, context: &mut Context) -> bool {
        let generation = Some(context.bundle.generation());
        if self.generation != generation {
            *self = Self { generation, since: context.now, ..Self::default() };
        }
        (!self.is_done || is_indispensable) && self.refetch.start_if_due(context)
    }

    pub fn read_again(&mut self) {
        self.is_done = false;
        self.refetch.invalidate();
    }

    pub fn start_load(&self, facts: Facts, context: &mut Context) {
        context.start(Action::Load {
            bundle: context.bundle.resource().clone(),
            facts: facts.into(),
            unless_revision: None,
            unstored: Default::default(),
            applied: Default::default(),
        });
    }

    /// Notes that a load has ended. Returns whether it was of the last content.
    pub fn finished(&mut self, generation: i64, block: Option<&BundleBlock>, now: Timestamp) -> bool {
        if self.generation != Some(generation) {
            return false;
        }
        let passing = block.filter(|block| block.reason == Reason::Retrying && now < self.since + LONGEST_RETRYING);
        let retry = passing.and_then(BundleBlock::polling);
        self.is_done = retry.is_none();
        self.block = block.cloned();
        self.refetch.finished(true, retry.or(Some(WHILE_INDISPENSABLE)), now);
        true
    }
}
