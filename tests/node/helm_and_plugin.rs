//! `kubectl bundle` on a bundle that `charts/bundle` made.

use std::fs;

use crate::{
    program::{PLUGIN, Program, pinned, program, succeeded},
    support::*,
};

/// A release of the chart, whose bundle has the same name and holds one ConfigMap of that name.
struct Release<'a> {
    t: &'a Cluster,
    helm: &'a Program,
    name: &'a str,
}

impl Release<'_> {
    #[track_caller]
    fn upgrade(&self, colour: &str, flags: &str) {
        let values = format!("manifests: [{}]", config_map(self.name, &format!("colour: {colour}")));
        // These clusters have no node for the wait Job.
        let arguments =
            format!("upgrade --install {} --namespace {} --no-hooks -f - {flags}", self.name, self.t.namespace);
        succeeded(output_of(self.helm.command(&arguments).arg("charts/bundle"), values.as_bytes()));
    }

    /// Returns what the plugin wrote to standard error.
    #[track_caller]
    fn plugin(&self, command: &str) -> String {
        let arguments = format!("{command} {} --namespace {}", self.name, self.t.namespace);
        let output = program(PLUGIN).command(&arguments).current_dir(&self.t.dir).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stderr).unwrap()
    }

    #[track_caller]
    fn assert_running_with(&self, colour: &str) {
        self.t.existing_bundle(self.name).wait_ready();
        assert_eq!(self.t.object(&format!("ConfigMap {}", self.name)).field("/data/colour"), colour);
    }

    #[track_caller]
    fn assert_suspended(&self) {
        assert_eq!(self.t.existing_bundle(self.name).field("/spec/suspend"), true, "in {}", self.name);
    }
}

#[test]
fn an_upgrade_succeeds_after_the_plugin_and_sets_suspend_only_if_the_values_do() {
    let helms = [("helm-3", pinned("helm3")), ("helm-4", pinned("helm"))];
    let t = shared_cluster!();
    for (name, helm) in &helms {
        let release = Release { t: &t, helm, name };
        release.upgrade("red", "");
        release.assert_running_with("red");

        assert_eq!(release.plugin("suspend"), "");
        release.upgrade("blue", "");
        release.assert_suspended();
        release.plugin("resume");
        release.assert_running_with("blue");

        // The values may set each field that the plugin has written.
        release.plugin("suspend");
        release.upgrade("black", "--set suspend=false");
        release.assert_running_with("black");

        release.plugin("reconcile");
        release.upgrade("green", r"--set suspend=true --set annotations.manifestbundle\.dev/reconcile-at=later");
        release.assert_suspended();
        release.upgrade("green", "");
        release.assert_running_with("green");
    }
}

#[test]
fn apply_warns_that_helm_manages_the_bundle() {
    let helm = pinned("helm");
    let t = shared_cluster!();
    let apply = |release: &Release, colour: &str| {
        let file = t.render("$NS.yaml");
        fs::write(t.dir.join(&file), config_map(release.name, &format!("colour: {colour}"))).unwrap();
        let warnings = release.plugin(&format!("apply -f {file}"));
        release.assert_running_with(colour);
        warnings
    };

    let release = Release { t: &t, helm: &helm, name: "app" };
    release.upgrade("red", "");
    assert_names(&apply(&release, "blue"), &["warning", &t.render("the Helm release $NS/app")]);
    release.upgrade("green", "--force-conflicts");
    release.assert_running_with("green");

    let never_installed = Release { name: "other", ..release };
    for colour in ["red", "blue"] {
        assert_eq!(apply(&never_installed, colour), "");
    }
}
