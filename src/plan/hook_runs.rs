//! Turns the manifests that are hooks into the objects that run for this content.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use serde_json::Value;

use super::{
    hook::{self, Hook, runs_to_an_end},
    node::{Node, Outlined, Skip},
};
use crate::{
    api::{AppliedAs, ContentRecord, marks},
    manifest::{Body, DeleteEvent, HookEvents, Invalid, Manifest, ObjectId, Warning},
    readiness::Checks,
    util::{digest::Hash, json::Lenient},
};

/// Jobs put their name in a label, which holds 63 characters.
const MAX_NAME_BYTES: usize = 63;
const SUFFIX_BYTES: usize = 6;

/// Marks what is skipped, gives each hook its slot, and leaves one node for each object.
pub fn resolve(
    all: Vec<Outlined>,
    content: &ContentRecord,
    warnings: &mut Vec<Warning>,
) -> Result<Vec<Outlined>, Invalid> {
    let applied_as = content.applied_as;
    let mut resolved = Vec::new();
    let mut runs = Vec::new();
    for (mut node, outline) in all {
        let annotations = &outline["metadata"]["annotations"];
        node.skip = node.skip.take().or_else(|| Skip::of(&node.id, annotations).map(Box::new));
        if let Some(event) = HookEvents::of(annotations).first_unknown() {
            let message = format!("{}: there is no hook event {event:?}", node.id);
            warnings.push(Warning { message, origin: node.manifest.origin.clone() });
        }
        if node.skip.is_none() && applied_as.has_hooks() && node.manifest.may_run_as_hook {
            let wave = wave_of(&node, annotations, warnings);
            let hooks = Hook::all_of(&node.id, annotations, wave, applied_as);
            if !hooks.is_empty() {
                runs.extend(hooks.into_iter().map(|hook| (hook, node.clone(), outline.clone())));
                continue;
            }
            if applied_as == AppliedAs::Adoption
                && !Hook::all_of(&node.id, annotations, wave, AppliedAs::Upgrade).is_empty()
            {
                let message =
                    format!("{} would run on an upgrade, but no hook runs when a release is adopted", node.id);
                warnings.push(Warning { message, origin: node.manifest.origin.clone() });
            }
            node.skip = Some(Skip::of_idle_hook(&node.id, annotations, applied_as).into());
        } else if node.skip.is_none() && outline["metadata"]["name"].is_null() {
            let message = format!("{} has no metadata.name; only a hook that runs can have generateName", node.id.kind);
            return Err(Invalid::new(message).at(&node.manifest.origin));
        }
        resolved.push((node, outline));
    }

    runs.sort_by(|(a, a_node, _), (b, b_node, _)| {
        (&a.slot, a_node.manifest.body.hash()).cmp(&(&b.slot, b_node.manifest.body.hash()))
    });
    let applied = resolved.iter().enumerate().filter(|(_, (node, _))| node.skip.is_none());
    let mut positions: HashMap<_, _> = applied.map(|(position, (node, _))| (node.id.clone(), position)).collect();
    for (mut hook, node, outline) in runs {
        hook.has_generated_name = outline["metadata"]["name"].is_null();
        let name =
            if hook.has_generated_name { generated_name(&node, &hook, &content.stamp()) } else { node.id.name.clone() };
        let mut id = node.id.with_name(&name);
        if let Some(&position) = positions.get(&id) {
            let first = &mut resolved[position].0;
            let is_later_run =
                runs_to_an_end(&id) && first.hook.as_ref().is_some_and(|it| it.slot.phase < hook.slot.phase);
            if !is_later_run {
                warnings.extend(merge_copy(first, hook, &node));
                continue;
            }
            // One object cannot be two runs, and the first one's verdict has to last.
            id = id.with_name(&with_suffix(&id.name, &format!("-{}", hook.event.to_lowercase())));
        }
        positions.insert(id.clone(), resolved.len());
        resolved.push((stamped(node, id, hook, &content.stamp()), outline));
    }
    Ok(resolved)
}

