//! Requests to the API server, as plain data.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::{Value, json};

use super::served::Served;
use crate::{
    api::{self, BundleKey},
    manifest::{Gvk, ObjectId},
    util::json::Lenient,
};

/// Whom a request is made as.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Actor {
    /// The client's own credentials.
    Itself,
    /// An impersonated user, such as `system:serviceaccount:shop:deployer`.
    User(String),
}

/// An object, or with an empty name a collection.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address {
    pub api_version: String,
    pub plural: String,
    /// Empty if cluster-scoped, or for all namespaces.
    pub namespace: String,
    pub name: String,
}

impl Address {
    pub fn new(api_version: &str, plural: &str, namespace: &str, name: &str) -> Self {
        Self { api_version: api_version.into(), plural: plural.into(), namespace: namespace.into(), name: name.into() }
    }

    pub fn of(id: &ObjectId, gvk: &Gvk, served: &Served) -> Self {
        Self::new(&gvk.api_version, &served.plural, &id.namespace, &id.name)
    }

    pub fn of_bundle(key: &BundleKey) -> Self {
        Self::new(api::API_VERSION, api::PLURAL, &key.namespace, &key.name)
    }

    pub fn of_namespace(name: &str) -> Self {
        Self::new("v1", "namespaces", "", name)
    }

    pub fn of_crd(name: &str) -> Self {
        Self::new("apiextensions.k8s.io/v1", "customresourcedefinitions", "", name)
    }

    pub fn of_lease(namespace: &str, name: &str) -> Self {
        Self::new("coordination.k8s.io/v1", "leases", namespace, name)
    }

    pub fn of_access_reviews() -> Self {
        Self::new("authorization.k8s.io/v1", "selfsubjectaccessreviews", "", "")
    }

    pub fn collection_path(&self) -> String {
        let mut path = api_path(&self.api_version);
        if !self.namespace.is_empty() {
            path += &format!("/namespaces/{}", segment(&self.namespace));
        }
        format!("{path}/{}", segment(&self.plural))
    }

    fn path(&self) -> String {
        format!("{}/{}", self.collection_path(), segment(&self.name))
    }
}

/// The root of a group version, where its discovery document is.
pub fn api_path(api_version: &str) -> String {
    match api_version.split_once('/') {
        Some((group, version)) => format!("/apis/{}/{}", segment(group), segment(version)),
        None => format!("/api/{}", segment(api_version)),
    }
}

pub fn segment(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b':');
    utf8_percent_encode(text, RESERVED).to_string()
}

/// What a request does at its `Address`.
#[derive(Debug)]
pub enum Verb {
    Get,
    GetMetadata,
    /// The metadata of the collection's objects that match a label selector, all of them if `limit` is 0.
    ListMetadata {
        labels: String,
        limit: usize,
    },
    /// One page of the collection's objects that match a label selector. `page` is empty for the first.
    List {
        labels: String,
        page: String,
        limit: usize,
    },
    /// `body` comes from `json::apply_body`.
    Apply {
        body: Vec<u8>,
        manager: String,
        force: bool,
        dry_run: bool,
    },
    Create {
        object: Value,
        dry_run: bool,
    },
    /// Creates a managed object where an apply cannot. Like an apply, it refuses unknown fields.
    Post {
        object: Value,
        manager: String,
    },
    /// A JSON merge patch. The reply is the object's metadata.
    Merge {
        patch: Value,
        manager: String,
    },
    /// The same with the whole object as the reply. Like an apply, it refuses unknown fields.
    Patch {
        patch: Value,
        manager: String,
        dry_run: bool,
    },
    /// Asks what the server would make of the object after this JSON patch.
    DryRunPatch(Value),
    /// Asks whether the object could be deleted.
    DryRunDelete,
    /// A JSON patch of the status subresource. The reply is the object's metadata.
    PatchStatus(Vec<u8>),
    /// Deletes only that instance, at that version if one is given.
    Delete {
        uid: String,
        resource_version: Option<String>,
        propagation: Propagation,
    },
}

/// What becomes of the objects that name a deleted one as their owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Propagation {
    /// They are deleted afterwards.
    Background,
    /// They are deleted first.
    Foreground,
    /// They stay.
    Orphan,
}

pub const JSON: &str = "application/json";
const JSON_PATCH: &str = "application/json-patch+json";
const MERGE_PATCH: &str = "application/merge-patch+json";
pub const METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
pub const METADATA_LIST: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

