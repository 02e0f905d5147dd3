//! The `ManifestBundle` resource. Doc comments on its types are what `kubectl explain` shows.

mod content;
mod crd;
mod history;
mod key;
pub mod marks;
mod overrides;
mod reason;
mod source;
mod spec;
mod spec_patch;
mod status;
mod tailoring;

pub use content::{AppliedAs, ContentRecord};
pub use crd::crd_yaml;
pub use history::{ContentOutcome, HistoryEntry};
pub use key::BundleKey;
pub use overrides::*;
pub use reason::Reason;
pub use source::*;
pub use spec::*;
pub use status::*;
pub use tailoring::*;

pub const GROUP: &str = "manifestbundle.dev";
pub const API_VERSION: &str = "manifestbundle.dev/v1alpha1";
pub const KIND: &str = "ManifestBundle";
pub const PLURAL: &str = "manifestbundles";
pub const CRD_NAME: &str = "manifestbundles.manifestbundle.dev";
/// The operator's name as a program, a field manager, a source of events and a Lease.
pub const OPERATOR: &str = "bundle-operator";
