//! A comparison as CSV, with the fields that a measurement has in JSON.

use serde_json::Value;

use crate::comparison::Comparison;
use crate::error::Result;
use crate::report::json::{self, MeasurementJson};
use crate::report::{escape, spreadsheet};

/// A header, and a line for each implementation in each case. Each size has a column of its own.
pub fn render(comparison: &Comparison) -> Result<String> {
    let mut lines = Vec::new();
    for measurement in MeasurementJson::all(comparison) {
        let mut fields = json::to_value(&measurement)?;
        // Each table of a spec may give its sizes in an order of its own.
        fields["sizes"].sort_all_objects();

        let mut line = Line::default();
        line.add("", &fields);
        if lines.is_empty() {
            lines.push(line.titles);
        }
        lines.push(line.cells);
    }
    spreadsheet::to_csv(&lines)
}

/// The cells of one line, with the title of each cell's column.
#[derive(Default)]
struct Line {
    titles: Vec<String>,
    cells: Vec<String>,
}

impl Line {
    /// Adds a cell for `value`, or one for each of its fields if it is an object.
    fn add(&mut self, title: &str, value: &Value) {
        let cell = match value {
            Value::Object(fields) => {
                for (name, field) in fields {
                    self.add(name, field);
                }
                return;
            }
            Value::String(text) => escape::spreadsheet(text),
            Value::Null => String::new(),
            other => other.to_string(),
        };
        self.titles.push(title.into());
        self.cells.push(cell);
    }
}
