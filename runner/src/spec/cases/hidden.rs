//! What stands for hidden cases in labels and errors, which would hold their names and sizes.

use super::case::Case;
use crate::error::Error;

const HIDDEN_CASE: &str = "hidden case ";

/// The label of the hidden `[[cases]]` table with this number, counted from 1.
pub fn hidden_label(number: usize) -> String {
    format!("{HIDDEN_CASE}{number}")
}

/// Whether `label` stands for a hidden table or for one of its cases.
pub fn is_hidden_label(label: &str) -> bool {
    let numbers = label.strip_prefix(HIDDEN_CASE);
    numbers.is_some_and(|it| it.split('.').all(|number| number.parse::<usize>().is_ok()))
}

/// Gives the `cases` of the hidden table with this number labels that tell nothing of them. So no
/// message, log or progress bar can show more.
pub(super) fn conceal_labels(cases: &mut [Case], number: usize) {
    let table = hidden_label(number);
    let has_several = cases.len() > 1;
    for (index, case) in cases.iter_mut().enumerate() {
        let label = if has_several {
            format!("{table}.{}", index + 1)
        } else {
            table.clone()
        };
        // The label seeds the inputs, so it is part of the problem.
        case.problem += &label;
        case.secret_label = Some(std::mem::replace(&mut case.label, label));
    }
}

/// What students may read of `error`. One that lies in a spec with hidden cases could quote them.
pub fn conceal_error_in_spec(error: Error) -> Error {
    let Some(place) = error
        .place
        .as_ref()
        .filter(|it| states_hidden_case(&it.text))
    else {
        return error;
    };
    let message = format!("{} has a fault on line {}", place.path, place.line());
    let help = "it has hidden cases, so no more is shown here; the staff can run `runner lint`";
    error.concealed(message, help)
}

/// It goes by the text, since a faulty spec may not even be TOML.
fn states_hidden_case(spec: &str) -> bool {
    spec.replace([' ', '\t', '"', '\''], "")
        .contains("hidden=true")
}
