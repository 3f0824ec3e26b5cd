//! Which folders' names can be a group's or a student's, by `groups` and `ignore` in course.toml.

use super::entrant::{BASELINES, Entrant};
use super::settings::{Settings, parse_patterns};
use crate::document::SpannedError;

/// What a course ignores unless it sets `ignore`: a folder of shared headers.
const DEFAULT_IGNORED: &str = "include";
/// The ledger's files are named after students, and their names are a little longer.
const MAX_NAME_BYTES: usize = 200;

/// Decides by its name whether a folder takes part in the course.
pub struct NameFilter {
    listed_groups: Option<Vec<String>>,
    ignored: Vec<glob::Pattern>,
}

impl NameFilter {
    /// The filter that `settings` describe. It fails at a pattern that is not valid.
    pub fn new(settings: &Settings) -> Result<Self, SpannedError> {
        let ignored = match &settings.ignore {
            Some(patterns) => parse_patterns(patterns)?,
            None => vec![glob::Pattern::new(DEFAULT_IGNORED).expect("it is a plain word")],
        };
        let listed_groups = settings
            .groups
            .as_ref()
            .map(|groups| groups.iter().map(ToString::to_string).collect());
        Ok(Self {
            listed_groups,
            ignored,
        })
    }

    /// The groups in `groups`, if the course sets it.
    pub fn listed_groups(&self) -> Option<&[String]> {
        self.listed_groups.as_deref()
    }

    /// Whether `ignore` matches this name.
    pub fn is_ignored(&self, name: &str) -> bool {
        self.ignored.iter().any(|pattern| pattern.matches(name))
    }

    /// Whether a folder with this name is graded as a student's.
    pub fn can_be_student(&self, name: &str) -> bool {
        !self.is_ignored(name) && !name.starts_with('.') && name.len() <= MAX_NAME_BYTES
    }

    /// Whether a new student or group may not take this name.
    pub fn is_reserved(&self, name: &str) -> bool {
        let is_baseline = BASELINES
            .iter()
            .any(|baseline| baseline.to_uppercase() == name);
        is_baseline || !self.can_be_student(name)
    }

    /// Whether a file with this name may lie beside the students' folders without a warning.
    pub fn is_expected_beside_students(&self, name: &str) -> bool {
        self.is_ignored(name) || name.to_lowercase().starts_with("readme")
    }

    /// Whether this entrant belongs in the tables.
    pub fn counts(&self, entrant: &Entrant) -> bool {
        let Entrant::Student { group, name } = entrant else {
            return true;
        };
        let group_counts = match &self.listed_groups {
            Some(listed) => listed.contains(group),
            None => !self.is_ignored(group),
        };
        group_counts && self.can_be_student(name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filter(settings: &str) -> NameFilter {
        NameFilter::new(&toml::from_str(settings).unwrap()).unwrap()
    }

    #[test]
    fn groups_and_ignore_decide_who_counts() {
        for (settings, group, name, counts) in [
            ("", "morning", "example_naive", true),
            ("", "morning", "include", false),
            ("", "include", "example_naive", false),
            ("", "morning", ".hidden", false),
            ("ignore = ['*_trial']", "morning", "include", true),
            ("ignore = ['*_trial']", "morning", "example_trial", false),
            ("groups = ['morning']", "evening", "example_naive", false),
            ("groups = ['include']", "include", "example_naive", true),
        ] {
            let student = Entrant::student(group, name);
            assert_eq!(filter(settings).counts(&student), counts, "{student:?}");
        }
    }

    #[test]
    fn the_names_of_the_baselines_are_reserved_only_in_capitals() {
        assert!(filter("").is_reserved("REF"));
        assert!(!filter("").is_reserved("ref"));
    }
}
