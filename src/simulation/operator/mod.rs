//! Stands in for `src/operator`, around the real engine and actions.

mod host;
mod memory;
mod process;
mod watch;
mod watches;

pub use process::Process;
pub use watch::Refusals;
