//! Which parts of a bundle's content are secret, and in which texts each is looked for.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;

use super::{parts::secret_parts, settings::passwords_in};
use crate::{
    manifest::{Manifest, ObjectId, SecretValue},
    util::{
        digest::Hash,
        json::{Lenient, scalars, text_of},
        masking::{DISTINCTIVE_BYTES, SecretSet, SecretSetBuilder, significant_bytes},
    },
};

/// Most values of a manifest are ordinary words, even if it is kept in a Secret.
const SHORTEST_OF_A_SECRET_SOURCE: usize = DISTINCTIVE_BYTES;
/// This is a PIN. Anything shorter is more often a count or a flag.
const SHORTEST_OF_A_SECRET: usize = 4;
/// A longer value is a document or a key, and not a URL, an image or a list.
const LONGEST_WITH_PARTS: usize = 512;

/// Anything shorter is in a manifest by chance more often than it has been copied there.
const SHORTEST_COPY: usize = 8;
const LONGEST_COPY: usize = 4096;

/// The secret values of one content. Each is held once, however many objects have it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Secrets {
    pub(super) in_any_text: SecretSet,
    /// The passwords and tokens among them, which a chart may also have written into a manifest that is not secret.
    pub(super) in_manifests: SecretSet,
    /// Each object that holds a secret value has an entry, with its values that are too short for `in_any_text`.
    short: HashMap<String, SecretSet>,
    /// The words that identify the objects. `Redactor` takes them, and masks nothing inside them.
    names: Vec<String>,
}

impl Secrets {
    /// `values` are those that the spec takes from Secrets, whether or not a manifest has them. `names` are public,
    /// as those of the manifests are.
    pub fn of<'a>(
        manifests: impl IntoIterator<Item = &'a Manifest>,
        values: impl IntoIterator<Item = Arc<SecretValue>>,
        names: &[&'a str],
    ) -> Self {
        let mut collector = Collector::default();
        let mut values = BTreeSet::from_iter(values);
        let mut names = BTreeSet::from_iter(names.iter().copied());
        for manifest in manifests {
            let Manifest { gvk, name, namespace, secret_values, .. } = manifest;
            names.extend([&*gvk.api_version, &gvk.kind, name].into_iter().chain(namespace.as_deref()));
            values.extend(secret_values.iter().cloned());
            let owner = key(&gvk.kind, name);
            if manifest.is_secret() {
                collector.add_secret(&owner, &manifest.value());
            } else if manifest.is_sensitive() {
                collector.add_from_a_secret_source(&owner, &manifest.value());
            } else if !secret_values.is_empty() {
                collector.short.entry(owner).or_default();
            }
        }
        // One that has not been read stands for itself, and its name is no secret.
        for value in values.iter().filter(|value| value.is_read()) {
            collector.add_value(value.text.as_bytes());
        }
        Self { names: names.into_iter().map(String::from).collect(), ..collector.finish() }
    }

    /// The values of a Secret as the cluster has it.
    pub fn of_secret(id: &ObjectId, secret: &Value) -> Self {
        let mut collector = Collector::default();
        collector.add_secret(&key(&id.kind, &id.name), secret);
        collector.finish()
    }

    /// Values that an object has held or quoted.
    pub fn found_in(id: &ObjectId, values: &[impl AsRef<str>]) -> Self {
        let mut collector = Collector::default();
        for value in values {
            collector.add_of(&key(&id.kind, &id.name), value.as_ref().as_bytes());
        }
        collector.finish()
    }

    pub fn add(&mut self, other: Self) {
        self.in_any_text.add(&other.in_any_text);
        self.in_manifests.add(&other.in_manifests);
        for (owner, values) in other.short {
            self.short.entry(owner).or_default().add(&values);
        }
        self.names.extend(other.names);
    }

    /// About how much memory it takes.
    pub fn bytes(&self) -> usize {
        let of_object =
            |(owner, values): (&String, &SecretSet)| size_of::<(String, SecretSet)>() + owner.len() + values.bytes();
        self.in_any_text.bytes() + self.in_manifests.bytes() + self.short.iter().map(of_object).sum::<usize>()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.in_any_text.is_empty() && self.short.is_empty()
    }

    pub(super) fn remove(&mut self, other: &Self) {
        self.in_any_text.remove(&other.in_any_text);
        self.in_manifests.remove(&other.in_manifests);
        self.short.retain(|owner, values| {
            let Some(others) = other.short.get(owner) else { return true };
            values.remove(others);
            !values.is_empty()
        });
        self.short.shrink_to_fit();
    }

