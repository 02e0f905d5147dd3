//! Grows the volume claims of a StatefulSet to the size of its templates.
//!
//! The server lets no template change, so `recreate` replaces the set, and leaves its pods. Each later apply of the new
//! content then grows what is still too small. That content is recorded only once nothing is, so a crash loses nothing.

use serde_json::{Value, json};

use crate::{
    actions::{host::Host, object_api::ObjectApi, stuck_pods, volume_claims::address},
    api::Reason,
    engine::{Applied, ApplyParams, Intent, ObjectResult},
    object::{
        claims::{self, REQUEST, capacity, request},
        leftovers::Merge,
        live::paused,
        stateful_sets::ordinals,
    },
    plan::{Node, Refusal},
    protocol::{
        failure::{Failure, absent_as_none},
        request::Verb,
    },
    util::{
        json::{Lenient, text_of},
        quantity::is_smaller,
    },
};

/// The claims of one StatefulSet. Any other object has none.
pub struct SetClaims<'a, H> {
    api: &'a ObjectApi<'a, H>,
    node: &'a Node,
    all: Vec<Claim>,
    /// The set exists, and its manifest makes one of its templates larger.
    is_enlarged: bool,
}

struct Claim {
    live: Value,
    ordinal: i64,
    /// The size in its template.
    wanted: Value,
}

impl Claim {
    fn name(&self) -> &str {
        self.live["metadata"]["name"].text()
    }

    /// Until a claim is bound, the server lets nothing in it change.
    fn is_bound(&self) -> bool {
        self.live["status"]["phase"] == "Bound"
    }

    /// A volume can be larger than what was asked for.
    fn size(&self) -> &Value {
        if capacity(&self.live).is_null() { request(&self.live) } else { capacity(&self.live) }
    }

    fn is_too_small(&self) -> bool {
        is_smaller(self.size(), &self.wanted)
    }

    fn needs_a_request(&self) -> bool {
        self.is_bound() && self.is_too_small() && is_smaller(request(&self.live), &self.wanted)
    }

    fn why_it_cannot_grow(&self, failure: &Failure) -> String {
        let cause = match self.live["spec"]["storageClassName"].as_str() {
            _ if !is_about_the_class(failure) => failure.message.clone(),
            Some(class) => format!("its storage class {class:?} does not allow volume expansion"),
            None => "it has no storage class that could expand it".into(),
        };
        let (name, from, to) = (self.name(), text_of(self.size()), text_of(&self.wanted));
        format!(
            "the claim {name} cannot grow from {from} to {to}, as spec.volumeClaimTemplates asks: {cause}; mend that, or \
             put the size back"
        )
    }

    fn progress(&self) -> String {
        let mut conditions = self.live["status"]["conditions"].items().iter();
        let cause = conditions.rfind(|it| it["status"] == "True" && it["message"].is_string());
        let unbound = (!self.is_bound()).then(|| "it can grow only once it is bound".into());
        let cause = paused(&self.live).or(unbound).or(cause.map(|it| it["message"].text().into()));
        let cause = cause.map(|it| format!(": {it}")).unwrap_or_default();
        format!("{} has {} of {}{cause}", self.name(), text_of(self.size()), text_of(&self.wanted))
    }
}

/// For a claim that is in the manifests itself.
pub fn refusal_to_grow(failure: &Failure) -> Option<ObjectResult> {
    let why =
        "it cannot grow, because its storage class does not allow volume expansion; mend that, or put the size back";
    is_about_the_class(failure).then(|| ObjectResult::Refused { why: why.into(), refusal: Some(Refusal::Size) })
}

fn is_about_the_class(failure: &Failure) -> bool {
    failure.message.contains("must support resize")
}

impl<'a, H: Host> SetClaims<'a, H> {
    pub async fn of(api: &'a ObjectApi<'a, H>, params: &'a ApplyParams) -> Result<Self, Failure> {
        let node = params.object.node();
        let mut all = Vec::new();
        let is_asked = params.intent != Intent::ReportDrift;
        let is_due = node.id.is_stateful_set() && node.options.finishes_upgrades && is_asked;
        let templates = if is_due { claims::templates(node) } else { Vec::new() };
        let mut is_enlarged = false;
        if !templates.is_empty() {
            // The operator lists the claims, so the bundle first has to show that the set is its business.
            let set = api.get().await?.unwrap_or_default();
            let mut pairs = set["spec"]["volumeClaimTemplates"].items().iter().zip(&templates);
            is_enlarged = pairs.any(|(old, new)| is_smaller(request(old), request(new)));
            let of_the_set = |live: &Value| {
                templates.iter().find_map(|template| {
                    let ordinal = claims::ordinal(live, template, &node.id.name)?;
                    Some(Claim { live: live.clone(), ordinal, wanted: request(template).clone() })
                })
            };
            let visit = |page: &[Value]| all.extend(page.iter().filter_map(of_the_set));
            api.caller.for_each_page(address(&node.id.namespace, ""), "", visit).await?;
            all.retain(|claim| claim.live["metadata"]["deletionTimestamp"].is_null());
        }
        Ok(Self { api, node, all, is_enlarged })
    }

