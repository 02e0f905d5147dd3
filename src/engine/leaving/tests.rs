//! When leaving objects go, if they own each other or a request fails. An object's UID is its name.

use std::sync::Arc;

use serde_json::Value;

use crate::{
    api::marks,
    engine::{
        ActionResult,
        driver::Driver,
        testing::{at, config_maps, yaml},
    },
    protocol::failure::{Class, Failure, Webhook},
};

fn owned(name: &str, owner: &str) -> Value {
    yaml(&format!("apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}, ownerReferences: [{{uid: {owner}}}]}}"))
}

fn widget(name: &str) -> Value {
    yaml(&format!("apiVersion: example.com/v1, kind: Widget, metadata: {{name: {name}}}"))
}

fn fails(line: &str, failing: &str, class: Class) -> Option<Failure> {
    (line == failing).then(|| Failure::new(class, ""))
}

fn webhook_down() -> Class {
    Class::WebhookDown(Box::new(Webhook { name: "guard".into(), converts: false, service: None }))
}

/// The actions on objects, without the waits between them.
fn actions(driver: &mut Driver) -> Vec<String> {
    driver.run_briefly().into_iter().filter(|line| !line.starts_with("wait")).collect()
}

fn request_prune(driver: &mut Driver) {
    Arc::make_mut(&mut driver.stored.bundle).metadata.annotations =
        Some([(marks::PRUNE_AT.into(), "now".into())].into());
    driver.edit(|_| {});
}

#[test]
fn a_delete_names_all_the_leaving_objects_below_it_and_a_restart_reads_them_first() {
    for (restarts, reads) in [(false, &[][..]), (true, &["read top", "read leaf", "read middle"][..])] {
        let mut driver = Driver::ready(&[widget("top"), owned("middle", "top"), owned("leaf", "middle")]);
        driver.set(&[], "manifests: []");
        if restarts {
            driver.restart();
        }
        let mut log = actions(&mut driver);
        let removals = log.split_off(reads.len());
        assert!(reads.iter().all(|read| log.iter().any(|line| line == read)), "{log:?}");
        assert_eq!(removals[0], "delete top with middle with leaf");
    }
}

#[test]
fn objects_that_own_each_other_are_both_deleted() {
    let mut driver = Driver::ready(&[owned("a", "b"), owned("b", "a")]);
    driver.set(&[], "manifests: []");
    assert_eq!(actions(&mut driver), ["delete a with b", "delete b with a"]);
}

#[test]
fn an_action_that_may_delete_names_the_wanted_dependents_even_if_the_owner_has_no_recorded_uid() {
    const RECREATE: &str = "overrides: [{target: {name: owner}, recreate: true}]";
    let mut changed = widget("owner");
    changed["spec"] = yaml("size: 2");
    // The owner's next manifest; whether its UID is recorded; the action on it.
    let rows = [
        (Some(changed.clone()), true, "apply owner with a"),
        (Some(changed), false, "apply owner with a"),
        (None, true, "delete owner unless a exists"),
        (None, false, "delete owner unless a exists with a"),
    ];
    for (manifest, has_uid, expected) in rows {
        let mut driver = Driver::ready(&[widget("owner"), owned("a", "owner")]);
        driver.set(&[Some(owned("a", "owner")), manifest].into_iter().flatten().collect::<Vec<_>>(), RECREATE);
        for entry in driver.stored.status.objects.iter_mut().filter(|entry| entry.name == "owner" && !has_uid) {
            entry.uid = None;
        }
        driver.restart();
        let log = actions(&mut driver);
        assert!(log.contains(&expected.into()), "{has_uid} {log:?}");
    }
}

#[test]
fn a_recreate_allows_for_a_dependent_whose_uid_a_crash_has_lost() {
    let mut driver = Driver::ready(&[widget("owner"), owned("a", "owner")]);
    let mut changed = widget("owner");
    changed["spec"] = yaml("size: 2");
    driver.set(&[changed, owned("a", "owner")], "overrides: [{target: {name: owner}, recreate: true}]");
    for entry in driver.stored.status.objects.iter_mut().filter(|entry| entry.name == "a") {
        entry.uid = None;
    }
    driver.restart();
    let log = actions(&mut driver);
    assert!(log.contains(&"apply owner with a".into()), "{log:?}");
}

#[test]
fn a_release_is_noted_on_the_owner_even_if_that_has_no_recorded_uid() {
    // The objects are read in the order of the stored inventory.
    for (has_uid, is_owner_last) in [(true, true), (false, false), (false, true)] {
        let mut driver = Driver::ready(&[widget("owner"), owned("a", "owner")]);
        driver.set(&[], "overrides: [{target: {name: a}, keep: true}]");
        let entries = &mut driver.stored.status.objects;
        entries.sort_by_key(|entry| (entry.name == "owner") == is_owner_last);
        for entry in entries.iter_mut().filter(|entry| entry.name == "owner" && !has_uid) {
            entry.uid = None;
        }
        driver.restart();
        assert_eq!(
            actions(&mut driver)[2..],
            ["release a", "delete owner unless a exists"],
            "{has_uid} {is_owner_last}"
        );
    }
}

