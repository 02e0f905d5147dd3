//! Lays manifests out as a bundle holds them: inline, or compressed in ConfigMaps and Secrets.

use std::{io::Write, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::{Compression, GzBuilder};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::output::format::faithful_yaml;
use crate::{
    api::{self, marks},
    manifest::{EmptyFile, Invalid, MAX_BYTES, Manifest, decode},
    protocol::request::Address,
    util::{
        digest::{random_salt, sha256_hex},
        json::{self, Lenient},
    },
};

pub const KEY: &str = "manifests.json.gz";
/// Plain `kubectl apply` copies each object into an annotation. Half of that room is left for overrides.
const INLINE_LIMIT: usize = marks::ANNOTATION_LIMIT / 2;
/// What still fits the annotation as base64, with room for metadata.
pub const CLIENT_SIDE_LIMIT: usize = (marks::ANNOTATION_LIMIT - 4096) / 4 * 3;
/// What the API server allows in one ConfigMap or Secret.
pub const SERVER_SIDE_LIMIT: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, derive_more::Display)]
pub enum Store {
    ConfigMap,
    Secret,
}

impl Store {
    pub const BOTH: [Self; 2] = [Self::ConfigMap, Self::Secret];

    pub fn plural(self) -> &'static str {
        match self {
            Self::ConfigMap => "configmaps",
            Self::Secret => "secrets",
        }
    }

    /// Its field in an item of `manifestsFrom`.
    pub fn reference_field(self) -> &'static str {
        match self {
            Self::ConfigMap => "configMap",
            Self::Secret => "secret",
        }
    }

    fn data_field(self) -> &'static str {
        match self {
            Self::ConfigMap => "binaryData",
            Self::Secret => "data",
        }
    }

    pub fn address(self, namespace: &str, name: &str) -> Address {
        Address::new("v1", self.plural(), namespace, name)
    }

    pub fn is_packed_for(self, bundle: &str, name: &str) -> bool {
        name.strip_prefix(&self.name_prefix(bundle)).is_some_and(|number| number.parse::<usize>().is_ok())
    }

    /// What a source that is packed for the bundle `old` is called for the bundle `new`.
    pub fn renamed(self, name: &str, old: &str, new: &str) -> String {
        name.replacen(&self.name_prefix(old), &self.name_prefix(new), 1)
    }

    /// Followed by a number, this names a source of the bundle.
    fn name_prefix(self, bundle: &str) -> String {
        let role = if self == Self::Secret { "secrets" } else { "manifests" };
        format!("{}-{role}-", without_inner_dot(bundle, 230))
    }
}

/// Each ConfigMap and Secret in the spec's `manifestsFrom`, with its name and the SHA-256 that is expected of it.
pub fn sources_named_in(spec: &Value) -> impl Iterator<Item = (Store, &str, &Value)> {
    let pairs = spec["manifestsFrom"].items().iter().flat_map(|item| Store::BOTH.map(|store| (store, item)));
    pairs.filter_map(|(store, item)| Some((store, item[store.reference_field()]["name"].as_str()?, &item["sha256"])))
}

pub fn bundle(name: &str, spec: Value) -> Value {
    json!({"apiVersion": api::API_VERSION, "kind": api::KIND, "metadata": {"name": name}, "spec": spec})
}

/// The address of a ConfigMap or a Secret.
pub fn address_of(namespace: &str, object: &Value) -> Address {
    let store = if object["kind"] == "Secret" { Store::Secret } else { Store::ConfigMap };
    store.address(namespace, object["metadata"]["name"].text())
}

/// The value of `marks::SOURCE_LABEL` for a bundle.
pub fn label_value(bundle: &str) -> String {
    without_inner_dot(bundle, 63)
}

/// A name cut just after a dot would not be a valid one.
pub fn without_inner_dot(name: &str, max_bytes: usize) -> String {
    marks::shortened(name.into(), max_bytes).replace(".-", "-")
}

