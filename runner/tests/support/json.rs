//! Reads the runner's JSON, and asserts what its outcomes hold.

use std::ops::Deref;

use serde_json::Value;

use super::text::Text;

/// What the tests do with a part of a JSON document. Each method panics on a part of another type.
pub trait Json {
    /// The text of a string.
    fn text(&self) -> &str;

    /// The value of a number.
    fn number(&self) -> f64;

    /// The items of an array.
    fn items(&self) -> &[Value];

    /// The first item of an array whose `field` is `value`.
    fn item_with(&self, field: &str, value: &str) -> &Value;

    /// One field of each item of an array, as JSON with bare strings, joined by spaces.
    fn column(&self, field: &str) -> String;

    /// Asserts that this is `null`, or a field that is absent.
    fn assert_null(&self);

    /// Asserts that an outcome is a pass without a warning.
    fn assert_passed(&self);

    /// Asserts the verdict of an outcome and the kind of its first finding, which it returns.
    fn assert_found(&self, verdict: &str, kind: &str) -> FirstFinding<'_>;

    /// Asserts that an outcome blames the machine, and returns its first finding.
    #[track_caller]
    fn assert_machine_fault(&self) -> FirstFinding<'_> {
        self.assert_found("not-checked", "machine")
    }

    /// Asserts that an outcome is a compiler's error, and returns its first finding.
    #[track_caller]
    fn assert_compile_error(&self) -> FirstFinding<'_> {
        self.assert_found("build-failed", "compile-error")
    }

    /// Asserts that an outcome is a crash, and returns its first finding.
    #[track_caller]
    fn assert_crashed(&self) -> FirstFinding<'_> {
        self.assert_found("run-failed", "crash")
    }

    /// Asserts that an outcome fails for wrong values, and returns its first finding.
    #[track_caller]
    fn assert_wrong_values(&self) -> FirstFinding<'_> {
        self.assert_found("test-failed", "wrong-values")
    }
}

impl Json for Value {
    #[track_caller]
    fn text(&self) -> &str {
        assert!(self.is_string(), "wanted a string: {self:#}");
        self.as_str().unwrap()
    }

    #[track_caller]
    fn number(&self) -> f64 {
        assert!(self.is_number(), "wanted a number: {self:#}");
        self.as_f64().unwrap()
    }

    #[track_caller]
    fn items(&self) -> &[Value] {
        assert!(self.is_array(), "wanted an array: {self:#}");
        self.as_array().unwrap()
    }

    #[track_caller]
    fn item_with(&self, field: &str, value: &str) -> &Value {
        let found = self.items().iter().find(|item| item[field] == value);
        assert!(found.is_some(), "no {field} is `{value}` in {self:#}");
        found.unwrap()
    }

    #[track_caller]
    fn column(&self, field: &str) -> String {
        let cell = |item: &Value| match &item[field] {
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        let cells: Vec<_> = self.items().iter().map(cell).collect();
        cells.join(" ")
    }

    #[track_caller]
    fn assert_null(&self) {
        assert_eq!(*self, Value::Null);
    }

    #[track_caller]
    fn assert_passed(&self) {
        assert_eq!(self["verdict"], "passed", "{self:#}");
        assert!(self["findings"].items().is_empty(), "{self:#}");
    }

    #[track_caller]
    fn assert_found(&self, verdict: &str, kind: &str) -> FirstFinding<'_> {
        let finding = &self["findings"][0];
        assert_eq!(self["verdict"], verdict, "{self:#}");
        assert_eq!(finding["kind"], kind, "{self:#}");
        FirstFinding {
            finding,
            outcome: self,
        }
    }
}

/// The first finding of an outcome. Its methods assert more of it, and can be chained.
#[derive(Clone, Copy)]
pub struct FirstFinding<'a> {
    finding: &'a Value,
    outcome: &'a Value,
}

impl FirstFinding<'_> {
    /// Asserts that the message, a note, the help or the log [has](Text::has) `words`.
    #[track_caller]
    pub fn saying(self, words: &str) -> Self {
        let mut texts = vec![&self["message"], &self["help"], &self["log"]];
        texts.extend(self["notes"].items());
        let is_said = texts
            .into_iter()
            .filter_map(Value::as_str)
            .any(|text| text.has(words));
        assert!(is_said, "wanted `{words}` in {:#}", self.outcome);
        self
    }

    /// Asserts the whole label of the finding's case.
    #[track_caller]
    pub fn in_case(self, label: &str) -> Self {
        assert_eq!(self["case"], label, "{:#}", self.outcome);
        self
    }

    /// Asserts the whole name of the finding's file.
    #[track_caller]
    pub fn in_file(self, file: &str) -> Self {
        assert_eq!(self["file"], file, "{:#}", self.outcome);
        self
    }

    /// Asserts the finding's line.
    #[track_caller]
    pub fn at_line(self, line: usize) -> Self {
        assert_eq!(self["line"], line, "{:#}", self.outcome);
        self
    }

    /// Asserts that the outcome has no other finding.
    #[track_caller]
    pub fn and_nothing_else(self) -> Self {
        let count = self.outcome["findings"].items().len();
        assert_eq!(count, 1, "{:#}", self.outcome);
        self
    }
}

impl Deref for FirstFinding<'_> {
    type Target = Value;

    fn deref(&self) -> &Value {
        self.finding
    }
}
