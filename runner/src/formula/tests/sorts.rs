//! Sorts of which only some ranks are used, against a sort of the whole row.

use proptest::prelude::*;

use super::support::{assert_gives, fixed_cases, floats, input, noise, plan};

const SORTS: [&str; 4] = ["sort", "topk", "argsort", "argtopk"];

/// What `sort` gives for each rank of `row`, by the standard library's stable sort.
fn sorted(sort: &str, row: &[f64]) -> Vec<f64> {
    let mut positions: Vec<usize> = (0..row.len()).collect();
    if sort.ends_with("topk") {
        positions.sort_by(|&a, &b| row[b].total_cmp(&row[a]));
    } else {
        positions.sort_by(|&a, &b| row[a].total_cmp(&row[b]));
    }
    if sort.starts_with("arg") {
        positions.into_iter().map(|at| at as f64).collect()
    } else {
        positions.into_iter().map(|at| row[at]).collect()
    }
}

#[test]
fn a_few_ranks_at_either_end_take_no_second_copy_of_the_row() {
    let inputs = [input("x", &[1 << 20], &[])];
    for value in [
        "topk[j](x[j])[i]",
        "argsort[j](x[j])[2 * i + 1]",
        "sort[j](x[j])[2^20 - 1 - i]",
        "sum[k in 0..i + 1](topk[j](x[j])[k])",
    ] {
        let text = format!("y[i in 0..100] = {value}");
        let plan = plan(&text, &inputs).unwrap().plan;
        let rows_held = plan.bytes() >> 23;
        assert_eq!(rows_held, 2, "{text}");
        assert!(plan.core_seconds() < 0.01, "{text}");
    }
}

#[test]
fn a_long_row_is_searched_in_pieces_and_ties_keep_their_order() {
    const LEN: usize = 600_000;
    let x: Vec<f64> = (0..LEN).map(|at| (at * at % 20_011) as f64).collect();
    let inputs = [input("x", &[LEN], &x)];
    let want = sorted("argtopk", &x);

    let first = "y[i in 0..100] = argtopk[j](x[j])[i]";
    assert_gives(first, &inputs, want[..100].to_vec());
    let last = "y[i in 0..100] = argtopk[j](x[j])[599900 + i]";
    assert_gives(last, &inputs, want[LEN - 100..].to_vec());
}

#[test]
fn a_rank_outside_the_row_is_reported_against_the_whole_row() {
    let x = noise(100);
    let text = "y[i in 0..3] = topk[j](x[j])[i - 1]";
    let error = floats(text, &[input("x", &[100], &x)]).unwrap_err();
    assert_eq!(
        error.message,
        "the subscript -1 is outside 0..100 of `the sorted values`"
    );
}

proptest! {
    #![proptest_config(fixed_cases(400))]

    #[test]
    fn any_ranks_are_those_of_the_whole_sort(
        sort in prop::sample::select(&SORTS[..]),
        values in prop::collection::vec(-9..9, 200),
        first in prop_oneof![0..4usize, 0..100usize, 92..100usize],
        count in prop_oneof![1..4usize, 1..100usize],
        cast in prop::sample::select(&["f64", "i8"][..]),
    ) {
        let x: Vec<f64> = values.into_iter().map(f64::from).collect();
        let count = count.min(100 - first);
        let mut want = Vec::new();
        for row in x.chunks(100) {
            want.extend(&sorted(sort, row)[first..first + count]);
        }

        let text = format!("y[r, i in 0..{count}] = {sort}[j]({cast}(x[r, j]))[{first} + i]");
        assert_gives(&text, &[input("x", &[2, 100], &x)], want);
    }
}
