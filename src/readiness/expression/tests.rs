use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;

fn cluster() -> Value {
    json!({
        "metadata": {"generation": 2},
        "spec": {"size": 3, "listeners": [{"name": "web"}]},
        "status": {
            "observedGeneration": 2, "brokers": 3, "load": 0.5, "version": "v1.20.3", "leader": null,
            "conditions": [{"type": "Ready", "status": "True"}, {"type": "Paused"}],
            "listeners": [{"name": "web", "conditions": [{"type": "Accepted", "status": "True"}]}],
        },
    })
}

fn evaluate(source: &str, object: &Value) -> Evaluation {
    let expression = Expression::compile(source).unwrap_or_else(|why| panic!("{source}: {why}"));
    Evaluator::bounded(object).evaluate(&expression)
}

#[test]
fn the_objects_top_level_fields_are_variables() {
    for source in [
        "status.brokers >= spec.size",
        "status.brokers + 1 == 4 && status.load < 1 && status.brokers == 3.0",
        "metadata.generation == status.observedGeneration",
        "status.conditions.filter(e, e.type == 'Ready').all(e, e.status == 'True')",
        "status.conditions.exists(c, c.status == 'True' && c.type in ['Ready', 'Synced'])",
        "status.conditions.exists_one(c, has(c.status)) && size(status.conditions.map(c, c.type)) == 2",
        "has(status.brokers) && !has(status.error) && status.leader == null",
        "status.?error.orValue('') == '' && status.?version.hasValue()",
        "status.version.matches('^v1\\\\.\\\\d+') && !matches(status.version, '^v2')",
        "int(status.version.split('.')[1]) > 19 && status.version.upperAscii().startsWith('V')",
        "type(status.version) == string && {'a': spec.size}['a'] == 3",
        "status.error == 'x' || status.brokers == 3",
        "spec.listeners.all(l, status.listeners.exists(s,\n s.name == l.name && s.conditions.all(c, c.status == 'True')))",
    ] {
        assert_eq!(evaluate(source, &cluster()), Evaluation::Holds, "{source}");
        assert_eq!(evaluate(&format!("!({source})"), &cluster()), Evaluation::DoesNotHold, "{source}");
    }
}

#[test]
fn a_missing_field_means_not_yet() {
    let missing = |name: &str| Evaluation::Missing(name.into());
    let cases = [
        ("status.shards > 0", missing("shards")),
        ("!(status.ceph.health == 'HEALTH_ERR')", missing("ceph")),
        ("staus.brokers == 3", missing("staus")),
        ("status.conditions.all(c, c.status == 'True')", missing("status")),
        ("status.leader.name == 'a'", Evaluation::DoesNotHold),
        ("status.leader.exists(x, x == 1)", Evaluation::DoesNotHold),
        ("size(status.leader) > 0", Evaluation::DoesNotHold),
        ("status.conditions[5].type == 'Ready'", Evaluation::DoesNotHold),
    ];
    for (source, expected) in cases {
        assert_eq!(evaluate(source, &cluster()), expected, "{source}");
    }
}

#[test]
fn a_bad_expression_is_refused_with_its_position() {
    let cases = [
        ("status.a == = 1", "line 1, column 13"),
        ("status.a == 1 &&\n  (status.b", "line 2, column 12"),
        ("status.a ==\n 'é' + lenght(spec)", "line 2, column 14 of the expression: there is no function lenght"),
        ("status.a.all(x)", "no function all"),
        ("status.a.replace('', 'b') == ''", "no function replace"),
        ("status.a.matches(spec.b)", "must be written out"),
        ("status.a.matches('(')", "the pattern is refused"),
        ("status.a.matches('(a{900}){900}')", "the pattern is refused"),
        ("Pod{name: 1} == spec", "no message types"),
        ("'Ready'", "gives a string"),
        ("size(status.a)", "true or false"),
        ("status.a + 1", "true or false"),
        ("status.a.startsWith()", "no function startsWith"),
        ("sets.contains(status.a, [1])", "no function contains"),
        ("self.status.ready", "no self"),
        ("1 + 'a' == 2", "column 1"),
    ];
    for (source, expected) in cases {
        let refusal = Expression::compile(source).unwrap_err();
        assert!(refusal.contains(expected), "{source}: {refusal}");
    }
}

