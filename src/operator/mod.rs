//! The running operator: watches, scheduling, leadership and telemetry around the engine.

mod fence;
mod flags;
pub(crate) mod fleet;
mod leader;
mod schedule;
mod server;
pub(crate) mod telemetry;
mod watch_failure;
mod watches;

use std::{error::Error, io::Write, process::ExitCode, sync::Arc, time::Duration};

use tokio::{
    runtime::Handle,
    signal::unix::{SignalKind, signal},
    task::JoinSet,
    time::{Instant, sleep_until},
};

use self::{
    fence::Fence,
    flags::{Command, Flags, SchemaOf},
    leader::Elector,
    schedule::Shared,
    telemetry::{Metrics, log},
};
use crate::{
    api::{self, OPERATOR},
    cluster::Client,
};

const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(5);
/// An API server that was not restarted after a restore contradicts itself, which must not cause a tight loop.
const SHORTEST_RUN: Duration = Duration::from_secs(5);

/// Why a run of the operator has ended, if not with an error.
enum End {
    Signal,
    /// Nothing that the operator knows can be relied on, so it starts again.
    ClusterRestored,
}

/// The `main` of `bundle-operator`.
pub fn run_operator() -> ExitCode {
    let flags = Flags::read();
    let outcome = match flags.command {
        Some(Command::Crd) => print_crd().inspect_err(|error| eprintln!("error: {error}")),
        Some(Command::Schema { of }) => print_schema(of).inspect_err(|error| eprintln!("error: {error}")),
        Some(Command::Wait(wait)) => crate::wait::run(&wait).inspect_err(|error| eprintln!("error: {error}")),
        None => serve(flags).inspect_err(|error| log::cannot_go_on(&**error)),
    };
    if outcome.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn print_crd() -> Result<(), Box<dyn Error>> {
    Ok(std::io::stdout().write_all(api::crd_yaml()?.as_bytes())?)
}

fn print_schema(of: SchemaOf) -> Result<(), Box<dyn Error>> {
    let schema = match of {
        SchemaOf::Bundle => api::bundle_schema()?,
        SchemaOf::Overrides => api::overrides_schema()?,
    };
    Ok(writeln!(std::io::stdout(), "{schema:#}")?)
}

fn serve(flags: Flags) -> Result<(), Box<dyn Error>> {
    flags.start_logging();
    // Each namespace with an unready workload costs a connection, and the usual soft limit on files is 1,024.
    if let Err(error) = rlimit::increase_nofile_limit(u64::MAX) {
        log::file_limit_not_raised(&error);
    }
    loop {
        // The work is mostly waiting, and every thread costs an allocator arena.
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        let workers = builder.worker_threads(2).thread_stack_size(schedule::STACK_BYTES).enable_all().build()?;
        // The Lease, the probes and the signals have this thread to themselves, so no bundle can starve them.
        let control = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let outcome = control.block_on(lead(&flags, workers.handle()));
        control.shutdown_background();
        if !matches!(outcome, Ok(End::ClusterRestored)) {
            workers.shutdown_background();
            return outcome.map(drop);
        }
        // All state lives in the runtimes' tasks, so none can outlast this.
        workers.shutdown_timeout(SHUTDOWN_TIMEOUT);
    }
}

async fn lead(flags: &Flags, workers: &Handle) -> Result<End, Box<dyn Error>> {
    let started = Instant::now();
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let config = kube::Config::infer().await.map_err(|error| format!("cannot find a cluster: {error}"))?;
    let metrics = Arc::new(Metrics::new()?);
    let fence = Arc::new(Fence::new(metrics.clone(), flags.leader_elect));
    let (wants_pass, wanting_pass) = futures::channel::mpsc::unbounded();
    let shared = {
        let _tasks_go_to_the_workers = workers.enter();
        let client = Client::observed(config.clone(), OPERATOR, fence.clone())?.throttled();
        Arc::new(Shared::new(client, flags, metrics.clone(), wants_pass))
    };
    if let Some(address) = &flags.listen {
        server::start(address, shared.clone(), fence.clone())
            .await
            .map_err(|error| format!("cannot listen on {address}: {error}"))?;
    }
    let namespace = flags.leader_elect_namespace.clone().unwrap_or_else(|| config.default_namespace.clone());
    // The Lease has connections of its own, so that no amount of work can delay its renewal.
    let lease_client = Client::observed(config, OPERATOR, Arc::new(Fence::new(metrics, false)))?;
    let mut elector =
        flags.leader_elect.then(|| Elector::new(lease_client, &namespace, &flags.trusted_namespace, fence.clone()));
    log::started(&flags.trusted_namespace);

    let mut passes = JoinSet::new();
    let work = async {
        if let Some(elector) = &mut elector {
            elector.acquire(&shared.health).await;
        }
        passes.spawn_on(schedule::run(shared.clone(), wanting_pass), workers);
        let stopped = async { passes.join_next().await.and_then(Result::ok).unwrap_or("the scheduler failed".into()) };
        let Some(elector) = &mut elector else { return stopped.await };
        tokio::select! {
            stopped = stopped => stopped,
            successor = elector.keep_renewing(&shared.health, &shared.fleet.restored) => {
                format!("lost the Lease to {successor}")
            }
        }
    };
    let outcome = tokio::select! {
        stopped = work => Err(stopped.into()),
        _ = terminate.recv() => Ok(End::Signal),
        _ = interrupt.recv() => Ok(End::Signal),
        () = shared.fleet.restored.notified() => Ok(End::ClusterRestored),
    };
    // Dropping the passes cuts off their requests, and a write that was cut off could land after the Lease is released.
    fence.close().await;
    passes.shutdown().await;
    if let Some(elector) = &mut elector {
        elector.release().await;
    }
    if let Ok(End::ClusterRestored) = outcome {
        log::cluster_restored();
        tokio::select! {
            () = sleep_until(started + SHORTEST_RUN) => return outcome,
            _ = terminate.recv() => return Ok(End::Signal),
            _ = interrupt.recv() => return Ok(End::Signal),
        }
    }
    log::stopped();
    outcome
}
