//! The secret values that one bundle's status, events and log lines are masked with.
//!
//! They come from each content that is loaded and from the bundle's Secrets as the cluster has them, and are stored
//! nowhere. After a restart, two things still show the values of earlier contents: the objects that have not been
//! applied again, and the places of the masks in the stored status.

use std::collections::HashMap;

use super::interface::AppliedBefore;
use crate::{
    api::{BundleStatus, Entry, READY},
    manifest::ObjectId,
    protocol::redact::{Redactor, Secrets},
    util::{
        digest::Digest,
        masking::{MASK, fillings},
        text::one_line,
    },
};

#[derive(Debug, Default)]
pub struct KnownSecrets {
    pub redactor: Redactor,
    pub has_loaded: bool,
    /// What status said of each object at the start, if that had a mask. It goes once the object has said it again.
    masked_before: HashMap<ObjectId, Vec<String>>,
}

impl KnownSecrets {
    pub fn new(stored: &BundleStatus) -> Self {
        let mut masked_before = HashMap::new();
        for entry @ Entry { reason, message, .. } in &stored.objects {
            let message = message.as_deref().unwrap_or_default();
            let mut texts = Vec::new();
            if message.contains(MASK) {
                texts.push(message.to_owned());
            }
            if let Some(reason) = reason.as_deref().filter(|reason| reason.contains(MASK)) {
                texts.push(with_reason(reason, message));
            }
            if !texts.is_empty() {
                masked_before.insert(entry.into(), texts);
            }
        }
        Self { masked_before, ..Self::default() }
    }

    /// What the next load has to know to find earlier values. Only the first one needs to.
    pub fn applied_before(&self, stored: &BundleStatus) -> AppliedBefore {
        if self.has_loaded {
            return AppliedBefore::default();
        }
        let content = |entry: &Entry| Some(entry.digest.as_ref()?.parse::<Digest>().ok()?.content);
        let applied = stored.objects.iter().filter(|entry| entry.uid.is_some());
        AppliedBefore {
            ready_revision: if stored.is(READY) { stored.observed_revision.clone() } else { None },
            objects: applied.map(|entry| (entry.into(), content(entry))).collect(),
        }
    }

    pub fn on_loaded(&mut self, secrets: Secrets) {
        self.redactor.replace(secrets);
        self.has_loaded = true;
    }

    /// A live Secret may have values that no manifest has: ignored, kept on adoption, or filled in by a controller.
    pub fn on_seen(&mut self, live: Vec<(ObjectId, Secrets)>) {
        for (id, secrets) in live {
            self.redactor.set_live(&id, secrets);
        }
    }

    pub fn objects_masked_before(&self) -> impl Iterator<Item = &ObjectId> {
        self.masked_before.keys()
    }

    /// If the object says what it said before the restart, whatever was masked then is masked from now on.
    pub fn recall(&mut self, id: &ObjectId, reason: &str, message: &str) {
        let Some(earlier) = self.masked_before.get(id) else { return };
        let texts = [one_line(message, usize::MAX), one_line(&with_reason(reason, message), usize::MAX)];
        let mut values = Vec::new();
        for masked in earlier {
            let uncut = masked.strip_suffix('…');
            let fill = |text| fillings(uncut.unwrap_or(masked), uncut.is_some(), text);
            values.extend(texts.iter().map(String::as_str).find_map(fill).unwrap_or_default());
        }
        // Until an object has been looked at again, what it says may itself come from the stored status.
        values.retain(|value| *value != MASK);
        if !values.is_empty() {
            self.masked_before.remove(id);
        }
        values.retain(|value| self.redactor.mask_about(id, value) != MASK);
        if !values.is_empty() {
            self.redactor.add(Secrets::found_in(id, &values));
        }
    }
}

fn with_reason(reason: &str, message: &str) -> String {
    format!("reason {reason}, message {message}").trim_end().into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::testing::config_map_id;

    #[test]
    fn what_status_had_masked_stays_masked_after_a_restart() {
        let rows = [
            (["Down", "password *** was refused"], ["Down", "password  old-one was\nrefused"], "***, Down"),
            (["Down", "password *** was re…"], ["Other", "password old-one was refused twice"], "***, Down"),
            (["***", "it is refused"], ["old-one", "it is refused"], "***, Down"),
            (["***", "it is refused"], ["Down", "old-one is something else"], "old-one, Down"),
        ];
        for ([stored_reason, stored_message], [reason, message], expected) in rows {
            let id = config_map_id("a");
            let entry = Entry {
                api_version: "v1".into(),
                kind: "ConfigMap".into(),
                namespace: Some("shop".into()),
                name: "a".into(),
                reason: Some(stored_reason.into()),
                message: Some(stored_message.into()),
                ..Entry::default()
            };
            let mut known = KnownSecrets::new(&BundleStatus { objects: vec![entry], ..BundleStatus::default() });
            known.recall(&id, "Applying", "");
            known.recall(&id, stored_reason, stored_message);
            known.recall(&id, reason, message);
            assert_eq!(known.redactor.mask("old-one, Down"), expected, "{stored_message}");
        }
    }
}
