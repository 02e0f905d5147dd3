//! `delete`: say what goes and what stays, ask, and follow the bundle until it is gone.

use std::sync::Arc;

use clap::Args;
use serde_json::Value;

use crate::{
    api::{DeletionPolicy, ManifestBundle},
    cli::{
        connection::{Connection, typed_bundle},
        follow::WaitArgs,
        output::{Exit, OrStop, Stop, counted, terminal},
        owner,
        preview::{DryRun, Effect, Finding},
    },
    manifest::ObjectId,
    protocol::{
        failure::Class,
        request::{Propagation, Verb},
    },
    util::{json::Lenient, text::some_of},
};

#[derive(Args, Debug)]
#[command(mut_arg("timeout", |arg| arg.help("How long to wait for it to be gone; 0 is for ever")))]
#[command(mut_arg("wait", |arg| arg.help("Whether to follow the bundle until it is gone")))]
pub struct DeleteArgs {
    /// Do not ask first
    #[arg(short, long)]
    yes: bool,

    #[command(flatten)]
    wait: WaitArgs,
}

pub async fn run(args: &DeleteArgs, connection: Connection) -> OrStop<Exit> {
    let key = &connection.key;
    let live = connection.raw_bundle().await?;
    let bundle = typed_bundle(&live)?;
    if !bundle.is_deleting() {
        announce(&connection, &bundle, &args.wait).await?;
        warn_of_others(&connection, &live).await;
        if !args.yes {
            terminal::confirm(&format!("Delete the bundle {key}?"), false, "deleted")?;
        }
        delete(&connection, &live).await?;
    }
    args.wait.tell(&format!("bundle {key} is being deleted"))?;
    args.wait.finish_gone(&connection, live["metadata"]["uid"].text()).await
}

async fn announce(connection: &Connection, bundle: &ManifestBundle, output: &WaitArgs) -> OrStop<()> {
    let (going, staying): (Vec<_>, Vec<_>) =
        fates(connection, bundle).await?.into_iter().partition(|(_, it)| it.effect != Effect::Release);
    for (objects, heading) in [(going, "this will delete"), (staying, "this will leave in the cluster")] {
        if !objects.is_empty() {
            output.announce(&format!("{heading} {}:", counted(objects.len(), "object")))?;
        }
        for (id, Finding { note, .. }) in objects {
            let note = note.map(|note| format!(": {}", note.trim_start_matches("it stays in the cluster: ")));
            output.announce(&format!("  {id}{}", note.unwrap_or_default()))?;
        }
    }
    Ok(())
}

async fn fates(connection: &Connection, bundle: &ManifestBundle) -> OrStop<Vec<(ObjectId, Finding)>> {
    let stored = bundle.status.clone().unwrap_or_default();
    if bundle.spec.deletion_policy == DeletionPolicy::Orphan {
        let applied = stored.objects.iter().filter(|entry| !entry.is_only_skipped());
        return Ok(applied
            .map(|entry| (entry.into(), Finding::noted(Effect::Release, "deletionPolicy is Orphan")))
            .collect());
    }
    let mut emptied = bundle.clone();
    // `prune: false` has no say when the bundle itself goes.
    emptied.spec.prune = true;
    Ok(DryRun { connection, bundle: &emptied.into(), stored: &stored, plan: &Arc::default() }.removals().await?)
}

async fn warn_of_others(connection: &Connection, live: &Value) {
    if let Some(owner) = owner::describe(&live["metadata"]) {
        terminal::warn(format!("the bundle is managed by {owner}, which may create it again; delete it there"));
    }
    let mut others = connection.bundles_in("").await;
    if others.is_err() {
        others = connection.bundles_in(&connection.key.namespace).await;
    }
    let others = others.unwrap_or_default().into_iter().filter_map(|it| typed_bundle(&it).ok());
    let dependants: Vec<_> =
        others.filter(|it| it.dependencies().contains(&connection.key)).map(|it| it.key()).collect();
    if !dependants.is_empty() {
        terminal::warn(format!("other bundles depend on it: {}", some_of(dependants.iter(), 5)));
    }
}

/// What was announced holds only for the spec that was read.
async fn delete(connection: &Connection, live: &Value) -> OrStop<()> {
    let changed = || Stop::new(Exit::NotYet, "the bundle has changed meanwhile, so nothing was deleted");
    if connection.raw_bundle().await?["metadata"]["generation"] != live["metadata"]["generation"] {
        return Err(changed());
    }
    let uid = live["metadata"]["uid"].text().into();
    let delete = Verb::Delete { uid, resource_version: None, propagation: Propagation::Background };
    match connection.send(&connection.address(), delete).await {
        Ok(_) => Ok(()),
        Err(failure) if failure.class == Class::Outdated => Err(changed()),
        Err(failure) => Err(connection.about_bundle(&failure)),
    }
}