#[test]
fn the_delete_of_a_namespace_names_the_wanted_objects_in_it() {
    for (name, expected) in [("shop", "delete shop unless it holds a"), ("bank", "delete bank")] {
        let namespace = yaml(&format!("apiVersion: v1, kind: Namespace, metadata: {{name: {name}}}"));
        let mut driver = Driver::new(&[namespace, widget("a")], "overrides: [{keep: false}]");
        driver.run();
        driver.set(&config_maps(&["a"]), "");
        assert_eq!(actions(&mut driver).last().unwrap(), expected);
    }
}

#[test]
fn an_owner_waits_out_the_grace_of_an_object_that_left_after_it() {
    let mut driver = Driver::ready(&[widget("owner"), owned("a", "owner")]);
    driver.set(&[owned("a", "owner")], "");
    driver.until = at(3);
    driver.run();
    (driver.now, driver.until) = (at(3), at(60));
    driver.set(&[], "manifests: []");
    assert_eq!(driver.run_briefly()[..2], ["wait 1 s", "wait 3 s"]);
}

#[test]
fn the_grace_starts_again_if_a_version_of_the_bundle_may_have_been_missed() {
    let rows: [(fn(&mut Driver), _); 4] = [
        (|driver| driver.edit(|_| {}), "wait 1 s"),
        (|driver| driver.edit(|bundle| bundle.metadata.generation = Some(bundle.generation() + 1)), "wait 4 s"),
        (Driver::relist, "wait 4 s"),
        (Driver::refresh, "wait 4 s"),
    ];
    for (row, (happen, wait)) in rows.into_iter().enumerate() {
        let mut driver = Driver::ready(&config_maps(&["a"]));
        driver.set(&[], "manifests: []");
        driver.until = at(1);
        driver.run();
        (driver.now, driver.until) = (at(3), at(60));
        happen(&mut driver);
        assert_eq!(driver.run_briefly(), [wait, "delete a"], "row {row}");
    }
}

#[test]
fn an_announced_removal_gets_a_new_grace_only_if_a_restore_has_undone_the_announcement() {
    for (is_restored, expected) in [(false, &["delete a"][..]), (true, &["wait 4 s", "delete a"])] {
        let mut driver = Driver::ready(&config_maps(&["a"]));
        let backup = driver.stored.status.clone();
        driver.set(&[], "manifests: []");
        driver.failure_of = |line| fails(line, "delete a", Class::Retry);
        driver.until = at(5);
        assert!(driver.run().contains(&"delete a".into()));

        driver.failure_of = |_| None;
        (driver.now, driver.until) = (at(30), at(60));
        if is_restored {
            driver.stored.status = backup;
        }
        driver.relist();
        assert_eq!(driver.run_briefly(), expected, "{is_restored}");
    }
}

#[test]
fn a_stream_of_missed_versions_delays_a_prune_for_a_limited_time_however_long_ago_the_object_left() {
    for start in [1, 100] {
        let mut driver = Driver::ready(&config_maps(&["a"]));
        driver.set(&[], "manifests: []");
        driver.until = at(1);
        driver.run();
        let deleted_at = (start..start + 30).find(|second| {
            (driver.now, driver.until) = (at(*second), at(second + 1));
            driver.edit(|bundle| bundle.metadata.generation = Some(bundle.generation() + 1));
            driver.run().contains(&"delete a".into())
        });
        assert!(deleted_at.is_some_and(|second| (5..=12).contains(&(second - start))), "{start}: {deleted_at:?}");
    }
}

#[test]
fn missed_edits_do_not_delay_a_bundle_that_is_being_deleted() {
    let mut driver = Driver::ready(&config_maps(&["a"]));
    driver.delete();
    driver.until = at(1);
    driver.run();
    (driver.now, driver.until) = (at(3), at(60));
    driver.edit(|bundle| bundle.metadata.generation = Some(bundle.generation() + 1));
    assert_eq!(driver.run_briefly()[0], "wait 1 s");
}

