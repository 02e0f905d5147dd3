//! Checks the bundles in `spec.dependsOn`, reading them with the bundle's own rights.

use super::{bundle, caller::Caller, host::Host};
use crate::{
    api::{BundleKey, READY, Reason},
    engine::{BundleBlock, Snapshot},
    protocol::request::Actor,
};

pub async fn check(caller: &Caller<'_, impl Host>, direct: &[BundleKey]) -> Option<BundleBlock> {
    if let Some(members) = caller.host.claims().dependency_cycle(&caller.identity.key, direct) {
        return Some(cycle(caller, &members, direct));
    }
    for key in direct {
        let block = match bundle::get(caller.host, &caller.identity.actor, key).await {
            Ok(snapshot) => unready(key, snapshot),
            Err(failure) => Some(BundleBlock::unreadable(format!("bundle {key}"), &failure)),
        };
        if block.is_some() {
            return block;
        }
    }
    None
}

fn unready(key: &BundleKey, found: Option<Snapshot>) -> Option<BundleBlock> {
    let state = match found {
        None => "does not exist",
        Some(Snapshot { bundle, .. }) if bundle.is_deleting() => "is being deleted",
        Some(Snapshot { bundle, status, .. }) if status.is_about(bundle.generation()) && status.is(READY) => {
            return None;
        }
        Some(_) => "is not Ready",
    };
    Some(BundleBlock::waiting(Reason::WaitingForDependency, format!("bundle {key} {state}")))
}

/// A bundle that acts as a ServiceAccount learns no name from another namespace that it did not know.
fn cycle(caller: &Caller<'_, impl Host>, members: &[BundleKey], direct: &[BundleKey]) -> BundleBlock {
    let own = &caller.identity.key;
    let name = |key: &BundleKey| {
        let is_known = caller.identity.actor == Actor::Itself || key.namespace == own.namespace || direct.contains(key);
        if is_known { key.to_string() } else { "another bundle".into() }
    };
    let path: Vec<_> = [own].into_iter().chain(members).chain([own]).map(name).collect();
    let message = format!("these bundles wait for each other: {}", path.join(" -> "));
    // The end of a cycle is passed on by each member's status, and that of an invalid member does not change.
    BundleBlock { is_stalled: true, needs_polling: true, ..BundleBlock::waiting(Reason::DependencyCycle, message) }
}
