//! What the operator says about itself.

mod events;
mod health;
pub mod log;
mod metrics;

pub use events::EventRecorder;
pub use health::{Health, WARM_UP};
pub use metrics::{Metrics, Readings};
