//! What every part of the engine is handed.

use std::time::Duration;

use jiff::Timestamp;

use super::{
    current_bundle::CurrentBundle,
    interface::{Action, Notice, Report, Step, Topic},
    known_secrets::KnownSecrets,
};
use crate::{api::Reason, manifest::ObjectId, protocol::failure::Failure, util::masking::Masked};

const WITHHELD: &str = "the cause is not shown, because the Secrets whose values it may quote cannot be read";

/// The time and the bundle, and the place where the parts put what the next `Step` will hold.
pub struct Context {
    /// The time of the event, result or step that is being handled.
    pub now: Timestamp,
    pub bundle: CurrentBundle,
    pub secrets: KnownSecrets,
    jitter: fastrand::Rng,
    step: Step,
}

impl Context {
    /// The jitter follows from `seed`, so the same input always gives the same steps.
    pub fn new(bundle: CurrentBundle, seed: u64, now: Timestamp) -> Self {
        Self {
            now,
            bundle,
            secrets: KnownSecrets::default(),
            jitter: fastrand::Rng::with_seed(seed),
            step: Step::default(),
        }
    }

    /// The time as status stores it.
    pub fn whole_second(&self) -> Timestamp {
        Timestamp::from_second(self.now.as_second()).unwrap_or(self.now)
    }

    /// A time up to a fifth sooner than `delay` from now, so that bundles do not all retry together.
    pub fn after_about(&mut self, delay: Duration) -> Timestamp {
        self.now + delay.mul_f64(0.8 + self.jitter.f64() * 0.2)
    }

    /// Whether `time` has come. If it has not, the engine is stepped again then.
    pub fn is_due_or_wake_at(&mut self, time: Timestamp) -> bool {
        if time > self.now {
            self.wake_at(time);
        }
        time <= self.now
    }

    pub fn wake_at(&mut self, time: Timestamp) {
        self.step.wake = Some(self.step.wake.map_or(time, |earlier| earlier.min(time)));
    }

    pub fn start(&mut self, action: Action) {
        self.step.actions.push(action);
    }

    pub fn listen_to(&mut self, topics: impl IntoIterator<Item = Topic>) {
        self.step.topics.extend(topics);
    }

    pub fn report(&mut self, report: Report) {
        self.step.reports.push(report);
    }

    pub fn inform(&mut self, reason: Reason, message: String) {
        self.report(Report::Notice(Notice { is_warning: false, reason: reason.into(), message: self.mask(&message) }));
    }

    pub fn warn(&mut self, reason: Reason, message: String) {
        self.report(Report::Notice(Notice { is_warning: true, reason: reason.into(), message: self.mask(&message) }));
    }

    pub fn mask(&self, text: &str) -> Masked {
        self.secrets.redactor.mask(text)
    }

    /// Masks what the cluster has said about one of the bundle's objects.
    pub fn mask_about(&self, id: &ObjectId, text: &str) -> Masked {
        if self.lacks_secrets() && !text.is_empty() {
            WITHHELD.into()
        } else {
            self.secrets.redactor.mask_about(id, text)
        }
    }

    /// The failure of a request about one of the bundle's objects.
    pub fn describe(&self, id: &ObjectId, failure: &Failure) -> Masked {
        if self.lacks_secrets() { WITHHELD.into() } else { self.secrets.redactor.describe(id, failure) }
    }

    /// Whether the objects may hold values that could not be masked. Only a deletion goes ahead in spite of that.
    pub fn lacks_secrets(&self) -> bool {
        let spec = self.bundle.spec();
        !self.secrets.has_loaded
            && (spec.values.iter().any(|value| value.secret.is_some())
                || spec.manifests_from.iter().any(|source| source.secret.is_some()))
    }

    /// Hands over all that has been asked for since the last step.
    pub fn take_step(&mut self) -> Step {
        std::mem::take(&mut self.step)
    }
}
