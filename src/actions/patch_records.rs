//! The records of patches on one object that can be believed.

use serde_json::Value;

use super::{host::Host, object_api::ObjectApi};
use crate::{
    api::BundleKey,
    claims::Identity,
    object::patch_record::{PatchRecord, sealing_key},
    util::json::Lenient,
};

/// Each other bundle's record costs a pass over the object.
pub const MOST_BUNDLES: usize = 20;

pub struct Records {
    /// It has no fields if the bundle has not patched the object.
    pub own: PatchRecord,
    /// Those of the bundles that have the same rights. Only such a bundle's word on an earlier value is taken.
    pub of_peers: Vec<PatchRecord>,
    pub of_strangers: Vec<PatchRecord>,
}

impl Records {
    pub fn of(api: &ObjectApi<'_, impl Host>, live: &Value) -> Self {
        let (identity, index) = (api.caller.identity, api.caller.host.claims());
        let own_key = key_of(api, &identity.key).unwrap_or_default();
        // Each change of a record is a write, so no earlier record on this object can have got as far.
        let serial = live["metadata"]["resourceVersion"].text().parse().unwrap_or_default();
        let own = PatchRecord { bundle: identity.key.clone(), serial, fields: Vec::new(), key: own_key };
        let own = PatchRecord::all(live, |it| key_of(api, it).filter(|_| *it == identity.key)).next().unwrap_or(own);
        let others = PatchRecord::all(live, |it| key_of(api, it).filter(|_| *it != identity.key)).take(MOST_BUNDLES);
        let is_peer = |other: &PatchRecord| match index.claims_of(&other.bundle) {
            Some(claims) => are_peers(identity, &claims.identity),
            None => api.caller.host.is_dry_run(),
        };
        let (of_peers, of_strangers) = others.partition(is_peer);
        Self { own, of_peers, of_strangers }
    }
}

pub fn are_peers(one: &Identity, other: &Identity) -> bool {
    one.key.namespace == other.key.namespace || one.actor == other.actor
}

/// Another bundle's record counts for as long as that lists the patch. A dry run writes nothing, and the plugin may not
/// be allowed to read the bundles, so it takes every record as it is.
fn key_of(api: &ObjectApi<'_, impl Host>, bundle: &BundleKey) -> Option<String> {
    if api.caller.host.is_dry_run() {
        return Some(String::new());
    }
    let claims = api.caller.host.claims().claims_of(bundle)?;
    let counts = *bundle == api.caller.identity.key || claims.patched.contains(api.id);
    claims.patch_key.as_ref().filter(|_| counts).map(|key| sealing_key(key, api.id))
}
