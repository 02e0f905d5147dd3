//! Keeps `status.history`, within the writes that the rest of status causes.

use jiff::Timestamp;

use crate::{
    api::{BundleStatus, ContentOutcome, HistoryEntry, READY},
    plan::Inputs,
};

const MAX_ENTRIES: usize = 5;

/// The last change to the spec.
#[derive(Clone, Copy)]
pub struct SpecChange<'a> {
    pub manager: Option<&'a str>,
    /// It is a rollback that has no entry yet. It gets one even if its content is the same.
    pub is_new_rollback: bool,
    pub inputs: &'a Inputs,
}

/// The stored history with what `status` says, the oldest first.
pub fn history(stored: &BundleStatus, status: &BundleStatus, change: SpecChange, now: Timestamp) -> Vec<HistoryEntry> {
    let mut entries = stored.history.clone();
    let digest = match &status.content {
        _ if status.is_invalid() => None,
        Some(content) if status.observed_revision.is_some() => Some(content.digest.clone()),
        // Content that is unavailable may turn out to be any.
        _ => return entries,
    };
    let generation = status.observed_generation;
    // Content from before there was a history has been Ready since some earlier time.
    let time = match status.condition(READY) {
        Some(ready) if entries.is_empty() && status.is(READY) => ready.last_transition_time,
        _ => now,
    };
    let spec_digest = digest.as_ref().map(|_| change.inputs.spec_digest.clone());
    // Version 0.2.0 recorded no settings, so its entry counts only for the generation that it is known to be about.
    let is_same_spec = |last: &HistoryEntry| match last.spec_digest {
        Some(_) => last.spec_digest == spec_digest,
        None => last.ready_generation.unwrap_or(last.generation) == generation,
    };
    let is_new = |last: &HistoryEntry| match digest {
        Some(_) => last.digest != digest || !is_same_spec(last) || change.is_new_rollback,
        None => last.digest.is_some() || last.generation != generation,
    };
    if entries.last().is_none_or(is_new) {
        let was_usable = stored.is_about(generation) && stored.observed_revision.is_some();
        let is_new_spec = entries.last().is_none_or(|last| last.generation != generation && !was_usable);
        if let Some(last) = entries.last_mut().filter(|last| last.outcome == ContentOutcome::Progressing) {
            last.outcome = ContentOutcome::Superseded;
        }
        entries.push(HistoryEntry {
            generation,
            digest,
            spec_digest: None,
            inputs: Vec::new(),
            manager: if is_new_spec { change.manager.map(String::from) } else { None },
            started_at: time,
            ready_at: None,
            ready_generation: None,
            outcome: ContentOutcome::Progressing,
        });
        if entries.len() > MAX_ENTRIES {
            // A run of failures must leave a way back.
            let is_the_way_back = entries.iter().rposition(|entry| entry.ready_at.is_some()) == Some(0);
            entries.remove(usize::from(is_the_way_back));
        }
    }
    if let Some(last) = entries.last_mut() {
        last.spec_digest = spec_digest;
        if status.is(READY) {
            last.inputs.clone_from(&change.inputs.hashes);
        }
    }
    if let Some(last) = entries.last_mut().filter(|last| last.ready_at.is_none()) {
        last.outcome = ContentOutcome::of(status);
        last.ready_at = status.is(READY).then_some(time);
        last.ready_generation = last.ready_at.and(Some(generation));
    }
    entries.shrink_to_fit();
    entries
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{api::STALLED, engine::testing::at};

    /// Each step is a generation, a digest and the state that status gives.
    fn after(steps: &str) -> String {
        let mut stored = BundleStatus::default();
        for step in steps.split(", ") {
            let [generation, digest, state] = step.split(' ').collect::<Vec<_>>()[..] else { panic!("{step}") };
            let condition = |kind, is_true| {
                let status = if is_true { "True" } else { "False" };
                json!({"type": kind, "status": status, "reason": state, "message": "", "observedGeneration": 1, "lastTransitionTime": at(0)})
            };
            let status = json!({
                "observedGeneration": generation.parse::<i64>().unwrap(),
                "observedRevision": (digest != "-").then_some(generation),
                "content": {"number": 1, "digest": digest, "appliedAs": "Install"},
                "conditions": [condition(READY, state == READY), condition(STALLED, [STALLED, "TooLarge"].contains(&state))],
            });
            let status = serde_json::from_value(status).unwrap();
            let change = SpecChange {
                manager: Some("helm"),
                is_new_rollback: state == "RolledBack",
                inputs: &Inputs::default(),
            };
            stored = BundleStatus { history: history(&stored, &status, change, at(0)), ..status };
        }
        let describe =
            |it: &HistoryEntry| format!("{} {:?} {}", it.generation, it.outcome, it.manager.as_deref().unwrap_or("-"));
        stored.history.iter().map(describe).collect::<Vec<_>>().join(", ")
    }

    #[test]
    fn each_content_has_one_entry_with_the_best_that_came_of_it() {
        let rows = [
            ("1 a Applying, 1 a Ready, 2 a Stalled", "1 Ready helm"),
            ("1 a Applying, 2 b Stalled, 3 a Applying", "1 Superseded helm, 2 Stalled helm, 3 Progressing helm"),
            ("1 a Ready, 1 b Ready", "1 Ready helm, 1 Ready -"),
            ("1 a Ready, 2 a Ready, 2 b Ready", "1 Ready helm, 2 Ready -"),
            ("1 a Ready, 2 a RolledBack", "1 Ready helm, 2 Progressing helm"),
            ("1 a Ready, 2 - SourceUnavailable, 2 a Ready", "1 Ready helm"),
            ("1 - TooLarge, 1 - TooLarge, 2 - TooLarge", "1 Invalid helm, 2 Invalid helm"),
            ("1 a Ready, 1 b Ready, 1 c Ready, 1 d Ready, 1 e Ready, 1 f Ready", &["1 Ready -"; 5].join(", ")),
        ];
        for (steps, expected) in rows {
            assert_eq!(after(steps), expected, "{steps}");
        }
    }
}
