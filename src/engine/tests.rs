//! The order in which a whole engine asks for things, when every action succeeds at once.

use std::{sync::Arc, time::Duration};

use super::{
    driver::Driver,
    testing::{at, bundle, config_maps, live, observation, plan, yaml},
    *,
};
use crate::{
    api::{AppliedAs, Outcome, READY, marks},
    claims::Stance,
    protocol::failure::{Class, Failure},
};

#[test]
fn the_finalizer_and_the_inventory_are_stored_before_the_first_apply() {
    let log = Driver::new(&config_maps(&["a"]), "").run();
    assert_eq!(log, ["load", "add finalizer", "save a Pending", "apply a", "save a Ready"]);
}

#[test]
fn a_dropped_finalizer_comes_back_while_anything_is_listed_although_the_content_cannot_be_read() {
    for (names, is_needed) in [(&["a"][..], true), (&[], false)] {
        for restarts in [false, true] {
            let mut driver = Driver::ready(&config_maps(names));
            driver.failure_of = |line| (line == "load").then(|| Failure::no_reply("gone"));
            driver.edit(|bundle| bundle.metadata.finalizers = None);
            if restarts {
                driver.restart();
            }
            assert_eq!(driver.run().contains(&"add finalizer".into()), is_needed, "{names:?} {restarts}");
        }
    }
}

#[test]
fn a_restart_writes_nothing() {
    let mut driver = Driver::ready(&config_maps(&["a"]));
    driver.restart();
    assert_eq!(driver.run(), ["load", "read a"]);
}

#[test]
fn a_skipped_object_keeps_its_entry_and_is_pruned_only_if_it_was_wanted_again_before_it_left() {
    const SKIP: &str = "overrides: [{skip: true}]";
    for (specs, removal) in [(&[SKIP][..], "release a"), (&[SKIP, ""], "delete a")] {
        let mut driver = Driver::ready(&config_maps(&["a"]));
        for spec in specs {
            driver.set(&config_maps(&["a"]), spec);
            driver.restart();
            assert!(driver.run_briefly().iter().all(|line| line == "read a"));
            assert_eq!(driver.stored.status.objects[0].uid.as_deref(), Some("a"));
            assert_eq!(driver.stances(), [if *spec == SKIP { Stance::Skipped } else { Stance::Applied }]);
        }
        driver.set(&[], "manifests: []");
        assert_eq!(driver.run_briefly().last().unwrap(), removal);
    }
}

#[test]
fn what_was_only_ever_skipped_is_no_dependent_of_a_recreate() {
    const RECREATE: &str = "overrides: [{recreate: true}]";
    let mut driver = Driver::new(&config_maps(&["a", "b"]), "overrides: [{target: {name: b}, skip: true}]");
    driver.run();
    driver.set(&[yaml("apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {new: key}")], RECREATE);
    driver.restart();
    assert_eq!(driver.run_briefly()[0], "apply a");
}

#[test]
fn other_bundles_wait_for_content_whose_read_has_met_an_outage_but_not_for_one_that_is_refused() {
    let rows: [(fn(&str) -> _, _); 2] = [
        (|line| (line == "load").then(|| Failure::no_reply("lost")), false),
        (|line| (line == "load").then(|| Failure::new(Class::Forbidden, "")), true),
    ];
    for (failure_of, is_caught_up) in rows {
        let mut driver = Driver::new(&config_maps(&["a"]), "");
        driver.failure_of = failure_of;
        driver.run();
        let standing = driver.engine.step(driver.now, &RecentProbes::default()).standing.unwrap();
        assert_eq!(standing.is_caught_up, is_caught_up);
    }
}

