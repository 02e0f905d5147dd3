//! Sums a bundle up in one reason and one message, which name the root cause.

use super::{
    entries::{Row, SUSPENDED_MESSAGE},
    view::View,
};
use crate::{
    api::{READY, Reason, State},
    manifest::ObjectId,
    util::masking::Masked,
};

/// What the bundle's conditions say.
#[derive(Debug, PartialEq)]
pub struct Headline {
    pub health: Health,
    pub reason: Masked,
    pub message: Masked,
}

/// Decides which of the three conditions are True.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Health {
    Ready,
    Progressing,
    /// It is not Ready, and on purpose nothing is being done about that.
    Idle,
    /// It needs a person.
    Stalled,
}

/// How well an unready entry explains why the bundle is not Ready. The best comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Failed,
    CannotBeApplied,
    Progressing,
    BeingApplied,
    CannotBeRemoved,
    BeingRemoved,
    LeftAlone,
    ApplyWaitsForOthers,
    RemovalWaitsForOthers,
}

impl Rank {
    pub fn of(row: &Row) -> Self {
        match (row.entry.state, row.reason) {
            (State::Failed, _) => Self::Failed,
            (_, Some(Reason::Drifted | Reason::Paused)) => Self::LeftAlone,
            (State::Pending, Some(Reason::WaitingForDependency)) => Self::ApplyWaitsForOthers,
            (State::Pending, Some(Reason::Applying) | None) => Self::BeingApplied,
            (State::Pending, _) => Self::CannotBeApplied,
            (State::Progressing, _) => Self::Progressing,
            (_, Some(Reason::Removing | Reason::AwaitingHandover)) => Self::BeingRemoved,
            (_, Some(Reason::PruneHeld | Reason::WaitingForDependency)) => Self::RemovalWaitsForOthers,
            _ => Self::CannotBeRemoved,
        }
    }
}

impl Headline {
    pub fn of(view: &View, rows: &[Row]) -> Self {
        let is_deleting = view.context.bundle.is_deleting();
        let is_suspended = view.context.bundle.spec().suspend && !is_deleting;
        let suspended = || match view.context.bundle.resource().suspend_reason() {
            Some(why) => Masked::format("{}: {}", &[&SUSPENDED_MESSAGE, &view.context.mask(why)]),
            None => SUSPENDED_MESSAGE.into(),
        };
        let unmet = if is_suspended { None } else { view.dependencies.block() };
        if let Some(block) = view.content.block().or(unmet)
            && !is_deleting
        {
            Self::new(
                if block.is_stalled { Health::Stalled } else { Health::Progressing },
                block.reason,
                view.context.mask(&block.message),
            )
        } else if let Some(why) = view.teardown.reason_to_wait() {
            Self::new(Health::Progressing, Reason::WaitingForDependency, view.context.mask(why))
        } else if view.is_ready() {
            let count = view.ledger.wanted().len();
            let objects = if count == 1 { "object is" } else { "objects are" };
            let note = if is_suspended { Masked::format("; {}", &[&suspended()]) } else { Masked::default() };
            Self::new(Health::Ready, READY, Masked::format("{} {} ready{}", &[&count, &objects, &note]))
        } else if is_suspended {
            Self::new(Health::Idle, Reason::Suspended, suspended())
        } else {
            Self::of_root_cause(rows).unwrap_or_else(|| Self::new(Health::Progressing, Reason::Removing, ""))
        }
    }

    fn new(health: Health, reason: impl Into<Masked>, message: impl Into<Masked>) -> Self {
        Self { health, reason: reason.into(), message: message.into() }
    }

    fn of_root_cause(rows: &[Row]) -> Option<Self> {
        let unready = rows.iter().filter(|row| !row.entry.state.is_done());
        let root = unready.clone().min_by_key(|row| Rank::of(row))?;
        let id = ObjectId::from(&root.entry);
        let rank = Rank::of(root);
        let reason = root.entry.reason.clone().unwrap_or(root.entry.state.as_str().into());
        let cause = root.entry.message.clone().unwrap_or_else(|| reason.to_lowercase());
        let mut message = match unready.filter(|row| Rank::of(row) == rank).count() - 1 {
            0 => Masked::format("{}: {}", &[&id, &cause]),
            more => Masked::format("{} (and {} more): {}", &[&id, &more, &cause]),
        };
        let held = rows.iter().filter(|row| row.reason == Some(Reason::PruneHeld));
        let held: Vec<_> = held.map(|row| ObjectId::from(&row.entry)).collect();
        if !held.is_empty() && rank <= Rank::CannotBeApplied {
            let words = "{}; pruning of {} is held until then, or until the prune-at annotation changes";
            message = Masked::format(words, &[&message, &Masked::some_of(&held, 3)]);
        }
        let health = match (root.entry.state, root.reason) {
            (State::Failed, _) | (_, Some(Reason::Forbidden | Reason::Rejected)) => Health::Stalled,
            (_, Some(Reason::Suspended | Reason::Drifted | Reason::Paused)) => Health::Idle,
            _ => Health::Progressing,
        };
        Some(Self::new(health, reason, message))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::Entry;

    #[test]
    fn the_entry_nearest_to_the_root_cause_is_named() {
        let waiting = (State::Pending, Reason::WaitingForDependency);
        let (starting, rejected) = ((State::Progressing, Reason::Unchecked), (State::Failed, Reason::Rejected));
        let (deferred, forbidden) = ((State::Deleting, Reason::PruneHeld), (State::Deleting, Reason::Forbidden));
        let cases: [(&[_], _, _); 8] = [
            (&[(State::Progressing, Reason::Suspended)], Health::Progressing, "ConfigMap 0: suspended"),
            (&[(State::Progressing, Reason::Forbidden)], Health::Progressing, "ConfigMap 0: forbidden"),
            (&[rejected, (State::Progressing, Reason::PruneHeld)], Health::Stalled, "ConfigMap 0: rejected"),
            (&[waiting, starting], Health::Progressing, "ConfigMap 1: unchecked"),
            (&[starting, starting, deferred], Health::Progressing, "ConfigMap 0 (and 1 more): unchecked"),
            (&[starting, rejected], Health::Stalled, "ConfigMap 1: rejected"),
            (&[waiting, forbidden], Health::Stalled, "ConfigMap 1: forbidden"),
            (
                &[rejected, deferred],
                Health::Stalled,
                "ConfigMap 0: rejected; pruning of ConfigMap 1 is held until then, or until the prune-at annotation changes",
            ),
        ];
        for (states, health, message) in cases {
            let entry = |(index, (state, reason)): (usize, &(State, Reason))| Entry {
                api_version: "v1".into(),
                kind: "ConfigMap".into(),
                name: index.to_string(),
                state: *state,
                reason: Some((*reason).into()),
                ..Entry::default()
            };
            let rows: Vec<_> = states.iter().enumerate().map(entry).map(Row::of_stored).collect();
            let headline = Headline::of_root_cause(&rows).unwrap();
            assert_eq!((headline.health, &*headline.message), (health, message));
        }
    }
}
