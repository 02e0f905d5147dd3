//! `kubectl bundle`.

mod advice;
mod causes;
mod completion;
mod content;
mod diagnostic;
mod exit;
mod files;
mod format;
mod pack;
mod plan;
mod sources;
mod spec;
mod standing;
mod terminal;
mod tree;
#[cfg(test)]
mod tree_tests;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use exit::Outcome;

const EXIT_CODES: &str = "Exit codes: 0 done, 1 not Ready yet or different, 2 bad input, 3 Stalled, 4 cluster error.";

/// Put any pile of manifests into a cluster as one ManifestBundle, and see what it waits for
#[derive(Debug, Parser)]
#[command(name = "kubectl-bundle", bin_name = "kubectl bundle", version, after_help = EXIT_CODES)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    /// The bundle's namespace
    #[arg(short, long, global = true, value_parser = spec::namespace)]
    namespace: Option<String>,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Print a bundle and its sources, for `kubectl apply -f -` or for Git (offline)
    Pack(pack::PackArgs),
    /// Check manifests, and print their order with the reason for each wait (offline)
    Plan(plan::PlanArgs),
    /// Print a completion script
    Completion(completion::CompletionArgs),
}

/// Runs `kubectl bundle` with the arguments of this process.
pub fn run_cli() -> ExitCode {
    let exit = run(&Cli::parse()).unwrap_or_else(|stop| {
        terminal::report(&stop.report);
        stop.exit
    });
    ExitCode::from(exit as u8)
}

fn run(cli: &Cli) -> Outcome {
    let namespace = cli.namespace.as_deref();
    match &cli.command {
        Command::Pack(args) => pack::run(args, namespace),
        Command::Plan(args) => plan::run(args, namespace),
        Command::Completion(args) => completion::run(args, Cli::command()),
    }
}
