//! Takes in work from each student's own repository.
//!
//! A student can write any date on a commit. So a date is believed only between two times that the
//! runner saw for itself: the last collection that lacked the commit, and the first that had it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use rayon::prelude::*;

use super::intake::{Change, CollectedStudent, Collection, Intake};
use super::remark::{MAX_BYTES, MAX_FILES, Refusal, RemarkKind};
use super::repository_layout::Layout;
use super::unpack::{Incoming, Unpacked, Unpacker};
use crate::course::{Course, Entrant, Mirror, MirrorFile};
use crate::error::{Error, Result};
use crate::events::Observer;
use crate::ledger::{Account, Ledger, Platform, PlatformTime, Receipt};
use crate::machine::lock::Lock;
use crate::spec::Task;

/// What stands for a task's name in the roster's `repository`.
const TASK_PLACEHOLDER: &str = "{task}";
/// For so many days after a deadline, a collection that finds nothing new is noted once a day.
const NOTED_DAYS: i64 = 30;

/// Each repository's copy by its address, or why there is none.
type Mirrors = BTreeMap<String, Result<Mirror, Refusal>>;

/// Fetches the repositories that the roster lists, and takes in each new version of `tasks`.
pub fn collect_repositories(
    course: &Course,
    tasks: &[Task],
    group: Option<&str>,
    observer: Observer,
) -> Result<Vec<Collection>> {
    let owners = owners(course, group)?;
    let ledger = Ledger::in_results(&course.results());
    let folder = ledger.work().create()?.join("repositories");
    let reason = "another runner is collecting the repositories";
    let _lock = Lock::at(&folder.with_extension("fetching"), reason, observer)?;

    let now = Timestamp::now();
    let addresses: BTreeSet<String> = tasks
        .iter()
        .flat_map(|task| owners.values().map(|written| address_for(written, task)))
        .collect();
    let fetch = |address: String| {
        let fetched = Mirror::fetch(&folder, &address, &course.root)?;
        Ok((address, fetched.map_err(Refusal::Unreachable)))
    };
    let mirrors: Mirrors = addresses
        .into_par_iter()
        .map(fetch)
        .collect::<Result<_>>()?;

    let all_tasks = course.task_list().sound;
    let mut collections = Vec::new();
    for task in tasks {
        let reader = TaskReader {
            course,
            task,
            other_tasks: all_tasks.iter().filter(|it| it.name != task.name).collect(),
            now,
        };
        collections.push(reader.collect(&owners, &mirrors, observer)?);
    }
    Ok(collections)
}

/// The `repository` of each student who has one and has not withdrawn.
fn owners(course: &Course, group: Option<&str>) -> Result<BTreeMap<Entrant, String>> {
    let mut owners = BTreeMap::new();
    for listed in course.listed_students()? {
        let mut student = listed.entrant;
        let Some(member) = course.roster.member(&student) else {
            continue;
        };
        if let Some(repository) = &member.repository
            && !member.withdrawn
        {
            if !listed.is_group_known {
                student = Entrant::student(course.group_for_newcomers(group)?, student.name());
            }
            owners.insert(student, repository.clone());
        }
    }
    if owners.is_empty() {
        return Err(Error::caller(
            "the roster lists no repository",
            "under [roster] in course.toml, write lines such as \
             example_naive = { repository = \"git@example.org:naive/gpu.git\" }",
        ));
    }
    Ok(owners)
}

fn address_for(written: &str, task: &Task) -> String {
    written.replace(TASK_PLACEHOLDER, &task.name)
}

/// Reads one task out of the students' repositories.
struct TaskReader<'a> {
    course: &'a Course,
    task: &'a Task,
    other_tasks: Vec<&'a Task>,
    /// When this collection began.
    now: Timestamp,
}

/// What is new in one student's repository.
struct News {
    collected: CollectedStudent,
    receipts: Vec<Receipt>,
    /// Whether the repository's latest commit could be read.
    is_complete: bool,
}

