//! Finds which of the course's students an account or a row of a gradebook is.
//!
//! An id decides wherever there is one. A name decides only if no id speaks against it, and nobody
//! else on either side bears it.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::mem::discriminant;

use super::names;
use crate::course::{Course, Entrant, PlatformId};
use crate::error::Result;
use crate::ledger::{Account, Platform, Receipts};

/// What a platform says of one person.
#[derive(Clone)]
pub struct Person {
    /// The platform that says it.
    pub platform: Platform,
    /// The [`Account::id`] that they have there, if it is given.
    pub account: Option<String>,
    /// Their ids. The first is one that they cannot choose themselves.
    pub ids: Vec<PlatformId>,
    /// The names under which they may be known, with their full name first.
    pub names: Vec<String>,
}

impl Person {
    /// The person who has `account` on `platform`.
    pub fn of(platform: Platform, account: &Account) -> Self {
        let mut ids = Vec::new();
        if platform == Platform::Canvas {
            ids.push(PlatformId::Canvas(account.id.clone()));
        }
        ids.extend(account.email.as_deref().map(PlatformId::email));
        ids.extend(account.student_id.clone().map(PlatformId::Institution));
        Self {
            platform,
            account: Some(account.id.clone()),
            ids,
            names: vec![account.name.clone()],
        }
    }

    /// The person's name and id, for a message.
    pub fn label(&self) -> String {
        let name = self.names.first().cloned().unwrap_or_default();
        match (&self.account, self.ids.first()) {
            (Some(id), _) | (_, Some(PlatformId::Email(id) | PlatformId::Institution(id))) => {
                format!("{name} ({id})")
            }
            _ => name,
        }
    }

    fn is_called(&self, name: &str) -> bool {
        let name = names::folded(name);
        self.names.iter().any(|own| names::folded(own) == name)
    }
}

/// Who a person turns out to be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Identified {
    /// This student has one of their ids.
    ById(Entrant),
    /// Only this student can be meant by their name.
    ByName(Entrant),
    /// They could be any of these students, or another person could be.
    Ambiguous(Vec<Entrant>),
    /// The course has not met them.
    Unknown,
}

/// An account under which something was collected.
pub struct KnownAccount {
    /// The name of the task that it was collected for.
    pub task: String,
    /// The folder that it was collected into.
    pub folder: Entrant,
    /// The student whom the roster makes of that folder.
    pub student: Entrant,
    /// The id that the platform gave.
    pub id: String,
    /// The name that the platform gave.
    pub name: String,
}

/// All that is known of one student.
#[derive(Default)]
struct KnownStudent {
    ids: Vec<PlatformId>,
    /// The platforms that each task was collected from, by the task's name.
    platforms: HashSet<(String, Platform)>,
    /// Their names in Moodle's downloads.
    moodle_names: BTreeSet<String>,
}

/// The course's students, by their ids and their names.
#[derive(Default)]
pub struct Students {
    known: BTreeMap<Entrant, KnownStudent>,
    /// The owners of each id. Those whom the roster names come first.
    by_id: HashMap<PlatformId, Vec<Entrant>>,
    /// The bearers of each of [`names::forms`].
    by_name: HashMap<String, BTreeSet<Entrant>>,
    accounts: HashMap<(Platform, String), Vec<KnownAccount>>,
    /// The listed students whose group nothing shows.
    without_group: HashSet<Entrant>,
}

impl Students {
    /// Everyone who has a folder, a receipt or a line in the roster of `course`, and the `others`.
    pub fn read(course: &Course, others: impl IntoIterator<Item = Entrant>) -> Result<Self> {
        let tasks = course.task_list().sound;
        let mut receipts = Vec::new();
        let mut class: BTreeSet<Entrant> = course.class_list(&tasks)?.into_keys().collect();
        class.extend(others);
        for task in &tasks {
            let of_task = Receipts::read(course, &task.name)?;
            let folders = of_task.iter().map(|(folder, _)| folder.clone());
            class.extend(folders.map(|folder| course.roster.known_as(folder)));
            receipts.push((&task.name, of_task));
        }

        let mut students = Self::default();
        let names_in_class: HashSet<String> = class.iter().map(Entrant::name).collect();
        for listed in course.listed_students()? {
            if listed.is_group_known {
                class.insert(listed.entrant);
            } else if !names_in_class.contains(&listed.entrant.name()) {
                students.without_group.insert(listed.entrant.clone());
                class.insert(listed.entrant);
            }
        }
        for student in &class {
            let spellings = course.roster.spellings(student);
            let names: Vec<_> = spellings.iter().map(Entrant::name).collect();
            let ids = course.roster.member(student).map(|member| member.ids());
            students.learn(student, &names, ids.unwrap_or_default());
        }
        for (task, of_task) in &receipts {
            for (folder, receipt) in of_task.iter() {
                let account = KnownAccount {
                    task: (*task).clone(),
                    folder: folder.clone(),
                    student: course.roster.known_as(folder.clone()),
                    id: receipt.account.id.clone(),
                    name: receipt.account.name.clone(),
                };
                students.learn_account(account, Person::of(receipt.platform, &receipt.account));
            }
        }
        Ok(students)
    }

