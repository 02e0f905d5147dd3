//! `bundle-operator wait`: exits with success once a bundle is Ready, and with the cause if it will not be.
//!
//! The `bundle` chart runs it as a hook, for tools that do not wait for custom resources. It polls, because a poll
//! needs only `get` on the one bundle and cannot go silent as a watch can.

mod expected;
mod waiter;
#[cfg(test)]
mod waiter_tests;

use std::{
    error::Error,
    fs,
    io::{self, Write},
    path::PathBuf,
    time::{Duration, Instant},
};

use clap::Args;
use tokio::signal::unix::{SignalKind, signal};

use self::{
    expected::Expected,
    waiter::{Conclusion, Sighting, Waiter},
};
use crate::{
    api::BundleKey,
    cluster::Client,
    protocol::{
        failure::Failure,
        request::{Actor, Address, Verb},
    },
    util::{
        arguments,
        json::{self, Lenient},
        text::one_line,
    },
};

const PROGRAM: &str = "bundle-operator-wait";
const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// A connection that has gone silent is given up after this long, and the next poll opens another.
const READ_TIMEOUT: Duration = Duration::from_secs(10);
/// The kubelet keeps 4,096 bytes of a termination message.
const MAX_LINE_BYTES: usize = 4000;

#[derive(Args, Debug)]
pub struct WaitFlags {
    /// The bundle's name.
    #[arg(value_parser = arguments::name)]
    name: String,

    /// The bundle's namespace [default: the pod's, or the kubeconfig's]
    #[arg(short, long, value_name = "NS", value_parser = arguments::namespace)]
    namespace: Option<String>,

    /// How long to wait; 0 is for ever [default: the bundle's progressDeadline, plus one minute]
    #[arg(long, value_name = "DURATION", value_parser = arguments::duration)]
    timeout: Option<Duration>,

    /// Succeed only while the bundle has the spec in this file, which the `bundle` chart writes.
    #[arg(long, value_name = "FILE")]
    expect: Option<PathBuf>,

    /// Also write the last line to this file, such as /dev/termination-log.
    #[arg(long, value_name = "FILE")]
    termination_log: Option<PathBuf>,
}

pub fn run(flags: &WaitFlags) -> Result<(), Box<dyn Error>> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(wait(flags));
    // A name lookup that hangs must not hold up the exit.
    runtime.shutdown_background();
    let last_line = match &result {
        Ok(ready) => one_line(ready, MAX_LINE_BYTES),
        Err(cause) => one_line(&cause.to_string(), MAX_LINE_BYTES),
    };
    if let Some(path) = &flags.termination_log
        && let Err(error) = fs::write(path, &last_line)
    {
        eprintln!("warning: cannot write {}: {error}", path.display());
    }
    if result.is_err() {
        return Err(last_line.into());
    }
    print(&last_line);
    Ok(())
}

async fn wait(flags: &WaitFlags) -> Result<String, Box<dyn Error>> {
    // Process 1 of a container ignores a signal that it has no handler for, which would delay an eviction.
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let expected = flags.expect.as_deref().map(Expected::read).transpose()?;
    let config = kube::Config::infer().await.map_err(|error| {
        // The lines after the first can quote the kubeconfig, credentials included.
        format!("cannot find a cluster: {}", error.to_string().lines().next().unwrap_or_default())
    })?;
    let key = BundleKey::new(flags.namespace.as_ref().unwrap_or(&config.default_namespace), &flags.name);
    let client = Client::new(config, PROGRAM)?;
    let stopped = format!("stopped by a signal before the bundle {key} was Ready");
    tokio::select! {
        result = poll(&client, &key, expected.as_ref(), flags.timeout) => Ok(result?),
        _ = terminate.recv() => Err(stopped.into()),
        _ = interrupt.recv() => Err(stopped.into()),
    }
}

async fn poll(
    client: &Client,
    key: &BundleKey,
    expected: Option<&Expected>,
    timeout: Option<Duration>,
) -> Result<String, String> {
    let started = Instant::now();
    let mut waiter = Waiter::new(timeout);
    let mut last_state = String::new();
    loop {
        let reply = read(client, key, expected).await;
        match waiter.judge(&reply, started.elapsed()) {
            Conclusion::Ready(state) => return Ok(format!("bundle {key}: {state}")),
            Conclusion::Failed(cause) => return Err(format!("bundle {key}: {cause}")),
            Conclusion::Waiting(state) | Conclusion::Blocked(state) => {
                if state != last_state {
                    print(&format!("[{}s] bundle {key}: {state}", started.elapsed().as_secs()));
                }
                last_state = state;
            }
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

async fn read(client: &Client, key: &BundleKey, expected: Option<&Expected>) -> Result<Sighting, Failure> {
    let address = Address::of_bundle(key);
    let Ok(reply) = tokio::time::timeout(READ_TIMEOUT, client.send(&Actor::Itself, &address, Verb::Get)).await else {
        return Err(Failure::no_reply(format!("the API server did not answer in {} s", READ_TIMEOUT.as_secs())));
    };
    let reply = reply?;
    // A decoding error can quote the bundle's manifests.
    let unknown = |_| Failure::no_reply("the reply is not a bundle that this version knows");
    let mut reading = Sighting::of(serde_json::from_slice(&reply).map_err(unknown)?);
    if let Some(expected) = expected {
        let stored = json::parse(&reply).map_err(unknown)?.remove_key("spec");
        reading.differences = expected.differences(stored.unwrap_or_default());
        reading.is_meant_to_be_suspended = expected.is_suspended();
    }
    Ok(reading)
}

fn print(line: &str) {
    // The exit code is the result, so a closed pipe must not end the wait.
    _ = writeln!(io::stdout(), "{}", one_line(line, MAX_LINE_BYTES));
}
