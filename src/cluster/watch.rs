//! Lists and then watches objects, and says at all times whether the watch works.
//!
//! kube's `watcher` does not fit. It does not tell when a watch has been accepted, it resumes in silence from a
//! version that a restored cluster has not reached, and it waits five minutes on a connection that has gone silent.

use std::{collections::VecDeque, io, time::Duration};

use futures::{AsyncBufReadExt, Stream, StreamExt, TryStreamExt, stream::BoxStream};
use http_body_util::BodyExt;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::{Instant, sleep, timeout_at};

use super::client::{Client, REQUEST_TIMEOUT};
use crate::{
    protocol::{
        failure::{Failure, TOO_LARGE},
        paging::{PageSize, max_page_bytes},
        selection::Selection,
    },
    util::backoff::Backoff,
};

/// The server is asked to end each watch after about this long. Its doing so proves that the connection is alive.
const WATCH_SECONDS: std::ops::RangeInclusive<u64> = 25..=30;
/// A connection counts as silent once the end of its watch is this late.
const LATENESS: Duration = Duration::from_secs(5);
const ACCEPT_TIMEOUT: Duration = Duration::from_secs(10);
/// A watch that ends sooner than this, with no event, shows nothing.
const SHORTEST_WATCH: Duration = Duration::from_secs(1);
/// Some APIs accept a watch and then fail it. Only one that has lasted this long shows that the failures are over.
const STEADY: Duration = Duration::from_secs(2);
/// After this many watches in a row that were not steady, the next counts as working only once it is.
const UNSTEADY_TRIES: u32 = 2;

const WHILE_DOWN: Backoff = Backoff::from_millis(100, 4_000);
const WHILE_REFUSED: Backoff = Backoff::from_millis(250, 30_000);

/// One thing that a watch reports.
pub enum Change {
    /// Everything is being listed. What is not seen before `Listed` is gone.
    Listing,
    /// The list is complete, and the server has accepted the watch that follows it.
    Listed,
    Seen(Object),
    Gone(Object),
    /// No change is reported from now until the next `Listed`.
    Failed(Failure),
    /// The listing that follows is older than a version seen before, so the server's storage has been restored.
    WentBack,
}

/// A watched object, still as JSON text, so that one odd object cannot break the watch for all the others.
pub struct Object {
    pub namespace: String,
    pub name: String,
    pub resource_version: String,
    pub json: Box<RawValue>,
}

/// The stream never ends. After a failure it pauses, and then lists again.
pub fn watch(client: &Client, selection: Selection) -> impl Stream<Item = Change> + Send + use<> {
    let watcher = Watcher {
        client: client.clone(),
        selection,
        state: State::List { page: String::new() },
        page_size: PageSize::default(),
        pending: VecDeque::new(),
        version: String::new(),
        outages: 0,
        refusals: 0,
        unsteady_watches: 0,
    };
    futures::stream::unfold(watcher, |mut watcher| async move { Some((watcher.next().await, watcher)) })
}

struct Watcher {
    client: Client,
    selection: Selection,
    state: State,
    page_size: PageSize,
    pending: VecDeque<Change>,
    /// The resource version that has been reached.
    version: String,
    outages: u32,
    refusals: u32,
    unsteady_watches: u32,
}

enum State {
    Pause(Duration),
    List { page: String },
    Open { is_after_listing: bool },
    Read(OpenWatch),
}

struct OpenWatch {
    lines: BoxStream<'static, io::Result<String>>,
    opened_at: Instant,
    ends_at: Instant,
    has_delivered: bool,
    is_steady: bool,
    /// `Listed` has been held back.
    is_unannounced: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    namespace: Option<String>,
    name: Option<String>,
    resource_version: Option<String>,
    #[serde(rename = "continue")]
    next_page: Option<String>,
}

impl Watcher {
    async fn next(&mut self) -> Change {
        loop {
            if let Some(change) = self.pending.pop_front() {
                return change;
            }
            let next_state = match std::mem::replace(&mut self.state, State::Pause(Duration::ZERO)) {
                State::Pause(pause) => {
                    sleep(pause).await;
                    Ok(State::List { page: String::new() })
                }
                State::List { page } => self.list(&page).await,
                State::Open { is_after_listing } => self.open(is_after_listing).await,
                State::Read(open) => self.read(open).await,
            };
            self.state = next_state.unwrap_or_else(|failure| self.pause_after(failure));
        }
    }

    async fn list(&mut self, page: &str) -> Result<State, Failure> {
        #[derive(Deserialize)]
        struct List {
            #[serde(default)]
            metadata: Metadata,
            items: Option<Vec<Box<RawValue>>>,
        }
        let request = self.selection.list(page, self.page_size).map_err(Failure::no_reply)?;
        let resource = &self.selection.address.plural;
        let max_bytes = max_page_bytes(self.page_size.objects());
        let reply = match self.client.exchange(request, resource, REQUEST_TIMEOUT, max_bytes).await {
            Err(failure) if failure.code == TOO_LARGE && self.page_size.objects() > 1 => {
                self.page_size.shrink();
                return Ok(State::List { page: page.into() });
            }
            reply => reply?,
        };
        let List { metadata, items } = parse(&reply)?;
        let version = metadata.resource_version.unwrap_or_default();
        if page.is_empty() {
            if let Ok(now) = version.parse::<u64>()
                && let Ok(before) = self.version.parse()
                && now < before
            {
                self.pending.push_back(Change::WentBack);
            }
            self.pending.push_back(Change::Listing);
        }
        self.version = version;
        if self.selection.skips_listing {
            return Ok(State::Open { is_after_listing: true });
        }
        let items = items.unwrap_or_default();
        self.page_size.on_page(items.len(), reply.len());
        for json in items {
            self.pending.push_back(Change::Seen(Object::parse(json)?));
        }
        Ok(match metadata.next_page.filter(|page| !page.is_empty()) {
            Some(page) => State::List { page },
            None => State::Open { is_after_listing: true },
        })
    }

