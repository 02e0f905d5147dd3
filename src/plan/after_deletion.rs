//! Finds what a bundle's delete hooks need, and which of its objects each is about.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{
    Candidates, node::Node, objects::pod_template, references::named_by_pod, releases::is_witness,
    removal::granted_accounts,
};
use crate::{
    manifest::{ObjectId, RBAC_GROUP},
    util::{digest::Hash, json::Lenient},
};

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

/// Whether it is harmless to create the object just so that a delete hook can run.
pub fn is_helper(node: &Node) -> bool {
    let id = &node.id;
    let is_small = id.is_config_map() || id.is_secret() || id.is_service_account() || &*id.group == RBAC_GROUP;
    is_small && node.hook.is_none() && !node.is_irreplaceable()
}

pub fn releases<'a>(hooks: impl Iterator<Item = &'a Node>, others: &[&Node]) -> BTreeMap<Hash, HashSet<ObjectId>> {
    let labels: HashSet<_> = hooks.filter_map(|hook| hook.manifest.release).collect();
    let mut releases = BTreeMap::<_, HashSet<_>>::new();
    for node in others.iter().filter(|node| is_witness(&node.manifest)) {
        if let Some(label) = node.manifest.release.filter(|label| labels.contains(label)) {
            releases.entry(label).or_default().insert(node.id.clone());
        }
    }
    releases
}
