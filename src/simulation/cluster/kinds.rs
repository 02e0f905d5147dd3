//! The kinds that the model serves, and the objects that every seed has.

use crate::{
    manifest::{Gvk, ObjectId, RBAC_GROUP},
    protocol::{request::Address, served::Served},
    readiness::Promise,
};

pub const BUNDLE_NAMESPACE: &str = "home";
pub const ACCOUNT: &str = "deployer";
pub const WIDGET_GROUP: &str = "example.com";
pub const WIDGET_VERSIONS: [&str; 2] = ["example.com/v1", "example.com/v2"];
pub const WIDGET_CRD: &str = "widgets.example.com";

/// Group, kind, plural.
const KINDS: [(&str, &str, &str); 14] = [
    ("", "ConfigMap", "configmaps"),
    ("", "Secret", "secrets"),
    ("", "Namespace", "namespaces"),
    ("", "Pod", "pods"),
    ("", "PersistentVolumeClaim", "persistentvolumeclaims"),
    ("", "ServiceAccount", "serviceaccounts"),
    (RBAC_GROUP, "RoleBinding", "rolebindings"),
    ("apps", "Deployment", "deployments"),
    ("apps", "ReplicaSet", "replicasets"),
    ("apps", "StatefulSet", "statefulsets"),
    ("batch", "Job", "jobs"),
    ("coordination.k8s.io", "Lease", "leases"),
    ("apiextensions.k8s.io", "CustomResourceDefinition", "customresourcedefinitions"),
    (WIDGET_GROUP, "Widget", "widgets"),
];

pub fn id_in(plural: &str, namespace: &str, name: &str) -> Option<ObjectId> {
    let (group, kind, _) = KINDS.iter().find(|(.., known)| *known == plural)?;
    Some(ObjectId::new(group, kind, namespace, name))
}

pub fn id_at(address: &Address) -> Option<ObjectId> {
    id_in(&address.plural, &address.namespace, &address.name)
}

pub fn served(gvk: &Gvk) -> Served {
    let (_, kind, plural) = KINDS.into_iter().find(|(_, kind, _)| **kind == *gvk.kind).unwrap();
    let namespaced = !matches!(kind, "Namespace" | "CustomResourceDefinition");
    let promise = Promise { condition: (kind == "Widget").then_some("Ready"), ..Promise::default() };
    Served { plural: plural.into(), namespaced, watchable: true, promise }
}

pub fn collections_in(namespace: &str) -> Vec<Address> {
    let address = |(group, _, plural)| Address::new(&first_version(group), plural, namespace, "");
    KINDS
        .into_iter()
        .filter(|(_, kind, _)| !matches!(*kind, "Namespace" | "CustomResourceDefinition"))
        .map(address)
        .collect()
}

pub fn first_version(group: &str) -> String {
    if group.is_empty() { "v1".into() } else { format!("{group}/v1") }
}

pub fn is_widget(id: &ObjectId) -> bool {
    id.is(WIDGET_GROUP, "Widget")
}

pub fn is_pod(id: &ObjectId) -> bool {
    id.is("", "Pod")
}

pub fn is_workload(id: &ObjectId) -> bool {
    &*id.group == "apps"
}

/// Whether `parent` is the Namespace or the CRD of `id`.
pub fn is_inside(id: &ObjectId, parent: &ObjectId) -> bool {
    (parent.is_namespace() && id.namespace == parent.name) || (parent.is_crd() && is_widget(id))
}

/// The ConfigMap that holds a bundle's manifests, if its spec does not.
pub fn source_of(bundle: &str) -> ObjectId {
    ObjectId::new("", "ConfigMap", BUNDLE_NAMESPACE, &format!("source-{bundle}"))
}

/// The ConfigMap that holds a bundle's values.
pub fn values_of(bundle: &str) -> ObjectId {
    ObjectId::new("", "ConfigMap", BUNDLE_NAMESPACE, &format!("values-{bundle}"))
}

/// The object that every `waitFor` names. No bundle lists it.
pub fn awaited_object() -> ObjectId {
    ObjectId::new("", "ConfigMap", BUNDLE_NAMESPACE, "awaited")
}

/// The ServiceAccount that the tenant acts as, and the binding that gives it its rights.
pub fn own_rights() -> [ObjectId; 2] {
    [("serviceaccounts", ACCOUNT), ("rolebindings", "binding")]
        .map(|(plural, name)| id_in(plural, BUNDLE_NAMESPACE, name).unwrap())
}
