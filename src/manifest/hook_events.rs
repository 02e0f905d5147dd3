//! The events that Helm's or Argo CD's annotation names for a hook.

use serde_json::Value;

use crate::{
    api::AppliedAs,
    util::{json::Lenient, text::comma_list},
};

/// The parts of applying one content, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum HookPhase {
    Before,
    /// The ordinary objects are applied in this one.
    Main,
    AfterApplied,
    AfterReady,
}

/// Each event that hooks run for, its phase, and the one kind of content that it is for, unless it is for installs and upgrades alike.
const HOOK_EVENTS: [(&str, HookPhase, Option<AppliedAs>); 9] = [
    ("pre-install", HookPhase::Before, Some(AppliedAs::Install)),
    ("pre-upgrade", HookPhase::Before, Some(AppliedAs::Upgrade)),
    ("pre-rollback", HookPhase::Before, Some(AppliedAs::Rollback)),
    ("PreSync", HookPhase::Before, None),
    ("Sync", HookPhase::Main, None),
    ("post-install", HookPhase::AfterApplied, Some(AppliedAs::Install)),
    ("post-upgrade", HookPhase::AfterApplied, Some(AppliedAs::Upgrade)),
    ("post-rollback", HookPhase::AfterApplied, Some(AppliedAs::Rollback)),
    ("PostSync", HookPhase::AfterReady, None),
];
/// The two occasions in a bundle's deletion on which hooks run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeleteEvent {
    PreDelete,
    PostDelete,
}

const DELETE_EVENTS: [(&str, DeleteEvent); 4] = [
    ("pre-delete", DeleteEvent::PreDelete),
    ("PreDelete", DeleteEvent::PreDelete),
    ("post-delete", DeleteEvent::PostDelete),
    ("PostDelete", DeleteEvent::PostDelete),
];

const NEVER_RUN: [&str; 5] = ["test", "test-success", "test-failure", "SyncFail", "Skip"];

/// Helm 2 installed such an object first, and since then it is an ordinary one.
const CRD_INSTALL: &str = "crd-install";
const ARGO: &str = "argocd.argoproj.io/hook";
const HELM: &str = "helm.sh/hook";

/// An annotation's value. As in Helm, letter case makes no difference.
#[derive(Clone, Copy)]
pub struct HookEvents<'a> {
    pub text: &'a str,
    pub is_helms: bool,
}

impl<'a> HookEvents<'a> {
    /// Argo CD goes by its own annotation if that names a known event.
    pub fn of(annotations: &'a Value) -> Self {
        let argo = Self { text: annotations[ARGO].text(), is_helms: false };
        let helm = Self { text: annotations[HELM].text(), is_helms: true };
        if argo.words().any(is_known) || helm.text.is_empty() { argo } else { helm }
    }

    /// Whether the object is anything but an ordinary one.
    pub fn is_hook(self) -> bool {
        self.words().next().is_some()
    }

    pub fn has(self, event: &str) -> bool {
        self.words().any(|word| word.eq_ignore_ascii_case(event))
    }

    /// Whether some content would run it. A deletion does not count.
    pub fn may_run(self) -> bool {
        HOOK_EVENTS.iter().any(|(event, ..)| self.has(event))
    }

    /// Its events for this kind of content, each with its phase.
    pub fn due(self, applied_as: AppliedAs) -> impl Iterator<Item = (&'static str, HookPhase)> {
        let is_sync = matches!(applied_as, AppliedAs::Install | AppliedAs::Upgrade);
        let due = HOOK_EVENTS
            .into_iter()
            .filter(move |(event, _, only)| only.map_or(is_sync, |it| it == applied_as) && self.has(event));
        due.map(|(event, phase, _)| (event, phase))
    }

    pub fn is_for(self, applied_as: AppliedAs) -> bool {
        self.due(applied_as).next().is_some()
    }

    /// Its name for the event, if it runs then.
    pub fn name_of(self, event: DeleteEvent) -> Option<&'static str> {
        DELETE_EVENTS.iter().find(|(name, its)| *its == event && self.has(name)).map(|(name, _)| *name)
    }

    pub fn runs_on_deletion(self) -> bool {
        DELETE_EVENTS.iter().any(|(name, _)| self.has(name))
    }

    pub fn first_unknown(self) -> Option<&'a str> {
        self.words().find(|word| !is_known(word))
    }

    fn words(self) -> impl Iterator<Item = &'a str> {
        comma_list(self.text).filter(|word| *word != CRD_INSTALL)
    }
}

fn is_known(word: &str) -> bool {
    let run = HOOK_EVENTS.iter().map(|(event, ..)| event).chain(DELETE_EVENTS.iter().map(|(event, _)| event));
    run.chain(&NEVER_RUN).any(|event| event.eq_ignore_ascii_case(word))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_object_is_ordinary_or_a_hook_that_may_run_or_one_that_never_does() {
        // Helm's annotation and Argo CD's; whether it is a hook, and may run; its unknown event.
        let rows = [
            ("", "", false, false, None),
            ("crd-install", "", false, false, None),
            ("test, pre-delete", "", true, false, None),
            ("Pre-Delete,", "", true, false, None),
            ("pre-delete,post-delte", "", true, false, Some("post-delte")),
            ("PRE-INSTALL,pre-delete", "", true, true, None),
            ("pre-install", "SyncFail", true, false, None),
            ("pre-install", "typo", true, true, None),
            ("", "PreSinc", true, false, Some("PreSinc")),
        ];
        for (helm, argo, is_hook, may_run, unknown) in rows {
            let annotations = json!({HELM: helm, ARGO: argo});
            let events = HookEvents::of(&annotations);
            assert_eq!((events.is_hook(), events.may_run(), events.first_unknown()), (is_hook, may_run, unknown));
        }
    }
}