#[test]
fn content_that_lacks_a_value_claims_the_objects_whose_names_it_knows() {
    let mut driver = Driver::new(&[], "");
    driver.draft = Some(plan(&config_maps(&["a", "'b-${NAME}'"]), "").into());
    driver.failure_of = |line| (line == "load").then(|| Failure::no_reply("gone"));
    assert_eq!(
        driver.run_briefly().iter().filter(|line| !line.starts_with("wait")).collect::<Vec<_>>(),
        ["add finalizer"]
    );
    assert_eq!(driver.stances(), [Stance::Wanted]);
    assert!(!driver.stored.status.has_had_usable_content());
}

#[test]
fn after_a_restart_no_status_is_saved_until_the_secrets_have_been_read() {
    let mut driver = Driver::ready(&[yaml("apiVersion: v1, kind: Secret, metadata: {name: login}")]);
    driver.restart();
    let step = |driver: &mut Driver| driver.engine.step(driver.now, &RecentProbes::default()).actions;
    step(&mut driver);
    driver.engine.on_result(driver.loaded(), driver.now);
    assert!(step(&mut driver).iter().any(|action| matches!(action, Action::Read { .. })));

    let saves = |driver: &mut Driver| step(driver).iter().any(|action| matches!(action, Action::SaveStatus { .. }));
    driver.now = driver.until;
    assert!(!saves(&mut driver));

    let id = driver.plan.nodes[0].id.clone();
    driver.engine.on_result(ActionResult::Object(id, Err(Failure::no_reply("lost")), Vec::new()), driver.now);
    assert!(saves(&mut driver));
}

#[test]
fn an_object_that_leaves_is_removed_last_and_as_the_spec_says() {
    let rows: [(&str, &[&str]); 4] = [
        ("", &["apply b", "wait 4 s", "delete a"]),
        ("prune: false", &["apply b", "wait 4 s", "release a"]),
        ("overrides: [{keep: true}]", &["apply b", "wait 4 s", "release a"]),
        ("suspend: true", &[]),
    ];
    for (spec, expected) in rows {
        let mut driver = Driver::ready(&config_maps(&["a"]));
        driver.set(&config_maps(&["b"]), spec);
        assert_eq!(driver.run_briefly(), expected, "{spec}");
        assert_eq!(driver.stances().contains(&Stance::Leaving), expected.is_empty(), "{spec}");
    }
}

/// Drops the bundle's objects, and brings them back before the result of the first removal comes in.
fn bring_back_during(removal: &str, driver: &mut Driver, manifests: &[serde_json::Value], spec: &str) {
    driver.set(&[], spec);
    driver.until = at(3);
    driver.run();
    driver.now = at(5);
    let mut before = Vec::new();
    let result = loop {
        let action = driver.engine.step(driver.now, &RecentProbes::default()).actions.remove(0);
        let (line, result) = driver.answer(action);
        if line == removal {
            break result;
        }
        before.push(line);
        driver.engine.on_result(result, driver.now);
    };
    assert_eq!(before, ["save a Deleting"]);
    driver.set(manifests, "");
    driver.run();
    driver.engine.on_result(result, driver.now);
}

#[test]
fn an_object_that_is_wanted_again_while_it_is_released_is_applied_again() {
    let mut driver = Driver::ready(&config_maps(&["a"]));
    bring_back_during("release a", &mut driver, &config_maps(&["a"]), "prune: false");
    assert_eq!(driver.run_briefly(), ["read a", "apply a"]);
}

#[test]
fn a_job_that_is_wanted_again_while_it_is_deleted_runs_again_only_if_it_has_not_completed() {
    let job = [yaml("apiVersion: batch/v1, kind: Job, metadata: {name: a}")];
    for (outcome, runs_again) in [(Some(Outcome::Complete), false), (None, true)] {
        let mut driver = Driver::new(&job, "");
        driver.until = at(1);
        driver.run();
        driver.stored.status.objects[0].outcome = outcome;
        driver.restart();
        driver.run();
        bring_back_during("delete a", &mut driver, &job, "manifests: []");
        assert_eq!(driver.run().contains(&"apply a".into()), runs_again, "{outcome:?}");
    }
}

