//! Splits a page at its headings.

use super::columns::{PublishedTable, TableKind};
use super::markdown::{self, BlockContent, MarkdownBlock};

/// A heading of any level, and the blocks from there to the next heading.
pub struct PageSection<'p> {
    /// The heading without the benchmark's size. It is empty above the page's first heading.
    pub title: &'p str,
    /// The blocks, starting with the heading. There is at least one.
    pub blocks: &'p [MarkdownBlock],
}

impl PageSection<'_> {
    /// The section's tables of results and of totals.
    pub fn tables(&self) -> impl Iterator<Item = PublishedTable<'_>> {
        self.blocks.iter().filter_map(PublishedTable::of)
    }
}

/// The sections that a page's blocks make up.
pub fn sections(blocks: &[MarkdownBlock]) -> impl Iterator<Item = PageSection<'_>> {
    let is_heading = |block: &MarkdownBlock| matches!(block.content, BlockContent::Heading(_));
    let groups = blocks.chunk_by(move |_, next| !is_heading(next));
    groups.map(|blocks| PageSection {
        title: title_of(&blocks[0]),
        blocks,
    })
}

/// The titles under which `page` has tables of results, whether or not it could be imported.
pub fn result_titles(page: &str) -> Vec<String> {
    let mut titles = Vec::new();
    for section in sections(&markdown::blocks(page)) {
        let mut tables = section.tables();
        if tables.any(|table| matches!(table.kind, TableKind::Results(_))) {
            titles.push(section.title.to_owned());
        }
    }
    titles
}

fn title_of(first_block: &MarkdownBlock) -> &str {
    let BlockContent::Heading(heading) = &first_block.content else {
        return "";
    };
    // The benchmark's size follows in brackets.
    match heading.split_once(" (") {
        Some((title, _size)) => title.trim_end(),
        None => heading,
    }
}
