use serde_json::{Value, json};

use super::*;
use crate::{
    api::{AppliedAs, HookPolicy},
    manifest::{Input, Reader},
};

/// `text` is `Kind name`, and then any annotations as `key=value`, with the keys' domains left out.
fn object(text: &str) -> Value {
    let mut words = text.split(' ');
    let (kind, name) = (words.next().unwrap(), words.next().unwrap());
    let api_version = if kind == "Job" { "batch/v1" } else { "v1" };
    let name_field = if name.ends_with('-') { "generateName" } else { "name" };
    let mut object = json!({"apiVersion": api_version, "kind": kind, "metadata": {name_field: name}});
    for (key, value) in words.map(|word| word.split_once('=').unwrap()) {
        let key = match key {
            "uses" => {
                object["spec"] = json!({"template": {"spec": {"serviceAccountName": value}}});
                continue;
            }
            "release" => {
                object["metadata"]["labels"] = json!({"app.kubernetes.io/instance": value});
                continue;
            }
            "policy" => "helm.sh/hook-delete-policy",
            "helm" => "helm.sh/hook",
            "weight" => "helm.sh/hook-weight",
            "argo" => "argocd.argoproj.io/hook",
            "wave" => "argocd.argoproj.io/sync-wave",
            "local" => "config.kubernetes.io/local-config",
            "force" => "kustomize.toolkit.fluxcd.io/force",
            other => panic!("{other}"),
        };
        object["metadata"]["annotations"][key] = value.into();
    }
    object
}

fn plan_of(objects: &[&str], hooks: HookPolicy, facts: &Facts) -> Result<Plan, Invalid> {
    let mut reader = Reader::default();
    reader.read(
        Input::named("in"),
        &serde_json::to_vec(&objects.iter().map(|it| object(it)).collect::<Value>()).unwrap(),
    )?;
    Plan::new(&reader.manifests, &Settings { hooks, ..Settings::in_namespace("shop") }, facts)
}

fn after(content: ContentRecord) -> Facts {
    after_with(content, &["Pod o Ready"])
}

/// Each entry is `Kind name state`, and then `first` for a hook of the first phase. All but Pending ones are applied.
fn after_with(content: ContentRecord, entries: &[&str]) -> Facts {
    let entry = |text: &&str| {
        let words: Vec<_> = text.split(' ').collect();
        let outcome = [("Ready", "Complete"), ("Failed", "Failed")]
            .iter()
            .find(|it| words[0] == "Job" && it.0 == words[2])
            .map(|it| it.1);
        let entry = json!({
            "apiVersion": if words[0] == "Job" { "batch/v1" } else { "v1" }, "kind": words[0], "name": words[1],
            "namespace": (words[0] != "Namespace").then_some("shop"), "state": words[2], "outcome": outcome,
            "uid": (words[2] != "Pending").then_some("uid"), "goesFirst": words.len() > 3,
        });
        serde_json::from_value(entry).unwrap()
    };
    Facts { earlier: Some(content), ..Facts::of_entries(entries.iter().map(entry)) }
}

/// The content of an install of these objects, as it looks once the manifests have changed.
fn installed(objects: &[&str]) -> ContentRecord {
    ContentRecord { digest: "other".into(), ..plan_of(objects, HookPolicy::Run, &Facts::default()).unwrap().content }
}

/// The names in apply order. `>` stands where the next object has to wait for the one before it.
fn order(objects: &[&str], facts: &Facts) -> String {
    let plan = plan_of(objects, HookPolicy::Run, facts).unwrap();
    let mut order = String::new();
    for (position, node) in plan.nodes.iter().enumerate() {
        let chain = |gate: &usize| std::iter::successors(Some(*gate), |gate| plan.gates[*gate].after);
        let waits =
            node.waits.iter().flat_map(chain).any(|gate| plan.gates[gate].members.contains(&position.wrapping_sub(1)));
        order.extend([if waits { " > " } else { " " }, &*node.id.name]);
    }
    order.trim().into()
}

