//! Objects that fail for one shared cause wait together, and one of them probes for all.

use std::{collections::BTreeMap, time::Duration};

use jiff::Timestamp;

use crate::{
    engine::{
        context::Context,
        interface::{RecentProbes, Report, Topic},
        schedule::Schedule,
    },
    manifest::Gvk,
    protocol::failure::{Class, Failure, Webhook},
    util::backoff::Backoff,
};

const FIRST_DELAY: Duration = Duration::from_millis(100);
/// The API server's own view of endpoints lags ours by a few milliseconds.
const DELAY_AFTER_A_CHANGE: Duration = Duration::from_millis(25);
const LONGEST_DELAY: Duration = Duration::from_secs(5);
const DELAY_PER_BLOCKER: Duration = Duration::from_millis(250);

/// A cause that can fail many objects at once.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Blocker {
    /// The webhook does not answer.
    Webhook(Webhook),
    /// The kind is not served.
    Kind(Gvk),
    /// The namespace does not exist.
    Namespace(String),
}

impl Blocker {
    pub fn of(failure: &Failure, gvk: &Gvk) -> Option<Self> {
        match &failure.class {
            Class::WebhookDown(webhook) => Some(Self::Webhook(Webhook::clone(webhook))),
            Class::KindNotServed | Class::Unavailable => Some(Self::Kind(gvk.clone())),
            Class::NotFound { kind, name } if kind == "namespaces" => Some(Self::Namespace(name.clone())),
            _ => None,
        }
    }

    /// Whether a probe that failed like this leaves it open that the blocker is still there.
    pub fn may_remain_after(&self, failure: &Failure) -> bool {
        match (self, &failure.class) {
            (_, Class::Retry) | (Self::Kind(_), Class::KindNotServed | Class::Unavailable) => true,
            // Of several webhooks that are down, the server names whichever fails first.
            (Self::Webhook(_), Class::WebhookDown(_)) => true,
            (Self::Namespace(namespace), Class::NotFound { name, .. }) => name == namespace,
            _ => false,
        }
    }

    /// The topics on which a change may mean that it is over.
    pub fn topics(&self) -> Vec<Topic> {
        match self {
            Self::Webhook(webhook) => {
                let configuration = if webhook.converts { Topic::Definitions } else { Topic::WebhookConfigurations };
                let endpoints = webhook.service.clone().map(Topic::Endpoints);
                [configuration, Topic::Webhook(webhook.clone())].into_iter().chain(endpoints).collect()
            }
            Self::Kind(_) => vec![Topic::Definitions],
            Self::Namespace(name) => vec![Topic::Namespace(name.clone())],
        }
    }

    /// Its name in `Entry::waiting_for`.
    pub fn describe(&self) -> String {
        match self {
            Self::Webhook(webhook) => webhook.to_string(),
            Self::Kind(gvk) => format!("kind {gvk}"),
            Self::Namespace(name) => format!("Namespace {name}"),
        }
    }
}

/// When to probe each of the bundle's blockers.
#[derive(Debug, Default)]
pub struct SharedRetries(BTreeMap<Blocker, Probes>);

#[derive(Debug)]
struct Probes {
    schedule: Schedule,
    first_delay: Duration,
    /// How long before the next probe another bundle's has to be.
    spacing: Duration,
    sent: usize,
}

impl SharedRetries {
    pub fn add(&mut self, blocker: &Blocker, context: &mut Context) {
        if !self.0.contains_key(blocker) {
            let probes =
                Probes { schedule: Schedule::default(), first_delay: FIRST_DELAY, spacing: FIRST_DELAY, sent: 0 };
            self.0.insert(blocker.clone(), probes);
            self.schedule_next(blocker, context);
        }
    }

    pub fn remove(&mut self, blocker: &Blocker) {
        self.0.remove(blocker);
    }

    /// Drops the blockers that no object waits for, and listens for changes to the rest.
    pub fn retain(&mut self, is_waited_for: impl Fn(&Blocker) -> bool, context: &mut Context) {
        self.0.retain(|blocker, _| is_waited_for(blocker));
        context.listen_to(self.0.keys().flat_map(Blocker::topics));
    }

    /// Sets the time of the next probe, unless one is set.
    pub fn schedule_next(&mut self, blocker: &Blocker, context: &mut Context) {
        // A watch tells of the end of most blockers, so a bundle that has very many can probe each of them rarely.
        let longest = LONGEST_DELAY.max(DELAY_PER_BLOCKER * self.0.len() as u32);
        if let Some(probes) = self.0.get_mut(blocker).filter(|probes| probes.schedule.due_at.is_none()) {
            let delay = probes.schedule.next_delay(Backoff::between(probes.first_delay, longest));
            probes.spacing = delay.min(longest / 2);
            let time = context.after_about(delay);
            probes.schedule.set(time);
            context.wake_at(time);
        }
    }

