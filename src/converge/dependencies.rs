//! `spec.dependsOn`, read as the bundle's own identity.

use std::collections::{BTreeMap, VecDeque};

use super::{Host, Worker};
use crate::{
    api::{BundleKey, READY, reason},
    engine::{Hold, Snapshot},
};

/// How far to look for a cycle.
const MAX_CONSULTED: usize = 200;

impl<H: Host> Worker<'_, H> {
    /// Also returns the bundles whose changes could alter the answer.
    pub(super) async fn check_dependencies(&self, direct: &[BundleKey]) -> (Option<Hold>, Vec<BundleKey>) {
        let own = &self.identity.key;
        let mut reached_from = BTreeMap::new();
        let mut queue: VecDeque<_> = direct.iter().map(|key| (key.clone(), own.clone())).collect();
        let mut hold = None;
        while let Some((key, from)) = queue.pop_front() {
            if key == *own {
                hold = Some(cycle(own, &from, &reached_from));
                break;
            }
            let is_direct = from == *own;
            if reached_from.contains_key(&key) || (!is_direct && reached_from.len() >= MAX_CONSULTED) {
                continue;
            }
            reached_from.insert(key.clone(), from);
            let found = self.get_bundle(&self.identity.actor, &key).await;
            if let Ok(Some(Snapshot { bundle, .. })) = &found {
                queue.extend(bundle.dependencies().into_iter().map(|next| (next, key.clone())));
            }
            if is_direct && hold.is_none() {
                hold = found.map_or_else(
                    |failure| Some(Hold::unreadable(format!("bundle {key}"), &failure)),
                    |it| unready(&key, it),
                );
            }
        }
        (hold, reached_from.into_keys().collect())
    }
}

fn unready(key: &BundleKey, found: Option<Snapshot>) -> Option<Hold> {
    let state = match found {
        None => "does not exist",
        Some(Snapshot { bundle, .. }) if bundle.is_deleting() => "is being deleted",
        Some(Snapshot { bundle, status, .. })
            if status.observed_generation == bundle.generation() && status.is(READY) =>
        {
            return None;
        }
        Some(_) => "is not Ready",
    };
    Some(Hold::waiting(reason::WAITING_FOR_DEPENDENCY, format!("bundle {key} {state}")))
}

fn cycle(own: &BundleKey, last: &BundleKey, reached_from: &BTreeMap<BundleKey, BundleKey>) -> Hold {
    let mut path: Vec<_> =
        std::iter::successors(Some(last), |key| reached_from.get(*key)).map(ToString::to_string).collect();
    path.reverse();
    let message = format!("these bundles wait for each other: {} -> {own}", path.join(" -> "));
    Hold { stalled: true, ..Hold::waiting(reason::DEPENDENCY_CYCLE, message) }
}
