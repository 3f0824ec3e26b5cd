//! The table of `collect --times`: Moodle's grading worksheet, or any CSV of ids and times.

use std::collections::HashMap;
use std::path::Path;

use super::dates;
use super::download::Contents;
use super::export::{Export, ExportKind, is_among, is_email, whole_number};
use super::sheet::{Sheet, SheetRow};
use crate::error::{Error, Result};
use crate::ledger::{Account, PlatformTime};
use crate::machine::folders::shown;

// These lists hold headers as `names::folded` gives them. The ids are in order of preference.
const ID_HEADERS: [&str; 3] = ["userid", "id", "email"];
const TIME_HEADERS: &str = "time submittedat submissiontime lastmodifiedsubmission";

/// When each account of a download handed in, by its id.
#[derive(Default)]
pub struct StatedTimes {
    times: HashMap<String, PlatformTime>,
    emails: HashMap<String, String>,
}

/// Where a table has its times, and each account's row.
struct TimeTable {
    time_column: usize,
    rows: Vec<(String, usize)>,
    /// Whether each account is a team's, and so has a row for each member.
    has_teams: bool,
}

impl StatedTimes {
    /// Reads the table at `path`, which must have some of the accounts in `contents`.
    pub fn read(path: &Path, contents: &Contents) -> Result<Self> {
        let accounts = || contents.submissions.iter().flat_map(|it| &it.accounts);
        let names_and_ids: Vec<_> = accounts()
            .map(|it| (it.name.as_str(), it.id.as_str()))
            .collect();
        let Some((sheet, table)) = Sheet::read(path, |sheet| Ok(recognise(sheet, &names_and_ids)))?
        else {
            return Err(Error::caller(
                format!("{} has no column of ids beside one of times", shown(path)),
                "give Moodle's grading worksheet, or a CSV file with the columns `id` and `time`",
            ));
        };
        let mut stated = Self::default();
        for (id, row) in table.rows {
            let row = &sheet.rows[row];
            if let Some(email) = row.values().find(|value| is_email(value))
                && !table.has_teams
            {
                stated.emails.insert(id.clone(), email.to_lowercase());
            }
            if let Some(time) = time_in(&sheet, row, table.time_column)?
                && stated
                    .times
                    .insert(id.clone(), time)
                    .is_some_and(|it| it != time)
            {
                let message = format!("`{id}` has two times");
                return Err(sheet.error_at(row, &message, "keep that of the files in the zip"));
            }
        }

        if !accounts().any(|account| stated.of(account).is_some()) {
            return Err(Error::caller(
                format!("{} has a time for nobody in the download", sheet.name),
                "give the table of the same assignment, with the ids that the download has",
            ));
        }
        Ok(stated)
    }

    /// When the owner of `account` handed in, if the table says.
    pub fn of(&self, account: &Account) -> Option<PlatformTime> {
        self.times.get(&account.id).copied()
    }

    /// Gives each account the email address that the table has for it. That is how Moodle's
    /// namesakes are told apart from one assignment to the next.
    pub fn add_emails(&self, contents: &mut Contents) {
        for account in contents
            .submissions
            .iter_mut()
            .flat_map(|it| &mut it.accounts)
        {
            if account.email.is_none() {
                account.email = self.emails.get(&account.id).cloned();
            }
        }
    }
}

fn time_in(sheet: &Sheet, row: &SheetRow, column: usize) -> Result<Option<PlatformTime>> {
    let text = row.get(column);
    if matches!(text, "" | "-") {
        return Ok(None);
    }
    match dates::parse(text) {
        Some(time) => Ok(Some(time)),
        None => Err(sheet.error_at(
            row,
            &format!("cannot tell which time `{text}` is"),
            "write it as in 2027-03-01T23:59:00+01:00, or download the worksheet in English",
        )),
    }
}

fn recognise(sheet: &Sheet, accounts: &[(&str, &str)]) -> Option<TimeTable> {
    // Gradescope's grades are refused as a gradebook, and serve here.
    if let Ok(Some(mut export)) = Export::recognise(sheet)
        && export.kind == ExportKind::MoodleWorksheet
    {
        let has_teams = export.join_teams(sheet, accounts);
        return as_worksheet(sheet, export, has_teams);
    }
    (0..sheet.rows.len()).find_map(|header| as_plain_table(sheet, header))
}

/// In any language, the time of the submission is the first time after the grade.
fn as_worksheet(sheet: &Sheet, export: Export, has_teams: bool) -> Option<TimeTable> {
    let headers = &sheet.rows[export.header];
    let holds_times = |column: &usize| {
        let mut values = export
            .students
            .iter()
            .map(|it| sheet.rows[it.row].get(*column));
        values.any(|value| value.contains(':'))
    };
    let time_column = match headers.values().position(|it| is_among(it, TIME_HEADERS)) {
        Some(column) => column,
        None => (export.grade_column?..headers.values().count()).find(holds_times)?,
    };
    let students = export.students.into_iter();
    let rows = students.filter_map(|it| Some((it.person.account?, it.row)));
    Some(TimeTable {
        time_column,
        rows: rows.collect(),
        has_teams,
    })
}

fn as_plain_table(sheet: &Sheet, header: usize) -> Option<TimeTable> {
    let column = |names| {
        sheet.rows[header]
            .values()
            .position(|it| is_among(it, names))
    };
    let time_column = column(TIME_HEADERS)?;
    let id_column = ID_HEADERS.into_iter().find_map(column)?;
    let id_in = |row: usize| {
        let id = sheet.rows[row].get(id_column);
        (whole_number(id).unwrap_or(id).to_lowercase(), row)
    };
    Some(TimeTable {
        time_column,
        rows: (header + 1..sheet.rows.len()).map(id_in).collect(),
        has_teams: false,
    })
}
