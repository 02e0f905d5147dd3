//! Turns what earlier versions stored into today's form. Only `AppliedAs::Legacy` shows them elsewhere.
//!
//! Other content runs hooks and Jobs again, so the content that a bundle already has must be known for the same.
//! Version 0.1.0 stored no record of its content, and 0.2.0 stored the digest without a salt. Such a digest stays as it
//! is until the content changes.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use crate::{
    api::{AppliedAs, BundleStatus, ContentRecord, DeleteHookStage, Entry, State},
    manifest::{Manifest, ObjectId},
    plan::{Facts, unsalted_digest},
    util::digest::{Digest, Hash},
};

/// The content that a stored status is about. For 0.1.0 it has no digest, since only the manifests can give one.
pub fn content_record(status: &BundleStatus) -> Option<ContentRecord> {
    if lacks_its_record(status) {
        return Some(ContentRecord { number: 1, applied_as: AppliedAs::Legacy, ..ContentRecord::default() });
    }
    status.content.clone()
}

/// The step of each entry. Earlier versions stored none, but they listed the objects in the order of the plan.
pub fn steps(status: &BundleStatus) -> impl Iterator<Item = u32> {
    let has_steps =
        status.content.as_ref().is_some_and(|it| it.has_steps) || status.objects.iter().any(|it| it.step > 0);
    (0..).zip(&status.objects).map(move |(position, entry)| {
        if has_steps || matches!(entry.state, State::Skipped | State::Deleting) { entry.step } else { position }
    })
}

/// How far the delete hooks have got. None runs in a deletion that an earlier version has begun.
pub fn delete_hook_stage(status: &BundleStatus) -> DeleteHookStage {
    let is_from_before = !status.content.as_ref().is_some_and(|it| it.has_steps) && !status.objects.is_empty();
    let has_begun = is_from_before && status.objects.iter().all(|entry| entry.state == State::Deleting);
    status.delete_hooks.unwrap_or(if has_begun { DeleteHookStage::Done } else { DeleteHookStage::NotStarted })
}

/// What `Facts::unrecorded` holds.
pub fn unrecorded(status: &BundleStatus) -> Option<Box<BundleStatus>> {
    lacks_its_record(status).then(|| Box::new(status.clone()))
}

fn lacks_its_record(status: &BundleStatus) -> bool {
    status.content.is_none() && !status.objects.is_empty() && status.has_had_usable_content()
}

/// Whether 0.1.0 read these very sources, given each one's resource version. Unlike the hashes of the objects, this
/// also holds for content that has yet to be applied.
pub fn has_same_sources<T>(facts: &Facts, generation: i64, sources: &[(T, Option<String>)]) -> bool {
    let Some(status) = &facts.unrecorded else { return false };
    let versions: Vec<_> =
        sources.iter().map(|(_, version)| version.as_deref().unwrap_or_default().as_bytes()).collect();
    let hash = if versions.is_empty() { String::new() } else { format!("-{}", Hash::of(&versions)) };
    status.observed_revision == Some(format!("{generation}{hash}"))
}

/// Tells the plan if these manifests are the content that an earlier version stored.
pub fn recognise_content(facts: &mut Facts, manifests: &[Arc<Manifest>], target_namespace: &str) {
    let Some(earlier) = &mut facts.earlier else { return };
    let digest = unsalted_digest(manifests, target_namespace).to_string();
    if let Some(status) = facts.unrecorded.take()
        && (facts.is_same_content || could_come_from(&status, manifests, target_namespace))
    {
        earlier.digest.clone_from(&digest);
    }
    facts.is_same_content |= earlier.digest == digest;
}

/// Whether nothing in the stored objects shows that they came from other manifests than these.
fn could_come_from(status: &BundleStatus, manifests: &[Arc<Manifest>], namespace: &str) -> bool {
    let wanted = status.objects.iter().filter(|entry| entry.state != State::Deleting);
    let hashes: HashMap<ObjectId, _> = wanted.map(|entry| (entry.into(), manifest_hash(entry))).collect();
    let stored_id = |manifest: &Arc<Manifest>| {
        let id = |namespace| ObjectId::new(manifest.gvk.group(), &manifest.gvk.kind, namespace, &manifest.name);
        let namespaced = id(manifest.namespace.as_deref().unwrap_or(namespace));
        let (id, hash) = hashes.get_key_value(&namespaced).or_else(|| hashes.get_key_value(&id("")))?;
        hash.is_none_or(|hash| hash == manifest.hash()).then_some(id)
    };
    manifests.iter().map(stored_id).collect::<Option<HashSet<_>>>().is_some_and(|ids| ids.len() == hashes.len())
}

