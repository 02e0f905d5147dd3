//! Objects that move between bundles, or are in two at once.

use crate::support::*;

fn settings(colour: &str) -> String {
    config_map("settings", &format!("colour: {colour}"))
}

/// Moves the object in two edits, as one commit would, and checks that it is handed over and never deleted.
fn move_between_bundles(t: &Cluster, colour: &str, giver_first: bool) {
    let (giver, taker) = (t.bundle("giver", &[&settings("red")]), t.bundle("taker", &[]));
    giver.wait_ready();
    taker.wait_ready();
    let (uid, audit) = (t.object("ConfigMap settings").uid(), t.audit());

    if giver_first {
        giver.set_manifests(&[]);
        taker.set_manifests(&[&settings(colour)]);
    } else {
        taker.set_manifests(&[&settings(colour)]);
        taker.wait_status("to have tried", |status| status.is("Ready") || status.is("Stalled"));
        giver.set_manifests(&[]);
    }

    assert!(giver.wait_ready().objects.is_empty());
    taker.wait_ready();
    assert_eq!(t.object("ConfigMap settings").uid(), uid);
    assert_eq!(t.object("ConfigMap settings").field("/data/colour"), colour);
    audit.assert_no_deletes();

    // It was made by a bundle, so its new owner may delete it.
    taker.delete_and_wait();
    assert!(!t.object("ConfigMap settings").exists());
}

#[test]
fn an_object_moves_when_the_giver_is_edited_first() {
    move_between_bundles(&shared_cluster!(), "red", true);
}

#[test]
fn an_object_moves_when_the_taker_is_edited_first() {
    move_between_bundles(&shared_cluster!(), "red", false);
}

#[test]
fn an_object_moves_and_changes_when_the_giver_is_edited_first() {
    move_between_bundles(&shared_cluster!(), "blue", true);
}

#[test]
fn an_object_moves_and_changes_when_the_taker_is_edited_first() {
    move_between_bundles(&shared_cluster!(), "blue", false);
}

#[test]
fn an_object_moves_to_a_bundle_that_is_still_waiting() {
    let t = shared_cluster!();
    let giver = t.bundle("giver", &[&config_map("settings", "colour: red, dropped: soon")]);
    giver.wait_ready();
    let uid = t.object("ConfigMap settings").uid();
    let taker = t.bundle_with("taker", "dependsOn: [{name: later}]", &[&settings("blue")]);
    taker.wait_not_ready("WaitingForDependency");

    giver.delete_and_wait();
    assert_eq!(t.object("ConfigMap settings").field("/data/colour"), "red");

    t.bundle("later", &[]);
    assert!(!taker.wait_ready().objects[0].adopted);
    assert_eq!(t.object("ConfigMap settings").uid(), uid);
    assert_eq!(t.object("ConfigMap settings").field("/data"), json!({"colour": "blue"}));
}

#[test]
fn an_object_that_moves_twice_keeps_its_content_on_the_way() {
    let t = shared_cluster!();
    let first = t.bundle("first", &[&settings("red")]);
    first.wait_ready();
    // The first cannot finish letting go, because its new content is of a kind that is not served.
    first.set_manifests(&[&widget("stuck", "")]);
    first.wait_entry("ConfigMap settings", "Deleting/PruneHeld");
    let second = t.bundle("second", &[&config_map("settings", "colour: blue, dropped: soon")]);
    second.wait_ready();
    let third = t.bundle_with("third", "dependsOn: [{name: later}]", &[&settings("green")]);
    third.wait_not_ready("WaitingForDependency");

    for giver in [second, first] {
        giver.delete_and_wait();
        assert_eq!(t.object("ConfigMap settings").field("/data/colour"), "blue");
    }

    t.bundle("later", &[]);
    third.wait_ready();
    assert_eq!(t.object("ConfigMap settings").field("/data"), json!({"colour": "green"}));
}

#[test]
fn a_namespace_that_two_bundles_declare_lasts_until_both_let_go() {
    let t = shared_cluster!();
    let declare = |name| t.bundle_with(name, "overrides: [{target: {}, keep: false}]", &[&namespace("$NS-shared")]);
    let (first, second) = (declare("first"), declare("second"));
    first.wait_ready();
    second.wait_ready();
    let uid = t.object("Namespace $NS-shared").uid();

    first.delete_and_wait();
    assert_eq!(t.object("Namespace $NS-shared").uid(), uid);
    second.wait_ready();

    second.delete_and_wait();
    assert!(!t.object("Namespace $NS-shared").exists());
}

#[test]
fn two_bundles_that_share_an_object_can_both_change_it_to_the_same_value() {
    let t = shared_cluster!();
    let (first, second) = (t.bundle("first", &[&settings("red")]), t.bundle("second", &[&settings("red")]));
    first.wait_ready();
    second.wait_ready();

    first.set_manifests(&[&settings("blue")]);
    first.wait_entry("ConfigMap settings", "Failed/OwnedByOther");
    second.set_manifests(&[&settings("blue")]);

    first.wait_ready();
    second.wait_ready();
    assert_eq!(t.object("ConfigMap settings").field("/data/colour"), "blue");
}

#[test]
fn two_bundles_can_own_different_keys_of_one_object() {
    let t = shared_cluster!();
    let first = t.bundle("first", &[&config_map("settings", "colour: red")]);
    first.wait_ready();
    t.bundle("second", &[&config_map("settings", "size: large")]).wait_ready();
    assert_eq!(t.object("ConfigMap settings").field("/data"), json!({"colour": "red", "size": "large"}));

    first.delete_and_wait();

    assert_eq!(t.object("ConfigMap settings").field("/data/size"), "large");
}

#[test]
fn the_later_of_two_bundles_that_disagree_says_who_owns_the_object_and_does_not_fight() {
    let t = shared_cluster!();
    let first = t.bundle("first", &[&settings("red")]);
    first.wait_ready();
    let version = t.object("ConfigMap settings").field("/metadata/resourceVersion");

    let later = t.bundle("later", &[&settings("blue")]);

    later.wait_entry_naming("ConfigMap settings", "Failed/OwnedByOther", &["$NS/first"]);
    let untouched = || t.object("ConfigMap settings").field("/metadata/resourceVersion") == version;
    stays_true(seconds(7), "the object is untouched", || untouched() && first.status().is("Ready"));

    later.delete_and_wait();
    assert!(untouched());
}
