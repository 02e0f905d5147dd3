//! `suspend`, `reconcile-at` and `spec-patch`.

use crate::support::*;

#[test]
fn a_suspended_bundle_applies_repairs_and_prunes_nothing_until_it_is_resumed() {
    let t = shared_cluster!();
    let bundle = t.bundle("app", &[&config_map("edited", "colour: red"), &config_map("leaves", "")]);
    bundle.wait_ready();
    let audit = t.audit();

    bundle.set_with("suspend: true", &[&config_map("edited", "colour: red"), &config_map("arrives", "")]);
    assert!(!bundle.wait_not_ready("Suspended").is("Stalled"));
    t.object("ConfigMap edited").patch("data: {colour: blue}");
    stays_true(PAST_THE_GRACE, "no object is written", || {
        audit.writes().iter().all(|write| write.resource != "configmaps")
    });

    bundle.patch("spec: {suspend: false}");
    bundle.wait_ready();
    assert_eq!(t.managed_config_maps(), ["arrives", "edited"]);
    assert_eq!(t.object("ConfigMap edited").field("/data/colour"), "red");
}

#[test]
fn reconcile_at_applies_everything_again_once() {
    let t = shared_cluster!();
    let bundle = t.bundle("app", &[&config_map("settings", "colour: red")]);
    bundle.wait_ready();
    let audit = t.wait_quiet(seconds(1));

    bundle.reconcile();

    bundle.wait_ready();
    t.wait_quiet(seconds(2));
    assert_eq!(audit.writes_to("configmaps", "settings").len(), 1);
}

/// Sets the manifests, and in the same edit asks for a patch of the spec, as the `bundle` chart does.
fn edit_with_patch(t: &Cluster, bundle: &Bundle, manifest: &str, patch: &str) {
    let until = bundle.status().generation + 1;
    let request = json!({"uid": bundle.uid(), "untilGeneration": until, "spec": t.yaml(patch)}).to_string();
    let metadata = json!({"annotations": {"manifestbundle.dev/spec-patch": request}});
    t.request("PATCH", &bundle.path, &json!({"metadata": metadata, "spec": {"manifests": [manifest]}}));
}

#[test]
fn a_spec_patch_is_made_before_anything_is_applied_and_undoes_no_later_edit() {
    let t = shared_cluster!();
    let colour = |colour: &str| format!("values: [{{name: COLOUR, value: {colour}}}]");
    let bundle = t.bundle_with("app", &colour("red"), &[&config_map("settings", "old: '${COLOUR}'")]);
    bundle.wait_ready();
    let (settings, audit) = (t.object("ConfigMap settings"), t.wait_quiet(seconds(1)));

    edit_with_patch(&t, &bundle, &config_map("settings", "new: '${COLOUR}'"), &colour("blue"));
    bundle.wait_ready();
    assert_eq!(settings.field("/data"), json!({"new": "blue"}));
    bundle.wait_event("SpecPatched", "spec.values");
    assert_eq!(audit.writes_to("configmaps", "settings").len(), 1);

    bundle.patch(&format!("spec: {{{}}}", colour("green")));
    bundle.wait_ready();
    assert_eq!(settings.field("/data"), json!({"new": "green"}));
}

#[test]
fn a_spec_patch_that_is_refused_is_reported_and_does_not_hold_the_bundle() {
    let t = shared_cluster!();
    let bundle = t.bundle("app", &[&config_map("settings", "colour: red")]);
    bundle.wait_ready();

    edit_with_patch(&t, &bundle, &config_map("settings", "colour: blue"), "deletionPolicy: Shred");

    bundle.wait_event("SpecNotPatched", "spec.deletionPolicy");
    bundle.wait_ready();
    assert_eq!(t.object("ConfigMap settings").field("/data/colour"), "blue");
}
