//! The summary that the engine and the shared watches keep of an object in the cluster.

use serde_json::Value;

use super::{
    desired::JOB_TTL, managed_fields, ownership::is_shared_with_outsiders, patch_record, run_time::RunTime, stuck_pods,
    wiring,
};
use crate::{
    api::marks,
    manifest::ObjectId,
    plan::{Node, bound_accounts, bound_role, is_hands_off, is_kept_by_default, keep_marks, runs_to_an_end},
    readiness::{Promise, ReadinessSummary, Verdict, class_of_unbound_claim, lacks_pods, replica_failure},
    util::{
        digest::{Digest, Hash},
        json::Lenient,
        text::{MAX_UNMASKED_BYTES, bounded, some_of},
    },
};

const FOREGROUND: &str = "foregroundDeletion";
pub const HELD_BY_FINALIZER: &str = "held by finalizer";
pub const WAITS_FOR_PODS: &str = "it goes once its pods have shut down";

/// What is remembered of a live object: digests and verdicts, never its content.
#[derive(Clone, Debug, PartialEq)]
pub struct LiveObject {
    pub uid: Box<str>,
    /// `None` for an aggregated API whose resource versions are not numbers.
    pub version: Option<u64>,
    /// If it is being deleted, this says what it still waits for.
    pub terminating: Option<Box<str>>,
    pub readiness: ReadinessSummary,
    /// For each bundle's field manager, hashed: the fingerprint of the fields that it owns.
    pub owners: Box<[(Hash, Hash)]>,
    pub details: Option<Box<KindDetails>>,
}

/// What only a few objects have.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct KindDetails {
    /// The message for status, if someone has paused it.
    pub paused: Option<Box<str>>,
    /// Someone has put Flux's mark on it that says not to apply it.
    pub hands_off: Option<&'static str>,
    /// It is a Deployment whose pod template was last written by `kubectl rollout undo`.
    pub is_undone: bool,
    /// It is a StatefulSet whose rollout may wait for a pod that will never be ready.
    pub may_be_stuck: bool,
    /// If it is a StatefulSet with claim templates: how many pods it asks for.
    pub pods_with_claims: Option<u32>,
    /// If it has webhooks that call a Service: whether all of those have a CA.
    pub has_its_ca: Option<bool>,
    /// This is set for a Job or a Pod that is a hook.
    pub run_time: Option<RunTime>,
    pub job_finished: bool,
    pub job_has_ttl: bool,
    /// Someone else also owns a field that a bundle has applied.
    pub is_shared_with_outsiders: bool,
    /// A bundle has handed its fields over, and none has taken them yet.
    pub is_handed_over: bool,
    /// A bundle has patched it.
    pub is_patched: bool,
    /// The pod selector of a workload that has pods but is not ready.
    pub unready_pods: Option<Value>,
    /// It is a workload that is not ready, and whose controller is due to create a pod.
    pub lacks_pods: bool,
    pub class_of_unbound_claim: Option<Box<str>>,
    /// The names under which an admission configuration refuses requests.
    pub admission_names: Vec<String>,
    /// Some controller has to let it go.
    pub has_finalizer: bool,
    pub grant: Option<Box<Grant>>,
    /// The garbage collector deletes it when the objects with these UIDs are gone.
    pub owner_uids: Vec<Box<str>>,
}

/// What a role binding gives, and to which users and groups.
#[derive(Clone, Debug, PartialEq)]
pub struct Grant {
    pub role: ObjectId,
    pub subjects: Vec<Box<str>>,
}

impl LiveObject {
    pub fn of(id: &ObjectId, object: &Value) -> Self {
        Self::with_readiness(id, object, ReadinessSummary::of(object))
    }

    /// Judges readiness by the node's own checks, and leaves its ignored fields out of the fingerprints.
    pub fn for_node(node: &Node, mut object: Value) -> Self {
        let readiness = match &node.options.checks {
            Some(checks) => ReadinessSummary::checked(&object, checks),
            None => ReadinessSummary::of(&object),
        };
        let mut live = Self::with_readiness(&node.id, &object, readiness);
        if !node.options.ignore_fields.is_empty() {
            node.options.remove_ignored(&mut object);
            live.owners = owners(&object);
        }
        live
    }

    fn with_readiness(id: &ObjectId, object: &Value, readiness: ReadinessSummary) -> Self {
        let details = Some(KindDetails::of(id, object, &readiness)).filter(|it| *it != KindDetails::default());
        Self {
            uid: object["metadata"]["uid"].text().into(),
            version: version_of(object),
            terminating: terminating(object).map(Into::into),
            readiness,
            owners: owners(object),
            details: details.map(Box::new),
        }
    }

