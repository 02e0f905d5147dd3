{{/*
This prints "true" if the release has the wait Job. Unless the values say, it has whenever Helm itself talks to a
cluster: what applies the output of `helm template` waits in its own way, and could not tell the Job its image.
Only a cluster answers a lookup with a list, and Helm has to list Jobs anyway to wait for one.
*/}}
{{- define "bundle.waits" -}}
{{- $enabled := .Values.wait.enabled -}}
{{- if kindIs "bool" $enabled -}}
  {{- ternary "true" "" $enabled -}}
{{- else if lookup "batch/v1" "Job" .Release.Namespace "" -}}
  true
{{- end -}}
{{- end -}}

{{/* A Job's name has at most 63 characters and a bundle's can have more, so a long one ends in a hash. */}}
{{- define "bundle.waitName" -}}
{{- $name := include "bundle.name" . -}}
{{- if gt (len $name) 51 -}}
{{- $name = printf "%s-%s" (trunc 42 $name | trimSuffix ".") (sha256sum $name | trunc 8) -}}
{{- end -}}
{{- $name }}-bundle-wait
{{- end -}}

{{/*
The PodTemplate in which the operator's chart publishes its image, as JSON, or {}. A lookup that is forbidden would fail
the release, so the marker kind has to show first that everyone may read these two objects.
*/}}
{{- define "bundle.operatorTemplate" -}}
{{- $found := dict -}}
{{- if .Capabilities.APIVersions.Has "image.manifestbundle.dev/v1" -}}
  {{- $name := "bundle-operator-image" -}}
  {{- range (lookup "rbac.authorization.k8s.io/v1" "ClusterRoleBinding" "" $name).subjects -}}
    {{- if eq .kind "ServiceAccount" -}}
      {{- $found = lookup "v1" "PodTemplate" .namespace $name -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- toJson $found -}}
{{- end -}}

{{/* The image that `wait.image` names. What that leaves out is as in the image that this chart was released with. */}}
{{- define "bundle.namedImage" -}}
{{- $given := .Values.wait.image | default dict -}}
{{- $repository := $given.repository | default (index .Chart.Annotations "manifestbundle.dev/image-repository") -}}
{{- $tag := $given.tag | default (index .Chart.Annotations "manifestbundle.dev/image-tag") -}}
{{- list (printf "%s:%s" $repository $tag) $given.digest | compact | join "@" -}}
{{- end -}}

{{/* A duration such as 1h30m in whole seconds, up to a year. */}}
{{- define "bundle.seconds" -}}
{{- $seconds := 0.0 -}}
{{- range regexFindAll "[0-9.]+[a-z]+" . -1 -}}
  {{- $unit := get (dict "ms" 0.001 "s" 1 "m" 60 "h" 3600) (regexFind "[a-z]+" .) -}}
  {{- $seconds = addf $seconds (mulf (regexFind "[0-9.]+" .) $unit) -}}
{{- end -}}
{{- minf $seconds 31536000 | ceil | int64 -}}
{{- end -}}

{{/*
What the Job expects the stored spec to be, as JSON. To keep it small, a manifest that is text is given as its SHA-256.
If the others are more than a Secret can take, each is null, which stands for any manifest.
*/}}
{{- define "bundle.expectedSpec" -}}
{{- $spec := include "bundle.spec" (dict "root" . "waits" true) | fromJson -}}
{{- $whole := list -}}
{{- $short := list -}}
{{- range $spec.manifests -}}
  {{- if kindIs "string" . -}}
    {{- $whole = append $whole (sha256sum .) -}}
    {{- $short = append $short (sha256sum .) -}}
  {{- else -}}
    {{- $whole = append $whole . -}}
    {{- $short = append $short nil -}}
  {{- end -}}
{{- end -}}
{{- set $spec "manifests" (ternary $whole $short (lt (len (toJson $whole)) 524288)) | toJson -}}
{{- end -}}
