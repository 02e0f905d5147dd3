//! Reads conditions whose types we may never have seen.

use serde_json::Value;

use super::{
    signal::Signal,
    words::{Meaning, NOT_CURRENT, SAYS_IT_WORKS, Words},
};
use crate::{
    readiness::conditions::{behind, cause, has_status, latest},
    util::json::Lenient,
};

/// The conditions of these lists' items are about the object itself.
const OWN_LISTS: &str = "ancestors listeners parents";
/// An object cannot work while a condition of one of these types is False.
const REQUIRED: &str = "accepted admitted applied available bound configured deployed established healthy initialized \
    installed programmed provisioned ready reconciled resolved resolvedrefs succeeded success successful synced \
    synchronized valid validated";
const ENDED: &str = "complete completed done finished";
const TERMINAL: &str = "ackterminal terminal terminalerror";
/// A failure of one of these, as in `ReconcileError`, is about the whole object.
const MAIN_STEPS: &str = "ack apply deploy has install not reconcile reconciliation release sync";

pub fn signals(object: &Value) -> Vec<Signal> {
    let status = &object["status"];
    let mut signals = signals_of(object, status);
    for (name, list) in status.fields().map(|(name, list)| (Words::of(name), list)) {
        let nested = list.items().iter().flat_map(|item| signals_of(object, item));
        if name.is_one_of(OWN_LISTS) {
            signals.extend(nested);
        } else if !name.contains(NOT_CURRENT) {
            signals.extend(nested.filter_map(Signal::into_part));
        }
    }
    signals
}

fn signals_of(object: &Value, holder: &Value) -> Vec<Signal> {
    let conditions = latest(holder);
    let is_running = |condition: &&Value| condition["type"] == "Running" && has_status(condition, "True");
    // Some controllers add a True condition for each stage, and never take one back.
    let running_at = conditions.iter().position(is_running).unwrap_or_default();
    let mut signals = Vec::new();
    for (position, condition) in conditions.into_iter().enumerate() {
        let kind = Words::of(condition["type"].text());
        if position < running_at && kind.is_one_of("creating initializing pending provisioning starting") {
            continue;
        }
        let signal = signal(&kind, condition);
        signals.extend(if behind(object, condition).is_some() { signal.map(|_| Signal::Outdated) } else { signal });
    }
    signals
}

fn signal(kind: &Words, condition: &Value) -> Option<Signal> {
    let reason = Words::of(condition["reason"].text());
    // UpdateAvailable and its like are announcements, and say nothing about the object.
    if kind.ends_with("available") && kind.contains("update updates upgrade version") {
        None
    } else if has_status(condition, "True") {
        when_true(kind, &reason, condition)
    } else if has_status(condition, "False") {
        when_false(kind, &reason, condition)
    } else if has_status(condition, "Unknown") && kind.ends_with(REQUIRED) && !condition["type"].text().contains('/') {
        // A type with a domain may be a mere counter, which is Unknown for good.
        when_false(kind, &reason, condition)
    } else {
        None
    }
}

fn when_true(kind: &Words, reason: &Words, condition: &Value) -> Option<Signal> {
    let whole = || Signal::NotWorking(cause(condition));
    let part = || Signal::PartNotWorking(cause(condition));
    Some(match (kind.meaning()?, reason.meaning()) {
        _ if kind.is_one_of(TERMINAL) => Signal::Terminal(cause(condition)),
        (Meaning::Broken, _) if kind.count() == 1 || kind.starts_with(MAIN_STEPS) => whole(),
        (Meaning::Broken, _) => part(),

        // A Deployment's Progressing stays True after the rollout, and many controllers copy that.
        (Meaning::UnderWay, Some(Meaning::Working)) => return None,
        (Meaning::UnderWay, Some(_)) if kind.is_one_of("progressing updating upgrading") => whole(),
        (Meaning::UnderWay, _) if kind.ends_with("enabled limited") => return None,
        (Meaning::UnderWay, _) => part(),

        (Meaning::Working, Some(Meaning::Broken)) if kind.is_one_of(ENDED) => whole(),
        (Meaning::Working, _) if kind.is_one_of(SAYS_IT_WORKS) => Signal::Working,
        (Meaning::Working, _) => Signal::PartWorking,
    })
}

fn when_false(kind: &Words, reason: &Words, condition: &Value) -> Option<Signal> {
    let whole = || Signal::NotWorking(cause(condition));
    let part = || Signal::PartNotWorking(cause(condition));
    let has_bad_reason = reason.meaning() == Some(Meaning::Broken);
    match kind.meaning()? {
        _ if is_switched_off(reason) => None,
        Meaning::Broken => None,
        Meaning::UnderWay if kind.is_one_of("progressing") => has_bad_reason.then(whole),
        Meaning::UnderWay => has_bad_reason.then(part),
        Meaning::Working if kind.is_one_of(REQUIRED) => Some(whole()),
        Meaning::Working => {
            let is_expected = kind.ends_with(REQUIRED)
                || kind.is_one_of(ENDED)
                || kind.is_one_of("noerrors podscheduled running scheduled");
            (is_expected || has_bad_reason).then(part)
        }
    }
}

/// Whether a condition is False because the user does not want the thing that it is about.
fn is_switched_off(reason: &Words) -> bool {
    reason.ends_with("disabled hibernated paused skipped stopped suspended zero")
        || (reason.contains("no not") && reason.ends_with("applicable configured enabled needed requested required"))
}
