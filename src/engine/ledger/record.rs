//! What status stores about an object, so that it survives a restart.

use crate::{
    api::{Entry, KeptChild, Outcome, SecondTry},
    engine::runs::run::Run,
    manifest::{Gvk, ObjectId},
    plan::{Node, Place},
    util::{
        digest::{Digest, Hash},
        masking::Masked,
    },
};

pub const SKIPPED: &str = "it is skipped";

/// The inventory's part of an entry.
#[derive(Debug, Default)]
pub struct Record {
    /// The object that the API server accepted. Another one with the same name is not ours.
    pub uid: Option<String>,
    pub digest: Option<Digest>,
    pub keep: bool,
    /// An override has said `keep: false`.
    pub is_unprotected: bool,
    /// Why it is kept, if that is known. Status does not store this.
    pub kept_because: Option<&'static str>,
    pub place: Place,
    pub is_new: bool,
    pub is_updating: bool,
    pub refused: Option<Box<str>>,
    pub had_ca: bool,
    pub is_over_limit: bool,
    pub goes_first: bool,
    pub second_try: Option<SecondTry>,
    pub awaits_restore: bool,
    pub adopted: bool,
    pub is_patch: bool,
    pub run: Option<Box<Run>>,
    pub kept_children: Vec<KeptChild>,
    pub warning: Option<Masked>,
}

impl Record {
    pub fn from_entry(entry: &Entry) -> Self {
        Self {
            uid: entry.uid.clone(),
            digest: entry.digest.as_deref().and_then(|digest| digest.parse().ok()),
            keep: entry.is_kept(),
            is_unprotected: entry.keep == Some(false) || (entry.is_patch && !entry.is_kept()),
            kept_because: None,
            place: Place { step: entry.step, has_no_rights: entry.has_no_rights },
            is_new: entry.is_new,
            is_updating: entry.is_updating,
            refused: entry.refused.as_deref().map(Into::into),
            had_ca: entry.had_ca,
            is_over_limit: entry.is_over_limit,
            goes_first: entry.goes_first,
            // A failure that status has told of without a second try gets none.
            second_try: entry.second_try.or((entry.outcome == Some(Outcome::Failed)).then_some(SecondTry::Spent)),
            awaits_restore: entry.awaits_restore,
            adopted: entry.adopted,
            is_patch: entry.is_patch,
            run: Run::of_entry(entry),
            kept_children: entry.kept_children.clone(),
            warning: entry.warning.clone(),
        }
    }

    /// An entry that has no state yet.
    pub fn to_entry(&self, id: &ObjectId, gvk: &Gvk) -> Entry {
        Entry {
            api_version: gvk.api_version.to_string(),
            kind: id.kind.to_string(),
            namespace: id.namespace().map(String::from),
            name: id.name.to_string(),
            uid: self.uid.clone(),
            digest: self.digest_to_store(id).map(|digest| digest.to_string()),
            keep: (self.keep || (self.is_unprotected && !self.is_patch)).then_some(self.keep),
            step: self.place.step,
            has_no_rights: self.place.has_no_rights,
            is_new: self.is_new,
            is_updating: self.is_updating,
            refused: self.refused.as_deref().map(Into::into),
            had_ca: self.had_ca,
            is_over_limit: self.is_over_limit,
            goes_first: self.goes_first,
            second_try: self
                .second_try
                .filter(|it| self.run.is_none() || (*it == SecondTry::Owed && !self.has_succeeded())),
            awaits_restore: self.awaits_restore,
            adopted: self.adopted,
            is_patch: self.is_patch,
            outcome: self.run.as_deref().map(Run::outcome),
            kept_children: self.kept_children.clone(),
            warning: self.warning.clone(),
            ..Entry::default()
        }
    }

    /// Whoever may read status could test guesses at a Secret against its digest. The content hash of a hook gives
    /// nothing away, and its outcome needs that.
    pub fn digest_to_store(&self, id: &ObjectId) -> Option<Digest> {
        match self.digest {
            Some(digest) if id.is_secret() => self.run.is_some().then(|| Digest { fields: Hash::default(), ..digest }),
            digest => digest,
        }
    }

