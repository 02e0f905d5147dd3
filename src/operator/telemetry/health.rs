//! What `/healthz` and `/readyz` answer. An API server outage makes a replica unready, never unhealthy.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

const STUCK: Duration = Duration::from_secs(300);
/// An API server that has just started refuses requests and lacks kinds until its caches are filled.
const WARM_UP: Duration = Duration::from_secs(8);

/// What the elector and the watch on bundles have last reported.
#[derive(Default)]
pub struct Health(Mutex<State>);

#[derive(Default)]
struct State {
    /// When the elector last finished a round, and whether it reached the Lease.
    election: Option<(Instant, bool)>,
    is_standby: bool,
    are_bundles_listed: bool,
    is_watch_failing: bool,
    /// The watch fails in a way that a restart of the API server would explain.
    is_outage: bool,
    outage_ended_at: Option<Instant>,
    pass_started_at: Option<Instant>,
}

impl Health {
    /// Returns whether reaching the Lease has just started or stopped working.
    pub fn election_round(&self, reached_lease: bool, is_standby: bool) -> bool {
        let mut state = self.0.lock();
        state.is_standby = is_standby;
        state.election.replace((Instant::now(), reached_lease)).is_none_or(|(_, reached)| reached) != reached_lease
    }

    pub fn bundles_listed(&self) {
        let mut state = self.0.lock();
        state.are_bundles_listed = true;
        state.is_watch_failing = false;
        if std::mem::take(&mut state.is_outage) {
            state.outage_ended_at = Some(Instant::now());
        }
    }

    /// Returns whether this is the first failure in a row.
    pub fn bundles_watch_failed(&self, code: u16) -> bool {
        let mut state = self.0.lock();
        // In a first install our CRD may be missing, and then its storage answers 429 until it has started.
        let is_being_installed = !state.are_bundles_listed && matches!(code, 404 | 429);
        state.is_outage |= !is_being_installed;
        !std::mem::replace(&mut state.is_watch_failing, true)
    }

    pub fn pass_started(&self) {
        self.0.lock().pass_started_at = Some(Instant::now());
    }

    pub fn is_bundles_watch_failing(&self) -> bool {
        self.0.lock().is_watch_failing
    }

    /// Whether a request that was first sent at `sent` may have met an API server that is still starting.
    pub fn may_be_warming_up(&self, sent: Instant) -> bool {
        let state = self.0.lock();
        let is_near_outage = state.is_outage || state.outage_ended_at.is_some_and(|at| at.elapsed() < WARM_UP);
        is_near_outage && sent.elapsed() < WARM_UP
    }

    /// `longest_wait` is how long some bundle has been waiting for a pass to start. A long queue that still moves is
    /// no reason for a restart, or one namespace could cause that.
    pub fn alive(&self, longest_wait: Duration) -> Result<(), &'static str> {
        let state = self.0.lock();
        if state.election.is_some_and(|(at, _)| at.elapsed() > STUCK) {
            Err("leader election is stuck")
        } else if state.are_bundles_listed
            && longest_wait > STUCK
            && state.pass_started_at.is_none_or(|at| at.elapsed() > STUCK)
        {
            Err("bundles wait, and no pass has started for five minutes")
        } else {
            Ok(())
        }
    }

    pub fn ready(&self) -> Result<(), &'static str> {
        let state = self.0.lock();
        if state.election.is_some_and(|(_, reached)| !reached) {
            Err("cannot reach the Lease")
        } else if !state.is_standby && (!state.are_bundles_listed || state.is_watch_failing) {
            Err("not watching bundles")
        } else {
            Ok(())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_is_doubted_after_an_outage_and_not_after_a_first_install() {
        // Whether the watch has worked before; the codes of its failures; whether the server may be starting.
        let rows: [(_, &[u16], _); 6] = [
            (false, &[], false),
            (false, &[404, 429], false),
            (false, &[0, 429], true),
            (false, &[403], true),
            (true, &[429], true),
            (true, &[404], true),
        ];
        for (has_worked, codes, expected) in rows {
            let health = Health::default();
            if has_worked {
                health.bundles_listed();
            }
            for code in codes {
                health.bundles_watch_failed(*code);
                assert!(health.ready().is_err());
            }
            health.bundles_listed();
            assert!(health.ready().is_ok());
            assert_eq!(health.may_be_warming_up(Instant::now()), expected, "{has_worked} {codes:?}");
        }
    }
}
