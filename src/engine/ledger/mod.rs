//! Every object that the content names or that has yet to be removed, and what status stores of each.

pub mod objects;
pub mod record;
mod seen;
pub mod tracked;
mod write_ahead;
