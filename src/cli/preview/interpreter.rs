//! Turns each object's result in a preview into a finding.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use serde_json::Value;

use super::{
    comparison::compare,
    finding::{Effect, Finding},
    host::DryRunHost,
    live_secrets::LiveSecrets,
    offline,
    removed::removed,
};
use crate::{
    actions::{Host, Versions, select},
    api::{Reason, marks},
    claims::Identity,
    cli::output::secrets::redactor,
    engine::{Applied, ObjectResult, Removed, Replacement},
    manifest::ObjectId,
    object::drift::Changes,
    plan::{Facts, Node, Plan},
    protocol::{failure::Failure, redact::Redactor},
    util::text::some_of,
};

pub type Results = HashMap<ObjectId, Result<ObjectResult, Failure>>;

/// An object that leaves the bundle.
pub struct Leaving {
    /// The effect that the spec alone would have on it.
    pub intended: Effect,
    pub round: usize,
}

/// Reads the results of a preview that has run.
pub struct Interpreter<'a> {
    pub host: DryRunHost<'a>,
    pub identity: Arc<Identity>,
    pub plan: &'a Plan,
    /// The objects that the bundle has applied before.
    pub listed: HashSet<ObjectId>,
    pub leaving: BTreeMap<ObjectId, Leaving>,
    pub results: Results,
    /// The refused objects that would hold the upgrade.
    pub holding: HashSet<ObjectId>,
    /// Those whose refusal the upgrade itself may lift.
    pub liftable: HashSet<ObjectId>,
    pub versions: HashMap<ObjectId, Versions>,
    pub readable: HashSet<ObjectId>,
    /// One of these may give up a port that another takes.
    pub changed_services: Vec<ObjectId>,
    pub secrets: LiveSecrets,
    pub unread_values: &'a [String],
}