/// The same for a delete event, in which all but the hooks of that are skipped.
pub fn resolve_for_deletion(all: Vec<Outlined>, event: DeleteEvent, content: &ContentRecord) -> Vec<Outlined> {
    let is_hook = |outline: &Value| HookEvents::of(&outline["metadata"]["annotations"]).is_hook();
    // A chart may ship a delete hook with the name of one of its objects, and that object serves as it is.
    let ordinary: HashSet<_> = all.iter().filter(|(_, it)| !is_hook(it)).map(|(node, _)| node.id.clone()).collect();
    let resolve = |(node, outline): Outlined| {
        let annotations = &outline["metadata"]["annotations"];
        let may_run =
            node.skip.is_none() && Skip::of_local_config(annotations).is_none() && !ordinary.contains(&node.id);
        let Some(mut hook) = Hook::of_deletion(&node.id, annotations, event).filter(|_| may_run) else {
            return (Node { skip: Some(Skip::of_other_event().into()), ..node }, outline);
        };
        // Mending one hook must not run the others again, so the rest of the content is not in this.
        let own = [content.bundle_uid.as_deref().unwrap_or_default(), hook.event, &node.content.to_string()];
        let stamp = Hash::of(&own.map(str::as_bytes)).salted(content.salt.as_deref()).to_string();
        hook.has_generated_name = outline["metadata"]["name"].is_null();
        let id = if hook.has_generated_name {
            node.id.with_name(&generated_name(&node, &hook, &stamp))
        } else {
            node.id.clone()
        };
        (stamped(node, id, hook, &stamp), outline)
    };
    all.into_iter().map(resolve).collect()
}

/// Helm takes a weight that it cannot read for 0.
fn wave_of(node: &Node, annotations: &Value, warnings: &mut Vec<Warning>) -> i64 {
    let wave = hook::wave_of_hook(annotations).unwrap_or_else(|key| {
        let message = format!("{}: {key} is not a whole number, and counts as 0", node.id);
        warnings.push(Warning { message, origin: node.manifest.origin.clone() });
        None
    });
    wave.unwrap_or_default()
}

/// The object is in the bundle already, as itself or as an earlier hook, and that manifest stands.
fn merge_copy(first: &mut Node, hook: Hook, copy: &Node) -> Option<Warning> {
    match &mut first.hook {
        Some(earlier) => earlier.last_phase = earlier.last_phase.max(hook.last_phase),
        None if first.early_slot.is_none() => first.early_slot = Some(hook.slot.into()),
        None => {}
    }
    let content = |node: &Node| {
        let mut manifest = node.manifest.value();
        manifest.remove_key("metadata");
        manifest
    };
    let message =
        format!("{} is also at {} with other content, which is applied in its place", copy.id, first.manifest.origin);
    (content(first) != content(copy)).then(|| Warning { message, origin: copy.manifest.origin.clone() })
}

fn generated_name(node: &Node, hook: &Hook, stamp: &str) -> Box<str> {
    // A salt keeps the name from giving away anything about a manifest that came from a Secret.
    let hash = Hash::of(&[stamp.as_bytes(), hook.event.as_bytes(), node.content.to_string().as_bytes()]);
    with_suffix(&node.id.name, &hash.to_string()[..SUFFIX_BYTES])
}

/// Whether some other content could have given this name to the same hook.
pub fn is_other_run_of(node: &Node, other: &ObjectId) -> bool {
    fn parts(id: &ObjectId) -> [Option<&str>; 4] {
        let prefix = id.name.len().checked_sub(SUFFIX_BYTES).and_then(|end| id.name.get(..end));
        [Some(&id.group), Some(&id.kind), Some(&id.namespace), prefix]
    }
    node.hook.as_ref().is_some_and(|hook| hook.has_generated_name) && parts(&node.id) == parts(other)
}

fn with_suffix(name: &str, suffix: &str) -> Box<str> {
    format!("{}{suffix}", &name[..name.floor_char_boundary(MAX_NAME_BYTES - suffix.len())]).into()
}

/// The stamp makes the hook new for each content. On the live object, it shows which content that was created for.
fn stamped(mut node: Node, id: ObjectId, hook: Hook, stamp: &str) -> Node {
    let mut object = node.manifest.value();
    object.set(&["metadata", "name"], (*id.name).into());
    object.set(&["metadata", "annotations", marks::HOOK_RUN_ANNOTATION], stamp.into());
    node.manifest = Arc::new(Manifest { name: id.name.clone(), body: Body::new(&object), ..(*node.manifest).clone() });
    // The stamp covers every manifest. Unlike a hash of this one, it may be stored in status even for a Secret.
    node.content = Hash::of(&[stamp.as_bytes()]);
    if id.is("", "Pod") {
        node.options.checks = Some(Checks::of_a_pod_that_must_succeed().into());
    }
    Node { id, hook: Some(hook.into()), ..node }
}
