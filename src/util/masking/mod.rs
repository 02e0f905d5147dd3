//! Finds secret values in text, and is the only place that can make the type of text that may leave the process.

mod holes;
mod masked;
mod names;
mod readings;
mod secret_set;
#[cfg(test)]
mod tests;

pub use holes::fillings;
pub use masked::{MASK, Masked, Public};
pub use names::PublicNames;
pub use secret_set::{DISTINCTIVE_BYTES, SecretSet, SecretSetBuilder, significant_bytes};
