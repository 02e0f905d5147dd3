//! Each change of state in one object's life. Every row says what happens, and what the object then needs.

use std::sync::Arc;

use serde_json::Value;

use super::{
    life::{Life, Stage},
    record::Record,
    task::{Task, TaskKind},
    tracked::TrackedObject,
};
use crate::{
    engine::{
        context::Context,
        interface::{Action, Applied, PlannedObject},
        testing::{applied, at, context, live, observation, plan, yaml},
    },
    plan::Node,
    readiness::Verdict,
};

const CONFIG_MAP: &str = "apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {colour: red}";
const CHANGED: &str = "apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {colour: blue}";
const JOB: &str = "apiVersion: batch/v1, kind: Job, metadata: {name: a}, spec: {}";
const JOB_WITH_TTL: &str = "apiVersion: batch/v1, kind: Job, metadata: {name: a}, spec: {ttlSecondsAfterFinished: 1}";

const DRIFT: &str = "data: {colour: green}";
const COMPLETE: &str = "status: {conditions: [{type: Complete, status: 'True'}]}";
const FAILED: &str = "status: {conditions: [{type: Failed, status: 'True', reason: BackoffLimitExceeded}]}";

struct Subject {
    object: TrackedObject,
    planned: PlannedObject,
    context: Context,
}

type Story = fn(&mut Subject) -> &mut Subject;

fn planned(manifest: &Value) -> PlannedObject {
    PlannedObject::all_of(&Arc::new(plan(std::slice::from_ref(manifest), ""))).next().unwrap()
}

impl Subject {
    /// An object that has just come into the plan.
    fn new(manifest: &str) -> Self {
        let planned = planned(&yaml(manifest));
        let Node { id, manifest, .. } = planned.node();
        let mut object = TrackedObject::new(id.clone(), manifest.gvk.clone(), Record::default());
        object.want(planned.clone(), at(0));
        Self { object, planned, context: context("") }
    }

    fn plan(&mut self, manifest: &str) -> &mut Self {
        self.planned = planned(&yaml(manifest));
        self.object.want(self.planned.clone(), at(0));
        self
    }

    fn apply(&mut self) -> &mut Self {
        self.object.was_applied(applied(self.planned.node()), &mut self.context);
        self
    }

    fn adopt(&mut self) -> &mut Self {
        self.object.was_applied(Applied { adopted: true, ..applied(self.planned.node()) }, &mut self.context);
        self
    }

    /// The watch delivers the object with a patch, or with `None` says that it has left.
    fn watch(&mut self, version: u64, patch: Option<&str>) -> &mut Self {
        self.object.on_watch_event(patch.map(|patch| live(self.planned.node(), version, patch)), at(0));
        self.object.settle(true, &mut self.context);
        self
    }

    fn read(&mut self, patch: Option<&str>) -> &mut Self {
        self.start(TaskKind::Read);
        self.object.finish_task();
        let found = patch.map(|patch| observation(live(self.planned.node(), 9, patch)));
        self.object.was_read(found, None, &mut self.context);
        self
    }

    fn restart(&mut self) -> &mut Self {
        let (id, gvk) = (self.object.id(), self.object.gvk());
        let record = Record::from_entry(&self.object.record().to_entry(id, gvk));
        self.object = TrackedObject::new(id.clone(), gvk.clone(), record);
        self.object.want(self.planned.clone(), at(0));
        self
    }

    fn start(&mut self, kind: TaskKind) -> Action {
        self.object.start(Task { kind, is_probe: false }, false, &self.context)
    }

    fn with(&mut self, change: impl FnOnce(&mut TrackedObject)) -> &mut Self {
        change(&mut self.object);
        self
    }

    /// The next task, or the verdict if there is none.
    fn needs(&mut self) -> String {
        self.object.settle(true, &mut self.context);
        let manager = self.context.bundle.manager_hash();
        match (self.object.next_task(true, manager), self.object.verdict(manager)) {
            (Some(task), _) => format!("{task:?}"),
            (None, Some(Verdict::Ready | Verdict::ReadyBecause(_))) => "Ready".into(),
            (None, Some(Verdict::Progressing(_))) => "Progressing".into(),
            (None, Some(Verdict::Failed(_))) => "Failed".into(),
            (None, None) => "nothing".into(),
        }
    }
}

#[track_caller]
fn check(manifest: &str, rows: &[(Story, &str)]) {
    for (row, (happen, expected)) in rows.iter().enumerate() {
        assert_eq!(happen(&mut Subject::new(manifest)).needs(), *expected, "row {row}");
    }
}

