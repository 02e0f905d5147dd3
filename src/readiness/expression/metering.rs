//! Counts the work of an expression while it runs.
//!
//! Every function takes time in proportion to its arguments. So it is enough to charge for each value that a variable
//! gives, by its size, and for each round of a loop, by the size of the loop's body.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use cel::{
    ExecutionError, FunctionContext, IdedExpr,
    common::{
        ast::{CallExpr, EntryExpr, Expr, LiteralValue, operators},
        types::{CelBytes, CelInt, CelMap, CelOptional, CelString},
        value::{CowVal, Val},
    },
};

/// No expression can spell this name, so only `add_charges` can call it.
pub const CHARGE: &str = "@charge";
const BYTES_PER_STEP: usize = 16;
const STEPS_TO_START_MATCHING: usize = 20;
const STEPS_TO_MATCH_A_CHARACTER: usize = 16;

/// How many steps are left. A clone shares them.
#[derive(Clone)]
pub struct Budget(Arc<AtomicUsize>);

impl Budget {
    pub fn new(steps: usize) -> Self {
        Self(Arc::new(AtomicUsize::new(steps)))
    }

    pub fn is_spent(&self) -> bool {
        self.0.load(Ordering::Relaxed) == 0
    }

    pub fn spend(&self, steps: usize) {
        self.0.store(self.0.load(Ordering::Relaxed).saturating_sub(steps), Ordering::Relaxed);
    }

    /// `@charge(value, steps)` gives the value back. It costs the value's size, and `steps` for each item in it.
    pub fn charge<'c, 'v>(&self, call: &mut FunctionContext<'c, 'v>) -> Result<CowVal<'c, 'v>, ExecutionError> {
        let spent = || ExecutionError::function_error(CHARGE, "the budget is spent");
        let per_item = call.args.pop().and_then(|steps| Some(*steps.downcast_ref::<CelInt>()?.inner() as usize));
        if self.is_spent() {
            return Err(spent());
        }
        let value = call.args.pop().ok_or_else(spent)?;
        let items = value.as_sizer().map_or(0, |sized| *sized.size().inner() as usize);
        let cost = size(value.as_ref()) + items * per_item.unwrap_or_default();
        self.spend(cost);
        if self.is_spent() { Err(spent()) } else { Ok(value) }
    }
}

fn size(value: &dyn Val) -> usize {
    let inside = if let Some(text) = value.downcast_ref::<CelString>() {
        text.inner().len() / BYTES_PER_STEP
    } else if let Some(bytes) = value.downcast_ref::<CelBytes>() {
        bytes.inner().len() / BYTES_PER_STEP
    } else if let Some(optional) = value.downcast_ref::<CelOptional>() {
        optional.inner().map_or(0, size)
    } else if let Some(map) = value.downcast_ref::<CelMap>() {
        map.inner().iter().map(|(key, value)| size(key.inner()) + size(value.as_ref())).sum()
    } else if let Some(list) = value.as_iterable() {
        let mut items = list.iter();
        std::iter::from_fn(|| items.next()).map(size).sum()
    } else {
        0
    };
    1 + inside
}

pub fn add_charges(tree: &mut IdedExpr) {
    visit(tree, &mut Vec::new());
}

/// Returns the steps that one evaluation of the node takes, besides those that it is charged for.
fn visit(node: &mut IdedExpr, loop_variables: &mut Vec<String>) -> usize {
    if is_field_of_object(node, loop_variables) {
        let steps = path_length(node);
        charge_for(node, 0);
        return steps;
    }
    let mut visit_all = |nodes: &mut [IdedExpr]| nodes.iter_mut().map(|it| visit(it, loop_variables)).sum::<usize>();
    let inside = match &mut node.expr {
        // The crate recognises a loop's accumulator by its shape, and would otherwise copy it in each round.
        Expr::Ident(name) if name.starts_with('@') => 0,
        Expr::Ident(_) => {
            charge_for(node, 0);
            1
        }
        Expr::Literal(LiteralValue::String(text)) => text.inner().len() / BYTES_PER_STEP,
        Expr::Literal(LiteralValue::Bytes(bytes)) => bytes.inner().len() / BYTES_PER_STEP,
        Expr::Select(select) => visit(&mut select.operand, loop_variables),
        Expr::List(list) => visit_all(&mut list.elements),
        Expr::Map(map) => {
            let pairs = map.entries.iter_mut().filter_map(|entry| match &mut entry.expr {
                EntryExpr::MapEntry(entry) => Some([&mut entry.key, &mut entry.value]),
                EntryExpr::StructField(_) => None,
            });
            pairs.flatten().map(|it| visit(it, loop_variables)).sum()
        }
        Expr::Call(call) => {
            let steps = visit_all(&mut call.args) + call.target.as_mut().map_or(0, |it| visit(it, loop_variables));
            steps + charge_by_character(call)
        }
        Expr::Comprehension(each) => {
            let steps = visit(&mut each.iter_range, loop_variables);
            loop_variables.push(each.iter_var.clone());
            let body = visit(&mut each.loop_step, loop_variables);
            loop_variables.pop();
            charge_for(&mut each.iter_range, body);
            steps
        }
        Expr::Literal(_) | Expr::Struct(_) | Expr::Unspecified => 0,
    };
    1 + inside
}

/// Two functions work on each character of their text. Returns the steps that the call takes besides.
fn charge_by_character(call: &mut CallExpr) -> usize {
    let (per_character, besides) = match call.func_name.as_str() {
        "split" => (1, 0),
        "matches" => (STEPS_TO_MATCH_A_CHARACTER, STEPS_TO_START_MATCHING),
        _ => return 0,
    };
    if let Some(text) = call.target.as_deref_mut().or(call.args.first_mut()) {
        charge_for(text, per_character);
    }
    besides
}

/// Such a path copies nothing on its way, so only the value at its end is charged for.
fn is_field_of_object(node: &IdedExpr, loop_variables: &[String]) -> bool {
    fn is_plain_path(node: &IdedExpr, loop_variables: &[String]) -> bool {
        match &node.expr {
            Expr::Ident(name) => !name.starts_with('@') && !loop_variables.contains(name),
            Expr::Select(select) => is_plain_path(&select.operand, loop_variables),
            Expr::Call(call) if call.func_name == operators::INDEX => match &call.args[..] {
                [operand, IdedExpr { expr: Expr::Literal(_), .. }] => is_plain_path(operand, loop_variables),
                _ => false,
            },
            _ => false,
        }
    }
    match &node.expr {
        Expr::Call(call) if call.func_name == operators::OPT_SELECT => {
            call.args.first().is_some_and(|operand| is_plain_path(operand, loop_variables))
        }
        _ => is_plain_path(node, loop_variables),
    }
}

fn path_length(node: &IdedExpr) -> usize {
    match &node.expr {
        Expr::Select(select) => 1 + path_length(&select.operand),
        Expr::Call(call) => call.args.iter().map(path_length).sum(),
        Expr::Literal(LiteralValue::String(key)) => 1 + key.inner().len() / BYTES_PER_STEP,
        _ => 2,
    }
}

fn charge_for(node: &mut IdedExpr, per_item: usize) {
    let per_item = IdedExpr { id: node.id, expr: Expr::Literal(LiteralValue::Int((per_item as i64).into())) };
    let args = vec![std::mem::take(node), per_item];
    node.expr = Expr::Call(CallExpr { func_name: CHARGE.into(), target: None, args });
}
