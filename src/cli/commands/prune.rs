//! `prune`: let the held prunes go ahead.

use clap::Args;
use jiff::Timestamp;
use serde_json::json;

use crate::{
    api::{BundleState, DEPENDS_ON, Entry, ManifestBundle, Reason, State, marks},
    cli::{
        connection::Connection,
        follow::{Goal, WaitArgs},
        managed_fields::edit_without_owning,
        output::{Exit, OrStop, Stop, counted, terminal},
    },
    manifest::ObjectId,
};

#[derive(Args, Debug)]
pub struct PruneArgs {
    /// Do not ask first
    #[arg(short, long)]
    yes: bool,

    #[command(flatten)]
    wait: WaitArgs,
}

pub async fn run(args: &PruneArgs, connection: Connection) -> OrStop<Exit> {
    let key = &connection.key;
    let bundle = connection.bundle().await?;
    let not_now = |why: &str| Err(Stop::new(Exit::NotYet, format!("the bundle {key} {why}")));
    let Some(status) = bundle.current_status() else {
        return not_now("has changed, and the operator has not read it yet");
    };
    if bundle.spec.suspend {
        return not_now("is suspended; resume it first");
    }
    if status.objects.iter().any(|it| it.state == State::Deleting && it.waiting_for.as_deref() == Some(DEPENDS_ON)) {
        return not_now("prunes nothing until the bundles in its dependsOn are Ready");
    }
    let held = held_prunes(&bundle);
    if held.is_empty() && BundleState::of_status(status) == BundleState::Invalid {
        return not_now("prunes nothing while its manifests are invalid; `status` says why");
    }
    if held.is_empty() {
        args.wait.tell(&format!("bundle {key} holds no prune"))?;
        return Ok(Exit::Done);
    }
    if status.observed_revision.is_none() {
        return not_now("prunes nothing while its manifests cannot be read");
    }
    args.wait.announce(&format!("bundle {key} holds back the removal of {}:", counted(held.len(), "object")))?;
    let line = |entry: &&Entry| {
        let verb = if entry.is_patch { "unpatch" } else { "prune" };
        format!("{} {}", if entry.is_kept() { "release" } else { verb }, ObjectId::from(*entry))
    };
    args.wait.announce_list("  ", held.iter().map(line).collect())?;
    let is_over_limit = is_held_by_the_limit(&held);
    if !args.yes {
        let doubt =
            if is_over_limit { "that is more than pruneLimit allows" } else { "their replacements may not work" };
        terminal::confirm(&format!("Go ahead now, although {doubt}?"), false, "pruned")?;
    }
    let ids: Vec<_> = held.into_iter().map(ObjectId::from).collect();
    let latest = connection.bundle().await?;
    let held = held_prunes(&latest);
    if latest.generation() != bundle.generation()
        || held.iter().any(|it| !ids.contains(&(*it).into()))
        || is_held_by_the_limit(&held) != is_over_limit
    {
        return not_now("has changed meanwhile, so nothing was pruned");
    }

    edit_without_owning(&connection, json!({"metadata": {"annotations": {marks::PRUNE_AT: Timestamp::now()}}})).await?;
    args.wait.tell(&format!("bundle {key} asked to prune"))?;
    let are_gone = |bundle: &ManifestBundle| {
        if is_over_limit && let Some(cause) = other_hold(bundle) {
            return Err(Stop::new(Exit::Stalled, format!("the prune limit is lifted, but {cause}")));
        }
        let is_left = |entry: &Entry| entry.state == State::Deleting && ids.contains(&entry.into());
        Ok(bundle.current_status().is_some_and(|status| !status.objects.iter().any(is_left)))
    };
    args.wait.wait_for(Goal::Answer, &connection, &are_gone).await
}

/// A request that lifts the limit does nothing else, so a Stalled bundle may go on holding its prunes for good.
fn other_hold(bundle: &ManifestBundle) -> Option<String> {
    let held = held_prunes(bundle);
    if is_held_by_the_limit(&held) {
        return None;
    }
    let (entry, stalled) = (*held.first()?, bundle.stalled_condition()?);
    let hold = entry.message.as_deref().unwrap_or_default();
    Some(format!("{} is still held ({hold}), and the bundle is Stalled: {}", ObjectId::from(entry), stalled.message))
}

fn is_held_by_the_limit(held: &[&Entry]) -> bool {
    held.iter().any(|entry| entry.is_over_limit)
}

fn held_prunes(bundle: &ManifestBundle) -> Vec<&Entry> {
    let entries = bundle.status.iter().flat_map(|status| &status.objects);
    entries.filter(|entry| entry.operators_reason() == Some(Reason::PruneHeld)).collect()
}
