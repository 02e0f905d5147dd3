//! Pods, which also know why their workload is not ready.

use serde_json::Value;

use super::{
    conditions::{cause, find, require},
    verdict::{Cause, Verdict},
};
use crate::util::json::Lenient;

/// A pod that will not become ready by itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PodProblem {
    pub labels: Value,
    pub cause: Cause,
}

impl PodProblem {
    pub fn of(pod: &Value) -> Option<Self> {
        if !pod["metadata"]["deletionTimestamp"].is_null() {
            return None;
        }
        problem(pod).map(|cause| Self { labels: pod["metadata"]["labels"].clone(), cause })
    }
}

/// Why a workload's controller could not create a pod. For most kinds, only an event tells.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PodRefusal {
    pub workload_uid: Box<str>,
    pub at: Box<str>,
    pub cause: Cause,
}

impl PodRefusal {
    /// Reads an event whose reason is `FailedCreate`.
    pub fn of(event: &Value) -> Self {
        // What comes before these names a pod, which has another name in each attempt.
        let after = |mark| Some(event["message"].text().split_once(mark)?.1);
        let why = ["\" is forbidden: ", "Error creating: ", " failed error: "].into_iter().find_map(after);
        let message = format!("its pods cannot be created: {}", why.unwrap_or(event["message"].text()));
        Self {
            workload_uid: event["involvedObject"]["uid"].text().into(),
            at: event["lastTimestamp"].text().into(),
            cause: Cause::new("FailedCreate", &message),
        }
    }
}

/// The names of the volume claims that a pod mounts.
pub fn claims_of(pod: &Value) -> impl Iterator<Item = &str> {
    pod["spec"]["volumes"].items().iter().filter_map(|volume| volume["persistentVolumeClaim"]["claimName"].as_str())
}

pub fn pod(pod: &Value) -> Verdict {
    match pod["status"]["phase"].text() {
        "Succeeded" => Verdict::Ready,
        "Failed" => {
            Verdict::Failed(Cause::new("PodFailed", pod["status"]["message"].as_str().unwrap_or("the pod failed")))
        }
        _ => problem(pod).map_or_else(|| require(pod, "Ready", "NotReady"), Verdict::Progressing),
    }
}

fn problem(pod: &Value) -> Option<Cause> {
    if let Some(unscheduled) = find(pod, "PodScheduled").filter(|condition| condition["status"] == "False") {
        return Some(cause(unscheduled));
    }
    let status = &pod["status"];
    let mut containers = status["initContainerStatuses"].items().iter().chain(status["containerStatuses"].items());
    containers.find_map(container_trouble)
}

/// The kubelet alternates between trying and backing off. Both get one wording, so that status stays still.
fn container_trouble(container: &Value) -> Option<Cause> {
    let name = container["name"].text();
    let waiting = &container["state"]["waiting"];
    let crashing = || Cause::new("CrashLoopBackOff", &format!("container {name} keeps exiting"));
    match waiting["reason"].text() {
        "" => (container["restartCount"].number() > 1
            && container["ready"] == false
            && container["state"]["terminated"]["exitCode"] != 0)
            .then(crashing),
        "ContainerCreating" | "PodInitializing" => None,
        "CrashLoopBackOff" => Some(crashing()),
        "ErrImagePull" | "ImagePullBackOff" => {
            Some(Cause::new("ImagePullBackOff", &format!("container {name} cannot pull {}", container["image"].text())))
        }
        reason => Some(Cause::quoting(reason, &format!("container {name}: {}", waiting["message"].text()))),
    }
}