#[test]
fn a_delete_comes_right_after_a_status_write_that_announces_it() {
    let mut driver = Driver::ready(&config_maps(&["a"]));
    driver.set(&[], "manifests: []");
    assert_eq!(driver.run(), ["load", "save a Deleting", "wait 4 s", "save a Deleting", "delete a", "save "]);
}

#[test]
fn a_removed_object_is_no_longer_claimed_however_the_engine_learns_that_status_has_dropped_it() {
    fn lose_the_last_reply(line: &str) -> Option<Failure> {
        (line == "save ").then(|| Failure::no_reply("lost"))
    }
    for is_lost in [false, true] {
        let mut driver = Driver::ready(&config_maps(&["a"]));
        if is_lost {
            driver.failure_of = lose_the_last_reply;
        }
        driver.set(&[], "manifests: []");
        assert_eq!(driver.run().contains(&"refresh".into()), is_lost);
        assert_eq!(driver.stances(), [], "{is_lost}");
    }
}

#[test]
fn a_listing_brings_back_the_objects_of_a_stored_inventory_that_has_not_changed() {
    for later_writes in [0, 1] {
        let mut driver = Driver::new(&config_maps(&["a"]), "deletionPolicy: Orphan");
        driver.run();
        driver.delete();
        let backup = driver.stored.bundle.clone();
        assert_eq!(driver.run_briefly(), ["release a", "remove finalizer"]);

        driver.stored.bundle = backup;
        driver.stored.version += later_writes;
        driver.relist();
        assert_eq!(driver.run_briefly(), ["release a", "remove finalizer"], "{later_writes}");
    }
}

#[test]
fn a_bundle_that_was_found_gone_and_is_listed_again_shows_a_restore() {
    let mut driver = Driver::ready(&config_maps(&["a"]));
    driver.engine.on_result(ActionResult::Refreshed(Ok(None)), driver.now);
    driver.relist();
    assert!(driver.engine.step(driver.now, &RecentProbes::default()).reports.contains(&Report::ClusterRestored));
}

#[test]
fn a_deleted_bundle_removes_its_objects_phase_by_phase_and_then_its_finalizer() {
    let manifests = [
        ("v1", "ServiceAccount", "account"),
        ("v1", "ConfigMap", "settings"),
        ("batch/v1", "CronJob", "report"),
        ("example.com/v1", "Widget", "widget"),
        ("v1", "Namespace", "shop"),
    ]
    .map(|(version, kind, name)| yaml(&format!("apiVersion: {version}, kind: {kind}, metadata: {{name: {name}}}")));
    let mut driver = Driver::ready(&manifests);
    driver.delete();
    let mut log = driver.run_briefly();
    log.retain(|line| line != "check teardown");
    let removals = ["release shop", "delete widget", "delete report", "delete settings", "delete account"];
    assert_eq!(log, [&["wait 4 s"], &removals[..], &["remove finalizer"]].concat());
}

#[test]
fn a_bundle_that_orphans_releases_its_objects_without_a_wait() {
    let mut driver = Driver::new(&config_maps(&["a"]), "deletionPolicy: Orphan");
    driver.run();
    driver.delete();
    assert_eq!(driver.run_briefly(), ["release a", "remove finalizer"]);
}

#[test]
fn a_bundle_that_cannot_have_followed_from_the_known_one_means_a_restore() {
    // How far its version and generation are from the known ones, its spec, and whether that is a restore.
    let cases = [(1, 0, "", false), (1, 1, "prune: false", false), (1, 0, "prune: false", true), (1, -1, "", true)];
    for event in [Event::Bundle, Event::BundleRelisted] {
        for (versions, generations, spec, is_restore) in cases {
            let mut driver = Driver::ready(&config_maps(&["a"]));
            let mut snapshot = driver.stored.clone();
            snapshot.version += versions;
            let changed = Arc::make_mut(&mut snapshot.bundle);
            changed.spec = bundle(spec).spec;
            changed.metadata.generation = Some(changed.generation() + generations);
            driver.engine.on_event(event(Box::new(snapshot)), driver.now);
            let reports = driver.engine.step(driver.now, &RecentProbes::default()).reports;
            assert_eq!(
                reports.iter().any(|it| matches!(it, Report::ClusterRestored)),
                is_restore,
                "{generations} {spec}"
            );
        }
    }
}

