rule_files: [../../../charts/bundle-operator/files/alerts.yaml]
tests:
  - name: a failover is no alert, and five minutes with only a standby are
    interval: 1m
    input_series:
      - {series: 'bundle_operator_leader{pod="a"}', values: 1x9 stale}
      - {series: 'bundle_operator_leader{pod="b"}', values: 0x10 1x9 0x10}
    alert_rule_test:
      - {alertname: BundleOperatorHasNoLeader, eval_time: 18m}
      - alertname: BundleOperatorHasNoLeader
        eval_time: 28m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No replica of the bundle operator leads, so nothing is applied or repaired and statuses are stale.

  - name: each bundle raises one alert at most, across a change of leader
    interval: 1m
    input_series:
      - {series: 'bundle_operator_bundle_ready{bundle_namespace="shop", bundle="fine"}', values: 1x40}
      - {series: 'bundle_operator_bundle_stalled{bundle_namespace="shop", bundle="fine"}', values: 0x40}
      - {series: 'bundle_operator_bundle_ready{bundle_namespace="shop", bundle="broken"}', values: 0x40}
      - {series: 'bundle_operator_bundle_stalled{bundle_namespace="shop", bundle="broken"}', values: 1x40}
      - {series: 'bundle_operator_bundle_ready{bundle_namespace="shop", bundle="slow", pod="a"}', values: 0x19 stale}
      - {series: 'bundle_operator_bundle_ready{bundle_namespace="shop", bundle="slow", pod="b"}', values: _x20 0x20}
    alert_rule_test:
      - {alertname: BundleNotReady, eval_time: 25m}
      - alertname: BundleNotReady
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, bundle_namespace: shop, bundle: slow}
            exp_annotations:
              summary: Bundle shop/slow has not been Ready for 30 minutes.
              description: Run `kubectl bundle status -n shop slow`.
      - alertname: BundleStalled
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, bundle_namespace: shop, bundle: broken}
            exp_annotations:
              summary: Bundle shop/broken is stalled and needs a person.
              description: Run `kubectl bundle status -n shop broken`.

  - name: only a long webhook outage is an alert
    interval: 1m
    input_series:
      - {series: 'bundle_operator_webhook_waiting_objects{webhook="brief.example.com"}', values: 0x9 3x5}
      - {series: 'bundle_operator_webhook_waiting_objects{webhook="long.example.com"}', values: 3x15}
    alert_rule_test:
      - alertname: BundleWebhookUnavailable
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, webhook: long.example.com}
            exp_annotations: {summary: Webhook long.example.com has kept objects waiting for 10 minutes.}

  - name: a burst of drift is no alert, and a steady stream is
    interval: 1m
    input_series:
      - {series: bundle_operator_drift_repairs_total, values: 0 100x59 100+2x60}
    alert_rule_test:
      - {alertname: BundleDriftKeepsReturning, eval_time: 40m}
      - alertname: BundleDriftKeepsReturning
        eval_time: 110m
        exp_alerts:
          - exp_labels: {severity: info}
            exp_annotations: {summary: Something keeps changing objects that bundles manage.}
