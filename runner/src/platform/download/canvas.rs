//! Canvas's download: a flat zip of `name[_LATE]_USER_ATTACHMENT_file`.
//!
//! Its entries are dated when the zip is made, so it gives no time but the word `LATE`.

use std::collections::{BTreeMap, BTreeSet};

use super::contents::{
    Contents, Submission, SubmittedFile, first_part, hosted_time, is_number, tails,
};
use crate::ledger::{Account, Platform};
use crate::platform::archive::Entry;
use crate::platform::remark::{Remark, RemarkKind};

/// What the name of one entry says.
#[derive(Debug, PartialEq)]
pub struct CanvasName<'a> {
    student: String,
    is_late: bool,
    user: &'a str,
    attachment: u64,
    /// The name that the student gave the file.
    pub file: &'a str,
}

impl<'a> CanvasName<'a> {
    /// Reads the path of an entry, which may lie in folders that the instructor made.
    pub fn parse(path: &'a str) -> Option<Self> {
        tails(path).find_map(Self::parse_start)
    }

    fn parse_start(path: &'a str) -> Option<Self> {
        let words: Vec<&str> = first_part(path).split('_').collect();
        let last_place = words.len().checked_sub(2)?;
        let at = (1..last_place).find(|&at| is_number(words[at]) && is_number(words[at + 1]))?;

        let is_late = at > 1 && words[at - 1].eq_ignore_ascii_case("late");
        let name_length = if is_late { at - 1 } else { at };
        let prefix_bytes: usize = words[..at + 2].iter().map(|word| word.len() + 1).sum();
        Some(Self {
            student: words[..name_length].join("_"),
            is_late,
            user: words[at],
            attachment: words[at + 1].parse().ok()?,
            file: &path[prefix_bytes..],
        })
    }

    /// Whether the ids could be the end of the student's own name, with the real ones after them.
    fn has_second_reading(&self) -> bool {
        let words: Vec<&str> = self.file.split('_').collect();
        words[..words.len() - 1].iter().any(|word| is_number(word))
    }
}

/// Why an entry that has no ids is left out, if it is one of Canvas's.
pub fn reason_to_leave_out(path: &str) -> Option<RemarkKind> {
    let name = tails(path).last()?;
    if name.starts_with("anon_") || name.starts_with("LATE_anon_") {
        Some(RemarkKind::Anonymous)
    } else if name.ends_with("_text.html") || name.ends_with("_link.html") {
        Some(RemarkKind::NotAnUpload)
    } else {
        None
    }
}

/// Sorts the entries of a download by student.
pub fn read(entries: &[Entry]) -> Contents {
    let mut strays = Vec::new();
    let mut by_user = BTreeMap::<_, Vec<_>>::new();
    let wrapper = wrapper(entries);
    for entry in entries {
        let reason = reason_to_leave_out(&entry.path);
        let inside = entry.path.strip_prefix(wrapper);
        match CanvasName::parse(inside.unwrap_or(&entry.path)) {
            Some(name) if reason != Some(RemarkKind::Anonymous) => {
                by_user.entry(name.user).or_default().push((entry, name));
            }
            _ => strays.push(Remark::new(
                &entry.path,
                reason.unwrap_or(RemarkKind::NoOwner),
            )),
        }
    }

    let mut submissions = Vec::new();
    for mut files in by_user.into_values() {
        // A student who may edit their own name can end it with another student's id.
        let students: BTreeSet<_> = files.iter().map(|(_, name)| &name.student).collect();
        if students.len() > 1 {
            let doubtful = files.extract_if(.., |(_, name)| name.has_second_reading());
            strays
                .extend(doubtful.map(|(entry, _)| Remark::new(&entry.path, RemarkKind::TwoOwners)));
        }
        submissions.extend(submission(&files));
    }
    Contents {
        platform: Platform::Canvas,
        submissions,
        strays,
    }
}

