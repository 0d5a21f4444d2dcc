# promtool test rules infra/prometheus/alerts.test.yaml
# Each case lists all that fires, so it also shows that the other alerts keep quiet.
rule_files: [alerts.yaml]
evaluation_interval: 1m

tests:
  - name: all is well, through a restart, a short wait, a blocked shop and a rolling upgrade
    interval: 1m
    input_series:
      - {series: 'up{job="offermatch", instance="a"}', values: 1x120}
      - {series: 'up{job="offermatch", instance="b"}', values: 1x60 0 1x60}
      - {series: 'offermatch_dependency_up{dependency="kafka"}', values: 1x120}
      - {series: 'offermatch_waiting{agent="settle"}', values: 0x10 1 1 0x110}
      - {series: 'offermatch_on_duty{duty="relay", instance="a"}', values: 1x59 0x60}
      - {series: 'offermatch_on_duty{duty="relay", instance="b"}', values: 0x60 1x60}
      - {series: 'offermatch_lag_messages', values: 20000x120}
      - {series: 'offermatch_open_transaction_seconds', values: 0x20 30 60 0x100}
      - {series: 'offermatch_last_loss_seconds{cause="expired"}', values: 0x120}
      - {series: 'offermatch_lock_wait_seconds_total', values: 0+12x120}
      - {series: 'offermatch_outbox_age_seconds', values: 4x120}
      - {series: 'offermatch_tail_entries', values: 2000x120}
      - {series: 'offermatch_messages_total{outcome="match"}', values: 0+3000x120}
      - {series: 'offermatch_messages_total{outcome="new"}', values: 0+2000x120}
      - {series: 'offermatch_messages_total{outcome="dead_letter"}', values: 0+1020x120}
      - {series: 'offermatch_dead_letters_total{cause="not_json"}', values: 0+20x120}
      - {series: 'offermatch_dead_letters_total{cause="blocked"}', values: 0+1000x120}
      - {series: 'offermatch_score_count', values: 0+4000x120}
      - {series: 'offermatch_precision{estimate="low"}', values: 0.93x120}
      - {series: 'offermatch_precision{estimate="high"}', values: 0.99x120}
      - {series: 'offermatch_model_info{instance="a", model="old", policy="careful"}', values: 1x70 stale}
      - {series: 'offermatch_model_info{instance="a", model="new", policy="careful"}', values: _x70 1x50}
      - {series: 'offermatch_model_info{instance="b", model="new", policy="careful"}', values: _x60 1x60}
      - {series: 'offermatch_review_queue_age_seconds', values: 0+60x120}
      - {series: 'offermatch_shop_share{shop="volt"}', values: 0.2x120}
      - {series: 'offermatch_shop_last_heard_seconds{shop="volt"}', values: -82800x59 3600x60}
      - {series: 'offermatch_shop_last_heard_seconds{shop="no longer large"}', values: -200000x10 stale}
      - {series: 'offermatch_shop_messages_total{shop="volt"}', values: 0+1000x120}
      - {series: 'offermatch_shop_outcomes_total{shop="volt", outcome="dead_letter"}', values: 0+20x120}
      - {series: 'offermatch_shop_outcomes_total{shop="volt", outcome="match"}', values: 0+500x120}
      - {series: 'offermatch_shop_price_outliers_total{shop="volt"}', values: 0+10x120}
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertstate="firing"}[2h])
        eval_time: 2h
        exp_samples: []

  - name: one worker of two is down
    interval: 1m
    input_series:
      - {series: 'up{job="offermatch", instance="a"}', values: 1x120}
      - {series: 'up{job="offermatch", instance="b"}', values: 0x5}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 3m
        exp_samples: [{labels: '{alertname="OffermatchWorkerDown", instance="b"}', value: 1}]

  - name: there is no worker
    interval: 1m
    input_series:
      - {series: 'up{job="other"}', values: 1x5}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 3m
        exp_samples: [{labels: '{alertname="OffermatchWorkerDown"}', value: 1}]

  - name: an outage names its server, and nothing else fires
    interval: 1m
    input_series:
      - {series: 'up{job="offermatch", instance="a"}', values: 1x120}
      - {series: 'offermatch_dependency_up{dependency="milvus"}', values: 0x9}
      - {series: 'offermatch_dependency_up{dependency="kafka"}', values: 1x9}
      - {series: 'offermatch_waiting{agent="index"}', values: 1x9}
      - {series: 'offermatch_on_duty{duty="index"}', values: 0x9}
    promql_expr_test:
      - expr: count by (alertname, dependency) (ALERTS{alertstate="firing"})
        eval_time: 9m
        exp_samples: [{labels: '{alertname="OffermatchServerDown", dependency="milvus"}', value: 1}]

  - name: an agent waits though all answer
    interval: 1m
    input_series:
      - {series: 'up{job="offermatch", instance="a"}', values: 1x120}
      - {series: 'offermatch_dependency_up{dependency="kafka"}', values: 1x9}
      - {series: 'offermatch_waiting{agent="settle"}', values: 1x9}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 9m
        exp_samples: [{labels: '{alertname="OffermatchWorkerWaits"}', value: 1}]

  - name: nobody relays
    interval: 1m
    input_series:
      - {series: 'up{job="offermatch", instance="a"}', values: 1x120}
      - {series: 'offermatch_on_duty{duty="relay"}', values: 0x9}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 9m
        exp_samples: [{labels: '{alertname="OffermatchDutyVacant"}', value: 1}]

  - name: a backlog stands still
    interval: 1m
    input_series:
      - {series: 'up{job="offermatch", instance="a"}', values: 1x120}
      - {series: 'offermatch_lag_messages', values: 5000x15}
      - {series: 'offermatch_messages_total', values: 7x15}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples: [{labels: '{alertname="OffermatchLagHigh"}', value: 1}]

  - name: a transaction stays open before a few messages
    interval: 1m
    input_series:
      - {series: 'up{job="offermatch", instance="a"}', values: 1x120}
      - {series: 'offermatch_lag_messages', values: 40x15}
      - {series: 'offermatch_messages_total', values: 7x15}
      - {series: 'offermatch_open_transaction_seconds', values: 0+60x15}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples: [{labels: '{alertname="OffermatchTransactionOpen"}', value: 1}]

  - name: messages have expired before the first scrape, and later a log is truncated
    interval: 1m
    input_series:
      - {series: 'up{job="offermatch", instance="a"}', values: 1x180}
      - {series: 'offermatch_last_loss_seconds{cause="expired"}', values: _x5 290x175}
      - {series: 'offermatch_last_loss_seconds{cause="truncated"}', values: _x5 0x84 5400x90}
    promql_expr_test:
      - expr: count by (alertname, cause) (ALERTS{alertstate="firing"})
        eval_time: 6m
        exp_samples: [{labels: '{alertname="OffermatchInputLost", cause="expired"}', value: 1}]
      - expr: count by (alertname, cause) (ALERTS{alertstate="firing"})
        eval_time: 95m
        exp_samples: [{labels: '{alertname="OffermatchInputLost", cause="truncated"}', value: 1}]
      - expr: ALERTS
        eval_time: 160m
        exp_samples: []

  - name: a failover loses commits, and the catalog is republished
    interval: 1m
    input_series:
      - {series: 'up{job="offermatch", instance="a"}', values: 1x30}
      - {series: 'offermatch_awaits_republishing', values: 0x4 1x9 0x15}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 6m
        exp_samples: [{labels: '{alertname="OffermatchCommitsLost"}', value: 1}]
      - expr: ALERTS
        eval_time: 20m
        exp_samples: []

  - name: workers queue for the lock
    interval: 1m
    input_series:
      - {series: 'up{job="offermatch", instance="a"}', values: 1x120}
      - {series: 'offermatch_lock_wait_seconds_total', values: 0+45x25}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples: [{labels: '{alertname="OffermatchLockContended"}', value: 1}]

  - name: the outbox ages
    interval: 1m
    input_series:
      - {series: 'up{job="offermatch", instance="a"}', values: 1x120}
      - {series: 'offermatch_outbox_age_seconds', values: 0+60x5}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples: [{labels: '{alertname="OffermatchOutboxStuck"}', value: 1}]

  - name: the tail grows
    interval: 1m
    input_series:
      - {series: 'up{job="offermatch", instance="a"}', values: 1x120}
      - {series: 'offermatch_tail_entries', values: 0+4000x4 20000x8}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples: [{labels: '{alertname="OffermatchIndexBehind"}', value: 1}]

  - name: a tenth is not JSON
    interval: 1m
    input_series:
      - {series: 'up{job="offermatch", instance="a"}', values: 1x120}
      - {series: 'offermatch_dead_letters_total{cause="not_json"}', values: 0+10x20}
      - {series: 'offermatch_messages_total', values: 0+100x20}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: '{alertname="OffermatchDeadLetters"}', value: 1}]

  - name: samples are wrong
    interval: 1m
    input_series:
      - {series: 'up{job="offermatch", instance="a"}', values: 1x120}
      - {series: 'offermatch_precision{estimate="high"}', values: 0.9x20}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: '{alertname="OffermatchPrecisionLow"}', value: 1}]

  - name: one language model is wrong, one was withdrawn, and one is down
    interval: 1m
    input_series:
      - {series: 'up{job="offermatch", instance="a"}', values: 1x120}
      - {series: 'offermatch_llm_precision{model="wrong", estimate="high"}', values: 0.9x40}
      - {series: 'offermatch_llm_precision{model="wrong", estimate="target"}', values: 0.95x40}
      - {series: 'offermatch_llm_verdicts{model="wrong"}', values: 10x40}
      - {series: 'offermatch_llm_precision{model="gone", estimate="high"}', values: 0.9x40}
      - {series: 'offermatch_llm_precision{model="gone", estimate="target"}', values: 0.95x40}
      - {series: 'offermatch_llm_verdicts{model="gone"}', values: 0x40}
      - {series: 'offermatch_llm_trusted{model="wrong"}', values: 0x40}
      - {series: 'offermatch_llm_trusted{model="gone"}', values: 0x40}
      - {series: 'offermatch_llm_failing{model="down"}', values: 1x40}
    promql_expr_test:
      - expr: count by (alertname, model) (ALERTS{alertstate="firing"})
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="OffermatchLanguageModelWrong", model="wrong"}', value: 1}
          - {labels: '{alertname="OffermatchLanguageModelDown", model="down"}', value: 1}

  - name: matches fall to a tenth
    interval: 1m
    input_series:
      - {series: 'up{job="offermatch", instance="a"}', values: 1x1700}
      - {series: 'offermatch_messages_total{outcome="match"}', values: 0+100x1530 153010+10x200}
      - {series: 'offermatch_messages_total{outcome="new"}', values: 0+100x1700}
      - {series: 'offermatch_score_count', values: 0+100x1700}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 27h30m
        exp_samples: [{labels: '{alertname="OffermatchMatchesFell"}', value: 1}]
      - expr: count_over_time(ALERTS[26h])
        eval_time: 25h30m
        exp_samples: []

  - name: an upgrade stops halfway
    interval: 1m
    input_series:
      - {series: 'up{job="offermatch", instance="a"}', values: 1x120}
      - {series: 'offermatch_model_info{model="old"}', values: 1x35}
      - {series: 'offermatch_model_info{model="new"}', values: 1x35}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 35m
        exp_samples: [{labels: '{alertname="OffermatchModelsMixed"}', value: 1}]

  - name: nobody reviews
    interval: 1m
    input_series:
      - {series: 'up{job="offermatch", instance="a"}', values: 1x120}
      - {series: 'offermatch_review_queue_age_seconds', values: 700000+60x65}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 65m
        exp_samples: [{labels: '{alertname="OffermatchReviewQueueOld"}', value: 1}]

  - name: half of a shop's messages are bad
    interval: 1m
    input_series:
      - {series: 'up{job="offermatch", instance="a"}', values: 1x120}
      - {series: 'offermatch_shop_messages_total{shop="volt"}', values: 0+100x20}
      - {series: 'offermatch_shop_outcomes_total{shop="volt", outcome="dead_letter"}', values: 0+50x20}
    promql_expr_test:
      - expr: count by (alertname, shop) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: '{alertname="OffermatchShopSendsGarbage", shop="volt"}', value: 1}]

  - name: a shop sends cents for euros
    interval: 1m
    input_series:
      - {series: 'up{job="offermatch", instance="a"}', values: 1x120}
      - {series: 'offermatch_shop_price_outliers_total{shop="volt"}', values: 0+90x20}
      - {series: 'offermatch_shop_outcomes_total{shop="volt", outcome="updated"}', values: 0+100x20}
    promql_expr_test:
      - expr: count by (alertname, shop) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: '{alertname="OffermatchShopPricesOff", shop="volt"}', value: 1}]

  - name: a shop stays silent through a worker's restart
    interval: 1m
    input_series:
      - {series: 'up{job="offermatch", instance="a"}', values: 1x120}
      - {series: 'offermatch_shop_share{shop="volt"}', values: 0.2x120}
      - {series: 'offermatch_shop_last_heard_seconds{shop="volt"}', values: -90000x10 stale}
    promql_expr_test:
      - expr: count by (alertname, shop) (ALERTS{alertstate="firing"})
        eval_time: 2h
        exp_samples: [{labels: '{alertname="OffermatchShopSilent", shop="volt"}', value: 1}]
