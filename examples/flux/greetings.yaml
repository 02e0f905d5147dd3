apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: greetings
  namespace: flux-system
spec:
  sourceRef: {kind: GitRepository, name: manifest-bundle}
  path: examples/greetings
  prune: true
  # Flux reads the bundle's conditions as they are: this is Ready when the bundle is, and fails when it is Stalled.
  wait: true
  # Longer than the bundle's progressDeadline, so that a failure comes with the bundle's own message.
  timeout: 11m
  interval: 1h
  # Covers the first moments, before the operator's release has created the ManifestBundle CRD.
  retryInterval: 30s
