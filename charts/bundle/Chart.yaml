apiVersion: v2
name: bundle
description: Wraps the manifests in its values in one ManifestBundle, which the bundle operator applies
type: application
version: 0.3.0
keywords: [raw, manifests, terraform]
annotations:
  # The wait Job's image if the operator's cannot be found.
  manifestbundle.dev/image-repository: localhost/bundle-operator
  manifestbundle.dev/image-tag: dev
