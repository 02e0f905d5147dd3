//! What is measured. Each runs inside its own cluster.

use std::{collections::HashMap, process::Command, thread::sleep, time::Duration};

use jiff::Timestamp;

use crate::{
    Figures, Work, argo,
    argocd_server::ArgoCd,
    contenders::{Contender, apply_all, bundle},
    log::{Mark, Request, Target, acceptances, mark, seconds},
    support::{self, Cluster, Operator, Value, json, output_of, wait_until},
};

const OUTAGE: Duration = Duration::from_secs(20);
const REST: Duration = Duration::from_secs(10);
/// The controller manager is still catching up for a moment after the cluster starts.
const WARM_UP: Duration = Duration::from_secs(1);
const UNRELATED_OBJECTS: usize = 10;
const DRIFT_EDITS: usize = 200;

pub fn run(cluster: &Cluster, work: &Work, contender: Contender) -> Figures {
    if work.name == "crowded" {
        let crowd = |number| object(if number % 2 == 0 { "ConfigMap" } else { "Secret" }, &format!("crowd-{number}"));
        assert!(apply_all(cluster, &(0..work.size).map(crowd).collect::<Vec<_>>()));
    }
    let operator = contender.prepare(cluster);
    let argo = (contender == Contender::ArgoCd).then(|| argo::start(cluster));
    sleep(WARM_UP);
    let mut run = Run { cluster, contender, operator, argo, figures: Figures::new() };
    run.note_memory("idle MiB");
    match work.name {
        "outage" => run.outage(work.size),
        "bundle" => {
            run.install(&[(0..work.size).map(|number| object("ConfigMap", &format!("work-{number}"))).collect()])
        }
        "upgrade" => run.upgrade(work.size),
        "fleet" => run.fleet(work.size),
        "sourced" => run.sourced_fleet(work.size),
        "chain" => run.chain(work.size),
        "crowded" => run.install(&fleet(100)),
        install => run.real_install(install, work.size),
    }
    run.figures
}

fn object(kind: &str, name: &str) -> Value {
    let mut object = json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}});
    match kind {
        "ConfigMap" => object["data"] = json!({"key": "value"}),
        "Secret" => object["stringData"] = json!({"key": name}),
        "Role" => object["apiVersion"] = "rbac.authorization.k8s.io/v1".into(),
        _ => {}
    }
    object
}

fn fleet(size: usize) -> Vec<Vec<Value>> {
    let member = |number| {
        ["ConfigMap", "Secret", "ServiceAccount", "Role"].map(|kind| object(kind, &format!("work-{number}"))).into()
    };
    (0..size).map(member).collect()
}

fn is_work(target: &Target) -> bool {
    target.name.starts_with("work-")
}

fn first_request(requests: &[Request]) -> Timestamp {
    requests.iter().filter(|request| !request.is_by_operator()).map(|request| request.received).min().unwrap()
}

fn last_acceptance(requests: &[Request], is_work: impl Fn(&Target) -> bool, expected: usize) -> Timestamp {
    let accepted = acceptances(requests, is_work);
    assert_eq!(accepted.len(), expected, "not every object was accepted");
    accepted.into_values().max().unwrap()
}

struct Run<'a> {
    cluster: &'a Cluster,
    contender: Contender,
    operator: Option<Operator>,
    argo: Option<ArgoCd<'a>>,
    figures: Figures,
}

impl<'a> Run<'a> {
    fn note(&mut self, name: &str, figure: f64) {
        self.figures.insert(name.into(), figure);
    }

    fn note_memory(&mut self, name: &str) {
        self.figures.extend(self.operator.as_ref().map(|operator| (name.into(), operator.peak_memory_mib() as f64)));
    }

    /// Returns the place in the log from just before the contender was given the objects, and whether it took them.
    fn submit(&self, groups: &[Vec<Value>]) -> (Mark<'a>, bool) {
        let application = self.argo.as_ref().map(|it| argo::application(it, self.cluster, "work", &groups.concat()));
        let start = mark(self.cluster);
        let is_taken = match application {
            Some(application) => !self.cluster.apply_as("tester", &application).is_null(),
            None => self.contender.submit(self.cluster, groups),
        };
        (start, is_taken)
    }

    /// The operator's log is read, because scraping its metrics again and again would add to its work.
    fn wait_until_done(&self, start: &Mark, bundles: usize, work: usize) {
        wait_until("all the work to be done", || match &self.operator {
            Some(operator) => operator.log().matches("reason=\"Ready\"").count() >= bundles,
            None => acceptances(&start.requests(), is_work).len() == work,
        });
    }

