//! What `/healthz` and `/readyz` answer. An API server outage makes a replica unready, never unhealthy.

use std::time::{Duration, Instant};

use jiff::SignedDuration;
use parking_lot::Mutex;

const STUCK: Duration = Duration::from_secs(300);
/// An API server that has just started refuses requests and lacks kinds until its caches are filled.
pub const WARM_UP: Duration = Duration::from_secs(8);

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
    watch_recovered_at: Option<Instant>,
    pass_started_at: Option<Instant>,
}

impl Health {
    /// Returns whether reaching the Lease has just started or stopped working.
    pub fn election_round(&self, reached_lease: bool, is_standby: bool) -> bool {
        let mut state = self.0.lock();
        state.is_standby = is_standby;
        state.election.replace((Instant::now(), reached_lease)).is_none_or(|(_, reached)| reached) != reached_lease
    }

    /// `has_objects` says whether any bundle lists one.
    pub fn bundles_listed(&self, has_objects: bool) {
        let mut state = self.0.lock();
        // In a first install the watch fails until our CRD exists and its storage has started, and that is no outage.
        let is_first_install = !state.are_bundles_listed && !has_objects;
        state.are_bundles_listed = true;
        if std::mem::take(&mut state.is_watch_failing) && !is_first_install {
            state.watch_recovered_at = Some(Instant::now());
        }
    }

    /// Returns whether this is the first failure of an outage.
    pub fn bundles_watch_failed(&self) -> bool {
        !std::mem::replace(&mut self.0.lock().is_watch_failing, true)
    }

    pub fn pass_started(&self) {
        self.0.lock().pass_started_at = Some(Instant::now());
    }

    pub fn is_bundles_watch_failing(&self) -> bool {
        self.0.lock().is_watch_failing
    }

    /// How long the warm-up after the last outage goes on for. It is negative once that is over.
    pub fn warm_up_left(&self) -> Option<SignedDuration> {
        let state = self.0.lock();
        let since = if state.is_watch_failing { Duration::ZERO } else { state.watch_recovered_at?.elapsed() };
        Some(SignedDuration::try_from(WARM_UP).ok()? - SignedDuration::try_from(since).ok()?)
    }

    /// Whether an answer may have come from an API server that is still starting.
    pub fn may_be_warming_up(&self) -> bool {
        self.warm_up_left().is_some_and(|left| left.is_positive())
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
        // Whether the watch has worked before; has failed; shows bundles with objects; whether to doubt a refusal.
        let rows = [
            (false, true, false, false),
            (false, true, true, true),
            (false, false, true, false),
            (true, true, false, true),
        ];
        for row @ (has_worked, has_failed, has_objects, expected) in rows {
            let health = Health::default();
            if has_worked {
                health.bundles_listed(has_objects);
            }
            if has_failed {
                health.bundles_watch_failed();
            }
            health.bundles_listed(has_objects);
            assert_eq!(health.may_be_warming_up(), expected, "{row:?}");
        }
    }
}
