//! `owner`: which bundles manage an object, and who else has written to it.

use clap::Args;
use console::Term;
use serde_json::{Value, json};

use crate::{
    api::{BundleKey, Entry, marks},
    cli::{
        connection::{Connection, typed_bundle},
        kubeconfig::ClusterArgs,
        output::{Exit, OrStop, Stop, format::Format, printable, table::age, terminal},
        owner,
    },
    manifest::{Gvk, ObjectId},
    object::{
        live::paused,
        managed_fields::{bundle_managers, entries},
    },
    protocol::request::{Address, Verb},
    util::json::Lenient,
};

/// From a Pod through its Job to a CronJob and its custom resource, with room to spare.
const MOST_OWNERS_FOLLOWED: usize = 8;

#[derive(Args, Debug)]
pub struct OwnerArgs {
    /// The object as kubectl names it, such as deploy/web. -n is its namespace
    #[arg(value_name = "KIND/NAME", value_parser = kind_and_name)]
    object: (String, String),

    /// Print the answer as data
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
}

/// An object in the cluster, of which only the metadata has been read.
struct Found {
    id: ObjectId,
    live: Value,
}

pub async fn run(args: &OwnerArgs, cluster: &ClusterArgs) -> OrStop<Exit> {
    let connection = Connection::open(cluster, "")?;
    let (kind, name) = &args.object;
    let gvk = connection.discovery.kind_named(kind).await?;
    let gvk = gvk.ok_or_else(|| Stop::bad_input(format!("the cluster has no kind {kind}")))?;
    let mut chain = vec![read(&connection, &gvk, name).await?];
    while chain.len() < MOST_OWNERS_FOLLOWED
        && let Some(controller) = controller_of(&connection, &chain[chain.len() - 1].live).await
    {
        chain.push(controller);
    }
    let top = &chain[chain.len() - 1];
    let mut bundles = Vec::new();
    for key in bundle_managers(&top.live).filter_map(|(manager, _)| marks::bundle_of_manager(manager)?.split_once('/'))
    {
        let key = BundleKey::new(key.0, key.1);
        bundles.push((entry_in(&connection, &key, &top.id).await, key));
    }
    match args.output {
        Some(format) => format.print(data(top, &bundles)),
        None => {
            let fitted = |line: &String| terminal::wrapped(&printable(line), &Term::stdout());
            terminal::print_lines(text(&chain, top, &bundles).iter().map(fitted))
        }
    }?;
    Ok(if bundles.is_empty() { Exit::NotYet } else { Exit::Done })
}

fn kind_and_name(text: &str) -> Result<(String, String), &'static str> {
    let parts = text.split_once('/').filter(|(kind, name)| !kind.is_empty() && !matches!(*name, "" | "." | ".."));
    parts.map(|(kind, name)| (kind.into(), name.into())).ok_or("write it as KIND/NAME, such as deploy/web")
}

async fn read(connection: &Connection, gvk: &Gvk, name: &str) -> OrStop<Found> {
    let served = connection.discovery.resolve(gvk, false).await?;
    let id =
        ObjectId::new(gvk.group(), &gvk.kind, if served.namespaced { &connection.key.namespace } else { "" }, name);
    match connection.send(&Address::of(&id, gvk, &served), Verb::GetMetadata).await {
        Ok(live) => Ok(Found { id, live }),
        Err(failure) if failure.is_not_found() => Err(Stop::trouble(format!("there is no {id}"))),
        Err(failure) => Err(failure.into()),
    }
}

/// An object that a bundle has applied needs no more looking.
async fn controller_of(connection: &Connection, live: &Value) -> Option<Found> {
    if bundle_managers(live).next().is_some() {
        return None;
    }
    let owner = live["metadata"]["ownerReferences"].items().iter().find(|it| it["controller"] == true)?;
    let gvk = Gvk::new(owner["apiVersion"].text(), owner["kind"].text());
    read(connection, &gvk, owner["name"].text()).await.ok().filter(|it| it.live["metadata"]["uid"] == owner["uid"])
}

/// The error says why the bundle does not tell.
async fn entry_in(connection: &Connection, key: &BundleKey, id: &ObjectId) -> Result<Entry, &'static str> {
    const UNREADABLE: &str = "which cannot be read";
    let bundle =
        connection.find(&Address::of_bundle(key)).await.map_err(|_| UNREADABLE)?.ok_or("which no longer exists")?;
    let status = typed_bundle(&bundle).map_err(|_| UNREADABLE)?.status.unwrap_or_default();
    status.objects.into_iter().find(|entry| ObjectId::from(entry) == *id).ok_or("which does not list it")
}

/// Status is written by an object's controller, which is not worth telling.
fn other_writers(live: &Value) -> impl Iterator<Item = &Value> {
    entries(live)
        .iter()
        .filter(|it| it["subresource"] != "status" && marks::bundle_of_manager(it["manager"].text()).is_none())
}

type Bundles = [(Result<Entry, &'static str>, BundleKey)];

fn text(chain: &[Found], top: &Found, bundles: &Bundles) -> Vec<String> {
    let mut lines: Vec<_> = chain.windows(2).map(|pair| format!("{} belongs to {}", pair[0].id, pair[1].id)).collect();
    for (entry, key) in bundles {
        let state = match entry {
            Ok(Entry { state, reason: Some(reason), .. }) => format!("where it is {} ({reason})", state.as_str()),
            Ok(entry) => format!("where it is {}", entry.state.as_str()),
            Err(why) => (*why).into(),
        };
        lines.push(format!("{} is in the bundle {key}, {state}", top.id));
    }
    if bundles.is_empty() {
        let tool = owner::describe(&top.live["metadata"]).map(|tool| format!("; it is managed by {tool}"));
        lines.push(format!("{} is in no bundle{}", top.id, tool.unwrap_or_default()));
    }
    lines.extend(paused(&top.live).map(|why| format!("  {why}")));
    for entry in other_writers(&top.live) {
        let when = entry["time"].text().parse().ok().map(|time| format!(" {} ago", age(Some(time))));
        lines.push(format!("  {} wrote to it{}", entry["manager"].text(), when.unwrap_or_default()));
    }
    lines
}

fn data(Found { id, live }: &Found, bundles: &Bundles) -> Value {
    let bundle = |(entry, key): &(Result<Entry, _>, BundleKey)| {
        let state = entry.as_ref().ok().map(|entry| entry.state);
        json!({"namespace": key.namespace, "name": key.name, "state": state})
    };
    let writer = |entry: &Value| json!({"manager": entry["manager"], "time": entry["time"]});
    json!({
        "object": {"group": id.group, "kind": id.kind, "namespace": id.namespace(), "name": id.name},
        "bundles": bundles.iter().map(bundle).collect::<Value>(),
        "otherManagers": other_writers(live).map(writer).collect::<Value>(),
    })
}
