use std::{
    fs,
    io::{self, BufRead, BufReader, Write},
    process::Stdio,
};

use crate::support::*;

#[test]
fn apply_names_what_it_will_prune_and_leaves_out_what_stays() {
    let t = shared_cluster!();
    let kept = annotated(&config_map("kept", ""), "helm.sh/resource-policy", "keep");
    let manifests = [config_map("stays", ""), config_map("first", ""), config_map("second", ""), kept];
    t.plugin_on("apply app", &each(&manifests)).exits(0).never_says(&["prune"]);

    let run = t.plugin_on("apply app --wait=false", &[&manifests[0]]).exits(0);
    run.says(&["prune 2 objects of 4", "/first", "/second"]).never_says(&["/kept"]);
}

#[test]
fn at_a_terminal_apply_asks_before_it_prunes_more_than_half() {
    let t = shared_cluster!();
    let manifests = ["a", "b", "c", "d"].map(|name| config_map(name, ""));
    let folder = tempfile::tempdir().unwrap();
    let file_with = |count: usize| {
        let path = folder.path().join(format!("{count}.yaml"));
        fs::write(&path, manifests[..count].join("\n---\n")).unwrap();
        path.display().to_string()
    };
    let [one, half] = [1, 2].map(file_with);
    let cases = [
        (format!("-f {one}"), "n\n", true, 1),
        (format!("-f {one}"), "y\n", true, 0),
        (format!("-f - <{one}"), "\n", true, 1),
        (format!("-f - <{one}"), "yes\n", true, 0),
        (format!("-f {one} --yes"), "", false, 0),
        (format!("-f {one} </dev/null"), "", false, 0),
        (format!("-f {half}"), "", false, 0),
    ];
    for (arguments, typed, asks, code) in cases {
        t.plugin_on("apply app", &each(&manifests)).exits(0);
        let generation = t.existing_bundle("app").status().generation;
        let run = t.at_a_terminal(&format!("$PLUGIN apply app -n $NS --wait=false {arguments}"), typed).exits(code);
        assert_eq!(run.stdout.contains("Go ahead?"), asks, "{arguments}: {}", run.stdout);
        assert_eq!(t.existing_bundle("app").status().generation == generation, code == 1, "{arguments}");
    }
}

#[test]
fn prune_lists_the_held_prunes_asks_and_waits_until_they_are_gone() {
    let t = shared_cluster!();
    t.plugin_on("apply app", &[&config_map("old", "")]).exits(0);
    t.plugin("prune app", "").exits(0).says(&["holds no prune"]);
    t.plugin_on("apply app --wait=false", &[&widget("unserved", "")]).exits(0);
    t.existing_bundle("app").wait_entry("ConfigMap old", "Deleting/PruneHeld");
    t.plugin("status app", "").exits(1).says(&["kubectl bundle prune app"]).never_says(&["reconcile"]);

    t.plugin("prune app", "").exits(1).says(&[&t.render("prune ConfigMap $NS/old"), "--yes"]);
    assert!(t.existing_bundle("app").field("/metadata/annotations/manifestbundle.dev~1prune-at").is_null());
    t.plugin("prune app --yes", "").exits(0);
    assert!(!t.object("ConfigMap old").exists());
    // With an owner, the annotation would conflict with a tool that applies it on the server.
    let metadata = t.existing_bundle("app").field("/metadata");
    assert!(metadata["annotations"]["manifestbundle.dev/prune-at"].is_string());
    assert!(!metadata["managedFields"].to_string().contains("prune-at"), "{metadata}");
}

#[test]
fn status_suggests_no_prune_while_the_upgrade_is_refused() {
    let t = shared_cluster!();
    let bundle = t.bundle("app", &[&config_map("old", "")]);
    bundle.wait_ready();
    bundle.set_manifests(&[&invalid("new")]);
    bundle.wait_stalled("Rejected");
    bundle.wait_entry("ConfigMap old", "Deleting/PruneHeld");

    t.plugin("status app", "").exits(3).says(&["old", "correct the manifest"]).never_says(&["bundle prune"]);
}

fn hold_prunes_by_the_limit_and_a_refusal(t: &Cluster) {
    let bundle = t.bundle("app", &each(&numbered("a", 12)));
    bundle.wait_ready();
    bundle.set_manifests(&[&invalid("new")]);
    bundle.wait_stalled("Rejected");
    bundle.wait_entry_naming("ConfigMap a0", "Deleting/PruneHeld", &["pruneLimit"]);
}

#[test]
fn prune_stops_waiting_when_it_has_lifted_the_limit_and_a_refusal_still_holds_the_objects() {
    let t = shared_cluster!();
    hold_prunes_by_the_limit_and_a_refusal(&t);

    t.plugin("prune app --yes --timeout 1m", "").exits(3).says(&["limit is lifted", "not a key"]);
    assert_eq!(t.managed_config_maps().len(), 12);
    t.plugin("prune app --yes", "").exits(0);
    assert!(t.managed_config_maps().is_empty());
}

