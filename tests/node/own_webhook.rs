//! One shuffled bundle holds a webhook's Deployment, and the pods and custom resources that the webhook guards.

use std::env;

use crate::{
    program::pinned,
    real_node::{Node, real_node},
    support::*,
    webhook_pod,
};

const MANIFESTS: &str = include_str!("data/own-webhook.yaml");

fn create_bundle(t: &Node) -> Bundle<'_> {
    t.bundle_with("bundle-system/widgets", "overrides: [{target: {}, keep: false}]", &[MANIFESTS])
}

fn assert_converges(t: &Node, bundle: &Bundle) {
    assert_eq!(bundle.wait_ready().ready, "11/11");
    let widgets = t.list("/apis/example.com/v1/namespaces/widgets/widgets");
    let pods = t.list("/api/v1/namespaces/widgets/pods?labelSelector=app=app");
    assert_eq!((widgets.len(), pods.len()), (2, 1));
    assert_eq!(pods[0]["status"]["phase"], "Running");
    for object in widgets.iter().chain(&pods) {
        assert_eq!(object["metadata"]["labels"]["defaulted"], "true", "this slipped past the webhook: {object}");
    }
}

fn assert_deletion_finishes(t: &Node, bundle: &Bundle) {
    bundle.delete_and_wait();
    for reference in [
        "Namespace widgets",
        "CustomResourceDefinition widgets.example.com",
        "MutatingWebhookConfiguration widgets",
        "ClusterRole widgets-webhook",
        "ClusterRoleBinding widgets-webhook",
    ] {
        assert!(!t.object(reference).exists(), "{reference} outlived the bundle");
    }
}

#[test]
fn it_converges_unaided_also_when_the_leader_is_deleted_midway_and_its_deletion_finishes() {
    if env::var_os(webhook_pod::MARKER).is_some() {
        return webhook_pod::serve();
    }
    let helm = pinned("helm");
    let t = real_node!();
    t.load_this_test_as("localhost/webhook:test");
    helm.run("install bundle-operator charts/bundle-operator -n bundle-system --create-namespace --wait");

    let bundle = create_bundle(&t);
    let history = bundle.record();
    assert_converges(&t, &bundle);
    history.assert_never("Stalled", |status| status.is("Stalled"));
    assert_deletion_finishes(&t, &bundle);

    // Again, held midway: on a cordoned node, neither the webhook's pod nor a new operator pod can start.
    t.kubectl("cordon node", "");
    let audit = t.audit();
    let bundle = create_bundle(&t);
    let history = bundle.record();
    bundle.wait_entry("Deployment webhook", "Progressing");
    bundle.wait_entry("Widget first", "Pending");
    let midway = bundle.status();

    let leader = t.leader();
    t.kubectl(&format!("delete pod {leader} -n bundle-system"), "");
    assert_ne!(t.leader(), leader);
    t.kubectl("uncordon node", "");

    assert_converges(&t, &bundle);
    history.assert_never("Stalled", |status| status.is("Stalled"));
    audit.assert_no_deletes();
    let end = bundle.status();
    for before in midway.objects.iter().filter(|entry| !entry.uid.is_empty()) {
        assert_eq!(end.entry(&format!("{} {}", before.kind, before.name)).unwrap().uid, before.uid);
    }
    assert!(end.objects.iter().all(|entry| !entry.adopted), "the new leader forgot what the old one made: {end}");
    assert_deletion_finishes(&t, &bundle);
}