    /// The digest that the inventory would hold if `manager` had just applied `node` with this result.
    pub fn digest(&self, node: &Node, manager: Hash) -> Digest {
        let owned = self.owners.iter().find(|(owner, _)| [manager, any_manager()].contains(owner));
        let fields = match self.details.as_ref().and_then(|it| it.hands_off) {
            // No change counts as drift until the mark goes, and that does.
            Some(mark) => Hash::of(&[mark.as_bytes()]),
            None => owned.map(|(_, fields)| *fields).unwrap_or_default(),
        };
        Digest { content: node.content, fields: node.manifest.salted(fields) }
    }

    pub fn has(&self, test: impl FnOnce(&KindDetails) -> bool) -> bool {
        self.details.as_deref().is_some_and(test)
    }

    pub fn paused(&self) -> Option<&str> {
        self.details.as_ref()?.paused.as_deref()
    }

    pub fn is_older_than(&self, other: &Self) -> bool {
        self.version.zip(other.version).is_some_and(|(ours, theirs)| ours < theirs)
    }

    /// Versions that are not numbers cannot be compared, so either may be the newer.
    pub fn may_be_newer_than(&self, other: &Self) -> bool {
        self.version.zip(other.version).is_none_or(|(ours, theirs)| ours > theirs)
    }

    /// Whether this is the same object as `other`, at its version or a later one.
    pub fn shows(&self, other: &Self) -> bool {
        self.uid == other.uid && !self.is_older_than(other)
    }

    /// Whether the two differ in nothing but their version.
    pub fn differs_only_in_version(&self, other: &Self) -> bool {
        (&self.uid, &self.terminating, &self.readiness, &self.owners, &self.details)
            == (&other.uid, &other.terminating, &other.readiness, &other.owners, &other.details)
    }
}

/// Stands for the owner of all the fields of an object that has no managedFields.
fn any_manager() -> Hash {
    Hash::default()
}

fn owners(object: &Value) -> Box<[(Hash, Hash)]> {
    // Some aggregated APIs keep no managedFields, and an edit would then change no fingerprint.
    if object["metadata"]["managedFields"].items().is_empty() {
        let content = object.fields().filter(|(name, _)| !["metadata", "status"].contains(&name.as_str()));
        let content: Value = content.map(|(name, value)| (name.clone(), value.clone())).collect();
        return [(any_manager(), Hash::of(&[content.to_string().as_bytes()]))].into();
    }
    let given_up = wiring::fingerprint(object).map(|hash| hash.to_string());
    let owner = |(manager, set): (&str, &Value)| {
        (Hash::of(&[manager.as_bytes()]), managed_fields::fingerprint(object, set).salted(given_up.as_deref()))
    };
    managed_fields::bundle_managers(object).map(owner).collect()
}

pub fn version_of(object: &Value) -> Option<u64> {
    object["metadata"]["resourceVersion"].text().parse().ok()
}

/// If the object has the annotation that pauses it, this says so with the reason given.
pub fn paused(object: &Value) -> Option<String> {
    let why = object["metadata"]["annotations"][marks::PAUSED_ANNOTATION].as_str()?.trim();
    Some(if why.is_empty() {
        "it is paused".into()
    } else {
        format!("it is paused: {}", bounded(why, MAX_UNMASKED_BYTES))
    })
}

/// Flux's mark that says not to apply the object, unless that has come from a bundle's manifest.
pub fn hands_off(object: &Value) -> Option<&'static str> {
    let is_applied = |section: &str, mark: &str| {
        let path = managed_fields::steps_to(["metadata", section, mark]);
        managed_fields::bundle_managers(object).any(|(_, set)| managed_fields::has_path(set, &path))
    };
    let mut found = keep_marks(&object["metadata"]);
    found.find(|(section, mark)| is_hands_off(mark) && !is_applied(section, mark)).map(|(_, mark)| mark)
}

/// Every other command of kubectl that changes a pod template has a field manager of its own, or applies.
pub fn is_undone(deployment: &Value) -> bool {
    managed_fields::entries(deployment).iter().any(|entry| {
        (entry["manager"] == "kubectl" || entry["manager"] == "kubectl-rollout")
            && entry["operation"] == "Update"
            && entry["fieldsV1"]["f:spec"]["f:template"].is_object()
    })
}

pub fn owner_uids(object: &Value) -> Vec<Box<str>> {
    object["metadata"]["ownerReferences"].items().iter().map(|owner| owner["uid"].text().into()).collect()
}

/// Those of Kubernetes itself, and any on what holds others, wait for the object's users to go first.
fn has_a_controllers_finalizer(id: &ObjectId, object: &Value) -> bool {
    let is_built_in = |name: &Value| [FOREGROUND, "orphan", "batch.kubernetes.io/job-tracking"].contains(&name.text());
    !is_kept_by_default(id) && !object["metadata"]["finalizers"].items().iter().all(is_built_in)
}

