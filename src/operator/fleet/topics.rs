//! Who listens to which topic. A topic's watches run only while some bundle does.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use parking_lot::Mutex;

use super::mailbox::Mailbox;
use crate::{
    api::BundleKey,
    engine::{Event, Topic, TopicState},
    operator::watch_failure::WatchFailure,
    protocol::{failure::Failure, request::Actor},
};

/// Work in the background goes on until the last clone of this is dropped.
pub type KeepAlive = Arc<dyn Send + Sync>;

/// Starts the work behind a topic. That work must not call `Topics` before these have returned.
pub trait TopicFeeds {
    /// Starts the topic's watches, if it has any. They call `Topics::publish`.
    fn watch_topic(&self, topic: &Topic) -> KeepAlive;

    /// Calls `on_allowed` once the actor may read the topic with its own rights. `None` means that no right is needed.
    fn check_access(
        &self,
        topic: &Topic,
        actor: &Actor,
        on_allowed: impl FnOnce() + Send + 'static,
    ) -> Option<KeepAlive>;
}

/// A clone shares the same state.
#[derive(Clone, Default)]
pub struct Topics(Arc<Mutex<Tables>>);

#[derive(Default)]
struct Tables {
    by_topic: HashMap<Topic, Audience>,
    next_listener: u64,
    /// The bundles that exist and are not being deleted.
    present: HashSet<BundleKey>,
}

struct Audience {
    listeners: HashMap<u64, Listener>,
    /// A new listener is sent this, since the topic may have changed after that bundle last read the cluster.
    latest: Option<Event>,
    /// For each of the topic's watches, by its position, how it is failing.
    failures: HashMap<usize, Option<WatchFailure>>,
    _watches: KeepAlive,
}

struct Listener {
    mailbox: Arc<Mailbox>,
    /// Until this has shown that the bundle could read the topic itself, the bundle is woken but told nothing.
    access_check: Option<KeepAlive>,
}

/// A bundle listens to a topic until this is dropped.
pub struct Subscription {
    topics: Topics,
    topic: Topic,
    listener: u64,
    /// Whose rights decide what the listener is told.
    pub actor: Actor,
}

impl Topics {
    pub(super) fn subscribe(
        &self,
        topic: &Topic,
        mailbox: &Arc<Mailbox>,
        actor: &Actor,
        feeds: &impl TopicFeeds,
    ) -> Subscription {
        let Tables { by_topic, next_listener, present } = &mut *self.0.lock();
        *next_listener += 1;
        let number = *next_listener;
        let audience = by_topic.entry(topic.clone()).or_insert_with(|| Audience {
            listeners: HashMap::new(),
            latest: match topic {
                Topic::Bundle(_) => Some(Event::Changed(topic.clone())),
                Topic::Presence(key) => Some(Event::Presence(key.clone(), present.contains(key))),
                _ => None,
            },
            failures: HashMap::new(),
            _watches: feeds.watch_topic(topic),
        });
        let mut listener = Listener { mailbox: mailbox.clone(), access_check: None };
        if *actor != Actor::Itself {
            let topics = self.clone();
            let checked = topic.clone();
            listener.access_check = feeds.check_access(topic, actor, move || topics.allow(&checked, number));
        }
        if let Some(latest) = &audience.latest {
            listener.send(topic, latest);
        }
        audience.listeners.insert(number, listener);
        Subscription { topics: self.clone(), topic: topic.clone(), listener: number, actor: actor.clone() }
    }

    /// Tells the topic's listeners that something about it has changed.
    pub(super) fn notify(&self, topic: &Topic) {
        self.publish(topic, Event::Changed(topic.clone()));
    }

    pub(super) fn set_presence(&self, key: &BundleKey, is_present: bool) {
        let mut tables = self.0.lock();
        let has_changed = if is_present { tables.present.insert(key.clone()) } else { tables.present.remove(key) };
        drop(tables);
        if has_changed {
            self.publish(&Topic::Presence(key.clone()), Event::Presence(key.clone(), is_present));
        }
    }

    pub fn publish(&self, topic: &Topic, event: Event) {
        let mut tables = self.0.lock();
        let Some(audience) = tables.by_topic.get_mut(topic) else { return };
        for listener in audience.listeners.values() {
            listener.send(topic, &event);
        }
        if !matches!(event, Event::Changed(_)) {
            audience.latest = Some(event);
        }
    }

    /// Only a source has to be polled instead. The other topics just cut short waits that have timers of their own.
    pub fn on_watch_failed(&self, topic: &Topic, position: usize, failure: &Failure) {
        let mut tables = self.0.lock();
        let Some(audience) = tables.by_topic.get_mut(topic) else { return };
        let current = audience.failures.entry(position).or_default();
        if WatchFailure::record(current, failure)
            && let Topic::Source(address) = topic
            && let Some(WatchFailure { cause, .. }) = current.clone()
        {
            drop(tables);
            self.publish(topic, Event::SourceWatchFailed(address.clone(), cause));
        }
    }

    pub fn on_listed(&self, topic: &Topic, position: usize) {
        if let Some(audience) = self.0.lock().by_topic.get_mut(topic) {
            audience.failures.remove(&position);
        }
    }

    pub fn failures(&self) -> Vec<WatchFailure> {
        self.0.lock().by_topic.values().flat_map(|audience| audience.failures.values().flatten().cloned()).collect()
    }

    fn allow(&self, topic: &Topic, listener: u64) {
        if let Some(audience) = self.0.lock().by_topic.get_mut(topic)
            && let Some(listener) = audience.listeners.get_mut(&listener)
        {
            listener.access_check = None;
            if let Some(latest) = &audience.latest {
                listener.send(topic, latest);
            }
        }
    }
}

impl Listener {
    fn send(&self, topic: &Topic, event: &Event) {
        if self.access_check.is_none() {
            self.mailbox.post(event.clone());
        } else if let Event::Topic(_, TopicState::IsServing(true)) = event {
            self.mailbox.post(Event::Changed(topic.clone()));
        }
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let by_topic = &mut self.topics.0.lock().by_topic;
        let Some(audience) = by_topic.get_mut(&self.topic) else { return };
        audience.listeners.remove(&self.listener);
        if audience.listeners.is_empty() {
            by_topic.remove(&self.topic);
        }
    }
}
