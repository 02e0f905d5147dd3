//! Every bundle's claims, and how up to date they are.

use std::{
    collections::{BTreeMap, HashMap, HashSet, VecDeque},
    sync::Arc,
};

use parking_lot::Mutex;

use super::{
    identity::Identity,
    stored::{Claims, Stance},
};
use crate::{
    api::{BundleKey, marks},
    manifest::ObjectId,
    plan::Plan,
};

const MAX_SEARCHED_FOR_A_CYCLE: usize = 200;

/// How far an engine has got with its bundle's content. No watch on bundles shows that a source has changed.
#[derive(Debug)]
pub struct Standing {
    /// The version of the bundle that the engine knows.
    pub generation: i64,
    pub version: u64,
    /// The claims of that version, if they are new. The watch may deliver it only later.
    pub claims: Option<Claims>,
    /// The stored status lists all that the content names, as far as that can be read.
    pub is_caught_up: bool,
    /// Status cannot tell whether two bundles want the same values. This is `None` while the content is unusable.
    pub plan: Option<Arc<Plan>>,
}

/// One bundle's claim on one object.
#[derive(Clone, Debug)]
pub struct Claimant {
    pub claims: Arc<Claims>,
    pub stance: Stance,
}

impl Claimant {
    pub fn key(&self) -> &BundleKey {
        &self.claims.identity.key
    }
}

/// The claims of all bundles, by bundle and by object.
#[derive(Default)]
pub struct ClaimIndex(Mutex<Tables>);

#[derive(Default)]
struct Tables {
    by_bundle: HashMap<BundleKey, Known>,
    by_object: HashMap<ObjectId, Vec<Claimant>>,
    /// The bundles that list a patch of each object.
    by_patched: HashMap<ObjectId, BTreeMap<BundleKey, Arc<Claims>>>,
    /// The bundles that are being deleted, and depend on others.
    deleting_dependants: BTreeMap<BundleKey, Arc<Claims>>,
    /// The bundles whose status is behind, and the resource version since which that is so.
    behind: BTreeMap<BundleKey, u64>,
    /// The resource version that the watch on bundles has reached.
    watched_version: u64,
    is_watch_failing: bool,
    to_wake: Vec<BundleKey>,
}

struct Known {
    claims: Arc<Claims>,
    generation: i64,
    version: u64,
    plan: KnownPlan,
}

#[derive(Default)]
struct KnownPlan {
    latest: Option<Arc<Plan>>,
    is_asleep: bool,
    /// Another bundle has had to look at the plan of this generation, and will again for as long as they disagree.
    is_needed: bool,
}

/// A bundle has dropped its plan, and has been asked to make it again.
pub struct Asleep;

impl ClaimIndex {
    /// Takes in a bundle that the watch has delivered. A new generation is behind until its engine says otherwise.
    pub fn on_watched(&self, claims: Claims, generation: i64, version: u64) {
        let mut tables = self.0.lock();
        let is_in_order = !tables.is_watch_failing;
        tables.store(claims, generation, version, is_in_order);
    }

    /// A bundle that has gone stays so.
    pub fn on_standing(&self, key: &BundleKey, standing: Standing) {
        let mut tables = self.0.lock();
        if let Some(claims) = standing.claims
            && tables.by_bundle.contains_key(key)
        {
            tables.store(claims, standing.generation, standing.version, false);
        }
        let Tables { by_bundle, behind, watched_version, .. } = &mut *tables;
        let Some(known) = by_bundle.get_mut(key) else { return };
        known.plan = KnownPlan { latest: standing.plan, is_asleep: false, ..known.plan };
        if !standing.is_caught_up {
            behind.entry(key.clone()).or_insert(*watched_version);
        } else if standing.generation >= known.generation && standing.version <= known.version {
            behind.remove(key);
        }
    }

    /// Notes that the watch has delivered every change up to `version`.
    pub fn watched_up_to(&self, version: u64) {
        let mut tables = self.0.lock();
        tables.watched_version = tables.watched_version.max(version);
        tables.is_watch_failing = false;
    }

    /// Until the watch has listed the bundles again, any of them may have changed or been restored.
    pub fn watch_failed(&self) {
        self.0.lock().is_watch_failing = true;
    }

    /// Lets the bundle's last claims count as current, so that no other bundle waits for newer ones.
    pub fn stop_waiting_for(&self, key: &BundleKey) {
        self.0.lock().behind.remove(key);
    }

