//! Every reason not to delete an object. `delete` asks them in order, and the first objection stands. It also asks
//! them about each of the bundle's objects that the garbage collector would delete along with this one.
//!
//! To add a guard, write a function, put it in one of the two lists, and add its cases to `delete_guards_tests.rs`.

use std::sync::Arc;

use serde_json::Value;

use crate::{
    api::{self, BundleKey, KeptChild, marks},
    claims::{ClaimIndex, Claimant, Identity, Stance},
    engine::{ApplyParams, Intent, Removal},
    manifest::ObjectId,
    object::{
        adoption::{has_adopted_mark, was_kept_by_a_sharer},
        live::{is_undone, owner_uids, paused, terminating, waits_only_for_dependents},
        managed_fields::{applied_fields, bundle_managers, has_applied},
        pods::has_runs,
        stateful_sets::{RETENTION, can_adopt_pods, would_scale_claims_away},
        template::has_only_other_values,
    },
    plan::{Candidates, Node, is_kept_by_default, keep_marks, runs_to_an_end},
    util::json::Lenient,
};

/// These need no request, so they come before the object is read.
pub const BEFORE_READING: [fn(Purpose, &ClaimIndex) -> Option<Objection>; 3] =
    [cluster_may_have_been_restored, other_claims_are_unread, recreate_is_not_allowed];

pub const AFTER_READING: [fn(&Candidate) -> Option<GuardResult>; 21] = [
    is_not_ours,
    is_released_before_its_sharers_have_decided,
    was_kept_by_another_bundle,
    was_adopted,
    is_kept_by_the_spec,
    is_terminating,
    would_go_for_a_live_value,
    is_kept_by_hand,
    is_paused,
    contains_claimed_objects,
    contains_kept_objects,
    is_wanted_again,
    is_shared,
    was_applied_by_another_bundle,
    is_named_by_another_bundle,
    has_another_bundles_manager,
    is_still_needed,
    contains_released_objects,
    is_a_run_under_way,
    is_a_stateful_set_with_claims,
    owns_volume_claims,
];

pub const CONTAINS_OTHERS: &str = "a kept object, or another bundle's, needs it or would go with it";

/// Why a bundle is about to delete an object.
#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    /// The object has left the bundle, or the bundle is being deleted.
    Remove(&'a Removal),
    /// The object has to change an immutable field, or to run again.
    Recreate(Staying<'a>),
    /// The object is a hook that has run, and its policy says that it goes.
    Clear(Staying<'a>),
}

/// An object that stays in its bundle.
#[derive(Clone, Copy)]
pub struct Staying<'a> {
    pub params: &'a ApplyParams,
    pub uid: &'a str,
    pub is_adopted: bool,
    /// It is a StatefulSet in which nothing immutable changes but the size of its claims, so its pods stay.
    pub only_resizes: bool,
}

/// An object that is about to be deleted.
pub struct Candidate<'a> {
    pub purpose: Purpose<'a>,
    pub id: &'a ObjectId,
    /// Unless the object is busy, the delete names this very version, so nothing that a guard reads is out of date.
    pub live: &'a Value,
    pub deleter: &'a Identity,
    pub index: &'a ClaimIndex,
}

/// Why an object is not deleted.
#[derive(Debug, PartialEq)]
pub enum Objection {
    /// The answer is not known yet.
    TooEarly,
    /// The delete has to wait until this is so.
    Until(&'static str),
    /// Someone has paused it, which this says in words.
    Paused(String),
    NotOurs,
    /// It stays, for this reason.
    Keep(String),
    /// It is being deleted already, and still waits for this.
    Terminating(String),
    /// This bundle has applied it too, and still wants it.
    SharedWith(BundleKey),
    /// This bundle is to have it whole.
    HandOverTo(BundleKey),
}

/// What a guard has found. Guards send no requests, so some leave a question for `delete` to ask.
#[derive(Debug, PartialEq)]
pub enum GuardResult {
    Stop(Objection),
    /// `Objection::Keep` holds if the delete `would_harm` one of these objects.
    KeepIfAnyIsHarmed(Vec<KeptChild>),
    /// `Objection::Keep` holds if the Namespace or CRD has an object with the label of a release.
    KeepIfItHasReleasedObjects,
    /// `Objection::HandOverTo` holds for the first of these bundles that is allowed to apply the object.
    HandOverIfAllowed(Vec<Arc<Identity>>),
    /// `Objection::Paused` holds if the Deployment has lost its pause by `kubectl rollout undo`.
    WaitIfPauseWasUndone,
    /// `Objection::Until` holds if the Job, the Pod or one of the CronJob's Jobs is running.
    WaitIfRunning,
    /// `Objection::Until` holds while the StatefulSet is being parted from its volume claims.
    DetachClaimsFirst,
    /// `Objection::Keep` holds if the object owns a volume claim, directly or through other objects.
    KeepIfItOwnsClaims,
}

impl<'a> Purpose<'a> {
    /// Whether the delete has waited for the whole progress deadline.
    pub fn is_late(self) -> bool {
        match self {
            Self::Remove(removal) => removal.is_late,
            Self::Recreate(staying) | Self::Clear(staying) => staying.params.is_late,
        }
    }

