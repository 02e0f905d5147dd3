//! From a pile of manifests to the order they go in. The result does not depend on the order they came in.

mod admission;
mod autoscalers;
mod awaited;
mod explicit;
mod facts;
mod gate;
mod graph;
mod history;
mod hook;
mod hook_runs;
#[cfg(test)]
mod hooks_tests;
mod matcher;
mod needs;
mod node;
mod objects;
mod options;
mod overrides;
mod references;
mod restarts;
mod selector;
mod settings;
mod skip;
mod slots;
#[cfg(test)]
mod tests;
mod unused;

use std::{collections::HashMap, sync::Arc};

pub use facts::Facts;
pub use gate::{Gate, Rule, Until};
pub use history::unsalted_digest;
pub use hook::runs_to_an_end;
pub use hook_runs::is_other_run_of;
pub use matcher::Matcher;
pub use needs::Candidates;
pub use node::Node;
pub use objects::pod_template;
pub use options::{Awaited, is_kept_by_default, keep_marks};
pub use overrides::expressions;
pub use references::named_by_pod;
pub use selector::selects;
pub use settings::Settings;
pub use unused::{Unused, no_match};

use crate::{
    api::{ContentRecord, Override},
    manifest::{Invalid, Manifest, ObjectId, Warning},
};

/// Its node, its place in the inventory and in the claims, its entry in status, and what the watch keeps of it.
pub const BYTES_PER_OBJECT: usize = 2_500;
const BYTES_PER_LINK: usize = 32;

/// A bundle's objects in apply order, and what each of them waits for.
#[derive(Debug, Default)]
pub struct Plan {
    /// In apply order.
    pub nodes: Vec<Node>,
    pub gates: Vec<Gate>,
    /// Objects that are listed and not applied.
    pub skipped: Vec<Node>,
    pub content: ContentRecord,
    pub warnings: Vec<Warning>,
    pub unused: Vec<Unused>,
    /// The objects that are due to be deleted although the manifests refer to them, each with one that does.
    pub needed: HashMap<ObjectId, ObjectId>,
    /// The overrides, if values have changed what they target.
    pub resolved_overrides: Option<Vec<Override>>,
    /// Positions in `nodes`, ordered by identity.
    by_id: Vec<usize>,
}

impl Plan {
    pub fn new(manifests: &[Arc<Manifest>], settings: &Settings, facts: &Facts) -> Result<Self, Invalid> {
        let Settings { target_namespace, overrides, hooks, .. } = *settings;
        let mut content = history::record(manifests, target_namespace, hooks, facts);
        let (mut objects, skipped) = objects::Objects::resolve(manifests, settings, &content, facts)?;
        overrides::apply(&mut objects.nodes, overrides)?;
        awaited::apply(&mut objects.nodes, overrides, target_namespace)?;
        autoscalers::mark_targets(&mut objects);

        let unused = unused::find(overrides, &objects.nodes, &skipped);

        let mut graph = graph::Graph::default();
        references::namespaces(&objects, &mut graph);
        references::definitions(&objects, &mut graph);
        explicit::overrides(&objects, overrides, &mut graph)?;
        explicit::annotations(&objects, &mut graph)?;
        let salt = content.salt.as_ref().unwrap_or(&facts.new_salt).clone();
        if restarts::mark_workloads(&mut objects, overrides, &salt, &mut graph) {
            content.salt = Some(salt);
        }
        references::pod_references(&objects, &mut graph);
        references::other_references(&objects, &mut graph);
        slots::order(&objects, content.applied_as, &mut graph)?;
        references::quotas(&objects, &mut graph);
        admission::webhooks(&objects, &mut graph);
        admission::conversions(&objects, &mut graph);
        admission::policies(&objects, &mut graph);

        let graph::Order { nodes, gates, by_id } = graph.order(objects.nodes)?;
        let needed = needs::find(&nodes, &skipped, facts.wanted.iter().chain(&facts.leaving));
        Ok(Self {
            needed,
            resolved_overrides: None,
            nodes,
            gates,
            skipped,
            content,
            warnings: objects.warnings,
            unused,
            by_id,
        })
    }

    /// Only names the objects, and says which are kept. While a value is missing, an override or a dependency that is
    /// right may still match nothing.
    pub fn draft(manifests: &[Arc<Manifest>], settings: Settings, facts: &Facts) -> Result<Self, Invalid> {
        let overrides = settings.overrides;
        let content = history::record(manifests, settings.target_namespace, settings.hooks, facts);
        let settings = Settings { overrides: &[], ..settings };
        let (mut objects, skipped) = objects::Objects::resolve(manifests, &settings, &content, facts)?;
        overrides::apply(&mut objects.nodes, overrides)?;
        Ok(Self { nodes: objects.nodes, skipped, ..Self::default() })
    }

    /// Where the object is in `nodes`.
    pub fn position(&self, id: &ObjectId) -> Option<usize> {
        let found = self.by_id.binary_search_by(|&position| self.nodes[position].id.cmp(id)).ok()?;
        Some(self.by_id[found])
    }

    pub fn node(&self, id: &ObjectId) -> Option<&Node> {
        self.position(id).map(|position| &self.nodes[position])
    }

    /// Every object, whether it is applied or skipped.
    pub fn named(&self) -> impl Iterator<Item = &Node> {
        self.nodes.iter().chain(&self.skipped)
    }

    /// Whether the plan has the same hook under the name that this content gives it.
    pub fn has_another_run_of(&self, id: &ObjectId) -> bool {
        self.nodes.iter().any(|node| is_other_run_of(node, id))
    }

    /// About how much memory the operator needs for as long as this is a bundle's plan.
    pub fn resting_bytes(&self) -> usize {
        let of_node = |node: &Node| {
            let checks = node.options.checks.as_ref().map_or(0, |checks| checks.len());
            let links = node.waits.len() + node.options.ignore_fields.len() + node.options.awaited.len() + checks;
            BYTES_PER_OBJECT + node.manifest.body.stored_bytes() + BYTES_PER_LINK * links
        };
        let nodes: usize = self.named().map(of_node).sum();
        let gates: usize = self.gates.iter().map(|gate| size_of::<Gate>() + size_of_val(&gate.members[..])).sum();
        nodes + gates + self.warnings.iter().map(|warning| size_of::<Warning>() + warning.message.len()).sum::<usize>()
    }
}