#[test]
fn hooks_go_by_phase_and_then_by_weight_or_wave() {
    let cases: [(&[&str], &str); 8] = [
        (&["Job a helm=post-install", "ConfigMap b", "Job c helm=pre-install"], "c > b > a"),
        (&["Job a helm=pre-install weight=1", "Job b helm=pre-install weight=-1"], "b > a"),
        (&["Job b helm=pre-install", "Job a helm=pre-install", "ConfigMap c helm=pre-install"], "c > a > b"),
        (&["Job b argo=PreSync", "Job a argo=PreSync"], "a b"),
        (&["Job a argo=PostSync wave=-1", "Job b argo=PreSync wave=1", "ConfigMap c"], "b > c > a"),
        (&["Job a argo=PostSync", "Job b helm=post-install", "Job c argo=Sync wave=1", "ConfigMap d"], "d > c > b > a"),
        (&["Job a argo=PostSync helm=pre-install", "ConfigMap b"], "b > a"),
        (&["Job a helm=pre-install,post-install", "ConfigMap b"], "a > b > a-post-install"),
    ];
    for (objects, expected) in cases {
        assert_eq!(order(objects, &Facts::default()), expected);
    }
}

#[test]
fn what_an_object_needs_goes_before_it_whatever_its_own_place() {
    let cases: [(&[&str], &str); 4] = [
        (&["Job a helm=pre-install uses=b", "ServiceAccount b", "ConfigMap c", "Namespace shop"], "shop > b > a > c"),
        (&["Job a argo=PreSync uses=b", "ServiceAccount b wave=5", "ConfigMap c"], "b > a > c"),
        (&["Namespace shop wave=0", "ConfigMap a wave=-1", "ConfigMap b"], "shop > a > b"),
        (&["Secret a helm=pre-install", "Secret a", "Job b helm=pre-install weight=1", "ConfigMap c"], "a > b > c"),
    ];
    for (objects, expected) in cases {
        assert_eq!(order(objects, &Facts::default()), expected);
    }
}

#[test]
fn a_helm_post_hook_waits_only_until_the_objects_are_applied() {
    for (hook, until) in [("Job a helm=post-install", false), ("Job a argo=PostSync", true)] {
        let plan = plan_of(&[hook, "ConfigMap b wave=1", "ConfigMap c"], HookPolicy::Run, &Facts::default()).unwrap();
        let last = plan.nodes.last().unwrap();
        let chain = std::iter::successors(Some(last.waits[0]), |gate| plan.gates[*gate].after);
        assert_eq!(chain.into_iter().any(|gate| plan.gates[gate].rule.until() == Until::Ready), until, "{hook}");
    }
}

#[test]
fn the_content_before_decides_which_hooks_run() {
    const OBJECTS: [&str; 5] =
        ["Job i helm=pre-install", "Job u helm=pre-upgrade", "Job r helm=pre-rollback", "Job s argo=PreSync", "Pod o"];
    let first = plan_of(&OBJECTS, HookPolicy::Run, &Facts::default()).unwrap().content;
    let other = ContentRecord { digest: "other".into(), ..first.clone() };
    let cases = [
        (Facts::default(), AppliedAs::Install, 1, "s > i > o"),
        (after(first.clone()), AppliedAs::Install, 1, "s > i > o"),
        (after(other.clone()), AppliedAs::Upgrade, 2, "s > u > o"),
        (after_with(other.clone(), &["Job i Failed first"]), AppliedAs::Install, 2, "s > i > o"),
        (after_with(other.clone(), &["Job i Ready", "Job s Failed first"]), AppliedAs::Install, 2, "s > o"),
        (after_with(other.clone(), &["Pod o Pending"]), AppliedAs::Install, 2, "s > i > o"),
        (after_with(other.clone(), &["Pod renamed Ready"]), AppliedAs::Upgrade, 2, "s > u > o"),
        (after(ContentRecord { is_pending: true, ..other.clone() }), AppliedAs::Install, 2, "s > i > o"),
        (Facts { found: [(None, AppliedAs::Adoption)].into(), ..Facts::default() }, AppliedAs::Adoption, 1, "o"),
        (Facts { found: [(None, AppliedAs::Upgrade)].into(), ..Facts::default() }, AppliedAs::Upgrade, 1, "s > u > o"),
        (Facts { is_rollback: true, ..after(other) }, AppliedAs::Rollback, 2, "r > o"),
        (Facts { is_rollback: true, ..after(first.clone()) }, AppliedAs::Rollback, 2, "r > o"),
        (
            after(ContentRecord { applied_as: AppliedAs::Rollback, install_hooks: None, ..first.clone() }),
            AppliedAs::Rollback,
            1,
            "o",
        ),
        (after(ContentRecord { applied_as: AppliedAs::Legacy, ..first.clone() }), AppliedAs::Legacy, 1, "o i s u"),
        (after(ContentRecord { applied_as: AppliedAs::Plain, ..first }), AppliedAs::Plain, 1, "o i s u"),
    ];
    for (facts, applied_as, number, expected) in cases {
        let content = plan_of(&OBJECTS, HookPolicy::Run, &facts).unwrap().content;
        assert_eq!((content.applied_as, content.number, &*order(&OBJECTS, &facts)), (applied_as, number, expected));
    }
}

