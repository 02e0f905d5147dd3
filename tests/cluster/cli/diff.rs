use super::login;
use crate::support::*;

#[test]
fn diff_shows_what_would_be_created_changed_and_pruned_and_changes_nothing() {
    let t = shared_cluster!();
    let kept = with(&config_map("kept", ""), "metadata: {annotations: {helm.sh/resource-policy: keep}}");
    let before = [&*config_map("settings", "colour: red"), &config_map("old", ""), &kept, &login("hunter2")];
    t.plugin_on("diff app", &before).exits(1).says(&["4 to create"]);
    t.plugin_on("apply app", &before).exits(0);
    t.plugin_on("diff app", &before).exits(0).says(&["4 unchanged"]);

    let after = [&*config_map("settings", "colour: blue"), &config_map("new", "size: large"), before[3]];
    let facts =
        ["-  colour: red\n+  colour: blue", "+  size: large", "prune ConfigMap $NS/old", "release ConfigMap $NS/kept"];
    t.plugin_on("diff app", &after).exits(1).says(&facts.map(|fact| t.render(fact)).each_ref().map(String::as_str));
    t.plugin_on("diff app --prune=false", &after).exits(1).says(&["2 to release"]);
    assert_eq!(t.object("ConfigMap settings").field("/data/colour"), "red");
    assert!(!t.object("ConfigMap new").exists());
}

#[test]
fn a_secret_shows_which_keys_change_and_no_value_or_digest() {
    let t = shared_cluster!();
    let hidden = ["hunter2", "hunter3", "aHVudGVyMg", "aHVudGVyMw", "YWRtaW4", "digest", "v1:"];
    // Plain kubectl leaves the values in an annotation too.
    t.kubectl("apply -f -", &t.yaml(&login("hunter2")).to_string());
    t.plugin_on("diff app", &[&login("hunter3")]).exits(1).says(&["adopt"]).never_says(&hidden);
    t.plugin_on("apply app", &[&login("hunter2")]).exits(0);

    for format in ["", " -o json", " -o yaml"] {
        let run = t.plugin_on(&format!("diff app{format}"), &[&login("hunter3")]);
        run.exits(1).says(&["*** (after)", "   user: "]).never_says(&hidden);
    }
    t.plugin_on("diff app", &[&login("[hunter3]")]).exits(3).says(&["refused"]).never_says(&hidden);
}

#[test]
fn an_object_that_cannot_be_tried_yet_is_no_error() {
    let t = shared_cluster!();
    let inside = with(&config_map("inside", ""), "metadata: {namespace: $NS-new}");
    let run = t.plugin_on("diff app -o json", &[&widget("gadget", ""), &widget_crd(), &inside, &namespace("$NS-new")]);
    let report = run.exits(1).json();
    let actions: Vec<_> = items(&report["objects"]).iter().map(|object| text(&object["action"])).collect();
    assert_eq!(actions, ["create", "create", "unknown", "unknown"], "{report}");
}

#[test]
fn diff_follows_the_overrides_of_the_live_bundle_and_the_rules_of_ownership() {
    let t = shared_cluster!();
    let frozen = |data| with(&config_map("frozen", data), "immutable: true");
    let overrides = "overrides: [{target: {name: tuned}, ignoreFields: [/data/size]}]";
    let tuned = config_map("tuned", "size: small");
    let bundle = t.bundle_with("app", overrides, &[&tuned, &frozen("a: b")]);
    bundle.wait_ready();
    t.object("ConfigMap tuned").patch("data: {size: large}");
    t.plugin_on("diff app", &[&tuned, &frozen("a: b")]).exits(0);

    t.plugin_on("diff app", &[&tuned, &frozen("a: c")]).exits(3).says(&["immutable"]);
    t.plugin_on("diff rival", &[&frozen("a: b")]).exits(1).says(&["1 to adopt"]);
    bundle.patch("spec: {overrides: [{recreate: true}]}");
    t.plugin_on("diff app", &[&frozen("a: c")]).exits(1).says(&["1 to recreate"]);

    t.bundle("first", &[&config_map("shared", "a: b")]).wait_ready();
    t.plugin_on("diff rival", &[&config_map("shared", "a: c")]).exits(3).says(&[&t.render("$NS/first")]);
}

