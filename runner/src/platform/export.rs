//! Recognises a platform's CSV export, and says where its students and its marks are.
//!
//! Moodle translates its headers. So the usual words are tried first, and then the shape that the
//! table has in every language.

use std::collections::{HashMap, HashSet};
use std::fmt;

use super::names::folded;
use super::sheet::{Sheet, SheetRow};
use super::students::Person;
use crate::course::PlatformId;
use crate::error::Result;
use crate::ledger::Platform;

/// How many rows of a title may stand above the header.
const MAX_TITLE_ROWS: usize = 10;

// These lists hold headers as `names::folded` gives them.
const IDENTIFIER: &str = "identifier id identifiant identificador identificativo идентификатор";
const GRADE: &str = "grade bewertung note calificación qualificació avaliação nota valutazione \
                     cijfer beoordeling оценка";
const MAXIMUM: &str = "maximumgrade bestwertung notemaximale calificaciónmáxima qualificaciómàxima \
                       notamáxima valutazionemassima";
const SCALE: &str = "scale skala barème escala scala schaal шкала";
const ID_NUMBER: &str = "idnumber idnummer matrikelnummer matrikelnr numérodidentification \
                         númerodeid númerodeidentificação codiceidentificativo";

/// The kinds of file that marks can be written into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExportKind {
    /// A column `Title (id)` for each assignment, and a row of the points possible.
    CanvasGradebook,
    /// The grades of one assignment, by participant id.
    MoodleWorksheet,
    /// A column for each activity of a course, by email address.
    MoodleGradebook,
}

impl fmt::Display for ExportKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::CanvasGradebook => "Canvas's gradebook",
            Self::MoodleWorksheet => "Moodle's grading worksheet",
            Self::MoodleGradebook => "Moodle's gradebook",
        })
    }
}

/// Where things are in an export. Rows are given by their index in the sheet.
pub struct Export {
    /// What kind of file it is.
    pub kind: ExportKind,
    /// The row of the headers.
    pub header: usize,
    /// The rows of the students.
    pub students: Vec<StudentRow>,
    /// Canvas's row of the points possible.
    pub points_row: Option<usize>,
    /// A worksheet's column of grades, if it can be told.
    pub grade_column: Option<usize>,
}

/// One student's row.
pub struct StudentRow {
    /// The row's index.
    pub row: usize,
    /// What it says of the student.
    pub person: Person,
}

impl Export {
    /// What `sheet` is, if it is an export.
    pub fn recognise(sheet: &Sheet) -> Result<Option<Self>> {
        for header in 0..sheet.rows.len().min(MAX_TITLE_ROWS) {
            let table = Table { sheet, header };
            if table.headers().values().filter(|it| !it.is_empty()).count() < 2 {
                continue;
            }
            table.refuse_gradescope()?;
            let export = table.as_canvas_gradebook().or_else(|| table.as_worksheet());
            if let Some(export) = export.or_else(|| table.as_moodle_gradebook()) {
                return Ok(Some(export));
            }
        }
        Ok(None)
    }

    /// Gives each row of a worksheet the id of its team, if the assignment is handed in by teams.
    /// Moodle's download then has each team's name and id in place of a student's, and `accounts`
    /// are those pairs. Returns whether that is so.
    pub fn join_teams(&mut self, sheet: &Sheet, accounts: &[(&str, &str)]) -> bool {
        if self.has_own_rows_for(sheet, accounts) {
            return false;
        }
        let ids: HashMap<String, &str> = accounts
            .iter()
            .map(|(name, id)| (folded(name), *id))
            .collect();
        let team_of = |student: &StudentRow| {
            let values = sheet.rows[student.row].values();
            let mut others = values.filter(|value| *value != student.person.names[0]);
            others.find_map(|value| ids.get(&folded(value)).copied())
        };
        let teams: Vec<Option<&str>> = self.students.iter().map(team_of).collect();
        // One name by itself could be that of a marker.
        let found: HashSet<_> = teams.iter().flatten().collect();
        if 2 * found.len() <= ids.len() {
            return false;
        }
        for (student, team) in self.students.iter_mut().zip(teams) {
            student.person.account = team.map(String::from);
        }
        true
    }

    /// Whether most of `accounts` are participants: the row with the id has the name too.
    fn has_own_rows_for(&self, sheet: &Sheet, accounts: &[(&str, &str)]) -> bool {
        let names: HashMap<&str, String> = accounts
            .iter()
            .map(|(name, id)| (*id, folded(name)))
            .collect();
        let is_own_row = |student: &&StudentRow| {
            let id = student.person.account.as_deref();
            let name = id.and_then(|id| names.get(id));
            let mut values = sheet.rows[student.row].values();
            name.is_some_and(|name| values.any(|value| folded(value) == *name))
        };
        2 * self.students.iter().filter(is_own_row).count() > names.len()
    }

