//! `reconcile`: ask for a full pass now.

use jiff::Timestamp;
use serde_json::json;

use crate::{
    api::{BundleState, ManifestBundle, marks},
    cli::{
        connection::Connection,
        follow::WaitArgs,
        managed_fields::edit_without_owning,
        output::{Exit, OrStop, Stop},
    },
};

pub async fn run(wait: &WaitArgs, connection: Connection) -> OrStop<Exit> {
    let bundle = connection.bundle().await?;
    if bundle.spec.suspend && !bundle.is_deleting() {
        return Err(Stop::new(Exit::NotYet, format!("the bundle {} is suspended; resume it instead", connection.key)));
    }
    let now = Timestamp::now().to_string();
    edit_without_owning(&connection, json!({"metadata": {"annotations": {marks::RECONCILE_AT: now}}})).await?;
    wait.tell(&format!("bundle {} asked to reconcile", connection.key))?;
    if bundle.is_deleting() {
        return wait.finish_gone(&connection, bundle.metadata.uid.as_deref().unwrap_or_default()).await;
    }
    // A later request by someone else replaces this one, and serves as well. An invalid bundle takes up neither.
    let is_handled = |bundle: &ManifestBundle| {
        let handled = bundle.current_status().and_then(|status| status.last_handled_reconcile_at.as_deref());
        Ok(handled == bundle.reconcile_at() || BundleState::of(bundle) == BundleState::Invalid)
    };
    wait.finish(&connection, &is_handled).await
}
