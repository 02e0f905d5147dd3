//! Puts a status together.

use super::{
    conditions::conditions,
    entries::entries,
    headline::{Headline, Health},
    history::{SpecChange, history},
    size::cut_to_fit,
    view::View,
    warnings::warnings,
};
use crate::{
    api::{BundleStatus, ContentRecord, State},
    engine::objects::hooks::content_record,
    migrate,
};

pub fn render(view: &View) -> BundleStatus {
    let mut objects = entries(view);
    let headline = Headline::of(view, &objects);
    let wanted = objects.iter().filter(|entry| entry.state != State::Deleting);
    let ready = format!("{}/{}", wanted.clone().filter(|entry| entry.state.is_done()).count(), wanted.count());
    cut_to_fit(&mut objects, view.writer.other_bytes());
    let mut status = BundleStatus {
        observed_generation: view.context.bundle.generation(),
        conditions: conditions(view, &headline),
        ready: Some(ready),
        observed_revision: view.content.revision().map(String::from),
        content: content(view),
        progressing_since: view.progress.since().filter(|_| headline.health != Health::Idle),
        last_handled_reconcile_at: view.content.handled_reconcile_at().map(String::from),
        last_handled_prune_at: view.content.handled_prune_at().map(String::from),
        warnings: warnings(view),
        history: Vec::new(),
        objects,
    };
    let (stored, bundle) = (view.writer.stored(), &view.context.bundle);
    let change = SpecChange { manager: view.writer.spec_manager(), is_new_rollback: bundle.is_new_rollback(stored) };
    status.history = if bundle.is_deleting() {
        stored.history.clone()
    } else {
        history(stored, &status, change, view.context.whole_second())
    };
    status
}

fn content(view: &View) -> Option<ContentRecord> {
    let stored = view.writer.stored();
    let bundle = &view.context.bundle;
    // A first plan that was overtaken still leaves its objects in status. They must not be stored without it.
    let lists_a_first_plan = migrate::content_record(stored).is_none() && !view.inventory.all().is_empty();
    if !view.content.has_plan(bundle) && !lists_a_first_plan {
        return stored.content.clone();
    }
    Some(content_record(view.inventory, stored, bundle.manager_hash()))
}
