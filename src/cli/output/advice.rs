//! The next thing to try.

use super::clue::Clue;
use crate::{
    api::{BundleKey, BundleState, Entry, ManifestBundle, NamedValue, Reason, State, marks::PAUSED_ANNOTATION},
    manifest::ObjectId,
    object::way_out::WayOut,
    util::text::between,
};

#[derive(Debug, PartialEq, Eq, serde::Serialize)]
#[serde(untagged)]
pub enum Advice {
    /// Safe to paste into a shell.
    Run(String),
    Do(String),
}

pub struct Adviser<'a> {
    pub bundle: &'a ManifestBundle,
    /// The flags that chose the cluster, so that a pasted command goes to the same one.
    pub cluster_flags: &'a [String],
    /// What to do about the mistake behind a refusal, if one has been found.
    pub mistake: Option<&'a str>,
    pub clues: &'a [Clue],
}

impl Adviser<'_> {
    /// For a bundle whose entries do not tell why it is not Ready.
    pub fn about_bundle(&self) -> Option<Advice> {
        let key = self.bundle.key();
        match BundleState::of(self.bundle) {
            BundleState::Unobserved => return act("check that the operator is running"),
            BundleState::Suspended => return self.plugin("resume", &key),
            BundleState::Invalid => return act("correct the manifests; `kubectl bundle plan` checks them offline"),
            _ => {}
        }
        let ready = self.bundle.ready_condition()?;
        // Its message has the command.
        if self.bundle.is_deleting() {
            return None;
        }
        match ready.reason.parse().ok()? {
            Reason::SourceUnavailable => self.about_what_is_missing(&ready.message),
            Reason::Forbidden => self.grant(),
            Reason::WaitingForDependency => self.dependency(&ready.message),
            _ => None,
        }
    }

    /// Those about this entry, or without one those about the bundle.
    pub fn clues_about(&self, entry: Option<&Entry>) -> Vec<&Clue> {
        self.clues.iter().filter(|clue| clue.about == entry.map(ObjectId::from)).collect()
    }

    pub fn about(&self, entry: &Entry) -> Option<Advice> {
        let id = ObjectId::from(entry);
        let message = entry.message.as_deref().unwrap_or_default();
        if let Some(way_out) = WayOut::of(self.bundle, entry).filter(|_| is_stuck(entry)) {
            return self.way_out(&way_out);
        }
        match entry.known_reason() {
            Some(Reason::Applying | Reason::AwaitingHandover | Reason::Removing | Reason::Retrying) => None,
            Some(Reason::Suspended | Reason::SourceUnavailable) => self.about_bundle(),
            Some(Reason::WaitingForDependency) => self.dependency(message),
            Some(Reason::WebhookUnavailable) => {
                match between(message, "Service ", " ").and_then(|name| name.split_once('/')) {
                    Some((namespace, name)) => self.kubectl(&["describe", &format!("service/{name}")], Some(namespace)),
                    None => act("check the server behind the webhook"),
                }
            }
            Some(Reason::KindNotServed) => {
                act(format!("install what serves {}, or add it to the bundle", entry.api_version))
            }
            Some(Reason::WaitingForObject) => match entry.waiting_for.as_deref()?.strip_prefix("Namespace ") {
                Some(name) if message.contains("does not exist") => self.kubectl(&["create", "namespace", name], None),
                _ => None,
            },
            Some(Reason::Forbidden) => self.grant(),
            Some(Reason::Rejected) => act("correct the manifest, and apply again"),
            // The operator's message already says what to do.
            Some(Reason::Immutable) => None,
            Some(Reason::OwnedByOther) => act("take the object out of one bundle, or give it the same content in both"),
            Some(Reason::FieldConflict) => {
                act("list the field under ignoreFields in an override, or stop the other writer")
            }
            Some(Reason::Drifted) if entry.is_left_alone() => self.plugin("diff", &self.bundle.key()),
            Some(Reason::Paused) if entry.is_left_alone() => {
                self.kubectl(&["annotate", &id.to_argument(), &format!("{PAUSED_ANNOTATION}-")], id.namespace())
            }
            // The upgrade has not started, so the version that is running may still need the object.
            Some(Reason::PruneHeld) if self.bundle.status.as_ref().is_some_and(|it| it.awaits_preflight) => None,
            Some(Reason::PruneHeld) => self.plugin("prune", &self.bundle.key()),
            _ if id.is_job() && entry.state == State::Failed => {
                self.kubectl(&["logs", &id.to_argument()], id.namespace())
            }
            _ => self.kubectl(&["describe", &id.to_argument()], id.namespace()),
        }
    }

    fn about_what_is_missing(&self, message: &str) -> Option<Advice> {
        let is_missing = |value: &&NamedValue| {
            value.holder().is_some_and(|(kind, it)| {
                let elsewhere = format!("{kind} {}/{} ", it.namespace.unwrap_or_default(), it.name);
                message.starts_with(&format!("{kind} {} ", it.name)) || message.starts_with(&elsewhere)
            })
        };
        match self.bundle.spec.values.iter().find(is_missing) {
            Some(value) => act(format!("create what is missing, or give the value with --value {}=…", value.name)),
            None => act("create what is missing, or apply the bundle again together with its sources"),
        }
    }

    /// Such a command gives something up, so the line says when it is the right one.
    fn way_out(&self, WayOut { when, words }: &WayOut) -> Option<Advice> {
        let Advice::Run(command) = self.kubectl(&Vec::from_iter(words.iter().map(String::as_str)), None)? else {
            return None;
        };
        Some(Advice::Run(format!("{command} # {when}")))
    }

    fn grant(&self) -> Option<Advice> {
        let namespace = self.bundle.key().namespace;
        match &self.bundle.spec.service_account_name {
            _ if self.mistake.is_some() => self.mistake.and_then(act),
            Some(account) => act(format!("grant ServiceAccount {namespace}/{account} the right that is named")),
            None => act("give the bundle a ServiceAccount with that right, with --service-account"),
        }
    }

    fn dependency(&self, text: &str) -> Option<Advice> {
        let is_named = |key: &BundleKey| text.split([' ', ',', ':']).any(|word| word == key.to_string());
        self.plugin("status", &self.bundle.dependencies().into_iter().find(is_named)?)
    }

    fn plugin(&self, verb: &str, bundle: &BundleKey) -> Option<Advice> {
        self.kubectl(&["bundle", verb, &bundle.name], Some(&bundle.namespace))
    }

    fn kubectl(&self, words: &[&str], namespace: Option<&str>) -> Option<Advice> {
        // kubectl would take such a name for a flag.
        if words.iter().any(|word| word.starts_with('-')) {
            return None;
        }
        let flags = namespace.into_iter().flat_map(|namespace| ["-n", namespace]);
        let words = words.iter().copied().chain(flags).chain(self.cluster_flags.iter().map(String::as_str));
        Some(Advice::Run(format!("kubectl {}", shlex::try_join(words).ok()?)))
    }
}

/// A hook that is running is better looked at than given up.
fn is_stuck(entry: &Entry) -> bool {
    matches!(entry.state, State::Deleting | State::Failed) && entry.known_reason() != Some(Reason::Paused)
}

fn act(text: impl Into<String>) -> Option<Advice> {
    Some(Advice::Do(text.into()))
}
