//! Turns the text of an expression into something that is safe to evaluate.

use cel::{ParseError, parser::Parser};

use super::{
    evaluator::{Evaluation, Evaluator, Expression},
    limits, metering,
};
use crate::util::text::one_line;

const MAX_BYTES: usize = 2000;
/// Parsing and evaluating both take stack for each level.
const MAX_NESTING: u16 = 24;

impl Expression {
    pub fn compile(source: &str) -> Result<Self, String> {
        if source.len() > MAX_BYTES {
            return Err(format!("the expression is longer than {MAX_BYTES} bytes"));
        }
        let parser = Parser::new().enable_optional_syntax(true).max_recursion_depth(MAX_NESTING);
        let (mut tree, positions) = parser
            .parse_with_source_info(source)
            .map_err(|refusal| refusal.errors.first().map(describe).unwrap_or_default())?;
        limits::check(&tree).map_err(|refusal| {
            let (start, _) = positions.offset_for(refusal.node).unwrap_or_default();
            let before = source.get(..start as usize).unwrap_or_default();
            let column = before.chars().rev().take_while(|character| *character != '\n').count();
            at(before.matches('\n').count() as isize + 1, column as isize + 1, &refusal.why)
        })?;
        let variables = tree.references().variables().into_iter().map(String::from).collect();
        metering::add_charges(&mut tree);
        let expression = Self { source: source.into(), metered: tree, variables };

        // What goes wrong before any field is needed goes wrong on every object.
        match Evaluator::without_an_object().evaluate(&expression) {
            Evaluation::Error(why) => Err(at(1, 1, &why)),
            Evaluation::Holds | Evaluation::DoesNotHold | Evaluation::Missing(_) => Ok(expression),
        }
    }
}

fn describe(error: &ParseError) -> String {
    let why = if error.msg.contains("Recursion limit") {
        format!("it is nested more than {MAX_NESTING} levels deep")
    } else {
        one_line(&error.msg, 200)
    };
    at(error.pos.0, error.pos.1, &why)
}

fn at(line: isize, column: isize, why: &str) -> String {
    format!("line {}, column {} of the expression: {why}", line.max(1), column.max(1))
}
