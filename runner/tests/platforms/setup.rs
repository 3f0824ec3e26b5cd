//! A course whose task gives 5 points, and zips as the platforms make them.

use std::collections::BTreeMap;
use std::fs;
use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};

use zip::write::SimpleFileOptions;
use zip::{DateTime, ZipWriter};

use crate::support::{Course, Json, RIGHT, SCALE, Text, WRONG, scale_cpp};

/// The deadline of `scale`, at the end of 10 January 2020.
pub const DEADLINE: &str = "deadlines.scale = 2020-01-10T23:59:59Z";
/// A tenth of the points is lost with each day.
pub const LATE_SHARE: &str = "scoring.late = 'max(0, 1 - 0.1 * ceil(days))'";

/// A course in git, in which a right `scale` earns 5 points.
pub fn course(settings: &str) -> Course {
    let course = Course::new();
    course.configure(settings);
    course.set_spec(&spec());
    course.git("init -b main");
    course.commit_on(1);
    course
}

/// The spec of `scale`, with 5 points.
pub fn spec() -> String {
    let sizes = "sizes = { n = [10, 1000] }";
    SCALE.edited(sizes, &format!("points = 5\n{sizes}"))
}

pub fn right() -> String {
    scale_cpp(RIGHT)
}

pub fn wrong() -> String {
    scale_cpp(WRONG)
}

/// A zip that is being written.
pub struct Zip {
    writer: ZipWriter<Cursor<Vec<u8>>>,
    options: SimpleFileOptions,
}

impl Zip {
    /// An empty zip, whose entries will be dated at noon on this day of January 2020.
    pub fn on(day: u8) -> Self {
        let zip = Self {
            writer: ZipWriter::new(Cursor::new(Vec::new())),
            options: SimpleFileOptions::default().compression_level(Some(1)),
        };
        zip.at(day, 12)
    }

    /// Dates the further entries at this hour of this day.
    pub fn at(mut self, day: u8, hour: u8) -> Self {
        let date = DateTime::from_date_and_time(2020, 1, day, hour, 0, 0).unwrap();
        self.options = self.options.last_modified_time(date);
        self
    }

    pub fn file(mut self, name: &str, bytes: impl AsRef<[u8]>) -> Self {
        self.writer.start_file(name, self.options).unwrap();
        self.writer.write_all(bytes.as_ref()).unwrap();
        self
    }

    pub fn link(mut self, name: &str, target: &str) -> Self {
        self.writer.add_symlink(name, target, self.options).unwrap();
        self
    }

    pub fn bytes(self) -> Vec<u8> {
        self.writer.finish().unwrap().into_inner()
    }

    /// Saves the zip beside `course`, and returns the command line that collects it for `scale`.
    pub fn save(self, course: &Course, name: &str) -> String {
        course.write(course.outside(name), self.bytes());
        format!("collect scale ../{name}")
    }
}

/// Each student's name and score in `scale`.
#[track_caller]
pub fn scores(course: &Course) -> String {
    let board = course.leaderboard();
    let score =
        |row: &serde_json::Value| format!("{}={}", row["student"].text(), row["score"].number());
    Vec::from_iter(board.items().iter().map(score)).join(" ")
}

/// Every file under `top` but git's, by its path from there.
pub fn files_under(top: &Path) -> BTreeMap<String, Vec<u8>> {
    let mut files = BTreeMap::new();
    let mut unvisited = vec![PathBuf::from(top)];
    while let Some(path) = unvisited.pop() {
        if path.ends_with("my course/.git") || path.ends_with(".work/repositories") {
            continue;
        }
        if path.is_dir() {
            unvisited.extend(fs::read_dir(path).unwrap().map(|it| it.unwrap().path()));
        } else {
            let name = path.strip_prefix(top).unwrap().to_str().unwrap();
            files.insert(name.into(), fs::read(&path).unwrap());
        }
    }
    files
}

/// The paths of the files among the submissions to `scale`.
pub fn handed_in(course: &Course) -> Vec<String> {
    let folder = course.path(crate::support::SCALE_FOLDER);
    files_under(&folder).into_keys().collect()
}
