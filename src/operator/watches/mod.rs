//! The watches that bundles share.

mod kinds;
mod named;
mod topic_data;
mod topic_table;
mod topics;

pub use kinds::KindWatches;
pub use topics::TopicWatches;
