//! An operator that converges any pile of Kubernetes manifests in one go.
//!
//! The product is the two binaries and the `ManifestBundle` resource. This library exports only their entry points.
#![allow(dead_code, unused_imports)]

mod api;
mod cli;
mod digest;
mod failure;
mod json;
mod manifest;
mod plan;
mod readiness;
mod redact;
mod text;

pub use cli::run_cli;
