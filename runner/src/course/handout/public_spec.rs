//! Takes the hidden cases out of a spec's text, and keeps the rest as it was written. This is pure.
//!
//! A comment may tell what a hidden case is for. So one that could be about a hidden case goes too,
//! even if it could as well be about its neighbour.

use toml_edit::visit_mut::{self, VisitMut};
use toml_edit::{Array, Decor, DocumentMut, Item, RawString, Table, TableLike, TomlError, Value};

const CASES: &str = "cases";
const WITHHELD_POINTS: &str = "withheld_points";

/// The text of `spec` with no hidden case. `withheld_points` is what the copy says they earn.
pub fn without_hidden_cases(spec: &str, withheld_points: Option<f64>) -> Result<String, TomlError> {
    let mut document: DocumentMut = spec.parse()?;
    if document.get(CASES).is_some_and(Item::is_array) {
        remove_from_inline_array(&mut document);
    } else {
        remove_tables(&mut document);
    }
    if let Some(points) = withheld_points {
        document[WITHHELD_POINTS] = number(points).into();
    }
    Ok(document.to_string())
}

/// Whether `text` is a spec with a hidden case, be it valid or not.
pub fn has_hidden_cases(text: &str) -> bool {
    let Ok(spec) = text.parse::<toml::Table>() else {
        return false;
    };
    let Some(toml::Value::Array(cases)) = spec.get(CASES) else {
        return false;
    };
    let mut flags = cases.iter().filter_map(|case| case.get("hidden"));
    flags.any(|flag| flag.as_bool() == Some(true))
}

fn is_hidden(case: &dyn TableLike) -> bool {
    case.get("hidden").and_then(Item::as_bool) == Some(true)
}

fn number(value: f64) -> Value {
    if value.fract() == 0.0 {
        (value as i64).into()
    } else {
        value.into()
    }
}

/// Removes each hidden `[[cases]]` table, with its sub-tables wherever in the file they stand.
fn remove_tables(document: &mut DocumentMut) {
    let before = header_positions(document);
    if let Some(cases) = document[CASES].as_array_of_tables_mut() {
        cases.retain(|case| !is_hidden(case));
    }
    let after = header_positions(document);
    let was_removed = |position: &isize| !after.contains(position);

    // The parser files the comments below a table under whatever comes next.
    for_each_header(document, |position, table| {
        let previous = before.iter().rfind(|&&other| other < position);
        if previous.is_some_and(was_removed) {
            let own = own_comments(text_of(table.decor().prefix()));
            table.decor_mut().set_prefix(format!("\n{own}"));
        }
    });
    if before.last().is_some_and(was_removed) {
        document.set_trailing("");
    }
}

/// Of the lines `above` a header, those that touch it and that an empty line sets apart from the
/// table before.
fn own_comments(above: &str) -> String {
    let lines: Vec<&str> = above.split_inclusive('\n').collect();
    let is_empty = |line: &&str| line.ends_with('\n') && line.trim().is_empty();
    match lines.iter().rposition(is_empty) {
        Some(gap) => lines[gap + 1..].concat(),
        None => String::new(),
    }
}

/// The place of each `[header]` among the others, in ascending order.
fn header_positions(document: &mut DocumentMut) -> Vec<isize> {
    let mut positions = Vec::new();
    for_each_header(document, |position, _| positions.push(position));
    positions.sort_unstable();
    positions
}

fn for_each_header(document: &mut DocumentMut, action: impl FnMut(isize, &mut Table)) {
    struct Headers<Action>(Action);

    impl<Action: FnMut(isize, &mut Table)> VisitMut for Headers<Action> {
        fn visit_table_mut(&mut self, table: &mut Table) {
            let has_header = !table.is_implicit() && !table.is_dotted();
            if has_header && let Some(position) = table.position() {
                self.0(position, table);
            }
            visit_mut::visit_table_mut(self, table);
        }
    }

    Headers(action).visit_document_mut(document);
}

