//! Names the arrays that make a case too large for the machine's memory.

use std::cmp::Reverse;

use crate::document::Document;
use crate::formula::{Plan, PlannedArray};
use crate::machine::capacity::gibibytes;
use crate::spec::Case;

const MOST_NAMED: usize = 3;
/// An array is not worth naming if the largest is over this many times its size.
const GREATEST_RATIO: u64 = 10;

/// A clause that lists the largest arrays of `case`, whose spec is `document`.
pub(super) fn largest_arrays(case: &Case, document: &Document) -> String {
    let mut arrays: Vec<PlannedArray> = case.plans().flat_map(Plan::arrays_by_size).collect();
    // No plan has an output that only the checker judges.
    arrays.extend(case.outputs.iter().map(|output| PlannedArray {
        declared: &output.array,
        temporary_for: None,
    }));
    arrays.sort_by_key(|array| Reverse(array.declared.bytes()));
    let most_bytes = arrays.first().map_or(0, |array| array.declared.bytes());

    let mut listed = Vec::new();
    for array in &arrays {
        if listed.len() == MOST_NAMED || array.declared.bytes() < most_bytes / GREATEST_RATIO {
            break;
        }
        // Several plans may have the same input or output.
        let description = describe(array, document);
        if !listed.contains(&description) {
            listed.push(description);
        }
    }
    match listed.as_slice() {
        [only] => format!("its largest array is {only}"),
        _ => format!("its largest arrays are {}", listed.join(", and ")),
    }
}

fn describe(array: &PlannedArray, document: &Document) -> String {
    let declared = array.declared;
    let name = &declared.name;
    let subject = match array.temporary_for {
        Some(span) => format!("{name} at {}:{}", document.path, document.line_of(span)),
        None => format!("`{name}`"),
    };
    let element = declared.element.name();
    let size = gibibytes(declared.bytes());
    format!("{subject} ({element}{:?}, {size})", declared.shape)
}
