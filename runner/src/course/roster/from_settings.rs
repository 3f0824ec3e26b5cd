//! Builds the [`Roster`] from `course.toml`, and refuses what could mean two things.

use std::collections::HashMap;

use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;
use toml::Spanned;

use super::lookup::{KeyHolder, Roster};
use super::overrides::Override;
use super::public_key::PublicKey;
use crate::course::entrant::Entrant;
use crate::course::settings::{
    Namesakes, RosterMember, Settings, WrittenOverride, parse_timestamp,
};
use crate::document::SpannedError;
use crate::spec::{is_plain_name, plain_name};

impl Roster {
    pub(in crate::course) fn new(settings: &Settings) -> Result<Self, SpannedError> {
        let mut roster = Self {
            begins: settings.begins.as_ref().map(parse_timestamp).transpose()?,
            maintainers: settings.maintainers.clone(),
            ..Self::default()
        };

        for (name, Namesakes(members)) in &settings.roster {
            require_distinct_groups(name, members)?;
            let name = plain_name(name)?;
            roster.members.insert(name.into(), members.clone());
        }
        // The aliases come after all names, since none may be another student's name.
        for (name, Namesakes(members)) in &settings.roster {
            for member in members {
                for alias in &member.aliases {
                    roster.add_alias(alias, name.get_ref(), member)?;
                }
                roster.add_keys(name.get_ref(), member)?;
            }
        }
        require_distinct_ids(settings)?;

        for (task, written) in &settings.deadlines {
            let deadline = parse_timestamp(written)?;
            roster.deadlines.insert(task.to_string(), deadline);
            if let Some(offset) = offset_of(written.get_ref()) {
                roster.deadline_offsets.insert(task.to_string(), offset);
            }
        }
        for written in &settings.overrides {
            roster.add_override(written)?;
        }
        Ok(roster)
    }

    fn add_alias(
        &mut self,
        alias: &Spanned<String>,
        name: &str,
        member: &RosterMember,
    ) -> Result<(), SpannedError> {
        let is_taken = if let Some(as_spelt) = alias_with_group(alias.get_ref()) {
            let Some(group) = member.group() else {
                let message = "this alias names a group, and its student has none";
                return Err(SpannedError::new(alias.span(), message)
                    .help("give them the `group` that they are in now"));
            };
            let student = Entrant::student(group, name);
            self.aliases_with_group.insert(as_spelt, student).is_some()
        } else {
            let spelling = plain_name(alias)?;
            let earlier_owner = self.aliases.insert(spelling.into(), name.into());
            earlier_owner.is_some() || self.lists(spelling)
        };

        if is_taken {
            return Err(listed_twice(alias).help("each spelling belongs to one student"));
        }
        Ok(())
    }

    fn add_keys(&mut self, name: &str, member: &RosterMember) -> Result<(), SpannedError> {
        for written in &member.keys {
            let key = PublicKey::parse(written)?;
            if let Some(other) = self.key_holders.iter().find(|other| other.key == key) {
                let message = format!("`{}` has this key already", other.student);
                return Err(SpannedError::new(written.span(), message)
                    .help("each student makes their own, with `ssh-keygen`"));
            }
            if !member.withdrawn {
                self.key_holders.push(KeyHolder {
                    key,
                    student: name.into(),
                    group: member.group().map(String::from),
                });
            }
        }
        Ok(())
    }

    fn add_override(&mut self, written: &WrittenOverride) -> Result<(), SpannedError> {
        let decision = Override::new(written)?;
        let WrittenOverride { task, student, .. } = written;
        let name = self.name_for(plain_name(student)?).to_owned();

        let by_student = self.overrides.entry(task.to_string()).or_default();
        let decisions = by_student.entry(name).or_default();
        if decisions.iter().any(|other| other.overlaps(&decision)) {
            let message = format!("`{student}` has two overrides for `{task}`");
            return Err(SpannedError::new(student.span(), message).help("join them into one"));
        }
        decisions.push(decision);
        Ok(())
    }
}

/// The offset from UTC in which a valid time is written.
fn offset_of(time: &toml::Value) -> Option<Offset> {
    let text = match time {
        toml::Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    Pieces::parse(&text).ok()?.to_numeric_offset()
}

/// An id that two students had would give one of them the other's work or marks.
fn require_distinct_ids(settings: &Settings) -> Result<(), SpannedError> {
    let mut owners = HashMap::new();
    for (name, Namesakes(members)) in &settings.roster {
        for id in members.iter().flat_map(RosterMember::ids) {
            if let Some(other) = owners.insert(id.clone(), name) {
                let message = format!("`{name}` has the same `{}` as `{other}`", id.key());
                return Err(SpannedError::new(name.span(), message)
                    .help("correct it, or make one name an alias of the other"));
            }
        }
    }
    Ok(())
}

/// Students who share a name must each have a group of their own.
fn require_distinct_groups(
    name: &Spanned<String>,
    members: &[RosterMember],
) -> Result<(), SpannedError> {
    for (index, member) in members.iter().enumerate() {
        let earlier = &members[..index];
        let overlaps_earlier = match &member.group {
            Some(group) => {
                let group = plain_name(group)?;
                earlier.iter().any(|other| other.applies_in(group))
            }
            None => !earlier.is_empty(),
        };
        if overlaps_earlier {
            return Err(listed_twice(name).help("give each of them a `group` of their own"));
        }
    }
    Ok(())
}

/// The folder that an alias of the form `group/name` stands for.
fn alias_with_group(alias: &str) -> Option<Entrant> {
    let (group, name) = alias.split_once('/')?;
    if is_plain_name(group) && is_plain_name(name) {
        Some(Entrant::student(group, name))
    } else {
        None
    }
}

fn listed_twice(name: &Spanned<String>) -> SpannedError {
    SpannedError::new(name.span(), format!("`{name}` is in the roster twice"))
}