#[test]
fn a_bundle_that_is_no_longer_being_deleted_means_a_restore_however_often_it_has_been_edited_since() {
    for edits in [1, 5] {
        let mut driver = Driver::ready(&config_maps(&["a"]));
        let mut restored = driver.stored.clone();
        driver.delete();
        restored.version += 10;
        let changed = Arc::make_mut(&mut restored.bundle);
        changed.metadata.generation = Some(changed.generation() + edits);
        driver.engine.on_event(Event::BundleRelisted(Box::new(restored)), driver.now);
        let reports = driver.engine.step(driver.now, &RecentProbes::default()).reports;
        assert!(reports.contains(&Report::ClusterRestored), "{edits}");
    }
}

#[test]
fn a_deletion_waits_for_another_read_if_a_listing_shows_an_older_version() {
    let mut driver = Driver::new(&config_maps(&["a"]), "deletionPolicy: Orphan");
    driver.run();
    let older = driver.stored.clone();
    driver.delete();
    driver.engine.on_event(Event::BundleRelisted(Box::new(older)), driver.now);
    let actions = driver.engine.step(driver.now, &RecentProbes::default()).actions;
    assert!(matches!(actions[..], [Action::Refresh]), "{actions:?}");

    driver.refresh();
    assert_eq!(driver.run_briefly(), ["release a", "remove finalizer"]);
}

#[test]
fn no_removal_starts_while_a_touched_source_is_read_unless_it_is_touched_all_the_time() {
    for (overtaken_loads, may_remove) in [(0, false), (2, false), (3, true)] {
        let mut driver = Driver::ready(&config_maps(&["a"]));
        driver.set(&[], "manifests: []");
        driver.until = driver.now;
        assert_eq!(driver.run_briefly(), [""; 0]);

        let touch = || ActionResult::SourcesPolled(SourcePoll::Changed);
        driver.engine.on_result(touch(), driver.now);
        for _ in 0..overtaken_loads {
            driver.take_load();
            driver.engine.on_result(touch(), driver.now);
            driver.engine.on_result(driver.load_of(None), driver.now);
        }
        driver.take_load();
        driver.until = at(60);
        assert_eq!(driver.run().contains(&"delete a".into()), may_remove, "{overtaken_loads}");
    }
}

#[test]
fn a_load_that_began_before_a_request_does_not_answer_it() {
    let mut driver = Driver::ready(&config_maps(&["a"]));
    driver.engine.on_result(ActionResult::SourcesPolled(SourcePoll::Changed), driver.now);
    let load = driver.take_load();
    let request = [(marks::RECONCILE_AT.into(), "now".into())];
    Arc::make_mut(&mut driver.stored.bundle).metadata.annotations = Some(request.into());
    driver.stored.version += 1;
    driver.engine.on_event(Event::Bundle(Box::new(driver.stored.clone())), driver.now);
    let (_, loaded) = driver.answer(load);
    driver.engine.on_result(loaded, driver.now);
    assert!(matches!(driver.take_load(), Action::Load { facts, .. } if facts.is_reconcile));
}

