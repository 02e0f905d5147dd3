//! A bundle's spec together with the sources that were packed for it: all that it takes to make that bundle again.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    connection::{Connection, typed_bundle},
    input::remote::RefetchArgs,
    output::{OrStop, Stop, secrets},
    packing::{Source, sources_named_in},
    preview::DryRunHost,
    values::PrivateValues,
};
use crate::{
    actions::{read_content, sources_without_a_copy},
    claims::Identity,
    content::{Content, inputs::UNVERSIONED_FIELDS},
    protocol::failure::{Class, Failure},
    remote::Blobs,
    tailor::Values,
    util::{
        digest::sha256_hex,
        json::{Lenient, as_text_if_it_has_nulls, drop_nulls},
    },
};

#[derive(Deserialize, Serialize)]
pub struct Stored {
    pub spec: Value,
    pub sources: Vec<Source>,
    #[serde(default)]
    pub values: PrivateValues,
}

impl Stored {
    /// With no sources of its own, it stands for those that are in the cluster.
    pub fn of_spec(spec: &Value) -> Self {
        Self { spec: spec.clone(), sources: Vec::new(), values: PrivateValues::default() }
    }

    /// Reads the packed sources and the private values that the spec names.
    pub async fn read(connection: &Connection, spec: &Value) -> Result<Self, Failure> {
        let mut stored = Self::of_spec(spec);
        for (store, name, sha256) in sources_named_in(spec) {
            if !store.is_packed_for(&connection.key.name, name) {
                continue;
            }
            let live = connection.find(&store.address(&connection.key.namespace, name)).await?;
            let source = Source::of_live(store, name, &live.unwrap_or_default());
            if *sha256 != source.sha256() {
                let why = format!("{store} {name} does not hold what the bundle expects");
                return Err(Failure::new(Class::Outdated, why));
            }
            stored.sources.push(source);
        }
        let key = &connection.key;
        if PrivateValues::are_used(&key.name, spec) {
            stored.values.add_live(&connection.find(&PrivateValues::address(key)).await?.unwrap_or_default());
            let missing = |name| Failure::new(Class::Outdated, format!("the value {name} is not in its Secret"));
            stored.values = stored.values.used_by(&key.name, spec).map_err(missing)?;
        }
        Ok(stored)
    }

    /// The manifests, read by the operator's own code. `live` is the bundle as it is now.
    pub async fn content(&self, connection: &Connection, live: &Value, refetch: RefetchArgs) -> OrStop<Content> {
        let host = DryRunHost::new(connection);
        for source in &self.sources {
            host.store_source(&source.address(&connection.key.namespace), source.object(&connection.key.name)).await;
        }
        let mut bundle = live.clone();
        bundle.remove_key("status");
        bundle.set(&["spec"], self.spec.clone());
        let bundle = typed_bundle(&bundle)?;
        let identity = Identity::of(&bundle, true);
        let mut fetched = Blobs::new();
        for source in sources_without_a_copy(&host, &identity, &bundle).await {
            fetched.extend(refetch.blobs(connection, source).await?);
        }
        let content = read_content(&host, &identity, &bundle, &fetched).await;
        let content = content
            .map_err(|block| Stop::trouble(format!("cannot read the manifests of the bundle: {}", block.message)))?;
        secrets::learn(content.secrets(&bundle, &Values::default()));
        Ok(content)
    }

    /// The ConfigMaps and Secrets that it names, and does not hold.
    pub fn other_sources(&self) -> impl Iterator<Item = String> {
        let is_held = |store, name: &str| self.sources.iter().any(|it| it.store == store && it.name == name);
        let others = sources_named_in(&self.spec).filter(move |(store, name, _)| !is_held(*store, name));
        others.map(|(store, name, _)| format!("{store} {name}"))
    }
}

/// Equal for two specs that are the same revision. It covers the packed sources, because the spec has their hashes.
pub fn digest(spec: &Value) -> String {
    let mut spec = safe_to_merge(spec);
    drop_nulls(&mut spec);
    if let Value::Object(fields) = &mut spec {
        fields.retain(|field, value| !UNVERSIONED_FIELDS.contains(&field.as_str()) && *value != json!([]));
    }
    sha256_hex(spec.to_string().as_bytes())
}

/// A merge patch would drop the nulls in a manifest or a patch, so any that has some is written as text.
pub fn safe_to_merge(spec: &Value) -> Value {
    let mut spec = spec.clone();
    spec.items_at("/manifests").for_each(as_text_if_it_has_nulls);
    spec.items_at("/overrides").filter_map(|given| given.get_mut("patch")).for_each(as_text_if_it_has_nulls);
    spec
}
