//! Finds the group of each student whom `course.toml` names, since it need not say.

use std::collections::BTreeSet;

use super::definition::{Course, GroupsByName};
use super::entrant::Entrant;
use super::groups::DEFAULT_GROUP;
use super::roster::Override;
use crate::error::Result;
use crate::spec::Task;

/// The group of a listed student with neither a folder nor a `group`, if the course has several.
const UNASSIGNED_GROUP: &str = "unassigned";

/// A student whom the roster lists.
pub struct ListedStudent {
    /// The student, in their group or else in the course's fallback group.
    pub entrant: Entrant,
    /// Whether the roster or one of the student's folders gave the group.
    pub is_group_known: bool,
}

impl Course {
    /// Every student whom the roster lists, including those who have withdrawn.
    pub fn listed_students(&self) -> Result<Vec<ListedStudent>> {
        let groups_by_name = self.groups_by_name()?;
        // Finding the fallback group reads the disk, so it is done at most once.
        let mut fallback_group: Option<String> = None;

        let mut listed = Vec::new();
        for (name, member) in self.roster.members() {
            if !self.names.can_be_student(name) {
                continue;
            }
            let group_of_folder = groups_by_name.get(name).and_then(BTreeSet::first);
            let known_group = member.group().or(group_of_folder.map(String::as_str));
            let entrant = match (known_group, &fallback_group) {
                (Some(group), _) => Entrant::student(group, name),
                (None, Some(group)) => Entrant::student(group, name),
                (None, None) => {
                    let group = fallback_group.insert(self.fallback_group()?);
                    Entrant::student(group.as_str(), name)
                }
            };

            let is_group_known = known_group.is_some();
            if !is_group_known || self.counts(&entrant) {
                listed.push(ListedStudent {
                    entrant,
                    is_group_known,
                });
            }
        }
        Ok(listed)
    }

    /// The students to whom an override gives a score or a verdict in `task`. They may have handed
    /// nothing in. An extension of the deadline gives neither.
    pub fn overridden_students(&self, task: &Task) -> Result<BTreeSet<Entrant>> {
        let groups_by_name = self.groups_by_name()?;
        let mut students = BTreeSet::new();
        for (name, decision) in self.roster.overrides(&task.name) {
            if decision.score.is_none() && decision.verdict.is_none() {
                continue;
            }
            let mut groups = self.listed_groups_of(name, decision)?;
            if let Some(with_folders) = groups_by_name.get(name) {
                groups.extend(with_folders.iter().cloned());
            }
            for group in groups {
                if decision.applies_in(&group) {
                    students.insert(Entrant::student(group, name));
                }
            }
        }
        Ok(students)
    }

    /// The groups of the listed students called `name`. Where nothing else gives a student's group,
    /// that of their override does.
    fn listed_groups_of(&self, name: &str, decision: &Override) -> Result<Vec<String>> {
        let mut groups = Vec::new();
        for listed in self.listed_students()? {
            if listed.entrant.name() != name {
                continue;
            }
            match &decision.group {
                Some(named) if !listed.is_group_known => groups.push(named.clone()),
                _ => groups.extend(listed.entrant.group().map(String::from)),
            }
        }
        Ok(groups)
    }

    fn fallback_group(&self) -> Result<String> {
        Ok(match self.groups_in_use()?.as_slice() {
            [] => DEFAULT_GROUP.into(),
            [only] => only.clone(),
            _ => UNASSIGNED_GROUP.into(),
        })
    }

    /// Fails if `course.toml` does not say which of two namesakes it means.
    fn groups_by_name(&self) -> Result<&GroupsByName> {
        let read = self
            .groups_by_name
            .get_or_init(|| self.read_groups_by_name());
        read.as_ref().map_err(Clone::clone)
    }

    fn read_groups_by_name(&self) -> Result<GroupsByName> {
        let mut groups = GroupsByName::new();
        if !self.roster.names_anyone() {
            return Ok(groups);
        }

        let mut students = BTreeSet::new();
        for task in self.task_folders() {
            students.extend(self.student_folders_in(&task.folder)?.into_keys());
        }
        self.roster.require_groups(students.iter())?;

        for student in students {
            if let Entrant::Student { group, name } = student {
                groups.entry(name).or_default().insert(group);
            }
        }
        Ok(groups)
    }
}
