//! Tells repairing drift from fighting another controller.

use std::time::Duration;

use jiff::Timestamp;

const WINDOW: Duration = Duration::from_secs(60);
const STRIKES_OF_A_FIGHT: u32 = 30;
/// A controller that puts a field back six times is fighting. A person, or a change of unknown origin, gets thirty.
const CONTROLLER_STRIKES: u32 = 5;
const FIRST_TRUCE: Duration = Duration::from_secs(30);
const LONGEST_TRUCE: Duration = Duration::from_secs(300);

#[derive(Debug, Default)]
pub struct Fight {
    window_end: Timestamp,
    strikes: u32,
    truce: Duration,
    rivals: Vec<String>,
}

impl Fight {
    /// `rivals` are the managers that fields were taken back from.
    pub fn repaired(&mut self, rivals: Vec<String>, now: Timestamp) {
        if now > self.window_end {
            *self = Self { window_end: now + WINDOW, ..Self::default() };
        }
        self.strikes += if rivals.iter().all(|rival| rival.starts_with("kubectl")) { 1 } else { CONTROLLER_STRIKES };
        self.rivals = rivals;
    }

    /// Called on drift. If this is a fight, says until when to stand back, and why.
    pub fn back_off(&mut self, now: Timestamp) -> Option<(Timestamp, String)> {
        if self.strikes < STRIKES_OF_A_FIGHT || now > self.window_end {
            return None;
        }
        self.truce = (self.truce * 2).clamp(FIRST_TRUCE, LONGEST_TRUCE);
        self.window_end = now + self.truce + WINDOW;
        let rival = if self.rivals.is_empty() { "something".into() } else { format!("{:?}", self.rivals.join(", ")) };
        Some((
            now + self.truce,
            format!("{rival} keeps changing fields that this bundle sets; stop it, or list them in ignoreFields"),
        ))
    }
}
