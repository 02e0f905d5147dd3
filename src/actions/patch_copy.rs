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
        // An old record that was brought back and then changed can have the copy's serial, with other fields.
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

#[cfg(test)]
mod tests {
    use super::*;

    fn record(serial: u64, earlier: &str) -> PatchRecord {
        let field = json!({"path": ["data", "key"], "earlier": earlier, "maps": 1});
        let fields = vec![serde_json::from_value(field).unwrap()];
        PatchRecord { bundle: BundleKey::new("shop", "app"), serial, fields, key: String::new() }
    }

    fn object(uid: &str, record: Option<&PatchRecord>) -> Value {
        let mut object = json!({"metadata": {"uid": uid}});
        record.inspect(|record| record.add_to(&mut object));
        object
    }

    #[test]
    fn a_copy_takes_the_place_of_a_record_that_is_lost_outdated_or_not_believed() {
        let copied = record(5, "new");
        let holder = object("uid", Some(&copied));
        let text = holder["metadata"]["annotations"][marks::patch_annotation(&copied.bundle)].text();
        let copy = PatchCopy { metadata: Value::Null, uid: "uid".into(), record: text.into() };
        // The object's UID; the record on it; whether its seal is good; whether the copy takes its place.
        let rows = [
            ("uid", None, false, true),
            ("uid", Some(record(4, "old")), true, true),
            ("uid", Some(record(5, "other")), true, true),
            ("uid", Some(record(5, "new")), true, false),
            ("uid", Some(record(6, "newer")), true, false),
            ("uid", Some(record(6, "forged")), false, true),
            ("another", None, false, false),
            ("another", Some(record(4, "old")), true, false),
            ("restored", Some(record(5, "new")), false, true),
        ];
        for (row, (uid, record, is_sealed, is_used)) in rows.into_iter().enumerate() {
            let found = record.as_ref().filter(|_| is_sealed);
            let chosen = copy.in_place_of(found, &copied.bundle, &object(uid, record.as_ref()));
            assert_eq!(chosen.as_ref(), is_used.then_some(&copied), "row {row}");
        }
    }
}
