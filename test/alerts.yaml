# promtool test rules test/alerts.yaml
rule_files: [../prometheus/alerts.yaml]
tests:
  - name: a first failure alerts, an old one does not, and a child's never does
    interval: 1m
    input_series:
      - series: eddy_runs_ended_total{organisation="default",flow="pay",status="failed",root="true"}
        values: _x10 1x30 2x10
      - series: eddy_runs_ended_total{organisation="default",flow="part",status="failed",root="false"}
        values: 1+1x50
    alert_rule_test:
      - { eval_time: 5m, alertname: EddyRunsFailing }
      - eval_time: 11m
        alertname: EddyRunsFailing
        exp_alerts: &failing
          - exp_labels: { severity: warning, organisation: default, flow: pay, status: failed }
            exp_annotations: { summary: Runs of pay have failed in the last 15 minutes. }
      - { eval_time: 35m, alertname: EddyRunsFailing }
      - { eval_time: 45m, alertname: EddyRunsFailing, exp_alerts: *failing }
  - name: workers are missed only where there were some
    interval: 1m
    input_series:
      - { series: eddy_workers, values: 0x20 2x5 0x10 }
    alert_rule_test:
      - { eval_time: 15m, alertname: EddyWorkersGone }
      - eval_time: 35m
        alertname: EddyWorkersGone
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: No worker is connected any more. }
