//! Sums a bundle up in one reason and one message, which name the root cause.

use super::{entries::SUSPENDED_MESSAGE, view::View};
use crate::{
    api::{Entry, READY, State, reason},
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
    pub fn of(entry: &Entry) -> Self {
        match (entry.state, entry.reason.as_deref().unwrap_or_default()) {
            (State::Failed, _) => Self::Failed,
            _ if entry.is_left_alone() => Self::LeftAlone,
            (State::Pending, reason::WAITING_FOR_DEPENDENCY) => Self::ApplyWaitsForOthers,
            (State::Pending, reason::APPLYING | "") => Self::BeingApplied,
            (State::Pending, _) => Self::CannotBeApplied,
            (State::Progressing, _) => Self::Progressing,
            (_, reason::REMOVING | reason::AWAITING_HANDOVER) => Self::BeingRemoved,
            (_, reason::PRUNE_HELD | reason::WAITING_FOR_DEPENDENCY) => Self::RemovalWaitsForOthers,
            _ => Self::CannotBeRemoved,
        }
    }
}

impl Headline {
    pub fn of(view: &View, entries: &[Entry]) -> Self {
        let is_deleting = view.context.bundle.is_deleting();
        let is_suspended = view.context.bundle.spec().suspend && !is_deleting;
        let suspended = || match view.context.bundle.resource().suspend_reason() {
            Some(why) => Masked::format("{}: {}", &[&SUSPENDED_MESSAGE, &view.context.mask(why)]),
            None => SUSPENDED_MESSAGE.into(),
        };
        let block = view.content.block().or(view.dependencies.block().filter(|_| !is_suspended));
        if let Some(block) = block.filter(|_| !is_deleting) {
            Self::new(
                if block.is_stalled { Health::Stalled } else { Health::Progressing },
                block.reason,
                view.context.mask(&block.message),
            )
        } else if let Some(why) = view.teardown.reason_to_wait() {
            Self::new(Health::Progressing, reason::WAITING_FOR_DEPENDENCY, view.context.mask(why))
        } else if view.is_ready() {
            let count = view.inventory.wanted().len();
            let objects = if count == 1 { "object is" } else { "objects are" };
            let note = if is_suspended { Masked::format("; {}", &[&suspended()]) } else { Masked::default() };
            Self::new(Health::Ready, READY, Masked::format("{} {} ready{}", &[&count, &objects, &note]))
        } else if is_suspended {
            Self::new(Health::Idle, reason::SUSPENDED, suspended())
        } else {
            Self::of_root_cause(entries, |id| view.inventory.may_be_in_the_way(id))
                .unwrap_or_else(|| Self::new(Health::Progressing, reason::REMOVING, ""))
        }
    }

    fn new(health: Health, reason: impl Into<Masked>, message: impl Into<Masked>) -> Self {
        Self { health, reason: reason.into(), message: message.into() }
    }

    fn of_root_cause(entries: &[Entry], may_be_in_the_way: impl Fn(&ObjectId) -> bool) -> Option<Self> {
        let unready = entries.iter().filter(|entry| !entry.state.is_done());
        let root = unready.clone().min_by_key(|entry| Rank::of(entry))?;
        let (id, rank) = (ObjectId::from(root), Rank::of(root));
        let reason = root.reason.clone().unwrap_or(root.state.as_str().into());
        let cause = root.message.clone().unwrap_or_else(|| reason.to_lowercase());
        let mut message = match unready.filter(|entry| Rank::of(entry) == rank).count() - 1 {
            0 => Masked::format("{}: {}", &[&id, &cause]),
            more => Masked::format("{} (and {} more): {}", &[&id, &more, &cause]),
        };
        let deferred: Vec<_> = entries.iter().filter(|it| it.operators_reason() == Some(reason::PRUNE_HELD)).collect();
        if !deferred.is_empty() && rank <= Rank::CannotBeApplied {
            let ids: Vec<_> = deferred.into_iter().map(ObjectId::from).collect();
            let annotation = if ids.iter().all(may_be_in_the_way) { "prune-at or reconcile-at" } else { "prune-at" };
            let names = Masked::some_of(&ids, 3);
            let words = "{}; pruning of {} is held until then, or until the {} annotation changes";
            message = Masked::format(words, &[&message, &names, &annotation]);
        }
        let health = match (root.state, root.operators_reason()) {
            (State::Failed, _) | (_, Some(reason::FORBIDDEN | reason::REJECTED)) => Health::Stalled,
            (_, Some(reason::SUSPENDED | reason::DRIFTED | reason::PAUSED)) => Health::Idle,
            _ => Health::Progressing,
        };
        Some(Self::new(health, reason, message))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_entry_nearest_to_the_root_cause_is_named() {
        let waiting = (State::Pending, reason::WAITING_FOR_DEPENDENCY);
        let (starting, rejected) = ((State::Progressing, "Starting"), (State::Failed, reason::REJECTED));
        let (deferred, forbidden) = ((State::Deleting, reason::PRUNE_HELD), (State::Deleting, reason::FORBIDDEN));
        let cases: [(&[_], _, _); 8] = [
            (&[(State::Progressing, reason::SUSPENDED)], Health::Progressing, "ConfigMap 0: suspended"),
            (&[(State::Progressing, reason::FORBIDDEN)], Health::Progressing, "ConfigMap 0: forbidden"),
            (&[rejected, (State::Progressing, reason::PRUNE_HELD)], Health::Stalled, "ConfigMap 0: rejected"),
            (&[waiting, starting], Health::Progressing, "ConfigMap 1: starting"),
            (&[starting, starting, deferred], Health::Progressing, "ConfigMap 0 (and 1 more): starting"),
            (&[starting, rejected], Health::Stalled, "ConfigMap 1: rejected"),
            (&[waiting, forbidden], Health::Stalled, "ConfigMap 1: forbidden"),
            (
                &[rejected, deferred],
                Health::Stalled,
                "ConfigMap 0: rejected; pruning of ConfigMap 1 is held until then, or until the prune-at annotation changes",
            ),
        ];
        for (states, health, message) in cases {
            let entry = |(index, (state, reason)): (usize, &(State, &'static str))| Entry {
                api_version: "v1".into(),
                kind: "ConfigMap".into(),
                name: index.to_string(),
                state: *state,
                reason: Some((*reason).into()),
                ..Entry::default()
            };
            let headline =
                Headline::of_root_cause(&states.iter().enumerate().map(entry).collect::<Vec<_>>(), |_| false).unwrap();
            assert_eq!((headline.health, &*headline.message), (health, message));
        }
    }
}
