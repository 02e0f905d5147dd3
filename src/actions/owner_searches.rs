//! The searches for the owners of volume claims that are under way, or have just ended.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, atomic::AtomicU64},
};

use parking_lot::Mutex;

use crate::protocol::failure::Failure;

/// Lets deletes that run together share one search for the owners of volume claims.
///
/// An answer serves only those who asked before its search began, so it is never older than the question.
#[derive(Default)]
pub struct OwnerSearches {
    pub(super) begun: AtomicU64,
    /// The last search in each namespace. The empty name stands for all of them.
    pub(super) latest: Mutex<HashMap<Box<str>, Arc<LastSearch>>>,
}

/// It is locked while a search is under way.
type LastSearch = futures::lock::Mutex<Option<Search>>;

pub(super) struct Search {
    pub(super) number: u64,
    pub(super) owners: Result<Owners, Failure>,
}

/// All that a claim in the namespace would be deleted with.
#[derive(Default)]
pub(super) struct Owners {
    pub(super) uids: HashSet<String>,
    /// One of them cannot be read, so its own owners are missing.
    pub(super) are_incomplete: bool,
}