#[test]
fn an_edit_is_noticed_without_managed_fields() {
    const UNMANAGED: &str = "metadata: {managedFields: null}";
    fn apply_unmanaged(subject: &mut Subject) -> &mut Subject {
        let node = subject.planned.node();
        let digest = live(node, 1, UNMANAGED).digest(node, subject.context.bundle.manager_hash());
        subject.object.was_applied(Applied { digest, ..applied(node) }, &mut subject.context);
        subject.restart().read(Some(UNMANAGED))
    }
    check(
        CONFIG_MAP,
        &[
            (apply_unmanaged, "Ready"),
            (
                |it| apply_unmanaged(it).restart().read(Some("metadata: {managedFields: null}, status: {seen: 1}")),
                "Ready",
            ),
            (|it| apply_unmanaged(it).read(Some("metadata: {managedFields: null}, data: {colour: green}")), "Apply"),
            (|it| it.apply().read(Some(UNMANAGED)), "Apply"),
        ],
    );
}

#[test]
fn a_failure_from_before_an_edit_counts_only_once_the_controller_has_had_time() {
    const STALLED: &str = "status: {conditions: [{type: Stalled, status: 'True'}]}";
    fn edit(subject: &mut Subject) -> &mut Subject {
        let node = subject.planned.node();
        let applied = Applied { observation: observation(live(node, 1, STALLED)), ..applied(node) };
        subject.object.was_applied(applied, &mut subject.context);
        subject
    }
    fn later(subject: &mut Subject) -> &mut Subject {
        subject.needs();
        subject.context.now = at(10);
        subject
    }
    check(
        "apiVersion: example.com/v1, kind: Widget, metadata: {name: a}",
        &[
            (edit, "Progressing"),
            (|it| later(edit(it)), "Failed"),
            (|it| edit(it).watch(2, Some("")).watch(3, Some(STALLED)), "Failed"),
            (|it| edit(it.apply()), "Failed"),
            (|it| it.apply().watch(2, Some(STALLED)), "Failed"),
        ],
    );
}

#[test]
fn status_waits_for_a_poll_that_a_new_listing_has_overtaken() {
    let mut subject = Subject::new(CONFIG_MAP);
    subject.apply().start(TaskKind::Poll);
    assert!(!subject.object.awaits_a_read());
    subject.object.on_relist(at(0));
    assert!(subject.object.awaits_a_read());
}

#[test]
fn new_or_changed_content_is_applied_without_a_read() {
    check(
        CONFIG_MAP,
        &[
            (|it| it, "Apply"),
            (|it| it.apply(), "Ready"),
            (|it| it.apply().plan(CHANGED), "Apply"),
            (|it| it.apply().plan(CHANGED).restart(), "Apply"),
            (|it| it.apply().with(TrackedObject::force_apply), "Apply"),
            (|it| it.apply().with(TrackedObject::force_apply).apply(), "Ready"),
        ],
    );
}

#[test]
fn a_restart_reads_and_applies_only_what_has_drifted() {
    check(
        CONFIG_MAP,
        &[
            (|it| it.apply().restart(), "Read"),
            (|it| it.apply().restart().read(Some("")), "Ready"),
            (|it| it.apply().restart().read(Some(DRIFT)), "Apply"),
            (|it| it.apply().restart().read(None), "Apply"),
        ],
    );
}

#[test]
fn the_watch_is_believed_only_about_a_newer_version_of_the_same_object() {
    check(
        CONFIG_MAP,
        &[
            (|it| it.apply().watch(2, Some(DRIFT)), "Apply"),
            (|it| it.apply().watch(2, Some("metadata: {labels: {team: a}}")), "Ready"),
            (|it| it.apply().watch(1, Some(DRIFT)), "Ready"),
            (|it| it.apply().watch(2, Some("metadata: {uid: second}")), "Read"),
            (|it| it.apply().watch(2, None), "Read"),
            (|it| it.apply().with(|object| object.on_relist(at(0))), "Read"),
            (|it| it.apply().with(TrackedObject::on_new_identity), "Read"),
        ],
    );
}

