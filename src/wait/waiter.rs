//! Decides, from each read of the bundle, whether the wait is over.

use std::time::Duration;

use crate::{
    api::{BundleSpec, ManifestBundle, READY, STALLED},
    protocol::failure::{Class, Failure},
};

/// How long a state that needs a person must last before it fails the wait. Some end by themselves within moments,
/// such as a refusal that comes just before a new RoleBinding takes effect.
const GRACE: Duration = Duration::from_secs(10);
/// Added to `progressDeadline` for the default timeout, so that a running operator reports Stalled first.
const TIMEOUT_MARGIN: Duration = Duration::from_secs(60);

#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    Ready(String),
    Waiting(String),
    Failed(String),
}

/// The bundle as it was read, and how that compares with the spec that is expected, if one is.
#[derive(Clone)]
pub struct Reading {
    pub bundle: ManifestBundle,
    pub differences: Vec<String>,
    pub is_meant_to_be_suspended: bool,
}

impl Reading {
    pub fn of(bundle: ManifestBundle) -> Self {
        Self { bundle, differences: Vec::new(), is_meant_to_be_suspended: false }
    }
}

/// What one read says, before time is taken into account.
enum Observation {
    Ready(String),
    /// It may become Ready with nobody's help.
    Progressing(String),
    /// It is unlikely to become Ready until a person acts.
    Blocked(String),
    /// The content that is waited for can no longer become Ready.
    Lost(&'static str),
}

/// The state of one wait. It does no I/O and reads no clock.
pub struct Waiter {
    timeout: Option<Duration>,
    /// The bundle as it was first read with the expected spec. Only this content counts.
    first: Option<ManifestBundle>,
    blocked_since: Option<Duration>,
}

impl Waiter {
    /// With no `timeout`, the bundle's own deadline sets it. Zero is for ever.
    pub fn new(timeout: Option<Duration>) -> Self {
        Self { timeout, first: None, blocked_since: None }
    }

    /// `elapsed` is the time since the wait began.
    pub fn judge(&mut self, reply: &Result<Reading, Failure>, elapsed: Duration) -> Verdict {
        let observation = match reply {
            Ok(reading) if !reading.differences.is_empty() => observe_differences(reading),
            Ok(reading) => observe(reading, self.first.get_or_insert_with(|| reading.bundle.clone())),
            Err(failure) => observe_failure(failure, self.first.is_some()),
        };
        let state = match observation {
            Observation::Ready(state) => return Verdict::Ready(state),
            Observation::Lost(cause) => return Verdict::Failed(cause.into()),
            Observation::Blocked(cause) => {
                if elapsed >= *self.blocked_since.get_or_insert(elapsed) + GRACE {
                    return Verdict::Failed(cause);
                }
                cause
            }
            Observation::Progressing(state) => {
                self.blocked_since = None;
                state
            }
        };
        let timeout = self.timeout.unwrap_or_else(|| self.deadline() + TIMEOUT_MARGIN);
        if !timeout.is_zero() && elapsed >= timeout {
            return Verdict::Failed(format!("timed out after {} s: {state}", timeout.as_secs()));
        }
        Verdict::Waiting(state)
    }

    fn deadline(&self) -> Duration {
        let own = self.first.as_ref().and_then(|bundle| bundle.spec.deadline().ok());
        own.or_else(|| BundleSpec::default().deadline().ok()).unwrap_or_default()
    }
}

fn observe_differences(Reading { bundle, differences, .. }: &Reading) -> Observation {
    let fields = differences.join(", ");
    // The operator sets what Helm has left out before it writes status.
    if bundle.current_status().is_none() && bundle.owed_spec_patch().is_some() {
        return Observation::Progressing(format!("waiting for the operator to set {fields}"));
    }
    Observation::Blocked(format!(
        "its spec differs from the chart's values in {fields}; unless that is misspelt, something else has changed it, \
         so put that change in the values or take it back"
    ))
}

fn observe(Reading { bundle, is_meant_to_be_suspended, .. }: &Reading, first: &ManifestBundle) -> Observation {
    if bundle.is_deleting() || bundle.metadata.uid != first.metadata.uid {
        return Observation::Lost("it was deleted");
    }
    if bundle.generation() != first.generation() && content(bundle) != content(first) {
        return Observation::Lost("someone else changed its spec during the wait");
    }
    if *is_meant_to_be_suspended {
        return Observation::Ready("suspended, as the chart's values say".into());
    }
    let Some(status) = bundle.current_status() else {
        return Observation::Progressing(format!("waiting for the operator to see generation {}", bundle.generation()));
    };
    let message = status.condition(READY).map_or("", |ready| &ready.message);
    if bundle.is_ready() {
        return Observation::Ready(format!("Ready: {message}"));
    }
    if let Some(stalled) = status.condition(STALLED).filter(|_| status.is(STALLED)) {
        return Observation::Blocked(format!("Stalled ({}): {}", stalled.reason, stalled.message));
    }
    if bundle.spec.suspend {
        return Observation::Blocked("it is suspended, and will not become Ready until it is resumed".into());
    }
    if status.is_left_alone() {
        return Observation::Blocked(message.into());
    }
    Observation::Progressing(format!("{} ready: {message}", status.ready.as_deref().unwrap_or("none")))
}

/// The spec without the fields that a person may change to help the same content along.
fn content(bundle: &ManifestBundle) -> Option<String> {
    serde_json::to_string(&BundleSpec { suspend: false, progress_deadline: String::new(), ..bundle.spec.clone() }).ok()
}

fn observe_failure(failure: &Failure, has_been_read: bool) -> Observation {
    let unreadable = format!("cannot read it: {failure}");
    match failure.class {
        Class::NotFound { .. } if has_been_read => Observation::Lost("it was deleted"),
        // An API server that is starting can refuse anyone, and serve no custom kind, for a while.
        _ if has_been_read => Observation::Progressing(unreadable),
        Class::NotFound { .. } => Observation::Blocked("it does not exist".into()),
        Class::KindNotServed if failure.code == 404 => {
            Observation::Blocked("the cluster has no ManifestBundle CRD; install the operator first".into())
        }
        _ if matches!(failure.code, 401 | 403) => Observation::Blocked(unreadable),
        _ => Observation::Progressing(unreadable),
    }
}
