//! The resource's own names, and the patterns of the names that it refers to.

pub const GROUP: &str = "manifestbundle.dev";
pub const API_VERSION: &str = "manifestbundle.dev/v1alpha1";
pub const KIND: &str = "ManifestBundle";
pub const PLURAL: &str = "manifestbundles";
pub const CRD_NAME: &str = "manifestbundles.manifestbundle.dev";
/// The operator's name as a program, a field manager, a source of events and a Lease.
pub const OPERATOR: &str = "bundle-operator";

pub(super) const DNS_LABEL: &str = "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$";
pub(super) const DNS_SUBDOMAIN: &str = "^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$";
