//! Takes one object out of its bundle: deletes it if the guards allow that, and otherwise gives it up.

use serde_json::{Value, json};

use super::{
    apply::set_copy,
    caller::Caller,
    delete::{self, Deletion},
    delete_guards::{Objection, Purpose},
    host::Host,
    object_api::ObjectApi,
    patch,
    patch_copy::PatchCopy,
    volume_claims::{ClaimOwnership, ownership},
};
use crate::{
    api::{OPERATOR, marks},
    claims::Stance,
    engine::{ObjectResult, Released, Removal, Removed},
    object::{
        live::{owner_uids, terminating},
        managed_fields::has_applied,
        release::{NextOwner, release_patch},
    },
    protocol::{
        failure::{Class, Failure, absent_as_none},
        redact::Redactor,
        request::Verb,
    },
    util::json,
};

pub async fn remove(caller: &Caller<'_, impl Host>, removal: &Removal) -> Result<ObjectResult, Failure> {
    let Ok(request) = delete::Request::open(caller, Purpose::Remove(removal)) else {
        return Ok(ObjectResult::TooEarly);
    };
    if removal.id.is_stateful_set()
        && !removal.is_patch
        && let Some(api) = ObjectApi::new(caller, &removal.id, &removal.gvk).await?
        && let Some(cause) = set_copy::finish_before_removal(&api, removal.is_late).await?
    {
        return Ok(ObjectResult::WaitsToDelete(cause));
    }
    let found = match ObjectApi::find(caller, &removal.id, &removal.gvk).await {
        Err(failure) if failure.class == Class::Forbidden && is_gone_or_not_ours(caller, removal).await? => None,
        found => found?,
    };
    let Some((api, mut live)) = found else {
        if removal.is_patch {
            let copy = PatchCopy::read(caller, &caller.identity.key, &removal.id).await?;
            copy.update(caller, &removal.id, &Value::Null).await?;
        }
        return Ok(ObjectResult::Removed(Removed::Absent));
    };
    let api = api.busy(removal.is_busy);
    if removal.is_patch {
        return patch::remove(&api, removal, live).await;
    }
    // It may have moved from `existing` to the manifests, and have left before it was applied. A tenant can seal
    // any record, so none is acted on with the operator's rights.
    if !removal.is_cleared {
        patch::undo(&api, &mut live).await?;
    }
    let result = async {
        match request.send(&api, &live).await? {
            Deletion::Sent { may_remain: false } => Ok(ObjectResult::Removed(Removed::Deleted)),
            Deletion::Sent { may_remain: true } => check_gone(&api, &live).await,
            Deletion::Stopped(objection) => give_up(&api, removal, &live, objection).await,
        }
    };
    result.await.map_err(|failure| Redactor::mask_live_values(&removal.id, &live, failure))
}

/// A bundle that may not read an object must still be able to drop it from its inventory, if it never applied it or it
/// is gone. The operator reads the metadata to tell, and the bundle learns nothing else from that.
async fn is_gone_or_not_ours(caller: &Caller<'_, impl Host>, removal: &Removal) -> Result<bool, Failure> {
    let api = match ObjectApi::new(caller, &removal.id, &removal.gvk).await {
        Ok(Some(api)) => api,
        Ok(None) => return Ok(true),
        // The refusal came from another version, and it is what holds the removal up.
        Err(failure) if failure.is_unserved() => return Ok(false),
        Err(failure) => return Err(failure),
    };
    Ok(match caller.send_as_operator(&api.address(), Verb::GetMetadata).await {
        Ok(reply) => reply.json().is_ok_and(|live| match &removal.uid {
            _ if patch::has_record(&api, &live) => false,
            _ if removal.is_patch => !has_applied(&live, api.manager()),
            Some(uid) => live["metadata"]["uid"] != **uid,
            None => !has_applied(&live, api.manager()) && !has_applied(&live, marks::HANDOVER_MANAGER),
        }),
        // If not even the operator may read the kind, waiting would not help with an object that was never recorded.
        Err(failure) => failure.is_not_found() || (failure.class == Class::Forbidden && removal.uid.is_none()),
    })
}

async fn check_gone(api: &ObjectApi<'_, impl Host>, deleted: &Value) -> Result<ObjectResult, Failure> {
    // If the object outlasts its delete, the watch tells when it goes.
    api.watch().await;
    Ok(match api.get().await? {
        Some(live) if live["metadata"]["uid"] == deleted["metadata"]["uid"] => {
            ObjectResult::Terminating(terminating(&live).unwrap_or_default())
        }
        _ => ObjectResult::Removed(Removed::Deleted),
    })
}

