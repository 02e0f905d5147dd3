# The manifests, in any order. They are never templated. Give one of:
#   a list, whose items are objects, or strings of YAML or JSON documents;
#   a map of such items under any keys, so that several values files and --set-file can each add some;
#   one string of documents.
# With neither this nor manifestsFrom the release fails. Only an explicit [] prunes everything.
manifests:

# The rest of the bundle's spec: see `kubectl explain manifestbundle.spec`.
manifestsFrom: []
targetNamespace: ""
serviceAccountName: ""
dependsOn: []
overrides: []
prune: true
deletionPolicy: Delete
suspend: false
progressDeadline: 10m

# The bundle's own metadata. The name defaults to the release's.
name: ""
labels: {}
annotations: {}
