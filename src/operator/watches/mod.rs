//! The watches that bundles share.

mod kinds;
mod named;
mod task;
mod topic_data;
mod topics;

pub use kinds::KindWatches;
pub use topics::TopicWatches;
