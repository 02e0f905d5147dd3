//! What lets a held prune go ahead, and what does not.

use crate::support::*;

#[test]
fn a_reconcile_spares_the_working_copy_of_a_mistyped_object_and_prune_at_does_not() {
    let t = shared_cluster!();
    let web = with(&deployment("web"), "spec: {replicas: 0}");
    let bundle = t.bundle("app", &[&web]);
    bundle.wait_ready();

    bundle.set_manifests(&[&with(&web, "apiVersion: v1")]);
    let status = bundle.wait_not_ready("KindNotServed");
    assert!(status.message().contains("prune-at") && !status.message().contains("reconcile-at"), "{status}");
    bundle.reconcile();
    stays_true(PAST_THE_GRACE, "the Deployment stays", || t.object("Deployment web").exists());

    bundle.patch("metadata: {annotations: {manifestbundle.dev/prune-at: now}}");
    t.object("Deployment web").wait_gone();
    bundle.wait_field("/status/lastHandledPruneAt", "now");
}

#[test]
fn prune_at_does_not_cover_what_leaves_in_the_same_edit() {
    let t = shared_cluster!();
    let bundle = t.bundle("app", &[&config_map("old", "")]);
    bundle.wait_ready();
    let manifests = format!("spec: {{manifests: [{}]}}", widget("unserved", ""));
    bundle.patch(&format!("{{metadata: {{annotations: {{manifestbundle.dev/prune-at: now}}}}, {manifests}}}"));
    bundle.wait_entry("ConfigMap old", "Deleting/PruneHeld");
    stays_true(PAST_THE_GRACE, "the ConfigMap stays", || t.object("ConfigMap old").exists());
}
