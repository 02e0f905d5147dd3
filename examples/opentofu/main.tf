# Installs the operator, and a CRD with a custom resource of that kind, in one apply that ends when they are ready.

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

locals {
  greetings = yamlencode({
    manifests = [
      {
        apiVersion = "example.com/v1"
        kind       = "Greeting"
        metadata   = { name = "from-hcl", namespace = "greetings" }
        spec       = { text = "An item is an object, or the text of a file" }
      },
      file("${path.module}/../greetings/manifests.yaml"),
    ]
  })
}

resource "helm_release" "operator" {
  name             = "bundle-operator"
  namespace        = "bundle-system"
  create_namespace = true
  chart            = "${path.module}/../../charts/bundle-operator"
  values           = [yamlencode({ image = var.image })]

  # A failed first install is not saved in the state. Without this, the next apply finds the release's name taken.
  upgrade_install = true
}

# This gets a new id at every edit. The Helm provider reports an error if it repairs a failed release with the values
# that last succeeded, so the id makes the values differ even when a failed edit is taken back.
resource "terraform_data" "greetings_edit" {
  triggers_replace = sha256(local.greetings)
}

# If this fails, the cause is in: kubectl logs job/greetings-bundle-wait --namespace bundle-system
resource "helm_release" "greetings" {
  name = "greetings"
  # This reference also makes destroy remove the bundle while the operator is still there to clean up after it.
  namespace = helm_release.operator.namespace
  chart     = "${path.module}/../../charts/bundle"
  values    = [local.greetings, "# ${terraform_data.greetings_edit.id}"]

  # As with the operator, this lets the next apply take up a failed first install.
  upgrade_install = true
}
