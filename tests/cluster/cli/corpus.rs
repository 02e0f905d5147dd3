//! Real installs go in with `pack | kubectl apply -f -`. Their images never run, so the right end state is that all
//! that can be applied is applied, nothing is Failed, and the rest is Pending with its true cause.

use crate::support::*;

/// A name, its number of objects, and how many of those need a webhook or a namespace that never comes.
type Install = (&'static str, usize, usize);

// Installs share a cluster where they can, since starting one is costly.
const ADD_ONS: &[Install] = &[
    ("cert-manager", 49, 0),
    ("external-secrets", 44, 0),
    ("flux", 32, 0),
    ("ingress-nginx", 19, 0),
    ("karpenter", 18, 0),
    ("kube-prometheus", 131, 0),
];
const KNATIVE: &[Install] = &[("istio", 56, 2), ("knative-serving", 81, 1), ("knative-eventing", 102, 0)];
const KUBEFLOW: &[Install] = &[("kubeflow", 683, 32)];

#[test]
fn add_ons() {
    install(ADD_ONS, false);
}

#[test]
fn add_ons_reversed() {
    install(ADD_ONS, true);
}

#[test]
fn istio_and_knative() {
    install(KNATIVE, false);
}

#[test]
fn istio_and_knative_reversed() {
    install(KNATIVE, true);
}

#[test]
fn kubeflow() {
    install(KUBEFLOW, false);
}

#[test]
fn kubeflow_reversed() {
    install(KUBEFLOW, true);
}

fn install(installs: &[Install], is_reversed: bool) {
    let Some(texts) = installs.iter().map(|(name, ..)| corpus(name)).collect::<Option<Vec<_>>>() else { return };
    let t = own_cluster!();
    let _operator = t.start_operator();
    t.apply(&namespace("external-secrets"));
    let mut piles: Vec<Vec<_>> = texts.iter().map(|text| text.split("\n---\n").map(String::from).collect()).collect();
    for ((name, count, _), documents) in installs.iter().zip(&mut piles) {
        // Some documents are Lists.
        assert!(documents.len() > count / 2, "{name} was not split into its documents");
        if is_reversed {
            documents.reverse();
        }
        t.pack_and_apply(&format!("{name} --progress-deadline 20s"), &documents.join("\n---\n"));
    }
    for ((name, count, blocked), documents) in installs.iter().zip(&piles) {
        let bundle = t.existing_bundle(name);
        let mut last_fault = String::new();
        let status = eventually_within(seconds(420), &format!("{name} to reach its end state"), || {
            let status = bundle.status();
            let has_settled = status.is_current() && (status.is("Ready") || status.is("Stalled"));
            let fault = has_settled.then(|| status.objects.iter().find_map(|entry| fault(&t, entry, documents)))?;
            let pending = status.objects.iter().filter(|entry| entry.state == "Pending").count();
            let Some(fault) = fault.or((pending > *blocked).then(|| format!("{pending} objects are Pending"))) else {
                return Some(status);
            };
            if fault != last_fault {
                eprintln!("{name}: {fault}");
                last_fault = fault;
            }
            None
        });
        assert_eq!(status.objects.len(), *count, "{status}");
        for entry in status.objects.iter().filter(|entry| matches!(&*entry.state, "Ready" | "Progressing")) {
            assert_applied(&t, entry);
        }
        t.plugin(&format!("status {name}"), "").says(&[&format!("/{count} ready")]);
    }
    // The order of deletion does not depend on that of the input, so the reversed installs do without this.
    if !is_reversed {
        installs.iter().rev().for_each(|(name, ..)| uninstall(&t, name));
    }
}

/// Only what is kept by default may be left.
fn uninstall(t: &Cluster, name: &str) {
    let bundle = t.existing_bundle(name);
    let entries = bundle.status().objects;
    bundle.delete();
    eventually_within(seconds(420), &format!("{name} to be gone"), || (!bundle.exists()).then_some(()));
    let is_left = |entry: &&Entry| {
        let live = path(t, entry).and_then(|path| t.try_request("GET", &path, &Value::Null).ok());
        !entry.keep && live.is_some_and(|live| live["metadata"]["uid"] == entry.uid)
    };
    let left: Vec<_> = entries.iter().filter(is_left).map(|entry| format!("{} {}", entry.kind, entry.name)).collect();
    assert!(left.is_empty(), "{name} has left {left:?}");
}

fn path(t: &Cluster, entry: &Entry) -> Option<String> {
    Some(format!("{}/{}", t.collection(&entry.api_version, &entry.kind, &entry.namespace)?, entry.name))
}

fn assert_applied(t: &Cluster, entry: &Entry) {
    match t.try_request("GET", &path(t, entry).unwrap(), &Value::Null) {
        Ok(live) => assert_eq!(live["metadata"]["uid"], entry.uid, "{entry:?}"),
        Err(refusal) => panic!("{entry:?}: {refusal:?}"),
    }
}

/// What is wrong with an entry as an end state. For a Pending one, the API server is the judge.
fn fault(t: &Cluster, entry: &Entry, documents: &[String]) -> Option<String> {
    match &*entry.state {
        "Ready" | "Progressing" | "Skipped" => return None,
        "Pending" => {}
        _ => return Some(format!("{entry:?}")),
    }
    let (reason, fact) = match path(t, entry) {
        None => ("KindNotServed", entry.kind.clone()),
        Some(path) => {
            let dry_run = format!("{path}?fieldManager=tester&force=true&dryRun=All");
            let Some(object) = manifest(entry, documents) else { return Some(format!("in a List: {entry:?}")) };
            let Err(refusal) = t.try_request("PATCH", &dry_run, &object) else {
                return Some(format!("could be applied: {entry:?}"));
            };
            let refusal: Value = serde_json::from_str(&refusal.message).unwrap_or_default();
            let message = text(&refusal["message"]);
            match message.split_once("https://").and_then(|(_, url)| url.split_once('.')) {
                Some((service, _)) if message.contains("webhook") => ("WebhookUnavailable", service.into()),
                _ if refusal["code"] == 404 => ("WaitingForObject", text(&refusal["details"]["name"]).into()),
                _ => return Some(format!("{entry:?} is refused: {message}")),
            }
        }
    };
    (entry.reason != reason || !entry.message.contains(&fact)).then(|| format!("expected {reason} {fact}: {entry:?}"))
}

fn manifest(entry: &Entry, documents: &[String]) -> Option<Value> {
    let kind = format!("kind: {}", entry.kind);
    let likely = documents.iter().filter(|text| text.contains(&entry.name) && text.lines().any(|line| line == kind));
    let mut objects = likely.map(|text| serde_saphyr::from_str::<Value>(text).unwrap());
    let is_the_one = |object: &Value| {
        let namespace = object["metadata"]["namespace"].as_str();
        object["metadata"]["name"] == entry.name
            && (entry.namespace.is_empty() || namespace.is_none_or(|namespace| namespace == entry.namespace))
    };
    objects.find(is_the_one)
}
