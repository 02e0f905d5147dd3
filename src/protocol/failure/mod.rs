//! A request that did not succeed, and what to wait for before the next try.

mod class;

use std::fmt;

use serde_json::Value;

pub use self::class::{Class, NO_ENDPOINTS, ServiceName, Webhook};
use self::class::{classify, outage_cause};
use crate::{
    api::Reason,
    util::{
        json::{self, Lenient},
        text::{bounded, some_of},
    },
};

pub const TOO_LARGE: u16 = 413;
const MAX_MESSAGE_BYTES: usize = 64 << 10;

/// A request that did not succeed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub class: Class,
    /// The HTTP status, or 0 if there was no reply.
    pub code: u16,
    /// As the server worded it, so it may quote secret values.
    pub message: String,
    /// The fields that the server blamed.
    pub fields: Box<[String]>,
}

/// Turns "there is no such object" into `None`, and leaves any other failure as it is.
pub fn absent_as_none<T>(reply: Result<T, Failure>) -> Result<Option<T>, Failure> {
    match reply {
        Err(failure) if failure.is_not_found() => Ok(None),
        reply => reply.map(Some),
    }
}

impl Failure {
    pub fn new(class: Class, message: impl Into<String>) -> Self {
        Self { class, code: 0, message: message.into(), fields: Box::default() }
    }

    /// The request got no usable reply, so it may or may not have taken effect.
    pub fn no_reply(message: impl fmt::Display) -> Self {
        Self::new(Class::Retry, message.to_string())
    }

    pub fn changed_meanwhile() -> Self {
        Self::new(Class::Outdated, "the object changed while it was being applied")
    }

    pub fn from_reply(code: u16, body: &[u8]) -> Self {
        let status = json::parse(body).unwrap_or_default();
        let whole = status["message"].as_str().map_or_else(|| String::from_utf8_lossy(body), Into::into);
        // The refusal of a patch quotes the whole object before it gives the cause.
        let cause = whole.split_once(" is invalid: patch: Invalid value: ").and_then(|(_, it)| it.rsplit_once("}\": "));
        let mut message = bounded(cause.map_or(&whole, |(_, cause)| cause), MAX_MESSAGE_BYTES);
        if message.trim().is_empty() {
            message = format!("the API server answered {code}");
        }
        let causes = status["details"]["causes"].items();
        let mut fields: Vec<_> = causes.iter().filter_map(|cause| cause["field"].as_str().map(String::from)).collect();
        fields.dedup();
        Self { code, fields: fields.into(), ..Self::new(classify(code, &message, &status["details"]), message) }
    }

    /// A quota or a limit answers 403 too, to someone who has the right.
    pub fn lacks_the_right(&self) -> bool {
        self.class == Class::Forbidden && self.message.contains("\" cannot ")
    }

    pub fn is_not_found(&self) -> bool {
        matches!(self.class, Class::NotFound { .. })
    }

    /// Whether the cluster surely has no such kind at that version, and so no object of it.
    pub fn is_unserved(&self) -> bool {
        self.class == Class::KindNotServed && self.code == 404
    }

    /// Whether a denial, whose words are its author's own, is about a field that cannot change.
    pub fn says_immutable(&self) -> bool {
        let Class::Denied(by) = &self.class else { return false };
        // The name of the webhook or policy proves nothing.
        let words = self.message.rsplit_once("denied").map_or(&*self.message, |(_, words)| words).replace(by, "");
        let words = words.to_lowercase().replace("can not", "cannot").replace("can't", "cannot");
        ["immutable", "cannot be changed", "cannot be modified", "cannot be updated"]
            .iter()
            .any(|it| words.contains(it))
    }

    /// The API version that an object's managedFields name although its CRD has dropped it, if that is the cause.
    pub fn dropped_version(&self) -> Option<&str> {
        let (_, version) = self.message.split_once("request to convert CR to an invalid group/version: ")?;
        if self.code == 500 { version.split([' ', ',', ';']).next() } else { None }
    }

    /// Whether the same request may succeed in a moment, or may even have succeeded.
    pub fn is_transient(&self) -> bool {
        matches!(self.class, Class::Retry | Class::Unavailable | Class::Outdated)
    }

    /// What an API server whose caches are still empty could have answered by mistake becomes no reply at all.
    pub fn doubted(self) -> Self {
        let lacks_something = matches!(self.class, Class::KindNotServed | Class::WebhookDown(_) | Class::Blocked);
        let is_unready = matches!(self.class, Class::Unavailable | Class::Retry);
        if self.code != 0 && (lacks_something || is_unready || self.lacks_the_right()) {
            return Self::no_reply(self.message);
        }
        self
    }

    /// Whether trying again is unlikely to help until a person changes something.
    pub fn needs_a_person(&self) -> bool {
        matches!(self.class, Class::Forbidden | Class::Immutable | Class::Denied(_) | Class::Rejected)
    }

    /// Whether the API server's own validation has refused the request, and will until the request changes.
    pub fn is_plain_refusal(&self) -> bool {
        matches!(self.class, Class::Rejected | Class::Immutable)
            // A quota and Pod Security answer 403, and go by other objects. So does a port that is taken.
            && !matches!(self.code, 403 | 405)
            && !self.message.contains("already allocated")
            && !matches!(classify(self.code, &self.message, &Value::Null), Class::Denied(_))
    }

