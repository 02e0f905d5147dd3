//! Order that people ask for. All of it waits until Ready.

use super::{gate::Rule, graph::Graph, matcher::Matcher, objects::Objects};
use crate::{
    api::{Override, Target},
    manifest::{Invalid, ObjectId},
    util::json::Lenient,
};

const DEPENDS_ON: &str = "config.kubernetes.io/depends-on";

fn matching(objects: &Objects, target: &Target) -> Vec<usize> {
    let matcher = Matcher::new(target);
    objects.iter().filter(|(_, id, _)| matcher.matches(id)).map(|(index, ..)| index).collect()
}

pub fn overrides(objects: &Objects, overrides: &[Override], graph: &mut Graph) -> Result<(), Invalid> {
    for (index, given) in overrides.iter().enumerate().filter(|(_, given)| !given.depends_on.is_empty()) {
        let waiters = matching(objects, &given.target);
        for target in &given.depends_on {
            if graph.is_full() {
                return Ok(());
            }
            let members = matching(objects, target);
            if members.is_empty() {
                // There is nothing to wait for in an object that is skipped.
                let matcher = Matcher::new(target);
                if objects.skipped.iter().any(|node| matcher.matches(&node.id)) {
                    continue;
                }
                let target = serde_json::to_string(target).unwrap_or_default();
                return Err(Invalid::new(format!(
                    "overrides[{index}]: dependsOn {target} matches no object in the bundle"
                )));
            }
            // "Everything waits for the migration" does not mean the migration itself.
            let others: Vec<_> = waiters.iter().filter(|waiter| members.binary_search(waiter).is_err()).collect();
            let waiters = if others.is_empty() { waiters.iter().collect() } else { others };
            let gate = graph.gate(Rule::DependsOn, members, None);
            for &waiter in waiters {
                graph.wait(waiter, gate);
            }
        }
    }
    Ok(())
}

pub fn annotations(objects: &Objects, graph: &mut Graph) -> Result<(), Invalid> {
    for (index, id, outline) in objects.iter() {
        let references = outline["metadata"]["annotations"][DEPENDS_ON].text().split(',').map(str::trim);
        for reference in references.filter(|reference| !reference.is_empty()) {
            let invalid = |why: &str| {
                let message = format!("{id}: {DEPENDS_ON} {reference:?} {why}");
                Invalid::new(message).at(&objects.nodes[index].manifest.origin)
            };
            let first = match reference.split('/').collect::<Vec<_>>()[..] {
                [group, kind, name] => ObjectId::new(group, kind, "", name),
                [group, "namespaces", namespace, kind, name] => ObjectId::new(group, kind, namespace, name),
                _ => return Err(invalid("is neither GROUP/KIND/NAME nor GROUP/namespaces/NAMESPACE/KIND/NAME")),
            };
            if objects.find(&first).is_none() && !objects.skipped.iter().any(|node| node.id == first) {
                return Err(invalid("matches no object in the bundle"));
            }
            graph.edge(Rule::DependsOn, objects.find(&first), index);
        }
    }
    Ok(())
}
