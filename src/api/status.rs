//! What the operator reports about a bundle.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{content::ContentRecord, reason::Reason};
use crate::util::masking::Masked;

pub const READY: &str = "Ready";
pub const RECONCILING: &str = "Reconciling";
pub const STALLED: &str = "Stalled";

/// The `waitingFor` of an entry that waits for other bundles.
pub const DEPENDS_ON: &str = "spec.dependsOn";
/// The `waitingFor` of an entry whose prune waits for a person.
pub const PRUNE_LIMIT: &str = "spec.pruneLimit";

/// What the cluster holds of the bundle.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BundleStatus {
    /// The generation that this status describes; -1 until the operator has seen the bundle.
    #[serde(default = "never_observed")]
    pub observed_generation: i64,

    /// Ready, Reconciling and Stalled, as kstatus defines them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,

    /// How many of the objects are Ready, such as `41/49`. Those that are Skipped or Deleting do not count.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ready: Option<String>,

    /// Identifies the generation, and the bytes in the sources and values, that this status describes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_revision: Option<String>,

    /// The content that is being applied, and which hooks run for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<ContentRecord>,

    /// The content is an upgrade that has yet to pass its preflight, so none of it has been applied.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub awaits_preflight: bool,

    /// When the progress deadline started to run. Absent while the bundle is Ready.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub progressing_since: Option<Timestamp>,

    /// The last value of the `manifestbundle.dev/reconcile-at` annotation that was acted on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_handled_reconcile_at: Option<String>,

    /// The last value of the `manifestbundle.dev/prune-at` annotation that was acted on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_handled_prune_at: Option<String>,

    /// While the bundle is being deleted: how far its delete hooks have got.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delete_hooks: Option<DeleteHookStage>,

    /// Meanwhile: the releases whose delete hooks do not run, named as in `content.releases`. The whole bundle is "".
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
    pub staying_releases: Vec<String>,

    /// Things that do not stop the bundle from being Ready, but that are probably not meant. At most 16 are listed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
    pub warnings: Vec<Masked>,

    /// The last five contents, the oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
    pub history: Vec<super::HistoryEntry>,
    /// Every object, in apply order. This is also the inventory that pruning and deletion work from.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
    pub objects: Vec<Entry>,
}

fn never_observed() -> i64 {
    -1
}

impl Default for BundleStatus {
    fn default() -> Self {
        serde_json::from_str("{}").expect("every field of the status has a default")
    }
}

impl BundleStatus {
    /// Whether it describes this generation of the spec. Nothing in an older status may be relied on.
    pub fn is_about(&self, generation: i64) -> bool {
        self.observed_generation == generation
    }

    /// Whether it describes this generation with this content, wherever that was read from.
    pub fn is_about_content(&self, generation: i64, content: &ContentRecord) -> bool {
        let is_same = match &self.content {
            Some(stored) => stored.digest == content.digest,
            // A status with no record of its content can only be about the first.
            None => content.number == 1,
        };
        self.is_about(generation) && self.observed_revision.is_some() && is_same
    }

    pub fn condition(&self, kind: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.kind == kind)
    }

    /// An entry alone does not show this, because content that lacks a value gets its entries too.
    pub fn has_had_usable_content(&self) -> bool {
        let is_applied = |entry: &Entry| entry.uid.is_some();
        self.content.is_some() || self.observed_revision.is_some() || self.objects.iter().any(is_applied)
    }

    /// Whether the history has content that came with this generation.
    pub fn has_content_of(&self, generation: i64) -> bool {
        self.history.iter().any(|entry| entry.generation == generation && entry.digest.is_some())
    }

    /// Whether it has been Ready with the content that it is about.
    pub fn was_ever_ready(&self) -> bool {
        let digest = self.content.as_ref().map(|content| &content.digest);
        self.history.iter().any(|entry| entry.ready_at.is_some() && entry.digest.as_ref() == digest)
    }

    /// Whether only a change to the bundle or its sources can make it Ready.
    pub fn is_invalid(&self) -> bool {
        self.is(STALLED) && self.is_because_of(&[Reason::InvalidManifests, Reason::DependencyCycle, Reason::TooLarge])
    }

    /// Whether all that keeps it from being Ready is objects that are left as they are on purpose.
    pub fn is_left_alone(&self) -> bool {
        self.is_because_of(&[Reason::Drifted, Reason::Paused]) && !self.is(RECONCILING) && !self.is(STALLED)
    }

    fn is_because_of(&self, reasons: &[Reason]) -> bool {
        self.condition(READY).is_some_and(|ready| reasons.iter().any(|reason| ready.reason == *reason))
    }

    /// Whether the condition is present and True.
    pub fn is(&self, kind: &str) -> bool {
        self.condition(kind).is_some_and(|condition| condition.status == "True")
    }
}

/// One aspect of the bundle's state.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    /// Ready, Reconciling or Stalled.
    #[serde(rename = "type")]
    pub kind: String,

    /// True or False.
    pub status: String,

    /// The cause, in one CamelCase word.
    pub reason: Masked,

    /// The cause, for people.
    pub message: Masked,

    /// The generation that this condition describes.
    pub observed_generation: i64,

    /// When `status` last changed.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub last_transition_time: Timestamp,
}

