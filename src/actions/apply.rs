//! Creates, adopts or updates one object.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{
    caller::Caller,
    create::{Creation, create},
    drift, hooks,
    host::Host,
    object_api::{ObjectApi, Warnings},
    owner_references,
    recreate::recreate,
    refusal,
};
use crate::{
    api::marks,
    claims::ClaimIndex,
    engine::{Applied, ApplyParams, Intent, ObjectResult},
    object::{
        adoption, ceded,
        desired::{JOB_TTL, agree, desired_object, follows_live, job_ttl},
        drift::Changes,
        live::{LiveObject, paused, terminating, version_of},
        managed_fields::{applied_fields, bundle_managers},
        ownership::Ownership,
        sticky,
    },
    plan::Node,
    protocol::{
        failure::{Class, Failure},
        redact::Redactor,
        request::{Address, Verb},
    },
    util::json::Lenient,
};

/// The existing object that an apply is meant for.
struct Target<'a, H> {
    api: &'a ObjectApi<'a, H>,
    params: &'a ApplyParams,
    uid: &'a str,
    adopted: bool,
    /// It is read only if something depends on it, such as the value of an ignored field.
    live: Option<Value>,
    /// If this is set, the apply fails unless the object is still at this resource version.
    version: Option<u64>,
}

pub async fn apply(caller: &Caller<'_, impl Host>, params: &ApplyParams) -> Result<ObjectResult, Failure> {
    let node = params.object.node();
    let Some(api) = ObjectApi::new(caller, &node.id, &node.manifest.gvk).await? else {
        return Ok(ObjectResult::WrongScope);
    };
    let api = api.busy(params.is_busy);
    let watched = api.watch().await;
    // A restore breaks the watch on bundles, and may have taken the object out of the stored inventory.
    if caller.host.claims().is_watch_failing() {
        return Ok(ObjectResult::TooEarly);
    }
    if params.check_namespace
        && let Err(failure) = caller.send(&Address::of_namespace(&node.id.namespace), Verb::GetMetadata).await
        && (failure.is_not_found() || failure.class == Class::Retry)
    {
        return Err(failure);
    }
    let result = match &params.uid {
        Some(uid) => apply_again(&api, params, uid, watched).await,
        None => create_or_adopt(&api, params).await,
    };
    match result {
        Err(failure) => Err(without_live_secrets(&api, failure).await),
        result => result,
    }
}

async fn apply_again(
    api: &ObjectApi<'_, impl Host>,
    params: &ApplyParams,
    uid: &str,
    watched: Option<Arc<LiveObject>>,
) -> Result<ObjectResult, Failure> {
    let node = params.object.node();
    let may_leave_a_field = || {
        watched.as_ref().is_none_or(|live| live.has(|it| it.is_shared_with_outsiders || it.is_handed_over))
            || sticky::may_have_dropped_one(node, &node.manifest.value())
    };
    let needs_live = follows_live(node)
        || node.hook.is_some()
        || match params.intent {
            Intent::Rerun | Intent::Repair | Intent::ReportDrift => true,
            Intent::NewContent => may_leave_a_field(),
            Intent::Reconcile => false,
        };
    let target = |live, version| Target { api, params, uid, adopted: params.adopted, live, version };
    // The watch saves a read. If it lags, it may not show that the object has been paused.
    let unpaused = watched.as_ref().filter(|live| !needs_live && *live.uid == *uid && live.paused().is_none());
    if let Some(version) = unpaused.and_then(|live| live.version) {
        match update(target(None, Some(version))).await {
            Err(failure) if failure.class == Class::Outdated => {}
            result => return result,
        }
    }

    let live = api.get().await?;
    if live.is_none() && !params.may_create {
        return Ok(ObjectResult::Lost);
    }
    if let Some(why) = live.as_ref().filter(|live| live["metadata"]["uid"] == uid).and_then(paused) {
        return Ok(ObjectResult::Paused(why));
    }
    if params.intent == Intent::ReportDrift
        && let Some(result) = drift::report(api, params, live.as_ref()).await?
    {
        return Ok(result);
    }
    let mut live = live.filter(|live| live["metadata"]["uid"].text() == uid).ok_or_else(Failure::changed_meanwhile)?;
    if let Some(result) = hooks::replace_earlier_run(api, params, &live).await? {
        return Ok(result);
    }
    // A bundle that shared the object may have handed its fields over.
    let take_over = adoption::take_handed_over(&live, api.manager());
    api.update_metadata(&mut live, take_over).await?;
    let version = if params.intent.has_drifted() && !params.is_busy { version_of(&live) } else { None };
    update(target(Some(live), version)).await
}

