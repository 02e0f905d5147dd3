//! An operator that converges any pile of Kubernetes manifests in one go.
//!
//! The product is the two binaries and the `ManifestBundle` resource. This library exports only their entry points.

mod actions;
mod api;
mod claims;
mod cli;
mod cluster;
mod content;
mod engine;
mod fetch;
#[cfg(any(test, feature = "fuzzing"))]
#[doc(hidden)]
pub mod fuzzing;
#[cfg(test)]
mod imports_tests;
mod manifest;
mod migrate;
mod object;
mod operator;
mod plan;
mod protocol;
mod readiness;
mod remote;
#[cfg(test)]
mod simulation;
mod tailor;
mod util;
mod wait;

pub use cli::run_cli;
pub use operator::run_operator;
