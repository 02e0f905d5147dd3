//! `history`: what a bundle has had, and what came of each.

use clap::Args;
use serde_json::{Value, json};

use crate::{
    api::{ContentOutcome, HistoryEntry},
    cli::{
        connection::{Connection, typed_bundle},
        output::{
            Exit, OrStop,
            format::Format,
            table::{self, age},
            terminal,
        },
        revisions::{Revision, Revisions},
    },
};

#[derive(Args, Debug)]
pub struct HistoryArgs {
    /// Print the history as data
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
}

pub async fn run(args: &HistoryArgs, connection: Connection) -> OrStop<Exit> {
    let live = connection.raw_bundle().await?;
    let contents = typed_bundle(&live)?.status.unwrap_or_default().history;
    let revisions = Revisions::of(&connection, &live).await;
    let revisions =
        revisions.inspect_err(|failure| terminal::warn(format!("cannot read the revisions: {failure}"))).ok();
    let all = revisions.as_ref().map_or(&[][..], |revisions| &revisions.all);
    let current = revisions.as_ref().and_then(Revisions::live).map(|revision| revision.number);
    if let Some(format) = args.output {
        format.print(
            json!({"revisions": all.iter().map(data).collect::<Value>(), "current": current, "contents": contents}),
        )?;
        return Ok(Exit::Done);
    }
    if !all.is_empty() {
        table::print(&["REVISION", "AGE", "OUTCOME", "BY", "MESSAGE"], all.iter().map(revision_row))?;
    }
    if current.is_none() {
        let why = if all.is_empty() { "There are no revisions" } else { "\nThe bundle has been changed since" };
        terminal::print_lines([format!("{why}. The operator has seen these contents:")])?;
        table::print(&["GENERATION", "AGE", "OUTCOME", "MANAGER", "DIGEST"], contents.iter().map(content_row))?;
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

fn revision_row(it: &Revision) -> Vec<String> {
    let rollback = it.rollback_to.map(|number| format!("rollback to {number}"));
    let message: Vec<_> = rollback.into_iter().chain(Some(it.message.clone()).filter(|it| !it.is_empty())).collect();
    vec![it.number.to_string(), age(it.time), word(it.outcome), it.user.clone(), message.join(": ")]
}

fn content_row(it: &HistoryEntry) -> Vec<String> {
    let [manager, digest] = [&it.manager, &it.digest].map(|text| text.as_deref().unwrap_or("-").into());
    vec![it.generation.to_string(), age(Some(it.started_at)), word(Some(it.outcome)), manager, digest]
}
