//! From a spec to a plan: fetches the sources, reads them, asks the cluster about their kinds, and orders them.

use std::sync::Arc;

use super::{
    caller::Caller,
    earlier_secrets,
    existing_install::Lookups,
    facts::gather_facts,
    generated,
    host::{Host, MemoryNeed},
    live_values::read_live_values,
    remote_sources, salts, sources,
    values::read_values,
};
use crate::{
    api::{BundleSpec, ContentRecord, MAX_DEPENDENCIES, ManifestBundle, Reason},
    claims::Identity,
    content::{Content, FileSet, ReadError, Salts, inputs, most_bytes, revision},
    engine::{AppliedBefore, BundleBlock, LiveReads, Load, Loaded},
    manifest::{Invalid, MAX_BYTES},
    migrate,
    plan::{BYTES_PER_OBJECT, Facts, Plan, expressions},
    protocol::redact::{Redactor, Secrets},
    remote::Blobs,
    tailor::Values,
    util::digest::random_salt,
};

const BYTES_PER_BUNDLE: usize = 6_000;
const BYTES_PER_DEPENDENCY: usize = 2_000;
const BYTES_PER_EXPRESSION_BYTE: usize = 100;

pub async fn load(
    caller: &Caller<'_, impl Host>,
    bundle: Arc<ManifestBundle>,
    mut facts: Facts,
    unless_revision: Option<String>,
    unstored: Blobs,
    applied: AppliedBefore,
) -> Load {
    let generation = bundle.generation();
    let mut sources = Vec::new();
    let mut draft = None;
    let mut secrets = None;
    let mut live_reads = LiveReads::default();
    let content = async {
        let mut sets = sources::read_all(caller, &bundle.spec.manifests_from, &mut sources).await?;
        let mut values = Values::declared(&bundle.spec.values)?;
        let problems = read_values(caller.host, caller.identity, &bundle, &facts, &mut values, &mut sources).await;
        if let Some(block) = problems.into_iter().next() {
            // A source that has yet to be fetched comes first, since it names objects too.
            remote_sources::read_all(caller, &bundle, &unstored, &mut sets, &mut sources).await?;
            draft = make_draft(caller, &bundle, sets, values, facts).await.ok().map(Arc::new);
            return Err(block);
        }
        live_reads = read_live_values(caller.host, caller.identity, &bundle, &mut values, &mut sources).await;
        let has_own_salts = use_own_salts(caller, &bundle, facts.earlier.as_ref(), &mut sets, &mut values).await?;
        let revision = revision(generation, &sets, &values);
        if unless_revision.as_ref() == Some(&revision) {
            return Ok(None);
        }
        facts.is_same_content = migrate::has_same_sources(&facts, generation, &sources);
        let in_the_cluster = bundle.spec.manifests_from.iter().filter(|source| !source.is_remote());
        let unpinned = in_the_cluster.zip(&sets).filter(|(source, _)| inputs::is_unpinned(source)).map(|(_, set)| set);
        let hashes = inputs::hashes(unpinned, &values).into_iter().map(|(hash, _)| hash).collect();
        let was_fetched = facts.earlier.as_ref().is_some_and(|content| content.is_fetched);
        let digests = remote_sources::read_all(caller, &bundle, &unstored, &mut sets, &mut sources).await?;
        if was_fetched || !digests.is_empty() {
            remote_sources::delete_other_copies(caller, &bundle, &digests).await;
        }
        let mut plan = plan(caller, bundle.clone(), sets, values, facts, &mut secrets).await?;
        plan.content.has_own_salts = has_own_salts;
        plan.content.generated = generated::places(&bundle);
        plan.inputs.hashes = hashes;
        let secrets = secrets.get_or_insert_default();
        if applied.ready_revision.as_ref() != Some(&revision) {
            secrets.add(earlier_secrets::read(caller, &plan, &applied).await);
        }
        let resting_bytes = spec_bytes(&bundle) + plan.resting_bytes() + secrets.bytes();
        reserve_memory(caller.host, &bundle, MemoryNeed::Exactly(resting_bytes))?;
        Ok(Some(Loaded { revision, plan: Arc::new(plan), resting_bytes }))
    };
    let mut content = content.await;
    if let Err(block) = &mut content {
        // The engine keeps nothing of content that it cannot use. A deletion goes on without a plan, so it needs the values.
        let known = if bundle.is_deleting() { secrets.clone() } else { secrets.take() };
        block.message = Redactor::of(known.unwrap_or_default()).mask(&block.message).into();
    }
    Load { generation, sources, live_reads, content, draft, secrets }
}

