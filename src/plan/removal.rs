//! The plan run backwards: which objects are deleted before which.
//!
//! Kinds have an order of their own, which is the reverse of nearly every reference. An object's step counts the waves,
//! dependencies and references that this order does not cover. So one number for each object is all that status has to
//! store, and the objects of different contents can be compared.

use std::collections::{HashMap, HashSet};

use petgraph::{
    algo::toposort,
    graph::{DiGraph, NodeIndex},
    visit::EdgeRef,
};

use super::{
    Candidates, Place, bound_accounts,
    gate::{Gate, Rule},
    graph::components,
    node::Node,
    objects::pod_template,
    references::named_by_pod,
};
use crate::manifest::{ObjectId, RBAC_GROUP, is_builtin_group};

/// Of one object. Real ones have a few.
const MAX_REFERENCES: usize = 50;

/// The order of the kinds within one step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// What controllers look after goes while they still run.
    Served,
    /// The same for what a pod may need as well. Only a finalizer puts an object here.
    ServedSupport,
    /// A workload with a finalizer may still serve those of the others.
    ServedWorkloads,
    Admission,
    Workloads,
    Rest,
    Rights,
    /// What the others live in, or are an instance of.
    Foundations,
}

impl Phase {
    pub fn of(id: &ObjectId) -> Self {
        if !is_builtin_group(&id.group) {
            Self::Served
        } else if id.is_admission() || id.is_api_service() {
            Self::Admission
        } else if id.is_workload() {
            Self::Workloads
        } else if id.is_service_account() || id.is_role_binding() {
            Self::Rights
        } else if id.is_crd() || id.is_namespace() || &*id.group == RBAC_GROUP || id.kind.ends_with("Class") {
            Self::Foundations
        } else {
            Self::Rest
        }
    }
}

pub fn set_places(nodes: &mut [Node], gates: &[Gate]) {
    let mut graph = order_of_the_plan(nodes, gates);
    add_references(&mut graph, nodes);
    let mut steps = vec![0; graph.node_count()];
    for vertex in toposort(&graph, None).unwrap_or_default() {
        for edge in graph.edges(vertex) {
            steps[edge.target().index()] = steps[edge.target().index()].max(steps[vertex.index()] + edge.weight());
        }
    }
    let granted: HashSet<_> = nodes.iter().flat_map(granted_accounts).collect();
    for (node, step) in nodes.iter_mut().zip(steps) {
        let has_no_rights =
            step > 0 && node.id.is_workload() && !account_of(node).is_some_and(|it| granted.contains(&it));
        node.place = Place { step, has_no_rights };
    }
}

/// The objects and then the gates as vertices. An edge leads to what is deleted earlier, by that many steps.
fn order_of_the_plan(nodes: &[Node], gates: &[Gate]) -> DiGraph<(), u32> {
    let mut graph = DiGraph::default();
    let objects: Vec<_> = nodes.iter().map(|_| graph.add_node(())).collect();
    let junctions: Vec<_> = gates.iter().map(|_| graph.add_node(())).collect();
    for (gate, &junction) in gates.iter().zip(&junctions) {
        if matches!(gate.rule, Rule::DependsOn | Rule::SyncWave) {
            graph.extend_with_edges(gate.members.iter().map(|&member| (objects[member], junction, 1)));
        }
        // A hook in the chain of waves adds no step, and must not break the chain either.
        graph.extend_with_edges(gate.after.map(|after| (junctions[after], junction, 0)));
    }
    for (node, &object) in nodes.iter().zip(&objects) {
        for &index in &node.waits {
            let Gate { rule, members, .. } = &gates[index];
            if matches!(rule, Rule::Reference | Rule::Configuration | Rule::Definition | Rule::Backend) {
                graph.extend_with_edges(
                    members.iter().map(|&it| (objects[it], object, steps_between(&nodes[it], node))),
                );
            } else {
                graph.add_edge(junctions[index], object, 0);
            }
        }
    }
    graph
}

fn steps_between(needed: &Node, user: &Node) -> u32 {
    u32::from(Phase::of(&user.id) >= Phase::of(&needed.id))
}

