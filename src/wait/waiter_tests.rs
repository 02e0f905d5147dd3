use std::time::Duration;

use serde_json::{Value, json};

use super::waiter::{Conclusion, Sighting, Waiter};
use crate::{api::marks, protocol::failure::Failure, util::json::Lenient};

type Reply = Result<Sighting, Failure>;

/// Generation 2 of a bundle in which `condition` is True, with `edits` made at paths such as `spec.suspend`.
fn bundle(condition: &str, edits: &[(&str, Value)]) -> Reply {
    let conditions = ["Ready", "Reconciling", "Stalled"].map(|kind| {
        json!({
            "type": kind, "status": if kind == condition { "True" } else { "False" }, "reason": "Why",
            "message": "the cause", "observedGeneration": 2, "lastTransitionTime": "2026-01-01T00:00:00Z",
        })
    });
    let mut bundle = json!({
        "metadata": {"name": "app", "uid": "first", "generation": 2},
        "spec": {"manifests": ["a: b"], "progressDeadline": "5m"},
        "status": {"observedGeneration": 2, "ready": "1/2", "conditions": conditions},
    });
    for (path, value) in edits {
        bundle.set(&path.split('.').collect::<Vec<_>>(), value.clone());
    }
    Ok(Sighting::of(serde_json::from_str(&bundle.to_string()).unwrap()))
}

fn ready() -> Reply {
    bundle("Ready", &[])
}

fn progressing() -> Reply {
    bundle("Reconciling", &[])
}

fn stalled() -> Reply {
    bundle("Stalled", &[])
}

fn ready_after_edit(path: &str, value: Value) -> Reply {
    bundle("Ready", &[(path, value), ("metadata.generation", json!(3)), ("status.observedGeneration", json!(3))])
}

fn refused(code: u16) -> Reply {
    Err(Failure::from_reply(code, b"refused"))
}