#[test]
fn a_removed_object_that_status_still_lists_comes_back_only_if_there_may_have_been_a_restore() {
    let rows: [(fn(&mut Driver), _); 6] = [
        (|_| {}, false),
        (|driver| driver.edit(|_| {}), false),
        (
            |driver| {
                driver.stored.status.objects[0].message = Some("a write whose reply is late".into());
                driver.edit(|_| {});
            },
            false,
        ),
        (Driver::relist, true),
        (|it| it.engine.on_result(ActionResult::Refreshed(Err(Failure::no_reply("down"))), it.now), true),
        (
            |driver| {
                driver.stored.version += 1;
                driver.refresh();
            },
            true,
        ),
    ];
    let removals: [(fn(&mut Driver), _); 2] =
        [(|driver| driver.set(&[], "manifests: []"), "save "), (Driver::delete, "remove finalizer")];
    for (remove, last_write) in removals {
        for (row, (happen, comes_back)) in rows.into_iter().enumerate() {
            let mut driver = Driver::ready(&config_maps(&["a"]));
            remove(&mut driver);
            driver.failure_of =
                |line| fails(line, "save ", Class::Outdated).or(fails(line, "remove finalizer", Class::Outdated));
            driver.until = at(5);
            assert_eq!(driver.run().iter().filter(|line| *line == "delete a").count(), 1, "{last_write}");

            driver.failure_of = |_| None;
            driver.until = at(60);
            happen(&mut driver);
            let log = driver.run();
            assert_eq!(log.contains(&"delete a".into()), comes_back, "row {row}: {log:?}");
            assert!(log.contains(&last_write.into()), "row {row}: {log:?}");
        }
    }
}

#[test]
fn an_object_that_cannot_be_read_holds_the_deletes_unless_it_is_kept_or_the_read_is_refused() {
    let rows: [(_, fn(&str) -> _, _); 3] = [
        ("", |line| fails(line, "read a", Class::Retry), false),
        ("", |line| fails(line, "read a", Class::Forbidden), true),
        ("overrides: [{target: {name: a}, keep: true}]", |line| fails(line, "read a", webhook_down()), true),
    ];
    for (row, (spec, failure_of, goes_on)) in rows.into_iter().enumerate() {
        let mut driver = Driver::ready(&config_maps(&["a", "b"]));
        driver.set(&[], spec);
        driver.restart();
        driver.failure_of = failure_of;
        assert_eq!(actions(&mut driver).contains(&"delete b".into()), goes_on, "row {row}");
    }
}

#[test]
fn after_a_restart_a_forced_prune_knows_of_a_wanted_dependent_that_cannot_be_applied() {
    let mut driver = Driver::ready(&[widget("owner"), owned("a", "owner")]);
    driver.set(&config_maps(&["a"]), "");
    driver.restart();
    driver.failure_of = |line| fails(line, "apply a", Class::Rejected);
    assert!(!actions(&mut driver).iter().any(|line| line.starts_with("delete")));
    request_prune(&mut driver);
    driver.until = at(200);
    assert!(actions(&mut driver).contains(&"delete owner unless a exists".into()));
}

#[test]
fn a_webhook_that_is_leaving_gets_a_minute_from_its_first_failure() {
    let configuration = yaml(
        "apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: hooks}, \
         webhooks: [{name: guard}]",
    );
    let mut driver = Driver::ready(&[configuration, widget("a")]);
    driver.set(&[], "suspend: true");
    driver.run();
    driver.now = at(1_000);
    driver.set(&[], "manifests: []");
    driver.failure_of = |line| fails(line, "delete a", webhook_down());
    for (until, is_deleted) in [(1_059, false), (1_062, true)] {
        driver.until = at(until);
        assert_eq!(actions(&mut driver).contains(&"delete hooks".into()), is_deleted, "{until}");
    }
}

#[test]
fn a_deleted_bundle_goes_by_the_keep_marks_of_its_last_content_if_it_can_read_them() {
    let marked =
        yaml("apiVersion: v1, kind: ConfigMap, metadata: {name: a, annotations: {helm.sh/resource-policy: keep}}");
    let rows: [(fn(&str) -> _, _, _); 3] = [
        (|_| None, "release a", 4..=4),
        (|line| fails(line, "load", Class::Forbidden), "delete a", 4..=4),
        (|line| fails(line, "load", Class::Retry), "delete a", 30..=35),
    ];
    for (failure_of, removal, second) in rows {
        let mut driver = Driver::ready(&config_maps(&["a"]));
        driver.set(std::slice::from_ref(&marked), "");
        driver.delete();
        driver.failure_of = failure_of;
        let log = actions(&mut driver);
        assert_eq!(log[log.len() - 2..], [removal, "remove finalizer"]);
        assert!(second.contains(&driver.now.as_second()), "{removal} at {}", driver.now);
    }
}

#[test]
fn a_deleted_bundle_releases_what_its_spec_skips_even_if_it_cannot_read_its_content() {
    let mut driver = Driver::ready(&config_maps(&["a"]));
    driver.failure_of = |line| fails(line, "load", Class::Forbidden);
    driver.set(&config_maps(&["a"]), "overrides: [{skip: true}]");
    driver.delete();
    let log = actions(&mut driver);
    assert_eq!(log[log.len() - 2..], ["release a", "remove finalizer"]);
}