    /// Whether a worksheet's grades in `column` are the words of a scale, and no numbers.
    pub fn has_scale(&self, sheet: &Sheet, column: usize) -> bool {
        is_among(sheet.rows[self.header].get(column + 1), SCALE)
    }

    /// The cells that give the highest mark in `column`, each with its row. A worksheet repeats it
    /// for every student.
    pub fn maxima<'s>(&self, sheet: &'s Sheet, column: usize) -> Vec<(&'s SheetRow, &'s str)> {
        let cell = |row: usize, column| (&sheet.rows[row], sheet.rows[row].get(column));
        if self.kind != ExportKind::MoodleWorksheet {
            return Vec::from_iter(self.points_row.map(|row| cell(row, column)));
        }
        let mut headers = sheet.rows[self.header].values();
        let maximum_column = match headers.position(|it| is_among(it, MAXIMUM)) {
            Some(named) => named,
            None if is_maximum(sheet, &self.students, column + 1) => column + 1,
            None => return Vec::new(),
        };
        let students = self.students.iter();
        students.map(|it| cell(it.row, maximum_column)).collect()
    }
}

/// A sheet, with one of its rows taken for the header.
struct Table<'s> {
    sheet: &'s Sheet,
    header: usize,
}

impl<'s> Table<'s> {
    fn headers(&self) -> &'s SheetRow {
        &self.sheet.rows[self.header]
    }

    /// The rows below the header, with their indices.
    fn body(&self) -> impl Iterator<Item = (usize, &'s SheetRow)> + use<'s> {
        self.sheet.rows.iter().enumerate().skip(self.header + 1)
    }

    fn column(&self, names: &str) -> Option<usize> {
        self.headers().values().position(|it| is_among(it, names))
    }

    /// The first column that has a header. A spreadsheet may have put empty ones before it.
    fn first_column(&self) -> usize {
        self.headers()
            .values()
            .take_while(|it| it.is_empty())
            .count()
    }

    fn export(&self, kind: ExportKind, students: Vec<StudentRow>) -> Export {
        Export {
            kind,
            header: self.header,
            students,
            points_row: None,
            grade_column: None,
        }
    }

    fn refuse_gradescope(&self) -> Result<()> {
        let mut headers = self.headers().values();
        if self.column("sid").is_some() && headers.any(|it| it.ends_with("Max Points")) {
            return Err(self.sheet.error_at(
                self.headers(),
                "these are Gradescope's grades, which Gradescope cannot import",
                "give the gradebook of Canvas or Moodle; its autograder gives Gradescope the marks",
            ));
        }
        Ok(())
    }

    fn as_canvas_gradebook(&self) -> Option<Export> {
        let first = self.first_column();
        let mut headers = self.headers().values();
        let first_assignment = headers.position(|it| canvas_title(it).is_some());
        let has_assignment = first_assignment.is_some();
        let id_column = match self.column("id") {
            Some(column) if has_assignment || self.column("student lastname").is_some() => column,
            None if first_assignment > Some(first + 1) => first + 1,
            _ => return None,
        };
        let name_column = self.column("student lastname").unwrap_or(first);
        let first_name_column = self.column("firstname");
        let number_column = self.column("sisuserid");
        let login_column = self.column("sisloginid");

        let mut export = self.export(ExportKind::CanvasGradebook, Vec::new());
        for (index, row) in self.body() {
            let Some(id) = whole_number(row.get(id_column)) else {
                let is_named = row.values().any(|it| folded(it) == "pointspossible");
                let has_numbers = row.values().any(looks_numeric);
                if is_named || (has_numbers && export.students.is_empty()) {
                    export.points_row = Some(index);
                }
                continue;
            };
            let mut person = Person {
                platform: Platform::Canvas,
                account: Some(id.into()),
                ids: vec![PlatformId::Canvas(id.into())],
                names: vec![row.get(name_column).into()],
            };
            if let Some(first_name) = value_in(row, first_name_column) {
                person.names[0] += &format!(", {first_name}");
            }
            let number = value_in(row, number_column);
            person
                .ids
                .extend(number.map(|it| PlatformId::Institution(it.into())));
            match value_in(row, login_column) {
                Some(login) if is_email(login) => person.ids.push(PlatformId::email(login)),
                login => person.names.extend(login.map(String::from)),
            }
            export.students.push(StudentRow { row: index, person });
        }
        Some(export)
    }

    fn as_worksheet(&self) -> Option<Export> {
        let id_column = self.column(IDENTIFIER).unwrap_or(self.first_column());
        let has_id = |(_, row): &(usize, &SheetRow)| participant(row.get(id_column)).is_some();
        let participants: Vec<_> = self.body().filter(has_id).collect();
        let (_, first_row) = participants.first()?;
        // Under a header that is not known, all must start with the same word for "Participant".
        let word = |row: &'s SheetRow| row.get(id_column).trim_end_matches(char::is_numeric);
        let has_one_word = self.body().all(|(_, row)| word(row) == word(first_row));
        if self.column(IDENTIFIER).is_none() && !has_one_word {
            return None;
        }

        let name_column = self.column("fullname").unwrap_or(id_column + 1);
        let mut students = Vec::new();
        for (index, row) in participants {
            let mut person = self.moodle_person(row, vec![row.get(name_column).into()]);
            person.account = participant(row.get(id_column)).map(String::from);
            students.push(StudentRow { row: index, person });
        }
        let mut export = self.export(ExportKind::MoodleWorksheet, students);
        export.grade_column = self.column(GRADE).or_else(|| self.grades_by_shape(&export));
        Some(export)
    }

    /// The grades stand before the maximum, and are numbers or empty.
    fn grades_by_shape(&self, export: &Export) -> Option<usize> {
        let holds_grades = |column: &usize| {
            let rows = export.students.iter().map(|it| &self.sheet.rows[it.row]);
            let mut values = rows.map(|row| row.get(*column));
            values.all(|value| value.is_empty() || looks_numeric(value))
                && is_maximum(self.sheet, &export.students, column + 1)
                && !is_maximum(self.sheet, &export.students, column + 2)
        };
        let width = self.headers().values().count();
        match Vec::from_iter((0..width).filter(holds_grades))[..] {
            [only] => Some(only),
            _ => None,
        }
    }

    fn as_moodle_gradebook(&self) -> Option<Export> {
        let (_, first_row) = self.body().next()?;
        let has_ids = self.column(ID_NUMBER).is_some() || first_row.values().any(is_email);
        if !has_ids || self.headers().values().any(is_email) {
            return None;
        }
        let first = self.first_column();
        let given_column = self.column("firstname vorname").unwrap_or(first);
        let family_column = self
            .column("lastname surname nachname")
            .unwrap_or(first + 1);
        let mut students = Vec::new();
        for (index, row) in self.body() {
            let given = row.get(given_column);
            let family = row.get(family_column);
            let names = vec![format!("{given} {family}"), format!("{family} {given}")];
            let person = self.moodle_person(row, names);
            students.push(StudentRow { row: index, person });
        }
        Some(self.export(ExportKind::MoodleGradebook, students))
    }

    fn moodle_person(&self, row: &SheetRow, names: Vec<String>) -> Person {
        let mut ids = Vec::new();
        ids.extend(row.values().find(|it| is_email(it)).map(PlatformId::email));
        let number = value_in(row, self.column(ID_NUMBER));
        ids.extend(number.map(|it| PlatformId::Institution(it.into())));
        Person {
            platform: Platform::Moodle,
            account: None,
            ids,
            names,
        }
    }
}

