//! The [`Roster`] type, and the questions that it answers about a student.

use std::collections::{BTreeSet, HashMap};

use indexmap::IndexMap;
use jiff::Timestamp;
use jiff::tz::Offset;

use super::overrides::Override;
use super::public_key::PublicKey;
use crate::course::entrant::Entrant;
use crate::course::settings::RosterMember;
use crate::course::spellings::near_duplicates;

/// What `course.toml` says about people. Most students need no entry in it.
#[derive(Default)]
pub struct Roster {
    /// When this class began, in a repository that has had others.
    pub begins: Option<Timestamp>,
    /// The students who bear each name, of whom each group has at most one.
    pub(super) members: IndexMap<String, Vec<RosterMember>>,
    /// The student's name for each alias that names no group.
    pub(super) aliases: HashMap<String, String>,
    /// The student for each alias of the form `group/name`.
    pub(super) aliases_with_group: HashMap<Entrant, Entrant>,
    pub(super) maintainers: Vec<String>,
    /// Each deadline, by its task's name.
    pub(super) deadlines: HashMap<String, Timestamp>,
    /// The offset from UTC in which each deadline is written, by its task's name.
    pub(super) deadline_offsets: HashMap<String, Offset>,
    /// The overrides by their task's name, and then by their student's.
    pub(super) overrides: HashMap<String, IndexMap<String, Vec<Override>>>,
    /// Each key of each student who has not withdrawn.
    pub(super) key_holders: Vec<KeyHolder>,
}

/// A key with which a student may use the course's server.
#[derive(Clone, Debug)]
pub struct KeyHolder {
    pub key: PublicKey,
    pub student: String,
    /// The student's group, if the roster gives one.
    pub group: Option<String>,
}

impl Roster {
    /// The name of the student who has `spelling` as an alias, or else `spelling` itself.
    pub fn name_for<'a>(&'a self, spelling: &'a str) -> &'a str {
        self.aliases.get(spelling).map_or(spelling, String::as_str)
    }

    /// The student whom a folder belongs to, given the group and the name that it is spelt with.
    ///
    /// An alias holds in its student's group, or in any group if the roster gives them none.
    pub fn known_as(&self, as_spelt: Entrant) -> Entrant {
        if let Some(student) = self.aliases_with_group.get(&as_spelt) {
            return student.clone();
        }
        if let Entrant::Student { name: spelling, .. } = &as_spelt
            && let Some(name) = self.aliases.get(spelling)
        {
            let student = as_spelt.named(name);
            if self.spellings(&student).contains(&as_spelt) {
                return student;
            }
        }
        as_spelt
    }

    /// The student under their own name, and then under each of their aliases.
    pub fn spellings(&self, student: &Entrant) -> Vec<Entrant> {
        let mut spellings = vec![student.clone()];
        let Some(member) = self.member(student) else {
            return spellings;
        };
        for alias in &member.aliases {
            spellings.push(match alias.get_ref().split_once('/') {
                Some((group, name)) => Entrant::student(group, name),
                None => student.named(alias.get_ref()),
            });
        }
        spellings
    }

