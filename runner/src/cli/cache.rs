//! `runner cache`: lists and prunes the cache.

use std::path::Path;

use serde::Serialize;

use super::output::CommandOutput;
use super::progress::Progress;
use crate::build::cache_parts::{self, CachePart, PartKind};
use crate::error::Result;
use crate::events::Event;
use crate::machine::folders;
use crate::report::{escape, numbers, terminal};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List what the cache holds, with sizes; the default
    List,
    /// Remove the builds, and what this runner has no use for; waits for other runners to end
    Prune {
        /// Also remove the CUDA toolkit, Python with its packages, and the provisional results
        #[arg(long)]
        all: bool,
    },
}

#[derive(Serialize)]
struct CacheDocument<'a> {
    folder: String,
    /// The size of the `parts`, which are what the cache holds now.
    bytes: u64,
    parts: Vec<PartJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    removed: Option<Vec<PartJson<'a>>>,
}

#[derive(Serialize)]
struct PartJson<'a> {
    kind: PartKind,
    bytes: u64,
    contents: &'a [String],
}

impl<'a> CacheDocument<'a> {
    fn new(cache: &Path, parts: &'a [CachePart]) -> Self {
        Self {
            folder: cache.display().to_string(),
            bytes: total_bytes(parts),
            parts: to_json(parts),
            removed: None,
        }
    }
}

/// Lists or prunes the user's cache.
pub fn run(arguments: &Arguments) -> Result<CommandOutput> {
    let cache = folders::cache_location()?;
    match arguments.action {
        None | Some(Action::List) => list(&cache),
        Some(Action::Prune { all }) => prune(&cache, all),
    }
}

fn list(cache: &Path) -> Result<CommandOutput> {
    let parts = cache_parts::list(cache)?;
    let mut text = String::new();
    if !parts.is_empty() {
        let header = ["Part", "Removed by", "Size"];
        text += &terminal::table(header, 2, parts.iter().map(to_row));
    }
    text += &summary(cache, &parts);
    CommandOutput::new(text, &CacheDocument::new(cache, &parts))
}

fn prune(cache: &Path, is_all_unwanted: bool) -> Result<CommandOutput> {
    let progress = Progress::new();
    let observer = |event: Event| progress.observe(event);
    let unwanted = |kind: PartKind| is_all_unwanted || !kind.is_costly();
    let pruned = cache_parts::prune(cache, unwanted, &observer)?;

    let mut text = String::new();
    for part in &pruned.removed {
        let size = numbers::bytes(part.bytes);
        text += &escape::terminal_line(&format!("removed {}: {size}", description(part)));
    }
    text += &summary(cache, &pruned.kept);
    if !pruned.kept.is_empty() {
        text += "`runner cache prune --all` removes that too.\n";
    }

    let mut document = CacheDocument::new(cache, &pruned.kept);
    document.removed = Some(to_json(&pruned.removed));
    CommandOutput::new(text, &document)
}

fn summary(cache: &Path, parts: &[CachePart]) -> String {
    let held = if parts.is_empty() {
        "nothing".into()
    } else {
        numbers::bytes(total_bytes(parts))
    };
    escape::terminal_line(&format!("The cache in {} holds {held}.", cache.display()))
}

fn total_bytes(parts: &[CachePart]) -> u64 {
    parts.iter().map(|part| part.bytes).sum()
}

fn description(part: &CachePart) -> String {
    let name = match part.kind {
        PartKind::Toolkit => "the toolkit",
        PartKind::OtherToolkits => "other releases' toolkits",
        PartKind::Python => "Python",
        PartKind::OtherPythons => "other releases' Pythons",
        PartKind::Builds => "builds",
        PartKind::GitHistory => "courses' git history",
        PartKind::ProvisionalResults => "provisional results",
        PartKind::Temporary => "temporary files",
    };
    if part.contents.is_empty() {
        return name.into();
    }
    format!("{name} ({})", part.contents.join(", "))
}

fn to_row(part: &CachePart) -> [String; 3] {
    let command = if part.kind.is_costly() {
        "runner cache prune --all"
    } else {
        "runner cache prune"
    };
    [
        description(part),
        command.into(),
        numbers::bytes(part.bytes),
    ]
}

fn to_json(parts: &[CachePart]) -> Vec<PartJson<'_>> {
    let mut documents = Vec::new();
    for part in parts {
        documents.push(PartJson {
            kind: part.kind,
            bytes: part.bytes,
            contents: &part.contents,
        });
    }
    documents
}
