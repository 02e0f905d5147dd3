//! Decides when to fetch a bundle's sources from outside the cluster.

use std::time::Duration;

use jiff::Timestamp;

use crate::{
    engine::{
        context::Context,
        interface::{Action, BundleBlock, DownloadFailure, Downloaded},
        schedule::Schedule,
    },
    util::backoff::Backoff,
};

/// An object may be moving into the bundle, so for this long the other bundles' deletes wait for a first download.
const AWAITED_FOR: Duration = Duration::from_secs(3);
const UNTIL_FETCHED: Backoff = Backoff::from_millis(1_000, 120_000);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(600);
/// An edit does not wait for a download that hangs, but many edits must not pile them up.
const MAX_RUNNING: u8 = 2;

/// The downloads for the current generation.
#[derive(Debug, Default)]
pub struct Download {
    generation: i64,
    state: State,
    /// This also counts those for earlier generations.
    running: u8,
    tries: Schedule,
    pub last_failure: Option<BundleBlock>,
    awaited_until: Option<Timestamp>,
    pub result: Downloaded,
}

#[derive(Debug, Default, PartialEq)]
enum State {
    #[default]
    Unneeded,
    Needed,
    Running,
    /// The next load should find everything.
    Done,
}

impl Download {
    /// Whether the content is about to be there, so that it does not count as read yet.
    pub fn is_awaited(&self) -> bool {
        self.awaited_until.is_some()
    }

    /// A load has ended, with or without finding all that it needs.
    pub fn on_loaded(&mut self, needs_download: bool, context: &mut Context) {
        let generation = context.bundle.generation();
        if self.generation != generation {
            let awaited_until = needs_download.then(|| context.now + AWAITED_FOR);
            *self = Self { generation, running: self.running, awaited_until, ..Self::default() };
        }
        self.result.unstored.clear();
        match self.state {
            _ if !needs_download => {
                self.state = State::Unneeded;
                self.awaited_until = None;
            }
            State::Unneeded | State::Needed => {
                self.state = State::Needed;
                self.tries.set(context.now);
            }
            State::Running => {}
            // Something deletes the copies.
            State::Done => self.retry_later(None, context),
        }
    }

    pub fn step(&mut self, context: &mut Context) {
        self.awaited_until.take_if(|time| context.is_due_or_wake_at(*time));
        if self.state == State::Needed
            && self.generation == context.bundle.generation()
            && self.running < MAX_RUNNING
            && self.tries.take_if_due(context)
        {
            self.state = State::Running;
            self.running += 1;
            context.start(Action::Download(context.bundle.resource().clone()));
        }
    }

    /// Returns whether the result is still wanted.
    pub fn finished(
        &mut self,
        generation: i64,
        result: Result<Downloaded, DownloadFailure>,
        context: &mut Context,
    ) -> bool {
        self.running = self.running.saturating_sub(1);
        if generation != self.generation || generation != context.bundle.generation() || self.state != State::Running {
            return false;
        }
        self.awaited_until = None;
        self.last_failure = None;
        match result {
            Ok(downloaded) => {
                self.result = downloaded;
                self.state = State::Done;
            }
            Err(DownloadFailure { block, retry_after }) => {
                self.last_failure = Some(block);
                self.retry_later(retry_after, context);
            }
        }
        true
    }

    fn retry_later(&mut self, retry_after: Option<Duration>, context: &mut Context) {
        let asked = context.now + retry_after.unwrap_or_default().min(LONGEST_RETRY_AFTER);
        let time = self.tries.retry(UNTIL_FETCHED, context);
        self.tries.set(time.max(asked));
        self.state = State::Needed;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::testing::{at, context};

    /// The times at which downloads start during ten minutes, if each ends at once like this.
    fn starts(result: impl Fn() -> Result<Downloaded, DownloadFailure>) -> Vec<i64> {
        let (mut download, mut context) = (Download::default(), context(""));
        let mut starts = Vec::new();
        download.on_loaded(true, &mut context);
        for second in 0..600 {
            context.now = at(second);
            download.step(&mut context);
            if !context.take_step().actions.is_empty() {
                starts.push(second);
                assert!(download.finished(1, result(), &mut context));
                if download.last_failure.is_none() {
                    download.on_loaded(true, &mut context);
                }
            }
        }
        starts
    }

    #[test]
    fn a_host_is_asked_less_and_less_often_and_no_sooner_than_it_says() {
        let failure = |retry_after| DownloadFailure {
            block: BundleBlock::waiting(crate::api::Reason::Retrying, String::new()),
            retry_after,
        };
        assert!((10..=13).contains(&starts(|| Err(failure(None))).len()));
        assert!((10..=13).contains(&starts(|| Ok(Downloaded::default())).len()));
        assert_eq!(starts(|| Err(failure(Some(Duration::from_secs(250))))), [0, 250, 500]);
    }

    #[test]
    fn other_bundles_wait_only_briefly_and_only_once() {
        let (mut download, mut context) = (Download::default(), context(""));
        for (second, is_awaited) in [(0, true), (2, true), (3, false), (4, false)] {
            context.now = at(second);
            download.on_loaded(true, &mut context);
            download.step(&mut context);
            assert_eq!(download.is_awaited(), is_awaited, "{second}");
        }
    }
}
