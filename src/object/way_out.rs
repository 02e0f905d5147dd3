//! The one command that ends a removal which is stuck. Status and the plugin both give it.

use std::fmt;

use super::live::{HELD_BY_FINALIZER, WAITS_FOR_PODS};
use crate::{
    api::{self, BundleKey, Entry, ManifestBundle, Reason, State, marks::PAUSED_ANNOTATION},
    manifest::{ADMISSION_GROUP, ObjectId},
};

/// A kubectl command, and when it is the right one.
pub struct WayOut {
    pub when: &'static str,
    pub words: Vec<String>,
}

impl WayOut {
    /// `None` means that the entry holds nothing up, or gets on by itself.
    pub fn of(bundle: &ManifestBundle, entry: &Entry) -> Option<Self> {
        if entry.state != State::Deleting {
            let is_stuck_hook = bundle.is_deleting() && !entry.state.is_done();
            let when = "`kubectl bundle reconcile` runs a failed hook again; to go on without the delete hooks";
            return is_stuck_hook.then(|| Self { when, ..Self::without_hooks(&bundle.key()) });
        }
        let id = ObjectId::from(entry);
        let message = entry.message.as_deref().unwrap_or_default();
        if let Some(configuration) = named_configuration(entry) {
            return Some(Self::new("if its backend is gone for good", "delete", &configuration, &[]));
        }
        match entry.known_reason()? {
            Reason::Terminating if message.starts_with(HELD_BY_FINALIZER) => {
                Some(Self::patch("if nothing is going to remove that", &id, r#"{"metadata":{"finalizers":null}}"#))
            }
            Reason::Paused if message.starts_with("it is paused") => {
                Some(Self::new("to end the pause", "annotate", &id, &[&format!("{PAUSED_ANNOTATION}-")]))
            }
            Reason::Forbidden
            | Reason::Rejected
            | Reason::WebhookUnavailable
            | Reason::KindNotServed
            | Reason::Terminating
            | Reason::Paused
                if bundle.is_deleting() && message != WAITS_FOR_PODS =>
            {
                let patch = r#"{"spec":{"deletionPolicy":"Orphan"}}"#;
                Some(Self::patch("to leave what remains in the cluster", &id_of(&bundle.key()), patch))
            }
            _ => None,
        }
    }

    pub fn without_hooks(bundle: &BundleKey) -> Self {
        Self::patch("to go on without the delete hooks", &id_of(bundle), r#"{"spec":{"hooks":"Ignore"}}"#)
    }

    fn patch(when: &'static str, id: &ObjectId, patch: &str) -> Self {
        Self::new(when, "patch", id, &["--type=merge", "-p", patch])
    }

    fn new(when: &'static str, verb: &str, id: &ObjectId, flags: &[&str]) -> Self {
        let resource = id.to_argument();
        let namespace = id.namespace().into_iter().flat_map(|namespace| ["-n", namespace]);
        let words = [verb, &resource].into_iter().chain(namespace).chain(flags.iter().copied());
        Self { when, words: words.map(String::from).collect() }
    }
}

impl fmt::Display for WayOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let command = shlex::try_join(self.words.iter().map(String::as_str)).unwrap_or_default();
        write!(f, "{}: kubectl {command}", self.when)
    }
}

fn id_of(bundle: &BundleKey) -> ObjectId {
    ObjectId::new(api::GROUP, api::KIND, &bundle.namespace, &bundle.name)
}

/// An entry waits for a configuration, and not just for a webhook, if the operator has found out which that is in.
fn named_configuration(entry: &Entry) -> Option<ObjectId> {
    let (kind, name) = entry.waiting_for.as_ref()?.split_once(' ')?;
    Some(ObjectId::new(ADMISSION_GROUP, kind, "", name)).filter(|id| id.is_webhook_configuration())
}
