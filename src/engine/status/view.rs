//! All that goes into a status.

use super::{progress::Progress, writer::StatusWriter};
use crate::{
    engine::{
        content::ContentLoader, context::Context, dependencies::Dependencies, leaving::teardown::TeardownCheck,
        ledger::objects::Ledger, topic_cache::TopicCache, wanted::awaited::AwaitedObjects,
    },
    readiness::Verdict,
};

/// The parts of the engine, for reading only.
pub struct View<'a> {
    pub context: &'a Context,
    pub content: &'a ContentLoader,
    pub dependencies: &'a Dependencies,
    pub awaited: &'a AwaitedObjects,
    pub ledger: &'a Ledger,
    pub topics: &'a TopicCache,
    pub teardown: &'a TeardownCheck,
    pub progress: &'a Progress,
    pub writer: &'a StatusWriter,
}

impl View<'_> {
    /// Whether every wanted object is applied and ready, and none is still leaving.
    pub fn is_ready(&self) -> bool {
        let manager = self.context.bundle.manager_hash();
        self.content.has_plan(&self.context.bundle)
            && self.dependencies.are_met()
            && self.ledger.leaving().len() == 0
            && self.ledger.wanted().iter().all(|object| object.verdict(manager).is_some_and(Verdict::is_ready))
    }
}
