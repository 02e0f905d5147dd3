//! Writes the bundle's finalizer, status and spec, one write at a time and each for one resource version.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use super::{
    context::Context,
    interface::{Action, Report, Summary},
    notices,
    write_spacing::{News, Size, WriteSpacing},
};
use crate::{
    api::{BundleStatus, OPERATOR, READY, reason},
    protocol::failure::{Class, Failure},
    util::backoff::Backoff,
};

/// How long status may lag while objects are being applied.
const WHILE_APPLYING: Duration = Duration::from_secs(2);
/// How long it may lag if it still says Ready, or if an action waits for it.
const WHILE_URGENT: Duration = Duration::from_millis(500);
/// Reads usually confirm what status says, so it waits for them. That keeps a restart from writing.
const WHILE_READING: Duration = Duration::from_secs(20);
/// The least time between two writes, for each entry, because a large status is costly for the API server.
const SPACING_PER_ENTRY: Duration = Duration::from_micros(500);

const AFTER_A_CONFLICT: Backoff = Backoff::from_millis(1, 5_000);
const AFTER_A_REFUSAL: Backoff = Backoff::from_millis(1_000, 60_000);
const AFTER_AN_OUTAGE: Backoff = Backoff::from_millis(100, 5_000);

/// Knows what the API server holds of the bundle, and decides when to write to it.
#[derive(Debug, Default)]
pub struct StatusWriter {
    stored: BundleStatus,
    version: u64,
    other_bytes: usize,
    spec_manager: Option<Box<str>>,
    state: State,
    failures: u32,
    /// There is a sign that the cluster has been restored, and only reading the bundle again can tell.
    suspects_restore: bool,
    /// Since when the true status may have differed from the stored one.
    dirty_since: Option<Timestamp>,
    saved_at: Timestamp,
    /// When a status was last worked out that had to wait.
    rendered_at: Timestamp,
    deferred_until: Option<Timestamp>,
    spacing: WriteSpacing,
}

#[derive(Debug, Default)]
enum State {
    #[default]
    Idle,
    Running,
    /// The last write failed, so the stored status is not known. The bundle is read again at this time.
    RefreshAt(Timestamp),
    /// The bundle is being read, and was at this resource version before.
    Refreshing(u64),
}

/// What the bundle is doing, which decides how soon status is written.
#[derive(Clone, Copy, Debug, Default)]
pub struct Activity {
    /// An action waits for status to be written first.
    pub needs_save: bool,
    /// The stored status is about other content.
    pub is_new_revision: bool,
    pub is_reading: bool,
    pub is_busy: bool,
    pub is_ready: bool,
    pub entries: usize,
}

impl StatusWriter {
    pub fn stored(&self) -> &BundleStatus {
        &self.stored
    }

    /// The newest resource version of the bundle that is known.
    pub fn version(&self) -> u64 {
        self.version
    }

    /// How much of the stored resource is not status.
    pub fn other_bytes(&self) -> usize {
        self.other_bytes
    }

    pub fn spec_manager(&self) -> Option<&str> {
        self.spec_manager.as_deref()
    }

    pub fn on_snapshot(&mut self, version: u64, other_bytes: usize, spec_manager: Option<Box<str>>) {
        self.spec_manager = spec_manager;
        self.version = version;
        self.other_bytes = other_bytes;
    }

    pub fn mark_dirty(&mut self, now: Timestamp) {
        self.dirty_since.get_or_insert(now);
    }

    /// Has the bundle read again if its stored state is not known. Returns whether a write may start.
    pub fn refresh_if_needed(&mut self, context: &mut Context) -> bool {
        match self.state {
            State::Idle if !self.suspects_restore => return true,
            State::Idle => self.refresh(context),
            State::RefreshAt(time) if context.is_due_or_wake_at(time) => self.refresh(context),
            State::RefreshAt(_) | State::Running | State::Refreshing(_) => {}
        }
        false
    }

    pub fn suspects_restore(&self) -> bool {
        self.suspects_restore
    }

    pub fn suspect_restore(&mut self) {
        self.suspects_restore = true;
    }

    fn refresh(&mut self, context: &mut Context) {
        self.state = State::Refreshing(self.version);
        context.start(Action::Refresh);
    }

    /// Whether it is time to work out the status. If so, the caller saves it unless it is unchanged.
    pub fn take_turn(&mut self, activity: Activity, context: &mut Context) -> bool {
        if self.deferred_until.take_if(|time| context.is_due_or_wake_at(*time)).is_some() {
            self.mark_dirty(context.now);
        }
        let is_due = self.due_at(activity, context.now).is_some_and(|time| context.is_due_or_wake_at(time));
        if is_due {
            self.dirty_since = None;
            self.deferred_until = None;
        }
        is_due
    }

