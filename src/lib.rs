//! An operator that converges any pile of Kubernetes manifests in one go.
//!
//! The product is the two binaries and the `ManifestBundle` resource. This library exports only their entry points.

mod api;
mod cli;
mod cluster;
mod converge;
mod digest;
mod engine;
mod failure;
#[cfg(any(test, feature = "fuzzing"))]
#[doc(hidden)]
pub mod fuzzing;
mod json;
mod manifest;
mod operator;
mod plan;
mod readiness;
mod redact;
mod request;
#[cfg(test)]
mod simulation;
mod text;

pub use cli::run_cli;
pub use operator::run_operator;
