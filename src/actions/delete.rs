//! The one place that deletes an object. Pruning, deleting a bundle and recreating all come through here.

use serde_json::Value;

use super::{
    caller::Caller,
    delete_guards::{AFTER_READING, BEFORE_READING, CONTAINS_OTHERS, Candidate, GuardResult, Objection, Purpose},
    host::Host,
    object_api::ObjectApi,
    pods, released, undone_pause,
    volume_claims::{self, ClaimOwnership},
};
use crate::{
    engine::Removal,
    manifest::{Gvk, ObjectId},
    object::{live::owner_uids, pods::has_pods},
    protocol::{
        failure::{Class, Failure, absent_as_none},
        request::{Propagation, Verb},
    },
    util::json::Lenient,
};

const OWNS_OTHERS: &str = "deleting it would delete a wanted or kept object that it owns";
const OWNS_CLAIMS: &str = "deleting it would delete the volume claims that it owns";
const MAY_HAVE_KEPT: &str = "kept objects may go with it, whose API is down";
const MAY_OWN_CLAIMS: &str = "it may own volume claims, through an object that cannot be read";

/// A delete that has passed the guards that need no read of the object.
pub struct Request<'a>(Purpose<'a>);

/// Whether the delete was sent.
pub enum Deletion {
    /// With `may_remain`, the server kept the object for now, as it does when that has finalizers.
    Sent {
        may_remain: bool,
    },
    Stopped(Objection),
}

impl<'a> Request<'a> {
    pub fn open(caller: &Caller<'_, impl Host>, purpose: Purpose<'a>) -> Result<Self, Objection> {
        for (position, guard) in BEFORE_READING.iter().enumerate() {
            if let Some(objection) = guard(purpose, caller.host.claims()) {
                caller.host.on_objection(position);
                return Err(objection);
            }
        }
        Ok(Self(purpose))
    }

    /// Deletes the object as `live` shows it, unless a guard objects.
    pub async fn send(self, api: &ObjectApi<'_, impl Host>, live: &Value) -> Result<Deletion, Failure> {
        if let Some(objection) = first_objection(api, live, self.0).await? {
            return Ok(Deletion::Stopped(objection));
        }
        if let Some(objection) = objection_for_dependents(api.caller, live, self.0.dependents()).await? {
            return Ok(Deletion::Stopped(objection));
        }
        // An edit that wants the object may have been read, or a watch lost, while the guards were waiting for answers.
        let Caller { host, identity, .. } = api.caller;
        let candidate = Candidate { purpose: self.0, id: api.id, live, deleter: identity, index: host.claims() };
        let is_unwatched = !matches!(self.0, Purpose::Recreate(_)) && host.claims().is_watch_failing();
        if is_unwatched || AFTER_READING.iter().any(|guard| matches!(guard(&candidate), Some(GuardResult::Stop(_)))) {
            return Ok(Deletion::Stopped(Objection::TooEarly));
        }
        let mut preconditions = Value::Null;
        api.add_preconditions(&mut preconditions, live);
        let reply = absent_as_none(api.send(Verb::delete(&preconditions, propagation(&candidate))).await)?;
        Ok(Deletion::Sent { may_remain: reply.is_some_and(|reply| reply["kind"] != "Status") })
    }
}

/// Whether the guards would spare the object for good. What only delays its delete is passed over.
pub async fn would_stay(api: &ObjectApi<'_, impl Host>, live: &Value, removal: &Removal) -> Result<bool, Failure> {
    let Caller { host, identity, .. } = api.caller;
    // After a restore, the other bundles' claims may be of a past that has been undone.
    if host.claims().is_watch_failing() {
        return Err(Failure::changed_meanwhile());
    }
    let purpose = Purpose::Remove(removal);
    let candidate = Candidate { purpose, id: api.id, live, deleter: identity, index: host.claims() };
    for finding in AFTER_READING.iter().filter_map(|guard| guard(&candidate)).collect::<Vec<_>>() {
        match confirm(api, &candidate, finding).await? {
            None | Some(Objection::Until(_) | Objection::Paused(_) | Objection::Terminating(_)) => {}
            Some(Objection::TooEarly) => return Err(Failure::changed_meanwhile()),
            Some(_) => return Ok(true),
        }
    }
    Ok(false)
}

async fn first_objection(
    api: &ObjectApi<'_, impl Host>,
    live: &Value,
    purpose: Purpose<'_>,
) -> Result<Option<Objection>, Failure> {
    let Caller { host, identity, .. } = api.caller;
    let candidate = Candidate { purpose, id: api.id, live, deleter: identity, index: host.claims() };
    for (position, guard) in AFTER_READING.iter().enumerate() {
        if let Some(finding) = guard(&candidate)
            && let Some(objection) = confirm(api, &candidate, finding).await?
        {
            host.on_objection(BEFORE_READING.len() + position);
            return Ok(Some(objection));
        }
    }
    Ok(None)
}

