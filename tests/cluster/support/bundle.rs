use std::{ops::Deref, sync::Arc};

use futures::{AsyncBufReadExt, StreamExt};
use parking_lot::Mutex;

use super::{
    Cluster, RUNTIME, Status, Value, eventually, items, json, object::Object, status::Entry, text, wait_until,
};

const API: &str = "/apis/manifestbundle.dev/v1alpha1";

pub struct Bundle<'a> {
    object: Object<'a>,
    pub namespace: String,
    pub name: String,
}

impl Cluster {
    /// Creates a bundle with these strings as its `manifests`. `name` may be `namespace/name`.
    #[track_caller]
    pub fn bundle(&self, name: &str, manifests: &[&str]) -> Bundle<'_> {
        self.bundle_with(name, "{}", manifests)
    }

    /// The same, with the rest of the spec in YAML.
    #[track_caller]
    pub fn bundle_with(&self, name: &str, spec: &str, manifests: &[&str]) -> Bundle<'_> {
        let mut spec = self.yaml(spec);
        spec["manifests"] = self.render_all(manifests);
        self.bundle_of(name, &spec)
    }

    #[track_caller]
    pub fn bundle_of(&self, name: &str, spec: &Value) -> Bundle<'_> {
        let bundle = self.existing_bundle(name);
        let metadata = json!({"namespace": bundle.namespace, "name": bundle.name});
        let kind = "ManifestBundle";
        let object =
            json!({"apiVersion": "manifestbundle.dev/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec});
        self.apply_as("tester", &object);
        bundle
    }

    pub fn existing_bundle(&self, name: &str) -> Bundle<'_> {
        let name = self.render(name);
        let (namespace, name) = name.split_once('/').unwrap_or((&self.namespace, &name));
        let path = format!("{API}/namespaces/{namespace}/manifestbundles/{name}");
        Bundle { object: Object { cluster: self, path }, namespace: namespace.into(), name: name.into() }
    }

    fn render_all(&self, manifests: &[&str]) -> Value {
        manifests.iter().map(|manifest| self.render(manifest)).collect()
    }

    pub(super) fn print_bundles(&self) {
        let Ok(list) = self.try_request("GET", &format!("{API}/manifestbundles"), &Value::Null) else { return };
        for bundle in items(&list["items"]) {
            let (namespace, name) = (text(&bundle["metadata"]["namespace"]), text(&bundle["metadata"]["name"]));
            if namespace.contains(&self.namespace) || !namespace.starts_with("test-") {
                eprint!("--- bundle {namespace}/{name}: {}", Status::of(bundle));
            }
        }
    }
}

impl<'a> Deref for Bundle<'a> {
    type Target = Object<'a>;

    fn deref(&self) -> &Object<'a> {
        &self.object
    }
}

