//! All that the engine does about Jobs and hooks. `run` is about one of them, and `hooks` about their phases.

pub mod hooks;
pub mod run;
pub mod start;
pub mod tidying;
