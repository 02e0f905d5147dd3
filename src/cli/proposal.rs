//! What `apply`, `diff` and `rollback` share: manifests and flags, laid over the bundle that is in the cluster.

use serde::Deserialize;
use std::sync::Arc;

use clap::Args;
use serde_json::{Value, json};

use super::{
    connection::Connection,
    input::{
        content::{GivenContent, new_salt},
        files::FileArgs,
        remote::RefetchArgs,
        spec::{self, Given, SpecArgs},
    },
    kubeconfig::ClusterArgs,
    output::{OrStop, Stop, masking::PlacedValue},
    packing::{Layout, SERVER_SIDE_LIMIT, Store, sources_named_in},
    preview::{DryRunHost, LiveSecrets},
    stored::Stored,
    values::{self, OpenSecrets, PrivateValues},
};
use crate::{
    actions::{Lookups, gather_facts, read_salts},
    api::{BundleStatus, Entry, ManifestBundle, Source},
    content::Content,
    migrate,
    plan::{Facts, Plan},
    protocol::{failure::Class, request::Actor},
    remote::Remote,
    tailor::Values,
    util::json::Lenient,
};

#[derive(Args, Debug)]
pub struct ProposalArgs {
    /// The bundle's name
    #[arg(value_parser = spec::bundle_name)]
    name: String,

    #[command(flatten)]
    pub files: FileArgs,

    #[command(flatten)]
    spec: SpecArgs,
}

/// A bundle as the command would leave it, beside the bundle as it is.
pub struct Proposal {
    pub connection: Connection,
    pub content: GivenContent,
    pub given: Given,
    /// The bundle as it is, or null.
    pub live: Value,
    /// The spec as it would be, still with the manifests that it has now.
    pub spec: Value,
    /// The values that `spec` refers to, and does not hold.
    pub private: PrivateValues,
    /// The same spec in a bundle, without the manifests.
    pub bundle: Arc<ManifestBundle>,
    pub facts: Facts,
    pub plan: Arc<Plan>,
}

/// What the bundle holds now.
pub struct Current {
    pub bundle: ManifestBundle,
    /// It is not tailored.
    pub content: Content,
    pub values: Values,
}

impl ProposalArgs {
    /// For a `flag` that brings the whole spec itself.
    pub fn connect_if_nothing_is_given(&self, cluster: &ClusterArgs, flag: &str) -> OrStop<Connection> {
        if !self.files.is_empty() || !self.spec.given()?.0.is_empty() {
            return Err(Stop::bad_input(format!("{flag} takes neither manifests nor settings")));
        }
        Connection::open(cluster, &self.name)
    }

    /// The flags laid over the manifests that the bundle has.
    pub async fn propose_without_files(&self, cluster: &ClusterArgs, refetch: RefetchArgs) -> OrStop<Proposal> {
        let given = self.spec.given()?;
        let connection = Connection::open(cluster, &self.name)?;
        let live = connection.raw_bundle().await?;
        let content = Stored::of_spec(&live["spec"]).content(&connection, &live, refetch).await?;
        let given = given.with_lists_of(&live["spec"]);
        let spec = given.over(&live["spec"]);
        let content = GivenContent::of_stored(content);
        Proposal::new(connection, live, content, given, spec, PrivateValues::default(), Facts::default()).await
    }

    pub async fn propose(&self, cluster: &ClusterArgs) -> OrStop<Proposal> {
        let given = self.spec.given()?;
        let connect = || Connection::open(cluster, &self.name);
        // Bad input is found without a cluster, unless that has the credentials for it.
        let early = self.files.remote.has_credentials().then(connect).transpose()?;
        let mut content = GivenContent::read(&self.files, early.as_ref()).await?;
        let connection = early.map_or_else(connect, Ok)?;
        let live = connection.find_bundle().await?.unwrap_or_default();
        content.carry_over(&Vec::deserialize(&live["spec"]["manifestsFrom"]).unwrap_or_default());
        let mut given = given.with_lists_of(&live["spec"]);
        let mut spec = given.over(&live["spec"]);
        let typed = self.spec.typed_values();
        let private =
            hide_values(&connection, &content, &mut spec, &live["spec"], PrivateValues::default(), &typed).await?;
        if given.0.contains_key("values") || spec["values"] != live["spec"]["values"] {
            given.0.insert("values".into(), spec["values"].clone());
        }
        let mut is_same_content = false;
        if let Ok(mut layout) = content.layout(&connection.key.name, SERVER_SIDE_LIMIT) {
            content.salt_secrets(reuse_secret_sources(&connection, &mut layout).await);
            is_same_content = has_same_content(&layout, &spec, &live["spec"]);
        }
        Proposal::new(connection, live, content, given, spec, private, Facts { is_same_content, ..Facts::default() })
            .await
    }
}

