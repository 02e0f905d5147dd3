//! `list`: every bundle with its state.

use clap::Args;
use serde_json::{Value, json};

use crate::{
    api::{BundleState, ManifestBundle},
    cli::{
        connection::{Connection, typed_bundle},
        kubeconfig::ClusterArgs,
        operator_lease,
        output::{
            Exit, OrStop,
            format::Format,
            report::summary,
            table::{self, age},
            terminal,
        },
    },
    util::json::Lenient,
};

#[derive(Args, Debug)]
pub struct ListArgs {
    /// List the bundles of all namespaces
    #[arg(short = 'A', long)]
    all_namespaces: bool,

    /// Print the list as data
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
}

pub async fn run(args: &ListArgs, cluster: &ClusterArgs) -> OrStop<Exit> {
    let connection = Connection::open(cluster, "")?;
    let namespace = if args.all_namespaces { "" } else { &connection.key.namespace };
    let listed = connection.bundles_in(namespace).await.map_err(|failure| connection.about_bundle(&failure))?;
    let bundles: Vec<_> = listed.iter().filter_map(readable).collect();
    match args.output {
        Some(format) => format.print(json!({"bundles": bundles.iter().map(data).collect::<Value>()}))?,
        None if bundles.is_empty() && args.all_namespaces => terminal::report("There are no bundles."),
        None if bundles.is_empty() => {
            terminal::report(&format!("There are no bundles in the namespace {namespace}. -A lists those of all."));
        }
        None => {
            let first = usize::from(!args.all_namespaces);
            let heading = ["NAMESPACE", "NAME", "STATE", "READY", "AGE", "MESSAGE"];
            table::print(&heading[first..], bundles.iter().map(|bundle| row(bundle).split_off(first)))?;
        }
    }
    if !bundles.is_empty() {
        operator_lease::check(&connection).await?;
    }
    Ok(Exit::Done)
}

fn readable(bundle: &Value) -> Option<ManifestBundle> {
    let [namespace, name] = ["namespace", "name"].map(|field| bundle["metadata"][field].text());
    let warning = format!("cannot read the bundle {namespace}/{name}; is the operator newer than this plugin?");
    typed_bundle(bundle).inspect_err(|_| terminal::warn(warning)).ok()
}

fn row(bundle: &ManifestBundle) -> Vec<String> {
    let key = bundle.key();
    let created = bundle.metadata.creation_timestamp.as_ref().map(|time| time.0);
    let ready = bundle.current_status().and_then(|status| status.ready.clone()).unwrap_or("-".into());
    let needs_words = !bundle.is_ready() || bundle.spec.suspend;
    let message = if needs_words { bundle.ready_condition().map_or("", |ready| &ready.message) } else { "" };
    vec![key.namespace, key.name, format!("{:?}", BundleState::of(bundle)), ready, age(created), message.into()]
}

fn data(bundle: &ManifestBundle) -> Value {
    let mut data = summary(bundle);
    data["suspended"] = bundle.spec.suspend.into();
    data
}
