//! One seed from start to end: perhaps a life cycle, then turbulence, calm, accidents that dead watches hide, and calm again.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use fastrand::Rng;
use jiff::Timestamp;
use parking_lot::Mutex;

use super::{
    cluster::{
        controllers,
        model::{Model, SharedModel, Storage},
    },
    invariants::{self, StaleReady},
    operator::{Process, Refusals},
    people::{accidents, admin, authors, life_cycle, writing},
    reach::Goal,
    scenario::{BUNDLES, Scenario},
};
use crate::api::{READY, Reason};

const TURBULENT_STEPS: usize = 700;
const MOST_CALM_STEPS: usize = 50_000;
/// Longer than any backoff, and than Ready may outlive its evidence.
const LONGEST_SETTLING: Duration = Duration::from_secs(900);
const STAGE: Duration = Duration::from_secs(15);
const LULL: Duration = Duration::from_secs(70);

/// The cluster and the operator of one seed, and the checks that go on throughout.
pub struct Run {
    rng: Rng,
    scenario: Scenario,
    model: SharedModel,
    process: Process,
    backup: Option<Storage>,
    stale_ready: StaleReady,
    /// How many writes the checks have seen.
    checked_writes: usize,
    /// Few crashes at random times come while a hook runs, so some are planned for a few moves after one has started.
    hook_runs: usize,
    crash_in: Option<usize>,
}

impl Run {
    pub fn new(seed: u64, is_traced: bool) -> Self {
        let mut rng = Rng::with_seed(seed);
        let scenario = Scenario::new(&mut rng);
        let model = Arc::new(Mutex::new(Model::new(scenario.clone(), rng.fork(), is_traced)));
        let process = Process::start(&model, Refusals::new());
        Self {
            rng,
            scenario,
            model,
            process,
            backup: None,
            stale_ready: StaleReady::default(),
            checked_writes: 0,
            hook_runs: 0,
            crash_in: None,
        }
    }

    /// Returns what the seed has reached.
    pub fn play(mut self) -> BTreeSet<Goal> {
        let mut steps = TURBULENT_STEPS;
        if self.scenario.has_life_cycle {
            self.life_cycle();
            steps /= 3;
        }
        for _ in 0..steps {
            self.turbulent_step();
        }
        self.calm_down();
        self.hidden_accidents();
        self.calm_down();
        self.process.allow_all_watches();
        let end = self.now() + LONGEST_SETTLING;
        self.run_until(end, |_| false);
        let model = self.model.lock();
        if let Some(what) = invariants::unconverged(&model) {
            panic!("invariant 4: {what} in the end\n{}", model.describe());
        }
        drop(model);
        assert!(self.process.next_wake().is_none(), "invariant 4: the operator never went quiet");
        self.model.lock().reached.take()
    }

    /// Each stage may be cut short by a crash, and then gets a while to settle.
    fn life_cycle(&mut self) {
        for stage in life_cycle::stages(self.rng.bool()) {
            life_cycle::enter(&mut self.model.lock(), stage);
            self.check(true);
            let steps = if self.scenario.is_about_a_refusal { 0 } else { self.rng.usize(..60) };
            for _ in 0..steps {
                self.turbulent_step();
            }
            self.run_until(self.now() + STAGE, |model| invariants::unconverged(model).is_none());
        }
    }

    /// Whoever waits for memory must really have no room. The admin then raises the limit, which takes a restart.
    fn raise_memory_limit(&mut self) {
        self.run_until(self.now() + LULL, |model| invariants::unconverged(model).is_none());
        let mut model = self.model.lock();
        for (name, bundle) in &model.storage.bundles {
            let waits = bundle.status.condition(READY).is_some_and(|it| it.reason == Reason::WaitingForMemory);
            assert!(
                !waits || !self.process.has_room_for(name),
                "{name} waits though there is room\n{}",
                model.describe()
            );
        }
        model.memory_budget = None;
        drop(model);
        self.restart();
    }

    fn turbulent_step(&mut self) {
        if self.one_in(self.scenario.crash_odds) {
            self.crash();
        }
        if self.one_in(60) {
            self.process.disturb_watches(3, &mut self.rng);
        }
        if self.one_in(200) {
            self.process.allow_all_watches();
        }
        if self.scenario.is_restored && self.one_in(150) {
            self.back_up_or_restore();
        }
        if self.one_in(25) {
            self.let_others_act();
        }
        if self.one_in(self.scenario.reaction_odds) {
            authors::react(&mut self.model.lock());
            self.check(true);
        }
        let moment = Duration::from_millis(self.rng.u64(..30));
        self.wait_until(self.now() + moment);
        if !self.advance() {
            let end = self.now() + Duration::from_millis(self.rng.u64(..3_000));
            self.wait_until(self.process.next_wake().map_or(end, |wake| wake.min(end)));
            if self.one_in(3) {
                self.let_others_act();
            }
        }
    }

    fn let_others_act(&mut self) {
        match self.rng.usize(..10) {
            0..=3 => authors::act(&mut self.model.lock()),
            4..=5 => accidents::happen(&mut self.model.lock()),
            _ => {
                controllers::run_one(&mut self.model.lock());
            }
        }
        self.check(true);
    }

