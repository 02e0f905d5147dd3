//! Finds out whether a new bundle adopts a release that something else has installed. No install hook runs then.

use std::{collections::HashSet, sync::Arc};

use serde_json::Value;

use super::host::Host;
use crate::{
    api::{HookPolicy, ManifestBundle, marks},
    manifest::{Manifest, ObjectId},
    object::{
        adoption::{has_adopted_mark, is_adopted},
        live::terminating,
        managed_fields::has_applied,
    },
    plan::{Facts, is_kept_by_default},
    protocol::{
        failure::{Class, Failure},
        request::{Actor, Address, Verb},
    },
    util::json::Lenient,
};

const MAX_LOOKUPS: usize = 16;

/// It looks only if the answer decides which hooks run.
pub async fn is_running_already(
    host: &impl Host,
    actor: &Actor,
    bundle: &ManifestBundle,
    manifests: &[Arc<Manifest>],
    facts: &Facts,
) -> Result<bool, Failure> {
    let has_hooks = bundle.spec.hooks != Some(HookPolicy::Ignore) && manifests.iter().any(|it| it.may_run_as_hook);
    if !has_hooks || !(facts.has_applied_nothing() || facts.ends_a_restore()) {
        return Ok(false);
    }
    let grants_rights = manifests.iter().any(|manifest| manifest.gvk.kind.ends_with("RoleBinding"));
    let mut refusal = None;
    let mut lacks_a_workload = false;
    let mut has_answer = false;
    for manifest in witnesses(manifests, facts.ends_a_restore()) {
        match metadata_of(host, actor, manifest, bundle.target_namespace()).await {
            Ok(live) if facts.ends_a_restore() && has_come_back(&live) => return Ok(true),
            // After a crash, the bundle may have applied more than its status shows.
            Ok(live) if is_of_a_release(manifest, &live) && !is_own_creation(&live, bundle) => return Ok(true),
            Ok(_) => has_answer = true,
            Err(failure) if failure.is_unserved() => {}
            Err(failure) if failure.class == Class::Forbidden => {
                lacks_a_workload |= id(manifest).is_workload() && !grants_rights;
                refusal.get_or_insert(failure);
            }
            Err(failure) => return Err(failure),
        }
    }
    // Such an account has not been given its rights yet. Any other may be about to grant itself the rest.
    match refusal {
        Some(refusal) if !has_answer || lacks_a_workload => Err(refusal),
        _ => Ok(false),
    }
}

/// The objects whose presence would show that the release is installed, the most telling first.
fn witnesses(manifests: &[Arc<Manifest>], is_restored: bool) -> Vec<&Arc<Manifest>> {
    let api_services: HashSet<_> = manifests.iter().filter(|it| id(it).is_api_service()).map(|it| &*it.name).collect();
    let can_tell = |manifest: &&Arc<Manifest>| {
        let id = id(manifest);
        // An API that the bundle itself provides may not answer until the bundle is applied.
        if api_services.contains(&*format!("{}.{}", manifest.gvk.version(), id.group)) {
            return false;
        }
        // A Namespace or CRD is often there before a first install. An uninstall also leaves claims and hooks.
        if is_restored {
            !id.is_namespace() && !id.is_crd()
        } else {
            !is_kept_by_default(&id) && !manifest.may_run_as_hook
        }
    };
    let mut witnesses: Vec<_> = manifests.iter().filter(can_tell).collect();
    witnesses.sort_by_cached_key(|manifest| {
        let id = id(manifest);
        (!id.is_claim(), !id.is_workload(), !manifest.may_run_as_hook, !id.is_secret(), id)
    });
    witnesses.truncate(MAX_LOOKUPS);
    witnesses
}

fn id(manifest: &Manifest) -> ObjectId {
    ObjectId::new(manifest.gvk.group(), &manifest.gvk.kind, "", &manifest.name)
}

/// This is null if the object does not exist.
async fn metadata_of(host: &impl Host, actor: &Actor, manifest: &Manifest, namespace: &str) -> Result<Value, Failure> {
    let served = host.discover(&manifest.gvk, false).await?;
    let namespace = if served.namespaced { manifest.namespace.as_deref().unwrap_or(namespace) } else { "" };
    let address = Address::new(&manifest.gvk.api_version, &served.plural, namespace, &manifest.name);
    match host.send(actor, &address, Verb::GetMetadata).await {
        Err(failure) if failure.code == 404 => Ok(Value::Null),
        reply => reply?.json(),
    }
}

/// Adoption takes the restorer's label off an object, unless its field managers were restored too.
fn has_come_back(live: &Value) -> bool {
    !live.is_null() && (is_adopted(live) || live["metadata"]["labels"][marks::RESTORE_LABEL].is_string())
}

fn is_own_creation(live: &Value, bundle: &ManifestBundle) -> bool {
    has_applied(live, &marks::field_manager(&bundle.key())) && !has_adopted_mark(live)
}

fn is_of_a_release(manifest: &Manifest, live: &Value) -> bool {
    let annotations = &live["metadata"]["annotations"];
    let is_marked = |key: &&str| annotations[*key].is_string();
    let has_mark = ["meta.helm.sh/release-name", "argocd.argoproj.io/tracking-id"].iter().any(is_marked);
    let is_left_over = annotations["helm.sh/resource-policy"].text() == "keep" || terminating(live).is_some();
    !live.is_null() && !is_left_over && (has_mark || id(manifest).is_workload())
}