    fn learn(&mut self, student: &Entrant, names: &[String], ids: Vec<PlatformId>) {
        for form in names.iter().flat_map(|name| names::forms(name)) {
            self.by_name
                .entry(form)
                .or_default()
                .insert(student.clone());
        }
        let known = self.known.entry(student.clone()).or_default();
        for id in ids {
            if !known.ids.contains(&id) {
                known.ids.push(id.clone());
                self.by_id.entry(id).or_default().push(student.clone());
            }
        }
    }

    fn learn_account(&mut self, account: KnownAccount, person: Person) {
        self.learn(&account.student, &person.names, person.ids);
        let known = self.known.entry(account.student.clone()).or_default();
        known
            .platforms
            .insert((account.task.clone(), person.platform));
        if person.platform == Platform::Moodle {
            known.moodle_names.insert(account.name.clone());
        }
        let key = (person.platform, account.id.clone());
        self.accounts.entry(key).or_default().push(account);
    }

    /// Every student.
    pub fn all(&self) -> impl Iterator<Item = &Entrant> {
        self.known.keys()
    }

    /// Whether a folder, a receipt or the roster shows the student's group.
    pub fn has_group(&self, student: &Entrant) -> bool {
        !self.without_group.contains(student)
    }

    /// What has been collected under the account of `person`, in any task.
    pub fn accounts_of(&self, person: &Person) -> &[KnownAccount] {
        let Some(id) = &person.account else {
            return &[];
        };
        match self.accounts.get(&(person.platform, id.clone())) {
            Some(accounts) => accounts,
            None => &[],
        }
    }

    /// The accounts on `platform` under which `task` was collected.
    pub fn accounts_in(&self, task: &str, platform: Platform) -> Vec<&KnownAccount> {
        let on_platform = self.accounts.iter().filter(|((on, _), _)| *on == platform);
        let accounts = on_platform.flat_map(|(_, accounts)| accounts);
        accounts.filter(|account| account.task == task).collect()
    }

    /// Who each of `people` is in the task of this name. They are all of one download or gradebook.
    pub fn identify(&self, task: &str, people: &[Person]) -> Vec<Identified> {
        let mut found: Vec<_> = people
            .iter()
            .map(|person| match self.by_own_id(task, person) {
                Some(student) => Identified::ById(student.clone()),
                None => Identified::Unknown,
            })
            .collect();
        let by_other_ids = |person: &Person| self.by_other_ids(person);
        settle(&mut found, people, by_other_ids, Identified::ById);
        let by_name = |person: &Person| self.by_name(task, person);
        settle(&mut found, people, by_name, Identified::ByName);
        found
    }

    fn by_own_id(&self, task: &str, person: &Person) -> Option<&Entrant> {
        let accounts = self.accounts_of(person);
        if let Some(account) = accounts.iter().find(|account| account.task == task) {
            return Some(&account.student);
        }
        if let Some(owners) = person.ids.first().and_then(|id| self.by_id.get(id)) {
            return owners.first();
        }
        let of_other_task = accounts.iter().find(|it| person.is_called(&it.name));
        Some(&of_other_task?.student)
    }

    fn by_other_ids(&self, person: &Person) -> BTreeSet<&Entrant> {
        let Some((own_id, others)) = person.ids.split_first() else {
            return BTreeSet::new();
        };
        let owners = others.iter().filter_map(|id| self.by_id.get(id)).flatten();
        owners
            .filter(|student| !self.known[student].contradicts(own_id))
            .collect()
    }

    fn by_name(&self, task: &str, person: &Person) -> BTreeSet<&Entrant> {
        let forms = person.names.iter().flat_map(|name| names::forms(name));
        let bearers = forms.filter_map(|form| self.by_name.get(&form)).flatten();
        bearers
            .filter(|student| self.known[student].may_be(task, person))
            .collect()
    }
}

impl KnownStudent {
    /// Whether the student has ids of the kind of `id`, and that is none of them.
    fn contradicts(&self, id: &PlatformId) -> bool {
        let mut own = self.ids.iter();
        own.any(|own| discriminant(own) == discriminant(id)) && !self.ids.contains(id)
    }