pub async fn add_job_ttl(caller: &Caller<'_, impl Host>, node: &Node, uid: &str) -> Result<ObjectResult, Failure> {
    let Some(api) = ObjectApi::new(caller, &node.id, &node.manifest.gvk).await? else {
        return Ok(ObjectResult::WrongScope);
    };
    match api.merge(json!({"metadata": {"uid": uid}, "spec": {JOB_TTL: job_ttl(node)}})).await {
        Err(failure) if !failure.is_not_found() && !is_other_instance(&failure) => Err(failure),
        _ => Ok(ObjectResult::RunEnded),
    }
}

async fn create_or_adopt(api: &ObjectApi<'_, impl Host>, params: &ApplyParams) -> Result<ObjectResult, Failure> {
    let node = params.object.node();
    let creation = if params.may_create {
        let mut desired = desired_object(node, api.manager(), false, None);
        owner_references::drop_dangling(api, node, &mut desired).await?;
        create(api, node, desired).await?
    } else if api.get().await?.is_some() {
        Creation::Exists
    } else {
        return Ok(ObjectResult::Lost);
    };
    let (mut live, adopted) = match creation {
        Creation::Applied(created) => return Ok(applied(api, params, created, None, Vec::new()).await),
        Creation::Posted(created) => (created, false),
        Creation::Exists => {
            let live = api.get_existing().await?;
            let adopted = adoption::is_adopted(&live);
            (live, adopted)
        }
    };
    if let Some(cause) = terminating(&live) {
        return Err(Failure::new(Class::Blocked, format!("an object of this name is being deleted: {cause}")));
    }
    if let Some(why) = paused(&live) {
        return Ok(ObjectResult::Paused(why));
    }
    if let Some(result) = hooks::replace_earlier_run(api, params, &live).await? {
        return Ok(result);
    }
    let take_over = adoption::take_over(&live, node, api.manager(), adopted);
    api.update_metadata(&mut live, take_over).await?;
    let uid = live["metadata"]["uid"].text().to_owned();
    let was_released = !live["metadata"]["labels"][marks::RELEASED_LABEL].is_null();
    let result = update(Target { api, params, uid: &uid, adopted, live: Some(live), version: None }).await?;
    // The label protects the object until it is surely ours.
    if was_released && matches!(result, ObjectResult::Applied(_)) {
        api.merge(json!({"metadata": {"uid": uid, "labels": {marks::RELEASED_LABEL: null}}})).await?;
    }
    Ok(result)
}

async fn update(mut target: Target<'_, impl Host>) -> Result<ObjectResult, Failure> {
    let Target { api, params, .. } = target;
    let node = params.object.node();
    if let Some(live) = &mut target.live
        && params.intent.is_new_content()
    {
        if sticky::drops_headless(node, &node.manifest.value(), live, applied_fields(live, api.manager())) {
            let immutable = Failure { fields: ["spec.clusterIP".into()].into(), ..Failure::new(Class::Immutable, "") };
            if !refusal::is_valid_as_new(api, node, &immutable).await? {
                return Err(immutable);
            }
            return recreate(api, params, target.uid, target.adopted, immutable).await;
        }
        own_what_may_leave(api, node, live).await?;
    }

    // If another bundle may have the object, the first try is not forced, so that a conflict names that bundle.
    let is_ours_alone = |live: &Value| bundle_managers(live).all(|(manager, _)| manager == api.manager());
    let force = target.version.is_some() && target.live.as_ref().is_some_and(is_ours_alone);
    let mut reply = send_first(&mut target, force).await;
    let mut overruled = Vec::new();
    if let Err(Failure { class: Class::Conflict(managers), .. }) = reply {
        if let Some(result) = reason_not_to_force(api.caller.host.claims(), node, &managers) {
            return Ok(result);
        }
        reply = send(&target, true).await;
        overruled = managers;
    }
    let object = match reply {
        Err(failure) if is_other_instance(&failure) => return Err(Failure::changed_meanwhile()),
        Err(failure) if refusal::may_be_about_the_change(&failure) => {
            let is_valid = refusal::is_valid_as_new(api, node, &failure).await?;
            if clear_leftovers(&mut target, &failure).await? {
                send(&target, true).await?
            } else if is_valid {
                let immutable = Failure { class: Class::Immutable, ..failure };
                return recreate(api, params, target.uid, target.adopted, immutable).await;
            } else {
                return Err(failure);
            }
        }
        reply => reply?,
    };
    Ok(applied(api, params, object, Some(target), overruled).await)
}

/// An apply removes a field only if we alone own it.
async fn own_what_may_leave(api: &ObjectApi<'_, impl Host>, node: &Node, live: &mut Value) -> Result<(), Failure> {
    let mut ownership = Ownership::of(live, api.manager());
    ownership.end_sharing();
    for path in sticky::dropped_account(node, &node.manifest.value(), applied_fields(live, api.manager())) {
        ownership.claim(&path);
    }
    let patch = ownership.into_patch();
    api.update_metadata(live, patch).await
}

