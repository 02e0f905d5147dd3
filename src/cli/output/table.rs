//! Rows in columns, as `kubectl get` prints them.

use console::{Alignment, measure_text_width, pad_str, truncate_str};
use jiff::Timestamp;

use super::{exit::OrStop, terminal, text::printable};

const GAP: &str = "   ";

/// On a terminal, each row is cut to one line.
pub fn print(heading: &[&str], rows: impl Iterator<Item = Vec<String>>) -> OrStop<()> {
    let heading = heading.iter().map(ToString::to_string).collect();
    let rows: Vec<_> = std::iter::once(heading).chain(rows).collect();
    terminal::print_lines(lines(&rows, terminal::size().map(|(_, columns)| columns)))
}

fn lines(rows: &[Vec<String>], columns: Option<usize>) -> Vec<String> {
    let rows: Vec<Vec<_>> = rows.iter().map(|row| row.iter().map(printable).collect()).collect();
    let width = |column: usize| rows.iter().map(|row| measure_text_width(&row[column])).max().unwrap_or_default();
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).map(|(cell, width)| pad_str(cell, *width, Alignment::Left, None));
        truncate_str(cells.collect::<Vec<_>>().join(GAP).trim_end(), columns.unwrap_or(usize::MAX), "…").into_owned()
    };
    rows.iter().map(line).collect()
}

/// Such as `45s`, `12m`, `30h` or `6d`.
pub fn age(since: Option<Timestamp>) -> String {
    match since.map(|since| Timestamp::now().duration_since(since).as_secs().max(0)) {
        None => "-".into(),
        Some(seconds @ ..120) => format!("{seconds}s"),
        Some(seconds @ ..7_200) => format!("{}m", seconds / 60),
        Some(seconds @ ..172_800) => format!("{}h", seconds / 3_600),
        Some(seconds) => format!("{}d", seconds / 86_400),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_and_a_row_stays_one_harmless_line() {
        let rows = [["A", "B"], ["日本", "one\ntwo\u{1b}"]].map(|row| row.map(String::from).to_vec());
        assert_eq!(lines(&rows, None), ["A      B", "日本   one two\u{fffd}"]);
        assert_eq!(lines(&rows, Some(10)), ["A      B", "日本   on…"]);
    }
}
