//! Plurals and scopes, asked for one group version at a time so that a dead API affects only itself.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::time::Instant;

use super::{catalog::Catalog, client::Client};
use crate::{
    manifest::{Gvk, is_builtin_group},
    protocol::{
        failure::{Class, Failure},
        request::{Actor, Address, Verb, api_path, segment},
        served::Served,
    },
    readiness::Promise,
    util::{
        allowance::{Allowance, Rate},
        json::Lenient,
    },
};

const TIMEOUT: Duration = Duration::from_secs(5);
/// A CRD's printer columns can change without any request failing.
const CUSTOM_KIND_LIFETIME: Duration = Duration::from_secs(60);
/// A large install lacks about this many kinds before its CRDs are applied. The catalog answers for any more.
const MISSES: Rate = Rate { burst: 100, interval: Duration::from_secs(1) };

/// Remembers how each kind is served.
pub struct Discovery {
    client: Client,
    versions: Mutex<HashMap<Box<str>, Arc<tokio::sync::Mutex<GroupVersion>>>>,
    misses: Mutex<Allowance>,
    catalog: Catalog,
}

#[derive(Default)]
struct GroupVersion {
    resources: Vec<Value>,
    /// When the last request was sent, and how it went.
    asked: Option<(Instant, Result<(), Failure>)>,
    kinds: HashMap<Box<str>, (Instant, Arc<Served>)>,
    /// Unlike `kinds`, this outlasts a failed request, so that an old catalog never answers for a kind that exists.
    found: HashSet<Box<str>>,
    /// The group's other API versions with their resources, if they have been asked for since the last request.
    others: Option<Vec<(String, Value)>>,
}

impl Discovery {
    pub fn new(client: Client) -> Self {
        Self { client, versions: Mutex::default(), misses: Mutex::default(), catalog: Catalog::default() }
    }

    /// With `fresh`, nothing is answered from memory. Without it a miss can be a second old, if there have been many
    /// or if many lookups are under way.
    pub async fn resolve(&self, gvk: &Gvk, fresh: bool) -> Result<Arc<Served>, Failure> {
        // The turn is taken before the outcome is known, or lookups that start together would all find it free.
        let has_turn = self.misses.lock().try_spend(MISSES, Timestamp::now());
        if !has_turn
            && !self.has_been_found(gvk).await
            && let Some(others) = self.catalog.rules_out(&self.client, gvk, fresh).await?
        {
            return Err(not_served(gvk, &others));
        }
        let outcome = self.look_up(gvk, fresh).await;
        let is_miss = outcome.as_ref().is_err_and(|failure| failure.code == 404);
        if has_turn && !is_miss {
            self.misses.lock().give_back(MISSES);
        }
        outcome
    }

    pub async fn kind_named(&self, name: &str) -> Result<Option<Gvk>, Failure> {
        super::catalog::kind_named(&self.client, name).await
    }

    pub async fn collections_in(&self, namespace: &str) -> Result<Vec<Address>, Failure> {
        super::catalog::collections_in(&self.client, namespace).await
    }

    async fn has_been_found(&self, gvk: &Gvk) -> bool {
        let Some(version) = self.versions.lock().get(&gvk.api_version).cloned() else { return false };
        version.lock().await.found.contains(&gvk.kind)
    }

    async fn look_up(&self, gvk: &Gvk, fresh: bool) -> Result<Arc<Served>, Failure> {
        let called = Instant::now();
        let shared = self.versions.lock().entry(gvk.api_version.clone()).or_default().clone();
        let mut version = shared.lock().await;
        let is_current = |at: Instant| match fresh {
            true => at >= called,
            false => is_builtin_group(gvk.group()) || at.elapsed() < CUSTOM_KIND_LIFETIME,
        };
        if let Some((_, served)) = version.kinds.get(&gvk.kind).filter(|(at, _)| is_current(*at)) {
            return Ok(served.clone());
        }
        version.kinds.remove(&gvk.kind);
        // Callers that queued behind one request share the next, so a thousand of them cost two.
        let is_listed = version.resource(&gvk.kind).is_some();
        let (asked_at, outcome) = match version.asked.clone() {
            Some((at, outcome)) if at >= called || (is_listed && is_current(at)) => (at, outcome),
            _ => version.refresh(&self.client, gvk).await,
        };
        outcome?;
        let Some(resource) = version.resource(&gvk.kind) else {
            version.found.remove(&gvk.kind);
            let others = self.versions_that_serve(gvk, &mut version).await;
            // Anyone can invent a version, so one that does not exist is not remembered.
            if version.resources.is_empty() {
                self.versions.lock().remove(&gvk.api_version);
            }
            return Err(not_served(gvk, &others));
        };
        let plural = resource["name"].text();
        let served = Arc::new(Served {
            plural: plural.into(),
            namespaced: resource["namespaced"] == true,
            watchable: resource["verbs"].items().iter().any(|verb| verb == "watch"),
            promise: self.promise(gvk, plural).await?,
        });
        version.found.insert(gvk.kind.clone());
        version.kinds.insert(gvk.kind.clone(), (asked_at, served.clone()));
        Ok(served)
    }

