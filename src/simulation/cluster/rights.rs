//! What RBAC allows the one ServiceAccount that a bundle acts as.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::{manifest::ObjectId, protocol::request::Actor};

/// The bundle that acts as the ServiceAccount.
pub const TENANT: &str = "tenant";

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Access {
    None,
    Read,
    Write,
}

/// The account's access to each kind, and since when it has been that. It may write a kind that is not listed.
#[derive(Debug, Default)]
pub struct Rights(BTreeMap<Box<str>, (Access, Timestamp)>);

impl Rights {
    pub fn set(&mut self, kind: &str, access: Access, now: Timestamp) {
        self.0.insert(kind.into(), (access, now));
    }

    pub fn grant_all(&mut self, now: Timestamp) {
        for given in self.0.values_mut().filter(|(access, _)| *access != Access::Write) {
            *given = (Access::Write, now);
        }
    }

    pub fn allow(&self, actor: &Actor, needed: Access, id: &ObjectId) -> bool {
        *actor == Actor::Itself || self.0.get(&id.kind).is_none_or(|(access, _)| *access >= needed)
    }

    /// Whether the bundle has had this access to the object without a break.
    pub fn has_had(&self, bundle: &str, needed: Access, id: &ObjectId, time: Timestamp) -> bool {
        bundle != TENANT || self.0.get(&id.kind).is_none_or(|(access, since)| *access >= needed && *since < time)
    }
}
