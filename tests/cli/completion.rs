use crate::Desk;

#[test]
fn shells_get_a_script_and_kubectl_gets_answers() {
    let complete = |words: &str| Desk::with(&[]).run(&format!("completion {words}"), "").exits(0);
    complete("bash").says(&["complete -F", "--target-namespace"]);
    complete("kubectl").says(&["#!/bin/sh"]);
    for (typed, answer) in
        [("pa", "pack\n:4\n"), ("plan --st", "--strict\n:4\n"), ("plan -o m", "mermaid\n:4\n"), ("pack x -f ", ":0\n")]
    {
        assert_eq!(complete(&format!("kubectl -- {typed}")).stdout, answer, "{typed}");
    }
}
