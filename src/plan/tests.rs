use std::collections::BTreeSet;

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use super::*;
use crate::{
    api::Reason,
    manifest::{Input, Reader},
};

fn plan_with(documents: &[Value], overrides: Value) -> Result<Plan, Invalid> {
    let mut reader = Reader::default();
    reader.read(Input::named("in"), &serde_json::to_vec(documents).unwrap())?;
    let overrides: Vec<Override> = serde_json::from_value(overrides).unwrap();
    Plan::new(
        &reader.manifests,
        &Settings { overrides: &overrides, ..Settings::in_namespace("shop") },
        &Facts::default(),
    )
}

fn object(api_version: &str, kind: &str, name: &str, mut rest: Value) -> Value {
    rest["apiVersion"] = api_version.into();
    rest["kind"] = kind.into();
    rest["metadata"]["name"] = name.into();
    rest
}

fn config_map(name: &str, annotations: Value) -> Value {
    object("v1", "ConfigMap", name, json!({"metadata": {"annotations": annotations}}))
}

fn deployment(name: &str, pod: Value) -> Value {
    object(
        "apps/v1",
        "Deployment",
        name,
        json!({"spec": {"template": {"metadata": {"labels": {"app": name}}, "spec": pod}}}),
    )
}

fn service(name: &str) -> Value {
    object("v1", "Service", name, json!({"spec": {"selector": {"app": name}}}))
}

fn webhook(backend: &str, mut webhook: Value) -> Value {
    webhook["name"] = format!("{backend}.example.com").into();
    webhook["clientConfig"] = json!({"service": {"namespace": "shop", "name": backend}});
    object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", backend, json!({"webhooks": [webhook]}))
}

fn rules(group: &str, resource: &str) -> Value {
    json!([{"apiGroups": [group], "operations": ["CREATE"], "resources": [resource]}])
}

fn crd() -> Value {
    let spec = json!({"group": "example.com", "scope": "Cluster", "names": {"kind": "Mouse", "plural": "mice"}});
    object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "mice.example.com", json!({"spec": spec}))
}

/// Each edge as `first -Rule-> then`.
fn edges(plan: &Plan) -> BTreeSet<String> {
    let short = |node: &Node| format!("{}/{}", node.id.kind.replace("ValidatingWebhook", ""), node.id.name);
    let mut edges = BTreeSet::new();
    for node in &plan.nodes {
        for gate in node.waits.iter().map(|&gate| &plan.gates[gate]) {
            let edge = |&member: &usize| format!("{} -{:?}-> {}", short(&plan.nodes[member]), gate.rule, short(node));
            edges.extend(gate.members.iter().map(edge));
        }
    }
    edges
}

#[track_caller]
fn assert_edges(documents: &[Value], present: &[&str], absent: &[&str]) {
    let edges = edges(&plan_with(documents, json!([])).unwrap());
    assert!(present.iter().all(|edge| edges.contains(*edge)), "{edges:#?}");
    assert!(!absent.iter().any(|part| edges.iter().any(|edge| edge.contains(part))), "{edges:#?}");
}

#[test]
fn a_workload_follows_what_it_refers_to() {
    let rbac = "rbac.authorization.k8s.io/v1";
    let grant =
        json!({"roleRef": {"kind": "Role", "name": "r"}, "subjects": [{"kind": "ServiceAccount", "name": "a"}]});
    let pod = json!({"serviceAccountName": "a", "containers": [{"envFrom": [{"configMapRef": {"name": "used"}}]}]});
    let documents = [
        deployment("web", pod),
        config_map("used", json!({})),
        config_map("unused", json!({})),
        object(rbac, "RoleBinding", "b", grant),
        object(rbac, "Role", "r", json!({})),
        object("v1", "ServiceAccount", "a", json!({})),
        object("v1", "LimitRange", "l", json!({})),
        object("v1", "Namespace", "shop", json!({})),
    ];
    let present = [
        "Namespace/shop -Namespace-> Deployment/web",
        "ConfigMap/used -Reference-> Deployment/web",
        "ServiceAccount/a -Reference-> Deployment/web",
        "RoleBinding/b -Reference-> Deployment/web",
        "Role/r -Reference-> RoleBinding/b",
        "LimitRange/l -Quota-> Deployment/web",
    ];
    assert_edges(&documents, &present, &["ConfigMap/unused -"]);
}

