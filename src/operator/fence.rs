//! Stands between the operator and the API server, so that only the leader writes. It also counts the requests.

use std::{sync::Arc, time::Duration};

use http::Method;
use tokio::{
    sync::watch,
    time::{Instant, timeout},
};

use super::telemetry::Metrics;
use crate::cluster::Observer;

const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);

/// Refuses every write of a replica that cannot be sure of being the leader, even one just woken from a pause.
pub struct Fence {
    /// One lock covers the check and the count, so that no write slips past `close`.
    state: watch::Sender<State>,
    metrics: Arc<Metrics>,
}

struct State {
    open: Open,
    writes_in_flight: usize,
}

enum Open {
    Always,
    Until(Instant),
    No,
}

impl State {
    fn is_open(&self) -> bool {
        match self.open {
            Open::Always => true,
            Open::Until(end) => Instant::now() < end,
            Open::No => false,
        }
    }
}

impl Fence {
    pub fn new(metrics: Arc<Metrics>, needs_lease: bool) -> Self {
        let open = if needs_lease { Open::No } else { Open::Always };
        Self { state: watch::Sender::new(State { open, writes_in_flight: 0 }), metrics }
    }

    pub fn is_open(&self) -> bool {
        self.state.borrow().is_open()
    }

    pub fn open_until(&self, end: Instant) {
        self.state.send_modify(|state| state.open = Open::Until(end));
    }

    /// Stops new writes, and gives those in flight a moment to land.
    pub async fn close(&self) {
        self.state.send_modify(|state| state.open = Open::No);
        let _ = timeout(DRAIN_TIMEOUT, self.state.subscribe().wait_for(|state| state.writes_in_flight == 0)).await;
    }
}

impl Observer for Fence {
    fn allows(&self, method: &Method) -> bool {
        if method == Method::GET {
            return true;
        }
        self.state.send_if_modified(|state| {
            let is_open = state.is_open();
            state.writes_in_flight += usize::from(is_open);
            is_open
        })
    }

    fn answered(&self, method: &Method, code: u16) {
        if method != Method::GET {
            self.state.send_modify(|state| state.writes_in_flight -= 1);
        }
        self.metrics.requested(method, code);
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use tokio::net::TcpListener;

    use super::*;
    use crate::{
        cluster::Client,
        protocol::request::{Actor, Address, Verb},
    };

    #[tokio::test]
    async fn a_write_that_times_out_is_counted_and_is_no_longer_waited_for() {
        let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let config = kube::Config::new(format!("http://{}", silent.local_addr().unwrap()).parse().unwrap());
        let metrics = Arc::new(Metrics::new().unwrap());
        let fence = Arc::new(Fence::new(metrics.clone(), false));
        let client = Client::observed(config, "test", fence.clone()).unwrap();
        let client = client.with_timeout(Some(Duration::from_millis(10)));

        let create = Verb::Create { object: serde_json::json!({}), dry_run: false };
        let failure = client.send(&Actor::Itself, &Address::of_lease("shop", "a"), create).await.unwrap_err();

        assert!(failure.message.contains("did not answer"), "{failure}");
        let text = metrics.render(&Default::default(), std::iter::empty()).unwrap();
        assert!(text.contains(r#"api_requests_total{code="0",method="POST"} 1"#), "{text}");
        assert!(fence.close().now_or_never().is_some());
    }
}
