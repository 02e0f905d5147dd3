//! What one seed is about: a few objects, and the kinds of trouble that it has.

mod members;

use std::collections::BTreeMap;

use fastrand::Rng;

pub use self::members::{Hook, HookEvent, Keep, Member, Phase, Policy, SECOND_WORKLOAD};
use self::members::{add_fillers, add_hooks, add_workload, make_one_invalid, pick_members};
use super::cluster::{
    kinds::{is_inside, own_rights},
    rights::TENANT,
};
use crate::manifest::ObjectId;

pub const BUNDLES: [&str; 3] = ["first", "second", "tenant"];

/// The choices that hold for a whole seed. Each seed leaves some kinds of trouble out, so that the others get far.
#[derive(Clone, Debug, Default)]
pub struct Scenario {
    /// It is a story of `wiring/`, which has people and invariants of its own.
    pub is_about_wiring: bool,
    /// The objects that bundles may list.
    pub members: BTreeMap<ObjectId, Member>,
    /// The names that bundles may have. A bundle that is alone gets to delete more, since it shares nothing.
    pub bundles: Vec<&'static str>,
    /// The bundles that have their manifests in a ConfigMap.
    pub with_source: Vec<&'static str>,
    /// The bundles that take a field of each manifest from a ConfigMap of values.
    pub with_values: Vec<&'static str>,
    pub reporting_drift: Vec<&'static str>,
    pub second_depends_on_first: bool,
    /// Otherwise the progress deadline never passes.
    pub has_short_deadline: bool,
    /// The operator crashes in one step of this many.
    pub crash_odds: usize,
    /// One request in this many is lost, or its reply is.
    pub loss_odds: usize,
    /// An author answers a status in one step of this many.
    pub reaction_odds: usize,
    /// A watch that has died may stay dead.
    pub refuses_watches: bool,
    pub limits_rights: bool,
    pub retires_versions: bool,
    pub is_restored: bool,
    pub has_pauses: bool,
    /// Authors also suspend, skip, reconcile and let prunes go ahead.
    pub has_interventions: bool,
    pub has_bad_release: bool,
    /// The hooks and one other object have a label that makes them a release of their own.
    pub has_labelled_release: bool,
    /// The seed starts with one bundle's whole life.
    pub has_life_cycle: bool,
    /// Nobody disturbs the life cycle, so its bad release is sure to meet a bundle that is at rest.
    pub is_about_a_refusal: bool,
    /// The bytes that the operator has for content at first, if they may be too few.
    pub memory_budget: Option<usize>,
}

impl Scenario {
    pub fn new(rng: &mut Rng) -> Self {
        let any = Self::any(rng);
        match rng.usize(..12) {
            0 => any.about_a_bad_release(rng),
            1 if rng.bool() => any.about_a_refused_upgrade(rng),
            _ => any,
        }
    }

    /// It has the outages of any other seed, and none of its objects.
    pub fn about_wiring(objects: impl Iterator<Item = ObjectId>, rng: &mut Rng) -> Self {
        let Self { crash_odds, loss_odds, refuses_watches, .. } = Self::any(rng);
        let members = objects.map(|id| (id, Member::default())).collect();
        Self { is_about_wiring: true, members, crash_odds, loss_odds, refuses_watches, ..Self::default() }
    }

    /// Too many things have to come together for a workload and its hooks to fail and recover by chance.
    fn about_a_bad_release(self, rng: &mut Rng) -> Self {
        let mut members = pick_members(rng);
        members.retain(|id, _| id.is_namespace() || id.is_crd());
        add_workload(&mut members, rng);
        add_hooks(&mut members, self.bundles[0], rng);
        Self {
            members,
            bundles: vec![self.bundles[0]],
            limits_rights: false,
            retires_versions: false,
            has_bad_release: true,
            has_life_cycle: true,
            memory_budget: None,
            ..self
        }
    }

    /// By chance, preflight seldom holds an upgrade of the one bundle that can lose a right.
    fn about_a_refused_upgrade(self, rng: &mut Rng) -> Self {
        let mut members = pick_members(rng);
        make_one_invalid(&mut members);
        Self {
            members,
            bundles: vec![TENANT],
            is_about_a_refusal: true,
            with_values: Vec::new(),
            limits_rights: true,
            retires_versions: false,
            has_bad_release: true,
            has_life_cycle: true,
            memory_budget: None,
            ..self
        }
    }