#[test]
fn diff_allows_a_hand_over_from_a_bundle_that_no_longer_wants_the_object() {
    let t = shared_cluster!();
    let first = t.bundle("first", &[&config_map("moving", "colour: red")]);
    first.wait_ready();
    // While it is suspended, the first bundle keeps its fields on the object that it has dropped.
    first.set_with("suspend: true", &[&config_map("other", "")]);
    first.wait_entry("ConfigMap moving", "Deleting");

    let moved = config_map("moving", "colour: blue");
    t.plugin_on("diff second", &[&moved]).exits(1).says(&["1 to adopt", "-  colour: red\n+  colour: blue"]);
    t.plugin_on("apply second", &[&moved]).exits(0);
}

#[test]
fn diff_says_release_for_whatever_the_operator_would_not_delete() {
    let t = shared_cluster!();
    let manifests = ["stays", "overridden", "annotated", "shared", "plain"].map(|name| config_map(name, "a: b"));
    let bundle = t.bundle("app", &each(&manifests));
    bundle.wait_ready();
    t.bundle("other", &[&config_map("shared", "c: d")]).wait_ready();
    t.object("ConfigMap annotated").patch("metadata: {annotations: {helm.sh/resource-policy: keep}}");
    let overrides = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&overrides, "[{target: {name: overridden}, keep: true}]").unwrap();
    let arguments = format!("app --overrides {}", overrides.path().display());
    let before = t.object("ConfigMap shared").get();

    let report = t.plugin_on(&format!("diff {arguments} -o json"), &[&manifests[0]]).exits(1).json();
    let names_of = |action: &str| -> Vec<_> {
        items(&report["objects"]).iter().filter(|it| it["action"] == action).map(|it| text(&it["name"])).collect()
    };
    assert_eq!(names_of("release"), ["annotated", "overridden", "shared"], "{report}");
    assert_eq!(names_of("prune"), ["plain"], "{report}");
    let shared = items(&report["objects"]).iter().find(|object| object["name"] == "shared").unwrap();
    assert_names(text(&shared["diff"]), &["-  a: b", "   c: d"]);
    assert_eq!(t.object("ConfigMap shared").get(), before);
    assert!(t.object("ConfigMap plain").exists());

    t.plugin_on(&format!("apply {arguments}"), &[&manifests[0]]).exits(0);
    t.object("ConfigMap plain").wait_gone();
    bundle.wait_status("one entry", |status| status.objects.len() == 1);
    assert!(names_of("release").iter().all(|name| t.object(&format!("ConfigMap {name}")).exists()));
}

#[test]
fn diff_says_release_for_the_owner_of_a_leaving_object_that_stays() {
    let t = shared_cluster!();
    let (owner, stays) = (with(&deployment("owner"), "spec: {replicas: 0}"), config_map("stays", ""));
    t.bundle("app", &[&owner, &config_map("marked", ""), &stays]).wait_ready();
    t.object("ConfigMap marked").set_owner(&t.object("Deployment owner"));
    t.object("ConfigMap marked").patch("metadata: {annotations: {helm.sh/resource-policy: keep}}");

    let report = t.plugin_on("diff app -o json", &[&stays]).exits(1).json();

    let owner = items(&report["objects"]).iter().find(|object| object["name"] == "owner").unwrap();
    assert_eq!(owner["action"], "release", "{report}");
}

#[test]
fn diff_shows_the_fields_that_an_adoption_removes() {
    let t = shared_cluster!();
    let web = with(&deployment("web"), "spec: {replicas: 0}");
    let old_web = with(&web, "spec: {minReadySeconds: 7, revisionHistoryLimit: 3}");
    for old in [&config_map("settings", "colour: red, size: large"), &old_web] {
        t.kubectl("apply -f -", &t.yaml(old).to_string());
    }
    t.object("ConfigMap settings").patch("data: {tuned: by hand}");
    let before = t.object("ConfigMap settings").get();

    let manifests = [&*config_map("settings", "colour: red"), &web];
    let run = t.plugin_on("diff app", &manifests).exits(1);
    let run = run.says(&["2 to adopt", "-  minReadySeconds: 7", "+  revisionHistoryLimit: 10"]);
    run.never_says(&["-  size", "-  tuned", "-  progressDeadlineSeconds"]);
    assert_eq!(t.object("ConfigMap settings").get(), before);

    t.plugin_on("apply app", &manifests).exits(0);
    assert_eq!(
        t.object("ConfigMap settings").field("/data"),
        json!({"colour": "red", "size": "large", "tuned": "by hand"})
    );
    assert_eq!(t.object("Deployment web").field("/spec/revisionHistoryLimit"), 10);
}

