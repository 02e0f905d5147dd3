//! The rules for the kinds of Kubernetes itself.

use serde_json::Value;

use super::{
    conditions, pods,
    verdict::{Cause, Verdict, progressing},
    workloads,
};
use crate::util::json::Lenient;

/// The scheduler sets this on a claim once a pod needs it.
const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";

/// `None` means that the object may well be broken, and that no rule can tell.
pub fn verdict(group: &str, kind: &str, object: &Value) -> Option<Verdict> {
    if let Some(behind) = conditions::behind(object, &object["status"]) {
        return Some(behind);
    }
    Some(match (group, kind) {
        ("apps", "Deployment") => workloads::deployment(object),
        ("apps", "StatefulSet") => workloads::stateful_set(object),
        ("apps", "DaemonSet") => workloads::daemon_set(object),
        ("apps", "ReplicaSet") | ("", "ReplicationController") => workloads::replica_set(object),
        ("batch", "Job") => workloads::job(object),
        ("", "Pod") => pods::pod(object),
        ("", "Service") => service(object),
        ("", "PersistentVolumeClaim") => claim(object),
        ("apiextensions.k8s.io", "CustomResourceDefinition") => crd(object),
        ("apiregistration.k8s.io", "APIService") => conditions::require(object, "Available", "NotAvailable"),
        // Many ingress controllers publish no address, and an autoscaler has no metrics until there is load.
        ("networking.k8s.io", "Ingress") | ("autoscaling", "HorizontalPodAutoscaler") => return None,
        _ => conditions::standard(object).unwrap_or(Verdict::Ready),
    })
}

fn service(service: &Value) -> Verdict {
    if service["spec"]["type"] == "LoadBalancer" && service["status"]["loadBalancer"]["ingress"].items().is_empty() {
        return progressing("LoadBalancerPending", "the load balancer has no address yet");
    }
    Verdict::Ready
}

fn claim(claim: &Value) -> Verdict {
    match claim["status"]["phase"].text() {
        "Bound" => Verdict::Ready,
        "Lost" => Verdict::Failed(Cause::new("ClaimLost", "the claim has lost its volume")),
        _ => progressing("ClaimPending", "the claim is not bound to a volume yet"),
    }
}

/// The storage class of a claim that nothing has begun to bind. That class may say to wait for a pod.
pub fn class_of_unbound_claim(claim: &Value) -> Option<&str> {
    let is_untouched = claim["status"]["phase"] == "Pending"
        && claim["spec"]["volumeName"].text().is_empty()
        && claim["metadata"]["annotations"][SELECTED_NODE].is_null();
    claim["spec"]["storageClassName"].as_str().filter(|class| is_untouched && !class.is_empty())
}

fn crd(crd: &Value) -> Verdict {
    if let Some(refused) = conditions::find(crd, "NamesAccepted").filter(|names| names["status"] == "False") {
        return Verdict::Failed(conditions::cause(refused));
    }
    match conditions::require(crd, "Established", "NotEstablished") {
        // The server's own message for this reads like a success.
        Verdict::Progressing(cause) if &*cause.reason == "Installing" => {
            progressing("NotEstablished", "the API server does not serve it yet")
        }
        verdict => verdict,
    }
}
