//! Gives each object the objects outside the bundle that it waits for.

use std::sync::Arc;

use super::{matcher::Matcher, node::Node, options::Awaited};
use crate::{
    api::Override,
    manifest::{Gvk, Invalid},
    readiness::Checks,
};

/// Each one may cost a watch, and a read whenever it changes.
const MAX_AWAITED: usize = 100;

pub fn apply(nodes: &mut [Node], overrides: &[Override], target_namespace: &str) -> Result<(), Invalid> {
    if overrides.iter().map(|given| given.wait_for.len()).sum::<usize>() > MAX_AWAITED {
        return Err(Invalid::too_large(format!("overrides have more than {MAX_AWAITED} items of waitFor")));
    }
    for (index, Override { target, wait_for, .. }) in overrides.iter().enumerate() {
        for given in wait_for {
            let checks = Checks::parse(&given.ready_when, &[]);
            let awaited = Arc::new(Awaited {
                given: given.clone(),
                gvk: Gvk::new(&given.api_version, &given.kind),
                namespace: given.namespace.as_deref().unwrap_or(target_namespace).into(),
                checks: checks.map_err(|why| Invalid::new(format!("overrides[{index}]: waitFor: {why}")))?,
            });
            let matcher = Matcher::new(target);
            for node in nodes.iter_mut().filter(|node| matcher.matches(&node.id) && !awaited.is(&node.id)) {
                node.options.awaited.push(awaited.clone());
            }
        }
    }
    Ok(())
}
