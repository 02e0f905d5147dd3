//! What the bundle has been told about webhook backends, pods and storage classes.

use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;
use serde_json::Value;

use super::interface::{Topic, TopicState};
use crate::{manifest::ObjectId, plan::selects, protocol::failure::ServiceName, readiness::Cause};

/// The latest state of each topic that the bundle listens to, and since when it has been so.
#[derive(Debug, Default)]
pub struct TopicCache(HashMap<Topic, (TopicState, Timestamp)>);

/// Whether a webhook's Service has a ready endpoint.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Backend {
    Unknown,
    Down,
    ServingSince(Timestamp),
}

impl TopicCache {
    pub fn set(&mut self, topic: Topic, state: TopicState, now: Timestamp) {
        let since = match self.0.get(&topic) {
            // What is so when we first look has probably been so for long.
            None => Timestamp::UNIX_EPOCH,
            Some((known, since)) if *known == state => *since,
            Some(_) => now,
        };
        self.0.insert(topic, (state, since));
    }

    /// Drops the other topics, since nothing will keep them up to date.
    pub fn retain(&mut self, topics: &BTreeSet<Topic>) {
        self.0.retain(|topic, _| topics.contains(topic));
    }

    fn get(&self, topic: Topic) -> Option<&TopicState> {
        self.0.get(&topic).map(|(state, _)| state)
    }

    pub fn backend(&self, service: &ServiceName) -> Backend {
        match self.0.get(&Topic::Endpoints(service.clone())) {
            Some((TopicState::IsServing(true), since)) => Backend::ServingSince(*since),
            Some(_) => Backend::Down,
            None => Backend::Unknown,
        }
    }

    /// The problem of the first pod that has one, among those that a workload's selector matches.
    pub fn pod_problem(&self, namespace: &str, selector: &Value) -> Option<&Cause> {
        let TopicState::Pods(pods) = self.get(Topic::Pods(namespace.into()))? else { return None };
        pods.iter().find(|pod| selects(selector, &pod.labels)).map(|pod| &pod.cause)
    }

    /// The latest reason why a pod of this workload could not be created.
    pub fn pod_refusal(&self, namespace: &str, workload_uid: &str) -> Option<&Cause> {
        let TopicState::PodRefusals(refusals) = self.get(Topic::PodRefusals(namespace.into()))? else { return None };
        refusals.iter().filter(|it| *it.workload_uid == *workload_uid).max_by_key(|it| &it.at).map(|it| &it.cause)
    }

    pub fn knows_pod_refusals(&self, namespace: &str) -> bool {
        self.get(Topic::PodRefusals(namespace.into())).is_some()
    }

    /// `None` means that the watch has yet to tell.
    pub fn binds_late(&self, class: &str) -> Option<bool> {
        Some(matches!(self.get(Topic::StorageClasses)?, TopicState::Names(late) if late.contains(class)))
    }

    /// Whether it is certain that no pod waits for the claim. `None` means that the watch has yet to tell.
    pub fn is_claim_unused(&self, claim: &ObjectId) -> Option<bool> {
        let state = self.get(Topic::AwaitedClaims(claim.namespace.to_string()))?;
        Some(matches!(state, TopicState::Names(awaited) if !awaited.contains(&*claim.name)))
    }
}
