# Each runbook_url starts at the repository's root: put the address of your copy before it.
groups:
  - name: offermatch-pipeline
    rules:
      - alert: OffermatchWorkerDown
        expr: up{job="offermatch"} == 0 or absent(up{job="offermatch"})
        for: 1m
        labels: {severity: page}
        annotations:
          summary: A worker cannot be scraped, or there is none
          runbook_url: docs/runbook.md#a-worker-is-down

      - alert: OffermatchServerDown
        expr: min by (dependency) (offermatch_dependency_up) == 0
        for: 30s
        labels: {severity: page}
        annotations:
          summary: Workers cannot reach {{ $labels.dependency }}
          runbook_url: docs/runbook.md#a-server-is-down

      - alert: OffermatchWorkerWaits
        expr: max by (agent) (offermatch_waiting) == 1 unless on () offermatch_dependency_up == 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: Every server answers, but the agent {{ $labels.agent }} is waiting
          runbook_url: docs/runbook.md#a-worker-waits

      - alert: OffermatchDutyVacant
        expr: sum by (duty) (offermatch_on_duty) == 0 unless on () offermatch_dependency_up == 0
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: No worker has the leader role {{ $labels.duty }}
          runbook_url: docs/runbook.md#a-worker-waits

      - alert: OffermatchLagHigh
        expr: >-
          sum(offermatch_lag_messages) > 1000
          and sum(offermatch_lag_messages) / sum(rate(offermatch_messages_total[5m])) > 600
        for: 10m
        labels: {severity: page}
        annotations:
          summary: The backlog will take over ten minutes
          runbook_url: docs/runbook.md#lag-is-high

      - alert: OffermatchTransactionOpen
        expr: max(offermatch_open_transaction_seconds) > 120
        for: 1m
        labels: {severity: page}
        annotations:
          summary: A producer's open transaction holds up a partition
          runbook_url: docs/runbook.md#a-transaction-stays-open

      # The time is the catalog's, so a loss that a worker finds before its first scrape fires too.
      - alert: OffermatchInputLost
        expr: time() - max by (cause) (offermatch_last_loss_seconds > 0) < 3600
        labels: {severity: page}
        annotations:
          summary: Kafka has lost input ({{ $labels.cause }})
          runbook_url: docs/runbook.md#input-was-lost

      - alert: OffermatchCommitsLost
        expr: max(offermatch_awaits_republishing) > 0
        labels: {severity: page}
        annotations:
          summary: Consumers hold a state that the catalog has lost
          runbook_url: docs/runbook.md#commits-were-lost

      - alert: OffermatchLockContended
        expr: avg(rate(offermatch_lock_wait_seconds_total[5m])) > 0.5
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: Workers spend half their time waiting for the catalog lock
          runbook_url: docs/runbook.md#lag-is-high

      - alert: OffermatchOutboxStuck
        expr: max(offermatch_outbox_age_seconds) > 120
        for: 1m
        labels: {severity: page}
        annotations:
          summary: Decisions do not reach Kafka
          runbook_url: docs/runbook.md#the-outbox-is-stuck

      - alert: OffermatchIndexBehind
        expr: max(offermatch_tail_entries) > 15000
        for: 5m
        labels: {severity: page}
        annotations:
          summary: The index is so far behind that matching will wait
          runbook_url: docs/runbook.md#the-index-is-behind

      - alert: OffermatchDeadLetters
        expr: >-
          sum by (cause) (rate(offermatch_dead_letters_total{cause!="blocked"}[10m]))
          / scalar(sum(rate(offermatch_messages_total[10m]))) > 0.02
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: Over 2% of messages are dead letters, as {{ $labels.cause }}
          runbook_url: docs/runbook.md#dead-letters-rise

  - name: offermatch-quality
    rules:
      - record: offermatch:matched:ratio1h
        expr: >-
          sum(rate(offermatch_messages_total{outcome="match"}[1h]))
          / sum(rate(offermatch_messages_total{outcome=~"match|new|review"}[1h]))

      - alert: OffermatchPrecisionLow
        expr: max(offermatch_precision{estimate="high"}) < 0.95
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: Measured precision is under 95%, even at the top of its interval
          runbook_url: docs/runbook.md#matches-are-wrong

      - alert: OffermatchMatchesFell
        expr: >-
          offermatch:matched:ratio1h < 0.5 * offermatch:matched:ratio1h offset 1d
          and sum(increase(offermatch_score_count[1h])) > 1000
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: Under half as many offers match as a day ago
          runbook_url: docs/runbook.md#matches-are-wrong

      - alert: OffermatchModelsMixed
        expr: count(count by (model, policy) (offermatch_model_info)) > 1
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: Workers run different models or policies
          runbook_url: docs/runbook.md#workers-run-different-models

      - alert: OffermatchReviewQueueOld
        expr: max(offermatch_review_queue_age_seconds) > 7 * 86400
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: A question has waited for over a week
          runbook_url: docs/runbook.md#the-review-queue-is-old

      - alert: OffermatchLanguageModelWrong
        expr: >-
          max by (model) (offermatch_llm_precision{estimate="high"})
          < max by (model) (offermatch_llm_precision{estimate="target"})
          and max by (model) (offermatch_llm_trusted) == 0
          and max by (model) (offermatch_llm_verdicts) > 0
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: People's checks put {{ $labels.model }} surely under its target, and its verdicts still stand
          runbook_url: docs/runbook.md#a-language-model-fails

      - alert: OffermatchLanguageModelDown
        expr: max by (model) (offermatch_llm_failing) == 1
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: The server of {{ $labels.model }} gives no answers
          runbook_url: docs/runbook.md#a-language-model-fails

  - name: offermatch-shops
    rules:
      - alert: OffermatchShopSendsGarbage
        expr: >-
          sum by (shop) (increase(offermatch_shop_outcomes_total{outcome="dead_letter"}[30m])) > 100
          and sum by (shop) (increase(offermatch_shop_outcomes_total{outcome="dead_letter"}[30m]))
          > 0.25 * sum by (shop) (increase(offermatch_shop_messages_total[30m]))
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: Over a quarter of the messages of {{ $labels.shop }} are dead letters
          runbook_url: docs/runbook.md#a-shop-sends-garbage

      - alert: OffermatchShopPricesOff
        expr: >-
          sum by (shop) (increase(offermatch_shop_price_outliers_total[30m])) > 100
          and sum by (shop) (increase(offermatch_shop_price_outliers_total[30m]))
          > 0.25 * sum by (shop) (increase(offermatch_shop_outcomes_total[30m]))
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: Over a quarter of the new prices of {{ $labels.shop }} are outliers
          runbook_url: docs/runbook.md#a-shop-sends-garbage

      # A worker forgets at a restart, so this looks back.
      - alert: OffermatchShopSilent
        expr: >-
          time() - max by (shop) (max_over_time(offermatch_shop_last_heard_seconds[7d])) > 26 * 3600
          and on (shop) offermatch_shop_share
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.shop }} has sent nothing valid for 26 hours"
          runbook_url: docs/runbook.md#a-shop-is-silent
