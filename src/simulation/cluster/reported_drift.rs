//! With `driftPolicy: Report`, drift stays until the object's manifest changes or someone asks for a reconcile.

use std::collections::BTreeMap;

use super::{bundle::Bundle, object::Object};
use crate::{api::State, manifest::ObjectId, simulation::scenario::Scenario};

/// For each bundle and object, how far the last request to apply it has got.
#[derive(Clone, Debug, Default)]
pub struct ReportedDrift(BTreeMap<(String, ObjectId), Applied>);

#[derive(Clone, Debug)]
struct Applied {
    request: Request,
    /// The bundle has stored that the object is Ready with it, so not even a crash is a reason to apply it again.
    is_stored: bool,
}

/// All that makes a bundle apply an object on purpose.
#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    bundle_uid: u64,
    variant: u8,
    reconciles: u32,
}

impl Request {
    /// This is `None` unless status shows that the operator has taken it in.
    pub fn of(bundle: &Bundle, id: &ObjectId) -> Option<Self> {
        if !bundle.is_read() || !bundle.lists(id) || bundle.handled_reconciles() != bundle.reconciles {
            return None;
        }
        Some(Self { bundle_uid: bundle.uid, variant: bundle.variants[id], reconciles: bundle.reconciles })
    }
}

impl ReportedDrift {
    pub fn note_applied(&mut self, bundle: &str, id: &ObjectId, request: Request) {
        self.0.insert((bundle.into(), id.clone()), Applied { request, is_stored: false });
    }

    /// This has to be called after every write.
    pub fn update(&mut self, bundles: &BTreeMap<String, Bundle>) {
        self.0.retain(|(name, id), applied| {
            let Some(bundle) = bundles.get(name) else { return false };
            applied.is_stored |= bundle.entry(id).is_some_and(|entry| entry.state == State::Ready);
            Request::of(bundle, id).as_ref() == Some(&applied.request)
        });
    }

    /// Secrets have no digest in status, and what has run or been lost has rules of its own.
    pub fn is_only_reported(&self, scenario: &Scenario, bundle: &str, id: &ObjectId) -> bool {
        scenario.reporting_drift.contains(&bundle)
            && !id.is_secret()
            && !id.is_job()
            && self.0.get(&(bundle.into(), id.clone())).is_some_and(|applied| applied.is_stored)
    }
}

pub fn has_drifted(object: Option<&Object>) -> bool {
    object.is_none_or(|object| object.field("data", "shared") == Some("edited"))
}
