//! Generated charts go through the same life under real Helm and in a bundle. `docs/hooks.md` lists where the two differ.

use std::{
    collections::BTreeMap,
    env, fs,
    panic::{AssertUnwindSafe, catch_unwind},
    path::Path,
    process::Command,
    sync::atomic::{AtomicU64, Ordering},
    thread,
};

use fastrand::Rng;

use crate::support::*;

const EVENTS: [&str; 8] = [
    "pre-install",
    "post-install",
    "pre-upgrade",
    "post-upgrade",
    "pre-rollback",
    "post-rollback",
    "pre-delete",
    "post-delete",
];
/// With any other, Helm fails on what its own last run has left.
const POLICIES: [&str; 5] = [
    "",
    "before-hook-creation",
    "before-hook-creation,hook-succeeded",
    "before-hook-creation,hook-failed",
    "before-hook-creation,hook-succeeded,hook-failed",
];
const AT_ONCE: usize = 20;

#[derive(Debug)]
struct Hook {
    /// That of a ConfigMap starts with `c`, so Helm too has it before the Jobs of its weight.
    name: String,
    events: Vec<&'static str>,
    weight: i8,
    policy: &'static str,
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Install,
    /// The hook at this position fails, if there is one.
    Upgrade(Option<usize>),
    /// To this revision.
    Rollback(usize),
    Uninstall,
}

#[derive(Debug)]
struct Life {
    seed: u64,
    hooks: Vec<Hook>,
    steps: Vec<Step>,
}

impl Hook {
    fn is_job(&self) -> bool {
        self.name.starts_with('j')
    }

    fn runs_on(&self, occasion: &str) -> usize {
        self.events.iter().filter(|event| event.ends_with(occasion)).count()
    }

    fn manifest(&self, version: usize, fails: bool) -> String {
        let object = if self.is_job() {
            ending_job(&self.name, if fails { "false" } else { "true" })
        } else {
            config_map(&self.name, "")
        };
        let object =
            annotated(&helm_hook(&object, &self.events.join(",")), "helm.sh/hook-weight", &self.weight.to_string());
        let object = annotated(&object, "version", &version.to_string());
        if self.policy.is_empty() { object } else { annotated(&object, "helm.sh/hook-delete-policy", self.policy) }
    }
}

