//! Names that anyone can read. A mask inside one would hide nothing, and would tell that a Secret has that value.

use std::ops::Range;

#[derive(Clone, Debug, Default)]
pub struct PublicNames {
    /// Sorted, and without repeats.
    names: Vec<Box<str>>,
}

impl PublicNames {
    pub fn add(&mut self, names: impl IntoIterator<Item = impl Into<Box<str>>>) {
        self.names.extend(names.into_iter().map(Into::into));
        self.names.sort();
        self.names.dedup();
        self.names.shrink_to_fit();
    }

    pub fn retain(&mut self, keep: impl Fn(&str) -> bool) {
        self.names.retain(|name| keep(name));
    }

    /// The memory that it takes.
    pub fn bytes(&self) -> usize {
        self.names.iter().map(|name| size_of::<Box<str>>() + name.len()).sum()
    }

    /// Drops each place of the text that lies wholly inside one of the names.
    pub(super) fn spare(&self, text: &str, places: &mut Vec<Range<usize>>) {
        if places.is_empty() || self.names.is_empty() {
            return;
        }
        // For each byte, the furthest end of a name that starts there or earlier.
        let mut ends = Vec::with_capacity(text.len());
        let mut end = 0;
        for start in 0..text.len() {
            end = end.max(start + self.longest_at_start_of(&text.as_bytes()[start..]));
            ends.push(end);
        }
        places.retain(|place| ends.get(place.start).is_none_or(|&end| end < place.end));
    }

    fn longest_at_start_of(&self, text: &[u8]) -> usize {
        let mut longest = 0;
        for length in 1..=text.len() {
            let head = &text[..length];
            match self.names.get(self.names.partition_point(|name| name.as_bytes() < head)) {
                Some(name) if name.as_bytes() == head => longest = length,
                Some(name) if name.as_bytes().starts_with(head) => {}
                _ => break,
            }
        }
        longest
    }
}