fn not_found() -> Reply {
    Err(Failure::from_reply(404, br#"{"message": "not found", "details": {"name": "app", "kind": "manifestbundles"}}"#))
}

/// Judges each reply at its second. The wait must go on until the last one, whose verdict is returned as text.
fn last_verdict(timeout: Option<u64>, replies: &[(u64, Reply)]) -> String {
    let mut waiter = Waiter::new(timeout.map(Duration::from_secs));
    let mut verdict = Conclusion::Waiting(String::new());
    for (second, reply) in replies {
        let goes_on = matches!(verdict, Conclusion::Waiting(_) | Conclusion::Blocked(_));
        assert!(goes_on, "the wait ended before second {second}: {verdict:?}");
        verdict = waiter.judge(reply, Duration::from_secs(*second));
    }
    format!("{verdict:?}")
}

#[track_caller]
fn assert_ends(replies: &[(u64, Reply)], expected: &str) {
    let verdict = last_verdict(None, replies).replace('"', "");
    assert!(verdict.starts_with(expected), "expected {expected}, got {verdict}");
}

#[test]
fn only_status_about_the_current_generation_counts() {
    for condition in ["Ready", "Stalled"] {
        let outdated = || bundle(condition, &[("status.observedGeneration", json!(1))]);
        assert_ends(&[(0, outdated()), (60, outdated())], "Waiting(waiting for the operator");
    }
    assert_ends(&[(0, bundle("", &[("status", Value::Null)])), (60, progressing()), (61, ready())], "Ready");
}

#[test]
fn stalled_fails_with_its_cause_once_it_has_lasted() {
    assert_ends(&[(0, stalled()), (9, stalled()), (10, stalled())], "Failed(Stalled (Why): the cause");
    assert_ends(&[(0, stalled()), (9, ready())], "Ready");
    assert_ends(&[(0, stalled()), (5, progressing()), (6, stalled()), (15, stalled())], "Blocked");
}

#[test]
fn a_suspended_bundle_passes_only_if_it_is_ready() {
    let suspended = |condition| bundle(condition, &[("spec.suspend", json!(true))]);
    assert_ends(&[(0, suspended("Ready"))], "Ready");
    assert_ends(&[(0, suspended("")), (10, suspended(""))], "Failed(it is suspended");
    assert_ends(&[(0, suspended("Stalled")), (10, suspended("Stalled"))], "Failed(Stalled (Why): the cause");
}

#[test]
fn a_bundle_that_is_meant_to_be_suspended_passes_at_once() {
    let suspended = bundle("", &[("spec.suspend", json!(true))]);
    assert_ends(&[(0, suspended.map(|it| Sighting { is_meant_to_be_suspended: true, ..it }))], "Ready(suspended");
}

#[test]
fn a_spec_that_differs_fails_by_name_unless_the_operator_is_about_to_patch_it() {
    let differing = |reply: Reply| reply.map(|it| Sighting { differences: vec!["spec.prune".into()], ..it });
    let failure = "Failed(its spec differs from the chart's values in spec.prune";
    assert_ends(&[(0, differing(ready())), (10, differing(ready()))], failure);
    assert_ends(&[(0, progressing()), (1, differing(ready())), (11, differing(ready()))], failure);

    let request = json!({"uid": "first", "untilGeneration": 2, "spec": {"prune": false}}).to_string();
    let asked = |observed: i64| {
        let annotations = json!({marks::SPEC_PATCH_ANNOTATION: request});
        differing(bundle(
            "Ready",
            &[("metadata.annotations", annotations), ("status.observedGeneration", json!(observed))],
        ))
    };
    assert_ends(&[(0, asked(1)), (60, asked(1)), (61, ready_after_edit("spec.prune", json!(false)))], "Ready");
    assert_ends(&[(0, asked(2)), (10, asked(2))], failure);
}

#[test]
fn ready_for_other_content_or_another_bundle_is_a_failure() {
    for (later, expected) in [
        (ready_after_edit("spec.manifests", json!(["c: d"])), "Failed(someone else changed"),
        (ready_after_edit("spec.suspend", json!(true)), "Ready"),
        (ready_after_edit("spec.progressDeadline", json!("1h")), "Ready"),
        (bundle("Ready", &[("metadata.uid", json!("second"))]), "Failed(it was deleted"),
        (bundle("Ready", &[("metadata.deletionTimestamp", json!("2026-01-01T00:00:00Z"))]), "Failed(it was deleted"),
        (not_found(), "Failed(it was deleted"),
    ] {
        assert_ends(&[(0, progressing()), (1, later)], expected);
    }
}

#[test]
fn a_refusal_is_final_only_if_the_bundle_was_never_read() {
    for (reply, expected) in [
        (not_found(), "Failed(it does not exist"),
        (refused(404), "Failed(the cluster has no ManifestBundle CRD"),
        (refused(401), "Failed(cannot read it: refused"),
        (refused(403), "Failed(cannot read it: refused"),
        (refused(503), "Waiting(cannot read it"),
        (Err(Failure::no_reply("no route")), "Waiting(cannot read it: no route"),
    ] {
        assert_ends(&[(0, reply.clone()), (10, reply)], expected);
    }
    for code in [401, 403, 404, 503] {
        assert_ends(&[(0, progressing()), (1, refused(code)), (60, refused(code)), (61, ready())], "Ready");
    }
}

#[test]
fn the_timeout_is_a_minute_past_the_deadline_unless_it_is_given() {
    let timed_out = "Failed(timed out after 360 s: 1/2 ready: the cause";
    assert_ends(&[(359, progressing()), (360, progressing())], timed_out);
    assert_ends(&[(659, refused(503)), (660, refused(503))], "Failed(timed out after 660 s: cannot read it");
    assert!(last_verdict(Some(5), &[(4, progressing()), (5, progressing())]).contains("timed out after 5 s"));
    assert!(last_verdict(Some(0), &[(1_000_000, progressing())]).starts_with("Waiting"));
}
