//! `kubectl bundle` on a bundle that `charts/bundle` made.

use std::{fs, path::Path};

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
    fn upgrade_to(&self, chart: &Path, colour: &str, flags: &str) {
        let values = format!("manifests: [{}]", config_map(self.name, &format!("colour: {colour}")));
        // These clusters have no node for the wait Job.
        let arguments =
            format!("upgrade --install {} --namespace {} --no-hooks -f - {flags}", self.name, self.t.namespace);
        succeeded(output_of(self.helm.command(&arguments).arg(chart), values.as_bytes()));
    }

    #[track_caller]
    fn upgrade(&self, colour: &str, flags: &str) {
        self.upgrade_to(Path::new("charts/bundle"), colour, flags);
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
fn a_bundle_stays_suspended_through_the_upgrade_from_a_chart_that_wrote_suspend_false() {
    let helms = [("helm-3", pinned("helm3")), ("helm-4", pinned("helm"))];
    let t = shared_cluster!();
    // Version 0.1.0 of the chart had this default.
    let earlier = t.dir.join(t.render("$NS-chart"));
    program("cp").run_on("-R charts/bundle", &earlier);
    let values = earlier.join("values.yaml");
    fs::write(&values, fs::read_to_string(&values).unwrap().replace("suspend: null", "suspend: false")).unwrap();

    for (name, helm) in &helms {
        let release = Release { t: &t, helm, name };
        release.upgrade_to(&earlier, "red", "");
        assert_names(&helm.run(&t.render(&format!("get manifest {name} --namespace $NS"))), &[r#""suspend": false"#]);
        release.plugin("suspend");
        for colour in ["green", "blue"] {
            release.upgrade(colour, "");
            release.assert_suspended();
        }
        release.plugin("resume");
        release.assert_running_with("blue");

        release.upgrade("black", "");
        release.plugin("suspend");
        release.upgrade("white", "");
        release.assert_suspended();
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
