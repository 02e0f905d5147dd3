//! Each change of state in one object's life. Every row says what happens, and what the object then needs.

use std::sync::Arc;

use serde_json::json;

use super::object::WantedObject;
use crate::{
    api::{BundleStatus, Entry, State, marks},
    engine::{
        context::Context,
        interface::{Action, Applied},
        ledger::objects::Ledger,
        tasks::task::{Task, TaskKind},
        testing::{applied, applied_by, at, context, live, observation, plan, yaml},
    },
    plan::{Node, Plan},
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
    ledger: Ledger,
    plan: Arc<Plan>,
    context: Context,
}

type Story = fn(&mut Subject) -> &mut Subject;

impl Subject {
    /// An object that has just come into the plan.
    fn new(manifest: &str) -> Self {
        let mut subject = Self { ledger: Ledger::default(), plan: Arc::default(), context: context("") };
        subject.plan(manifest);
        subject
    }

    fn node(&self) -> &Node {
        &self.plan.nodes[0]
    }

    fn object(&mut self) -> &mut WantedObject {
        &mut self.ledger.wanted_mut()[0]
    }

    fn plan(&mut self, manifest: &str) -> &mut Self {
        self.plan = plan(&[yaml(manifest)], "").into();
        self.ledger.take_plan(self.plan.clone(), at(0));
        self
    }

    /// The object is listed, and then leaves the plan.
    fn leave(&mut self) -> &mut Self {
        self.ledger.start_saving();
        self.ledger.take_plan(Arc::default(), at(0));
        self
    }

    fn skip(&mut self) -> &mut Self {
        self.ledger.take_plan(plan(&[self.node().manifest.value()], "overrides: [{skip: true}]").into(), at(0));
        self
    }

    fn on_applied(&mut self, applied: Applied) -> &mut Self {
        match self.ledger.wanted_mut() {
            [object] => object.on_applied(applied, &mut self.context),
            _ => self.ledger.all_mut().next().unwrap().on_applied(&applied, &mut self.context),
        }
        self
    }

    fn apply(&mut self) -> &mut Self {
        self.on_applied(applied(self.node()))
    }

    fn adopt(&mut self) -> &mut Self {
        self.on_applied(Applied { adopted: true, ..applied(self.node()) })
    }

    /// The watch delivers the object with a patch, or with `None` says that it has left.
    fn watch(&mut self, version: u64, patch: Option<&str>) -> &mut Self {
        let node = &self.plan.nodes[0];
        self.ledger.on_watch_event(&node.id, &node.manifest.gvk, patch.map(|it| live(node, version, it)), at(0));
        self.needs();
        self
    }

    fn read(&mut self, patch: Option<&str>) -> &mut Self {
        self.start_read();
        let found = patch.map(|patch| observation(live(self.node(), 9, patch)));
        self.ledger.wanted_mut()[0].on_read(found, None, &mut self.context);
        self
    }

    fn restart(&mut self) -> &mut Self {
        let objects = self.ledger.all().map(|it| it.record.to_entry(&it.id, &it.gvk)).collect();
        self.ledger = Ledger::default();
        self.ledger.take_stored(&BundleStatus { objects, ..BundleStatus::default() }, false, at(0));
        self.ledger.take_plan(self.plan.clone(), at(0));
        self
    }

    fn start_read(&mut self) -> Action {
        self.ledger.wanted_mut()[0].start_reading(TaskKind::Read, &self.context)
    }

    fn start(&mut self, kind: TaskKind) -> &mut Self {
        self.with(|object| object.tracked.task = Some(Task { kind, is_probe: false }))
    }

    fn with(&mut self, change: impl FnOnce(&mut WantedObject)) -> &mut Self {
        change(self.object());
        self
    }

