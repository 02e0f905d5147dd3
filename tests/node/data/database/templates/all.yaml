{{- $login := lookup "v1" "Secret" .Release.Namespace "login" }}
apiVersion: v1
kind: Secret
metadata: {name: login}
data:
  format: {{ b64enc "json" }}
  password: {{ dig "data" "password" (randAlphaNum 16 | b64enc) $login }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: code}
data: {version: "{{ .Values.version | default 1 }}"}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: hooks
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