async fn give_up(
    api: &ObjectApi<'_, impl Host>,
    removal: &Removal,
    live: &Value,
    objection: Objection,
) -> Result<ObjectResult, Failure> {
    let how = match objection {
        Objection::TooEarly => return Ok(ObjectResult::TooEarly),
        Objection::Until(cause) => return Ok(ObjectResult::WaitsToDelete(cause)),
        Objection::Terminating(cause) => {
            api.watch().await;
            return Ok(ObjectResult::Terminating(cause));
        }
        Objection::Paused(why) => {
            api.watch().await;
            return Ok(ObjectResult::Paused(why));
        }
        Objection::NotOurs => Removed::NotOurs,
        Objection::Keep(why) => {
            release(
                api,
                live,
                if is_leaving_another_bundle(api) { NextOwner::NobodyAndKept } else { NextOwner::Nobody },
            )
            .await?;
            let child = api.id.to_kept_child(&api.gvk);
            let released = Released { child, crd: Some(api.crd_name()), owner_uids: owner_uids(live) };
            // Marking a database to be kept must not cost it what it would have kept without the mark.
            let is_spared = !removal.keep || !matches!(ownership(api, live).await, Ok(ClaimOwnership::OwnsNone));
            Removed::Released { released: Box::new(released), why, spared: is_spared.then(|| Box::new(live.clone())) }
        }
        Objection::SharedWith(other) => {
            withdraw(api, live).await?;
            Removed::LeftTo(other)
        }
        Objection::HandOverTo(other) => {
            release(api, live, NextOwner::Handover).await?;
            // A taker that has never applied the object, and has given it up meanwhile, may not know that it has it.
            let others = api.caller.host.claims().others_naming(api.id, &api.caller.identity.key);
            let is_taken = others.iter().any(|it| *it.key() == other);
            if !is_taken && !has_applied(live, &marks::field_manager(&other)) {
                return Ok(ObjectResult::TooEarly);
            }
            Removed::LeftTo(other)
        }
    };
    Ok(ObjectResult::Removed(how))
}

/// If two bundles give up one object together and one of them keeps it, the outcome must not depend on which is first.
fn is_leaving_another_bundle(api: &ObjectApi<'_, impl Host>) -> bool {
    let claimants = api.caller.host.claims().claimants(api.id);
    claimants.iter().any(|claimant| claimant.stance == Stance::Leaving && *claimant.key() != api.caller.identity.key)
}

/// Leaves an object to the bundles that share it, and removes the fields that only we set.
async fn withdraw(api: &ObjectApi<'_, impl Host>, live: &Value) -> Result<(), Failure> {
    let mut metadata = json!({"name": api.id.name, "namespace": api.id.namespace()});
    json::drop_nulls(&mut metadata);
    api.add_preconditions(&mut metadata, live);
    // A manifest with no fields removes those that only this bundle sets.
    let empty = json!({"apiVersion": api.gvk.api_version, "kind": api.gvk.kind, "metadata": metadata});
    match api.apply(&empty, false).await {
        Ok(rest) => release(api, &rest, NextOwner::Nobody).await,
        // What would be left is not a valid object, so our fields stay.
        Err(failure) if failure.code == 422 => release(api, live, NextOwner::Nobody).await,
        Err(failure) => Err(failure),
    }
}

