//! How many requests the work takes. Times belong to the benchmark; counts are steady enough to assert.

use crate::support::*;

fn config_maps(prefix: &str, count: usize) -> Vec<String> {
    (0..count).map(|number| config_map(&format!("{prefix}-{number}"), "key: value")).collect()
}

#[test]
fn an_object_costs_one_request() {
    let cluster = shared_cluster!();
    let audit = cluster.audit();

    cluster.bundle("wide", &each(&config_maps("wide", 300))).wait_ready();

    let requests = audit.requests();
    assert_eq!(requests.iter().filter(|request| request.resource == "configmaps").count(), 300);
    assert!(requests.len() <= 350, "{} requests", requests.len());
}

#[test]
fn a_bundle_costs_three_writes_of_its_own_and_one_for_its_marker() {
    let cluster = shared_cluster!();
    let audit = cluster.audit();

    let names: Vec<_> = (0..20).map(|number| format!("small-{number}")).collect();
    for name in &names {
        cluster.bundle(name, &each(&config_maps(name, 4))).wait_ready();
    }

    // Ready can be read before its write is logged, and it does not wait for the marker.
    let markers = || audit.requests().iter().filter(|request| request.resource == "leases").count();
    wait_until("the markers", || markers() >= names.len());
    cluster.wait_quiet(seconds(2));

    let requests = audit.requests();
    let mut counts = Vec::new();
    for name in &names {
        let own: Vec<_> = requests.iter().filter(|request| request.name == *name).collect();
        let of_status = own.iter().filter(|it| it.resource == "manifestbundles/status" && it.is_write()).count();
        assert!(of_status >= 2 && own.len() == of_status + 1 && own.iter().all(|it| it.code == 200), "{own:#?}");
        counts.push(own.len());
    }
    // A bundle that a busy machine holds up for seconds also reports its progress, but that must be the exception.
    assert!(counts.iter().filter(|count| **count == 3).count() >= 15, "{counts:?}");
    assert_eq!(markers(), 20);
}

#[test]
fn fifty_objects_wait_out_a_webhook_in_under_a_hundred_requests() {
    let cluster = own_cluster!();
    let mut webhook = cluster.webhook();
    webhook.down();
    webhook.guard_config_maps("/validate");
    let _operator = cluster.start_operator();
    let audit = cluster.audit();

    let bundle = cluster.bundle("blocked", &each(&config_maps("blocked", 50)));
    let is_waiting = |entry: &&Entry| entry.reason == "WebhookUnavailable";
    bundle.wait_status("to wait with every object", |status| status.objects.iter().filter(is_waiting).count() == 50);

    stays_true(seconds(15), "one object probes for all", || audit.requests().len() < 100);
}