#[derive(Deserialize, Serialize)]
pub struct Source {
    pub store: Store,
    pub name: String,
    /// The file in base64, as the API has it.
    data: String,
}

impl Source {
    pub fn of_live(store: Store, name: &str, live: &Value) -> Self {
        Self { store, name: name.into(), data: live[store.data_field()][KEY].text().into() }
    }

    fn bytes(&self) -> Vec<u8> {
        BASE64_STANDARD.decode(&self.data).unwrap_or_default()
    }

    fn text(&self) -> Option<String> {
        decode(&self.bytes(), MAX_BYTES).ok().map(Into::into)
    }

    pub fn sha256(&self) -> String {
        sha256_hex(&self.bytes())
    }

    pub fn object_count(&self) -> usize {
        self.text().map_or(0, |text| text.lines().count())
    }

    pub fn address(&self, namespace: &str) -> Address {
        self.store.address(namespace, &self.name)
    }

    pub fn object(&self, bundle: &str) -> Value {
        json!({
            "apiVersion": "v1",
            "kind": self.store,
            "metadata": {"name": self.name, "labels": {marks::SOURCE_LABEL: label_value(bundle)}},
            self.store.data_field(): {KEY: self.data},
        })
    }

    /// Takes the bytes of the live source if it holds the same manifests, so that a new salt is no change.
    pub fn reuse(&mut self, live: &Value) -> bool {
        let stored = Self::of_live(self.store, &self.name, live);
        let is_same = stored.data == self.data || stored.text() == self.text();
        if is_same {
            *self = stored;
        }
        is_same
    }
}

pub struct Layout {
    inline: Vec<Value>,
    pub sources: Vec<Source>,
    /// The items of `manifestsFrom` for what is outside the cluster.
    references: Vec<Value>,
}

impl Layout {
    /// `limit` is for an object that is too large to share a source, since one is never split.
    pub fn new(
        bundle: &str,
        manifests: &[Arc<Manifest>],
        empty_files: &[EmptyFile],
        references: Vec<Value>,
        limit: usize,
    ) -> Result<Self, Invalid> {
        let (secrets, mut plain): (Vec<_>, Vec<_>) =
            manifests.iter().map(Line::new).partition(|it| it.manifest.is_secret());
        let mut inline = inline_items(&plain).unwrap_or_default();
        if !inline.is_empty() {
            plain.clear();
        }
        // The operator has to know of these, so that it can refuse a prune that one of them may have caused.
        inline.extend(empty_files.iter().map(|file| file.stand_in.as_str().into()));
        let mut sources = Vec::new();
        for (store, lines) in [(Store::ConfigMap, plain), (Store::Secret, secrets)] {
            let named = |(bytes, number)| Source {
                store,
                name: format!("{}{number}", store.name_prefix(bundle)),
                data: BASE64_STANDARD.encode::<Vec<u8>>(bytes),
            };
            sources.extend(compress(&lines, limit)?.into_iter().zip(1..).map(named));
        }
        Ok(Self { inline, sources, references })
    }

    /// Sets both lists even if one is empty, so that any tool replaces what an earlier pack put there.
    pub fn fill(&self, spec: &mut Value) {
        let reference = |source: &Source| {
            let name = json!({"name": source.name, "key": KEY});
            json!({source.store.reference_field(): name, "sha256": source.sha256()})
        };
        spec.set(&["manifests"], self.inline.clone().into());
        spec.set(&["manifestsFrom"], self.sources.iter().map(reference).chain(self.references.clone()).collect());
    }
}

/// One object as one line of JSON.
struct Line<'a> {
    manifest: &'a Manifest,
    text: String,
}

impl<'a> Line<'a> {
    fn new(manifest: &'a Arc<Manifest>) -> Self {
        let text = match &manifest.namespace {
            Some(_) => manifest.whole_value().to_string(),
            None => manifest.body.text().into(),
        };
        Self { manifest, text: json::escape_for_yaml(text) + "\n" }
    }

