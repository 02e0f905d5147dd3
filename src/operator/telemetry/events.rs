//! Kubernetes Events. They are sent in the background, and dropped rather than allowed to compete with real work.
//!
//! kube's `Recorder` does not fit. It folds events with the same reason into one for six minutes, whatever their
//! messages, so of ten pruned objects only the first would be named.

use std::time::Instant;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::log;
use crate::{
    api::{self, BundleKey, reason},
    cluster::Client,
    engine::Notice,
    protocol::request::{Actor, Address, Verb},
    util::json::Lenient,
};

const BURST: f64 = 100.0;
const PER_SECOND: f64 = 5.0;
const MAX_MESSAGE_BYTES: usize = 1024;

/// Logs notices, and records as many of them as the rate limits allow.
pub struct EventRecorder {
    queue: mpsc::Sender<Value>,
    /// These can come by the thousand, as when a fleet turns Ready, and must not crowd out the important ones.
    routine: Mutex<TokenBucket>,
    important: Mutex<TokenBucket>,
}

impl EventRecorder {
    pub fn start(client: Client) -> Self {
        let (queue, mut queued) = mpsc::channel::<Value>(2 * BURST as usize);
        tokio::spawn(async move {
            while let Some(object) = queued.recv().await {
                let address = Address::new("v1", "events", object["metadata"]["namespace"].text(), "");
                let reply = client.send(&Actor::Itself, &address, Verb::Create { object, dry_run: false }).await;
                if let Err(failure) = reply {
                    log::event_not_recorded(failure.code);
                }
            }
        });
        Self { queue, routine: TokenBucket::full().into(), important: TokenBucket::full().into() }
    }

    pub fn record(&self, key: &BundleKey, uid: &str, Notice { is_warning, reason, message }: Notice) {
        let message = message.one_line(MAX_MESSAGE_BYTES);
        log::notice(key, is_warning, &reason, &message);
        let bucket = if is_warning || reason == reason::KEPT { &self.important } else { &self.routine };
        if !bucket.lock().try_take() {
            return;
        }
        let BundleKey { namespace, name } = key;
        let now = Timestamp::now();
        let prefix = name[..name.floor_char_boundary(200)].trim_end_matches(['.', '-']);
        let event = json!({
            "metadata": {"namespace": namespace, "name": format!("{prefix}.{:x}", now.as_nanosecond())},
            "involvedObject": {
                "apiVersion": api::API_VERSION, "kind": api::KIND, "namespace": namespace, "name": name, "uid": uid,
            },
            "type": if is_warning { "Warning" } else { "Normal" },
            "reason": reason,
            "message": message,
            "count": 1,
            "firstTimestamp": now,
            "lastTimestamp": now,
            "source": {"component": api::OPERATOR},
        });
        // A full queue drops the event, which has been logged.
        let _ = self.queue.try_send(event);
    }
}

struct TokenBucket {
    tokens: f64,
    filled_at: Instant,
}

impl TokenBucket {
    fn full() -> Self {
        Self { tokens: BURST, filled_at: Instant::now() }
    }

    fn try_take(&mut self) -> bool {
        self.tokens = BURST.min(self.tokens + self.filled_at.elapsed().as_secs_f64() * PER_SECOND);
        self.filled_at = Instant::now();
        let has_token = self.tokens >= 1.0;
        if has_token {
            self.tokens -= 1.0;
        }
        has_token
    }
}
