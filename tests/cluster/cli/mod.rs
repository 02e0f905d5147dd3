//! `kubectl bundle` against a cluster.

mod apply;
mod bundle_files;
mod chart_secrets;
mod charts;
mod clues;
mod connecting;
mod corpus;
mod delete;
mod diff;
mod how_to;
mod life_cycles;
mod looking;
mod masking;
mod pack;
#[path = "../../cli/page.rs"]
mod page;
mod private_values;
mod prune;
mod read_only;
mod rename;
mod revisions;
#[path = "../../cli/run.rs"]
mod run;
mod status;
mod tailoring;

use std::process::Command;

use run::Run;

use crate::support::*;

impl Cluster {
    /// Runs the plugin in the test's namespace. `arguments` are split at spaces.
    fn plugin(&self, arguments: &str, input: &str) -> Run {
        self.plugin_in(&self.namespace, arguments, input)
    }

    fn plugin_in(&self, namespace: &str, arguments: &str, input: &str) -> Run {
        self.plugin_anywhere(&format!("{arguments} -n {namespace}"), input)
    }

    fn plugin_anywhere(&self, arguments: &str, input: &str) -> Run {
        Run::of(&mut self.plugin_command(arguments), input.as_bytes())
    }

    fn plugin_command(&self, arguments: &str) -> Command {
        let mut command = Command::new(run::PLUGIN);
        // kubectl allows a file in the list to be absent.
        let kubeconfigs = std::env::join_paths(["absent", "kubeconfig"].map(|name| self.dir.join(name))).unwrap();
        command.env("KUBECONFIG", kubeconfigs).args(self.render(arguments).split(' '));
        command
    }

    /// Runs a shell command in which `$PLUGIN` is the plugin, at a terminal where someone types `typed`.
    fn at_a_terminal(&self, command: &str, typed: &str) -> Run {
        let mut script = Command::new("script");
        script
            .args(["--quiet", "--return", "--command", &self.render(command), "/dev/null"])
            .env("PLUGIN", run::PLUGIN);
        Run::of(script.env("KUBECONFIG", self.dir.join("kubeconfig")), typed.as_bytes())
    }

    /// Runs the plugin with manifests for `-f -`.
    fn plugin_on(&self, arguments: &str, manifests: &[&str]) -> Run {
        self.plugin(&format!("{arguments} -f -"), &self.render(&manifests.join("\n---\n")))
    }

    /// `kubectl bundle pack | kubectl apply -f -`
    #[track_caller]
    fn pack_and_apply(&self, arguments: &str, input: &str) {
        let packed = self.plugin(&format!("pack {arguments} -f -"), input).exits(0).stdout;
        self.try_kubectl("apply -f -", packed.as_bytes()).unwrap();
    }

    /// The names of the packed sources in the test's namespace.
    fn sources(&self) -> Vec<String> {
        let list =
            |plural| self.list(&format!("/api/v1/namespaces/$NS/{plural}?labelSelector=manifestbundle.dev/source-of"));
        ["configmaps", "secrets"]
            .into_iter()
            .flat_map(list)
            .map(|source| text(&source["metadata"]["name"]).into())
            .collect()
    }
}

fn login(password: &str) -> String {
    format!(
        "{{apiVersion: v1, kind: Secret, metadata: {{name: login}}, stringData: {{user: admin, password: {password}}}}}"
    )
}

/// Too large to stay inline, and to share one source.
fn bulk() -> String {
    run::noisy_config_maps(3, 80).trim_end().replace('\n', "\n---\n")
}
