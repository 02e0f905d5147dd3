//! Runs the engine's preview of a plan against the cluster.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use futures::{StreamExt, stream};

use super::{
    finding::{Effect, Finding},
    host::DryRunHost,
    interpreter::{Interpreter, Leaving, Results},
    live_secrets::LiveSecrets,
};
use crate::{
    actions::{Host, perform},
    api::{BundleStatus, ManifestBundle},
    cli::connection::Connection,
    engine::{Action, ActionResult, ApplyParams, ObjectResult, Preview, Removal},
    manifest::ObjectId,
    plan::{Facts, Node, Plan},
    protocol::{
        failure::{Class, Failure, absent_as_none},
        request::{Actor, Address, Verb},
    },
};

const ACTIONS_AT_ONCE: usize = 8;

/// For each object, the fields that applying it would remove, or why that is not known.
type RemovedFields = Vec<(ObjectId, Result<Vec<String>, String>)>;

/// A plan, to be tried on the cluster. A run fails only if the API server could not be asked.
pub struct DryRun<'a> {
    pub connection: &'a Connection,
    pub bundle: &'a Arc<ManifestBundle>,
    pub stored: &'a BundleStatus,
    pub plan: &'a Arc<Plan>,
}

impl<'a> DryRun<'a> {
    /// One finding for each object of the plan, in its order, and then one for each object that leaves the bundle.
    pub async fn findings(
        self,
        facts: &Facts,
        secrets: LiveSecrets,
        unread_values: &'a [String],
    ) -> Result<Vec<(ObjectId, Finding)>, Failure> {
        let mut interpreter = Interpreter { unread_values, ..self.interpreter(self.preview(), secrets).await? };
        let namespace = self.bundle.target_namespace();
        let moving: Vec<_> = self.plan.nodes.iter().map(|node| interpreter.moving_value(node, namespace)).collect();
        let of_wanted = |(node, moving): (&Node, Option<String>)| {
            let mut finding = interpreter.of_wanted(node, facts);
            if moving.is_some() && matches!(finding.effect, Effect::Unchanged | Effect::Change | Effect::Patch) {
                let effect = if node.manifest.is_patch { Effect::Patch } else { Effect::Change };
                finding = Finding { effect, note: moving, ..finding };
            }
            (node.id.clone(), finding.masked(&node.id))
        };
        let mut findings: Vec<_> = self.plan.nodes.iter().zip(moving).map(of_wanted).collect();
        findings.extend(interpreter.of_all_leaving());
        Ok(findings)
    }

    /// The findings for just the objects that leave the bundle. No request is made if there are none.
    pub async fn removals(self) -> Result<Vec<(ObjectId, Finding)>, Failure> {
        Ok(self.interpreter(self.preview().of_removals_only(), LiveSecrets::default()).await?.of_all_leaving())
    }

    /// The same in steps, of which each is gone before the next starts.
    pub async fn removals_in_order(self) -> Result<Vec<Vec<(ObjectId, Finding)>>, Failure> {
        let interpreter = self.interpreter(self.preview().of_removals_only(), LiveSecrets::default()).await?;
        let rounds: HashMap<_, _> = interpreter.leaving.iter().map(|(id, it)| (id.clone(), it.round)).collect();
        let mut steps = BTreeMap::<_, Vec<_>>::new();
        for (id, finding) in interpreter.of_all_leaving() {
            steps.entry(rounds[&id]).or_default().push((id, finding));
        }
        Ok(steps.into_values().collect())
    }

    pub async fn removed_fields(self, objects: HashSet<ObjectId>) -> Result<RemovedFields, Failure> {
        let nodes: Vec<_> = self.plan.nodes.iter().filter(|node| objects.contains(&node.id)).collect();
        let mut interpreter = self.interpreter(self.preview().of_applies_only(objects), LiveSecrets::default()).await?;
        Ok(nodes.into_iter().map(|node| (node.id.clone(), interpreter.removed_from(node))).collect())
    }

