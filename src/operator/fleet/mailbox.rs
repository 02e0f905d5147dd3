//! Where the watches leave a bundle's events until its next pass.

use std::time::Instant;

use futures::channel::mpsc::UnboundedSender;
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::{api::BundleKey, engine::Event};

const FEW_EVENTS: usize = 64;

/// One bundle's queue of events. An event either reaches the pass under way, or starts one.
pub struct Mailbox {
    pub key: BundleKey,
    queue: Mutex<Queue>,
    has_mail: Notify,
    wants_pass: UnboundedSender<BundleKey>,
}

#[derive(Default)]
struct Queue {
    events: Vec<Event>,
    /// The length at which superseded events are next dropped.
    tidy_at: usize,
    pass: PassIs,
    is_closed: bool,
}

#[derive(Default)]
enum PassIs {
    #[default]
    NotNeeded,
    RequestedAt(Instant),
    Running,
}

impl Mailbox {
    pub fn new(key: BundleKey, wants_pass: UnboundedSender<BundleKey>) -> Self {
        Self { key, queue: Mutex::default(), has_mail: Notify::new(), wants_pass }
    }

    pub fn post(&self, event: Event) {
        let mut queue = self.queue.lock();
        let is_large = matches!(event, Event::Bundle(_));
        queue.events.push(event);
        // A bundle can wait long for its pass.
        if is_large || queue.events.len() >= queue.tidy_at.max(FEW_EVENTS) {
            Event::drop_superseded(&mut queue.events);
            queue.tidy_at = 2 * queue.events.len();
        }
        match queue.pass {
            PassIs::Running => self.has_mail.notify_one(),
            PassIs::RequestedAt(_) => {}
            PassIs::NotNeeded => {
                queue.pass = PassIs::RequestedAt(Instant::now());
                // This fails only while the operator stops.
                let _ = self.wants_pass.unbounded_send(self.key.clone());
            }
        }
    }

    /// Gives the pass under way the events so far. `None` means that the bundle is gone.
    pub fn collect(&self) -> Option<Vec<Event>> {
        let mut queue = self.queue.lock();
        queue.pass = PassIs::Running;
        (!queue.is_closed).then(|| std::mem::take(&mut queue.events))
    }

    pub async fn wait_for_mail(&self) {
        self.has_mail.notified().await;
    }

    /// Ends the pass, unless an event has come in meanwhile. Returns whether it did.
    pub fn try_end_pass(&self) -> bool {
        let mut queue = self.queue.lock();
        if queue.events.is_empty() {
            queue.pass = PassIs::NotNeeded;
        }
        queue.events.is_empty()
    }

    /// Ends a pass that could not finish. The next one reads everything afresh, so the events are dropped.
    pub fn abandon_pass(&self) {
        let mut queue = self.queue.lock();
        queue.pass = PassIs::NotNeeded;
        queue.events = Vec::new();
    }

    pub fn close(&self) {
        self.queue.lock().is_closed = true;
        self.has_mail.notify_one();
    }

    /// When a pass was asked for that has not started yet.
    pub fn waiting_since(&self) -> Option<Instant> {
        match self.queue.lock().pass {
            PassIs::RequestedAt(time) => Some(time),
            PassIs::NotNeeded | PassIs::Running => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::{Snapshot, Topic};

    #[test]
    fn a_bundle_that_waits_for_its_pass_keeps_only_the_latest_of_each_change() {
        let mailbox = Mailbox::new(BundleKey::new("shop", "app"), futures::channel::mpsc::unbounded().0);
        for version in 1..=1_000 {
            let json = format!(r#"{{"metadata": {{"resourceVersion": "{version}"}}, "spec": {{}}}}"#);
            mailbox.post(Event::Changed(Topic::Definitions));
            mailbox.post(Event::Bundle(Snapshot::parse(json.as_bytes()).unwrap().into()));
        }
        let events = mailbox.collect().unwrap();
        assert!(matches!(&events[..], [Event::Changed(_), Event::Bundle(last)] if last.version == 1_000), "{events:?}");
    }
}
