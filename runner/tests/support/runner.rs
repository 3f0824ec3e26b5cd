//! Runs the runner in a course.

use std::env;
use std::process::Command;

use serde_json::Value;

use super::course::Course;
use super::json::Json;
use super::mocks::{mock_gpu, numpy, shared_folder};
use super::process::{Exit, Printed, Run, command_for};
use super::programs::{FORGE, scale_cpp, scale_cu};
use super::variants::Variants;

/// The options that choose the emulator, whether or not this machine has a GPU.
pub const EMULATED: [&str; 2] = ["--device", "emulator"];

/// The options that demand a real GPU.
pub const ON_GPU: [&str; 2] = ["--device", "gpu"];

impl Course {
    /// The runner, with the arguments in `line`.
    ///
    /// What a finding says depends on the values, so a test gets the same ones on every run.
    pub fn runner(&self, line: &str) -> Command {
        let mut command = self.unseeded_runner(line);
        let takes_seed = matches!(line.split(' ').next(), Some("check" | "lint" | "pr"));
        if takes_seed && !line.contains("--seed") {
            let seed = env::var("TEST_SEED").unwrap_or("1".into());
            command.args(["--seed", &seed]);
        }
        command
    }

    /// The runner, with no argument but those in `line`.
    pub fn unseeded_runner(&self, line: &str) -> Command {
        // All tests share one cache, so that the toolkit is installed once at most.
        let cache = shared_folder("cache");
        let mut command = command_for(env!("CARGO_BIN_EXE_runner"));
        command
            .args(shlex::split(line).unwrap())
            .current_dir(&self.root)
            .env("NO_COLOR", "1")
            .env("RUNNER_CACHE", cache)
            .env("RUNNER_LOCKS", self.outside(""))
            .env("XDG_STATE_HOME", self.outside("state"))
            .env_remove("GITHUB_ACTIONS")
            .env_remove("GITHUB_STEP_SUMMARY")
            .env_remove("GITHUB_EVENT_PATH");
        command
    }

    /// The runner on a machine with the mock driver.
    pub fn runner_with_driver(&self, line: &str) -> Command {
        let mut command = self.runner(line);
        command.envs(mock_gpu());
        command
    }

    /// Runs the runner.
    pub fn run(&self, line: &str) -> Exit {
        self.runner(line).run()
    }

    /// Runs the runner, and asserts that it exits with status 0.
    #[track_caller]
    pub fn succeeds(&self, line: &str) -> Printed {
        self.runner(line).succeeds()
    }

    /// Runs the runner with `--format json`, asserts status 0, and returns the document.
    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        self.runner(line).json()
    }

    /// Runs a `check`, and returns its [outcome](Exit::outcome).
    #[track_caller]
    pub fn outcome(&self, line: &str) -> Value {
        self.runner(line).outcome()
    }

    /// Runs `grade`, asserts status 0, and returns its results.
    #[track_caller]
    pub fn grade(&self) -> Value {
        self.grade_with("")
    }

    /// Runs `grade` with these options, asserts status 0, and returns its results.
    #[track_caller]
    pub fn grade_with(&self, options: &str) -> Value {
        self.json(&format!("grade {options}"))["results"].take()
    }

    /// The rows of the first leaderboard, in the order of the students' names.
    #[track_caller]
    pub fn leaderboard(&self) -> Value {
        let mut rows = self.json("report")["tasks"][0]["rows"].items().to_vec();
        rows.sort_by_key(|row| row["student"].to_string());
        rows.into()
    }

    /// One [column](Json::column) of the [leaderboard](Course::leaderboard).
    #[track_caller]
    pub fn board(&self, field: &str) -> String {
        self.leaderboard().column(field)
    }

    /// The report as CSV.
    #[track_caller]
    pub fn gradebook(&self) -> String {
        self.succeeds("report --format csv").out
    }

    /// Writes `source` into the folder `work`, and returns the command that checks that folder.
    pub fn checker(&self, file: &str, source: impl AsRef<[u8]>) -> Command {
        self.write(format!("work/{file}"), source);
        self.runner(&format!("check {} work", self.task))
    }

    /// The command that checks [`scale_cpp`] with `change`.
    pub fn cpp_checker(&self, change: &str) -> Command {
        self.checker("scale.cpp", scale_cpp(change))
    }

    /// The command that checks `source` as `solution.py`, with the mock driver and NumPy.
    pub fn python_checker(&self, source: impl AsRef<[u8]>) -> Command {
        let mut checker = self.checker("solution.py", source);
        checker.envs(mock_gpu()).env("PYTHONPATH", numpy());
        checker
    }

    /// The outcome of [`scale_cpp`] with `change`.
    #[track_caller]
    pub fn check(&self, change: &str) -> Value {
        self.cpp_checker(change).outcome()
    }

    /// The outcome of [`scale_cu`] with `change`, on the emulator.
    #[track_caller]
    pub fn emulate(&self, change: &str) -> Value {
        self.checker("scale.cu", scale_cu(change))
            .args(EMULATED)
            .outcome()
    }

    /// The command that checks the variant `name`.
    #[track_caller]
    pub fn variant_checker(&self, variants: Variants, name: &str) -> Command {
        self.write_variants("work", variants);
        let mut checker = self.runner(&format!("check {} work", self.task));
        checker.envs(variants.choice(name));
        checker
    }

    /// The outcome of the variant `name`.
    #[track_caller]
    pub fn check_variant(&self, variants: Variants, name: &str) -> Value {
        self.variant_checker(variants, name).outcome()
    }

    /// The outcome of the variant `name`, on the emulator.
    #[track_caller]
    pub fn emulate_variant(&self, variants: Variants, name: &str) -> Value {
        self.variant_checker(variants, name)
            .args(EMULATED)
            .outcome()
    }

    /// Writes a source of variants into `folder`, with the headers that it may include.
    pub fn write_variants(&self, folder: &str, variants: Variants) {
        self.write(format!("{folder}/{}", variants.file), variants.source);
        self.write(
            format!("{folder}/variant.h"),
            include_str!("../fixtures/variants/variant.h"),
        );
        self.write(format!("{folder}/forge.h"), FORGE);
    }
}
