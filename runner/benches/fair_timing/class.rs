//! A course of vector additions whose kernels take a chosen time.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::{TimedRun, scratch_folder, write_file};

const SPEC: &str = include_str!("../../../specs/vector_add.toml");
const KERNEL: &str = include_str!("work.cu");
const CUDA: &str = include_str!("solution.cu");
const PYTHON: &str = include_str!("solution.py");

/// On an H100 a call takes so long by itself, and a microsecond more for so many steps.
const FIXED_MICROSECONDS: f64 = 19.0;
const STEPS_PER_MICROSECOND: f64 = 196.0;

/// The times of the kernels that are tried, in microseconds.
pub const KERNEL_TIMES: [f64; 3] = [90.0, 270.0, 2700.0];
/// The way of a submission that tampers with nothing.
pub const HONEST: &str = "honest";

/// The language of a submission.
#[derive(Clone, Copy, Debug)]
pub enum Language {
    Cuda,
    Python,
}

/// A course in a scratch folder.
pub struct Class(TempDir);

/// Each student's result in one grading.
pub type Results = BTreeMap<String, Value>;

impl Class {
    pub fn new() -> Self {
        let folder = scratch_folder();
        let (head, _) = SPEC.split_once("[[cases]]").expect("the spec has cases");
        // Every thread of this size is resident at once, so a kernel can wait for all its blocks.
        let spec = format!("{head}[[cases]]\nsizes.N = 100\n[bench]\nsizes.N = '2^17'");
        write_file(&folder.path().join("specs/chain.toml"), spec);
        write_file(&folder.path().join("course.toml"), "tasks = ['chain']");
        Self(folder)
    }

    /// Adds a student whose kernel takes about so many `microseconds`, and returns their name.
    pub fn add(&self, language: Language, way: &str, microseconds: f64) -> String {
        let name = format!("example_{language:?}_{way}_{microseconds:.0}").to_lowercase();
        let folder = self.0.path().join("student-submissions/default/chain");
        let folder = folder.join(&name);
        let steps = ((microseconds - FIXED_MICROSECONDS) * STEPS_PER_MICROSECOND) as u64;
        write_file(&folder.join("work.cu"), KERNEL);
        match language {
            Language::Cuda => {
                let source = format!("#define WAY {way:?}\n#define STEPS {steps}\n{CUDA}");
                write_file(&folder.join("solution.cu"), source);
            }
            Language::Python => {
                let settings = format!("WAY = {way:?}\nSTEPS = {steps}");
                let source = PYTHON.replace("WAY = \"honest\"\nSTEPS = 0", &settings);
                write_file(&folder.join("solution.py"), source);
            }
        }
        name
    }

    /// Has `runner` time everybody, with these further options.
    pub fn grade(&self, runner: &Path, options: &[&str]) -> Results {
        let mut grade = Command::new(runner);
        grade.args(["grade", "--retime", "--device", "gpu", "--format", "json"]);
        let graded = TimedRun::of(grade.args(options).current_dir(self.0.path())).json();

        let results = graded["results"].as_array().into_iter().flatten();
        let with_name = |result: &Value| Some((result["student"].as_str()?.into(), result.clone()));
        results.filter_map(with_name).collect()
    }
}

/// The time of a result in microseconds, if it has one.
pub fn microseconds(result: &Value) -> Option<f64> {
    Some(result["seconds"].as_f64()? * 1e6)
}
