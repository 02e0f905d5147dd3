use std::{
    collections::HashMap,
    env,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    thread,
};

use http_body_util::BodyExt;
use kube::{
    Client, Config,
    config::{KubeConfigOptions, Kubeconfig},
};
use parking_lot::Mutex;

use super::{RUNTIME, Value, eventually, isolation::cluster_script, items, json, text, wait_until};

/// An administrator's view of the cluster that this process runs in.
pub struct Cluster {
    pub namespace: String,
    /// Holds the kubeconfig and the logs, and goes with the cluster.
    pub dir: PathBuf,
    pub client: Client,
    discovered: Mutex<HashMap<String, Value>>,
}

#[derive(Debug)]
pub struct Refusal {
    /// The HTTP status, or 0 if there was no reply.
    pub code: u16,
    pub message: String,
}

impl Cluster {
    /// Creates `namespace` if need be. This process must run under `scripts/cluster`: no other kubeconfig is read.
    pub fn attach(namespace: &str) -> Self {
        let dir = PathBuf::from(env::var_os("BUNDLE_CLUSTER_DIR").expect("to run under scripts/cluster"));
        let client = client_of(&dir.join("kubeconfig"));
        let cluster = Self { namespace: namespace.into(), dir, client, discovered: Mutex::default() };
        cluster.apply("{apiVersion: v1, kind: Namespace, metadata: {name: $NS}}");
        cluster
    }

    /// Fills in `$NS`, and removes the indentation that a block of text has in Rust source.
    pub fn render(&self, source: &str) -> String {
        let source = source.replace("$NS", &self.namespace);
        let Some(block) = source.strip_prefix('\n') else { return source };
        let indentation = &block[..block.len() - block.trim_start_matches(' ').len()];
        block.lines().flat_map(|line| [line.strip_prefix(indentation).unwrap_or(line), "\n"]).collect()
    }

    #[track_caller]
    pub fn yaml(&self, source: &str) -> Value {
        serde_saphyr::from_str(&self.render(source)).unwrap()
    }

    /// A PATCH is a server-side apply if the path names a field manager, and otherwise a merge patch.
    pub fn try_request(&self, method: &str, path: &str, body: &Value) -> Result<Value, Refusal> {
        let content_type = match method {
            "PATCH" if path.contains("fieldManager=") => "application/apply-patch+yaml",
            "PATCH" => "application/merge-patch+json",
            _ => "application/json",
        };
        let body = if body.is_null() { Vec::new() } else { body.to_string().into_bytes() };
        let request = http::Request::builder().method(method).uri(self.render(path));
        let request = request.header("content-type", content_type).header("user-agent", "tester");
        let request = request.body(body.into()).unwrap();
        let no_reply = |error: kube::Error| Refusal { code: 0, message: error.to_string() };
        RUNTIME.block_on(async {
            let (head, body) = self.client.send(request).await.map_err(no_reply)?.into_parts();
            let body = body.collect().await.map_err(no_reply)?.to_bytes();
            if !head.status.is_success() {
                return Err(Refusal { code: head.status.as_u16(), message: String::from_utf8_lossy(&body).into() });
            }
            let mut json = serde_json::Deserializer::from_slice(&body);
            json.disable_recursion_limit();
            Ok(serde::Deserialize::deserialize(&mut json).unwrap())
        })
    }

    #[track_caller]
    pub fn request(&self, method: &str, path: &str, body: &Value) -> Value {
        expect_accepted(method, path, self.try_request(method, path, body))
    }

    /// Retries until the path is served, since the cached discovery can name a kind whose CRD was just recreated.
    #[track_caller]
    pub fn request_once_served(&self, method: &str, path: &str, body: &Value) -> Value {
        let is_unserved = |refusal: &Refusal| refusal.message.starts_with("404 page not found");
        let reply = eventually(&format!("{path} to be served"), || {
            Some(self.try_request(method, path, body)).filter(|reply| !reply.as_ref().is_err_and(is_unserved))
        });
        expect_accepted(method, path, reply)
    }

