//! How the model's API server answers the operator's requests.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{
    bundle::Bundle,
    kinds::{WIDGET_CRD, id_at, id_in, is_widget},
    model::Model,
    object::{IMMUTABLE_KEY, INVALID_KEY, Object},
    rights::Access,
    workloads::TEMPLATES,
};
use crate::{
    api::{self, BundleStatus, READY},
    manifest::ObjectId,
    object::adoption::has_adopted_mark,
    protocol::{
        failure::{Class, Failure, Webhook},
        request::{Actor, Address, Verb},
    },
    simulation::reach::{Goal, REASONS},
    util::json::Lenient,
};

/// `asker` is the name of the bundle that the request is sent for.
pub fn serve(model: &mut Model, asker: &str, actor: &Actor, address: &Address, verb: Verb) -> Result<Vec<u8>, Failure> {
    let reply = match (address.plural.as_str(), verb) {
        (api::PLURAL, Verb::Get | Verb::GetMetadata) => {
            let bundle = model.bundle(&address.name).ok_or_else(|| not_found(api::PLURAL, &address.name))?;
            return Ok(bundle.to_json(&address.name));
        }
        (api::PLURAL, verb) => write_bundle(model, &address.name, verb)?,
        ("selfsubjectaccessreviews", Verb::Create { object, .. }) => review_access(model, actor, &object),
        ("mutatingwebhookconfigurations" | "validatingwebhookconfigurations", _) => json!({"items": []}),
        ("controllerrevisions", verb) => serve_copy(&mut model.storage.past.set_copies, address, verb)?,
        ("secrets", verb) if address.name.starts_with(api::marks::PATCH_COPY_PREFIX) => {
            serve_copy(&mut model.storage.past.patch_copies, address, verb)?
        }
        (_, Verb::List { labels, .. }) => list(model, address, &labels),
        (_, Verb::GetMetadata) if address.name == api::CRD_NAME => json!({"metadata": {"resourceVersion": "1"}}),
        ("serviceaccounts", Verb::GetMetadata) if !model.scenario.has_own_rights() => json!({"metadata": {}}),
        (_, verb) => {
            let id = id_at(address).unwrap();
            admit(model, actor, &id, &address.api_version, &verb)?;
            serve_object(model, asker, &id, verb)?.to_json(&id, &address.api_version)
        }
    };
    Ok(reply.to_string().into())
}

pub fn not_served() -> Failure {
    refusal(404, Class::KindNotServed, "the kind is not served")
}

fn refusal(code: u16, class: Class, message: &str) -> Failure {
    Failure { code, ..Failure::new(class, message) }
}

fn not_found(kind: &str, name: &str) -> Failure {
    refusal(404, Class::NotFound { kind: kind.into(), name: name.into() }, "not found")
}

fn outdated() -> Failure {
    refusal(409, Class::Outdated, "modified")
}

fn check_preconditions(metadata: &Value, uid: u64, version: u64) -> Result<(), Failure> {
    let differs = |field: &str, live: u64| metadata[field].as_str().is_some_and(|given| given != live.to_string());
    if differs("uid", uid) || differs("resourceVersion", version) { Err(outdated()) } else { Ok(()) }
}

fn serve_copy(copies: &mut BTreeMap<String, Value>, address: &Address, verb: Verb) -> Result<Value, Failure> {
    let name = &address.name;
    let mut store = |object| Some(copies.entry(name.into()).insert_entry(object).get().clone());
    let found = match verb {
        Verb::Create { object, .. } => store(object),
        Verb::Apply { body, .. } => store(serde_json::from_slice(&body).unwrap()),
        Verb::Delete { .. } => copies.remove(name),
        _ => copies.get(name).cloned(),
    };
    found.ok_or_else(|| not_found(&address.plural, name))
}

fn review_access(model: &Model, actor: &Actor, review: &Value) -> Value {
    let asked = &review["spec"]["resourceAttributes"];
    let needed = if asked["verb"] == "get" { Access::Read } else { Access::Write };
    let id = id_in(asked["resource"].text(), asked["namespace"].text(), asked["name"].text());
    json!({"status": {"allowed": id.is_none_or(|id| model.allows(actor, needed, &id))}})
}

fn list(model: &Model, address: &Address, labels: &str) -> Value {
    let kind = &id_at(address).unwrap().kind;
    let is_listed =
        |id: &ObjectId| id.kind == *kind && (address.namespace.is_empty() || *id.namespace == address.namespace);
    let is_selected = |object: &Object| !labels.starts_with(api::GROUP) || object.field("labels", labels).is_some();
    let objects = model.storage.objects.iter().filter(|(id, object)| is_listed(id) && is_selected(object));
    json!({"items": objects.map(|(id, object)| object.to_json(id, "v1")).collect::<Vec<_>>()})
}

