//! A workload that works is not pruned for one that does not.

use crate::support::*;

#[test]
fn the_old_workload_and_what_leaves_with_it_stay_until_the_new_one_is_ready() {
    let t = own_cluster!();
    let operator = t.start_operator();
    let bundle = t.bundle("app", &[&deployment("old"), &config_map("route", "")]);
    t.report_pods_ready("app=old");
    bundle.wait_ready();
    let audit = t.audit();

    bundle.set_manifests(&[&deployment("new")]);
    bundle.wait_entry_naming("Deployment old", "Deleting/PruneHeld", &["Deployment $NS/new", "still serves"]);
    operator.kill();
    let _operator = t.start_operator();
    stays_true(PAST_THE_GRACE, "nothing is pruned", || audit.deletes().is_empty());

    t.report_pods_ready("app=new");
    bundle.wait_ready();
    assert_eq!(audit.deleted(), ["old", "route"]);
}

#[test]
fn one_that_serves_nothing_or_is_in_the_new_ones_way_goes_at_once() {
    let t = shared_cluster!();
    let port = "containers: [{name: main, image: app, ports: [{containerPort: 80, hostPort: 80}]}]";
    let volume = "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]";
    for (name, pod) in [("broken", ""), ("port", port), ("volume", volume)] {
        let workload = |name: &str| with(&deployment(name), &format!("spec: {{template: {{spec: {{{pod}}}}}}}"));
        let bundle = t.bundle(name, &[&workload(name)]);
        bundle.wait_entry(&format!("Deployment {name}"), "Progressing");
        if !pod.is_empty() {
            t.report_pods_ready(&format!("app={name}"));
            bundle.wait_ready();
        }
        bundle.set_manifests(&[&workload(&format!("{name}-new"))]);
    }

    for name in ["broken", "port", "volume"] {
        t.object(&format!("Deployment {name}")).wait_gone();
    }
}
