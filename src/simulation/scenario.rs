//! What one seed is about: a few objects, and the kinds of trouble that it has.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::cluster::kinds::{BUNDLE_NAMESPACE, WIDGET_CRD, id_in, is_inside};
use crate::manifest::ObjectId;

pub const BUNDLES: [&str; 3] = ["first", "second", "tenant"];
const LATE_NAMESPACE: &str = "late";

/// The choices that hold for a whole seed. Each seed leaves some kinds of trouble out, so that the others get far.
#[derive(Clone, Debug)]
pub struct Scenario {
    /// The objects that bundles may list.
    pub members: BTreeMap<ObjectId, Member>,
    /// The names that bundles may have. A bundle that is alone gets to delete more, since it shares nothing.
    pub bundles: Vec<&'static str>,
    /// The bundles that have their manifests in a ConfigMap.
    pub with_source: Vec<&'static str>,
    pub second_depends_on_first: bool,
    /// Otherwise the progress deadline never passes.
    pub has_short_deadline: bool,
    /// The operator crashes in one step of this many.
    pub crash_odds: usize,
    /// One request in this many is lost, or its reply is.
    pub loss_odds: usize,
    /// A watch that has died may stay dead.
    pub refuses_watches: bool,
    pub limits_rights: bool,
    pub retires_versions: bool,
    pub is_restored: bool,
}

/// How every bundle treats one object.
#[derive(Clone, Debug, Default)]
pub struct Member {
    pub keep: Keep,
    /// Its variants differ in an immutable field.
    pub is_immutable: bool,
    pub recreate: bool,
    /// The object that becomes its owner, if that exists when it is created.
    pub owner: Option<ObjectId>,
    /// The ConfigMap that its manifest refers to.
    pub needs: Option<ObjectId>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Keep {
    #[default]
    Unsaid,
    ByAnnotation,
    ByOverride,
    No,
}

impl Scenario {
    pub fn new(rng: &mut Rng) -> Self {
        Self {
            members: pick_members(rng),
            bundles: if rng.usize(..4) == 0 { vec![rng.choice(BUNDLES).unwrap()] } else { BUNDLES.into() },
            with_source: BUNDLES.into_iter().filter(|_| rng.usize(..4) == 0).collect(),
            second_depends_on_first: rng.usize(..3) == 0,
            has_short_deadline: rng.usize(..4) == 0,
            crash_odds: [30, 150, 1_000][rng.usize(..3)],
            loss_odds: [4, 20, 1_000, 1_000][rng.usize(..4)],
            refuses_watches: rng.bool(),
            limits_rights: rng.usize(..3) == 0,
            retires_versions: rng.usize(..3) == 0,
            is_restored: rng.usize(..4) == 0,
        }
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

fn pick_members(rng: &mut Rng) -> BTreeMap<ObjectId, Member> {
    let mut members = BTreeMap::new();
    let mut parents = vec![ObjectId::of_namespace(LATE_NAMESPACE)];
    if rng.bool() {
        parents.push(ObjectId::of_crd(WIDGET_CRD));
    }
    for id in parents {
        let keep = if rng.usize(..3) == 0 { Keep::Unsaid } else { Keep::No };
        members.insert(id, Member { keep, ..Member::default() });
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
        let needs = neighbour.clone().filter(|other| other.is_config_map() && rng.usize(..4) == 0);
        let owner = neighbour.filter(|_| rng.usize(..if id.is_claim() { 2 } else { 5 }) == 0);
        members.insert(
            id.clone(),
            Member { keep, is_immutable, recreate: is_immutable && rng.usize(..5) > 0, owner, needs },
        );
        previous = Some(id);
    }
    members
}