    pub fn note_refused(&mut self, node: &Node) {
        self.refused = Some(name_in_status(node).into());
    }

    pub fn was_refused(&self, node: &Node) -> bool {
        self.refused.as_deref().is_some_and(|refused| refused == name_in_status(node))
    }

    pub fn has_content_of(&self, node: &Node) -> bool {
        self.digest.is_some_and(|digest| digest.content == node.content)
    }

    /// The finished run of a Job, if it was of this content.
    pub fn run_of(&self, node: &Node) -> Option<&Run> {
        if self.has_content_of(node) { self.run.as_deref() } else { None }
    }

    /// Whether the object is to be deleted when it leaves, if the guards allow that.
    pub fn is_to_be_deleted(&self) -> bool {
        !self.keep && !self.is_patch
    }

    pub fn has_succeeded(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.outcome() == Outcome::Complete)
    }

    /// The recorded object is gone, so whatever takes its name starts afresh.
    pub fn forget_instance(&mut self, node: &Node) {
        let kept_children = std::mem::take(&mut self.kept_children);
        *self = Self {
            kept_children,
            is_new: self.is_new,
            is_updating: self.is_updating,
            had_ca: self.had_ca,
            goes_first: self.goes_first,
            second_try: self.second_try,
            ..Self::default()
        };
        self.take_from_plan(node);
    }

    /// The recorded object is gone, and its adoption with it. Its run still counts.
    pub fn forget_uid_and_adoption(&mut self, node: &Node) {
        self.uid = None;
        if std::mem::take(&mut self.adopted) {
            self.decide_keep(node);
        }
    }

    /// Records what has to be known of the object when this plan is gone, such as how and when to remove it.
    pub fn take_from_plan(&mut self, node: &Node) {
        self.decide_keep(node);
        self.place = node.place;
        self.is_patch = node.manifest.is_patch;
        if self.digest.is_some() && !self.has_content_of(node) {
            self.second_try = None;
            self.is_updating |= node.is_backend;
        }
        self.is_over_limit = false;
    }

    fn decide_keep(&mut self, node: &Node) {
        let outlasts_the_bundle = node.hook.as_ref().is_some_and(|hook| hook.outlasts_the_bundle);
        self.is_unprotected = node.options.keep == Some(false);
        self.keep = node.options.keeps(&node.id, self.adopted) || (outlasts_the_bundle && !self.is_unprotected);
        self.kept_because = outlasts_the_bundle.then_some("a delete hook has made it");
    }

    /// For a node that is not being applied. Nothing loses its protection by that.
    pub fn keep_as_planned(&mut self, node: &Node) {
        if node.is_left_alone_for_good() {
            self.keep_because(SKIPPED);
        }
        self.keep |= node.options.keeps(&node.id, self.adopted);
        self.is_patch |= node.manifest.is_patch;
    }

    pub fn keep_because(&mut self, why: &'static str) {
        self.keep = true;
        self.kept_because = Some(why);
    }

    /// Whether the object may be created if it is missing. One that held data would come back empty.
    pub fn allows_creating(&self, node: &Node) -> bool {
        let has_run = self.run.is_some();
        // New content may have deleted it on purpose. Going by that, and not by the delete, also holds after a crash.
        let is_replaced =
            !self.has_content_of(node) && self.is_unprotected && node.options.recreate.unwrap_or(node.hook.is_some());
        let is_lost = self.uid.is_some() && node.is_irreplaceable() && !has_run && !is_replaced;
        !is_lost && !self.awaits_restore
    }
}

/// Status has no hash of a Secret's manifest, so only an engine that has seen two of those can tell them apart.
fn name_in_status(node: &Node) -> String {
    if node.id.is_secret() { "Secret".into() } else { node.content.to_string() }
}
