//! A status in figures, for the metrics.

use std::collections::BTreeMap;

use crate::api::{BundleStatus, READY, Reason, STALLED, State};

/// What the metrics say about one bundle.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    pub ready: bool,
    pub stalled: bool,
    /// How many objects are in each state, in the order of `State::ALL`.
    pub objects: [u32; State::ALL.len()],
    /// How many objects wait for each webhook.
    pub webhook_waits: Vec<(String, u32)>,
}

impl Summary {
    pub fn of(status: &BundleStatus) -> Self {
        let mut objects = [0; State::ALL.len()];
        let mut waits = BTreeMap::<&str, u32>::new();
        for entry in &status.objects {
            objects[entry.state as usize] += 1;
            if entry.operators_reason() == Some(Reason::WebhookUnavailable)
                && let Some(webhook) = &entry.waiting_for
            {
                let name = webhook.rsplit(' ').next().unwrap_or_default().trim_matches('"');
                *waits.entry(name).or_default() += 1;
            }
        }
        let webhook_waits = waits.into_iter().map(|(webhook, count)| (webhook.into(), count)).collect();
        Self { ready: status.is(READY), stalled: status.is(STALLED), objects, webhook_waits }
    }
}
