//! Text that is safe to put on a terminal.

use std::fmt::Display;

use super::secrets::redactor;

/// One line with no password in it, that cannot move the cursor, change colours or reorder what is around it.
pub fn printable(text: impl Display) -> String {
    let reorders = |c| matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let replace = |c: char| match c {
        '\n' | '\r' | '\t' => ' ',
        c if c.is_control() || reorders(c) => char::REPLACEMENT_CHARACTER,
        c => c,
    };
    let text = text.to_string();
    redactor().mask_copies(&text).chars().map(replace).collect()
}

/// The same for an error or a warning, which may quote any part of any secret value.
pub fn printable_message(text: impl Display) -> String {
    let text = text.to_string();
    let masked = redactor().mask(&text);
    printable(masked)
}

/// "1 object", "2 objects".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_and_direction_marks_do_not_get_through() {
        assert_eq!(printable("a\u{1b}[2J\u{9b}\u{202e}\r\né"), "a\u{fffd}[2J\u{fffd}\u{fffd}  é");
    }
}
