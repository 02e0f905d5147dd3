//! `reconcile`: ask for a full pass now.

use clap::Args;
use jiff::Timestamp;
use serde_json::json;

use crate::{
    api::{BundleState, ManifestBundle, marks},
    cli::{
        connection::Connection,
        follow::WaitArgs,
        input::spec,
        kubeconfig::ClusterArgs,
        managed_fields::edit_without_owning,
        output::exit::{Exit, OrStop, Stop},
    },
};

#[derive(Args, Debug)]
pub struct ReconcileArgs {
    /// The bundle's name
    #[arg(value_parser = spec::bundle_name)]
    name: String,

    #[command(flatten)]
    wait: WaitArgs,
}

pub async fn run(args: &ReconcileArgs, cluster: &ClusterArgs) -> OrStop<Exit> {
    let connection = Connection::open(cluster, &args.name)?;
    if connection.bundle().await?.spec.suspend {
        return Err(Stop::new(Exit::NotYet, format!("the bundle {} is suspended; resume it instead", connection.key)));
    }
    let now = Timestamp::now().to_string();
    edit_without_owning(&connection, json!({"metadata": {"annotations": {marks::RECONCILE_AT: now}}})).await?;
    args.wait.tell(&format!("bundle {} asked to reconcile", connection.key))?;
    // A later request by someone else replaces this one, and serves as well. An invalid bundle takes up neither.
    let is_handled = |bundle: &ManifestBundle| {
        let handled = bundle.current_status().and_then(|status| status.last_handled_reconcile_at.as_deref());
        Ok(handled == bundle.reconcile_at() || BundleState::of(bundle) == BundleState::Invalid)
    };
    args.wait.finish(&connection, &is_handled).await
}
