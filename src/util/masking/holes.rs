//! Works out what a mask stood for, from the masked text and the same text unmasked.

use super::masked::MASK;

/// The parts of `text` that stand where `masked` has its masks, or `None` if the two differ elsewhere. With `is_cut`,
/// the text may go on after `masked` has ended.
pub fn fillings<'a>(masked: &str, is_cut: bool, text: &'a str) -> Option<Vec<&'a str>> {
    let mut around = masked.split(MASK).peekable();
    let mut rest = text.strip_prefix(around.next()?)?;
    let mut fillings = Vec::new();
    while let Some(after) = around.next() {
        let is_last = around.peek().is_none();
        let length = if is_last && (!is_cut || after.is_empty()) {
            rest.strip_suffix(after)?.len()
        } else {
            let first = rest.chars().next()?.len_utf8();
            first + rest[first..].find(after)?
        };
        fillings.push(Some(&rest[..length]).filter(|filling| !filling.is_empty())?);
        rest = &rest[length + after.len()..];
    }
    (is_cut || rest.is_empty()).then_some(fillings)
}
