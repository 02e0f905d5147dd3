use serde_json::json;

use crate::{Desk, SHOP, documents, piped};

#[test]
fn the_text_gives_the_order_and_the_reason_for_each_wait() {
    let expected = "\
Step 1
  Namespace shop
Step 2
  ConfigMap shop/settings
    after Namespace shop (applied): its namespace
Step 3
  Deployment shop/web
    after Namespace shop (applied): its namespace
    after ConfigMap shop/settings (applied, soft): it refers to this
3 objects in 3 steps
";
    assert_eq!(piped("plan", SHOP).exits(0).stdout, expected);
}

#[test]
fn json_and_yaml_hold_the_same_graph() {
    let plan = piped("plan -o json", SHOP).exits(0).json();
    let reference =
        json!({"rule": "Reference", "reason": "it refers to this", "hard": false, "until": "applied", "objects": [1]});
    assert_eq!((&plan["objects"][1]["name"], &plan["objects"][2]["after"][1]), (&json!("settings"), &reference));
    assert_eq!(documents(&piped("plan -o yaml", SHOP).exits(0).stdout), [plan]);
}

#[test]
fn a_name_stays_text_in_a_graph_and_on_a_terminal() {
    piped("plan -o mermaid", SHOP)
        .exits(0)
        .says(&["n0 -->|\"its namespace\"| n1", "n1 -.->|\"it refers to this\"| n2"]);

    let metadata =
        json!({"name": "a\"]; click n0 <b>\u{202e}", "annotations": {"helm.sh/hook": "pre-install,x\u{1b}[2J"}});
    let role = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": metadata});
    let graph = piped("plan -o mermaid", role.to_string()).exits(0).stdout;
    assert_eq!(graph, "flowchart LR\n  n0[\"ClusterRole a#34;#93;#59; click n0 #60;b#62;#65533;\"]\n");
    piped("plan", role.to_string()).exits(0).never_says(&["\u{202e}", "\u{1b}"]);
    piped("pack x", role.to_string()).exits(0).never_says(&["\u{1b}"]);
    piped("plan", "# \u{1b}[2J\nkind: [").exits(2).never_says(&["\u{1b}"]);
}

#[test]
fn a_bundle_has_at_most_200_expressions() {
    for (count, exit) in [(200, 0), (201, 2)] {
        let overrides = "- {target: {name: absent}, readyWhen: [cel=has(status.a)]}\n".repeat(count);
        Desk::with(&[("o.yaml", &overrides)]).run("plan -f - --overrides o.yaml", SHOP).exits(exit);
    }
}

#[test]
fn overrides_are_checked_and_planned() {
    let plan = |overrides| Desk::with(&[("o.yaml", overrides)]).run("plan -f - --overrides o.yaml", SHOP);
    let waits = "- {target: {kind: Deployment}, dependsOn: [{name: settings}]}";
    plan(waits).exits(0).says(&["after ConfigMap shop/settings (ready): declared dependency"]);
    plan("overrides: [{target: {kind: Namespace}, dependsOn: [{name: web}]}]").exits(2).says(&["wait for each other"]);
    plan("- {target: {knd: Job}, recreate: true}").exits(2).says(&["o.yaml", "unknown field \"knd\""]);
    plan("- {readyWhen: ['cel=status.size >']}").exits(2).says(&["overrides[0]", "line 1, column 14"]);
    plan("- {keep: maybe}").exits(2).says(&["overrides[0]", "expected a boolean"]);
}

#[test]
fn hooks_are_planned_for_an_install_or_an_upgrade_or_not_at_all() {
    let hook = |name, annotations| {
        format!(
            "---\n{{apiVersion: batch/v1, kind: Job, metadata: {{name: {name}, annotations: {{{annotations}}}}}}}\n"
        )
    };
    let chart = hook("migrate", "helm.sh/hook: pre-upgrade, helm.sh/hook-weight: '5'")
        + &hook("check", "argocd.argoproj.io/hook: PostSync");
    let install = piped("plan", &chart).exits(0).stdout;
    assert!(install.contains("check: PostSync hook, wave 0") && install.contains("not run on an install"), "{install}");
    assert!(piped("plan --upgrade", &chart).exits(0).stdout.contains("migrate: pre-upgrade hook, weight 5"));
    let labelled = format!("{chart}---\n{{apiVersion: v1, kind: Service, metadata: {{name: a}}}}")
        .replace("{name:", "{labels: {release: a}, name:");
    assert!(piped("plan --upgrade", labelled).exits(0).stdout.contains("migrate: pre-upgrade hook"));
    assert!(!piped("plan --upgrade -o json", &chart).exits(0).json()["objects"][0]["hook"].is_null());
    assert!(!piped("plan --hooks Ignore", &chart).exits(0).stdout.contains("hook"));
}

#[test]
fn a_wrong_api_version_or_hook_event_is_a_warning() {
    let rows = [
        ("{apiVersion: v1, kind: Deployment, metadata: {name: a}}", "use apps/v1"),
        ("{apiVersion: batch/v1beta1, kind: CronJob, metadata: {name: a}}", "removed in Kubernetes 1.25"),
        ("{apiVersion: v1, kind: Pod, metadata: {name: a, annotations: {helm.sh/hook: pre-delte}}}", "\"pre-delte\""),
    ];
    for (manifest, warning) in rows {
        assert!(piped("plan", manifest).exits(0).stderr.contains(warning), "{warning}");
        piped("plan --strict", manifest).exits(2);
    }
}

#[test]
fn delete_shows_the_hooks_and_the_order_backwards() {
    let hook = "{apiVersion: batch/v1, kind: Job, \
                metadata: {name: backup, namespace: shop, annotations: {helm.sh/hook: pre-delete}}}";
    let expected = "\
Step 1: run
  Job shop/backup: pre-delete hook
Step 2: delete
  Deployment shop/web
Step 3: delete
  ConfigMap shop/settings
Kept
  Namespace shop
";
    let run = piped("plan --delete", format!("{SHOP}\n---\n{hook}")).exits(0);
    assert!(run.stdout.starts_with(expected), "{run:?}");
    assert_eq!(piped("plan --delete -o json", SHOP).exits(0).json()["steps"][1]["objects"][0]["name"], "settings");
}
