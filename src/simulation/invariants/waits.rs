//! Nothing is applied or pruned while the docs say that it waits, or that it is left alone.

use serde_json::Value;

use super::{delete_hooks, hooks};
use crate::{
    api::{READY, Reason},
    manifest::ObjectId,
    simulation::{
        cluster::{
            bundle::Bundle,
            kinds::{awaited_object, is_pod},
            model::Model,
            object::Object,
            release::variant_of,
            workloads::MOUNT_KEY,
        },
        reach::Goal,
        scenario::Phase,
    },
};

/// Why the bundle may neither apply nor delete anything.
pub fn against_any_write(bundle: &Bundle) -> Option<String> {
    if bundle.is_deleting || !bundle.status.is_about(bundle.generation) {
        return None;
    }
    if bundle.is_suspended {
        return Some("though it is suspended".into());
    }
    let reason = bundle.status.condition(READY)?.reason.parse().ok()?;
    let is_unusable =
        bundle.revision.is_none() && [Reason::InvalidManifests, Reason::SourceUnavailable].contains(&reason);
    is_unusable.then(|| "though its content is unusable".into())
}

pub fn against_applying(model: &Model, name: &str, id: &ObjectId, manifest: &Value) -> Option<String> {
    let bundle = model.bundle(name)?;
    let past = &model.storage.past;
    if bundle.is_read() && bundle.skipped.contains(id) {
        return Some("which it skips".into());
    }
    // A repair waits for nothing.
    if !model.scenario.is_ordinary(id) || id.namespace().is_none() || past.has_applied(name, id, manifest) {
        return None;
    }
    if model.scenario.members[id].waits && !past.awaited_was_there.contains(&(name.into(), variant_of(manifest))) {
        return Some(format!("though {} has not existed since that manifest came", awaited_object()));
    }
    if model.scenario.mounters(id).any(|it| it.is_job() && bundle.release.content.manifests.contains_key(it)) {
        // What a hook needs goes first on an install, or if it is missing.
        if !bundle.release.follows_an_install
            || model.scenario.has_labelled_release
            || bundle.is_from_a_backup
            || bundle.lacked.contains(id)
        {
            return None;
        }
        model.reach(Goal::NeedStayedBehind);
    }
    let (hook, _) = hooks::outstanding(model, bundle).find(|(_, event)| event.phase() == Phase::Before)?;
    Some(format!("before the hook {hook} has succeeded"))
}

pub fn against_starting_a_hook(model: &Model, name: &str, id: &ObjectId) -> Option<String> {
    let bundle = model.bundle(name)?;
    let hook = model.scenario.hook(id)?;
    if hook.event.phase() == Phase::Deletion {
        return delete_hooks::against_starting(model, name, id);
    }
    if hook.event.phase() >= Phase::AfterApplied
        && let Some(other) = unapplied(model, name, bundle)
    {
        return Some(format!("before {other} is applied"));
    }
    if hook.event.phase() == Phase::AfterReady {
        let mut jobs = bundle.release.content.manifests.iter().filter(|(it, _)| it.is_job());
        if let Some((job, _)) =
            jobs.find(|(it, manifest)| model.scenario.hook(it).is_none() && !model.storage.past.has_run(it, manifest))
        {
            return Some(format!("before {job} is Ready"));
        }
    }
    hooks::against_starting(model, bundle, hook)
}

/// Why the prune is `PruneHeld`, unless someone has let it go ahead.
pub fn against_pruning(model: &Model, name: &str, id: &ObjectId) -> Option<String> {
    let bundle = model.bundle(name).filter(|bundle| bundle.is_read())?;
    if let Some(other) = unapplied(model, name, bundle) {
        return Some(format!("before {other} is applied"));
    }
    if let Some((hook, _)) = hooks::outstanding(model, bundle).find(|(_, event)| event.phase() <= Phase::Main) {
        return Some(format!("before the hook {hook} has succeeded"));
    }
    // The pods of a workload that someone has deleted are about to go.
    let is_own = |pod: &Object| {
        let Some(workload) = pod.owner_id.as_ref().filter(|workload| bundle.lists(workload)) else { return false };
        pod.owner.is_none_or(|uid| model.object(workload).is_some_and(|it| it.uid == uid))
    };
    let mut pods = model.storage.objects.iter().filter(|(it, pod)| is_pod(it) && pod.deletion.is_none());
    let (pod, _) = pods.find(|(_, pod)| pod.field("data", MOUNT_KEY) == Some(&id.name) && is_own(pod))?;
    Some(format!("which {pod} still mounts"))
}

fn unapplied<'a>(model: &Model, name: &str, bundle: &'a Bundle) -> Option<&'a ObjectId> {
    let mut ordinary = bundle.release.content.manifests.iter().filter(|(id, _)| model.scenario.is_ordinary(id));
    ordinary.find(|(id, manifest)| !model.storage.past.has_applied(name, id, manifest)).map(|(id, _)| id)
}

/// Notes the manifests that `waitFor` may have let through. This has to be called after every write.
pub fn note_awaited(model: &mut Model) {
    if model.object(&awaited_object()).is_none() {
        return;
    }
    for (id, _) in model.scenario.members.iter().filter(|(_, member)| member.waits) {
        for (name, bundle) in &model.storage.bundles {
            let variants = bundle.history.values().filter_map(|content| content.variants.get(id));
            model.storage.past.awaited_was_there.extend(variants.map(|it| (name.clone(), it.to_string())));
        }
    }
}