    /// Whether nothing speaks against this being `person`, whose account is not the student's.
    fn may_be(&self, task: &str, person: &Person) -> bool {
        let has_other_account =
            person.account.is_some() && self.platforms.contains(&(task.into(), person.platform));
        // Moodle always spells one person's name in the same way.
        let has_other_name = person.platform == Platform::Moodle
            && !self.moodle_names.is_empty()
            && !self.moodle_names.iter().any(|name| person.is_called(name));
        let has_other_id = person.ids.iter().any(|id| self.contradicts(id));
        !has_other_account && !has_other_name && !has_other_id
    }
}

/// Identifies each person who is still unknown and has one free candidate, whom nobody else has.
fn settle<'s>(
    found: &mut [Identified],
    people: &[Person],
    candidates_for: impl Fn(&Person) -> BTreeSet<&'s Entrant>,
    identified_as: fn(Entrant) -> Identified,
) {
    let taken: HashSet<Entrant> = found
        .iter()
        .filter_map(Identified::student)
        .cloned()
        .collect();
    let mut claims = HashMap::<&Entrant, usize>::new();
    let mut open = Vec::new();
    for (result, person) in found.iter_mut().zip(people) {
        if *result != Identified::Unknown {
            continue;
        }
        let mut candidates = Vec::from_iter(candidates_for(person));
        candidates.retain(|student| !taken.contains(student));
        for student in &candidates {
            *claims.entry(student).or_default() += 1;
        }
        open.push((result, candidates));
    }
    for (result, candidates) in open {
        *result = match candidates[..] {
            [] => Identified::Unknown,
            [only] if claims[only] == 1 => identified_as(only.clone()),
            _ => Identified::Ambiguous(candidates.into_iter().cloned().collect()),
        };
    }
}

impl Identified {
    /// The student, if there is no doubt who it is.
    pub fn student(&self) -> Option<&Entrant> {
        match self {
            Self::ById(student) | Self::ByName(student) => Some(student),
            Self::Ambiguous(_) | Self::Unknown => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ledger::Platform::{Canvas, Gradescope, Moodle};

    /// A person written as `ID:NAME`, or as `ID:NAME:NUMBER` with their institution's number.
    fn person(platform: Platform, written: &str) -> Person {
        let parts: Vec<_> = written.split(':').collect();
        let account = Account {
            id: parts[0].into(),
            name: parts[1].into(),
            folder: None,
            email: parts[0].contains('@').then(|| parts[0].into()),
            student_id: parts.get(2).map(ToString::to_string),
        };
        Person::of(platform, &account)
    }

    fn class() -> Students {
        let mut students = Students::default();
        let by_git = Entrant::student("g", "dan_example");
        students.learn(&by_git, &[by_git.name()], Vec::new());
        for (folder, platform, written) in [
            ("amy", Canvas, "101:exampleamy"),
            ("li_wei", Moodle, "31:Li Wei"),
            ("jo_32", Moodle, "32:Jo Twin"),
            ("jo_33", Moodle, "33:Jo Twin"),
            ("eve", Gradescope, "eve@example.org:Eve:5"),
        ] {
            let person = person(platform, written);
            let account = KnownAccount {
                task: "first".into(),
                folder: Entrant::student("g", folder),
                student: Entrant::student("g", folder),
                id: person.account.clone().unwrap(),
                name: person.names[0].clone(),
            };
            students.learn_account(account, person);
        }
        students
    }

    #[test]
    fn an_id_decides_and_a_name_only_where_nothing_speaks_against_it() {
        let table: [(&str, Platform, &[&str], &str); 10] = [
            ("second", Canvas, &["101:marriedamy"], "id amy"),
            ("second", Canvas, &["102:exampleamy"], "unknown"),
            ("first", Canvas, &["104:exampledan"], "name dan_example"),
            (
                "first",
                Canvas,
                &["1:exampledan", "2:exampledan"],
                "ambiguous, ambiguous",
            ),
            (
                "first",
                Moodle,
                &["33:Jo Twin", "39:Li Wei"],
                "id jo_33, unknown",
            ),
            ("second", Moodle, &["71:Li Wei"], "name li_wei"),
            ("second", Moodle, &["71:Wei Li"], "unknown"),
            ("second", Moodle, &["72:Jo Twin"], "ambiguous"),
            ("second", Gradescope, &["mal@example.org:Eve:5"], "unknown"),
            ("first", Canvas, &["105:someone:5"], "id eve"),
        ];
        for (task, platform, people, expected) in table {
            let people: Vec<_> = people.iter().map(|it| person(platform, it)).collect();
            let describe = |found| match found {
                Identified::ById(student) => format!("id {}", student.name()),
                Identified::ByName(student) => format!("name {}", student.name()),
                Identified::Ambiguous(_) => "ambiguous".into(),
                Identified::Unknown => "unknown".into(),
            };
            let found = class().identify(task, &people).into_iter().map(describe);
            assert_eq!(Vec::from_iter(found).join(", "), expected);
        }
    }
}