#[test]
fn a_read_that_hangs_does_not_keep_a_ready_that_is_known_to_be_untrue() {
    let mut driver = Driver::ready(&config_maps(&["a", "b"]));
    driver.restart();
    let load = driver.take_load();
    let (_, loaded) = driver.answer(load);
    driver.engine.on_result(loaded, driver.now);
    let step = |driver: &mut Driver| driver.engine.step(driver.now, &RecentProbes::default()).actions;
    step(&mut driver);

    let id = driver.plan.nodes[0].id.clone();
    let drifted = observation(live(&driver.plan.nodes[0], 2, "data: {colour: green}"));
    let read = ObjectResult::Read { observation: Some(drifted), recovered: None };
    driver.engine.on_result(ActionResult::Object(id.clone(), Ok(read), Vec::new()), driver.now);
    assert!(matches!(step(&mut driver)[..], [Action::Apply(_)]));
    driver.engine.on_result(ActionResult::Object(id, Err(Failure::no_reply("lost")), Vec::new()), driver.now);
    driver.now = at(1);
    let is_news = |action: &Action| matches!(action, Action::SaveStatus { status, .. } if !status.is(READY));
    assert!(step(&mut driver).iter().any(is_news));
}

#[test]
fn other_content_of_the_same_revision_is_stored_before_any_of_it_is_applied() {
    let mut driver = Driver::ready(&config_maps(&["a"]));
    let mut next = plan(&[yaml("apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {new: key}")], "");
    next.content.number = 2;
    driver.plan = next.into();
    driver.engine.on_event(Event::MemoryChanged, driver.now);
    assert_eq!(driver.run()[..3], ["load", "save a Pending", "apply a"]);
}

fn add_b_in_an_upgrade(driver: &mut Driver) {
    driver.set(&config_maps(&["a", "b"]), "");
    let mut upgrade = plan(&config_maps(&["a", "b"]), "");
    upgrade.content.applied_as = AppliedAs::Upgrade;
    upgrade.content.number += 1;
    driver.plan = upgrade.into();
}

#[test]
fn an_upgrade_that_has_long_been_refused_waits_for_the_dry_run_of_a_new_live_value() {
    let mut driver = Driver::ready(&config_maps(&["a"]));
    add_b_in_an_upgrade(&mut driver);
    driver.failure_of = |line| (line == "check b").then(|| Failure::new(Class::Rejected, ""));
    driver.until = at(100);
    driver.run();

    let mut manifests = config_maps(&["a", "b"]);
    manifests[1]["data"] = yaml("live: value");
    let mut with_the_value = plan(&manifests, "");
    with_the_value.content = driver.plan.content.clone();
    driver.plan = with_the_value.into();
    (driver.now, driver.until) = (driver.now + Duration::from_secs(10), at(200));
    driver.engine.on_result(ActionResult::SourcesPolled(SourcePoll::Changed), driver.now);
    let log = driver.run();
    assert!(log.contains(&"check b".into()) && !log.contains(&"apply b".into()), "{log:?}");
}

#[test]
fn an_upgrade_gets_its_dry_runs_however_long_the_api_server_is_down() {
    let mut driver = Driver::ready(&config_maps(&["a"]));
    add_b_in_an_upgrade(&mut driver);
    driver.failure_of = |line| (line != "load").then(|| Failure::no_reply("down"));
    driver.until = at(30);
    assert!(driver.run().contains(&"check b".into()));

    driver.failure_of = |line| (line == "check b").then(|| Failure::new(Class::Rejected, ""));
    driver.until = at(90);
    let log = driver.run();
    assert!(log.contains(&"check b".into()) && !log.contains(&"apply b".into()), "{log:?}");
}

#[test]
fn only_a_read_of_the_bundle_that_ends_an_outage_gives_a_silent_preflight_more_time() {
    type FailureOf = fn(&str) -> Option<Failure>;
    let conflicts: FailureOf = |line| match line {
        "check b" => Some(Failure::no_reply("lost")),
        _ => line.starts_with("save").then(|| Failure::new(Class::Outdated, "")),
    };
    let outage: FailureOf = |line| (line != "load").then(|| Failure::no_reply("down"));
    // How requests fail for the first 2 s; whether the upgrade has started after 7 s.
    for (failure_of, has_started) in [(conflicts, true), (outage, false)] {
        let mut driver = Driver::ready(&config_maps(&["a"]));
        add_b_in_an_upgrade(&mut driver);
        (driver.failure_of, driver.until) = (failure_of, at(2));
        assert!(driver.run().contains(&"refresh".into()));

        driver.failure_of = |line| (line == "check b").then(|| Failure::no_reply("lost"));
        driver.until = at(7);
        let log = driver.run();
        assert_eq!(log.contains(&"apply b".into()), has_started, "{log:?}");
    }
}

