//! What `course.toml` says about people: their spellings and logins, deadlines and overrides.

use std::collections::HashMap;
use std::fmt;

use indexmap::IndexMap;
use jiff::Timestamp;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use toml::Spanned;

use super::Entrant;
use super::settings::Settings;
use crate::document::Mistake;
use crate::error::{Error, Result};
use crate::outcome::Verdict;
use crate::spec::{is_plain_name, plain_name};

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Member {
    #[serde(skip_serializing)]
    group: Option<Spanned<String>>,
    pub aliases: Vec<Spanned<String>>,
    pub logins: Vec<String>,
    pub withdrawn: bool,
}

impl Member {
    pub fn group(&self) -> Option<&str> {
        self.group.as_ref().map(|group| group.get_ref().as_str())
    }

    pub fn has_login(&self, login: &str) -> bool {
        self.logins
            .iter()
            .any(|known| known.eq_ignore_ascii_case(login))
    }

    fn is_in(&self, group: &str) -> bool {
        self.group().is_none_or(|named| named == group)
    }
}

/// Those who bear one name: a table, or a list with one for each group.
#[derive(Debug)]
pub struct Namesakes(Vec<Member>);

/// `Spanned` does not survive serde's `untagged`.
struct NamesakesVisitor;

impl<'de> Visitor<'de> for NamesakesVisitor {
    type Value = Vec<Member>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a table, or a list of tables")
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Self::Value, A::Error> {
        Ok(vec![Member::deserialize(MapAccessDeserializer::new(
            table,
        ))?])
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(list))
    }
}

impl<'de> Deserialize<'de> for Namesakes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NamesakesVisitor).map(Self)
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WrittenOverride {
    pub task: Spanned<String>,
    student: Spanned<String>,
    group: Option<Spanned<String>>,
    reason: Spanned<String>,
    verdict: Option<Verdict>,
    score: Option<Spanned<f64>>,
    deadline: Option<Spanned<toml::Value>>,
}

/// The instructor's decision on one student's task.
#[derive(Clone, Debug, Serialize)]
pub struct Override {
    #[serde(skip)]
    pub group: Option<String>,
    pub verdict: Option<Verdict>,
    pub score: Option<f64>,
    pub deadline: Option<Timestamp>,
    /// It may be personal, so only `history` shows it.
    #[serde(skip)]
    pub reason: String,
}

#[derive(Default)]
pub struct Roster {
    members: IndexMap<String, Vec<Member>>,
    /// From an alias, as it is written, to the name.
    names: HashMap<String, String>,
    /// Each alias that names a group, and the student.
    moved: HashMap<Entrant, Entrant>,
    maintainers: Vec<String>,
    /// When this class began, in a repository that has had others.
    pub begins: Option<Timestamp>,
    deadlines: HashMap<String, Timestamp>,
    /// By task, then by student.
    overrides: HashMap<String, IndexMap<String, Vec<Override>>>,
}

impl Roster {
    pub(super) fn new(settings: &Settings) -> Result<Self, Mistake> {
        let mut roster = Self {
            maintainers: settings.maintainers.clone(),
            ..Self::default()
        };
        roster.begins = settings.begins.as_ref().map(moment).transpose()?;
        for (name, Namesakes(members)) in &settings.roster {
            for (at, member) in members.iter().enumerate() {
                let group = member.group.as_ref().map(plain_name).transpose()?;
                if members[..at]
                    .iter()
                    .any(|other| group.is_none_or(|group| other.is_in(group)))
                {
                    let mistake =
                        Mistake::new(name.span(), format!("`{name}` is in the roster twice"));
                    return Err(mistake.help("give each of them a `group` of their own"));
                }
            }
            roster
                .members
                .insert(plain_name(name)?.into(), members.clone());
        }
        let members = settings
            .roster
            .iter()
            .flat_map(|(name, all)| all.0.iter().map(move |member| (name, member)));
        for (name, member) in members {
            member
                .aliases
                .iter()
                .try_for_each(|alias| roster.add_alias(alias, name.get_ref(), member))?;
        }
        for (task, deadline) in &settings.deadlines {
            roster.deadlines.insert(task.to_string(), moment(deadline)?);
        }
        settings
            .overrides
            .iter()
            .try_for_each(|written| roster.add_override(written))?;
        Ok(roster)
    }

