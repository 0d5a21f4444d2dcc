# Workers, the review pages and Triton. Kafka, Milvus and PostgreSQL are yours to run. See docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: offermatch
resources: [worker.yaml, serve.yaml, triton.yaml, network.yaml]

images:
  - {name: offermatch, newName: registry.example/offermatch, newTag: 0.1.0}
  - {name: offermatch-triton, newName: registry.example/offermatch-triton, newTag: 0.1.0}

configMapGenerator:
  - name: offermatch
    literals:
      - OFFERMATCH_KAFKA=kafka:9092
      - OFFERMATCH_TRITON=triton:8001
      - OFFERMATCH_MILVUS=http://milvus:19530
      - OFFERMATCH_CATALOG=postgresql://offermatch@postgres/offermatch

patches:
  - path: patches/confined.yaml
    target: {kind: Deployment}
  - path: patches/connected.yaml
    target: {kind: Deployment, name: worker|serve}
