//! Sources outside the cluster, as plain data: where they are, who may ask for them, and what their bytes hold.

mod allowed_hosts;
mod archive;
mod artifact;
mod credentials;
mod error;
mod source;

pub use allowed_hosts::{HostPattern, Reach, is_public, reach};
pub use credentials::Credentials;
pub use error::FetchError;
pub use source::{Blobs, Kind, MAX_FETCHED_BYTES, Remote};
