//! Looks for the objects that some bundle has released, and that would go with a Namespace or a CRD.

use futures::{StreamExt, stream};
use serde_json::Value;

use super::{caller::Caller, host::Host, object_api::ObjectApi};
use crate::{
    api::marks,
    object::managed_fields::{bundle_managers, has_applied},
    protocol::{
        failure::{Class, Failure},
        request::Address,
    },
    util::json::Lenient,
};

const LISTS_AT_ONCE: usize = 8;

pub async fn is_any_inside(api: &ObjectApi<'_, impl Host>, parent: &Value) -> Result<bool, Failure> {
    let collections = if api.id.is_namespace() {
        api.caller.host.collections_in(&api.id.name).await?
    } else {
        // Only the stored version can be listed while a conversion webhook is down.
        let spec = &parent["spec"];
        let served = spec["versions"].items().iter().filter(|version| version["served"] == true);
        let version = served.max_by_key(|version| version["storage"] == true);
        let api_version = version.map(|version| format!("{}/{}", spec["group"].text(), version["name"].text()));
        api_version.iter().map(|it| Address::new(it, spec["names"]["plural"].text(), "", "")).collect()
    };
    let labels = [marks::RELEASED_LABEL, marks::MANAGED_LABEL];
    let lists: Vec<_> = collections.iter().flat_map(|it| labels.map(|label| has_any(api.caller, it, label))).collect();
    let mut answers = stream::iter(lists).buffered(LISTS_AT_ONCE);
    while let Some(answer) = answers.next().await {
        if answer? {
            return Ok(true);
        }
    }
    Ok(false)
}

async fn has_any(caller: &Caller<'_, impl Host>, collection: &Address, label: &str) -> Result<bool, Failure> {
    let is_kept = |object: &Value| {
        // A release that fails leaves the marks on the object. Our own such objects are in `holds`.
        let has_marks = bundle_managers(object).next().is_some() || has_applied(object, marks::HANDOVER_MANAGER);
        object["metadata"]["deletionTimestamp"].is_null()
            && !has_applied(object, &caller.identity.manager)
            && (label == marks::RELEASED_LABEL || has_marks)
    };
    let mut has_any = false;
    match caller.for_each_page(collection.clone(), label, |objects| has_any |= objects.iter().any(is_kept)).await {
        // The kind has gone, or waiting would not help because not even the operator may list it.
        Err(failure) if failure.code == 404 || failure.class == Class::Forbidden => Ok(false),
        listed => listed.map(|()| has_any),
    }
}
