//! An edit that drops most of a bundle waits for a person.

use crate::support::*;

#[test]
fn it_holds_through_a_restart_and_a_further_edit_until_someone_agrees() {
    let t = own_cluster!();
    let operator = t.start_operator();
    let bundle = t.bundle("app", &each(&numbered("a", 20)));
    bundle.wait_ready();
    let audit = t.audit();

    bundle.set_manifests(&[&config_map("a0", "new: value")]);
    assert_names(&bundle.wait_stalled("PruneHeld").message(), &["pruneLimit", "kubectl bundle prune"]);
    t.object("ConfigMap a0").wait_field("/data/new", "value");
    operator.kill();
    bundle.set_manifests(&each(&numbered("a", 2)));
    let _operator = t.start_operator();
    bundle.wait_stalled("PruneHeld");
    stays_true(PAST_THE_GRACE, "nothing is pruned", || audit.deletes().is_empty());

    bundle.patch("metadata: {annotations: {manifestbundle.dev/prune-at: now}}");
    bundle.wait_ready();
    assert_eq!(t.managed_config_maps(), ["a0", "a1"]);
}

#[test]
fn it_lets_through_what_is_small_renamed_emptied_or_within_the_limit() {
    let t = shared_cluster!();
    // The spec, how many objects there are before, and the prefix and the number of those after.
    let rows = [
        ("{}", 10, "", 1),
        ("{}", 20, "", 10),
        ("{}", 12, "new", 12),
        ("{}", 12, "", 0),
        ("pruneLimit: 100%", 12, "", 1),
        ("pruneLimit: 11", 12, "", 1),
    ];
    let names = ["a", "b", "c", "d", "e", "f"];
    for (name, (spec, before, ..)) in names.iter().zip(rows) {
        t.bundle_with(name, spec, &each(&numbered(name, before))).wait_ready();
    }
    for (name, (_, _, prefix, after)) in names.iter().zip(rows) {
        t.existing_bundle(name).set_manifests(&each(&numbered(&format!("{prefix}{name}"), after)));
    }

    for (name, (.., after)) in names.iter().zip(rows) {
        assert_eq!(t.existing_bundle(name).wait_ready().objects.len(), after);
    }
}

#[test]
fn edits_in_a_row_count_as_one_and_agreeing_still_spares_the_workload_that_serves() {
    let t = shared_cluster!();
    let with_workload = |name, count| [numbered("a", count), vec![deployment(name)]].concat();
    let bundle = t.bundle("app", &each(&with_workload("old", 30)));
    t.report_pods_ready("app=old");
    bundle.wait_ready();

    for count in [20, 12, 8] {
        bundle.set_manifests(&each(&with_workload("new", count)));
        bundle.wait_entry(&format!("ConfigMap a{count}"), "Deleting/PruneHeld");
    }
    bundle.wait_stalled("PruneHeld");
    bundle.patch("metadata: {annotations: {manifestbundle.dev/prune-at: now}}");
    bundle.wait_entry_naming("Deployment old", "Deleting/PruneHeld", &["still serves"]);

    t.report_pods_ready("app=new");
    bundle.wait_ready();
    assert_eq!(t.managed_config_maps().len(), 8);
}
