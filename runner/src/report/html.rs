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
    pub fn name(text: &str) -> Self {
        Self(escape::html(text).replace('_', "_<wbr>"))
    }

    /// Markup that shows a message, in which what stands between two backticks is code.
    pub fn prose(text: &str) -> Self {
        let mut markup = Self::default();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once('`')
            && let Some((code, after)) = after.split_once('`')
        {
            markup.push(Self::text(before));
            markup.push(Self::text(code).tag("code"));
            rest = after;
        }
        markup.push(Self::text(rest));
        markup
    }

    /// A block that keeps the spaces and the ends of these lines.
    pub fn preformatted<'a>(lines: impl IntoIterator<Item = &'a str>) -> Self {
        // A browser drops the line end that follows `<pre>`.
        let lines = lines
            .into_iter()
            .map(|line| format!("\n{}", escape::html(line)));
        Self(lines.collect()).tag("pre")
    }

    /// Markup that is part of the runner itself, and so needs no escaping.
    pub fn built_in(markup: &'static str) -> Self {
        Self(markup.into())
    }

    /// A template in which each name between two `@` is replaced by the markup of its slot.
    pub fn from_template(template: &'static str, slots: &[(&str, &Self)]) -> Self {
        let mut markup = String::new();
        // It is filled in one pass, so that a student's name that looks like a slot stays a name.
        for (index, part) in template.split('@').enumerate() {
            let is_slot = index % 2 == 1;
            match slots.iter().find(|(name, _)| is_slot && *name == part) {
                Some((_, filling)) => markup += &filling.0,
                None => markup += part,
            }
        }
        Self(markup)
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

    /// This markup inside an element of this class in the style sheet.
    pub fn classed(self, tag: &'static str, class: &str) -> Self {
        self.within(tag, &[("class", class)])
    }

    /// A link to `target` that shows `name`.
    pub fn link(name: &str, target: &str) -> Self {
        Self::name(name).within("a", &[("href", target)])
    }

    /// A paragraph in small print.
    pub fn note(text: &str) -> Self {
        Self::text(text).classed("p", "note")
    }

    /// A paragraph that the reader must not miss.
    pub fn notice(text: &str) -> Self {
        Self::text(text).classed("p", "notice")
    }

    /// A short label that stands after a name or a result. `class` gives it a colour.
    pub fn badge(text: &str, class: &str) -> Self {
        let badge = Self::text(text).classed("span", format!("badge {class}").trim_end());
        Self::from_iter([Self::text(" "), badge])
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

/// What a column holds. The style sheet and the script treat each kind in its own way.
#[derive(Clone, Copy)]
pub enum Content {
    Text,
    /// A number, of which the lowest is the best.
    Number,
    /// A number, of which the highest is the best.
    Score,
    /// A time, or else a verdict.
    Result,
}

/// A column of a table whose rows show values of the type `Item`.
pub struct Column<'a, Item> {
    title: String,
    class: String,
    cell: Box<dyn Fn(&Item) -> Html + 'a>,
}

impl<'a, Item> Column<'a, Item> {
    /// A column in which `cell` makes each row's markup.
    pub fn new(title: &str, content: Content, cell: impl Fn(&Item) -> Html + 'a) -> Self {
        let class = match content {
            Content::Text => "text",
            Content::Number => "number",
            Content::Score => "number score",
            Content::Result => "number result",
        };
        Self {
            title: title.into(),
            class: class.into(),
            cell: Box::new(cell),
        }
    }

    /// A column in which `cell` makes each row's text.
    pub fn plain(title: &str, content: Content, cell: impl Fn(&Item) -> String + 'a) -> Self {
        Self::new(title, content, move |item| Html::text(&cell(item)))
    }

    /// The same column, which a narrow screen leaves out.
    pub fn detail(mut self) -> Self {
        self.class += " detail";
        self
    }
}

/// A table that scrolls sideways where the screen is too narrow for it. It has a row for each of
/// `items`, with the attributes that `attributes_of` gives.
pub fn table<'i, Item>(
    columns: &[Column<Item>],
    items: &'i [Item],
    attributes_of: impl Fn(&'i Item) -> Vec<Attribute<'i>>,
) -> Html {
    let mut head = Html::default();
    for column in columns {
        head.push(Html::name(&column.title).classed("th", &column.class));
    }
    let mut body = Html::default();
    for item in items {
        let mut cells = Html::default();
        for column in columns {
            cells.push((column.cell)(item).classed("td", &column.class));
        }
        body.push(cells.within("tr", &attributes_of(item)));
    }
    Html::from_iter([head.tag("tr").tag("thead"), body.tag("tbody")])
        .tag("table")
        .classed("div", "scrolls")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pair_of_backticks_makes_code_and_a_single_one_stays() {
        for (text, markup) in [
            ("`y` has `<n>`", "<code>y</code> has <code>&lt;n&gt;</code>"),
            ("no `main'", "no `main'"),
            ("`a` and ` <b>", "<code>a</code> and ` &lt;b&gt;"),
        ] {
            assert_eq!(Html::prose(text).to_string(), markup);
        }
    }

    #[test]
    fn a_block_keeps_its_lines_and_runs_nothing() {
        let block = Html::preformatted(["", "  </pre>\u{1b}"]);
        assert_eq!(block.to_string(), "<pre>\n\n  &lt;/pre&gt;\\u{1b}</pre>");
    }

    #[test]
    fn text_that_looks_like_a_slot_is_not_filled() {
        let slots = [("a", &Html::text("@b@")), ("b", &Html::text("<"))];
        assert_eq!(
            Html::from_template("a@a@b@b@", &slots).to_string(),
            "a@b@b&lt;"
        );
    }
}
