//! Things that do not stop a bundle from being Ready, but that its owner should know.

use std::collections::BTreeMap;

use crate::{
    engine::{
        interface::{Coverage, Registered},
        ledger::tracked::Tracked,
        state::Engine,
    },
    util::{masking::Masked, text::some_of},
};

const MAX_WARNINGS: usize = 16;
const MAX_WARNING_BYTES: usize = 400;

pub fn warnings(engine: &Engine) -> Vec<Masked> {
    let bundle = &engine.context.bundle;
    let mut warnings: Vec<_> =
        engine.survey.iter().flat_map(|it| it.webhooks.found()).map(Registered::warning).collect();
    if !bundle.is_deleting() {
        warnings.extend(engine.dependencies.warnings().chain(engine.content.warnings()));
    }
    if engine.has_plan() {
        warnings.extend(unwatched_kinds(engine));
        warnings.extend(from_applies(engine));
        warnings.extend(paused_objects(engine));
        let plan = engine.ledger.plan();
        // An override can still say `keep` about an object that has just left the bundle.
        let unused =
            plan.unused.iter().filter(|it| !engine.ledger.leaving().any(|other| it.matches(&other.tracked.id)));
        warnings.extend(unused.map(|unused| unused.message.clone()));
        warnings.extend(plan.warnings.iter().map(|warning| format!("{}: {}", warning.origin, warning.message)));
    }
    if warnings.len() > MAX_WARNINGS {
        let left_out = warnings.drain(MAX_WARNINGS - 1..).count();
        warnings.push(format!("and {left_out} more warnings"));
    }
    warnings.iter().map(|warning| engine.context.mask(warning).one_line(MAX_WARNING_BYTES)).collect()
}

/// A paused object that matches its manifest is Ready, so only a warning can remind anyone of the pause.
fn paused_objects(engine: &Engine) -> impl Iterator<Item = String> {
    let with_a_verdict =
        engine.ledger.wanted().iter().filter(|it| it.verdict(engine.context.bundle.manager_hash()).is_some());
    with_a_verdict.filter_map(|object| {
        let message = engine.context.mask_about(&object.tracked.id, object.observed.paused()?);
        Some(format!("{}: {message}", object.tracked.id))
    })
}

/// Objects with the same warning share one.
fn from_applies(engine: &Engine) -> impl Iterator<Item = String> {
    let mut by_text = BTreeMap::<_, Vec<_>>::new();
    for object in engine.ledger.wanted() {
        if let Some(warning) = &object.tracked.record.warning {
            by_text.entry(warning).or_default().push(&object.tracked.id);
        }
    }
    by_text.into_iter().map(|(warning, ids)| format!("{}: {warning}", some_of(ids.into_iter(), 1)))
}

/// One warning for each kind, however many of its objects are polled.
fn unwatched_kinds(engine: &Engine) -> impl Iterator<Item = String> {
    let mut by_kind = BTreeMap::new();
    for object in engine.ledger.wanted() {
        let Tracked { id, gvk, .. } = &object.tracked;
        let warning = match object.observed.cause_of_polling() {
            Some(Coverage::Failing(cause)) => format!("every {gvk} is polled, because the watch fails: {cause}"),
            Some(Coverage::NotShown) => {
                format!("{id} is polled, because the watch does not show it; does something remove the bundle's label?")
            }
            _ => continue,
        };
        by_kind.entry(gvk).or_insert(warning);
    }
    by_kind.into_values()
}
