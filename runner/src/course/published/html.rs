//! The little of HTML that it takes to know what a Markdown page shows.

/// The tags that change only how text looks.
const STYLE_TAGS: [&str; 11] = [
    "a", "b", "code", "em", "font", "i", "kbd", "span", "strong", "tt", "u",
];

/// What a block of HTML shows.
#[derive(Debug, PartialEq, Eq)]
pub struct ShownHtml {
    /// The text of each heading, in order.
    pub headings: Vec<String>,
    /// All the text outside the headings.
    pub text: String,
}

impl ShownHtml {
    /// Strips the tags and the comments from a block of HTML.
    pub fn of(html: &str) -> Self {
        let html = without_comments(html);
        let mut pieces = html.split('<');
        let mut text = String::from_iter(pieces.next());
        let mut headings = Vec::new();
        // Where in `text` the heading starts that is open.
        let mut heading_start = None;

        for piece in pieces {
            let (tag, after_tag) = piece.split_once('>').unwrap_or(("", piece));
            let is_heading = matches!(tag_name(tag).as_bytes(), [b'h', b'1'..=b'6']);
            if is_heading && tag.starts_with('/') {
                let start = heading_start.take().unwrap_or(text.len());
                headings.push(text.split_off(start).trim().to_owned());
            } else if is_heading {
                heading_start = Some(text.len());
            }
            text += after_tag;
        }
        Self {
            headings,
            text: text.trim().into(),
        }
    }
}

/// What stands for a tag or a comment within a line of text. A tag that does more than style the
/// text stays as it is, so that `1<sup>2</sup>` is never read as 12.
pub fn inline_text(html: &str) -> &str {
    if html.starts_with("<!--") {
        return "";
    }
    match tag_name(html).as_str() {
        "br" => " ",
        name if STYLE_TAGS.contains(&name) => "",
        _ => html,
    }
}

/// `html` without its comments. One that is never closed runs to the end.
pub fn without_comments(html: &str) -> String {
    let mut kept = String::new();
    let mut rest = html;
    while let Some((before, comment)) = rest.split_once("<!--") {
        kept += before;
        rest = comment.split_once("-->").map_or("", |(_, after)| after);
    }
    kept + rest
}

/// The name of an opening or closing tag, in lower case.
fn tag_name(tag: &str) -> String {
    let characters = tag.trim_start_matches(['<', '/']).chars();
    let name: String = characters.take_while(char::is_ascii_alphanumeric).collect();
    name.to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn headings_are_taken_out_of_the_text() {
        let html = "<div><H2 id=a> <b>gelu</b> </H2><!-- <h2>old</h2> -->Results</div>";
        let expected = ShownHtml {
            headings: vec!["gelu".into()],
            text: "Results".into(),
        };
        assert_eq!(ShownHtml::of(html), expected);
    }
}
