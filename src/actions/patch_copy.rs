//! A copy of the record of a patch, in a Secret that the bundle owns.
//!
//! Some tools replace all of an object's annotations. `kubectl rollout undo` even brings back old ones.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{
    caller::Caller,
    host::Host,
    object_api::ObjectApi,
    patch_records::{MOST_BUNDLES, Records, are_peers},
};
use crate::{
    api::{BundleKey, OPERATOR, marks},
    manifest::ObjectId,
    object::patch_record::PatchRecord,
    protocol::{
        failure::{Failure, absent_as_none},
        request::{Address, Propagation, Verb},
    },
    util::json::{self, Lenient},
};

/// All the annotations of an object fit in this, so no more can have been copied from it.
const MOST_BYTES: usize = 256 << 10;

/// The Secret as it was read, or null.
pub struct PatchCopy(Value);

impl PatchCopy {
    /// Gives `live` the record from the copy, unless it has a later one. The copy needs no seal, because whoever can
    /// write it can get the bundle's rights anyway. So it also serves a restored bundle, which has another key.
    pub async fn restore(api: &ObjectApi<'_, impl Host>, live: &mut Value) -> Result<Self, Failure> {
        let copy = Self::read(api.caller, api.id).await?;
        if let Some(copied) = copy.record_for(&api.caller.identity.key, live) {
            let own = Records::of(api, live).own;
            if own.fields.is_empty() || copied.serial >= own.serial {
                PatchRecord { key: own.key, ..copied }.add_to(live);
            }
        }
        Ok(copy)
    }

    /// The records of peers that the object has lost, or has only in an older form, which is taken out of `found`.
    /// Whoever can write a peer's copy can get rights that are no less than the bundle's.
    pub async fn lost_by_peers(
        api: &ObjectApi<'_, impl Host>,
        live: &Value,
        found: &mut Vec<PatchRecord>,
    ) -> Result<Vec<PatchRecord>, Failure> {
        let identity = api.caller.identity;
        let others = api.caller.host.claims().others_patching(api.id, &identity.key);
        let (mut lost, mut bytes) = (Vec::new(), 0);
        for peer in others.iter().filter(|other| are_peers(identity, &other.identity)).take(MOST_BUNDLES) {
            let peer = &peer.identity.key;
            let copy = Self::read_of(api.caller, peer, api.id).await?;
            bytes += copy.text("record").len();
            if bytes > MOST_BYTES {
                break;
            }
            let Some(copied) = copy.record_for(peer, live) else { continue };
            found.retain(|it| it.bundle != *peer || it.serial >= copied.serial);
            if found.iter().all(|it| it.bundle != *peer) {
                lost.push(copied);
            }
        }
        Ok(lost)
    }

    fn record_for(&self, bundle: &BundleKey, live: &Value) -> Option<PatchRecord> {
        let (name, text) = (marks::patch_annotation(bundle), self.text("record"));
        // An object that has been restored has another UID.
        let is_its = live["metadata"]["uid"] == self.text("uid") || live["metadata"]["annotations"][&name] == text;
        if !is_its || text.len() > MOST_BYTES {
            return None;
        }
        let holder = json!({"metadata": {"annotations": {name: text}}});
        PatchRecord::all(&holder, |_| Some(String::new())).next()
    }

    pub async fn read(caller: &Caller<'_, impl Host>, id: &ObjectId) -> Result<Self, Failure> {
        Self::read_of(caller, &caller.identity.key, id).await
    }

    async fn read_of(caller: &Caller<'_, impl Host>, bundle: &BundleKey, id: &ObjectId) -> Result<Self, Failure> {
        // The plugin may not be allowed to read it.
        if caller.host.is_dry_run() {
            return Ok(Self(Value::Null));
        }
        let reply = absent_as_none(caller.send_as_operator(&address(bundle, id), Verb::Get).await)?;
        Ok(Self(reply.map(|reply| reply.json()).transpose()?.unwrap_or_default()))
    }

    /// Brings the copy up to date with the record in `live`, and deletes it if there is none. Returns a warning if that
    /// is refused, since a quota on Secrets is no reason to stop a patch.
    pub async fn update(
        self,
        caller: &Caller<'_, impl Host>,
        id: &ObjectId,
        live: &Value,
    ) -> Result<Option<String>, Failure> {
        let (key, metadata) = (&caller.identity.key, &live["metadata"]);
        let (record, uid) = (metadata["annotations"][marks::patch_annotation(key)].text(), metadata["uid"].text());
        let is_current = self.text("record") == record && (record.is_empty() || self.text("uid") == uid);
        let claims = caller.host.claims().claims_of(key).filter(|_| !is_current && !caller.host.is_dry_run());
        let Some(claims) = claims else { return Ok(None) };
        let address = address(key, id);
        let verb = if record.is_empty() {
            Verb::delete(&self.0["metadata"], Propagation::Background)
        } else {
            let secret = json!({
                "apiVersion": "v1",
                "kind": "Secret",
                "metadata": {"name": address.name, "ownerReferences": marks::owner_references(&key.name, &claims.uid)},
                "type": "manifestbundle.dev/patch",
                "data": {"uid": BASE64_STANDARD.encode(uid), "record": BASE64_STANDARD.encode(record)},
            });
            Verb::Apply { body: json::apply_body(&secret), manager: OPERATOR.into(), force: true, dry_run: false }
        };
        match caller.send_as_operator(&address, verb).await {
            Err(failure) if failure.is_transient() => Err(failure),
            Err(failure) if !record.is_empty() => Ok(Some(format!("its earlier values have no copy: {failure}"))),
            _ => Ok(None),
        }
    }

    fn text(&self, key: &str) -> String {
        String::from_utf8_lossy(&BASE64_STANDARD.decode(self.0["data"][key].text()).unwrap_or_default()).into()
    }
}

fn address(key: &BundleKey, id: &ObjectId) -> Address {
    Address::new("v1", "secrets", &key.namespace, &marks::patch_copy_secret(key, &format!("{} {id}", id.group)))
}
