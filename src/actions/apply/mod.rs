//! Creates, adopts or updates one object.

mod claims;
mod create;
mod drift;
mod outcome;
pub mod recreate;
pub mod refusal;
pub mod set_copy;
mod stored_versions;
mod target;
mod update;

use std::sync::Arc;

use serde_json::{Value, json};

use self::{
    claims::SetClaims,
    create::{Creation, create},
    target::Target,
    update::update,
};
use super::{caller::Caller, hooks, host::Host, object_api::ObjectApi, owner_references, patch, undone_pause};
use crate::{
    api::marks,
    engine::{ApplyParams, Intent, ObjectResult},
    object::{
        adoption,
        desired::{JOB_TTL, desired_object, follows_live, job_ttl},
        live::{KindDetails, LiveObject, hands_off, is_undone, paused, terminating, version_of},
        sticky,
        template::has_only_other_values,
    },
    plan::Node,
    protocol::{
        failure::{Class, Failure},
        redact::Redactor,
        request::{Address, Verb},
    },
    util::json::Lenient,
};

pub async fn apply(caller: &Caller<'_, impl Host>, params: &ApplyParams) -> Result<ObjectResult, Failure> {
    let node = params.object.node();
    if let Some(lack) = node.manifest.missing_value().and_then(|value| value.lack.as_ref()) {
        return Ok(ObjectResult::Awaits(lack.message.clone()));
    }
    let Some(api) = ObjectApi::new(caller, &node.id, &node.manifest.gvk).await? else {
        return Ok(ObjectResult::WrongScope);
    };
    let api = api.busy(params.is_busy);
    let watched = if node.manifest.is_patch { None } else { api.watch().await };
    // A restore breaks the watch on bundles, and may have taken the object out of the stored inventory.
    // A dry run goes ahead, since a preflight that gets no answer lets its upgrade start.
    if caller.host.claims().is_watch_failing() && !caller.host.is_dry_run() {
        return Ok(ObjectResult::TooEarly);
    }
    if node.manifest.is_patch {
        return patch::apply(&api, params).await;
    }
    if params.check_namespace
        && let Err(failure) = caller.send(&Address::of_namespace(&node.id.namespace), Verb::GetMetadata).await
        && (failure.is_not_found() || failure.class == Class::Retry)
    {
        return Err(failure);
    }
    if let Some(migration) = &params.migration {
        return stored_versions::go_on(&api, migration).await;
    }
    let claims = SetClaims::of(&api, params).await?;
    if let Some(refusal) = claims.why_they_cannot_grow().await? {
        return Ok(refusal);
    }
    let result = match &params.uid {
        Some(uid) => apply_again(&api, params, uid, watched).await,
        None => create_or_adopt(&api, params).await,
    };
    match result {
        Ok(ObjectResult::Applied(applied)) => claims.grow_for(applied).await,
        Err(failure) if node.id.is_claim() => claims::refusal_to_grow(&failure).ok_or(failure),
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
    let goes_by_the_old_manifest = || {
        watched
            .as_ref()
            .is_none_or(|live| live.has(|it| it.is_shared_with_outsiders || it.is_handed_over || it.is_patched))
            || node.id.is_job()
            || sticky::may_have_dropped_one(node, &node.manifest.value())
    };
    let needs_live = follows_live(node)
        || node.hook.is_some()
        || node.keeps_its_values()
        || match params.intent {
            Intent::Rerun | Intent::Repair | Intent::ReportDrift => true,
            Intent::NewContent => goes_by_the_old_manifest(),
            Intent::Reconcile => false,
        };
    let target = |live, version| Target { live, version, ..Target::new(api, params, uid, params.adopted) };
    // The watch saves a read. If it lags, it may not show that the object has been paused.
    let may_be_left_alone = |it: &KindDetails| it.paused.is_some() || it.hands_off.is_some() || it.is_undone;
    let unpaused = watched.as_ref().filter(|live| !needs_live && *live.uid == *uid && !live.has(may_be_left_alone));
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
    if let Some(live) = live.as_ref().filter(|live| live["metadata"]["uid"] == uid)
        && let Some(result) = left_alone(api, params, live, params.adopted).await?
    {
        return Ok(result);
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
    patch::undo(api, &mut live).await?;
    // A bundle that shared the object may have handed its fields over.
    let take_over = adoption::take_handed_over(&live, api.manager());
    api.update_metadata(&mut live, take_over).await?;
    let version = if params.intent.has_drifted() && !params.is_busy { version_of(&live) } else { None };
    update(target(Some(live), version)).await
}

async fn left_alone(
    api: &ObjectApi<'_, impl Host>,
    params: &ApplyParams,
    live: &Value,
    adopted: bool,
) -> Result<Option<ObjectResult>, Failure> {
    let mut why = paused(live);
    // The end of a pause counts as drift, so that it gets here.
    if why.is_none() && api.id.is_deployment() && (params.intent.has_drifted() || is_undone(live)) {
        why = undone_pause::restore(api, live).await?;
    }
    let node = params.object.node();
    let has_started = node.keeps_its_values() && params.intent != Intent::Rerun;
    let untouched = |warning| outcome::untouched(api, params, live, adopted, warning);
    Ok(match (why, hands_off(live)) {
        (Some(why), _) => Some(ObjectResult::Paused(why)),
        (None, Some(mark)) => Some(untouched(format!("it is left as it is while it has the mark {mark}")).await),
        (None, None) if has_started && has_only_other_values(live, node, api.manager()) => {
            Some(untouched("it keeps the live values that it has started with".into()).await)
        }
        (None, None) => None,
    })
}

pub async fn add_job_ttl(caller: &Caller<'_, impl Host>, node: &Node, uid: &str) -> Result<ObjectResult, Failure> {
    let Some(api) = ObjectApi::new(caller, &node.id, &node.manifest.gvk).await? else {
        return Ok(ObjectResult::WrongScope);
    };
    match api.merge(json!({"metadata": {"uid": uid}, "spec": {JOB_TTL: job_ttl(node)}})).await {
        Err(failure) if !failure.is_not_found() && !failure.is_about_another_instance() => Err(failure),
        _ => Ok(ObjectResult::RunEnded),
    }
}

async fn create_or_adopt(api: &ObjectApi<'_, impl Host>, params: &ApplyParams) -> Result<ObjectResult, Failure> {
    let node = params.object.node();
    let creation = if params.may_create {
        set_copy::bring_back(api, node).await?;
        let mut desired = desired_object(node, api.manager(), false, None);
        owner_references::drop_dangling(api, node, &mut desired).await?;
        create(api, node, desired).await?
    } else if api.get().await?.is_some() {
        Creation::Exists
    } else {
        return Ok(ObjectResult::Lost);
    };
    let (mut live, adopted) = match creation {
        Creation::Applied(created) => return Ok(outcome::created(api, params, created).await),
        Creation::Posted(created) => (created, false),
        Creation::Exists => {
            let live = api.get_existing().await?;
            let adopted = adoption::is_adopted(&live) && !adoption::is_imported(&live, &params.imported_releases);
            (live, adopted)
        }
    };
    if let Some(cause) = terminating(&live) {
        return Err(Failure::new(Class::Blocked, format!("an object of this name is being deleted: {cause}")));
    }
    if let Some(result) = left_alone(api, params, &live, adopted).await? {
        return Ok(result);
    }
    if let Some(result) = hooks::replace_earlier_run(api, params, &live).await? {
        return Ok(result);
    }
    patch::undo(api, &mut live).await?;
    let take_over = adoption::take_over(&live, node, api.manager(), adopted);
    api.update_metadata(&mut live, take_over).await?;
    let uid = live["metadata"]["uid"].text().to_owned();
    let was_released = !live["metadata"]["labels"][marks::RELEASED_LABEL].is_null();
    let result = update(Target { live: Some(live), ..Target::new(api, params, &uid, adopted) }).await?;
    // The label protects the object until it is surely ours.
    if was_released && matches!(result, ObjectResult::Applied(_)) {
        api.merge(json!({"metadata": {"uid": uid, "labels": {marks::RELEASED_LABEL: null}}})).await?;
    }
    Ok(result)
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

    #[test]
    fn a_dry_run_is_answered_while_the_watch_on_bundles_fails() {
        let host = FakeHost::new(|_, verb| match verb {
            Verb::Apply { dry_run: true, .. } => Err(Failure::new(Class::Rejected, "invalid")),
            _ => Ok(json!({"metadata": {"uid": "a"}})),
        });
        host.claims.watch_failed();
        let result = host.perform(Action::Check(ApplyParams { uid: Some("a".into()), ..apply_params("") }));
        assert!(matches!(result, Err(Failure { class: Class::Rejected, .. })), "{result:?}");
    }
}
