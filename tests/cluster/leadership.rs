//! Several operators, of which one writes.

use std::{net::TcpListener, sync::mpsc, time::Instant};

use crate::support::*;

const LEASE: &str = "Lease default/bundle-operator";

fn contender(t: &Cluster, kubeconfig: &str) -> Operator {
    let operator = t.start_operator_with(&[("BUNDLE_OPERATOR_LEADER_ELECT", "true"), ("KUBECONFIG", kubeconfig)]);
    operator.wait_ready();
    operator
}

fn writes(requests: Vec<String>) -> Vec<String> {
    requests.into_iter().filter(|request| !request.starts_with("GET") && !request.contains("/leases")).collect()
}

#[test]
fn a_standby_is_healthy_and_idle_and_takes_over_when_the_leader_is_told_to_stop() {
    let t = own_cluster!();
    let (first_route, second_route) = (t.proxy(), t.proxy());
    let mut first = contender(&t, &first_route.kubeconfig);
    let bundle = t.bundle("app", &[&config_map("settings", "colour: red")]);
    bundle.wait_ready();
    let second = contender(&t, &second_route.kubeconfig);

    bundle.set_manifests(&[&config_map("settings", "colour: blue")]);
    bundle.wait_ready();
    assert!(first.leads() && !second.leads());
    assert_eq!(second.get("/healthz").unwrap().0, 200);
    assert_eq!(writes(second_route.take_requests()), [""; 0]);

    // With the standby cut off, the lease shows that it was given up and did not merely run out.
    second_route.set_rule(|_, path| path.contains("/leases").then_some(Fault::Refuse(503)));
    first.signal("TERM");
    assert!(first.wait_exit().success());
    assert_eq!(text(&t.object(LEASE).field("/spec/holderIdentity")), "");
    second_route.set_rule(|_, _| None);

    bundle.set_manifests(&[&config_map("settings", "colour: green")]);
    bundle.wait_ready();
    assert!(second.leads());
}

#[test]
fn a_leader_that_is_told_to_stop_keeps_the_lease_for_a_second_while_a_write_is_under_way() {
    let t = own_cluster!();
    let route = t.proxy();
    let mut operator = contender(&t, &route.kubeconfig);
    route.set_rule(|method, path| (method == "PATCH" && path.contains("/configmaps/")).then_some(Fault::Hang));
    t.bundle("app", &[&config_map("settings", "")]);
    wait_until("the write", || writes(route.take_requests()).iter().any(|it| it.contains("/configmaps/settings")));

    // Renewals only write the Lease, and its release starts with a read.
    let (note_read, reads) = mpsc::channel();
    route.set_rule(move |method, path| {
        if method == "GET" && path.contains("/leases/bundle-operator") {
            _ = note_read.send(Instant::now());
        }
        None
    });
    let told = Instant::now();
    operator.signal("TERM");

    assert!(operator.wait_exit().success());
    assert!(reads.try_iter().last().unwrap() - told >= seconds(1));
}

#[test]
fn a_leader_that_cannot_renew_or_was_paused_never_writes_beside_its_successor() {
    let t = own_cluster!();
    let routes = [t.proxy(), t.proxy(), t.proxy()];
    let mut first = contender(&t, &routes[0].kubeconfig);
    let bundle = t.bundle("app", &[&config_map("settings", "colour: red")]);
    bundle.wait_ready();
    let mut second = contender(&t, &routes[1].kubeconfig);

    // The first can reach everything but its lease.
    routes[0].set_rule(|_, path| path.contains("/leases").then_some(Fault::Hang));
    wait_until("the second to lead", || second.leads());
    routes[0].take_requests();
    t.object("ConfigMap settings").delete();
    bundle.set_manifests(&[&config_map("settings", "colour: green")]);
    bundle.wait_ready();
    assert!(!first.leads());
    routes[0].set_rule(|_, _| None);
    assert!(!first.wait_exit().success());
    assert_eq!(writes(routes[0].take_requests()), [""; 0]);

    // The second is frozen past its lease, and wakes to a queue of things to repair.
    let third = contender(&t, &routes[2].kubeconfig);
    t.wait_quiet(seconds(2));
    second.signal("STOP");
    t.object("ConfigMap settings").delete();
    bundle.set_manifests(&[&config_map("settings", "colour: blue")]);
    wait_until("the third to lead, although the Lease's metadata keeps changing", || {
        t.object(LEASE).patch(&format!("metadata: {{annotations: {{seen: '{}'}}}}", jiff::Timestamp::now()));
        third.leads()
    });
    bundle.wait_ready();
    assert!(third.leads());
    routes[1].take_requests();
    second.signal("CONT");
    assert!(!second.wait_exit().success());
    assert_eq!(writes(routes[1].take_requests()), [""; 0]);
}

#[test]
fn the_leader_outlasts_slow_renewals_a_lost_reply_and_edits_to_its_lease() {
    let t = own_cluster!();
    let route = t.proxy();
    let mut operator = contender(&t, &route.kubeconfig);
    let (bundle, lease) = (t.bundle("app", &[&config_map("settings", "colour: red")]), t.object(LEASE));
    bundle.wait_ready();
    let holder = lease.field("/spec/holderIdentity");
    let renews = |times: usize| {
        for _ in 0..times {
            let last = lease.find().unwrap_or_default()["spec"]["renewTime"].take();
            wait_until("a renewal", || lease.find().is_some_and(|lease| lease["spec"]["renewTime"] != last));
        }
        assert_eq!(lease.field("/spec/holderIdentity"), holder);
    };

    let mut fault = Some(Fault::WithholdReply);
    route.set_rule(move |method, path| fault.take_if(|_| method == "PATCH" && path.contains("/leases")));
    renews(2);
    lease.patch("spec: {holderIdentity: null}");
    renews(1);
    lease.delete();
    renews(1);

    // This webhook accepts connections and never answers, so each write of the Lease takes as long as it may wait.
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    t.apply(&format!(
        "{{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {{name: silent}},
          webhooks: [{{name: silent.example.com, clientConfig: {{url: 'https://{}/'}}, sideEffects: None,
            admissionReviewVersions: [v1], failurePolicy: Ignore, timeoutSeconds: 3,
            rules: [{{apiGroups: [coordination.k8s.io], apiVersions: [v1], resources: [leases], operations: [UPDATE]}}]}}]}}",
        silent.local_addr().unwrap()
    ));
    renews(4);
    bundle.set_manifests(&[&config_map("settings", "colour: blue")]);
    bundle.wait_ready();
    assert_eq!(operator.exit_status(), None);
}
