//! Random courses, graded at random moments, get the marks of a plain model.
//!
//! Work lands in a hub, as on GitHub. The instructor has a clone, in which they pull, merge, grade
//! and commit.

use std::collections::BTreeMap;
use std::env;
use std::ops::RangeInclusive;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use serde_json::{Value, json};

use crate::support::{Course, Json, OFF_BY_ONE, RIGHT, SCALE, TUNED, WRONG, scale_cpp};

const STUDENTS: [&str; 4] = ["ada", "ben", "cat", "dan"];
const CHANGES: [&str; 4] = [RIGHT, TUNED, WRONG, OFF_BY_ONE];
/// The days of January on each of which one event happens.
const DAYS: RangeInclusive<usize> = 2..=27;
const RANK_POINTS: usize = 32;

/// What can happen on a day.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Event {
    /// A student's work is committed straight to the hub.
    Commit,
    /// A student's branch is taken in.
    Topic(Merge),
    /// The work of two students is committed together.
    Batch,
    /// A file that is not a source is added to a student's folder.
    Notes,
    /// A student's folder is deleted.
    Delete,
    /// A student moves to the other group.
    Move,
    /// A group, or the task's folder, gets a new name.
    Rename,
}

/// How a student's branch is taken in.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Merge {
    InHub,
    Squash,
    Rebase,
    /// The instructor merges it in their clone, and pushes later.
    InClone,
}

const EVENTS: [Event; 10] = [
    Event::Commit,
    Event::Topic(Merge::InHub),
    Event::Topic(Merge::Squash),
    Event::Topic(Merge::Rebase),
    Event::Topic(Merge::InClone),
    Event::Batch,
    Event::Notes,
    Event::Delete,
    Event::Move,
    Event::Rename,
];

#[derive(Clone, Copy)]
struct Version {
    /// The day on which it reached the course's branch.
    day: usize,
    passes: bool,
}

#[derive(Default)]
struct Student {
    /// An index into [`Simulation::groups`].
    group: usize,
    has_folder: bool,
    versions: Vec<Version>,
}

impl Student {
    fn on_time(&self, deadline: usize) -> impl Iterator<Item = &Version> {
        self.versions
            .iter()
            .filter(move |version| version.day <= deadline)
    }

    fn day_of_first_pass(&self, deadline: usize) -> Option<usize> {
        let first_pass = self.on_time(deadline).find(|version| version.passes)?;
        Some(first_pass.day)
    }
}

/// Two repositories, and the plain facts of what happened in them.
/// It prints each step, which the test harness shows if the test fails.
struct Simulation {
    random: ChaCha8Rng,
    hub: Course,
    instructors: Course,
    /// The student whose work the instructor has merged, and not yet pushed.
    unpushed: Option<&'static str>,
    /// Such a merge has been rebased, so that only the instructor's reflog has its date.
    has_rebased_work: bool,
    day: usize,
    deadline: usize,
    task_folder: String,
    groups: [String; 2],
    students: BTreeMap<&'static str, Student>,
}

impl Simulation {
    fn new(seed: u64) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let deadline = 12 + random.next_u32() as usize % 12;
        println!("seed {seed}, deadline {deadline}");

        let hub = Course::new();
        hub.configure(&format!("deadlines.scale = 2020-01-{deadline}T23:59:59Z"));
        hub.set_spec(&format!("ranked = false\n{SCALE}"));
        let groups = ["morning", "evening"].map(String::from);
        for group in &groups {
            hub.write(format!("student-submissions/{group}/README.md"), group);
        }
        hub.git("init -b main");
        hub.git("config receive.denyCurrentBranch updateInstead");
        hub.commit_on(1);