/// Takes the values that end up in a Secret out of `spec`. Returns `private` with those, and with the live ones.
async fn hide_values(
    connection: &Connection,
    content: &GivenContent,
    spec: &mut Value,
    live_spec: &Value,
    mut private: PrivateValues,
    typed: &spec::TypedValues<'_>,
) -> OrStop<PrivateValues> {
    if PrivateValues::are_used(&connection.key.name, live_spec) {
        // If this fails, a value only gets a new key for nothing. The Secret is read again before it is written.
        let secret = connection.find(&PrivateValues::address(&connection.key)).await;
        private.add_live(&secret.ok().flatten().unwrap_or_default());
    }
    if values::literals(spec).next().is_some() {
        let bundle = spec::bundle(&connection.key, spec)?;
        let (values, _) = values::read(connection, &bundle, &private).await?;
        private.take_from(spec, live_spec, content, &bundle, &values, typed)?;
    }
    Ok(private)
}

async fn facts(
    connection: &Connection,
    content: &Content,
    bundle: &ManifestBundle,
    status: &Value,
    known: Facts,
) -> OrStop<Facts> {
    // An entry from a newer operator is no reason to stop.
    let entries = status["objects"].items().iter().filter_map(|entry| Entry::deserialize(entry).ok());
    let Facts { is_same_content, is_rollback, .. } = known;
    let mut facts = Facts { is_same_content, is_rollback, new_salt: new_salt()?, ..Facts::of_entries(entries) };
    let stored = BundleStatus::deserialize(status).unwrap_or_default();
    facts.earlier = migrate::content_record(&stored);
    facts.was_ready = stored.was_ever_ready();
    facts.unrecorded = migrate::unrecorded(&stored);
    let manifests = &content.manifests;
    let namespace = bundle.target_namespace();
    migrate::recognise_content(&mut facts, manifests, namespace);
    let host = DryRunHost::new(connection);
    if let Some((gvk, failure)) = gather_facts(&host, &Actor::Itself, manifests, namespace, &mut facts).await {
        return Err(Stop::trouble(format!("cannot look up {gvk}: {failure}")));
    }
    facts.found = match (Lookups { host: &host, actor: &Actor::Itself, bundle }).releases(manifests, &facts).await {
        // The operator looks for itself, with the bundle's rights.
        Err(failure) if failure.class == Class::Forbidden => Default::default(),
        found => found?,
    };
    Ok(facts)
}

/// Returns a salt for each Secret in the layout, which is the UID of its source.
async fn reuse_secret_sources(connection: &Connection, layout: &mut Layout) -> Vec<String> {
    let mut salts = Vec::new();
    for source in layout.sources.iter_mut().filter(|source| source.store == Store::Secret) {
        let live = connection.find(&source.address(&connection.key.namespace)).await.ok().flatten().unwrap_or_default();
        source.reuse(&live);
        salts.extend(vec![live["metadata"]["uid"].text().to_owned(); source.object_count()]);
    }
    salts
}

/// The digests cannot show this if a value or a salt cannot be read.
fn has_same_content(layout: &Layout, spec: &Value, live_spec: &Value) -> bool {
    let mut spec = spec.clone();
    layout.fill(&mut spec);
    let is_same_list = |field: &&str| spec[*field].items() == live_spec[*field].items();
    let patches = |spec: &Value| {
        let with_a_patch = spec["overrides"].items().iter().filter(|given| !given["patch"].is_null());
        with_a_patch.map(|given| json!([given["target"], given["patch"]])).collect::<Value>()
    };
    ["manifests", "manifestsFrom", "values", "images"].iter().all(is_same_list)
        && ["targetNamespace", "createNamespace"].iter().all(|field| spec[*field] == live_spec[*field])
        && patches(&spec) == patches(live_spec)
}

/// The plan of the bundle as it is.
pub async fn live_plan(connection: &Connection, live: &Value) -> OrStop<Plan> {
    let bundle = spec::bundle(&connection.key, &live["spec"])?;
    let content = Stored::of_spec(&live["spec"]).content(connection, live, RefetchArgs::default()).await?;
    let (values, _) = values::read(connection, &bundle, &PrivateValues::default()).await?;
    let content = GivenContent::of_stored(content).tailored(&bundle, &values)?;
    let facts = facts(connection, &content, &bundle, &live["status"], Facts::default()).await?;
    content.plan(&bundle, &facts).map_err(|invalid| Stop::bad_input(invalid.message))
}

impl Proposal {
    pub async fn of_rollback(
        connection: Connection,
        live: Value,
        stored: &Stored,
        refetch: RefetchArgs,
    ) -> OrStop<Self> {
        let content = GivenContent::of_stored(stored.content(&connection, &live, refetch).await?);
        let known = Facts { is_rollback: true, ..Facts::default() };
        let mut spec = stored.spec.clone();
        let typed = spec::TypedValues::new();
        let private =
            hide_values(&connection, &content, &mut spec, &live["spec"], stored.values.clone(), &typed).await?;
        Self::new(connection, live, content, Given::default(), spec, private, known).await
    }

