//! Finds out whether a bundle that is being deleted may delete its objects.

use super::{bundle, caller::Caller, host::Host, marker};
use crate::{
    api::CRD_NAME,
    engine::Teardown,
    protocol::{
        failure::{Failure, absent_as_none},
        request::{Address, Verb},
    },
};

pub async fn check(caller: &Caller<'_, impl Host>, uid: &str, is_refused: bool) -> Result<Teardown, Failure> {
    let key = &caller.identity.key;
    // Deleting either of these deletes the bundle, and whoever does that is not asking for its objects to go.
    for address in [Address::of_crd(CRD_NAME), Address::of_namespace(&key.namespace)] {
        let metadata = absent_as_none(bundle::metadata(caller, &address, Verb::GetMetadata).await)?;
        if metadata.is_none_or(|metadata| metadata.deletion_timestamp.is_some()) {
            return Ok(Teardown::Orphan);
        }
    }
    if marker::is_orphaned(caller, uid).await? {
        return Ok(Teardown::CascadeOrphan);
    }
    if is_refused && let Some(account) = caller.identity.account() {
        let address = Address::new("v1", "serviceaccounts", &account.namespace, &account.name);
        if caller.send_as_operator(&address, Verb::GetMetadata).await.is_err_and(|failure| failure.is_not_found()) {
            return Ok(Teardown::AccountGone);
        }
    }
    for dependant in caller.host.claims().deleting_dependants(key) {
        if caller.may_other(&dependant, "get", &Address::of_bundle(key)).await? {
            let name = bundle::describe(caller, &dependant.key).await;
            return Ok(Teardown::Wait(format!("{name} depends on this one, and is deleted first")));
        }
    }
    Ok(Teardown::Proceed)
}
