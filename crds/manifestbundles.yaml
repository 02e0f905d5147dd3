apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: manifestbundles.manifestbundle.dev
spec:
  group: manifestbundle.dev
  names:
    kind: ManifestBundle
    plural: manifestbundles
    shortNames:
    - mb
    singular: manifestbundle
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.ready
      name: Objects
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          A set of manifests that the operator applies in dependency order and keeps in
          place.
        properties:
          spec:
            description: The manifests, and how to apply them.
            properties:
              createNamespace:
                description: >-
                  Adds `targetNamespace` to the bundle, unless the manifests have it. Like any
                  Namespace, it is kept.
                type: boolean
              deletionPolicy:
                default: Delete
                description: "What happens to the objects when the bundle is deleted: `Delete`, or `Orphan` to leave them in the cluster."
                enum:
                - Delete
                - Orphan
                type: string
              dependsOn:
                description: Bundles that must be Ready before this one applies new content.
                items:
                  description: Another bundle.
                  properties:
                    name:
                      description: The bundle's name.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                    namespace:
                      description: The bundle's namespace. Defaults to this bundle's.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                  required:
                  - name
                  type: object
                type: array
              driftPolicy:
                description: >-
                  What happens when someone changes or deletes an object. `Repair`, the default,
                  puts it back. `Report` names the change in status and leaves it.
                enum:
                - Repair
                - Report
                type: string
              existing:
                description: >-
                  Patches for objects that are not the bundle's, such as those that the cluster
                  came with.
                items:
                  description: >-
                    A change to an object that is not the bundle's. It is undone when the item
                    leaves.
                  properties:
                    apiVersion:
                      description: The object's API version, such as `v1` or `apps/v1`.
                      maxLength: 317
                      minLength: 1
                      type: string
                    kind:
                      description: The object's kind. It cannot be Secret.
                      maxLength: 63
                      minLength: 1
                      type: string
                    name:
                      description: The object's name.
                      maxLength: 253
                      minLength: 1
                      type: string
                    namespace:
                      description: The object's namespace, if its kind has one. Defaults to `targetNamespace`.
                      maxLength: 253
                      minLength: 1
                      type: string
                    patch:
                      description: >-
                        A JSON merge patch, as an object or as YAML text. A list is replaced whole, and
                        null keeps a field absent.
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - apiVersion
                  - kind
                  - name
                  - patch
                  type: object
                maxItems: 200
                type: array
              hooks:
                description: "`Run`, the default, runs Helm and Argo CD hooks in their phases. With `Ignore` they are ordinary objects."
                enum:
                - Run
                - Ignore
                type: string
              images:
                description: >-
                  Other names, tags or digests for container images. Where several match an
                  image, later fields win.
                items:
                  description: A change to the images of one name, or to all whose names start alike.
                  properties:
                    digest:
                      description: >-
                        The digest to use instead of the image's tag and digest, such as
                        `sha256:9f2c...`.
                      maxLength: 255
                      minLength: 1
                      type: string
                    name:
                      description: The image's name, without a tag. It may end in `*`, as in `quay.io/*`.
                      maxLength: 255
                      minLength: 1
                      type: string
                    newName:
                      description: >-
                        The name to use instead. If `name` ends in `*`, so does this, and there it
                        stands for the same text.
                      maxLength: 255
                      minLength: 1
                      type: string
                    newTag:
                      description: The tag to use instead of the image's tag and digest.
                      maxLength: 128
                      minLength: 1
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 500
                type: array
              manifests:
                description: >-
                  Manifests, in any order. An item is an object, or a string of YAML or JSON
                  documents. Only an explicit empty list prunes everything.
                items:
                  description: A Kubernetes object, or a string of YAML or JSON documents.
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              manifestsFrom:
                description: "Where more manifests are: ConfigMaps and Secrets in the bundle's namespace, URLs and OCI artifacts."
                items:
                  description: A ConfigMap, a Secret, a URL or an OCI artifact that holds manifests.
                  properties:
                    configMap:
                      description: A ConfigMap in the bundle's namespace, whose keys are plain or gzip.
                      properties:
                        key:
                          description: The key to read. With none, every key is read, each as a file of its own.
                          maxLength: 253
                          minLength: 1
                          type: string
                        name:
                          description: The name of the ConfigMap or Secret.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                      required:
                      - name
                      type: object
                    credentials:
                      description: >-
                        A Secret in the bundle's namespace, for `url` or `oci`. It has
                        `.dockerconfigjson`, `username` and `password`, or `token`. It may have `ca.crt`, for a private
                        certificate authority.
                      properties:
                        name:
                          description: The name of the Secret.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                      required:
                      - name
                      type: object
                    oci:
                      description: >-
                        An artifact in an OCI registry, such as `flux push artifact` and `oras push`
                        make.
                      properties:
                        path:
                          description: The folder or file to read. With none, all of the artifact is read.
                          maxLength: 1024
                          type: string
                        plainHTTP:
                          description: The registry speaks HTTP, and not HTTPS.
                          type: boolean
                        ref:
                          description: >-
                            The artifact with its digest, as in
                            `registry.example.com/platform/certs@sha256:1b7e...`.
                          maxLength: 512
                          pattern: "@sha256:[0-9a-f]{64}$"
                          type: string
                      required:
                      - ref
                      type: object
                    path:
                      description: >-
                        The folder or file to read, if `url` is a tar or zip archive. With none, all of
                        it is read.
                      maxLength: 1024
                      type: string
                    secret:
                      description: A Secret in the bundle's namespace, whose keys are plain or gzip.
                      properties:
                        key:
                          description: The key to read. With none, every key is read, each as a file of its own.
                          maxLength: 253
                          minLength: 1
                          type: string
                        name:
                          description: The name of the ConfigMap or Secret.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                      required:
                      - name
                      type: object
                    sha256:
                      description: >-
                        The SHA-256, in hex, of the file at `url`, or of the key's stored bytes.
                        Nothing is applied unless it matches.
                      pattern: ^[0-9a-fA-F]{64}$
                      type: string
                    url:
                      description: A file or a tar archive, plain or gzip, at an HTTPS or HTTP address.
                      maxLength: 4096
                      pattern: ^https?://
                      type: string
                  type: object
                  x-kubernetes-validations:
                  - message: set exactly one of configMap, secret, url and oci
                    rule: "[has(self.configMap), has(self.secret), has(self.url), has(self.oci)].exists_one(it, it)"
                  - message: a url needs its sha256
                    rule: "!has(self.url) || has(self.sha256)"
                  - message: the digest of an artifact goes in oci.ref
                    rule: "!has(self.oci) || !has(self.sha256)"
                  - message: path is for a url; that of an artifact goes in oci.path
                    rule: "!has(self.path) || has(self.url)"
                  - message: credentials are for url and oci
                    rule: "!has(self.credentials) || has(self.url) || has(self.oci)"
                maxItems: 1000
                type: array
              overrides:
                description: >-
                  Options for chosen objects, so that a vendor's files need no edits. Later
                  scalars win and lists append.
                items:
                  description: Options for the objects that `target` matches.
                  properties:
                    dependsOn:
                      description: >-
                        Objects in this bundle that must be Ready first. Each item must match at least
                        one.
                      items:
                        description: >-
                          Matches objects in the bundle. Every field is optional, and `*` in it is a
                          wildcard.
                        properties:
                          group:
                            description: The API group. Omitted, it matches any; `""` is the core group.
                            type: string
                          kind:
                            description: The kind, such as `Deployment`.
                            type: string
                          name:
                            description: The name, such as `web-*`.
                            type: string
                          namespace:
                            description: The namespace that the object is applied to.
                            type: string
                        type: object
                      type: array
                    driftPolicy:
                      description: "`Repair` or `Report`, in place of the bundle's own `driftPolicy`."
                      enum:
                      - Repair
                      - Report
                      type: string
                    failedWhen:
                      description: >-
                        Checks, written as in `readyWhen`, of which any one makes the object Failed.
                        They win over `readyWhen`.
                      items:
                        type: string
                      type: array
                    ignoreFields:
                      description: >-
                        JSON pointers, with `*` for any item, to fields that are set at creation and
                        then left alone.
                      items:
                        pattern: ^/.+
                        type: string
                      type: array
                    keep:
                      description: >-
                        Never delete or recreate the object. Defaults to true for Namespaces,
                        CustomResourceDefinitions, PersistentVolumeClaims and their owners, PersistentVolumes,
                        Secrets with ignored data, and objects that existed before any bundle applied them.
                        False overrules a keep mark in a manifest only if `target` gives the object's
                        name in full.
                      type: boolean
                    patch:
                      description: >-
                        A change to the manifests. An object is merged into each, where null removes a
                        field, and lists merge as Kubernetes merges them. A list is a JSON Patch. A
                        string holds either, as YAML. It must match an object.
                      x-kubernetes-preserve-unknown-fields: true
                    readyWhen:
                      description: "Checks that must all hold for the object to be Ready, in place of the built-in check. The syntax is that of `kubectl wait --for`: `condition=Healthy`, `jsonpath={.status.phase}=Running` or `create`. A check may also be a CEL expression, as in `cel=status.brokers >= spec.size`, and may end in `; message=TEXT`."
                      items:
                        type: string
                      type: array
                    recreate:
                      description: Delete and create the object again when an immutable field changes.
                      type: boolean
                    restartOnChange:
                      description: >-
                        A Deployment, StatefulSet or DaemonSet gets new pods when the data of a
                        ConfigMap or Secret changes that is in this bundle, and that its pods refer to.
                      type: boolean
                    skip:
                      description: >-
                        The objects are listed as Skipped, and are left alone. One that leaves the
                        bundle while it is skipped is released.
                      type: boolean
                    target:
                      default: {}
                      description: The objects that these options apply to. An empty target matches all of them.
                      properties:
                        group:
                          description: The API group. Omitted, it matches any; `""` is the core group.
                          type: string
                        kind:
                          description: The kind, such as `Deployment`.
                          type: string
                        name:
                          description: The name, such as `web-*`.
                          type: string
                        namespace:
                          description: The namespace that the object is applied to.
                          type: string
                      type: object
                    waitFor:
                      description: >-
                        Objects anywhere in the cluster that must be ready before new content is
                        applied to these.
                      items:
                        description: An object anywhere in the cluster. It is read with the bundle's rights.
                        properties:
                          apiVersion:
                            description: The object's API version, such as `v1`.
                            maxLength: 320
                            pattern: ^([a-z0-9][-a-z0-9.]*/)?[a-z0-9]+$
                            type: string
                          kind:
                            description: The object's kind, such as `Secret`.
                            maxLength: 63
                            pattern: ^[-a-zA-Z0-9]+$
                            type: string
                          name:
                            description: The object's name.
                            maxLength: 253
                            pattern: ^[^/%.][^/%]*$
                            type: string
                          namespace:
                            description: >-
                              The object's namespace, if its kind has one. Defaults to the bundle's target
                              namespace.
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          readyWhen:
                            description: >-
                              Checks that must all hold, written as in an override's `readyWhen`. With none,
                              the built-in check decides.
                            items:
                              type: string
                            maxItems: 100
                            type: array
                        required:
                        - apiVersion
                        - kind
                        - name
                        type: object
                      type: array
                  type: object
                maxItems: 2000
                type: array
              preflight:
                description: >-
                  Whether an upgrade is dry-run first, and held whole if the API server finds one
                  of its changes invalid. The default is true.
                type: boolean
              progressDeadline:
                default: 10m
                description: >-
                  How long the bundle may take to become Ready before it is Stalled, from the
                  last change of content or loss of readiness. For example `90s`, `10m` or `1h30m`.
                  The operator keeps trying afterwards.
                maxLength: 32
                pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                type: string
              prune:
                default: true
                description: >-
                  Whether objects that leave the bundle are deleted. If false they are released,
                  and stay in the cluster.
                type: boolean
              pruneLimit:
                description: >-
                  An edit that would delete ten or more objects, and shrink the bundle by more
                  than this, prunes nothing until the `manifestbundle.dev/prune-at` annotation
                  changes. A count or a percentage. The default is `50%`, and `100%` turns it off.
                maximum: 1000000.0
                minimum: 0.0
                pattern: ^(100%|[0-9]{1,2}%|[0-9]{1,6})$
                x-kubernetes-int-or-string: true
              serviceAccountName:
                description: >-
                  The ServiceAccount, in the bundle's namespace, that the bundle reads and writes
                  as. With none, it acts as the operator in a trusted namespace, and as the
                  `default` ServiceAccount anywhere else.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              suspend:
                default: false
                description: Stops applying and pruning, but not deletion of the bundle.
                type: boolean
              targetNamespace:
                description: >-
                  The namespace for namespaced objects that name none. Defaults to the bundle's
                  own.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              values:
                description: >-
                  What `${NAME}` stands for in the manifests and in patches. Any name that is not
                  listed here stays as it is.
                items:
                  description: >-
                    What one `${NAME}` stands for. It has exactly one of `value`, `configMap`,
                    `secret` and `object`.
                  properties:
                    as:
                      description: "What the text becomes: its Base64 encoding, a Number or a Boolean."
                      enum:
                      - Base64
                      - Number
                      - Boolean
                      type: string
                    configMap:
                      description: A key of a ConfigMap, whose text is the value.
                      properties:
                        key:
                          description: The key to read.
                          maxLength: 253
                          minLength: 1
                          type: string
                        name:
                          description: The name of the ConfigMap.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                        namespace:
                          description: Its namespace, if that is not the bundle's. It is read with the bundle's rights.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    name:
                      description: The name, such as `CLUSTER_NAME`.
                      maxLength: 128
                      pattern: ^[a-zA-Z_][a-zA-Z0-9_]*$
                      type: string
                    object:
                      description: >-
                        A field of any object, which is followed as it changes. Only the objects that
                        use it wait for it.
                      properties:
                        apiVersion:
                          description: The object's API version, such as `v1` or `apps/v1`.
                          maxLength: 317
                          minLength: 1
                          type: string
                        kind:
                          description: The object's kind.
                          maxLength: 63
                          minLength: 1
                          type: string
                        name:
                          description: The object's name.
                          maxLength: 253
                          minLength: 1
                          type: string
                        namespace:
                          description: The object's namespace, if its kind has one. Defaults to `targetNamespace`.
                          maxLength: 253
                          minLength: 1
                          type: string
                        path:
                          description: The JSONPath of one field, such as `{.spec.clusterIP}`.
                          maxLength: 1024
                          minLength: 1
                          type: string
                      required:
                      - apiVersion
                      - kind
                      - name
                      - path
                      type: object
                    secret:
                      description: A key of a Secret, whose text is the value. It is masked in messages.
                      properties:
                        generate:
                          description: >-
                            Fills the key with random letters and digits if it is missing, once. The Secret
                            outlives the bundle.
                          properties:
                            length:
                              description: How many characters it gets. The default is 32.
                              format: uint16
                              maximum: 1024.0
                              minimum: 8.0
                              type: integer
                          type: object
                        key:
                          description: The key to read.
                          maxLength: 253
                          minLength: 1
                          type: string
                        name:
                          description: The name of the Secret.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                        namespace:
                          description: Its namespace, if that is not the bundle's. It is read with the bundle's rights.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    value:
                      description: The value, of any type. A field that is just `${NAME}` takes that type.
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - name
                  type: object
                maxItems: 200
                type: array
            type: object
          status:
            default: {}
            description: What the cluster holds of the bundle.
            properties:
              awaitsPreflight:
                description: >-
                  The content is an upgrade that has yet to pass its preflight, so none of it has
                  been applied.
                type: boolean
              conditions:
                description: Ready, Reconciling and Stalled, as kstatus defines them.
                items:
                  description: One aspect of the bundle's state.
                  properties:
                    lastTransitionTime:
                      description: When `status` last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, for people.
                      type: string
                    observedGeneration:
                      description: The generation that this condition describes.
                      format: int64
                      type: integer
                    reason:
                      description: The cause, in one CamelCase word.
                      type: string
                    status:
                      description: True or False.
                      type: string
                    type:
                      description: Ready, Reconciling or Stalled.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - observedGeneration
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              content:
                description: The content that is being applied, and which hooks run for it.
                properties:
                  appliedAs:
                    description: "Which hooks run. Install, Upgrade and Rollback: those for that event. Adoption: none, because the objects were running already. Restore: none, because the bundle came from a backup. Unchanged: none, because it only takes back an upgrade that never started. Plain: hooks are ordinary objects. Legacy: the same, and other tools' force marks do not count."
                    enum:
                    - Install
                    - Upgrade
                    - UpgradeAndPostInstall
                    - Adoption
                    - Restore
                    - Rollback
                    - Unchanged
                    - Plain
                    - Legacy
                    type: string
                  bundleUid:
                    description: >-
                      The UID of the bundle. Another one shows that this status has been restored
                      from a backup.
                    type: string
                  digest:
                    description: A hash of all the manifests.
                    type: string
                  emptyFiles:
                    description: >-
                      A hash of the name of each file or key that holds no object. Content with
                      another such file prunes nothing.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  generated:
                    description: >-
                      A hash of the place of each generated value that it uses. Such a value is not
                      generated again if it is lost.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  hasDeleteHooks:
                    description: Some of its hooks run when the bundle is deleted.
                    type: boolean
                  hasOwnSalts:
                    description: >-
                      The bundle's salts are in a Secret, if it needs any. Otherwise they are the
                      UIDs of its sources.
                    type: boolean
                  hasSteps:
                    description: >-
                      Each object's entry has its `step`. Otherwise only the order of the entries
                      tells which go first.
                    type: boolean
                  installHooks:
                    additionalProperties:
                      type: string
                    description: >-
                      The hooks that are only for an install, and are due. Hashes of each map to the
                      stamp of its run.
                    type: object
                  isFetched:
                    description: >-
                      Some of it came from a URL or a registry, so the operator keeps copies in
                      Secrets.
                    type: boolean
                  isPending:
                    description: >-
                      Only version 0.2.0 wrote this, for an install that had not got past its first
                      hooks.
                    type: boolean
                  number:
                    description: Counts the bundle's contents, from 1.
                    format: int64
                    type: integer
                  owesPostInstall:
                    description: >-
                      Only content from version 0.2.0 has this, if a post-install hook had yet to
                      succeed.
                    type: boolean
                  patchKey:
                    description: >-
                      Random text that seals the records of its patches, so that those who can write
                      the objects cannot forge them.
                    type: string
                  releases:
                    additionalProperties:
                      enum:
                      - Install
                      - Upgrade
                      - UpgradeAndPostInstall
                      - Adoption
                      - Restore
                      - Rollback
                      - Unchanged
                      - Plain
                      - Legacy
                      type: string
                    description: >-
                      The same as `appliedAs` for each release that has hooks of its own, by a hash
                      of its label.
                    type: object
                  replaces:
                    description: >-
                      The digest of the content that the cluster had before this one, if the bundle
                      had been Ready with that.
                    type: string
                  salt:
                    description: >-
                      Random text that goes into the hashes on hooks and workloads, so that those
                      tell nothing of a Secret.
                    type: string
                required:
                - appliedAs
                - digest
                - number
                type: object
              deleteHooks:
                description: "While the bundle is being deleted: how far its delete hooks have got."
                enum:
                - NotStarted
                - PreDelete
                - Between
                - PostDelete
                - Done
                type: string
              history:
                description: The last five contents, the oldest first.
                items:
                  description: "One state that the bundle has had: a content, with its settings."
                  properties:
                    digest:
                      description: A hash of all the manifests. It is absent if they were invalid.
                      type: string
                    generation:
                      description: The generation of the spec at which the operator first saw this content.
                      format: int64
                      type: integer
                    inputs:
                      description: >-
                        Hashes of the values and sources that can change without the spec, as they were
                        when it was last Ready.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    manager:
                      description: >-
                        The field manager that had last changed the spec. It is absent if only a source
                        or a value changed.
                      type: string
                    outcome:
                      description: >-
                        Ready if the bundle has ever been Ready with it. Otherwise Progressing, Stalled
                        or Invalid, or Superseded if the next content came while it was Progressing.
                      enum:
                      - Progressing
                      - Ready
                      - Stalled
                      - Invalid
                      - Superseded
                      type: string
                    readyAt:
                      description: When the bundle was first Ready with it.
                      format: date-time
                      type: string
                    readyGeneration:
                      description: >-
                        The generation at that time. It is a later one if the bundle was resumed in
                        between.
                      format: int64
                      type: integer
                    specDigest:
                      description: >-
                        A hash of the spec, without `suspend`, `prune`, `pruneLimit`, `preflight` and
                        `deletionPolicy`.
                      type: string
                    startedAt:
                      description: When the operator first saw this content.
                      format: date-time
                      type: string
                  required:
                  - generation
                  - outcome
                  - startedAt
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              lastHandledPruneAt:
                description: >-
                  The last value of the `manifestbundle.dev/prune-at` annotation that was acted
                  on.
                type: string
              lastHandledReconcileAt:
                description: >-
                  The last value of the `manifestbundle.dev/reconcile-at` annotation that was
                  acted on.
                type: string
              objects:
                description: >-
                  Every object, in apply order. This is also the inventory that pruning and
                  deletion work from.
                items:
                  description: One object of the bundle.
                  properties:
                    adopted:
                      description: The object existed before any bundle applied it.
                      type: boolean
                    apiVersion:
                      description: The API version that the object is applied at.
                      type: string
                    awaitsRestore:
                      description: >-
                        The bundle came from a backup, and this object has yet to be restored with its
                        data. A reconcile creates it.
                      type: boolean
                    digest:
                      description: Identifies the content that was accepted. Never set for a Secret.
                      type: string
                    existing:
                      description: >-
                        The object is not the bundle's, which only patches it. When it leaves, the
                        patch is undone.
                      type: boolean
                    goesFirst:
                      description: It is a hook that goes before the other objects, and has yet to get through.
                      type: boolean
                    hadCA:
                      description: Its webhooks have had a CA, so it is not Ready without one.
                      type: boolean
                    hasNoRights:
                      description: >-
                        It is a workload to which the bundle gives no rights, so it need not wait for
                        the finalizers of lower steps.
                      type: boolean
                    holds:
                      description: >-
                        Objects that have to stay, and that are in this one, name it as their owner or
                        refer to it. It is not deleted while one of them exists, and not recreated while
                        one still depends on it.
                      items:
                        description: An object that has to stay.
                        properties:
                          apiVersion:
                            description: The object's API version.
                            type: string
                          kind:
                            description: The object's kind.
                            type: string
                          name:
                            description: The object's name.
                            type: string
                          namespace:
                            description: The object's namespace; absent if it is cluster-scoped.
                            type: string
                        required:
                        - apiVersion
                        - kind
                        - name
                        type: object
                      type: array
                    isNew:
                      description: >-
                        It is a workload that has never been Ready, so no workload that works is pruned
                        yet.
                      type: boolean
                    isOverLimit:
                      description: It left the bundle in an edit that exceeds `pruneLimit`.
                      type: boolean
                    isUpdating:
                      description: It is a workload whose manifest has changed, and that has not been Ready since.
                      type: boolean
                    keep:
                      description: "True: the object is released rather than deleted when it leaves. False: an override lets it be deleted even if it owns volume claims."
                      type: boolean
                    kind:
                      description: The object's kind.
                      type: string
                    message:
                      description: Why the object is in this state, for people.
                      type: string
                    name:
                      description: The object's name.
                      type: string
                    namespace:
                      description: The object's namespace; absent if it is cluster-scoped.
                      type: string
                    outcome:
                      description: "How a Job or hook with this content ended: Complete or Failed. It outlives the object."
                      enum:
                      - Complete
                      - Failed
                      type: string
                    reason:
                      description: >-
                        Why the object is in this state, in one CamelCase word. On a Ready object,
                        `Unchecked` means that no rule could judge its status.
                      type: string
                    refused:
                      description: >-
                        Identifies a manifest that was found invalid after its content had started.
                        That holds no later upgrade.
                      type: string
                    secondTry:
                      description: >-
                        Owed if this hook has failed too early to count, and runs once more. Spent if
                        its next failure is final.
                      enum:
                      - Owed
                      - Spent
                      type: string
                    state:
                      description: "Pending: this content is not applied yet. Progressing: applied, not ready. Ready: applied and ready. Failed: needs a person. Skipped: left alone, or a hook that does not run now. Deleting: left the bundle, not yet gone."
                      enum:
                      - Pending
                      - Progressing
                      - Ready
                      - Failed
                      - Skipped
                      - Deleting
                      type: string
                    step:
                      description: >-
                        Objects with a higher step are deleted first. It counts the waves, dependencies
                        and references that lead to this one.
                      format: uint32
                      minimum: 0.0
                      type: integer
                    uid:
                      description: The UID of the object that the API server accepted.
                      type: string
                    waitingFor:
                      description: >-
                        The object, bundle or webhook that this one waits behind, such as `Deployment
                        shop/web`.
                      type: string
                    warning:
                      description: What the API server or the operator warned of when the object was last applied.
                      type: string
                  required:
                  - apiVersion
                  - kind
                  - name
                  - state
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              observedGeneration:
                default: -1
                description: >-
                  The generation that this status describes; -1 until the operator has seen the
                  bundle.
                format: int64
                type: integer
              observedRevision:
                description: >-
                  Identifies the generation, and the bytes in the sources and values, that this
                  status describes.
                type: string
              progressingSince:
                description: When the progress deadline started to run. Absent while the bundle is Ready.
                format: date-time
                type: string
              ready:
                description: >-
                  How many of the objects are Ready, such as `41/49`. Those that are Skipped or
                  Deleting do not count.
                type: string
              stayingReleases:
                description: "Meanwhile: the releases whose delete hooks do not run, named as in `content.releases`. The whole bundle is \"\"."
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              warnings:
                description: >-
                  Things that do not stop the bundle from being Ready, but that are probably not
                  meant. At most 16 are listed.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        title: ManifestBundle
        type: object
    served: true
    storage: true
    subresources:
      status: {}
