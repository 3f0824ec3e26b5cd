//! A small picture of where a matrix is wrong.

use super::location::MatrixShape;
use super::pattern::count_wrong;
use super::pixels::FaultyPixels;
use crate::formula::DeclaredArray;

const MOST_ROWS: usize = 8;
const MOST_COLUMNS: usize = 32;
/// A cell counts as faulty throughout if so many of each hundred elements in it are.
const NEARLY_ALL_PERCENT: usize = 95;

/// A picture of the faulty elements of a matrix, in which each cell stands for a tile of them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Map {
    /// The number of the matrix's rows in one cell.
    pub cell_height: usize,
    /// The number of the matrix's columns in one cell.
    pub cell_width: usize,
    /// The cells, row by row.
    pub rows: Vec<Vec<Shade>>,
}

/// How many of the elements in one cell of a [`Map`] are faulty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shade {
    /// No element is faulty.
    Clear,
    /// Some elements are faulty.
    Partial,
    /// All elements are faulty, or nearly all.
    Full,
}

impl Map {
    /// The map of `array`, if it is a matrix of more than one element.
    pub(super) fn draw(is_faulty: &[bool], array: &DeclaredArray) -> Option<Self> {
        if let Some(pixels) = FaultyPixels::of(is_faulty, array) {
            return Self::draw(&pixels.is_faulty, &pixels.matrix);
        }
        if is_faulty.len() <= 1 {
            return None;
        }
        let MatrixShape { rows, columns } = MatrixShape::of(array)?;
        let cell_height = rows.div_ceil(MOST_ROWS);
        let cell_width = columns.div_ceil(MOST_COLUMNS);
        let cells_of = |band: &[bool]| {
            (0..columns)
                .step_by(cell_width)
                .map(|left| {
                    let right = columns.min(left + cell_width);
                    Shade::of(band.chunks(columns).map(|row| &row[left..right]))
                })
                .collect()
        };
        let bands = is_faulty.chunks(cell_height * columns);
        Some(Self {
            cell_height,
            cell_width,
            rows: bands.map(cells_of).collect(),
        })
    }
}

impl Shade {
    fn of<'a>(rows_of_cell: impl Iterator<Item = &'a [bool]>) -> Self {
        let mut faulty = 0;
        let mut total = 0;
        for row in rows_of_cell {
            faulty += count_wrong(row);
            total += row.len();
        }
        if faulty == 0 {
            Self::Clear
        } else if 100 * faulty >= NEARLY_ALL_PERCENT * total {
            Self::Full
        } else {
            Self::Partial
        }
    }
}