/// A custom resource need not be applied after what it names, but its finalizer may not manage without that.
fn add_references(graph: &mut DiGraph<(), u32>, nodes: &[Node]) {
    let is_user = |id: &ObjectId| !is_builtin_group(&id.group) || id.is("networking.k8s.io", "IngressClass");
    if !nodes.iter().any(|node| is_user(&node.id)) {
        return;
    }
    let candidates = Candidates::of(nodes.iter().map(|node| &node.id));
    let positions: HashMap<_, _> = nodes.iter().enumerate().map(|(position, node)| (&node.id, position)).collect();
    let mut edges = Vec::new();
    for (user, node) in nodes.iter().enumerate().filter(|(_, node)| is_user(&node.id)) {
        let named = candidates.referred_to(&node.id, &node.manifest.value()).into_iter().take(MAX_REFERENCES);
        for needed in named.map(|id| positions[id]) {
            edges.push((NodeIndex::new(needed), NodeIndex::new(user), steps_between(&nodes[needed], node)));
        }
    }
    // A reference that is part of a cycle says nothing about the order.
    let mut with_all = graph.clone();
    with_all.extend_with_edges(&edges);
    let components = components(&with_all);
    graph.extend_with_edges(
        edges.into_iter().filter(|(from, to, _)| components[from.index()] != components[to.index()]),
    );
}

/// The ServiceAccounts that a binding gives rights to.
pub(super) fn granted_accounts(node: &Node) -> Vec<ObjectId> {
    if node.id.is_role_binding() { bound_accounts(&node.id, &node.manifest.value()).collect() } else { Vec::new() }
}

fn account_of(node: &Node) -> Option<ObjectId> {
    let manifest = node.manifest.value();
    let named = named_by_pod(&pod_template(&node.id, &manifest)?["spec"], &node.id.namespace);
    named.into_iter().find(|id| id.is_service_account())
}

#[cfg(test)]
mod tests {
    use crate::engine::testing::{plan, yaml};

    fn wave(kind: &str, name: &str, wave: i32) -> String {
        format!("{kind}, metadata: {{name: {name}, annotations: {{argocd.argoproj.io/sync-wave: '{wave}'}}}}")
    }

    #[test]
    fn a_step_counts_what_the_order_of_the_kinds_does_not_cover() {
        const MAP: &str = "apiVersion: v1, kind: ConfigMap";
        let widget = |name: &str, spec: &str| {
            format!("apiVersion: example.com/v1, kind: Widget, metadata: {{name: {name}}}, spec: {{{spec}}}")
        };
        let web = "apiVersion: apps/v1, kind: Deployment, metadata: {name: b}, \
                   spec: {template: {spec: {volumes: [{configMap: {name: a}}]}}}";
        let hook =
            "apiVersion: batch/v1, kind: Job, metadata: {name: b, annotations: {argocd.argoproj.io/hook: PreSync}}";
        // The manifests of a, b and c; the spec; their steps.
        let rows: [(Vec<String>, &str, &[u32]); 7] = [
            (vec![wave(MAP, "a", -5), wave(MAP, "b", 0), wave(MAP, "c", 7)], "", &[0, 1, 2]),
            (vec![wave(MAP, "a", 0), hook.into(), wave(MAP, "c", 1)], "", &[0, 0, 1]),
            (vec![wave(MAP, "a", 0), web.into()], "", &[0, 0]),
            (vec![widget("a", ""), web.into()], "overrides: [{target: {name: b}, dependsOn: [{name: a}]}]", &[0, 1]),
            (vec![widget("a", ""), widget("b", "widgetRef: {name: a}"), widget("c", "widgetName: b")], "", &[0, 1, 2]),
            (vec![widget("a", "widgetName: b"), widget("b", "widgetName: a")], "", &[0, 0]),
            (
                vec![widget("a", "widgetName: b"), widget("b", "")],
                "overrides: [{target: {name: b}, dependsOn: [{name: a}]}]",
                &[0, 1],
            ),
        ];
        for (manifests, spec, expected) in rows {
            let mut nodes = plan(&Vec::from_iter(manifests.iter().map(|it| yaml(it))), spec).nodes;
            nodes.sort_by(|a, b| a.id.name.cmp(&b.id.name));
            assert_eq!(Vec::from_iter(nodes.iter().map(|node| node.place.step)), expected, "{manifests:?}");
        }
    }
}
