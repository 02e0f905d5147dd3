# Point image.repository at where you pushed the image.
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: bundle-operator
  namespace: flux-system
spec:
  releaseName: bundle-operator
  targetNamespace: bundle-system
  install: {createNamespace: true}
  interval: 1h
  chart:
    spec:
      chart: charts/bundle-operator
      reconcileStrategy: Revision
      sourceRef: {kind: GitRepository, name: manifest-bundle}
  values:
    image:
      repository: registry.example.com/bundle-operator
      tag: dev
