# Point the URL at your copy of this repository.
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: manifest-bundle
  namespace: flux-system
spec:
  url: https://git.example.com/manifest-bundle.git
  ref: {branch: main}
  interval: 5m
