//! Where in an array the wrong values lie.

use super::Cause;
use crate::formula::Declared;
use crate::outcome::Kind;

/// Of a stretch that counts as wrong. Some values are right by chance, as zeros are for half of a ReLU.
const DENSE: f64 = 0.4;
/// So many right values in a row are no chance.
const TELLING: usize = 16;
const MAP_ROWS: usize = 8;
const MAP_COLUMNS: usize = 32;

const UNREACHED: &str = "see that the loops or the grid reach the end: round up when dividing, and handle what is left over";
const ONE_BLOCK: &str = "the first part is the size of one block or tile: if each thread takes one element, have it loop over the rest, in steps of `blockDim.x`";
const INDEXING: &str = "compare the index arithmetic and the bounds with these positions";

#[derive(Debug, PartialEq)]
enum Pattern {
    Everywhere,
    /// From this index on.
    Tail(usize),
    /// So many.
    Head(usize),
    /// So many at the start, and at the end.
    Ends(usize, usize),
    Stretch(usize, usize),
    /// The period, and the wrong remainders.
    Periodic(usize, Vec<usize>),
}

/// Whether position alone says which values are wrong.
pub(super) fn is_by_position(is_wrong: &[bool]) -> bool {
    along(is_wrong).is_some()
}

fn count(is_wrong: &[bool]) -> usize {
    is_wrong.iter().filter(|&&wrong| wrong).count()
}

/// Whether the right values are too many to be luck, and so mark off the wrong ones.
fn spares_enough(is_wrong: &[bool]) -> bool {
    is_wrong.len() - count(is_wrong) >= TELLING.min(is_wrong.len().div_ceil(4))
}

fn periodic(is_wrong: &[bool]) -> Option<Pattern> {
    let start = &is_wrong[..is_wrong.len().min(1 << 16)];
    let periods = (2..=64)
        .chain([128, 256, 512, 1024])
        .filter(|period| 3 * period <= start.len());
    let candidates = periods.filter_map(|period| {
        let mut hits = vec![0; period];
        start
            .iter()
            .enumerate()
            .for_each(|(at, &wrong)| hits[at % period] += usize::from(wrong));
        let remainders: Vec<_> = (0..period)
            .filter(|&remainder| hits[remainder] > 0)
            .collect();
        let (turns, spared) = (start.len() / period, period - remainders.len());
        let density = *hits.iter().filter(|&&hits| hits > 0).min()? as f64 / turns as f64;
        let evidence = spared * turns * if density >= 1.0 { 2 } else { 1 };
        (density >= DENSE && density * turns as f64 >= 3.0 && evidence >= TELLING)
            .then_some((period, density, remainders, hits))
    });
    // Every eighth value is also half of every fourth.
    let (period, _, remainders, hits) =
        candidates.reduce(|best, next| if next.1 > 1.5 * best.1 { next } else { best })?;
    let holds = is_wrong
        .iter()
        .enumerate()
        .all(|(at, &wrong)| !wrong || hits[at % period] > 0);
    holds.then_some(Pattern::Periodic(period, remainders))
}

fn along(is_wrong: &[bool]) -> Option<Pattern> {
    let (first, last) = (
        is_wrong.iter().position(|&wrong| wrong)?,
        is_wrong.iter().rposition(|&wrong| wrong)?,
    );
    let (total, wrong, span) = (is_wrong.len(), count(is_wrong), last + 1 - first);
    let head = is_wrong.iter().take_while(|&&wrong| wrong).count();
    let has_gap = span - wrong > total / 100 && spares_enough(is_wrong);
    if has_gap
        && head > 0
        && is_wrong[total - (wrong - head)..]
            .iter()
            .all(|&wrong| wrong)
    {
        return Some(Pattern::Ends(head, wrong - head));
    }
    let slack = if wrong == span { 0 } else { TELLING };
    let (from_start, to_end) = (first <= slack, total - 1 - last <= slack);
    match (wrong < span).then(|| periodic(is_wrong)).flatten() {
        Some(periodic) => Some(periodic),
        None if (wrong as f64) < DENSE * span as f64
            || (wrong < span && wrong < TELLING / 2 && !to_end) =>
        {
            None
        }
        None if from_start && to_end => Some(Pattern::Everywhere),
        None if to_end => Some(Pattern::Tail(first)),
        None if from_start => Some(Pattern::Head(last + 1)),
        None => Some(Pattern::Stretch(first, last)),
    }
}

