use std::{
    fs::File,
    io::{Read, Seek, SeekFrom},
    path::PathBuf,
    time::{Duration, Instant},
};

use jiff::Timestamp;

use super::{Cluster, Value, text, wait_until};

/// The API server's own record of requests, from one moment on.
pub struct Audit {
    file: PathBuf,
    offset: u64,
    /// A request is logged when it ends, so one that was received earlier can still turn up past the offset.
    received_from: Timestamp,
    /// In a shared cluster, the namespace that tells this test's requests from the others.
    only: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub verb: String,
    pub uri: String,
    /// Such as `configmaps`, or `manifestbundles/status`.
    pub resource: String,
    pub name: String,
    pub code: u64,
    pub impersonated: String,
    pub received: Timestamp,
    pub ended: Timestamp,
}

impl Request {
    pub fn is_write(&self) -> bool {
        !matches!(&*self.verb, "get" | "list" | "watch")
    }
}

impl Cluster {
    pub fn audit(&self) -> Audit {
        let file = self.dir.join("audit.log");
        let only = self.is_shared().then(|| self.namespace.clone());
        Audit { offset: file.metadata().unwrap().len(), received_from: Timestamp::now(), file, only }
    }

    /// Waits until the operator has made no request for a while, and returns the record of what ends from then on.
    #[track_caller]
    pub fn wait_quiet(&self, period: Duration) -> Audit {
        // The end of a slow request is activity too.
        let start = || (Audit { received_from: Timestamp::MIN, ..self.audit() }, Instant::now());
        let (mut audit, mut since) = start();
        wait_until("the operator to go quiet", || {
            if !audit.requests().is_empty() {
                (audit, since) = start();
            }
            since.elapsed() >= period
        });
        audit
    }
}

impl Audit {
    /// Every finished request, by anyone but the control plane, as the server logged it.
    pub fn events(&self) -> Vec<Value> {
        let (mut file, mut log) = (File::open(&self.file).unwrap(), String::new());
        file.seek(SeekFrom::Start(self.offset)).unwrap();
        file.read_to_string(&mut log).unwrap();
        let lines = log.lines().filter(|line| self.only.as_ref().is_none_or(|namespace| line.contains(namespace)));
        // The first and last lines can be cut short.
        let events = lines.filter_map(|line| serde_json::from_str::<Value>(line).ok());
        events.filter(|event| event["stage"] == "ResponseComplete" && received(event) >= self.received_from).collect()
    }

    /// The requests of one program, by the name in its user agent.
    pub fn requests_of(&self, program: &str) -> Vec<Request> {
        let is_its = |event: &&Value| text(&event["userAgent"]).split('/').next() == Some(program);
        self.events().iter().filter(is_its).map(request).collect()
    }

    /// The operator's requests, other than its watches and those for the Lease that elects the leader.
    pub fn requests(&self) -> Vec<Request> {
        let by_operator = self.requests_of("bundle-operator").into_iter();
        let is_election = |request: &Request| request.resource == "leases" && request.name == "bundle-operator";
        by_operator.filter(|request| request.verb != "watch" && !is_election(request)).collect()
    }

    pub fn writes(&self) -> Vec<Request> {
        self.requests().into_iter().filter(Request::is_write).collect()
    }

    /// The operator's writes to one object, dry runs aside.
    pub fn writes_to(&self, resource: &str, name: &str) -> Vec<Request> {
        let to_it = |write: &Request| write.resource == resource && write.name == name && !write.uri.contains("dryRun");
        self.writes().into_iter().filter(to_it).collect()
    }

    pub fn deletes(&self) -> Vec<Request> {
        self.requests().into_iter().filter(|request| request.verb.starts_with("delete")).collect()
    }

    /// The names of the objects that the operator has deleted, in order.
    pub fn deleted(&self) -> Vec<String> {
        let mut deletes = self.deletes();
        deletes.retain(|delete| delete.code < 300);
        deletes.sort_by_key(|delete| delete.received);
        deletes.into_iter().map(|delete| delete.name).collect()
    }

    #[track_caller]
    pub fn assert_no_deletes(&self) {
        assert!(self.deletes().is_empty(), "the operator deleted: {:#?}", self.deletes());
    }

    #[track_caller]
    pub fn assert_no_writes_for(&self, period: Duration) {
        super::stays_true(period, "the operator wrote nothing", || {
            self.writes().iter().inspect(|write| eprintln!("{write:?}")).count() == 0
        });
    }
}

fn request(event: &Value) -> Request {
    let object = &event["objectRef"];
    let subresource = object["subresource"].as_str().map(|name| format!("/{name}")).unwrap_or_default();
    Request {
        verb: text(&event["verb"]).into(),
        uri: text(&event["requestURI"]).into(),
        resource: format!("{}{subresource}", text(&object["resource"])),
        name: text(&object["name"]).into(),
        code: event["responseStatus"]["code"].as_u64().unwrap_or_default(),
        impersonated: text(&event["impersonatedUser"]["username"]).into(),
        received: received(event),
        ended: text(&event["stageTimestamp"]).parse().unwrap(),
    }
}

fn received(event: &Value) -> Timestamp {
    text(&event["requestReceivedTimestamp"]).parse().unwrap()
}