#[test]
fn diff_shows_the_ttl_that_a_job_gets_later() {
    let t = shared_cluster!();
    let job = with(&job("migrate", "app:1"), "spec: {ttlSecondsAfterFinished: 60}");
    t.plugin_on("diff app", &[&job]).exits(1).says(&["1 to create", "+  ttlSecondsAfterFinished: 60"]);
}

#[test]
fn diff_says_what_it_was_not_allowed_to_check() {
    let t = shared_cluster!();
    t.bundle("app", &[&config_map("stays", ""), &secret("login", "password: hunter2")]).wait_ready();
    t.grant("$NS", "reviewer", "configmaps");
    t.kubectl("create role bundles --verb=get,list --resource=manifestbundles", "");
    t.kubectl("create rolebinding bundles --role=bundles --serviceaccount=$NS:reviewer", "");
    wait_until("the rights to take effect", || {
        t.try_kubectl("auth can-i get manifestbundles --as system:serviceaccount:$NS:reviewer", b"").is_ok()
    });
    let run = t.plugin_on("diff app --as system:serviceaccount:$NS:reviewer", &[&config_map("stays", "")]);
    run.exits(1).says(&["1 to prune", "goes by the spec alone", "bundles in other namespaces"]);
}

#[test]
fn diff_shows_the_recreate_that_a_released_object_allows_by_coming_back() {
    let t = shared_cluster!();
    t.apply(&widget_crd());
    let (user, [red, blue]) = (widget("user", "configMapName: a"), ["c: red", "c: blue"].map(|it| frozen("a", it)));
    let bundle = t.bundle_with("app", "overrides: [{target: {name: a}, recreate: true}]", &[&user, &red]);
    bundle.wait_ready();
    t.object("Widget user").patch("metadata: {annotations: {helm.sh/resource-policy: keep}}");
    bundle.set_manifests(&[&red]);
    bundle.wait_ready();

    t.plugin_on("diff app", &[&blue]).exits(3).says(&[&t.render("Widget $NS/user")]);
    t.plugin_on("diff app", &[&user, &blue]).exits(1).says(&["1 to recreate"]);
}

#[test]
fn diff_does_not_advise_a_recreate_for_what_only_old_fields_stand_in_the_way_of() {
    let t = shared_cluster!();
    let web = with(&deployment("web"), "spec: {replicas: 0}");
    t.kubectl("apply -f -", &t.yaml(&web).to_string());
    let uid = t.object("Deployment web").uid();

    let changed = with(&web, "spec: {strategy: {type: Recreate}}");
    t.plugin_on("diff app", &[&changed]).exits(1).says(&["adopt", "rollingUpdate"]).never_says(&["immutable"]);
    t.plugin_on("diff app", &[&with(&web, "spec: {replicas: -1}")]).exits(3).says(&["refused"]);
    t.plugin_on("apply app", &[&changed]).exits(0);
    assert_eq!(t.object("Deployment web").uid(), uid);
}

#[test]
fn diff_tells_of_an_object_or_a_bundle_that_would_not_be_applied_now() {
    let t = shared_cluster!();
    let bundle = t.bundle("app", &[&config_map("going", "a: b")]);
    bundle.wait_ready();
    t.object("ConfigMap going").patch("metadata: {finalizers: [example.com/hold]}");
    t.object("ConfigMap going").delete();
    bundle.patch("spec: {suspend: true}");
    t.plugin_on("diff app", &[&config_map("going", "a: c")]).exits(1).says(&["is being deleted", "is suspended"]);
    t.object("ConfigMap going").patch("metadata: {finalizers: null}");
}

