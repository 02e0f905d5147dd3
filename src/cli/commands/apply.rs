//! `apply`: pack, apply and follow.

use clap::Args;
use serde_json::{Value, json};

use super::{pack, rollback};
use crate::{
    api::{BundleState, ManifestBundle},
    cli::{
        adopting::{self, Existing},
        follow::WaitArgs,
        helm::{SecretArgs, Takeovers},
        input::spec,
        kubeconfig::ClusterArgs,
        output::{Exit, OrStop, Stop, counted, terminal},
        owner,
        packing::{Layout, SERVER_SIDE_LIMIT},
        proposal::{Proposal, ProposalArgs},
        pruning::{Consent, Pruning},
        revisions::Recorder,
        writing,
    },
    content::inputs,
    protocol::request::Verb,
    util::{
        json::{self, Lenient},
        text::some_of,
    },
};

#[derive(Args, Debug)]
#[command(mut_arg("fail_fast", |arg| arg.default_value_if("rollback_on_failure", "true", "true")))]
pub struct ApplyArgs {
    /// Also replace items of manifestsFrom that were written by hand, which prunes what only they hold
    #[arg(long)]
    replace_sources: bool,

    #[command(flatten)]
    secrets: SecretArgs,

    /// What this change is about, for `history` to show
    #[arg(short, long, value_name = "TEXT", value_parser = spec::note)]
    message: Option<String>,

    /// Do not ask before pruning much of the bundle, and approve a prune past pruneLimit
    #[arg(short, long)]
    yes: bool,

    /// If the bundle is Stalled or the wait times out, go back to the last revision that was Ready
    #[arg(long)]
    rollback_on_failure: bool,

    #[command(flatten)]
    wait: WaitArgs,

    #[command(flatten)]
    proposal: ProposalArgs,
}

pub async fn run(args: &ApplyArgs, cluster: &ClusterArgs) -> OrStop<Exit> {
    if args.rollback_on_failure && !args.wait.waits() {
        return Err(Stop::bad_input("--rollback-on-failure has to wait, so it does not go with --wait=false"));
    }
    let proposal = args.proposal.propose(cluster).await?;
    let Proposal { connection, content, live, plan, .. } = &proposal;
    let key = &connection.key;
    proposal.refuse_if_deleting()?;
    if args.rollback_on_failure {
        rollback::refuse_if_managed(connection, live)?;
    }
    if live.is_null()
        && cluster.namespace.is_none()
        && let Some(others) = connection.namespaces_with_a_namesake().await
    {
        terminal::warn(format!("this makes a new bundle {key}; if you meant the one in {others}, choose it with -n"));
    }
    if let Some(owner) = owner::describe(&live["metadata"]) {
        terminal::warn(format!(
            "the bundle {key} is managed by {owner}, which may undo this change or fail on it; make the change there too"
        ));
    }
    let others = proposal.other_sources();
    if !others.is_empty() && !args.replace_sources {
        let others = some_of(others.iter(), 3);
        return Err(Stop::bad_input(format!(
            "the bundle {key} also reads {others}; to drop that, pass --replace-sources"
        )));
    }
    let mut layout = content.layout(&key.name, SERVER_SIDE_LIMIT)?;
    args.secrets.check(&proposal).await?;

    let existing = Existing::look_up(&proposal).await;
    let takeovers = Takeovers::find(&proposal, &existing).await?;
    adopting::announce(&proposal, &existing, &args.wait).await?;
    let pruning = Pruning::of(&proposal).await?;
    pruning.announce(&proposal, &args.wait)?;
    pruning.confirm(key, Consent::new(args.yes, args.proposal.files.reads_standard_input()))?;
    let recorder = Recorder::start(connection, live).await;
    let (written, spec) = write(&proposal, &mut layout, &pruning).await?;
    let generation = &written["metadata"]["generation"];
    let verb = match &live["metadata"]["generation"] {
        Value::Null => "created",
        earlier if earlier == generation => {
            pruning.approve_unchanged(connection).await?;
            "unchanged"
        }
        _ => "configured",
    };
    let objects = counted(plan.nodes.len() + plan.skipped.len(), "object");
    let sources = match layout.sources.len() {
        0 => String::new(),
        count => format!(", {}", counted(count, "source")),
    };
    args.wait.tell(&format!("bundle {key} {verb} ({objects}{sources})"))?;
    let retired = takeovers.retire(connection, &args.wait).await;
    writing::tidy(connection, &spec, live, &written).await;
    recorder.finish(&written, args.message.as_deref().unwrap_or_default(), None).await;
    retired?;

    let is_ours = |bundle: &ManifestBundle| {
        if bundle.generation() == generation.number() || holds_the_same(bundle, &spec) {
            return Ok(true);
        }
        Err(Stop::new(Exit::NotYet, format!("someone else has changed the manifests of the bundle {key}")))
    };
    let ending = args.wait.finish(connection, &is_ours).await;
    let is_ready = matches!(ending, Ok(Exit::Done));
    if !args.rollback_on_failure
        || is_ready
        || !connection.bundle().await.is_ok_and(|it| has_failed(&it, generation.number()))
    {
        return ending;
    }
    let request = rollback::Request {
        to: None,
        message: "the apply failed",
        yes: true,
        refetch: Default::default(),
        wait: &args.wait,
    };
    let what = match rollback::roll_back(&request, proposal.connection).await {
        Ok(Exit::Done) => "and has been rolled back",
        Ok(_) => "and the rollback has not become Ready",
        Err(stop) => {
            terminal::report(&stop.report);
            "and so has the rollback"
        }
    };
    Err(Stop::new(Exit::Stalled, format!("the apply has failed, {what}")))
}

