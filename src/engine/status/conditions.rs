//! The Ready, Reconciling and Stalled conditions.

use super::headline::Headline;
use crate::{
    api::{BundleState, Condition, READY, RECONCILING, Reason, STALLED},
    engine::state::Engine,
    util::masking::Masked,
};

const MAX_MESSAGE_BYTES: usize = 1024;

pub fn conditions(engine: &Engine, headline: &Headline) -> Vec<Condition> {
    let Headline { state, reason, message } = headline;
    let is_progressing = *state == BundleState::Progressing;
    let is_late = is_progressing && engine.progress.is_late(&engine.context);
    let nothing = &Masked::default();
    // Only Ready explains itself when it is False.
    let flag = |kind, is_true| condition(engine, kind, is_true, reason, if is_true { message } else { nothing });
    let stalled = if is_late {
        let deadline = engine.context.mask(&engine.context.bundle.spec().progress_deadline);
        let message = Masked::format("not Ready after {}: {}", &[&deadline, message]);
        condition(engine, STALLED, true, &Reason::ProgressDeadlineExceeded.into(), &message)
    } else {
        flag(STALLED, *state == BundleState::Stalled)
    };
    let ready = condition(engine, READY, *state == BundleState::Ready, reason, message);
    vec![ready, flag(RECONCILING, is_progressing && !is_late), stalled]
}

fn condition(engine: &Engine, kind: &str, is_true: bool, reason: &Masked, message: &Masked) -> Condition {
    let status = if is_true { "True" } else { "False" };
    let last_transition_time = match engine.writer.stored().condition(kind) {
        Some(earlier) if earlier.status == status => earlier.last_transition_time,
        _ => engine.context.whole_second(),
    };
    Condition {
        kind: kind.into(),
        status: status.into(),
        reason: reason.clone(),
        message: message.one_line(MAX_MESSAGE_BYTES),
        observed_generation: engine.context.bundle.generation(),
        last_transition_time,
    }
}