/// The bundle's manifests, before any tailoring. `unstored` are the fetched blobs that have no copy in the cluster.
pub async fn read_content(
    host: &impl Host,
    identity: &Identity,
    bundle: &ManifestBundle,
    unstored: &Blobs,
) -> Result<Content, BundleBlock> {
    let caller = &Caller::new(host, identity);
    let versions = &mut Vec::new();
    let mut sets = sources::read_all(caller, &bundle.spec.manifests_from, versions).await?;
    remote_sources::read_all(caller, bundle, unstored, &mut sets, versions).await?;
    Ok(read(bundle, sets, false)?)
}

pub async fn read_unpinned_sources(
    host: &impl Host,
    identity: &Identity,
    bundle: &ManifestBundle,
) -> Result<Vec<FileSet>, BundleBlock> {
    let unpinned: Vec<_> =
        bundle.spec.manifests_from.iter().filter(|source| inputs::is_unpinned(source)).cloned().collect();
    sources::read_all(&Caller::new(host, identity), &unpinned, &mut Vec::new()).await
}

/// Returns whether nothing is left that is salted with the UID of its Secret.
async fn use_own_salts(
    caller: &Caller<'_, impl Host>,
    bundle: &ManifestBundle,
    earlier: Option<&ContentRecord>,
    sets: &mut [FileSet],
    values: &mut Values,
) -> Result<bool, BundleBlock> {
    let in_use = Salts::in_use(sets, values);
    if in_use.is_empty() {
        return Ok(true);
    }
    let own = salts::read_or_create(caller, bundle, earlier, in_use).await;
    let Some(own) = own.map_err(|failure| BundleBlock::unreadable("the bundle's salts", &failure))? else {
        return Ok(false);
    };
    own.apply(sets, values);
    Ok(true)
}

fn reserve_memory(host: &impl Host, bundle: &ManifestBundle, need: MemoryNeed) -> Result<(), BundleBlock> {
    // A bundle that is being deleted only glances at its plan.
    if bundle.is_deleting() {
        return Ok(());
    }
    host.reserve_memory(need).map_err(|why| BundleBlock::waiting(Reason::WaitingForMemory, why))
}

fn spec_bytes(ManifestBundle { spec, .. }: &ManifestBundle) -> usize {
    let inline = spec.manifests.iter().flatten().map(|manifest| manifest.0.get().len());
    let tailoring = spec.overrides.iter().flat_map(|it| &it.patch).chain(spec.values.iter().flat_map(|it| &it.value));
    let tailoring = tailoring.chain(spec.existing.iter().map(|it| &it.patch));
    let inline = inline.chain(tailoring.map(|json| json.0.get().len()));
    let compiled = expressions(&spec.overrides).map(|expression| BYTES_PER_EXPRESSION_BYTE * expression.len());
    BYTES_PER_BUNDLE + BYTES_PER_DEPENDENCY * spec.depends_on.len() + inline.chain(compiled).sum::<usize>()
}

/// The most times that the spec's settings can make us go through the manifests.
fn passes(spec: &BundleSpec) -> usize {
    const BYTES_PER_PASS: usize = 256;
    1 + serde_json::to_vec(&(&spec.overrides, &spec.images)).map_or(0, |json| json.len()) / BYTES_PER_PASS
}

