//! The objects that have left the bundle, and when each is removed. Whether it is then deleted is up to
//! `actions::delete_guards`.

pub mod object;
pub mod order;
pub mod orphan_marker;
pub mod owners;
pub mod rollouts;
pub mod step;
pub mod teardown;
#[cfg(test)]
mod tests;
