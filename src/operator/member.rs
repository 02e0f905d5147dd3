//! One bundle's place in the operator: its mailbox, and what it keeps between passes.

use std::{collections::BTreeMap, sync::Arc, time::Instant};

use futures::channel::mpsc::UnboundedSender;
use kube::{core::PartialObjectMeta, runtime::reflector::ObjectRef};
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::{kinds::KindWatch, pass::Memory};
use crate::{
    api::{BundleKey, ManifestBundle},
    engine::{News, Summary},
    manifest::Gvk,
};

/// All that the controller holds of a bundle. The rest goes to the member's inbox.
pub type Handle = PartialObjectMeta<ManifestBundle>;
pub type Triggers = UnboundedSender<ObjectRef<Handle>>;

pub struct Member {
    pub key: BundleKey,
    pub uid: String,
    inbox: Mutex<Inbox>,
    pub has_mail: Notify,
    triggers: Triggers,
    /// Taken out for the length of a pass, so a panic loses it and the next pass starts from the cluster.
    pub memory: Mutex<Option<Box<Memory>>>,
    /// Keeps the watches on its kinds running.
    pub kinds: Mutex<BTreeMap<Gvk, Arc<KindWatch>>>,
    pub summary: Mutex<Summary>,
}

#[derive(Default)]
struct Inbox {
    news: Vec<News>,
    is_attended: bool,
    /// When a pass was asked for that has not started yet.
    waiting_since: Option<Instant>,
    is_closed: bool,
}

impl Member {
    pub fn new(key: BundleKey, uid: String, triggers: Triggers) -> Self {
        let (inbox, has_mail, memory, kinds, summary) = Default::default();
        Self { key, uid, inbox, has_mail, triggers, memory, kinds, summary }
    }

    /// Hands the news to the pass under way, or asks for one.
    pub fn post(&self, news: News) {
        let mut inbox = self.inbox.lock();
        inbox.news.push(news);
        if inbox.is_attended {
            self.has_mail.notify_one();
        } else if inbox.waiting_since.is_none() {
            inbox.waiting_since = Some(Instant::now());
            // The receiver only goes when the operator stops.
            drop(self.triggers.unbounded_send(ObjectRef::new(&self.key.name).within(&self.key.namespace)));
        }
    }

    /// The news so far, or `None` if the bundle is gone.
    pub fn attend(&self) -> Option<Vec<News>> {
        let mut inbox = self.inbox.lock();
        (inbox.is_attended, inbox.waiting_since) = (true, None);
        (!inbox.is_closed).then(|| std::mem::take(&mut inbox.news))
    }

    /// Ends a pass, unless news has come in meanwhile.
    pub fn try_leaving(&self) -> bool {
        let mut inbox = self.inbox.lock();
        inbox.is_attended = !inbox.news.is_empty();
        !inbox.is_attended
    }

    /// After a pass that could not finish. The next one reads everything afresh, so the news is of no use.
    pub fn abandon(&self) {
        let mut inbox = self.inbox.lock();
        (inbox.is_attended, inbox.news) = (false, Vec::new());
    }

    pub fn close(&self) {
        self.inbox.lock().is_closed = true;
        self.has_mail.notify_one();
    }

    pub fn waiting_since(&self) -> Option<Instant> {
        self.inbox.lock().waiting_since
    }
}
