//! The order of a deletion, as far as the manifests tell it.

use console::style;
use serde_json::{Value, json};

use super::text::printable;
use crate::{
    engine::order_of_removal,
    plan::{DeleteHooks, Node, Plan},
};

/// What happens to some objects together.
struct Step<'a> {
    action: &'static str,
    nodes: Vec<&'a Node>,
}

/// An object as `-o json` names it.
pub fn identity(node: &Node) -> Value {
    let Node { id, manifest, .. } = node;
    json!({"apiVersion": manifest.gvk.api_version, "kind": id.kind, "namespace": id.namespace(), "name": id.name})
}

fn steps(plan: &Plan) -> Vec<Step<'_>> {
    let hooks = plan.delete_hooks.as_deref();
    let is_needed_after = |node: &&Node| hooks.is_some_and(|hooks| hooks.needed_after.contains(&node.id));
    let (last, rest) = plan.nodes.iter().filter(|node| !is_kept(node)).partition(is_needed_after);
    let run = |plan: fn(&DeleteHooks) -> &Plan| Step {
        action: "run",
        nodes: hooks.iter().flat_map(|it| &plan(it).nodes).filter(|node| node.is_delete_hook()).collect(),
    };
    let all = [vec![run(|it| &it.before)], deletes(rest), vec![run(|it| &it.after)], deletes(last)];
    all.into_iter().flatten().filter(|step| !step.nodes.is_empty()).collect()
}

fn is_kept(node: &Node) -> bool {
    node.options.keeps(&node.id, false)
}

fn deletes(nodes: Vec<&Node>) -> Vec<Step<'_>> {
    let steps = order_of_removal(&nodes);
    steps.into_iter().map(|nodes| Step { action: "delete", nodes }).collect()
}

pub fn text(plan: &Plan) -> Vec<String> {
    let mut lines = Vec::new();
    for (number, Step { action, nodes }) in (1..).zip(steps(plan)) {
        lines.push(style(format!("Step {number}: {action}")).bold().to_string());
        for node in nodes {
            let hook =
                node.hook.as_ref().filter(|hook| hook.is_for_deletion).map(|hook| format!(": {} hook", hook.event));
            lines.push(format!("  {}{}", printable(&node.id), hook.unwrap_or_default()));
        }
    }
    let kept: Vec<_> = plan.nodes.iter().filter(|node| is_kept(node)).collect();
    if !kept.is_empty() {
        lines.push(style("Kept").bold().to_string());
    }
    lines.extend(kept.iter().map(|node| format!("  {}", printable(&node.id))));
    lines.push("In the cluster, an object with a finalizer also goes before the workloads.".into());
    lines
}

pub fn data(plan: &Plan) -> Value {
    let step = |Step { action, nodes }: Step| json!({"action": action, "objects": Value::from_iter(nodes.into_iter().map(identity))});
    let kept = plan.nodes.iter().filter(|node| is_kept(node)).map(identity);
    json!({"steps": Value::from_iter(steps(plan).into_iter().map(step)), "kept": Value::from_iter(kept)})
}