#[test]
fn it_names_the_hooks_that_would_run_and_none_for_the_same_content() {
    let t = shared_cluster!();
    let _kubelet = t.kubelet();
    let hook = |name, events| helm_hook(&ending_job(name, "true"), events);
    let manifests =
        |value| [hook("seed", "pre-install"), hook("migrate", "pre-install,pre-upgrade"), secret("code", value)];
    t.plugin_on("diff app", &each(&manifests("v: one"))).exits(1).says(&["run Job", "seed: pre-install hook"]);
    t.plugin_on("apply app", &each(&manifests("v: one"))).exits(0);

    t.plugin_on("diff app", &each(&manifests("v: one"))).exits(0);
    t.plugin_on("diff app", &each(&manifests("v: two")))
        .exits(1)
        .says(&["migrate: pre-upgrade hook"])
        .never_says(&["seed: pre"]);
}

#[test]
fn it_shows_a_leftover_that_would_go_and_the_servers_warnings() {
    let t = shared_cluster!();
    let idle = with(&deployment("web"), "spec: {replicas: 0}");
    t.plugin_on("apply app", &[&idle]).exits(0);
    let audit = t.audit();
    t.plugin_on("diff app", &[&with(&idle, "spec: {strategy: {type: Recreate}}")])
        .exits(1)
        .says(&["change Deployment", "-    rollingUpdate:"]);
    let writes: Vec<_> = audit.requests_of("kubectl-bundle").into_iter().filter(Request::is_write).collect();
    assert!(!writes.is_empty() && writes.iter().all(|write| write.uri.contains("dryRun")), "{writes:#?}");

    t.turn_on_pod_security("warn", "baseline");
    let on_host = with(&idle, "spec: {template: {spec: {hostNetwork: true}}}");
    t.plugin_on("diff app", &[&on_host]).exits(1).says(&["would violate PodSecurity"]);
    t.plugin_on("apply app", &[&on_host]).exits(0).says(&["would violate PodSecurity"]);
}

#[test]
fn diff_agrees_with_the_operator_about_restarts_drift_and_pauses() {
    let t = shared_cluster!();
    let manifests = |password| [crate::restarting::idle_web(), super::login(password), config_map("settings", "a: b")];
    t.plugin_on("apply app --drift-policy Report", &each(&manifests("one"))).exits(0);
    t.existing_bundle("app").patch("spec: {overrides: [{target: {kind: Deployment}, restartOnChange: true}]}");
    t.existing_bundle("app").wait_ready();
    t.plugin_on("diff app", &each(&manifests("one"))).exits(0);
    t.plugin("diff app", "").exits(0);
    t.plugin_on("diff app", &each(&manifests("two"))).exits(1).says(&["change Deployment", "/configuration"]);

    t.object("ConfigMap settings").patch("data: {a: c}");
    t.existing_bundle("app").wait_not_ready("Drifted");
    t.plugin_on("apply app", &each(&manifests("one"))).exits(1).says(&["Drifted", "kubectl bundle diff app"]);
    t.plugin("diff app", "").exits(1).says(&["drifted ConfigMap", "-  a: c"]);
    t.kubectl("annotate configmap settings manifestbundle.dev/paused=mine", "");
    t.plugin("diff app", "").exits(1).says(&["paused ConfigMap", "mine"]);
}

#[test]
fn diff_says_which_refusal_would_hold_an_upgrade_as_the_operator_then_does() {
    let t = shared_cluster!();
    let (held, red) = ("preflight would hold this upgrade", config_map("settings", "colour: red"));
    let (invalid, blue) = (invalid("bad"), config_map("settings", "colour: blue"));
    t.plugin_on("diff app", &[&red, &invalid]).exits(3).never_says(&[held]);
    t.plugin_on("apply app", &[&red]).exits(0);

    t.plugin_on("diff app", &[&blue, &invalid]).exits(3).says(&[held]);
    t.plugin_on("diff app -o json", &[&blue, &invalid]).exits(3).says(&["\"holdsUpgrade\": true"]);
    t.plugin_on("diff app --preflight=false", &[&blue, &invalid]).exits(3).never_says(&[held]);
    t.plugin_on("apply app --fail-fast", &[&blue, &invalid])
        .exits(3)
        .says(&["nothing of this upgrade has been applied"]);
    t.plugin("diff app", "").exits(3).says(&[held]);

    t.plugin_on("apply app --fail-fast --preflight=false", &[&blue, &invalid]).exits(3);
    t.object("ConfigMap settings").wait_field("/data/colour", "blue");
    t.plugin_on("diff app --preflight", &[&red, &invalid]).exits(3).never_says(&[held]);
}
