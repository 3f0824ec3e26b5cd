//! Which group each name in `course.toml` is in.

use std::collections::{BTreeMap, BTreeSet};

use super::submissions::DEFAULT_GROUP;
use super::{Course, Entrant};
use crate::error::Result;
use crate::spec::Task;

/// For a listed student who has neither a folder nor a `group`, in a course with several.
const NO_GROUP: &str = "unassigned";

/// A student whom the roster lists.
pub struct ListedStudent {
    pub entrant: Entrant,
    /// From the roster or from a folder.
    pub is_group_known: bool,
}

/// The groups in which each name has a folder.
pub(super) type Groups = BTreeMap<String, BTreeSet<String>>;

impl Course {
    /// Fails if `course.toml` does not say which of two namesakes it means.
    fn groups_by_name(&self) -> Result<&Groups> {
        let find = || {
            let mut students = BTreeSet::new();
            if self.roster.names_anyone() {
                for task in self.loadable_tasks() {
                    students.extend(self.folders_by_student(&task)?.into_keys());
                }
            }
            self.roster.require_groups(students.iter())?;
            let mut groups = Groups::new();
            for student in &students {
                groups
                    .entry(student.name())
                    .or_default()
                    .extend(student.group().map(String::from));
            }
            Ok(groups)
        };
        self.groups_by_name
            .get_or_init(find)
            .as_ref()
            .map_err(Clone::clone)
    }

    /// Those who have withdrawn are among them.
    pub fn listed_students(&self) -> Result<Vec<ListedStudent>> {
        let with_folders = self.groups_by_name()?;
        let mut usual = None;
        let mut listed = Vec::new();
        for (name, member) in self
            .roster
            .members()
            .filter(|(name, _)| self.can_be_student(name))
        {
            let known = member
                .group()
                .or_else(|| with_folders.get(name)?.first().map(String::as_str));
            let group = match (known, &usual) {
                (Some(group), _) => group.into(),
                (None, Some(group)) => String::clone(group),
                (None, None) => usual.insert(self.usual_group()?).clone(),
            };
            let entrant = Entrant::Student {
                group,
                name: name.into(),
            };
            if known.is_none() || self.counts(&entrant) {
                listed.push(ListedStudent {
                    entrant,
                    is_group_known: known.is_some(),
                });
            }
        }
        Ok(listed)
    }

    fn usual_group(&self) -> Result<String> {
        Ok(match &self.groups_in_use()?[..] {
            [] => DEFAULT_GROUP.into(),
            [only] => only.clone(),
            _ => NO_GROUP.into(),
        })
    }

    /// Those whom an override gives a score or a verdict, though they may have handed nothing in. An extension gives neither.
    pub fn overridden_students(&self, task: &Task) -> Result<BTreeSet<Entrant>> {
        let with_folders = self.groups_by_name()?;
        let mut entrants = BTreeSet::new();
        for (name, decision) in self.roster.overrides(&task.name) {
            if decision.score.is_none() && decision.verdict.is_none() {
                continue;
            }
            let mut groups = with_folders.get(name).cloned().unwrap_or_default();
            for listed in self
                .listed_students()?
                .into_iter()
                .filter(|listed| listed.entrant.name() == name)
            {
                let named = decision.group.as_deref().filter(|_| !listed.is_group_known);
                groups.extend(named.or(listed.entrant.group()).map(String::from));
            }
            groups.retain(|group| decision.group.as_ref().is_none_or(|named| named == group));
            entrants.extend(groups.into_iter().map(|group| Entrant::Student {
                group,
                name: name.into(),
            }));
        }
        Ok(entrants)
    }
}
