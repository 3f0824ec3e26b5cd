//! Histories for tests, each written as a string of letters.

use std::sync::LazyLock;

use jiff::Timestamp;

use super::assessment::MarkingRules;
use super::history::History;
use super::outcome::StoredOutcome;
use super::record::{FORMAT, Hardware, Record};
use super::version::Version;
use crate::course::{Counts, EarlierSpecs, Entrant, Scoring};
use crate::verdict::Verdict;

/// The last day that is on time under [`rules`].
const DEADLINE: i64 = 5;

/// The start of the day with this number.
pub fn day(number: i64) -> Timestamp {
    Timestamp::from_second(number * 86_400).unwrap()
}

/// The student that `GROUP/NAME` stands for.
pub fn student(path: &str) -> Entrant {
    let (group, name) = path.split_once('/').unwrap();
    Entrant::Student {
        group: group.into(),
        name: name.into(),
    }
}

/// The machine that made every record of a [`history`].
pub fn hardware() -> Hardware {
    Hardware {
        processor: "Xeon".into(),
        threads: Some(2),
        gpu: None,
    }
}

/// A history in which a version arrives on each day from 1, one for each letter of `story`.
///
/// `P` passed and `F` failed under the present spec, and `p` and `f` under an earlier one. `?` has
/// no record. `l` passed under an earlier spec, and is lost.
pub fn history(story: &str) -> History {
    let mut history = History::default();
    for (letter, number) in story.chars().zip(1..) {
        let version = Version {
            lost: letter == 'l',
            ..Version::seen_at(day(number), &number.to_string())
        };
        if letter != '?' {
            history.records.push(record(&version, letter));
        }
        history.versions.push(version);
    }
    history
}

fn record(version: &Version, letter: char) -> Record {
    let spec_hash = if letter.is_uppercase() {
        "present"
    } else {
        "earlier"
    };
    let verdict = match letter {
        'P' | 'p' | 'l' => Verdict::Passed,
        _ => Verdict::TestFailed,
    };
    Record {
        format: FORMAT,
        arrival: version.arrival(),
        graded: version.time,
        commit: None,
        source_hash: version.source_hash.clone(),
        spec_hash: spec_hash.into(),
        hardware: hardware(),
        imported: None,
        outcome: StoredOutcome::without_run(verdict),
    }
}

/// The rules under the present spec, with a deadline on day 5.
pub fn rules(earlier_specs: &EarlierSpecs) -> MarkingRules<'_> {
    static RACE: LazyLock<Scoring> = LazyLock::new(|| Scoring {
        has_ranks: true,
        ..Scoring::default()
    });
    MarkingRules {
        scoring: &RACE,
        counts: Counts::Latest,
        spec_hash: "present",
        earlier_specs,
        deadline: Some(day(DEADLINE)),
        begins: None,
        adopted: None,
    }
}
