//! Runs a pass for each bundle that has events or a timer due.

mod bundle;
mod bundle_watcher;
mod controller;
mod host;
mod memory;
mod pass;
mod shared;
mod supervisor;
mod turns;

pub use controller::run;
#[cfg(test)]
pub use memory::{Consequences, MemoryBudget};
pub use shared::Shared;
