# Generated from charts/bundle-operator by `make generate`. To change it, use a kustomize overlay.
# The CRD and the Namespace are left out, so that `kubectl delete -k` deletes no bundle. Apply them first:
#   kubectl apply -f crds/ -f deploy/namespace.yaml
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - operator.yaml
