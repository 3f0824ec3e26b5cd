//! Gradescope's export: a folder for each submission, and `submission_metadata.yml` beside them,
//! which says who handed each in and when.

use std::collections::BTreeMap;

use yaml_rust2::{Yaml, YamlLoader};

use super::contents::{Contents, Submission, SubmittedFile, hosted_time, is_number};
use crate::ledger::{Account, Platform};
use crate::platform::archive::Entry;
use crate::platform::dates;
use crate::platform::remark::{Remark, RemarkKind};

/// The name of the file that describes the submissions.
pub const METADATA: &str = "submission_metadata.yml";

/// The entry that is Gradescope's own metadata, and no file of that name that a student uploaded.
pub fn metadata(entries: &[Entry]) -> Option<&Entry> {
    let is_gradescope_s = |entry: &&Entry| {
        let mut parts = entry.path.rsplit('/');
        parts.next() == Some(METADATA) && !parts.any(is_submission_folder)
    };
    let candidates = entries.iter().filter(is_gradescope_s);
    candidates.min_by_key(|entry| entry.path.matches('/').count())
}

/// Whether Gradescope gives a submission's folder this name.
pub fn is_submission_folder(name: &str) -> bool {
    name.strip_prefix("submission_").is_some_and(is_number)
}

/// Sorts `entries` by submission, given the entry of the `metadata` and its `text`. The error says
/// what is wrong with that text.
pub fn read(entries: &[Entry], metadata: &Entry, text: &str) -> Result<Contents, String> {
    let mut by_folder = parse(text)?;
    let top = metadata.path.trim_end_matches(METADATA);

    let mut strays = Vec::new();
    for entry in entries.iter().filter(|entry| entry.index != metadata.index) {
        let inside = entry.path.strip_prefix(top);
        if let Some((folder, path)) = inside.and_then(|path| path.split_once('/'))
            && let Some(submission) = by_folder.get_mut(folder)
            && !submission.accounts.is_empty()
        {
            submission.files.push(SubmittedFile {
                entry: entry.clone(),
                path: path.into(),
                attachment: None,
            });
        } else {
            strays.push(Remark::new(&entry.path, RemarkKind::NoOwner));
        }
    }
    for (folder, _) in by_folder.iter().filter(|(_, it)| it.files.is_empty()) {
        strays.push(Remark::new(folder, RemarkKind::Missing));
    }
    by_folder.retain(|_, submission| !submission.files.is_empty());
    // The metadata is written for each export.
    for submission in by_folder.values_mut() {
        submission.downloaded = metadata.date.map(hosted_time);
    }
    Ok(Contents {
        platform: Platform::Gradescope,
        submissions: by_folder.into_values().collect(),
        strays,
    })
}

/// Each submission without its files, by the name of its folder.
fn parse(text: &str) -> Result<BTreeMap<String, Submission>, String> {
    let documents = YamlLoader::load_from_str(text).map_err(|error| error.to_string())?;
    let Some(folders) = documents.first().and_then(Yaml::as_hash) else {
        return Err("it lists no submissions".into());
    };
    let mut by_folder = BTreeMap::new();
    for (folder, details) in folders {
        let folder = scalar(folder).unwrap_or_default();
        let submitters = field(details, "submitters").as_vec();
        let mut submission = Submission {
            accounts: submitters
                .into_iter()
                .flatten()
                .filter_map(account)
                .collect(),
            ..Submission::default()
        };
        // Older exports write a time as an object, of which `utc` is one field.
        let created = field(details, "created_at");
        if let Some(written) = scalar(created).or(scalar(field(created, "utc"))) {
            let time = dates::parse(&written);
            submission.time = Some(time.ok_or(format!("`{written}` of {folder} is not a time"))?);
        }
        by_folder.insert(folder, submission);
    }
    Ok(by_folder)
}

fn account(submitter: &Yaml) -> Option<Account> {
    let name = scalar(field(submitter, "name"));
    let email = scalar(field(submitter, "email")).map(|email| email.to_lowercase());
    let student_id = scalar(field(submitter, "sid"));
    let id = email.clone().or(student_id.clone()).or(name.clone())?;
    Some(Account {
        id,
        name: name.unwrap_or_default(),
        folder: None,
        email,
        student_id,
    })
}

/// The value of `key`, which Ruby writes with a colon before it.
fn field<'y>(table: &'y Yaml, key: &str) -> &'y Yaml {
    let symbol = Yaml::String(format!(":{key}"));
    let plain = Yaml::String(key.into());
    let value = table
        .as_hash()
        .and_then(|table| table.get(&symbol).or(table.get(&plain)));
    value.unwrap_or(&Yaml::BadValue)
}

fn scalar(value: &Yaml) -> Option<String> {
    match value {
        Yaml::String(text) | Yaml::Real(text) if !text.trim().is_empty() => {
            Some(text.trim().into())
        }
        Yaml::Integer(number) => Some(number.to_string()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_metadata_gives_each_team_and_its_time() {
        let text = "---
submission_1:
  :submitters:
  - :name: Amy Example
    :sid: '0101'
    :email: Amy@example.org
  - :name: Bob Example
    :sid: 102
    :email:
  :created_at: 2027-03-01 12:00:00.500000000 -08:00
  :results:
    output: |-
      submission_2:
        :created_at: 2020-01-01 00:00:00 Z
  :history:
  - :created_at: 2027-02-01 12:00:00.000000000 Z
submission_2:
  :submitters: []
  :created_at: !ruby/object:ActiveSupport::TimeWithZone
    utc: &1 2027-03-02 12:00:00.000000000 Z
    time: *1
";
        let submissions = parse(text).unwrap();
        let team = &submissions["submission_1"];
        let ids: Vec<_> = team.accounts.iter().map(|account| &account.id).collect();
        assert_eq!(ids, ["amy@example.org", "102"]);
        assert_eq!(team.accounts[0].student_id.as_deref(), Some("0101"));
        assert_eq!(team.time, dates::parse("2027-03-01T20:00:00.5Z"));
        let older = &submissions["submission_2"];
        assert_eq!(older.time, dates::parse("2027-03-02T12:00:00Z"));
    }
}