impl Bundle<'_> {
    #[track_caller]
    pub fn set_manifests(&self, manifests: &[&str]) {
        self.set_with("{}", manifests);
    }

    /// Replaces the manifests and patches the rest of the spec, in one edit.
    #[track_caller]
    pub fn set_with(&self, spec: &str, manifests: &[&str]) {
        let mut spec = self.cluster.yaml(spec);
        spec["manifests"] = self.cluster.render_all(manifests);
        self.cluster.request("PATCH", &self.path, &json!({"spec": spec}));
    }

    /// Changes the `reconcile-at` annotation, and waits until the operator has acted on it.
    #[track_caller]
    pub fn reconcile(&self) -> Status {
        let now = jiff::Timestamp::now().to_string();
        self.patch(&format!("metadata: {{annotations: {{manifestbundle.dev/reconcile-at: '{now}'}}}}"));
        self.wait_status("to handle reconcile-at", |status| status.last_handled_reconcile_at == now)
    }

    #[track_caller]
    pub fn delete_and_wait(&self) {
        self.delete();
        self.wait_gone();
    }

    #[track_caller]
    pub fn status(&self) -> Status {
        Status::of(&self.get())
    }

    /// Waits for a status that describes the current generation and passes the test.
    #[track_caller]
    pub fn wait_status(&self, what: &str, test: impl Fn(&Status) -> bool) -> Status {
        eventually(&format!("the bundle {} {what}", self.name), || {
            Some(self.status()).filter(|status| status.is_current() && test(status))
        })
    }

    #[track_caller]
    pub fn wait_ready(&self) -> Status {
        self.wait_status("to be Ready", |status| status.is("Ready"))
    }

    /// Waits until the Ready condition is False for this reason.
    #[track_caller]
    pub fn wait_not_ready(&self, reason: &str) -> Status {
        self.wait_status(&format!("to give the reason {reason}"), |status| {
            let ready = status.condition("Ready");
            ready.status == "False" && ready.reason == reason
        })
    }

    #[track_caller]
    pub fn wait_stalled(&self, reason: &str) -> Status {
        self.wait_status(&format!("to be Stalled by {reason}"), |status| {
            status.is("Stalled") && status.condition("Stalled").reason == reason
        })
    }

    /// Waits for the entry of `Kind name` to be in a state such as `Ready`, or `Pending/KindNotServed`.
    #[track_caller]
    pub fn wait_entry(&self, reference: &str, state: &str) -> Entry {
        self.wait_entry_naming(reference, state, &[])
    }

    /// The same, until its message also names each of the facts.
    #[track_caller]
    pub fn wait_entry_naming(&self, reference: &str, state: &str, facts: &[&str]) -> Entry {
        let reference = self.cluster.render(reference);
        let facts: Vec<_> = facts.iter().map(|fact| self.cluster.render(fact)).collect();
        let matches = |entry: &Entry| {
            (entry.state == state || format!("{}/{}", entry.state, entry.reason) == state)
                && facts.iter().all(|fact| entry.message.contains(fact))
        };
        let what = format!("to show {reference} as {state}, naming {facts:?}");
        let status = self.wait_status(&what, |status| status.entry(&reference).is_some_and(matches));
        status.entry(&reference).unwrap().clone()
    }

    #[track_caller]
    pub fn events(&self) -> Vec<Value> {
        let (namespace, name) = (&self.namespace, &self.name);
        self.cluster.list(&format!("/api/v1/namespaces/{namespace}/events?fieldSelector=involvedObject.name={name}"))
    }

    #[track_caller]
    pub fn wait_event(&self, reason: &str, fact: &str) -> Value {
        let fact = self.cluster.render(fact);
        eventually(&format!("the event {reason}, naming {fact:?}"), || {
            self.events().into_iter().find(|event| event["reason"] == reason && text(&event["message"]).contains(&fact))
        })
    }

    /// Records every version of the bundle from this one on, so that a test can say what status never claimed.
    pub fn record(&self) -> History<'_> {
        let first = self.get();
        let (namespace, name, version) = (&self.namespace, &self.name, text(&first["metadata"]["resourceVersion"]));
        let query = format!("watch=true&fieldSelector=metadata.name={name}&resourceVersion={version}");
        let request = http::Request::get(format!("{API}/namespaces/{namespace}/manifestbundles?{query}"));
        let versions = Arc::new(Mutex::new(vec![first]));
        let (client, seen) = (self.cluster.client.clone(), versions.clone());
        RUNTIME.spawn(async move {
            let stream = client.request_stream(request.body(Vec::new()).unwrap()).await.unwrap();
            let mut lines = std::pin::pin!(stream.lines());
            while let Some(Ok(line)) = lines.next().await {
                seen.lock().push(serde_json::from_str::<Value>(&line).unwrap()["object"].take());
            }
        });
        History { bundle: self, versions }
    }
}

pub struct History<'a> {
    bundle: &'a Bundle<'a>,
    versions: Arc<Mutex<Vec<Value>>>,
}

impl History<'_> {
    /// Every version so far.
    #[track_caller]
    pub fn versions(&self) -> Vec<Value> {
        let now = self.bundle.get();
        wait_until("the watch on the bundle to catch up", || self.versions.lock().contains(&now));
        self.versions.lock().clone()
    }

    #[track_caller]
    pub fn assert_never(&self, what: &str, test: impl Fn(&Status) -> bool) {
        for status in self.versions().iter().map(Status::of) {
            assert!(!(status.is_current() && test(&status)), "the bundle was {what}: {status}");
        }
    }
}
