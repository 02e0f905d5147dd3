# Installs the operator, and a CRD with a custom resource of that kind, in one apply.

terraform {
  required_version = ">= 1.6"
  required_providers {
    helm = {
      source  = "hashicorp/helm"
      version = "~> 3.1"
    }
  }
}

variable "kubeconfig" {
  description = "The path of the cluster's kubeconfig."
  type        = string
}

variable "image" {
  description = "Where the cluster finds the operator's image."
  type        = object({ repository = string, tag = string })
  default     = { repository = "localhost/bundle-operator", tag = "dev" }
}

provider "helm" {
  kubernetes = {
    config_path = var.kubeconfig
  }
}

resource "helm_release" "operator" {
  name             = "bundle-operator"
  namespace        = "bundle-system"
  create_namespace = true
  chart            = "${path.module}/../../charts/bundle-operator"
  values           = [yamlencode({ image = var.image })]
}

resource "helm_release" "greetings" {
  name = "greetings"
  # This reference also makes destroy remove the bundle while the operator is still there to clean up after it.
  namespace = helm_release.operator.namespace
  chart     = "${path.module}/../../charts/bundle"

  values = [yamlencode({
    manifests = [
      {
        apiVersion = "example.com/v1"
        kind       = "Greeting"
        metadata   = { name = "from-hcl", namespace = "greetings" }
        spec       = { text = "An item is an object, or the text of a file" }
      },
      file("${path.module}/../greetings/manifests.yaml"),
    ]
  })]
}
