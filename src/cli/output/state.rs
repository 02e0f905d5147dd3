//! The state of a bundle in one word, going only by status that describes its current spec.

use super::exit::Exit;
use crate::api::{Condition, ManifestBundle, READY, Reason, STALLED};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BundleState {
    /// The operator has not reported on this generation.
    Unobserved,
    Progressing,
    Ready,
    Stalled,
    /// Stalled in a way that only a change to the bundle can end.
    Invalid,
    Suspended,
    /// Only objects that are left as they are on purpose keep it from being Ready.
    Drifted,
    Paused,
    Deleting,
}

pub fn ready_condition(bundle: &ManifestBundle) -> Option<&Condition> {
    bundle.current_status()?.condition(READY)
}

impl BundleState {
    pub fn of(bundle: &ManifestBundle) -> Self {
        let has_reason = |reason| ready_condition(bundle).is_some_and(|ready| ready.reason == reason);
        match bundle.current_status() {
            _ if bundle.is_deleting() => Self::Deleting,
            None => Self::Unobserved,
            Some(_) if bundle.is_ready() => Self::Ready,
            Some(_) if bundle.spec.suspend => Self::Suspended,
            Some(status) if status.is_left_alone() && has_reason(Reason::Drifted) => Self::Drifted,
            Some(status) if status.is_left_alone() => Self::Paused,
            Some(status) if !status.is(STALLED) => Self::Progressing,
            Some(status) if status.is_invalid() => Self::Invalid,
            Some(_) => Self::Stalled,
        }
    }

    pub fn exit(self) -> Exit {
        match self {
            Self::Ready => Exit::Done,
            Self::Stalled | Self::Invalid => Exit::Stalled,
            Self::Unobserved | Self::Progressing | Self::Suspended | Self::Drifted | Self::Paused | Self::Deleting => {
                Exit::NotYet
            }
        }
    }
}