    pub fn forget(&self, key: &BundleKey) {
        let mut tables = self.0.lock();
        tables.remove_claims(key);
        tables.behind.remove(key);
    }

    pub fn is_watch_failing(&self) -> bool {
        self.0.lock().is_watch_failing
    }

    pub fn is_watched_up_to(&self, version: u64) -> bool {
        let tables = self.0.lock();
        !tables.is_watch_failing && tables.watched_version >= version
    }

    /// Whether every change that the watch delivered up to `version` shows in the claims.
    pub fn is_caught_up_to(&self, version: u64) -> bool {
        self.0.lock().behind.values().all(|since| *since > version)
    }

    /// Whether the bundle of this field manager has changed in a way that its claims do not show yet.
    pub fn is_behind(&self, manager: &str) -> bool {
        self.0.lock().behind.keys().any(|key| marks::field_manager(key) == manager)
    }

    pub fn plan_of(&self, key: &BundleKey) -> Option<Arc<Plan>> {
        self.0.lock().by_bundle.get(key)?.plan.latest.clone()
    }

    /// The plan of another bundle, which then stays awake.
    pub fn plan_to_compare(&self, key: &BundleKey) -> Result<Option<Arc<Plan>>, Asleep> {
        let Tables { by_bundle, to_wake, .. } = &mut *self.0.lock();
        let Some(Known { plan, .. }) = by_bundle.get_mut(key) else { return Ok(None) };
        plan.is_needed = true;
        if plan.is_asleep {
            to_wake.push(key.clone());
            return Err(Asleep);
        }
        Ok(plan.latest.clone())
    }

    /// Drops the bundle's plan, unless another bundle needs it. Returns whether it did.
    pub fn fall_asleep(&self, key: &BundleKey) -> bool {
        let mut tables = self.0.lock();
        let is_behind = tables.behind.contains_key(key);
        let Some(known) = tables.by_bundle.get_mut(key).filter(|it| !it.plan.is_needed && !is_behind) else {
            return false;
        };
        known.plan = KnownPlan { is_asleep: true, ..KnownPlan::default() };
        true
    }

    /// The sleeping bundles whose plans have been asked for.
    pub fn take_bundles_to_wake(&self) -> Vec<BundleKey> {
        std::mem::take(&mut self.0.lock().to_wake)
    }

    pub fn claimants(&self, id: &ObjectId) -> Vec<Claimant> {
        self.0.lock().by_object.get(id).cloned().unwrap_or_default()
    }

    /// The bundles other than `own` that list the object, and are not giving it up.
    pub fn others_naming(&self, id: &ObjectId, own: &BundleKey) -> Vec<Claimant> {
        let mut claimants = self.claimants(id);
        claimants.retain(|claimant| claimant.stance != Stance::Leaving && claimant.key() != own);
        claimants
    }

    /// Whether an object that passes `matches` is named by any bundle, or is leaving a bundle other than `own`.
    pub fn is_any_claimed(&self, own: &BundleKey, matches: impl Fn(&ObjectId) -> bool) -> bool {
        let counts = |claimant: &Claimant| claimant.stance != Stance::Leaving || claimant.key() != own;
        self.0.lock().by_object.iter().any(|(id, claimants)| matches(id) && claimants.iter().any(counts))
    }

    pub fn claims_of(&self, key: &BundleKey) -> Option<Arc<Claims>> {
        Some(self.0.lock().by_bundle.get(key)?.claims.clone())
    }

    /// Whether another bundle that is not being deleted uses the generated value of this place.
    pub fn is_generated_in_use(&self, place: &str, own: &BundleKey) -> bool {
        let uses_it = |claims: &Claims| !claims.is_deleting && claims.generated.iter().any(|it| it == place);
        self.0.lock().by_bundle.iter().any(|(key, known)| key != own && uses_it(&known.claims))
    }

    /// The bundles other than `own` that list a patch of the object, in the order of their keys.
    pub fn others_patching(&self, id: &ObjectId, own: &BundleKey) -> Vec<Arc<Claims>> {
        let tables = self.0.lock();
        let others = tables.by_patched.get(id).into_iter().flatten().filter(|(key, _)| *key != own);
        others.map(|(_, claims)| claims.clone()).collect()
    }