/// One object of the bundle.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    /// The API version that the object is applied at.
    pub api_version: String,

    /// The object's kind.
    pub kind: String,

    /// The object's namespace; absent if it is cluster-scoped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,

    /// The object's name.
    pub name: String,

    /// Pending: this content is not applied yet. Progressing: applied, not ready. Ready: applied and ready.
    /// Failed: needs a person. Skipped: left alone, or a hook that does not run now. Deleting: left the bundle, not yet gone.
    pub state: State,

    /// Why the object is in this state, in one CamelCase word. On a Ready object, `Unchecked` means that no rule could
    /// judge its status.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Masked>,

    /// Why the object is in this state, for people.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<Masked>,

    /// The object, bundle or webhook that this one waits behind, such as `Deployment shop/web`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waiting_for: Option<Masked>,

    /// What the API server or the operator warned of when the object was last applied.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<Masked>,

    /// The UID of the object that the API server accepted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uid: Option<String>,

    /// Identifies the content that was accepted. Never set for a Secret.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,

    /// True: the object is released rather than deleted when it leaves. False: an override lets it be deleted even if
    /// it owns volume claims.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keep: Option<bool>,

    /// The bundle came from a backup, and this object has yet to be restored with its data. A reconcile creates it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub awaits_restore: bool,

    /// The object existed before any bundle applied it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub adopted: bool,

    /// The object is not the bundle's, which only patches it. When it leaves, the patch is undone.
    #[serde(default, rename = "existing", skip_serializing_if = "std::ops::Not::not")]
    pub is_patch: bool,

    /// Objects with a higher step are deleted first. It counts the waves, dependencies and references that lead to this one.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub step: u32,
    /// It is a workload to which the bundle gives no rights, so it need not wait for the finalizers of lower steps.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_no_rights: bool,
    /// It is a workload that has never been Ready, so no workload that works is pruned yet.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_new: bool,
    /// It is a workload whose manifest has changed, and that has not been Ready since.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_updating: bool,
    /// Identifies a manifest that was found invalid after its content had started. That holds no later upgrade.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refused: Option<String>,
    /// Its webhooks have had a CA, so it is not Ready without one.
    #[serde(default, rename = "hadCA", skip_serializing_if = "std::ops::Not::not")]
    pub had_ca: bool,
    /// It left the bundle in an edit that exceeds `pruneLimit`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_over_limit: bool,

    /// It is a hook that goes before the other objects, and has yet to get through.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub goes_first: bool,

    /// Owed if this hook has failed too early to count, and runs once more. Spent if its next failure is final.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub second_try: Option<SecondTry>,

    /// How a Job or hook with this content ended: Complete or Failed. It outlives the object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Outcome>,

    /// Objects that have to stay, and that are in this one, name it as their owner or refer to it. It is not deleted
    /// while one of them exists, and not recreated while one still depends on it.
    #[serde(default, rename = "holds", skip_serializing_if = "Vec::is_empty")]
    pub kept_children: Vec<KeptChild>,
}

fn is_zero(number: &u32) -> bool {
    *number == 0
}

impl Entry {
    pub fn is_kept(&self) -> bool {
        self.keep == Some(true)
    }

    /// The reason, if it is one of our words. An object can use any word, and so also one of those.
    pub fn known_reason(&self) -> Option<Reason> {
        self.reason.as_ref()?.parse().ok()
    }

    /// The reason, unless the object itself may have given it.
    pub fn operators_reason(&self) -> Option<Reason> {
        let is_applied = matches!(self.state, State::Progressing | State::Ready | State::Failed);
        if is_applied { None } else { self.known_reason() }
    }

    /// Whether the bundle skips the object, and has never applied it.
    pub fn is_only_skipped(&self) -> bool {
        self.state == State::Skipped && self.uid.is_none()
    }

    pub fn is_left_alone(&self) -> bool {
        matches!(self.operators_reason(), Some(Reason::Drifted | Reason::Paused))
    }

    pub fn is_unchecked(&self) -> bool {
        self.state == State::Ready && self.known_reason() == Some(Reason::Unchecked)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize, JsonSchema)]
pub enum State {
    #[default]
    Pending,
    Progressing,
    Ready,
    Failed,
    Skipped,
    Deleting,
}

impl State {
    pub const ALL: [Self; 6] =
        [Self::Pending, Self::Progressing, Self::Ready, Self::Failed, Self::Skipped, Self::Deleting];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pending => "Pending",
            Self::Progressing => "Progressing",
            Self::Ready => "Ready",
            Self::Failed => "Failed",
            Self::Skipped => "Skipped",
            Self::Deleting => "Deleting",
        }
    }

    pub fn is_done(self) -> bool {
        matches!(self, Self::Ready | Self::Skipped)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub enum Outcome {
    Complete,
    Failed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
pub enum DeleteHookStage {
    NotStarted,
    PreDelete,
    Between,
    PostDelete,
    Done,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub enum SecondTry {
    Owed,
    Spent,
}

/// An object that has to stay.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct KeptChild {
    /// The object's API version.
    pub api_version: String,

    /// The object's kind.
    pub kind: String,

    /// The object's namespace; absent if it is cluster-scoped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,

    /// The object's name.
    pub name: String,
}

impl KeptChild {
    /// An entry lists no more than this. One that is full is never deleted, because some may be missing from it.
    pub const MAX_LISTED: usize = 20;

    /// Adds a child to a list, unless it is there already or the list is full.
    pub fn add_to(&self, list: &mut Vec<Self>) {
        if list.len() < Self::MAX_LISTED && !list.contains(self) {
            list.insert(0, self.clone());
        }
    }
}