    /// This does not wait for a probe that is under way, since that may hang on a dead address.
    pub fn probe_now(&mut self, is_concerned: impl Fn(&Blocker) -> bool, now: Timestamp) {
        for (_, probes) in self.0.iter_mut().filter(|(blocker, _)| is_concerned(blocker)) {
            probes.schedule = Schedule::starting_at(now);
            probes.first_delay = DELAY_AFTER_A_CHANGE;
            probes.spacing = DELAY_AFTER_A_CHANGE / 2;
        }
    }

    /// If a probe is due, returns which of the `waiting` objects sends it.
    ///
    /// They take turns, because a cause that looks shared can turn out to be one object's own.
    pub fn pick_prober<'a, T>(
        &mut self,
        blocker: &Blocker,
        waiting: &'a [T],
        other_bundles: &RecentProbes,
        context: &mut Context,
    ) -> Option<&'a T> {
        let probes = self.0.get_mut(blocker)?;
        if !probes.schedule.take_if_due(context) {
            return None;
        }
        if let Blocker::Webhook(webhook) = blocker {
            if !other_bundles.allow(&context.bundle.identity().key, webhook, probes.spacing, context.now) {
                self.schedule_next(blocker, context);
                return None;
            }
            context.report(Report::WebhookProbed(webhook.clone()));
        }
        probes.sent += 1;
        waiting.get((probes.sent - 1).checked_rem(waiting.len())?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{api::BundleKey, engine::testing::context};

    const WAITING: [usize; 3] = [2, 5, 9];

    fn webhook() -> Webhook {
        Webhook { name: "check.example.com".into(), converts: false, service: None }
    }

    /// Lets time pass until a probe starts. Returns the prober's position and the milliseconds that passed.
    fn next_probe(retries: &mut SharedRetries, blocker: &Blocker, context: &mut Context) -> (usize, i128) {
        let start = context.now;
        loop {
            if let Some(&position) = retries.pick_prober(blocker, &WAITING, &RecentProbes::default(), context) {
                return (position, start.duration_until(context.now).as_millis());
            }
            context.now = context.take_step().wake.unwrap();
        }
    }

    #[test]
    fn objects_take_turns_to_probe_at_doubling_delays_until_something_changes() {
        let (mut retries, mut context) = (SharedRetries::default(), context(""));
        let blocker = Blocker::Namespace("shop".into());
        retries.add(&blocker, &mut context);
        for (prober, delay) in [(2, 100), (5, 200), (9, 400), (2, 800), (5, 1600), (9, 3200), (2, 5000), (5, 5000)] {
            let (position, waited) = next_probe(&mut retries, &blocker, &mut context);
            assert_eq!(position, prober);
            assert!((delay * 4 / 5..=delay).contains(&waited), "{waited} ms, for {delay}");
            retries.schedule_next(&blocker, &mut context);
        }
        retries.probe_now(|_| true, context.now);
        assert_eq!(next_probe(&mut retries, &blocker, &mut context), (9, 0));
    }

    #[test]
    fn a_webhook_that_another_bundle_has_just_probed_is_left_alone() {
        for (prober, may_probe) in [("app", true), ("other", false)] {
            let (mut retries, mut context, blocker) =
                (SharedRetries::default(), context(""), Blocker::Webhook(webhook()));
            let mut recent = RecentProbes::default();
            recent.record(&BundleKey::new("shop", prober), webhook(), context.now);
            retries.add(&blocker, &mut context);
            retries.probe_now(|_| true, context.now);
            context.take_step();

            assert_eq!(retries.pick_prober(&blocker, &WAITING, &recent, &mut context).is_some(), may_probe);
            let step = context.take_step();
            assert_eq!(step.reports.contains(&Report::WebhookProbed(webhook())), may_probe);
            assert_eq!(step.wake.is_some(), !may_probe);
        }
    }

    #[test]
    fn a_probe_that_fails_for_another_cause_shows_that_the_blocker_is_gone() {
        let missing = |name: &str| Class::NotFound { kind: "namespaces".into(), name: name.into() };
        let other_webhook = Webhook { name: "other.example.com".into(), ..webhook() };
        let cases = [
            (Blocker::Webhook(webhook()), Class::WebhookDown(other_webhook.into()), true),
            (Blocker::Webhook(webhook()), Class::Retry, true),
            (Blocker::Webhook(webhook()), Class::Denied("check.example.com".into()), false),
            (Blocker::Namespace("shop".into()), missing("shop"), true),
            (Blocker::Namespace("shop".into()), missing("bank"), false),
            (Blocker::Kind(Gvk::new("example.com/v1", "Widget")), Class::KindNotServed, true),
            (Blocker::Kind(Gvk::new("example.com/v1", "Widget")), Class::Rejected, false),
        ];
        for (blocker, class, may_remain) in cases {
            assert_eq!(blocker.may_remain_after(&Failure::new(class.clone(), "")), may_remain, "{blocker:?} {class:?}");
        }
    }
}
