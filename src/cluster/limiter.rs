//! Shares a hard limit on concurrent work among namespaces and kinds of work.
//!
//! Work starts only while more room is free than half of what its namespace and its kind hold together. So work
//! that hangs leaves room for whatever is unlike it: one namespace, or one kind in all namespaces, gets at most two
//! thirds of the limit, and one kind in one namespace gets half.

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    sync::Arc,
};

use parking_lot::Mutex;
use tokio::sync::oneshot;

/// Whom a piece of work is for, and what it is about.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Flow {
    pub namespace: Box<str>,
    /// Such as a verb and a kind of object, or the hosts of a download.
    pub resource: Box<str>,
}

impl Flow {
    pub fn new(namespace: &str, resource: &str) -> Self {
        Self { namespace: namespace.into(), resource: resource.into() }
    }
}

/// A clone shares the same limit.
#[derive(Clone)]
pub struct FairLimiter(Arc<Mutex<Usage>>);

#[derive(Default)]
struct Usage {
    limit: usize,
    used: usize,
    by_namespace: HashMap<Box<str>, usize>,
    by_resource: HashMap<Box<str>, usize>,
    waiting: HashMap<Flow, VecDeque<Waiter>>,
    /// The flows that wait, by the arrival of their first waiter.
    line: BTreeMap<u64, Flow>,
    arrivals: u64,
}

struct Waiter {
    arrival: u64,
    weight: usize,
    admit: oneshot::Sender<Permit>,
}

/// The work counts until this is dropped.
pub struct Permit {
    limiter: FairLimiter,
    flow: Flow,
    weight: usize,
    is_aside: bool,
}

impl FairLimiter {
    pub fn new(limit: usize) -> Self {
        Self(Arc::new(Mutex::new(Usage { limit, ..Usage::default() })))
    }

    pub fn used(&self) -> usize {
        self.0.lock().used
    }

    /// The last work to be let in may pass the limit by its own weight, so that heavy work is never starved. No work
    /// counts for more than a quarter of the limit, so that it cannot shut out all the rest.
    pub async fn acquire(&self, flow: Flow, weight: usize) -> Permit {
        let admitted = {
            let mut usage = self.0.lock();
            let weight = weight.min(usage.limit.div_ceil(4));
            if usage.has_room_for(&flow) && !usage.waiting.contains_key(&flow) {
                usage.add(&flow, weight);
                return Permit { limiter: self.clone(), flow, weight, is_aside: false };
            }
            let (admit, admitted) = oneshot::channel();
            usage.arrivals += 1;
            let waiter = Waiter { arrival: usage.arrivals, weight, admit };
            if !usage.waiting.contains_key(&flow) {
                usage.line.insert(waiter.arrival, flow.clone());
            }
            usage.waiting.entry(flow).or_default().push_back(waiter);
            admitted
        };
        match admitted.await {
            Ok(permit) => permit,
            // A waiter is dropped only once nobody waits for it.
            Err(_) => std::future::pending().await,
        }
    }

    fn release(&self, flow: &Flow, of_its_share: usize, of_the_limit: usize) {
        let admitted: Vec<_> = {
            let mut usage = self.0.lock();
            usage.used -= of_the_limit;
            usage.remove(flow, of_its_share);
            std::iter::from_fn(|| usage.admit_next()).collect()
        };
        for (flow, Waiter { weight, admit, .. }) in admitted {
            // If the waiter has just given up, dropping its permit lets the next one in.
            let _ = admit.send(Permit { limiter: self.clone(), flow, weight, is_aside: false });
        }
    }
}

impl Permit {
    /// From now on the work takes no room from others, and adds only `weight` to its own share.
    pub fn step_aside(mut self, weight: usize) -> Self {
        let before = self.weight;
        self.weight = weight.min(before);
        self.is_aside = true;
        self.limiter.release(&self.flow, before - self.weight, before);
        self
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.limiter.release(&self.flow, self.weight, if self.is_aside { 0 } else { self.weight });
    }
}

impl Usage {
    fn share_of(&self, flow: &Flow) -> usize {
        self.by_namespace.get(&flow.namespace).unwrap_or(&0) + self.by_resource.get(&flow.resource).unwrap_or(&0)
    }