/// Whether it is being deleted in the foreground, and nothing else holds it.
pub fn waits_only_for_dependents(object: &Value) -> bool {
    object["metadata"]["deletionTimestamp"].is_string() && object["metadata"]["finalizers"].items() == [FOREGROUND]
}

/// What an object that is being deleted still waits for.
pub fn terminating(object: &Value) -> Option<String> {
    object["metadata"]["deletionTimestamp"].as_str()?;
    let finalizers = object["metadata"]["finalizers"].items();
    if waits_only_for_dependents(object) {
        return Some(WAITS_FOR_PODS.into());
    }
    if !finalizers.is_empty() {
        return Some(format!("{HELD_BY_FINALIZER} {}", some_of(finalizers.iter().map(Lenient::text), 3)));
    }
    let conditions = if object["kind"] == "Namespace" { object["status"]["conditions"].items() } else { &[] };
    let blocking = conditions.iter().rfind(|condition| condition["status"] == "True");
    Some(blocking.map_or("being deleted", |condition| condition["message"].text()).into())
}

impl Grant {
    fn of(id: &ObjectId, binding: &Value) -> Self {
        let accounts =
            bound_accounts(id, binding).map(|it| format!("system:serviceaccount:{}:{}", it.namespace, it.name));
        let others = binding["subjects"].items().iter().filter(|subject| subject["kind"] != "ServiceAccount");
        let others = others.map(|subject| subject["name"].text()).filter(|name| name.starts_with("system:"));
        Self { role: bound_role(id, binding), subjects: accounts.map(Box::from).chain(others.map(Box::from)).collect() }
    }

    pub fn is_for(&self, account: &ObjectId) -> bool {
        let user = format!("system:serviceaccount:{}:{}", account.namespace, account.name);
        let neighbours = format!("system:serviceaccounts:{}", account.namespace);
        let names = [&*user, &*neighbours, "system:serviceaccounts", "system:authenticated"];
        self.subjects.iter().any(|subject| names.contains(&&**subject))
    }
}

impl KindDetails {
    fn of(id: &ObjectId, object: &Value, readiness: &ReadinessSummary) -> Self {
        let mut details = Self {
            paused: paused(object).map(Into::into),
            hands_off: hands_off(object),
            is_undone: id.is_deployment() && is_undone(object),
            may_be_stuck: id.is_stateful_set() && stuck_pods::may_be_stuck(object),
            pods_with_claims: (id.is_stateful_set() && !object["spec"]["volumeClaimTemplates"].items().is_empty())
                .then(|| object["spec"]["replicas"].number().try_into().unwrap_or_default()),
            has_its_ca: wiring::has_its_ca(id, object),
            run_time: if runs_to_an_end(id) { RunTime::of(object) } else { None },
            owner_uids: owner_uids(object),
            has_finalizer: has_a_controllers_finalizer(id, object),
            grant: id.is_role_binding().then(|| Grant::of(id, object).into()),
            is_shared_with_outsiders: is_shared_with_outsiders(object),
            is_patched: patch_record::annotations(object).next().is_some(),
            is_handed_over: managed_fields::has_applied(object, marks::HANDOVER_MANAGER),
            ..Self::default()
        };
        let built_in = || ReadinessSummary::of(object).verdict(Promise::default());
        if id.is_job() {
            details.job_finished = !matches!(built_in(), Verdict::Progressing(_));
            details.job_has_ttl = !object["spec"][JOB_TTL].is_null();
        }
        // A controller that says why it cannot create pods has given the root cause itself.
        let is_unready = || !readiness.verdict(Promise::default()).is_ready();
        if id.is_workload() && !id.group.is_empty() && is_unready() && replica_failure(object).is_none() {
            let has_pods =
                ["replicas", "currentNumberScheduled", "active"].iter().any(|it| object["status"][it].number() > 0);
            details.unready_pods = Some(&object["spec"]["selector"]).filter(|it| has_pods && it.is_object()).cloned();
            details.lacks_pods = !details.job_finished && lacks_pods(object);
        }
        // The user's own checks are not overruled.
        if id.is_claim() && readiness.verdict(Promise::default()) == built_in() {
            details.class_of_unbound_claim = class_of_unbound_claim(object).map(Into::into);
        }
        if id.is_webhook_configuration() {
            details.admission_names = object["webhooks"].items().iter().map(|it| it["name"].text().into()).collect();
        } else if id.is_admission() {
            details.admission_names = vec![object["spec"]["policyName"].as_str().unwrap_or(&id.name).into()];
        }
        details
    }
}
