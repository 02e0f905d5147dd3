//! Deletes hooks and failed Jobs so that they can run again, and hooks whose work is done.

use serde_json::Value;

use super::{
    caller::Caller,
    delete::{self, Deletion},
    delete_guards::{Objection, Purpose, Staying},
    host::Host,
    object_api::ObjectApi,
    pods,
    recreate::{Obstacle, why_not},
};
use crate::{
    api::marks,
    engine::{ApplyParams, Intent, ObjectResult},
    manifest::HookEvents,
    plan::runs_to_an_end,
    protocol::failure::Failure,
    util::json::Lenient,
};

/// Deletes `live` if it is an earlier run. `None` means that the manifest is to be applied to it instead.
pub async fn replace_earlier_run(
    api: &ObjectApi<'_, impl Host>,
    params: &ApplyParams,
    live: &Value,
) -> Result<Option<ObjectResult>, Failure> {
    let node = params.object.node();
    // Ignored fields have to keep their values, as a generated password must.
    let has_values_to_keep = !node.options.ignore_fields.is_empty() && !runs_to_an_end(&node.id);
    // An object that merely has a hook's name is not an earlier run, unless the bundle itself applied it.
    let is_earlier_run = node.hook.as_ref().is_some_and(|hook| hook.is_replaced)
        && !has_values_to_keep
        && !has_another_purpose(params)
        && stamp_of(live) != stamp_of(&node.manifest.value())
        && (HookEvents::of(&live["metadata"]["annotations"]).is_hook()
            || (params.uid.is_some() && runs_to_an_end(&node.id)));
    if !is_earlier_run && params.intent != Intent::Rerun {
        return Ok(None);
    }
    let uid = live["metadata"]["uid"].text();
    let objection = match delete::Request::open(api.caller, Purpose::Recreate(staying(params, uid))) {
        Ok(request) => match request.send(api, live).await? {
            Deletion::Sent { .. } => {
                return Ok(Some(ObjectResult::DeletedToRecreate { fields: Box::default(), is_to_run_again: true }));
            }
            Deletion::Stopped(objection) => objection,
        },
        Err(objection) => objection,
    };
    Ok(match why_not(api, objection, Box::default()).await? {
        Obstacle::Passing(result) => Some(result),
        Obstacle::Lasting(why) if runs_to_an_end(&node.id) || params.intent == Intent::Rerun => {
            Some(ObjectResult::NotRecreated(format!("it cannot run again, because it is not deleted: {why}")))
        }
        Obstacle::Lasting(_) => None,
    })
}

/// A hook must not overlap the runs for earlier content, nor replace the account that one of them runs as.
pub async fn wait_for_earlier_runs(
    caller: &Caller<'_, impl Host>,
    params: &ApplyParams,
) -> Result<Option<ObjectResult>, Failure> {
    if params.is_late {
        return Ok(None);
    }
    for (id, gvk) in &params.earlier_runs {
        if let Some((_, live)) = ObjectApi::find(caller, id, gvk).await?
            && stamp_of(&live).is_string()
            && pods::is_running(caller, id, &live).await?
        {
            return Ok(Some(ObjectResult::WaitsToRecreate { fields: Box::default(), cause: pods::UNTIL_RUN_ENDS }));
        }
    }
    Ok(None)
}

fn stamp_of(object: &Value) -> &Value {
    &object["metadata"]["annotations"][marks::HOOK_RUN_ANNOTATION]
}

/// While hooks are ordinary objects, their earlier runs are adopted. Any other adopted hook has some other purpose.
fn has_another_purpose(params: &ApplyParams) -> bool {
    let node = params.object.node();
    params.adopted && !(node.hook.is_some() && runs_to_an_end(&node.id))
}

fn staying<'a>(params: &'a ApplyParams, uid: &'a str) -> Staying<'a> {
    Staying { params, uid, is_adopted: has_another_purpose(params) }
}

/// Carries out a hook's delete policy. What a guard spares just stays.
pub async fn delete_finished(caller: &Caller<'_, impl Host>, params: &ApplyParams) -> Result<ObjectResult, Failure> {
    // Nothing would create it again, so not even `recreate: true` allows this.
    if has_another_purpose(params) {
        return Ok(ObjectResult::RunEnded);
    }
    let node = params.object.node();
    let purpose = Purpose::Clear(staying(params, params.uid.as_deref().unwrap_or_default()));
    let Ok(request) = delete::Request::open(caller, purpose) else { return Ok(ObjectResult::RunEnded) };
    let Some((api, live)) = ObjectApi::find(caller, &node.id, &node.manifest.gvk).await? else {
        return Ok(ObjectResult::RunEnded);
    };
    Ok(match request.send(&api.busy(params.is_busy), &live).await? {
        Deletion::Stopped(Objection::TooEarly | Objection::Until(_)) => ObjectResult::TooEarly,
        Deletion::Stopped(Objection::Paused(why)) => ObjectResult::Paused(why),
        Deletion::Stopped(_) | Deletion::Sent { .. } => ObjectResult::RunEnded,
    })
}
