//! `list`, `show`, `new`, `doctor` and `completions`, and wrong calls.

use std::process::Command;

use crate::support::{
    Course, Json, RIGHT, Run, SCALE, SCALE_FOLDER, Text, Transcript, WRONG, built_in_specs,
    scale_cpp,
};

#[test]
fn the_built_in_tasks_serve_outside_any_course() {
    let nowhere = Course::none();
    let tasks = nowhere.json("list")["tasks"].column("task");
    tasks.assert_starts_with("vector_add gelu_omp gelu_cuda grid_stride ");

    let handout = nowhere.succeeds("show 6_softmax_cuda/").out;
    handout
        .assert_has("SoftmaxCUDA(const")
        .assert_has("rows=8192 cols=16384")
        .assert_has("<= 0.0001 * |want|")
        .assert_has("Use a kernel")
        .assert_has("Hints");

    nowhere
        .outcome("check gelu_omp --student REF --quick")
        .assert_passed();
    nowhere.run("grade").refused("there is no course.toml");
}

#[test]
fn of_the_built_in_tasks_a_course_scores_those_that_it_has_folders_for() {
    let course = Course::none();
    course.write("course.toml", "");
    assert_eq!(
        course.json("report")["tasks"].items().len(),
        built_in_specs().len()
    );

    course.succeeds("new sort --student example_naive --entry solution.py");
    let starter = course.read("student-submissions/default/sort/example_naive/solution.py");
    starter.assert_has("import torch");
    assert_eq!(course.json("report")["tasks"].column("task"), "sort");
    let handout = course.succeeds("show sort").out;
    handout.assert_has("data  f32[N]  changed in place");
}

#[test]
fn a_student_starts_edits_and_checks_without_naming_a_path() {
    let course = Course::new();
    course
        .run("check scale")
        .refused("runner new scale --student NAME");
    course.succeeds("new scale --student example_naive");
    course
        .outcome("check scale")
        .assert_found("test-failed", "wrong-length")
        .saying("has 0 elements");

    course.submit("example_naive", RIGHT);
    course.succeeds("new scale").out.assert_starts_with("kept ");
    let source = course.read(format!("{SCALE_FOLDER}/example_naive/scale.cpp"));
    assert_eq!(source, scale_cpp(RIGHT));
    let report = course.succeeds("check scale").out;
    report.assert_starts_with("scale  example_naive  PASSED");

    // A source in the current folder comes before the remembered student's.
    course.write("deep/down/scale.cpp", scale_cpp(WRONG));
    let mut from_below = course.runner("check scale");
    from_below.current_dir(course.path("deep/down"));
    let report = from_below.run().exited(1).out;
    report.assert_starts_with("scale  down  TEST FAILED");
}

#[test]
fn a_wrong_call_names_the_next_step() {
    let course = Course::new();
    course.submit("example_naive", RIGHT);
    let mut transcript = Transcript::default();
    let mut refusal_of = |call: &str| transcript.refusal(call, course.run(call));
    refusal_of("show scael").assert_has("did you mean `scale`?");
    refusal_of("check scale --student example_niave").assert_has("did you mean `example_naive`?");
    refusal_of("check scale missing").assert_has("cannot open missing");
    refusal_of("check scale --student example_naive --case five").assert_has("choose from `n=10`");
    refusal_of("new scale --student ../up").assert_has("cannot be a folder's name");
    refusal_of("list --course nowhere").assert_has("there is no course.toml in nowhere");
    refusal_of("list --format csv").assert_has("only `report` and `bench`");
    refusal_of("report --format svg").assert_has("only `bench`");
    transcript.assert_matches("wrong_calls");

    // These are in the words of the library that parses arguments.
    course.run("grade --rounds 0").refused("--rounds");
    let unknown = course.run("grade --fast --format json").exited(2).json();
    unknown["error"]["message"].text().assert_has("'--fast'");
}

#[test]
fn a_mistake_in_a_spec_is_quoted_at_its_line() {
    let course = Course::new();
    course.set_spec(&SCALE.edited("absolute", "absolut"));
    let printed = course.run("show scale --format json").exited(2);
    printed
        .err
        .assert_has("specs/scale.toml:17:1")
        .assert_has("17 | absolut = 1e-3")
        .assert_has("did you mean `absolute`?");
    assert_eq!(printed.json()["error"]["line"], 17);
}

