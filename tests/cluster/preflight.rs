//! An upgrade with an invalid change does not start, and nothing else holds one.

use crate::support::*;

fn colour(t: &Cluster) -> Value {
    t.object("ConfigMap settings").field("/data/colour")
}

fn strict_widgets(fields: &[&str]) -> String {
    let mut definition = crd("Widget", "widgets");
    let fields: Value = fields.iter().map(|field| (*field, json!({"type": "string"}))).collect();
    let schema = json!({"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}});
    definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"] = schema;
    definition.to_string()
}

#[test]
fn a_refused_change_holds_the_hook_the_rest_and_the_prunes_through_edits_and_restarts() {
    let t = own_cluster!();
    let operator = t.start_operator();
    let kubelet = t.kubelet();
    let migrate = helm_hook(&ending_job("migrate", "true"), "pre-upgrade");
    let (db, same) = (stateful_set("db"), config_map("same", "a: b"));
    let bundle =
        t.bundle("app", &[&migrate, &db, &same, &config_map("settings", "colour: red"), &config_map("old", "")]);
    bundle.wait_ready();
    let renamed = with(&db, "spec: {serviceName: other}");
    let assert_held = || {
        let status = bundle.wait_stalled("Immutable");
        assert!(status.message().contains("spec.serviceName is immutable"), "{status}");
        assert!(status.message().contains("nothing of this upgrade has been applied"), "{status}");
        let entry = bundle.wait_entry("ConfigMap settings", "Pending/Preflight");
        assert_eq!(entry.waiting_for, t.render("StatefulSet $NS/db"));
        assert_eq!((colour(&t), kubelet.runs_in(&t.namespace).len()), ("red".into(), 0));
    };

    bundle.set_manifests(&[&migrate, &renamed, &same, &config_map("settings", "colour: blue")]);
    assert_held();
    t.object("ConfigMap same").delete();
    t.object("ConfigMap same").wait_exists();
    operator.kill();
    let _operator = t.start_operator();
    bundle.set_manifests(&[&migrate, &renamed, &same, &config_map("settings", "colour: green")]);
    assert_held();
    stays_true(seconds(6), "nothing is pruned", || t.object("ConfigMap old").exists());
    bundle.reconcile();
    assert_held();

    bundle.patch("metadata: {annotations: {manifestbundle.dev/prune-at: now}}");
    t.object("ConfigMap old").wait_gone();
    assert_held();

    bundle.set_manifests(&[&migrate, &db, &same, &config_map("settings", "colour: green")]);
    bundle.wait_ready();
    assert_eq!((colour(&t), kubelet.runs_in(&t.namespace).len()), ("green".into(), 1));
}

#[test]
fn each_kind_of_invalid_change_holds_an_upgrade_unless_preflight_is_off() {
    let t = shared_cluster!();
    let _kubelet = t.kubelet();
    let hook = helm_hook(&ending_job("check", "true"), "post-install,post-upgrade");
    let definition = strict_widgets(&["size"]);
    let bundle = t.bundle("app", &[&config_map("settings", "colour: red"), &hook, &definition]);
    bundle.wait_ready();
    let blue = config_map("settings", "colour: blue");

    let changes = [
        [hook.clone(), invalid("new")],
        [hook.clone(), with(&deployment("web"), "spec: {replcias: 2}")],
        [hook.clone(), widget("first", "colour: red")],
        [with(&hook, "spec: {backofLimit: 2}"), config_map("new", "")],
        [with(&hook, "spec: {backoffLimit: -1}"), config_map("new", "")],
    ];
    for [hook, other] in &changes {
        bundle.set_manifests(&[&blue, hook, other, &definition]);
        bundle.wait_stalled("Rejected");
        bundle.wait_entry("ConfigMap settings", "Pending/Preflight");
        assert_eq!(colour(&t), "red");
    }

    bundle.patch("spec: {preflight: false}");
    t.object("ConfigMap settings").wait_field("/data/colour", "blue");
}

#[test]
fn a_first_install_is_not_checked_and_what_it_left_refused_holds_no_upgrade() {
    let t = own_cluster!();
    let operator = t.start_operator();
    let bundle = t.bundle("app", &[&invalid("bad"), &config_map("settings", "colour: red")]);
    bundle.wait_stalled("Rejected");
    bundle.wait_entry("ConfigMap settings", "Ready");

    operator.kill();
    bundle.set_manifests(&[&invalid("bad"), &config_map("settings", "colour: blue")]);
    let _operator = t.start_operator();
    t.object("ConfigMap settings").wait_field("/data/colour", "blue");
}

#[test]
fn neither_a_denial_nor_an_outage_nor_a_missing_kind_holds_an_upgrade() {
    let t = shared_cluster!();
    let mut webhook = t.webhook();
    webhook.up();
    t.apply(&widget_crd());
    t.apply(&webhook.configuration("/validate", "*").to_string());
    let bundle = t.bundle("app", &[&config_map("settings", "colour: red")]);
    bundle.wait_ready();
    let upgrade = |colour: &str, other: &str| {
        bundle.set_manifests(&[&config_map("settings", &format!("colour: {colour}")), other]);
        t.object("ConfigMap settings").wait_field("/data/colour", colour);
    };

    upgrade("blue", &denied(&widget("first", ""), "size is immutable"));
    bundle.wait_entry("Widget first", "Failed/Rejected");
    upgrade("green", "{apiVersion: absent.example.com/v1, kind: Gadget, metadata: {name: first}}");
    upgrade("black", &in_namespace(&invalid("bad"), "$NS-absent"));
    webhook.down();
    upgrade("white", &widget("second", ""));
    bundle.wait_entry("Widget second", "Pending/WebhookUnavailable");
}

#[test]
fn a_right_that_is_lost_takes_no_refusal_back() {
    let t = shared_cluster!();
    t.grant("$NS", "deployer", "configmaps, secrets");
    let bundle = t.bundle_with("app", "{serviceAccountName: deployer}", &[&config_map("settings", "colour: red")]);
    bundle.wait_ready();
    let bad = "{apiVersion: v1, kind: Secret, metadata: {name: bad}, stringData: {'not a key': x}}";
    bundle.set_manifests(&[&config_map("settings", "colour: blue"), bad]);
    bundle.wait_stalled("Rejected");

    t.object("Role deployer").patch(
        "rules: [{apiGroups: [''], resources: [configmaps], verbs: ['*']},
                 {apiGroups: [''], resources: [secrets], verbs: [get, list, watch]}]",
    );
    wait_until("status to name the right", || {
        assert_eq!(colour(&t), "red");
        bundle.status().message().contains("cannot patch resource")
    });

    t.grant("$NS", "deployer", "configmaps, secrets");
    bundle.wait_entry_naming("Secret bad", "Failed/Rejected", &["not a key"]);
    assert_eq!(colour(&t), "red");
}

#[test]
fn an_api_server_that_is_still_starting_lets_no_invalid_upgrade_through() {
    let t = own_cluster!();
    let proxy = t.proxy();
    let _operator = t.start_operator_with(&[("KUBECONFIG", &proxy.kubeconfig)]);
    let bundle = t.bundle("app", &[&config_map("settings", "colour: red")]);
    bundle.wait_ready();

    // It lacks first the rights, and then the kinds. More objects stay denied than can be checked at once.
    let mut manifests: Vec<_> = (0..40).map(|number| config_map(&format!("denied-{number}"), "")).collect();
    manifests.extend([config_map("settings", "colour: blue"), invalid("the-last")]);
    let mut faults = [Fault::DenyRight, Fault::Refuse(404)].into_iter();
    proxy.set_rule(move |_, path| match path.split_once("?dryRun") {
        Some((object, _)) if object.contains("/denied-") => Some(Fault::DenyRight),
        Some((object, _)) if object.ends_with("/the-last") => faults.next(),
        _ => None,
    });
    t.restart_api_server();
    bundle.set_manifests(&manifests.iter().map(String::as_str).collect::<Vec<_>>());
    bundle.wait_stalled("Rejected");
    assert_eq!(colour(&t), "red");
}

#[test]
fn an_upgrade_waits_for_an_object_that_a_starting_api_server_does_not_let_it_read() {
    let t = own_cluster!();
    let proxy = t.proxy();
    let _operator = t.start_operator_with(&[("KUBECONFIG", &proxy.kubeconfig)]);
    let bundle = t.bundle("app", &[&config_map("settings", "colour: red"), &config_map("slow", "")]);
    bundle.wait_ready();

    // A read is sent again after 0.25, 0.5, 1, 2, 2 and 2 s, so six denials outlast the preflight's usual patience.
    let (mut is_checked, mut denials) = (false, 0..6);
    proxy.set_rule(move |method, path| {
        if !path.contains("/configmaps/slow") {
            return None;
        }
        let is_read = method == "GET";
        let is_denied = if is_read { is_checked && denials.next().is_some() } else { !is_checked };
        is_checked |= !is_read;
        is_denied.then_some(Fault::DenyRight)
    });
    // To the operator this is an outage, so the warm-up starts with the edit, however slow the machine is.
    proxy.drop_connections();
    bundle.set_manifests(&[&config_map("settings", "colour: blue"), &invalid("slow")]);
    bundle.wait_stalled("Rejected");
    assert_eq!(colour(&t), "red");
}

#[test]
fn a_denied_read_is_not_believed_however_long_the_outage_lasts() {
    let t = own_cluster!();
    let proxy = t.proxy();
    let _operator = t.start_operator_with(&[("KUBECONFIG", &proxy.kubeconfig)]);
    let write = |colour: &str, slow: &str| {
        let manifests = [config_map("settings", colour).as_str(), slow].join("\n---\n");
        t.apply(&source("ConfigMap", "files", &[("all.yaml", manifests.as_bytes())]));
    };
    write("colour: red", &config_map("slow", ""));
    let bundle = t.bundle_with("app", "manifestsFrom: [{configMap: {name: files}}]", &[]);
    bundle.wait_ready();

    // The outage lasts for eight denials, which is as often as one read is sent.
    let mut denials = (0..8).peekable();
    proxy.set_rule(move |method, path| {
        let is_denied = if path.contains("/configmaps/slow") {
            method == "GET" && denials.next().is_some()
        } else {
            path.contains("/manifestbundles?") && denials.peek().is_some()
        };
        is_denied.then_some(Fault::DenyRight)
    });
    proxy.drop_connections();
    write("colour: blue", &invalid("slow"));
    bundle.wait_stalled("Rejected");
    assert_eq!(colour(&t), "red");
}

#[test]
fn a_dry_run_that_hangs_holds_an_upgrade_only_for_a_moment() {
    let t = own_cluster!();
    let proxy = t.proxy();
    let _operator = t.start_operator_with(&[("KUBECONFIG", &proxy.kubeconfig)]);
    let bundle = t.bundle("app", &[&config_map("settings", "colour: red")]);
    bundle.wait_ready();

    proxy.set_rule(|_, path| path.contains("/configmaps/slow").then_some(Fault::Hang));
    bundle.set_manifests(&[&config_map("settings", "colour: blue"), &config_map("slow", "")]);
    t.object("ConfigMap settings").wait_field("/data/colour", "blue");
    assert!(proxy.take_requests().iter().any(|request| request.contains("/configmaps/slow?dryRun=All")));
}

#[test]
fn a_refusal_that_the_same_content_lifts_holds_nothing() {
    let t = shared_cluster!();
    let service = |name: &str, address: &Value| {
        let spec = json!({"ports": [{"port": 80}], "type": "NodePort"});
        let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec});
        with(&service.to_string(), &format!("spec: {{ports: [{{port: 80, nodePort: {address}}}]}}"))
    };
    let bundle = t.bundle("app", &[&strict_widgets(&["size"]), &widget("first", "size: s"), &service("a", &0.into())]);
    bundle.wait_ready();
    let port = t.object("Service a").field("/spec/ports/0/nodePort");
    let history = bundle.record();

    let freed = with(&service("a", &0.into()), "spec: {type: ClusterIP, ports: [{port: 80}]}");
    let definition = strict_widgets(&["size", "colour"]);
    bundle.set_manifests(&[&definition, &widget("first", "size: s, colour: red"), &freed, &service("b", &port)]);
    bundle.wait_ready();
    history.assert_never("held", |status| status.objects.iter().any(|entry| entry.reason == "Preflight"));
}

