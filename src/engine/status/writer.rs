//! Writes the bundle's finalizer, status and spec, one write at a time and each for one resource version.

use jiff::Timestamp;
use serde_json::Value;

use super::notices;
use crate::{
    api::{BundleStatus, OPERATOR, Reason},
    engine::{
        context::Context,
        interface::{Action, Report, Summary},
        schedule::Schedule,
    },
    protocol::failure::{Class, Failure},
    util::backoff::{AFTER_A_CONFLICT, AFTER_A_REFUSAL, AFTER_AN_OUTAGE},
};

/// Knows what the API server holds of the bundle.
#[derive(Debug, Default)]
pub struct StatusWriter {
    stored: BundleStatus,
    is_stored_new: bool,
    /// The newest resource version of the bundle that is known.
    pub version: u64,
    /// How much of the stored resource is not status.
    pub other_bytes: usize,
    pub spec_manager: Option<Box<str>>,
    state: State,
    rereads: Schedule,
    /// The last failure was a conflict, and the bundle has not been read since.
    pub has_met_conflict: bool,
    /// The last write was refused, and trying again is unlikely to help.
    pub is_refused: bool,
    /// There is a sign that the cluster has been restored, and only reading the bundle again can tell.
    pub suspects_restore: bool,
}

#[derive(Debug, Default)]
enum State {
    #[default]
    Idle,
    Running,
    /// The last write failed, so the stored status is not known. The bundle has to be read again.
    Unsure,
    /// The bundle is being read, and was at this resource version before.
    Refreshing(u64),
}

impl StatusWriter {
    pub fn stored(&self) -> &BundleStatus {
        &self.stored
    }

    pub fn is_idle(&self) -> bool {
        matches!(self.state, State::Idle) && !self.suspects_restore
    }

    pub fn on_snapshot(&mut self, version: u64, other_bytes: usize, spec_manager: Option<Box<str>>) {
        self.spec_manager = spec_manager;
        self.version = version;
        self.other_bytes = other_bytes;
    }

    /// Has the bundle read again if its stored state is not known. Returns whether a write may start.
    pub fn refresh_if_needed(&mut self, context: &mut Context) -> bool {
        match self.state {
            State::Idle if !self.suspects_restore => return true,
            State::Idle => self.refresh(context),
            State::Unsure if self.rereads.take_if_due(context) => self.refresh(context),
            State::Unsure | State::Running | State::Refreshing(_) => {}
        }
        false
    }

    fn refresh(&mut self, context: &mut Context) {
        self.state = State::Refreshing(self.version);
        context.start(Action::Refresh);
    }

    pub fn set_finalizers(&mut self, finalizers: Vec<String>, deletes_marker: bool, context: &mut Context) {
        let orphaned_uid = deletes_marker.then(|| context.bundle.uid().into());
        self.start(Action::SetFinalizers { finalizers, version: self.version, orphaned_uid }, context);
    }

    /// The fields stay with the tool whose edit this completes, so that its next edit does not conflict with them.
    pub fn patch_spec(&mut self, patch: Value, context: &mut Context) {
        let manager = self.spec_manager.as_deref().unwrap_or(OPERATOR).into();
        self.start(Action::PatchSpec { patch, manager, version: self.version }, context);
    }

    /// Ends a write whose outcome only a new read of the bundle can show.
    pub fn read_again(&mut self, now: Timestamp) {
        self.state = State::Unsure;
        self.rereads.set(now);
    }

    pub fn save(&mut self, status: BundleStatus, context: &mut Context) {
        self.start(Action::SaveStatus { status: status.into(), version: self.version }, context);
    }

    fn start(&mut self, action: Action, context: &mut Context) {
        self.state = State::Running;
        context.start(action);
    }

    /// Notes that a write has ended. Returns whether it went through and is still the newest version.
    pub fn finished(&mut self, version: &Result<u64, Failure>, context: &mut Context) -> bool {
        match version {
            Ok(version) => {
                self.state = State::Idle;
                self.rereads = Schedule::default();
                self.is_refused = false;
                self.version = self.version.max(*version);
                self.version == *version
            }
            Err(failure) => {
                self.failed(failure, context);
                false
            }
        }
    }

    /// Whether a conflict is all that has gone wrong, and the watch has shown its cause at this version.
    pub fn was_only_overtaken_by(&self, version: u64) -> bool {
        self.has_met_conflict && !self.suspects_restore && version == self.version
    }

    /// Notes that the bundle has been read again. Returns the version that was known before that read started.
    pub fn refreshed(&mut self) -> u64 {
        self.suspects_restore = false;
        self.has_met_conflict = false;
        match std::mem::take(&mut self.state) {
            State::Refreshing(version) => version,
            State::Idle | State::Running | State::Unsure => 0,
        }
    }

    pub fn failed(&mut self, failure: &Failure, context: &mut Context) {
        let backoff = match failure.class {
            Class::Outdated => AFTER_A_CONFLICT,
            _ if failure.needs_a_person() => AFTER_A_REFUSAL,
            _ => AFTER_AN_OUTAGE,
        };
        if self.rereads.is_first_try() && failure.needs_a_person() {
            let message = format!("cannot write to the bundle, so it cannot proceed: {failure}");
            context.warn(Reason::StatusNotWritten, message);
        }
        self.has_met_conflict = failure.class == Class::Outdated;
        self.is_refused |= failure.needs_a_person();
        self.state = State::Unsure;
        self.rereads.retry(backoff, context);
    }

    /// Notes what the API server now holds. With `announce`, a change of state also gives a notice.
    pub fn set_stored(&mut self, status: BundleStatus, announce: bool, context: &mut Context) {
        context.report(Report::Summary(Summary::of(&status)));
        if announce {
            notices::announce(&self.stored, &status, context);
        }
        self.stored = status;
        self.is_stored_new = true;
    }

    /// The stored status, if it has changed since this was last called.
    pub fn take_if_new(&mut self) -> Option<&BundleStatus> {
        std::mem::take(&mut self.is_stored_new).then_some(&self.stored)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::testing::context;

    #[test]
    fn after_a_failed_write_the_bundle_is_read_before_the_next() {
        let (mut writer, mut context) = (StatusWriter::default(), context(""));
        assert!(!writer.finished(&Err(Failure::no_reply("lost")), &mut context));
        assert!(!writer.refresh_if_needed(&mut context));
        context.now = context.take_step().wake.unwrap();
        assert!(!writer.refresh_if_needed(&mut context));
        assert!(matches!(context.take_step().actions[..], [Action::Refresh]));
        writer.refreshed();
        assert!(writer.refresh_if_needed(&mut context));
    }

    #[test]
    fn a_write_was_only_overtaken_if_nothing_hints_at_a_restore() {
        // How the write failed; whether a listing was older than what is known; the version that is read again.
        for (class, suspects_restore, version, expected) in [
            (Class::Outdated, false, 7, true),
            (Class::Retry, false, 7, false),
            (Class::Outdated, true, 7, false),
            (Class::Outdated, false, 8, false),
        ] {
            let mut writer = StatusWriter { version: 7, suspects_restore, ..StatusWriter::default() };
            writer.failed(&Failure::new(class.clone(), ""), &mut context(""));
            assert_eq!(writer.was_only_overtaken_by(version), expected, "{class:?} {suspects_restore} {version}");
        }
    }
}
