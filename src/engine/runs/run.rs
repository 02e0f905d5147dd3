//! A Job or a hook that has finished, and what is still to be done about it.

use crate::{
    api::{Entry, Outcome, State},
    engine::tasks::task::TaskKind,
    object::{desired::job_ttl, live::LiveObject},
    plan::{Node, runs_to_an_end},
    readiness::{Cause, Verdict},
};

/// The reasons that we give a run that has failed. Any other stored reason came from the object.
const OWN_REASONS: [&str; 5] = ["JobFailed", "PodFailed", "FailedWhen", "ReadyWhen", "CheckError"];

/// A run that has finished with the recorded content. Its verdict outlives the object.
#[derive(Debug)]
pub struct Run {
    pub verdict: Verdict,
    /// It has its TTL or has been deleted, if it needs either. Status does not store this.
    pub is_tidied: bool,
    /// All the hooks that may need it have succeeded.
    pub is_phase_over: bool,
}

impl Run {
    pub fn new(verdict: Verdict) -> Box<Self> {
        Box::new(Self { verdict, is_tidied: false, is_phase_over: false })
    }

    pub fn of_entry(entry: &Entry) -> Option<Box<Self>> {
        Some(Self::new(match entry.outcome? {
            Outcome::Complete => Verdict::Ready,
            Outcome::Failed => Verdict::Failed(stored_cause(entry)),
        }))
    }

    pub fn outcome(&self) -> Outcome {
        if self.verdict == Verdict::Ready { Outcome::Complete } else { Outcome::Failed }
    }

    /// The run, if the verdict of this object is final.
    pub fn if_finished(node: &Node, live: &LiveObject, verdict: &Verdict) -> Option<Box<Self>> {
        let is_finished = if node.is_own_job() {
            live.has(|it| it.job_finished)
        } else {
            node.hook.is_some() && runs_to_an_end(&node.id) && !matches!(verdict, Verdict::Progressing(_))
        };
        is_finished.then(|| match verdict {
            // A finished Job that does not pass the user's checks never will.
            Verdict::Progressing(cause) => Self::new(Verdict::Failed(cause.clone())),
            verdict => Self::new(verdict.clone()),
        })
    }

    pub fn next_task(&self, node: &Node) -> Option<TaskKind> {
        if self.is_tidied {
            None
        } else if self.is_deleted_by_policy(node) {
            (self.is_phase_over || self.verdict != Verdict::Ready).then_some(TaskKind::DeleteHook)
        } else {
            Some(TaskKind::AddJobTtl)
        }
    }

    /// Whether the object still has to get its TTL, or to be deleted.
    pub fn has_work_left(&self, node: &Node, live: &LiveObject) -> bool {
        self.is_deleted_by_policy(node) || (!live.has(|it| it.job_has_ttl) && job_ttl(node).is_some())
    }

    /// Deleting a failed Job is how a person asks for another run, unless its TTL or its policy could have done it.
    pub fn runs_again_if_deleted(&self, node: &Node) -> bool {
        self.verdict != Verdict::Ready && job_ttl(node).is_none() && !self.is_deleted_by_policy(node)
    }

    fn is_deleted_by_policy(&self, node: &Node) -> bool {
        let Some(hook) = &node.hook else { return false };
        if self.verdict.is_ready() { hook.goes_on_success } else { hook.goes_on_failure }
    }
}

fn stored_cause(entry: &Entry) -> Cause {
    // In any other state, the entry tells why the object is skipped or has yet to go.
    let (State::Failed, Some(reason)) = (entry.state, entry.reason.as_deref()) else {
        return Cause::new("JobFailed", "its last run has failed");
    };
    let message = entry.message.as_deref().unwrap_or_default();
    match OWN_REASONS.into_iter().find(|own| *own == reason) {
        Some(own) => Cause::new(own, message),
        None => Cause::quoting(reason, message),
    }
}
