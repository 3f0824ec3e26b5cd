//! What `course.toml` says about people: their spellings and logins, deadlines and overrides.

use std::collections::HashMap;

use indexmap::IndexMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use toml::Spanned;

use super::Entrant;
use super::settings::Settings;
use crate::document::Mistake;
use crate::outcome::Verdict;
use crate::spec::plain_name;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Member {
    pub aliases: Vec<Spanned<String>>,
    pub logins: Vec<String>,
    pub withdrawn: bool,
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
    pub reason: String,
}

#[derive(Default)]
pub struct Roster {
    members: IndexMap<String, Member>,
    /// From an alias to the name.
    names: HashMap<String, String>,
    maintainers: Vec<String>,
    deadlines: HashMap<String, Timestamp>,
    /// By task, then by student.
    overrides: HashMap<String, IndexMap<String, Vec<Override>>>,
}

impl Roster {
    pub(super) fn new(settings: &Settings) -> Result<Self, Mistake> {
        let mut roster = Self { maintainers: settings.maintainers.clone(), ..Self::default() };
        for (name, member) in &settings.roster {
            roster.members.insert(plain_name(name)?.into(), member.clone());
        }
        for (name, alias) in settings.roster.iter().flat_map(|(name, it)| it.aliases.iter().map(move |a| (name, a))) {
            let spelling = plain_name(alias)?;
            if roster.members.contains_key(spelling) || roster.names.insert(spelling.into(), name.to_string()).is_some()
            {
                let mistake = Mistake::new(alias.span(), format!("`{alias}` is in the roster twice"));
                return Err(mistake.help("each spelling belongs to one student"));
            }
        }
        for (task, deadline) in &settings.deadlines {
            roster.deadlines.insert(task.to_string(), moment(deadline)?);
        }
        settings.overrides.iter().try_for_each(|written| roster.add_override(written))?;
        Ok(roster)
    }

    fn add_override(&mut self, written: &WrittenOverride) -> Result<(), Mistake> {
        let WrittenOverride { task, student, group, reason, verdict, score, deadline } = written;
        if reason.get_ref().trim().is_empty() {
            return Err(Mistake::new(reason.span(), "an override needs a reason").help("it is shown with the result"));
        }
        if verdict.is_none() && score.is_none() && deadline.is_none() {
            let mistake = Mistake::new(student.span(), "this override changes nothing");
            return Err(mistake.help("give it a `score`, a `verdict` or a `deadline`"));
        }
        if *verdict == Some(Verdict::Passed) && score.is_none() {
            let mistake = Mistake::new(student.span(), "an override to `passed` needs a `score`");
            return Err(mistake.help("it gives no Rank and no time, so it would earn nothing"));
        }
        if let Some(score) = score.as_ref().filter(|score| !(-1e9..=1e9).contains(score.get_ref())) {
            return Err(Mistake::new(score.span(), "a score is a number from -1e9 to 1e9"));
        }
        let decision = Override {
            group: group.as_ref().map(plain_name).transpose()?.map(String::from),
            verdict: *verdict,
            score: score.as_ref().map(|score| *score.get_ref()),
            deadline: deadline.as_ref().map(moment).transpose()?,
            reason: reason.get_ref().trim().into(),
        };
        let name = self.name_for(plain_name(student)?).to_owned();
        let theirs = self.overrides.entry(task.to_string()).or_default().entry(name).or_default();
        if theirs.iter().any(|other| other.group.is_none() || decision.group.is_none() || other.group == decision.group)
        {
            let mistake = Mistake::new(student.span(), format!("`{student}` has two overrides for `{task}`"));
            return Err(mistake.help("join them into one"));
        }
        theirs.push(decision);
        Ok(())
    }

    pub fn name_for<'a>(&'a self, spelling: &'a str) -> &'a str {
        self.names.get(spelling).map_or(spelling, String::as_str)
    }

    pub fn known_as(&self, mut entrant: Entrant) -> Entrant {
        if let Entrant::Student { name: spelling, .. } = &mut entrant
            && let Some(name) = self.names.get(spelling)
        {
            spelling.clone_from(name);
        }
        entrant
    }

    pub fn member(&self, name: &str) -> Option<&Member> {
        self.members.get(name)
    }

    pub fn withdrawn(&self) -> impl Iterator<Item = &str> {
        self.members.iter().filter(|(_, member)| member.withdrawn).map(|(name, _)| name.as_str())
    }

    pub fn has_withdrawn(&self, entrant: &Entrant) -> bool {
        matches!(entrant, Entrant::Student { name, .. } if self.member(name).is_some_and(|member| member.withdrawn))
    }

    /// GitHub ignores a login's case.
    pub fn is_maintainer(&self, login: &str) -> bool {
        self.maintainers.iter().any(|known| known.eq_ignore_ascii_case(login))
    }

    pub fn names_of_login(&self, login: &str) -> Vec<&str> {
        let owns = |member: &Member| member.logins.iter().any(|known| known.eq_ignore_ascii_case(login));
        self.members.iter().filter(|(_, member)| owns(member)).map(|(name, _)| name.as_str()).collect()
    }

    /// With each one's student.
    pub fn overrides(&self, task: &str) -> impl Iterator<Item = (&str, &Override)> {
        let students = self.overrides.get(task).into_iter().flatten();
        students.flat_map(|(name, theirs)| theirs.iter().map(move |decision| (name.as_str(), decision)))
    }

    pub fn override_for(&self, task: &str, entrant: &Entrant) -> Option<&Override> {
        let Entrant::Student { group, name } = entrant else { return None };
        self.overrides.get(task)?.get(name)?.iter().find(|it| it.group.as_ref().is_none_or(|named| named == group))
    }

    pub fn deadline(&self, task: &str) -> Option<Timestamp> {
        self.deadlines.get(task).copied()
    }

    /// REF and FAST have none.
    pub fn deadline_for(&self, task: &str, entrant: &Entrant) -> Option<Timestamp> {
        entrant.group()?;
        self.override_for(task, entrant).and_then(|decision| decision.deadline).or(self.deadline(task))
    }
}

/// Without an offset, it would depend on the machine that grades.
fn moment(written: &Spanned<toml::Value>) -> Result<Timestamp, Mistake> {
    let value = written.get_ref();
    value.as_str().map_or_else(|| value.to_string(), String::from).parse().map_err(|_| {
        Mistake::new(written.span(), "a deadline is a date with a time and an offset")
            .help("write it as in 2027-03-01T23:59:59+01:00, or with Z for UTC")
    })
}
