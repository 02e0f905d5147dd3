//! The faults that the operator is known to have. This list may only shrink.
//!
//! To see one, take it out of `ALL`. The seeds that show it then fail.

use crate::simulation::{cluster::model::Model, reach::Goal};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum KnownFault {
    /// A skipped object is no claim, so another bundle that gives it up deletes it. So does a prune that was under way
    /// when the object came back as a hook that does not run.
    SkippedObjectIsNoClaim,
}

impl KnownFault {
    pub const ALL: [Self; 1] = [Self::SkippedObjectIsNoClaim];

    /// Call this only once the fault has happened, because it also counts it.
    pub fn is_excused(self, model: &Model) -> bool {
        model.reach(Goal::Fault(self));
        Self::ALL.contains(&self)
    }
}
