//! Keeps the bundle, with its status, within what etcd stores.

use std::collections::HashMap;

use super::{entries::Row, headline::Rank};
use crate::{
    api::{Entry, KeptChild},
    engine::{interface::BundleBlock, ledger::objects::Ledger},
    manifest::{Gvk, Invalid, ObjectId},
    plan::Plan,
};

/// etcd's 1.5 MiB, less room for conditions, warnings, our finalizer and managedFields.
const MAX_STORED_BYTES: usize = 1_550_000;
/// An entry's keys and punctuation, with a state, a UID, a digest and two flags.
const ENTRY_OVERHEAD_BYTES: usize = 195;

/// The size of an entry without its explanation. `names` are its API version, kind, namespace and name.
fn inventory_bytes(names: [&str; 4], kept_children: &[KeptChild]) -> usize {
    let children: usize = kept_children.iter().map(|child| ENTRY_OVERHEAD_BYTES + child.name.len()).sum();
    ENTRY_OVERHEAD_BYTES + names.map(str::len).iter().sum::<usize>() + children
}

fn explanation_bytes(entry: &Entry) -> usize {
    // The server stores some characters as six-byte escapes, and each field costs its key too.
    let texts = [&entry.reason, &entry.message, &entry.waiting_for, &entry.warning].into_iter().flatten();
    texts.map(|text| text.len() + 5 * text.matches(['"', '\\', '<', '>', '&']).count() + 16).sum()
}

/// Refuses a plan whose inventory would not fit beside the spec and the objects that leave.
pub fn check_fit(plan: &Plan, ledger: &Ledger, other_bytes: usize) -> Result<(), BundleBlock> {
    // Kept children are left out. They are recorded during a prune, and refusing the plan then would stop that prune.
    let size = |id: &ObjectId, gvk: &Gvk| inventory_bytes([&gvk.api_version, &id.kind, &id.namespace, &id.name], &[]);
    let named: HashMap<_, _> = plan.named().map(|node| (&node.id, size(&node.id, &node.manifest.gvk))).collect();
    let leaving = ledger.all().filter(|object| !named.contains_key(&object.id)).map(|it| size(&it.id, &it.gvk));
    let bytes = other_bytes + named.values().copied().chain(leaving).sum::<usize>();
    if bytes <= MAX_STORED_BYTES {
        return Ok(());
    }
    let message = format!(
        "the spec and the inventory need {} KiB, and one resource holds {}; move manifests to manifestsFrom, or split the bundle",
        bytes >> 10,
        MAX_STORED_BYTES >> 10
    );
    Err(Invalid::too_large(message).into())
}

/// Cuts explanations until status fits, starting with those furthest from a root cause. The inventory is never cut.
pub fn cut_to_fit(rows: &mut [Row], other_bytes: usize) {
    let size = |Row { entry, .. }: &Row| {
        let names = [&entry.api_version, &entry.kind, entry.namespace.as_deref().unwrap_or_default(), &entry.name];
        inventory_bytes(names, &entry.kept_children) + explanation_bytes(entry)
    };
    let mut bytes = other_bytes + rows.iter().map(size).sum::<usize>();
    if bytes <= MAX_STORED_BYTES {
        return;
    }
    let mut by_rank: Vec<_> = rows.iter_mut().collect();
    by_rank.sort_by_key(|row| Rank::of(row));
    for cuts_reasons in [false, true] {
        for Row { entry, .. } in by_rank.iter_mut().rev() {
            if bytes <= MAX_STORED_BYTES {
                return;
            }
            bytes -= explanation_bytes(entry);
            entry.message = None;
            entry.waiting_for = None;
            entry.warning = None;
            if cuts_reasons {
                entry.reason = None;
            }
            bytes += explanation_bytes(entry);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{api::State, util::masking::Masked};

    #[test]
    fn messages_are_cut_before_reasons_and_the_root_cause_last() {
        let entry = |state| Entry {
            state,
            reason: Some("Why".into()),
            message: Some(Masked::new(&"x".repeat(484), &[])),
            uid: Some("a".into()),
            ..Entry::default()
        };
        // The room for explanations, and how many of its two texts each entry then keeps. A message takes 500 bytes.
        for (room, kept) in [(1038, [2, 2]), (1037, [2, 1]), (537, [1, 1]), (37, [1, 0]), (0, [0, 0])] {
            let mut rows = [State::Failed, State::Progressing].map(|state| Row { entry: entry(state), reason: None });
            cut_to_fit(&mut rows, MAX_STORED_BYTES - 2 * ENTRY_OVERHEAD_BYTES - room);
            let entries = rows.map(|row| row.entry);
            assert!(entries.iter().all(|entry| entry.uid.is_some()));
            assert_eq!(entries.map(|entry| entry.reason.iter().chain(&entry.message).count()), kept, "{room}");
        }
    }
}