/// What someone else has changed since is not rolled back. Nor is a spec that has been Ready, and has only met trouble.
fn has_failed(bundle: &ManifestBundle, generation: i64) -> bool {
    let last = bundle.status.as_ref().and_then(|status| status.history.last());
    let was_ready =
        last.is_some_and(|it| it.ready_at.is_some() && it.spec_digest == Some(inputs::spec_digest(&bundle.spec)));
    bundle.generation() == generation
        && !was_ready
        && matches!(BundleState::of(bundle), BundleState::Stalled | BundleState::Invalid | BundleState::Progressing)
}

/// Returns the bundle's metadata, and its spec.
async fn write(proposal: &Proposal, layout: &mut Layout, pruning: &Pruning) -> OrStop<(Value, Value)> {
    let Proposal { connection, given, live, spec, private, .. } = proposal;
    let mut are_changed = Vec::new();
    for source in &mut layout.sources {
        let existing = writing::existing(connection, source.store, &source.name).await?;
        are_changed.push(!source.reuse(&existing));
    }
    let mut whole = spec.clone();
    let mut patch = Value::from(given.0.clone());
    layout.fill(&mut whole);
    layout.fill(&mut patch);
    let changed: Vec<_> =
        layout.sources.iter().zip(are_changed).filter_map(|(it, is_changed)| is_changed.then_some(it)).collect();
    writing::write_sources(connection, &changed, private, &whole).await?;
    let bundle = pack::bundle(&connection.key.name, whole.clone());
    // A server-side apply would remove the fields that an earlier run set and this one was not given.
    let written = if live.is_null() {
        let created = connection.send(&connection.address(), Verb::Create { object: bundle, dry_run: false }).await;
        created.map_err(|failure| connection.about_bundle(&failure))?
    } else {
        let mut patch = json!({"metadata": writing::metadata_patch(connection, live, &whole), "spec": patch});
        pruning.approve_in(&mut patch, live);
        connection.edit_bundle(patch).await?
    };
    Ok((written, whole))
}

fn holds_the_same(bundle: &ManifestBundle, spec: &Value) -> bool {
    let inline =
        bundle.spec.manifests.iter().flatten().map(|item| json::parse(item.0.get().as_bytes()).unwrap_or_default());
    inline.collect::<Value>() == spec["manifests"] && json!(bundle.spec.manifests_from) == spec["manifestsFrom"]
}