impl Life {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let hook = |number| {
            let name = format!("{}{number}", if rng.usize(..4) == 0 { "config" } else { "job" });
            let count = rng.usize(1..=3);
            Hook {
                name,
                events: rng.choose_multiple(EVENTS, count),
                weight: rng.i8(-1..=1),
                policy: rng.choice(POLICIES).unwrap(),
            }
        };
        let hooks: Vec<_> = (0..2 + seed % 4).map(hook).collect();
        let may_fail = |hook: &Hook| hook.is_job() && hook.runs_on("upgrade") > 0 && hook.runs_on("delete") == 0;
        let may_fail: Vec<_> = (0..hooks.len()).filter(|position| may_fail(&hooks[*position])).collect();
        let mut steps = vec![Step::Install];
        for _ in 0..rng.usize(2..=4) {
            let is_good = |revision: &usize| matches!(steps[revision - 1], Step::Install | Step::Upgrade(None));
            let target = rng.choice((1..steps.len()).filter(is_good).collect::<Vec<_>>());
            steps.push(match (target, steps.last()) {
                (Some(revision), Some(Step::Upgrade(_))) if rng.bool() => Step::Rollback(revision),
                _ => Step::Upgrade(rng.choice(&may_fail).copied().filter(|_| rng.bool())),
            });
        }
        steps.push(Step::Uninstall);
        Self { seed, hooks, steps }
    }

    /// Each good version has an object of its own, which the next one prunes. Helm would leak that of a failed one.
    fn manifests(&self, version: usize, good_version: usize, failing: Option<usize>) -> String {
        let hooks =
            self.hooks.iter().enumerate().map(|(position, hook)| hook.manifest(version, failing == Some(position)));
        let ordinary = ["code".into(), format!("only{good_version}")]
            .map(|name| annotated(&config_map(&name, ""), "version", &version.to_string()));
        hooks.chain(ordinary).collect::<Vec<_>>().join("\n---\n")
    }

    fn play(&self, t: &Cluster, helm: &Path, kubelet: &Kubelet) {
        let [by_helm, by_bundle] = ["helm", "bundle"].map(|tool| format!("{tool}-{}", self.seed));
        let chart = tempfile::tempdir().unwrap();
        fs::create_dir(chart.path().join("templates")).unwrap();
        fs::write(chart.path().join("Chart.yaml"), "{apiVersion: v2, name: app, version: 1.0.0}").unwrap();
        t.apply(&namespace(&by_helm));
        t.apply(&namespace(&by_bundle));
        let mut good_version = 1;
        for (version, step) in (1..).zip(&self.steps) {
            let failing = if let Step::Upgrade(failing) = step { *failing } else { None };
            good_version = match step {
                Step::Upgrade(None) => version,
                Step::Rollback(revision) => *revision,
                _ => good_version,
            };
            let manifests = self.manifests(version, good_version, failing);
            fs::write(chart.path().join("templates/all.yaml"), &manifests).unwrap();
            let (for_helm, for_plugin) = match step {
                Step::Install | Step::Upgrade(_) => (
                    "upgrade --install app .".into(),
                    format!("apply {by_bundle} --target-namespace {by_bundle} --fail-fast -f -"),
                ),
                Step::Rollback(revision) => {
                    (format!("rollback app {revision}"), format!("rollback {by_bundle} --to {revision}"))
                }
                Step::Uninstall => ("uninstall app".into(), format!("delete {by_bundle} --yes")),
            };
            let mut command = Command::new(helm);
            command.args(for_helm.split(' ')).args(["--namespace", &by_helm]).current_dir(&chart);
            command.env("KUBECONFIG", t.dir.join("kubeconfig")).env("HOME", chart.path().parent().unwrap());
            thread::scope(|scope| {
                let under_helm = scope.spawn(|| output_of(&mut command, b""));
                t.plugin(&for_plugin, &manifests).exits(if failing.is_some() { 3 } else { 0 });
                let under_helm = under_helm.join().unwrap();
                assert_eq!(under_helm.is_err(), failing.is_some(), "{step:?}: {under_helm:?}");
            });

            let runs = |namespace| {
                kubelet
                    .runs_in(namespace)
                    .iter()
                    .map(|job| job.split('-').next().unwrap().to_owned())
                    .collect::<Vec<_>>()
            };
            assert_eq!(runs(&by_bundle), runs(&by_helm), "the Jobs that have run by step {version}");
            let remains = |namespace| self.remains(t, namespace, version);
            if catch_unwind(AssertUnwindSafe(|| {
                wait_until("the same objects", || remains(&by_bundle) == remains(&by_helm))
            }))
            .is_err()
            {
                assert_eq!(remains(&by_bundle), remains(&by_helm), "the objects after step {version}");
            }
        }
        let jobs = t.list(&format!("/apis/batch/v1/namespaces/{by_bundle}/jobs"));
        assert!(jobs.is_empty(), "the uninstall has left {jobs:?}");
    }

    /// The version of each object after this many steps, apart from those on the list of differences.
    fn remains(&self, t: &Cluster, namespace: &str, steps: usize) -> BTreeMap<String, Value> {
        let is_uninstalled = steps == self.steps.len();
        let has_rolled_back = self.steps[..steps].iter().any(|step| matches!(step, Step::Rollback(_)));
        let differs = |hook: &Hook| {
            let runs_twice = hook.is_job() && ["install", "upgrade", "rollback"].iter().any(|it| hook.runs_on(it) > 1);
            let goes_back = has_rolled_back && !hook.is_job() && hook.runs_on("upgrade") > 0;
            is_uninstalled || runs_twice || goes_back
        };
        let lists = [
            format!("/api/v1/namespaces/{namespace}/configmaps"),
            format!("/apis/batch/v1/namespaces/{namespace}/jobs"),
        ];
        let metadata = lists.iter().flat_map(|path| t.list(path)).map(|mut object| object["metadata"].take());
        let mut versions: BTreeMap<_, _> =
            metadata.map(|it| (text(&it["name"]).to_owned(), it["annotations"]["version"].clone())).collect();
        versions.retain(|name, version| {
            !version.is_null() && !self.hooks.iter().any(|hook| name.starts_with(&hook.name) && differs(hook))
        });
        versions
    }
}

#[test]
fn the_same_jobs_run_in_the_same_order_and_the_same_objects_remain_as_under_helm() {
    let helm = Path::new(tool("helm3").get_program()).with_file_name("helm");
    let number = |name, default| env::var(name).map_or(default, |text| text.parse().expect("a number"));
    let first = number("BUNDLE_FIRST_LIFE_CYCLE", 0);
    let seeds = first..first + number("BUNDLE_LIFE_CYCLES", 6);
    let t = own_cluster!();
    let _operator = t.start_operator();
    let kubelet = t.kubelet();
    let next = AtomicU64::new(first);
    let failures = || {
        let lives =
            std::iter::from_fn(|| Some(next.fetch_add(1, Ordering::Relaxed)).filter(|seed| seeds.contains(seed)))
                .map(Life::new);
        lives
            .filter(|life| catch_unwind(AssertUnwindSafe(|| life.play(&t, &helm, &kubelet))).is_err())
            .collect::<Vec<_>>()
    };

    let failed: Vec<_> = thread::scope(|scope| {
        let workers: Vec<_> = (0..AT_ONCE).map(|_| scope.spawn(failures)).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });

    assert!(failed.is_empty(), "{} life cycles differ: {failed:?}", failed.len());
}
