//! Keeps each revision as a blob in Secrets. Its first part has the revision's description as an annotation.

use serde_json::{Value, json};

use super::revision::Revision;
use crate::{
    actions::blob_store::{BlobStore, PART_BYTES, Requester, compress},
    api::marks,
    cli::{
        connection::Connection,
        packing::{label_value, without_inner_dot},
        stored::Stored,
    },
    manifest::{MAX_BYTES, unpack},
    protocol::{
        failure::Failure,
        request::{Address, Verb},
    },
    util::{
        digest::Hash,
        json::{self, Lenient},
    },
};

/// The Secrets of one bundle's revisions.
pub struct RevisionSecrets<'a>(BlobStore<'a, Connection>);

impl Requester for Connection {
    async fn request(&self, address: &Address, verb: Verb) -> Result<Value, Failure> {
        self.send(address, verb).await
    }
}

impl<'a> RevisionSecrets<'a> {
    pub fn of(connection: &'a Connection, bundle: &Value) -> Self {
        Self(BlobStore {
            requester: connection,
            bundle: &connection.key,
            bundle_uid: bundle["metadata"]["uid"].text().into(),
            secret_type: "manifestbundle.dev/revision",
            label: (marks::REVISION_LABEL, label_value(&connection.key.name)),
        })
    }

    /// The oldest comes first.
    pub async fn list(&self) -> Result<Vec<Revision>, Failure> {
        let revision = |metadata: &Value| {
            let described = serde_json::from_str(metadata["annotations"][marks::REVISION_ANNOTATION].text()).ok()?;
            Some(Revision { name_prefix: metadata["name"].text().strip_suffix('1')?.into(), ..described })
        };
        let mut revisions: Vec<Revision> = self.0.list().await?.iter().filter_map(revision).collect();
        revisions.sort_by_key(|revision| (revision.number, revision.generation));
        Ok(revisions)
    }

    pub async fn read(&self, revision: &Revision) -> Result<Stored, Failure> {
        let compressed = self.0.read(&revision.name_prefix, revision.parts).await?;
        let value = unpack(&compressed, 2 * MAX_BYTES).ok().and_then(|bytes| json::parse(&bytes).ok());
        value.and_then(|value| serde_json::from_value(value).ok()).ok_or_else(|| Failure::no_reply("it is damaged"))
    }

    pub async fn write(&self, revision: &mut Revision, stored: &Stored) -> Result<(), Failure> {
        let compressed = compress(json!(stored).to_string().as_bytes())?;
        revision.parts = compressed.len().div_ceil(PART_BYTES);
        // The Secrets of an earlier bundle with the same name may still be there.
        let instance = Hash::of(&[self.0.bundle_uid.as_bytes()]).to_string();
        let bundle = without_inner_dot(&self.0.bundle.name, 200);
        revision.name_prefix = format!("{bundle}-revision-{}-{}-", &instance[..6], revision.generation);
        self.0.write(&revision.name_prefix, &compressed, Some(annotations(revision))).await
    }

    pub async fn describe(&self, revision: &Revision) -> Result<(), Failure> {
        let patch = json!({"metadata": {"annotations": annotations(revision)}});
        self.0.requester.merge(&self.0.address(&format!("{}1", revision.name_prefix)), patch).await.map(drop)
    }

    /// `all` are the revisions that are known. One that someone else has just added stays.
    pub async fn keep_only(&self, kept: &[&Revision], all: &[Revision]) -> Result<(), Failure> {
        if kept.len() == all.len() {
            return Ok(());
        }
        let is_part_of = |name: &str, revision: &Revision| name.starts_with(&revision.name_prefix);
        self.0
            .delete(|name| all.iter().any(|it| is_part_of(name, it)) && !kept.iter().any(|it| is_part_of(name, it)))
            .await
    }
}

fn annotations(revision: &Revision) -> Value {
    json!({marks::REVISION_ANNOTATION: json!(revision).to_string()})
}
