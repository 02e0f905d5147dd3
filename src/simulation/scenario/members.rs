//! The objects that a seed's bundles may list, and how they are picked.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::{
    manifest::ObjectId,
    simulation::cluster::kinds::{BUNDLE_NAMESPACE, WIDGET_CRD, id_in, is_workload},
};

pub const SECOND_WORKLOAD: &str = "web2";
const LATE_NAMESPACE: &str = "late";

/// How every bundle treats one object.
#[derive(Clone, Debug, Default)]
pub struct Member {
    pub keep: Keep,
    /// Its variants differ in an immutable field.
    pub is_immutable: bool,
    pub recreate: bool,
    /// The server finds its bad variant invalid.
    pub can_be_invalid: bool,
    /// It is a StatefulSet whose variants differ in the size of their claims.
    pub grows: bool,
    /// It is the CRD, and has an old version that its last variant drops.
    pub migrates: bool,
    /// The object that becomes its owner, if that exists when it is created.
    pub owner: Option<ObjectId>,
    /// The ConfigMap that its manifest refers to.
    pub needs: Option<ObjectId>,
    /// The ConfigMap that a hook's pods mount, or a workload's in its first variant only.
    pub mounts: Option<ObjectId>,
    /// It has a `waitFor`.
    pub waits: bool,
    /// It is a Secret with an ignored key, which cannot be made again.
    pub has_password: bool,
    pub hook: Option<Hook>,
    /// It is a ConfigMap that is a hook of every install and upgrade.
    pub is_plain_hook: bool,
    /// No other bundle lists it.
    pub only_in: Option<&'static str>,
    /// It is one of many plain objects, which make an edit large enough for `pruneLimit`.
    pub is_filler: bool,
}

/// A Job that is a hook.
#[derive(Clone, Debug)]
pub struct Hook {
    pub event: HookEvent,
    pub policy: Policy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum HookEvent {
    PreInstall,
    PreUpgrade,
    PreSync,
    Sync,
    PostInstall,
    PostUpgrade,
    PostSync,
    PreRollback,
    PostRollback,
    PreDelete,
    PostDelete,
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Phase {
    Before,
    Main,
    AfterApplied,
    AfterReady,
    Deletion,
}

/// When a hook is deleted, besides before it runs again.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Policy {
    Never,
    Succeeded,
    Failed,
}

impl HookEvent {
    pub const ALL: [Self; 11] = [
        Self::PreInstall,
        Self::PreUpgrade,
        Self::PreSync,
        Self::Sync,
        Self::PostInstall,
        Self::PostUpgrade,
        Self::PostSync,
        Self::PreRollback,
        Self::PostRollback,
        Self::PreDelete,
        Self::PostDelete,
    ];

    pub fn phase(self) -> Phase {
        match self {
            Self::PreInstall | Self::PreUpgrade | Self::PreSync | Self::PreRollback => Phase::Before,
            Self::Sync => Phase::Main,
            Self::PostInstall | Self::PostUpgrade | Self::PostRollback => Phase::AfterApplied,
            Self::PostSync => Phase::AfterReady,
            Self::PreDelete | Self::PostDelete => Phase::Deletion,
        }
    }

    pub fn is_for_rollbacks(self) -> bool {
        matches!(self, Self::PreRollback | Self::PostRollback)
    }

    pub fn is_for_installs(self) -> bool {
        !matches!(self, Self::PreUpgrade | Self::PostUpgrade)
    }

