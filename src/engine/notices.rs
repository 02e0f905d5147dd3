//! Which changes of status are also worth an Event and a log line.

use super::{
    context::Context,
    interface::{Notice, Report},
};
use crate::api::{BundleStatus, Condition, READY, STALLED, reason};

pub fn announce(before: &BundleStatus, after: &BundleStatus, context: &mut Context) {
    if let Some(Condition { reason, message, .. }) = notable_change(before, after) {
        let is_warning = after.is(STALLED) || reason == reason::WEBHOOK_UNAVAILABLE;
        context.report(Report::Notice(Notice { is_warning, reason: reason.clone(), message: message.clone() }));
    }
    for warning in after.warnings.iter().filter(|warning| !before.warnings.contains(warning)) {
        context.report(Report::Notice(Notice {
            is_warning: true,
            reason: reason::WARNING.into(),
            message: warning.clone(),
        }));
    }
}

/// The condition that sums up `after`, if it says something new that is worth a notice.
fn notable_change<'a>(before: &BundleStatus, after: &'a BundleStatus) -> Option<&'a Condition> {
    const ROUTINE: [&str; 3] = [reason::APPLYING, reason::AWAITING_HANDOVER, reason::REMOVING];
    let main_kind = |status: &BundleStatus| if status.is(STALLED) { STALLED } else { READY };
    let condition = after.condition(main_kind(after))?;
    let is_same = |earlier: &Condition| earlier.kind == condition.kind && earlier.reason == condition.reason;
    let is_new = !before.condition(main_kind(before)).is_some_and(is_same);
    (is_new && !ROUTINE.contains(&condition.reason.as_str())).then_some(condition)
}