    pub(super) fn without(&self, other: &Self) -> Self {
        let mut rest = self.clone();
        rest.remove(other);
        rest
    }

    pub(super) fn take_names(&mut self) -> Vec<String> {
        std::mem::take(&mut self.names)
    }

    /// `None` means that the object holds no secret value at all.
    pub(super) fn short_values_of(&self, id: &ObjectId) -> Option<&SecretSet> {
        self.short.get(&key(&id.kind, &id.name))
    }
}

/// It lacks the namespace, which is not settled until there is a plan.
fn key(kind: &str, name: &str) -> String {
    format!("{kind} {name}")
}

#[derive(Default)]
struct Collector {
    /// Many objects may have one large value, which is taken apart only once.
    seen: HashSet<Hash>,
    in_any_text: SecretSetBuilder,
    in_manifests: SecretSetBuilder,
    short: HashMap<String, SecretSetBuilder>,
}

impl Collector {
    fn add_secret(&mut self, owner: &str, secret: &Value) {
        self.short.entry(owner.into()).or_default();
        for text in values_of(secret) {
            let decoded = BASE64_STANDARD.decode(&text).ok();
            let is_encoded = secret["stringData"].is_null();
            if decoded.as_ref().is_none_or(|it| !is_encoded || significant_bytes(it) < DISTINCTIVE_BYTES) {
                self.add_of(owner, text.as_bytes());
            }
            if let Some(decoded) = decoded {
                self.add_of(owner, &decoded);
            }
        }
    }

    fn add_from_a_secret_source(&mut self, owner: &str, object: &Value) {
        self.short.entry(owner.into()).or_default();
        for text in values_of(object) {
            if significant_bytes(text.as_bytes()) < SHORTEST_OF_A_SECRET_SOURCE {
                self.short.entry(owner.into()).or_default().add(text.as_bytes());
            } else {
                self.add_with_lines(text.as_bytes());
            }
        }
    }

    fn add_of(&mut self, owner: &str, value: &[u8]) {
        if significant_bytes(value) < SHORTEST_OF_A_SECRET {
            self.short.entry(owner.into()).or_default().add(value);
        } else {
            self.add_value(value);
        }
    }

    /// A message may quote just the password of a URL, the name of an image, or one item of a list.
    fn add_value(&mut self, value: &[u8]) {
        self.add_with_lines(value);
        self.add_distinctive(passwords_in(str::from_utf8(value).unwrap_or_default()).map(str::as_bytes));
        if significant_bytes(value) < DISTINCTIVE_BYTES {
            // It is too short for the search to notice it in base64.
            self.in_any_text.add(BASE64_STANDARD.encode(value).as_bytes());
        }
        if value.len() <= LONGEST_WITH_PARTS && !value.trim_ascii().iter().any(|byte| b"\n\"".contains(byte)) {
            self.add_distinctive(secret_parts(value).into_iter());
        }
        if (SHORTEST_COPY..=LONGEST_COPY).contains(&significant_bytes(value)) && !value.trim_ascii().contains(&b'\n') {
            self.in_manifests.add(value);
        }
    }

    fn add_with_lines(&mut self, value: &[u8]) {
        if self.seen.insert(Hash::of(&[value])) {
            self.in_any_text.add(value);
            if value.contains(&b'\n') {
                self.add_distinctive(value.split(|&byte| byte == b'\n'));
            }
        }
    }

    fn add_distinctive<'a>(&mut self, parts: impl Iterator<Item = &'a [u8]>) {
        for part in parts.filter(|part| significant_bytes(part) >= DISTINCTIVE_BYTES) {
            self.in_any_text.add(part);
        }
    }

    fn finish(self) -> Secrets {
        let short = self.short.into_iter().map(|(owner, values)| (owner, values.finish())).collect();
        Secrets {
            in_any_text: self.in_any_text.finish(),
            in_manifests: self.in_manifests.finish(),
            short,
            names: Vec::new(),
        }
    }
}

/// Whether a value is too long to be in a manifest by chance.
pub fn may_be_copied(value: &str) -> bool {
    significant_bytes(value.as_bytes()) >= SHORTEST_COPY
}

/// Whether a top-level field only says what an object is, even if the object is secret.
pub fn is_public_field(field: &str) -> bool {
    matches!(field, "apiVersion" | "kind" | "metadata" | "type" | "immutable")
}

fn values_of(object: &Value) -> Vec<String> {
    let secret_fields = object.fields().filter(|(name, _)| !is_public_field(name));
    secret_fields.flat_map(|(_, field)| scalars(field)).filter(|it| !it.is_boolean()).map(text_of).collect()
}