    /// For the operator, the requests that hand it bundles are not its own.
    fn note_requests(&mut self, requests: &[Request]) {
        let is_own = |request: &&Request| request.is_by_operator() == self.operator.is_some();
        self.note("requests", requests.iter().filter(is_own).count() as f64);
    }

    fn install(&mut self, groups: &[Vec<Value>]) {
        let (start, is_taken) = self.submit(groups);
        assert!(is_taken);
        self.measure_install(&start, groups.len(), groups.iter().map(Vec::len).sum());
    }

    /// Every ConfigMap of one bundle gets another value.
    fn upgrade(&mut self, size: usize) {
        let mut objects: Vec<_> = (0..size).map(|number| object("ConfigMap", &format!("work-{number}"))).collect();
        self.install(std::slice::from_ref(&objects));
        for object in &mut objects {
            object["data"]["key"] = "other".into();
        }
        let (start, is_taken) = self.submit(&[objects]);
        assert!(is_taken);
        self.measure_install(&start, 2, size);
    }

    /// Each bundle has two of its objects in a YAML string, and the other two in a ConfigMap.
    fn sourced_fleet(&mut self, size: usize) {
        let yaml = |objects: &[Value]| serde_saphyr::to_string_multiple(objects).unwrap();
        let (mut sources, mut bundles) = (Vec::new(), Vec::new());
        for (number, objects) in fleet(size).iter().enumerate() {
            let mut source = object("ConfigMap", &format!("source-{number}"));
            source["data"] = json!({"all.yaml": yaml(&objects[2..])});
            let from = json!([{"configMap": {"name": source["metadata"]["name"]}}]);
            bundles.push(bundle(number, &json!({"manifests": [yaml(&objects[..2])], "manifestsFrom": from})));
            sources.push(source);
        }
        assert!(apply_all(self.cluster, &sources));
        let start = mark(self.cluster);
        assert!(apply_all(self.cluster, &bundles));
        self.measure_install(&start, size, 4 * size);
    }

    /// Each bundle has one ConfigMap, and depends on the one before.
    fn chain(&mut self, size: usize) {
        let link = |number: usize| {
            let earlier = Vec::from_iter(number.checked_sub(1).map(|it| json!({"name": format!("bundle-{it}")})));
            bundle(
                number,
                &json!({"manifests": [object("ConfigMap", &format!("work-{number}"))], "dependsOn": earlier}),
            )
        };
        let start = mark(self.cluster);
        assert!(apply_all(self.cluster, &(0..size).map(link).collect::<Vec<_>>()));
        self.measure_install(&start, size, size);
    }

    fn measure_install(&mut self, start: &Mark, bundles: usize, count: usize) {
        self.wait_until_done(start, bundles, count);
        if let Some(operator) = &self.operator {
            self.figures.insert("CPU seconds".into(), operator.cpu_seconds());
            assert_eq!(operator.metric("bundle_operator_objects", &["state=\"Ready\""]), Some(count as f64));
        }
        let requests = start.requests();
        let began = first_request(&requests);
        self.note("seconds", seconds(began, last_acceptance(&requests, is_work, count)));
        let status_writes =
            requests.iter().filter(|it| it.is_accepted_write() && it.object_ref.resource == "manifestbundles");
        self.figures.extend(
            status_writes.map(|it| it.answered).max().map(|last| ("seconds to Ready".into(), seconds(began, last))),
        );
        self.note_requests(&requests);
        self.note_memory("peak MiB");
    }

    fn outage(&mut self, size: usize) {
        let mut webhook = self.cluster.webhook();
        webhook.down();
        webhook.guard_config_maps("/validate");
        let blocked: Vec<_> = (0..size).map(|number| object("ConfigMap", &format!("work-{number}"))).collect();
        let unrelated = (0..UNRELATED_OBJECTS).map(|number| object("ServiceAccount", &format!("unrelated-{number}")));
        let (start, _) = self.submit(&[blocked.iter().cloned().chain(unrelated).collect()]);
        // These have exited with an error, so nothing of theirs is left to see the webhook return.
        if matches!(self.contender, Contender::Kubectl | Contender::Helm) {
            assert!(acceptances(&start.requests(), is_work).is_empty());
            return self.note_requests(&start.requests());
        }
        sleep(OUTAGE);
        self.note_requests(&start.requests());

        let start = mark(self.cluster);
        webhook.up();
        if self.contender == Contender::Floor {
            while !apply_all(self.cluster, &blocked[..1]) {}
            assert!(apply_all(self.cluster, &blocked[1..]));
        }
        self.wait_until_done(&start, 1, size);
        let requests = start.requests();
        let returned = last_acceptance(&requests, |target| target.resource == "endpoints", 1);
        self.note("seconds", seconds(returned, last_acceptance(&requests, is_work, size)));
    }

