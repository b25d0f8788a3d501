# Workers for a Kafka and a Redis that you already run. See docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - service.yaml
  - disruption-budget.yaml
images:
  - name: stream-reduct
    newName: stream-reduct # the name under which you pushed it
    newTag: 0.3.0
