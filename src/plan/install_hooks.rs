//! A hook that is only for an install runs once. It stays due, whatever content comes, until it has succeeded.

use std::collections::BTreeMap;

use super::{
    facts::{Facts, Progress},
    hook::{Hook, runs},
    node::{Node, Outlined},
    releases,
};
use crate::{
    api::{AppliedAs, ContentRecord},
    manifest::{HookEvents, ObjectId},
};

/// The length of the hash at the end of a generated name.
pub const SUFFIX_BYTES: usize = 6;

pub fn is_install_hook(events: HookEvents) -> bool {
    events.is_for(AppliedAs::Install) && !events.is_for(AppliedAs::Upgrade)
}

/// Chooses the install hooks of new content.
pub fn choose(all: &[Outlined], content: &ContentRecord, facts: &Facts) -> BTreeMap<String, String> {
    let mut due = BTreeMap::new();
    let annotations = |(_, outline): &Outlined| outline["metadata"]["annotations"].clone();
    let hooks =
        all.iter().filter(|it| it.0.manifest.may_run_as_hook && is_install_hook(HookEvents::of(&annotations(it))));
    let (running, helpers): (Vec<_>, Vec<_>) = hooks.partition(|(node, _)| runs(&node.id));
    let earlier = facts.earlier.as_ref().filter(|earlier| earlier.applied_as.has_hooks());
    let is_install = |node: &Node| releases::applied_as(content, &node.manifest) == AppliedAs::Install;
    let may_be_owed = earlier.is_some() && !matches!(content.applied_as, AppliedAs::Rollback | AppliedAs::Restore);
    for hook @ (node, _) in running {
        let progress = progress_of(hook, facts);
        if progress == Some(Progress::Succeeded) || !(is_install(node) || (may_be_owed && progress.is_some())) {
            continue;
        }
        // A run that is under way carries on, unless its own manifest has changed.
        let key = key(node, content);
        let begun = earlier
            .and_then(|it| it.install_hooks.as_ref()?.get(&key))
            .filter(|_| progress == Some(Progress::Unfinished));
        due.insert(key, begun.cloned().unwrap_or_else(|| content.stamp()));
    }
    let is_any_run_due = !due.is_empty();
    for hook @ (node, _) in helpers {
        let serves_a_run = is_any_run_due
            && Hook::all_of(&node.id, &annotations(hook), 0, AppliedAs::Install).iter().any(|it| it.goes_on_success);
        if is_install(node) || (may_be_owed && (serves_a_run || progress_of(hook, facts) == Some(Progress::Unfinished)))
        {
            due.insert(key(node, content), content.stamp());
        }
    }
    due
}

/// The stamp with which the hook runs, if it is due.
pub fn stamp_of(hook @ (node, _): &Outlined, content: &ContentRecord, facts: &Facts) -> Option<String> {
    match &content.install_hooks {
        Some(due) => due.get(&key(node, content)).cloned(),
        // Version 0.2.0 has stored this content, so only the entries tell.
        None => {
            let is_wanted = facts.wanted.iter().any(|id| is_its_run(hook, id));
            (content.applied_as == AppliedAs::Install || is_wanted).then(|| content.stamp())
        }
    }
}

fn key(node: &Node, content: &ContentRecord) -> String {
    node.content.salted(content.salt.as_deref()).to_string()
}

fn progress_of(hook @ (node, outline): &Outlined, facts: &Facts) -> Option<Progress> {
    if !outline["metadata"]["name"].is_null() {
        return facts.progress.get(&node.id).copied();
    }
    let runs = facts.progress.iter().filter(|(id, _)| is_its_run(hook, id));
    runs.map(|(_, progress)| *progress).max_by_key(|progress| *progress as u8)
}

fn is_its_run((node, outline): &Outlined, id: &ObjectId) -> bool {
    if !outline["metadata"]["name"].is_null() {
        return *id == node.id;
    }
    let prefix = id.name.len().checked_sub(SUFFIX_BYTES).and_then(|end| id.name.get(..end));
    prefix
        .is_some_and(|prefix| *id == node.id.with_name(&id.name) && prefix == name_prefix(&node.id.name, SUFFIX_BYTES))
}

/// Jobs put their name in a label, which holds 63 characters.
pub fn name_prefix(name: &str, suffix_bytes: usize) -> &str {
    &name[..name.floor_char_boundary(63 - suffix_bytes)]
}
