{{- /* Not in crds/, which Helm never upgrades. Deleting the CRD would delete every bundle, so every tool is told to keep it. */ -}}
{{- if .Values.crd.install }}
{{- $crd := .Files.Get "files/manifestbundles.yaml" | fromYaml }}
{{- $keep := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Prune=false,Delete=false" "kustomize.toolkit.fluxcd.io/prune" "disabled" }}
{{- $_ := set $crd.metadata "annotations" (merge $keep ($crd.metadata.annotations | default dict)) }}
{{- toYaml $crd }}
{{- end }}
