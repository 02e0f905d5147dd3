//! What runs in the webhook's pod. As many real webhooks do, it makes its own certificate at start-up, and writes
//! the CA into its configuration once that exists.

use k8s_openapi::api::admissionregistration::v1::MutatingWebhookConfiguration;
use kube::{
    Api, Client,
    api::{Patch, PatchParams},
};
use tokio::{net::TcpListener, time::sleep};

use crate::support::{RUNTIME, json, seconds, webhook_server::WebhookServer};

/// Set in the pod, which runs this same test binary.
pub const MARKER: &str = "BUNDLE_TEST_WEBHOOK_POD";

pub fn serve() {
    RUNTIME.block_on(async {
        let server = WebhookServer::new("webhook.widgets.svc");
        let client_config = json!({"caBundle": server.ca_bundle});
        let patch =
            Patch::Strategic(json!({"webhooks": [{"name": "default.example.com", "clientConfig": client_config}]}));
        tokio::spawn(server.serve(TcpListener::bind("0.0.0.0:8443").await.unwrap()));

        let client = Client::try_from(kube::Config::incluster().unwrap()).unwrap();
        let configurations = Api::<MutatingWebhookConfiguration>::all(client);
        while let Err(error) = configurations.patch("widgets", &PatchParams::default(), &patch).await {
            eprintln!("cannot write the CA yet: {error}");
            sleep(seconds(1)).await;
        }
        std::future::pending().await
    })
}
