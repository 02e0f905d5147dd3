//! Overrides whose target is mistyped.

use crate::support::*;

#[test]
fn what_matches_nothing_gives_a_warning_and_one_event() {
    let t = shared_cluster!();
    let overrides = "overrides: [{target: {name: setings}, keep: true}, {ignoreFields: [/data/color]}]";
    let bundle = t.bundle_with("app", overrides, &[&config_map("settings", "colour: red")]);
    let warnings = bundle.wait_ready().warnings;
    assert_names(&warnings[0], &["overrides[0]", &t.render("ConfigMap $NS/settings")]);
    assert_names(&warnings[1], &["overrides[1]", "/data/color", "\"colour\""]);
    assert_eq!(bundle.wait_event("BundleWarning", "/data/color")["type"], "Warning");

    bundle.patch("spec: {overrides: null}");
    assert_eq!(bundle.wait_ready().warnings, [""; 0]);
    assert_eq!(bundle.events().iter().filter(|event| event["reason"] == "BundleWarning").count(), 2);
}

#[test]
fn a_kind_in_the_wrong_case_allows_no_delete() {
    let t = shared_cluster!();
    let bundle = t.bundle("app", &[&frozen("settings", "a: b")]);
    bundle.wait_ready();
    let audit = t.audit();

    bundle.set_with("overrides: [{target: {kind: configmap}, recreate: true}]", &[&frozen("settings", "a: c")]);
    assert_names(&bundle.wait_stalled("InvalidManifests").message(), &["overrides[0]", "ConfigMap"]);
    audit.assert_no_deletes();
}
