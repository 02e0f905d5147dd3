//! What one condition or field says about its object.

use crate::readiness::verdict::Cause;

/// The strongest comes first.
#[derive(strum::EnumDiscriminants)]
#[strum_discriminants(name(Rank), derive(PartialOrd, Ord))]
pub enum Signal {
    /// Its controller has given up.
    Terminal(Cause),
    NotWorking(Cause),
    Working,
    /// The part may be an optional one, so this gives way to a signal that the whole works.
    PartNotWorking(Cause),
    PartWorking,
    /// It was written about an earlier generation.
    Outdated,
}

impl Signal {
    pub fn cause(&self) -> Option<&Cause> {
        match self {
            Self::Terminal(cause) | Self::NotWorking(cause) | Self::PartNotWorking(cause) => Some(cause),
            Self::Working | Self::PartWorking | Self::Outdated => None,
        }
    }

    /// What it means for the object if it was found in some other structure within status. Only bad news counts there.
    pub fn into_part(self) -> Option<Self> {
        self.cause().cloned().map(Self::PartNotWorking)
    }
}