/// Removes each hidden case from `cases = [...]`, and the comments around the whole array.
fn remove_from_inline_array(document: &mut DocumentMut) {
    let Some((mut key, item)) = document.get_key_value_mut(CASES) else {
        return;
    };
    let Some(cases) = item.as_array_mut() else {
        return;
    };
    let count = cases.len();
    remove_elements(cases);
    if cases.len() < count {
        key.leaf_decor_mut().set_prefix("");
        cases.decor_mut().set_suffix("");
    }
}

fn remove_elements(cases: &mut Array) {
    let is_hidden_value = |case: &Value| case.as_inline_table().is_some_and(|it| is_hidden(it));
    let hidden: Vec<bool> = cases.iter().map(is_hidden_value).collect();
    for (index, case) in cases.iter_mut().enumerate() {
        let decor: &mut Decor = case.decor_mut();
        if index > 0 && hidden[index - 1] {
            decor.set_prefix(without_comments(text_of(decor.prefix())));
        }
        if hidden.get(index + 1) == Some(&true) {
            decor.set_suffix("");
        }
    }
    if hidden.last() == Some(&true) {
        cases.set_trailing(without_comments(text_of(Some(cases.trailing()))));
    }
    cases.retain(|case| !is_hidden_value(case));
}

/// The last line break of the `space` between two values, and the indentation after it.
fn without_comments(space: &str) -> String {
    let start = space.rfind('\n').unwrap_or(0);
    space[start..].to_owned()
}

fn text_of(space: Option<&RawString>) -> &str {
    space.and_then(RawString::as_str).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tables_go_with_their_sub_tables_and_the_comments_on_either_side() {
        let spec = "\
# About the task.
title = 'Twice' # Its name.

# Small.
[[cases]]
sizes = { n = 7 } # Odd.

# secret above
[[cases]] # secret beside
hidden = true
# secret inside
inputs.x.uniform = [0, 1]
[cases.sizes]
n = 1000
# secret below

# secret apart

# Timed.
[bench]
sizes = { n = 4096 }

[cases.launch]
grid = 1000
# secret between
[[cases]]
hidden = false
sizes = { n = 8 }

[[cases]]
'hidden' = true
sizes = { n = 1000 }
# secret at the end
";
        assert!(has_hidden_cases(spec));
        let public = without_hidden_cases(spec, Some(3.0)).unwrap();
        assert!(!has_hidden_cases(&public));
        insta::assert_snapshot!(public, @r"
        # About the task.
        title = 'Twice' # Its name.
        withheld_points = 3

        # Small.
        [[cases]]
        sizes = { n = 7 } # Odd.

        # Timed.
        [bench]
        sizes = { n = 4096 }

        [[cases]]
        hidden = false
        sizes = { n = 8 }
        ");
    }

    #[test]
    fn elements_of_an_inline_array_go_with_the_comments_on_either_side() {
        let spec = "\
title = 'Twice'
# secret above the array
cases = [
    # Small.
    { sizes = { n = 7 } },
    # secret above
    { hidden = true, sizes = { n = 1000 } }, # secret beside
    { sizes = { n = 8 } }, # Even.
    { sizes = { n = 9 } } # secret before the comma
    , { hidden = true, sizes = { n = 1000 } }, # secret at the end
] # secret after the array
";
        insta::assert_snapshot!(without_hidden_cases(spec, Some(0.5)).unwrap(), @r"
        title = 'Twice'
        cases = [
            # Small.
            { sizes = { n = 7 } },
            { sizes = { n = 8 } }, # Even.
            { sizes = { n = 9 } },
        ]
        withheld_points = 0.5
        ");

        for last in ["{ hidden = true } # secret\n]", "{ hidden = true }]"] {
            let public = without_hidden_cases(&format!("cases = [{{}}, {last}"), None).unwrap();
            assert_eq!(public, "cases = [{}]\n");
        }
    }

    #[test]
    fn a_spec_with_no_hidden_case_stays_as_it_is() {
        for spec in [
            "# Above.\ncases = [ {a=1}, # Beside.\n]  # After.\n",
            "[[cases]]\na = 1\n# Below.\n\n\n[bench]\n# At the end.\n",
        ] {
            assert_eq!(without_hidden_cases(spec, None).unwrap(), spec);
        }
    }
}
