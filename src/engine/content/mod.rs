//! Keeps the plan in step with the spec and its sources.

mod download;
mod last;
mod loader;
mod unwatched_sources;

pub use last::LastContent;
pub use loader::ContentLoader;
