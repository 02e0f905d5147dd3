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
    util::digest::Hash,
};

/// The length of the hash at the end of a generated name.
pub const SUFFIX_BYTES: usize = 6;

pub fn is_install_hook(events: HookEvents) -> bool {
    events.is_for(AppliedAs::Install) && !events.is_for(AppliedAs::Upgrade)
}

/// A rollback creates such a hook again if it has been pruned since, because the old pods may need it.
pub fn is_lasting((node, outline): &Outlined) -> bool {
    let hooks = Hook::all_of(&node.id, &outline["metadata"]["annotations"], 0, AppliedAs::Install);
    !runs(&node.id) && hooks.iter().all(|hook| !hook.goes_on_success)
}

/// Chooses the install hooks of new content.
pub fn choose(all: &[Outlined], content: &ContentRecord, facts: &Facts) -> BTreeMap<String, String> {
    let hooks = all.iter().filter(|(_, outline)| is_install_hook(HookEvents::of(&outline["metadata"]["annotations"])));
    let new_run = |(node, _): &Outlined| (key(node, content), new_stamp(content));
    if content.applied_as == AppliedAs::Rollback {
        return hooks.filter(|hook| is_lasting(hook) && !facts.is_existing(&hook.0.id)).map(new_run).collect();
    }
    let earlier = facts.earlier.as_ref().filter(|_| content.applied_as != AppliedAs::Restore);
    let was_due = |(node, _): &Outlined| earlier.is_some_and(|earlier| was_due_in(earlier, node));
    let is_install = |(node, _): &Outlined| releases::applied_as(content, &node.manifest) == AppliedAs::Install;
    let (running, helpers): (Vec<_>, Vec<_>) = hooks.partition(|(node, _)| runs(&node.id));

    let mut due = BTreeMap::new();
    for hook in running {
        let is_due = match progress_of(hook, facts) {
            Some(Progress::Succeeded) => false,
            Some(Progress::Unfinished) => was_due(hook) || is_install(hook),
            None => is_install(hook),
        };
        if is_due {
            // With the stamp that it had, a run that is under way carries on.
            let (key, stamp) = new_run(hook);
            let begun = earlier.and_then(|it| it.install_hooks.as_ref()?.get(&key)).cloned();
            due.insert(key, begun.unwrap_or(stamp));
        }
    }
    let is_any_run_due = !due.is_empty();
    let is_owed =
        |hook| (is_any_run_due && !is_lasting(hook)) || progress_of(hook, facts) == Some(Progress::Unfinished);
    due.extend(helpers.into_iter().filter(|hook| is_install(hook) || (was_due(hook) && is_owed(hook))).map(new_run));
    due
}

/// The hook may have had another manifest then.
fn was_due_in(content: &ContentRecord, node: &Node) -> bool {
    let Some(due) = &content.install_hooks else {
        return content.applied_as == AppliedAs::Install || content.owes_post_install;
    };
    let name = name_of(node);
    let is_listed = due.range(name.clone()..).next().is_some_and(|(key, _)| key.starts_with(&name));
    is_listed && content.applied_as.has_hooks() && content.applied_as != AppliedAs::Rollback
}

/// It ends in a word for the bundle, which tells its runs from those of an earlier bundle of the same name.
fn new_stamp(content: &ContentRecord) -> String {
    format!("{}.{}", content.stamp(), Hash::of(&[content.bundle_uid.as_deref().unwrap_or_default().as_bytes()]))
}

pub fn is_of_the_same_bundle(stamp: &str, other: &str) -> bool {
    stamp.split_once('.').zip(other.split_once('.')).is_some_and(|((_, bundle), (_, other))| bundle == other)
}

/// The stamp with which the hook runs, if it is due.
pub fn stamp_of(hook @ (node, outline): &Outlined, content: &ContentRecord, facts: &Facts) -> Option<String> {
    if let Some(due) = &content.install_hooks {
        return due.get(&key(node, content)).cloned();
    }
    // Version 0.2.0 has stored this content, so the entries have to tell. A generated name is no other hook's.
    let may_be_due = content.owes_post_install || outline["metadata"]["name"].is_null();
    let is_wanted = may_be_due && facts.wanted.iter().any(|id| is_its_run(hook, id));
    (content.applied_as == AppliedAs::Install || is_wanted).then(|| content.stamp())
}

fn key(node: &Node, content: &ContentRecord) -> String {
    format!("{}.{}", name_of(node), node.content.salted(content.salt.as_deref()))
}

fn name_of(Node { id, manifest, .. }: &Node) -> String {
    Hash::of(&[&*id.kind, manifest.namespace.as_deref().unwrap_or_default(), &id.name].map(str::as_bytes)).to_string()
}

/// A hook of two phases has two runs, and is unfinished if either is.
fn progress_of(hook: &Outlined, facts: &Facts) -> Option<Progress> {
    facts.progress.iter().filter(|(id, _)| is_its_run(hook, id)).map(|(_, progress)| *progress).min()
}

fn is_its_run((Node { id: own, .. }, outline): &Outlined, id: &ObjectId) -> bool {
    const SECOND_RUN: &str = "-post-install";
    if !id.is(&own.group, &own.kind) || id.namespace != own.namespace {
        return false;
    }
    if outline["metadata"]["name"].is_null() {
        return id
            .name
            .strip_prefix(name_prefix(&own.name, SUFFIX_BYTES))
            .is_some_and(|rest| rest.len() == SUFFIX_BYTES);
    }
    id.name == own.name || id.name.strip_suffix(SECOND_RUN) == Some(name_prefix(&own.name, SECOND_RUN.len()))
}

/// Jobs put their name in a label, which holds 63 characters.
pub fn name_prefix(name: &str, suffix_bytes: usize) -> &str {
    &name[..name.floor_char_boundary(63 - suffix_bytes)]
}
