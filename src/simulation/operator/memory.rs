//! The operator's own memory budget, with each bundle in a namespace of its own so that one can evict another.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    actions::MemoryNeed,
    api::BundleKey,
    operator::{Consequences, MemoryBudget},
};

pub struct Memory {
    budget: MemoryBudget,
    /// What each bundle that was turned down has asked for.
    refused: BTreeMap<String, usize>,
    pub evicted: BTreeSet<String>,
    /// The bundles that have yet to be told of a change.
    pub to_tell: BTreeSet<String>,
}

impl Memory {
    pub fn new(bytes: usize) -> Self {
        let budget = MemoryBudget::new(bytes);
        Self { budget, refused: BTreeMap::new(), evicted: BTreeSet::new(), to_tell: BTreeSet::new() }
    }

    pub fn reserve(&mut self, name: &str, need: MemoryNeed) -> Result<(), String> {
        let (MemoryNeed::AtLeast(bytes) | MemoryNeed::Exactly(bytes)) = need;
        // The values that are still masked for earlier content can take the total past the budget.
        let most = self.budget.budget().max(self.budget.used());
        self.refused.insert(name.into(), bytes);
        match need {
            MemoryNeed::AtLeast(_) => self.budget.reserve_at_least(&key(name), bytes)?,
            MemoryNeed::Exactly(_) => {
                let consequences = self.budget.reserve(&key(name), bytes)?;
                self.take_in(consequences);
            }
        }
        self.refused.remove(name);
        assert!(self.budget.used() <= most, "{name} takes more memory than there is");
        Ok(())
    }

    pub fn settle(&mut self, name: &str, bytes: usize) {
        let consequences = self.budget.settle(&key(name), bytes);
        self.take_in(consequences);
    }

    pub fn forget(&mut self, name: &str) {
        self.refused.remove(name);
        self.evicted.remove(name);
        let consequences = self.budget.forget(&key(name));
        self.take_in(consequences);
    }

    /// Whether what the bundle was refused would fit now.
    pub fn has_room_for(&self, name: &str) -> bool {
        self.refused.get(name).is_none_or(|bytes| self.budget.used() + bytes <= self.budget.budget())
    }

    fn take_in(&mut self, Consequences { evicted, may_retry }: Consequences) {
        self.evicted.extend(evicted.iter().map(|key| key.name.clone()));
        self.to_tell.extend(evicted.into_iter().chain(may_retry).map(|key| key.name));
    }
}

fn key(name: &str) -> BundleKey {
    BundleKey::new(name, name)
}
