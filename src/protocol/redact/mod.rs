//! Keeps a bundle's secret values out of text: the API server's errors, webhooks' denials, conditions, our own errors.

mod earlier;
mod secrets;
mod settings;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;

pub use earlier::earlier_values;
pub use secrets::{Secrets, is_public_field};
use serde_json::Value;

use super::failure::{Class, Failure};
use crate::{
    manifest::ObjectId,
    util::masking::{MASK, Masked, SecretSet},
};

/// The values of the last content are always kept. Those from before it are kept for as long as they fit in this.
const MAX_OLDER_BYTES: usize = 128 << 10;

/// Masks the values that a bundle has, and those that it has had, since an object may go on quoting an old password.
#[derive(Debug, Default)]
pub struct Redactor {
    current: Secrets,
    /// What each earlier content had and the next one did not, the latest first.
    retired: VecDeque<Secrets>,
}

impl Redactor {
    pub fn of(secrets: Secrets) -> Self {
        let mut redactor = Self::default();
        redactor.replace(secrets);
        redactor
    }

    /// The bundle has new content.
    pub fn replace(&mut self, secrets: Secrets) {
        let mut last = std::mem::replace(&mut self.current, secrets);
        last.remove(&self.current);
        if !last.is_empty() {
            self.retired.push_front(last);
        }
        while self.retired.iter().skip(1).map(Secrets::bytes).sum::<usize>() > MAX_OLDER_BYTES {
            self.retired.pop_back();
        }
        self.spare_names();
    }

    /// More values of the same content have come to light.
    pub fn add(&mut self, secrets: Secrets) {
        self.current.add(secrets);
        self.spare_names();
    }

    /// The inventory shows the objects' names to anyone. Masking one would hide nothing, and would tell that a Secret
    /// has that value.
    fn spare_names(&mut self) {
        let names = self.current.take_names();
        for secrets in self.retired.iter_mut().chain([&mut self.current]) {
            secrets.spare(&names);
        }
    }

    /// The memory that the values of earlier contents take.
    pub fn retired_bytes(&self) -> usize {
        self.retired.iter().map(Secrets::bytes).sum()
    }

    pub fn mask(&self, text: &str) -> Masked {
        Masked::new(text, &self.sets(None))
    }

    /// Also masks those values of the object `id` that are too short to look for in every text.
    pub fn mask_about(&self, id: &ObjectId, text: &str) -> Masked {
        Masked::new(text, &self.sets(Some(id)))
    }

    /// This is for manifests, whose own secret values are masked by their place. An ordinary word that a Secret also has
    /// stays, because a mask in a well-known manifest would give the word away.
    pub fn mask_copies(&self, text: &str) -> Masked {
        Masked::new(text, &self.sets_for_manifests())
    }

    pub fn mask_copies_in(&self, data: &Value, render: impl FnOnce(&Value) -> String) -> Masked {
        Masked::of_data(data, &self.sets_for_manifests(), render)
    }

    /// A failure of a request about `id`, as it may be shown.
    pub fn describe(&self, id: &ObjectId, failure: &Failure) -> Masked {
        if let Some(summary) = failure.summary() {
            return self.mask_about(id, &summary);
        }
        let is_sensitive = id.is_secret() || self.all().any(|secrets| secrets.short_values_of(id).is_some());
        // The server prints what it refuses in Go's notation, which no search would match.
        let quoted =
            [", got ", "Invalid value: ", "Unsupported value: ", "Duplicate value: ", "duplicate entries for key"];
        let cut = quoted.iter().filter_map(|start| Some(failure.message.find(start)? + start.len())).min();
        match cut {
            Some(end) if is_sensitive && failure.class == Class::Rejected => {
                self.mask_about(id, &format!("{}{MASK}", &failure.message[..end]))
            }
            _ => self.mask_about(id, &failure.message),
        }
    }

    /// A webhook is also shown the values that a Secret has now, which no manifest need hold any more.
    pub fn mask_live_values(id: &ObjectId, live: &Value, failure: Failure) -> Failure {
        if !id.is_secret() {
            return failure;
        }
        Failure { message: Self::mask_values_of(id, [live].into_iter(), &failure.message), ..failure }
    }

    /// Masks the values that these versions of one Secret have. The result has yet to be masked for the whole bundle.
    pub fn mask_values_of<'a>(id: &ObjectId, versions: impl Iterator<Item = &'a Value>, text: &str) -> String {
        let mut secrets = Secrets::default();
        for version in versions {
            secrets.add(Secrets::of_secret(id, version));
        }
        Self::of(secrets).mask_about(id, text).into()
    }

    fn all(&self) -> impl Iterator<Item = &Secrets> {
        [&self.current].into_iter().chain(&self.retired)
    }

    fn sets_for_manifests(&self) -> Vec<&SecretSet> {
        self.all().map(Secrets::in_manifests).collect()
    }

    fn sets(&self, about: Option<&ObjectId>) -> Vec<&SecretSet> {
        let short = self.all().filter_map(|secrets| secrets.short_values_of(about?));
        self.all().map(Secrets::in_any_text).chain(short).collect()
    }
}
