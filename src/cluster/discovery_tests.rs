//! Discovery against a server that has only discovery documents.

use std::{collections::HashMap, sync::Arc};

use http::{StatusCode, Uri};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{Client, Discovery};
use crate::manifest::Gvk;

#[derive(Default)]
struct Server {
    /// A null document stands for an API that does not answer.
    documents: HashMap<String, Value>,
    requests: Vec<String>,
}

impl Server {
    fn serve(&mut self, api_version: &str, kinds: &[&str]) {
        let resources = |kind: &&str| {
            let name = kind.to_lowercase();
            let status = json!({"kind": kind, "name": format!("{name}s/status")});
            let resource = json!({
                "kind": kind, "name": format!("{name}s"), "shortNames": [name[..3]], "namespaced": true,
                "verbs": ["list", "delete"],
            });
            [status, resource]
        };
        let resources = Vec::from_iter(kinds.iter().flat_map(resources));
        self.documents.insert(format!("/apis/{api_version}"), json!({"resources": resources}));
        let groups = self.documents.entry("/apis".into()).or_insert(json!({"groups": []}));
        groups["groups"].as_array_mut().unwrap().push(json!({"versions": [{"groupVersion": api_version}]}));
    }

    fn answer(&mut self, path: &str) -> (StatusCode, String) {
        self.requests.push(path.into());
        match self.documents.get(path) {
            Some(Value::Null) => (StatusCode::SERVICE_UNAVAILABLE, "service unavailable".into()),
            Some(document) => (StatusCode::OK, document.to_string()),
            None => (StatusCode::NOT_FOUND, "404 page not found".into()),
        }
    }
}

async fn start() -> (Discovery, Arc<Mutex<Server>>) {
    let mut server = Server::default();
    server.serve("a.test/v1", &["Deployment"]);
    server.serve("autoscaling/v1", &["Deployment"]);
    server.documents.insert("/apis/autoscaling/v1".into(), Value::Null);
    server.serve("batch/v1", &["Job"]);
    server.serve("batch/v2", &["Deployment"]);
    let server = Arc::new(Mutex::new(server));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let config = kube::Config::new(format!("http://{}", listener.local_addr().unwrap()).parse().unwrap());
    let shared = server.clone();
    let routes = axum::Router::new().fallback(async move |uri: Uri| shared.lock().answer(uri.path()));
    tokio::spawn(axum::serve(listener, routes).into_future());
    (Discovery::new(Client::new(config, "test").unwrap()), server)
}

/// The plural, or else the failure's code and message.
async fn resolve(discovery: &Discovery, api_version: &str, kind: &str, fresh: bool) -> String {
    match discovery.resolve(&Gvk::new(api_version, kind), fresh).await {
        Ok(served) => served.plural.clone(),
        Err(failure) => format!("{} {}", failure.code, failure.message),
    }
}

async fn invent_groups(discovery: &Discovery, count: usize) {
    for number in 0..count {
        assert!(resolve(discovery, &format!("g{number}.test/v1"), "Thing", false).await.starts_with("404"));
    }
}

#[tokio::test]
async fn the_answers_are_the_same_however_many_kinds_have_been_missing() {
    let rows = [
        ("batch/v1", "Job", "jobs"),
        ("batch/v2", "Job", "but it serves that kind as batch/v1"),
        ("batch/v3", "Job", "but it serves that kind as batch/v1"),
        ("batch/v1", "Gadget", "is its CRD installed?"),
        ("b.test/v1", "Job", "is its CRD installed?"),
        ("autoscaling/v1", "Job", "503 the API autoscaling/v1 is registered but does not answer"),
    ];
    for missing in [0, 150] {
        let (discovery, _) = start().await;
        invent_groups(&discovery, missing).await;
        for (api_version, kind, expected) in rows {
            let answer = resolve(&discovery, api_version, kind, false).await;
            assert!(answer.ends_with(expected), "{api_version} {kind} after {missing}: {answer}");
        }
    }
}

#[tokio::test]
async fn misses_by_the_thousand_share_their_requests_and_a_fresh_lookup_still_asks() {
    let (discovery, server) = start().await;
    invent_groups(&discovery, 1_000).await;
    for number in 0..1_000 {
        assert!(resolve(&discovery, "batch/v1", &format!("Thing{number}"), false).await.starts_with("404"));
    }
    let requests = server.lock().requests.len();
    assert!(requests < 300, "{requests}");

    server.lock().serve("apps/v1", &["Deployment"]);
    assert_eq!(resolve(&discovery, "apps/v1", "Deployment", true).await, "deployments");
}

#[tokio::test]
async fn a_name_goes_to_a_built_in_group_first_and_past_an_api_that_does_not_answer() {
    let (discovery, _) = start().await;
    let rows = [
        ("DEP", Some(Gvk::new("batch/v2", "Deployment"))),
        ("deployments.a.te", Some(Gvk::new("a.test/v1", "Deployment"))),
        ("job", Some(Gvk::new("batch/v1", "Job"))),
        ("gizmo", None),
    ];
    for (name, expected) in rows {
        assert_eq!(discovery.kind_named(name).await.unwrap(), expected, "{name}");
    }
}

#[tokio::test]
async fn the_collections_of_a_namespace_are_known_only_while_every_api_answers() {
    let (discovery, server) = start().await;
    server.lock().serve("batch/v3", &["Job"]);
    assert_eq!(discovery.collections_in("shop").await.unwrap_err().code, 503);

    server.lock().serve("autoscaling/v1", &[]);
    let collections = discovery.collections_in("shop").await.unwrap();
    let names = Vec::from_iter(collections.iter().map(|it| format!("{} {}", it.api_version, it.plural)));
    assert_eq!(names, ["a.test/v1 deployments", "batch/v2 deployments", "batch/v1 jobs"]);
}
