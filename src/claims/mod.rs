//! Which bundle lists which object.
//!
//! A claim is an entry in a stored status, so the index follows from the bundles as the API server has them. An engine
//! only adds its newest plan and whether its status is behind, and never reads the index. Actions read it, just before
//! they force a field or delete an object.

mod identity;
mod index;
#[cfg(test)]
mod index_tests;
mod stored;

pub use identity::Identity;
pub use index::{ClaimIndex, Claimant, Standing};
pub use stored::{Claims, Stance};
