//! Standard output and error. Text from manifests or the cluster goes through `printable` on its way here.

use std::{
    fmt::Display,
    io::{self, Write},
};

use console::{Term, style};

use super::exit::{Outcome, Stop};

/// One line that cannot move the cursor, change colours or reorder what is around it.
pub fn printable(text: impl Display) -> String {
    let reorders = |c| matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let replace = |c: char| match c {
        '\n' | '\r' | '\t' => ' ',
        c if c.is_control() || reorders(c) => char::REPLACEMENT_CHARACTER,
        c => c,
    };
    text.to_string().chars().map(replace).collect()
}

/// "1 object", "2 objects".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn print(text: &str) -> Outcome<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()).map_err(Stop::cannot_write)
}

pub fn print_lines(lines: impl IntoIterator<Item = impl Display>) -> Outcome<()> {
    print(&lines.into_iter().map(|line| format!("{line}\n")).collect::<String>())
}

pub fn report(text: &str) {
    if !text.is_empty() {
        // There is nowhere left to tell of a failure here.
        let _ = writeln!(io::stderr(), "{text}");
    }
}

pub fn error_line(message: &str) -> String {
    format!("{}: {}", style("error").for_stderr().red().bold(), printable(message))
}

pub fn warn(message: impl Display) {
    report(&format!("{}: {}", style("warning").for_stderr().yellow().bold(), printable(message)));
}

/// Rows and columns, if standard output is a terminal that can be redrawn.
pub fn size() -> Option<(usize, usize)> {
    let size = Term::stdout().size_checked().filter(|_| !console::is_dumb());
    size.map(|(rows, columns)| (rows.into(), columns.into()))
}

/// Lines that are redrawn in place.
#[derive(Default)]
pub struct Frame {
    /// The width of each line on the screen. A terminal that gets narrower folds them.
    drawn: Vec<usize>,
}

impl Frame {
    /// Shows as much as fits: lines that scroll away could never be erased.
    pub fn draw(&mut self, mut lines: Vec<String>) -> Outcome<()> {
        let Some((rows, columns)) = size() else { return Ok(()) };
        let room = rows.saturating_sub(2).max(1);
        if lines.len() > room + 1 {
            let hidden = lines.split_off(room).len();
            lines.push(style(format!("… {hidden} more lines")).dim().to_string());
        }
        let lines: Vec<_> = lines.iter().map(|line| console::truncate_str(line, columns, "…")).collect();
        let term = Term::buffered_stdout();
        let folded = self.drawn.iter().map(|width| width.div_ceil(columns).max(1)).sum();
        self.drawn = lines.iter().map(|line| console::measure_text_width(line)).collect();
        (term.clear_last_lines(folded))
            .and_then(|()| lines.iter().try_for_each(|line| term.write_line(line)))
            .and_then(|()| term.flush())
            .map_err(Stop::cannot_write)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_and_direction_marks_do_not_get_through() {
        assert_eq!(printable("a\u{1b}[2J\u{9b}\u{202e}\r\né"), "a\u{fffd}[2J\u{fffd}\u{fffd}  é");
    }
}