/// Whether `header` is one of `names`, which have spaces between them.
pub fn is_among(header: &str, names: &str) -> bool {
    let header = folded(header);
    names.split_whitespace().any(|name| name == header)
}

/// The title in a header of the form `Title (id)`.
pub fn canvas_title(header: &str) -> Option<&str> {
    let (title, id) = header.strip_suffix(')')?.rsplit_once('(')?;
    whole_number(id)?;
    Some(title.trim_end())
}

/// Whether `text` is digits, perhaps with points, commas or spaces between them.
pub fn looks_numeric(text: &str) -> bool {
    let is_allowed = |it: char| it.is_ascii_digit() || it.is_whitespace() || ".,'".contains(it);
    text.contains(|it: char| it.is_ascii_digit()) && text.chars().all(is_allowed)
}

/// Whether `text` is an email address and nothing else.
pub fn is_email(text: &str) -> bool {
    let is_foreign = |it: char| it.is_whitespace() || ",;|<".contains(it);
    let has_host = text
        .split_once('@')
        .is_some_and(|(_, host)| host.contains('.'));
    has_host && !text.contains(is_foreign)
}

/// The digits of an id, to which a spreadsheet may have added `.0`.
pub fn whole_number(text: &str) -> Option<&str> {
    let (digits, fraction) = text.split_once(['.', ',']).unwrap_or((text, ""));
    let is_whole = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    (is_whole && matches!(fraction, "" | "0" | "00")).then_some(digits)
}

/// The id in `Participant 31`, in any language.
fn participant(text: &str) -> Option<&str> {
    let word = text.trim_end_matches(|it: char| it.is_ascii_digit());
    let is_word = !word.is_empty() && !word.contains(|it: char| "0123456789,;|\t".contains(it));
    whole_number(&text[word.len()..]).filter(|_| is_word)
}

fn value_in(row: &SheetRow, column: Option<usize>) -> Option<&str> {
    Some(row.get(column?)).filter(|value| !value.is_empty())
}

/// Whether every student has one and the same number in `column`.
fn is_maximum(sheet: &Sheet, students: &[StudentRow], column: usize) -> bool {
    let mut values = students.iter().map(|it| sheet.rows[it.row].get(column));
    let first = values.next().unwrap_or_default();
    looks_numeric(first) && values.all(|value| value == first)
}