#[test]
fn a_webhook_comes_after_its_backend_and_before_what_it_intercepts() {
    let mouse = object("example.com/v1", "Mouse", "m", json!({"metadata": {"namespace": "ignored"}}));
    let with = |hook| [mouse.clone(), crd(), webhook("hook", hook), service("hook"), deployment("hook", json!({}))];
    let present = [
        "CustomResourceDefinition/mice.example.com -Definition-> Mouse/m",
        "Deployment/hook -Backend-> Configuration/hook",
        "Configuration/hook -Webhook-> Mouse/m",
        "Service/hook -FailClosedBackend-> Mouse/m",
    ];
    assert_edges(&with(json!({"rules": rules("example.com", "mice")})), &present, &["BlockedBackend"]);
    assert_edges(&with(json!({"rules": rules("example.com", "rats")})), &[], &["-Webhook->"]);
    assert_edges(&with(json!({})), &["Service/hook -FailOpenBackend-> Mouse/m"], &[]);
    let unselected = json!({"rules": rules("*", "*"), "objectSelector": {"matchLabels": {"a": "b"}}});
    assert_edges(&with(unselected), &[], &["-Webhook->"]);
}

#[test]
fn a_pod_webhook_waits_for_its_own_pods_and_holds_back_others() {
    let hook = webhook("hook", json!({"rules": rules("", "pods")}));
    let documents = [hook, service("hook"), deployment("hook", json!({})), deployment("web", json!({}))];
    let present =
        ["Deployment/hook -BlockedBackend-> Configuration/hook", "Configuration/hook -Webhook-> Deployment/web"];
    assert_edges(&documents, &present, &["-> Deployment/hook"]);
}

#[test]
fn a_policy_follows_its_parameter_and_precedes_the_rest() {
    let admission = "admissionregistration.k8s.io/v1";
    let policy = json!({"paramKind": {"apiVersion": "v1", "kind": "ConfigMap"}, "matchConstraints": {"resourceRules": rules("", "configmaps")}});
    let documents = [
        object(admission, "ValidatingAdmissionPolicy", "p", json!({"spec": policy})),
        object(
            admission,
            "ValidatingAdmissionPolicyBinding",
            "b",
            json!({"spec": {"policyName": "p", "paramRef": {"name": "limits"}}}),
        ),
        config_map("limits", json!({})),
        config_map("other", json!({})),
    ];
    let present = [
        "ConfigMap/limits -Reference-> ValidatingAdmissionPolicyBinding/b",
        "ValidatingAdmissionPolicyBinding/b -Policy-> ConfigMap/other",
    ];
    assert_edges(&documents, &present, &["Binding/b -Policy-> ConfigMap/limits"]);
}

#[test]
fn a_cycle_names_just_its_members() {
    let after = |name, other: &str| {
        config_map(name, json!({"config.kubernetes.io/depends-on": format!("/namespaces/shop/ConfigMap/{other}")}))
    };
    let invalid = plan_with(&[after("a", "b"), after("b", "a"), after("behind", "a")], json!([])).unwrap_err();
    assert_eq!(invalid.reason, Reason::DependencyCycle);
    assert_eq!(invalid.message, "these objects wait for each other: ConfigMap shop/a, ConfigMap shop/b");
}

#[test]
fn overrides_combine_and_a_dependency_must_match() {
    let documents = [config_map("web-1", json!({"helm.sh/resource-policy": "keep"})), config_map("first", json!({}))];
    let overrides = json!([
        {"dependsOn": [{"name": "first"}], "recreate": true, "ignoreFields": ["/a"]},
        {"target": {"group": "", "name": "web-*"}, "recreate": false, "ignoreFields": ["/b~1c"]},
    ]);
    let plan = plan_with(&documents, overrides).unwrap();
    assert_eq!(edges(&plan), ["ConfigMap/first -DependsOn-> ConfigMap/web-1".to_owned()].into());
    let options = &plan.nodes[1].options;
    assert_eq!((options.recreate, options.keep), (Some(false), Some(true)));
    assert_eq!(options.ignore_fields.concat(), ["a", "b/c"]);
    let invalid = plan_with(&documents, json!([{"dependsOn": [{"kind": "Job"}]}])).unwrap_err();
    assert!(invalid.message.contains("matches no object"), "{invalid}");
}

