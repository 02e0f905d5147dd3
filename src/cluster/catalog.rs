//! Every kind that the cluster serves, from two requests. It answers for missing kinds once they are too many to ask
//! about one by one.

use std::{
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use serde::Deserialize;
use tokio::{
    sync::Mutex,
    time::{Instant, sleep_until},
};

use super::client::Client;
use crate::{
    manifest::{Gvk, is_builtin_group},
    protocol::{failure::Failure, request::Address},
};

const LIFETIME: Duration = Duration::from_secs(1);
const TIMEOUT: Duration = Duration::from_secs(5);
/// Kubernetes 1.29 serves only the beta.
const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
                          application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList";

#[derive(Default)]
pub struct Catalog(Mutex<Latest>);

#[derive(Default)]
struct Latest {
    asked_at: Option<Instant>,
    /// Why the last request failed, if it did.
    failure: Option<Failure>,
    /// From the last request that worked.
    groups: Option<Groups>,
}

type Groups = HashMap<String, Vec<Version>>;

#[derive(Deserialize)]
struct GroupList {
    items: Vec<Group>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Group {
    metadata: Name,
    versions: Vec<Version>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Name {
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Version {
    version: String,
    resources: Vec<Resource>,
    freshness: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Resource {
    resource: String,
    singular_resource: String,
    short_names: Vec<String>,
    scope: String,
    verbs: Vec<String>,
    response_kind: Option<Kind>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Kind {
    kind: String,
}

impl Catalog {
    /// If the kind is surely not served in this version, returns the API versions in which it is. The answer may be a
    /// second old, unless it has to be `fresh`. It fails if the last request failed and the one that last worked lacked
    /// the kind.
    pub async fn rules_out(&self, client: &Client, gvk: &Gvk, fresh: bool) -> Result<Option<Vec<String>>, Failure> {
        let called = Instant::now();
        loop {
            let mut latest = self.0.lock().await;
            let expiry = match latest.asked_at {
                Some(at) if at >= called || (!fresh && at.elapsed() < LIFETIME) => return latest.rules_out(gvk),
                Some(at) => at + LIFETIME,
                None => called,
            };
            if expiry <= Instant::now() {
                latest.refresh(client).await;
            } else {
                drop(latest);
                sleep_until(expiry).await;
            }
        }
    }
}

impl Latest {
    async fn refresh(&mut self, client: &Client) {
        let sent = Instant::now();
        match fetch(client).await {
            Ok(groups) => {
                self.groups = Some(groups);
                self.failure = None;
            }
            // Its code is dropped, so that a 404 is not taken for an answer about a kind.
            Err(failure) => self.failure = Some(Failure::no_reply(failure.message)),
        }
        self.asked_at = Some(sent);
    }

    /// Kinds that were missing share a failure, since to ask about each would burden a server that is in trouble.
    fn rules_out(&self, gvk: &Gvk) -> Result<Option<Vec<String>>, Failure> {
        match (self.groups.as_ref().and_then(|groups| other_versions(groups, gvk)), &self.failure) {
            (Some(_), Some(failure)) => Err(failure.clone()),
            (others, _) => Ok(others),
        }
    }
}

async fn fetch(client: &Client) -> Result<Groups, Failure> {
    let mut groups = Groups::new();
    for path in ["/api", "/apis"] {
        let reply = client.discover(path, AGGREGATED, TIMEOUT).await?;
        let list: GroupList = serde_json::from_slice(&reply).map_err(Failure::no_reply)?;
        groups.extend(list.items.into_iter().map(|group| (group.metadata.name, group.versions)));
    }
    Ok(groups)
}

/// The kind that kubectl would take a name such as `deploy` or `widgets.example.com` for.
pub async fn kind_named(client: &Client, name: &str) -> Result<Option<Gvk>, Failure> {
    let (groups, name) = (fetch(client).await?, name.to_lowercase());
    let (name, group_start) = name.split_once('.').unwrap_or((&name, ""));
    let mut groups: Vec<_> = groups.iter().filter(|(group, _)| group.starts_with(group_start)).collect();
    groups.sort_by_key(|(group, _)| (!is_builtin_group(group), *group));
    let kind = |resource: &Resource| {
        let kind = &resource.response_kind.as_ref()?.kind;
        let mut names =
            [kind, &resource.resource, &resource.singular_resource].into_iter().chain(&resource.short_names);
        names.any(|it| it.eq_ignore_ascii_case(name)).then(|| kind.clone())
    };
    let mut versions = groups.into_iter().flat_map(|(group, versions)| versions.iter().map(move |it| (group, it)));
    Ok(versions.find_map(|(group, version)| {
        Some(Gvk::new(&version.api_version(group), &version.resources.iter().find_map(kind)?))
    }))
}

/// Each collection that the namespace can have, and whose objects would be deleted with it.
pub async fn collections_in(client: &Client, namespace: &str) -> Result<Vec<Address>, Failure> {
    let mut collections = BTreeMap::new();
    for (group, versions) in fetch(client).await? {
        for version in &versions {
            for Resource { resource, scope, verbs, .. } in &version.resources {
                if scope == "Namespaced" && ["list", "delete"].iter().all(|verb| verbs.iter().any(|it| it == verb)) {
                    let address = Address::new(&version.api_version(&group), resource, namespace, "");
                    collections.entry((group.clone(), resource.clone())).or_insert(address);
                }
            }
        }
    }
    Ok(collections.into_values().collect())
}

impl Version {
    fn api_version(&self, group: &str) -> String {
        if group.is_empty() { self.version.clone() } else { format!("{group}/{}", self.version) }
    }
}

fn other_versions(groups: &Groups, gvk: &Gvk) -> Option<Vec<String>> {
    let versions = groups.get(gvk.group()).map_or(&[][..], Vec::as_slice);
    let has_kind = |version: &&Version| {
        version.resources.iter().filter_map(|it| it.response_kind.as_ref()).any(|it| it.kind == *gvk.kind)
    };
    // An API that does not answer is listed as stale, with no kinds.
    let mut own = versions.iter().filter(|version| version.version == gvk.version());
    if own.any(|version| has_kind(&version) || version.freshness == "Stale") {
        return None;
    }
    Some(versions.iter().filter(has_kind).map(|version| version.api_version(gvk.group())).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::testing::yaml;

    #[test]
    fn a_kind_is_ruled_out_only_if_its_version_is_known_to_lack_it() {
        let groups = yaml(
            "a.test: [{version: v1, resources: [{responseKind: {kind: Widget}}]}, {version: v2}],
             dead.test: [{version: v1, freshness: Stale}]",
        );
        let groups: Groups = serde_json::from_value(groups).unwrap();
        let rows = [
            ("a.test/v1", "Widget", None),
            ("a.test/v2", "Widget", Some("a.test/v1")),
            ("a.test/v1", "Gadget", Some("")),
            ("b.test/v1", "Widget", Some("")),
            ("dead.test/v1", "Widget", None),
        ];
        for (api_version, kind, expected) in rows {
            let others = other_versions(&groups, &Gvk::new(api_version, kind)).map(|others| others.join(","));
            assert_eq!(others.as_deref(), expected, "{api_version} {kind}");
        }
    }
}