#[test]
fn an_expression_that_could_run_long_is_refused() {
    let hundreds = format!("[{}]", ["0"; 400].join(","));
    let cases = [
        ("spec.a.all(x, spec.a.all(y, spec.a.all(z, x != z)))".into(), "nested loops"),
        ("spec.a.all(x, x.b.all(y, x.b.all(z, x.b.all(w, true))))".into(), "nested loops"),
        (format!("spec.a{} == []", ".map(x, x)".repeat(13)), "more than 12 loops"),
        (format!("['ab']{} == []", ".map(x, x+x+x+x+x+x+x+x)".repeat(12)), "steps"),
        (format!("{hundreds}.all(x, {hundreds}.all(y, x == y))"), "steps"),
        (format!("spec.a == '{}'", "x".repeat(2000)), "longer than"),
        (format!("{}true{}", "(".repeat(900), ")".repeat(900)), "levels deep"),
        (format!("spec{} == 1", ".a".repeat(900)), "levels deep"),
    ];
    for (source, expected) in cases {
        let refusal = Expression::compile(&source).unwrap_err();
        assert!(refusal.contains(expected), "{source}: {refusal}");
    }
}

#[test]
fn work_that_grows_with_the_object_stops_at_the_budget() {
    let object = json!({"spec": {"items": vec![1; 5000], "text": "x".repeat(500_000)}});
    let too_long = Evaluation::Error("it takes more than 100000 steps".into());
    for source in [
        "spec.items.all(x, spec.items.all(y, true))",
        "spec.items.all(x, spec.items.all(y, true)) || true",
        "spec.items.all(x, !spec.text.contains('y'))",
        "spec.items.all(x, spec.?text.hasValue())",
        "[spec.?text].all(text, spec.items.all(x, text.hasValue()))",
        "spec.items.map(x, spec.items).size() > 0",
        "spec.text.split('').size() > 0",
        "spec.text.matches('y')",
        "[spec.text].map(x, x+x+x).map(x, x+x+x).map(x, x+x+x).size() > 0",
    ] {
        assert_eq!(evaluate(source, &object), too_long, "{source}");
    }
    for source in [
        "spec.items.all(x, has(spec.text))",
        "size(spec.items.filter(x, x > 0)) == 5000",
        "spec.items.all(x, x == spec['items'][0])",
    ] {
        assert_eq!(evaluate(source, &object), Evaluation::Holds, "{source}");
    }
}

#[test]
fn the_deepest_expression_that_is_accepted_fits_the_stack() {
    for (open, close) in [("(", ")"), ("[", "][0]"), ("dyn(", ")"), ("!(", ")"), ("{1: ", "}[1]")] {
        let nest = |depth| format!("{}has(spec.size){}", open.repeat(depth), close.repeat(depth));
        let deepest = (1..100).take_while(|depth| Expression::compile(&nest(*depth)).is_ok()).last().unwrap();
        assert!((8..30).contains(&deepest), "{open} {deepest}");
        assert!(matches!(evaluate(&nest(deepest), &cluster()), Evaluation::Holds | Evaluation::DoesNotHold));
    }
}

const TOKENS: &str = "status spec . .? conditions size version ( ) [ ] [? { } , : ? ! - + * / % == < && || in has( .all(x, \
    .map(x, .filter(x, x 1 -9223372036854775808 1u 1e999 'é' '\\x' b'a' r'' \"\"\" null true .substring( .split( int( `a` //";

proptest! {
    #[test]
    fn any_text_is_refused_with_a_position_or_evaluated(
        tokens in prop::collection::vec(prop::sample::select(Vec::from_iter(TOKENS.split(' '))), 0..12),
    ) {
        match Expression::compile(&tokens.concat()) {
            Ok(expression) => drop(Evaluator::bounded(&cluster()).evaluate(&expression)),
            Err(refusal) => prop_assert!(refusal.starts_with("line "), "{}", refusal),
        }
    }
}
