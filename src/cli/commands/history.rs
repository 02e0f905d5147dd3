//! `history`: what a bundle has had, and what came of each.

use clap::Args;
use serde_json::{Value, json};

use crate::{
    api::{ContentOutcome, HistoryEntry},
    cli::{
        connection::{Connection, parse_bundle},
        input::spec,
        kubeconfig::ClusterArgs,
        output::{
            exit::{Exit, OrStop},
            format::Format,
            table::{self, age},
            terminal,
        },
        revisions::{Revision, Revisions},
    },
    util::json::drop_nulls,
};

#[derive(Args, Debug)]
pub struct HistoryArgs {
    /// The bundle's name
    #[arg(value_parser = spec::bundle_name)]
    name: String,

    /// Print the history as data
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
}

pub async fn run(args: &HistoryArgs, cluster: &ClusterArgs) -> OrStop<Exit> {
    let connection = Connection::open(cluster, &args.name)?;
    let live = connection.raw_bundle().await?;
    let contents = parse_bundle(live.to_string().as_bytes())?.status.unwrap_or_default().history;
    let revisions = Revisions::of(&connection, &live).await;
    let revisions =
        revisions.inspect_err(|failure| terminal::warn(format!("cannot read the revisions: {failure}"))).ok();
    let all = revisions.as_ref().map_or(&[][..], |revisions| &revisions.all);
    let current = revisions.as_ref().and_then(Revisions::live).map(|revision| revision.number);
    if let Some(format) = args.output {
        let mut data =
            json!({"revisions": all.iter().map(data).collect::<Value>(), "current": current, "contents": contents});
        drop_nulls(&mut data);
        terminal::print(&format.document(&data))?;
        return Ok(Exit::Done);
    }
    if !all.is_empty() {
        table::print(&revision_rows(all))?;
    }
    if current.is_none() {
        let why = if all.is_empty() { "There are no revisions" } else { "\nThe bundle has been changed since" };
        terminal::print_lines([format!("{why}. The operator has seen these contents:")])?;
        table::print(&content_rows(&contents))?;
    }
    Ok(Exit::Done)
}

fn data(Revision { number, generation, time, user, message, rollback_to, outcome, .. }: &Revision) -> Value {
    json!({
        "revision": number,
        "generation": generation,
        "time": time,
        "user": user,
        "message": message,
        "rollbackTo": rollback_to,
        "outcome": outcome,
    })
}

fn word(outcome: Option<ContentOutcome>) -> String {
    outcome.map_or("Unknown".into(), |outcome| format!("{outcome:?}"))
}

fn revision_rows(revisions: &[Revision]) -> Vec<Vec<String>> {
    let row = |it: &Revision| {
        let rollback = it.rollback_to.map(|number| format!("rollback to {number}"));
        let message: Vec<_> =
            rollback.into_iter().chain(Some(it.message.clone()).filter(|it| !it.is_empty())).collect();
        vec![it.number.to_string(), age(it.time), word(it.outcome), it.user.clone(), message.join(": ")]
    };
    let heading = ["REVISION", "AGE", "OUTCOME", "BY", "MESSAGE"].map(String::from).to_vec();
    std::iter::once(heading).chain(revisions.iter().map(row)).collect()
}

fn content_rows(contents: &[HistoryEntry]) -> Vec<Vec<String>> {
    let row = |it: &HistoryEntry| {
        let [manager, digest] = [&it.manager, &it.digest].map(|text| text.as_deref().unwrap_or("-").into());
        vec![it.generation.to_string(), age(Some(it.started_at)), word(Some(it.outcome)), manager, digest]
    };
    let heading = ["GENERATION", "AGE", "OUTCOME", "MANAGER", "DIGEST"].map(String::from).to_vec();
    std::iter::once(heading).chain(contents.iter().map(row)).collect()
}
