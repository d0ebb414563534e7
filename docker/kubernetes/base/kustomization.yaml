# The embedded model, behind a Service named mcdrop:  kubectl apply -k docker/kubernetes/base
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [deployment.yaml, service.yaml, autoscaler.yaml, disruption-budget.yaml]
labels:
  - pairs:
      app.kubernetes.io/name: mcdrop
    includeSelectors: true
images:
  - name: mcdrop # add newName, to say where you pushed it
    newTag: 0.2.0
