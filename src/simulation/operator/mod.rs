//! Gives the operator's real fleet, passes and actions a simulated clock, network and watches.

mod host;
mod process;
mod surroundings;
mod watch;
mod watches;

pub use process::Process;
pub use watch::Refusals;
