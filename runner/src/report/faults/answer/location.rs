//! The words for where an output is wrong, and the picture of it.

use crate::answer::diagnosis::{
    AxisPattern, FaultyState, Location, LocationHint, Map, Pattern, Shade,
};
use crate::report::faults::words::Words;

/// The words for where the output called `name` is faulty.
pub fn words(name: &str, state: FaultyState, location: &Location) -> Words {
    let state = match state {
        FaultyState::Unwritten => "unwritten",
        FaultyState::StillZero => "still 0",
        FaultyState::Wrong => "wrong only",
    };
    Words::new(format!("`{name}` is {state} in {}", parts(location))).help(help(location.hint()))
}

/// The note that explains the marks in the map of the output called `name`.
pub fn legend(name: &str, state: FaultyState, map: &Map) -> String {
    let (bad, good) = match state {
        FaultyState::Unwritten => ("unwritten", "written"),
        FaultyState::StillZero | FaultyState::Wrong => ("wrong", "right"),
    };
    match (map.cell_height, map.cell_width) {
        (1, 1) => format!("a map of `{name}`: `#` is {bad} and `.` {good}"),
        (height, width) => format!(
            "a map of `{name}`, {height} by {width} to a mark: `#` is {bad}, `x` partly {bad} and \
             `.` {good}"
        ),
    }
}

/// The rows of a map, with a mark for each cell.
pub fn picture(map: &Map) -> Vec<String> {
    let mark = |shade: &Shade| match shade {
        Shade::Clear => '.',
        Shade::Partial => 'x',
        Shade::Full => '#',
    };
    let rows = map.rows.iter();
    rows.map(|row| row.iter().map(mark).collect()).collect()
}

fn help(hint: LocationHint) -> &'static str {
    match hint {
        LocationHint::SizeInBytes => {
            "as many bytes are right as there are values: a size in bytes needs `* sizeof`"
        }
        LocationHint::OneBlock => {
            "the first part is the size of one block or tile: if each thread takes one element, \
             have it loop over the rest, in steps of `blockDim.x`"
        }
        LocationHint::EndNotReached => {
            "see that the loops or the grid reach the end: round up when dividing, and handle \
             what is left over"
        }
        LocationHint::Stride => {
            "look for a step of this size: a loop's stride, a vector's width or a block's size"
        }
        LocationHint::Indexing => {
            "compare the index arithmetic and the bounds with these positions"
        }
    }
}

fn parts(location: &Location) -> String {
    match location {
        Location::Values(values) | Location::PastCountInBytes(values) => along(values, "value"),
        Location::Rows(rows) => along(rows, "row"),
        Location::Columns(columns) => along(columns, "column"),
        Location::Crossing { rows, columns } => {
            format!("{}, in {}", along(rows, "row"), along(columns, "column"))
        }
        Location::RowsAndColumns { rows, columns } => {
            let both = format!("{} and {}", along(rows, "row"), along(columns, "column"));
            if rows.pattern.is_edge() && columns.pattern.is_edge() {
                format!("a border: {both}")
            } else {
                both
            }
        }
    }
}

