//! Edits a bundle without becoming the owner of the edited fields.
//!
//! The API server records who last changed each field, and refuses a server-side apply that would change a field of
//! someone else's. Helm 4 applies that way, so a field that the plugin still owned could fail the next upgrade.

use serde_json::{Value, json};

use super::{
    connection::{Connection, PROGRAM},
    output::{OrStop, terminal},
};
use crate::{
    object::managed_fields::subtract,
    protocol::{
        failure::{Class, Failure},
        request::Verb,
    },
    util::json::Lenient,
};

/// Each status write by the operator can make one attempt fail.
const ATTEMPTS: usize = 20;

/// Applies a merge patch to the bundle. Its fields then have no owner, and keep their values until someone sets them.
pub async fn edit_without_owning(connection: &Connection, patch: Value) -> OrStop<()> {
    let written = connection.edit_bundle(patch.clone()).await?;
    // The edit itself has been made, so a failure here is only a warning.
    if let Err(failure) = give_up(connection, written, &patch).await {
        terminal::warn(format!(
            "{PROGRAM} still owns the field that it changed, so a Helm upgrade may need --force-conflicts: {failure}"
        ));
    }
    Ok(())
}

async fn give_up(connection: &Connection, mut bundle: Value, patch: &Value) -> Result<(), Failure> {
    let mut attempt = 1;
    loop {
        let metadata = &bundle["metadata"];
        let entries = without_patched_fields(metadata["managedFields"].items(), patch);
        if entries == metadata["managedFields"].items() {
            return Ok(());
        }
        let edit = json!({"metadata": {"resourceVersion": metadata["resourceVersion"], "managedFields": entries}});
        match connection.merge(&connection.address(), edit).await {
            Ok(_) => return Ok(()),
            Err(failure) if failure.class == Class::Outdated && attempt < ATTEMPTS => attempt += 1,
            Err(failure) => return Err(failure),
        }
        bundle = connection.send(&connection.address(), Verb::GetMetadata).await?;
    }
}

/// The managedFields entries, with the fields of `patch` taken out of the plugin's.
fn without_patched_fields(entries: &[Value], patch: &Value) -> Vec<Value> {
    let mut entries = entries.to_vec();
    entries.retain_mut(|entry| {
        if entry["manager"] != PROGRAM {
            return true;
        }
        subtract(&mut entry["fieldsV1"], &field_set(patch));
        entry["fieldsV1"].fields().next().is_some()
    });
    entries
}

/// The fields that a merge patch names, as managedFields writes them.
fn field_set(patch: &Value) -> Value {
    patch.fields().map(|(name, value)| (format!("f:{name}"), field_set(value))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(manager: &str, spec_fields: &[&str]) -> Value {
        let spec: Value = spec_fields.iter().map(|field| (format!("f:{field}"), json!({}))).collect();
        json!({"manager": manager, "fieldsV1": {"f:spec": spec}})
    }

    #[test]
    fn only_the_plugin_loses_fields_and_only_the_patched_ones() {
        let patch = json!({"spec": {"suspend": true}});
        for (before, after) in [
            (vec![entry("helm", &["prune"]), entry(PROGRAM, &["suspend"])], vec![entry("helm", &["prune"])]),
            (vec![entry(PROGRAM, &["prune", "suspend"])], vec![entry(PROGRAM, &["prune"])]),
            (vec![entry("helm", &["suspend"])], vec![entry("helm", &["suspend"])]),
        ] {
            assert_eq!(without_patched_fields(&before, &patch), after);
        }
    }
}