impl Pattern {
    /// Such as "the last 4 of 100 rows". `None` if it singles nothing out.
    fn words(&self, total: usize, noun: &str) -> Option<String> {
        Some(match self {
            Self::Everywhere => return None,
            Self::Tail(start) if start + 1 == total => format!("the last of {total} {noun}s"),
            Self::Head(1) => format!("the first of {total} {noun}s"),
            Self::Ends(1, 1) => format!("the first and the last of {total} {noun}s"),
            Self::Tail(1) => format!("all but the first of {total} {noun}s"),
            Self::Tail(start) if 2 * start < total => {
                format!("all but the first {start} of {total} {noun}s")
            }
            Self::Tail(start) => format!("the last {} of {total} {noun}s", total - start),
            Self::Head(length) => format!("the first {length} of {total} {noun}s"),
            Self::Ends(head, tail) => {
                format!("the first {head} and the last {tail} of {total} {noun}s")
            }
            Self::Stretch(first, last) if first == last => format!("{noun} {first}"),
            Self::Stretch(first, last) => format!("{noun}s {first} to {last}"),
            Self::Periodic(period, remainders) => match remainders[..] {
                [only] => format!("one {noun} in every {period}, from index {only} on"),
                [first, .., last] if last - first + 1 == remainders.len() => {
                    format!("{noun}s {first} to {last} of every {period}")
                }
                _ => format!("{} {noun}s of every {period}", remainders.len()),
            },
        })
    }

    fn help(&self, total: usize) -> &'static str {
        match self {
            Self::Tail(start @ 32..=1024) if start.is_power_of_two() && 2 * start <= total => {
                ONE_BLOCK
            }
            Self::Tail(_) => UNREACHED,
            Self::Periodic(..) => {
                "look for a step of this size: a loop's stride, a vector's width or a block's size"
            }
            _ => INDEXING,
        }
    }
}

fn as_matrix(array: &Declared) -> Option<(usize, usize)> {
    let columns = *array
        .shape
        .last()
        .filter(|&&columns| columns > 0 && array.shape.len() > 1)?;
    Some((array.count() / columns, columns))
}

/// The parts that are wrong, and the next step.
fn in_matrix(is_wrong: &[bool], rows: usize, columns: usize) -> Option<(String, &'static str)> {
    let (in_rows, mut in_columns) = (
        Vec::from_iter(is_wrong.chunks(columns).map(count)),
        vec![0; columns],
    );
    for row in is_wrong.chunks(columns) {
        in_columns
            .iter_mut()
            .zip(row)
            .for_each(|(sum, &wrong)| *sum += usize::from(wrong));
    }
    let describe = |rows_taken: &[bool], columns_taken: &[bool], joiner: &str| {
        let found = [(rows_taken, "row"), (columns_taken, "column")]
            .into_iter()
            .filter_map(|(taken, noun)| {
                along(taken).and_then(|pattern| {
                    Some((pattern.words(taken.len(), noun)?, pattern.help(taken.len())))
                })
            });
        found.reduce(|(rows, help), (columns, _)| (format!("{rows}{joiner}{columns}"), help))
    };
    let at_least =
        |sums: &[usize], least: usize| Vec::from_iter(sums.iter().map(|&sum| sum >= least));
    describe(&at_least(&in_rows, 1), &at_least(&in_columns, 1), ", in ").or_else(|| {
        let (whole_rows, whole_columns) = (
            at_least(&in_rows, columns - columns / 100),
            at_least(&in_columns, rows - rows / 100),
        );
        // Rows or columns that the words leave out account for nothing.
        let [names_rows, names_columns] = [&whole_rows, &whole_columns]
            .map(|taken| !matches!(along(taken), None | Some(Pattern::Everywhere)));
        let is_covered = |(at, &wrong): (usize, &bool)| {
            !wrong
                || (names_rows && whole_rows[at / columns])
                || (names_columns && whole_columns[at % columns])
        };
        let (words, help) = describe(&whole_rows, &whole_columns, " and ")?;
        let is_edge = |taken: &[bool]| {
            matches!(
                along(taken),
                Some(Pattern::Tail(_) | Pattern::Head(_) | Pattern::Ends(..))
            )
        };
        let lead = if is_edge(&whole_rows) && is_edge(&whole_columns) {
            "a border: "
        } else {
            ""
        };
        (spares_enough(is_wrong) && is_wrong.iter().enumerate().all(is_covered))
            .then(|| (format!("{lead}{words}"), help))
    })
}

