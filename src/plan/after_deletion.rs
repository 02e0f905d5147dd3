//! Finds the objects that have to outlast the hooks which run after the rest of the bundle has gone.

use std::collections::{HashMap, HashSet};

use super::{Candidates, node::Node, objects::pod_template, references::named_by_pod, removal::granted_accounts};
use crate::{manifest::ObjectId, util::json::Lenient};

/// What the `hooks` live in, run as or refer to, and in turn what that does. `others` are the content's objects.
pub fn needed_by(hooks: &[Node], others: &[&Node]) -> HashSet<ObjectId> {
    let candidates = Candidates::of(others.iter().map(|node| &node.id));
    let by_id: HashMap<_, _> = others.iter().map(|node| (&node.id, *node)).collect();
    let mut bindings = HashMap::<_, Vec<_>>::new();
    let mut definitions = HashMap::new();
    for node in others {
        for account in granted_accounts(node) {
            bindings.entry(account).or_default().push(node.id.clone());
        }
        if node.id.is_crd() {
            let spec = &node.manifest.value()["spec"];
            definitions.insert((spec["group"].text().to_owned(), spec["names"]["kind"].text().to_owned()), &node.id);
        }
    }

    let mut needed = HashSet::new();
    let mut queue: Vec<_> = hooks.iter().collect();
    while let Some(Node { id, manifest, .. }) = queue.pop() {
        let manifest = manifest.value();
        let mut named: Vec<_> = candidates.referred_to(id, &manifest).into_iter().cloned().collect();
        named.extend(id.namespace().map(ObjectId::of_namespace));
        named.extend(definitions.get(&(id.group.to_string(), id.kind.to_string())).map(|crd| (*crd).clone()));
        if let Some(template) = pod_template(id, &manifest) {
            for used in named_by_pod(&template["spec"], &id.namespace) {
                named.extend(bindings.get(&used).into_iter().flatten().cloned());
                named.push(used);
            }
        }
        queue.extend(named.iter().filter_map(|id| by_id.get(id).copied()).filter(|it| needed.insert(it.id.clone())));
    }
    needed
}
