//! Patches an object that is not the bundle's, and undoes that.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{
    host::Host,
    object_api::ObjectApi,
    patch_records::{MOST_BUNDLES, Records, restore_own},
    read::judged_as_patched,
};
use crate::{
    api::{OPERATOR, marks},
    engine::{Applied, ApplyParams, Intent, ObjectResult, Removal, Removed},
    object::{
        live::{paused, terminating, version_of},
        managed_fields::{applied_fields, bundle_managers, has_applied},
        patch::{self, Change, patch_of},
        patch_record::{PatchRecord, at},
        release::{NextOwner, release_patch},
    },
    protocol::{
        failure::{Class, Failure},
        request::Verb,
    },
    util::{json::Lenient, text::some_of},
};

pub async fn apply(api: &ObjectApi<'_, impl Host>, params: &ApplyParams) -> Result<ObjectResult, Failure> {
    let node = params.object.node();
    let is_reported = params.intent == Intent::ReportDrift;
    let live = api.get().await?;
    let is_another =
        params.uid.as_ref().is_some_and(|uid| live.as_ref().is_none_or(|it| it["metadata"]["uid"] != *uid));
    let mut live = match live {
        _ if is_another && is_reported => {
            let description = "it has been deleted, and the patch with it".into();
            return Ok(ObjectResult::Drifted { description, version: live.as_ref().and_then(version_of) });
        }
        _ if is_another => return Err(Failure::changed_meanwhile()),
        Some(live) if terminating(&live).is_none() => live,
        _ => return Ok(ObjectResult::Awaits("it does not exist, and is patched once it does".into())),
    };
    if let Some(why) = paused(&live) {
        return Ok(ObjectResult::Paused(why));
    }
    release_if_applied(api, &mut live).await?;

    let wanted = patch_of(node);
    let (own, copy) = restore_own(api, &mut live).await?;
    if own.key.is_empty() && !api.caller.host.is_dry_run() {
        return Ok(ObjectResult::TooEarly);
    }
    let records = Records::read(api, &live, own).await?;
    if records.own.fields.is_empty() && records.count_others() >= MOST_BUNDLES {
        return Err(Failure::new(Class::Rejected, format!("{MOST_BUNDLES} other bundles patch it, which is the most")));
    }
    let change = Change::new(&live, &wanted, &records.own, &records.of_peers, &records.lost);
    let is_unchanged = change.patch == json!({});
    let stored = if is_unchanged { live.clone() } else { send(api, &live, change.patch.clone(), true).await? };
    let differing: Vec<_> = change.paths().filter(|path| at(&live, path) != at(&stored, path)).collect();
    let names = some_of(differing.iter().map(|path| path.join(".")), 3);
    if is_reported && !differing.is_empty() {
        let description = format!("{names} no longer has the value of the patch");
        return Ok(ObjectResult::Drifted { description, version: version_of(&live) });
    }
    if let Some(result) = rival(api, &live, &stored, &wanted, &records, &change).or_else(|| stranger(&records, &change))
    {
        return Ok(result);
    }
    let writers = differing.iter().flat_map(|path| patch::owners(&live, path));
    let overruled: BTreeSet<_> = writers.map(|entry| entry["manager"].text().to_owned()).collect();
    let repaired = (params.intent.has_drifted() && !differing.is_empty()).then_some(names);
    let stays = |path: &&[String]| at(&wanted, path).is_null() && !at(&stored, path).is_null();
    let warning = |path: &[String]| format!("{} is null in the patch, but the API server fills it in", path.join("."));
    let mut warnings: Vec<_> = change.paths().filter(stays).map(warning).collect();

    write(api, &mut live, &change, &stored).await?;
    warnings.extend(copy.update(api.caller, api.id, &live).await?);
    let live = judged_as_patched(api, node, live).await;
    Ok(ObjectResult::Applied(Applied {
        digest: live.digest(node, api.caller.identity.manager_hash),
        observation: api.observation_by_name(live),
        // If it becomes one of the bundle's manifests, it has still been there first.
        adopted: true,
        overruled: overruled.into_iter().collect(),
        repaired,
        warnings,
    }))
}

pub async fn remove(
    api: &ObjectApi<'_, impl Host>,
    removal: &Removal,
    mut live: Value,
) -> Result<ObjectResult, Failure> {
    release_if_applied(api, &mut live).await?;
    let (own, copy) = restore_own(api, &mut live).await?;
    if let Some(why) = paused(&live).filter(|_| !removal.keep && !own.fields.is_empty()) {
        return Ok(ObjectResult::Paused(why));
    }
    if has_record(api, &live) && removal.keep {
        let forgotten = patch::give_back(&live, &PatchRecord { fields: Vec::new(), ..own });
        write_metadata(api, &mut live, forgotten).await?;
    } else if has_record(api, &live) {
        put_back(api, &mut live, own).await?;
    }
    copy.update(api.caller, api.id, &Value::Null).await?;
    Ok(ObjectResult::Removed(Removed::Unpatched { is_undone: !removal.keep }))
}

/// Whether the object has the bundle's annotation, be that sealed or not.
pub fn has_record(api: &ObjectApi<'_, impl Host>, live: &Value) -> bool {
    !live["metadata"]["annotations"][marks::patch_annotation(&api.caller.identity.key)].is_null()
}

