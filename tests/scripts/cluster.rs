use std::{
    env, fs,
    io::{self, Write},
    os::unix::{fs::MetadataExt, process::CommandExt},
    path::{Path, PathBuf},
    process::{self, Command, Stdio},
    thread::sleep,
    time::Duration,
};

use crate::{fails_saying, script, succeeds, write_program};

const NOBODY: u32 = 65534;

/// Runs `scripts/cluster` where `program` is replaced by a line of shell.
fn with_fake(folder: &Path, program: &str, shell: &str) -> Command {
    write_program(&folder.join(program), shell);
    let mut cluster = script("cluster");
    cluster.env("PATH", format!("{}:{}", folder.display(), env::var("PATH").unwrap())).env("TMPDIR", folder);
    cluster
}

#[test]
fn it_has_no_route_out_and_goes_when_its_owner_is_killed() {
    let mut owner = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    let name = format!("owned-{}", process::id());
    succeeds(script("cluster").args(["up", &name, "--owner", &owner.id().to_string()]));
    let dir = PathBuf::from(succeeds(script("cluster").args(["dir", &name])));
    let init = PathBuf::from("/proc").join(fs::read_to_string(dir.join("pid")).unwrap().trim());

    assert_eq!(succeeds(script("cluster").args(["exec", &name, "ip", "route"])), "");
    fails_saying(script("cluster").args(["up", &name]), "already up");
    assert!(init.exists());

    owner.kill().unwrap();
    owner.wait().unwrap();
    let gone = (0..600).any(|_| {
        sleep(Duration::from_millis(100));
        !dir.exists() && !init.exists()
    });
    assert!(gone);
}

#[test]
fn it_works_without_root_and_passes_on_the_exit_status() {
    let home = tempfile::tempdir().unwrap();
    let mut cluster = script("cluster");
    if home.path().metadata().unwrap().uid() == 0 {
        if !Command::new("unshare").args(["-rn", "true"]).uid(NOBODY).gid(NOBODY).status().unwrap().success() {
            return io::stderr().write_all(b"SKIPPED the cluster without root: user namespaces are off\n").unwrap();
        }
        // Neither the checkout nor root's cache need be readable by others.
        let path = succeeds(script("tools").args(["kubectl", "kubernetes", "etcd"]));
        let prefixes = path.split(':').map(|bin| Path::new(bin).parent().unwrap());
        let scripts = Path::new(cluster.get_program()).parent().unwrap();
        succeeds(Command::new("cp").arg("-a").args(prefixes).arg(scripts).arg(home.path()));
        succeeds(Command::new("chown").args(["-R", &NOBODY.to_string()]).arg(home.path()));
        cluster = Command::new(home.path().join("scripts/cluster"));
        cluster.uid(NOBODY).gid(NOBODY).env("BUNDLE_TOOLS_CACHE", home.path());
    }
    cluster.env("TMPDIR", home.path()).current_dir(home.path());

    let output = cluster.args(["run", "sh", "-c", "kubectl get namespace default && exit 7"]).output().unwrap();

    assert_eq!(output.status.code(), Some(7), "{}", String::from_utf8_lossy(&output.stderr));
    assert_no_cluster_in(home.path());
}

#[test]
fn a_failed_start_shows_why_and_leaves_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let mut cluster = with_fake(folder.path(), "openssl", "echo out of entropy >&2; exit 1");
    fails_saying(cluster.args(["up", "broken"]), "out of entropy");
    assert_no_cluster_in(folder.path());
}

#[test]
fn a_machine_that_cannot_run_it_is_told_why() {
    for (program, shell, cause) in [("uname", "echo Darwin", "need Linux"), ("unshare", "exit 1", "user namespaces")] {
        let folder = tempfile::tempdir().unwrap();
        fails_saying(with_fake(folder.path(), program, shell).args(["up", "nowhere"]), cause);
    }
}

#[test]
fn a_name_cannot_lead_outside_its_folder() {
    fails_saying(script("cluster").args(["dir", "../elsewhere"]), "not a cluster name");
}

fn assert_no_cluster_in(folder: &Path) {
    let mut names = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name());
    assert_eq!(names.find(|name| name.to_string_lossy().starts_with("bundle-cluster")), None);
}
