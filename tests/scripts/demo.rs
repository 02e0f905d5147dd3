use std::process;

use crate::{script, succeeds};

#[test]
fn it_names_the_webhook_then_turns_ready_and_can_leave_the_cluster_up() {
    let name = format!("demo-{}", process::id());

    let shown = succeeds(script("demo").arg("--keep").env("BUNDLE_DEMO_CLUSTER", &name));
    let afterwards = script("cluster").args(["exec", &name, "kubectl", "delete", "mb/shop", "--timeout=2m"]).status();
    succeeds(script("cluster").args(["down", &name]));

    let (outage, recovery) = shown.split_once("Starting the webhook").unwrap();
    assert!(outage.contains("4/5") && outage.contains("defaults.demo.example.com"), "{shown}");
    assert!(recovery.contains("5/5") && recovery.contains("defaulted=true"), "{shown}");
    assert!(afterwards.unwrap().success(), "the operator was not left running");
}
