//! HTML and SVG markup that can only be made from escaped text.

use std::fmt;

use super::escape;

/// The name and the value of an element's attribute.
pub type Attribute<'a> = (&'static str, &'a str);

/// A fragment of markup in which all text is escaped.
#[derive(Clone, Default)]
pub struct Html(String);

impl Html {
    /// Markup that shows `text` as it is.
    pub fn text(text: &str) -> Self {
        Self(escape::html(text))
    }

    /// Markup that shows a name, and lets the line break after each `_`.
    fn name(text: &str) -> Self {
        Self(escape::html(text).replace('_', "_<wbr>"))
    }

    /// An element with attributes and no content.
    pub fn element(tag: &'static str, attributes: &[Attribute]) -> Self {
        Self::default().within(tag, attributes)
    }

    /// This markup inside an element with attributes.
    pub fn within(self, tag: &'static str, attributes: &[Attribute]) -> Self {
        let mut opening = tag.to_owned();
        for (name, value) in attributes {
            opening += &format!(" {name}=\"{}\"", escape::html(value));
        }
        Self(format!("<{opening}>{}</{tag}>", self.0))
    }

    /// This markup inside an element with no attributes.
    pub fn tag(self, tag: &'static str) -> Self {
        self.within(tag, &[])
    }

    /// A link to `target` that shows `name`.
    pub fn link(name: &str, target: &str) -> Self {
        Self::name(name).within("a", &[("href", target)])
    }

    /// A paragraph in small print.
    pub fn note(text: &str) -> Self {
        Self::text(text).within("p", &[("class", "note")])
    }

    /// Appends `more` to this markup.
    pub fn push(&mut self, more: Self) {
        self.0 += &more.0;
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

/// A column of a table, with its title. The style sheet and the script treat each kind in its
/// own way.
#[derive(Clone, Copy)]
pub enum Column<'a> {
    Text(&'a str),
    Number(&'a str),
    /// A number that a narrow screen leaves out.
    Detail(&'a str),
}

impl<'a> Column<'a> {
    fn title(self) -> &'a str {
        match self {
            Self::Text(title) | Self::Number(title) | Self::Detail(title) => title,
        }
    }

    fn attributes(self) -> &'static [Attribute<'static>] {
        match self {
            Self::Text(_) => &[],
            Self::Number(_) => &[("class", "number")],
            Self::Detail(_) => &[("class", "number detail")],
        }
    }
}

/// A row of a table: a cell for each column.
pub struct TableRow {
    /// Its class in the style sheet, if it stands out.
    pub class: Option<&'static str>,
    pub cells: Vec<Html>,
}

/// A table that scrolls sideways where the screen is too narrow for it.
pub fn table(columns: &[Column], rows: impl IntoIterator<Item = TableRow>) -> Html {
    let mut head = Html::default();
    for column in columns {
        head.push(Html::name(column.title()).within("th", column.attributes()));
    }
    let mut body = Html::default();
    for row in rows {
        let mut cells = Html::default();
        for (cell, column) in row.cells.into_iter().zip(columns) {
            cells.push(cell.within("td", column.attributes()));
        }
        body.push(match row.class {
            Some(class) => cells.within("tr", &[("class", class)]),
            None => cells.tag("tr"),
        });
    }
    Html::from_iter([head.tag("tr").tag("thead"), body.tag("tbody")])
        .tag("table")
        .within("div", &[("class", "scrolls")])
}
