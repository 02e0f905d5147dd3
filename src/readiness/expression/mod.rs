//! CEL expressions over an object's top-level fields.
//!
//! Tenants write them, and the `cel` crate sets no limit on their cost. So `limits` refuses what could run long, and
//! `metering` makes the rest pay for their work from a budget.

mod compile;
mod evaluator;
mod limits;
mod metering;
mod patterns;
#[cfg(test)]
mod tests;

pub use evaluator::{Evaluation, Evaluator, Expression};
