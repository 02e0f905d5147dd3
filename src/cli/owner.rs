//! Recognises the tool that delivers a bundle, by the marks that each tool leaves on what it applies.

use serde_json::Value;

use crate::{api::marks, util::json::Lenient};

/// The owner as it is named in a sentence, or `None` if the bundle's metadata shows none.
pub fn describe(metadata: &Value) -> Option<String> {
    let labels = &metadata["labels"];
    let annotations = &metadata["annotations"];
    // A HelmRelease also leaves Helm's own marks, so it is looked for first.
    for (kind, group) in [("HelmRelease", "helm.toolkit.fluxcd.io"), ("Kustomization", "kustomize.toolkit.fluxcd.io")] {
        if let Some(name) = labels[format!("{group}/name")].as_str() {
            return Some(format!("the Flux {kind} {}/{name}", labels[format!("{group}/namespace")].text()));
        }
    }
    if let Some((application, _)) = annotations["argocd.argoproj.io/tracking-id"].text().split_once(':') {
        return Some(format!("the Argo CD Application {application}"));
    }
    if let Some(release) = annotations["meta.helm.sh/release-name"].as_str() {
        return Some(format!("the Helm release {}/{release}", annotations["meta.helm.sh/release-namespace"].text()));
    }
    for entry in metadata["managedFields"].items() {
        let manager = entry["manager"].text();
        // Argo CD can also track by a label, but many other tools set that label too.
        if manager == "argocd-controller" {
            return Some("Argo CD".into());
        }
        if manager == "Terraform" || manager.starts_with("terraform-provider-") {
            return Some("Terraform".into());
        }
        if let Some(parent) = marks::bundle_of_manager(manager) {
            return Some(format!("the bundle {parent}"));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_tool_is_named_by_its_marks() {
        let helm = json!({"meta.helm.sh/release-name": "app", "meta.helm.sh/release-namespace": "shop"});
        let flux = |group: &str| json!({format!("{group}/name"): "app", format!("{group}/namespace"): "flux"});
        let argo = json!({"argocd.argoproj.io/tracking-id": "app:manifestbundle.dev/ManifestBundle:shop/web"});
        let managed_by = |manager: &str| json!({"managedFields": [{"manager": manager}]});
        for (metadata, expected) in [
            (json!({"annotations": helm}), Some("the Helm release shop/app")),
            (
                json!({"annotations": helm, "labels": flux("helm.toolkit.fluxcd.io")}),
                Some("the Flux HelmRelease flux/app"),
            ),
            (json!({"labels": flux("kustomize.toolkit.fluxcd.io")}), Some("the Flux Kustomization flux/app")),
            (json!({"annotations": argo}), Some("the Argo CD Application app")),
            (managed_by("argocd-controller"), Some("Argo CD")),
            (managed_by("manifestbundle.dev/shop/platform"), Some("the bundle shop/platform")),
            (managed_by("kubectl-client-side-apply"), None),
            (json!({"labels": {"app.kubernetes.io/instance": "app"}}), None),
            (Value::Null, None),
        ] {
            assert_eq!(describe(&metadata).as_deref(), expected, "for {metadata}");
        }
    }
}