fn write_bundle(model: &mut Model, name: &str, verb: Verb) -> Result<Value, Failure> {
    let mut body = match verb {
        Verb::Merge { patch, .. } => patch,
        Verb::PatchStatus(patch) => {
            let mut patched = json!({"metadata": {"resourceVersion": null}});
            json_patch::patch(&mut patched, &serde_json::from_slice::<json_patch::Patch>(&patch).unwrap()).unwrap();
            patched
        }
        other => unreachable!("{other:?} on a bundle"),
    };
    let bundle = model.storage.bundles.get_mut(name).ok_or_else(|| not_found(api::PLURAL, name))?;
    check_preconditions(&body["metadata"], bundle.uid, bundle.version)?;
    match serde_json::from_value::<Option<BundleStatus>>(body["status"].take()).unwrap() {
        Some(status) if status == bundle.status => {
            return Ok(json!({"metadata": {"resourceVersion": bundle.version.to_string()}}));
        }
        Some(status) => {
            bundle.set_status(status, model.now);
            note_reached(model, &model.storage.bundles[name]);
        }
        None => bundle.finalizers = serde_json::from_value(body["metadata"]["finalizers"].take()).unwrap(),
    }
    model.trace(|| format!("  {name} stores {}", json!(model.storage.bundles[name].status.objects)));
    Ok(json!({"metadata": {"resourceVersion": model.bundle_changed(name).to_string()}}))
}

fn note_reached(model: &Model, bundle: &Bundle) {
    let status = &bundle.status;
    let of_entries = status.objects.iter().filter_map(|entry| entry.reason.as_deref());
    for reason in of_entries.chain(status.condition(READY).map(|ready| ready.reason.as_str())) {
        if let Some(counted) = REASONS.into_iter().find(|counted| reason.parse() == Ok(*counted)) {
            model.reach(Goal::Reason(counted));
        }
    }
    let message = status.condition(READY).map_or("", |ready| &ready.message);
    for (words, goal) in [
        ("pruneLimit", Goal::HeldByLimit),
        ("still serves", Goal::HeldForASuccessor),
        ("cannot be checked again", Goal::RefusedAndUnchecked),
    ] {
        if status.objects.iter().filter_map(|entry| entry.message.as_deref()).any(|it| it.contains(words)) {
            model.reach(goal);
        }
    }
    if message.starts_with("the delete hooks cannot run") {
        model.reach(Goal::DeleteHooksUnknown);
    }
    if bundle.refused_edit.is_some() && status.awaits_preflight && status.is(api::STALLED) {
        model.reach(Goal::HeldByPreflight);
    }
    if status.is(READY) && bundle.release.content.is_rollback {
        model.reach(Goal::ReadyAfterRollback);
    }
}

/// Makes the checks that come before storage, in the real server's order.
fn admit(model: &Model, actor: &Actor, id: &ObjectId, api_version: &str, verb: &Verb) -> Result<(), Failure> {
    let needed = if matches!(verb, Verb::Get | Verb::GetMetadata) { Access::Read } else { Access::Write };
    if !model.allows(actor, needed, id) {
        return Err(refusal(403, Class::Forbidden, "User \"deployer\" cannot do that: forbidden"));
    }
    if !model.serves(api_version) {
        return Err(not_served());
    }
    if model.is_webhook_down && is_widget(id) && needed == Access::Write {
        let webhook = Webhook { name: "widgets".into(), converts: false, service: None };
        return Err(refusal(500, Class::WebhookDown(Box::new(webhook)), "down"));
    }
    Ok(())
}

fn serve_object(model: &mut Model, asker: &str, id: &ObjectId, verb: Verb) -> Result<Object, Failure> {
    let live = model.object(id).cloned().ok_or_else(|| not_found(&id.kind, &id.name));
    let written = match verb {
        Verb::Get | Verb::GetMetadata => return live,
        Verb::DryRunDelete => {
            let bundle = model.bundle(asker).map(|bundle| (bundle.uid, id.clone()));
            model.storage.past.shown_names.extend(bundle);
            model.storage.past.shown_deletable.extend(live.as_ref().map(|object| object.uid));
            return live;
        }
        Verb::Create { object, .. } if is_invalid(model, &object) => return Err(invalid()),
        Verb::Create { .. } if live.is_ok() => return Err(outdated()),
        Verb::Create { dry_run: true, .. } => return new_object(model, id),
        Verb::Create { object, .. } => {
            let owner = object["metadata"]["ownerReferences"][0]["uid"].text().parse().ok();
            let mut created = Object { owner, ..Object::default() };
            created.merge(asker, &json!({"data": object["data"]}));
            created
        }
        Verb::Apply { body, manager, force, dry_run: true } => {
            return apply(model, id, &serde_json::from_slice(&body).unwrap(), &manager, force);
        }
        Verb::Apply { body, manager, force, .. } => {
            apply(model, id, &serde_json::from_slice(&body).unwrap(), &manager, force)?
        }
        Verb::DryRunPatch(patch) => {
            let live = live?;
            let mut patched = live.to_json(id, "v1");
            json_patch::patch(&mut patched, &serde_json::from_value::<json_patch::Patch>(patch).unwrap())
                .map_err(|_| outdated())?;
            if is_invalid(model, &patched) {
                return Err(invalid());
            }
            let object = live.with_fields_of(&patched);
            return validate(id, &live, &object).map(|()| object);
        }
        Verb::PatchStatus(_) => Object { has_old_version: false, ..live? },
        Verb::Patch { patch, manager, dry_run: true } => return merged(live?, &patch, &manager),
        Verb::Merge { patch, manager } | Verb::Patch { patch, manager, .. } => merged(live?, &patch, &manager)?,
        Verb::Delete { uid, resource_version, propagation } => {
            let object = live?;
            check_preconditions(&json!({"uid": uid, "resourceVersion": resource_version}), object.uid, object.version)?;
            model.delete(id, propagation, asker);
            return Ok(object);
        }
        other => unreachable!("{other:?} on {id}"),
    };
    let has_old_version = written.has_old_version && (id.is_crd() || written.uid == 0);
    model.store(id, Some(Object { has_old_version, ..written }), asker);
    Ok(model.storage.objects[id].clone())
}

