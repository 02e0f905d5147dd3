//! Releases of real Helm move into a bundle and back, as docs/helm.md says.

use crate::{
    program::{PLUGIN, Program, pinned, program},
    run::Run,
    support::*,
};

const CHART: &str = "tests/node/data/database";

/// The release `app` in a namespace, and the bundle of that name in the test's own.
struct Move<'a> {
    t: &'a Cluster,
    helm: Program,
    namespace: String,
}

impl<'a> Move<'a> {
    /// The release has two revisions.
    fn start(t: &'a Cluster, helm: Program, suffix: &str) -> Self {
        let it = Self { t, helm, namespace: format!("{}-{suffix}", t.namespace) };
        it.helm(&format!("install app {CHART} --create-namespace"));
        it.helm(&format!("upgrade app {CHART}"));
        it
    }

    fn helm(&self, arguments: &str) -> String {
        self.helm.run(&format!("{arguments} --namespace {}", self.namespace))
    }

    fn plugin(&self, arguments: &str, input: &str) -> Run {
        let arguments = format!("{arguments} -n {} --target-namespace {} -f -", self.t.namespace, self.namespace);
        Run::of(&mut program(PLUGIN).command(&arguments), input.as_bytes())
    }

    fn revisions(&self) -> Vec<Value> {
        let history = self.helm.try_with_input(&format!("history app -o json --namespace {}", self.namespace), "");
        let history: Value = history.map_or(Value::Null, |text| serde_json::from_str(&text).unwrap());
        items(&history).iter().map(|it| it["revision"].clone()).collect()
    }

    fn object(&self, kind: &str, name: &str) -> Object<'_> {
        self.t.object(&format!("{kind} {}/{name}", self.namespace))
    }

    fn state(&self) -> (String, String, Value) {
        let login = self.object("Secret", "login");
        (self.object("ConfigMap", "code").uid(), login.uid(), login.field("/data"))
    }
}

fn undo(retiring: &Run) {
    let command = retiring.stdout.lines().find(|line| line.starts_with("  kubectl get")).unwrap();
    program("sh").run_on("-ec", command);
}

#[test]
fn a_release_moves_into_a_bundle_and_back_and_keeps_its_objects_and_its_password() {
    let helms = [pinned("helm3"), pinned("helm")];
    let t = shared_cluster!();
    for (helm, (suffix, force)) in helms.into_iter().zip([("three", ""), ("four", "--force-conflicts")]) {
        let it = Move::start(&t, helm, suffix);
        let before = it.state();
        let installed = it.helm("get manifest app") + &it.helm("get hooks app");
        let rendered = |flags: &str| it.helm(&format!("template app {CHART} --set version=2 {flags}"));

        it.plugin("apply app", &rendered("")).exits(2).says(&["password", "--dry-run=server --take-ownership"]);
        it.plugin("diff app", &installed).exits(1).says(&["would retire"]);
        assert_eq!(it.revisions(), [1, 2]);
        let moved = it.plugin("apply app", &installed).exits(0).says(&["retired"]);
        assert!(it.helm.try_with_input(&format!("uninstall app --namespace {}", it.namespace), "").is_err());

        it.plugin("apply app", &rendered("")).exits(2);
        it.plugin("apply app", &rendered("--dry-run=server --take-ownership")).exits(0).never_says(&["retired"]);
        assert_eq!((it.state(), it.object("ConfigMap", "code").field("/data/version")), (before.clone(), json!("2")));

        // The objects no longer have Helm's marks, as after a move that left the record.
        undo(&moved);
        assert_eq!(it.revisions(), [1, 2]);
        it.plugin("apply app", &rendered("--dry-run=server --take-ownership")).exits(0).says(&["retired"]);

        t.kubectl("delete manifestbundle app --cascade=orphan", "");
        it.helm(&format!("install app {CHART} --take-ownership --no-hooks --set version=2"));
        it.helm(&format!("upgrade app {CHART} --set version=3 {force}"));
        assert_eq!((it.state(), it.object("ConfigMap", "code").field("/data/version")), (before.clone(), json!("3")));

        // Helm can also carry on from its old record.
        let moved = it.plugin("apply app", &it.helm("get manifest app")).exits(0);
        t.kubectl("delete manifestbundle app --cascade=orphan", "");
        undo(&moved);
        it.helm(&format!("upgrade app {CHART} --take-ownership --set version=4 {force}"));
        assert_eq!((it.state(), it.revisions()), (before, vec![json!(1), json!(2), json!(3)]));
    }
}

#[test]
fn a_record_is_retired_only_once_bundles_have_all_of_the_release_and_an_interruption_loses_none_of_it() {
    let helm = pinned("helm3");
    let t = shared_cluster!();
    let it = Move::start(&t, helm, "split");
    let manifest = it.helm("get manifest app");
    let part = |kind: &str| manifest.split("---").find(|document| document.contains(kind)).unwrap();

    it.plugin("apply first", part("kind: Secret")).exits(0).says(&["only a part", "ConfigMap", "helm uninstall"]);
    assert_eq!(it.revisions(), [1, 2]);

    let proxy = t.proxy();
    let second = || it.plugin(&format!("apply second --kubeconfig {}", proxy.kubeconfig), part("kind: ConfigMap"));
    proxy.set_rule(|_, path| path.contains("owner%3Dhelm").then_some(Fault::Refuse(503)));
    second().exits(4).says(&["cannot tell"]);
    assert!(!t.existing_bundle("second").exists());

    proxy.set_rule(|method, path| (method == "DELETE" && path.ends_with(".app.v2")).then_some(Fault::Refuse(500)));
    second().exits(4).says(&["cannot retire", "again"]);
    assert_eq!(it.revisions(), [2]);

    t.existing_bundle("second").wait_ready();
    proxy.set_rule(|_, _| None);
    let moved = second().exits(0).says(&["retired"]);
    assert!(it.revisions().is_empty());
    undo(&moved);
    assert_eq!(it.revisions(), [1, 2]);
}
