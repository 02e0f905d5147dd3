//! Asks the cluster what planning wants to know.

use std::{collections::BTreeSet, sync::Arc};

use futures::{StreamExt, stream};
use serde_json::Value;

use super::host::Host;
use crate::{
    manifest::{ADMISSION_GROUP, Gvk, Manifest},
    plan::Facts,
    protocol::{
        failure::{Class, Failure, absent_as_none},
        request::{Actor, Address, Verb},
    },
};

const CONCURRENT_LOOKUPS: usize = 8;

/// Adds how each kind is served and, if admission rules may select by them, the labels of the namespaces.
///
/// What cannot be found out is left unknown. The first kind that could not be looked up is returned, with the cause.
pub async fn gather_facts(
    host: &impl Host,
    actor: &Actor,
    manifests: &[Arc<Manifest>],
    target_namespace: &str,
    facts: &mut Facts,
) -> Option<(Gvk, Failure)> {
    let kinds: BTreeSet<_> = manifests.iter().map(|manifest| manifest.gvk.clone()).collect();
    let has_admission = kinds.iter().any(|gvk| gvk.group() == ADMISSION_GROUP);
    let discover = |gvk| async move { (host.discover(&gvk, false).await, gvk) };
    let answers: Vec<_> = stream::iter(kinds).map(discover).buffered(CONCURRENT_LOOKUPS).collect().await;
    let mut first_failure = None;
    for (answer, gvk) in answers {
        match answer {
            Ok(served) => {
                facts.served.insert(gvk, served);
            }
            // The bundle may be about to bring either back, and its objects of that kind wait for that.
            Err(failure) if failure.is_unserved() || failure.class == Class::Unavailable => {}
            Err(failure) => first_failure = first_failure.or(Some((gvk, failure))),
        }
    }

    if has_admission {
        let namespace = |manifest: &Arc<Manifest>| manifest.namespace.as_deref().unwrap_or(target_namespace).to_owned();
        let names: BTreeSet<_> = manifests.iter().map(namespace).collect();
        let lookups = stream::iter(names).map(|name| namespace_labels(host, actor, name));
        let labels: Vec<_> = lookups.buffered(CONCURRENT_LOOKUPS).collect().await;
        facts.namespace_labels = labels.into_iter().flatten().collect();
    }
    first_failure
}

async fn namespace_labels(host: &impl Host, actor: &Actor, name: String) -> Option<(String, Value)> {
    let reply = absent_as_none(host.send(actor, &Address::of_namespace(&name), Verb::GetMetadata).await).ok()?;
    let namespace = reply.and_then(|reply| reply.json().ok()).unwrap_or_default();
    Some((name, namespace["metadata"]["labels"].clone()))
}
