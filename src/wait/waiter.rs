//! Decides, from each read of the bundle, whether the wait is over.

use std::time::Duration;

use crate::{
    api::{BundleSpec, BundleState, ManifestBundle},
    protocol::failure::{Class, Failure},
};

/// How long a state that needs a person must last before it fails the wait. Some end by themselves within moments,
/// such as a refusal that comes just before a new RoleBinding takes effect.
const GRACE: Duration = Duration::from_secs(10);
/// Added to `progressDeadline` for the default timeout, so that a running operator reports Stalled first.
const TIMEOUT_MARGIN: Duration = Duration::from_secs(60);

#[derive(Debug, PartialEq, Eq)]
pub enum Conclusion {
    Ready(String),
    /// It may become Ready with nobody's help.
    Waiting(String),
    /// It is unlikely to become Ready until a person acts. The wait fails if that lasts.
    Blocked(String),
    Failed(String),
}

/// The bundle as it was read, and how that compares with the spec that is expected, if one is.
#[derive(Clone)]
pub struct Sighting {
    pub bundle: ManifestBundle,
    pub differences: Vec<String>,
    pub is_meant_to_be_suspended: bool,
}

impl Sighting {
    pub fn of(bundle: ManifestBundle) -> Self {
        Self { bundle, differences: Vec::new(), is_meant_to_be_suspended: false }
    }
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
    pub fn judge(&mut self, reply: &Result<Sighting, Failure>, elapsed: Duration) -> Conclusion {
        let verdict = match reply {
            Ok(reading) if !reading.differences.is_empty() => observe_differences(reading),
            Ok(reading) => observe(reading, self.first.get_or_insert_with(|| reading.bundle.clone())),
            Err(failure) => observe_failure(failure, self.first.is_some()),
        };
        let state = match &verdict {
            Conclusion::Ready(_) | Conclusion::Failed(_) => return verdict,
            Conclusion::Blocked(cause) if elapsed >= *self.blocked_since.get_or_insert(elapsed) + GRACE => {
                return Conclusion::Failed(cause.clone());
            }
            Conclusion::Blocked(cause) => cause,
            Conclusion::Waiting(state) => {
                self.blocked_since = None;
                state
            }
        };
        let timeout = self.timeout.unwrap_or_else(|| self.deadline() + TIMEOUT_MARGIN);
        if !timeout.is_zero() && elapsed >= timeout {
            return Conclusion::Failed(format!("timed out after {} s: {state}", timeout.as_secs()));
        }
        verdict
    }

    fn deadline(&self) -> Duration {
        let own = self.first.as_ref().and_then(|bundle| bundle.spec.deadline().ok());
        own.or_else(|| BundleSpec::default().deadline().ok()).unwrap_or_default()
    }
}

fn observe_differences(Sighting { bundle, differences, .. }: &Sighting) -> Conclusion {
    let fields = differences.join(", ");
    // The operator sets what Helm has left out before it writes status.
    if bundle.current_status().is_none() && bundle.owed_spec_patch().is_some() {
        return Conclusion::Waiting(format!("waiting for the operator to set {fields}"));
    }
    Conclusion::Blocked(format!(
        "its spec differs from the chart's values in {fields}; unless that is misspelt, something else has changed it, \
         so put that change in the values or take it back"
    ))
}

fn observe(Sighting { bundle, is_meant_to_be_suspended, .. }: &Sighting, first: &ManifestBundle) -> Conclusion {
    if bundle.is_deleting() || bundle.metadata.uid != first.metadata.uid {
        return Conclusion::Failed("it was deleted".into());
    }
    if bundle.generation() != first.generation() && content(bundle) != content(first) {
        return Conclusion::Failed("someone else changed its spec during the wait".into());
    }
    if *is_meant_to_be_suspended {
        return Conclusion::Ready("suspended, as the chart's values say".into());
    }
    let message = bundle.ready_condition().map_or("", |ready| &ready.message);
    // A suspended bundle can be Stalled too, and then that is the better explanation.
    match (BundleState::of(bundle), bundle.stalled_condition()) {
        (BundleState::Unobserved, _) => {
            Conclusion::Waiting(format!("waiting for the operator to see generation {}", bundle.generation()))
        }
        (BundleState::Ready, _) => Conclusion::Ready(format!("Ready: {message}")),
        (_, Some(stalled)) => Conclusion::Blocked(format!("Stalled ({}): {}", stalled.reason, stalled.message)),
        (BundleState::Suspended, _) => {
            Conclusion::Blocked("it is suspended, and will not become Ready until it is resumed".into())
        }
        (BundleState::Drifted | BundleState::Paused, _) => Conclusion::Blocked(message.into()),
        _ => {
            let count = bundle.current_status().and_then(|status| status.ready.as_deref());
            Conclusion::Waiting(format!("{} ready: {message}", count.unwrap_or("none")))
        }
    }
}

/// The spec without the fields that a person may change to help the same content along.
fn content(bundle: &ManifestBundle) -> Option<String> {
    serde_json::to_string(&BundleSpec { suspend: false, progress_deadline: String::new(), ..bundle.spec.clone() }).ok()
}

fn observe_failure(failure: &Failure, has_been_read: bool) -> Conclusion {
    let unreadable = format!("cannot read it: {failure}");
    match failure.class {
        Class::NotFound { .. } if has_been_read => Conclusion::Failed("it was deleted".into()),
        // An API server that is starting can refuse anyone, and serve no custom kind, for a while.
        _ if has_been_read => Conclusion::Waiting(unreadable),
        Class::NotFound { .. } => Conclusion::Blocked("it does not exist".into()),
        Class::KindNotServed if failure.code == 404 => {
            Conclusion::Blocked("the cluster has no ManifestBundle CRD; install the operator first".into())
        }
        _ if matches!(failure.code, 401 | 403) => Conclusion::Blocked(unreadable),
        _ => Conclusion::Waiting(unreadable),
    }
}