    /// A template is not enlarged unless every claim can grow.
    pub async fn why_they_cannot_grow(&self) -> Result<Option<ObjectResult>, Failure> {
        for claim in self.all.iter().filter(|claim| self.is_enlarged && claim.needs_a_request()) {
            let patch = json!([{"op": "replace", "path": format!("/{}", REQUEST.join("/")), "value": claim.wanted}]);
            match self.send(claim, Verb::DryRunPatch(patch)).await {
                Err(failure) if self.api.caller.is_no_verdict(&failure) => return Err(failure),
                Err(failure) if failure.needs_a_person() => {
                    let refusal = is_about_the_class(&failure).then_some(Refusal::Size);
                    return Ok(Some(ObjectResult::Refused { why: claim.why_it_cannot_grow(&failure), refusal }));
                }
                reply => reply?,
            }
        }
        Ok(None)
    }

    /// Takes the next step once the set has been applied.
    pub async fn grow_for(&self, applied: Applied) -> Result<ObjectResult, Failure> {
        let set = &applied.observation.live;
        if !self.all.iter().any(Claim::is_too_small) || set.has(|it| it.hands_off.is_some()) {
            return Ok(ObjectResult::Applied(applied));
        }
        // A volume that no pod mounts gets its size when one next does.
        let in_use = ordinals(&self.api.get_existing().await?);
        for claim in self.all.iter().filter(|claim| claim.needs_a_request() && paused(&claim.live).is_none()) {
            // Someone else may be growing it further.
            let mut patch = json!({"metadata": {"resourceVersion": claim.live["metadata"]["resourceVersion"]}});
            patch.set(&REQUEST, claim.wanted.clone());
            match self.send(claim, Verb::Merge { patch, manager: self.api.manager().into() }).await {
                Err(failure) if failure.needs_a_person() && in_use.contains(&claim.ordinal) => {
                    return Ok(ObjectResult::Refused { why: claim.why_it_cannot_grow(&failure), refusal: None });
                }
                Err(failure) if !failure.needs_a_person() => return Err(failure),
                _ => {}
            }
        }
        let mounted: Vec<_> = self.all.iter().filter(|claim| in_use.contains(&claim.ordinal)).collect();
        let Some(next) = mounted.iter().find(|claim| claim.is_too_small()) else {
            return Ok(ObjectResult::Applied(applied));
        };
        // A file system grows only under a pod that has started.
        if set.has(|it| it.may_be_stuck) && !self.api.caller.host.is_dry_run() {
            let deleted = stuck_pods::delete(self.api.caller, self.node, &set.uid).await?;
            if !deleted.is_empty() {
                return Ok(ObjectResult::PodsDeleted(deleted));
            }
        }
        let done = mounted.iter().filter(|claim| !claim.is_too_small()).count();
        let message = format!("{done} of {} volume claims have their size; {}", mounted.len(), next.progress());
        Ok(ObjectResult::UnderWay { reason: Reason::GrowingClaims, message, migration: None })
    }

    async fn send(&self, claim: &Claim, verb: Verb) -> Result<(), Failure> {
        absent_as_none(self.api.caller.send(&address(&self.node.id.namespace, claim.name()), verb).await).map(drop)
    }
}

/// Whether the server would take `desired` if its templates kept their sizes.
pub async fn only_sizes_differ(api: &ObjectApi<'_, impl Host>, live: &Value, desired: &Value) -> Result<bool, Failure> {
    let mut same_sizes = desired.clone();
    claims::keep_sizes(&mut same_sizes, live);
    if same_sizes == *desired {
        return Ok(false);
    }
    match api.send(Verb::DryRunPatch(Merge::new(live, &same_sizes, api.manager()).as_patch(&[]))).await {
        Err(failure) if !failure.needs_a_person() => Err(failure),
        reply => Ok(reply.is_ok()),
    }
}
