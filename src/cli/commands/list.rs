//! `list`: every bundle with its state.

use clap::Args;
use serde_json::{Value, json};

use crate::{
    api::{BundleState, ManifestBundle},
    cli::{
        connection::{Connection, parse_bundle},
        kubeconfig::ClusterArgs,
        operator_lease,
        output::{
            exit::{Exit, OrStop},
            format::Format,
            table::{self, age},
            terminal,
        },
    },
    util::json::{Lenient, drop_nulls},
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
        Some(format) => {
            terminal::print(&format.document(&json!({"bundles": bundles.iter().map(data).collect::<Value>()})))?
        }
        None if bundles.is_empty() && args.all_namespaces => terminal::report("There are no bundles."),
        None if bundles.is_empty() => {
            terminal::report(&format!("There are no bundles in the namespace {namespace}. -A lists those of all."));
        }
        None => {
            let heading = ["NAMESPACE", "NAME", "STATE", "READY", "AGE", "MESSAGE"].map(String::from).to_vec();
            let rows = std::iter::once(heading).chain(bundles.iter().map(row));
            table::print(&rows.map(|row| row[usize::from(!args.all_namespaces)..].to_vec()).collect::<Vec<_>>())?;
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
    parse_bundle(bundle.to_string().as_bytes()).inspect_err(|_| terminal::warn(warning)).ok()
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
    let mut data = json!({
        "namespace": bundle.metadata.namespace,
        "name": bundle.metadata.name,
        "state": format!("{:?}", BundleState::of(bundle)),
        "ready": bundle.current_status().map(|status| &status.ready),
        "reason": bundle.ready_condition().map(|ready| &ready.reason),
        "message": bundle.ready_condition().map(|ready| &ready.message),
        "suspended": bundle.spec.suspend,
    });
    drop_nulls(&mut data);
    data
}
