//! Keeps blobs in Secrets that a bundle owns. Each blob is compressed, and cut into parts that fit a Secret.

use std::io::Write;

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};

use crate::{
    api::{BundleKey, marks},
    protocol::{
        failure::{Failure, absent_as_none},
        request::{Address, Propagation, Verb},
    },
    util::json::Lenient,
};

/// Every part but the last has this size.
pub const PART_BYTES: usize = 768 << 10;
const KEY: &str = "part";

/// Sends a request, and parses the reply.
pub trait Requester: Sync {
    fn request(&self, address: &Address, verb: Verb) -> impl Future<Output = Result<Value, Failure>> + Send;
}

/// One bundle's blobs of one kind. A blob is known by a prefix, which the number of each part follows in its name.
pub struct BlobStore<'a, R> {
    pub requester: &'a R,
    pub bundle: &'a BundleKey,
    pub bundle_uid: String,
    pub secret_type: &'static str,
    /// The key and the value of the label that the parts are listed by.
    pub label: (&'static str, String),
}

pub fn compress(blob: &[u8]) -> Result<Vec<u8>, Failure> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(blob).and_then(|()| encoder.finish()).map_err(Failure::no_reply)
}

impl<R: Requester> BlobStore<'_, R> {
    pub fn address(&self, name: &str) -> Address {
        Address::new("v1", "secrets", &self.bundle.namespace, name)
    }

    /// The metadata of every part. Anyone may use the label, so only what the bundle owns counts.
    pub async fn list(&self) -> Result<Vec<Value>, Failure> {
        let list = Verb::ListMetadata { labels: format!("{}={}", self.label.0, self.label.1), limit: 0 };
        let listed = self.requester.request(&self.address(""), list).await?;
        let is_owner = |owner: &Value| owner["uid"] == self.bundle_uid;
        let all = listed["items"].items().iter().map(|item| item["metadata"].clone());
        Ok(all.filter(|metadata| metadata["ownerReferences"].items().iter().any(is_owner)).collect())
    }

    /// The compressed blob. It ends early if a part is missing, so the caller has to check it.
    pub async fn read(&self, prefix: &str, most_parts: usize) -> Result<Vec<u8>, Failure> {
        let mut compressed = Vec::new();
        for number in 1..=most_parts {
            let reply = self.requester.request(&self.address(&format!("{prefix}{number}")), Verb::Get).await;
            let secret = absent_as_none(reply)?.unwrap_or_default();
            let part = BASE64_STANDARD.decode(secret["data"][KEY].text()).unwrap_or_default();
            compressed.extend_from_slice(&part);
            if part.len() < PART_BYTES {
                break;
            }
        }
        Ok(compressed)
    }

    /// The first part gets the annotations. It is written last, so that no blob is found before it is whole.
    pub async fn write(&self, prefix: &str, compressed: &[u8], annotations: Option<Value>) -> Result<(), Failure> {
        for (index, part) in compressed.chunks(PART_BYTES).enumerate().rev() {
            let address = self.address(&format!("{prefix}{}", index + 1));
            let metadata = json!({
                "name": address.name,
                "labels": {self.label.0: self.label.1},
                "annotations": if index == 0 { &annotations } else { &None },
                "ownerReferences": marks::owner_references(&self.bundle.name, &self.bundle_uid),
            });
            let data = json!({KEY: BASE64_STANDARD.encode(part)});
            let object = json!({"metadata": metadata, "type": self.secret_type, "immutable": true, "data": data});
            self.requester.request(&address, Verb::Create { object, dry_run: false }).await?;
        }
        Ok(())
    }

    /// Deletes the parts whose names are chosen.
    pub async fn delete(&self, is_chosen: impl Fn(&str) -> bool) -> Result<(), Failure> {
        for metadata in self.list().await? {
            let name = metadata["name"].text();
            if is_chosen(name) {
                let delete = Verb::delete(&metadata, Propagation::Background);
                absent_as_none(self.requester.request(&self.address(name), delete).await)?;
            }
        }
        Ok(())
    }
}
