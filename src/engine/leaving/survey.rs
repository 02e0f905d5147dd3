//! All that has been found out about a bundle's leaving objects as a whole.

use super::{
    limit::PruneLimiter, own_rights::Clearance, question::Question, rollouts::Rollouts, successors::Successors,
    webhooks::ForeignWebhooks,
};
use crate::{
    engine::{context::Context, interface::Answer, ledger::objects::Ledger},
    manifest::ObjectId,
    util::backoff::Backoff,
};
use std::collections::HashSet;

/// Another bundle may list an object at any time. Asking again costs no request until one has.
const FOR_NEW_CLAIMS: Backoff = Backoff::from_millis(500, 5_000);
/// Deleting its own rights takes a bundle a moment. If it takes longer, those may have been taken away meanwhile.
const FOR_LOST_RIGHTS: Backoff = Backoff::from_millis(10_000, 10_000);
const WHILE_SERVING: Backoff = Backoff::from_millis(1_000, 60_000);

/// Only a bundle that has had something to remove has one.
#[derive(Debug, Default)]
pub struct Survey {
    pub rollouts: Rollouts,
    pub successors: Successors,
    pub limit: PruneLimiter,
    pub going: Question<HashSet<ObjectId>>,
    pub own_rights: Clearance,
    pub webhooks: ForeignWebhooks,
}

impl Survey {
    pub fn on_answer(&mut self, answer: Answer, ledger: &Ledger, context: &mut Context) {
        let now = context.now;
        match answer {
            Answer::InUse(answer) => self.rollouts.checked(answer, context),
            Answer::Working(answer) => self.successors.question.answered(answer, Some(WHILE_SERVING), now),
            Answer::LeftToOthers(answer) => self.limit.moving.answered(answer, Some(FOR_NEW_CLAIMS), now),
            Answer::WouldDeleteAny(answer) => self.going.answered(answer, Some(WHILE_SERVING), now),
            Answer::MayDelete(answer) => self.own_rights.question.answered(answer, Some(FOR_LOST_RIGHTS), now),
            Answer::Webhooks(answer) => {
                // The warning is a courtesy, which must not hold up the removal.
                let mut found = answer.unwrap_or_default();
                ForeignWebhooks::warn(&mut found, ledger, context);
                self.webhooks.question.answered(Ok(found), None, now);
            }
        }
    }
}
