//! Reads one object.

use serde_json::Value;

use super::{caller::Caller, host::Host, object_api::ObjectApi, patch_records::own_record};
use crate::{
    engine::{Instance, ObjectResult, Recovered},
    manifest::{Gvk, ObjectId},
    object::{
        desired::{contains, desired_object, has_secret_digest},
        live::LiveObject,
        managed_fields::{applied_fields, has_applied},
    },
    plan::Node,
    protocol::failure::Failure,
    util::json::Lenient,
};

pub async fn read(
    caller: &Caller<'_, impl Host>,
    node: &Node,
    known: Option<Instance>,
    recover_digest: bool,
) -> Result<ObjectResult, Failure> {
    let Some(api) = ObjectApi::new(caller, &node.id, &node.manifest.gvk).await? else {
        return Ok(ObjectResult::WrongScope);
    };
    if node.manifest.is_patch {
        let Some(live) = api.get().await? else { return Ok(ObjectResult::Read { observation: None, recovered: None }) };
        let observation = Some(api.observation_by_name(judged_as_patched(&api, node, live).await));
        return Ok(ObjectResult::Read { observation, recovered: None });
    }
    if let Some((cached, known)) = api.watch().await.zip(known)
        // A watch that lags may still show an earlier object of the same name.
        && *cached.uid == known.uid
        && cached.version.is_none_or(|version| version >= known.version)
        // The watch keeps no values, and a later version of a Secret may have new ones to mask.
        && (!node.id.is_secret() || cached.version == Some(known.version))
    {
        return Ok(ObjectResult::Read { observation: Some(api.observation(cached).await), recovered: None });
    }
    let live = api.get().await?;
    let recovered =
        if recover_digest { live.as_ref().and_then(|live| recover(live, node, api.manager())) } else { None };
    let observation = match live {
        Some(live) => Some(api.observation(judged(caller.host, node, live).await).await),
        None => None,
    };
    Ok(ObjectResult::Read { observation, recovered })
}

/// A user's checks may take long, so they run where they delay no other bundle.
pub async fn judged(host: &impl Host, node: &Node, object: Value) -> LiveObject {
    let Some(checks) = &node.options.checks else { return LiveObject::for_node(node, object) };
    let node = node.clone();
    host.check(checks.cost_on(&object), move || LiveObject::for_node(&node, object)).await
}

/// What the bundle owns of a patched object is what its record says.
pub async fn judged_as_patched(api: &ObjectApi<'_, impl Host>, node: &Node, object: Value) -> LiveObject {
    let fields = own_record(api, &object).fingerprint(&object);
    let owners = [(api.caller.identity.manager_hash, fields)].into();
    LiveObject { owners, ..judged(api.caller.host, node, object).await }
}

fn recover(live: &Value, node: &Node, manager: &str) -> Option<Recovered> {
    let has_drifted = !has_content(live, node, manager);
    (!has_drifted || has_secret_digest(live, node, manager)).then_some(Recovered { content: node.content, has_drifted })
}

/// A Secret's desired form includes an annotation with its digest, so this also proves that no key was dropped.
fn has_content(live: &Value, node: &Node, manager: &str) -> bool {
    let mut desired = desired_object(node, manager, false, Some(live));
    // An owner that does not exist is left out of the apply.
    desired.get_mut("metadata").map(|metadata| metadata.remove_key("ownerReferences"));
    let has_values = has_applied(live, manager) && contains(live, &desired);
    node.options.remove_ignored(&mut desired);
    has_values && owns_all_keys(&desired, applied_fields(live, manager))
}

/// The digest covers only the fields that the bundle owns. If someone else has written a key, even with the right
/// value, its next change would not show.
fn owns_all_keys(secret: &Value, owned: &Value) -> bool {
    let maps = [
        (&secret["data"], &owned["f:data"]),
        (&secret["metadata"]["labels"], &owned["f:metadata"]["f:labels"]),
        (&secret["metadata"]["annotations"], &owned["f:metadata"]["f:annotations"]),
    ];
    maps.iter()
        .all(|(map, owned)| map.fields().all(|(key, value)| value.is_null() || owned[format!("f:{key}")].is_object()))
}

pub async fn read_unwanted(caller: &Caller<'_, impl Host>, id: &ObjectId, gvk: &Gvk) -> Result<ObjectResult, Failure> {
    let observation = match ObjectApi::find(caller, id, gvk).await? {
        Some((api, live)) => Some(api.observation(LiveObject::of(id, &live)).await),
        None => None,
    };
    Ok(ObjectResult::Read { observation, recovered: None })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        api::{BundleKey, marks},
        engine::testing::{applied_by, plan, yaml},
    };

    #[test]
    fn a_secret_counts_as_applied_only_if_the_bundle_owns_every_key_that_it_does_not_ignore() {
        let secret = yaml("apiVersion: v1, kind: Secret, metadata: {name: a, labels: {team: b}}, data: {key: YQ==}");
        let manager = marks::field_manager(&BundleKey::new("shop", "app"));
        // The spec; a merge patch on the bundle's field set; whether the Secret counts as applied.
        let rows = [
            ("", "", true),
            ("", "'f:data': {'f:key': null}", false),
            ("", "'f:metadata': {'f:labels': {'f:team': null}}", false),
            ("overrides: [{ignoreFields: [/data/key]}]", "'f:data': {'f:key': null}", true),
        ];
        for (spec, patch, is_applied) in rows {
            let plan = plan(std::slice::from_ref(&secret), spec);
            let labels = json!({"f:team": {}, format!("f:{}", marks::MANAGED_LABEL): {}});
            let annotations = json!({format!("f:{}", marks::digest_annotation(&manager)): {}});
            let mut owned =
                json!({"f:data": {"f:key": {}}, "f:metadata": {"f:labels": labels, "f:annotations": annotations}});
            json_patch::merge(&mut owned, &yaml(patch));
            let mut live = desired_object(&plan.nodes[0], &manager, false, None);
            live.set(&["metadata", "managedFields"], json!([applied_by("app", &owned)]));
            assert_eq!(has_content(&live, &plan.nodes[0], &manager), is_applied, "{spec} {patch}");
        }
    }
}
