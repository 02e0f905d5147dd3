//! Finds out what the operator would do, by running its own code against a `Host` that changes nothing.

mod comparison;
mod finding;
mod host;
mod interpreter;
mod live_secrets;
mod offline;
mod other_bundles;
mod removed;
mod run;

pub use comparison::compare;
pub use finding::{Effect, Finding};
pub use host::DryRunHost;
pub use live_secrets::LiveSecrets;
pub use run::DryRun;
