//! Reads the secret values that the objects still have from content that this process has never seen.

use futures::{StreamExt, stream};

use super::{caller::Caller, host::Host, object_api::ObjectApi};
use crate::{
    engine::AppliedBefore,
    manifest::{Gvk, ObjectId},
    plan::Plan,
    protocol::redact::{Secrets, earlier_values},
    util::digest::Hash,
};

const READS_AT_ONCE: usize = 8;

/// A password that was changed while the operator was down is still on the objects, and their conditions may quote it
/// long after the new one has been applied.
pub async fn read(caller: &Caller<'_, impl Host>, plan: &Plan, applied: &AppliedBefore) -> Secrets {
    let reads: Vec<_> = applied.objects.iter().map(|(id, content)| of_object(caller, plan, id, *content)).collect();
    let mut found = stream::iter(reads).buffered(READS_AT_ONCE);
    let mut all = Secrets::default();
    while let Some(secrets) = found.next().await {
        if let Some(secrets) = secrets {
            all.add(secrets);
        }
    }
    all
}

/// A read that fails does not stop the plan, since only the plan may be able to mend its cause.
async fn of_object(
    caller: &Caller<'_, impl Host>,
    plan: &Plan,
    id: &ObjectId,
    content: Option<Hash>,
) -> Option<Secrets> {
    if id.is_secret() {
        let (_, live) = Box::pin(ObjectApi::find(caller, id, &Gvk::new("v1", "Secret"))).await.ok()??;
        return Some(Secrets::of_secret(id, &live));
    }
    let node = plan.node(id)?;
    if !node.manifest.has_secrets() || content == Some(node.content) {
        return None;
    }
    let (_, live) = Box::pin(ObjectApi::find(caller, id, &node.manifest.gvk)).await.ok()??;
    Some(Secrets::found_in(id, &earlier_values(&node.manifest, &live)))
}
