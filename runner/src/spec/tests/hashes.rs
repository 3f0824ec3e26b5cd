//! What changes a spec's hash, and what changes the key under which a case's data is shared.

use super::support::{ARRAY_SUM, CS149, SCALE, SOFTMAX, SPLIT, built_in_tasks, edited, load};
use crate::spec::Task;

fn hash(text: &str) -> blake3::Hash {
    load(text).unwrap().hash
}

fn both_hashes(name: &str, task: &Task) -> String {
    format!(
        "{name}\n  in any order: {}\n  as written:   {}\n",
        task.hash, task.hash_as_written
    )
}

/// A hash that changes puts every stored result of its task out of date, in every course. Accept a
/// new snapshot only for a task that you added, or whose spec you meant to change.
#[test]
fn built_in_specs() {
    let mut hashes = String::new();
    for task in built_in_tasks() {
        hashes += &both_hashes(&task.name, &task);
    }
    insta::assert_snapshot!(hashes);
}

/// These have what the built-in specs lack, such as limits, several returned outputs and points.
#[test]
fn other_specs() {
    let mut hashes = String::new();
    for (name, text) in [
        ("array_sum", ARRAY_SUM),
        ("softmax", SOFTMAX),
        ("split", SPLIT),
        ("cs149", CS149),
    ] {
        hashes += &both_hashes(name, &load(text).unwrap());
    }
    insta::assert_snapshot!(hashes);
}

#[test]
fn the_hash_follows_only_what_can_change_a_verdict() {
    let original = hash(SOFTMAX);
    let saved_on_windows = format!("\u{feff}\r\n{}", SOFTMAX.replace('\n', "\r\n"));

    assert_eq!(hash(&saved_on_windows), original);
    assert_eq!(hash(&edited(SOFTMAX, "Apply", "Do")), original);
    assert_eq!(hash(&edited(SOFTMAX, "# lists", "# Lists")), original);
    assert_ne!(hash(&edited(SOFTMAX, "1e-4", "1e-5")), original);
}

#[test]
fn the_order_of_keys_counts_only_where_outputs_are_returned_in_it() {
    let hash_with_first = |table: &str, line: &str| {
        let without_line = edited(SPLIT, &format!("{line}\n"), "");
        hash(&edited(&without_line, table, &format!("{table}\n{line}")))
    };
    let original = hash(SPLIT);

    let an_input = r#"step = { type = "i16", integers = [-200, -100] }"#;
    let a_passed_output = "tally = {}";
    let a_returned_output = "sum = { shape = [] }";
    assert_eq!(hash_with_first("[inputs]", an_input), original);
    assert_eq!(hash_with_first("[outputs]", a_passed_output), original);
    assert_ne!(hash_with_first("[outputs]", a_returned_output), original);
}

#[test]
fn only_what_decides_the_values_makes_another_problem() {
    let original = load(SCALE).unwrap().bench.problem;
    let problem = |old, new| load(&edited(SCALE, old, new)).unwrap().bench.problem;

    assert_eq!(problem("Scale a vector", "Double it"), original);
    assert_eq!(problem("scale.cpp", "scale.cu"), original);
    assert_eq!(problem("[10, 1000]", "7"), original);

    assert_ne!(problem("2 * x", "3 * x"), original);
    assert_ne!(problem("1e-3", "1e-4"), original);
    assert_ne!(problem("absolute", "relative"), original);
    assert_ne!(problem("2.0]", "3.0]"), original);
    assert_ne!(problem("uniform", "normal"), original);
    assert_ne!(problem("100000", "100001"), original);
    assert_ne!(problem(r#"["n"]"#, r#"["2 * n"]"#), original);
}