    /// A merge patch drops nulls, so an object that has any travels as a string. So does one that YAML would alter.
    fn inline_item(&self) -> Value {
        const DEEPEST: usize = 64;
        let is_shallow = json::depth(self.text.as_bytes()) <= DEEPEST;
        let survives = |object: &Value| !json::drop_nulls(&mut object.clone()) && faithful_yaml(object).is_some();
        match json::parse(self.text.as_bytes()) {
            Ok(object) if is_shallow && survives(&object) => object,
            _ => self.text.as_str().into(),
        }
    }
}

fn inline_items(lines: &[Line]) -> Option<Vec<Value>> {
    let items = (size(lines) <= INLINE_LIMIT).then(|| lines.iter().map(Line::inline_item).collect::<Vec<_>>())?;
    (items.iter().map(annotation_size).sum::<usize>() <= INLINE_LIMIT).then_some(items)
}

/// The size of a value as kubectl writes JSON, which spends six bytes on each of `<`, `>` and `&`.
pub fn annotation_size(value: &Value) -> usize {
    let text = json::escape_for_yaml(value.to_string());
    text.len() + 5 * text.matches(['<', '>', '&']).count()
}

fn size(lines: &[Line]) -> usize {
    lines.iter().map(|line| line.text.len()).sum()
}

/// Gzip files that each hold whole objects, in their order.
fn compress(lines: &[Line], limit: usize) -> Result<Vec<Vec<u8>>, Invalid> {
    let Some(first) = lines.first() else { return Ok(Vec::new()) };
    let bytes = gzip(lines).map_err(|error| Invalid::new(format!("cannot compress the manifests: {error}")))?;
    if bytes.len() <= if lines.len() == 1 { limit } else { CLIENT_SIDE_LIMIT } {
        return Ok(vec![bytes]);
    }
    if lines.len() == 1 {
        return Err(too_large(first.manifest, bytes.len()));
    }
    let share = size(lines) / (bytes.len() / CLIENT_SIDE_LIMIT + 1);
    let mut files = Vec::new();
    let mut start = 0;
    let mut filled = 0;
    for (index, line) in lines.iter().enumerate() {
        // The last line never joins a part that started at the first, so every part is smaller than the whole.
        if index > start && (filled >= share || (start == 0 && index + 1 == lines.len())) {
            files.extend(compress(&lines[start..index], limit)?);
            (start, filled) = (index, 0);
        }
        filled += line.text.len();
    }
    files.extend(compress(&lines[start..], limit)?);
    Ok(files)
}

fn gzip(lines: &[Line]) -> std::io::Result<Vec<u8>> {
    let mut header = GzBuilder::new();
    // The bundle shows the file's SHA-256 to people who may not read Secrets. With a salt they cannot test guesses.
    if lines.iter().any(|line| line.manifest.is_secret()) {
        header = header.comment(random_salt()?);
    }
    let mut encoder = header.write(Vec::new(), Compression::default());
    lines.iter().try_for_each(|line| encoder.write_all(line.text.as_bytes()))?;
    encoder.finish()
}

fn too_large(Manifest { gvk, name, origin, .. }: &Manifest, bytes: usize) -> Invalid {
    let problem = if bytes > SERVER_SIDE_LIMIT {
        "no ConfigMap or Secret holds more than 1024 KiB"
    } else {
        "that is too much for plain `kubectl apply`; use `kubectl bundle apply`, or pack and apply with --server-side"
    };
    let size = bytes.div_ceil(1024);
    Invalid::too_large(format!("{} {name} takes {size} KiB compressed, and {problem}", gvk.kind)).at(origin)
}

/// Whether applying a source that was given with its bundle changes what the cluster has.
pub fn would_change(live: &Value, source: &Value) -> bool {
    let has_new = |field| source["metadata"][field].fields().any(|(key, value)| live["metadata"][field][key] != *value);
    ["data", "binaryData"].iter().any(|section| live[section] != source[section])
        || has_new("labels")
        || has_new("annotations")
}