#[test]
fn a_hook_tells_nothing_of_a_secret_and_keeps_the_stamp_that_it_was_stored_with() {
    let marks = |other: &str, facts: Facts, salt: &str| {
        let facts = Facts { new_salt: salt.into(), ..facts };
        let plan = plan_of(&["Job run- helm=pre-install", other], HookPolicy::Run, &facts).unwrap();
        (plan.nodes[0].manifest.body.text().to_string(), plan.content)
    };
    let (first, content) = marks("Secret login", Facts::default(), "one");
    assert_ne!(marks("Secret login", Facts::default(), "two").0, first);
    assert_eq!(marks("Secret login", after(content), "two").0, first);
    assert_eq!(marks("ConfigMap a", Facts::default(), "one"), marks("ConfigMap a", Facts::default(), "two"));
}

#[test]
fn an_install_hook_is_due_until_it_has_succeeded_and_a_run_under_way_carries_on() {
    for (hook, name) in [("Job seed helm=post-install", "seed"), ("Job seed- helm=post-install", "seed-abcdef")] {
        let earlier = installed(&[hook, "Pod o"]);
        // The state of its entry, and whether it then carries on, if it is due at all.
        for (state, expected) in
            [("Progressing", Some(true)), ("Failed", Some(true)), ("Ready", None), ("Skipped", None)]
        {
            let facts = after_with(earlier.clone(), &["Pod o Ready", &format!("Job {name} {state}")]);
            let plan = plan_of(&[hook, "Pod o"], HookPolicy::Run, &facts).unwrap();
            let run = |plan: &Plan| plan.nodes.iter().find_map(|node| Some(node.hook.as_ref()?.is_carried_over));
            assert_eq!(run(&plan), expected, "{hook} {state}");
            let restarted = plan_of(&[hook, "Pod o"], HookPolicy::Run, &after(plan.content.clone())).unwrap();
            assert_eq!(run(&restarted), expected, "{hook} {state} after a restart");
        }
    }
}

#[test]
fn only_a_run_that_an_install_has_left_unfinished_is_owed() {
    let runs = |hook: &str, earlier: ContentRecord, entries: &[&str]| {
        order(&[hook, "Pod o"], &after_with(earlier, &[entries, &["Pod o Ready"]].concat()))
    };
    let both = "Job a helm=pre-install,post-install";
    assert_eq!(runs(both, installed(&[both]), &["Job a Ready", "Job a-post-install Failed"]), "a > o > a-post-install");
    let undo = "Job a helm=post-install,post-rollback";
    let rolled_back = ContentRecord { applied_as: AppliedAs::Rollback, ..installed(&[undo]) };
    assert_eq!(runs(undo, rolled_back, &["Job a Failed"]), "o");
}

