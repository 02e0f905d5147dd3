//! Tables for the guards. Every row starts from a delete that no guard objects to, and changes one thing.

use serde_json::{Value, json};

use super::{
    delete_guards::*,
    testing::{apply_params, removal},
};
use crate::{
    api::{self, BundleKey, KeptChild, marks},
    claims::{
        ClaimIndex,
        Stance::{self, *},
        Standing,
    },
    engine::{
        ApplyParams, Intent, PlannedObject, Removal,
        testing::{applied_by, claims, config_map_id, config_maps, identity, plan, yaml},
    },
    manifest::ObjectId,
    util::json::Lenient,
};

/// The bundle `shop/app` is about to delete an object that it created.
struct Scene {
    removal: Removal,
    live: Value,
    index: ClaimIndex,
}

type Row = (fn(&mut Scene), &'static str);

/// No guard objects, and only the search for its volume claims is left.
const DELETE: &str = "delete unless it owns claims";
const SEARCH: &str = "delete unless it has released objects";
const ADOPTED: &str = "keep: it existed before any bundle applied it";
const BY_HAND: &str = "keep: a label or annotation on it says to keep it";
const CONTAINS: &str = "keep: a kept object, or another bundle's, needs it or would go with it";

impl Scene {
    fn new() -> Self {
        let removal = Removal { uid: Some("first".into()), barrier: 10, ..removal("a") };
        let live = json!({"metadata": {"uid": "first", "managedFields": [applied_by("app", &json!({}))]}});
        let scene = Self { removal, live, index: ClaimIndex::default() };
        scene.index.watched_up_to(10);
        scene
    }

    fn patch(&mut self, patch: &str) {
        json_patch::merge(&mut self.live, &yaml(patch));
    }

    fn set_managers(&mut self, entries: Value) {
        self.live.set(&["metadata", "managedFields"], entries);
    }

    fn share_with(&mut self, other: &str) {
        self.set_managers(json!([applied_by("app", &json!({})), applied_by(other, &json!({}))]));
    }

    fn annotate(&mut self, key: &str, value: &str) {
        self.live.set(&["metadata", "annotations", key], value.into());
    }

    fn claim(&self, name: &str, id: ObjectId, stance: Stance) {
        self.index.on_watched(claims(name, &[(id, stance)]), 1, 1);
        self.index.stop_waiting_for(&BundleKey::new("shop", name));
    }

    /// The bundle `other` was edited at this resource version, and its status is behind.
    fn edit_other(&mut self, version: u64) -> &mut Self {
        self.index.on_watched(claims("other", &[]), 2, version);
        self
    }

    /// Our own engine has a new plan, which status does not show yet.
    fn plan(&mut self, name: &str) {
        self.index.on_watched(claims("app", &[]), 2, 11);
        let plan = Some(plan(&config_maps(&[name]), "").into());
        let standing = Standing { generation: 2, version: 11, claims: None, is_caught_up: false, plan };
        self.index.on_standing(&BundleKey::new("shop", "app"), standing);
    }

    /// The bundles themselves are in another namespace.
    fn of_namespace(&mut self) -> &mut Self {
        self.removal.id = ObjectId::of_namespace("store");
        self
    }

    fn of_widget_crd(&mut self) -> &mut Self {
        self.removal.id = ObjectId::of_crd("widgets.example.com");
        self.patch("spec: {group: example.com, names: {kind: Widget}}");
        self
    }

    /// What the first guard to object says.
    fn judge(&self, purpose: Purpose) -> String {
        let deleter = identity("app");
        let candidate =
            Candidate { purpose, id: &self.removal.id, live: &self.live, deleter: &deleter, index: &self.index };
        let early = BEFORE_READING.iter().find_map(|guard| guard(purpose, &self.index)).map(GuardResult::Stop);
        match early.or_else(|| AFTER_READING.iter().find_map(|guard| guard(&candidate))) {
            None => "delete".into(),
            Some(GuardResult::Stop(Objection::TooEarly)) => "too early".into(),
            Some(GuardResult::Stop(Objection::NotOurs)) => "not ours".into(),
            Some(GuardResult::Stop(Objection::Keep(why))) => format!("keep: {why}"),
            Some(GuardResult::Stop(Objection::Terminating(cause))) => format!("terminating: {cause}"),
            Some(GuardResult::Stop(Objection::SharedWith(other))) => format!("shared with {other}"),
            Some(GuardResult::Stop(Objection::HandOverTo(other))) => format!("hand over to {other}"),
            Some(GuardResult::Stop(Objection::Until(cause))) => format!("until {cause}"),
            Some(GuardResult::Stop(Objection::Paused(why))) => why,
            Some(GuardResult::KeepIfItHasReleasedObjects) => SEARCH.into(),
            Some(GuardResult::WaitIfRunning) => "wait if it runs".into(),
            Some(GuardResult::WaitIfPauseWasUndone) => "wait if its pause was undone".into(),
            Some(GuardResult::DetachClaimsFirst) => "detach its claims first".into(),
            Some(GuardResult::KeepIfItOwnsClaims) => DELETE.into(),
            Some(GuardResult::KeepIfAnyIsHarmed(children)) => format!("keep if it harms {}", children[0].name),
            Some(GuardResult::HandOverIfAllowed(others)) => format!("hand over to {} if allowed", others[0].key),
        }
    }
}

fn in_store() -> ObjectId {
    ObjectId::new("", "ConfigMap", "store", "b")
}

#[track_caller]
fn check(rows: &[Row]) {
    for (row, (change, expected)) in rows.iter().enumerate() {
        let mut scene = Scene::new();
        change(&mut scene);
        assert_eq!(scene.judge(Purpose::Remove(&scene.removal)), *expected, "row {row}");
    }
}

#[test]
fn a_delete_waits_until_the_claims_of_other_bundles_are_as_new_as_its_barrier() {
    check(&[
        (|_| {}, DELETE),
        (|it| it.removal.barrier = 11, "too early"),
        (|it| (it.removal.barrier, it.removal.is_overdue) = (11, true), "too early"),
        (|it| _ = it.edit_other(10), "too early"),
        (|it| _ = it.edit_other(11), DELETE),
        (|it| it.edit_other(10).removal.is_overdue = true, DELETE),
        (|it| it.edit_other(10).removal.keep = true, "keep: it was marked to be kept, or skipped, before it left"),
    ]);
}

#[test]
fn nothing_is_deleted_or_released_while_the_watch_on_bundles_fails() {
    fn failing(scene: &mut Scene) -> &mut Scene {
        scene.index.watch_failed();
        scene
    }
    check(&[
        (|it| _ = failing(it), "too early"),
        (|it| failing(it).removal.keep = true, "too early"),
        (|it| failing(it).index.watched_up_to(10), DELETE),
    ]);
}

#[test]
fn only_the_object_that_the_bundle_applied_is_deleted() {
    fn with_no_uid(scene: &mut Scene, manager: &str) {
        scene.removal.uid = None;
        scene.set_managers(json!([{"manager": manager, "operation": "Apply"}]));
    }
    check(&[
        (|it| it.patch("metadata: {uid: second}"), "not ours"),
        (|it| it.set_managers(json!([])), DELETE),
        (|it| it.removal.uid = None, DELETE),
        (|it| with_no_uid(it, "helm"), "not ours"),
        (|it| with_no_uid(it, marks::HANDOVER_MANAGER), DELETE),
    ]);
}

#[test]
fn a_paused_object_waits_unless_it_stays_anyway() {
    fn pause(scene: &mut Scene) -> &mut Scene {
        scene.annotate(marks::PAUSED_ANNOTATION, "disk\nfull");
        scene
    }
    check(&[
        (|it| _ = pause(it), "it is paused: disk\nfull"),
        (|it| it.annotate(marks::PAUSED_ANNOTATION, ""), "it is paused"),
        (|it| pause(it).removal.keep = true, "keep: it was marked to be kept, or skipped, before it left"),
    ]);
}

#[test]
fn an_adopted_object_stays_unless_an_override_said_otherwise() {
    fn marked(scene: &mut Scene) -> &mut Scene {
        scene.annotate(marks::ADOPTED_ANNOTATION, "true");
        scene
    }
    check(&[
        (|it| (it.removal.adopted, it.removal.keep) = (true, true), ADOPTED),
        (|it| _ = marked(it), ADOPTED),
        (|it| marked(it).removal.adopted = true, DELETE),
        (|it| marked(it).removal.is_unprotected = true, "delete"),
    ]);
}

#[test]
fn a_bundle_that_keeps_a_shared_object_waits_to_learn_whether_the_other_gives_it_up_too() {
    const KEPT: &str = "keep: it was marked to be kept, or skipped, before it left";
    fn shared(scene: &mut Scene, is_wanted: bool) -> &mut Scene {
        scene.removal.keep = true;
        scene.share_with("other");
        scene.claim("other", config_map_id("a"), if is_wanted { Applied } else { Leaving });
        scene
    }
    fn unread(scene: &mut Scene) -> &mut Scene {
        shared(scene, true).edit_other(11)
    }
    check(&[
        (|it| _ = shared(it, true), KEPT),
        (|it| shared(it, true).removal.is_in_grace = true, "too early"),
        (|it| shared(it, false).removal.is_in_grace = true, KEPT),
        (|it| (it.removal.keep, it.removal.is_in_grace) = (true, true), KEPT),
        (|it| _ = unread(it), "too early"),
        (|it| unread(it).removal.is_overdue = true, KEPT),
        (
            |it| {
                it.annotate(marks::ADOPTED_ANNOTATION, marks::KEPT_BY_A_SHARER);
                it.removal.adopted = true;
            },
            "keep: a bundle that shared it has kept it",
        ),
    ]);
}

#[test]
fn an_object_that_is_being_deleted_is_not_deleted_again() {
    check(&[
        (|it| it.patch("metadata: {finalizers: [a]}"), DELETE),
        (|it| it.patch("metadata: {finalizers: [a], deletionTimestamp: now}"), "terminating: held by finalizer a"),
    ]);
}

#[test]
fn a_keep_annotation_counts_if_someone_else_put_it_on_the_object() {
    const POLICY: &str = "helm.sh/resource-policy";
    fn from_the_manifest(scene: &mut Scene) {
        scene.annotate(POLICY, "keep");
        let fields = json!({"f:metadata": {"f:annotations": {format!("f:{POLICY}"): {}}}});
        scene.set_managers(json!([applied_by("app", &fields)]));
    }
    check(&[
        (|it| it.annotate(POLICY, "keep"), BY_HAND),
        (|it| it.annotate("argocd.argoproj.io/sync-options", "Replace=true, Prune=false"), BY_HAND),
        (|it| it.annotate(POLICY, "delete"), DELETE),
        (|it| it.patch("metadata: {labels: {kustomize.toolkit.fluxcd.io/prune: disabled}}"), BY_HAND),
        (|it| it.patch("metadata: {labels: {kustomize.toolkit.fluxcd.io/ssa: ignore}}"), BY_HAND),
        (|it| it.annotate("kustomize.toolkit.fluxcd.io/reconcile", "disabled"), BY_HAND),
        (|it| it.patch("metadata: {labels: {helm.sh/resource-policy: keep}}"), DELETE),
        (from_the_manifest, DELETE),
    ]);
}

#[test]
fn a_namespace_or_crd_stays_while_it_holds_a_bundle_or_a_claimed_object() {
    fn widget() -> ObjectId {
        ObjectId::new("example.com", "Widget", "bank", "b")
    }
    check(&[
        (|it| it.of_namespace().claim("other", widget(), Applied), SEARCH),
        (|it| it.of_namespace().claim("other", in_store(), Applied), CONTAINS),
        (|it| it.of_namespace().claim("other", in_store(), Leaving), CONTAINS),
        (|it| it.of_namespace().claim("app", in_store(), Applied), CONTAINS),
        (|it| it.of_namespace().claim("app", in_store(), Leaving), SEARCH),
        (|it| it.edit_other(11).removal.id = ObjectId::of_namespace("shop"), CONTAINS),
        (|it| it.of_widget_crd().claim("other", config_map_id("b"), Applied), SEARCH),
        (|it| it.of_widget_crd().claim("other", widget(), Applied), CONTAINS),
        (|it| it.of_namespace().removal.named_inside.push(in_store()), CONTAINS),
        (|it| it.of_widget_crd().removal.named_inside.push(widget()), CONTAINS),
        (|it| it.of_widget_crd().removal.named_inside.push(ObjectId::new("example.com", "Gadget", "", "b")), SEARCH),
        (|it| it.removal.id = ObjectId::of_crd(api::CRD_NAME), CONTAINS),
    ]);
}

#[test]
fn a_namespace_stays_while_an_object_that_was_kept_in_it_exists() {
    fn child() -> KeptChild {
        KeptChild { api_version: "v1".into(), kind: "Secret".into(), namespace: Some("shop".into()), name: "b".into() }
    }
    check(&[
        (|it| _ = it.of_namespace(), SEARCH),
        (|it| it.of_namespace().removal.kept_children.push(child()), "keep if it harms b"),
        (|it| it.of_namespace().removal.kept_children = vec![child(); KeptChild::MAX_LISTED], CONTAINS),
    ]);
}

#[test]
fn a_kept_object_stops_any_delete_and_a_recreate_only_while_it_depends_on_the_object() {
    let plan = plan(&config_maps(&["a", "wanted", "skipped"]), "overrides: [{target: {name: skipped}, skip: true}]");
    let object = PlannedObject::all_of(&plan.into()).next().unwrap();
    let (params, deleter) = (ApplyParams { object, ..apply_params("") }, identity("app"));
    let staying = Staying { params: &params, uid: "first", is_adopted: false, only_resizes: false };
    let (id, owned, refers) = (&config_map_id("a"), "metadata: {ownerReferences: [{uid: first}]}", "configMapName: a");
    // The object to delete, the kept object, and whether a recreate would harm that.
    for (id, name, kept, expected) in [
        (id, "released", refers, true),
        (id, "released", "configMapName: another", false),
        (id, "skipped", refers, true),
        (id, "wanted", refers, false),
        (id, "wanted", owned, true),
        (id, "released", owned, true),
        (id, "released", "metadata: {ownerReferences: [{uid: another}]}", false),
        (&ObjectId::of_namespace("shop"), "released", "data: {}", true),
        (&ObjectId::of_crd("widgets.example.com"), "released", "data: {}", true),
    ] {
        let Scene { removal, live, index } = &Scene::new();
        let harms = [Purpose::Remove(removal), Purpose::Clear(staying), Purpose::Recreate(staying)].map(|purpose| {
            Candidate { purpose, id, live, deleter: &deleter, index }.would_harm(&config_map_id(name), &yaml(kept))
        });
        assert_eq!(harms, [true, true, expected], "{id}: {name} {kept}");
    }
}

#[test]
fn an_object_that_any_bundle_wants_or_still_holds_is_left_to_it() {
    fn shared(scene: &mut Scene) -> &mut Scene {
        scene.share_with("other");
        scene
    }
    check(&[
        (|it| it.claim("app", config_map_id("a"), Applied), "too early"),
        (|it| it.claim("app", config_map_id("a"), Leaving), DELETE),
        (|it| shared(it).claim("other", config_map_id("a"), Applied), "shared with shop/other"),
        (|it| shared(it).claim("other", config_map_id("a"), Leaving), "hand over to shop/other"),
        (|it| shared(it).claim("other", config_map_id("a"), Wanted), "hand over to shop/other"),
        (|it| shared(it).claim("other", config_map_id("a"), Skipped), "hand over to shop/other"),
        (|it| it.claim("other", config_map_id("a"), Skipped), "hand over to shop/other if allowed"),
        (|it| it.claim("app", config_map_id("a"), Skipped), "too early"),
        (|it| it.plan("a"), "too early"),
        (|it| it.plan("b"), DELETE),
        (|it| _ = shared(it), "keep: another bundle applied it too, and could not release it"),
        (|it| _ = shared(it).edit_other(11), "too early"),
        (|it| it.claim("other", config_map_id("a"), Applied), "hand over to shop/other if allowed"),
        (|it| it.claim("other", config_map_id("a"), Leaving), DELETE),
    ]);
}

#[test]
fn claims_go_with_their_owner_only_on_the_users_word() {
    fn of_stateful_set(scene: &mut Scene, policy: &str) {
        scene.removal.id = ObjectId::new("apps", "StatefulSet", "shop", "a");
        scene.patch(&format!("spec: {{persistentVolumeClaimRetentionPolicy: {{{policy}}}}}"));
    }
    check(&[
        (|it| it.removal.is_unprotected = true, "delete"),
        (|it| of_stateful_set(it, "whenDeleted: Delete"), "delete"),
        (|it| of_stateful_set(it, "whenScaled: Delete"), DELETE),
        (|it| it.patch("spec: {persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}}"), DELETE),
    ]);
}

#[test]
fn a_run_may_end_first_until_the_deadline() {
    const WAIT: &str = "wait if it runs";
    fn of<'a>(scene: &'a mut Scene, group: &str, kind: &str) -> &'a mut Scene {
        scene.removal.id = ObjectId::new(group, kind, "shop", "a");
        scene
    }
    check(&[
        (|it| _ = of(it, "batch", "Job"), WAIT),
        (|it| _ = of(it, "batch", "CronJob"), WAIT),
        (|it| of(it, "", "Pod").patch("spec: {restartPolicy: Never}"), WAIT),
        (|it| of(it, "", "Pod").patch("spec: {restartPolicy: Always}"), DELETE),
        (|it| of(it, "batch", "Job").removal.is_late = true, DELETE),
        (|it| of(it, "batch", "Job").removal.keep = true, "keep: it was marked to be kept, or skipped, before it left"),
    ]);
}