        let mut students = BTreeMap::from(STUDENTS.map(|name| (name, Student::default())));
        students.get_mut("dan").unwrap().group = 1;
        Self {
            random,
            instructors: hub.cloned(),
            hub,
            unpushed: None,
            has_rebased_work: false,
            day: 1,
            deadline,
            task_folder: "scale".into(),
            groups,
            students,
        }
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.next_u32() as usize % choices.len()]
    }

    fn is_one_in(&mut self, count: u32) -> bool {
        self.random.next_u32().is_multiple_of(count)
    }

    fn student(&mut self, name: &str) -> &mut Student {
        self.students.get_mut(name).unwrap()
    }

    fn folder_of(&self, name: &str) -> String {
        let group = &self.groups[self.students[name].group];
        format!("student-submissions/{group}/{}/{name}", self.task_folder)
    }

    fn write_source(&self, repository: &Course, name: &str, change: &str) {
        repository.write(
            format!("{}/scale.cpp", self.folder_of(name)),
            scale_cpp(change),
        );
    }

    fn note_arrival(&mut self, name: &str, change: &str) {
        let version = Version {
            day: self.day,
            passes: [RIGHT, TUNED].contains(&change),
        };
        let student = self.student(name);
        student.has_folder = true;
        student.versions.push(version);
    }

    fn simulate_day(&mut self) {
        let name = self.pick(&STUDENTS);
        let change = self.pick(&CHANGES);
        let event = self.pick(&EVENTS);
        println!("day {}: {event:?} {name} {change:?}", self.day);

        // The repositories are first made equal wherever a conflict could arise.
        let reaches_others = matches!(
            event,
            Event::Topic(Merge::InClone) | Event::Batch | Event::Move | Event::Rename
        );
        if reaches_others || self.unpushed == Some(name) {
            self.pull();
            self.push();
        }

        match event {
            Event::Topic(merge) => return self.take_in_topic(merge, name, change),
            Event::Commit => self.hand_in(name, change),
            Event::Batch => {
                let other = self.pick(&STUDENTS);
                self.hand_in(name, change);
                self.hand_in(other, change);
            }
            _ if !self.students[name].has_folder => {}
            Event::Notes => {
                let file = format!("{}/notes.txt", self.folder_of(name));
                self.hub.write(file, self.day.to_string());
            }
            Event::Delete => {
                self.hub.git(&format!("rm -r {}", self.folder_of(name)));
                self.student(name).has_folder = false;
            }
            Event::Move => {
                let old = self.folder_of(name);
                self.student(name).group ^= 1;
                self.move_folder(&old, &self.folder_of(name));
            }
            Event::Rename if self.is_one_in(2) => self.rename_group(self.students[name].group),
            Event::Rename => self.rename_task_folder(),
        }
        self.hub.commit_on(self.day);
    }

    fn hand_in(&mut self, name: &str, change: &str) {
        self.write_source(&self.hub, name, change);
        self.note_arrival(name, change);
    }

    /// The student has dated their two commits on the first day, and the first is always right.
    fn take_in_topic(&mut self, merge: Merge, name: &'static str, change: &str) {
        let repository = match merge {
            Merge::InClone => &self.instructors,
            _ => &self.hub,
        };
        repository.git("switch --force-create topic");
        for draft in ["// a draft", change] {
            self.write_source(repository, name, draft);
            repository.git("add .");
            repository.git("commit --author='student <student@example.com>' -m 'A change'");
        }
        if merge == Merge::Rebase {
            repository.git_on(self.day, "rebase --force-rebase main");
        }

        repository.git("switch main");
        let command = match merge {
            Merge::Rebase => "merge --ff-only topic",
            Merge::Squash => "merge --squash topic",
            Merge::InHub | Merge::InClone => "merge --no-ff --no-edit topic",
        };
        repository.git_on(self.day, command);
        if merge == Merge::Squash {
            repository.commit_on(self.day);
        }

        if merge == Merge::InClone {
            self.unpushed = Some(name);
        }
        self.note_arrival(name, change);
    }

    fn move_folder(&self, old: &str, new: &str) {
        if self.hub.path(old).exists() {
            self.hub.rename(old, new);
        }
    }

    fn rename_group(&mut self, group: usize) {
        let name = format!("renamed_{}", self.day);
        let old = format!("student-submissions/{}", self.groups[group]);
        self.move_folder(&old, &format!("student-submissions/{name}"));
        self.groups[group] = name;
    }

    fn rename_task_folder(&mut self) {
        let name = format!("renamed_{}", self.day);
        for group in &self.groups {
            let old = format!("student-submissions/{group}/{}", self.task_folder);
            self.move_folder(&old, &format!("student-submissions/{group}/{name}"));
        }
        self.hub
            .set_spec(&format!("folder = '{name}'\nranked = false\n{SCALE}"));
        self.task_folder = name;
    }

    fn pull(&mut self) {
        const REBASE: &str = "pull --rebase";
        let pull = self.pick(&[
            "pull --no-rebase --no-edit",
            "merge --no-edit origin/main",
            REBASE,
        ]);
        println!("{pull}");
        if pull == REBASE && self.unpushed.is_some() {
            self.has_rebased_work = true;
        }
        self.instructors.git("fetch");
        self.instructors.git_on(self.day, pull);
    }

    fn push(&mut self) {
        self.instructors.git("push");
        self.unpushed = None;
    }

    /// A Rank is one more than the number of classmates who first passed on an earlier day.
    fn expected_rank(&self, student: &Student) -> Option<usize> {
        let own_day = student.day_of_first_pass(self.deadline)?;
        let classmates = self
            .students
            .values()
            .filter(|other| other.group == student.group);
        let days = classmates.filter_map(|other| other.day_of_first_pass(self.deadline));
        Some(1 + days.filter(|&day| day < own_day).count())
    }

    /// The rest of the rules: the last version that was on time stands.
    fn expected_marks(&self) -> Vec<Value> {
        let mut marks = Vec::new();
        for (name, student) in &self.students {
            let Some(latest) = student.versions.last() else {
                continue;
            };
            let standing = student.on_time(self.deadline).last();
            let shown = standing.unwrap_or(latest);
            let rank = self.expected_rank(student);
            marks.push(json!({
                "student": name,
                "group": self.groups[student.group],
                "verdict": if shown.passes { "passed" } else { "test-failed" },
                "late": standing.is_none(),
                "rank": rank,
                "score": rank.map_or(0, |rank| RANK_POINTS + 1 - rank) as f64,
                "pending": false,
            }));
        }
        marks
    }

    /// Grades in `repository`, and asserts that the marks are the expected ones.
    fn grade_in(&self, repository: &Course) {
        const FIELDS: [&str; 7] = [
            "student", "group", "verdict", "late", "rank", "score", "pending",
        ];
        println!("grade");
        repository.succeeds("grade");
        let mut marks = Vec::new();
        for row in repository.leaderboard().items() {
            marks.push(Value::from_iter(
                FIELDS.map(|field| (field, row[field].clone())),
            ));
        }
        assert_eq!(marks, self.expected_marks());
    }
}

fn simulate_course(seed: u64) {
    let mut simulation = Simulation::new(seed);
    for day in DAYS {
        simulation.day = day;
        simulation.simulate_day();
        if simulation.is_one_in(6) {
            simulation.pull();
            simulation.grade_in(&simulation.instructors);
            simulation.instructors.commit_on(day);
        }
    }

    simulation.day += 1;
    simulation.pull();
    simulation.push();
    simulation.grade_in(&simulation.instructors);
    simulation.instructors.commit_on(simulation.day);
    simulation.push();

    // Somebody else grades it all at once. They have only the history, and also the timeline if
    // that alone has a date.
    let fresh = simulation.hub.cloned();
    if simulation.has_rebased_work {
        fresh.remove("results/ledger/scale/students");
    } else {
        fresh.remove("results");
    }
    simulation.grade_in(&fresh);
}

/// `HISTORIES=200 cargo test random_histories` tries more.
#[test]
fn the_marks_are_those_of_a_plain_model() {
    let count = env::var("HISTORIES").map_or(6, |count| count.parse().unwrap());
    for seed in 0..count {
        simulate_course(seed);
    }
}
