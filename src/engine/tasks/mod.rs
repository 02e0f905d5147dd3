//! Work on single objects: when it may start, and when it is tried again.

pub mod dispatch;
pub mod failure;
pub mod retries;
pub mod task;
