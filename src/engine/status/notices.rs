//! Which changes of status are also worth an Event and a log line.

use crate::{
    api::{BundleStatus, Condition, READY, Reason, STALLED},
    engine::{
        context::Context,
        interface::{Notice, Report},
    },
};

pub fn announce(before: &BundleStatus, after: &BundleStatus, context: &mut Context) {
    if let Some(Condition { reason, message, .. }) = notable_change(before, after) {
        let is_warning = after.is(STALLED) || *reason == Reason::WebhookUnavailable;
        context.report(Report::Notice(Notice { is_warning, reason: reason.clone(), message: message.clone() }));
    }
    for warning in after.warnings.iter().filter(|warning| !before.warnings.contains(warning)) {
        context.report(Report::Notice(Notice {
            is_warning: true,
            reason: Reason::BundleWarning.into(),
            message: warning.clone(),
        }));
    }
}

/// The condition that sums up `after`, if it says something new that is worth a notice.
fn notable_change<'a>(before: &BundleStatus, after: &'a BundleStatus) -> Option<&'a Condition> {
    const ROUTINE: [Reason; 3] = [Reason::Applying, Reason::AwaitingHandover, Reason::Removing];
    let main_kind = |status: &BundleStatus| if status.is(STALLED) { STALLED } else { READY };
    let condition = after.condition(main_kind(after))?;
    let is_same = |earlier: &Condition| earlier.kind == condition.kind && earlier.reason == condition.reason;
    let is_new = !before.condition(main_kind(before)).is_some_and(is_same);
    (is_new && !ROUTINE.iter().any(|routine| condition.reason == *routine)).then_some(condition)
}