impl TaskReader<'_> {
    fn collect(
        &self,
        owners: &BTreeMap<Entrant, String>,
        mirrors: &Mirrors,
        observer: Observer,
    ) -> Result<Collection> {
        let mut intake = Intake::open(self.course, self.task, observer)?;
        let read = |(student, written): (&Entrant, &String)| {
            let mirror = &mirrors[&address_for(written, self.task)];
            let layout = Layout {
                task: self.task,
                other_tasks: &self.other_tasks,
                is_for_task_alone: written.contains(TASK_PLACEHOLDER),
            };
            self.read(student, mirror, &layout, &intake)
        };
        let all_news: Vec<News> = owners.par_iter().map(read).collect::<Result<_>>()?;

        let mut collection = Collection {
            task: self.task.name.clone(),
            platform: Platform::Repository,
            students: Vec::new(),
            strays: Vec::new(),
            warnings: Vec::new(),
        };
        let mut dated_by_students = 0;
        for news in all_news {
            let student = &news.collected.student;
            let deadline = self.course.roster.deadline_for(&self.task.name, student);
            let last_visit = intake.receipts.last_visit(student);
            if is_worth_noting(self.now, last_visit, deadline) && news.is_complete {
                intake.receipts.note_visit(student, self.now);
            }
            if news
                .receipts
                .iter()
                .any(|it| self.is_on_time_by_own_word(it, deadline))
            {
                dated_by_students += 1;
            }
            for receipt in news.receipts {
                intake.add(student, receipt);
            }
            collection.students.push(news.collected);
        }
        if dated_by_students > 0 {
            collection.warnings.push(format!(
                "in {dated_by_students} of the repositories, work on `{}` is on time only by the \
                 dates on its commits, which a student can choose; no later push can be",
                self.task.name
            ));
        }
        intake.finish(&mut collection)?;
        Ok(collection)
    }

    fn is_on_time_by_own_word(&self, receipt: &Receipt, deadline: Option<Timestamp>) -> bool {
        let (Some(PlatformTime::Instant(time)), Some(deadline)) = (receipt.time, deadline) else {
            return false;
        };
        time <= deadline && deadline < self.now
    }

    fn read(
        &self,
        student: &Entrant,
        mirror: &Result<Mirror, Refusal>,
        layout: &Layout,
        intake: &Intake,
    ) -> Result<News> {
        let account = Account {
            id: student.name(),
            name: student.name(),
            ..Account::default()
        };
        let mut news = News {
            collected: CollectedStudent::new(student.clone(), account),
            receipts: Vec::new(),
            is_complete: false,
        };
        let read = match mirror {
            Ok(mirror) => self.read_commits(mirror, layout, intake, &mut news)?,
            Err(refusal) => Err(refusal.clone()),
        };
        news.is_complete = read.is_ok();
        if let Err(refusal) = read {
            news.collected.change = Change::Refused(refusal);
        } else if news.receipts.is_empty() && intake.receipts.of(student).is_empty() {
            news.collected.change = Change::Absent;
        }
        Ok(news)
    }

    /// Adds a receipt to `news` for each new commit that changes the task's files. The inner error
    /// says why the last commit cannot be taken.
    fn read_commits(
        &self,
        mirror: &Mirror,
        layout: &Layout,
        intake: &Intake,
        news: &mut News,
    ) -> Result<Result<(), Refusal>> {
        let student = &news.collected.student;
        let mut earlier = intake.receipts.of(student).iter();
        let last = earlier.rfind(|receipt| receipt.commit.is_some());
        let commits = match mirror.commits_since(last.and_then(|last| last.commit.as_deref())) {
            Ok(commits) => commits,
            Err(error) => return Ok(Err(Refusal::Unreachable(error.message))),
        };

        let mut last_upload = last.map(|last| last.upload.clone());
        let mut earliest = intake
            .receipts
            .last_visit(student)
            .unwrap_or(Timestamp::UNIX_EPOCH);
        let mut outcome = Ok(());
        for commit in commits {
            earliest = earliest.max(commit.date.min(self.now));
            let unpacked = self.unpack(mirror, &commit.hash, layout);
            outcome = unpacked.as_ref().map(drop).map_err(Refusal::clone);
            let Ok(Unpacked { upload, remarks }) = unpacked else {
                continue;
            };
            news.collected.remarks = remarks;
            if upload.0.is_empty() || last_upload == Some(upload.hash()) {
                continue;
            }
            let hash = intake.stage(&upload)?;
            last_upload = Some(hash.clone());
            let account = news.collected.account.clone();
            news.receipts.push(Receipt {
                commit: Some(commit.hash),
                time: Some(PlatformTime::Instant(earliest)),
                ..Receipt::new(Platform::Repository, account, hash, self.now)
            });
        }
        Ok(outcome)
    }

    /// The task's files in one commit. It has none if the task's source is not there.
    fn unpack(&self, mirror: &Mirror, commit: &str, layout: &Layout) -> Result<Unpacked, Refusal> {
        let unreachable = |error: Error| Refusal::Unreachable(error.message);
        let listed = mirror.files(commit).map_err(unreachable)?;
        let all_files = listed.ok_or(Refusal::TooManyFiles)?;
        let paths: Vec<&Path> = all_files.iter().map(|file| Path::new(&file.path)).collect();
        let folder = match layout.task_folder(&paths) {
            Ok(folder) => folder,
            Err(remarks) => {
                let upload = Default::default();
                return Ok(Unpacked { upload, remarks });
            }
        };

        let is_taken = |file: &&MirrorFile| {
            let inside = Path::new(&file.path).strip_prefix(folder);
            inside.is_ok_and(|inside| !layout.is_of_other_task(inside))
        };
        let files: Vec<&MirrorFile> = all_files.iter().filter(is_taken).collect();
        if files.len() > MAX_FILES {
            return Err(Refusal::TooManyFiles);
        }
        if files
            .iter()
            .map(|file| file.bytes)
            .fold(0, u64::saturating_add)
            > MAX_BYTES
        {
            return Err(Refusal::TooLarge);
        }

        let mut unpacker = Unpacker::default();
        let contents = mirror.contents(&files).map_err(unreachable)?;
        for (file, mut bytes) in files.iter().zip(contents) {
            let inside = Path::new(&file.path).strip_prefix(folder);
            let inside = inside.map_or(file.path.as_str().into(), Path::to_string_lossy);
            let incoming = Incoming {
                path: &inside.replace('\\', "/"),
                declared_bytes: file.bytes,
                is_link: file.is_link,
                ..Incoming::default()
            };
            unpacker.add(incoming, &mut |_| Ok(std::mem::take(&mut bytes)))?;
        }
        let mut unpacked = unpacker.finish(self.task);
        // Every repository has its `.gitignore`.
        unpacked
            .remarks
            .retain(|remark| remark.kind != RemarkKind::GitFile);
        Ok(unpacked)
    }
}

/// Whether a visit `now` must be stored though it finds nothing new, since a later commit could
/// otherwise be dated back across the deadline, or across a further day after it.
fn is_worth_noting(
    now: Timestamp,
    last_visit: Option<Timestamp>,
    deadline: Option<Timestamp>,
) -> bool {
    let Some(deadline) = deadline.filter(|&deadline| deadline < now) else {
        return false;
    };
    let days = (now.duration_since(deadline).as_hours() / 24).min(NOTED_DAYS);
    let boundary = deadline + SignedDuration::from_hours(24 * days);
    last_visit.is_none_or(|visit| visit <= boundary)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_visit_is_noted_once_on_each_day_after_the_deadline() {
        let hour = |number: i64| Timestamp::UNIX_EPOCH + SignedDuration::from_hours(number);
        // The hour of this visit and that of the last, under a deadline at hour 100.
        for (now, last, is_noted) in [
            (90, None, false),
            (101, None, true),
            (101, Some(99), true),
            (110, Some(101), false),
            (125, Some(101), true),
            (9000, Some(8000), false),
        ] {
            let noted = is_worth_noting(hour(now), last.map(hour), Some(hour(100)));
            assert_eq!(noted, is_noted, "{now} {last:?}");
        }
    }
}
