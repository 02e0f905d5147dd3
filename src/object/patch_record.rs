//! What a bundle's patch has changed in an object. It is an annotation on the object, so that it lands in the same
//! request as the change, and goes when the object does.
//!
//! An undo writes what the record says, with the bundle's rights. Whoever can write the object can write the annotation
//! too, so it has a seal that only those who can read the bundle can make.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    api::{BundleKey, marks},
    manifest::{MAX_DEPTH, ObjectId},
    util::{
        digest::{Hash, Hasher},
        json::Lenient,
    },
};

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct PatchRecord {
    pub bundle: BundleKey,
    /// It grows whenever the fields change.
    pub serial: u64,
    pub fields: Vec<PatchedField>,
    /// What its seal is made with. See `sealing_key`.
    #[serde(skip)]
    pub key: String,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct PatchedField {
    pub path: Vec<String>,
    /// Null if it was absent.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub earlier: Value,
    /// It grows whenever a bundle learns of another earlier value, so that the latest of several records is believed.
    #[serde(default)]
    pub edition: u32,
    /// How many of the maps on its path were there without any patch.
    pub maps: usize,
    /// The entries of `managedFields` that had it, cut down to this field.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub owners: Vec<Value>,
    /// The same as the patch has left them. Others keep the items of a list that it does not change.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sharers: Vec<Value>,
    /// A hash of our value as the server has stored it. Without one, it has been put back and only lacks its owners.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ours: Option<String>,
}

pub fn at<'a>(object: &'a Value, path: &[String]) -> &'a Value {
    path.iter().fold(object, |value, step| &value[step])
}

pub fn hash_at(object: &Value, path: &[String]) -> String {
    Hash::of(&[at(object, path).to_string().as_bytes()]).to_string()
}

/// With the object in it, a record cannot be copied to another one.
pub fn sealing_key(patch_key: &str, id: &ObjectId) -> String {
    format!("{patch_key} {} {id}", id.group)
}

pub fn annotations(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object["metadata"]["annotations"].fields().filter(|(name, _)| name.starts_with(marks::PATCH_PREFIX))
}

fn seal(json: &str, key: &str) -> String {
    Hash::of(&[json.as_bytes()]).salted(Some(key)).to_string()
}

impl PatchRecord {
    /// The records that `key_of` has the key for. With an empty key, any seal passes.
    pub fn all(object: &Value, key_of: impl Fn(&BundleKey) -> Option<String>) -> impl Iterator<Item = Self> {
        annotations(object).filter_map(move |(name, text)| {
            let (found_seal, json) = text.text().split_once(' ')?;
            let record: Self = serde_json::from_str(json).ok()?;
            let key = key_of(&record.bundle).filter(|key| key.is_empty() || seal(json, key) == found_seal)?;
            (*name == marks::patch_annotation(&record.bundle) && record.is_sound()).then_some(Self { key, ..record })
        })
    }

    /// A tenant can seal anything. If no field is inside another, going through all costs no more than the object.
    fn is_sound(&self) -> bool {
        let mut paths: Vec<_> = self.fields.iter().filter(|it| it.ours.is_some()).map(|it| &it.path).collect();
        paths.sort();
        self.fields.iter().all(|field| (1..=MAX_DEPTH).contains(&field.path.len()))
            && paths.windows(2).all(|pair| !pair[1].starts_with(pair[0]))
    }

    /// Puts the record into a merge patch. One with no fields is removed.
    pub fn add_to(&self, patch: &mut Value) {
        let json = json!(self).to_string();
        let text = (!self.fields.is_empty()).then(|| format!("{} {json}", seal(&json, &self.key)));
        patch.set(&["metadata", "annotations", &marks::patch_annotation(&self.bundle)], text.into());
    }

    pub fn with_fields(&self, fields: Vec<PatchedField>) -> Self {
        Self { serial: self.serial.saturating_add((fields != self.fields).into()), fields, ..self.clone() }
    }

    /// It changes when the record or one of its fields does.
    pub fn fingerprint(&self, object: &Value) -> Hash {
        let mut hasher = Hasher::default();
        hasher.add(&self.serial.to_le_bytes());
        for field in &self.fields {
            let is_held = field.is_held_in(object);
            hasher.add(json!([field.path, field.ours, is_held]).to_string().as_bytes());
        }
        hasher.finish()
    }
}

impl PatchedField {
    /// Whether it still has our value.
    pub fn is_held_in(&self, object: &Value) -> bool {
        self.ours.as_ref().is_some_and(|ours| *ours == hash_at(object, &self.path))
    }

    /// Gives it its earlier value, and removes the maps that only patches have needed, once they are empty.
    pub fn put_back(&self, object: &mut Value) {
        if !self.earlier.is_null() {
            return object.set(&Vec::from_iter(self.path.iter().map(String::as_str)), self.earlier.clone());
        }
        for length in (self.maps.saturating_add(1).min(self.path.len())..=self.path.len()).rev() {
            let (parent, key) = (&self.path[..length - 1], &self.path[length - 1]);
            let Some(parent) = parent.iter().try_fold(&mut *object, |value, step| value.get_mut(step)) else {
                continue;
            };
            if length == self.path.len() || parent[key] == json!({}) {
                parent.remove_key(key);
            }
        }
    }
}
