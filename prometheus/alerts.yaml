# A counter's series begins at its first count, which `increase` does not see. So a series that is new counts too.
groups:
  - name: eddy
    rules:
      - alert: EddyRunsFailing
        expr: >-
          sum by (organisation, flow, status) (
            increase(eddy_runs_ended_total{root="true",status=~"failed|halted"}[15m]) > 0
            or (eddy_runs_ended_total{root="true",status=~"failed|halted"} unless eddy_runs_ended_total{root="true",status=~"failed|halted"} offset 15m)
          )
        labels: { severity: warning }
        annotations:
          summary: 'Runs of {{ $labels.flow }} have {{ $labels.status }} in the last 15 minutes.'
      - alert: EddyStepsUncompensated
        expr: >-
          sum by (organisation, flow) (
            increase(eddy_uncompensated_steps_total[15m]) > 0
            or (eddy_uncompensated_steps_total unless eddy_uncompensated_steps_total offset 15m)
          )
        labels: { severity: critical }
        annotations:
          summary: 'Runs of {{ $labels.flow }} have left steps in effect that were to be undone.'
      - alert: EddyTimersOverdue
        expr: max(eddy_runs_backlog{kind="overdue"}) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: 'Runs are not being woken for their timers.'
      - alert: EddyRunsQueued
        expr: max(eddy_runs_backlog{kind="queued"}) > 100
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: 'Over 100 runs have been queued at gates for half an hour.'
      - alert: EddyStepsWaitingForRoom
        expr: eddy_attempts_waiting_for_room > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.instance }} has been at a ceiling on calls for 15 minutes.'
      - alert: EddyWorkersGone
        expr: sum(eddy_workers) == 0 and max_over_time(sum(eddy_workers)[1h:1m]) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: 'No worker is connected any more.'
      - alert: EddyFaults
        expr: >-
          sum by (instance, kind) (
            increase(eddy_faults_total[15m]) > 0
            or (eddy_faults_total unless eddy_faults_total offset 15m)
          )
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.instance }} has met errors outside any call. Read its log.'
      - alert: EddyClusterLagging
        expr: eddy_lag_seconds > 15
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: 'The read models are behind, and new runs will soon be refused.'
