//! Tells from the operator's Lease whether anything is keeping statuses true.

use std::{collections::BTreeSet, time::Duration};

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::{
    connection::Connection,
    output::{Exit, OrStop, Stop},
};
use crate::{
    api::{OPERATOR, marks::TRUSTED_ANNOTATION},
    protocol::request::Address,
    util::{json::Lenient, text::comma_list},
};

/// Where the install instructions put the operator.
const USUAL_NAMESPACE: &str = "bundle-system";
const LIST_TIMEOUT: Duration = Duration::from_secs(5);
/// A leader renews its Lease more often than this.
const RENEWAL: Duration = Duration::from_secs(3);

/// Fails only if a Lease can be read, and has run out.
pub async fn check(connection: &Connection) -> OrStop<()> {
    let leases = read(connection).await;
    if leases.is_empty() || leases.iter().any(|lease| is_held(lease, Timestamp::now())) {
        return Ok(());
    }
    // This machine's clock may be wrong, but a Lease that changes is being renewed.
    tokio::time::sleep(RENEWAL).await;
    if read(connection).await != leases {
        return Ok(());
    }
    let namespace = leases[0]["metadata"]["namespace"].text();
    let message = format!(
        "no operator is running, so this status may be out of date: the Lease {namespace}/{OPERATOR} has run out"
    );
    Err(Stop::new(Exit::NotYet, message))
}

/// `None` means that no Lease in use says, or that they disagree.
pub async fn trusted_namespaces(connection: &Connection) -> Option<Vec<String>> {
    let leases = read(connection).await;
    let held = leases.iter().filter(|lease| is_held(lease, Timestamp::now()));
    let lists: BTreeSet<_> =
        held.filter_map(|lease| lease["metadata"]["annotations"][TRUSTED_ANNOTATION].as_str()).collect();
    let [listed] = Vec::from_iter(lists)[..] else { return None };
    Some(comma_list(listed).map(String::from).collect())
}

/// The Lease can be in any namespace. What cannot be read is left out.
pub async fn read(connection: &Connection) -> Vec<Value> {
    let path = format!("{}?fieldSelector=metadata.name%3D{OPERATOR}", Address::of_lease("", "").collection_path());
    if let Ok(list) = connection.client.get(&path, LIST_TIMEOUT).await {
        return list["items"].items().to_vec();
    }
    let mut leases = Vec::new();
    for namespace in [USUAL_NAMESPACE, &connection.key.namespace] {
        leases.extend(connection.find(&Address::of_lease(namespace, OPERATOR)).await.ok().flatten());
    }
    leases
}

fn is_held(lease: &Value, now: Timestamp) -> bool {
    let spec = &lease["spec"];
    let duration = SignedDuration::from_secs(spec["leaseDurationSeconds"].number());
    let is_recent = |renewed: Timestamp| now.duration_since(renewed) < duration;
    !spec["holderIdentity"].text().is_empty() && spec["renewTime"].text().parse().is_ok_and(is_recent)
}
