//! Picks the rule for an object, and keeps its answer.

use serde_json::Value;

use super::{
    checks::Checks,
    conditions, general, kubernetes,
    promise::Promise,
    rules,
    verdict::{Cause, Verdict, progressing},
};
use crate::{
    api::Reason,
    manifest::{group_of, is_builtin_group},
    util::json::Lenient,
};

/// What readiness needs from an object, small enough to keep for all of them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ReadinessSummary {
    Final(Verdict),
    /// The general rule found nothing wrong. The rest depends on a CRD, which can change while the object does not.
    DependsOnCrd {
        content: StatusContent,
        omits_ready_replicas: bool,
        positive_conditions: Box<[(&'static str, Verdict)]>,
    },
}

/// What the status of an object holds, when it shows nothing wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StatusContent {
    Nothing,
    NotUnderstood,
    GoodSigns,
}

impl ReadinessSummary {
    pub fn of(object: &Value) -> Self {
        let group = group_of(object["apiVersion"].text());
        let kind = object["kind"].text();
        if is_builtin_group(group) {
            return Self::Final(kubernetes::verdict(group, kind, object).unwrap_or_else(unchecked));
        }
        if let Some(verdict) = rules::verdict(group, kind, object) {
            return Self::Final(verdict);
        }
        let content = match general::verdict(object) {
            Some(Verdict::Ready) => StatusContent::GoodSigns,
            Some(verdict) => return Self::Final(verdict),
            None if general::has_status(object) => StatusContent::NotUnderstood,
            None => StatusContent::Nothing,
        };
        Self::DependsOnCrd {
            content,
            omits_ready_replicas: general::omits_ready_replicas(object),
            positive_conditions: conditions::positive(object).collect(),
        }
    }

    /// The verdict of the user's own checks, which may fall back on the built-in one.
    pub fn checked(object: &Value, checks: &Checks) -> Self {
        checks.verdict(object).map_or_else(|| Self::of(object), Self::Final)
    }

    pub fn verdict(&self, promise: Promise) -> Verdict {
        let (content, conditions) = match self {
            Self::Final(verdict) => return verdict.clone(),
            Self::DependsOnCrd { omits_ready_replicas: true, .. } if promise.counts_ready_replicas => {
                return progressing("PodsNotReady", "none of its replicas is ready");
            }
            Self::DependsOnCrd { content, positive_conditions, .. } => (content, positive_conditions),
        };
        match (promise.condition, content) {
            (Some(promised), _) => match conditions.iter().find(|(kind, _)| *kind == promised) {
                Some((_, verdict)) => verdict.clone(),
                None => progressing("NoStatus", format!("its controller has not set the {promised} condition yet")),
            },
            (None, StatusContent::GoodSigns) => Verdict::Ready,
            (None, StatusContent::Nothing) if !promise.has_status => Verdict::Ready,
            (None, StatusContent::Nothing | StatusContent::NotUnderstood) => unchecked(),
        }
    }
}

/// It has no message, because a bundle can hold thousands of such objects.
fn unchecked() -> Verdict {
    Verdict::ReadyBecause(Cause::new(Reason::Unchecked.into(), ""))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::readiness::testing::{object, short};

    #[test]
    fn a_crds_promise_decides_what_the_general_rule_leaves_open() {
        let nothing = Promise::default();
        let status = Promise { has_status: true, ..nothing };
        let healthy = Promise { condition: Some("Healthy"), ..status };
        let counts = Promise { counts_ready_replicas: true, ..status };
        let cases = [
            ("status: {replicas: 3}", counts, "PodsNotReady"),
            ("status: {replicas: 3, phase: Ready}", counts, "Ready"),
            ("status: {replicas: 3}", status, "Ready: Unchecked"),
            ("spec: {}", nothing, "Ready"),
            ("spec: {}", status, "Ready: Unchecked"),
            ("spec: {}", healthy, "NoStatus"),
            ("status: {phase: Mellow}", nothing, "Ready: Unchecked"),
            ("status: {phase: Running}", status, "Ready"),
            ("status: {phase: Running}", healthy, "NoStatus"),
            ("status: {phase: Failed}", healthy, "Progressing: Failed"),
            ("status: {conditions: [{type: Healthy, status: 'True'}]}", healthy, "Ready"),
        ];
        for (rest, promise, expected) in cases {
            assert_eq!(short(ReadinessSummary::of(&object("Widget", rest)).verdict(promise)), expected, "{rest}");
        }
    }

    #[test]
    fn a_built_in_rule_comes_before_the_promise_and_a_users_check_before_both() {
        let promise = Promise { condition: Some("Ready"), ..Promise::default() };
        let mut repository = object("HelmRepository", "spec: {type: oci}, status: {observedGeneration: -1}");
        repository["apiVersion"] = "source.toolkit.fluxcd.io/v1".into();
        assert_eq!(short(ReadinessSummary::of(&repository).verdict(promise)), "Ready");

        let checks = Checks::parse(&[], &["create".into()]).unwrap();
        assert_eq!(short(ReadinessSummary::checked(&repository, &checks).verdict(promise)), "Failed: FailedWhen");
    }
}
