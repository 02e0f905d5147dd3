//! Waits for the bundles in `spec.dependsOn`.

use std::collections::BTreeSet;

use super::{
    context::Context,
    interface::{Action, BundleBlock, Topic},
    refetch::Refetch,
};
use crate::api::BundleKey;

/// Whether the bundles that this one depends on have been Ready for its current content.
#[derive(Debug, Default)]
pub struct Dependencies {
    refetch: Refetch,
    state: State,
    /// The bundles that `state` is about.
    listed: Vec<BundleKey>,
    /// The dependencies that are gone, or are being deleted.
    absent: BTreeSet<BundleKey>,
}

#[derive(Debug, Default)]
enum State {
    #[default]
    Unchecked,
    Unmet(BundleBlock),
    /// This lasts until the content changes. If a dependency stops being Ready later, applying and repairing go on.
    Met,
}

impl Dependencies {
    pub fn are_met(&self) -> bool {
        matches!(self.state, State::Met)
    }

    pub fn are_unchecked(&self) -> bool {
        matches!(self.state, State::Unchecked)
    }

    pub fn block(&self) -> Option<&BundleBlock> {
        match &self.state {
            State::Unmet(block) => Some(block),
            State::Unchecked | State::Met => None,
        }
    }

    /// Starts again for new content, or for other dependencies. A bundle that `was_ready` with both needs no check.
    pub fn on_plan(&mut self, listed: Vec<BundleKey>, is_same_content: bool, was_ready: bool) {
        if !is_same_content || listed != self.listed {
            self.state = if was_ready || listed.is_empty() { State::Met } else { State::Unchecked };
            self.listed = listed;
        }
        self.recheck();
    }

    pub fn recheck(&mut self) {
        self.refetch.invalidate();
    }

    /// While the dependencies are not met, the conditions say so, and the bundle may have no right to know more.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let absent = self.are_met().then_some(&self.absent).into_iter().flatten();
        absent.map(|key| format!("this bundle depends on the bundle {key}, which has been deleted"))
    }

    pub fn on_presence(&mut self, key: BundleKey, is_present: bool) {
        if is_present {
            self.absent.remove(&key);
        } else {
            self.absent.insert(key);
        }
    }

    /// Listening takes memory, which is accounted for only while the bundle `has_content`.
    pub fn listen_for_deletions(&mut self, has_content: bool, context: &mut Context) {
        let direct = has_content.then(|| context.bundle.resource().dependencies());
        let direct = BTreeSet::from_iter(direct.unwrap_or_default());
        self.absent.retain(|key| direct.contains(key));
        context.listen_to(direct.into_iter().map(Topic::Presence));
    }

    pub fn step(&mut self, context: &mut Context) {
        if self.are_met() {
            return;
        }
        context.listen_to(context.bundle.resource().dependencies().into_iter().map(Topic::Bundle));
        if self.refetch.start_if_due(context) {
            let bundle = context.bundle.resource();
            context.start(Action::CheckDependencies {
                generation: bundle.generation(),
                dependencies: bundle.dependencies(),
            });
        }
    }

    pub fn checked(&mut self, generation: i64, block: Option<BundleBlock>, context: &Context) {
        let is_relevant = generation == context.bundle.generation();
        self.refetch.finished(is_relevant, block.as_ref().and_then(BundleBlock::polling), context.now);
        if is_relevant && !self.are_met() {
            self.state = block.map_or(State::Met, State::Unmet);
        }
    }
}