    fn fleet(&mut self, size: usize) {
        self.install(&fleet(size));
        if self.operator.is_none() {
            return;
        }
        let resting = self.cluster_when_quiet();
        sleep(REST);
        let at_rest = resting.count_by_operator(|request| !request.is_upkeep());
        self.note("requests at rest", at_rest);
        self.drift(size);
        self.note_memory("peak MiB");

        let Some(mut stopping) = self.operator.take() else { return };
        stopping.signal("TERM");
        stopping.wait_exit();
        let restart = mark(self.cluster);
        self.operator = self.contender.prepare(self.cluster);
        self.cluster_when_quiet();
        self.note(
            "writes after restart",
            restart.count_by_operator(|request| request.is_write() && !request.is_upkeep()),
        );
        self.note_memory("restart MiB");
    }

    fn cluster_when_quiet(&self) -> Mark<'_> {
        self.cluster.wait_quiet(Duration::from_secs(2));
        mark(self.cluster)
    }

    /// Edits ConfigMaps across the fleet, 50 a second, and deletes every fourth instead.
    fn drift(&mut self, size: usize) {
        let start = mark(self.cluster);
        let edits = DRIFT_EDITS.min(size);
        for edit in 0..edits {
            let path = format!("/api/v1/namespaces/$NS/configmaps/work-{}", edit * size / edits);
            match edit % 4 {
                0 => self.cluster.request("DELETE", &path, &Value::Null),
                _ => self.cluster.request("PATCH", &path, &json!({"data": {"key": "edited"}})),
            };
            sleep(Duration::from_millis(20));
        }
        self.cluster_when_quiet();
        let (repairs, edits): (Vec<_>, Vec<_>) = start.requests().into_iter().partition(Request::is_by_operator);
        let repaired: HashMap<_, _> = acceptances(&repairs, is_work);
        let delay = |(target, edited)| 1000.0 * seconds(edited, repaired[target]);
        let mut delays: Vec<_> = acceptances(&edits, is_work).into_iter().map(delay).collect();
        delays.sort_by(f64::total_cmp);
        self.note("drift p99 ms", delays[(delays.len() * 99).div_ceil(100) - 1]);
    }

    fn real_install(&mut self, name: &str, size: usize) {
        let yaml = support::corpus(name).unwrap();
        let mut pack = Command::new(env!("CARGO_BIN_EXE_kubectl-bundle"));
        let packed =
            output_of(pack.args(["pack", name, "-n", &self.cluster.namespace, "-f", "-"]), yaml.as_bytes()).unwrap();
        let start = mark(self.cluster);
        let mut tries = 1.0;
        if self.operator.is_some() {
            self.cluster.try_kubectl("apply --server-side -f -", packed.as_bytes()).unwrap();
            self.wait_until_applies_stop();
        } else {
            let mut kubectl = Command::new("kubectl");
            kubectl.args(["apply", "--server-side", "-f", "-"]);
            while output_of(&mut kubectl, yaml.as_bytes()).is_err() {
                tries += 1.0;
                assert!(tries < 20.0, "kubectl never succeeds");
            }
        }
        let requests = start.requests();
        let began = first_request(&requests);
        let own: Vec<_> =
            requests.into_iter().filter(|request| request.is_by_operator() == self.operator.is_some()).collect();
        // The operator also writes a Secret of its own, with the bundle's salts.
        let is_installed = |target: &Target| {
            !matches!(&*target.resource, "manifestbundles" | "events" | "leases")
                && !target.name.starts_with("manifestbundle-")
        };
        // Some of kubeflow waits for webhooks whose images cannot be pulled.
        let accepted = if name == "kubeflow" { acceptances(&own, is_installed).len() } else { size };
        self.note("seconds", seconds(began, last_acceptance(&own, is_installed, accepted)));
        self.note("accepted", accepted as f64);
        self.note("tries", tries);
        self.note_requests(&own);
        self.note_memory("peak MiB");
    }

    fn wait_until_applies_stop(&self) {
        let applied = || self.operator.as_ref()?.metric("bundle_operator_applies_total", &["outcome=\"Applied\""]);
        let mut before = Some(0.0);
        wait_until("the applies to stop", || {
            sleep(Duration::from_secs(5));
            std::mem::replace(&mut before, applied()) == before && before != Some(0.0)
        });
    }
}