    fn any(rng: &mut Rng) -> Self {
        let bundles = if rng.usize(..4) == 0 { vec![rng.choice(BUNDLES).unwrap()] } else { BUNDLES.into() };
        let mut members = pick_members(rng);
        if rng.usize(..3) == 0 {
            add_workload(&mut members, rng);
        }
        if rng.usize(..5) < 2 {
            add_hooks(&mut members, bundles[0], rng);
        }
        if rng.usize(..16) == 0 {
            add_fillers(&mut members, bundles[0]);
        }
        if bundles.contains(&TENANT) && rng.usize(..6) == 0 {
            let member = Member { keep: Keep::No, only_in: Some(TENANT), ..Member::default() };
            members.extend(own_rights().map(|id| (id, member.clone())));
        }
        // The CRD's own list of versions does not follow which of them are served.
        let retires_versions = rng.usize(..3) == 0 && !members.values().any(|member| member.migrates);
        Self {
            is_about_wiring: false,
            is_about_a_refusal: false,
            members,
            bundles,
            with_source: some_bundles(4, rng),
            with_values: some_bundles(6, rng),
            reporting_drift: some_bundles(6, rng),
            second_depends_on_first: rng.usize(..3) == 0,
            has_short_deadline: rng.usize(..4) == 0,
            crash_odds: [30, 150, 1_000][rng.usize(..3)],
            loss_odds: [4, 20, 1_000, 1_000][rng.usize(..4)],
            reaction_odds: [5, 40, 1_000][rng.usize(..3)],
            refuses_watches: rng.bool(),
            limits_rights: rng.usize(..3) == 0,
            retires_versions,
            is_restored: rng.usize(..4) == 0,
            has_pauses: rng.usize(..3) == 0,
            has_interventions: rng.bool(),
            has_bad_release: rng.bool(),
            has_labelled_release: rng.usize(..4) == 0,
            has_life_cycle: rng.usize(..3) == 0,
            memory_budget: (rng.usize(..8) == 0).then(|| rng.usize(20_000..50_000)),
        }
    }

    pub fn hook(&self, id: &ObjectId) -> Option<&Hook> {
        self.members.get(id)?.hook.as_ref()
    }

    pub fn may_list(&self, bundle: &str, id: &ObjectId) -> bool {
        self.members[id].only_in.is_none_or(|name| name == bundle)
    }

    /// Whether the tenant's bundle holds its own account and binding.
    pub fn has_own_rights(&self) -> bool {
        self.members.keys().any(ObjectId::is_role_binding)
    }

    /// Whether it is no hook of any kind.
    pub fn is_ordinary(&self, id: &ObjectId) -> bool {
        self.hook(id).is_none() && !self.members[id].is_plain_hook
    }

    pub fn is_delete_hook(&self, id: &ObjectId) -> bool {
        self.hook(id).is_some_and(|hook| hook.event.phase() == Phase::Deletion)
    }

    pub fn listable(&self, bundle: &str) -> impl Iterator<Item = &ObjectId> {
        self.members.keys().filter(move |id| self.may_list(bundle, id))
    }

    /// The workloads that mount the object in one of their variants.
    pub fn mounters(&self, id: &ObjectId) -> impl Iterator<Item = &ObjectId> {
        self.members.iter().filter(move |(_, it)| it.mounts.as_ref() == Some(id)).map(|(workload, _)| workload)
    }

    /// The members whose manifests refer to the object.
    pub fn users(&self, id: &ObjectId) -> impl Iterator<Item = &ObjectId> {
        self.members.iter().filter(move |(_, it)| it.needs.as_ref() == Some(id)).map(|(user, _)| user)
    }

    /// The members that deleting the object could delete too.
    pub fn possible_children(&self, id: &ObjectId) -> impl Iterator<Item = &ObjectId> {
        let members = self.members.iter();
        members.filter(move |(other, it)| is_inside(other, id) || it.owner.as_ref() == Some(id)).map(|(other, _)| other)
    }
}

fn some_bundles(odds: usize, rng: &mut Rng) -> Vec<&'static str> {
    BUNDLES.into_iter().filter(|_| rng.usize(..odds) == 0).collect()
}
