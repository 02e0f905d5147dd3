//! The Ready, Reconciling and Stalled conditions.

use super::{headline::Headline, view::View};
use crate::{
    api::{BundleState, Condition, READY, RECONCILING, Reason, STALLED},
    util::masking::Masked,
};

const MAX_MESSAGE_BYTES: usize = 1024;

pub fn conditions(view: &View, headline: &Headline) -> Vec<Condition> {
    let Headline { state, reason, message } = headline;
    let is_progressing = *state == BundleState::Progressing;
    let is_late = is_progressing && view.progress.is_late(view.context);
    let nothing = &Masked::default();
    // Only Ready explains itself when it is False.
    let flag = |kind, is_true| condition(view, kind, is_true, reason, if is_true { message } else { nothing });
    let stalled = if is_late {
        let deadline = view.context.mask(&view.context.bundle.spec().progress_deadline);
        let message = Masked::format("not Ready after {}: {}", &[&deadline, message]);
        condition(view, STALLED, true, &Reason::ProgressDeadlineExceeded.into(), &message)
    } else {
        flag(STALLED, *state == BundleState::Stalled)
    };
    let ready = condition(view, READY, *state == BundleState::Ready, reason, message);
    vec![ready, flag(RECONCILING, is_progressing && !is_late), stalled]
}

fn condition(view: &View, kind: &str, is_true: bool, reason: &Masked, message: &Masked) -> Condition {
    let status = if is_true { "True" } else { "False" };
    let last_transition_time = match view.writer.stored().condition(kind) {
        Some(earlier) if earlier.status == status => earlier.last_transition_time,
        _ => view.context.whole_second(),
    };
    Condition {
        kind: kind.into(),
        status: status.into(),
        reason: reason.clone(),
        message: message.one_line(MAX_MESSAGE_BYTES),
        observed_generation: view.context.bundle.generation(),
        last_transition_time,
    }
}