/// Sets `secrets` as soon as there are manifests, because the errors from then on may quote them.
async fn plan(
    Caller { host, identity, .. }: &Caller<'_, impl Host>,
    bundle: Arc<ManifestBundle>,
    sets: Vec<FileSet>,
    values: Values,
    mut facts: Facts,
    secrets: &mut Option<Secrets>,
) -> Result<Plan, BundleBlock> {
    let spec = &bundle.spec;
    // Values and patches can make much of little.
    let has_patches = !spec.existing.is_empty() || spec.overrides.iter().any(|given| given.patch.is_some());
    let may_grow = has_patches || !spec.values.is_empty();
    let bytes = if may_grow { MAX_BYTES } else { most_bytes(spec.manifests.as_deref().unwrap_or_default(), &sets) };
    let bytes = bytes.saturating_mul(passes(spec));
    let goes_back = || facts.is_rollback || facts.ready_specs.contains(&inputs::spec_digest(spec));
    let would_prune = !spec.existing.is_empty() && facts.has_objects && !goes_back();
    let reading = bundle.clone();
    let tailor = move || {
        let content = read(&reading, sets, would_prune)?;
        let tailored = content.tailored(&reading, &values);
        let found = tailored.as_ref().unwrap_or(&content).secrets(&reading, &values)?;
        Ok::<_, Invalid>((tailored, found))
    };
    let (tailored, found) = host.compute(bytes, tailor).await?;
    let secrets = secrets.insert(found);
    let content = tailored?;
    if facts.new_salt.is_empty() {
        facts.new_salt = random_salt().map_err(|error| BundleBlock::waiting(Reason::Retrying, error.to_string()))?;
    }
    // Many bundles can be waiting to be planned, each with its content.
    reserve_memory(*host, &bundle, MemoryNeed::AtLeast(content.stored_bytes() + secrets.bytes()))?;
    // A failed lookup does not stop the plan. If an apply then contradicts the plan, a new one is made.
    gather_facts(*host, &identity.actor, &content.manifests, bundle.target_namespace(), &mut facts).await;
    let lookups = Lookups { host: *host, actor: &identity.actor, bundle: &bundle };
    let unreadable = |failure| BundleBlock::unreadable("the objects", &failure);
    if !bundle.is_deleting() {
        facts.found = lookups.releases(&content.manifests, &facts).await.map_err(unreadable)?;
    }
    // A byte of an expression takes about as long to compile as a kilobyte of manifests takes to plan.
    let expression_bytes: usize = expressions(&bundle.spec.overrides).map(String::len).sum();
    let bytes = content.bytes().max(1 << 10).saturating_mul(passes(spec)) + (expression_bytes << 10);
    let content = Arc::new(content);
    let make_plan = |mut facts: Facts| {
        let (content, bundle) = (content.clone(), bundle.clone());
        host.compute(bytes, move || {
            migrate::recognise_content(&mut facts, &content.manifests, bundle.target_namespace());
            let mut plan = content.plan(&bundle, &facts)?;
            plan.inputs.spec_digest = inputs::spec_digest(&bundle.spec);
            Ok::<_, Invalid>((plan, facts))
        })
    };
    let (mut plan, mut facts) = make_plan(facts).await?;
    // Only a plan tells what the hooks need. It is made again if the inventory was wrong about which of that exists.
    while !bundle.is_deleting() {
        let mut is_outdated = false;
        for node in plan.to_look_up.iter().filter_map(|id| plan.node(id)) {
            if !facts.exists.contains_key(&node.id) {
                let assumed = facts.is_existing(&node.id);
                let exists = lookups.exists(&node.manifest).await.map_err(unreadable)?.unwrap_or(assumed);
                facts.exists.insert(node.id.clone(), exists);
                is_outdated |= exists != assumed;
            }
        }
        if !is_outdated {
            break;
        }
        (plan, facts) = make_plan(facts).await?;
    }
    // A hook may have got its name only now.
    let hooks = plan.nodes.iter().filter(|node| node.hook.is_some()).map(|node| &*node.manifest);
    secrets.add(Secrets::of(hooks, [], &[]));
    Ok(plan)
}

/// The objects of content that lacks a value. No patch can rename one, so those are left out.
async fn make_draft(
    Caller { host, identity, .. }: &Caller<'_, impl Host>,
    bundle: &ManifestBundle,
    sets: Vec<FileSet>,
    values: Values,
    mut facts: Facts,
) -> Result<Plan, BundleBlock> {
    let mut unpatched = bundle.clone();
    for given in &mut unpatched.spec.overrides {
        given.patch = None;
    }
    let tailor = move || Ok::<_, Invalid>((read(&unpatched, sets, false)?.tailored(&unpatched, &values)?, unpatched));
    let (content, unpatched) = host.compute(MAX_BYTES, tailor).await?;
    reserve_memory(*host, bundle, MemoryNeed::AtLeast(content.stored_bytes()))?;
    gather_facts(*host, &identity.actor, &content.manifests, bundle.target_namespace(), &mut facts).await;
    let draft = host.compute(MAX_BYTES, move || content.draft(&unpatched, &facts)).await?;
    reserve_memory(*host, bundle, MemoryNeed::Exactly(draft.named().count() * BYTES_PER_OBJECT))?;
    Ok(draft)
}

/// With `would_prune`, a spec that has only patches counts as empty, because the bundle would lose its objects.
fn read(
    ManifestBundle { spec, .. }: &ManifestBundle,
    sets: Vec<FileSet>,
    would_prune: bool,
) -> Result<Content, Invalid> {
    spec.deadline().map_err(|error| Invalid::new(format!("progressDeadline is not a duration: {error}")))?;
    if spec.depends_on.len() > MAX_DEPENDENCIES {
        return Err(Invalid::too_large(format!("dependsOn names more than {MAX_DEPENDENCIES} bundles")));
    }
    let content = Content::read(spec.manifests.as_deref().unwrap_or_default(), sets).map_err(|error| match error {
        ReadError::Invalid(invalid) => invalid,
        ReadError::Empty(name) => Invalid::new(format!("{name} holds no object")),
    })?;
    // An empty bundle is more often an accident than a wish to prune everything.
    let may_only_patch = !spec.existing.is_empty() && !would_prune;
    if content.manifests.is_empty() && !spec.manifests.as_ref().is_some_and(Vec::is_empty) && !may_only_patch {
        return Err(Invalid::new("the spec holds no manifests; to prune everything, set `manifests: []`"));
    }
    Ok(content)
}
