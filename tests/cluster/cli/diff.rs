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