    async fn versions_that_serve(&self, gvk: &Gvk, version: &mut GroupVersion) -> Vec<String> {
        if version.others.is_none() {
            version.others = Some(self.other_versions(gvk).await);
        }
        let has_kind = |list: &Value| list["resources"].items().iter().any(|resource| resource["kind"] == *gvk.kind);
        let served = version.others.iter().flatten().filter(|(_, list)| has_kind(list));
        served.map(|(api_version, _)| api_version.clone()).collect()
    }

    /// This only improves a message, so what cannot be read is left out.
    async fn other_versions(&self, gvk: &Gvk) -> Vec<(String, Value)> {
        let mut others = Vec::new();
        for api_version in self.api_versions(gvk.group()).await.unwrap_or_default() {
            if api_version != *gvk.api_version
                && let Ok(list) = self.client.get(&api_path(&api_version), TIMEOUT).await
            {
                others.push((api_version, list));
            }
        }
        others
    }

    async fn promise(&self, gvk: &Gvk, plural: &str) -> Result<Promise, Failure> {
        if is_builtin_group(gvk.group()) {
            return Ok(Promise::default());
        }
        let address = Address::of_crd(&format!("{plural}.{}", gvk.group()));
        match self.client.send(&Actor::Itself, &address, Verb::Get).await {
            Ok(crd) => Ok(Promise::of(&crate::util::json::parse(&crd).map_err(Failure::no_reply)?, gvk.version())),
            // An aggregated API has no CRD, and a person using the plugin may not be allowed to read it.
            Err(failure) if failure.is_not_found() || failure.class == Class::Forbidden => Ok(Promise::default()),
            Err(failure) => Err(failure),
        }
    }

    /// Every API version of a group; none if the group is gone.
    pub async fn api_versions(&self, group: &str) -> Result<Vec<String>, Failure> {
        if group.is_empty() {
            return Ok(vec!["v1".into()]);
        }
        match self.client.get(&format!("/apis/{}", segment(group)), TIMEOUT).await {
            Ok(found) => Ok(found["versions"].items().iter().map(|it| it["groupVersion"].text().into()).collect()),
            Err(failure) if failure.code == 404 => Ok(Vec::new()),
            Err(failure) => Err(failure),
        }
    }
}

fn not_served(gvk: &Gvk, other_versions: &[String]) -> Failure {
    let message = match other_versions.join(", ") {
        none if none.is_empty() => format!("the cluster does not serve {gvk}; is its CRD installed?"),
        others => format!("the cluster does not serve {gvk}, but it serves that kind as {others}"),
    };
    Failure { code: 404, ..Failure::new(Class::KindNotServed, message) }
}

impl GroupVersion {
    fn resource(&self, kind: &str) -> Option<&Value> {
        self.resources.iter().find(|resource| resource["kind"] == kind && !resource["name"].text().contains('/'))
    }

    async fn refresh(&mut self, client: &Client, gvk: &Gvk) -> (Instant, Result<(), Failure>) {
        let sent = Instant::now();
        let reply = client.get(&api_path(&gvk.api_version), TIMEOUT).await;
        self.resources = reply.as_ref().map(|list| list["resources"].items().to_vec()).unwrap_or_default();
        self.others = None;
        let outcome = match reply {
            Err(failure) if failure.code == 503 => Err(Failure {
                message: format!("the API {} is registered but does not answer", gvk.api_version),
                ..failure
            }),
            Err(failure) if failure.code != 404 => Err(failure),
            _ => Ok(()),
        };
        self.asked.insert((sent, outcome)).clone()
    }
}