/// Undoes the bundle's patch if the object has one, and brings `live` up to date with that.
pub async fn undo(api: &ObjectApi<'_, impl Host>, live: &mut Value) -> Result<(), Failure> {
    if !has_record(api, live) {
        return Ok(());
    }
    let (own, copy) = restore_own(api, live).await?;
    put_back(api, live, own).await?;
    copy.update(api.caller, api.id, &Value::Null).await.map(drop)
}

async fn put_back(api: &ObjectApi<'_, impl Host>, live: &mut Value, own: PatchRecord) -> Result<(), Failure> {
    let Records { own, of_peers, lost, .. } = Records::read(api, live, own).await?;
    write(api, live, &Change::new(live, &json!({}), &own, &of_peers, &lost), &Value::Null).await
}

/// `expected` is what a dry run has made of the change.
async fn write(
    api: &ObjectApi<'_, impl Host>,
    live: &mut Value,
    change: &Change,
    expected: &Value,
) -> Result<(), Failure> {
    let sent = change.record(expected);
    if !sent.fields.is_empty() {
        let mut patch = change.patch.clone();
        sent.add_to(&mut patch);
        *live = send(api, live, patch, false).await?;
    }
    // The server may not do as in the dry run, as when it picks a port.
    let record = change.record(live);
    if record != sent || sent.fields.is_empty() || sent.fields.iter().any(|field| field.ours.is_none()) {
        write_metadata(api, live, patch::give_back(live, &record)).await?;
    }
    Ok(())
}

async fn send(api: &ObjectApi<'_, impl Host>, live: &Value, mut patch: Value, dry_run: bool) -> Result<Value, Failure> {
    let mut metadata = patch.remove_key("metadata").unwrap_or_default();
    api.add_preconditions(&mut metadata, live);
    patch.set(&["metadata"], metadata);
    match api.send(Verb::Patch { patch, manager: marks::patch_manager(&api.caller.identity.key), dry_run }).await {
        Err(failure) if failure.is_about_another_instance() => Err(Failure::changed_meanwhile()),
        // The usual advice for an immutable field is to recreate the object, which a patch never does.
        Err(failure) if failure.class == Class::Immutable => Err(Failure { class: Class::Rejected, ..failure }),
        reply => reply,
    }
}

async fn write_metadata(api: &ObjectApi<'_, impl Host>, live: &mut Value, mut patch: Value) -> Result<(), Failure> {
    let manager = marks::patch_manager(&api.caller.identity.key);
    let patched = api.patch_metadata(live, patch["metadata"].take(), &manager).await?;
    live.set(&["metadata"], patched["metadata"].clone());
    Ok(())
}

/// An object that moves from the manifests to `existing` stops being the bundle's.
async fn release_if_applied(api: &ObjectApi<'_, impl Host>, live: &mut Value) -> Result<(), Failure> {
    if has_applied(live, api.manager())
        && let Some(metadata) = release_patch(live, api.manager(), NextOwner::Nobody)
    {
        let patched = api.patch_metadata(live, metadata, OPERATOR).await?;
        live.set(&["metadata"], patched["metadata"].clone());
    }
    Ok(())
}

/// A patch takes no field from a bundle that wants another value there, whether by a manifest or by a patch.
fn rival(
    api: &ObjectApi<'_, impl Host>,
    live: &Value,
    stored: &Value,
    wanted: &Value,
    records: &Records,
    change: &Change,
) -> Option<ObjectResult> {
    let index = api.caller.host.claims();
    let own = &api.caller.identity.key;
    let has_lost_a_field = |manager: &str| applied_fields(live, manager) != applied_fields(stored, manager);
    if bundle_managers(live).any(|(manager, _)| has_lost_a_field(manager)) {
        let mut owners = index.others_naming(api.id, own).into_iter().filter(|other| other.stance.wants());
        if let Some(owner) = owners.find(|other| has_lost_a_field(&other.claims.identity.manager)) {
            return Some(ObjectResult::OwnedByOther(owner.key().clone()));
        }
    }
    let present = records.of_peers.iter().map(|other| (other, false));
    present.chain(records.lost.iter().map(|other| (other, true))).find_map(|(other, is_lost)| {
        // A field that only a lost record shares is put back when we drop it, and that is no clash.
        let contested = other.fields.iter().filter(|it| !is_lost || change.overlaps(&it.path));
        let mut taken = contested.filter(|it| it.is_held_in(live) && !it.is_held_in(stored)).peekable();
        taken.peek()?;
        let Ok(plan) = index.plan_to_compare(&other.bundle) else { return Some(ObjectResult::TooEarly) };
        // One commit may have changed both bundles.
        let agrees = plan.is_some_and(|plan| {
            let theirs = plan.node(api.id).filter(|node| node.manifest.is_patch).map(patch_of).unwrap_or_default();
            taken.all(|field| {
                let wish = field.path.iter().try_fold(&theirs, |value, step| value.get(step));
                wish.is_none_or(|wish| wish == at(wanted, &field.path))
            })
        });
        (!agrees).then(|| ObjectResult::OwnedByOther(other.bundle.clone()))
    })
}

/// Sharing a field means taking the other bundle's word for its earlier value.
fn stranger(records: &Records, change: &Change) -> Option<ObjectResult> {
    let other = records.of_strangers.iter().find(|other| other.fields.iter().any(|it| change.overlaps(&it.path)))?;
    Some(ObjectResult::OwnedByOther(other.bundle.clone()))
}