async fn send_first(target: &mut Target<'_, impl Host>, force: bool) -> Result<Value, Failure> {
    let mut reply = send(target, force).await;
    if let Some(dropped) = reply.as_ref().err().and_then(Failure::dropped_version) {
        edit_ownership(target, |ownership| ownership.replace_version(dropped)).await?;
        reply = send(target, false).await;
    }
    // An autoscaler may have taken the replicas, and only the live object can tell.
    if target.live.is_none() && reply.as_ref().is_err_and(|it| it.fields.iter().any(|field| field == ".spec.replicas"))
    {
        target.live = Some(read_again(target.api).await?);
        reply = send(target, false).await;
    }
    reply
}

async fn send(target: &Target<'_, impl Host>, force: bool) -> Result<Value, Failure> {
    let api = target.api;
    let node = target.params.object.node();
    let mut desired = desired_object(node, api.manager(), target.adopted, target.live.as_ref());
    desired.set(&["metadata", "uid"], target.uid.into());
    // Our own edits to the metadata have given it a new version.
    if let Some(version) = target.version.map(|version| target.live.as_ref().and_then(version_of).unwrap_or(version)) {
        desired.set(&["metadata", "resourceVersion"], version.to_string().into());
    }
    if let Some((live, metadata)) = target.live.as_ref().zip(desired.get_mut("metadata"))
        && follows_live(node)
    {
        api.add_preconditions(metadata, live);
    }
    owner_references::drop_dangling(api, node, &mut desired).await?;
    api.apply_allowing_for_nulls(&mut desired, force).await
}

/// Makes the leftovers that block the apply ours, so that the apply removes them. Returns whether there were any.
async fn clear_leftovers(target: &mut Target<'_, impl Host>, refusal: &Failure) -> Result<bool, Failure> {
    let api = target.api;
    if refusal.class != Class::Rejected {
        return Ok(false);
    }
    let live = api.get_existing().await?;
    let desired = desired_object(target.params.object.node(), api.manager(), target.adopted, Some(&live));
    let Some(leftovers) = refusal::blocking_leftovers(api, &live, &desired, refusal).await? else { return Ok(false) };
    // A default comes back by itself if it is needed.
    for leftover in leftovers.iter().filter(|leftover| leftover.is_owned) {
        api.warn(format!("{leftover} was removed, because it clashed with the manifest"));
    }
    edit_ownership(target, |ownership| {
        for leftover in &leftovers {
            ownership.claim(&leftover.path);
        }
    })
    .await?;
    Ok(true)
}

/// The apply goes on from this version, so a pause that has come meanwhile has to stop it here.
async fn read_again(api: &ObjectApi<'_, impl Host>) -> Result<Value, Failure> {
    let live = api.get_existing().await?;
    if paused(&live).is_some() { Err(Failure::changed_meanwhile()) } else { Ok(live) }
}

async fn edit_ownership(target: &mut Target<'_, impl Host>, edit: impl FnOnce(&mut Ownership)) -> Result<(), Failure> {
    let api = target.api;
    let live = target.live.insert(read_again(api).await?);
    if live["metadata"]["uid"].text() != target.uid {
        return Err(Failure::changed_meanwhile());
    }
    let mut ownership = Ownership::of(live, api.manager());
    edit(&mut ownership);
    let mut patch = ownership.into_patch();
    // Our manager may be new on the object, which must not make it look like our own creation.
    if let Some(patch) = &mut patch
        && target.adopted
    {
        patch.set(&["annotations", marks::ADOPTED_ANNOTATION], "true".into());
    }
    api.update_metadata(live, patch).await
}

