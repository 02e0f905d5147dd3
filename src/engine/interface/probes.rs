//! Lets bundles take turns at probing a webhook that is down.

use std::{collections::HashMap, time::Duration};

use jiff::Timestamp;

use crate::{api::BundleKey, protocol::failure::Webhook};

const REMEMBERED_FOR: Duration = Duration::from_secs(60);

/// Which bundle last probed each webhook, and when. This is all that an engine is shown of other bundles.
#[derive(Clone, Debug, Default)]
pub struct RecentProbes(HashMap<Webhook, (BundleKey, Timestamp)>);

impl RecentProbes {
    /// A bundle may probe unless another one has done so within `spacing`.
    pub fn allow(&self, key: &BundleKey, webhook: &Webhook, spacing: Duration, now: Timestamp) -> bool {
        self.0.get(webhook).is_none_or(|(prober, at)| prober == key || now >= *at + spacing)
    }

    pub fn record(&mut self, key: &BundleKey, webhook: Webhook, now: Timestamp) {
        self.0.retain(|_, (_, at)| now < *at + REMEMBERED_FOR);
        self.0.insert(webhook, (key.clone(), now));
    }
}