    async fn open(&mut self, is_after_listing: bool) -> Result<State, Failure> {
        let seconds = fastrand::u64(WATCH_SECONDS);
        let request = self.selection.watch(&self.version, seconds).map_err(Failure::no_reply)?;
        let body = self.client.open(request, &self.selection.address.plural, ACCEPT_TIMEOUT).await?;
        let is_unannounced = is_after_listing && self.unsteady_watches >= UNSTEADY_TRIES;
        self.unsteady_watches = self.unsteady_watches.saturating_add(1);
        if is_after_listing && !is_unannounced {
            self.pending.push_back(Change::Listed);
        }
        let lines = body.into_data_stream().map_err(io::Error::other).into_async_read().lines().boxed();
        let opened_at = Instant::now();
        let ends_at = opened_at + Duration::from_secs(seconds);
        Ok(State::Read(OpenWatch { lines, opened_at, ends_at, has_delivered: false, is_steady: false, is_unannounced }))
    }

    async fn read(&mut self, mut open: OpenWatch) -> Result<State, Failure> {
        if !open.is_steady && open.opened_at.elapsed() >= STEADY {
            open.is_steady = true;
            self.outages = 0;
            self.refusals = 0;
            self.unsteady_watches = 0;
            if std::mem::take(&mut open.is_unannounced) {
                self.pending.push_back(Change::Listed);
            }
            return Ok(State::Read(open));
        }
        let deadline =
            if open.is_steady { open.ends_at.max(Instant::now()) + LATENESS } else { open.opened_at + STEADY };
        let Ok(line) = timeout_at(deadline, open.lines.next()).await else {
            if !open.is_steady {
                return Ok(State::Read(open));
            }
            self.client.reconnect(open.opened_at);
            return Err(Failure::no_reply("the connection to the API server has gone silent"));
        };
        Ok(match line {
            Some(Ok(line)) => {
                self.take_event(&line)?;
                open.has_delivered = true;
                State::Read(open)
            }
            Some(Err(_)) => return Err(Failure::no_reply("the connection to the API server broke")),
            None if open.has_delivered || open.opened_at.elapsed() > SHORTEST_WATCH => {
                State::Open { is_after_listing: open.is_unannounced }
            }
            None => return Err(Failure::no_reply("the API server ends the watch at once")),
        })
    }

    fn take_event(&mut self, line: &str) -> Result<(), Failure> {
        #[derive(Deserialize)]
        struct Event {
            r#type: String,
            object: Box<RawValue>,
        }
        #[derive(Deserialize)]
        struct Status {
            code: u16,
        }
        let Event { r#type, object } = parse(line.as_bytes())?;
        if r#type == "ERROR" {
            let status = object.get().as_bytes();
            return Err(Failure::from_reply(parse::<Status>(status)?.code, status));
        }
        let object = Object::parse(object)?;
        self.version.clone_from(&object.resource_version);
        match &*r#type {
            "BOOKMARK" => {}
            "DELETED" => self.pending.push_back(Change::Gone(object)),
            _ => self.pending.push_back(Change::Seen(object)),
        }
        Ok(())
    }

    /// The two kinds of failure are counted apart, because an API server that is starting refuses everyone for a
    /// moment.
    fn pause_after(&mut self, failure: Failure) -> State {
        let (backoff, count) = if failure.needs_a_person() {
            (WHILE_REFUSED, &mut self.refusals)
        } else {
            (WHILE_DOWN, &mut self.outages)
        };
        let pause = backoff.delay(*count).mul_f64(0.75 + fastrand::f64() / 4.0);
        *count = count.saturating_add(1);
        self.pending.push_back(Change::Failed(failure));
        State::Pause(pause)
    }
}

impl Object {
    pub fn from_slice(json: &[u8]) -> Result<Self, Failure> {
        Self::parse(parse(json)?)
    }

    fn parse(json: Box<RawValue>) -> Result<Self, Failure> {
        #[derive(Deserialize)]
        struct Head {
            metadata: Metadata,
        }
        let Head { metadata } = parse(json.get().as_bytes())?;
        Ok(Self {
            namespace: metadata.namespace.unwrap_or_default(),
            name: metadata.name.unwrap_or_default(),
            resource_version: metadata.resource_version.unwrap_or_default(),
            json,
        })
    }
}

/// The decoder's own error is dropped, because it can quote the body.
fn parse<'a, T: Deserialize<'a>>(json: &'a [u8]) -> Result<T, Failure> {
    serde_json::from_slice(json).map_err(|_| Failure::no_reply("the API server's reply could not be read"))
}
