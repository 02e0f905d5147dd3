//! Sorts the API server's errors by their wording. The status code cannot tell: a typo and an outage are both 500.

use std::fmt;

use serde_json::Value;

use crate::{
    manifest::group_of,
    util::{json::Lenient, text::between},
};

/// What kind of failure it is, which decides what to wait for before the next try.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Class {
    WebhookDown(Box<Webhook>),
    KindNotServed,
    /// The API server is shutting down, or the API that serves the kind is down. That says nothing of what exists.
    Unavailable,
    /// A named object does not exist: the one asked for, or one that it needs.
    NotFound {
        kind: String,
        name: String,
    },
    /// Another object has to appear or go first.
    Blocked,
    /// These field managers own fields that we would change.
    Conflict(Vec<String>),
    /// The object exists, or is not the version or the instance that the request named.
    Outdated,
    Retry,
    Forbidden,
    /// Judged by wording. Only a dry run can be sure.
    Immutable,
    /// Refused by the named webhook or admission policy.
    Denied(String),
    Rejected,
}

/// An admission or conversion webhook, and the Service behind it if that is known.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Webhook {
    /// An admission webhook's name, or for a conversion webhook the `Kind.group` that it converts.
    pub name: String,
    pub converts: bool,
    pub service: Option<ServiceName>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ServiceName {
    pub namespace: String,
    pub name: String,
}

impl fmt::Display for Webhook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.converts {
            write!(f, "conversion webhook for {}", self.name)
        } else {
            write!(f, "webhook {:?}", self.name)
        }
    }
}

impl fmt::Display for ServiceName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Service {}/{}", self.namespace, self.name)
    }
}

pub fn classify(code: u16, message: &str, details: &Value) -> Class {
    // A denial's text can be anything, so it is recognised first.
    if let Some(rest) = message.strip_prefix("admission webhook \"") {
        return Class::Denied(rest.split('"').next().unwrap_or_default().into());
    }
    if code == 500
        && let Some(webhook) = webhook_down(message)
    {
        return Class::WebhookDown(Box::new(webhook));
    }
    let refusal = message.split_once(" is forbidden: ").map_or("", |(_, refusal)| refusal);
    // A MutatingAdmissionPolicy calls itself only a policy.
    if ["ValidatingAdmissionPolicy", "policy '", "policy \""].iter().any(|start| refusal.starts_with(start)) {
        return match refusal.split_once("denied request: ").map_or("", |(_, why)| why) {
            why if why.starts_with("failed to configure policy") => Class::KindNotServed,
            why if why.starts_with("failed to configure") => Class::Blocked,
            _ => Class::Denied(refusal.split(['\'', '"']).nth(1).unwrap_or_default().into()),
        };
    }
    let has = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
    match code {
        404 => match details["name"].as_str() {
            Some(name) => Class::NotFound { kind: details["kind"].text().into(), name: name.into() },
            None => Class::KindNotServed,
        },
        503 => Class::Unavailable,
        409 => conflict(details),
        403 | 405 if has(&["while custom resource definition is terminating"]) => Class::KindNotServed,
        403 if has(&["status unknown for quota", "not yet ready to handle request"]) => Class::Retry,
        403 if has(&["is being terminated", "error looking up service account", "no PriorityClass with name"]) => {
            Class::Blocked
        }
        403 if refusal.starts_with("pod rejected: RuntimeClass") => Class::Blocked,
        403 if has(&["violates PodSecurity", "failed quota"]) => Class::Rejected,
        403 => Class::Forbidden,
        422 if has(&["no new finalizers can be added if the object is being deleted"]) => Class::Blocked,
        422 if !has(&["metadata.uid: "]) && has(IMMUTABLE_WORDINGS) => Class::Immutable,
        500 if PERMANENT_SERVER_ERRORS.iter().any(|start| message.starts_with(start)) => Class::Rejected,
        401 | 408 | 410 | 429 | 500.. => Class::Retry,
        _ => Class::Rejected,
    }
}

const IMMUTABLE_WORDINGS: &[&str] = &[
    "is immutable",
    "may not change",
    "may not be changed",
    "cannot change roleRef",
    "Forbidden: updates to ",
    "self == oldSelf",
];

const PERMANENT_SERVER_ERRORS: &[&str] = &[
    "failed to create typed patch object",
    "failed to convert new object",
    "etcdserver: request is too large",
    "rpc error: code = ResourceExhausted",
];

fn conflict(details: &Value) -> Class {
    let causes = details["causes"].items().iter().filter(|cause| cause["reason"] == "FieldManagerConflict");
    let mut managers: Vec<String> =
        causes.map(|cause| between(cause["message"].text(), "\"", "\"").unwrap_or_default().into()).collect();
    managers.sort();
    managers.dedup();
    if managers.is_empty() { Class::Outdated } else { Class::Conflict(managers) }
}

fn webhook_down(message: &str) -> Option<Webhook> {
    let service = between(message, "Post \"https://", ".svc:").and_then(|host| host.split_once('.'));
    let service = service.map(|(name, namespace)| ServiceName { namespace: namespace.into(), name: name.into() });
    if let Some(rest) = message.strip_prefix("Internal error occurred: failed calling webhook \"") {
        return Some(Webhook { name: rest.split('"').next()?.into(), converts: false, service });
    }
    // Field management and storage wrap a conversion error in their own words. The patch error quotes user text.
    if message.starts_with("failed to create typed patch object") {
        return None;
    }
    let (api_version, kind) = between(message, "conversion webhook for ", " failed")?.split_once(", Kind=")?;
    Some(Webhook { name: format!("{kind}.{}", group_of(api_version)), converts: true, service })
}

pub const NO_ENDPOINTS: &str = "has no ready endpoints";

pub fn outage_cause(webhook: &Webhook, message: &str) -> Option<String> {
    const CAUSES: &[(&[&str], &str)] = &[
        (&["no endpoints available"], NO_ENDPOINTS),
        (&["\" not found"], "does not exist"),
        (&["no service port"], "does not have the webhook's port"),
        (&["connection refused"], "refuses connections"),
        (&["unable to load root certificates"], "cannot be trusted: the webhook's caBundle holds no certificate"),
        (&["unknown authority"], "has a certificate that the webhook's caBundle does not cover"),
        (&["certificate has expired"], "has a certificate that is expired or not yet valid"),
        (&["deadline exceeded", "i/o timeout", "Client.Timeout"], "does not answer in time"),
        (&["no route to host", "network is unreachable"], "cannot be reached"),
        (&["EOF", "connection reset", "broken pipe"], "closes connections without answering"),
    ];
    let (_, cause) = CAUSES.iter().find(|(phrases, _)| phrases.iter().any(|phrase| message.contains(phrase)))?;
    let backend = webhook.service.as_ref().map_or_else(|| "its backend".into(), ToString::to_string);
    Some(format!("{backend} {cause}"))
}
