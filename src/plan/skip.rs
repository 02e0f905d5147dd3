//! Why an object of the bundle is listed and not applied.

use serde_json::Value;

use super::{
    matcher::Matcher,
    node::{Outlined, Skip},
    unused::no_match,
};
use crate::{
    api::{AppliedAs, Override, Reason},
    manifest::{HookEvents, Invalid, ObjectId, Warning},
};

const LOCAL_CONFIG: &str = "config.kubernetes.io/local-config";

pub fn by_overrides(all: &mut [Outlined], overrides: &[Override]) -> Result<(), Invalid> {
    for (index, given) in overrides.iter().enumerate() {
        let Some(skips) = given.skip else { continue };
        let matcher = Matcher::new(&given.target);
        if skips && !all.is_empty() && !all.iter().any(|(node, _)| matcher.matches(&node.id)) {
            let why = no_match(&given.target, all.iter().map(|(node, _)| &node.id));
            return Err(Invalid::new(format!("overrides[{index}] has skip, but {why}")));
        }
        let skip = || Box::new(Skip { reason: Reason::Override, message: format!("overrides[{index}] skips it") });
        for (node, _) in all.iter_mut().filter(|(node, _)| matcher.matches(&node.id)) {
            node.skip = skips.then(skip);
        }
    }
    Ok(())
}

/// A bundle that applied its own resource, or one of its sources, would undo the very edit that it is carrying out.
pub fn own_parts(all: &mut [Outlined], own: &[ObjectId], warnings: &mut Vec<Warning>) {
    const WHY: &str = "a bundle applies neither itself nor its own sources";
    for (node, _) in all.iter_mut().filter(|(node, _)| node.skip.is_none() && own.contains(&node.id)) {
        node.skip = Some(Box::new(Skip { reason: Reason::Itself, message: WHY.into() }));
        warnings
            .push(Warning { message: format!("{} is skipped: {WHY}", node.id), origin: node.manifest.origin.clone() });
    }
}

impl Skip {
    /// The reason that holds whichever hooks run.
    pub fn of(annotations: &Value) -> Option<Self> {
        let events = HookEvents::of(annotations);
        if events.is_hook() && !events.may_run() {
            return Some(Self { reason: Reason::Hook, message: format!("a {} hook is never applied", events.text) });
        }
        let is_local = annotations[LOCAL_CONFIG].as_str().is_some_and(|value| value != "false");
        let local = || Self { reason: Reason::LocalConfig, message: format!("it has the annotation {LOCAL_CONFIG}") };
        is_local.then(local)
    }

    pub fn of_idle_hook(annotations: &Value, applied_as: AppliedAs) -> Self {
        let when = match applied_as {
            AppliedAs::Install => "on an install",
            AppliedAs::Adoption => "when a bundle adopts objects that are running",
            AppliedAs::Restore => "after a restore; if none of the bundle's objects is going to be restored, reconcile",
            AppliedAs::Rollback => "on a rollback",
            _ => "on an upgrade",
        };
        Self {
            reason: Reason::Hook,
            message: format!("a {} hook does not run {when}", HookEvents::of(annotations).text),
        }
    }
}