#[test]
fn nothing_is_started_for_an_object_that_is_busy_terminating_or_leaving() {
    fn busy(subject: &mut Subject) -> &mut Subject {
        subject.start(TaskKind::Apply);
        subject
    }
    check(
        CONFIG_MAP,
        &[
            (|it| busy(it.apply()), "nothing"),
            (|it| it.apply().watch(2, Some("metadata: {deletionTimestamp: now}")), "nothing"),
            (|it| it.apply().with(|object| object.leave(at(0))), "nothing"),
            (|it| it.apply().with(|object| object.leave(at(0))).plan(CONFIG_MAP).read(Some("")), "Ready"),
            (|it| it.apply().with(TrackedObject::was_removed_while_wanted).read(Some("")), "Apply"),
        ],
    );
}

#[test]
fn a_job_runs_once_for_its_content_unless_it_failed_and_a_person_deleted_it() {
    check(
        JOB,
        &[
            (|it| it.apply(), "Progressing"),
            (|it| it.apply().read(None), "Apply"),
            (|it| it.apply().watch(2, Some(COMPLETE)), "Ready"),
            (|it| it.apply().watch(2, Some(COMPLETE)).restart().read(None), "Ready"),
            (|it| it.apply().watch(2, Some(COMPLETE)).with(TrackedObject::force_apply), "Ready"),
            (|it| it.apply().watch(2, Some(COMPLETE)).plan(JOB_WITH_TTL), "Apply"),
            (|it| it.apply().watch(2, Some(FAILED)), "Failed"),
            (|it| it.apply().watch(2, Some(FAILED)).read(None), "Apply"),
        ],
    );
}

#[test]
fn a_job_that_no_watch_covers_is_polled_until_it_has_completed() {
    fn lose_watch(subject: &mut Subject) -> &mut Subject {
        subject.with(TrackedObject::on_watch_failed).needs();
        subject.context.now = at(60);
        subject
    }
    check(
        JOB,
        &[
            (|it| lose_watch(it.apply()), "Poll"),
            (|it| lose_watch(it.apply().watch(2, Some(FAILED))), "Poll"),
            (|it| lose_watch(it.apply().watch(2, Some(COMPLETE))), "Ready"),
        ],
    );
}

#[test]
fn an_object_that_comes_back_after_leaving_is_read_from_the_server() {
    for (has_left, is_from_cache) in [(false, true), (true, false)] {
        let mut subject = Subject::new(CONFIG_MAP);
        subject.apply().restart();
        if has_left {
            subject.with(|object| object.leave(at(0))).plan(CONFIG_MAP);
        }
        let Action::Read { cached_since, .. } = subject.start(TaskKind::Read) else { panic!("not a read") };
        assert_eq!(cached_since.is_some(), is_from_cache, "{has_left}");
    }
}

#[test]
fn a_job_gets_its_ttl_only_once_it_has_finished() {
    fn finish<'a>(subject: &'a mut Subject, status: &str) -> &'a mut Subject {
        subject.apply().watch(2, Some(&format!("spec: null, {status}")))
    }
    check(
        JOB_WITH_TTL,
        &[
            (|it| finish(it, ""), "Progressing"),
            (|it| finish(it, COMPLETE), "AddJobTtl"),
            (|it| finish(it, COMPLETE).with(TrackedObject::end_run), "Ready"),
            (|it| finish(it, FAILED).read(None), "Failed"),
        ],
    );
}

#[test]
fn an_adoption_is_kept_and_ends_with_the_object_that_was_adopted() {
    let rows: [(Story, bool); 5] = [
        (|it| it.apply(), false),
        (|it| it.adopt(), true),
        (|it| it.adopt().restart(), true),
        (|it| it.with(|object| object.leave(at(0))).adopt(), true),
        (|it| it.adopt().read(Some("metadata: {uid: second}")), false),
    ];
    for (row, (happen, is_kept)) in rows.into_iter().enumerate() {
        assert_eq!(happen(&mut Subject::new(CONFIG_MAP)).object.record().keep, is_kept, "row {row}");
    }
}

#[test]
fn a_barrier_comes_only_from_a_write_that_announced_the_removal() {
    let rows = [
        (Stage::Deferred, Stage::Due, None),
        (Stage::Grace, Stage::Due, None),
        (Stage::Queued, Stage::Due, Some(7)),
        (Stage::Due, Stage::Due, Some(7)),
        (Stage::Due, Stage::Deferred, None),
    ];
    for (while_saving, afterwards, barrier) in rows {
        let Subject { mut object, .. } = Subject::new(CONFIG_MAP);
        object.leave(at(0));
        object.set_stage(while_saving);
        object.start_saving();
        object.finish_saving(Some(7), true);
        object.set_stage(afterwards);
        assert!(matches!(object.life(), Life::Leaving(it) if it.barrier == barrier), "{while_saving:?} {afterwards:?}");
    }
}