#[test]
fn the_silence_that_starts_an_upgrade_counts_from_the_first_try_after_a_warm_up() {
    let mut driver = Driver::ready(&config_maps(&["a"]));
    add_b_in_an_upgrade(&mut driver);
    driver.engine.on_warm_up(at(30));
    driver.failure_of = |line| (line == "check b").then(|| Failure::no_reply("doubted"));
    driver.until = at(40);
    assert!(!driver.run().contains(&"apply b".into()));

    driver.until = at(45);
    assert!(driver.run().contains(&"apply b".into()));
}

#[test]
fn an_upgrade_gets_its_dry_runs_however_long_its_source_cannot_be_read() {
    let loses_dry_runs = |line: &str| (line == "check b").then(|| Failure::no_reply("lost"));
    // The API server has long been up, or it is still warming up when the source goes, or it restarts after that.
    for (warm_up_ends, unreadable_at, last_warm_up_ends, starts_at) in
        [(-60, 1, -60, 35), (8, 7, 8, 36), (-60, 1, 15, 36)]
    {
        let mut driver = Driver::ready(&config_maps(&["a"]));
        add_b_in_an_upgrade(&mut driver);
        driver.engine.on_warm_up(at(warm_up_ends));
        driver.failure_of = loses_dry_runs;
        driver.until = at(unreadable_at);
        assert!(driver.run().contains(&"check b".into()));

        driver.now = at(unreadable_at);
        driver.failure_of = |line| (line == "load").then(|| Failure::new(Class::Forbidden, ""));
        driver.engine.on_result(ActionResult::SourcesPolled(SourcePoll::Changed), driver.now);
        driver.run();
        driver.engine.on_warm_up(at(last_warm_up_ends));

        driver.failure_of = loses_dry_runs;
        (driver.now, driver.until) = (at(30), at(starts_at) - Duration::from_millis(500));
        let log = driver.run();
        assert!(log.contains(&"check b".into()) && !log.contains(&"apply b".into()), "{log:?}");
        assert!(driver.stored.status.awaits_preflight);

        // The silence before the source went still counts, or else frequent requests could hold the upgrade for ever.
        driver.until = at(starts_at) + Duration::from_millis(500);
        assert!(driver.run().contains(&"apply b".into()));
    }
}

#[test]
fn an_upgrade_gets_its_dry_runs_however_long_the_read_after_a_sign_of_a_restore_takes() {
    let mut driver = Driver::ready(&config_maps(&["a"]));
    let older = driver.stored.clone();
    add_b_in_an_upgrade(&mut driver);
    driver.take_load();
    driver.engine.on_result(driver.loaded(), driver.now);
    driver.engine.on_event(Event::BundleRelisted(Box::new(older)), driver.now);
    // After a conflict the read gives no more time, so the wait for it must not have counted.
    driver.engine.writer.has_met_conflict = true;
    let actions = driver.engine.step(driver.now, &RecentProbes::default()).actions;
    assert!(matches!(actions[..], [Action::Refresh]), "{actions:?}");

    driver.now = at(30);
    driver.refresh();
    let actions = driver.engine.step(driver.now, &RecentProbes::default()).actions;
    let lines: Vec<_> = actions.into_iter().map(|action| driver.answer(action).0).collect();
    assert_eq!(lines, ["check b", "save a Ready, b Pending"]);
    assert!(driver.stored.status.awaits_preflight);
}