impl Verb {
    /// Deletes the object with this metadata, unless it has changed since.
    pub fn delete(metadata: &Value, propagation: Propagation) -> Self {
        let resource_version = metadata["resourceVersion"].as_str().map(String::from);
        Self::Delete { uid: metadata["uid"].text().into(), resource_version, propagation }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Get | Self::GetMetadata => "get",
            Self::ListMetadata { .. } | Self::List { .. } => "list",
            Self::Apply { .. } => "apply",
            Self::Create { .. } | Self::Post { .. } => "create",
            Self::Merge { .. } | Self::Patch { .. } | Self::DryRunPatch(_) => "patch",
            Self::PatchStatus(_) => "status",
            Self::Delete { .. } | Self::DryRunDelete => "delete",
        }
    }

    pub fn is_dry_run(&self) -> bool {
        match self {
            Self::Apply { dry_run, .. } | Self::Create { dry_run, .. } | Self::Patch { dry_run, .. } => *dry_run,
            Self::DryRunPatch(_) | Self::DryRunDelete => true,
            _ => false,
        }
    }

    pub fn into_http(self, address: &Address) -> http::Result<http::Request<Vec<u8>>> {
        let mut query = form_urlencoded::Serializer::new(String::new());
        // A delete says so in its body.
        if self.is_dry_run() && !matches!(self, Self::DryRunDelete) {
            query.append_pair("dryRun", "All");
        }
        let (method, path, accept, content_type, body) = match self {
            Self::Get => ("GET", address.path(), JSON, JSON, Vec::new()),
            Self::GetMetadata => ("GET", address.path(), METADATA, JSON, Vec::new()),
            Self::ListMetadata { labels, limit } => {
                query.append_pair("labelSelector", &labels).append_pair("limit", &limit.to_string());
                ("GET", address.collection_path(), METADATA_LIST, JSON, Vec::new())
            }
            Self::List { labels, page, limit } => {
                query.extend_pairs([("labelSelector", labels), ("continue", page), ("limit", limit.to_string())]);
                ("GET", address.collection_path(), JSON, JSON, Vec::new())
            }
            Self::Apply { body, manager, force, .. } => {
                query.append_pair("fieldManager", &manager).append_pair("force", &force.to_string());
                ("PATCH", address.path(), JSON, "application/apply-patch+yaml", body)
            }
            Self::Create { object, dry_run } => {
                // It stands in for an apply, which refuses unknown fields.
                if dry_run {
                    query.append_pair("fieldValidation", "Strict");
                }
                ("POST", address.collection_path(), JSON, JSON, object.to_string().into())
            }
            Self::Post { object, manager } => {
                query.append_pair("fieldManager", &manager).append_pair("fieldValidation", "Strict");
                ("POST", address.collection_path(), JSON, JSON, object.to_string().into())
            }
            Self::Merge { patch, manager } => {
                query.append_pair("fieldManager", &manager);
                ("PATCH", address.path(), METADATA, MERGE_PATCH, patch.to_string().into())
            }
            Self::Patch { patch, manager, .. } => {
                query.append_pair("fieldManager", &manager).append_pair("fieldValidation", "Strict");
                ("PATCH", address.path(), JSON, MERGE_PATCH, patch.to_string().into())
            }
            Self::DryRunPatch(patch) => ("PATCH", address.path(), JSON, JSON_PATCH, patch.to_string().into()),
            // The options in the body stand in the place of any in the query.
            Self::DryRunDelete => ("DELETE", address.path(), JSON, JSON, json!({"dryRun": ["All"]}).to_string().into()),
            Self::PatchStatus(patch) => ("PATCH", address.path() + "/status", METADATA, JSON_PATCH, patch),
            Self::Delete { uid, resource_version, propagation } => {
                let preconditions = json!({"uid": uid, "resourceVersion": resource_version});
                let options = json!({"propagationPolicy": propagation, "preconditions": preconditions});
                ("DELETE", address.path(), JSON, JSON, options.to_string().into())
            }
        };
        let uri = match query.finish() {
            query if query.is_empty() => path,
            query => format!("{path}?{query}"),
        };
        let request = http::Request::builder().method(method).uri(uri);
        request.header(http::header::ACCEPT, accept).header(http::header::CONTENT_TYPE, content_type).body(body)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_text_in_a_url() {
        let address = Address::new("v1", "configmaps", "a/../b", "system:x?y#é");
        let apply = Verb::Apply { body: Vec::new(), manager: "m&force=true".into(), force: false, dry_run: false };
        assert_eq!(
            apply.into_http(&address).unwrap().uri(),
            "/api/v1/namespaces/a%2F..%2Fb/configmaps/system:x%3Fy%23%C3%A9?fieldManager=m%26force%3Dtrue&force=false"
        );
    }
}
