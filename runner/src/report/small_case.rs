//! The arrays of a small case, side by side: vectors as the columns of a table, and matrices as
//! grids.

use indexmap::IndexMap;

use super::{escape, terminal};
use crate::answer::{ElementContent, ReturnedElement, ShownOutput, SmallCase};
use crate::array::Number;

/// Floating-point values have at least so many significant digits, and at most so many.
const DIGITS: std::ops::RangeInclusive<usize> = 4..=17;
/// Grids stand beside each other as long as they fit in this many columns.
const PAGE_WIDTH: usize = 120;
const GRID_GAP: &str = "      ";
const WRONG_MARK: &str = "*";

/// One array as text.
struct Cells {
    title: String,
    shape: Vec<usize>,
    cells: Vec<String>,
}

/// The lines that show the inputs of `small`, the expected values and any that were returned.
pub fn render(small: &SmallCase) -> String {
    let digits = digits_to_tell_apart(small);
    let mut inputs = Vec::new();
    for input in &small.inputs {
        inputs.push(Cells::of_numbers(
            &input.name,
            &input.shape,
            &input.values,
            digits,
        ));
    }
    let mut groups = vec![inputs];
    for output in &small.outputs {
        groups.push(cells_of_output(small, output, digits));
    }

    let arrays = Vec::from_iter(groups.iter().flatten());
    let mut text = single_numbers(&groups[0]) + &vector_tables(&arrays);
    for group in &groups {
        let grids = group.iter().filter(|array| array.shape.len() > 1);
        text += &side_by_side(grids.map(Cells::grid));
    }
    text.extend(groups[1..].iter().map(|output| single_numbers(output)));
    let mut returned = small
        .outputs
        .iter()
        .flat_map(|it| it.returned.iter().flatten());
    if returned.any(|element| element.is_wrong) {
        text += &format!("{WRONG_MARK} wrong\n");
    }
    text
}

/// The expected values of `output`, and then the returned ones.
fn cells_of_output(small: &SmallCase, output: &ShownOutput, digits: usize) -> Vec<Cells> {
    let name = &output.name;
    let mut arrays = Vec::new();
    if let Some(expected) = &output.expected {
        let is_in_place = small.inputs.iter().any(|input| input.name == *name);
        let mut title = if output.returned.is_some() || is_in_place {
            format!("expected {name}")
        } else {
            name.clone()
        };
        if output.has_any_order {
            title += ", in any order";
        }
        arrays.push(Cells::of_numbers(&title, &output.shape, expected, digits));
    }
    if let Some(returned) = &output.returned {
        // Of an output of varying length, only the start counts.
        let room: usize = output.shape.iter().product();
        let counted = match &output.expected {
            Some(expected) if expected.len() < room => expected.len(),
            _ => returned.len(),
        };
        let has_marks = returned.iter().any(|element| element.is_wrong);
        let cell = |element| returned_cell(element, digits, has_marks);
        arrays.push(Cells {
            title: format!("your {name}"),
            shape: output.shape.clone(),
            cells: returned.iter().take(counted).map(cell).collect(),
        });
    }
    arrays
}

fn returned_cell(element: &ReturnedElement, digits: usize, has_marks: bool) -> String {
    let content = match element.content {
        ElementContent::Value(value) => number(value, digits),
        ElementContent::Unwritten => "unwritten".into(),
        ElementContent::Undefined => "undefined".into(),
    };
    match (element.is_wrong, has_marks) {
        (true, _) => content + WRONG_MARK,
        (false, true) => content + " ",
        (false, false) => content,
    }
}

/// The fewest digits at which no wrong value reads as the right one does.
fn digits_to_tell_apart(small: &SmallCase) -> usize {
    let mut pairs = Vec::new();
    for output in &small.outputs {
        let expected = output.expected.iter().flatten();
        for (&want, got) in expected.zip(output.returned.iter().flatten()) {
            if let (true, ElementContent::Value(got)) = (got.is_wrong, got.content) {
                pairs.push((want, got));
            }
        }
    }
    let tells_apart = |&digits: &usize| {
        let mut pairs = pairs.iter();
        pairs.all(|&(want, got)| number(want, digits) != number(got, digits))
    };
    { DIGITS }.find(tells_apart).unwrap_or(*DIGITS.start())
}

/// `value` to so many significant `digits`, with no zeros at the end of its fraction.
fn number(value: Number, digits: usize) -> String {
    let Number::Float(value) = value else {
        return value.to_string();
    };
    let decimals = digits - 1;
    let rounded: f64 = format!("{value:.decimals$e}").parse().unwrap_or(value);
    if rounded == 0.0 || (1e-4..1e9).contains(&rounded.abs()) {
        rounded.to_string()
    } else {
        format!("{rounded:e}")
    }
}

fn single_numbers(arrays: &[Cells]) -> String {
    let mut text = String::new();
    for array in arrays.iter().filter(|array| array.shape.is_empty()) {
        text += &escape::terminal_line(&format!("{} = {}", array.title, array.cells.join(" ")));
    }
    text
}

