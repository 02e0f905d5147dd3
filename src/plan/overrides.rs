//! Applies `spec.overrides` to the objects that they target.

use std::sync::Arc;

use super::{matcher::Matcher, node::Node};
use crate::{
    api::{Override, Target},
    manifest::{Invalid, ObjectId},
    readiness::Checks,
};

const MAX_RULES_PER_OBJECT: usize = 100;
/// Each takes milliseconds to compile.
const MAX_EXPRESSIONS: usize = 200;
const MAX_EXPRESSION_KIB: usize = 64;

/// The `cel=` checks.
pub fn expressions(overrides: &[Override]) -> impl Iterator<Item = &String> {
    let own = overrides.iter().flat_map(|given| given.ready_when.iter().chain(&given.failed_when));
    let awaited = overrides.iter().flat_map(|given| &given.wait_for).flat_map(|awaited| &awaited.ready_when);
    own.chain(awaited).filter(|text| text.trim_start().starts_with("cel="))
}

pub fn apply(nodes: &mut [Node], overrides: &[Override]) -> Result<(), Invalid> {
    let bytes: usize = expressions(overrides).map(String::len).sum();
    if expressions(overrides).count() > MAX_EXPRESSIONS || bytes > MAX_EXPRESSION_KIB << 10 {
        let limit = format!("{MAX_EXPRESSIONS} cel= checks, or {MAX_EXPRESSION_KIB} KiB of them");
        return Err(Invalid::new(format!("overrides have more than {limit}")));
    }
    for (index, given) in overrides.iter().enumerate() {
        let invalid = |why: String| Invalid::new(format!("overrides[{index}]: {why}"));
        let checks = Arc::new(Checks::parse(&given.ready_when, &given.failed_when).map_err(invalid)?);
        let pointers = given.ignore_fields.iter().map(|text| pointer(text).map_err(invalid));
        let pointers = pointers.collect::<Result<Vec<_>, _>>()?;
        let matcher = Matcher::new(&given.target);
        for Node { id, options, .. } in nodes.iter_mut().filter(|node| matcher.matches(&node.id)) {
            let before = options.checks.as_ref().map_or(0, |checks| checks.len()) + options.ignore_fields.len();
            if !(checks.is_empty() && pointers.is_empty())
                && before + checks.len() + pointers.len() > MAX_RULES_PER_OBJECT
            {
                return Err(invalid(format!("{id} has more than {MAX_RULES_PER_OBJECT} checks and ignored fields")));
            }
            match &mut options.checks {
                _ if checks.is_empty() => {}
                Some(earlier) => Arc::make_mut(earlier).append(&checks),
                none => *none = Some(checks.clone()),
            }
            options.ignore_fields.extend_from_slice(&pointers);
            options.drift_policy = given.drift_policy.or(options.drift_policy);
            options.restarts_on_change = given.restart_on_change.unwrap_or(options.restarts_on_change);
            let may_allow_deletes = matcher.matches_exactly(id);
            options.recreate = given.recreate.filter(|recreate| !recreate || may_allow_deletes).or(options.recreate);
            let may_unprotect = may_allow_deletes && (!options.has_keep_mark || names(&given.target, id));
            options.keep = given.keep.filter(|keep| *keep || may_unprotect).or(options.keep);
        }
    }
    Ok(())
}

/// A keep mark is its author's word on one object, so only a word on that very object overrules it.
pub fn names(target: &Target, id: &ObjectId) -> bool {
    target.name.as_deref() == Some(&id.name)
}

pub fn pointer(text: &str) -> Result<Arc<[String]>, String> {
    let steps = text.strip_prefix('/').ok_or_else(|| format!("ignoreFields {text:?} must start with /"))?;
    let steps: Vec<_> = steps.split('/').map(|step| step.replace("~1", "/").replace("~0", "~")).collect();
    match steps.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["apiVersion" | "kind" | "metadata" | "*"] | ["metadata" | "*", "name" | "*"] => {
            Err(format!("ignoreFields {text:?} covers the fields that identify the object"))
        }
        _ => Ok(steps.into()),
    }
}

#[cfg(test)]
mod tests {
    use crate::engine::testing::{config_maps, plan};

    #[test]
    fn a_kind_in_another_case_can_forbid_a_delete_but_not_allow_one() {
        let (allow, forbid) = ("recreate: true, keep: false", "recreate: false, keep: true");
        let cases = [
            (forbid, "ConfigMap", allow, true),
            (forbid, "configmap", allow, false),
            (forbid, "config*", allow, false),
            (allow, "configmap", forbid, false),
        ];
        for (first, kind, second, is_allowed) in cases {
            let spec = format!("overrides: [{{{first}}}, {{target: {{kind: {kind}}}, {second}}}]");
            let options = plan(&config_maps(&["a"]), &spec).nodes.remove(0).options;
            assert_eq!((options.recreate == Some(true), options.keep), (is_allowed, Some(!is_allowed)), "{spec}");
        }
    }
}