#[test]
fn a_mistake_in_the_settings_is_quoted_at_its_line() {
    let course = Course::new();
    let mut transcript = Transcript::default();
    let mut refuses = |settings: &str, words: &str| {
        course.write("course.toml", settings);
        let reason = transcript.refusal(&format!("{settings:?}"), course.run("list"));
        reason.assert_has(words).assert_has("course.toml:2:");
    };
    refuses("\u{feff}\r\ntreads = 2\r\n", "did you mean `threads`?");
    refuses("\ntasks = ['scal']", "did you mean `scale`?");
    refuses("[scoring.weights]\nscale = -1", "a weight is");
    refuses("\nspecs = 'absent'", "no such folder");
    refuses("\nformat = 2\nfuture = true", "newer runner");
    transcript.assert_matches("faulty_settings");

    course.write("course.toml", "#".repeat(2 << 20));
    course.run("list").refused("1 MiB");
}

#[test]
fn new_never_guesses_a_group() {
    let course = Course::new();
    course.write(
        "student-submissions/morning/scale/example_naive/scale.cpp",
        "",
    );
    course.write("student-submissions/evening/.gitkeep", "");
    course.write("specs/unfinished.toml", "title =");
    let new = |rest: &str| course.run(&format!("new scale --student {rest}"));

    let known = new("example_naive").exited(0).out;
    known.assert_starts_with("kept    student-submissions/morning/");
    new("example_late").refused("--group: evening, morning");
    new("example_late --group Evening").refused("did you mean `evening`?");
    let added = new("example_late --group evening").exited(0).out;
    added.assert_starts_with("created student-submissions/evening/");
    new("include").refused("reserved");
    new("REF").refused("reserved");
}

#[test]
fn doctor_tries_the_compiler() {
    let course = Course::new();
    let without_gpu = course
        .runner("doctor")
        .env("CUDA_VISIBLE_DEVICES", "")
        .succeeds();
    without_gpu
        .out
        .assert_has("ok       C++        builds and runs")
        .assert_has("limited  GPU");

    let without_gxx = course
        .runner("doctor")
        .env("PATH", "/nowhere")
        .run()
        .exited(3);
    without_gxx
        .out
        .assert_has("broken   C++        cannot run g++");
}

/// Runs `doctor`, asserts its exit status, and returns what it says of git.
#[track_caller]
fn git_diagnosis(doctor: &mut Command, status: i32) -> String {
    // Without a toolkit to find, it has less else to try.
    doctor.env("RUNNER_TOOLKIT", "pinned");
    let checks = &doctor.run().exited(status).json()["checks"];
    let git = checks.item_with("subject", "git");
    format!("{} {}", git["detail"], git["help"])
}

#[test]
fn doctor_tries_git() {
    let course = Course::new();
    let doctor = || {
        let mut doctor = course.runner("doctor --format json");
        doctor.env("RUNNER_CACHE", course.outside("cache"));
        doctor
    };
    git_diagnosis(&mut doctor(), 0).assert_has("not a git repository");
    course.git("init");
    git_diagnosis(&mut doctor(), 0).assert_has("no commit yet");
    course.commit_on(1);
    course.commit_on(2);
    git_diagnosis(&mut doctor(), 0).assert_has("commits: 2");

    course.git("clone --depth=1 --no-local . ../shallow");
    let shallow = course.outside("shallow");
    git_diagnosis(doctor().current_dir(shallow), 3).assert_has("git fetch --unshallow");

    let failing_git = "echo 'fatal: detected dubious ownership' >&2; exit 128";
    let path = course.path_with("git", failing_git);
    git_diagnosis(doctor().env("PATH", path), 3).assert_has("dubious ownership");
}

#[test]
fn completions_offer_the_commands_and_their_options() {
    const COMPLETE: &str = r#"
        source runner.bash
        COMP_WORDS=("$@")
        COMP_CWORD=$(($# - 1))
        _runner runner "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        echo "${COMPREPLY[*]}"
    "#;
    let course = Course::none();
    course.write("runner.bash", course.succeeds("completions bash").out);
    let offered = |typed: &[&str]| {
        let mut bash = Command::new("bash");
        bash.args(["-c", COMPLETE, "bash", "runner"]).args(typed);
        bash.current_dir(&course.root).succeeds().out
    };
    assert_eq!(offered(&["i"]), "init import\n");
    assert_eq!(offered(&["grade", "--ret"]), "--retime\n");
    offered(&[""]).assert_has("grade").assert_lacks("worker");
}
