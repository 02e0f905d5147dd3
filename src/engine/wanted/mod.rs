//! The objects of the plan: what is known of each, and when it is read or applied.

pub mod awaited;
mod conflict;
mod drift;
pub mod gates;
mod named_watch;
mod nested;
pub mod object;
mod observed;
pub mod related;
mod replanning;
mod settling;
pub mod step;
#[cfg(test)]
mod tests;
mod upgrade;