impl Interpreter<'_> {
    fn take_versions(&mut self, id: &ObjectId) -> Versions {
        self.versions.remove(id).unwrap_or_else(|| self.host.take_versions(id))
    }

    fn compare(&self, id: &ObjectId, mut versions: Versions) -> String {
        offline::allow_for_unread(&mut versions.before, &versions.after, self.unread_values);
        self.secrets.mask(id, self.plan, &mut versions);
        compare(id, versions.before, versions.after)
    }

    fn compare_offline(&self, node: &Node, live: &Value) -> String {
        self.compare(&node.id, offline::versions(node, &self.identity.manager, live))
    }

    fn effect_on(&self, id: &ObjectId, is_new: bool, diff: &str) -> Effect {
        if self.plan.node(id).is_some_and(|node| node.manifest.is_patch) {
            if diff.is_empty() && self.listed.contains(id) { Effect::Unchanged } else { Effect::Patch }
        } else if is_new {
            Effect::Create
        } else if !self.listed.contains(id) {
            Effect::Adopt
        } else if diff.is_empty() {
            Effect::Unchanged
        } else {
            Effect::Change
        }
    }

    /// Says so if the same content changes a field that the object takes a live value from.
    pub fn moving_value(&self, node: &Node, target_namespace: &str) -> Option<String> {
        node.manifest.live_values.iter().filter(|_| !node.keeps_its_values()).find_map(|value| {
            let sources = ObjectId::possible_for(&value.field, target_namespace);
            let (source, Versions { before, after }) = sources.iter().find_map(|id| self.versions.get_key_value(id))?;
            (select(value, before) != select(value, after))
                .then(|| format!("its value {} changes with {source}", value.name))
        })
    }

    fn changes_another_service(&self, id: &ObjectId) -> bool {
        self.changed_services.iter().any(|other| other != id)
    }

    pub fn of_all_leaving(mut self) -> Vec<(ObjectId, Finding)> {
        let mut findings = Vec::new();
        for (id, Leaving { intended, .. }) in std::mem::take(&mut self.leaving) {
            let stays_untouched =
                matches!(self.results.get(&id), Some(Ok(ObjectResult::Removed(Removed::Absent | Removed::NotOurs))));
            if !stays_untouched || self.listed.contains(&id) {
                findings.push((id.clone(), self.of_leaving(&id, intended).masked(&id)));
            }
        }
        findings
    }

    pub fn of_wanted(&mut self, node: &Node, facts: &Facts) -> Finding {
        let versions = self.take_versions(&node.id);
        // Only a dry run shows whether such a field stays.
        let is_dry_run = matches!(
            self.results.get(&node.id),
            None | Some(Ok(ObjectResult::Applied(_) | ObjectResult::Drifted { .. }))
        );
        let mut added =
            if is_dry_run && !node.manifest.is_patch { Changes::added(&versions.after) } else { Changes::default() };
        added.keep_managers_of(&versions.before);
        let (holds_upgrade, may_be_lifted) = (self.holding.contains(&node.id), self.liftable.contains(&node.id));
        let mut finding = Finding { added, holds_upgrade, ..self.of_apply(node, facts, versions) };
        finding.may_be_lifted |= may_be_lifted;
        match (&node.hook, finding.effect) {
            (Some(hook), effect @ (Effect::Create | Effect::Adopt | Effect::Change | Effect::Recreate)) => {
                let first = if effect == Effect::Recreate { ", for which the existing one is deleted" } else { "" };
                Finding { effect: Effect::Run, note: Some(format!("{} hook{first}", hook.event)), ..finding }
            }
            (Some(hook), Effect::Unknown) => {
                let note = format!("it runs as a {} hook; {}", hook.event, finding.note.as_deref().unwrap_or_default());
                Finding { note: Some(note), ..finding }
            }
            _ => finding,
        }
    }

    fn of_apply(&mut self, node @ Node { id, manifest, .. }: &Node, facts: &Facts, versions: Versions) -> Finding {
        let Some(result) = self.results.remove(id) else { return Finding::new(Effect::Unchanged, String::new()) };
        if !facts.served.contains_key(&manifest.gvk) {
            return Finding::noted(Effect::Unknown, format!("the cluster does not serve {}", manifest.gvk));
        }
        let with_offline_diff = |finding| {
            let diff =
                if self.readable.contains(id) { self.compare_offline(node, &versions.before) } else { String::new() };
            Finding { diff, ..finding }
        };
        match result {
            Ok(ObjectResult::Applied(applied)) => self.of_applied(node, versions, applied),
            Ok(ObjectResult::Drifted { description, .. }) => {
                let note = format!("{description}; driftPolicy leaves that");
                Finding { diff: self.compare(id, versions), ..Finding::noted(Effect::Drifted, note) }
            }
            Ok(ObjectResult::Paused(why)) => with_offline_diff(Finding::noted(Effect::Paused, why)),
            Ok(ObjectResult::Lost) => {
                Finding::noted(Effect::Refused, "it is missing with its data; restore it, or reconcile to create it")
            }
            Ok(ObjectResult::Awaits(why)) => {
                let is_new = self.readable.contains(id) && versions.before.is_null() && !manifest.is_patch;
                with_offline_diff(Finding::noted(if is_new { Effect::Create } else { Effect::Unknown }, why))
            }
            Ok(ObjectResult::RunEnded) => Finding::new(Effect::Unchanged, String::new()),
            Ok(ObjectResult::OwnedByOther(other)) => Finding::of_conflict_with(&other.to_string()),
            Ok(ObjectResult::Refused { why, .. }) => Finding::noted(Effect::Refused, why),
            Ok(ObjectResult::UnderWay { reason, .. }) => {
                let note = match reason {
                    Reason::GrowingClaims => "its volume claims grow",
                    _ => "its objects are stored again first, because a version that they have had goes",
                };
                let effect = if versions.before.is_null() { Effect::Create } else { Effect::Change };
                Finding { diff: self.compare(id, versions), ..Finding::noted(effect, note) }
            }
            Ok(ObjectResult::DeletedToRecreate { purpose: Replacement::Resize, .. }) => {
                with_offline_diff(Finding::noted(
                    Effect::Recreate,
                    "the size of its claims changes; its pods stay, and so do its claims, which only grow",
                ))
            }
            Ok(ObjectResult::DeletedToRecreate { fields, .. } | ObjectResult::WaitsToRecreate { fields, .. }) => {
                with_offline_diff(Finding::noted(
                    Effect::Recreate,
                    format!("{} cannot change in place", fields.join(", ")),
                ))
            }
            Ok(ObjectResult::Terminating(cause)) => {
                Finding::noted(Effect::Unknown, format!("it is being deleted, and is applied again once gone: {cause}"))
            }
            Ok(_) => Finding::noted(Effect::Unknown, "the cluster changed during the dry run"),
            Err(failure) if failure.lacks_the_right() && self.readable.contains(id) => {
                let diff = self.compare_offline(node, &versions.before);
                let effect = self.effect_on(id, versions.before.is_null(), &diff);
                Finding { is_offline: true, ..Finding::new(effect, diff) }
            }
            // The object cannot be read, but its manifest is the one that the bundle has.
            Err(failure) if failure.lacks_the_right() && facts.is_same_content && self.listed.contains(id) => {
                Finding { is_offline: true, ..Finding::new(Effect::Unchanged, String::new()) }
            }
            Err(failure) => {
                let failure = Redactor::mask_live_values(id, &versions.before, failure);
                let message = redactor().describe(id, &failure).into();
                let mut finding = Finding::of_failed_apply(&failure, message);
                finding.may_be_lifted =
                    failure.message.contains("already allocated") && self.changes_another_service(id);
                let lacks_a_value =
                    self.unread_values.iter().any(|name| failure.message.contains(&format!("${{{name}}}")));
                if lacks_a_value { Finding { effect: Effect::Unknown, ..finding } } else { finding }
            }
        }
    }

    fn of_applied(&self, node @ Node { id, .. }: &Node, versions: Versions, applied: Applied) -> Finding {
        let Applied { mut overruled, adopted, warnings, .. } = applied;
        overruled.retain(|manager| *manager != self.identity.manager && manager != marks::HANDOVER_MANAGER);
        // A bundle that could not be read has to be taken to want its values still.
        let mut bundles = overruled.iter().filter_map(|manager| marks::bundle_of_manager(manager));
        if let Some(unread) = bundles.find(|bundle| !self.host.real.other_bundles.covers(bundle)) {
            return Finding::of_conflict_with(unread);
        }
        let is_new = versions.before.is_null();
        // The server's defaults would be most of a new object.
        let diff = if is_new { self.compare_offline(node, &Value::Null) } else { self.compare(id, versions) };
        let effect = self.effect_on(id, is_new, &diff);
        let note = if !overruled.is_empty() {
            Some(format!("takes fields from {}", some_of(overruled.iter(), 3)))
        } else {
            (effect == Effect::Adopt && !adopted).then(|| "a bundle created it, so adoption does not keep it".into())
        };
        Finding { note, warnings, ..Finding::new(effect, diff) }
    }

    pub fn removed_from(&mut self, Node { id, manifest, .. }: &Node) -> Result<Vec<String>, String> {
        let versions = self.take_versions(id);
        match self.results.remove(id) {
            Some(Ok(ObjectResult::Applied(_))) => {
                let fields = removed(versions, &manifest.value());
                Ok(fields.iter().map(|field| redactor().mask_about(id, field).into()).collect())
            }
            Some(Ok(ObjectResult::Paused(why))) => Err(redactor().mask_about(id, &why).into()),
            Some(Err(failure)) => {
                let failure = Redactor::mask_live_values(id, &versions.before, failure);
                Err(redactor().describe(id, &failure).into())
            }
            // The object is left as it is, or makes way for a new one.
            _ => Ok(Vec::new()),
        }
    }

    fn of_leaving(&mut self, id: &ObjectId, intended: Effect) -> Finding {
        let cause = match self.results.remove(id) {
            Some(Ok(ObjectResult::Removed(Removed::Absent))) if intended == Effect::Unpatch => {
                return Finding::noted(intended, "it is gone already");
            }
            Some(Ok(ObjectResult::Paused(why))) if intended == Effect::Unpatch => {
                return Finding::noted(intended, format!("it waits while {why}"));
            }
            // The object loses the fields that only this bundle sets.
            Some(Ok(ObjectResult::Removed(removed @ (Removed::LeftTo(_) | Removed::Unpatched { .. })))) => {
                let versions = self.take_versions(id);
                return Finding { diff: self.compare(id, versions), ..Finding::of_removal(&removed) };
            }
            Some(Ok(ObjectResult::Removed(removed))) => return Finding::of_removal(&removed),
            Some(Ok(ObjectResult::Terminating(_))) => {
                return Finding::noted(Effect::Prune, "it is being deleted already");
            }
            Some(Ok(ObjectResult::WaitsToDelete(cause))) => {
                return Finding::noted(Effect::Prune, format!("it goes once {cause}"));
            }
            Some(Ok(ObjectResult::Paused(why))) => {
                return match self.host.claims().others_naming(id, &self.identity.key).first() {
                    Some(other) => Finding::noted(
                        Effect::Release,
                        format!("it stays with the bundle {}, and waits while {why}", other.key()),
                    ),
                    None => Finding::noted(Effect::Prune, format!("it waits while {why}")),
                };
            }
            Some(Err(failure)) => redactor().describe(id, &failure),
            _ => "the cluster changed during the dry run".into(),
        };
        let others = self.host.claims().others_naming(id, &self.identity.key);
        if let Some(other) = others.first().filter(|_| intended != Effect::Unpatch) {
            return Finding::of_removal(&Removed::LeftTo(other.key().clone()));
        }
        Finding::noted(intended, format!("this goes by the spec alone, because {cause}"))
    }
}