/// Such as "the last 4 of 100 rows", where `noun` is "row".
fn along(axis: &AxisPattern, noun: &str) -> String {
    let total = axis.total;
    let all = format!("{total} {noun}s");
    match axis.pattern {
        Pattern::Tail { start } if start + 1 == total => format!("the last of {all}"),
        Pattern::Tail { start: 1 } => format!("all but the first of {all}"),
        Pattern::Tail { start } if 2 * start < total => {
            format!("all but the first {start} of {all}")
        }
        Pattern::Tail { start } => format!("the last {} of {all}", total - start),
        Pattern::Head { length: 1 } => format!("the first of {all}"),
        Pattern::Head { length } => format!("the first {length} of {all}"),
        Pattern::Ends { head: 1, tail: 1 } => format!("the first and the last of {all}"),
        Pattern::Ends { head, tail } => format!("the first {head} and the last {tail} of {all}"),
        Pattern::Stretch { first, last } if first == last => format!("{noun} {first}"),
        Pattern::Stretch { first, last } => format!("{noun}s {first} to {last}"),
        Pattern::Periodic {
            period,
            ref remainders,
        } => match remainders[..] {
            [only] => format!("one {noun} in every {period}, from index {only} on"),
            [first, .., last] if last - first + 1 == remainders.len() => {
                format!("{noun}s {first} to {last} of every {period}")
            }
            _ => format!("{} {noun}s of every {period}", remainders.len()),
        },
    }
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use crate::report::faults::answer::testing::{
        N, changed, diagnosis, in_full, matrix_multiplication, scale, softmax,
    };

    /// The diagnosis of a vector of 1000 values that holds `value` where `is_wrong` says so.
    fn vector(value: f64, is_wrong: impl Fn(usize) -> bool) -> String {
        let exercise = scale(1000);
        let answer = changed(&exercise, |at, y| if is_wrong(at) { value } else { y });
        diagnosis(&exercise, &answer)
    }

    /// The diagnosis of a matrix that is zero in the rows and columns where `is_wrong` says so.
    fn matrix(is_wrong: impl Fn(usize, usize) -> bool) -> String {
        let exercise = matrix_multiplication(N);
        let answer = changed(
            &exercise,
            |at, c| if is_wrong(at / N, at % N) { 0.0 } else { c },
        );
        diagnosis(&exercise, &answer)
    }

    #[test]
    fn the_end_of_a_vector() {
        assert_snapshot!(vector(0.0, |i| i >= 992), @r"
        WrongValues: `y` is still 0 in the last 8 of 1000 values
        help: see that the loops or the grid reach the end: round up when dividing, and handle
              what is left over
        ");
        assert_snapshot!(vector(0.0, |i| i == 999), @r"
        WrongValues: `y` is still 0 in the last of 1000 values
        help: see that the loops or the grid reach the end: round up when dividing, and handle
              what is left over
        ");
        assert_snapshot!(vector(0.0, |i| i >= 1), @r"
        WrongValues: `y` is still 0 in all but the first of 1000 values
        help: see that the loops or the grid reach the end: round up when dividing, and handle
              what is left over
        ");
    }

    #[test]
    fn all_but_one_block() {
        assert_snapshot!(vector(0.0, |i| i >= 256), @r"
        WrongValues: `y` is still 0 in all but the first 256 of 1000 values
        help: the first part is the size of one block or tile: if each thread takes one element,
              have it loop over the rest, in steps of `blockDim.x`
        ");
    }

    #[test]
    fn a_size_in_bytes() {
        assert_snapshot!(vector(0.0, |i| i >= 250), @r"
        WrongValues: `y` is still 0 in all but the first 250 of 1000 values
        help: as many bytes are right as there are values: a size in bytes needs `* sizeof`
        ");
    }

    #[test]
    fn the_start_both_ends_or_the_middle_of_a_vector() {
        assert_snapshot!(vector(0.0, |i| i < 5), @r"
        WrongValues: `y` is still 0 in the first 5 of 1000 values
        help: compare the index arithmetic and the bounds with these positions
        ");
        assert_snapshot!(vector(0.0, |i| !(2..997).contains(&i)), @r"
        WrongValues: `y` is still 0 in the first 2 and the last 3 of 1000 values
        help: compare the index arithmetic and the bounds with these positions
        ");
        assert_snapshot!(vector(0.0, |i| (500..540).contains(&i)), @r"
        WrongValues: `y` is still 0 in values 500 to 539
        help: compare the index arithmetic and the bounds with these positions
        ");
    }

    #[test]
    fn a_stride_in_a_vector() {
        assert_snapshot!(vector(-1.0, |i| i % 8 == 7), @r"
        WrongValues: `y` is wrong only in one value in every 8, from index 7 on
        help: look for a step of this size: a loop's stride, a vector's width or a block's size
        ");
        assert_snapshot!(vector(-1.0, |i| [1, 2, 5].contains(&(i % 8))), @r"
        WrongValues: `y` is wrong only in 3 values of every 8
        help: look for a step of this size: a loop's stride, a vector's width or a block's size
        ");
    }

    #[test]
    fn rows_or_columns() {
        assert_snapshot!(matrix(|i, _| i >= 32), @r"
        WrongValues: `c` is still 0 in the last 8 of 40 rows
        help: see that the loops or the grid reach the end: round up when dividing, and handle
              what is left over
        ");
        assert_snapshot!(matrix(|_, j| j % 4 != 0), @r"
        WrongValues: `c` is still 0 in columns 1 to 3 of every 4
        help: look for a step of this size: a loop's stride, a vector's width or a block's size
        ");
    }

    #[test]
    fn a_border() {
        assert_snapshot!(matrix(|i, j| i % 39 == 0 || j % 39 == 0), @r"
        WrongValues: `c` is still 0 in a border: the first and the last of 40 rows and the first
              and the last of 40 columns
        help: compare the index arithmetic and the bounds with these positions
        ");
    }

    #[test]
    fn a_corner_with_its_map() {
        let exercise = matrix_multiplication(N);
        let is_in_corner = |at| at / N >= 32 && at % N >= 30;
        let answer = changed(&exercise, |at, c| if is_in_corner(at) { 0.0 } else { c });
        assert_snapshot!(in_full(exercise.check(&answer)), @r"
        WrongValues: `c` is still 0 in the last 8 of 40 rows, in the last 10 of 40 columns
        note: 80 of 1600 values are wrong; the first, c[32, 30], is 0.0 and should be -4.0357933
        note: it is off by 4.04, which is 202000 times the limit of 2e-5
        note: the worst: c[36, 36] is 0.0 and should be -6.07059, off by 6.07, which is 304000
              times the limit of 2e-5
        note: the last wrong value is c[39, 39]
        note: every wrong value is 0
        note: a map of `c`, 5 by 2 to a mark: `#` is wrong, `x` partly wrong and `.` right
        ....................
        ....................
        ....................
        ....................
        ....................
        ....................
        ...............xxxxx
        ...............#####
        help: see that the loops or the grid reach the end: round up when dividing, and handle
              what is left over
        ");
    }

    #[test]
    fn uninitialised_columns_show_though_the_others_are_wrong_too() {
        let exercise = softmax(128);
        let answer = changed(&exercise, |_, c| c + 1.0);
        assert_snapshot!(in_full(exercise.check_emulated(&answer, |at| at % 128 < 32)), @r"
        NotFinite: `c` is unwritten in all but the first 32 of 128 columns
        note: 1024 of 1024 values are wrong; the first, c[0, 0], is 1.0213616 and should be
              0.021361597
        note: it is off by 1, which is 468000 times the limit of 2.14e-6
        note: a[0, 0] is 103.561516
        note: the worst: c[3, 12] is 1.000559 and should be 0.0005589797, off by 1, which is
              1.79e7 times the limit of 5.59e-8
        note: the last wrong value is c[7, 127]
        note: NaN or infinite: 768 of them
        note: c[0, 32] is NaN, and that row of `a` holds values from 100 to 104
        note: a map of `c`, 1 by 4 to a mark: `#` is unwritten, `x` partly unwritten and `.`
              written
        ........########################
        ........########################
        ........########################
        ........########################
        ........########################
        ........########################
        ........########################
        ........########################
        help: the first part is the size of one block or tile: if each thread takes one element,
              have it loop over the rest, in steps of `blockDim.x`
        ");
    }

    #[test]
    fn a_few_values_make_no_pattern() {
        let exercise = matrix_multiplication(2);
        let answer = changed(&exercise, |at, c| [c, c, 7.0, 9.0][at]);
        assert_snapshot!(in_full(exercise.check(&answer)), @r"
        WrongValues: 2 of 4 values are wrong; the first, c[1, 0], is 7.0 and should be
              -0.22861424
        note: it is off by 7.23, which is 361000 times the limit of 2e-5
        note: the worst: c[1, 1] is 9.0 and should be 0.24700214, off by 8.75, which is 438000
              times the limit of 2e-5
        note: the last wrong value is c[1, 1]
        note: a map of `c`: `#` is wrong and `.` right
        ..
        ##
        help: work out this element by hand from the formula in `runner show`, and compare each
              step
        ");
    }
}
