//! Turns what the engine knows into a status, and writes it.

mod conditions;
mod entries;
mod headline;
mod history;
mod notices;
mod pace;
mod progress;
mod render;
mod size;
mod spec_patch;
mod warnings;
mod writer;

pub use entries::said_by_objects_masked_before;
pub use pace::{Activity, Pace};
pub use progress::Progress;
pub use render::render;
pub use size::check_fit;
pub use spec_patch::SpecPatch;
pub use writer::StatusWriter;