    /// Whether the request has named a UID, and the object of that name has another.
    pub fn is_about_another_instance(&self) -> bool {
        self.code == 422 && self.fields.iter().any(|field| field == "metadata.uid")
    }

    pub fn reason(&self) -> Reason {
        match self.class {
            Class::WebhookDown(_) => Reason::WebhookUnavailable,
            Class::KindNotServed | Class::Unavailable => Reason::KindNotServed,
            Class::NotFound { .. } | Class::Blocked => Reason::WaitingForObject,
            Class::Conflict(_) | Class::Outdated | Class::Retry => Reason::Retrying,
            Class::Forbidden => Reason::Forbidden,
            Class::Immutable => Reason::Immutable,
            Class::Denied(_) | Class::Rejected => Reason::Rejected,
        }
    }

    /// The fields that the server blamed, for a message.
    pub fn blamed(&self) -> String {
        if self.fields.is_empty() { "a field".into() } else { some_of(self.fields.iter(), 3) }
    }

    /// The cause in our own words, where the server's are long or differ from one try to the next.
    pub fn summary(&self) -> Option<String> {
        match &self.class {
            Class::WebhookDown(webhook) => Some(format!("{webhook}: {}", outage_cause(webhook, &self.message)?)),
            Class::NotFound { kind, name } if kind == "namespaces" => Some(format!("Namespace {name} does not exist")),
            Class::Immutable => {
                Some(format!("{} is immutable; set recreate in an override, or delete the object", self.blamed()))
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_warm_up_explains_what_is_missing_and_no_verdict_on_an_object() {
        for (code, message, is_doubted) in [
            (403, r#"jobs.batch "a" is forbidden: User "op" cannot patch resource "jobs""#, true),
            (404, "the server could not find the requested resource", true),
            (503, "", true),
            (429, "", true),
            (500, r#"Internal error occurred: failed calling webhook "a": service "b" not found"#, true),
            (403, r#"pods "a" is forbidden: error looking up service account shop/b"#, true),
            (403, r#"pods "a" is forbidden: exceeded quota: all"#, false),
            (403, "the storageclass that provisions the pvc must support resize", false),
            (422, "spec.selector: field is immutable", false),
            (409, "the object has been modified", false),
        ] {
            let failure = Failure::from_reply(code, message.as_bytes());
            let expected = if is_doubted { Failure::no_reply(&failure.message) } else { failure.clone() };
            assert_eq!(failure.doubted(), expected);
        }
        // What has no status code is no answer of the API server's.
        let own_finding = Failure::new(Class::KindNotServed, "no such kind");
        assert_eq!(own_finding.clone().doubted(), own_finding);
    }

    fn recorded() -> impl Iterator<Item = (Value, Failure)> {
        include_str!("../../../tests/data/api-errors.jsonl").lines().map(|line| {
            let case: Value = serde_json::from_str(line).unwrap();
            let failure = match &case["body"] {
                Value::String(text) => Failure::from_reply(case["httpStatus"].number() as u16, text.as_bytes()),
                event if event["type"] == "ERROR" => {
                    Failure::from_reply(event["object"]["code"].number() as u16, event["object"].to_string().as_bytes())
                }
                status => Failure::from_reply(case["httpStatus"].number() as u16, status.to_string().as_bytes()),
            };
            (case, failure)
        })
    }

    #[test]
    fn recorded_replies_are_sorted_as_labelled() {
        let label = |class: &Class| match class {
            Class::WebhookDown(_) => "waits-for-webhook",
            Class::KindNotServed | Class::Unavailable => "waits-for-api",
            Class::NotFound { .. } | Class::Blocked => "waits-for-object",
            Class::Conflict(_) => "conflict",
            Class::Outdated | Class::Retry => "retry",
            Class::Forbidden => "forbidden",
            Class::Immutable => "immutable",
            Class::Denied(_) | Class::Rejected => "rejected",
        };
        let wrong = recorded().filter(|(case, failure)| case["class"] != label(&failure.class));
        let wrong: Vec<_> = wrong.map(|(_, failure)| (failure.class, failure.message)).collect();
        // Nothing in the reply tells a mutating webhook's bad patch from any other internal error.
        let bad_patch = "Internal error occurred: replace operation does not apply";
        assert!(matches!(&wrong[..], [(Class::Retry, message)] if message.starts_with(bad_patch)), "{wrong:#?}");
    }

    #[test]
    fn a_mutating_policy_denies_as_a_validating_one_does() {
        let rows = [
            ("policy 'a' with binding 'b' denied request: no such key", Class::Denied("a".into())),
            ("policy \"a\" denied request: it isn't valid", Class::Denied("a".into())),
            ("policy 'a' with binding 'b' denied request: failed to configure binding: no params", Class::Blocked),
        ];
        for (refusal, expected) in rows {
            assert_eq!(classify(403, &format!("pods \"p\" is forbidden: {refusal}"), &Value::Null), expected);
        }
    }

    #[test]
    fn an_outage_names_the_webhook_and_its_service() {
        let summaries: Vec<_> = recorded().filter_map(|(_, failure)| failure.summary()).collect();
        for expected in [
            "webhook \"no-endpoints.example.com\": Service default/noep has no ready endpoints",
            "webhook \"service-missing.example.com\": Service default/absent does not exist",
            "conversion webhook for Foo.cv2.io: Service default/refused refuses connections",
        ] {
            assert!(summaries.iter().any(|summary| summary == expected), "{expected} in {summaries:#?}");
        }
    }
}