/// `state` is what the wrong values are, such as "wrong only".
pub(super) fn find(is_wrong: &[bool], array: &Declared, state: &str) -> Option<Cause> {
    let (total, flat, size) = (is_wrong.len(), along(is_wrong), array.element.size());
    let (words, help) = match (&flat, as_matrix(array)) {
        // Among so few values, any wrong ones look like a pattern.
        _ if total < TELLING / 2 => return None,
        (Some(tail @ Pattern::Tail(start)), _)
            if size > 1 && total >= TELLING * size && start * size == total =>
        {
            (
                tail.words(total, "value")?,
                "as many bytes are right as there are values: a size in bytes needs `* sizeof`",
            )
        }
        (Some(Pattern::Stretch(first, last)), _) if last - first < 3 => return None,
        (_, matrix) => (matrix.and_then(|(rows, columns)| in_matrix(is_wrong, rows, columns)))
            .or_else(|| {
                flat.as_ref()
                    .and_then(|flat| Some((flat.words(total, "value")?, flat.help(total))))
            })?,
    };
    Some(Cause::new(
        Kind::WrongValues,
        format!("`{}` is {state} in {words}", array.name),
        help,
    ))
}

/// A legend, and a picture of a matrix.
pub(super) fn map(
    is_wrong: &[bool],
    array: &Declared,
    [bad, good]: [&str; 2],
) -> Option<(String, Vec<String>)> {
    let (rows, columns) = as_matrix(array).filter(|_| is_wrong.len() > 1)?;
    let [height, width] = [rows.div_ceil(MAP_ROWS), columns.div_ceil(MAP_COLUMNS)];
    let band = |band: &[bool]| {
        let cell = |left: usize| {
            let parts = || {
                band.chunks(columns)
                    .map(|row| &row[left..columns.min(left + width)])
            };
            match parts().map(count).sum() {
                0 => '.',
                wrong if 20 * wrong >= 19 * parts().map(<[bool]>::len).sum::<usize>() => '#',
                _ => 'x',
            }
        };
        (0..columns).step_by(width).map(cell).collect()
    };
    let key = match height * width {
        1 => format!(": `#` is {bad} and `.` {good}"),
        _ => format!(
            ", {height} by {width} to a mark: `#` is {bad}, `x` partly {bad} and `.` {good}"
        ),
    };
    Some((
        format!("a map of `{}`{key}", array.name),
        is_wrong.chunks(height * columns).map(band).collect(),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(
        rows: usize,
        columns: usize,
        is_wrong: impl Fn(usize, usize) -> bool,
    ) -> Option<String> {
        let is_wrong =
            Vec::from_iter((0..rows * columns).map(|at| is_wrong(at / columns, at % columns)));
        in_matrix(&is_wrong, rows, columns).map(|(words, _)| words)
    }

    #[test]
    fn a_value_that_is_right_by_luck_makes_no_border() {
        for lucky in 0..8 * 32 {
            assert_eq!(
                words(8, 32, |row, column| row * 32 + column != lucky),
                None,
                "{lucky}"
            );
        }
        for lucky in 1..31 {
            assert_eq!(
                along(&Vec::from_iter((0..32).map(|at| at != lucky))),
                Some(Pattern::Everywhere)
            );
        }
        let small = words(4, 4, |row, column| row % 3 == 0 || column % 3 == 0);
        assert_eq!(
            small.unwrap(),
            "a border: the first and the last of 4 rows and the first and the last of 4 columns"
        );
    }

    #[test]
    fn the_words_cover_every_wrong_value() {
        assert_eq!(
            words(40, 40, |row, column| row >= 32
                || [3, 4, 17].contains(&column)),
            None
        );
    }
}