    fn add_alias(
        &mut self,
        alias: &Spanned<String>,
        name: &str,
        member: &Member,
    ) -> Result<(), Mistake> {
        let is_taken = match alias.get_ref().split_once('/') {
            Some((former, spelling)) if is_plain_name(former) && is_plain_name(spelling) => {
                let Some(group) = member.group() else {
                    let mistake = Mistake::new(
                        alias.span(),
                        "this alias names a group, and its student has none",
                    );
                    return Err(mistake.help("give them the `group` that they are in now"));
                };
                let student = |group: &str, name: &str| Entrant::Student {
                    group: group.into(),
                    name: name.into(),
                };
                self.moved
                    .insert(student(former, spelling), student(group, name))
                    .is_some()
            }
            _ => {
                let spelling = plain_name(alias)?;
                self.members.contains_key(spelling)
                    || self.names.insert(spelling.into(), name.into()).is_some()
            }
        };
        if is_taken {
            let mistake = Mistake::new(alias.span(), format!("`{alias}` is in the roster twice"));
            return Err(mistake.help("each spelling belongs to one student"));
        }
        Ok(())
    }

    fn add_override(&mut self, written: &WrittenOverride) -> Result<(), Mistake> {
        let WrittenOverride {
            task,
            student,
            group,
            reason,
            verdict,
            score,
            deadline,
        } = written;
        if reason.get_ref().trim().is_empty() {
            return Err(Mistake::new(reason.span(), "an override needs a reason")
                .help("`runner history` shows it"));
        }
        if verdict.is_none() && score.is_none() && deadline.is_none() {
            let mistake = Mistake::new(student.span(), "this override changes nothing");
            return Err(mistake.help("give it a `score`, a `verdict` or a `deadline`"));
        }
        if *verdict == Some(Verdict::Passed) && score.is_none() {
            let mistake = Mistake::new(student.span(), "an override to `passed` needs a `score`");
            return Err(mistake.help("it gives no Rank and no time, so it would earn nothing"));
        }
        if let Some(score) = score
            .as_ref()
            .filter(|score| !(-1e9..=1e9).contains(score.get_ref()))
        {
            return Err(Mistake::new(
                score.span(),
                "a score is a number from -1e9 to 1e9",
            ));
        }
        let decision = Override {
            group: group
                .as_ref()
                .map(plain_name)
                .transpose()?
                .map(String::from),
            verdict: *verdict,
            score: score.as_ref().map(|score| *score.get_ref()),
            deadline: deadline.as_ref().map(moment).transpose()?,
            reason: reason.get_ref().trim().into(),
        };
        let name = self.name_for(plain_name(student)?).to_owned();
        let theirs = self
            .overrides
            .entry(task.to_string())
            .or_default()
            .entry(name)
            .or_default();
        if theirs.iter().any(|other| {
            other.group.is_none() || decision.group.is_none() || other.group == decision.group
        }) {
            let mistake = Mistake::new(
                student.span(),
                format!("`{student}` has two overrides for `{task}`"),
            );
            return Err(mistake.help("join them into one"));
        }
        theirs.push(decision);
        Ok(())
    }

    pub fn name_for<'a>(&'a self, spelling: &'a str) -> &'a str {
        self.names.get(spelling).map_or(spelling, String::as_str)
    }

    /// An alias holds in its student's group, or in any if they have none.
    pub fn known_as(&self, entrant: Entrant) -> Entrant {
        if let Some(student) = self.moved.get(&entrant) {
            return student.clone();
        }
        let Entrant::Student { name: spelling, .. } = &entrant else {
            return entrant;
        };
        let Some(student) = self.names.get(spelling).map(|name| entrant.named(name)) else {
            return entrant;
        };
        if self.spellings(&student).contains(&entrant) {
            student
        } else {
            entrant
        }
    }

    /// The name, and then its aliases.
    pub fn spellings(&self, student: &Entrant) -> Vec<Entrant> {
        let spelt = |alias: &Spanned<String>| match alias.get_ref().split_once('/') {
            Some((group, name)) => Entrant::Student {
                group: group.into(),
                name: name.into(),
            },
            None => student.named(alias.get_ref()),
        };
        let aliases = self
            .member(student)
            .into_iter()
            .flat_map(|member| &member.aliases);
        [student.clone()]
            .into_iter()
            .chain(aliases.map(spelt))
            .collect()
    }

    pub fn member(&self, entrant: &Entrant) -> Option<&Member> {
        let Entrant::Student { group, name } = entrant else {
            return None;
        };
        self.members
            .get(name)?
            .iter()
            .find(|member| member.is_in(group))
    }

