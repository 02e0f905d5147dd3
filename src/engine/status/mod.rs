//! Turns what the engine knows into a status.

mod conditions;
mod entries;
mod headline;
mod history;
mod render;
mod size;
mod view;
mod warnings;

pub use entries::said_by_objects_masked_before;
pub use render::render;
pub use size::check_fit;
pub use view::View;