async fn release(api: &ObjectApi<'_, impl Host>, live: &Value, next_owner: NextOwner) -> Result<(), Failure> {
    if let Some(metadata) = release_patch(live, api.manager(), next_owner) {
        // The marks of a release must not put the bundle's own manager back on the object.
        absent_as_none(api.patch_metadata(live, metadata, OPERATOR).await)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        actions::testing::{FakeHost, removal},
        engine::{
            Action,
            testing::{applied_by, claims, config_map_id},
        },
        manifest::{Gvk, ObjectId},
        protocol::request::Address,
    };

    /// Only the operator's read of the metadata is allowed, and no watch shows anything.
    fn answer(address: &Address, verb: &Verb) -> Result<Value, Failure> {
        let name = &*address.name;
        match name {
            _ if !matches!(verb, Verb::GetMetadata) => Err(Failure::new(Class::Forbidden, "the bundle may not")),
            "secret" => Err(Failure::new(Class::Forbidden, "the operator may not")),
            "absent" => Err(Failure::new(Class::NotFound { kind: "ConfigMap".into(), name: name.into() }, "")),
            "lost" => Err(Failure::no_reply("lost")),
            bundle => Ok(json!({"metadata": {"uid": name, "managedFields": [applied_by(bundle, &json!({}))]}})),
        }
    }

    #[test]
    fn an_object_counts_as_gone_with_its_kind_only_if_two_searches_find_no_served_version() {
        for (versions, is_found) in [(&["v1"][..], true), (&["v2", "v1"], true), (&["v2", "v2"], false)] {
            let host = FakeHost::new(|_, _| Ok(json!({"kind": "Status", "metadata": {"uid": "a"}})));
            host.versions.lock().extend(versions);
            let result = host.perform(Action::Remove(Removal { gvk: Gvk::new("v2", "ConfigMap"), ..removal("a") }));
            let Ok(ObjectResult::Removed(how)) = result else { panic!("{versions:?}") };
            assert_eq!(matches!(how, Removed::Deleted), is_found, "{versions:?}");
        }
    }

    #[test]
    fn a_claim_whose_owner_the_operator_may_not_read_holds_up_no_built_in_object() {
        let host = FakeHost::new(|address, verb| {
            let owner = json!({"apiVersion": "v1", "kind": "Service", "name": "db", "uid": "db"});
            match verb {
                Verb::GetMetadata => Err(Failure::new(Class::Forbidden, "the operator may not")),
                _ if address.name.is_empty() => Ok(json!({"items": [{"metadata": {"ownerReferences": [owner]}}]})),
                _ => Ok(json!({"kind": "Status", "metadata": {"uid": &*address.name}})),
            }
        });
        let remove = |name| host.perform(Action::Remove(removal(name)));
        assert!(matches!(remove("a"), Ok(ObjectResult::Removed(Removed::Deleted))));
        assert!(matches!(remove("db"), Ok(ObjectResult::Removed(Removed::Released { .. }))));
    }

    #[test]
    fn a_crd_stays_for_an_object_that_could_not_be_released_or_cannot_be_listed() {
        // The CRD's plural names the bundle that has applied its one object, or says that no list is answered.
        fn answer(address: &Address, verb: &Verb) -> Result<Value, Failure> {
            let spec = json!({"names": {"plural": &*address.name}, "versions": [{"name": "v1", "served": true}]});
            match verb {
                Verb::List { .. } if address.plural == "down" => Err(Failure::no_reply("down")),
                Verb::List { labels, .. } if labels == marks::MANAGED_LABEL => {
                    Ok(json!({"items": [{"metadata": {"managedFields": [applied_by(&address.plural, &json!({}))]}}]}))
                }
                _ => Ok(json!({"kind": "Status", "metadata": {"uid": &*address.name}, "spec": spec})),
            }
        }
        for (name, is_late, end) in [
            ("app", false, "Deleted"),
            ("other", false, "Released"),
            ("down", false, "Waits"),
            ("down", true, "Released"),
        ] {
            let gvk = Gvk::new("v1", "CustomResourceDefinition");
            let removal = Removal { id: ObjectId::of_crd(name), gvk, is_late, ..removal(name) };
            let result = format!("{:?}", FakeHost::new(answer).perform(Action::Remove(removal)));
            assert!(result.contains(end), "{name}: {result}");
        }
    }

    #[test]
    fn an_object_that_is_wanted_again_while_a_guard_waits_is_not_deleted() {
        thread_local! {
            static HOST: FakeHost = FakeHost::new(|address, verb| {
                assert!(!matches!(verb, Verb::Delete { .. }));
                // The edit is read during the search for volume claims.
                if address.name.is_empty() {
                    let claims = claims("app", &[(config_map_id("a"), Stance::Wanted)]);
                    HOST.with(|host| host.claims.on_watched(claims, 1, 1));
                }
                Ok(json!({"items": [], "metadata": {"uid": "a"}}))
            });
        }
        let result = HOST.with(|host| host.perform(Action::Remove(removal("a"))));
        assert!(matches!(result, Ok(ObjectResult::TooEarly)));
    }

    #[test]
    fn an_object_that_the_bundle_may_not_read_is_dropped_only_if_it_is_gone_or_was_never_applied() {
        // The object, named after the bundle that applied it; whether a UID is recorded; whether it is dropped.
        let rows = [
            ("app", false, false),
            ("other", false, true),
            ("other", true, false),
            ("absent", false, true),
            ("absent", true, true),
            ("secret", true, false),
            ("secret", false, true),
            ("lost", false, false),
        ];
        for (name, has_uid, is_dropped) in rows {
            let removal = Removal { uid: has_uid.then(|| name.into()), ..removal(name) };
            match FakeHost::new(answer).perform(Action::Remove(removal)) {
                Ok(result) => assert!(is_dropped && matches!(result, ObjectResult::Removed(Removed::Absent)), "{name}"),
                Err(failure) => assert!(!is_dropped && failure.message == "the bundle may not", "{name}"),
            }
        }
    }
}
