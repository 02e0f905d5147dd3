# Generated from charts/bundle-operator by `make generate`. To change it, use a kustomize overlay.
apiVersion: v1
kind: Namespace
metadata:
  name: bundle-system
