//! Whether a change stays in its author's folders, and which submissions it touches.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::pr_change::PullRequest;
use super::{ClassList, Entrant, FILE};
use crate::document::suggest;
use crate::error::{Error, Result};
use crate::lines::Place;
use crate::outcome::{Finding, Kind};
use crate::spec::Task;

/// A submission that the change touches.
pub struct ChangedSubmission<'t> {
    pub task: &'t Task,
    pub entrant: Entrant,
    /// From the repository's top.
    pub folder: PathBuf,
    first_file: PathBuf,
}

pub struct Inspection<'t> {
    /// Those that still exist.
    pub submissions: Vec<ChangedSubmission<'t>>,
    pub problems: Vec<Finding>,
}

const ASK_MAINTAINER: &str =
    "take this out of the pull request; only the `maintainers` in course.toml may change it";

fn problem(file: &Path, message: String, help: impl Into<String>) -> Finding {
    Finding {
        file: Some(file.to_string_lossy().into()),
        ..Finding::new(Kind::Rule, message).help(help)
    }
}

impl PullRequest {
    pub fn inspect<'t>(&self, tasks: &'t [Task], author: Option<&str>) -> Result<Inspection<'t>> {
        let (mut touched, mut outside) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
        for file in &self.files {
            match (self.course_part(file), self.submission_of(file, tasks)) {
                (Some(part), _) => outside.entry(part).or_default().push(file),
                (None, Some(submission)) => drop(
                    touched
                        .entry(submission.folder.clone())
                        .or_insert(submission),
                ),
                (None, None) if self.is_open(file, tasks) => {}
                (None, None) => outside
                    .entry("what is in no student's folder")
                    .or_default()
                    .push(file),
            }
        }
        let class = self.base.class_list(tasks)?;
        let mut problems = Vec::from_iter(
            outside
                .iter()
                .map(|(part, files)| self.trespass(part, files)),
        );
        problems.extend(self.wrong_hands(&Vec::from_iter(touched.values()), author, &class)?);
        // A change that brings its own settings cannot make its author a maintainer.
        let is_self_made =
            self.borrows_settings && self.files.iter().any(|file| file.ends_with(FILE));
        if author.is_some_and(|login| self.base.roster.is_maintainer(login)) && !is_self_made {
            problems.clear();
            // Once merged, a mistake there would stop every later pull request.
            if self
                .files
                .iter()
                .any(|file| self.course_part(file).is_some())
            {
                problems.extend(self.breakage()?.map(
                    |Error {
                         message,
                         help,
                         place,
                         ..
                     }| {
                        let place = place.map(|place| Place {
                            line: place.line() as u32,
                            file: place.path,
                        });
                        Finding {
                            help,
                            ..Finding::new(
                                Kind::Rule,
                                format!("the course would not open: {message}"),
                            )
                            .at(place)
                        }
                    },
                ));
            }
        }

        let is_there = |it: &ChangedSubmission| {
            self.remaining
                .iter()
                .any(|file| file.parent().is_some_and(|up| up.starts_with(&it.folder)))
        };
        let (submissions, removed): (Vec<_>, Vec<_>) = touched.into_values().partition(is_there);
        let mut warnings = self.cautions(&submissions, &class);
        warnings.extend(removed.iter().map(|it| {
            let message = format!(
                "this removes `{}`'s submission to `{}`",
                it.entrant.name(),
                it.task.name
            );
            problem(
                &it.first_file,
                message,
                "a result that is recorded will stand",
            )
        }));
        problems.extend(warnings.into_iter().map(Finding::warning));
        Ok(Inspection {
            submissions,
            problems,
        })
    }

    /// Of those that no `open_paths` can open.
    fn course_part(&self, file: &Path) -> Option<&'static str> {
        let course = &self.base;
        let parts = [
            (course.path(FILE), "the course's settings"),
            (
                course.specs.clone().unwrap_or_else(|| course.path("specs")),
                "the specs",
            ),
            (
                course
                    .kernels
                    .clone()
                    .unwrap_or_else(|| course.path("kernels")),
                "the instructor's implementations",
            ),
            (course.results(), "the results"),
        ];
        parts
            .into_iter()
            .find(|(path, _)| file.starts_with(self.in_repository(path)))
            .map(|(_, part)| part)
    }

    /// The names on the way from the submissions' folder to `file`.
    fn among_groups<'f>(&self, file: &'f Path) -> Option<Vec<&'f str>> {
        let inner = file
            .strip_prefix(self.in_repository(&self.base.submissions_folder()))
            .ok()?;
        Some(
            inner
                .iter()
                .map(|name| name.to_str().unwrap_or("."))
                .collect(),
        )
    }

    fn submission_of<'t>(&self, file: &Path, tasks: &'t [Task]) -> Option<ChangedSubmission<'t>> {
        let [group, folder, name, _, ..] = self.among_groups(file)?[..] else {
            return None;
        };
        let task = tasks.iter().find(|task| task.folder == folder)?;
        let spelt = Entrant::Student {
            group: group.into(),
            name: name.into(),
        };
        let folder = self
            .in_repository(&self.base.submissions_folder())
            .join(group)
            .join(folder)
            .join(name);
        (!self.base.is_reserved(name) && !self.base.is_reserved(group)).then(|| ChangedSubmission {
            task,
            entrant: self.base.roster.known_as(spelt),
            folder,
            first_file: file.into(),
        })
    }

    /// Anyone may clear away a file that landed beside the students' folders.
    fn is_open(&self, file: &Path, tasks: &[Task]) -> bool {
        let is_stray = matches!(self.among_groups(file).as_deref(), Some([_, folder, name])
            if tasks.iter().any(|task| task.folder == *folder) && !self.base.is_expected(name));
        let in_course = file
            .strip_prefix(self.in_repository(&self.base.root))
            .unwrap_or(file);
        (is_stray && !self.remaining.contains(file))
            || self
                .base
                .open_paths
                .iter()
                .any(|it| it.matches_path(in_course))
    }

    fn trespass(&self, part: &str, files: &[&PathBuf]) -> Finding {
        const NAMED: usize = 6;
        let layout = self
            .in_repository(&self.base.submissions_folder())
            .join("GROUP/TASK_FOLDER/YOUR_NAME/");
        let help = match self.course_part(files[0]) {
            Some(_) => ASK_MAINTAINER.into(),
            None => format!("move it into {}, or {ASK_MAINTAINER}", layout.display()),
        };
        let mut finding = problem(files[0], format!("this pull request changes {part}"), help);
        finding.notes.extend(
            files
                .iter()
                .skip(1)
                .take(NAMED)
                .map(|file| format!("also {}", file.display())),
        );
        finding.notes.extend(
            (files.len() > NAMED + 1).then(|| format!("and {} more", files.len() - NAMED - 1)),
        );
        finding
    }

    fn wrong_hands(
        &self,
        touched: &[&ChangedSubmission],
        author: Option<&str>,
        class: &ClassList,
    ) -> Result<Vec<Finding>> {
        let (roster, groups) = (&self.base.roster, self.base.groups_in_use()?);
        let is_known = author.is_some_and(|login| roster.knows_login(login));
        let students: BTreeMap<_, _> = touched
            .iter()
            .rev()
            .map(|it| (&it.entrant, it.first_file.as_path()))
            .collect();
        let mut problems = Vec::new();
        for (at, (entrant, file)) in students.iter().enumerate() {
            let (name, group) = (entrant.name(), entrant.group().unwrap_or_default());
            let member = roster.member(entrant);
            let is_claimed = member.is_some_and(|member| !member.logins.is_empty());
            let is_owner = |login: &&str| member.is_some_and(|member| member.has_login(login));
            if let Some(login) = author.filter(|login| (is_claimed || is_known) && !is_owner(login))
            {
                let message =
                    format!("the folder of `{name}` does not belong to the login `{login}`");
                let help = "change only your own folder; if this is yours, ask for `logins` in the roster to say so";
                problems.push(problem(file, message, help));
            } else if let Some((first, _)) =
                students.first_key_value().filter(|_| !is_known && at > 0)
            {
                let [first, second] = [first, entrant]
                    .map(|it| format!("{}/{}", it.group().unwrap_or_default(), it.name()));
                let message = format!(
                    "this pull request changes two students' folders: `{first}` and `{second}`"
                );
                problems.push(problem(
                    file,
                    message,
                    "change only your own; if both are yours, ask for an alias in the roster",
                ));
            }
            let is_placed = class.contains_key(entrant)
                || member.is_some_and(|member| member.group().is_some());
            if let Some(other) = class
                .keys()
                .find(|it| it.name() == name)
                .filter(|_| !is_placed)
            {
                let message = format!(
                    "`{name}` is already in the group `{}`",
                    other.group().unwrap_or_default()
                );
                let finding = problem(
                    file,
                    message,
                    "if that is you, hand in there; if not, choose another name",
                );
                // Without logins it may be a namesake.
                problems.push(if is_claimed {
                    finding
                } else {
                    finding.warning()
                });
            }
            // Ranks count within a group, so a group of one's own would be worth full marks.
            if !groups.is_empty() && !groups.iter().any(|known| known == group) {
                let help = suggest(group, groups.iter().map(String::as_str))
                    + "; a new one needs `groups` in course.toml";
                problems.push(problem(
                    file,
                    format!("the course has no group `{group}`"),
                    help,
                ));
            }
        }
        Ok(problems)
    }

    fn cautions(&self, submissions: &[ChangedSubmission], class: &ClassList) -> Vec<Finding> {
        let (roster, mut cautions) = (&self.base.roster, Vec::new());
        let known: BTreeSet<_> = class.keys().map(Entrant::name).collect();
        let all = known
            .iter()
            .cloned()
            .chain(submissions.iter().map(|it| it.entrant.name()))
            .collect();
        let doubtful = self.base.doubtful_names(&all);
        for ChangedSubmission {
            task,
            entrant,
            first_file,
            ..
        } in submissions
        {
            let name = entrant.name();
            let mut caution = |message, help| cautions.push(problem(first_file, message, help));
            if roster.has_withdrawn(entrant) {
                caution(
                    format!("`{name}` has withdrawn, so this will not be graded"),
                    "if that is wrong, tell the instructor",
                );
            }
            if let Some(deadline) = roster
                .deadline_for(&task.name, entrant)
                .filter(|it| *it < Timestamp::now())
            {
                caution(
                    format!(
                        "the deadline for `{}` was {deadline}, so this will not count",
                        task.name
                    ),
                    "ask the instructor for more time",
                );
            }
            let pair = doubtful
                .iter()
                .find(|(one, other)| [*one, *other].contains(&name.as_str()));
            if let Some((one, other)) = pair.filter(|_| !known.contains(&name)) {
                let near = if *one == name { other } else { one };
                caution(
                    format!("`{name}` is new, and looks like `{near}`"),
                    "if that is you, use the same spelling for every task",
                );
            }
        }
        let general = |message: &str, help: &str| Finding::new(Kind::Rule, message).help(help);
        if self.borrows_settings {
            cautions.push(general(
                "the base has no course.toml, so the one here was used",
                "commit it to the base",
            ));
        }
        if self.has_uncommitted {
            cautions.push(general(
                "some edits are not committed, so they were not checked",
                "commit them, or use `runner check`",
            ));
        }
        cautions
    }
}
