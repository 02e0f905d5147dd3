//! An upgrade finishes by itself, or does not start. See `docs/upgrades.md`.

use serde_json::Value;

use crate::{
    api::{self, AppliedAs, BundleStatus, READY, marks},
    manifest::ObjectId,
    object::claims::request,
    simulation::{
        cluster::{
            bundle::{Bundle, RefusedEdit},
            kinds::is_widget,
            model::Model,
            object::Object,
            release::Variants,
            rights::Access,
            workloads::{BAD_VARIANT, TEMPLATES, claim_of},
        },
        reach::Goal,
    },
    util::quantity::is_smaller,
};

/// Whether a change that cannot be made in place needs no person.
pub fn may_be_replaced(model: &Model, id: &ObjectId, object: &Object) -> bool {
    let member = &model.scenario.members[id];
    // One that has been released is adopted by whichever bundle comes next.
    let is_managed = object.managers.keys().any(|(manager, is_apply)| *is_apply && manager.starts_with(api::GROUP));
    let is_own_job = id.is_job() && object.made_by_a_bundle && !object.was_adopted && is_managed;
    member.recreate || member.hook.is_some() || member.grows || is_own_job
}

/// Says whether preflight is bound to hold these manifests, if a bundle that is at rest is given them now.
pub fn refused_edit(model: &Model, name: &str, after: &Variants) -> Option<RefusedEdit> {
    // The operator may read values and manifests from either side of the edit.
    let bundle = model.bundle(name).filter(|_| !model.scenario.with_values.contains(&name))?;
    if !(bundle.is_read() && bundle.status.is(READY) && bundle.release.is_installed) || bundle.is_from_a_backup {
        return None;
    }
    let is_refused = |id: &ObjectId, variant: u8, object: &Object| {
        let member = &model.scenario.members[id];
        let is_invalid = member.can_be_invalid && variant == BAD_VARIANT && model.is_release_broken;
        let is_fixed = member.is_immutable && !member.recreate && !id.is_job();
        let is_plainly_ours = object.appliers().count() == 1
            && object.deletion.is_none()
            && object.pause().is_none()
            && bundle.has_recorded(id, object.uid)
            && bundle.manifests().and_then(|all| all.get(id)).is_some_and(|manifest| object.holds(manifest));
        // Their webhook or their API may be down.
        (is_invalid || is_fixed) && is_plainly_ours && !is_widget(id)
    };
    let mut changed = after.iter().filter(|(id, variant)| bundle.lists(id) && bundle.variants[*id] != **variant);
    let (refused, _) =
        changed.find(|(id, variant)| model.object(id).is_some_and(|it| is_refused(id, **variant, it)))?;
    let is_unchanged = |id: &&ObjectId| bundle.variants.get(id) == after.get(id) && model.scenario.is_ordinary(id);
    let unchanged = after.keys().filter(is_unchanged).cloned().collect();
    Some(RefusedEdit {
        at: model.now,
        refused: refused.clone(),
        version: model.storage.objects[refused].version,
        unchanged,
        was_reported: false,
    })
}

/// Why the bundle may not begin to change this object now.
pub fn against_starting(model: &Model, name: &str, bundle: &Bundle, id: &ObjectId) -> Option<String> {
    let edit = bundle.refused_edit.as_ref().filter(|edit| bundle.is_read() && !edit.unchanged.contains(id))?;
    let RefusedEdit { at, refused, version, .. } = edit;
    // An outage or a missing right holds no upgrade, and takes no refusal back either. A warm-up is neither.
    let was_answered = model.last_outage < *at && model.rights.has_had(name, Access::Write, refused, *at);
    let is_certain = (was_answered || edit.was_reported)
        && model.restores == 0
        && model.is_release_broken == model.scenario.has_bad_release
        && model.object(refused).is_some_and(|object| object.version == *version);
    is_certain.then(|| format!("though preflight refuses {refused}"))
}

/// A content that status calls held has changed nothing, and only such a one is taken back without hooks.
pub fn against_status(model: &Model, bundle: &Bundle, status: &BundleStatus) -> Option<&'static str> {
    let is_same = bundle.status.content.as_ref().zip(status.content.as_ref()).is_some_and(|(a, b)| a.is_same_as(b));
    let content = status.observed_revision.as_ref().and_then(|revision| bundle.history.get(revision));
    if !is_same && status.content.as_ref().is_some_and(|it| it.applied_as == AppliedAs::Unchanged) {
        model.reach(Goal::HeldUpgradeTakenBack);
        if content.is_some_and(|content| !bundle.release.stands_on(&content.variants)) {
            return Some("runs no hook, though the cluster has had other content");
        }
    }
    (is_same && status.awaits_preflight && !bundle.status.awaits_preflight)
        .then_some("holds an upgrade that may have begun")
}

/// Whether a StatefulSet's claim has the size that its manifest asks for.
pub fn has_its_size(model: &Model, id: &ObjectId, manifest: &Value) -> bool {
    let claim = model.object(&claim_of(id)).filter(|claim| id.is_stateful_set() && claim.deletion.is_none());
    let capacity = claim.and_then(|claim| claim.capacity.as_deref());
    !is_smaller(&capacity.into(), request(&manifest["spec"][TEMPLATES][0]))
}

/// Why a repair may not have changed the count.
pub fn against_scaling(model: &Model, id: &ObjectId, before: &Object, manifest: &Value) -> Option<String> {
    let after = model.object(id).filter(|_| before.is_scaled())?;
    let given_up = before.field("annotations", marks::REPLICAS_ANNOTATION);
    if after.is_scaled() {
        model.reach(Goal::CountGivenUp);
        return None;
    }
    let is_same_count = given_up == Some(&manifest["spec"]["replicas"].to_string());
    is_same_count.then(|| "and resets a count that it has given up, though its manifest has the same".into())
}
