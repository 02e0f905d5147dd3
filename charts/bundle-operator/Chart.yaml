apiVersion: v2
name: bundle-operator
description: An operator that converges any pile of manifests in one go, and reports the truth in status
type: application
version: 0.3.0
appVersion: 0.3.0
# The -0 admits vendor versions such as 1.29.4-eks-036c24b.
kubeVersion: ">=1.29.0-0"
keywords: [operator, gitops, manifests]
