//! Shares the memory for bundles' content among namespaces. Past the budget, the one that asks for most has to wait.

use std::collections::{BTreeMap, HashMap};

use bytesize::ByteSize;

use crate::api::BundleKey;

/// What each bundle's content takes, and which bundles wait for room.
pub struct MemoryBudget {
    budget: usize,
    used: usize,
    by_namespace: HashMap<String, Holdings>,
    namespace_of: fn(&BundleKey) -> &str,
    /// Each with the size of the content that did not fit.
    waiting: BTreeMap<BundleKey, usize>,
    /// What each bundle has come to take beyond its content. It would take that again after an eviction.
    extra: HashMap<BundleKey, usize>,
}

#[derive(Clone, Default)]
struct Holdings {
    total: usize,
    by_bundle: HashMap<BundleKey, usize>,
}

/// The other bundles that a change concerns.
#[derive(Debug, Default, PartialEq)]
pub struct Consequences {
    /// These have to drop their content.
    pub evicted: Vec<BundleKey>,
    /// The content of these would fit now.
    pub may_retry: Vec<BundleKey>,
}

impl MemoryBudget {
    pub fn new(budget: usize) -> Self {
        Self {
            budget,
            used: 0,
            by_namespace: HashMap::new(),
            namespace_of: |key| &key.namespace,
            waiting: BTreeMap::new(),
            extra: HashMap::new(),
        }
    }

    /// Counts each bundle as a namespace of its own, so that those of the simulation can evict each other.
    #[cfg(test)]
    pub fn for_each_bundle(budget: usize) -> Self {
        Self { namespace_of: |key| &key.name, ..Self::new(budget) }
    }

    pub fn budget(&self) -> usize {
        self.budget
    }

    pub fn used(&self) -> usize {
        self.used
    }

    /// Makes room for a bundle's new content in place of its old. The error says why there is none.
    /// Nothing is given back before `settle`, because the bundle may turn the new content down.
    pub fn reserve(&mut self, key: &BundleKey, bytes: usize) -> Result<Consequences, String> {
        if bytes <= self.held_by(key) {
            return Ok(Consequences::default());
        }
        let Some(evicted) = self.evictions_for(key, bytes) else {
            self.waiting.insert(key.clone(), bytes);
            let bytes = ByteSize(bytes as u64);
            let others = ByteSize(self.held_by_neighbours(key) as u64);
            let budget = ByteSize(self.budget as u64);
            return Err(format!(
                "these manifests need {bytes} of the operator's memory, and the other bundles in this namespace have \
                 {others}. All bundles share {budget}, and no namespace asks for more. Delete or shrink bundles, or \
                 raise the operator's memory limit"
            ));
        };
        self.waiting.remove(key);
        for other in &evicted {
            self.set(other, 0);
        }
        self.set(key, bytes);
        Ok(Consequences { evicted, may_retry: Vec::new() })
    }

    /// The same for content whose whole size is not known yet. Where that would evict another bundle, it succeeds and
    /// reserves nothing. Otherwise two namespaces that each looked smaller would evict each other for ever.
    pub fn reserve_at_least(&mut self, key: &BundleKey, bytes: usize) -> Result<Consequences, String> {
        if self.evictions_for(key, bytes).is_some_and(|evicted| !evicted.is_empty()) {
            return Ok(Consequences::default());
        }
        self.reserve(key, bytes)
    }

    /// The bundle's load has ended, and this is what it has kept.
    pub fn settle(&mut self, key: &BundleKey, bytes: usize) -> Consequences {
        self.set(key, bytes);
        Consequences { evicted: Vec::new(), may_retry: self.take_fitting() }
    }

    /// The same for a bundle that also keeps the secret values of its live objects.
    pub fn settle_with_extra(&mut self, key: &BundleKey, bytes: usize, extra: usize) -> Consequences {
        // A bundle that has been evicted holds nothing, and so cannot tell.
        if bytes > 0 {
            self.extra.remove(key);
        }
        if extra > 0 {
            self.extra.insert(key.clone(), extra);
        }
        self.settle(key, bytes + extra)
    }

    /// The bundle is gone.
    pub fn forget(&mut self, key: &BundleKey) -> Consequences {
        self.waiting.remove(key);
        self.extra.remove(key);
        self.settle(key, 0)
    }

    /// Takes the largest bundles of the largest namespaces, for as long as those hold more than the asker would.
    fn evictions_for(&self, key: &BundleKey, bytes: usize) -> Option<Vec<BundleKey>> {
        let mut excess = (self.used - self.held_by(key) + bytes).saturating_sub(self.budget);
        let asker = (self.namespace_of)(key);
        // Without its extra, each of two namespaces could look smaller than the other, and evict it for ever.
        let asked = self.held_by_neighbours(key) + bytes + self.extra.get(key).unwrap_or(&0);
        let mut evicted = Vec::new();
        if excess == 0 {
            return Some(evicted);
        }
        let is_larger = |(namespace, holdings): &(&String, &Holdings)| *namespace != asker && holdings.total > asked;
        let mut larger: Vec<_> =
            self.by_namespace.iter().filter(is_larger).map(|(name, it)| (name, it.clone())).collect();
        while excess > 0 {
            let (_, holdings) =
                larger.iter_mut().filter(|(_, it)| it.total > asked).max_by_key(|(name, it)| (it.total, *name))?;
            let key = holdings.by_bundle.iter().max_by_key(|(key, bytes)| (**bytes, *key))?.0.clone();
            excess = excess.saturating_sub(holdings.set(&key, 0));
            evicted.push(key);
        }
        Some(evicted)
    }