fn merged(mut object: Object, patch: &Value, manager: &str) -> Result<Object, Failure> {
    check_preconditions(&patch["metadata"], object.uid, object.version)?;
    object.merge(manager, patch);
    if patch["metadata"]["ownerReferences"].as_array().is_some_and(Vec::is_empty) {
        object.owner = None;
    }
    Ok(object)
}

fn apply(model: &mut Model, id: &ObjectId, manifest: &Value, manager: &str, force: bool) -> Result<Object, Failure> {
    if is_invalid(model, manifest) {
        return Err(invalid());
    }
    let mut object = match model.object(id) {
        Some(live) => check_preconditions(&manifest["metadata"], live.uid, live.version).map(|()| live.clone())?,
        None if manifest["metadata"]["uid"].is_string() => return Err(outdated()),
        None => new_object(model, id)?,
    };
    let is_unmanaged = object.appliers().next().is_none();
    // A bundle that read the object just before its release takes it as shared, which is as right as adopting it.
    object.was_adopted |= is_unmanaged && has_adopted_mark(manifest);
    let conflict = |rivals: BTreeSet<_>| refusal(409, Class::Conflict(rivals.into_iter().collect()), "conflict");
    object.apply(manager, manifest, force).map_err(conflict)?;
    match model.object(id) {
        Some(live) => {
            let verdict = validate(id, live, &object);
            model.storage.past.may_migrate |= id.is_crd() && verdict.is_err();
            verdict?;
        }
        None if id.is_crd() => object.has_old_version = lists_the_old_version(&object),
        None => {}
    }
    Ok(object)
}

fn is_invalid(model: &Model, manifest: &Value) -> bool {
    model.is_release_broken && !manifest["data"][INVALID_KEY].is_null()
}

fn invalid() -> Failure {
    refusal(422, Class::Rejected, "a value is invalid")
}

fn lists_the_old_version(crd: &Object) -> bool {
    crd.spec("versions").items().len() > 1
}

fn validate(id: &ObjectId, live: &Object, new: &Object) -> Result<(), Failure> {
    let blaming = |field: &str, failure| Failure { fields: [field.into()].into(), ..failure };
    let immutable = refusal(422, Class::Immutable, "a field is immutable");
    if live.field("data", IMMUTABLE_KEY) != new.field("data", IMMUTABLE_KEY) {
        Err(immutable)
    } else if !live.spec(TEMPLATES).is_null() && live.spec(TEMPLATES) != new.spec(TEMPLATES) {
        Err(blaming("spec", immutable))
    } else if id.is_crd() && live.has_old_version && !lists_the_old_version(new) {
        Err(blaming("status.storedVersions[0]", invalid()))
    } else {
        Ok(())
    }
}

/// An object gets its finalizer and its owner as it is created, as if from a mutating webhook.
fn new_object(model: &mut Model, id: &ObjectId) -> Result<Object, Failure> {
    if let Some(name) = id.namespace() {
        let namespace = model.object(&ObjectId::of_namespace(name)).ok_or_else(|| not_found("namespaces", name))?;
        if namespace.deletion.is_some() {
            return Err(refusal(403, Class::Blocked, "the namespace is being terminated"));
        }
    }
    if is_widget(id) && model.storage.objects[&ObjectId::of_crd(WIDGET_CRD)].deletion.is_some() {
        return Err(refusal(405, Class::KindNotServed, "the CRD is terminating"));
    }
    let owner_id = model.scenario.members[id].owner.clone();
    let owner = owner_id.as_ref().and_then(|owner| model.object(owner));
    let owner = owner.filter(|owner| owner.deletion.is_none()).map(|owner| owner.uid);
    let crd = model.object(&ObjectId::of_crd(WIDGET_CRD));
    let is_from_the_past = crd.is_some_and(|crd| crd.has_old_version) && !model.storage.past.may_migrate;
    Ok(Object {
        made_by_a_bundle: true,
        // It stands for one from before the storage version changed.
        has_old_version: is_widget(id) && is_from_the_past,
        has_finalizer: model.rng.usize(..6) == 0,
        owner,
        owner_id,
        ..Object::default()
    })
}
