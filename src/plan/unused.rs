//! Finds the overrides and ignored fields that have no effect, since a typo in one would otherwise go unnoticed.

use std::collections::HashMap;

use serde_json::Value;

use super::{
    matcher::Matcher,
    node::Node,
    overrides::{names, pointer},
};
use crate::{
    api::{Override, Target},
    manifest::ObjectId,
    util::json::Lenient,
};

/// Each one costs a comparison with every object, and status has room for few.
const MAX_UNUSED: usize = 20;
const MAX_COMPARED_CHARACTERS: usize = 253;

/// Something in `spec.overrides` that has no effect on the manifests.
#[derive(Debug)]
pub struct Unused {
    pub message: String,
    /// This is set if it is the target that matches nothing.
    target: Option<Matcher>,
}

impl Unused {
    /// Whether it does have an effect on an object that is not in the plan.
    pub fn matches(&self, id: &ObjectId) -> bool {
        self.target.as_ref().is_some_and(|target| target.matches(id))
    }
}

pub fn find(overrides: &[Override], nodes: &[Node], skipped: &[Node]) -> Vec<Unused> {
    let all = || nodes.iter().chain(skipped);
    let mut shapes = HashMap::new();
    let mut unused = Vec::new();
    for (index, given) in overrides.iter().enumerate() {
        if unused.len() >= MAX_UNUSED || all().next().is_none() {
            break;
        }
        let matcher = Matcher::new(&given.target);
        if !all().any(|node| matcher.matches(&node.id)) {
            let message = format!("overrides[{index}] {}", no_match(&given.target, all().map(|node| &node.id)));
            unused.push(Unused { message, target: Some(matcher) });
            continue;
        }
        let is_overruled = |node: &Node| node.options.has_keep_mark && !names(&given.target, &node.id);
        let matching = || nodes.iter().filter(|node| matcher.matches(&node.id));
        if let Some(Node { id, .. }) = matching().next()
            && given.keep == Some(false)
            && matching().all(is_overruled)
        {
            let message =
                format!("overrides[{index}]: keep: false overrules the keep mark of {id} only if it gives that name");
            unused.push(Unused { message, target: None });
        }
        for path in &given.ignore_fields {
            let Ok(steps) = pointer(path) else { continue };
            let mut best = Miss::default();
            let is_found = all().filter(|node| matcher.matches(&node.id)).any(|node| {
                let shape = shapes.entry(&node.id).or_insert_with(|| without_scalars(node.manifest.value()));
                has_path(shape, &steps, 0, &mut best)
            });
            if !is_found {
                let hint = hint(best.nearest_key.map(|(_, key)| format!("{key:?}")));
                let message =
                    format!("overrides[{index}]: ignoreFields {path:?} matches no field in the manifests{hint}");
                unused.push(Unused { message, target: None });
            }
        }
    }
    unused
}

/// The end of a sentence about a target that matches none of these objects.
pub fn no_match<'a>(target: &Target, ids: impl Iterator<Item = &'a ObjectId>) -> String {
    format!("matches no object{}", hint(ids.min_by_key(|id| distance_to_target(target, id))))
}

fn hint(nearest: Option<impl std::fmt::Display>) -> String {
    nearest.map(|nearest| format!("; the nearest is {nearest}")).unwrap_or_default()
}

fn distance(written: &str, actual: &str) -> usize {
    let [written, actual] = [written, actual].map(|text| &text[..text.floor_char_boundary(MAX_COMPARED_CHARACTERS)]);
    strsim::levenshtein(&written.to_lowercase(), &actual.to_lowercase())
}

fn distance_to_target(target: &Target, id: &ObjectId) -> usize {
    let pairs = [
        (&target.name, &id.name),
        (&target.kind, &id.kind),
        (&target.namespace, &id.namespace),
        (&target.group, &id.group),
    ];
    pairs.into_iter().filter_map(|(written, actual)| Some(distance(written.as_deref()?, actual))).sum()
}

/// Only the keys matter here, and the values can be most of 64 MiB.
fn without_scalars(value: Value) -> Value {
    match value {
        Value::Object(fields) => fields.into_iter().map(|(key, field)| (key, without_scalars(field))).collect(),
        Value::Array(items) => items.into_iter().map(without_scalars).collect(),
        _ => Value::Null,
    }
}

/// The furthest that a path got before one of its steps named nothing.
#[derive(Default)]
struct Miss {
    depth: usize,
    /// The key at that depth that is most like the step, and its distance from it.
    nearest_key: Option<(usize, String)>,
}

fn has_path(value: &Value, steps: &[String], depth: usize, miss: &mut Miss) -> bool {
    let Some(step) = steps.get(depth) else { return true };
    if depth > miss.depth {
        *miss = Miss { depth, nearest_key: None };
    }
    let fields = value.fields().filter(|(key, _)| step == "*" || step == *key).map(|(_, field)| field);
    let items = value.items().iter().enumerate().filter(|(index, _)| step == "*" || step.parse() == Ok(*index));
    if fields.chain(items.map(|(_, item)| item)).any(|child| has_path(child, steps, depth + 1, miss)) {
        return true;
    }
    if depth == miss.depth {
        let keys = value.fields().map(|(key, _)| (distance(step, key), key.clone()));
        miss.nearest_key = keys.chain(miss.nearest_key.take()).min();
    }
    false
}

#[cfg(test)]
mod tests {
    use crate::engine::testing::{plan, yaml};

    #[test]
    fn what_matches_nothing_is_named_with_the_nearest_that_would() {
        let manifests = [
            yaml("apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {colour: red, size: large}"),
            yaml("apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}"),
        ];
        let cases = [
            ("target: {kind: configMAP}", None),
            ("target: {kind: configmap}, keep: true, recreate: false", None),
            ("target: {kind: Config*}, keep: false, recreate: true", None),
            ("target: {name: setings}", Some("matches no object; the nearest is ConfigMap shop/settings")),
            ("target: {kind: Services}", Some("matches no object; the nearest is Service shop/web")),
            ("ignoreFields: [/data/size, /spec/ports/*/port, /spec/ports/0]", None),
            ("ignoreFields: [/data/color]", Some("no field in the manifests; the nearest is \"colour\"")),
            ("ignoreFields: [/spec/ports/1]", Some("\"/spec/ports/1\" matches no field in the manifests")),
            ("target: {name: web}, ignoreFields: [/data]", Some("the nearest is \"kind\"")),
        ];
        for (given, expected) in cases {
            let unused = plan(&manifests, &format!("overrides: [{{{given}}}]")).unused;
            assert_eq!(unused.len(), usize::from(expected.is_some()), "{given}: {unused:?}");
            assert!(unused.iter().zip(expected).all(|(it, end)| it.message.ends_with(end)), "{given}: {unused:?}");
        }
    }
}
