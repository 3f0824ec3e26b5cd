//! Keeps the runner's messages in `runner/tests/snapshots/`, word for word.
//!
//! After a change of wording, `INSTA_UPDATE=always cargo test` rewrites them; read the difference.

use std::env;

use serde_json::Value;

use super::json::Json;
use super::process::Exit;
use super::variants::Variants;

/// Patterns for what differs between machines or runs, and what a snapshot holds in its place.
const FILTERS: [(&str, &str); 3] = [
    (r"(/[\w.-]+)*/\.tmp\w{6}", "[temporary]"),
    (r"0x[0-9a-f]{6,}", "[address]"),
    (r"(?m) +$", ""),
];

/// The messages of one test, each under a heading.
#[derive(Default)]
#[must_use = "compare it with its snapshot"]
pub struct Transcript {
    text: String,
    /// The source whose lines are quoted in place of their numbers.
    source: Option<Variants>,
    /// Whether the text holds findings, whose numbers follow from the seed.
    depends_on_seed: bool,
    filters: Vec<(&'static str, &'static str)>,
}

impl Transcript {
    /// A transcript that quotes lines of `source`, so that it does not depend on their numbers.
    pub fn quoting(source: Variants) -> Self {
        Self {
            source: Some(source),
            ..Self::default()
        }
    }

    /// Leaves out every number with a decimal point, for programs that round as the machine does.
    pub fn without_decimals(mut self) -> Self {
        self.filters
            .push((r"-?\d+\.\d+(e-?\d+)?|\d+e-\d+", "[number]"));
        self
    }

    /// Adds any text.
    pub fn add(&mut self, heading: &str, text: &str) {
        let heading = heading.replace('\n', " / ");
        self.text += &format!("=== {heading}\n{}\n\n", text.trim_end());
    }

    /// Asserts that the runner refused a call or a file. Adds its reason, and returns it.
    #[track_caller]
    pub fn refusal(&mut self, heading: &str, exit: Exit) -> String {
        let reason = exit.exited(2).err;
        self.add(heading, &reason);
        reason
    }

    /// Adds the verdict and the findings of an outcome, and hands it on. Logs are left out, since
    /// they are not the runner's words.
    pub fn outcome(&mut self, heading: &str, outcome: Value) -> Value {
        let mut lines = vec![outcome["verdict"].text().to_owned()];
        for finding in outcome["findings"].items() {
            lines.extend(lines_of(finding));
        }
        self.add(heading, &lines.join("\n"));
        self.depends_on_seed = true;
        outcome
    }

    /// Asserts that the transcript is the same as the snapshot `name`.
    #[track_caller]
    pub fn assert_matches(self, name: &str) {
        if self.depends_on_seed && env::var_os("TEST_SEED").is_some() {
            return;
        }
        let text = match self.source {
            Some(source) => with_lines_quoted(&self.text, source),
            None => self.text,
        };
        let mut settings = insta::Settings::clone_current();
        settings.set_snapshot_path("../snapshots");
        settings.set_prepend_module_to_snapshot(false);
        settings.set_omit_expression(true);
        for (pattern, replacement) in self.filters.into_iter().chain(FILTERS) {
            settings.add_filter(pattern, replacement);
        }
        settings.bind(|| insta::assert_snapshot!(name, text));
    }
}

fn lines_of(finding: &Value) -> Vec<String> {
    let severity = finding["severity"].text();
    let kind = finding["kind"].text();
    let message = finding["message"].text();
    let mut lines = vec![format!("{severity}[{kind}]: {message}")];
    if let Some(line) = finding["line"].as_u64() {
        lines.push(format!("  at: {}:{line}", finding["file"].text()));
    }
    for field in ["case", "also", "notes", "map", "help"] {
        let values = match &finding[field] {
            Value::Null => &[],
            Value::Array(values) => values.as_slice(),
            value => std::slice::from_ref(value),
        };
        for value in values {
            lines.push(format!("  {field}: {}", value.text()));
        }
    }
    lines
}

/// Turns each `file:7` in `text` into `file:«the start of line 7»`.
fn with_lines_quoted(text: &str, variants: Variants) -> String {
    const LONGEST_QUOTE: usize = 60;
    let lines: Vec<_> = variants.source.lines().collect();
    let mut text = text.to_owned();
    // Long numbers go first, since a short one is the start of them.
    for (index, line) in lines.into_iter().enumerate().rev() {
        let quote: String = line.trim().chars().take(LONGEST_QUOTE).collect();
        let place = format!("{}:{}", variants.file, index + 1);
        text = text.replace(&place, &format!("{}:«{quote}»", variants.file));
    }
    text
}
