//! Puts a status together.

use super::{
    conditions::conditions,
    entries::rows,
    headline::Headline,
    history::{SpecChange, history},
    size::cut_to_fit,
    view::View,
    warnings::warnings,
};
use crate::{
    api::{BundleStatus, ContentRecord, State},
    engine::runs::hooks::content_record,
    migrate,
};

pub fn render(view: &View) -> BundleStatus {
    let mut rows = rows(view);
    let headline = Headline::of(view, &rows);
    let named = rows.iter().map(|row| row.entry.state).filter(|state| *state != State::Deleting);
    let ready = format!("{}/{}", named.clone().filter(|state| state.is_done()).count(), named.count());
    cut_to_fit(&mut rows, view.writer.other_bytes());
    let mut status = BundleStatus {
        observed_generation: view.context.bundle.generation(),
        conditions: conditions(view, &headline),
        ready: Some(ready),
        observed_revision: view.content.revision().map(String::from),
        content: content(view),
        progressing_since: if headline.state.is_idle() { None } else { view.progress.since() },
        last_handled_reconcile_at: view.content.handled_reconcile_at().map(String::from),
        last_handled_prune_at: view.content.handled_prune_at().map(String::from),
        warnings: warnings(view),
        history: Vec::new(),
        objects: rows.into_iter().map(|row| row.entry).collect(),
    };
    let stored = view.writer.stored();
    let bundle = &view.context.bundle;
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
    // A first plan that was overtaken still leaves its objects in status, and its content has to go with them.
    let lists_a_first_plan = migrate::content_record(stored).is_none() && view.ledger.plan().named().next().is_some();
    if !view.content.has_plan(bundle) && !lists_a_first_plan {
        return stored.content.clone();
    }
    Some(content_record(view.ledger, stored, bundle.manager_hash()))
}
