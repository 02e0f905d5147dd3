# Tells kustomize where a bundle names its sources.
nameReference:
  - kind: ConfigMap
    fieldSpecs:
      - {kind: ManifestBundle, path: spec/manifestsFrom/configMap/name}
  - kind: Secret
    fieldSpecs:
      - {kind: ManifestBundle, path: spec/manifestsFrom/secret/name}
