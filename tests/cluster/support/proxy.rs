//! Stands between an operator and the real API server, and makes the way there unreliable.

use std::{fs, io, pin::pin, sync::Arc};

use http::{Request, Response};
use http_body_util::BodyExt;
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use kube::{Client, client::Body};
use parking_lot::Mutex;
use tokio::{net::TcpListener, sync::Notify, task::JoinSet};

use super::{Cluster, RUNTIME, cluster::client_of, isolation::OPERATOR_KUBECONFIG, json};

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// Answers with this status, and passes nothing on.
    Refuse(u16),
    /// Answers as RBAC does to a user who lacks the right.
    DenyRight,
    /// Answers that it is overloaded, and asks for a pause of this many seconds.
    RetryAfter(u32),
    /// Neither passes the request on nor answers.
    Hang,
    /// Passes the request on, and never answers.
    WithholdReply,
    /// Passes the request on, and closes the connection.
    LoseReply,
    /// Tells a watch that its resourceVersion is too old.
    ExpireWatch,
    /// Takes `watch` out of the verbs in a discovery document.
    HideWatchVerb,
}

type Rule = Box<dyn FnMut(&str, &str) -> Option<Fault> + Send>;

pub struct Proxy {
    /// The path of a kubeconfig that leads through the proxy.
    pub kubeconfig: String,
    state: Arc<State>,
}

struct State {
    client: Client,
    rule: Mutex<Rule>,
    connections: Mutex<JoinSet<()>>,
    requests: Mutex<Vec<String>>,
    silence: Notify,
}

impl Cluster {
    pub fn proxy(&self) -> Proxy {
        let listener = RUNTIME.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let address = listener.local_addr().unwrap();
        let kubeconfig = self.dir.join(format!("proxy-{}.kubeconfig", address.port())).display().to_string();
        let config = json!({
            "current-context": "proxy",
            "contexts": [{"name": "proxy", "context": {"cluster": "proxy", "user": "proxy"}}],
            "users": [{"name": "proxy", "user": {}}],
            "clusters": [{"name": "proxy", "cluster": {"server": format!("http://{address}")}}],
        });
        fs::write(&kubeconfig, config.to_string()).unwrap();
        let state = Arc::new(State {
            client: client_of(&self.dir.join(OPERATOR_KUBECONFIG)),
            rule: Mutex::new(Box::new(|_, _| None)),
            connections: Mutex::default(),
            requests: Mutex::default(),
            silence: Notify::new(),
        });
        RUNTIME.spawn(state.clone().serve(listener));
        Proxy { kubeconfig, state }
    }
}

impl Proxy {
    /// The rule is given each request's method, and its path with the query.
    pub fn set_rule(&self, rule: impl FnMut(&str, &str) -> Option<Fault> + Send + 'static) {
        *self.state.rule.lock() = Box::new(rule);
    }

    /// Ends every watch, and every request that hangs.
    pub fn drop_connections(&self) {
        self.state.connections.lock().abort_all();
    }

    /// The open connections stay open, and never pass another byte. New ones work.
    pub fn silence_connections(&self) {
        self.state.silence.notify_waiters();
    }

    /// `METHOD path` for each request since the last call.
    pub fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.state.requests.lock())
    }
}

impl State {
    async fn serve(self: Arc<Self>, listener: TcpListener) {
        while let Ok((socket, _)) = listener.accept().await {
            _ = socket.set_nodelay(true);
            let state = self.clone();
            self.connections.lock().spawn(async move {
                let service = service_fn(|request| state.answer(request));
                let mut connection = pin!(http1::Builder::new().serve_connection(TokioIo::new(socket), service));
                tokio::select! {
                    _ = &mut connection => {}
                    () = state.silence.notified() => std::future::pending().await,
                }
            });
        }
    }

    async fn answer(&self, request: Request<Incoming>) -> io::Result<Response<Body>> {
        let (method, path) = (request.method().to_string(), request.uri().to_string());
        self.requests.lock().push(format!("{method} {path}"));
        let fault = self.rule.lock()(&method, &path);
        let status = |code| json!({"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code, "message": "a staged fault", "reason": ""});
        let reply = |code, body: String| Response::builder().status(code).body(body.into_bytes().into()).unwrap();
        match fault {
            None => self.pass_on(request).await,
            Some(Fault::Refuse(code)) => Ok(reply(code, status(code).to_string())),
            Some(Fault::DenyRight) => {
                let mut denial = status(403);
                denial["message"] = "User \"proxy\" cannot do that".into();
                Ok(reply(403, denial.to_string()))
            }
            Some(Fault::RetryAfter(seconds)) => {
                let mut overloaded = reply(429, status(429).to_string());
                overloaded.headers_mut().insert("retry-after", seconds.into());
                Ok(overloaded)
            }
            Some(Fault::ExpireWatch) => {
                Ok(reply(200, format!("{}\n", json!({"type": "ERROR", "object": status(410)}))))
            }
            Some(Fault::HideWatchVerb) => {
                let document =
                    self.pass_on(request).await?.into_body().collect_bytes().await.map_err(io::Error::other)?;
                Ok(reply(200, String::from_utf8_lossy(&document).replace(",\"watch\"", "")))
            }
            Some(Fault::Hang) => std::future::pending().await,
            Some(Fault::WithholdReply) => {
                self.pass_on(request).await?;
                std::future::pending().await
            }
            Some(Fault::LoseReply) => self.pass_on(request).await.and(Err(io::ErrorKind::ConnectionReset.into())),
        }
    }

    async fn pass_on(&self, request: Request<Incoming>) -> io::Result<Response<Body>> {
        let (mut head, body) = request.into_parts();
        head.headers.remove("host");
        let body = body.collect().await.map_err(io::Error::other)?.to_bytes();
        self.client.send(Request::from_parts(head, body.into())).await.map_err(io::Error::other)
    }
}
