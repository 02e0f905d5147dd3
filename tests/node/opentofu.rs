//! `examples/opentofu`, with the real Helm provider.

use std::{env::consts::ARCH, fs, os::unix::fs::symlink, path::Path};

use crate::{
    program::{pinned, program, script, succeeded},
    real_node::real_node,
    support::*,
};

/// Lays out the pinned provider as `tofu init -plugin-dir` expects it.
fn write_plugin_dir(installed: &str, plugins: &Path) {
    let prefix = Path::new(installed.trim()).parent().unwrap();
    let mut find = program("find").command("");
    find.arg(prefix).args(["-type", "f", "-name", "terraform-provider-helm_v*"]);
    let provider = succeeded(output_of(&mut find, b""));
    let provider = Path::new(provider.trim());
    let name = provider.file_name().unwrap().to_str().unwrap();
    let version = name.split('_').nth(1).unwrap().trim_start_matches('v');
    let arch = if ARCH == "aarch64" { "arm64" } else { "amd64" };
    let folder = plugins.join(format!("registry.opentofu.org/hashicorp/helm/{version}/linux_{arch}"));
    fs::create_dir_all(&folder).unwrap();
    symlink(provider, folder.join(name)).unwrap();
}

#[test]
fn one_apply_installs_the_operator_a_crd_and_its_resources_and_the_next_plan_is_empty() {
    let (tofu, provider) = (pinned("tofu"), script("tools").run("helm-provider"));
    let t = real_node!();
    program("cp").run_on("-R charts examples", &t.dir);
    write_plugin_dir(&provider, &t.dir.join("plugins"));
    let tofu = |arguments: &str| {
        let mut command = tofu.command(&format!("{arguments} -no-color -input=false"));
        command.current_dir(t.dir.join("examples/opentofu")).env("TF_VAR_kubeconfig", t.dir.join("kubeconfig"));
        succeeded(output_of(&mut command, b""))
    };
    let greetings = || t.list("/apis/example.com/v1/namespaces/greetings/greetings");

    tofu("init -plugin-dir=../../plugins");
    tofu("apply -auto-approve");
    let bundle = t.existing_bundle("bundle-system/greetings");
    assert_eq!(bundle.wait_ready().ready, "4/4");
    let texts: Vec<_> = greetings().iter().map(|greeting| greeting["spec"]["text"].clone()).collect();
    assert_eq!(texts, ["An item is an object, or the text of a file", "Hello, ${NAME} and {{ .Name }}"]);

    assert_names(&tofu("plan -detailed-exitcode"), &["No changes."]);

    tofu("destroy -auto-approve");
    assert!(!bundle.exists(), "the operator went before it had cleaned up after the bundle");
    assert_eq!(greetings(), [] as [Value; 0]);
}