    fn has_room_for(&self, flow: &Flow) -> bool {
        self.limit.saturating_sub(self.used) > self.share_of(flow) / 2
    }

    fn add(&mut self, flow: &Flow, weight: usize) {
        self.used += weight;
        *self.by_namespace.entry(flow.namespace.clone()).or_default() += weight;
        *self.by_resource.entry(flow.resource.clone()).or_default() += weight;
    }

    fn remove(&mut self, flow: &Flow, weight: usize) {
        for (table, key) in [(&mut self.by_namespace, &flow.namespace), (&mut self.by_resource, &flow.resource)] {
            match table.get_mut(key) {
                Some(used) if *used > weight => *used -= weight,
                _ => _ = table.remove(key),
            }
        }
    }

    /// The flow with the least share goes first, and then the one that has waited longest.
    fn admit_next(&mut self) -> Option<(Flow, Waiter)> {
        loop {
            // With thousands of flows in line, one near the front has no share, and that ends the search.
            let idle = self.line.values().find(|flow| self.share_of(flow) == 0);
            let flow = idle.or_else(|| self.line.values().min_by_key(|flow| self.share_of(flow)))?.clone();
            if !self.has_room_for(&flow) {
                return None;
            }
            let queue = self.waiting.get_mut(&flow)?;
            let waiter = queue.pop_front()?;
            self.line.remove(&waiter.arrival);
            match queue.front() {
                Some(next) => _ = self.line.insert(next.arrival, flow.clone()),
                None => _ = self.waiting.remove(&flow),
            }
            if !waiter.admit.is_closed() {
                self.add(&flow, waiter.weight);
                return Some((flow, waiter));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    fn fill(limiter: &FairLimiter, flow_of: impl Fn(usize) -> Flow, weight: usize) -> Vec<Permit> {
        (0..1_000).filter_map(|number| limiter.acquire(flow_of(number), weight).now_or_never()).collect()
    }

    #[test]
    fn work_that_hangs_leaves_room_for_what_is_unlike_it() {
        type FlowOf = fn(usize) -> Flow;
        // What hangs; how much of it gets in; whether another resource, and another namespace, still get in.
        let rows: [(FlowOf, _, _); 4] = [
            (|_| Flow::new("shop", "pods"), 48, true),
            (|number| Flow::new("shop", &number.to_string()), 64, true),
            (|number| Flow::new(&number.to_string(), "pods"), 64, true),
            (|number| Flow::new(&number.to_string(), &number.to_string()), 96, false),
        ];
        for (flow_of, admitted, has_room) in rows {
            let limiter = FairLimiter::new(96);
            let hanging = fill(&limiter, flow_of, 1);
            let other = limiter.acquire(Flow::new("bank", "secrets"), 1).now_or_never();
            assert_eq!((hanging.len(), other.is_some()), (admitted, has_room));
        }
    }

    #[test]
    fn work_that_is_heavier_than_the_limit_gets_in_and_leaves_room() {
        let limiter = FairLimiter::new(100);
        let heavy = fill(&limiter, |_| Flow::new("shop", "pods"), 5_000);
        assert_eq!((heavy.len(), limiter.used()), (2, 50));
    }

    #[test]
    fn room_goes_to_the_least_share_and_is_not_lost_on_those_who_gave_up() {
        let limiter = FairLimiter::new(3);
        let acquire = |namespace| Box::pin(limiter.acquire(Flow::new(namespace, namespace), 1));
        let mut running: Vec<_> = ["a", "b", "c"].into_iter().filter_map(|it| acquire(it).now_or_never()).collect();
        let mut waiting = ["a", "gives-up", "d"].map(acquire);
        assert!(waiting.iter_mut().all(|waiter| waiter.now_or_never().is_none()));
        let [mut again, gives_up, mut newcomer] = waiting;
        drop(gives_up);

        running.pop();
        running.push((&mut newcomer).now_or_never().unwrap());
        assert!((&mut again).now_or_never().is_none());
        running.clear();
        assert!(again.now_or_never().is_some());
        assert_eq!(limiter.used(), 0);
    }
}