    /// Others may go on acting before the operator is back.
    fn crash(&mut self) {
        self.model.lock().trace(|| "crash".into());
        self.restart();
        if self.one_in(3) {
            for _ in 0..self.rng.usize(..10) {
                self.let_others_act();
            }
        }
    }

    fn restart(&mut self) {
        self.process = Process::start(&self.model, self.process.refusals());
        let model = &mut *self.model.lock();
        model.last_outage = model.now;
    }

    fn back_up_or_restore(&mut self) {
        let Some(backup) = self.backup.take() else {
            self.backup = Some(self.model.lock().storage.clone());
            return;
        };
        let lost = self.model.lock().restore(backup);
        let known_version = |name: &str| self.process.known_version(name);
        invariants::excuse_unwritten_changes(&mut self.model.lock().storage, &lost, known_version);
        self.process.break_watches();
        self.check(true);
    }

    /// Watches on objects and sources may stay dead, and every bundle has to converge all the same.
    fn calm_down(&mut self) {
        admin::calm_down(&mut self.model.lock());
        self.check(true);
        self.process.allow_watch_on_bundles();
        if self.model.lock().memory_budget.is_some() {
            self.raise_memory_limit();
        }
        let end = self.now() + LONGEST_SETTLING;
        self.run_until(end, |model| invariants::unconverged(model).is_none());
        let model = self.model.lock();
        if let Some(what) = invariants::unconverged(&model) {
            panic!("invariant 4: {what}\n{}", model.describe());
        }
    }

    /// Every bundle is Ready at the start of this, and no request is lost, so nothing excuses a stale Ready.
    fn hidden_accidents(&mut self) {
        self.process.disturb_watches(1, &mut self.rng);
        let delay = Duration::from_secs(self.rng.u64(..2) * self.rng.u64(..120));
        self.run_until(self.now() + delay, |_| false);
        if self.backup.is_some() {
            self.back_up_or_restore();
        }
        for _ in 0..self.rng.usize(1..4) {
            match self.rng.usize(..6) {
                0 => authors::act(&mut self.model.lock()),
                1 => writing::break_content(&mut self.model.lock(), self.rng.choice(BUNDLES).unwrap()),
                _ => accidents::happen(&mut self.model.lock()),
            }
            self.check(true);
        }
        self.run_until(self.now() + LULL, |_| false);
    }

    /// Lets the operator, the controllers and the admin work. `is_done` is asked whenever they all wait.
    fn run_until(&mut self, end: Timestamp, is_done: impl Fn(&Model) -> bool) {
        for _ in 0..MOST_CALM_STEPS {
            if self.advance() {
                continue;
            }
            let mut model = self.model.lock();
            let has_acted = controllers::run_one(&mut model) || admin::help(&mut model);
            if !has_acted && (model.now >= end || is_done(&model)) {
                return;
            }
            drop(model);
            if has_acted {
                self.check(false);
            } else {
                let next_look = end.min(self.now() + admin::PATIENCE);
                self.wait_until(self.process.next_wake().map_or(next_look, |wake| wake.min(next_look)));
            }
        }
        panic!("invariant 4: the operator never stops working\n{}", self.model.lock().describe());
    }

    fn advance(&mut self) -> bool {
        let has_moved = self.process.advance(&mut self.rng);
        self.check(false);
        if let Some((name, id)) = self.process.take_new_removal()
            && self.model.lock().loses_requests
            && self.one_in(self.scenario.reaction_odds)
        {
            self.process.delay_removals();
            authors::bring_back(&mut self.model.lock(), &name, &id);
            self.check(true);
        }
        let hook_runs = self.model.lock().storage.past.hook_runs.len();
        if std::mem::replace(&mut self.hook_runs, hook_runs) < hook_runs && self.one_in(6) {
            self.crash_in = Some(self.rng.usize(..25));
        }
        self.crash_in = self.crash_in.and_then(|moves| moves.checked_sub(1));
        if self.crash_in == Some(0) {
            self.model.lock().trace(|| "crash".into());
            self.restart();
        }
        if self.process.has_noticed_a_restore() {
            self.model.lock().trace(|| "the operator starts afresh".into());
            self.restart();
        }
        has_moved
    }

    fn wait_until(&mut self, time: Timestamp) {
        let mut model = self.model.lock();
        model.now = model.now.max(time);
        self.stale_ready.check(&model);
    }

    /// Checks the cluster if it has been written to, or if `has_changed` in some other way.
    fn check(&mut self, has_changed: bool) {
        let model = &mut *self.model.lock();
        let writes = model.changes.len() + model.bundle_changes.len();
        if has_changed || writes != self.checked_writes {
            self.checked_writes = writes;
            model.storage.past.drop_ended_holds(&model.storage.bundles);
            model.storage.past.drift.update(&model.storage.bundles);
            invariants::note_spared_parents(model);
            invariants::note_skipped(model);
            invariants::note_replaced_adoptions(model);
            invariants::note_awaited(model);
            invariants::note_contested(model);
            invariants::note_running_workloads(model);
            invariants::check_inventories(model);
            invariants::check_runs(model);
            invariants::check_data(model);
            self.stale_ready.update(model);
        }
    }

    fn now(&self) -> Timestamp {
        self.model.lock().now
    }

    fn one_in(&mut self, odds: usize) -> bool {
        self.rng.usize(..odds) == 0
    }
}