    fn due_at(&self, activity: Activity, now: Timestamp) -> Option<Timestamp> {
        let dirty_since = self.dirty_since.or(activity.needs_save.then_some(now))?;
        let is_urgent = activity.needs_save || activity.is_new_revision;
        let spacing = SPACING_PER_ENTRY * activity.entries as u32;
        Some(if activity.is_reading {
            dirty_since + if is_urgent { WHILE_URGENT } else { WHILE_READING }
        } else if is_urgent || activity.is_ready {
            now
        } else if activity.is_busy {
            dirty_since + if self.stored.is(READY) { WHILE_URGENT } else { WHILE_APPLYING + 4 * spacing }
        } else {
            self.saved_at.max(self.rendered_at) + spacing
        })
    }

    /// Whether a status that no action waits for is to be saved now. If it has to wait, there is another turn then.
    pub fn is_worth_saving(&mut self, status: &BundleStatus, activity: Activity, context: &mut Context) -> bool {
        if *status == self.stored {
            return false;
        }
        if activity.is_new_revision || status.observed_generation != self.stored.observed_generation {
            return true;
        }
        let size = Size { other_bytes: self.other_bytes, entries: activity.entries };
        let time = self.spacing.take_turn(News::of(status, &self.stored), size, self.saved_at, context.now);
        let is_due = context.is_due_or_wake_at(time);
        if !is_due {
            self.rendered_at = context.now;
        }
        self.deferred_until = (!is_due).then_some(time);
        is_due
    }

    pub fn set_finalizers(&mut self, finalizers: Vec<String>, deletes_marker: bool, context: &mut Context) {
        let orphaned_uid = deletes_marker.then(|| context.bundle.uid().into());
        self.start(Action::SetFinalizers { finalizers, version: self.version, orphaned_uid }, context);
    }

    /// The fields stay with the tool whose edit this completes, so that its next edit does not conflict with them.
    pub fn patch_spec(&mut self, patch: Value, context: &mut Context) {
        let manager = self.spec_manager().unwrap_or(OPERATOR).into();
        self.start(Action::PatchSpec { patch, manager, version: self.version }, context);
    }

    /// Ends a write whose outcome only a new read of the bundle can show.
    pub fn read_again(&mut self, now: Timestamp) {
        self.state = State::RefreshAt(now);
    }

    pub fn save(&mut self, status: BundleStatus, context: &mut Context) {
        self.start(Action::SaveStatus { status, version: self.version }, context);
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
                self.failures = 0;
                self.version = self.version.max(*version);
                self.version == *version
            }
            Err(failure) => {
                self.failed(failure, context);
                false
            }
        }
    }

    /// Notes that the bundle has been read again. Returns the version that was known before that read started.
    pub fn refreshed(&mut self) -> u64 {
        self.suspects_restore = false;
        match std::mem::take(&mut self.state) {
            State::Refreshing(version) => version,
            State::Idle | State::Running | State::RefreshAt(_) => 0,
        }
    }

    pub fn failed(&mut self, failure: &Failure, context: &mut Context) {
        let backoff = match failure.class {
            Class::Outdated => AFTER_A_CONFLICT,
            _ if failure.needs_a_person() => AFTER_A_REFUSAL,
            _ => AFTER_AN_OUTAGE,
        };
        if self.failures == 0 && failure.needs_a_person() {
            let message = format!("cannot write to the bundle, so it cannot proceed: {failure}");
            context.warn(reason::STATUS_NOT_WRITTEN, message);
        }
        self.state = State::RefreshAt(context.after_about(backoff.delay(self.failures)));
        self.failures += 1;
    }

    pub fn saved(&mut self, now: Timestamp) {
        self.saved_at = now;
    }

    /// Notes what the API server now holds. With `announce`, a change of state also gives a notice.
    pub fn set_stored(&mut self, status: BundleStatus, announce: bool, context: &mut Context) {
        context.report(Report::Summary(Summary::of(&status)));
        if announce {
            notices::announce(&self.stored, &status, context);
        }
        self.stored = status;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::testing::{at, context};

    #[test]
    fn status_is_written_sooner_the_more_depends_on_it() {
        let idle = Activity { entries: 1000, ..Activity::default() };
        let (busy, reading) = (Activity { is_busy: true, ..idle }, Activity { is_reading: true, ..idle });
        let cases = [
            (idle, 500),
            (busy, 4_000),
            (reading, 20_000),
            (Activity { is_ready: true, ..idle }, 0),
            (Activity { needs_save: true, ..busy }, 0),
            (Activity { is_new_revision: true, ..busy }, 0),
            (Activity { needs_save: true, ..reading }, 500),
        ];
        for (activity, millis) in cases {
            let mut writer = StatusWriter::default();
            assert_eq!(writer.due_at(activity, at(0)).is_some(), activity.needs_save, "{activity:?} with no change");
            writer.mark_dirty(at(0));
            assert_eq!(writer.due_at(activity, at(0)).map(Timestamp::as_millisecond), Some(millis), "{activity:?}");
        }
    }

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
}