    pub fn has_objects(&self) -> bool {
        let tables = self.0.lock();
        !tables.by_object.is_empty() || !tables.by_patched.is_empty()
    }

    pub fn has_bundle_in(&self, namespace: &str) -> bool {
        self.0.lock().by_bundle.keys().any(|key| key.namespace == namespace)
    }

    /// The other members of the shortest cycle of `dependsOn` through a bundle with these dependencies, in order.
    pub fn dependency_cycle(&self, key: &BundleKey, direct: &[BundleKey]) -> Option<Vec<BundleKey>> {
        let tables = self.0.lock();
        let mut reached_from = HashMap::<&BundleKey, &BundleKey>::new();
        let mut queue: VecDeque<_> = direct.iter().map(|next| (next, key)).collect();
        while let Some((next, from)) = queue.pop_front() {
            if next == key {
                let backwards = std::iter::successors(Some(from), |member| reached_from.get(member).copied());
                let mut members: Vec<_> = backwards.take_while(|member| *member != key).cloned().collect();
                members.reverse();
                return Some(members);
            }
            if !reached_from.contains_key(next) && (from == key || reached_from.len() < MAX_SEARCHED_FOR_A_CYCLE) {
                reached_from.insert(next, from);
                let dependencies = tables.by_bundle.get(next).into_iter().flat_map(|known| &known.claims.depends_on);
                queue.extend(dependencies.map(|dependency| (dependency, next)));
            }
        }
        None
    }

    /// The bundles that depend on `key` and are being deleted too, leaving out any in a cycle with it.
    pub fn deleting_dependants(&self, key: &BundleKey) -> Vec<Arc<Identity>> {
        let tables = self.0.lock();
        let mut upstream = HashSet::from([key]);
        let mut queue = vec![key];
        while let Some(next) = queue.pop() {
            let dependencies = tables.by_bundle.get(next).into_iter().flat_map(|known| &known.claims.depends_on);
            queue.extend(dependencies.filter(|dependency| upstream.insert(dependency)));
        }
        let deleting = tables.deleting_dependants.values().filter(|claims| claims.depends_on.contains(key));
        let mut dependants: Vec<_> = deleting.map(|claims| claims.identity.clone()).collect();
        dependants.retain(|dependant| !upstream.contains(&dependant.key));
        dependants
    }
}

impl Tables {
    /// Unless it `is_in_order`, this may be only the last of several changes that the watch has not shown.
    fn store(&mut self, claims: Claims, generation: i64, version: u64, is_in_order: bool) {
        let key = claims.identity.key.clone();
        let known = self.by_bundle.get(&key);
        if known.is_some_and(|known| known.version >= version) {
            return;
        }
        if known.is_none_or(|known| known.generation != generation) {
            let since = if is_in_order { version } else { version.min(self.watched_version) };
            self.behind.entry(key.clone()).or_insert(since);
        }
        let still_needed = |known: Known| KnownPlan {
            is_needed: known.plan.is_needed && known.generation == generation,
            ..known.plan
        };
        let plan = self.remove_claims(&key).map(still_needed).unwrap_or_default();
        let claims = Arc::new(claims);
        for (id, stance) in &claims.objects {
            let claimants = self.by_object.entry(id.clone()).or_insert_with(|| Vec::with_capacity(1));
            claimants.push(Claimant { claims: claims.clone(), stance: *stance });
        }
        for id in &claims.patched {
            self.by_patched.entry(id.clone()).or_default().insert(key.clone(), claims.clone());
        }
        if claims.is_deleting && !claims.depends_on.is_empty() {
            self.deleting_dependants.insert(key.clone(), claims.clone());
        }
        self.by_bundle.insert(key, Known { claims, generation, version, plan });
    }

    fn remove_claims(&mut self, key: &BundleKey) -> Option<Known> {
        let known = self.by_bundle.remove(key)?;
        self.deleting_dependants.remove(key);
        for (id, _) in &known.claims.objects {
            if let Some(claimants) = self.by_object.get_mut(id) {
                claimants.retain(|claimant| claimant.key() != key);
                if claimants.is_empty() {
                    self.by_object.remove(id);
                }
            }
        }
        for id in &known.claims.patched {
            if let Some(patching) = self.by_patched.get_mut(id) {
                patching.remove(key);
                if patching.is_empty() {
                    self.by_patched.remove(id);
                }
            }
        }
        Some(known)
    }
}