    /// With each one's name.
    pub fn members(&self) -> impl Iterator<Item = (&str, &Member)> {
        self.members
            .iter()
            .flat_map(|(name, all)| all.iter().map(move |member| (name.as_str(), member)))
    }

    pub fn lists(&self, name: &str) -> bool {
        self.members.contains_key(name)
    }

    pub fn names_anyone(&self) -> bool {
        !self.members.is_empty() || !self.overrides.is_empty()
    }

    /// Whether it lists both, as two people.
    pub fn are_namesakes(&self, one: &Entrant, other: &Entrant) -> bool {
        let listed_group = |entrant| self.member(entrant)?.group();
        listed_group(one)
            .zip(listed_group(other))
            .is_some_and(|(one, other)| one != other)
    }

    /// Fails if an entry or an override could mean either of two of `students`.
    pub fn require_groups<'e>(&self, students: impl Iterator<Item = &'e Entrant>) -> Result<()> {
        let mut groups = HashMap::new();
        for student in students {
            let Entrant::Student { group, name } = student else {
                continue;
            };
            let Some(other) = groups.insert(name, group).filter(|other| *other != group) else {
                continue;
            };
            let ambiguous = |what: String, help: String| {
                Err(Error::caller(
                    format!("`{name}` is in the groups `{other}` and `{group}`, and {what}"),
                    help,
                ))
            };
            if self
                .member(student)
                .is_some_and(|member| member.group.is_none())
            {
                let both = format!("[{{ group = \"{other}\" }}, {{ group = \"{group}\" }}]");
                let help = format!(
                    "in course.toml, give the entry a `group`, or list both: {name} = {both}"
                );
                let help = format!(
                    "{help}. One who has moved takes the alias `{other}/{name}` or `{group}/{name}`"
                );
                return ambiguous("the roster does not say which is meant".into(), help);
            }
            let has_no_group = |task: &&String| {
                self.override_for(task, student)
                    .is_some_and(|it| it.group.is_none())
            };
            if let Some(task) = self.overrides.keys().filter(has_no_group).min() {
                let what = format!("the override for `{task}` does not say which is meant");
                return ambiguous(what, "in course.toml, give the override a `group`".into());
            }
        }
        Ok(())
    }

    pub fn withdrawn(&self) -> impl Iterator<Item = &str> {
        self.members()
            .filter(|(_, member)| member.withdrawn)
            .map(|(name, _)| name)
    }

    pub fn has_withdrawn(&self, entrant: &Entrant) -> bool {
        self.member(entrant).is_some_and(|member| member.withdrawn)
    }

    /// GitHub ignores a login's case.
    pub fn is_maintainer(&self, login: &str) -> bool {
        self.maintainers
            .iter()
            .any(|known| known.eq_ignore_ascii_case(login))
    }

    pub fn knows_login(&self, login: &str) -> bool {
        self.members().any(|(_, member)| member.has_login(login))
    }

    /// With each one's student.
    pub fn overrides(&self, task: &str) -> impl Iterator<Item = (&str, &Override)> {
        let students = self.overrides.get(task).into_iter().flatten();
        students
            .flat_map(|(name, theirs)| theirs.iter().map(move |decision| (name.as_str(), decision)))
    }

    pub fn override_for(&self, task: &str, entrant: &Entrant) -> Option<&Override> {
        let Entrant::Student { group, name } = entrant else {
            return None;
        };
        self.overrides
            .get(task)?
            .get(name)?
            .iter()
            .find(|it| it.group.as_ref().is_none_or(|named| named == group))
    }

    pub fn deadline(&self, task: &str) -> Option<Timestamp> {
        self.deadlines.get(task).copied()
    }

    /// REF and FAST have none.
    pub fn deadline_for(&self, task: &str, entrant: &Entrant) -> Option<Timestamp> {
        entrant.group()?;
        self.override_for(task, entrant)
            .and_then(|decision| decision.deadline)
            .or(self.deadline(task))
    }
}

/// Without an offset, it would depend on the machine that grades.
fn moment(written: &Spanned<toml::Value>) -> Result<Timestamp, Mistake> {
    let value = written.get_ref();
    value
        .as_str()
        .map_or_else(|| value.to_string(), String::from)
        .parse()
        .map_err(|_| {
            Mistake::new(
                written.span(),
                "this needs a date with a time and an offset",
            )
            .help("write it as in 2027-03-01T23:59:59+01:00, or with Z for UTC")
        })
}
