//! `completion`: scripts for shells, and the answers that kubectl asks a plugin for.

use std::time::Duration;

use clap::{Arg, Args, Command, FromArgMatches};
use clap_complete::Shell;

use crate::{
    cli::{
        connection::Connection,
        kubeconfig::{self, ClusterArgs},
        output::{Exit, OrStop, printable, terminal},
    },
    protocol::request::Address,
    util::json::Lenient,
};

/// Someone is waiting at the prompt.
const TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Args, Debug)]
pub struct CompletionArgs {
    /// A shell, to complete `kubectl-bundle`; or `kubectl`, for the `kubectl_complete-bundle` script that completes
    /// `kubectl bundle` in any shell
    #[arg(value_parser = ["bash", "elvish", "fish", "powershell", "zsh", "kubectl"])]
    shell: String,

    /// The words typed so far, which that script passes on
    #[arg(last = true, hide = true)]
    words: Option<Vec<String>>,
}

pub async fn run(args: &CompletionArgs, mut command: Command) -> OrStop<Exit> {
    match (args.shell.parse::<Shell>(), &args.words) {
        (Ok(shell), _) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut command, "kubectl-bundle", &mut script);
            terminal::print_unmasked(&String::from_utf8_lossy(&script))
        }
        (Err(_), None) => terminal::print(&"#!/bin/sh\nexec kubectl-bundle completion kubectl -- \"$@\"\n".into()),
        (Err(_), Some(words)) => terminal::print_lines(answer(command, words).await.iter().map(printable)),
    }?;
    Ok(Exit::Done)
}

/// Candidates for the last word, and then kubectl's directive: 0 lets the shell offer files, and 4 does not.
async fn answer(mut root: Command, words: &[String]) -> Vec<String> {
    root.build();
    let (typed, earlier) = words.split_last().map_or(("", words), |(typed, earlier)| (typed, earlier));
    let command = earlier.iter().find_map(|word| root.find_subcommand(word)).unwrap_or(&root);
    let long = |arg: &Arg| arg.get_long().map(|long| format!("--{long}"));
    let is_named = |arg: &&Arg| {
        let names = [long(arg), arg.get_short().map(|short| format!("-{short}"))];
        earlier.last().is_some_and(|word| names.iter().flatten().any(|name| name == word))
    };
    let values = |arg: &Arg| arg.get_possible_values().iter().map(|value| value.get_name().to_owned()).collect();
    let awaiting = command
        .get_arguments()
        .find(is_named)
        .filter(|arg| arg.get_action().takes_values() && !arg.is_require_equals_set());
    let mut candidates: Vec<String> = match awaiting {
        Some(arg) if arg.get_id() == "context" => kubeconfig::context_names(&cluster_flags(earlier)),
        Some(arg) if arg.get_id() == "namespace" => names(earlier, |_| Address::of_namespace("")).await,
        Some(arg) => values(arg),
        None if typed.starts_with('-') => command.get_arguments().filter_map(long).collect(),
        None if command.has_subcommands() => command.get_subcommands().map(|sub| sub.get_name().into()).collect(),
        None if command.get_positionals().any(|arg| arg.get_id() == "name") && command.get_name() != "pack" => {
            let prefix = typed.split_inclusive('/').next().filter(|first| first.ends_with('/')).unwrap_or_default();
            names(earlier, Connection::address).await.iter().map(|name| format!("{prefix}{name}")).collect()
        }
        None => command.get_positionals().next().map(values).unwrap_or_default(),
    };
    candidates.retain(|candidate| candidate.starts_with(typed));
    let is_path = awaiting.is_some_and(|arg| arg.get_value_hint() != clap::ValueHint::Unknown);
    candidates.push(if is_path { ":0" } else { ":4" }.into());
    candidates
}

/// The flags among the words that choose a cluster. The rest of the line may be unfinished or wrong.
fn cluster_flags(words: &[String]) -> ClusterArgs {
    let parser = ClusterArgs::augment_args(Command::new("").no_binary_name(true).args_override_self(true));
    let is_valid = |words: &[String]| parser.clone().try_get_matches_from(words).is_ok();
    let mut flags = Vec::new();
    let mut rest = words;
    while !rest.is_empty() {
        let taken = [1, 2].into_iter().filter_map(|count| rest.get(..count)).find(|words| is_valid(words));
        flags.extend_from_slice(taken.unwrap_or_default());
        rest = &rest[taken.map_or(1, <[_]>::len)..];
    }
    parser.try_get_matches_from(flags).and_then(|it| ClusterArgs::from_arg_matches(&it)).unwrap_or_default()
}

/// The names in a collection. There are none if anything fails, since a prompt is no place for an error.
async fn names(words: &[String], collection: impl Fn(&Connection) -> Address) -> Vec<String> {
    let mut flags = cluster_flags(words).without_empty();
    flags.request_timeout.get_or_insert(TIMEOUT);
    let Ok(connection) = Connection::open(&flags, "") else { return Vec::new() };
    let listed = connection.list(&collection(&connection), String::new()).await;
    listed.unwrap_or_default().iter().map(|metadata| metadata["name"].text().into()).collect()
}
