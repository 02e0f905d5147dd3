//! The narrow watches behind topics.

use std::sync::Arc;

use futures::{StreamExt, stream::BoxStream};
use tokio::{
    task::JoinSet,
    time::{Instant, sleep, timeout_at},
};

use super::{named::NamedWatches, topic_data::TopicData, topic_table::watches_of};
use crate::{
    cluster::{Change, Client, watch},
    engine::Topic,
    operator::fleet::{KeepAlive, Topics},
    protocol::{
        request::{Actor, Verb},
        selection::Selection,
    },
    util::backoff::{AFTER_AN_OUTAGE, Backoff},
};

/// The right may be granted later, even by the same bundle.
const AFTER_A_REFUSED_CHECK: Backoff = Backoff::from_millis(2_000, 300_000);

/// Feeds the topics from the cluster.
pub struct TopicWatches {
    client: Client,
    named: NamedWatches,
    topics: Topics,
}

impl TopicWatches {
    pub fn new(client: Client, topics: Topics) -> Self {
        Self { named: NamedWatches::new(client.clone()), client, topics }
    }

    pub fn start(&self, topic: &Topic) -> KeepAlive {
        let mut tasks = JoinSet::new();
        for (position, (selection, data)) in watches_of(topic).into_iter().enumerate() {
            let changes = match &*selection.address.name {
                "" => watch(&self.client.for_namespace(&selection.address.namespace), selection).boxed(),
                _ => self.named.follow(selection.address).boxed(),
            };
            tasks.spawn(feed(self.topics.clone(), topic.clone(), position, data, changes));
        }
        Arc::new(tasks)
    }

    /// Goes on trying until the actor is allowed to read the topic. The requests count towards `namespace`.
    pub fn check_access(
        &self,
        topic: &Topic,
        namespace: &str,
        actor: Actor,
        on_allowed: impl FnOnce() + Send + 'static,
    ) -> Option<KeepAlive> {
        let private = watches_of(topic).into_iter().filter(|(_, data)| data.is_private());
        let selections: Vec<_> = private.map(|(selection, _)| selection).collect();
        if selections.is_empty() {
            return None;
        }
        let client = self.client.for_namespace(namespace);
        let check = async move {
            for Selection { address, labels, .. } in selections {
                let list = || Verb::ListMetadata { labels: labels.clone().unwrap_or_default(), limit: 1 };
                for repeats in 0..u32::MAX {
                    let Err(failure) = client.send(&actor, &address, list()).await else { break };
                    let backoff = if failure.needs_a_person() { AFTER_A_REFUSED_CHECK } else { AFTER_AN_OUTAGE };
                    sleep(backoff.delay(repeats)).await;
                }
            }
            on_allowed();
        };
        Some(Arc::new(JoinSet::from_iter([check])))
    }
}

async fn feed(
    topics: Topics,
    topic: Topic,
    position: usize,
    mut data: TopicData,
    mut changes: BoxStream<'static, Change>,
) {
    let mut quiet_until = Instant::now();
    loop {
        let change = if data.has_event() {
            timeout_at(quiet_until, changes.next()).await.ok().flatten()
        } else {
            changes.next().await
        };
        match &change {
            Some(Change::Failed(failure)) => topics.on_watch_failed(&topic, position, failure),
            Some(Change::Listed) => topics.on_listed(&topic, position),
            _ => {}
        }
        if let Some(change) = change {
            data.update(change);
        }
        if Instant::now() >= quiet_until
            && let Some(event) = data.take_event()
        {
            topics.publish(&topic, event);
            quiet_until = Instant::now() + data.spacing();
        }
    }
}