#[test]
fn an_object_may_be_repeated_only_with_the_same_content() {
    let same = [config_map("a", json!({})), object("v1", "ConfigMap", "a", json!({"metadata": {"namespace": "shop"}}))];
    assert_eq!(plan_with(&same, json!([])).unwrap().nodes.len(), 1);
    assert!(plan_with(&[config_map("a", json!({})), config_map("a", json!({"x": "y"}))], json!([])).is_err());
}

/// Apps whose webhooks intercept each other, so that soft cycles abound. A ConfigMap may depend on an earlier one.
fn pile() -> impl Strategy<Value = Vec<Value>> {
    let intercepts = prop::sample::select(vec!["*", "pods", "configmaps", "namespaces", "mice", "services"]);
    prop::collection::vec((intercepts, any::<bool>(), 0..6_usize, 0..6_usize), 1..6).prop_map(|apps| {
        let mut pile = vec![object("v1", "Namespace", "shop", json!({})), crd()];
        for (number, (resource, ignore, mounted, dependency)) in apps.into_iter().enumerate() {
            let name = format!("app{number}");
            let policy = if ignore { "Ignore" } else { "Fail" };
            let reference = format!("/namespaces/shop/ConfigMap/app{dependency}");
            let annotations =
                if dependency < number { json!({"config.kubernetes.io/depends-on": reference}) } else { json!({}) };
            pile.extend([
                webhook(&name, json!({"rules": rules("*", resource), "failurePolicy": policy})),
                deployment(&name, json!({"volumes": [{"configMap": {"name": format!("app{mounted}")}}]})),
                service(&name),
                config_map(&name, annotations),
                object("example.com/v1", "Mouse", &name, json!({})),
            ]);
        }
        pile
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_plan_does_not_depend_on_input_order((pile, shuffled) in pile().prop_flat_map(|pile| (Just(pile.clone()), Just(pile).prop_shuffle()))) {
        let (a, b) = (plan_with(&pile, json!([])).unwrap(), plan_with(&shuffled, json!([])).unwrap());
        prop_assert!(a.nodes.iter().map(|node| &node.id).eq(b.nodes.iter().map(|node| &node.id)));
        prop_assert_eq!(edges(&a), edges(&b));
    }

    #[test]
    fn every_hard_edge_is_kept(pile in pile()) {
        let edges = edges(&plan_with(&pile, json!([])).unwrap());
        for object in &pile {
            let (kind, name) = (object["kind"].as_str().unwrap(), object["metadata"]["name"].as_str().unwrap());
            let mut expected = match kind {
                "Mouse" => vec!["CustomResourceDefinition/mice.example.com -Definition".to_owned()],
                "ConfigMap" | "Deployment" | "Service" => vec!["Namespace/shop -Namespace".to_owned()],
                _ => Vec::new(),
            };
            let dependency = object["metadata"]["annotations"]["config.kubernetes.io/depends-on"].as_str();
            expected.extend(dependency.map(|it| it.replace("/namespaces/shop/", "") + " -DependsOn"));
            for start in expected {
                prop_assert!(edges.contains(&format!("{start}-> {kind}/{name}")), "{} for {}", start, name);
            }
        }
    }

    #[test]
    fn nothing_waits_for_something_later_so_no_edge_can_deadlock(pile in pile()) {
        let plan = plan_with(&pile, json!([])).unwrap();
        prop_assert_eq!(plan.nodes.len(), pile.len());
        for (position, node) in plan.nodes.iter().enumerate() {
            prop_assert!(node.waits.iter().flat_map(|&gate| &plan.gates[gate].members).all(|&member| member < position));
        }
    }
}