    fn take_fitting(&mut self) -> Vec<BundleKey> {
        let mut free = self.budget.saturating_sub(self.used);
        let mut fitting = Vec::new();
        for (key, bytes) in &self.waiting {
            if let Some(rest) = free.checked_sub(bytes.saturating_sub(self.held_by(key))) {
                free = rest;
                fitting.push(key.clone());
            }
        }
        for key in &fitting {
            self.waiting.remove(key);
        }
        fitting
    }

    fn held_by(&self, key: &BundleKey) -> usize {
        self.by_namespace
            .get((self.namespace_of)(key))
            .and_then(|holdings| holdings.by_bundle.get(key))
            .map_or(0, |it| *it)
    }

    fn held_by_neighbours(&self, key: &BundleKey) -> usize {
        self.by_namespace.get((self.namespace_of)(key)).map_or(0, |holdings| holdings.total) - self.held_by(key)
    }

    fn set(&mut self, key: &BundleKey, bytes: usize) {
        self.used = self.used - self.held_by(key) + bytes;
        let holdings = self.by_namespace.entry((self.namespace_of)(key).into()).or_default();
        holdings.set(key, bytes);
        if holdings.total == 0 {
            self.by_namespace.remove((self.namespace_of)(key));
        }
    }
}

impl Holdings {
    /// Returns what the bundle held until now.
    fn set(&mut self, key: &BundleKey, bytes: usize) -> usize {
        let earlier = if bytes == 0 { self.by_bundle.remove(key) } else { self.by_bundle.insert(key.clone(), bytes) };
        let earlier = earlier.unwrap_or_default();
        self.total = self.total - earlier + bytes;
        earlier
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(text: &str) -> BundleKey {
        let (namespace, name) = text.split_once('/').unwrap();
        BundleKey::new(namespace, name)
    }

    #[test]
    fn the_namespace_that_asks_for_most_is_the_one_that_waits() {
        // Each bundle asks in turn; which bundles are evicted and which may try again, or `None` if it has to wait.
        let rows = [
            ("hog/a", 50, Some(("", ""))),
            ("hog/b", 40, Some(("", ""))),
            ("hog/c", 20, None),
            ("shop/a", 10, Some(("", ""))),
            ("bank/a", 95, None),
            ("shop/b", 10, Some(("hog/a", "hog/c"))),
            ("hog/a", 50, None),
            ("hog/b", 45, Some(("", ""))),
            ("hog/b", 30, Some(("", "hog/a"))),
        ];
        let mut budget = MemoryBudget::new(100);
        for (bundle, bytes, expected) in rows {
            let keys = |text: &str| text.split_whitespace().map(key).collect();
            let expected =
                expected.map(|(evicted, retry)| Consequences { evicted: keys(evicted), may_retry: keys(retry) });
            let reserved = budget.reserve(&key(bundle), bytes).ok();
            let settled = reserved.map(|it| Consequences { evicted: it.evicted, ..budget.settle(&key(bundle), bytes) });
            assert_eq!(settled, expected, "{bundle} {bytes}");
            assert!(budget.used() <= 100);
        }
    }

    #[test]
    fn two_namespaces_that_grow_after_their_loads_do_not_evict_each_other_in_turn() {
        let mut budget = MemoryBudget::new(100);
        for (bundle, evicted) in [("shop/a", 0), ("bank/a", 1)] {
            assert_eq!(budget.reserve(&key(bundle), 55).unwrap().evicted.len(), evicted);
            budget.settle_with_extra(&key(bundle), 55, 5);
        }
        assert!(budget.reserve(&key("shop/a"), 55).is_err());
    }

    #[test]
    fn a_deleted_bundle_makes_room_for_as_many_as_fit() {
        let mut budget = MemoryBudget::new(100);
        let admitted = ["a", "b", "c", "d"].map(|name| budget.reserve(&BundleKey::new("shop", name), 50).is_ok());
        assert_eq!(admitted, [true, true, false, false]);
        assert_eq!(budget.forget(&key("shop/a")).may_retry, [key("shop/c")]);
        assert_eq!(budget.used(), 50);
        // It no longer has anything to load, so the room goes to the next.
        assert_eq!(budget.settle(&key("shop/c"), 0).may_retry, [key("shop/d")]);
    }

    #[test]
    fn old_content_counts_until_the_new_has_taken_its_place() {
        let mut budget = MemoryBudget::new(100);
        for bytes in [80, 10] {
            budget.reserve(&key("shop/a"), bytes).unwrap();
            assert_eq!(budget.used(), 80);
        }
    }

    #[test]
    fn a_size_that_may_still_grow_evicts_nothing() {
        let mut budget = MemoryBudget::new(100);
        for (namespace, name) in [("a", "1"), ("a", "2"), ("b", "1")] {
            budget.reserve(&BundleKey::new(namespace, name), 30).unwrap();
        }
        let late = BundleKey::new("b", "2");
        assert_eq!((budget.reserve_at_least(&late, 25), budget.used()), (Ok(Consequences::default()), 90));
        assert!(budget.reserve(&late, 30).is_err() && budget.reserve_at_least(&late, 31).is_err());
    }
}
