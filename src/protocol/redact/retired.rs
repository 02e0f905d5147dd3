//! The values that a bundle no longer has. They are in three sets, so a search costs the same after any number of changes.

use super::secrets::Secrets;

/// The values of the last content are always kept. Older ones are kept for as long as they fit in this.
const MAX_OLDER_BYTES: usize = 128 << 10;

#[derive(Debug, Default)]
pub struct Retired {
    /// What the last content had and the current one does not.
    last: Secrets,
    /// Older values are merged into this until it takes half of the room. Then it replaces `oldest`.
    older: Secrets,
    oldest: Secrets,
}

impl Retired {
    pub fn add_last_content(&mut self, secrets: Secrets) {
        if !secrets.is_empty() {
            let before = std::mem::replace(&mut self.last, secrets);
            self.add_older(before);
        }
    }

    pub fn add_older(&mut self, secrets: Secrets) {
        if secrets.is_empty() {
            return;
        }
        if self.older.bytes() + secrets.bytes() > MAX_OLDER_BYTES / 2 && !self.older.is_empty() {
            self.oldest = std::mem::take(&mut self.older);
        }
        self.older.add(secrets);
        if self.older.bytes() + self.oldest.bytes() > MAX_OLDER_BYTES {
            self.oldest = Secrets::default();
        }
        if self.older.bytes() > MAX_OLDER_BYTES {
            self.older = Secrets::default();
        }
    }

    pub fn sets(&self) -> [&Secrets; 3] {
        [&self.last, &self.older, &self.oldest]
    }
}