    #[track_caller]
    pub fn list(&self, path: &str) -> Vec<Value> {
        items(&self.request("GET", path, &Value::Null)["items"]).to_vec()
    }

    /// The sorted names of the namespace's ConfigMaps that carry the operator's label.
    pub fn managed_config_maps(&self) -> Vec<String> {
        let found = self.list("/api/v1/namespaces/$NS/configmaps?labelSelector=manifestbundle.dev/managed");
        found.iter().map(|object| text(&object["metadata"]["name"]).into()).collect()
    }

    /// The path of a kind's collection, if the kind is served. `namespace` is ignored for a cluster-scoped kind.
    pub fn collection(&self, api_version: &str, kind: &str, namespace: &str) -> Option<String> {
        let root = if api_version == "v1" { "/api/v1".into() } else { format!("/apis/{api_version}") };
        let mut discovered = self.discovered.lock();
        // Only the built-in groups, which have no dot or end in k8s.io, never change.
        let custom = api_version.contains('.') && !api_version.contains("k8s.io/");
        let serves = |resource: &&Value| resource["kind"] == kind && !text(&resource["name"]).contains('/');
        let known = discovered.get(&root).map(|group| items(&group["resources"]).iter().any(|each| serves(&each)));
        if known.is_none() || (custom && known == Some(false)) {
            discovered.insert(root.clone(), self.try_request("GET", &root, &Value::Null).ok()?);
        }
        let resource = items(&discovered[&root]["resources"]).iter().find(serves)?;
        let scope = if resource["namespaced"] == true { format!("/namespaces/{namespace}") } else { String::new() };
        Some(format!("{root}{scope}/{}", text(&resource["name"])))
    }

    /// Applies YAML documents, server-side and with force, as someone other than the operator.
    #[track_caller]
    pub fn apply(&self, documents: &str) {
        for object in serde_saphyr::from_multiple::<Value>(&self.render(documents)).unwrap() {
            self.apply_as("tester", &object);
        }
    }

    #[track_caller]
    pub fn apply_as(&self, manager: &str, object: &Value) -> Value {
        let (kind, metadata) = (text(&object["kind"]), &object["metadata"]);
        let namespace = metadata["namespace"].as_str().unwrap_or(&self.namespace);
        let collection = eventually(&format!("{kind} to be served"), || {
            self.collection(text(&object["apiVersion"]), kind, namespace)
        });
        let path = format!("{collection}/{}?fieldManager={manager}&force=true", text(&metadata["name"]));
        self.request_once_served("PATCH", &path, object)
    }

    /// Runs kubectl in the test's namespace. `arguments` are split at spaces.
    pub fn try_kubectl(&self, arguments: &str, input: &[u8]) -> Result<String, String> {
        let kubeconfig = self.dir.join("kubeconfig");
        let mut kubectl = Command::new("kubectl");
        kubectl.arg("--kubeconfig").arg(kubeconfig).args(["--namespace", &self.namespace]);
        output_of(kubectl.args(self.render(arguments).split(' ')), input)
    }

    #[track_caller]
    pub fn kubectl(&self, arguments: &str, input: &str) -> String {
        match self.try_kubectl(arguments, self.render(input).as_bytes()) {
            Ok(output) => output,
            Err(error) => panic!("{error}"),
        }
    }