#[test]
fn what_the_manifests_still_refer_to_stays_whatever_keep_says() {
    fn needed(scene: &mut Scene) -> &mut Scene {
        scene.removal.needed_by = Some(config_map_id("b"));
        scene
    }
    const NEEDED: &str = "keep: ConfigMap shop/b still refers to it";
    check(&[
        (|it| _ = needed(it), NEEDED),
        (|it| needed(it).removal.is_unprotected = true, NEEDED),
        (|it| needed(it).claim("other", config_map_id("a"), Applied), "hand over to shop/other if allowed"),
    ]);
}

#[test]
fn a_recreate_needs_an_override_and_passes_the_guards_that_protect_data() {
    fn of_stateful_set(scene: &mut Scene, patch: &str) {
        scene.removal.id = ObjectId::new("apps", "StatefulSet", "shop", "a");
        scene.patch(patch);
    }
    const MARKED: &str = "keep: it is marked keep, and no override has keep: false";
    const NOT_ALLOWED: &str = "keep: no override allows recreating it";
    let rows: [(&str, Row); 14] = [
        ("recreate: true", (|_| {}, DELETE)),
        ("recreate: false", (|_| {}, NOT_ALLOWED)),
        ("recreate: true, keep: true", (|_| {}, MARKED)),
        ("recreate: true", (|it| it.patch("metadata: {uid: second}"), "not ours")),
        ("recreate: true", (|it| it.annotate("helm.sh/resource-policy", "keep"), BY_HAND)),
        ("recreate: true", (|it| it.annotate(marks::ADOPTED_ANNOTATION, "true"), DELETE)),
        ("recreate: true", (|it| it.of_namespace().claim("other", in_store(), Applied), CONTAINS)),
        (
            "recreate: true",
            (
                |it| {
                    it.share_with("other");
                    it.claim("other", config_map_id("a"), Applied)
                },
                "shared with shop/other",
            ),
        ),
        ("recreate: true", (|it| it.claim("other", config_map_id("a"), Applied), "hand over to shop/other if allowed")),
        ("recreate: true", (|it| it.share_with("other"), DELETE)),
        ("recreate: true", (|it| it.claim("other", config_map_id("a"), Skipped), DELETE)),
        ("recreate: true", (|it| it.removal.id = ObjectId::new("batch", "Job", "shop", "a"), "wait if it runs")),
        ("recreate: true", (|it| of_stateful_set(it, ""), DELETE)),
        ("recreate: true", (|it| of_stateful_set(it, "spec: {volumeClaimTemplates: [{}]}"), "detach its claims first")),
    ];
    for (row, (given, (change, expected))) in rows.into_iter().enumerate() {
        let params = apply_params(&format!("overrides: [{{{given}}}]"));
        let mut scene = Scene::new();
        change(&mut scene);
        assert_eq!(
            scene.judge(Purpose::Recreate(Staying {
                params: &params,
                uid: "first",
                is_adopted: false,
                only_resizes: false
            })),
            expected,
            "row {row}"
        );
    }
}

#[test]
fn a_failed_job_is_run_again_unless_it_was_adopted_or_an_override_forbids_it() {
    let rows =
        [("", false, true), ("", true, false), ("recreate: true", true, true), ("recreate: false", false, false)];
    for (given, is_adopted, is_allowed) in rows {
        let params = ApplyParams { intent: Intent::Rerun, ..apply_params(&format!("overrides: [{{{given}}}]")) };
        let verdict = Scene::new().judge(Purpose::Recreate(Staying {
            params: &params,
            uid: "first",
            is_adopted,
            only_resizes: false,
        }));
        assert_eq!(!verdict.contains("no override"), is_allowed, "{given} {is_adopted}");
    }
}
