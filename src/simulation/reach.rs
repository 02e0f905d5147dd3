//! Counts what the seeds get to, since an invariant proves nothing about a path that no seed takes.

use std::collections::BTreeMap;

use super::scenario::HookEvent;
use crate::{actions::GUARDS, api::Reason};

/// Something that has to happen in at least one of CI's seeds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Goal {
    /// The delete guard at this position has stopped a delete.
    Guard(usize),
    Delete(Occasion),
    HookRun(HookEvent),
    /// A stored status has given this reason.
    Reason(Reason),
    ReadyAfterRollback,
    FileBecameEmpty,
    /// A bundle that lacks a value has got an entry for an object that it has not applied.
    ClaimWithoutAValue,
    Eviction,
    Waking,
    HeldByLimit,
    HeldForASuccessor,
    DeleteHooksUnknown,
    /// A post hook that had failed has run again, and nobody had asked for that.
    SecondTry,
    /// What a hook of an upgrade needs has waited for it.
    NeedStayedBehind,
    /// An object has been deleted after one that depended on it, and had left with it.
    DeletedInOrder,
    /// A bundle has said that it is held, of an edit that the model knows to be refused.
    HeldByPreflight,
    DryRunDoubted,
    /// A refusal has stood while the right to repeat its dry run was missing.
    RefusedAndUnchecked,
    /// A bundle has orphaned an object that it shared with one that was being deleted.
    OrphanedWhileShared,
    HeldUpgradeTakenBack,
    CountGivenUp,
    ClaimGrown,
    VersionsMigrated,
    StuckPodDeleted,
    ValueFollowed,
    PasswordGenerated,
    PasswordLost,
    PatchUndone,
}

/// Why the operator has deleted an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Occasion {
    Prune,
    /// An outdated pod or an object that is not applied would have held it.
    RequestedPrune,
    Teardown,
    /// The operator has deleted the bundle's own rights in its place.
    OwnRights,
    Recreate,
    Rerun,
    HookReplaced,
    HookSucceeded,
    HookFailed,
}

pub const REASONS: [Reason; 12] = {
    use Reason::*;
    [
        Drifted,
        GrowingClaims,
        Hook,
        Immutable,
        Lost,
        Override,
        Paused,
        Preflight,
        PruneHeld,
        Suspended,
        WaitingForMemory,
        WaitingForObject,
    ]
};

/// How many seeds have reached each goal.
#[derive(Debug)]
pub struct Reach(BTreeMap<Goal, usize>);

impl Reach {
    pub fn of(reached: impl Iterator<Item = Goal>) -> Self {
        use Occasion::*;
        let occasions =
            [Prune, RequestedPrune, Teardown, OwnRights, Recreate, Rerun, HookReplaced, HookSucceeded, HookFailed];
        let goals = (0..GUARDS)
            .map(Goal::Guard)
            .chain(occasions.map(Goal::Delete))
            .chain(HookEvent::ALL.map(Goal::HookRun))
            .chain(REASONS.map(Goal::Reason))
            .chain([Goal::ReadyAfterRollback, Goal::FileBecameEmpty, Goal::ClaimWithoutAValue, Goal::Eviction])
            .chain([
                Goal::Waking,
                Goal::HeldByLimit,
                Goal::HeldForASuccessor,
                Goal::DeleteHooksUnknown,
                Goal::DeletedInOrder,
                Goal::SecondTry,
                Goal::NeedStayedBehind,
                Goal::HeldByPreflight,
                Goal::DryRunDoubted,
                Goal::RefusedAndUnchecked,
                Goal::CountGivenUp,
                Goal::OrphanedWhileShared,
                Goal::ClaimGrown,
                Goal::VersionsMigrated,
                Goal::StuckPodDeleted,
                Goal::ValueFollowed,
                Goal::PasswordGenerated,
                Goal::PasswordLost,
                Goal::PatchUndone,
            ]);
        let mut counts: BTreeMap<_, _> = goals.map(|goal| (goal, 0)).collect();
        for goal in reached {
            *counts.entry(goal).or_default() += 1;
        }
        Self(counts)
    }

    pub fn missed(&self) -> Vec<Goal> {
        self.0.iter().filter(|(_, count)| **count == 0).map(|(goal, _)| *goal).collect()
    }

    pub fn table(&self) -> String {
        self.0.iter().map(|(goal, count)| format!("{count:6} {goal:?}\n")).collect()
    }
}