    /// `known` has the facts that do not come from the cluster.
    async fn new(
        connection: Connection,
        live: Value,
        mut content: GivenContent,
        given: Given,
        spec: Value,
        private: PrivateValues,
        known: Facts,
    ) -> OrStop<Self> {
        let bundle = Arc::new(spec::bundle(&connection.key, &spec)?);
        let mut values = values::read_or_warn(&connection, &bundle, &private).await?;
        // Without the salts, content with a Secret only looks new. The operator reads them for itself.
        if let Some(uid) = live["metadata"]["uid"].as_str()
            && let Ok(Some(salts)) = read_salts(&DryRunHost::new(&connection), &connection.key, uid).await
        {
            content.use_salts(&salts);
            salts.apply(&mut [], &mut values);
        }
        let tailored = content.tailored(&bundle, &values)?;
        let facts = facts(&connection, &tailored, &bundle, &live["status"], known).await?;
        let plan = Arc::new(content.plan(&tailored, &bundle, &facts)?);
        Ok(Self { connection, content, given, live, spec, private, bundle, facts, plan })
    }

    pub fn refuse_if_deleting(&self) -> OrStop<()> {
        let key = &self.connection.key;
        if self.is_deleting() {
            return Err(Stop::trouble(format!("the bundle {key} is being deleted; apply it again once it is gone")));
        }
        Ok(())
    }

    /// The status that the bundle has now.
    pub fn stored(&self) -> OrStop<BundleStatus> {
        let stored = Option::deserialize(&self.live["status"]).map_err(|error| Stop::unreadable_bundle(&error))?;
        Ok(stored.unwrap_or_default())
    }

    pub async fn live_secrets(&self) -> LiveSecrets {
        let Ok(live) = spec::bundle(&self.connection.key, &self.live["spec"]) else { return LiveSecrets::default() };
        let read = values::read(&self.connection, &live, &PrivateValues::default()).await;
        let values: Vec<_> = read.map(|(values, _)| values.secrets().collect()).unwrap_or_default();
        // A packed source holds only Secrets, whose values are masked whatever they are.
        let has_more = live.spec.values.iter().any(|value| value.secret.is_some())
            || self.hand_written_sources().any(|(store, _)| store == Store::Secret);
        let current = if has_more { self.current().await } else { None };
        let tailored = current.and_then(|it| it.content.tailored(&it.bundle, &it.values).ok());
        // The manifests say which objects take a value. Without them, any object may.
        let holders = tailored.is_some().then(Vec::new);
        let values = values.iter().map(|it| PlacedValue { text: it.text.clone(), holders: holders.clone() }).collect();
        LiveSecrets { values, manifests: tailored.map(|content| content.manifests).unwrap_or_default() }
    }

    /// It is `None` if there is no bundle, or if its manifests cannot be read.
    pub async fn current(&self) -> Option<Current> {
        let Self { connection, live, .. } = self;
        let bundle = spec::bundle(&connection.key, live.get("spec")?).ok()?;
        let content = Stored::of_spec(&live["spec"]).content(connection, live, RefetchArgs::default()).await.ok()?;
        let (values, _) = values::read(connection, &bundle, &PrivateValues::default()).await.ok()?;
        Some(Current { bundle, content, values })
    }

    /// The values that end up in a Secret, and that the spec has in the open now or would have afterwards.
    pub async fn open_secrets(&self) -> OrStop<OpenSecrets> {
        let (values, _) = values::read(&self.connection, &self.bundle, &self.private).await?;
        let mut found = OpenSecrets::find(&self.spec, self.content.untailored(), &self.bundle, &values);
        let live_spec = &self.live["spec"];
        let stays = |earlier| values::literals(&self.spec).any(|later| later == earlier);
        if !values::literals(live_spec).all(stays) {
            found.extend(match self.current().await {
                Some(Current { bundle, content, values }) => OpenSecrets::find(live_spec, &content, &bundle, &values),
                None => OpenSecrets::all(live_spec),
            });
        }
        Ok(found)
    }

    pub fn is_deleting(&self) -> bool {
        !self.live["metadata"]["deletionTimestamp"].is_null()
    }

    /// The ConfigMaps and Secrets that the live bundle reads, and that someone has written by hand.
    fn hand_written_sources(&self) -> impl Iterator<Item = (Store, &str)> {
        let all = sources_named_in(&self.live["spec"]).map(|(store, name, _)| (store, name));
        all.filter(|(store, name)| !store.is_packed_for(&self.connection.key.name, name))
    }

    /// The live bundle's sources that were not packed for it, and so hold manifests that were not given here. Each
    /// `--from` takes the place of one source outside the cluster, as a new version does.
    pub fn other_sources(&self) -> Vec<String> {
        let sources = self.live["spec"]["manifestsFrom"].items().iter();
        let remote = sources.filter_map(|source| Remote::of(&Source::deserialize(source).ok()?).ok());
        let mut remote: Vec<_> = remote.map(|remote| remote.name).collect();
        let given: Vec<_> = self.content.references.iter().flat_map(Remote::of).map(|remote| remote.name).collect();
        remote.sort_by_key(|name| !given.contains(name));
        let in_the_cluster = self.hand_written_sources().map(|(store, name)| format!("{store} {name}"));
        in_the_cluster.chain(remote.into_iter().skip(given.len())).collect()
    }
}
