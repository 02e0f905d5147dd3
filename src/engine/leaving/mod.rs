//! The objects that have left the bundle, and when each is removed. Whether it is then deleted is up to
//! `actions::delete_guards`.

pub mod delete_hooks;
pub mod limit;
pub mod object;
pub mod order;
pub mod orphan_marker;
mod out_of_turn;
pub mod own_rights;
pub mod owners;
mod question;
pub mod removals;
mod rollouts;
pub mod step;
mod successors;
pub mod survey;
pub mod teardown;
#[cfg(test)]
mod tests;
mod webhooks;