    pub fn dependents(self) -> &'a [Removal] {
        match self {
            Self::Remove(removal) => &removal.dependents,
            Self::Recreate(staying) | Self::Clear(staying) => &staying.params.dependents,
        }
    }
}

impl Candidate<'_> {
    /// Whether the delete would harm an object that its entry lists in `holds`.
    pub fn would_harm(&self, kept_id: &ObjectId, kept: &Value) -> bool {
        // Any other delete stops while the kept object exists, since its older pods may still use this one.
        let Purpose::Recreate(staying) = self.purpose else { return true };
        // A recreate that is refused holds the upgrade, so it goes by the kept object as it is now.
        let is_inside = self.id.is_namespace() || self.id.is_crd();
        let is_owned = owner_uids(kept).iter().any(|uid| self.live["metadata"]["uid"] == **uid);
        let refers_to_it = !Candidates::of([self.id].into_iter()).referred_to(kept_id, kept).is_empty();
        // An object that the bundle applies again is part of the upgrade, like any other that refers to this one.
        let is_wanted = staying.params.object.is_applied_with(kept_id);
        is_inside || is_owned || (refers_to_it && !is_wanted)
    }

    /// Whether it is a StatefulSet whose delete leaves all that it owns, for the new one to take over.
    pub fn orphans_what_it_owns(&self) -> bool {
        self.id.is_stateful_set()
            && self.recreation().is_some_and(|node| can_adopt_pods(&node.manifest.value(), self.live))
    }

    /// A guard that starts with this applies only to an object that leaves its bundle.
    fn removal(&self) -> Option<&Removal> {
        match self.purpose {
            Purpose::Remove(removal) => Some(removal),
            Purpose::Recreate(_) | Purpose::Clear(_) => None,
        }
    }

    /// A guard that starts with this applies only to a recreate.
    fn recreation(&self) -> Option<&Node> {
        match self.purpose {
            Purpose::Remove(_) | Purpose::Clear(_) => None,
            Purpose::Recreate(staying) => Some(staying.params.object.node()),
        }
    }

    /// A bundle that skips the object only keeps it from going for good, so it has no say in a recreate.
    fn other_claimants(&self) -> impl Iterator<Item = Claimant> {
        let others = self.index.claimants(self.id).into_iter().filter(|other| *other.key() != self.deleter.key);
        others.filter(|other| other.stance != Stance::Skipped || self.recreation().is_none())
    }

    /// Whether the deleter's newest plan names such an object. Its status may not say so yet.
    fn is_any_planned(&self, matches: impl Fn(&ObjectId) -> bool) -> bool {
        self.index.plan_of(&self.deleter.key).is_some_and(|plan| plan.named().any(|node| matches(&node.id)))
    }

    fn other_managers(&self) -> impl Iterator<Item = &str> {
        bundle_managers(self.live).map(|(manager, _)| manager).filter(|manager| *manager != self.deleter.manager)
    }

    fn is_applied_by(&self, claimant: &Claimant) -> bool {
        has_applied(self.live, &claimant.claims.identity.manager)
    }
}

fn keep(why: impl Into<String>) -> GuardResult {
    GuardResult::Stop(Objection::Keep(why.into()))
}

/// A restore breaks the watch on bundles, and may bring back a spec that wants the object. So even a release waits.
fn cluster_may_have_been_restored(purpose: Purpose, index: &ClaimIndex) -> Option<Objection> {
    (!matches!(purpose, Purpose::Recreate(_)) && index.is_watch_failing()).then_some(Objection::TooEarly)
}