#[test]
fn each_release_has_its_own_install() {
    let chart = |name| {
        [format!("Job {name}-i helm=pre-install"), format!("Job {name}-u helm=pre-upgrade"), format!("Pod {name}")]
            .map(|it| format!("{it} release={name}"))
    };
    let both = [chart("a"), chart("b")].concat();
    let both: Vec<_> = both.iter().map(String::as_str).collect();
    let upgraded =
        ContentRecord { applied_as: AppliedAs::Upgrade, releases: Default::default(), ..installed(&both[..3]) };
    let rows: [(_, &[&str], _); 4] = [
        (installed(&both[..3]), &["Pod a Ready"], "a-u > b-i > a b"),
        (installed(&both), &["Pod a Ready", "Pod b-renamed Ready"], "a-u > b-u > a b"),
        (upgraded.clone(), &["Pod a Ready"], "a-u > b-i > a b"),
        (upgraded, &["Pod a Ready", "Pod b Ready"], "a-u > b-u > a b"),
    ];
    for (earlier, entries, expected) in rows {
        assert_eq!(order(&both, &after_with(earlier, entries)), expected, "{entries:?}");
    }
}

#[test]
fn on_an_upgrade_what_a_hook_needs_goes_first_only_if_it_is_missing() {
    let objects = ["Job a helm=pre-upgrade uses=b", "ServiceAccount b", "Namespace shop"];
    let rows: [(&[&str], _); 2] =
        [(&["Namespace shop Ready", "ServiceAccount b Ready"], "a > shop > b"), (&["Pod o Ready"], "shop > b > a")];
    for (entries, expected) in rows {
        assert_eq!(order(&objects, &after_with(installed(&["Pod o"]), entries)), expected);
    }
}

#[test]
fn a_hook_that_does_not_run_has_no_stamp_and_goes_back_in_a_rollback() {
    let objects = [
        "ConfigMap a helm=pre-upgrade",
        "Secret b helm=pre-install",
        "Secret c helm=pre-upgrade policy=hook-succeeded",
    ];
    for (entries, applied) in [(&["Secret b Skipped"][..], 1), (&[], 2)] {
        let facts = Facts { is_rollback: true, ..after_with(installed(&objects), entries) };
        let plan = plan_of(&objects, HookPolicy::Run, &facts).unwrap();
        let manifests: Vec<_> = plan.nodes.iter().map(|node| node.manifest.value()).collect();
        assert_eq!(manifests, objects.map(object)[..applied]);
    }
}

#[test]
fn a_wave_that_is_no_number_counts_as_zero_and_gives_a_warning() {
    let objects = ["ConfigMap a wave=1", "ConfigMap b wave=1.5", "ConfigMap c wave=-1"];
    assert_eq!(order(&objects, &Facts::default()), "c > b > a");
    assert_eq!(plan_of(&objects, HookPolicy::Run, &Facts::default()).unwrap().warnings.len(), 1);
}

#[test]
fn a_hook_is_new_for_each_content_and_the_same_after_a_restart() {
    let hooks = |other, facts: &Facts| {
        let plan = plan_of(&["Job a argo=PreSync", "Job b- argo=PreSync", other], HookPolicy::Run, facts).unwrap();
        (plan.nodes[0].content, plan.nodes[1].id.name.clone(), plan.content)
    };
    let (content, name, record) = hooks("ConfigMap x", &Facts::default());
    assert!(name.len() > 2 && name.starts_with("b-"), "{name}");
    assert_eq!(hooks("ConfigMap x", &after(record.clone())), (content, name.clone(), record.clone()));
    let second = hooks("ConfigMap y", &after(record));
    let back = hooks("ConfigMap x", &after(second.2));
    assert!(second.0 != content && second.1 != name && back.0 != content && back.1 != name);
}

#[test]
fn a_force_mark_allows_recreating_and_local_configuration_is_skipped() {
    let objects = ["Job a force=enabled", "Secret b local=true", "Secret c local=false"];
    let plan = plan_of(&objects, HookPolicy::Run, &Facts::default()).unwrap();
    assert_eq!((plan.nodes.len(), plan.nodes.last().unwrap().options.recreate), (2, Some(true)));
}

#[test]
fn ignored_hooks_are_ordinary_objects() {
    let plan = plan_of(&["Job a helm=pre-upgrade", "Job b helm=test"], HookPolicy::Ignore, &Facts::default()).unwrap();
    assert!(plan.nodes[0].hook.is_none() && plan.skipped.len() == 1);
    let refusal = plan_of(&["Job a- helm=pre-install"], HookPolicy::Ignore, &Facts::default()).unwrap_err();
    assert!(refusal.message.contains("generateName"), "{refusal}");
}
