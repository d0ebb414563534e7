# An overlay to copy: a model from the volume claim mcdrop-models, reloaded when it changes, and API keys
# from the entry "keys" of the Secret mcdrop-keys.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base]
patches:
  - path: deployment.yaml
