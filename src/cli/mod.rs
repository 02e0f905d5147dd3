//! `kubectl bundle`.

mod adopting;
mod commands;
mod connection;
mod follow;
mod helm;
mod input;
mod kubeconfig;
mod managed_fields;
mod mistakes;
mod operator_lease;
mod output;
mod owner;
mod packing;
mod preview;
mod proposal;
mod pruning;
mod revisions;
mod stored;
mod values;
mod writing;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use console::Term;

use self::{
    commands::{
        apply, completion, delete, diff, get, history, list, pack, plan, prune, reconcile, resume, rollback, status,
        suspend, version,
    },
    output::{
        exit::{Exit, OrStop, Stop},
        terminal,
    },
};

const EXIT_CODES: &str = "Exit codes: 0 done, 1 not Ready yet or different, 2 bad input, 3 Stalled, 4 cluster error.";

/// Put any pile of manifests into a cluster as one ManifestBundle, and see what it waits for
#[derive(Debug, Parser)]
#[command(name = "kubectl-bundle", bin_name = "kubectl bundle", version, after_help = EXIT_CODES)]
#[command(args_override_self = true)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    #[command(flatten)]
    cluster: kubeconfig::ClusterArgs,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Put manifests into the cluster as a bundle, and follow it until it is Ready
    Apply(apply::ApplyArgs),
    /// Show what a bundle waits for, and what to try next
    Status(status::StatusArgs),
    /// Show what `apply` would change, or with no files how the cluster differs
    Diff(diff::DiffArgs),
    /// List bundles with their states
    List(list::ListArgs),
    /// Print a bundle's manifests
    Get(get::GetArgs),
    /// Show which bundle manages an object
    Owner(commands::owner::OwnerArgs),
    /// List a bundle's revisions
    History(history::HistoryArgs),
    /// Go back to the last revision that was Ready
    Rollback(rollback::RollbackArgs),
    /// Show what goes and what stays, and delete a bundle
    Delete(delete::DeleteArgs),
    /// Print a bundle and its sources, for `kubectl apply -f -` or for Git (offline)
    Pack(pack::PackArgs),
    /// Check manifests, and print their order with the reason for each wait (offline)
    Plan(plan::PlanArgs),
    /// Stop applying and pruning a bundle
    Suspend(suspend::SuspendArgs),
    /// Start a suspended bundle again
    Resume(resume::ResumeArgs),
    /// Apply every object again now
    Reconcile(reconcile::ReconcileArgs),
    /// List the prunes that a bundle holds back, and let them go ahead
    Prune(prune::PruneArgs),
    /// Print the versions of the plugin and the operator
    Version(version::VersionArgs),
    /// Print a completion script
    Completion(completion::CompletionArgs),
}

/// Runs `kubectl bundle` with the arguments of this process.
pub fn run_cli() -> ExitCode {
    let Cli { command, cluster } = Cli::parse();
    let exit = run(&command, &cluster.without_empty()).unwrap_or_else(|stop| {
        // A report of several lines quotes a file, and has its own layout.
        let is_sentence = !stop.report.contains('\n');
        terminal::report(&if is_sentence { terminal::wrapped(&stop.report, &Term::stderr()) } else { stop.report });
        stop.exit
    });
    ExitCode::from(exit as u8)
}

fn run(command: &Command, cluster: &kubeconfig::ClusterArgs) -> OrStop<Exit> {
    let namespace = cluster.namespace.as_deref();
    match command {
        Command::Apply(args) => block_on(apply::run(args, cluster)),
        Command::Status(args) => block_on(status::run(args, cluster)),
        Command::Diff(args) => block_on(diff::run(args, cluster)),
        Command::List(args) => block_on(list::run(args, cluster)),
        Command::Get(args) => block_on(get::run(args, cluster)),
        Command::Owner(args) => block_on(commands::owner::run(args, cluster)),
        Command::History(args) => block_on(history::run(args, cluster)),
        Command::Rollback(args) => block_on(rollback::run(args, cluster)),
        Command::Delete(args) => block_on(delete::run(args, cluster)),
        Command::Version(args) => block_on(version::run(args, cluster)),
        Command::Suspend(args) => block_on(suspend::run(args, cluster)),
        Command::Resume(args) => block_on(resume::run(args, cluster)),
        Command::Reconcile(args) => block_on(reconcile::run(args, cluster)),
        Command::Prune(args) => block_on(prune::run(args, cluster)),
        Command::Pack(args) => block_on(pack::run(args, namespace)),
        Command::Plan(args) => block_on(plan::run(args, namespace)),
        Command::Completion(args) => block_on(completion::run(args, Cli::command())),
    }
}

fn block_on(command: impl Future<Output = OrStop<Exit>>) -> OrStop<Exit> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.map_err(|error| Stop::trouble(format!("cannot start: {error}")))?.block_on(command)
}
