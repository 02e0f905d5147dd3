//! Installing from release downloads, against a local server that is laid out as the real ones are.

use std::{
    env, fs,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    path::PathBuf,
    process::Command,
    thread,
};

use tempfile::TempDir;

use crate::{fails_saying, script, succeeds, write_program};

struct Mirror {
    folder: TempDir,
    url: String,
    kubectl: PathBuf,
}

impl Mirror {
    fn with_kubectl_and_etcd() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let arch = if env::consts::ARCH == "aarch64" { "arm64" } else { "amd64" };
        let kubectl = folder.path().join(format!("dl.k8s.io/release/v1.2.3/bin/linux/{arch}/kubectl"));
        let etcd = folder.path().join("github.com/etcd-io/etcd/releases/download/v3.4.16");
        let archive = format!("etcd-v3.4.16-linux-{arch}");
        write_program(&kubectl, "echo the kubectl");
        write_program(&etcd.join(&archive).join("etcd"), "echo the etcd");
        let publish = format!(
            "printf %s $(sha256sum <{kubectl:?} | cut -c-64) >{kubectl:?}.sha256
             tar czf {archive}.tar.gz {archive} && echo >another.zip && sha256sum *.zip *.gz >SHA256SUMS"
        );
        succeeds(Command::new("sh").args(["-ec", &publish]).current_dir(etcd));
        let url = serve(folder.path().into());
        Self { folder, url, kubectl }
    }

    fn tools(&self) -> Command {
        let mut tools = script("tools");
        tools.envs([("BUNDLE_TOOLS_INSTALLER", "download"), ("KUBE_VERSION", "1.2.3"), ("no_proxy", "127.0.0.1")]);
        tools.env("BUNDLE_TOOLS_MIRROR", &self.url).env("BUNDLE_TOOLS_CACHE", self.folder.path().join("the cache"));
        tools
    }
}

fn serve(root: PathBuf) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut connection in listener.incoming().flatten() {
            let lines = BufReader::new(&connection).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let reply = match fs::read(root.join(&head[0].split(' ').nth(1).unwrap()[1..])) {
                Ok(file) => [b"HTTP/1.0 200 OK\r\n\r\n".as_slice(), &file].concat(),
                Err(_) => b"HTTP/1.0 404 Not Found\r\n\r\n".into(),
            };
            connection.write_all(&reply).unwrap();
        }
    });
    url
}

#[test]
fn programs_and_archives_are_downloaded_once() {
    let mirror = Mirror::with_kubectl_and_etcd();

    let path = succeeds(mirror.tools().args(["kubectl", "etcd"]));

    assert_eq!(
        succeeds(Command::new("/bin/sh").args(["-c", "kubectl; etcd"]).env("PATH", &path)),
        "the kubectl\nthe etcd"
    );
    fs::remove_file(&mirror.kubectl).unwrap();
    assert_eq!(succeeds(mirror.tools().args(["kubectl", "etcd"])), path);
}

#[test]
fn a_download_that_fails_its_checksum_is_refused_and_leaves_nothing() {
    let mirror = Mirror::with_kubectl_and_etcd();
    write_program(&mirror.kubectl, "echo tampered");

    fails_saying(mirror.tools().arg("kubectl"), "SHA-256");

    assert!(!mirror.folder.path().join("the cache/kubectl-1.2.3").exists());
}

#[test]
fn a_missing_checksum_release_or_tool_is_named() {
    let mirror = Mirror::with_kubectl_and_etcd();
    fs::remove_file(mirror.kubectl.with_extension("sha256")).unwrap();

    fails_saying(mirror.tools().arg("kubectl"), "kubectl.sha256");
    fails_saying(mirror.tools().arg("kubernetes"), "kube-apiserver");
    fails_saying(mirror.tools().arg("hammer"), "hammer");
}
