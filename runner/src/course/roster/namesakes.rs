//! Tells apart students in different groups who have the same name.

use std::collections::HashMap;

use super::lookup::Roster;
use crate::course::entrant::Entrant;
use crate::error::{Error, Result};

impl Roster {
    /// Whether the roster lists both, in different groups, and so as two people.
    pub fn are_namesakes(&self, one: &Entrant, other: &Entrant) -> bool {
        match (self.listed_group(one), self.listed_group(other)) {
            (Some(one), Some(other)) => one != other,
            _ => false,
        }
    }

    /// Fails if an entry or an override has no `group`, and could mean either of two `students`.
    pub fn require_groups<'e>(&self, students: impl Iterator<Item = &'e Entrant>) -> Result<()> {
        let mut last_group_by_name = HashMap::new();
        for student in students {
            let Entrant::Student { group, name } = student else {
                continue;
            };
            if let Some(other_group) = last_group_by_name.insert(name, group)
                && other_group != group
            {
                self.require_unambiguous(student, other_group)?;
            }
        }
        Ok(())
    }

    fn listed_group(&self, student: &Entrant) -> Option<&str> {
        self.member(student)?.group()
    }

    /// Fails if something that holds for `student` also holds for their namesake in `other`.
    fn require_unambiguous(&self, student: &Entrant, other: &str) -> Result<()> {
        let name = student.name();
        let group = student.group().unwrap_or_default();
        let in_both = format!("`{name}` is in the groups `{other}` and `{group}`");

        if let Some(member) = self.member(student)
            && member.group().is_none()
        {
            return Err(Error::caller(
                format!("{in_both}, and the roster does not say which is meant"),
                format!(
                    "in course.toml, give the entry a `group`, or list both: \
                     {name} = [{{ group = \"{other}\" }}, {{ group = \"{group}\" }}]. \
                     One who has moved takes the alias `{other}/{name}` or `{group}/{name}`"
                ),
            ));
        }

        let lacks_group = |task: &&String| {
            self.override_for(task, student)
                .is_some_and(|decision| decision.group.is_none())
        };
        if let Some(task) = self.overrides.keys().filter(lacks_group).min() {
            return Err(Error::caller(
                format!("{in_both}, and the override for `{task}` does not say which is meant"),
                "in course.toml, give the override a `group`",
            ));
        }
        Ok(())
    }
}
