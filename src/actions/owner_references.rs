//! Leaves out the owner references that would have an object collected as garbage at once.

use serde_json::Value;

use super::{host::Host, object_api::ObjectApi};
use crate::{
    plan::Node,
    protocol::failure::{Class, Failure},
    util::json::Lenient,
};

pub async fn drop_dangling(api: &ObjectApi<'_, impl Host>, node: &Node, desired: &mut Value) -> Result<(), Failure> {
    let Some(Value::Array(owners)) = desired.pointer_mut("/metadata/ownerReferences") else { return Ok(()) };
    for owner in std::mem::take(owners) {
        // Such a reference is a mistake, which the server should report.
        if owner["uid"].text().is_empty() || owner["apiVersion"].text().split('/').any(|it| it.starts_with('.')) {
            owners.push(owner);
            continue;
        }
        let exists = match api.caller.read_owner(&api.caller.identity.actor, &owner, &api.id.namespace).await {
            Ok(found) => found["uid"] == owner["uid"],
            Err(failure) if failure.code == 404 => false,
            Err(failure) if failure.class == Class::Forbidden => !node.manifest.is_export,
            Err(failure) => return Err(failure),
        };
        if exists {
            owners.push(owner);
        } else {
            let (kind, name) = (owner["kind"].text(), owner["name"].text());
            api.warn(format!("its owner reference to {kind} {name} is left out, because nothing has that UID"));
        }
    }
    if owners.is_empty() {
        desired.get_mut("metadata").map(|metadata| metadata.remove_key("ownerReferences"));
    }
    Ok(())
}
