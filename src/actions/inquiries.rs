//! Answers what the engine asks about a bundle's leaving objects as a whole.

use std::collections::{BTreeSet, HashSet};

use jiff::Timestamp;
use serde_json::Value;

use super::{caller::Caller, delete, host::Host, object_api::ObjectApi, pods};
use crate::{
    claims::Identity,
    engine::{Answer, Inquiry, Listed, PlannedObject, Registered, Removal, Working},
    manifest::{ADMISSION_GROUP, Gvk, ObjectId},
    object::{
        live::owner_uids,
        servers::{exclusive_needs, is_serving},
    },
    plan::Plan,
    protocol::{
        failure::{Class, Failure},
        request::{Address, Verb},
    },
    util::json::Lenient,
};

pub async fn answer(caller: &Caller<'_, impl Host>, inquiry: Inquiry) -> Answer {
    match inquiry {
        Inquiry::InUse { plan, namespaces, now } => Answer::InUse(in_use(caller, &plan, &namespaces, now).await),
        Inquiry::Working { leaving, successors } => Answer::Working(working(caller, &leaving, &successors).await),
        Inquiry::LeftToOthers(objects) => Answer::LeftToOthers(left_to_others(caller, &objects).await),
        Inquiry::WouldDeleteAny(objects) => Answer::WouldDeleteAny(would_delete_any(caller, &objects).await),
        Inquiry::MayDelete(objects) => Answer::MayDelete(may_delete(caller, &objects).await),
        Inquiry::Webhooks(services) => Answer::Webhooks(webhooks(caller, &services).await),
    }
}

/// An object that another bundle is going to have will not be deleted, so its removal need not wait for pods.
async fn in_use(
    caller: &Caller<'_, impl Host>,
    plan: &Plan,
    namespaces: &BTreeSet<String>,
    now: Timestamp,
) -> Result<HashSet<ObjectId>, Failure> {
    let in_use = pods::find_in_use(caller, plan, namespaces, now).await?;
    let listed: Vec<_> = in_use.iter().map(|id| (id.clone(), Gvk::new("v1", &id.kind))).collect();
    Ok(&in_use - &left_to_others(caller, &listed).await?)
}

async fn working(
    caller: &Caller<'_, impl Host>,
    leaving: &[Listed],
    successors: &[PlannedObject],
) -> Result<Working, Failure> {
    let moving = left_to_others(caller, leaving).await?;
    let nodes = successors.iter().map(PlannedObject::node);
    let taken: HashSet<_> = nodes.flat_map(|new| exclusive_needs(&new.id, &new.manifest.value())).collect();
    let mut working = Working::default();
    for (id, gvk) in leaving.iter().filter(|(id, _)| !moving.contains(id)) {
        let live = match ObjectApi::find(caller, id, gvk).await {
            Ok(Some((_, live))) => live,
            Ok(None) => continue,
            // Its own removal will say what is wrong.
            Err(failure) if failure.class != Class::Retry => continue,
            Err(failure) => return Err(failure),
        };
        if exclusive_needs(id, &live).iter().any(|need| taken.contains(need)) {
            working.in_the_way.insert(id.clone());
        } else if is_serving(id, &live) {
            working.serving.get_or_insert_with(|| id.clone());
        }
    }
    Ok(working)
}

async fn left_to_others(caller: &Caller<'_, impl Host>, objects: &[Listed]) -> Result<HashSet<ObjectId>, Failure> {
    let mut moving = HashSet::new();
    for (id, gvk) in objects {
        for other in caller.host.claims().others_naming(id, &caller.identity.key) {
            let api = match ObjectApi::new(caller, id, gvk).await {
                Err(failure) if failure.class != Class::Retry => None,
                api => api?,
            };
            if let Some(api) = api
                && caller.may_other(&other.claims.identity, "patch", &api.address()).await?
            {
                moving.insert(id.clone());
                break;
            }
        }
    }
    Ok(moving)
}

async fn would_delete_any(
    caller: &Caller<'_, impl Host>,
    lists: &[Vec<Removal>],
) -> Result<HashSet<ObjectId>, Failure> {
    let mut going = HashSet::new();
    for list in lists {
        for removal in list {
            if !would_stay(caller, removal).await? {
                going.insert(removal.id.clone());
                break;
            }
        }
    }
    Ok(going)
}

async fn would_stay(caller: &Caller<'_, impl Host>, removal: &Removal) -> Result<bool, Failure> {
    match ObjectApi::find(caller, &removal.id, &removal.gvk).await {
        Ok(Some((api, live))) => delete::would_stay(&api, &live, removal).await,
        Err(failure) if failure.class == Class::Retry => Err(failure),
        // Its own removal will say what is wrong.
        Ok(None) | Err(_) => Ok(false),
    }
}

async fn webhooks(caller: &Caller<'_, impl Host>, services: &[Listed]) -> Result<Vec<Registered>, Failure> {
    let moving = left_to_others(caller, services).await?;
    let going: Vec<_> = services.iter().map(|(id, _)| id.clone()).filter(|id| !moving.contains(id)).collect();
    webhooks_served_by(caller.host, caller.identity, &going).await
}

/// A dry run passes admission as well as RBAC.
async fn may_delete(caller: &Caller<'_, impl Host>, objects: &[Listed]) -> Result<HashSet<ObjectId>, Failure> {
    let mut allowed = HashSet::new();
    for (id, gvk) in objects {
        let Some(api) = ObjectApi::new(caller, id, gvk).await? else { continue };
        match api.send(Verb::DryRunDelete).await {
            Err(failure) if failure.class == Class::Retry => return Err(failure),
            Err(failure) if !failure.is_not_found() => {}
            _ => _ = allowed.insert(id.clone()),
        }
    }
    Ok(allowed)
}

/// It looks with the operator's rights, and tells only of what names one of the bundle's own Services.
pub async fn webhooks_served_by(
    host: &impl Host,
    identity: &Identity,
    services: &[ObjectId],
) -> Result<Vec<Registered>, Failure> {
    let mut found = Vec::new();
    for kind in ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"] {
        let all = Address::new(&format!("{ADMISSION_GROUP}/v1"), &format!("{}s", kind.to_lowercase()), "", "");
        let visit = |items: &[Value]| found.extend(items.iter().filter_map(|it| registered(kind, it, services)));
        Caller::new(host, identity).for_each_page(all, "", visit).await?;
    }
    Ok(found)
}

fn registered(kind: &str, configuration: &Value, services: &[ObjectId]) -> Option<Registered> {
    let backend = |webhook: &Value| {
        let service = &webhook["clientConfig"]["service"];
        services.iter().find(|id| service["namespace"] == *id.namespace && service["name"] == *id.name)
    };
    let webhooks = configuration["webhooks"].items().iter();
    Some(Registered {
        service: webhooks.clone().find_map(backend)?.clone(),
        configuration: ObjectId::new(ADMISSION_GROUP, kind, "", configuration["metadata"]["name"].text()),
        webhooks: webhooks.filter(|it| backend(it).is_some()).map(|it| it["name"].text().into()).collect(),
        owner_uids: owner_uids(configuration),
    })
}
