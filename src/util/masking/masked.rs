//! Text that may leave the process.

use std::fmt;

use derive_more::{Debug, Deref, Display, From, Into};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    names::PublicNames,
    secret_set::{SecretSet, find},
};
use crate::util::{json::edit_scalars, text::one_line};

pub const MASK: &str = "***";

// Status, events and the plugin's printer take only this type, so text that has not been masked cannot reach them.
// It comes from masking, from a literal, or from a stored status. A doc comment here would end up in the CRD.
#[derive(
    Clone,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Deserialize,
    Serialize,
    JsonSchema,
    Debug,
    Deref,
    Display,
    From,
    Into,
)]
#[debug("{_0:?}")]
#[deref(forward)]
#[from(&'static str)]
#[serde(transparent)]
#[schemars(inline)]
pub struct Masked(String);

/// What can go into a message as it is, because it cannot hold a secret value.
pub trait Public: fmt::Display {}

impl Public for Masked {}
impl Public for &'static str {}
impl Public for usize {}

impl Masked {
    /// Puts `MASK` in the place of each value of these sets.
    pub fn new(text: &str, secrets: &[&SecretSet]) -> Self {
        Self::sparing(text, secrets, &PublicNames::default())
    }

    /// The same, except where a value stands inside one of the names.
    pub fn sparing(text: &str, secrets: &[&SecretSet], names: &PublicNames) -> Self {
        let mut masked = String::new();
        let mut copied = 0;
        for range in find(text, secrets, names) {
            masked.extend([&text[copied..range.start], MASK]);
            copied = range.end;
        }
        Self(masked + &text[copied..])
    }

    /// Masks each string of the data before it is rendered, so that a mask cannot break the syntax.
    pub fn of_data(
        data: &Value,
        secrets: &[&SecretSet],
        names: &PublicNames,
        render: impl FnOnce(&Value) -> String,
    ) -> Self {
        let mut data = data.clone();
        edit_scalars(&mut data, &|scalar| {
            if let Value::String(text) = scalar {
                *text = Self::sparing(text, secrets, names).0;
            }
        });
        Self(render(&data))
    }

    /// Our own words, with the next of `parts` in the place of each `{}`.
    pub fn format(words: &'static str, parts: &[&dyn Public]) -> Self {
        let mut between = words.split("{}");
        let mut text = between.next().unwrap_or_default().to_owned();
        for (part, words) in parts.iter().zip(between) {
            text += &format!("{part}{words}");
        }
        Self(text)
    }

    /// "a, b and 3 more".
    pub fn some_of(items: &[impl Public], most: usize) -> Self {
        Self(crate::util::text::some_of(items.iter(), most))
    }

    /// One line of at most `max_bytes`, with no control characters.
    pub fn one_line(&self, max_bytes: usize) -> Self {
        Self(one_line(&self.0, max_bytes))
    }

    pub fn to_lowercase(&self) -> Self {
        Self(self.0.to_lowercase())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl PartialEq<str> for Masked {
    fn eq(&self, other: &str) -> bool {
        self.0 == other
    }
}

impl PartialEq<&str> for Masked {
    fn eq(&self, other: &&str) -> bool {
        self.0 == *other
    }
}
