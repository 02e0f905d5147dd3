//! Text from outside, made fit for status, events and logs.

/// Ends a text that was cut before it was masked. Masking hides what comes just before it.
pub const CUT: &str = "[…]";
/// How much is kept of a message that has yet to be masked. It is far more than is ever shown.
pub const MAX_UNMASKED_BYTES: usize = 4096;

/// Limits the memory that a text takes until it is masked, in the only way that cannot expose a part of a secret value.
pub fn bounded(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes { text.into() } else { format!("{}{CUT}", &text[..text.floor_char_boundary(max_bytes)]) }
}

/// One line of at most `max_bytes`, with no control characters. A text that may hold a secret value has to be masked
/// first, and is then cut by `Masked::one_line`.
pub fn one_line(text: &str, max_bytes: usize) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let mut line = String::new();
    for word in words {
        if !line.is_empty() {
            line.push(' ');
        }
        line.push_str(word);
        if line.len() > max_bytes {
            line.truncate(line.floor_char_boundary(max_bytes.saturating_sub('…'.len_utf8())));
            line.push('…');
            break;
        }
    }
    line
}

/// "a, b and 3 more".
pub fn some_of<T: ToString>(items: impl ExactSizeIterator<Item = T>, most: usize) -> String {
    let rest = items.len().saturating_sub(most);
    let named = items.take(most).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    if rest == 0 { named } else { format!("{named} and {rest} more") }
}

/// The text between the first `open` and the next `close`.
pub fn between<'a>(text: &'a str, open: &str, close: &str) -> Option<&'a str> {
    text.split_once(open)?.1.split_once(close).map(|(inside, _)| inside)
}

/// Whether it is written as a namespace's name must be, length aside.
pub fn is_dns_label(text: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    !text.is_empty() && text.chars().all(is_allowed) && text.trim_matches('-') == text
}

/// The items of a list that is separated by commas, without the space around them.
pub fn comma_list(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|item| !item.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_flat_and_cut_on_a_character_boundary() {
        assert_eq!(one_line(" a\n\u{1b}[31m  b", 50), "a [31m b");
        assert_eq!(one_line("ééééé", 8), "éé…");
    }
}
