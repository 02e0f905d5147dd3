apiVersion: manifestbundle.dev/v1alpha1
kind: ManifestBundle
metadata:
  name: greetings
spec:
  manifestsFrom:
    - configMap: {name: greetings}
