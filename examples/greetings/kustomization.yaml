# A bundle of plain files, for Flux, Argo CD or `kubectl apply -k`.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: bundle-system
resources:
  - bundle.yaml
configMapGenerator:
  - name: greetings
    files: [manifests.yaml]
    options:
      annotations:
        kustomize.toolkit.fluxcd.io/substitute: disabled
# The ConfigMap's name ends in a hash of its content. With that name in the bundle, an edit to the files is a new
# generation, so the Ready of the old content cannot be mistaken for the new one's.
configurations:
  - source-names.yaml
