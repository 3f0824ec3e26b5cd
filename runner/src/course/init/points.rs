//! Writes a rubric into a built-in spec. This is pure.

use toml_edit::{DocumentMut, Table, value};

use crate::card::Card;
use crate::judge;
use crate::spec::{Case, CaseRole, Task};

/// What every task is worth.
const TASK_POINTS: i64 = 100;
/// The part of that which a ranked task gives for speed.
const SPEED_POINTS: i64 = 40;
/// A time of up to this multiple of the staff's earns all the points for speed.
const ALLOWANCE: f64 = 1.2;

/// The built-in `spec` with points for those of its `[[cases]]` tables that `earn_points`. If it
/// has a `baseline`, which is `fast` or `ref`, it also gives points for speed against that
/// implementation.
pub fn with_points(spec: &str, earn_points: &[bool], baseline: Option<&str>) -> String {
    let mut document: DocumentMut = spec.parse().expect("the spec has loaded");
    let mut for_cases = TASK_POINTS;
    if let Some(baseline) = baseline
        && let Some(bench) = document["bench"].as_table_mut()
    {
        add_speed_formula(bench, baseline);
        for_cases -= SPEED_POINTS;
    }

    let tables = document["cases"].as_array_of_tables_mut();
    let tables = tables.expect("a built-in spec has [[cases]] tables");
    let mut scored: Vec<(&mut Table, &bool)> = tables.iter_mut().zip(earn_points).collect();
    scored.retain(|&(_, &earns_points)| earns_points);
    let shares = even_shares(for_cases, scored.len());
    for ((table, _), points) in scored.into_iter().zip(shares) {
        table["points"] = value(points);
    }
    document.to_string()
}

fn add_speed_formula(bench: &mut Table, baseline: &str) {
    let formula = format!("{SPEED_POINTS} * min(1, {ALLOWANCE} * {baseline} / seconds)");
    bench["points"] = value(formula);
    if let Some(mut key) = bench.key_mut("points") {
        let name = baseline.to_uppercase();
        key.leaf_decor_mut().set_prefix(format!(
            "# All of them within {ALLOWANCE} times the time of {name}, and half at twice that.\n"
        ));
    }
}

/// Whether each `[[cases]]` table of `task` should earn points: it is required, and if the course
/// `is_emulated`, a plain solution can run one of its cases there.
pub fn tables_that_earn_points(task: &Task, is_emulated: bool) -> Vec<bool> {
    let card = Card::default();
    let can_be_run = |case: &Case| {
        let is_little_work = case
            .work
            .flops
            .is_none_or(|flops| flops <= card.steps as f64);
        !is_emulated || (is_little_work && judge::is_small_enough_to_emulate(task, case, card))
    };
    let mut earn_points = Vec::new();
    for table in &task.rubric.tables {
        let mut cases = task
            .cases
            .iter()
            .filter(|it| table.cases.contains(&it.label));
        earn_points.push(table.role == CaseRole::Required && cases.any(can_be_run));
    }
    earn_points
}

/// `count` whole numbers that add up to `total`. The first ones take what is left over.
fn even_shares(total: i64, count: usize) -> impl Iterator<Item = i64> {
    let count = count as i64;
    (0..count).map(move |index| total / count + i64::from(index < total % count))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SPEC: &str = "\
[[cases]]
sizes = { n = 1 } # Tiny.

[[cases]]
advisory = true

[[cases]]
inputs.x.value = 0

[bench]
sizes = { n = 4096 }
";

    #[test]
    fn required_cases_share_what_speed_leaves() {
        let earn_points = [true, false, true];
        insta::assert_snapshot!(with_points(SPEC, &earn_points, Some("fast")), @r#"
        [[cases]]
        sizes = { n = 1 } # Tiny.
        points = 30

        [[cases]]
        advisory = true

        [[cases]]
        inputs.x.value = 0
        points = 30

        [bench]
        sizes = { n = 4096 }
        # All of them within 1.2 times the time of FAST, and half at twice that.
        points = "40 * min(1, 1.2 * fast / seconds)"
        "#);
        assert_eq!(
            with_points(SPEC, &earn_points, None)
                .matches("points = 50")
                .count(),
            2
        );
    }

    #[test]
    fn shares_are_whole_and_add_up() {
        assert_eq!(Vec::from_iter(even_shares(60, 7)), [9, 9, 9, 9, 8, 8, 8]);
    }
}
