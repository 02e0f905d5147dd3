//! Keeps the operator's requests within a hard limit, and slows them down when the API server asks for that.

use std::{collections::HashMap, time::Duration};

use http::{HeaderMap, header::RETRY_AFTER};
use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};

use super::limiter::{FairLimiter, Flow, Permit};

const MAX_IN_FLIGHT: usize = 96;
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

pub struct Throttle {
    in_flight: FairLimiter,
    paused_until: Mutex<HashMap<Flow, Instant>>,
}

impl Default for Throttle {
    fn default() -> Self {
        Self { in_flight: FairLimiter::new(MAX_IN_FLIGHT), paused_until: Mutex::default() }
    }
}

impl Throttle {
    pub fn in_flight(&self) -> usize {
        self.in_flight.used()
    }

    pub async fn admit(&self, flow: &Flow) -> Permit {
        loop {
            let permit = self.in_flight.acquire(flow.clone(), 1).await;
            let Some(end) = self.end_of_pause(flow) else { return permit };
            drop(permit);
            sleep_until(end).await;
        }
    }

    /// `Retry-After` holds for the whole flow, because its other requests would meet the same overload.
    pub fn on_refusal(&self, flow: &Flow, headers: &HeaderMap) {
        let Some(seconds) = headers.get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok()) else {
            return;
        };
        let now = Instant::now();
        let mut paused_until = self.paused_until.lock();
        paused_until.retain(|_, end| *end > now);
        let end = paused_until.entry(flow.clone()).or_insert(now);
        *end = (*end).max(now + Duration::from_secs(seconds).min(LONGEST_PAUSE));
    }

    fn end_of_pause(&self, flow: &Flow) -> Option<Instant> {
        self.paused_until.lock().get(flow).copied().filter(|end| *end > Instant::now())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_flow_waits_for_as_long_as_the_server_asks_within_reason() {
        for (header, namespace, seconds) in
            [("7", "shop", 7), ("7", "bank", 0), ("9999", "shop", 30), ("soon", "shop", 0)]
        {
            let throttle = Throttle::default();
            let start = Instant::now();
            let headers = HeaderMap::from_iter([(RETRY_AFTER, header.parse().unwrap())]);
            throttle.on_refusal(&Flow::new("shop", "pods"), &headers);
            throttle.admit(&Flow::new(namespace, "pods")).await;
            assert_eq!(start.elapsed().as_secs(), seconds, "{header} {namespace}");
        }
    }
}