fn manifest_hash(entry: &Entry) -> Option<Hash> {
    // The digest of an object that has yet to be applied may be that of the manifest before.
    if matches!(entry.state, State::Pending | State::Failed) && entry.outcome.is_none() {
        return None;
    }
    Some(entry.digest.as_ref()?.parse::<Digest>().ok()?.content)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::{
        manifest::{Input, Reader},
        plan::{Plan, Settings},
    };

    const HOOK: &str =
        "{apiVersion: batch/v1, kind: Job, metadata: {name: a, annotations: {helm.sh/hook: pre-upgrade}}}";
    const NAMESPACE: &str = "{apiVersion: v1, kind: Namespace, metadata: {name: b}}";
    const SECRET: &str = "{apiVersion: v1, kind: Secret, metadata: {name: c}}";

    fn read(objects: &[&str]) -> Vec<Arc<Manifest>> {
        let mut reader = Reader::default();
        for object in objects {
            reader.read(Input::named("in"), format!("# YAML\n{object}").as_bytes()).unwrap();
        }
        reader.manifests
    }

    fn facts_of(status: &Value) -> Facts {
        let status = serde_json::from_value(status.clone()).unwrap();
        let earlier = content_record(&status);
        Facts { earlier, unrecorded: unrecorded(&status), new_salt: "salt".into(), ..Facts::default() }
    }

    fn plan(mut facts: Facts, objects: &[&str]) -> Plan {
        let manifests = read(objects);
        recognise_content(&mut facts, &manifests, "shop");
        Plan::new(&manifests, &Settings::in_namespace("shop"), &facts).unwrap()
    }

    /// The status in which 0.1.0 lists these objects.
    fn status_of_0_1_0(objects: &[&str], state: &str) -> Value {
        let entry = |manifest: &Arc<Manifest>| {
            json!({
                "apiVersion": &*manifest.gvk.api_version,
                "kind": &*manifest.gvk.kind,
                "namespace": (&*manifest.gvk.kind != "Namespace").then_some("shop"),
                "name": manifest.name,
                "state": state,
                "uid": manifest.name,
                "digest": (!manifest.is_secret()).then(|| format!("v1:{}.0", manifest.hash())),
            })
        };
        json!({"objects": read(objects).iter().map(entry).collect::<Value>()})
    }

    #[test]
    fn content_of_0_1_0_is_told_from_new_content_by_its_stored_objects() {
        let edited = HOOK.replace("name: a", "name: a, labels: {new: label}");
        let other = SECRET.replace("name: c", "name: d");
        // The state of the stored objects, the manifests, and whether those are the same content.
        let rows: [(_, &[&str], _); 7] = [
            ("Ready", &[HOOK, NAMESPACE, SECRET], true),
            ("Ready", &[SECRET, NAMESPACE, HOOK], true),
            ("Ready", &[&edited, NAMESPACE, SECRET], false),
            ("Failed", &[&edited, NAMESPACE, SECRET], true),
            ("Ready", &[HOOK, NAMESPACE], false),
            ("Ready", &[HOOK, NAMESPACE, SECRET, &other], false),
            ("Deleting", &[HOOK, NAMESPACE, SECRET], false),
        ];
        for (state, objects, is_same) in rows {
            let plan = plan(facts_of(&status_of_0_1_0(&[HOOK, NAMESPACE, SECRET], state)), objects);
            let expected = if is_same { (1, AppliedAs::Legacy) } else { (2, AppliedAs::Upgrade) };
            assert_eq!((plan.content.number, plan.content.applied_as), expected, "{state} {objects:?}");
            assert_eq!(plan.nodes.iter().all(|node| node.hook.is_none()), is_same, "{state} {objects:?}");
        }
    }

    #[test]
    fn the_revision_of_0_1_0_shows_the_same_content_whatever_the_objects_say() {
        let with_a_source = format!("3-{}", Hash::of(&[b"71"]));
        // The stored revision, the version of the source if there is one, and whether nothing has changed.
        let rows = [
            ("3", None, true),
            ("2", None, false),
            (&*with_a_source, Some("71"), true),
            (&*with_a_source, Some("72"), false),
        ];
        for (revision, version, is_same) in rows {
            let mut status = status_of_0_1_0(&[SECRET], "Pending");
            status["observedRevision"] = revision.into();
            let sources: Vec<_> = version.iter().map(|version| ((), Some(version.to_string()))).collect();
            let mut facts = facts_of(&status);
            facts.is_same_content = has_same_sources(&facts, 3, &sources);
            assert_eq!(plan(facts, &[HOOK]).content.applied_as == AppliedAs::Legacy, is_same, "{revision} {version:?}");
        }
    }

    #[test]
    fn a_stored_record_stands_until_the_content_changes() {
        let first = plan(facts_of(&status_of_0_1_0(&[HOOK, SECRET], "Ready")), &[HOOK, SECRET]).content;
        let hook = "{apiVersion: batch/v1, kind: Job, \
                    metadata: {generateName: run-, annotations: {helm.sh/hook: pre-install}}}";
        let login = SECRET.replace("name: c", "name: login");
        // The second digest is the one that 0.2.0 gives these manifests.
        let rows = [
            (json!({"number": 1, "digest": first.digest, "appliedAs": "Legacy"}), [HOOK, SECRET]),
            (json!({"number": 1, "digest": "da70bf1471604f90", "appliedAs": "Install"}), [hook, &login]),
        ];
        for (stored, objects) in rows {
            let applied = || [ObjectId::of_namespace("shop")].into();
            let after =
                |objects| plan(Facts { applied: applied(), ..facts_of(&json!({"content": stored})) }, objects).content;
            assert_eq!(
                ContentRecord { salt: None, has_steps: false, ..after(&objects) },
                serde_json::from_value(stored.clone()).unwrap()
            );
            assert_eq!(after(&objects[1..]).applied_as, AppliedAs::Upgrade);
        }
    }

    #[test]
    fn a_status_that_has_had_no_usable_content_is_about_none() {
        let named = json!({"apiVersion": "v1", "kind": "Secret", "namespace": "shop", "name": "c", "state": "Pending"});
        for status in [json!({"observedGeneration": 1}), json!({"objects": [named]})] {
            assert_eq!(plan(facts_of(&status), &[SECRET]).content.applied_as, AppliedAs::Install);
        }
    }

    #[test]
    fn an_upgrade_of_0_2_0_that_owed_an_install_hook_still_has_it() {
        let hook = HOOK.replace("pre-upgrade", "post-install");
        for (state, is_due) in [("Progressing", true), ("Skipped", false)] {
            let mut status = status_of_0_1_0(&[&hook], state);
            let digest = unsalted_digest(&read(&[&hook]), "shop").to_string();
            status["content"] =
                json!({"number": 2, "digest": digest, "appliedAs": "UpgradeAndPostInstall", "owesPostInstall": true});
            let stored: BundleStatus = serde_json::from_value(status).unwrap();
            let plan = plan(Facts { earlier: content_record(&stored), ..Facts::of_entries(stored.objects) }, &[&hook]);
            assert_eq!((plan.content.number, plan.nodes.len() == 1), (2, is_due), "{state}");
        }
    }

    #[test]
    fn no_delete_hook_runs_in_a_deletion_that_an_earlier_version_has_begun() {
        let rows = [
            ("Ready", None, DeleteHookStage::NotStarted),
            ("Deleting", None, DeleteHookStage::Done),
            ("Deleting", Some("Between"), DeleteHookStage::Between),
        ];
        for (state, stored, expected) in rows {
            let mut status = status_of_0_1_0(&[SECRET], state);
            status["deleteHooks"] = stored.into();
            assert_eq!(delete_hook_stage(&serde_json::from_value(status).unwrap()), expected, "{state} {stored:?}");
        }
    }

    #[test]
    fn a_force_mark_that_0_1_0_ignored_waits_for_a_change_of_content() {
        let forced = SECRET.replace("name: c", "name: c, annotations: {kustomize.toolkit.fluxcd.io/force: enabled}");
        for (stored, recreate) in [(&*forced, None), (NAMESPACE, Some(true))] {
            let plan = plan(facts_of(&status_of_0_1_0(&[stored], "Ready")), &[&forced]);
            assert_eq!(plan.nodes[0].options.recreate, recreate);
        }
    }
}
