//! Random courses, graded at random moments, get the marks of a plain model.
//! Work lands in a hub, as on GitHub. The instructor has a clone, where they pull, merge, grade and commit.

use std::collections::BTreeMap;
use std::fs;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use serde_json::{Value, json};

use crate::support::{Course, SCALE, WRONG, scale_cpp};

const STUDENTS: [&str; 4] = ["ada", "ben", "cat", "dan"];
const CHANGES: [&str; 4] = ["", "// tuned", WRONG, "y.push_back(0);"];
/// One thing happens on each of them.
const DAYS: std::ops::RangeInclusive<usize> = 2..=27;
const RANK_POINTS: usize = 32;

#[derive(Default)]
struct Student {
    group: usize,
    has_folder: bool,
    /// The day on which each reached the branch, and what it held.
    versions: Vec<(usize, &'static str)>,
}

struct World {
    random: ChaCha8Rng,
    hub: Course,
    own: Course,
    /// The student whose work the instructor has merged, and not yet pushed.
    unpushed: Option<&'static str>,
    /// Such a merge has been rebased, so that only the instructor's reflog has its date.
    has_rebased_work: bool,
    day: usize,
    deadline: usize,
    folder: String,
    groups: [String; 2],
    students: BTreeMap<&'static str, Student>,
    /// What happened, for the message of a failure.
    story: Vec<String>,
}

fn passes(change: &str) -> bool {
    CHANGES[..2].contains(&change)
}

impl World {
    fn new(seed: u64) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let deadline = 12 + random.next_u32() as usize % 12;
        let hub = Course::new();
        hub.write(
            "course.toml",
            format!("rounds = 1\ndeadlines.scale = 2020-01-{deadline}T23:59:59Z"),
        );
        hub.write("specs/scale.toml", format!("ranked = false\n{SCALE}"));
        let groups = ["morning", "evening"].map(String::from);
        for group in &groups {
            hub.write(format!("student-submissions/{group}/README.md"), group);
        }
        hub.git(&["init", "-b", "main"]);
        hub.git(&["config", "receive.denyCurrentBranch", "updateInstead"]);
        hub.commit_on(1);
        let students = STUDENTS.map(|name| {
            (
                name,
                Student {
                    group: usize::from(name == "dan"),
                    ..Student::default()
                },
            )
        });
        Self {
            random,
            own: hub.cloned(),
            hub,
            unpushed: None,
            has_rebased_work: false,
            day: 1,
            deadline,
            folder: "scale".into(),
            groups,
            students: students.into(),
            story: vec![format!("seed {seed}, deadline {deadline}")],
        }
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.next_u32() as usize % choices.len()]
    }

    fn folder_of(&self, name: &str) -> String {
        format!(
            "student-submissions/{}/{}/{name}",
            self.groups[self.students[name].group], self.folder
        )
    }

    fn write(&self, clone: &Course, name: &str, change: &str) {
        clone.write(
            format!("{}/scale.cpp", self.folder_of(name)),
            scale_cpp(change),
        );
    }

    fn arrives(&mut self, name: &'static str, change: &'static str) {
        let student = self.students.get_mut(name).unwrap();
        student.has_folder = true;
        student.versions.push((self.day, change));
    }

    fn live_a_day(&mut self) {
        let name = self.pick(&STUDENTS);
        let change = self.pick(&CHANGES);
        let kinds = [
            "commit",
            "merge",
            "squash",
            "rebase",
            "merge here",
            "batch",
            "notes",
            "delete",
            "move",
            "rename",
        ];
        let kind = self.pick(&kinds);
        self.story
            .push(format!("day {}: {kind} {name} {change:?}", self.day));
        // Nobody has a conflict to resolve.
        if self.unpushed == Some(name) || ["merge here", "batch", "move", "rename"].contains(&kind)
        {
            self.pull();
            self.push();
        }
        match kind {
            "commit" | "batch" => {
                let names = if kind == "batch" {
                    vec![name, self.pick(&STUDENTS)]
                } else {
                    vec![name]
                };
                for name in names {
                    self.write(&self.hub, name, change);
                    self.arrives(name, change);
                }
            }
            "merge" | "squash" | "rebase" | "merge here" => {
                return self.take_in_topic(kind, name, change);
            }
            _ if !self.students[name].has_folder => {}
            "notes" => drop(self.hub.write(
                format!("{}/notes.txt", self.folder_of(name)),
                self.day.to_string(),
            )),
            "delete" => {
                self.hub.git(&["rm", "-r", &self.folder_of(name)]);
                self.students.get_mut(name).unwrap().has_folder = false;
            }
            "move" => {
                let old = self.folder_of(name);
                self.students.get_mut(name).unwrap().group ^= 1;
                self.move_folder(&old, &self.folder_of(name));
            }
            _ => self.rename_something(self.students[name].group),
        }
        self.hub.commit_on(self.day);
    }

    /// The student has dated their commits on the first day, and the first of two is always right.
    fn take_in_topic(&mut self, kind: &str, name: &'static str, change: &'static str) {
        let clone = if kind == "merge here" {
            &self.own
        } else {
            &self.hub
        };
        clone.git(&["switch", "--force-create", "topic"]);
        for draft in ["// a draft", change] {
            self.write(clone, name, draft);
            clone.git(&["add", "."]);
            clone.git(&[
                "commit",
                "--author=student <student@example.com>",
                "-m",
                "A change",
            ]);
        }
        if kind == "rebase" {
            clone.git_on(self.day, &["rebase", "--force-rebase", "main"]);
        }
        clone.git(&["switch", "main"]);
        match kind {
            "rebase" => drop(clone.git_on(self.day, &["merge", "--ff-only", "topic"])),
            "squash" => {
                clone.git(&["merge", "--squash", "topic"]);
                clone.commit_on(self.day);
            }
            _ => drop(clone.git_on(self.day, &["merge", "--no-ff", "--no-edit", "topic"])),
        }
        if kind == "merge here" {
            self.unpushed = Some(name);
        }
        self.arrives(name, change);
    }

    fn move_folder(&self, old: &str, new: &str) {
        let [old, new] = [old, new].map(|path| self.hub.root.join(path));
        if old.exists() {
            fs::create_dir_all(new.parent().unwrap()).unwrap();
            fs::rename(old, new).unwrap();
        }
    }

    /// The group, or the task's folder.
    fn rename_something(&mut self, group: usize) {
        let name = format!("renamed_{}", self.day);
        if self.pick(&[true, false]) {
            self.move_folder(
                &format!("student-submissions/{}", self.groups[group]),
                &format!("student-submissions/{name}"),
            );
            self.groups[group] = name;
            return;
        }
        for group in &self.groups {
            let [old, new] =
                [&self.folder, &name].map(|folder| format!("student-submissions/{group}/{folder}"));
            self.move_folder(&old, &new);
        }
        self.hub.write(
            "specs/scale.toml",
            format!("folder = '{name}'\nranked = false\n{SCALE}"),
        );
        self.folder = name;
    }

    fn pull(&mut self) {
        let ways: [&[&str]; 3] = [
            &["pull", "--no-rebase", "--no-edit"],
            &["merge", "--no-edit", "origin/main"],
            &["pull", "--rebase"],
        ];
        let way = self.pick(&ways);
        self.has_rebased_work |= way.contains(&"--rebase") && self.unpushed.is_some();
        self.story.push(way.join(" "));
        self.own.git(&["fetch"]);
        self.own.git_on(self.day, way);
    }

    fn push(&mut self) {
        self.own.git(&["push"]);
        self.unpushed = None;
    }

    /// The whole of the rules: what came last on time stands, and Ranks go by the day of the first pass.
    fn model(&self) -> Vec<Value> {
        let on_time = |student: &Student| {
            Vec::from_iter(
                student
                    .versions
                    .iter()
                    .copied()
                    .filter(|&(day, _)| day <= self.deadline),
            )
        };
        let first_pass = |student: &Student| {
            on_time(student)
                .iter()
                .find(|(_, change)| passes(change))
                .map(|it| it.0)
        };
        let mut marks = Vec::new();
        for (name, student) in self
            .students
            .iter()
            .filter(|(_, student)| !student.versions.is_empty())
        {
            let classmates = self
                .students
                .values()
                .filter(|other| other.group == student.group);
            let ahead = |day| {
                classmates
                    .filter_map(first_pass)
                    .filter(|&other| other < day)
                    .count()
            };
            let rank = first_pass(student).map(|day| 1 + ahead(day));
            let standing = on_time(student).pop();
            let (_, shown) = standing.or(student.versions.last().copied()).unwrap();
            marks.push(json!({
                "student": name,
                "group": self.groups[student.group],
                "verdict": if passes(shown) { "passed" } else { "test-failed" },
                "late": standing.is_none(),
                "rank": rank,
                "score": rank.map_or(0, |rank| RANK_POINTS + 1 - rank) as f64,
                "pending": false,
            }));
        }
        marks
    }

    fn grade_in(&self, clone: &Course) {
        let ran = clone.run(&["grade"]);
        assert_eq!(ran.status, 0, "{ran:?}\n{:#?}", self.story);
        let mut rows = clone.json(&["report"])["tasks"][0]["rows"]
            .as_array()
            .unwrap()
            .clone();
        rows.sort_by_key(|row| row["student"].to_string());
        let fields = [
            "student", "group", "verdict", "late", "rank", "score", "pending",
        ];
        let marks = rows
            .iter()
            .map(|row| Value::from_iter(fields.map(|field| (field, row[field].clone()))));
        assert_eq!(Vec::from_iter(marks), self.model(), "{:#?}", self.story);
    }
}

fn play(seed: u64) {
    let mut world = World::new(seed);
    for day in DAYS {
        world.day = day;
        world.live_a_day();
        if world.pick(&[true, false, false, false, false, false]) {
            world.pull();
            world.story.push("grade".into());
            world.grade_in(&world.own);
            world.own.commit_on(day);
        }
    }
    world.day += 1;
    world.pull();
    world.push();
    world.grade_in(&world.own);
    world.own.commit_on(world.day);
    world.push();
    // Somebody else grades it all at once. They have only the history, and the timeline if that alone has a date.
    let fresh = world.hub.cloned();
    let unknown = if world.has_rebased_work {
        "results/ledger/scale/students"
    } else {
        "results"
    };
    fs::remove_dir_all(fresh.root.join(unknown)).unwrap();
    world.grade_in(&fresh);
}

/// `HISTORIES=200 cargo test random_histories` tries more.
#[test]
fn the_marks_are_those_of_a_plain_model() {
    let count = std::env::var("HISTORIES").map_or(6, |count| count.parse().unwrap());
    (0..count).for_each(play);
}
