//! Writes a rubric into a built-in spec. This is pure.

use toml_edit::{DocumentMut, Item, Table, value};

/// What every task is worth.
const TASK_POINTS: i64 = 100;
/// The part of that which a ranked task gives for speed.
const SPEED_POINTS: i64 = 40;
/// A time of up to this multiple of the staff's earns all the points for speed.
const ALLOWANCE: f64 = 1.2;

/// The built-in `spec` with points for its required cases. If it has a `baseline`, which is `fast`
/// or `ref`, it also gives points for speed against that implementation.
pub fn with_points(spec: &str, baseline: Option<&str>) -> String {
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
    let required: Vec<&mut Table> = tables.iter_mut().filter(|it| !is_advisory(it)).collect();
    let shares = even_shares(for_cases, required.len());
    for (table, points) in required.into_iter().zip(shares) {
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

fn is_advisory(table: &Table) -> bool {
    table.get("advisory").and_then(Item::as_bool) == Some(true)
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
        insta::assert_snapshot!(with_points(SPEC, Some("fast")), @r#"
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
        assert_eq!(with_points(SPEC, None).matches("points = 50").count(), 2);
    }

    #[test]
    fn shares_are_whole_and_add_up() {
        assert_eq!(Vec::from_iter(even_shares(60, 7)), [9, 9, 9, 9, 8, 8, 8]);
    }
}