    fn preview(&self) -> Preview {
        Preview::new(self.bundle.clone(), self.stored, self.plan.clone())
    }

    async fn interpreter(&self, mut preview: Preview, mut secrets: LiveSecrets) -> Result<Interpreter<'a>, Failure> {
        let Self { connection, stored, plan, .. } = *self;
        let host = DryRunHost::new(connection);
        let leaving = run(&mut preview, &host).await?;
        let listed = stored.objects.iter().filter(|entry| entry.uid.is_some()).map(ObjectId::from).collect();
        let identity = preview.identity().clone();
        let [holding, liftable] = preview.preflight();
        let results = preview.into_results();
        let changed_services = results.keys().filter(|id| id.is("", "Service")).cloned().collect();
        let readable = read_what_was_not_dry_run(&host, plan, &results).await;
        let versions = results.keys().map(|id| (id.clone(), host.take_versions(id))).collect();
        secrets.learn_from(plan, &versions);
        Ok(Interpreter {
            host,
            identity,
            plan,
            listed,
            leaving,
            results,
            holding,
            liftable,
            versions,
            readable,
            changed_services,
            secrets,
            unread_values: &[],
        })
    }
}

async fn run(preview: &mut Preview, host: &DryRunHost<'_>) -> Result<BTreeMap<ObjectId, Leaving>, Failure> {
    let identity = &preview.identity().clone();
    host.real.other_bundles.take(preview.claims());
    // No status write precedes these removals, and the claims are listed just before them.
    host.claims().watched_up_to(u64::MAX);
    let mut leaving = BTreeMap::new();
    for round in 0.. {
        let actions = preview.next_actions();
        if actions.is_empty() {
            break;
        }
        for action in &actions {
            if let Action::Remove(removal) = action {
                let intended = match removal {
                    Removal { keep: true, .. } => Effect::Release,
                    Removal { is_patch: true, .. } => Effect::Unpatch,
                    _ => Effect::Prune,
                };
                leaving.insert(removal.id.clone(), Leaving { intended, round });
            }
            let may_recreate = matches!(action, Action::Apply(ApplyParams { intent, object, .. })
                if intent.allows_recreate(object.node(), false) || object.node().id.is_stateful_set());
            let is_patch = matches!(action, Action::Apply(params) if params.object.node().manifest.is_patch);
            if may_recreate || is_patch || matches!(action, Action::Remove(_)) {
                host.real.other_bundles.load().await;
            }
        }
        let mut results = stream::iter(actions).map(|it| perform(it, identity, host)).buffered(ACTIONS_AT_ONCE);
        while let Some(result) = results.next().await {
            match result {
                ActionResult::Object(_, Err(failure), _) if is_unreachable(&failure) => return Err(failure),
                result => preview.on_result(result),
            }
        }
    }
    Ok(leaving)
}

/// Returns those of the objects of which it is now known how they are, or that they are missing.
async fn read_what_was_not_dry_run(host: &DryRunHost<'_>, plan: &Plan, results: &Results) -> HashSet<ObjectId> {
    let was_not = |node: &&Node| results.get(&node.id).is_some_and(|it| !matches!(it, Ok(ObjectResult::Applied(_))));
    let read = async |node: &Node| {
        let served = host.discover(&node.manifest.gvk, false).await.ok()?;
        let address = Address::of(&node.id, &node.manifest.gvk, &served);
        absent_as_none(host.send(&Actor::Itself, &address, Verb::Get).await).ok().map(|_| node.id.clone())
    };
    let reads = stream::iter(plan.nodes.iter().filter(was_not)).map(read).buffered(ACTIONS_AT_ONCE);
    reads.filter_map(async |id| id).collect().await
}

fn is_unreachable(failure: &Failure) -> bool {
    failure.code == 401 || (failure.code == 0 && failure.class == Class::Retry)
}
