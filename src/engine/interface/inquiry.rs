//! What the engine asks about a bundle's leaving objects as a whole, before it removes any.

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

use jiff::Timestamp;

use super::{planned::PlannedObject, removal::Removal};
use crate::{
    manifest::{Gvk, ObjectId},
    plan::Plan,
    protocol::failure::Failure,
};

/// An object of the inventory.
pub type Listed = (ObjectId, Gvk);

/// Each is answered with the `Answer` of the same name.
#[derive(Debug)]
pub enum Inquiry {
    /// What do the outdated pods of the plan's workloads refer to, in these namespaces?
    InUse { plan: Arc<Plan>, namespaces: BTreeSet<String>, now: Timestamp },
    /// Which of these leaving objects serve, and can do so beside the new workloads?
    Working { leaving: Vec<Listed>, successors: Vec<PlannedObject> },
    /// Which of these is another bundle going to have?
    LeftToOthers(Vec<Listed>),
    /// Which is the first of each list that the guards would let go?
    WouldDeleteAny(Vec<Vec<Removal>>),
    /// Which of these may the bundle delete at present?
    MayDelete(Vec<Listed>),
    /// Which webhooks are served by these Services?
    Webhooks(Vec<Listed>),
}

#[derive(Debug)]
pub enum Answer {
    InUse(Result<HashSet<ObjectId>, Failure>),
    Working(Result<Working, Failure>),
    LeftToOthers(Result<HashSet<ObjectId>, Failure>),
    WouldDeleteAny(Result<HashSet<ObjectId>, Failure>),
    MayDelete(Result<HashSet<ObjectId>, Failure>),
    Webhooks(Result<Vec<Registered>, Failure>),
}

#[derive(Debug, Default)]
pub struct Working {
    /// One that serves, and can go on doing so.
    pub serving: Option<ObjectId>,
    /// Those that have something without which a new workload cannot start.
    pub in_the_way: HashSet<ObjectId>,
}

/// A webhook configuration whose backend is about to go.
#[derive(Debug)]
pub struct Registered {
    pub configuration: ObjectId,
    pub webhooks: Vec<String>,
    pub service: ObjectId,
    pub owner_uids: Vec<Box<str>>,
}

impl Registered {
    pub fn warning(&self) -> String {
        let Self { configuration, service, .. } = self;
        let command = shlex::try_join(["kubectl", "delete", &configuration.to_argument()]).unwrap_or_default();
        format!(
            "{configuration} is not in the bundle, and calls {service}, which goes; if it is left behind, run: {command}"
        )
    }
}
