//! Checks the first three guarantees after every write that the cluster ever stored.
//!
//! The writes come straight from etcd, which gives them in one order and goes on through a restart of the API server.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::mpsc::{self, Receiver, TryRecvError},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use futures::{AsyncBufReadExt, StreamExt};

use crate::support::*;

/// One of these is never to be deleted.
pub fn is_protected(name: &str) -> bool {
    !name.starts_with("plain-")
}

struct Write {
    key: String,
    /// `None` for a deletion.
    object: Option<Value>,
}

pub struct Ledger {
    writes: Receiver<Write>,
    bundles: BTreeMap<String, Value>,
    objects: BTreeMap<String, Value>,
    /// Bundle, object and revision, for each time that an object was ready with the content which a bundle applied.
    was_ready: BTreeSet<(String, String, u64)>,
    pub claims_checked: usize,
    pub deletions_checked: usize,
}

impl Ledger {
    pub fn open(namespace: &str) -> Self {
        let (sender, writes) = mpsc::channel();
        let prefixes = ["/registry/manifestbundle.dev/".to_owned(), format!("/registry/{namespace}.example.com/")];
        RUNTIME.spawn(async move {
            let etcd = kube::Client::try_from(kube::Config::new("http://127.0.0.1:2379".parse().unwrap())).unwrap();
            let [key, range_end] = ["/registry/", "/registry0"].map(|key| BASE64_STANDARD.encode(key));
            let watch = json!({"create_request": {"key": key, "range_end": range_end, "start_revision": 1}});
            let request = http::Request::post("/v3/watch").body(watch.to_string().into_bytes()).unwrap();
            let mut lines = std::pin::pin!(etcd.request_stream(request).await.unwrap().lines());
            while let Some(Ok(line)) = lines.next().await {
                for event in items(&serde_json::from_str::<Value>(&line).unwrap()["result"]["events"]) {
                    let field = |name: &str| BASE64_STANDARD.decode(text(&event["kv"][name])).unwrap();
                    let key = String::from_utf8(field("key")).unwrap();
                    if prefixes.iter().any(|prefix| key.starts_with(prefix)) {
                        let object =
                            (event["type"] != "DELETE").then(|| serde_json::from_slice(&field("value")).unwrap());
                        _ = sender.send(Write { key, object });
                    }
                }
            }
        });
        let (bundles, objects, was_ready) = Default::default();
        Self { writes, bundles, objects, was_ready, claims_checked: 0, deletions_checked: 0 }
    }

    pub fn check_new_writes(&mut self) {
        loop {
            match self.writes.try_recv() {
                Ok(write) => self.check(write),
                Err(TryRecvError::Empty) => return,
                Err(TryRecvError::Disconnected) => panic!("the watch on etcd ended"),
            }
        }
    }

    fn check(&mut self, Write { key, object }: Write) {
        let name = key.rsplit('/').next().unwrap().to_owned();
        match object {
            Some(bundle) if bundle["kind"] == "ManifestBundle" => {
                self.ready_is_true(&name, &bundle);
                self.bundles.insert(name, bundle);
            }
            Some(object) => self.note(name, object),
            None => self.may_be_deleted(&name),
        }
        self.every_object_is_accounted_for();
    }

    fn note(&mut self, name: String, object: Value) {
        let ready =
            object["kind"] == "Gadget" || object["status"]["observedGeneration"] == object["metadata"]["generation"];
        for bundle in appliers(&object) {
            let created = !self.objects.contains_key(&name);
            assert!(!created || lists(&self.bundles[bundle], &name), "2: {bundle} created {name} before listing it");
            if ready {
                self.was_ready.insert((
                    bundle.into(),
                    name.clone(),
                    object["spec"]["revision"].as_u64().unwrap_or_default(),
                ));
            }
        }
        self.objects.insert(name, object);
    }

    /// 1. Ready is never true unless the current content of every object was accepted and is ready.
    fn ready_is_true(&mut self, name: &str, bundle: &Value) {
        if bundle["status"].is_null() {
            return;
        }
        let status = Status::of(bundle);
        if status.is_current() && status.is("Ready") {
            self.claims_checked += 1;
            for manifest in items(&bundle["spec"]["manifests"]) {
                let (object, revision) =
                    (text(&manifest["metadata"]["name"]), manifest["spec"]["revision"].as_u64().unwrap());
                let proven = self.objects.contains_key(object)
                    && self.was_ready.contains(&(name.into(), object.into(), revision));
                assert!(proven, "1: {name} is Ready without revision {revision} of {object}: {status}");
            }
        }
    }

    /// 2. Nothing that a bundle created is missing from the inventory, unless it is kept or is being handed over.
    fn every_object_is_accounted_for(&self) {
        for (name, object) in self.objects.iter().filter(|(name, _)| !is_protected(name)) {
            let known = self.bundles.values().any(|bundle| lists(bundle, name) || wants(bundle, name));
            assert!(known, "2: {name} is in no inventory: {object}");
        }
    }

    /// 3. Nothing is deleted that is still wanted, is kept, or is not ours.
    fn may_be_deleted(&mut self, name: &str) {
        self.deletions_checked += 1;
        assert!(!is_protected(name), "3: {name} was deleted");
        assert!(!self.bundles.values().any(|bundle| wants(bundle, name)), "3: {name} was deleted while wanted");
        self.objects.remove(name);
    }
}

fn appliers(object: &Value) -> impl Iterator<Item = &str> {
    let managers = items(&object["metadata"]["managedFields"]).iter().map(|entry| text(&entry["manager"]));
    managers.filter_map(|manager| manager.strip_prefix("manifestbundle.dev/")?.split('/').nth(1))
}

fn lists(bundle: &Value, name: &str) -> bool {
    items(&bundle["status"]["objects"]).iter().any(|entry| entry["name"] == name)
}

fn wants(bundle: &Value, name: &str) -> bool {
    items(&bundle["spec"]["manifests"]).iter().any(|manifest| manifest["metadata"]["name"] == name)
}
