//! Deletes an object whose change cannot be made in place, or says what to do instead.

use super::{
    bundle,
    delete::{self, Deletion},
    delete_guards::{Objection, Purpose, Staying},
    host::Host,
    object_api::ObjectApi,
};
use crate::{
    engine::{ApplyParams, ObjectResult},
    plan::{Node, is_kept_by_default},
    protocol::failure::Failure,
    util::text::between,
};

pub async fn recreate(
    api: &ObjectApi<'_, impl Host>,
    params: &ApplyParams,
    uid: &str,
    is_adopted: bool,
    immutable: Failure,
) -> Result<ObjectResult, Failure> {
    let Ok(request) = delete::Request::open(api.caller, Purpose::Recreate(Staying { params, uid, is_adopted })) else {
        return safe_advice(params.object.node(), &immutable).map(ObjectResult::NotRecreated).ok_or(immutable);
    };
    let live = api.get_existing().await?;
    let objection = match request.send(api, &live).await? {
        Deletion::Sent { .. } => {
            return Ok(ObjectResult::DeletedToRecreate { fields: immutable.fields, is_to_run_again: false });
        }
        Deletion::Stopped(objection) => objection,
    };
    Ok(match why_not(api, objection, immutable.fields.clone()).await? {
        Obstacle::Passing(result) => result,
        Obstacle::Lasting(why) => {
            let blamed = immutable.blamed();
            ObjectResult::NotRecreated(format!("{blamed} is immutable, and the object is not recreated: {why}"))
        }
    })
}

/// What keeps an object from being recreated.
pub enum Obstacle {
    /// The apply ends like this, and is tried again soon.
    Passing(ObjectResult),
    Lasting(String),
}

pub async fn why_not(
    api: &ObjectApi<'_, impl Host>,
    objection: Objection,
    fields: Box<[String]>,
) -> Result<Obstacle, Failure> {
    Ok(match objection {
        Objection::NotOurs | Objection::Terminating(_) => return Err(Failure::changed_meanwhile()),
        Objection::TooEarly => Obstacle::Passing(ObjectResult::TooEarly),
        Objection::Until(cause) => Obstacle::Passing(ObjectResult::WaitsToRecreate { fields, cause }),
        Objection::Paused(why) => Obstacle::Passing(ObjectResult::Paused(why)),
        Objection::Keep(why) => Obstacle::Lasting(why),
        // Its field manager shows the name to whoever can read the object.
        Objection::SharedWith(other) => Obstacle::Lasting(format!("bundle {other} has it too")),
        Objection::HandOverTo(other) => {
            Obstacle::Lasting(format!("{} has it too", bundle::describe(api.caller, &other).await))
        }
    })
}

/// The usual advice is to recreate or delete the object, which for these kinds would lose all that they hold.
fn safe_advice(node: &Node, immutable: &Failure) -> Option<String> {
    let is_blamed = |start| immutable.fields.iter().any(|field| field.starts_with(start));
    let stored = between(&immutable.message, "Invalid value: \"", "\"");
    if node.id.is_secret() && node.is_irreplaceable() {
        let why = "a new Secret would lack the values of its ignored fields";
        Some(format!("{} is immutable, and {why}; put it back, or set recreate and keep: false", immutable.blamed()))
    } else if !is_kept_by_default(&node.id) {
        None
    } else if let Some(version) = stored
        && is_blamed("status.storedVersions")
    {
        Some(format!(
            "objects may still be stored as {version}; keep it in spec.versions until they have been migrated, and it \
             has been taken out of status.storedVersions"
        ))
    } else if is_blamed("spec.resources.requests.storage") {
        Some("a claim cannot shrink; put its size back, or copy the data to a smaller claim of another name".into())
    } else {
        Some(format!("{} is immutable; put it back, or move the data to an object of another name", immutable.blamed()))
    }
}