#[test]
fn a_yes_to_the_limit_prunes_nothing_if_someone_has_lifted_that_meanwhile() {
    let t = shared_cluster!();
    hold_prunes_by_the_limit_and_a_refusal(&t);

    let mut command = t.plugin_command("prune app -n $NS");
    let mut asking = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut stderr, mut question) = (BufReader::new(asking.stderr.take().unwrap()), Vec::new());
    stderr.read_until(b'?', &mut question).unwrap();
    assert!(question.ends_with(b"more than pruneLimit allows?"), "{}", String::from_utf8_lossy(&question));
    t.plugin("prune app --yes", "").exits(3).says(&["limit is lifted"]);

    asking.stdin.take().unwrap().write_all(b"y\n").unwrap();
    assert_eq!(asking.wait().unwrap().code(), Some(1));
    assert!(io::read_to_string(stderr).unwrap().contains("has changed meanwhile"));
    assert_eq!(t.managed_config_maps().len(), 12);
}

#[test]
fn apply_does_not_name_what_the_operator_will_spare() {
    let t = shared_cluster!();
    let [event, alias] = event_in_both_groups();
    let manifests = [
        config_map("wanted", ""),
        config_map("owner", ""),
        config_map("plain", ""),
        namespace("$NS-inner"),
        in_namespace(&service_account("marked"), "$NS-inner"),
        event,
    ];
    t.bundle_with("app", "overrides: [{keep: false}]", &each(&manifests)).wait_ready();
    t.object("ConfigMap wanted").set_owner(&t.object("ConfigMap owner"));
    t.object("ServiceAccount $NS-inner/marked").patch("metadata: {annotations: {helm.sh/resource-policy: keep}}");
    let audit = t.audit();

    t.plugin_on("apply app", &[&manifests[0], &alias]).exits(0).says(&["prune 1 object of 6", "/plain"]);
    assert_eq!(audit.deletes().iter().map(|delete| &delete.name).collect::<Vec<_>>(), ["plain"]);
}

#[test]
fn prune_refuses_while_the_bundle_waits_for_another() {
    let t = shared_cluster!();
    let bundle = t.bundle("app", &[&config_map("old", "")]);
    bundle.wait_ready();
    bundle.set_with("dependsOn: [{name: absent}]", &[]);
    bundle.wait_not_ready("WaitingForDependency");

    t.plugin("prune app --yes --timeout=10s", "").exits(1).says(&["dependsOn"]);
    assert!(bundle.field("/metadata/annotations/manifestbundle.dev~1prune-at").is_null());
    t.plugin("status app", "").exits(1).never_says(&["bundle prune"]);
}

#[test]
fn prune_does_not_say_that_nothing_is_held_while_an_empty_item_holds_it() {
    let t = shared_cluster!();
    let bundle = t.bundle("app", &[&config_map("a", ""), &config_map("b", "")]);
    bundle.wait_ready();
    bundle.set_manifests(&[&config_map("a", ""), ""]);
    bundle.wait_stalled("InvalidManifests");
    t.plugin("prune app --yes", "").exits(1).says(&["invalid"]);
    assert!(t.object("ConfigMap b").exists());
}

#[test]
fn without_a_terminal_an_edit_over_the_limit_needs_yes_which_approves_only_that_edit() {
    let t = shared_cluster!();
    let all = numbered("a", 12);
    t.plugin_on("apply app", &each(&all)).exits(0);

    t.plugin_on("apply app", &[&all[0]]).exits(1).says(&["pruneLimit", "--yes"]);
    assert_eq!(t.existing_bundle("app").field("/metadata/generation"), 1);
    t.plugin_on("apply app --yes", &[&all[0]]).exits(0);
    assert_eq!(t.managed_config_maps(), ["a0"]);

    t.plugin_on("apply app", &each(&all)).exits(0);
    t.plugin("rollback app", "").exits(1).says(&["--yes"]);
    t.existing_bundle("app").set_manifests(&[&all[0]]);
    t.existing_bundle("app").wait_stalled("PruneHeld");
    t.plugin("prune app --yes", "").exits(0);
    assert_eq!(t.managed_config_maps(), ["a0"]);
}

#[test]
fn edits_count_as_one_while_their_prunes_wait() {
    let t = shared_cluster!();
    let all = numbered("a", 19);
    t.plugin_on("apply app", &each(&all)).exits(0);
    t.plugin("suspend app", "").exits(0);
    t.plugin_on("apply app --wait=false", &each(&all[..10])).exits(0);
    t.existing_bundle("app").wait_entry("ConfigMap a18", "Deleting");

    t.plugin_on("apply app --wait=false", &[&all[0]]).exits(1).says(&["--yes"]);
}
