//! The records of patches on one object that can be believed.

use serde_json::Value;

use super::{host::Host, object_api::ObjectApi, patch_copy::PatchCopy};
use crate::{
    api::{BundleKey, marks},
    claims::Identity,
    object::patch_record::{PatchRecord, sealing_key},
    protocol::failure::Failure,
    util::json::Lenient,
};

/// Each other bundle's record costs a pass over the object.
pub const MOST_BUNDLES: usize = 20;

pub struct Records {
    /// It has no fields if the bundle has not patched the object.
    pub own: PatchRecord,
    /// Those of the bundles that have the same rights. Only such a bundle's word on an earlier value is taken.
    pub of_peers: Vec<PatchRecord>,
    /// Those of peers that the object has lost, or has only in an older form, as their copies have them.
    pub lost: Vec<PatchRecord>,
    pub of_strangers: Vec<PatchRecord>,
}

impl Records {
    /// Whoever can write a peer's copy can get rights that are no less than the bundle's, so the copy is believed.
    pub async fn read(api: &ObjectApi<'_, impl Host>, live: &Value, own: PatchRecord) -> Result<Self, Failure> {
        let (identity, index) = (api.caller.identity, api.caller.host.claims());
        let others = PatchRecord::all(live, |it| key_of(api, it).filter(|_| *it != identity.key)).take(MOST_BUNDLES);
        let is_peer = |other: &PatchRecord| match index.claims_of(&other.bundle) {
            Some(claims) => are_peers(identity, &claims.identity),
            None => api.caller.host.is_dry_run(),
        };
        let (of_peers, of_strangers) = others.partition(is_peer);
        let mut records = Self { own, of_peers, lost: Vec::new(), of_strangers };

        let patching = index.others_patching(api.id, &identity.key);
        let mut bytes = 0;
        for peer in patching.iter().filter(|other| are_peers(identity, &other.identity)).take(MOST_BUNDLES) {
            let peer = &peer.identity.key;
            let copy = PatchCopy::read(api.caller, peer, api.id).await?;
            bytes += copy.bytes();
            // One object's annotations cannot have held more.
            if bytes > marks::ANNOTATION_LIMIT {
                break;
            }
            if let Some(copied) = copy.in_place_of(records.of_peers.iter().find(|it| it.bundle == *peer), peer, live) {
                records.of_peers.retain(|it| it.bundle != *peer);
                records.lost.push(copied);
            }
        }
        Ok(records)
    }

    pub fn count_others(&self) -> usize {
        self.of_peers.len() + self.lost.len() + self.of_strangers.len()
    }
}

/// The bundle's own record in `live`. It has no fields if there is none.
pub fn own_record(api: &ObjectApi<'_, impl Host>, live: &Value) -> PatchRecord {
    let bundle = &api.caller.identity.key;
    let key = key_of(api, bundle);
    let found = PatchRecord::all(live, |it| key.clone().filter(|_| it == bundle)).next();
    // Each change of a record is a write, so no earlier record on this object can have got as far.
    let serial = live["metadata"]["resourceVersion"].text().parse().unwrap_or_default();
    found.unwrap_or(PatchRecord { bundle: bundle.clone(), serial, fields: Vec::new(), key: key.unwrap_or_default() })
}

/// Gives `live` the bundle's own record from the copy if that is the better one. Returns the record and the copy.
pub async fn restore_own(
    api: &ObjectApi<'_, impl Host>,
    live: &mut Value,
) -> Result<(PatchRecord, PatchCopy), Failure> {
    let own = own_record(api, live);
    let copy = PatchCopy::read(api.caller, &own.bundle, api.id).await?;
    let Some(copied) = copy.in_place_of((!own.fields.is_empty()).then_some(&own), &own.bundle, live) else {
        return Ok((own, copy));
    };
    PatchRecord { key: own.key, ..copied }.add_to(live);
    Ok((own_record(api, live), copy))
}

fn are_peers(one: &Identity, other: &Identity) -> bool {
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
