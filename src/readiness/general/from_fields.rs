//! Reads phases, flags, errors and counts of replicas.

use serde_json::Value;

use super::{
    signal::Signal,
    words::{Meaning, NOT_CURRENT, SAYS_IT_WORKS, Words},
};
use crate::{readiness::verdict::Cause, util::json::Lenient};

/// The fields that sum a status up in a word.
const WORD_FIELDS: &str = "health phase stage state status";
const FLAG_FIELDS: &str = "available healthy ready readytouse";
const ERROR_FIELDS: [&str; 6] = ["error", "errorMessage", "errors", "failureMessage", "failureReason", "problems"];

pub fn signals(object: &Value) -> Vec<Signal> {
    let status = &object["status"];
    let mut signals = Vec::new();
    for (name, value) in status.fields() {
        let field = Words::of(name);
        if field.contains(NOT_CURRENT) {
            continue;
        }
        if value.is_string() && *value == object["spec"][name] {
            // It is as the user asks, even if that is `Offline`.
            signals.extend(field.ends_with(WORD_FIELDS).then_some(Signal::PartWorking));
            continue;
        }
        signals.extend(scalar_signal(name, name, value, status));
        let inner = value.fields().filter(|(inner, _)| !Words::of(inner).contains(NOT_CURRENT));
        let inner = inner.filter_map(|(inner, scalar)| scalar_signal(inner, &format!("{name}.{inner}"), scalar, value));
        // `health: {status: Degraded}` is about the object, and `backup: {status: Failed}` only about a part of it.
        if field.is_one_of(WORD_FIELDS) {
            signals.extend(inner);
        } else {
            signals.extend(inner.filter_map(Signal::into_part));
        }
    }
    signals.extend(error_in(status).map(|error| Signal::PartNotWorking(Cause::new("Error", error))));
    signals.extend(replicas_signal(status));
    signals
}

/// `path` leads from status to the field `name` of `holder`.
fn scalar_signal(name: &str, path: &str, value: &Value, holder: &Value) -> Option<Signal> {
    let field = Words::of(name);
    if field.is_one_of(FLAG_FIELDS) {
        let cause = || Cause::new("NotReady", &explained(format!("status.{path} is {value}"), holder));
        return Some(if flag(value)? { Signal::Working } else { Signal::NotWorking(cause()) });
    }
    let text = if field.ends_with(WORD_FIELDS) { value.as_str()? } else { return None };
    let words = Words::of(text);
    let cause = || Cause::quoting(&words.reason(), &explained(format!("its {path} is {text}"), holder));
    // A field such as `phase` is about the object, and one such as `backupPhase` only about a part of it.
    match (words.meaning()?, field.is_one_of(WORD_FIELDS)) {
        (Meaning::Working, true) if words.is_one_of(SAYS_IT_WORKS) => Some(Signal::Working),
        (Meaning::Working, _) => Some(Signal::PartWorking),
        (_, is_whole) if words.is_one_of("unknown warning") => is_whole.then(|| Signal::PartNotWorking(cause())),
        (_, true) => Some(Signal::NotWorking(cause())),
        (_, false) => Some(Signal::PartNotWorking(cause())),
    }
}

/// A flag may also be written as `"False"`, or as `"2/3"`.
fn flag(value: &Value) -> Option<bool> {
    match value.as_str().map(|text| (text, text.split_once('/'))) {
        None => value.as_bool(),
        Some((_, Some((ready, all)))) => Some(ready.parse::<u32>().ok()? >= all.parse().ok()?),
        Some((text, None)) => text.to_ascii_lowercase().parse().ok(),
    }
}

fn replicas_signal(status: &Value) -> Option<Signal> {
    let all = status["replicas"].as_i64()?;
    let short = |count: i64, reason, word| {
        let cause = || Cause::new(reason, &format!("{count} of {all} replicas are {word}"));
        (count < all).then(|| Signal::PartNotWorking(cause()))
    };
    // A pool does not count the replicas that are in use as ready.
    let in_use = status["allocatedReplicas"].number().saturating_add(status["reservedReplicas"].number());
    let ready = status["readyReplicas"].as_i64().map(|ready| ready.saturating_add(in_use));
    let unready = ready.and_then(|ready| short(ready, "PodsNotReady", "ready"));
    unready.or_else(|| short(status["updatedReplicas"].as_i64()?, "RollingOut", "updated"))
}

/// Adds the message that stands beside a word.
fn explained(fact: String, holder: &Value) -> String {
    let beside = || ["message", "reason"].into_iter().find_map(|field| text_in(&holder[field]));
    match error_in(holder).or_else(beside) {
        Some(detail) => format!("{fact}: {detail}"),
        None => fact,
    }
}

fn error_in(holder: &Value) -> Option<&str> {
    ERROR_FIELDS.into_iter().find_map(|field| text_in(&holder[field])).filter(|text| !text.eq_ignore_ascii_case("none"))
}

/// The text itself, or the message in an object, or either of those in a list's first item.
fn text_in(value: &Value) -> Option<&str> {
    let value = value.items().first().unwrap_or(value);
    value.as_str().or_else(|| value["message"].as_str()).filter(|text| !text.is_empty())
}
