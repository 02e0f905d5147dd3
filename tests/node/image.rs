//! What the image holds, and how a release publishes it.

use std::{fs, net::TcpStream, path::Path, process::Stdio};

use crate::{
    program::{ROOT, operator_image, pinned, program, script, succeeded},
    support::*,
};

const VERSION: &str = env!("CARGO_PKG_VERSION");

fn read_json(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

#[test]
fn the_image_is_a_small_oci_archive_with_one_program_and_no_root() {
    let layout = tempfile::tempdir().unwrap();
    program("tar").run_on(&format!("-xf {} -C", operator_image()), layout.path());
    let blob = |descriptor: &Value| layout.path().join("blobs").join(text(&descriptor["digest"]).replace(':', "/"));

    let image = &read_json(&layout.path().join("index.json"))["manifests"][0];
    assert_eq!(image["annotations"]["org.opencontainers.image.ref.name"], "localhost/bundle-operator:dev");
    let manifest = read_json(&blob(image));
    let config = &read_json(&blob(&manifest["config"]))["config"];
    assert_eq!(config["User"], "65532:65532");
    assert_eq!(config["Entrypoint"], json!(["/usr/bin/bundle-operator"]));

    let [layer] = items(&manifest["layers"]) else { panic!("expected one layer: {manifest}") };
    let listing = program("tar").run_on("-tzf", blob(layer));
    let is_support = |path: &&str| path.ends_with('/') || path.starts_with("./etc/") || path.contains(".so.");
    assert_eq!(listing.lines().filter(|path| !is_support(path)).collect::<Vec<_>>(), ["./usr/bin/bundle-operator"]);
    let mut unpacked = flate2::read::GzDecoder::new(fs::File::open(blob(layer)).unwrap());
    let size = std::io::copy(&mut unpacked, &mut std::io::sink()).unwrap();
    assert!(size < 40_000_000, "{size} bytes unpacked");
}

#[test]
fn the_same_program_gives_the_same_archive() {
    let folder = tempfile::tempdir().unwrap();
    let pack = |name: &str| {
        let mut command = script("image").command("archive");
        succeeded(output_of(command.arg(folder.path().join(name)).args(["localhost/a:1", "/bin/cat"]), b""));
        fs::read(folder.path().join(name)).unwrap()
    };
    assert!(pack("one.tar") == pack("another folder/two.tar"));
}

#[test]
fn a_release_refuses_a_tag_that_is_not_the_version() {
    script("release").run(&format!("version v{VERSION}"));
    assert_names(&script("release").try_with_input("version v99.0.0", "").unwrap_err(), &["Cargo.toml", "99.0.0"]);
}

#[test]
fn a_release_pushes_an_image_index_and_charts_that_use_it() {
    let (crane, helm, release) = (pinned("crane"), pinned("helm"), script("release").with_tools("crane helm"));
    // The cluster is here for its private network.
    let t = shared_cluster!();
    let mut registry = crane.command("registry serve --address localhost:5000");
    let mut registry = registry.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_until("the registry to listen", || TcpStream::connect("localhost:5000").is_ok());
    let dist = t.dir.join("dist");
    fs::create_dir(&dist).unwrap();
    fs::copy(Path::new(ROOT).join(operator_image()), dist.join("image-linux.tar")).unwrap();

    release.run_on(&format!("push v{VERSION} localhost:5000/team"), dist);

    let image = format!("localhost:5000/team/bundle-operator:{VERSION}");
    crane.run(&format!("validate --remote {image}"));
    let index: Value = serde_json::from_str(&crane.run(&format!("manifest {image}"))).unwrap();
    assert_eq!(index["manifests"][0]["platform"]["os"], "linux");
    let from_registry = format!("--plain-http --version {VERSION} oci://localhost:5000/team/charts");
    for (chart, flags) in
        [("bundle-operator", "--kube-version 1.29.0"), ("bundle", "--set wait.enabled=true,manifests=a")]
    {
        let manifests = helm.run(&format!("template app {flags} {from_registry}/{chart}"));
        assert_names(&manifests, &[&format!("image: \"{image}\"")]);
        assert!(!manifests.contains("bundle-operator:dev"), "in {chart}");
    }
    registry.kill().unwrap();
    registry.wait().unwrap();
}
