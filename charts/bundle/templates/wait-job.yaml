{{- if include "bundle.waits" . }}
{{- $wait := .Values.wait }}
{{- $operator := include "bundle.operatorTemplate" . | fromJson }}
{{- $operatorPod := dig "template" "spec" dict $operator }}
{{- $operatorContainer := $operatorPod.containers | default (list dict) | first }}

{{- $image := include "bundle.namedImage" . }}
{{- $given := $wait.image | default dict }}
{{- $pullPolicy := $given.pullPolicy }}
{{- $pullSecrets := $wait.imagePullSecrets }}
{{- if and $operator (not (or $given.repository $given.tag $given.digest)) }}
  {{- $image = $operatorContainer.image }}
  {{- $pullPolicy = $pullPolicy | default $operatorContainer.imagePullPolicy }}
  {{- $pullSecrets = $pullSecrets | default $operatorPod.imagePullSecrets }}
{{- end }}

{{- /* In the operator's own namespace, the Job may run where the operator does, which can be the only place there is. */}}
{{- $isBesideOperator := eq (dig "metadata" "namespace" "" $operator) .Release.Namespace }}
{{- $like := ternary $operatorPod dict $isBesideOperator }}
{{- $hostNetwork := ternary $wait.hostNetwork $like.hostNetwork (kindIs "bool" $wait.hostNetwork) }}
{{- $env := $wait.extraEnv | default (ternary $operatorContainer.env list $isBesideOperator) }}
{{- $nodeSelector := merge dict ($wait.nodeSelector | default dict) ($like.nodeSelector | default dict) }}
{{- $tolerations := $wait.tolerations | default $like.tolerations | default list }}
{{- if $hostNetwork }}
  {{- /* With no effect named, each of these tolerates every taint with that key on a node that has no CNI. */}}
  {{- range list "node.kubernetes.io/not-ready" "node.kubernetes.io/network-unavailable" }}
    {{- $tolerations = append $tolerations (dict "key" . "operator" "Exists") }}
  {{- end }}
{{- end -}}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "bundle.waitName" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  annotations:
    helm.sh/hook: post-install,post-upgrade,post-rollback
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
spec:
  {{- /* A failed Job stays for its log. Uninstalling removes no hook, so it has to expire by itself. */}}
  ttlSecondsAfterFinished: 86400
  {{- /* A pod that cannot start never times out, so the Job ends two minutes after a running one would have. */}}
  {{- $timeout := include "bundle.seconds" (.Values.progressDeadline | default "10m") | add 60 }}
  {{- with $wait.timeout }}
    {{- $timeout = include "bundle.seconds" . | int64 }}
  {{- end }}
  {{- if $timeout }}
  activeDeadlineSeconds: {{ add $timeout 120 }}
  {{- end }}
  {{- /* The first failure is final, but an evicted pod says nothing about the bundle and is replaced. */}}
  backoffLimit: 0
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget, status: "True"}]
  template:
    metadata:
      labels:
        {{- merge (dict "app.kubernetes.io/name" "bundle-wait" "app.kubernetes.io/instance" .Release.Name) ($wait.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with $wait.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      restartPolicy: Never
      serviceAccountName: {{ include "bundle.waitName" . | quote }}
      {{- /* A Service named after the operator would inject BUNDLE_OPERATOR_* variables, which are flags. */}}
      enableServiceLinks: false
      {{- if $hostNetwork }}
      hostNetwork: true
      dnsPolicy: Default
      {{- end }}
      {{- range $field, $value := dict "imagePullSecrets" $pullSecrets "nodeSelector" $nodeSelector "priorityClassName" $wait.priorityClassName "tolerations" $tolerations }}
      {{- if $value }}
      {{- dict $field $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      volumes:
        - name: expected
          secret: {secretName: {{ include "bundle.waitName" . | quote }}}
      containers:
        - name: wait
          image: {{ quote $image }}
          imagePullPolicy: {{ $pullPolicy | default "IfNotPresent" }}
          args:
            - wait
            - {{ include "bundle.name" . | quote }}
            - --namespace={{ .Release.Namespace }}
            - --expect=/expected/spec.json
            - --termination-log=/dev/termination-log
            {{- with $wait.timeout }}
            - --timeout={{ . }}
            {{- end }}
          {{- with $env }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          volumeMounts:
            - {name: expected, mountPath: /expected, readOnly: true}
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            {{- $wait.resources | default dict | toYaml | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
{{- end }}
