//! Leader election on a Lease. It relies on resource versions and each replica's monotonic clock, never on
//! clocks agreeing.
//!
//! The times and the retries are at least as patient as client-go's defaults, so whatever the cluster's own controllers
//! outlast, this does too.

use std::{pin::pin, sync::Arc, time::Duration};

use futures::StreamExt;
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::{
    sync::Notify,
    time::{Instant, sleep, sleep_until, timeout},
};

use super::{
    fence::Fence,
    telemetry::{Health, log},
};
use crate::{
    api::{OPERATOR, marks},
    cluster::{Client, watch},
    protocol::{
        failure::{Class, Failure},
        request::{Actor, Address, Verb},
        selection::Selection,
    },
    util::json::{self, Lenient},
};

/// How long a standby waits after it last saw the Lease change.
const LEASE_DURATION: Duration = Duration::from_secs(15);
/// How long the leader writes after it sent a renewal that succeeded. The rest is for writes in flight.
const WRITE_PERMIT: Duration = Duration::from_secs(10);
const RENEW_EVERY: Duration = Duration::from_secs(2);
const RETRY_EVERY: Duration = Duration::from_secs(1);
/// Two requests fit in one permit, so the fence stays open however slow the renewals are, as long as each succeeds.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(WRITE_PERMIT.as_secs() / 2);

/// Takes the Lease and renews it, and keeps the `Fence` open for as long as that works.
pub struct Elector {
    client: Client,
    address: Address,
    identity: String,
    /// What the plugin may want to know about the leader.
    annotations: Value,
    fence: Arc<Fence>,
    /// The Lease as last read or written, and when its spec was first seen that way.
    known: Option<(Value, Instant)>,
    /// When the last claim that succeeded was sent.
    claimed_at: Instant,
    last_version: u64,
    has_gone_back: bool,
}

impl Elector {
    pub fn new(client: Client, namespace: &str, trusted_namespaces: &[String], fence: Arc<Fence>) -> Self {
        let host = std::env::var("POD_NAME").or_else(|_| std::env::var("HOSTNAME")).unwrap_or_else(|_| OPERATOR.into());
        let address = Address::of_lease(namespace, OPERATOR);
        Self {
            client: client.with_timeout(Some(REQUEST_TIMEOUT)),
            address,
            identity: format!("{host}_{:08x}", fastrand::u32(..)),
            annotations: json!({
                marks::VERSION_ANNOTATION: env!("CARGO_PKG_VERSION"),
                marks::TRUSTED_ANNOTATION: trusted_namespaces.join(","),
            }),
            fence,
            known: None,
            claimed_at: Instant::now(),
            last_version: 0,
            has_gone_back: false,
        }
    }

    pub async fn acquire(&mut self, health: &Health) {
        let mut changes = pin!(watch(&self.client, Selection::metadata(self.address.clone())));
        loop {
            let outcome = self.try_acquiring().await;
            let is_leader = outcome == Ok(true);
            self.report(health, outcome.err(), !is_leader);
            if is_leader {
                return log::became_the_leader(&self.identity);
            }
            let left = self.expiry().map(|expiry| expiry.saturating_duration_since(Instant::now()));
            let pause = left.filter(|left| !left.is_zero()).unwrap_or(RENEW_EVERY).min(RENEW_EVERY);
            // Either a change to the Lease or the end of the pause is a reason to try again.
            let _ = timeout(pause, changes.next()).await;
        }
    }

    /// Renews until another replica turns out to have held the Lease, and returns its name. If no other replica took
    /// over during an outage, writes only pause until the next renewal.
    ///
    /// It notifies `restored` if the Lease's version goes back. A watch that is never cut off would not show that.
    pub async fn keep_renewing(&mut self, health: &Health, restored: &Notify) -> String {
        let mut earliest_retry = Instant::now();
        loop {
            // The pause counts from the start of a request, so a slow reply does not use up the permit twice.
            sleep_until(earliest_retry.max(self.claimed_at + RENEW_EVERY)).await;
            earliest_retry = Instant::now() + RETRY_EVERY;
            let outcome = self.renew().await;
            if outcome == Ok(false) {
                return format!("{:?}", self.holder());
            }
            if std::mem::take(&mut self.has_gone_back) {
                restored.notify_one();
            }
            self.report(health, outcome.err(), false);
        }
    }