/// An owner stays if the guards would spare what it owns. Removing a dependent first would show that too, but the
/// owner's finalizer may still need it.
async fn objection_for_dependents(
    caller: &Caller<'_, impl Host>,
    owner: &Value,
    possible: &[Removal],
) -> Result<Option<Objection>, Failure> {
    let mut found = Vec::new();
    for removal in possible {
        match ObjectApi::find(caller, &removal.id, &removal.gvk).await {
            Ok(dependent) => found.extend(dependent.map(|(api, live)| (removal, api, live))),
            // An object may be skipped for the very reason that it cannot be read.
            Err(failure) if failure.class == Class::Forbidden => {}
            Err(failure) if failure.class == Class::Unavailable && removal.is_late => {}
            Err(failure) => return Err(failure),
        }
    }
    let mut going: Vec<Box<str>> = vec![owner["metadata"]["uid"].text().into()];
    while let Some(uid) = going.pop() {
        let owned: Vec<_> = found.extract_if(.., |(.., live)| owner_uids(live).contains(&uid)).collect();
        for (removal, api, live) in owned {
            match first_objection(&api, &live, Purpose::Remove(removal)).await? {
                None | Some(Objection::NotOurs | Objection::Terminating(_)) => {}
                Some(wait @ (Objection::TooEarly | Objection::Until(_))) => return Ok(Some(wait)),
                Some(Objection::Paused(_)) => {
                    return Ok(Some(Objection::Paused(format!("it owns {}, which is paused", api.id))));
                }
                Some(Objection::Keep(_) | Objection::SharedWith(_) | Objection::HandOverTo(_)) => {
                    return Ok(Some(Objection::Keep(OWNS_OTHERS.into())));
                }
            }
            going.push(live["metadata"]["uid"].text().into());
        }
    }
    Ok(None)
}

/// Anything but `Background` waits for the garbage collector, which a dead API can stall.
fn propagation(candidate @ Candidate { purpose, id, live, .. }: &Candidate) -> Propagation {
    match purpose {
        // The workload stays in the inventory until its pods are gone, and so does all that goes after it.
        Purpose::Remove(removal) if has_pods(id, live) && !removal.is_late => Propagation::Foreground,
        // The Job keeps its name until its pods are gone, so the next run cannot overlap them.
        Purpose::Recreate(_) | Purpose::Clear(_) if id.is_job() => Propagation::Foreground,
        _ if candidate.orphans_what_it_owns() => Propagation::Orphan,
        _ => Propagation::Background,
    }
}

/// Asks the API server whatever a guard has left open.
async fn confirm(
    api: &ObjectApi<'_, impl Host>,
    candidate: &Candidate<'_>,
    finding: GuardResult,
) -> Result<Option<Objection>, Failure> {
    let Candidate { purpose, live, .. } = *candidate;
    match finding {
        GuardResult::Stop(objection) => return Ok(Some(objection)),
        GuardResult::KeepIfAnyIsHarmed(children) => {
            for child in &children {
                let (id, gvk) = (ObjectId::from(child), Gvk::new(&child.api_version, &child.kind));
                let harmed = match ObjectApi::find(api.caller, &id, &gvk).await {
                    // It can be another bundle's object, which this one will never be allowed to read.
                    Err(failure) if failure.class == Class::Forbidden => {
                        Some(format!("{id}, which the bundle is not allowed to read"))
                    }
                    found => found?.filter(|(_, kept)| candidate.would_harm(&id, kept)).map(|_| id.to_string()),
                };
                if let Some(harmed) = harmed {
                    return Ok(Some(Objection::Keep(format!("{CONTAINS_OTHERS}: {harmed}"))));
                }
            }
        }
        GuardResult::KeepIfItHasReleasedObjects => {
            return Ok(match released::is_any_inside(api, live).await {
                Ok(has_any) => has_any.then(|| Objection::Keep(CONTAINS_OTHERS.into())),
                Err(_) if purpose.is_late() => Some(Objection::Keep(MAY_HAVE_KEPT.into())),
                Err(_) => Some(Objection::Until("an API that is down can tell whether kept objects would go with it")),
            });
        }
        GuardResult::WaitIfPauseWasUndone => return Ok(undone_pause::restore(api, live).await?.map(Objection::Paused)),
        GuardResult::WaitIfRunning => {
            if pods::is_running(api.caller, api.id, live).await? {
                return Ok(Some(Objection::Until(pods::UNTIL_RUN_ENDS)));
            }
        }
        GuardResult::DetachClaimsFirst => {
            if !volume_claims::detach(api, live).await? {
                return Ok(Some(Objection::Until("it no longer owns its volume claims")));
            }
        }
        GuardResult::KeepIfItOwnsClaims => {
            return Ok(match volume_claims::ownership(api, live).await? {
                ClaimOwnership::OwnsClaims => Some(Objection::Keep(OWNS_CLAIMS.into())),
                ClaimOwnership::Unknown if purpose.is_late() => Some(Objection::Keep(MAY_OWN_CLAIMS.into())),
                ClaimOwnership::Unknown => {
                    Some(Objection::Until("an API that is down can tell whether it owns volume claims"))
                }
                ClaimOwnership::OwnsNone => None,
            });
        }
        GuardResult::HandOverIfAllowed(successors) => {
            for successor in successors {
                if api.caller.may_other(&successor, "patch", &api.address()).await? {
                    return Ok(Some(Objection::HandOverTo(successor.key.clone())));
                }
            }
        }
    }
    Ok(None)
}