/// A table for each length of vector.
fn vector_tables(arrays: &[&Cells]) -> String {
    let mut by_length: IndexMap<usize, Vec<&Cells>> = IndexMap::new();
    for array in arrays {
        if let [length] = array.shape[..] {
            by_length.entry(length).or_default().push(array);
        }
    }
    let mut text = String::new();
    for columns in by_length.values() {
        let mut header = vec!["Index"];
        header.extend(columns.iter().map(|column| column.title.as_str()));
        let length = columns.iter().map(|column| column.cells.len()).max();
        let row = |index: usize| {
            let cells = columns.iter().map(move |column| column.cells.get(index));
            let cells = cells.map(|cell| cell.cloned().unwrap_or_default());
            [index.to_string()].into_iter().chain(cells)
        };
        text += &terminal::table_of_any_width(&header, 0, (0..length.unwrap_or(0)).map(row));
    }
    text
}

impl Cells {
    fn of_numbers(title: &str, shape: &[usize], values: &[Number], digits: usize) -> Self {
        Self {
            title: title.into(),
            shape: shape.into(),
            cells: values.iter().map(|&it| number(it, digits)).collect(),
        }
    }

    /// The title, and a line for each index of the first axis. Bars part the rows of further axes.
    fn grid(&self) -> Vec<String> {
        let extents = Vec::from_iter(self.shape.iter().map(usize::to_string));
        let mut lines = vec![format!("{} ({})", self.title, extents.join(" x "))];

        let width = self.cells.iter().map(String::len).max().unwrap_or(0);
        let cells = Vec::from_iter(self.cells.iter().map(|cell| format!("{cell:>width$}")));
        let line_length: usize = self.shape[1..].iter().product();
        let last_extent = self.shape[self.shape.len() - 1];
        for line in cells.chunks(line_length.max(1)) {
            let rows = line.chunks(last_extent.max(1)).map(|row| row.join("  "));
            lines.push(format!("  {}", Vec::from_iter(rows).join("  |  ")));
        }
        lines
    }
}

/// Lays `grids` out from left to right, and starts anew below where the page is full.
fn side_by_side(grids: impl Iterator<Item = Vec<String>>) -> String {
    let width_of = |lines: &[String]| lines.iter().map(String::len).max().unwrap_or(0);
    let mut bands: Vec<Vec<String>> = Vec::new();
    for grid in grids {
        match bands.last_mut() {
            Some(band) if width_of(band) + GRID_GAP.len() + width_of(&grid) <= PAGE_WIDTH => {
                let width = width_of(band);
                band.resize(band.len().max(grid.len()), String::new());
                for (line, added) in band.iter_mut().zip(grid) {
                    *line = format!("{line:width$}{GRID_GAP}{added}");
                }
            }
            _ => bands.push(grid),
        }
    }
    let lines = bands.iter().flatten();
    lines
        .map(|line| escape::terminal_line(line.trim_end()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::answer::ShownInput;

    fn doubled(shape: &[usize], returned: &[f64]) -> SmallCase {
        let count = shape.iter().product::<usize>();
        let values =
            |factor| Vec::from_iter((1..=count).map(|it| Number::Float(factor * it as f64)));
        let element = |(&got, want)| ReturnedElement {
            content: ElementContent::Value(Number::Float(got)),
            is_wrong: Number::Float(got) != want,
        };
        SmallCase {
            case: String::new(),
            inputs: vec![ShownInput {
                name: "x".into(),
                shape: shape.into(),
                values: values(0.5),
            }],
            outputs: vec![ShownOutput {
                name: "y".into(),
                shape: shape.into(),
                expected: Some(values(1.0)),
                has_any_order: false,
                returned: Some(returned.iter().zip(values(1.0)).map(element).collect()),
            }],
        }
    }

    #[test]
    fn a_wrong_value_gets_as_many_digits_as_show_that_it_is_wrong() {
        insta::assert_snapshot!(render(&doubled(&[3], &[1.0, 2.000_012_3, f64::NAN])), @r"
        ┌───────┬─────┬────────────┬──────────┐
        │ Index ┆   x ┆ expected y ┆   your y │
        ╞═══════╪═════╪════════════╪══════════╡
        │     0 ┆ 0.5 ┆          1 ┆       1  │
        │     1 ┆   1 ┆          2 ┆ 2.00001* │
        │     2 ┆ 1.5 ┆          3 ┆     NaN* │
        └───────┴─────┴────────────┴──────────┘
        * wrong
        ");
    }

    #[test]
    fn a_returned_matrix_stands_beside_the_expected_one() {
        insta::assert_snapshot!(render(&doubled(&[2, 2], &[1.0, 3.0, 2.0, 4.0])), @r"
        x (2 x 2)
          0.5    1
          1.5    2
        expected y (2 x 2)      your y (2 x 2)
          1  2                    1   3*
          3  4                    2*  4
        * wrong
        ");
    }
}
