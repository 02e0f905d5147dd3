//! Follows the objects that `waitFor` names, for as long as an object with new content needs them.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use jiff::Timestamp;

use crate::{
    api::{Reason, WaitFor},
    engine::{
        context::Context,
        interface::{Action, AwaitedState, BundleBlock, SourceVersion, Topic},
        refetch::Refetch,
    },
    plan::{Awaited, Node},
    util::{
        allowance::{Allowance, Rate},
        backoff::Backoff,
    },
};

/// The watch may fail, so the object is also read now and then.
const BESIDES_THE_WATCH: Backoff = Backoff::from_millis(10_000, 60_000);
const READS: Rate = Rate { burst: 5, interval: Duration::from_secs(1) };
/// The bundle may be about to grant itself the right to read the object.
const REFUSALS_UNTIL_STALLED: u32 = 5;

#[derive(Debug, Default)]
pub struct AwaitedObjects(BTreeMap<WaitFor, Check>);

#[derive(Debug, Default)]
struct Check {
    refetch: Refetch,
    state: Option<AwaitedState>,
    reads: Allowance,
    refusals: u32,
    is_needed: bool,
}

impl AwaitedObjects {
    /// Whether all that the object waits for is ready. It has to be asked in each step, or the answers are dropped.
    pub fn are_ready_for(&mut self, node: &Node, context: &mut Context) -> bool {
        let mut are_ready = true;
        for awaited in &node.options.awaited {
            if !self.0.contains_key(&awaited.given) {
                self.0.insert(awaited.given.clone(), Check::default());
            }
            are_ready &= self.0.get_mut(&awaited.given).is_some_and(|check| check.step(awaited, context));
        }
        are_ready
    }

    pub fn drop_unneeded(&mut self) {
        self.0.retain(|_, check| std::mem::take(&mut check.is_needed) || check.refetch.is_running());
    }

    /// The first object that is known to hold this one back.
    pub fn cause<'a>(&'a self, node: &'a Node) -> Option<(&'a Awaited, &'a BundleBlock)> {
        let block = |awaited: &Awaited| self.0.get(&awaited.given)?.state.as_ref()?.block.as_ref();
        node.options.awaited.iter().find_map(|awaited| Some((&**awaited, block(awaited)?)))
    }

    /// The spec has changed, and with it perhaps the namespace or the rights with which they are read.
    pub fn recheck(&mut self) {
        for check in self.0.values_mut() {
            check.refetch.invalidate();
            check.state = None;
        }
    }

    pub fn on_version(&mut self, (address, version): &SourceVersion) {
        for Check { state, refetch, .. } in self.0.values_mut() {
            let seen = state.as_ref().and_then(|state| state.seen.as_ref());
            if seen.is_some_and(|seen| seen.0 == *address && (seen.1 != *version || refetch.is_running())) {
                refetch.invalidate();
            }
        }
    }

    pub fn checked(&mut self, awaited: &Awaited, is_relevant: bool, mut state: AwaitedState, now: Timestamp) {
        let Some(check) = self.0.get_mut(&awaited.given) else { return };
        let refusal = state.block.as_mut().filter(|block| block.is_stalled);
        check.refusals = if refusal.is_some() { check.refusals.saturating_add(1) } else { 0 };
        if let Some(refusal) = refusal
            && check.refusals < REFUSALS_UNTIL_STALLED
        {
            refusal.reason = Reason::Retrying;
        }
        let polling = state.block.as_ref().map(|block| block.polling().unwrap_or(BESIDES_THE_WATCH));
        check.refetch.finished(is_relevant, polling, now);
        check.state = is_relevant.then_some(state);
    }
}

impl Check {
    fn step(&mut self, awaited: &Arc<Awaited>, context: &mut Context) -> bool {
        if !std::mem::replace(&mut self.is_needed, true) {
            let seen = self.state.as_ref().and_then(|state| state.seen.as_ref());
            context.listen_to(seen.map(|(address, _)| Topic::Source(address.clone())));
            if context.is_due_or_wake_at(self.reads.next_at()) && self.refetch.start_if_due(context) {
                self.reads.spend(READS, context.now);
                context
                    .start(Action::CheckAwaited { generation: context.bundle.generation(), awaited: awaited.clone() });
            }
        }
        // An object that changes all the time would never have a current answer.
        self.state.as_ref().is_some_and(|state| state.block.is_none())
    }
}
