//! Evaluates expressions against one object.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock},
};

use cel::{
    Context, Env, ExecutionError, FunctionContext, IdedExpr,
    common::{
        types::{CelBool, CelDouble, CelInt, CelList, CelMap, CelMapKey, CelNull, CelString},
        value::{CowVal, Val},
    },
    extractors::IntoFunction,
};
use serde_json::Value;

use super::{
    metering::{Budget, CHARGE},
    patterns::Patterns,
};

/// All of a user's expressions on one object share this.
const STEPS_PER_OBJECT: usize = 100_000;
/// An expression that needs more than this before it reads any field is not about the object.
const STEPS_WITHOUT_AN_OBJECT: usize = 5_000;

static ENVIRONMENT: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut environment = Env::stdlib();
    environment.add_extension(cel::extensions::strings).expect("the string functions are declared once");
    Arc::new(environment)
});

#[derive(Debug)]
pub struct Expression {
    pub(super) source: Box<str>,
    pub(super) metered: IdedExpr,
    /// The names that it reads, of which some are the object's fields.
    pub(super) variables: Vec<String>,
}

/// What a check finds.
#[derive(Debug, PartialEq)]
pub enum Evaluation {
    Holds,
    DoesNotHold,
    /// It needs this field, which the object does not have yet.
    Missing(String),
    /// The text never quotes the object, which may hold a secret.
    Error(String),
}

pub struct Evaluator<'a> {
    object: &'a Value,
    steps: usize,
    /// Most checks are not expressions, so this is made for the first that is.
    running: Option<(Context<'a, 'a>, Budget)>,
}

impl<'a> Evaluator<'a> {
    pub fn bounded(object: &'a Value) -> Self {
        Self { object, steps: STEPS_PER_OBJECT, running: None }
    }

    pub fn without_an_object() -> Self {
        Self { object: &Value::Null, steps: STEPS_WITHOUT_AN_OBJECT, running: None }
    }

    /// For our own rules, which have to judge a status of any size.
    pub fn unbounded(object: &'a Value) -> Self {
        Self { object, steps: usize::MAX, running: None }
    }

    pub fn object(&self) -> &'a Value {
        self.object
    }

    pub fn evaluate(&mut self, expression: &Expression) -> Evaluation {
        let (context, budget) = self.running.get_or_insert_with(|| {
            let budget = Budget::new(self.steps);
            (context(budget.clone()), budget)
        });
        for name in &expression.variables {
            if let Some(field) = self.object.get(name)
                && context.get_variable(name).is_none()
            {
                context.add_variable_as_val(name, to_cel(field));
            }
        }
        let result = cel::Value::resolve_val(&expression.metered, context);
        // An operator such as || can swallow the error that says so.
        if budget.is_spent() {
            return Evaluation::Error(format!("it takes more than {} steps", self.steps));
        }
        match result {
            Ok(value) => match value.downcast_ref::<CelBool>() {
                Some(flag) if *flag.inner() => Evaluation::Holds,
                Some(_) => Evaluation::DoesNotHold,
                None => Evaluation::Error(format!("it gives a {}, and not true or false", value.get_type().name())),
            },
            Err(error) => evaluation_of(&error, expression),
        }
    }
}

fn evaluation_of(error: &ExecutionError, expression: &Expression) -> Evaluation {
    use ExecutionError::*;
    match error {
        // A key that the expression does not spell out came from the object.
        NoSuchKey(name) | UndeclaredReference(name) if expression.source.contains(name.as_str()) => {
            Evaluation::Missing(name.to_string())
        }
        NoSuchKey(_) | UndeclaredReference(_) | IndexOutOfBounds(_) => Evaluation::DoesNotHold,
        // Go writes null for a list or a map that is not there yet.
        NoSuchOverload(_) | UnexpectedType { .. } if error.to_string().contains("null_type") => Evaluation::DoesNotHold,
        NoSuchOverload(_) | UnexpectedType { .. } => Evaluation::Error(error.to_string()),
        FunctionError { function, .. } => Evaluation::Error(format!("{function} fails on its argument")),
        DivisionByZero(_) | RemainderByZero(_) => Evaluation::Error("it divides by zero".into()),
        _ => Evaluation::Error("an operator cannot work with the values that it is given".into()),
    }
}

fn context<'a>(budget: Budget) -> Context<'a, 'a> {
    type Function =
        Box<dyn for<'c, 'v> Fn(&mut FunctionContext<'c, 'v>) -> Result<CowVal<'c, 'v>, ExecutionError> + Send + Sync>;
    let patterns = Patterns::new(budget.clone());
    let functions: [(_, Function); 2] = [
        (CHARGE, Box::new(move |call| budget.charge(call))),
        ("matches", Box::new(move |call| patterns.matches(call))),
    ];
    let mut context = Context::with_env(ENVIRONMENT.clone());
    for (name, function) in functions {
        context.add_function(name, function.into_function()).expect("the environment has no function of this name");
    }
    context
}

/// The crate's own conversion makes positive numbers unsigned, and `status.replicas + 1` would then be an error.
fn to_cel(value: &Value) -> Box<dyn Val + '_> {
    match value {
        Value::Null => Box::new(CelNull),
        Value::Bool(flag) => Box::new(CelBool::from(*flag)),
        Value::Number(number) => match number.as_i64() {
            Some(whole) => Box::new(CelInt::from(whole)),
            None => Box::new(CelDouble::from(number.as_f64().unwrap_or_default())),
        },
        Value::String(text) => Box::new(CelString::from(text.as_str())),
        Value::Array(items) => Box::new(CelList::from(items.iter().map(to_cel).collect::<Vec<_>>())),
        Value::Object(fields) => {
            let fields = fields.iter().map(|(key, value)| (CelMapKey::from(key.as_str()), to_cel(value)));
            Box::new(CelMap::from(fields.collect::<HashMap<_, _>>()))
        }
    }
}
