//! The part of a page that lists students, with the controls that choose among them.

use std::collections::BTreeSet;

use crate::ledger::Standings;
use crate::report::html::Html;
use crate::report::numbers;

const FILTER_FIELD: &str = r#"<input type="search" autocomplete="off" aria-label="Filter"
placeholder="Filter by name">"#;

/// The controls of a listing, which are the same on every page.
pub struct Controls {
    markup: Html,
    /// Whether the course has more groups than one.
    pub has_several_groups: bool,
}

impl Controls {
    /// The controls for the groups that these standings have.
    pub fn new(standings: &Standings) -> Self {
        let rows = standings.boards.iter().flat_map(|board| &board.rows);
        let mut groups: BTreeSet<&str> = rows.filter_map(|row| row.entrant.group()).collect();
        groups.extend(standings.totals.keys().map(String::as_str));

        let has_several_groups = groups.len() > 1;
        let mut fields = Html::default();
        if has_several_groups {
            fields.push(group_field(&groups));
        }
        fields.push(Html::built_in(FILTER_FIELD));
        Self {
            // They do nothing without the script, so it is the script that shows them.
            markup: fields.within("div", &[("class", "controls"), ("hidden", "")]),
            has_several_groups,
        }
    }

    /// A listing in which these controls stand above `content`, and act on its chart and tables.
    pub fn above(&self, content: Html) -> Html {
        let attributes = [("class", "nobody"), ("role", "status"), ("hidden", "")];
        let nobody = Html::text("Nobody matches.").within("p", &attributes);
        Html::from_iter([self.markup.clone(), nobody, content]).classed("div", "listing")
    }
}

fn group_field(groups: &BTreeSet<&str>) -> Html {
    let mut options = Html::text("All groups").within("option", &[("value", "")]);
    for group in groups {
        options.push(Html::text(group).within("option", &[("value", group)]));
    }
    options.within(
        "select",
        &[("aria-label", "Group"), ("autocomplete", "off")],
    )
}

/// A notice that `count` results are out of date, or nothing if none is.
pub fn pending_notice(count: usize) -> Html {
    if count == 0 {
        return Html::default();
    }
    let results = numbers::counted(count, "result");
    Html::notice(&format!(
        "Not final: {results} out of date, and waiting to be graded again."
    ))
}
