//! The four guarantees hold on a real API server while things go wrong around the operator.
//!
//! `BUNDLE_FAULT_SEED` picks the edits and faults, and `BUNDLE_FAULT_STEPS` says how many. Timing is not seeded.

mod invariants;
mod workload;

use std::{env, thread::sleep, time::Duration};

use fastrand::Rng;
use workload::Workload;

use crate::support::*;

fn setting(name: &str, default: u64) -> u64 {
    let value = env::var(name).map_or(default, |value| value.parse().expect("a number"));
    eprintln!("{name}={value}");
    value
}

#[derive(Clone, Copy, Debug)]
enum Disturbance {
    Kill,
    RestartApiServer,
    FailRequests,
    HangRequests,
    DropConnections,
    ExpireWatches,
    StarveWatches,
    FlapWebhook,
    Calm,
}

/// A share of requests gets one of the faults. Only `StarveWatches` and `ExpireWatches` single out watches.
fn unreliable(mut rng: Rng, faults: &'static [Fault]) -> impl FnMut(&str, &str) -> Option<Fault> {
    move |_, _| rng.choice(faults).copied().filter(|_| rng.f32() < 0.3)
}

fn schedule(rng: &mut Rng, steps: u64) -> Vec<Disturbance> {
    use Disturbance::*;
    let mut schedule = Vec::new();
    // Whole rounds, so that even a short run has every kind.
    while (schedule.len() as u64) < steps {
        let mut round = [[Kill, FlapWebhook, FailRequests, Calm]; 4].concat();
        round.extend([[HangRequests, DropConnections, ExpireWatches, StarveWatches]; 2].concat());
        round.push(RestartApiServer);
        rng.shuffle(&mut round);
        schedule.extend(round);
    }
    schedule
}

#[test]
fn the_guarantees_hold_through_crashes_and_a_bad_network() {
    use Fault::*;
    let t = own_cluster!();
    let mut rng = Rng::with_seed(setting("BUNDLE_FAULT_SEED", 1));
    let (proxy, mut webhook) = (t.proxy(), t.webhook());
    let start = || t.start_operator_with(&[("KUBECONFIG", &proxy.kubeconfig)]);
    let mut operator = start();
    let mut workload = Workload::start(&t, &mut webhook, rng.fork());

    for disturbance in schedule(&mut rng, setting("BUNDLE_FAULT_STEPS", 50)) {
        eprintln!("{disturbance:?}");
        // Faults overlap, but if they never ended the operator would have nothing to claim and nothing to prune.
        if rng.bool() {
            proxy.set_rule(|_, _| None);
        }
        if rng.bool() {
            webhook.up();
        }
        workload.edit();
        // A random moment, most often while the operator is busy with that edit.
        sleep(Duration::from_millis(1 << rng.u32(..9)));
        match disturbance {
            Disturbance::Kill => {
                operator.kill();
                operator = start();
            }
            Disturbance::RestartApiServer => t.restart_api_server(),
            Disturbance::FailRequests => {
                proxy
                    .set_rule(unreliable(rng.fork(), &[Refuse(429), Refuse(500), Refuse(503), Refuse(504), LoseReply]));
            }
            Disturbance::HangRequests => proxy.set_rule(unreliable(rng.fork(), &[Hang, WithholdReply])),
            Disturbance::DropConnections => proxy.drop_connections(),
            Disturbance::ExpireWatches | Disturbance::StarveWatches => {
                let fault = if matches!(disturbance, Disturbance::ExpireWatches) { ExpireWatch } else { Refuse(500) };
                proxy.set_rule(move |_, path| path.contains("watch=").then_some(fault));
                proxy.drop_connections();
            }
            Disturbance::FlapWebhook => webhook.down(),
            Disturbance::Calm => {
                proxy.set_rule(|_, _| None);
                proxy.drop_connections();
                webhook.up();
                // Long enough, at times, for pruning to start.
                for _ in 0..rng.u32(..10) {
                    workload.report_widgets_ready();
                    sleep(Duration::from_millis(500));
                }
            }
        }
        workload.edit();
        sleep(Duration::from_millis(rng.u64(..800)));
        assert!(operator.exit_status().is_none(), "the operator exited");
        workload.check_history();
    }

    proxy.set_rule(|_, _| None);
    proxy.drop_connections();
    webhook.up();
    workload.check_that_it_converges_and_goes_quiet();
}

#[test]
fn the_guarantees_hold_when_a_busy_leader_is_paused_past_its_lease() {
    let t = own_cluster!();
    let mut rng = Rng::with_seed(setting("BUNDLE_FAULT_SEED", 1));
    let start = || t.start_operator_with(&[("BUNDLE_OPERATOR_LEADER_ELECT", "true")]);
    let mut leader = start();
    let mut webhook = t.webhook();
    let mut workload = Workload::start(&t, &mut webhook, rng.fork());

    for _ in 0..setting("BUNDLE_FAULT_STEPS", 50).div_ceil(25) {
        let standby = start();
        (0..5).for_each(|_| workload.edit());
        sleep(Duration::from_millis(1 << rng.u32(..9)));
        leader.signal("STOP");
        (0..5).for_each(|_| workload.edit());
        workload.check_that_it_converges_and_goes_quiet();

        leader.signal("CONT");
        assert!(!leader.wait_exit().success());
        leader = standby;
    }

    workload.check_that_it_converges_and_goes_quiet();
}

#[test]
fn a_request_that_is_never_answered_is_given_up_and_tried_again() {
    let t = own_cluster!();
    let proxy = t.proxy();
    let mut first = true;
    proxy.set_rule(move |method, path| {
        (method == "PATCH" && path.contains("/configmaps/stuck") && std::mem::take(&mut first)).then_some(Fault::Hang)
    });
    let _operator = t.start_operator_with(&[("KUBECONFIG", &proxy.kubeconfig)]);

    let bundle = t.bundle("app", &[&config_map("stuck", ""), &config_map("free", "")]);

    bundle.wait_entry("ConfigMap free", "Ready");
    assert!(!t.object("ConfigMap stuck").exists());
    bundle.wait_ready();
}
