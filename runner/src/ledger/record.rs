//! One attempt, as one line of the ledger.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::outcome::StoredOutcome;
use crate::verdict::Verdict;

/// The version of the format of a [`Record`]. A runner refuses a line with any other.
pub const FORMAT: u32 = 1;

/// The result of grading one entrant's sources once, with all that the result depends on.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Record {
    /// The version of the format, which is [`FORMAT`].
    pub format: u32,
    /// When the sources were handed in.
    pub arrival: Arrival,
    /// When the result was recorded.
    pub graded: Timestamp,
    /// The last commit to the sources, if they were committed.
    pub commit: Option<String>,
    /// The hash of the sources that were graded.
    pub source_hash: String,
    /// The hash of the spec that they were graded under.
    pub spec_hash: String,
    /// The machine that graded them.
    pub hardware: Hardware,
    /// What the published table said, if the result was imported from one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub imported: Option<Imported>,
    /// What the grading found.
    #[serde(flatten)]
    pub outcome: StoredOutcome,
}

impl Record {
    /// Whether the record has a verdict on the sources, which NOT CHECKED is not.
    pub fn is_checked(&self) -> bool {
        self.outcome.verdict != Verdict::NotChecked
    }

    /// Whether the verdict is PASSED.
    pub fn passed(&self) -> bool {
        self.outcome.verdict == Verdict::Passed
    }

    /// Whether the result comes from a published table, and not from a run.
    pub fn is_imported(&self) -> bool {
        self.imported.is_some()
    }

    /// The Rank that the published table gave, if the result was imported with one.
    pub fn imported_rank(&self) -> Option<u32> {
        self.imported?.rank
    }
}

/// What a published table said besides the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Imported {
    /// The published Rank, if the student had one.
    pub rank: Option<u32>,
    /// The index of the row in its table, which orders equal times.
    pub row: usize,
}

/// When a record's sources were handed in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Arrival {
    /// By when the sources were surely there. With `depth` it orders records that no timeline
    /// covers.
    pub seen: Timestamp,
    /// When the sources were merged. It equals `seen` if they were not committed.
    pub merged: Timestamp,
    /// The place of that merge on the branch.
    #[serde(default)]
    pub depth: Option<u64>,
    /// Whether the platform gave no time, so that the sources may have arrived earlier.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_bound: bool,
}

impl Arrival {
    /// The time of arrival that a deadline is compared with.
    pub fn time(self) -> Timestamp {
        self.merged.min(self.seen)
    }
}

/// The machine that measured a time. Only times from equal hardware are compared.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Hardware {
    /// The processor's model.
    pub processor: String,
    /// The threads that a submission was given. It is unknown for an imported result.
    pub threads: Option<usize>,
    /// The GPU's model, if the task uses one.
    pub gpu: Option<String>,
}

impl fmt::Display for Hardware {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(gpu) = &self.gpu {
            write!(f, "{gpu} with ")?;
        }
        let processor = &self.processor;
        match self.threads {
            Some(1) => write!(f, "{processor}, 1 thread"),
            Some(threads) => write!(f, "{processor}, {threads} threads"),
            None => write!(f, "{processor} (imported)"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ledger::outcome::StoredKind;
    use crate::verdict::Kind;

    const FAILED: &str = concat!(
        r#"{"format":1,"#,
        r#""arrival":{"seen":"2025-03-02T00:00:00Z","merged":"2025-03-01T00:00:00Z","depth":7},"#,
        r#""graded":"2025-03-03T00:00:00Z","commit":"c0ffee","source_hash":"aa","spec_hash":"bb","#,
        r#""hardware":{"processor":"Xeon","threads":2,"gpu":"H100"},"#,
        r#""device":"emulator","verdict":"test-failed","seconds":null,"seed":5,"#,
        r#""toolchain":"nvcc","findings":[{"kind":"wrong-values","severity":"error","#,
        r#""case":"n=3","message":"wrong","file":"a.cu","line":4,"notes":["note"],"map":["x."],"#,
        r#""help":"help","log":null,"also":["n=4"],"after_other_cases":false}],"#,
        r#""samples":[],"warm_ups":[],"emulation":{"card":"T4","ran":["n=3"],"#,
        r#""skipped":[{"case":"n=9","reason":"large"}],"dry_run":null,"steps":8,"#,
        r#""explanation":{"case":"n=3","steps":8,"accesses":[{"file":"a.cu","line":4,"#,
        r#""space":"global","stores":true,"requests":1,"transactions":2,"fewest":1}]}}}"#,
    );

    const IMPORTED: &str = concat!(
        r#"{"format":1,"#,
        r#""arrival":{"seen":"2025-03-02T00:00:00Z","merged":"2025-03-02T00:00:00Z","#,
        r#""depth":null},"graded":"2025-03-02T00:00:00Z","commit":null,"source_hash":"","#,
        r#""spec_hash":"","hardware":{"processor":"Xeon","threads":null,"gpu":null},"#,
        r#""imported":{"rank":2,"row":0},"device":"none","verdict":"passed","seconds":0.25,"#,
        r#""seed":0,"toolchain":null,"findings":[],"samples":[],"warm_ups":[]}"#,
    );

    /// Reads `line`, and asserts that the record is written as the same bytes.
    fn read_and_write_back(line: &str) -> Record {
        let record = serde_json::from_str(line).unwrap();
        assert_eq!(serde_json::to_string(&record).unwrap(), line);
        record
    }

    #[test]
    fn a_line_of_format_1_is_written_as_it_was_read() {
        let failed = read_and_write_back(FAILED);
        let kind = &failed.outcome.findings[0].kind;
        assert_eq!(kind.known(), Some(Kind::WrongValues));

        let imported = read_and_write_back(IMPORTED);
        assert_eq!(imported.imported_rank(), Some(2));
    }

    #[test]
    fn the_results_of_cases_and_of_further_benchmarks_keep_their_order() {
        let results = concat!(
            r#""warm_ups":[],"drift":[1.02],"time_slack":0.002,"cases":{"n=9":"passed","hidden case 1":"too-slow"},"#,
            r#""benchmarks":{"small: n=5":[[0.5,0.25]]},"#
        );
        let record = read_and_write_back(&FAILED.replace(r#""warm_ups":[],"#, results));
        assert_eq!(record.outcome.cases["hidden case 1"], Verdict::TooSlow);
    }

    #[test]
    fn a_finding_of_an_unknown_kind_keeps_its_kind_its_words_and_its_verdict() {
        let record = read_and_write_back(&FAILED.replace("wrong-values", "bank-conflict"));
        let finding = &record.outcome.findings[0];
        assert_eq!(finding.kind, StoredKind::Unknown("bank-conflict".into()));
        assert_eq!(finding.message, "wrong");
        assert_eq!(record.outcome.verdict, Verdict::TestFailed);
    }

    #[test]
    fn a_finding_keeps_a_field_that_this_runner_does_not_know() {
        let line = FAILED.replace("false}]", r#"false,"column":{"from":3}}]"#);
        let record = read_and_write_back(&line);
        let finding = &record.outcome.findings[0];
        assert_eq!(finding.unknown_fields["column"]["from"], 3);
    }
}
