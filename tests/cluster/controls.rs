//! `suspend` and `reconcile-at`.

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
