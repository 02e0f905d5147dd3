//! Errors and warnings that show where they were written.

use std::ops::Range;

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Renderer, Snippet};

use crate::{
    cli::output::{Exit, Stop, printable, printable_message, terminal},
    content::File,
    manifest::{Invalid, MAX_BYTES, Origin, Position, Warning, decode},
};

const LINES_AROUND: usize = 2;

pub fn error(invalid: &Invalid, files: &[File]) -> Stop {
    match &invalid.origin {
        Some(origin) => Stop { exit: Exit::BadInput, report: render(Level::ERROR, &invalid.message, origin, files) },
        None => Stop::bad_input(&invalid.message),
    }
}

pub fn warn(warning: &Warning, files: &[File]) {
    terminal::report(&render(Level::WARNING, &warning.message, &warning.origin, files));
}

fn render(level: Level, message: &str, origin: &Origin, files: &[File]) -> String {
    let name = printable(&origin.input.name);
    let file = files.iter().find(|file| file.name == origin.input.name);
    let text = file.and_then(|file| decode(&file.bytes, MAX_BYTES).ok());
    let mut group = Group::with_title(level.primary_title(printable_message(message)));
    let mut location = annotate_snippets::Origin::path(&name);
    group = match text.zip(origin.place) {
        Some((text, (_, at))) => {
            let lines: Vec<_> = text.lines().collect();
            let index = at.line.min(lines.len()).saturating_sub(1);
            let group = if may_hold_a_secret(&lines, index) {
                location = location.line(at.line).char_column(at.column);
                group.element(location).element(Level::NOTE.message("the source is not shown: it may hold a Secret"))
            } else {
                group.element(snippet(&lines, index, at).path(&name))
            };
            group.elements(easily_missed(&lines, index).map(|cause| Level::HELP.message(cause)))
        }
        None => group.element(location),
    };
    let renderer = if console::colors_enabled_stderr() { Renderer::styled() } else { Renderer::plain() };
    let columns = console::Term::stderr().size_checked().map_or(140, |(_, columns)| columns.into());
    renderer.term_width(columns).render(&[group])
}

fn snippet(lines: &[&str], index: usize, at: Position) -> Snippet<'static, Annotation<'static>> {
    let document = document_around(lines, index);
    let shown = index.saturating_sub(LINES_AROUND).max(document.start)..(index + LINES_AROUND + 1).min(document.end);
    let mut source = String::new();
    let mut span = 0..0;
    for number in shown.clone() {
        let line = printable(lines[number]);
        if number == index {
            // A position past the last line is the end of the file.
            let column = if at.line > lines.len() { usize::MAX } else { at.column.saturating_sub(1) };
            let (offset, length) = line.char_indices().nth(column).map_or((line.len(), 0), |(i, c)| (i, c.len_utf8()));
            span = source.len() + offset..source.len() + offset + length;
        }
        source.extend([&line, "\n"]);
    }
    Snippet::source(source).line_start(shown.start + 1).fold(false).annotation(AnnotationKind::Primary.span(span))
}

/// Slips that look right, and that a parser trips over somewhere else.
fn easily_missed(lines: &[&str], index: usize) -> Option<String> {
    document_around(lines, index).find_map(|number| {
        let line = lines[number].trim_start_matches([' ', '-']);
        let cause = if line.starts_with("//") {
            "starts with //, and only # starts a comment"
        } else if line.starts_with('\u{a0}') || line.contains(":\u{a0}") {
            "has a no-break space, as in text pasted from a web page, where it needs a plain one"
        } else {
            return None;
        };
        Some(format!("line {} {cause}", number + 1))
    })
}

/// A parser may only notice a fault at the next `---`, so that line counts with the document before it.
fn document_around(lines: &[&str], index: usize) -> Range<usize> {
    let separates = |line: &&str| line.trim_end() == "---";
    let start = lines[..index].iter().rposition(separates).map_or(0, |before| before + 1);
    start..lines[index..].iter().position(separates).map_or(lines.len(), |after| index + after + 1)
}

/// The document may be too broken to parse, so this goes by its words. Errors end up in CI logs.
fn may_hold_a_secret(lines: &[&str], index: usize) -> bool {
    let words = lines[document_around(lines, index)].iter().flat_map(|line| line.split(|c: char| !c.is_alphanumeric()));
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    let is_secret = |kind: &str| kind.eq_ignore_ascii_case("Secret") || kind == "SecretList";
    words.contains(&"stringData")
        || words.windows(2).any(|pair| pair[0] == "kind" && is_secret(pair[1]))
        || (words.contains(&"data") && !words.contains(&"kind"))
}
