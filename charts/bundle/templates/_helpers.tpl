{{- define "bundle.name" -}}
{{- .Values.name | default .Release.Name -}}
{{- end -}}

{{/* The bundle that is being upgraded, as JSON, or {}. */}}
{{- define "bundle.live" -}}
{{- $live := dict -}}
{{- if .Release.IsUpgrade -}}
  {{- $live = lookup "manifestbundle.dev/v1alpha1" "ManifestBundle" .Release.Namespace (include "bundle.name" .) -}}
{{- end -}}
{{- toJson $live -}}
{{- end -}}

{{/* This annotation tells the next upgrade that the release's manifest has no `suspend` field. */}}
{{- define "bundle.omitsSuspendAnnotation" -}}
manifestbundle.dev/chart-omits-suspend
{{- end -}}

{{/*
This prints "true" if leaving `suspend` out would resume a suspended bundle. A client-side upgrade, as in Helm 3, sends
only what differs between two manifests, and version 0.1.0 of this chart always wrote `suspend: false`. So that line has
to stay in the manifest until an upgrade finds the bundle running.
*/}}
{{- define "bundle.omittingSuspendResumes" -}}
{{- $live := include "bundle.live" . | fromJson -}}
{{- $wasOmitted := dig "metadata" "annotations" (include "bundle.omitsSuspendAnnotation" .) "" $live -}}
{{- $isServerSide := false -}}
{{- range dig "metadata" "managedFields" list $live -}}
  {{- $isServerSide = or $isServerSide (and (eq .operation "Apply") (contains "helm" .manager)) -}}
{{- end -}}
{{- if and (dig "spec" "suspend" false $live) (not $wasOmitted) (not $isServerSide) -}}
  true
{{- end -}}
{{- end -}}
