//! Where in a vector or a matrix the wrong values lie.

use super::pattern::{Pattern, Spread, TELLING, count_wrong, spares_enough};
use super::pixels::FaultyPixels;
use crate::formula::DeclaredArray;

/// The usual numbers of threads in a block.
const BLOCK_SIZES: std::ops::RangeInclusive<usize> = 32..=1024;
/// A shorter stretch of wrong values in the middle of an array is no pattern.
const SHORTEST_STRETCH: usize = 4;

/// What the faulty elements of an output have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultyState {
    /// They hold the emulator's marker for uninitialised bytes.
    Unwritten,
    /// They are all zero.
    StillZero,
    /// They are wrong, and nothing more.
    Wrong,
}

/// Where in an array the faulty elements lie.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    /// They make a pattern in the flat array.
    Values(AxisPattern),
    /// They are the tail that is left when a count of elements is taken for one of bytes.
    PastCountInBytes(AxisPattern),
    /// They lie only in these rows.
    Rows(AxisPattern),
    /// They lie only in these columns.
    Columns(AxisPattern),
    /// They lie only where these rows cross these columns.
    Crossing {
        /// The rows that hold any faulty element.
        rows: AxisPattern,
        /// The columns that hold any faulty element.
        columns: AxisPattern,
    },
    /// They fill these rows, and these columns too.
    RowsAndColumns {
        /// The rows that are faulty throughout.
        rows: AxisPattern,
        /// The columns that are faulty throughout.
        columns: AxisPattern,
    },
}

/// A pattern along one dimension, with the length of that dimension.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AxisPattern {
    /// Which positions are faulty.
    pub pattern: Pattern,
    /// The number of positions along the dimension.
    pub total: usize,
}

/// What a location suggests about the mistake behind it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LocationHint {
    /// A size in bytes lacks its `sizeof`.
    SizeInBytes,
    /// Only one block's worth of elements is computed.
    OneBlock,
    /// The loops or the grid stop short of the end.
    EndNotReached,
    /// Something takes steps of the pattern's period.
    Stride,
    /// An index or a bound is wrong in some other way.
    Indexing,
}

/// An array of two or more dimensions, seen as rows that are as long as its last one.
#[derive(Clone, Copy)]
pub(super) struct MatrixShape {
    pub rows: usize,
    pub columns: usize,
}

impl MatrixShape {
    pub fn of(array: &DeclaredArray) -> Option<Self> {
        match array.shape[..] {
            [.., _, columns] if columns > 0 => Some(Self {
                rows: array.count() / columns,
                columns,
            }),
            _ => None,
        }
    }
}

impl AxisPattern {
    fn of(is_faulty: &[bool]) -> Option<Self> {
        Some(Self {
            pattern: Spread::of(is_faulty).pattern()?,
            total: is_faulty.len(),
        })
    }

    fn hint(&self) -> LocationHint {
        match self.pattern {
            Pattern::Tail { start } if is_block_size(start) && 2 * start <= self.total => {
                LocationHint::OneBlock
            }
            Pattern::Tail { .. } => LocationHint::EndNotReached,
            Pattern::Periodic { .. } => LocationHint::Stride,
            _ => LocationHint::Indexing,
        }
    }
}

impl Location {
    /// Where the faulty elements of `array` lie, if they make a pattern.
    pub(super) fn find(is_faulty: &[bool], array: &DeclaredArray) -> Option<Self> {
        let total = is_faulty.len();
        // Among so few values, any wrong ones look like a pattern.
        if total < TELLING / 2 {
            return None;
        }
        let flat = AxisPattern::of(is_faulty);
        let size = array.element.size();
        match flat.as_ref().map(|flat| &flat.pattern) {
            Some(&Pattern::Tail { start })
                if size > 1 && start >= TELLING && start * size == total =>
            {
                return flat.map(Self::PastCountInBytes);
            }
            Some(&Pattern::Stretch { first, last }) if last + 1 - first < SHORTEST_STRETCH => {
                return None;
            }
            _ => {}
        }
        if let Some(pixels) = FaultyPixels::of(is_faulty, array) {
            let in_pixels = MatrixShape::of(&pixels.matrix)
                .and_then(|shape| in_matrix(&pixels.is_faulty, shape));
            return in_pixels.or(flat.map(Self::Values));
        }
        if let Some(shape) = MatrixShape::of(array)
            && let Some(location) = in_matrix(is_faulty, shape)
        {
            return Some(location);
        }
        flat.map(Self::Values)
    }