    /// The pairs of `names` that may be one student's. Two names that the roster both lists are
    /// known to be two people's.
    pub fn possible_aliases<'a>(&self, names: &'a BTreeSet<String>) -> Vec<[&'a str; 2]> {
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        let mut pairs = near_duplicates(&names);
        pairs.retain(|pair| !pair.iter().all(|name| self.lists(name)));
        pairs
    }

    /// The roster's entry for this student, if it has one.
    pub fn member(&self, entrant: &Entrant) -> Option<&RosterMember> {
        let Entrant::Student { group, name } = entrant else {
            return None;
        };
        let namesakes = self.members.get(name)?;
        namesakes.iter().find(|member| member.applies_in(group))
    }

    /// Every entry with its student's name, in the order written.
    pub fn members(&self) -> impl Iterator<Item = (&str, &RosterMember)> {
        self.members.iter().flat_map(with_name)
    }

    /// Each key that may use the course's server, in the order written.
    pub fn key_holders(&self) -> impl Iterator<Item = &KeyHolder> {
        self.key_holders.iter()
    }

    /// Whether the roster has an entry with this name, in any group.
    pub fn lists(&self, name: &str) -> bool {
        self.members.contains_key(name)
    }

    /// Whether there is any entry or any override.
    pub fn names_anyone(&self) -> bool {
        !self.members.is_empty() || !self.overrides.is_empty()
    }

    /// The names of the students who have withdrawn.
    pub fn withdrawn(&self) -> impl Iterator<Item = &str> {
        self.members()
            .filter(|(_, member)| member.withdrawn)
            .map(|(name, _)| name)
    }

    /// Whether this student has left the course.
    pub fn has_withdrawn(&self, entrant: &Entrant) -> bool {
        self.member(entrant).is_some_and(|member| member.withdrawn)
    }

    /// Whether `login` is among the `maintainers`. GitHub ignores the letter case of a login.
    pub fn is_maintainer(&self, login: &str) -> bool {
        self.maintainers
            .iter()
            .any(|known| known.eq_ignore_ascii_case(login))
    }

    /// Whether `login` is any student's.
    pub fn knows_login(&self, login: &str) -> bool {
        self.members().any(|(_, member)| member.has_login(login))
    }

    /// Every override for `task`, with its student's name.
    pub fn overrides(&self, task: &str) -> impl Iterator<Item = (&str, &Override)> {
        let by_student = self.overrides.get(task).into_iter().flatten();
        by_student.flat_map(with_name)
    }

    /// The override for this student in `task`, if there is one.
    pub fn override_for(&self, task: &str, entrant: &Entrant) -> Option<&Override> {
        let Entrant::Student { group, name } = entrant else {
            return None;
        };
        let decisions = self.overrides.get(task)?.get(name)?;
        decisions.iter().find(|decision| decision.applies_in(group))
    }

    /// The deadline of `task` for students who have no extension.
    pub fn deadline(&self, task: &str) -> Option<Timestamp> {
        self.deadlines.get(task).copied()
    }

    /// How far the course's clocks are ahead of UTC, as the deadline of `task` shows. A platform's
    /// times that name no zone are read in this offset.
    pub fn clock_offset(&self, task: &str) -> Offset {
        let written = self.deadline_offsets.get(task);
        written.copied().unwrap_or(Offset::UTC)
    }

    /// The deadline of `task` for this entrant. The instructor's implementations have none.
    pub fn deadline_for(&self, task: &str, entrant: &Entrant) -> Option<Timestamp> {
        if let Entrant::Kernel(_) = entrant {
            return None;
        }
        let extension = self
            .override_for(task, entrant)
            .and_then(|decision| decision.deadline);
        extension.or(self.deadline(task))
    }
}

/// Each of the items that are filed under one name, with that name.
fn with_name<'a, T>(
    (name, items): (&'a String, &'a Vec<T>),
) -> impl Iterator<Item = (&'a str, &'a T)> {
    items.iter().map(|item| (name.as_str(), item))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn roster(text: &str) -> Roster {
        Roster::new(&toml::from_str(text).unwrap()).unwrap()
    }

    fn student(path: &str) -> Entrant {
        let (group, name) = path.split_once('/').unwrap();
        Entrant::student(group, name)
    }

    #[test]
    fn an_alias_holds_only_where_its_student_is() {
        let roster = roster(
            "roster.example_naive.aliases = ['naive']
             roster.example_tiled = { group = 'evening', aliases = ['tiled', 'morning/old'] }",
        );
        for (as_spelt, known_as) in [
            ("morning/naive", "morning/example_naive"),
            ("evening/naive", "evening/example_naive"),
            ("evening/tiled", "evening/example_tiled"),
            ("morning/tiled", "morning/tiled"),
            ("morning/old", "evening/example_tiled"),
            ("evening/old", "evening/old"),
        ] {
            assert_eq!(roster.known_as(student(as_spelt)), student(known_as));
        }
    }

    #[test]
    fn an_extension_replaces_the_deadline_of_one_student() {
        let roster = roster(
            "deadlines.gelu = 2027-03-01T00:00:00Z
             [[overrides]]
             task = 'gelu'
             student = 'example_naive'
             group = 'morning'
             deadline = 2027-03-08T00:00:00Z
             reason = 'ill'",
        );
        for (entrant, deadline) in [
            (student("morning/example_naive"), Some("2027-03-08")),
            (student("evening/example_naive"), Some("2027-03-01")),
            (Entrant::Kernel("ref".into()), None),
        ] {
            let deadline = deadline.map(|day| format!("{day}T00:00:00Z").parse().unwrap());
            assert_eq!(roster.deadline_for("gelu", &entrant), deadline);
        }
    }
}
