# Prometheus alert rules for Matchwright. Add this file to `rule_files`, and suit the thresholds to your game.
groups:
  - name: matchwright
    rules:
      - alert: MatchwrightPoolStalled
        # A pool that has never matched has no series of matches, so this is `unless`, and not `and`.
        expr: |
          (
            max by (pool) (matchwright_longest_wait_seconds) > 120
            or sum by (pool) (increase(matchwright_ended_tickets_total{state="expired"}[2m])) >= 10
          )
          unless sum by (pool) (increase(matchwright_matches_total[2m])) > 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "The pool {{ $labels.pool }} has waiting tickets, and makes no matches."
          description: Its page in the dashboard says what most of them lack.

      - alert: MatchwrightPoolLacksMatchmaker
        expr: max by (pool) (matchwright_pool_lacks_matchmaker) == 1
        for: 30s
        labels:
          severity: critical
        annotations:
          summary: "No matchmaker is running for the pool {{ $labels.pool }}."

      - alert: MatchwrightPoolPaused
        expr: sum by (pool) (matchwright_paused_queues) > 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "The pool {{ $labels.pool }} is at its maxUnassignedMatches."

      - alert: MatchwrightAllocatorFailing
        expr: max by (pool) (matchwright_allocator_failures_in_a_row) >= 5
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "The allocator of the pool {{ $labels.pool }} keeps failing."

      - alert: MatchwrightMatchesUndelivered
        expr: max(min_over_time(matchwright_undelivered_matches[5m])) > 100
        labels:
          severity: warning
        annotations:
          summary: Matches pile up, and get no game servers.

      - alert: MatchwrightStoreDown
        expr: matchwright_store_up == 0
        for: 30s
        labels:
          severity: critical
        annotations:
          summary: "The store of {{ $labels.instance }} is down or full."

      - alert: MatchwrightDirectorsDisagree
        # They do during a rollout, so keep `for` above the time that one takes.
        expr: max(matchwright_disagreeing_directors) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: A director's config.json differs from the pools that are in force.
          description: The directors' logs and GetStats name the director and the pools.

      - alert: MatchwrightHookFailing
        expr: |
          sum by (pool, hook) (rate(matchwright_hook_failures_total[5m])) > 0
          or sum by (pool, hook) (rate(matchwright_director_hook_failures_total[5m])) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The {{ $labels.hook }} hook of the pool {{ $labels.pool }} fails."

      - alert: MatchwrightCallsTurnedAway
        expr: sum(rate(matchwright_calls_total{code="RESOURCE_EXHAUSTED"}[5m])) > 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Calls are turned away, by a limit of the node, a pool or a player.

      - alert: MatchwrightLongWaits
        expr: histogram_quantile(0.9, sum by (pool, le) (rate(matchwright_ticket_wait_seconds_bucket[5m]))) > 120
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "A tenth of the pool {{ $labels.pool }}'s tickets wait over two minutes."
