//! The state of a bundle in one word. Whoever reads a status to decide what to do goes by this.

use super::{
    history::ContentOutcome,
    reason::Reason,
    spec::ManifestBundle,
    status::{BundleStatus, Condition, READY, STALLED},
};

/// The plugin prints these names, so scripts depend on them.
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

impl BundleState {
    /// Only a status that describes the current spec counts.
    pub fn of(bundle: &ManifestBundle) -> Self {
        match bundle.current_status().map(Self::of_status) {
            _ if bundle.is_deleting() => Self::Deleting,
            None => Self::Unobserved,
            Some(state) if state != Self::Ready && bundle.spec.suspend => Self::Suspended,
            Some(state) => state,
        }
    }

    /// Whether it is not Ready, and on purpose nothing is being done about that.
    pub fn is_idle(self) -> bool {
        matches!(self, Self::Suspended | Self::Drifted | Self::Paused)
    }

    /// A status alone never shows Unobserved, Suspended or Deleting.
    pub fn of_status(status: &BundleStatus) -> Self {
        if status.is(READY) {
            Self::Ready
        } else if status.is_invalid() {
            Self::Invalid
        } else if status.is(STALLED) {
            Self::Stalled
        } else if !status.is_left_alone() {
            Self::Progressing
        } else if status.condition(READY).is_some_and(|ready| ready.reason == Reason::Drifted) {
            Self::Drifted
        } else {
            Self::Paused
        }
    }
}

impl ContentOutcome {
    /// What the status says at present.
    pub fn of(status: &BundleStatus) -> Self {
        match BundleState::of_status(status) {
            BundleState::Ready => Self::Ready,
            BundleState::Invalid => Self::Invalid,
            BundleState::Stalled => Self::Stalled,
            _ => Self::Progressing,
        }
    }
}

impl ManifestBundle {
    /// It explains the state, whether it is True or not.
    pub fn ready_condition(&self) -> Option<&Condition> {
        self.current_status()?.condition(READY)
    }

    /// The Stalled condition if it is True. A bundle that is suspended or being deleted can have it too.
    pub fn stalled_condition(&self) -> Option<&Condition> {
        self.current_status().filter(|status| status.is(STALLED))?.condition(STALLED)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{BundleState::*, *};

    #[test]
    fn the_spec_and_the_conditions_give_one_state() {
        // The condition that is True, the reason, whether the spec says suspend, and the state.
        let rows = [
            ("Ready", "Ready", false, Ready),
            ("Ready", "Ready", true, Ready),
            ("Reconciling", "Paused", false, Progressing),
            ("Stalled", "Drifted", false, Stalled),
            ("Stalled", "TooLarge", false, Invalid),
            ("Stalled", "TooLarge", true, Suspended),
            ("", "Drifted", false, Drifted),
            ("", "Paused", false, Paused),
        ];
        for (true_one, reason, suspend, expected) in rows {
            let conditions = ["Ready", "Reconciling", "Stalled"].map(|kind| {
                json!({
                    "type": kind, "status": if kind == true_one { "True" } else { "False" }, "reason": reason,
                    "message": "", "observedGeneration": 1, "lastTransitionTime": "2026-01-01T00:00:00Z",
                })
            });
            let state = |metadata| {
                let status = json!({"observedGeneration": 1, "conditions": conditions});
                let bundle = json!({"metadata": metadata, "spec": {"suspend": suspend}, "status": status});
                BundleState::of(&serde_json::from_str(&bundle.to_string()).unwrap())
            };
            assert_eq!(state(json!({"generation": 1})), expected, "{true_one} {reason} {suspend}");
            assert_eq!(state(json!({"generation": 2})), Unobserved);
            assert_eq!(state(json!({"generation": 1, "deletionTimestamp": "2026-01-01T00:00:00Z"})), Deleting);
        }
    }
}
