//! Markup that can only be made from escaped text.

use std::fmt;

use crate::report::escape;

#[derive(Clone, Default)]
pub struct Html(String);

impl Html {
    pub fn text(text: &str) -> Self {
        Self(escape::html(text))
    }

    /// A line may break after each `_`.
    fn name(text: &str) -> Self {
        Self(escape::html(text).replace('_', "_<wbr>"))
    }

    pub fn within(self, tag: &'static str, attributes: &[(&'static str, &str)]) -> Self {
        let attributes = attributes
            .iter()
            .map(|(name, value)| format!(" {name}=\"{}\"", escape::html(value)));
        Self(format!(
            "<{tag}{}>{}</{tag}>",
            String::from_iter(attributes),
            self.0
        ))
    }

    pub fn tag(self, tag: &'static str) -> Self {
        self.within(tag, &[])
    }

    pub fn link(text: &str, target: &str) -> Self {
        Self::name(text).within("a", &[("href", target)])
    }

    pub fn note(text: &str) -> Self {
        Self::text(text).within("p", &[("class", "note")])
    }
}

impl FromIterator<Html> for Html {
    fn from_iter<Parts: IntoIterator<Item = Html>>(parts: Parts) -> Self {
        Self(parts.into_iter().map(|part| part.0).collect())
    }
}

impl fmt::Display for Html {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The classes are the style sheet's, and the script's.
#[derive(Clone, Copy)]
pub enum Column<'a> {
    Text(&'a str),
    Number(&'a str),
    /// A number that a narrow screen leaves out.
    Detail(&'a str),
}

impl<'a> Column<'a> {
    fn parts(self) -> (&'a str, &'static [(&'static str, &'static str)]) {
        match self {
            Self::Text(title) => (title, &[]),
            Self::Number(title) => (title, &[("class", "number")]),
            Self::Detail(title) => (title, &[("class", "number detail")]),
        }
    }
}

/// Each row has a class, which may be empty, and its cells.
pub fn table(columns: &[Column], rows: impl Iterator<Item = (&'static str, Vec<Html>)>) -> Html {
    let head = columns
        .iter()
        .map(|column| column.parts())
        .map(|(title, class)| Html::name(title).within("th", class));
    let body = rows.map(|(class, cells)| {
        let cells = Html::from_iter(
            cells
                .into_iter()
                .zip(columns)
                .map(|(cell, it)| cell.within("td", it.parts().1)),
        );
        if class.is_empty() {
            cells.tag("tr")
        } else {
            cells.within("tr", &[("class", class)])
        }
    });
    let parts = [
        Html::from_iter(head).tag("tr").tag("thead"),
        Html::from_iter(body).tag("tbody"),
    ];
    Html::from_iter(parts)
        .tag("table")
        .within("div", &[("class", "scrolls")])
}