/// A bundle whose status is behind its content may want the object.
fn other_claims_are_unread(purpose: Purpose, index: &ClaimIndex) -> Option<Objection> {
    let Purpose::Remove(Removal { keep: false, barrier, is_overdue, .. }) = purpose else { return None };
    let are_known = index.is_watched_up_to(*barrier) && (*is_overdue || index.is_caught_up_to(*barrier));
    (!are_known).then_some(Objection::TooEarly)
}

fn recreate_is_not_allowed(purpose: Purpose, _: &ClaimIndex) -> Option<Objection> {
    let (Purpose::Recreate(staying) | Purpose::Clear(staying)) = purpose else { return None };
    let Staying { params, is_adopted, only_resizes, .. } = staying;
    let node = params.object.node();
    let loses_nothing = only_resizes && node.options.finishes_upgrades && node.options.recreate.is_none();
    if !params.intent.allows_recreate(node, is_adopted) && !loses_nothing {
        return Some(Objection::Keep("no override allows recreating it".into()));
    }
    // Asking for a recreate outweighs adoption, but not the default for the kinds that hold data.
    (node.options.keeps(&node.id, false) && !is_marked_only_for_its_last_run(purpose))
        .then(|| Objection::Keep("it is marked keep, and no override has keep: false".into()))
}

/// As in Helm, a keep mark in the manifest of a hook Job or Pod does not stop its next run.
fn is_marked_only_for_its_last_run(purpose: Purpose) -> bool {
    let Purpose::Recreate(staying) = purpose else { return false };
    let node = staying.params.object.node();
    node.hook.is_some() && runs_to_an_end(&node.id) && node.options.has_keep_mark && !node.options.is_kept_by_override
}

/// With no UID recorded, a crash came between the apply and the status write, and the field manager has to tell.
fn is_not_ours(candidate: &Candidate) -> Option<GuardResult> {
    let Candidate { live, deleter, .. } = candidate;
    let recorded_uid = match candidate.purpose {
        Purpose::Remove(removal) => removal.uid.as_deref(),
        Purpose::Recreate(staying) | Purpose::Clear(staying) => Some(staying.uid),
    };
    let is_ours = match recorded_uid {
        // An object that has been handed over may have taken the place of the recorded one.
        Some(uid) => {
            live["metadata"]["uid"] == uid
                || (candidate.removal().is_some() && has_applied(live, marks::HANDOVER_MANAGER))
        }
        None => has_applied(live, &deleter.manager) || has_applied(live, marks::HANDOVER_MANAGER),
    };
    (!is_ours).then_some(GuardResult::Stop(Objection::NotOurs))
}

/// A release marks the object as kept if another bundle is giving it up too, so that has to be known first.
fn is_released_before_its_sharers_have_decided(candidate: &Candidate) -> Option<GuardResult> {
    let removal = candidate.removal().filter(|removal| removal.keep)?;
    let is_unread = !removal.is_overdue && candidate.other_managers().any(|it| candidate.index.is_behind(it));
    let may_follow = removal.is_in_grace
        && candidate.other_claimants().any(|other| other.stance.wants() && candidate.is_applied_by(&other));
    (is_unread || may_follow).then_some(GuardResult::Stop(Objection::TooEarly))
}

fn was_kept_by_another_bundle(candidate: &Candidate) -> Option<GuardResult> {
    candidate.removal()?;
    was_kept_by_a_sharer(candidate.live).then(|| keep("a bundle that shared it has kept it"))
}

/// If the inventory knows of the adoption, its `keep` decides, since that allows for overrides. If a crash came before
/// the status write, only the mark on the object shows the adoption, and `keep: false` outweighs that too.
fn was_adopted(candidate: &Candidate) -> Option<GuardResult> {
    let removal = candidate.removal()?;
    let stays =
        if removal.adopted { removal.keep } else { has_adopted_mark(candidate.live) && !removal.is_unprotected };
    stays.then(|| keep("it existed before any bundle applied it"))
}

/// The inventory stores only that an object is kept, so the reason has to be worked out again.
fn is_kept_by_the_spec(candidate @ Candidate { id, live, .. }: &Candidate) -> Option<GuardResult> {
    let removal = candidate.removal().filter(|removal| removal.keep)?;
    Some(if let Some(why) = removal.kept_because {
        keep(why)
    } else if let Some((_, mark)) = keep_marks(&live["metadata"]).next() {
        keep(format!("it has the keep mark {mark}"))
    } else if is_kept_by_default(id) {
        keep(format!("a {} is kept by default", id.kind))
    } else if id.is_secret() {
        keep("it has values that its manifest cannot bring back, or was marked to be kept before it left")
    } else {
        keep("it was marked to be kept, or skipped, before it left")
    })
}

