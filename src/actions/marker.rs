//! Creates, reads and deletes a bundle's orphan marker. `engine/orphan_marker.rs` says what that is for.

use serde_json::{Value, json};

use super::{caller::Caller, host::Host};
use crate::{
    api::marks,
    protocol::{
        failure::{Class, Failure, absent_as_none},
        request::{Address, Propagation, Verb},
    },
    util::json::Lenient,
};

fn address(caller: &Caller<'_, impl Host>, bundle_uid: &str) -> Address {
    Address::of_lease(&caller.identity.key.namespace, &marks::orphan_marker(bundle_uid))
}

async fn metadata(caller: &Caller<'_, impl Host>, bundle_uid: &str) -> Result<Option<Value>, Failure> {
    let reply = absent_as_none(caller.send_as_operator(&address(caller, bundle_uid), Verb::GetMetadata).await)?;
    reply.map(|reply| Ok(reply.json()?["metadata"].clone())).transpose()
}

/// A marker that exists is never written to, since that could undo the garbage collector's change.
pub async fn create(caller: &Caller<'_, impl Host>, bundle_uid: &str, may_exist: bool) -> Result<(), Failure> {
    if may_exist && metadata(caller, bundle_uid).await?.is_some() {
        return Ok(());
    }
    let address = address(caller, bundle_uid);
    let owners = marks::owner_references(&caller.identity.key.name, bundle_uid);
    let object = json!({"metadata": {"name": address.name, "ownerReferences": owners}});
    match caller.send_as_operator(&address, Verb::Create { object, dry_run: false }).await {
        Err(failure) if failure.class != Class::Outdated => Err(failure),
        _ => Ok(()),
    }
}

pub async fn is_orphaned(caller: &Caller<'_, impl Host>, bundle_uid: &str) -> Result<bool, Failure> {
    match metadata(caller, bundle_uid).await {
        // An operator that may not read Leases cannot have created one.
        Err(failure) if failure.class == Class::Forbidden => Ok(false),
        marker => Ok(marker?.is_some_and(|marker| marker["ownerReferences"].items().is_empty())),
    }
}

/// The garbage collector deletes every marker except an orphaned one.
pub async fn delete(caller: &Caller<'_, impl Host>, bundle_uid: &str) -> Result<(), Failure> {
    let attempt = async {
        let Some(marker) = metadata(caller, bundle_uid).await? else { return Ok(()) };
        // A restore breaks the watch on bundles, and may bring back an inventory that only the marker protects.
        if caller.host.claims().is_watch_failing() {
            return Err(Failure::no_reply("the watch on bundles fails"));
        }
        let delete = Verb::delete(&marker, Propagation::Background);
        absent_as_none(caller.send_as_operator(&address(caller, bundle_uid), delete).await).map(drop)
    };
    // An empty Lease that stays behind is no reason to keep the bundle for ever.
    attempt.await.or_else(|failure| if failure.needs_a_person() { Ok(()) } else { Err(failure) })
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;
    use crate::{actions::testing::FakeHost, engine::testing::identity};

    #[test]
    fn the_marker_stays_while_the_watch_on_bundles_fails() {
        let host = FakeHost::new(|_, _| Ok(json!({"metadata": {}})));
        let is_deleted = || delete(&Caller::new(&host, &identity("app")), "uid").now_or_never().unwrap().is_ok();
        assert!(is_deleted());
        host.claims.watch_failed();
        assert!(!is_deleted());
    }
}
