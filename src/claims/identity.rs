//! Who a bundle is to the API server.

use crate::{
    api::{BundleKey, ManifestBundle, marks},
    manifest::ObjectId,
    protocol::request::Actor,
    util::digest::Hash,
};

/// The field manager that a bundle writes under, and the account that it acts as.
#[derive(Clone, Debug, PartialEq)]
pub struct Identity {
    pub key: BundleKey,
    pub manager: String,
    /// A `LiveObject` names managers by their hash, to stay small.
    pub manager_hash: Hash,
    pub actor: Actor,
}

impl Identity {
    pub fn of(bundle: &ManifestBundle, in_trusted_namespace: bool) -> Self {
        let key = bundle.key();
        let actor = match bundle.spec.service_account_name.as_deref() {
            None if in_trusted_namespace => Actor::Itself,
            account => Actor::User(format!("system:serviceaccount:{}:{}", key.namespace, account.unwrap_or("default"))),
        };
        let manager = marks::field_manager(&key);
        Self { key, manager_hash: Hash::of(&[manager.as_bytes()]), manager, actor }
    }

    /// The ServiceAccount that it acts as, unless it acts as the operator.
    pub fn account(&self) -> Option<ObjectId> {
        let Actor::User(user) = &self.actor else { return None };
        Some(ObjectId::new("", "ServiceAccount", &self.key.namespace, user.rsplit(':').next()?))
    }
}
