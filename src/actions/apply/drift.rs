//! Finds out how an object differs from its manifest, without changing it.

use serde_json::Value;

use crate::{
    actions::{host::Host, object_api::ObjectApi, owner_references},
    engine::{ApplyParams, ObjectResult},
    object::{drift::Changes, live::version_of},
    protocol::failure::Failure,
};

/// `None` means that the object is to be applied after all: only the owners of its fields differ.
pub async fn report(
    api: &ObjectApi<'_, impl Host>,
    params: &ApplyParams,
    live: Option<&Value>,
) -> Result<Option<ObjectResult>, Failure> {
    let description = match live {
        None => "it has been deleted".into(),
        Some(live) if live["metadata"]["uid"].as_str() != params.uid.as_deref() => {
            "it has been deleted, and something else has created it again".into()
        }
        Some(live) => match changes(api, params, live).await {
            Ok(changes) if changes.is_empty() => return Ok(None),
            Ok(changes) => changes.to_string(),
            Err(failure) if api.caller.is_no_verdict(&failure) => return Err(failure),
            Err(failure) if failure.needs_a_person() => "it has been changed, and its manifest would be refused".into(),
            Err(failure) => return Err(failure),
        },
    };
    Ok(Some(ObjectResult::Drifted { description, version: live.and_then(version_of) }))
}

async fn changes(api: &ObjectApi<'_, impl Host>, params: &ApplyParams, live: &Value) -> Result<Changes, Failure> {
    let (mut desired, _) = params.desired(api.manager(), params.adopted, Some(live));
    owner_references::drop_dangling(api, params.object.node(), &mut desired).await?;
    let repaired = api.dry_run_apply(&mut desired).await?;
    Ok(Changes::undone(live, &repaired, api.manager()))
}
