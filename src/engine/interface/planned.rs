//! A handle on one object of a plan.

use std::sync::Arc;

use crate::{
    manifest::ObjectId,
    plan::{Node, Plan},
};

#[derive(Clone, Debug)]
pub struct PlannedObject {
    plan: Arc<Plan>,
    position: usize,
}

impl PlannedObject {
    pub fn all_of(plan: &Arc<Plan>) -> impl Iterator<Item = Self> {
        (0..plan.nodes.len()).map(|position| Self { plan: plan.clone(), position })
    }

    pub fn node(&self) -> &Node {
        &self.plan.nodes[self.position]
    }

    /// Whether its plan applies that object too, and does not just skip it.
    pub fn is_applied_with(&self, other: &ObjectId) -> bool {
        self.plan.node(other).is_some()
    }

    /// If it is a hook that is to be deleted once it has run: an object that still needs it then.
    pub fn needed_by(&self) -> Option<&ObjectId> {
        self.plan.needed.get(&self.node().id)
    }
}