#[test]
fn an_immutable_change_holds_nothing_if_a_hook_that_goes_first_may_delete_the_object() {
    let t = shared_cluster!();
    let rights = account_with_rights("cleaner");
    let hook = helm_hook(&running_as(&job("clean", "kubectl"), "cleaner"), "pre-upgrade");
    let bundle = t.bundle("app", &[&each(&rights)[..], &[&hook, &frozen("settings", "colour: red")]].concat());
    bundle.wait_ready();

    bundle.set_manifests(&[&each(&rights)[..], &[&hook, &frozen("settings", "colour: blue")]].concat());
    t.object("Job clean").wait_exists();
    t.object("ConfigMap settings").delete();
    t.end_job("clean", "Succeeded");
    bundle.wait_ready();
    assert_eq!(colour(&t), "blue");
}

#[test]
fn taking_back_a_held_upgrade_runs_no_hook_and_no_job() {
    let t = shared_cluster!();
    let kubelet = t.kubelet();
    let hook = helm_hook(&ending_job("migrate", "true"), "pre-upgrade,pre-rollback");
    let once = with(&ending_job("once", "true"), "spec: {ttlSecondsAfterFinished: 0}");
    let bundle = t.bundle("app", &[&hook, &once]);
    bundle.wait_ready();
    t.object("Job once").wait_gone();

    for name in ["bad", "worse"] {
        bundle.set_manifests(&[&hook, &with(&once, "spec: {backoffLimit: 9}"), &invalid(name)]);
        bundle.wait_stalled("Rejected");
    }
    bundle.set_manifests(&[&hook, &once]);
    bundle.wait_ready();
    assert_eq!(kubelet.runs_in(&t.namespace), ["once"]);

    bundle.set_manifests(&[&hook, &once, &config_map("new", "")]);
    bundle.wait_ready();
    assert_eq!(kubelet.runs_in(&t.namespace), ["once", "migrate"]);
}

