//! An add-on with a real controller is uninstalled in one go. Its pods run this same test binary.

use std::env;

use k8s_openapi::api::admissionregistration::v1::ValidatingWebhookConfiguration;
use kube::{
    Api, Client,
    api::{ApiResource, DynamicObject, GroupVersionKind, ListParams, Patch},
};
use tokio::{net::TcpListener, time::sleep};

use crate::{
    program::pinned,
    real_node::real_node,
    support::{webhook_server::WebhookServer, *},
};

const FINALIZER: &str = "example.com/gadgets";

#[test]
fn it_is_uninstalled_in_one_go_and_leaves_only_what_is_kept() {
    if let Ok(role) = env::var("BUNDLE_TEST_ADD_ON") {
        return RUNTIME.block_on(run_in_a_pod(&role));
    }
    let helm = pinned("helm");
    let t = real_node!();
    t.load_this_test_as("localhost/add-on:test");
    helm.run("install bundle-operator charts/bundle-operator -n bundle-system --create-namespace --wait");
    let bundle =
        t.bundle_with("bundle-system/gadgets", "targetNamespace: gadgets", &[include_str!("data/add-on.yaml")]);
    let entries = bundle.wait_ready().objects;
    let gadget = Object { cluster: &t, path: "/apis/example.com/v1/namespaces/gadgets/gadgets/first".into() };
    for served in [&gadget, &t.object("ConfigMap gadgets/route")] {
        served.wait_field("/metadata/finalizers", json!([FINALIZER]));
    }
    t.object("ValidatingWebhookConfiguration gadgets").wait_exists();

    bundle.delete_and_wait();

    let exists = |entry: &&Entry| {
        let collection = t.collection(&entry.api_version, &entry.kind, &entry.namespace).unwrap();
        Object { cluster: &t, path: format!("{collection}/{}", entry.name) }.exists()
    };
    let mut left: Vec<_> = entries.iter().filter(exists).map(|entry| &entry.kind).collect();
    left.sort();
    assert_eq!(left, ["CustomResourceDefinition", "Namespace"]);
    assert!(!t.object("ValidatingWebhookConfiguration gadgets").exists());
    let pods = t.list("/api/v1/namespaces/gadgets/pods?labelSelector=app=controller");
    assert!(pods.is_empty(), "{pods:?}");
}

async fn run_in_a_pod(role: &str) {
    let client = Client::try_from(kube::Config::incluster().unwrap()).unwrap();
    let configurations = Api::<ValidatingWebhookConfiguration>::all(client.clone());
    if role == "hook" {
        configurations.delete("gadgets", &Default::default()).await.unwrap();
        return;
    }
    let server = WebhookServer::new("controller.gadgets.svc");
    let service = json!({"namespace": "gadgets", "name": "controller", "path": "/validate"});
    let configuration = json!({"metadata": {"name": "gadgets"}, "webhooks": [{
        "name": "gadgets.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"],
        "clientConfig": {"service": service, "caBundle": server.ca_bundle},
        "rules": [{"apiGroups": ["example.com"], "apiVersions": ["*"], "resources": ["*"], "operations": ["*"]}],
    }]});
    tokio::spawn(server.serve(TcpListener::bind("0.0.0.0:8443").await.unwrap()));
    configurations.create(&Default::default(), &serde_json::from_value(configuration).unwrap()).await.unwrap();
    loop {
        for (group, kind, labels) in [("example.com", "Gadget", ""), ("", "ConfigMap", "example.com/served")] {
            let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, "v1", kind));
            let api = Api::namespaced_with(client.clone(), "gadgets", &resource);
            if let Err(error) = serve_finalizers(&api, labels).await {
                eprintln!("{kind}: {error}");
            }
        }
        sleep(seconds(1)).await;
    }
}

async fn serve_finalizers(api: &Api<DynamicObject>, labels: &str) -> kube::Result<()> {
    for DynamicObject { metadata, .. } in api.list(&ListParams::default().labels(labels)).await? {
        let finalizers = metadata.deletion_timestamp.is_none().then_some([FINALIZER]);
        let patch = Patch::Merge(json!({"metadata": {"finalizers": finalizers}}));
        api.patch(&metadata.name.unwrap(), &Default::default(), &patch).await?;
    }
    Ok(())
}
