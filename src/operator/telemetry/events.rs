//! Kubernetes Events. They are sent in the background, and dropped rather than allowed to compete with real work.
//!
//! kube's `Recorder` does not fit. It folds events with the same reason into one for six minutes, whatever their
//! messages, so of ten pruned objects only the first would be named.

use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::log;
use crate::{
    api::{self, BundleKey, Reason},
    cluster::Client,
    engine::Notice,
    protocol::request::{Actor, Address, Verb},
    util::{
        allowance::{Allowance, Rate},
        json::Lenient,
    },
};

const RATE: Rate = Rate { burst: 100, interval: Duration::from_millis(200) };
const MAX_MESSAGE_BYTES: usize = 1024;

/// Logs notices, and records as many of them as the rate limits allow.
pub struct EventRecorder {
    queue: mpsc::Sender<Value>,
    /// These can come by the thousand, as when a fleet turns Ready, and must not crowd out the important ones.
    routine: Mutex<Allowance>,
    important: Mutex<Allowance>,
}

impl EventRecorder {
    pub fn start(client: Client) -> Self {
        let (queue, mut queued) = mpsc::channel::<Value>(2 * RATE.burst as usize);
        tokio::spawn(async move {
            while let Some(object) = queued.recv().await {
                let address = Address::new("v1", "events", object["metadata"]["namespace"].text(), "");
                let reply = client.send(&Actor::Itself, &address, Verb::Create { object, dry_run: false }).await;
                if let Err(failure) = reply {
                    log::event_not_recorded(failure.code);
                }
            }
        });
        Self { queue, routine: Mutex::default(), important: Mutex::default() }
    }

    pub fn record(&self, key: &BundleKey, uid: &str, Notice { is_warning, reason, message }: Notice, now: Timestamp) {
        let message = message.one_line(MAX_MESSAGE_BYTES);
        log::notice(key, is_warning, &reason, &message);
        let allowance = if is_warning || reason == Reason::Kept { &self.important } else { &self.routine };
        if !allowance.lock().try_spend(RATE, now) {
            return;
        }
        let BundleKey { namespace, name } = key;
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