#[test]
fn a_quota_that_the_old_job_fills_lets_the_new_one_run() {
    let t = shared_cluster!();
    let kubelet = t.kubelet();
    t.apply("{apiVersion: v1, kind: ResourceQuota, metadata: {name: one}, spec: {hard: {count/jobs.batch: 1}}}");
    let job = ending_job("once", "true");
    let bundle = t.bundle("app", &[&job]);
    bundle.wait_ready();

    bundle.set_manifests(&[&job.replace("app:1", "app:2")]);
    bundle.wait_ready();
    assert_eq!(kubelet.runs_in(&t.namespace), ["once", "once"]);
}

#[test]
fn an_adopted_object_that_has_to_be_recreated_holds_nothing() {
    let t = shared_cluster!();
    let bundle = t.bundle("app", &[&config_map("settings", "colour: red")]);
    bundle.wait_ready();
    let fixed = |colour: &str| with(&config_map("fixed", &format!("colour: {colour}")), "immutable: true");
    t.try_kubectl("create -f -", t.render(&fixed("red")).as_bytes()).unwrap();

    let overrides = "overrides: [{target: {name: fixed}, recreate: true, keep: false}]";
    bundle.set_with(overrides, &[&config_map("settings", "colour: blue"), &annotated(&fixed("blue"), "new", "mark")]);
    bundle.wait_ready();
    assert_eq!([colour(&t), t.object("ConfigMap fixed").field("/data/colour")], ["blue"; 2]);
}