    pub fn is_for_upgrades(self) -> bool {
        !matches!(self, Self::PreInstall | Self::PostInstall)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Keep {
    #[default]
    Unsaid,
    ByAnnotation,
    ByOverride,
    No,
}

pub fn pick_members(rng: &mut Rng) -> BTreeMap<ObjectId, Member> {
    let mut members = BTreeMap::new();
    let mut parents = vec![ObjectId::of_namespace(LATE_NAMESPACE)];
    if rng.bool() {
        parents.push(ObjectId::of_crd(WIDGET_CRD));
    }
    for id in parents {
        let keep = if rng.usize(..3) == 0 { Keep::Unsaid } else { Keep::No };
        let migrates = id.is_crd() && rng.usize(..3) == 0;
        members.insert(id, Member { keep, migrates, ..Member::default() });
    }
    let mut previous: Option<ObjectId> = None;
    for number in 0..rng.usize(2..6) {
        let plural = rng
            .choice(["configmaps", "configmaps", "secrets", "widgets", "widgets", "jobs", "persistentvolumeclaims"])
            .unwrap();
        let namespace = if rng.usize(..4) == 0 { LATE_NAMESPACE } else { BUNDLE_NAMESPACE };
        let id = id_in(plural, namespace, &format!("object{number}")).unwrap();
        let keep = match rng.usize(..8) {
            0 => Keep::ByAnnotation,
            1 => Keep::ByOverride,
            2 => Keep::No,
            _ => Keep::Unsaid,
        };
        let is_immutable = id.is_job() || rng.usize(..4) == 0;
        let neighbour = previous.filter(|other| other.namespace == id.namespace);
        let needs = neighbour.clone().filter(|other| other.is_config_map() && rng.bool());
        let owner = neighbour.filter(|_| rng.usize(..if id.is_claim() { 2 } else { 5 }) == 0);
        let recreate = is_immutable && rng.usize(..if id.is_job() { 2 } else { 5 }) > 0;
        let can_be_invalid = rng.usize(..6) == 0;
        let waits = number == 0 && rng.usize(..5) == 0;
        let has_password = id.is_secret() && rng.bool();
        let member = Member {
            keep,
            is_immutable,
            recreate,
            can_be_invalid,
            owner,
            needs,
            waits,
            has_password,
            ..Member::default()
        };
        members.insert(id.clone(), member);
        previous = Some(id);
    }
    members
}

/// The first of the picked objects can be invalid, and no other can.
pub fn make_one_invalid(members: &mut BTreeMap<ObjectId, Member>) {
    for (id, member) in members {
        member.can_be_invalid = &*id.name == "object0";
    }
}

pub fn add_workload(members: &mut BTreeMap<ObjectId, Member>, rng: &mut Rng) {
    let settings = id_in("configmaps", BUNDLE_NAMESPACE, "settings").unwrap();
    let id = id_in(rng.choice(["deployments", "statefulsets"]).unwrap(), BUNDLE_NAMESPACE, "web").unwrap();
    let grows = id.is_stateful_set() && rng.bool();
    let is_immutable = id.is_stateful_set() && !grows;
    members.insert(settings.clone(), Member::default());
    if rng.bool() {
        members.insert(id_in("deployments", BUNDLE_NAMESPACE, SECOND_WORKLOAD).unwrap(), Member::default());
    }
    members.insert(
        id,
        Member { is_immutable, recreate: is_immutable, grows, mounts: Some(settings), ..Member::default() },
    );
}

pub fn add_hooks(members: &mut BTreeMap<ObjectId, Member>, bundle: &'static str, rng: &mut Rng) {
    let mut events: Vec<_> = (0..rng.usize(1..4)).map(|_| rng.choice(HookEvent::ALL).unwrap()).collect();
    if rng.usize(..4) == 0 {
        events.extend([HookEvent::PreDelete, HookEvent::PostDelete]);
    }
    // Beside a workload, a post hook can fail while the rest is not Ready.
    if members.keys().any(is_workload) {
        events.push(HookEvent::PostUpgrade);
    }
    for (number, event) in events.into_iter().enumerate() {
        let policy = rng.choice([Policy::Never, Policy::Succeeded, Policy::Failed]).unwrap();
        let id = id_in("jobs", BUNDLE_NAMESPACE, &format!("hook{number}")).unwrap();
        let hook = Some(Hook { event, policy });
        let mounts = (event.phase() == Phase::Before && rng.bool())
            .then(|| id_in("configmaps", BUNDLE_NAMESPACE, "needed").unwrap());
        members.extend(mounts.clone().map(|id| (id, Member { only_in: Some(bundle), ..Member::default() })));
        members.insert(id, Member { is_immutable: true, hook, mounts, only_in: Some(bundle), ..Member::default() });
    }
    if rng.usize(..3) == 0 {
        let id = id_in("configmaps", BUNDLE_NAMESPACE, "plain").unwrap();
        members.insert(id, Member { is_plain_hook: true, only_in: Some(bundle), ..Member::default() });
    }
}

pub fn add_fillers(members: &mut BTreeMap<ObjectId, Member>, bundle: &'static str) {
    for letter in 'a'..='k' {
        let id = id_in("configmaps", BUNDLE_NAMESPACE, &format!("filler{letter}")).unwrap();
        members.insert(id, Member { is_filler: true, only_in: Some(bundle), ..Member::default() });
    }
}
