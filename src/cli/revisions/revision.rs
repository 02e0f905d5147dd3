//! What is known about one revision, and which one a rollback goes to.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    api::{ContentOutcome, HistoryEntry, ManifestBundle},
    content::inputs,
};

const MOST_KEPT: usize = 10;

/// This is stored as JSON, so its fields can never change.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Revision {
    pub number: u64,
    pub generation: i64,
    pub time: Option<Timestamp>,
    pub user: String,
    pub message: String,
    pub rollback_to: Option<u64>,
    pub outcome: Option<ContentOutcome>,
    pub spec_digest: String,
    /// What `status.history` calls its spec. Version 0.2.0 kept none.
    pub state: Option<String>,
    /// The hashes of its values and sources when it was last Ready.
    pub inputs: Option<Vec<String>>,
    /// How many Secrets hold it.
    pub parts: usize,
    /// Followed by the number of a part, this names its Secret.
    #[serde(skip)]
    pub name_prefix: String,
}

impl Revision {
    /// Looks it up in the bundle's history. With `is_live`, the bundle has this revision's spec.
    pub fn look_up(&mut self, bundle: &ManifestBundle, is_live: bool) {
        if is_live {
            self.state = Some(inputs::spec_digest(&bundle.spec));
        }
        let is_its = |entry: &&HistoryEntry| match (&entry.spec_digest, &self.state) {
            (Some(recorded), Some(own)) => recorded == own,
            _ => entry.ready_generation.unwrap_or(entry.generation) == self.generation,
        };
        let history = bundle.status.as_ref().map_or(&[][..], |status| &status.history);
        // An earlier revision may have had the same spec, and what came of that says nothing of this one.
        let in_force = history.iter().rposition(|entry| entry.generation < self.generation);
        let is_superseded = history.iter().any(|entry| entry.generation == self.generation);
        let first = in_force.map_or(0, |position| position + usize::from(is_superseded));
        let mut own = history[first..].iter().filter(is_its);
        let ready = own.clone().rfind(|entry| entry.ready_at.is_some());
        let last = own.next_back().map(|entry| entry.outcome);
        if let Some(entry) = ready.filter(|entry| entry.spec_digest.is_some()) {
            self.inputs = Some(entry.inputs.clone());
        }
        self.outcome = match last.or(self.outcome) {
            _ if ready.is_some() || self.was_ready() => Some(ContentOutcome::Ready),
            Some(ContentOutcome::Progressing) if !is_live => Some(ContentOutcome::Superseded),
            outcome => outcome,
        };
    }

    pub fn was_ready(&self) -> bool {
        self.outcome == Some(ContentOutcome::Ready)
    }
}

/// The newest one that was Ready, apart from what the bundle has now and from what has been rolled back before.
pub fn last_good<'a>(oldest_first: &'a [Revision], live_digest: &str) -> Option<&'a Revision> {
    let was_undone = |revision: &Revision| {
        oldest_first
            .iter()
            .any(|later| later.rollback_to.is_some_and(|to| to < revision.number && revision.number < later.number))
    };
    oldest_first.iter().rev().find(|it| it.was_ready() && it.spec_digest != live_digest && !was_undone(it))
}

/// The last ten. So that a run of failures leaves a way back, the last one that was Ready stays too.
pub fn worth_keeping(oldest_first: &[Revision]) -> Vec<&Revision> {
    let (old, recent) = oldest_first.split_at(oldest_first.len().saturating_sub(MOST_KEPT));
    let way_back = if recent.iter().any(Revision::was_ready) { None } else { old.iter().rfind(|it| it.was_ready()) };
    way_back.into_iter().chain(recent).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each word is a spec's letter, in upper case if it became Ready, and then the revision that it went back to.
    fn revisions(words: &str) -> Vec<Revision> {
        let revision = |(word, number): (&str, u64)| Revision {
            number,
            spec_digest: word[..1].to_lowercase(),
            outcome: word.starts_with(char::is_uppercase).then_some(ContentOutcome::Ready),
            rollback_to: word[1..].parse().ok(),
            ..Revision::default()
        };
        words.split(' ').zip(1..).map(revision).collect()
    }

    #[test]
    fn a_rollback_skips_what_failed_what_is_live_and_what_was_rolled_back() {
        let rows = [
            ("A B c", Some(2)),
            ("A b c", Some(1)),
            ("A B C", Some(2)),
            ("A B C B2", Some(1)),
            ("A b A1 c", Some(3)),
            ("a B", None),
        ];
        for (words, expected) in rows {
            let all = revisions(words);
            assert_eq!(last_good(&all, &all[all.len() - 1].spec_digest).map(|it| it.number), expected, "{words}");
        }
    }

    #[test]
    fn ten_are_kept_and_the_way_back() {
        let kept = |words| Vec::from_iter(worth_keeping(&revisions(words)).iter().map(|it| it.number));
        assert_eq!(kept("A B C d e f g h i j k l"), Vec::from_iter(3..=12));
        assert_eq!(kept("A B c d e f g h i j k l m"), Vec::from_iter([2].into_iter().chain(4..=13)));
    }
}
