//! Whether a workload serves, and whether another can start beside it.

use serde_json::Value;

use super::live::terminating;
use crate::{
    manifest::ObjectId,
    plan::{named_by_pod, server_pod_spec},
    readiness::{Promise, ReadinessSummary},
    util::json::Lenient,
};

/// Whether any of its pods is ready.
pub fn is_serving(id: &ObjectId, live: &Value) -> bool {
    if server_pod_spec(id, live).is_none() || terminating(live).is_some() {
        return false;
    }
    if id.is_workload() && !id.is("", "Pod") {
        return ["readyReplicas", "numberReady"].iter().any(|count| live["status"][count].number() > 0);
    }
    ReadinessSummary::of(live).verdict(Promise::default()).is_ready()
}

/// What its pods need that the pods of no other workload can have at the same time.
pub fn exclusive_needs(id: &ObjectId, object: &Value) -> Vec<String> {
    let Some(pod) = server_pod_spec(id, object) else { return Vec::new() };
    let claims = named_by_pod(pod, &id.namespace).into_iter().filter(|id| id.is_claim()).map(|claim| claim.to_string());
    let host_port = |port: &Value| {
        let number = port[if pod["hostNetwork"] == true { "containerPort" } else { "hostPort" }].number();
        (number > 0).then(|| format!("{} port {number}", port["protocol"].as_str().unwrap_or("TCP")))
    };
    let ports = pod["containers"].items().iter().flat_map(|container| container["ports"].items());
    claims.chain(ports.filter_map(host_port)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::testing::yaml;

    #[test]
    fn two_workloads_exclude_each_other_if_they_need_one_claim_or_one_host_port() {
        const CLAIM: &str = "volumes: [{persistentVolumeClaim: {claimName: data}}]";
        const PORT: &str = "containers: [{ports: [{containerPort: 80}]}]";
        const HOST_PORT: &str = "containers: [{ports: [{containerPort: 8080, hostPort: 80}]}]";
        let rows = [
            (CLAIM, CLAIM, "shop", true),
            (CLAIM, CLAIM, "bank", false),
            (CLAIM, "volumes: [{persistentVolumeClaim: {claimName: other}}]", "shop", false),
            (PORT, PORT, "shop", false),
            (HOST_PORT, HOST_PORT, "bank", true),
            (HOST_PORT, "containers: [{ports: [{hostPort: 80, protocol: UDP}]}]", "shop", false),
            (HOST_PORT, "hostNetwork: true, containers: [{ports: [{containerPort: 80}]}]", "shop", true),
        ];
        for (old, new, namespace, expected) in rows {
            let id = |namespace| ObjectId::new("apps", "Deployment", namespace, "web");
            let workload = |pod| yaml(&format!("spec: {{template: {{spec: {{{pod}}}}}}}"));
            let taken = exclusive_needs(&id("shop"), &workload(old));
            let excludes = exclusive_needs(&id(namespace), &workload(new)).iter().any(|need| taken.contains(need));
            assert_eq!(excludes, expected, "{old} {new} {namespace}");
        }
    }
}
