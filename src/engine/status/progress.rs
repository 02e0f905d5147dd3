//! The clock behind `spec.progressDeadline`.

use jiff::Timestamp;

use crate::engine::context::Context;

/// Since when the bundle has been trying to become Ready.
#[derive(Debug)]
pub struct Progress {
    pub since: Option<Timestamp>,
}

impl Progress {
    pub fn is_late(&self, context: &Context) -> bool {
        self.since.is_some_and(|since| context.now >= since + context.bundle.progress_deadline())
    }

    pub fn reset(&mut self) {
        self.since = None;
    }

    /// Starts or stops the clock. A read alone does not start it, because it usually finds that all is well.
    pub fn step(&mut self, is_at_rest: bool, is_reading: bool, context: &mut Context) {
        if is_at_rest || (context.bundle.spec().suspend && !context.bundle.is_deleting()) {
            self.reset();
        } else if self.since.is_some() || !is_reading {
            // Status stores whole seconds. Rounding up never cuts the deadline short.
            let start = Timestamp::from_second(context.now.as_second() + 1).unwrap_or(context.now);
            let since = *self.since.get_or_insert(start);
            context.is_due_or_wake_at(since + context.bundle.progress_deadline());
        }
    }
}
