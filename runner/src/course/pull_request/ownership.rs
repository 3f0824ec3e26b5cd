//! The rules on whose folders a pull request may change, and in which groups.

use std::collections::BTreeMap;

use super::paths::ChangedSubmission;
use crate::course::class_list::ClassList;
use crate::course::entrant::Entrant;
use crate::course::roster::Roster;
use crate::outcome::Finding;
use crate::outcome::faults::pull_request::{PullRequestFault, StudentInGroup};

/// What is known of the author and the class, before the pull request is merged.
pub struct OwnershipRules<'a> {
    /// The login that opened the pull request, if it is known.
    pub author: Option<&'a str>,
    /// The base's roster.
    pub roster: &'a Roster,
    /// The students who have a folder at the base.
    pub class: &'a ClassList,
    /// The groups at the base.
    pub groups: &'a [String],
}

impl OwnershipRules<'_> {
    /// What is wrong with changing these submissions. Each student is looked at once.
    pub fn check(&self, submissions: &[ChangedSubmission]) -> Vec<Finding> {
        let mut first_by_student = BTreeMap::new();
        for submission in submissions {
            let student = &submission.entrant;
            first_by_student.entry(student).or_insert(submission);
        }
        let Some(&first_student) = first_by_student.keys().next() else {
            return Vec::new();
        };

        let mut findings = Vec::new();
        for (student, submission) in first_by_student {
            if let Some(fault) = self.wrong_author(student, first_student) {
                findings.push(submission.finding(fault));
            }
            if let Some(fault) = self.name_in_other_group(student) {
                // Without logins, nothing shows that it is not a namesake's folder.
                if self.has_logins(student) {
                    findings.push(submission.finding(fault));
                } else {
                    findings.push(submission.finding(fault).warning());
                }
            }
            if let Some(fault) = self.unknown_group(student) {
                findings.push(submission.finding(fault));
            }
        }
        findings
    }

    /// Where the roster has logins for the student or for the author, they must match. An author
    /// whom it does not know may change the folders of one student: `first_student`.
    fn wrong_author(&self, student: &Entrant, first_student: &Entrant) -> Option<PullRequestFault> {
        let is_author_listed = self
            .author
            .is_some_and(|login| self.roster.knows_login(login));

        if let Some(login) = self.author
            && (is_author_listed || self.has_logins(student))
            && !self.has_login(student, login)
        {
            return Some(PullRequestFault::NotOwner {
                student: student.name(),
                login: login.into(),
            });
        }
        if !is_author_listed && student != first_student {
            return Some(PullRequestFault::TwoStudents {
                first: in_group(first_student),
                second: in_group(student),
            });
        }
        None
    }

    /// A name that is new to its group, and known in another, is probably in the wrong one.
    fn name_in_other_group(&self, student: &Entrant) -> Option<PullRequestFault> {
        let member = self.roster.member(student);
        let is_listed_in_group = member.is_some_and(|member| member.group().is_some());
        if is_listed_in_group || self.class.contains_key(student) {
            return None;
        }
        let name = student.name();
        let namesake = self.class.keys().find(|other| other.name() == name)?;
        Some(PullRequestFault::NameInOtherGroup(in_group(namesake)))
    }

    /// Ranks count within a group, so a group of one's own would be worth full marks.
    fn unknown_group(&self, student: &Entrant) -> Option<PullRequestFault> {
        let group = student.group()?;
        if self.groups.is_empty() || self.groups.iter().any(|known| known == group) {
            return None;
        }
        Some(PullRequestFault::UnknownGroup {
            group: group.into(),
            known: self.groups.to_vec(),
        })
    }

    fn has_logins(&self, student: &Entrant) -> bool {
        let member = self.roster.member(student);
        member.is_some_and(|member| !member.logins.is_empty())
    }

    fn has_login(&self, student: &Entrant, login: &str) -> bool {
        let member = self.roster.member(student);
        member.is_some_and(|member| member.has_login(login))
    }
}

fn in_group(student: &Entrant) -> StudentInGroup {
    StudentInGroup {
        group: student.group().unwrap_or_default().into(),
        name: student.name(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn logins_decide_whose_folders_an_author_may_change() {
        let settings = "roster.claimed.logins = ['Owner']\nroster.second.logins = ['owner']";
        let roster = Roster::new(&toml::from_str(settings).unwrap()).unwrap();
        for (author, student, first_student, expected) in [
            (Some("owner"), "claimed", "claimed", "allowed"),
            (Some("owner"), "second", "claimed", "allowed"),
            (Some("owner"), "free", "free", "not the owner"),
            (Some("stranger"), "claimed", "claimed", "not the owner"),
            (Some("stranger"), "free", "free", "allowed"),
            (Some("stranger"), "free", "another", "two students"),
            (None, "claimed", "claimed", "allowed"),
            (None, "second", "claimed", "two students"),
        ] {
            let rules = OwnershipRules {
                author,
                roster: &roster,
                class: &ClassList::new(),
                groups: &[],
            };
            let entrant = Entrant::student("morning", student);
            let found = match rules.wrong_author(&entrant, &entrant.named(first_student)) {
                None => "allowed",
                Some(PullRequestFault::NotOwner { .. }) => "not the owner",
                Some(PullRequestFault::TwoStudents { .. }) => "two students",
                Some(other) => panic!("{other:?}"),
            };
            assert_eq!(found, expected, "{author:?} changes {student}");
        }
    }
}
