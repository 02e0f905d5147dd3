//! The demo's webhook. Like many real ones, it injects its own CA and becomes an endpoint only once it has started.

#[path = "../../tests/cluster/support/webhook_server.rs"]
mod webhook_server;

use std::{env, error::Error};

use k8s_openapi::api::{admissionregistration::v1::MutatingWebhookConfiguration, core::v1::Endpoints};
use kube::{
    Api, Client,
    api::{Patch, PatchParams},
};
use serde_json::json;
use tokio::net::TcpListener;
use webhook_server::WebhookServer;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let ip = env::var("BUNDLE_CLUSTER_IP").map_err(|_| "this runs only inside the cluster of `make demo`")?;
    let listener = TcpListener::bind((&*ip, 0)).await?;
    let server = WebhookServer::new("webhook.shop.svc");
    let (client, as_webhook) = (Client::try_default().await?, PatchParams::apply("demo-webhook"));

    let ca =
        json!({"webhooks": [{"name": "defaults.demo.example.com", "clientConfig": {"caBundle": server.ca_bundle}}]});
    let configurations = Api::<MutatingWebhookConfiguration>::all(client.clone());
    configurations.patch("databases", &as_webhook, &Patch::Strategic(ca)).await?;

    let subset = json!({"addresses": [{"ip": ip}], "ports": [{"port": listener.local_addr()?.port()}]});
    let endpoints =
        json!({"apiVersion": "v1", "kind": "Endpoints", "metadata": {"name": "webhook"}, "subsets": [subset]});
    Api::<Endpoints>::namespaced(client, "shop").patch("webhook", &as_webhook, &Patch::Apply(endpoints)).await?;

    server.serve(listener).await;
    Ok(())
}
