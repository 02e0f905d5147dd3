//! A copy of the record of a patch, in a Secret that the bundle owns.
//!
//! Some tools replace all of an object's annotations. `kubectl rollout undo` even brings back old ones.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{caller::Caller, host::Host};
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

/// The Secret as it was read. It is empty if there is none.
#[derive(Default)]
pub struct PatchCopy {
    metadata: Value,
    /// The UID of the patched object.
    uid: String,
    /// The text of the annotation.
    record: String,
}

impl PatchCopy {
    pub async fn read(caller: &Caller<'_, impl Host>, bundle: &BundleKey, id: &ObjectId) -> Result<Self, Failure> {
        // The plugin may not be allowed to read it.
        if caller.host.is_dry_run() {
            return Ok(Self::default());
        }
        let reply = absent_as_none(caller.send_as_operator(&address(bundle, id), Verb::Get).await)?;
        let secret = reply.map(|reply| reply.json()).transpose()?.unwrap_or_default();
        let text = |key: &str| {
            String::from_utf8_lossy(&BASE64_STANDARD.decode(secret["data"][key].text()).unwrap_or_default()).into()
        };
        Ok(Self { metadata: secret["metadata"].clone(), uid: text("uid"), record: text("record") })
    }

    pub fn bytes(&self) -> usize {
        self.record.len()
    }

    /// The copied record, if it is to take the place of `found`, which is what `live` has of the bundle's. The copy
    /// needs no seal, because whoever can write it can get the bundle's rights anyway. So it also serves a restored
    /// bundle, which has another key.
    pub fn in_place_of(&self, found: Option<&PatchRecord>, bundle: &BundleKey, live: &Value) -> Option<PatchRecord> {
        let name = marks::patch_annotation(bundle);
        let is_the_same_text = live["metadata"]["annotations"][&name] == self.record;
        // An object that has been restored has another UID.
        let is_its = live["metadata"]["uid"] == self.uid || is_the_same_text;
        if !is_its || (is_the_same_text && found.is_some()) || self.bytes() > marks::ANNOTATION_LIMIT {
            return None;
        }
        let holder = json!({"metadata": {"annotations": {name: self.record}}});
        let copied = PatchRecord::all(&holder, |_| Some(String::new())).next()?;
        // An old record that has been brought back may have got as far as the copy by other changes.
        let is_outdated = |found: &PatchRecord| {
            found.serial < copied.serial || (found.serial == copied.serial && found.fields != copied.fields)
        };
        found.is_none_or(is_outdated).then_some(copied)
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
        let is_current = self.record == record && (record.is_empty() || self.uid == uid);
        let claims = caller.host.claims().claims_of(key).filter(|_| !is_current && !caller.host.is_dry_run());
        let Some(claims) = claims else { return Ok(None) };
        let address = address(key, id);
        let verb = if record.is_empty() {
            Verb::delete(&self.metadata, Propagation::Background)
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
}

fn address(key: &BundleKey, id: &ObjectId) -> Address {
    Address::new("v1", "secrets", &key.namespace, &marks::patch_copy_secret(key, &format!("{} {id}", id.group)))
}
