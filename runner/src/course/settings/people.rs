//! The `[roster]` and `[[overrides]]` tables of `course.toml`, as they are written.

use std::fmt;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use toml::Spanned;

use crate::verdict::Verdict;

/// What the roster says of one student.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, expecting = "struct Member")]
pub struct RosterMember {
    /// The student's group. Without one, the entry holds for this name in any group.
    #[serde(skip_serializing)]
    pub group: Option<Spanned<String>>,
    /// Other names of the student's folders: `name`, or `group/name` for one in another group.
    pub aliases: Vec<Spanned<String>>,
    /// The logins whose pull requests may change the student's folders.
    pub logins: Vec<String>,
    /// The public keys with which the student may use the course's server.
    #[serde(skip_serializing)]
    pub keys: Vec<Spanned<String>>,
    /// Whether the student has left the course, and so the tables.
    pub withdrawn: bool,
    /// The URL or the path of the student's own repository, in which `{task}` stands for a task.
    pub repository: Option<String>,
    /// The student's email address on the learning platform.
    pub email: Option<String>,
    /// The student's number in the column `ID` of Canvas's gradebook.
    pub canvas_id: Option<WrittenId>,
    /// The number that the student has at their institution.
    pub student_id: Option<WrittenId>,
}

/// An id, which may be written with or without quotes.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(untagged, expecting = "expected an id: a whole number, or text")]
pub enum WrittenId {
    Number(u64),
    Text(String),
}

impl fmt::Display for WrittenId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Number(number) => write!(f, "{number}"),
            Self::Text(text) => f.write_str(text.trim()),
        }
    }
}

/// Something by which a learning platform knows one student in every assignment.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum PlatformId {
    /// Canvas's user id.
    Canvas(String),
    /// An email address, in lower case.
    Email(String),
    /// The number that the student has at their institution.
    Institution(String),
}

impl PlatformId {
    /// The id that an email address is, in whatever letter case it is written.
    pub fn email(address: &str) -> Self {
        Self::Email(address.trim().to_lowercase())
    }

    /// The key under which the roster states an id of this kind.
    pub fn key(&self) -> &'static str {
        match self {
            Self::Canvas(_) => "canvas_id",
            Self::Email(_) => "email",
            Self::Institution(_) => "student_id",
        }
    }
}

impl RosterMember {
    /// The student's group, if the roster gives one.
    pub fn group(&self) -> Option<&str> {
        self.group.as_ref().map(|group| group.get_ref().as_str())
    }

    /// Whether this entry holds for a student of its name in `group`.
    pub fn applies_in(&self, group: &str) -> bool {
        self.group().is_none_or(|named| named == group)
    }

    /// The ids that the entry states. An empty one is not stated.
    pub fn ids(&self) -> Vec<PlatformId> {
        let stated = |id: Option<String>| id.filter(|id| !id.is_empty());
        let canvas = stated(self.canvas_id.as_ref().map(WrittenId::to_string));
        let number = stated(self.student_id.as_ref().map(WrittenId::to_string));

        let mut ids = Vec::new();
        ids.extend(canvas.map(PlatformId::Canvas));
        ids.extend(stated(self.email.clone()).as_deref().map(PlatformId::email));
        ids.extend(number.map(PlatformId::Institution));
        ids
    }

    /// Whether `login` is one of the student's. GitHub ignores the letter case of a login.
    pub fn has_login(&self, login: &str) -> bool {
        self.logins
            .iter()
            .any(|known| known.eq_ignore_ascii_case(login))
    }
}

/// The students who bear one name. They are written as a table, or as a list of tables.
#[derive(Debug)]
pub struct Namesakes(pub Vec<RosterMember>);

impl<'de> Deserialize<'de> for Namesakes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NamesakesVisitor)
    }
}

/// Accepts both forms of [`Namesakes`]. Serde's `untagged` would too, but it loses the spans.
struct NamesakesVisitor;

impl<'de> Visitor<'de> for NamesakesVisitor {
    type Value = Namesakes;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a table, or a list of tables")
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Namesakes, A::Error> {
        let member = RosterMember::deserialize(MapAccessDeserializer::new(table))?;
        Ok(Namesakes(vec![member]))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Namesakes, A::Error> {
        let members = Vec::deserialize(SeqAccessDeserializer::new(list))?;
        Ok(Namesakes(members))
    }
}

/// One of the `[[overrides]]`, before it is checked.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WrittenOverride {
    /// The task's name.
    pub task: Spanned<String>,
    /// The student's name, or an alias.
    pub student: Spanned<String>,
    /// The student's group, which is needed only if the name is in several.
    pub group: Option<Spanned<String>>,
    /// Why the instructor decided so.
    pub reason: Spanned<String>,
    /// The verdict that replaces the measured one.
    pub verdict: Option<Verdict>,
    /// The score that replaces the computed one.
    pub score: Option<Spanned<f64>>,
    /// The deadline that replaces the task's.
    pub deadline: Option<Spanned<toml::Value>>,
}
