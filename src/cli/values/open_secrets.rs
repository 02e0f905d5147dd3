//! The values that a spec has in the open although they end up in a Secret. They are not to be printed either.

use serde_json::Value;

use super::reach::{AsSecret, Survey, has_secrets, literals};
use crate::{
    api::ManifestBundle, cli::output::masking::PlacedValue, content::Content, tailor::Values, util::json::text_of,
};

/// Each has its name.
#[derive(Default)]
pub struct OpenSecrets(Vec<(String, PlacedValue)>);

impl OpenSecrets {
    /// `bundle` and `values` are those of `spec`, and `content` is not tailored.
    pub fn find(spec: &Value, content: &Content, bundle: &ManifestBundle, values: &Values) -> Self {
        if literals(spec).next().is_none() || !has_secrets(content) {
            return Self::default();
        }
        let Ok(survey) = Survey::new(content, bundle, values) else { return Self::all(spec) };
        let mut found = Vec::new();
        for (name, value) in literals(spec).filter(|(name, value)| survey.may_be_in_a_secret(name, value)) {
            let reach = survey.reach(name, value);
            if reach.is_in_a_secret && reach.as_secret != AsSecret::IsPublic {
                found.push((name.into(), PlacedValue { text: text_of(value), holders: reach.holders }));
            }
        }
        Self(found)
    }

    /// For a spec whose manifests cannot be read.
    pub fn all(spec: &Value) -> Self {
        let anywhere = |value| PlacedValue { text: text_of(value), holders: None };
        Self(literals(spec).map(|(name, value)| (name.into(), anywhere(value))).collect())
    }

    pub fn extend(&mut self, more: Self) {
        self.0.extend(more.0);
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(other, _)| other == name)
    }

    pub fn to_mask(&self) -> Vec<PlacedValue> {
        self.0.iter().map(|(_, value)| value.clone()).collect()
    }
}
