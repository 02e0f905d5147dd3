//! What Helm's and Argo CD's annotations say about one object.

use serde_json::Value;

use crate::{
    api::AppliedAs,
    manifest::{DeleteEvent, HookEvents, HookPhase, ObjectId, is_builtin_group},
    util::{json::Lenient, text::comma_list},
};

const SYNC_WAVE: &str = "argocd.argoproj.io/sync-wave";

/// A place in the order. What is in an earlier one goes first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot {
    pub phase: HookPhase,
    /// A sync wave, or a hook's weight.
    pub wave: i64,
    /// Helm runs the Jobs of one weight one after another, by name.
    pub job_name: Option<Box<str>>,
}

/// A hook that runs for this content.
#[derive(Clone, Debug, PartialEq)]
pub struct Hook {
    /// The event as the annotation names it, such as `pre-upgrade`.
    pub event: &'static str,
    pub slot: Slot,
    /// An account or a role often serves the hooks of several phases.
    pub last_phase: HookPhase,
    pub is_helms: bool,
    /// Helm waits only for Jobs and Pods.
    pub must_be_ready: bool,
    /// What it needs is applied before it even if that exists already.
    pub is_of_an_install: bool,
    /// It is only for an install, so one success is enough, even if its manifest has changed since.
    pub runs_once: bool,
    /// Its run began in earlier content.
    pub is_carried_over: bool,
    /// Its manifest has `generateName`, so each content gives it another name.
    pub has_generated_name: bool,
    pub goes_on_success: bool,
    pub goes_on_failure: bool,
    pub is_for_deletion: bool,
    /// It is what a delete hook has made, such as a backup, so it stays when the bundle has gone.
    pub outlasts_the_bundle: bool,
}

/// Whether the object does its work by running to an end.
pub fn runs_to_an_end(id: &ObjectId) -> bool {
    id.is_job() || id.is("", "Pod")
}

/// Whether a hook of this kind does its work by being created. Any other is updated in place.
pub fn runs(id: &ObjectId) -> bool {
    runs_to_an_end(id) || !is_builtin_group(&id.group)
}

/// The error is the annotation that holds no whole number.
pub fn sync_wave(annotations: &Value) -> Result<Option<i64>, &'static str> {
    number(annotations, SYNC_WAVE)
}

/// As in Argo CD, a hook's sync wave comes before its weight.
pub fn wave_of_hook(annotations: &Value) -> Result<Option<i64>, &'static str> {
    sync_wave(annotations)?.map_or_else(|| number(annotations, "helm.sh/hook-weight"), |wave| Ok(Some(wave)))
}

fn number(annotations: &Value, key: &'static str) -> Result<Option<i64>, &'static str> {
    match &annotations[key] {
        Value::Null => Ok(None),
        value => value.as_i64().or_else(|| value.text().trim().parse().ok()).map(Some).ok_or(key),
    }
}

impl Hook {
    /// One for each phase in which the object runs for this content.
    pub fn all_of(id: &ObjectId, annotations: &Value, wave: i64, applied_as: AppliedAs) -> Vec<Self> {
        let events = HookEvents::of(annotations);
        let hook = |(event, phase)| Self {
            is_of_an_install: applied_as == AppliedAs::Install,
            runs_once: applied_as == AppliedAs::Install && !events.is_for(AppliedAs::Upgrade),
            ..Self::new(id, annotations, event, phase, wave)
        };
        let mut hooks: Vec<_> = events.due(applied_as).map(hook).collect();
        // Any other hook that stays in the cluster is an ordinary object, and goes back with the rest.
        if applied_as == AppliedAs::Rollback && hooks.is_empty() && !runs(id) {
            hooks.extend(events.due(AppliedAs::Upgrade).map(hook).filter(|hook| !hook.goes_on_success));
        }
        hooks.dedup_by_key(|hook| hook.slot.phase);
        hooks
    }

    /// The next thing to happen is that objects go for good, so even Helm's custom resources are waited for.
    pub fn of_deletion(id: &ObjectId, annotations: &Value, event: DeleteEvent) -> Option<Self> {
        let wave = wave_of_hook(annotations).ok().flatten().unwrap_or_default();
        let hook = Self::new(id, annotations, HookEvents::of(annotations).name_of(event)?, HookPhase::Before, wave);
        let is_custom = !is_builtin_group(&id.group);
        Some(Self {
            must_be_ready: hook.must_be_ready || is_custom,
            is_for_deletion: true,
            is_of_an_install: true,
            outlasts_the_bundle: is_custom && !hook.goes_on_success,
            ..hook
        })
    }

    fn new(id: &ObjectId, annotations: &Value, event: &'static str, phase: HookPhase, wave: i64) -> Self {
        let is_helms = HookEvents::of(annotations).is_helms;
        let lists = |key: &str, policy| comma_list(annotations[key].text()).any(|it| it.eq_ignore_ascii_case(policy));
        let has_policy = |helm, argo| {
            lists("helm.sh/hook-delete-policy", helm) || lists("argocd.argoproj.io/hook-delete-policy", argo)
        };
        let goes_on_success = has_policy("hook-succeeded", "HookSucceeded");
        let goes_on_failure = has_policy("hook-failed", "HookFailed");
        Self {
            event,
            slot: Slot { phase, wave, job_name: (is_helms && runs_to_an_end(id)).then(|| id.name.clone()) },
            // Argo CD deletes what has succeeded only once the whole sync has.
            last_phase: if is_helms { phase } else { HookPhase::AfterReady },
            is_helms,
            must_be_ready: !is_helms || runs_to_an_end(id),
            is_of_an_install: false,
            runs_once: false,
            is_carried_over: false,
            has_generated_name: false,
            goes_on_success,
            // Any other object can turn unhealthy long after it has done its work as a hook.
            goes_on_failure: goes_on_failure && runs_to_an_end(id),
            is_for_deletion: false,
            outlasts_the_bundle: false,
        }
    }
}