/// There is no `target` for an object that has just been created.
async fn applied<H: Host>(
    api: &ObjectApi<'_, H>,
    params: &ApplyParams,
    object: Value,
    target: Option<Target<'_, H>>,
    mut overruled: Vec<String>,
) -> ObjectResult {
    let node = params.object.node();
    let undone = match &target {
        Some(Target { live: Some(before), .. }) if params.intent.has_drifted() => {
            Some(Changes::undone(before, &object, api.manager()))
        }
        _ => None,
    };
    if overruled.is_empty() {
        overruled.extend(undone.iter().flat_map(Changes::by_manager).map(|(manager, _)| manager.into()));
    }
    let repaired = undone.filter(|changes| !changes.is_empty()).map(|changes| changes.to_string());
    let sets_replicas = || !node.is_autoscaled && node.manifest.value()["spec"]["replicas"].is_number();
    if let Some(scaler) = ceded::scaler_of(&object)
        && sets_replicas()
    {
        api.warn(format!("its replicas are left to {scaler:?}, which scales it; take them out of the manifest"));
    }
    if node.id.is_config_map() && target.as_ref().is_some_and(|target| target.adopted) {
        for (_, key) in ceded::filled_keys(&node.manifest.value(), &object, applied_fields(&object, api.manager())) {
            api.warn(format!("the key {key:?} is empty in the manifest, and keeps the value that it has"));
        }
    }
    let Warnings { of_the_server: mut warnings, own } = api.take_warnings();
    if node.id.is_secret() {
        // A webhook or a policy may quote the values from before the apply, or those that a controller has filled in.
        let mask = |warning: &String| match target.as_ref().map(|target| &target.live) {
            Some(None) => "the API server gave a warning, which is not shown because it may quote an old value".into(),
            before => Redactor::mask_values_of(&node.id, before.into_iter().flatten().chain([&object]), warning),
        };
        warnings = warnings.iter().map(mask).collect();
    }
    let adopted = target.is_some_and(|target| target.adopted);
    warnings.extend(own);
    warnings.sort();
    warnings.dedup();
    let live = LiveObject::for_node(node, object);
    let digest = live.digest(node, api.caller.identity.manager_hash);
    ObjectResult::Applied(Applied {
        observation: api.observation(live).await,
        digest,
        adopted,
        overruled,
        repaired,
        warnings,
    })
}

/// Fields are taken from any manager except a bundle that still wants other values in them.
fn reason_not_to_force(index: &ClaimIndex, node: &Node, managers: &[String]) -> Option<ObjectResult> {
    if managers.iter().any(|manager| marks::bundle_of_manager(manager).is_some() && index.is_behind(manager)) {
        return Some(ObjectResult::TooEarly);
    }
    let mut claimants = index.claimants(&node.id);
    claimants.retain(|other| other.stance.wants() && managers.contains(&other.claims.identity.manager));
    let owner = claimants.iter().find(|other| {
        let plan = index.plan_of(other.key());
        plan.as_ref().and_then(|plan| plan.node(&node.id)).is_none_or(|theirs| !agree(node, theirs))
    })?;
    Some(ObjectResult::OwnedByOther(owner.key().clone()))
}

/// A webhook that denies a change to a Secret may quote the values that the Secret has now.
async fn without_live_secrets(api: &ObjectApi<'_, impl Host>, failure: Failure) -> Failure {
    let Class::Denied(by) = &failure.class else { return failure };
    if !api.id.is_secret() {
        return failure;
    }
    match api.get().await {
        Ok(Some(live)) => Redactor::mask_live_values(api.id, &live, failure),
        Ok(None) => failure,
        Err(_) => Failure { message: format!("{by:?} denied the request"), ..failure },
    }
}

fn is_other_instance(failure: &Failure) -> bool {
    failure.code == 422 && failure.fields.iter().any(|field| field == "metadata.uid")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        actions::testing::{FakeHost, apply_params},
        engine::Action,
    };

    #[test]
    fn an_apply_does_not_go_on_after_an_outage_that_its_check_of_the_namespace_met() {
        fn refuse_the_check(verb: &Verb, failure: Failure) -> Result<Value, Failure> {
            if matches!(verb, Verb::GetMetadata) { Err(failure) } else { Ok(json!({})) }
        }
        let rows = [
            (FakeHost::new(|_, verb| refuse_the_check(verb, Failure::no_reply("lost"))), false),
            (FakeHost::new(|_, verb| refuse_the_check(verb, Failure::new(Class::Forbidden, ""))), true),
        ];
        for (host, is_applied) in rows {
            let result = host.perform(Action::Apply(ApplyParams { check_namespace: true, ..apply_params("") }));
            assert_eq!(matches!(result, Ok(ObjectResult::Applied(_))), is_applied);
        }
    }

    #[test]
    fn nothing_is_applied_while_the_watch_on_bundles_fails() {
        // The recorded UID; whether the watch is back after its failure; whether the object is applied.
        let rows = [(None, false, false), (Some("a"), false, false), (None, true, true), (Some("a"), true, true)];
        for (uid, is_back, is_applied) in rows {
            let host = FakeHost::new(|_, _| Ok(json!({"metadata": {"uid": "a"}})));
            host.claims.watch_failed();
            if is_back {
                host.claims.watched_up_to(1);
            }
            let params = ApplyParams { uid: uid.map(String::from), ..apply_params("") };
            let result = host.perform(Action::Apply(params));
            assert_eq!(matches!(result, Ok(ObjectResult::Applied(_))), is_applied, "{uid:?} {is_back}");
        }
    }
}