/// The deepest folder, with its `/`, under which all of Canvas's files lie. The instructor made it,
/// though its name may look like a student's file, as `hw_1_2_all` does.
fn wrapper(entries: &[Entry]) -> &str {
    let mut paths = Vec::from_iter(entries.iter().map(|entry| entry.path.as_str()));
    paths.retain(|path| CanvasName::parse(path).is_some());
    let Some(first) = paths.first() else {
        return "";
    };
    let holds_all = |folder: &&str| {
        let mut insides = paths.iter().map(|path| path.strip_prefix(folder));
        insides.all(|inside| inside.and_then(CanvasName::parse).is_some())
    };
    let folders = tails(first).map(|tail| &first[..first.len() - tail.len()]);
    folders.take_while(holds_all).last().unwrap_or_default()
}

fn submission(files: &[(&Entry, CanvasName)]) -> Option<Submission> {
    let (_, newest) = files.iter().max_by_key(|(_, name)| name.attachment)?;
    let account = Account {
        id: newest.user.into(),
        name: newest.student.clone(),
        ..Account::default()
    };
    let files = files.iter().map(|(entry, name)| SubmittedFile {
        entry: (*entry).clone(),
        path: name.file.into(),
        attachment: Some(name.attachment),
    });
    let mut submission = Submission {
        accounts: vec![account],
        files: files.collect(),
        late: Some(newest.is_late),
        ..Submission::default()
    };
    submission.downloaded = submission.latest_date().map(hosted_time);
    Some(submission)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_gives_the_student_the_ids_and_the_file() {
        let parsed = |path| {
            let name = CanvasName::parse(path)?;
            let late = if name.is_late { " late" } else { "" };
            let CanvasName {
                student,
                user,
                attachment,
                file,
                ..
            } = name;
            Some(format!("{student}{late} {user} {attachment} {file}"))
        };
        for (path, expected) in [
            ("amy_101_9001_a.cu", Some("amy 101 9001 a.cu")),
            ("amy_LATE_101_9001_a.cu", Some("amy late 101 9001 a.cu")),
            ("late_101_9001_a.cu", Some("late 101 9001 a.cu")),
            ("de_vries_101_9001_a.cu", Some("de_vries 101 9001 a.cu")),
            ("_101_9001_a.cu", Some(" 101 9001 a.cu")),
            ("all/王_101_9001_a.cu", Some("王 101 9001 a.cu")),
            (
                "amy_101_9001_b_LATE_7_8_a.cu",
                Some("amy 101 9001 b_LATE_7_8_a.cu"),
            ),
            ("amy_101_9001_../a.cu", Some("amy 101 9001 ../a.cu")),
            ("../amy_101_9001_a.cu", None),
            ("/tmp/amy_101_9001_a.cu", None),
            ("amy_101_text.html", None),
            ("amy_101_9001", None),
            ("notes.txt", None),
        ] {
            assert_eq!(parsed(path).as_deref(), expected, "{path}");
        }
    }

    #[test]
    fn only_a_folder_that_holds_every_file_is_the_instructor_s() {
        for (paths, expected) in [
            (
                ["hw_1_2_all/a_7_1_a.cu", "hw_1_2_all/b_8_2_a.cu"],
                ["7", "8"],
            ),
            (["a_7_1_a.cu", "b_8_2_x/a_7_3_a.cu"], ["7", "8"]),
        ] {
            let entries = paths.map(|path| Entry {
                path: path.into(),
                ..Entry::default()
            });
            let submissions = read(&entries).submissions;
            let ids = Vec::from_iter(submissions.iter().map(|it| &it.accounts[0].id));
            assert_eq!(ids, expected);
        }
    }

    #[test]
    fn a_name_that_ends_in_another_student_s_id_takes_nothing_of_theirs() {
        let entries = ["bob_102_9002_a.cu", "eve_102_9999_103_9003_a.cu"].map(|path| Entry {
            path: path.into(),
            ..Entry::default()
        });
        let contents = read(&entries);
        assert_eq!(contents.submissions[0].attachment(), Some(9002));
        let stray = Remark::new(&entries[1].path, RemarkKind::TwoOwners);
        assert_eq!(contents.strays, [stray]);
    }
}