    /// Creates the ServiceAccount `namespace/account`, and lets it do anything to these core resources there.
    pub fn grant(&self, namespace: &str, account: &str, resources: &str) {
        let rbac = "apiVersion: rbac.authorization.k8s.io/v1";
        let metadata = format!("metadata: {{namespace: {namespace}, name: {account}}}");
        self.apply(&format!(
            "
            {{apiVersion: v1, kind: ServiceAccount, {metadata}}}
            ---
            {{{rbac}, kind: Role, {metadata}, rules: [{{apiGroups: [''], resources: [{resources}], verbs: ['*']}}]}}
            ---
            {{{rbac}, kind: RoleBinding, {metadata}, subjects: [{{kind: ServiceAccount, name: {account}}}],
              roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: Role, name: {account}}}}}"
        ));
    }

    /// Labels the namespace for Pod Security, and waits until the API server's cache has the label.
    pub fn turn_on_pod_security(&self, mode: &str, level: &str) {
        self.kubectl(&format!("label namespace $NS pod-security.kubernetes.io/{mode}={level}"), "");
        let probe = r#"run probe --image=probe --overrides={"spec":{"hostNetwork":true}}"#;
        wait_until("Pod Security to object to a pod", || {
            let outcome = self.try_kubectl(&format!("{probe} --dry-run=server --warnings-as-errors"), b"");
            outcome.is_err_and(|error| error.contains("PodSecurity"))
        });
    }

    pub fn restart_api_server(&self) {
        self.control("restart-apiserver");
    }

    pub fn save_etcd(&self) {
        self.control("save-etcd");
    }

    /// This also restarts the API server, as any restore has to.
    pub fn restore_etcd(&self) {
        self.control("restore-etcd");
    }

    fn control(&self, verb: &str) {
        output_of(cluster_script().args([verb, &env::var("BUNDLE_CLUSTER").unwrap()]), b"").unwrap();
    }

    /// Does a kubelet's part: waits for pods with the label, and reports them ready at this machine's address.
    pub fn report_pods_ready(&self, label: &str) {
        let address = env::var("BUNDLE_CLUSTER_IP").unwrap();
        let conditions = json!([{"type": "Ready", "status": "True"}]);
        let status =
            json!({"phase": "Running", "podIP": address, "podIPs": [{"ip": address}], "conditions": conditions});
        self.report_pods(label, &status);
    }

    /// Waits for the Job's pod, and reports that it has ended in this phase.
    pub fn end_job(&self, job: &str, phase: &str) {
        self.report_pods(&format!("job-name={job}"), &json!({"phase": phase}));
    }

    /// Waits for pods with the label that have not ended, and gives them this status.
    pub fn report_pods(&self, label: &str, status: &Value) {
        let running = "fieldSelector=status.phase!=Succeeded,status.phase!=Failed";
        let path = format!("/api/v1/namespaces/$NS/pods?labelSelector={label}&{running}");
        let pods =
            eventually(&format!("a pod with {label}"), || Some(self.list(&path)).filter(|pods| !pods.is_empty()));
        for pod in pods {
            let path = format!("/api/v1/namespaces/$NS/pods/{}/status", text(&pod["metadata"]["name"]));
            self.request("PATCH", &path, &json!({"status": status}));
        }
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if thread::panicking() {
            self.print_bundles();
            self.print_operator_logs();
        }
    }
}

#[track_caller]
fn expect_accepted(method: &str, path: &str, reply: Result<Value, Refusal>) -> Value {
    match reply {
        Ok(reply) => reply,
        Err(refusal) => panic!("{method} {path}: {} {}", refusal.code, refusal.message),
    }
}

pub(super) fn client_of(kubeconfig: &Path) -> Client {
    RUNTIME.block_on(async {
        let kubeconfig = Kubeconfig::read_from(kubeconfig).unwrap();
        let mut config = Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await.unwrap();
        config.default_retry = false;
        Client::try_from(config).unwrap()
    })
}

/// A pinned tool from `scripts/tools`. Call this before entering a cluster, where nothing can be downloaded.
pub fn tool(name: &str) -> Command {
    let folder = output_of(Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/tools")).arg(name), b"").unwrap();
    Command::new(PathBuf::from(folder.trim()).join(name))
}

/// A program's standard output, or if it fails all that it said.
pub fn output_of(command: &mut Command, input: &[u8]) -> Result<String, String> {
    let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = child.map_err(|error| format!("{command:?}: {error}"))?;
    let mut stdin = child.stdin.take().unwrap();
    let output = thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    });
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    if output.status.success() { Ok(stdout.into()) } else { Err(format!("{command:?} failed:\n{stdout}{stderr}")) }
}