    /// What this location suggests about the mistake behind it. Rows count before columns.
    pub fn hint(&self) -> LocationHint {
        match self {
            Self::PastCountInBytes(_) => LocationHint::SizeInBytes,
            Self::Values(axis) | Self::Rows(axis) | Self::Columns(axis) => axis.hint(),
            Self::Crossing { rows, .. } | Self::RowsAndColumns { rows, .. } => rows.hint(),
        }
    }
}

fn is_block_size(count: usize) -> bool {
    BLOCK_SIZES.contains(&count) && count.is_power_of_two()
}

/// The number of faulty elements in each row and in each column of a matrix.
struct LineCounts {
    in_rows: Vec<usize>,
    in_columns: Vec<usize>,
}

impl LineCounts {
    fn of(is_faulty: &[bool], columns: usize) -> Self {
        let mut in_columns = vec![0; columns];
        for row in is_faulty.chunks(columns) {
            for (count, &is_faulty) in in_columns.iter_mut().zip(row) {
                *count += usize::from(is_faulty);
            }
        }
        Self {
            in_rows: is_faulty.chunks(columns).map(count_wrong).collect(),
            in_columns,
        }
    }
}

fn at_least(counts: &[usize], least: usize) -> Vec<bool> {
    counts.iter().map(|&count| count >= least).collect()
}

fn in_matrix(is_faulty: &[bool], shape: MatrixShape) -> Option<Location> {
    let counts = LineCounts::of(is_faulty, shape.columns);
    let touched_rows = AxisPattern::of(&at_least(&counts.in_rows, 1));
    let touched_columns = AxisPattern::of(&at_least(&counts.in_columns, 1));
    match (touched_rows, touched_columns) {
        (Some(rows), Some(columns)) => Some(Location::Crossing { rows, columns }),
        (Some(rows), None) => Some(Location::Rows(rows)),
        (None, Some(columns)) => Some(Location::Columns(columns)),
        (None, None) => in_whole_lines(is_faulty, shape, &counts),
    }
}

/// The rows and columns that are faulty throughout, if they hold every faulty element.
fn in_whole_lines(is_faulty: &[bool], shape: MatrixShape, counts: &LineCounts) -> Option<Location> {
    // One element in a hundred may be right by chance.
    let nearly_all = |length: usize| length - length / 100;
    let is_whole_row = at_least(&counts.in_rows, nearly_all(shape.columns));
    let is_whole_column = at_least(&counts.in_columns, nearly_all(shape.rows));
    let rows = AxisPattern::of(&is_whole_row);
    let columns = AxisPattern::of(&is_whole_column);

    // Rows or columns that make no pattern go unmentioned, so they account for nothing.
    let is_covered = |at: usize| {
        (rows.is_some() && is_whole_row[at / shape.columns])
            || (columns.is_some() && is_whole_column[at % shape.columns])
    };
    let covers_all = (0..is_faulty.len()).all(|at| !is_faulty[at] || is_covered(at));
    if !covers_all || !spares_enough(is_faulty) {
        return None;
    }
    match (rows, columns) {
        (Some(rows), Some(columns)) => Some(Location::RowsAndColumns { rows, columns }),
        (Some(rows), None) => Some(Location::Rows(rows)),
        (None, Some(columns)) => Some(Location::Columns(columns)),
        (None, None) => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn located(
        rows: usize,
        columns: usize,
        is_wrong: impl Fn(usize, usize) -> bool,
    ) -> Option<Location> {
        let is_wrong: Vec<bool> = (0..rows * columns)
            .map(|at| is_wrong(at / columns, at % columns))
            .collect();
        in_matrix(&is_wrong, MatrixShape { rows, columns })
    }

    #[test]
    fn a_value_that_is_right_by_luck_makes_no_border() {
        for lucky in 0..8 * 32 {
            let location = located(8, 32, |row, column| row * 32 + column != lucky);
            assert_eq!(location, None, "{lucky}");
        }
    }

    #[test]
    fn a_small_matrix_can_have_a_border() {
        let both_ends = AxisPattern {
            pattern: Pattern::Ends { head: 1, tail: 1 },
            total: 4,
        };
        let border = Location::RowsAndColumns {
            rows: both_ends.clone(),
            columns: both_ends,
        };
        let location = located(4, 4, |row, column| row % 3 == 0 || column % 3 == 0);
        assert_eq!(location, Some(border));
    }

    #[test]
    fn a_location_covers_every_wrong_value() {
        let is_wrong = |row, column| row >= 32 || [3, 4, 17].contains(&column);
        assert_eq!(located(40, 40, is_wrong), None);
    }
}