/// Pods on a dead node never go, so at the progress deadline their workload is deleted again, without waiting for them.
fn is_terminating(candidate: &Candidate) -> Option<GuardResult> {
    let is_late = candidate.removal().is_some_and(|removal| removal.is_late);
    if is_late && candidate.id.is_workload() && waits_only_for_dependents(candidate.live) {
        return None;
    }
    terminating(candidate.live).map(|cause| GuardResult::Stop(Objection::Terminating(cause)))
}

/// Whoever can write the source of a live value must not be able to have an object deleted by that.
fn would_go_for_a_live_value(Candidate { purpose, live, deleter, .. }: &Candidate) -> Option<GuardResult> {
    let Purpose::Recreate(Staying { params, .. }) = purpose else { return None };
    (params.intent != Intent::Rerun && has_only_other_values(live, params.object.node(), &deleter.manager))
        .then(|| keep("only a live value has changed, which never deletes an object; delete it to get the new value"))
}

/// Only a mark that someone else added counts. One from the manifest is part of `keep`, which an override can undo.
fn is_kept_by_hand(Candidate { purpose, live, deleter, .. }: &Candidate) -> Option<GuardResult> {
    if is_marked_only_for_its_last_run(*purpose) {
        return None;
    }
    let ours = &applied_fields(live, &deleter.manager)["f:metadata"];
    let is_by_hand = |(section, key): (&str, &str)| !ours[format!("f:{section}")][format!("f:{key}")].is_object();
    keep_marks(&live["metadata"]).any(is_by_hand).then(|| keep("a label or annotation on it says to keep it"))
}

/// This comes before the guards about sharing, since leaving an object to another bundle removes fields from it.
fn is_paused(candidate: &Candidate) -> Option<GuardResult> {
    let may_have_lost_it = candidate.id.is_deployment() && is_undone(candidate.live);
    let stop = paused(candidate.live).map(|why| GuardResult::Stop(Objection::Paused(why)));
    stop.or(may_have_lost_it.then_some(GuardResult::WaitIfPauseWasUndone))
}

/// Deleting a Namespace or a CRD deletes all that is in it.
fn contains_claimed_objects(candidate: &Candidate) -> Option<GuardResult> {
    let Candidate { id, live, deleter, index, .. } = candidate;
    let named_before = candidate.removal().map_or(&[][..], |removal| &removal.named_inside);
    let is_any_claimed = |matches: &dyn Fn(&ObjectId) -> bool| {
        named_before.iter().any(matches)
            || candidate.is_any_planned(matches)
            || index.is_any_claimed(&deleter.key, matches)
    };
    let contains = if id.is_namespace() {
        index.has_bundle_in(&id.name) || is_any_claimed(&|other| other.namespace == id.name)
    } else if id.is_crd() {
        let (group, kind) = (live["spec"]["group"].text(), live["spec"]["names"]["kind"].text());
        &*id.name == api::CRD_NAME || is_any_claimed(&|other| other.is(group, kind))
    } else {
        false
    };
    contains.then(|| keep(CONTAINS_OTHERS))
}

fn contains_kept_objects(candidate: &Candidate) -> Option<GuardResult> {
    let mut own = match candidate.purpose {
        Purpose::Remove(removal) => removal.kept_children.clone(),
        Purpose::Recreate(_) if candidate.orphans_what_it_owns() => return None,
        Purpose::Recreate(staying) | Purpose::Clear(staying) => staying.params.kept_children.clone(),
    };
    // Its volume claims are detached from it first.
    if candidate.id.is_stateful_set() && candidate.recreation().is_some() {
        own.retain(|child| !ObjectId::from(child).is_claim());
    }
    if own.len() >= KeptChild::MAX_LISTED {
        return Some(keep(CONTAINS_OTHERS));
    }
    (!own.is_empty()).then_some(GuardResult::KeepIfAnyIsHarmed(own))
}

/// The object came back into the content after this removal had started.
fn is_wanted_again(candidate: &Candidate) -> Option<GuardResult> {
    candidate.removal()?;
    let is_own_wish = |it: &Claimant| it.stance != Stance::Leaving && *it.key() == candidate.deleter.key;
    let is_named = candidate.is_any_planned(|id| id == candidate.id)
        || candidate.index.claimants(candidate.id).iter().any(is_own_wish);
    is_named.then_some(GuardResult::Stop(Objection::TooEarly))
}

