//! Everyone who acts on the cluster, apart from the operator and the controllers.

pub mod accidents;
pub mod admin;
pub mod authors;
mod content;
pub mod life_cycle;
mod revision;
pub mod writing;
