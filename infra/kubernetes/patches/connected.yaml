# The workers and the pages reach the same servers. The Secret `offermatch` is made by hand, so that none is in git.
- {op: add, path: /spec/template/spec/containers/0/envFrom, value: [{configMapRef: {name: offermatch}}]}
- op: add
  path: /spec/template/spec/containers/0/env
  value:
    - {name: PGPASSWORD, valueFrom: {secretKeyRef: {name: offermatch, key: postgres-password}}}
    - {name: OFFERMATCH_MILVUS_TOKEN, valueFrom: {secretKeyRef: {name: offermatch, key: milvus-token}}}
    - {name: OFFERMATCH_KAFKA_PASSWORD, valueFrom: {secretKeyRef: {name: offermatch, key: kafka-password, optional: true}}}