    /// Returns whether this replica is still the leader.
    async fn renew(&mut self) -> Result<bool, Failure> {
        if self.claim().await.is_ok() {
            return Ok(true);
        }
        // Whatever the failure, the Lease may have changed, if only by that very request.
        let transitions = self.transitions();
        self.read().await?;
        let has_another_led = match self.holder() {
            "" => self.known.is_some() && self.transitions() != transitions,
            holder => holder != self.identity,
        };
        if has_another_led {
            return Ok(false);
        }
        self.claim().await.map(|()| true)
    }

    /// Lets a standby take over at once.
    pub async fn release(&mut self) {
        if self.read().await.is_ok() && self.holder() == self.identity {
            // If this fails, the Lease expires by itself.
            let _ = self.write(json!({"holderIdentity": null})).await;
        }
    }

    fn report(&self, health: &Health, failure: Option<Failure>, is_standby: bool) {
        if health.election_round(failure.is_none(), is_standby) {
            match failure {
                Some(failure) => log::lease_failed(&self.address.namespace, &failure),
                None => log::lease_works_again(),
            }
        }
    }

    fn holder(&self) -> &str {
        self.known.as_ref().map_or("", |(lease, _)| lease["spec"]["holderIdentity"].text())
    }

    fn transitions(&self) -> Option<i64> {
        self.known.as_ref().map(|(lease, _)| lease["spec"]["leaseTransitions"].number())
    }

    fn remember(&mut self, lease: Value) {
        if let Ok(version) = lease["metadata"]["resourceVersion"].text().parse() {
            self.has_gone_back |= version < std::mem::replace(&mut self.last_version, version);
        }
        // Only the spec shows that the holder is alive. Others may go on writing the metadata of a dead one's Lease.
        let unchanged = self.known.take().filter(|(known, _)| known["spec"] == lease["spec"]);
        self.known = Some((lease, unchanged.map_or_else(Instant::now, |(_, seen)| seen)));
    }

    fn expiry(&self) -> Option<Instant> {
        self.known.as_ref().map(|(_, seen)| *seen + LEASE_DURATION)
    }

    async fn try_acquiring(&mut self) -> Result<bool, Failure> {
        let had_leader = !self.holder().is_empty();
        self.read().await?;
        if had_leader && self.known.is_none() {
            // Deleting the Lease does not stop its holder, who will create it again unless it is dead.
            sleep(LEASE_DURATION).await;
            return Ok(false);
        }
        let is_free = ["", &self.identity].contains(&self.holder())
            || self.expiry().is_some_and(|expiry| expiry <= Instant::now());
        if !is_free {
            return Ok(false);
        }
        match self.claim().await {
            Err(failure) if failure.class == Class::Outdated => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }

    async fn claim(&mut self) -> Result<(), Failure> {
        let sent = Instant::now();
        let now = format!("{:.6}", Timestamp::now());
        let mut spec = json!({"holderIdentity": self.identity, "leaseDurationSeconds": LEASE_DURATION.as_secs(), "renewTime": now});
        let is_new_holder = self.holder() != self.identity;
        if is_new_holder {
            spec.set(&["acquireTime"], now.into());
        }
        let transitions = self.transitions().map_or(0, |count| count + i64::from(is_new_holder));
        spec.set(&["leaseTransitions"], transitions.into());
        self.write(spec).await?;
        self.claimed_at = sent;
        self.fence.open_until(sent + WRITE_PERMIT);
        Ok(())
    }

    async fn write(&mut self, spec: Value) -> Result<(), Failure> {
        let verb = match &self.known {
            Some((lease, _)) => {
                let metadata =
                    json!({"resourceVersion": lease["metadata"]["resourceVersion"], "annotations": self.annotations});
                Verb::Merge { patch: json!({"metadata": metadata, "spec": spec}), manager: OPERATOR.into() }
            }
            None => {
                let metadata = json!({"name": self.address.name, "annotations": self.annotations});
                Verb::Create { object: json!({"metadata": metadata, "spec": spec}), dry_run: false }
            }
        };
        let written = self.send(verb).await?;
        self.remember(json!({"metadata": written["metadata"], "spec": spec}));
        Ok(())
    }

    async fn read(&mut self) -> Result<(), Failure> {
        match self.send(Verb::Get).await {
            Ok(lease) => self.remember(lease),
            Err(failure) if failure.is_not_found() => self.known = None,
            Err(failure) => return Err(failure),
        }
        Ok(())
    }

    async fn send(&self, verb: Verb) -> Result<Value, Failure> {
        json::parse(&self.client.send(&Actor::Itself, &self.address, verb).await?).map_err(Failure::no_reply)
    }
}