    /// The next task, or the verdict if there is none.
    fn needs(&mut self) -> String {
        let object = &mut self.ledger.wanted_mut()[0];
        object.settle(true, &mut self.context);
        let manager = self.context.bundle.manager_hash();
        match (object.next_task(true, manager), object.verdict(manager)) {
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
        let node = subject.node();
        let digest = live(node, 1, UNMANAGED).digest(node, subject.context.bundle.manager_hash());
        subject.on_applied(Applied { digest, ..applied(node) }).restart().read(Some(UNMANAGED))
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

impl Subject {
    /// New content is applied, and the reply has this resource version and patch.
    fn edit(&mut self, version: u64, patch: &str) -> &mut Self {
        let mut manifest = self.node().manifest.value();
        manifest["spec"] = json!({"size": version});
        self.plan = plan(&[manifest], "").into();
        self.ledger.take_plan(self.plan.clone(), at(0));
        let live = live(self.node(), version, patch);
        let digest = live.digest(self.node(), self.context.bundle.manager_hash());
        self.on_applied(Applied { observation: observation(live), digest, ..applied(self.node()) })
    }

    fn at(&mut self, second: i64) -> &mut Self {
        self.needs();
        self.context.now = at(second);
        self
    }

    fn restart_from(&mut self, state: State) -> &mut Self {
        self.restart().with(|object| object.take_stored_state(&Entry { state, ..Entry::default() }))
    }
}

#[test]
fn a_status_from_before_an_edit_counts_once_it_is_written_again_or_after_five_seconds() {
    const GOOD: &str = "metadata: {generation: 2}, status: {phase: Ready}";
    const GOOD_AGAIN: &str = "metadata: {generation: 2}, status: {phase: Ready, size: 2}";
    const BAD: &str = "metadata: {generation: 2}, status: {conditions: [{type: Stalled, status: 'True'}]}";
    const BAD_AGAIN: &str = "metadata: {generation: 2}, status: {conditions: [{type: Stalled, status: 'True'}], n: 2}";
    check(
        "apiVersion: example.com/v1, kind: Widget, metadata: {name: a}",
        &[
            (|it| it.apply().edit(2, GOOD).at(4), "Progressing"),
            (|it| it.apply().edit(2, GOOD).at(5), "Ready"),
            (|it| it.apply().edit(2, GOOD).watch(3, Some(GOOD)), "Progressing"),
            (|it| it.apply().edit(2, GOOD).watch(3, Some(GOOD_AGAIN)), "Ready"),
            (|it| it.apply().edit(2, BAD).at(4), "Progressing"),
            (|it| it.apply().edit(2, BAD).at(5), "Failed"),
            (|it| it.apply().edit(2, BAD).watch(3, Some(BAD_AGAIN)), "Failed"),
            // There is no status, the generation stays, or the edit is someone else's.
            (|it| it.apply().edit(2, "metadata: {generation: 2}"), "Ready"),
            (|it| it.apply().watch(2, Some(GOOD)).edit(3, GOOD), "Ready"),
            (|it| it.apply().watch(2, Some(BAD)), "Failed"),
            // An edit that keeps the generation does not end the wait, and nor does a lost reply or a restart.
            (|it| it.apply().edit(2, GOOD).edit(3, GOOD), "Progressing"),
            (|it| it.apply().watch(2, Some(GOOD)).edit(2, GOOD), "Progressing"),
            (|it| it.apply().edit(2, GOOD).restart_from(State::Progressing).read(Some(GOOD)), "Progressing"),
            (|it| it.apply().edit(2, GOOD).restart_from(State::Progressing).read(Some(GOOD)).at(5), "Ready"),
            (|it| it.apply().edit(2, GOOD).restart_from(State::Ready).read(Some(GOOD)), "Ready"),
        ],
    );
}

#[test]
fn a_deadline_that_was_missed_before_an_edit_waits_from_when_the_controller_has_seen_it() {
    fn missed(observed: u8) -> String {
        let condition = "{type: Progressing, status: 'False', reason: ProgressDeadlineExceeded}";
        format!("metadata: {{generation: 2}}, status: {{observedGeneration: {observed}, conditions: [{condition}]}}")
    }
    check(
        "apiVersion: apps/v1, kind: Deployment, metadata: {name: a}",
        &[
            (|it| it.apply().edit(2, &missed(1)).at(20).watch(3, Some(&missed(2))).at(24), "Progressing"),
            (|it| it.apply().edit(2, &missed(1)).at(20).watch(3, Some(&missed(2))).at(25), "Failed"),
            (|it| it.apply().watch(2, Some(&missed(2))), "Failed"),
        ],
    );
}

#[test]
fn fields_that_another_bundle_has_handed_over_are_taken_by_an_apply() {
    fn hand_over(subject: &mut Subject) -> &mut Subject {
        let handed = json!({"manager": marks::HANDOVER_MANAGER, "operation": "Apply"});
        let entries = json!([applied_by("app", &json!({"f:data": {}})), handed]);
        subject.apply().watch(2, Some(&format!("metadata: {{managedFields: {entries}}}")))
    }
    check(CONFIG_MAP, &[(hand_over, "Apply")]);
}

#[test]
fn status_waits_for_a_poll_that_a_new_listing_has_overtaken() {
    let mut subject = Subject::new(CONFIG_MAP);
    subject.apply().start(TaskKind::Poll);
    assert!(!subject.object().awaits_a_read());
    subject.object().observed.on_relist();
    assert!(subject.object().awaits_a_read());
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
            (|it| it.apply().with(|object| object.force_apply(at(0))), "Apply"),
            (|it| it.apply().with(|object| object.force_apply(at(0))).apply(), "Ready"),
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
    fn act_as_another(subject: &mut Subject) -> &mut Subject {
        subject.apply().ledger.on_new_identity();
        subject
    }
    check(
        CONFIG_MAP,
        &[
            (|it| it.apply().watch(2, Some(DRIFT)), "Apply"),
            (|it| it.apply().watch(2, Some("metadata: {labels: {team: a}}")), "Ready"),
            (|it| it.apply().watch(1, Some(DRIFT)), "Ready"),
            (|it| it.apply().watch(2, Some("metadata: {uid: second}")), "Read"),
            (|it| it.apply().watch(2, None), "Read"),
            (|it| it.apply().with(|object| object.observed.on_relist()), "Read"),
            (act_as_another, "Read"),
        ],
    );
}

#[test]
fn nothing_is_started_for_an_object_that_is_busy_or_terminating() {
    check(
        CONFIG_MAP,
        &[
            (|it| it.apply().start(TaskKind::Apply), "nothing"),
            (|it| it.apply().watch(2, Some("metadata: {deletionTimestamp: now}")), "nothing"),
            (|it| it.apply().leave().plan(CONFIG_MAP).read(Some("")), "Ready"),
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
            (|it| it.apply().watch(2, Some(COMPLETE)).with(|object| object.force_apply(at(0))), "Ready"),
            (|it| it.apply().watch(2, Some(COMPLETE)).plan(JOB_WITH_TTL), "Read"),
            (|it| it.apply().watch(2, Some(COMPLETE)).plan(JOB_WITH_TTL).read(Some(COMPLETE)), "Apply"),
            (|it| it.apply().watch(2, Some(COMPLETE)).skip().plan(JOB).read(None), "Ready"),
            (|it| it.apply().watch(2, Some(FAILED)), "Failed"),
            (|it| it.apply().watch(2, Some(FAILED)).read(None), "Apply"),
        ],
    );
}

#[test]
fn a_job_that_no_watch_covers_is_polled_until_it_has_completed() {
    fn lose_watch(subject: &mut Subject) -> &mut Subject {
        subject.with(|object| object.observed.on_watch_failed()).needs();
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
            subject.leave().plan(CONFIG_MAP);
        }
        let Action::Read { cached, .. } = subject.start_read() else { panic!("not a read") };
        assert_eq!(cached.is_some(), is_from_cache, "{has_left}");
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
            (|it| finish(it, COMPLETE).with(WantedObject::on_run_tidied), "Ready"),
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
        (|it| it.leave().adopt(), true),
        (|it| it.adopt().read(Some("metadata: {uid: second}")), false),
    ];
    for (row, (happen, is_kept)) in rows.into_iter().enumerate() {
        assert_eq!(happen(&mut Subject::new(CONFIG_MAP)).ledger.all().all(|it| it.record.keep), is_kept, "row {row}");
    }
}

#[test]
fn a_job_that_is_made_in_place_of_an_adopted_one_is_not_kept() {
    let mut subject = Subject::new(JOB);
    subject.adopt().watch(2, Some(COMPLETE)).plan(JOB_WITH_TTL);
    assert!(subject.object().tracked.record.keep);
    let record = &subject.read(None).object().tracked.record;
    assert!(record.has_succeeded() && !record.keep);
    assert!(!subject.apply().object().tracked.record.keep);
}

#[test]
fn a_hook_that_is_gone_keeps_its_outcome_through_content_that_is_never_applied() {
    let hook = |label: &str| {
        let metadata = format!("{{name: a, labels: {{v: {label}}}, annotations: {{helm.sh/hook: pre-install}}}}");
        format!("apiVersion: batch/v1, kind: Job, metadata: {metadata}, spec: {{}}")
    };
    let mut subject = Subject::new(&hook("one"));
    subject.apply().watch(2, Some(COMPLETE)).plan(&hook("two")).read(None).plan(&hook("one"));
    let manager = subject.context.bundle.manager_hash();
    assert_eq!(subject.object().verdict(manager), Some(&Verdict::Ready));
}
