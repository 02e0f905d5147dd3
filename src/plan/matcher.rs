//! Which objects a `Target` means.

use wildmatch::WildMatchPattern;

use crate::{api::Target, manifest::ObjectId};

/// NUL cannot be in a name, so it stands in for the single-character wildcard that we do not offer.
type Pattern = WildMatchPattern<'*', '\0'>;

/// A compiled `Target`.
#[derive(Debug)]
pub struct Matcher {
    fields: [Option<Pattern>; 4],
}

impl Matcher {
    pub fn new(target: &Target) -> Self {
        let exact = |field: &Option<String>| field.as_deref().map(Pattern::new);
        let kind = target.kind.as_deref().map(Pattern::new_case_insensitive);
        Self { fields: [exact(&target.name), kind, exact(&target.namespace), exact(&target.group)] }
    }

    /// Like kubectl, it takes a kind in any letter case.
    pub fn matches(&self, id: &ObjectId) -> bool {
        let mut pairs = self.fields.iter().zip([&id.name, &id.kind, &id.namespace, &id.group]);
        pairs.all(|(pattern, text)| pattern.as_ref().is_none_or(|pattern| pattern.matches(text)))
    }
}
