//! Makes sure that the bundle has the marker by which `kubectl delete --cascade=orphan` can be told afterwards.
//!
//! That flag only adds a finalizer, which the garbage collector removes within moments, so an operator that is down
//! never sees it. But the collector also removes the bundle from the `ownerReferences` of whatever it owns. The marker
//! is an empty Lease that the bundle owns for that purpose.

use crate::{
    api::Reason,
    engine::{context::Context, interface::Action, refetch::Refetch},
    protocol::failure::Failure,
    util::backoff::Backoff,
};

const UNTIL_CREATED: Backoff = Backoff::from_millis(250, 60_000);

/// Asks for the marker once in the life of an engine.
#[derive(Debug, Default)]
pub struct OrphanMarker(Refetch);

impl OrphanMarker {
    pub fn step(&mut self, context: &mut Context) {
        if self.0.start_if_due(context) {
            let may_exist = context.bundle.has_finalizer();
            context.start(Action::CreateMarker { uid: context.bundle.uid().into(), may_exist });
        }
    }

    pub fn finished(&mut self, result: Result<(), Failure>, context: &mut Context) {
        let poll = match result {
            Ok(()) => None,
            Err(failure) if failure.needs_a_person() => {
                let message = format!("--cascade=orphan will be honoured only while the operator runs: {failure}");
                context.inform(Reason::MarkerNotCreated, message);
                None
            }
            Err(_) => Some(UNTIL_CREATED),
        };
        self.0.finished(true, poll, context.now);
    }
}
