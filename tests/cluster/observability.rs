//! Health, metrics and logs.

use crate::support::*;

#[test]
fn health_metrics_and_json_logs_follow_what_the_operator_does() {
    let t = own_cluster!();
    let proxy = t.proxy();
    proxy.set_rule(|_, _| Some(Fault::Refuse(503)));
    let operator = t.start_operator_with(&[("KUBECONFIG", &proxy.kubeconfig), ("BUNDLE_OPERATOR_LOG_FORMAT", "json")]);
    let metric = |name: &str, labels: &[&str]| operator.metric(&format!("bundle_operator_{name}"), labels);
    let wait_metric = |name, labels: &[&str], value| {
        wait_until(&format!("{name}{labels:?} to be {value}"), || metric(name, labels).unwrap_or_default() == value);
    };

    // Cut off from the API server it is alive, but not ready.
    assert_eq!(eventually("an answer", || operator.get("/healthz")).0, 200);
    stays_true(seconds(2), "it is not ready", || operator.get("/readyz").unwrap().0 == 503);
    proxy.set_rule(|_, _| None);
    operator.wait_ready();

    let mut webhook = t.webhook();
    webhook.guard_config_maps("/validate");
    let bundle =
        t.bundle("app", &[&config_map("first", "colour: red"), &config_map("second", ""), &service_account("free")]);
    let webhook_label = t.render(r#"webhook="validate.$NS.example.com""#);
    wait_metric("webhook_waiting_objects", &[&webhook_label], 2.0);
    wait_metric("objects", &[r#"state="Ready""#], 1.0);
    assert_eq!(metric("bundle_ready", &[r#"bundle="app""#]), Some(0.0));

    webhook.up();
    wait_metric("bundle_ready", &[r#"bundle="app""#], 1.0);
    wait_metric("webhook_waiting_objects", &[], 0.0);
    t.object("ConfigMap first").patch("data: {colour: blue}");
    wait_metric("drift_repairs_total", &[], 1.0);
    for counted in ["passes_total", "pass_duration_seconds_count", "applies_total", "api_requests_total"] {
        assert!(metric(counted, &[]) > Some(0.0), "{counted}");
    }

    bundle.delete_and_wait();
    wait_until("the bundle's series to go", || metric("bundle_ready", &[]).is_none());
    wait_metric("objects", &[], 0.0);

    let log = operator.log();
    assert!(
        log.lines().all(|line| serde_json::from_str::<Value>(line).is_ok_and(|line| line["level"].is_string())),
        "{log}"
    );
    assert_names(&log, &["app"]);
}