fn is_shared(candidate: &Candidate) -> Option<GuardResult> {
    let shares_it = |other: &Claimant| other.stance == Stance::Applied && candidate.is_applied_by(other);
    let other = candidate.other_claimants().find(shares_it)?;
    Some(GuardResult::Stop(Objection::SharedWith(other.key().clone())))
}

/// The other bundle has applied the object, but not as it wants it now. It may own few of the fields, so removing ours
/// could leave the object nearly empty. So it gets the object whole.
fn was_applied_by_another_bundle(candidate: &Candidate) -> Option<GuardResult> {
    let other = candidate.other_claimants().find(|other| candidate.is_applied_by(other))?;
    Some(GuardResult::Stop(Objection::HandOverTo(other.key().clone())))
}

fn is_named_by_another_bundle(candidate: &Candidate) -> Option<GuardResult> {
    let naming = candidate.other_claimants().filter(|other| other.stance != Stance::Leaving);
    let successors: Vec<_> = naming.map(|other| other.claims.identity.clone()).collect();
    (!successors.is_empty()).then_some(GuardResult::HandOverIfAllowed(successors))
}

/// No claim accounts for this manager. Either its bundle has not been read yet, or that could not release the object.
fn has_another_bundles_manager(candidate: &Candidate) -> Option<GuardResult> {
    let mut others = candidate.other_managers().peekable();
    others.peek()?;
    if others.any(|manager| candidate.index.is_behind(manager)) {
        return Some(GuardResult::Stop(Objection::TooEarly));
    }
    // Asking for a recreate outweighs a bundle that is gone, as it outweighs adoption.
    candidate.removal().map(|_| keep("another bundle applied it too, and could not release it"))
}

/// What is recreated comes back, so those that refer to it lose nothing.
fn is_still_needed(candidate: &Candidate) -> Option<GuardResult> {
    let user = match candidate.purpose {
        Purpose::Remove(removal) => removal.needed_by.as_ref(),
        Purpose::Clear(staying) => staying.params.object.needed_by(),
        Purpose::Recreate(_) => None,
    };
    user.map(|user| keep(format!("{user} still refers to it")))
}

/// A release labels an object before its claim goes, so this has to come after the guard that looks at the claims.
fn contains_released_objects(Candidate { id, .. }: &Candidate) -> Option<GuardResult> {
    (id.is_namespace() || id.is_crd()).then_some(GuardResult::KeepIfItHasReleasedObjects)
}

/// A run that is cut short, such as a migration, may leave its work half done.
fn is_a_run_under_way(Candidate { purpose, id, live, .. }: &Candidate) -> Option<GuardResult> {
    (has_runs(id, live) && !purpose.is_late()).then_some(GuardResult::WaitIfRunning)
}

/// Whoever asks for a recreate wants the object back, with its data.
fn is_a_stateful_set_with_claims(candidate: &Candidate) -> Option<GuardResult> {
    let node = candidate.recreation()?;
    // A set that is only resized comes back with the count that it has.
    let keeps_its_count = matches!(candidate.purpose, Purpose::Recreate(Staying { only_resizes: true, .. }));
    if !candidate.id.is_stateful_set() || candidate.live["spec"]["volumeClaimTemplates"].items().is_empty() {
        None
    } else if !keeps_its_count && would_scale_claims_away(&node.manifest.value(), candidate.live) {
        Some(keep(
            "the manifest leaves out replicas that it has now, and whenScaled: Delete would delete their volume \
             claims; match its replicas in the manifest, or set whenScaled: Retain",
        ))
    } else {
        Some(GuardResult::DetachClaimsFirst)
    }
}

/// Claims go with their owner only on the user's word: `keep: false`, or a StatefulSet's `whenDeleted: Delete`.
fn owns_volume_claims(candidate: &Candidate) -> Option<GuardResult> {
    let Candidate { purpose, id, live, .. } = candidate;
    let is_unprotected = match purpose {
        Purpose::Remove(removal) => removal.is_unprotected,
        Purpose::Clear(staying) => staying.params.object.node().options.keep == Some(false),
        Purpose::Recreate(_) => return Some(GuardResult::KeepIfItOwnsClaims),
    };
    let deletes_its_claims = id.is_stateful_set() && live["spec"][RETENTION]["whenDeleted"] == "Delete";
    (!is_unprotected && !deletes_its_claims).then_some(GuardResult::KeepIfItOwnsClaims)
}
