use std::{env, net::SocketAddr};

use tokio::{net::TcpSocket, task::JoinHandle};

use super::{Cluster, RUNTIME, Value, eventually, json, wait_until, webhook_server::WebhookServer};

/// A webhook behind the Service `$NS/webhook`. It starts out down, and with no Service.
pub struct Webhook<'a> {
    cluster: &'a Cluster,
    server: WebhookServer,
    /// Bound but never listening: it keeps the port, and connections to it are refused.
    reservation: TcpSocket,
    serving: Option<JoinHandle<()>>,
}

impl Cluster {
    pub fn webhook(&self) -> Webhook<'_> {
        let address = SocketAddr::new(env::var("BUNDLE_CLUSTER_IP").unwrap().parse().unwrap(), 0);
        let server = WebhookServer::new(&self.render("webhook.$NS.svc"));
        Webhook { cluster: self, server, reservation: bind(address), serving: None }
    }
}

fn bind(address: SocketAddr) -> TcpSocket {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_reuseport(true).unwrap();
    socket.bind(address).unwrap();
    socket
}

impl Webhook<'_> {
    /// Serves, and gives the Service a ready endpoint.
    pub fn up(&mut self) {
        self.listen();
        self.set_endpoint_ready(true);
    }

    /// Serves as the pod with this label, behind a Service that selects it.
    pub fn up_as_pod(&mut self, label: &str) {
        self.listen();
        // Only a pod on a node becomes an endpoint.
        let t = self.cluster;
        t.apply("{apiVersion: v1, kind: Node, metadata: {name: $NS}}");
        let pods = format!("/api/v1/namespaces/$NS/pods?labelSelector={label}");
        let pod = eventually("the webhook's pod", || t.list(&pods).pop());
        let binding = json!({"metadata": {"name": pod["metadata"]["name"]}, "target": {"name": t.namespace}});
        t.request("POST", "/api/v1/namespaces/$NS/bindings", &binding);
        t.report_pods_ready(label);
    }

    /// Takes the endpoint away and closes every connection.
    pub fn down(&mut self) {
        self.set_endpoint_ready(false);
        self.refuse_connections();
    }

    pub fn listen(&mut self) {
        let _runtime = RUNTIME.enter();
        let listener = bind(self.address()).listen(1024).unwrap();
        self.serving.get_or_insert_with(|| RUNTIME.spawn(self.server.clone().serve(listener)));
    }

    pub fn refuse_connections(&mut self) {
        if let Some(serving) = self.serving.take() {
            serving.abort();
            _ = RUNTIME.block_on(serving);
        }
    }

    /// Creates the Service if need be. The control plane mirrors its Endpoints into an EndpointSlice.
    pub fn set_endpoint_ready(&self, ready: bool) {
        let (ip, port) = (self.address().ip(), self.address().port());
        let addresses = if ready { "addresses" } else { "notReadyAddresses" };
        self.cluster.apply(&self.service("{}"));
        self.cluster.apply(&format!(
            "{{apiVersion: v1, kind: Endpoints, metadata: {{name: webhook}},
               subsets: [{{{addresses}: [{{ip: {ip}}}], ports: [{{port: {port}}}]}}]}}"
        ));
    }

    /// The Service's manifest, with this pod selector.
    pub fn service(&self, selector: &str) -> String {
        let ports = json!([{"port": 443, "targetPort": self.address().port()}]);
        let spec = json!({"selector": self.cluster.yaml(selector), "ports": ports});
        json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "webhook"}, "spec": spec}).to_string()
    }

    pub fn client_config(&self, path: &str) -> Value {
        json!({"service": {"namespace": "$NS", "name": "webhook", "path": path}, "caBundle": self.server.ca_bundle})
    }

    /// A fail-closed configuration named `$NS`, whose webhook is `<path>.$NS.example.com`. It intercepts writes of
    /// `resource` in the test's namespace, or for `*` all in its API group. Only `/default` mutates.
    pub fn configuration(&self, path: &str, resource: &str) -> Value {
        let kind = if path == "/default" { "MutatingWebhookConfiguration" } else { "ValidatingWebhookConfiguration" };
        let group = if resource == "*" { "$NS.example.com" } else { "" };
        json!({
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": kind,
            "metadata": {"name": "$NS"},
            "webhooks": [{
                "name": format!("{}.$NS.example.com", &path[1..]),
                "clientConfig": self.client_config(path),
                "rules": [{
                    "apiGroups": [group], "apiVersions": ["*"], "resources": [resource], "operations": ["CREATE", "UPDATE"],
                }],
                "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "$NS"}},
                "failurePolicy": "Fail",
                "sideEffects": "None",
                "admissionReviewVersions": ["v1"],
            }],
        })
    }

    /// Puts the webhook at `path` in front of the namespace's ConfigMaps.
    pub fn guard_config_maps(&self, path: &str) {
        self.install(&self.configuration(path, "configmaps"));
    }

    /// Installs a configuration for ConfigMaps from outside any bundle, and waits until the API server enforces it.
    pub fn install(&self, configuration: &Value) {
        self.cluster.apply(&configuration.to_string());
        let metadata = json!({"name": "probe", "annotations": {"example.com/deny": "a probe"}});
        let probe = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata});
        wait_until("the webhook to be enforced", || {
            match self.cluster.try_request("POST", "/api/v1/namespaces/$NS/configmaps?dryRun=All", &probe) {
                Ok(admitted) => admitted["metadata"]["labels"]["defaulted"] == "true",
                Err(refusal) => refusal.message.contains("webhook"),
            }
        });
    }

    fn address(&self) -> SocketAddr {
        self.reservation.local_addr().unwrap()
    }
}
