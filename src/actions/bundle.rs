//! Reads and writes bundles. A bundle itself is written with the operator's rights.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{caller::Caller, host::Host, marker, salts};
use crate::{
    api::{BundleKey, BundleStatus, OPERATOR},
    engine::Snapshot,
    protocol::{
        failure::{Class, Failure, absent_as_none},
        request::{Actor, Address, Verb},
    },
};

/// The little that is read of a reply. Its annotations can hold a copy of a whole bundle.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Metadata {
    resource_version: String,
    #[serde(default)]
    pub generation: i64,
    pub deletion_timestamp: Option<String>,
}

/// Sends a request with the operator's rights, and returns the metadata in the reply.
pub async fn metadata(caller: &Caller<'_, impl Host>, address: &Address, verb: Verb) -> Result<Metadata, Failure> {
    #[derive(Deserialize)]
    struct Reply {
        metadata: Metadata,
    }
    let reply = caller.send_as_operator(address, verb).await?;
    Ok(serde_json::from_slice::<Reply>(&reply).map_err(Failure::no_reply)?.metadata)
}

pub async fn get(host: &impl Host, actor: &Actor, key: &BundleKey) -> Result<Option<Snapshot>, Failure> {
    let reply = absent_as_none(host.send(actor, &Address::of_bundle(key), Verb::Get).await)?;
    let unreadable = |_| Failure::new(Class::Rejected, "it is not a bundle that this version can read");
    reply.map(|json| Snapshot::parse(&json).map_err(unreadable)).transpose()
}

/// How a message refers to another bundle. It has a name only for a bundle that may read it.
pub async fn describe(caller: &Caller<'_, impl Host>, other: &BundleKey) -> String {
    let is_visible = get(caller.host, &caller.identity.actor, other).await.is_ok();
    if is_visible { format!("bundle {other}") } else { "another bundle".into() }
}

pub async fn refresh(caller: &Caller<'_, impl Host>) -> Result<Option<Snapshot>, Failure> {
    get(caller.host, &Actor::Itself, &caller.identity.key).await
}

pub async fn set_finalizers(
    caller: &Caller<'_, impl Host>,
    finalizers: &[String],
    version: u64,
    orphaned_uid: Option<String>,
) -> Result<u64, Failure> {
    if let Some(uid) = orphaned_uid {
        salts::delete(caller, &uid).await?;
        marker::delete(caller, &uid).await?;
    }
    let patch = json!({"metadata": {"resourceVersion": version.to_string(), "finalizers": finalizers}});
    write(caller, Verb::Merge { patch, manager: OPERATOR.into() }).await
}

/// RBAC lets whoever asked for the patch make it, too.
pub async fn patch_spec(
    caller: &Caller<'_, impl Host>,
    spec: &Value,
    manager: String,
    version: u64,
) -> Result<(), Failure> {
    let patch = json!({"metadata": {"resourceVersion": version.to_string()}, "spec": spec});
    write(caller, Verb::Merge { patch, manager }).await.map(drop)
}

/// Replaces the status, if the bundle is still at `version`.
///
/// This is a JSON patch, because the server takes whatever an update leaves out of the metadata from its owners. The
/// version is set and not tested, so that an outdated one is refused as a conflict.
pub async fn save_status(caller: &Caller<'_, impl Host>, status: &BundleStatus, version: u64) -> Result<u64, Failure> {
    let precondition = json!({"op": "replace", "path": "/metadata/resourceVersion", "value": version.to_string()});
    let status = serde_json::to_string(status).map_err(Failure::no_reply)?;
    let patch = format!(r#"[{precondition},{{"op":"add","path":"/status","value":{status}}}]"#);
    write(caller, Verb::PatchStatus(patch.into_bytes())).await
}

/// Returns the bundle's new resource version.
async fn write(caller: &Caller<'_, impl Host>, verb: Verb) -> Result<u64, Failure> {
    let written = metadata(caller, &Address::of_bundle(&caller.identity.key), verb).await?;
    written.resource_version.parse().map_err(Failure::no_reply)
}
