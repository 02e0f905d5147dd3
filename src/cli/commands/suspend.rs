//! `suspend` and `resume`: stop applying and pruning, and start again.

use clap::Args;
use serde_json::json;

use crate::{
    api::marks,
    cli::{
        connection::Connection,
        follow::WaitArgs,
        input::spec,
        managed_fields::edit_without_owning,
        output::{Exit, OrStop, terminal},
    },
};

#[derive(Args, Debug)]
pub struct SuspendArgs {
    /// Why, for status to show until the bundle is resumed
    #[arg(long, visible_alias = "message", short = 'm', value_name = "TEXT", value_parser = spec::note)]
    reason: Option<String>,
}

pub async fn run(args: &SuspendArgs, connection: Connection) -> OrStop<Exit> {
    set(&connection, true, args.reason.as_deref()).await?;
    terminal::print_lines([format!("bundle {} suspended", connection.key)])?;
    Ok(Exit::Done)
}

pub async fn resume(wait: &WaitArgs, connection: Connection) -> OrStop<Exit> {
    set(&connection, false, None).await?;
    wait.tell(&format!("bundle {} resumed", connection.key))?;
    wait.finish(&connection, &|_| Ok(true)).await
}

async fn set(connection: &Connection, is_suspended: bool, reason: Option<&str>) -> OrStop<()> {
    let bundle = connection.bundle().await?;
    let mut annotations = json!({});
    let changes_the_spec = bundle.spec.suspend != is_suspended;
    if reason.is_some() || changes_the_spec || !is_suspended {
        annotations[marks::SUSPEND_REASON] = json!(reason);
    }
    // The operator may not have seen the rollback yet, and would take the next generation for an upgrade.
    if changes_the_spec
        && bundle.is_rollback()
        && !bundle.status.as_ref().is_some_and(|it| it.has_content_of(bundle.generation()))
    {
        let uid = bundle.metadata.uid.as_deref().unwrap_or_default();
        annotations[marks::ROLLBACK_ANNOTATION] = marks::generation_mark(uid, bundle.generation() + 1).into();
    }
    let patch = json!({"metadata": {"annotations": annotations}, "spec": {"suspend": is_suspended}});
    edit_without_owning(connection, patch).await
}
