//! `pr`, on branches of a real repository.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use serde_json::json;

use crate::support::{
    CRASHES, Course, Exit, Json, OFF_BY_ONE, RIGHT, Run, SCALE, SCALE_FOLDER, TUNED, Text,
    UNCOMPILABLE, WRONG,
};

/// Commits all that there is as the branch `base`, and switches to a new branch.
fn branch_off(course: &Course) {
    course.git("init --initial-branch=base");
    course.commit_on(1);
    course.git("checkout -b change");
}

/// A course on a branch that has left `base`, where `a` and `b` have handed in.
fn branched(settings: &str) -> Course {
    let course = Course::new();
    course.configure(settings);
    course.submit_right(&["a", "b"]);
    course.write(format!("{SCALE_FOLDER}/stray.cpp"), "");
    branch_off(&course);
    course
}

/// Commits the change, runs `pr` with these options, and takes the change back.
fn judge(course: &Course, options: &str) -> Exit {
    course.commit_on(2);
    let exit = course.run(&format!("pr --base base {options}"));
    course.git("reset --hard base");
    exit
}

/// Asserts that the pull request fails, and returns what the runner printed of it.
#[track_caller]
fn failure(course: &Course, options: &str) -> String {
    judge(course, options).exited(1).out
}

/// Commits the change, and returns a `pr` that annotates and writes its [`summary`] and [`junit`].
fn reporting(course: &Course) -> Command {
    course.commit_on(2);
    let summary = course.write(course.outside("summary.md"), "");
    let junit = course.write(course.outside("junit.xml"), "");
    let mut pr = course.runner("pr --base base --quick --annotations");
    pr.arg("--summary").arg(summary).arg("--junit").arg(junit);
    pr
}

fn summary(course: &Course) -> String {
    course.read(course.outside("summary.md"))
}

fn junit(course: &Course) -> String {
    course.read(course.outside("junit.xml"))
}

fn real_git() -> PathBuf {
    let path = env::var_os("PATH").unwrap();
    let mut candidates = env::split_paths(&path).map(|folder| folder.join("git"));
    candidates.find(|git| git.is_file()).unwrap()
}

#[test]
fn only_what_the_branch_changed_is_checked_and_nothing_is_written() {
    let course = branched("");
    course.git("checkout base");
    course.hand_in("b", WRONG, 2);
    course.git("checkout change");
    course.hand_in("a", TUNED, 3);
    course.submit("a", WRONG);

    let judged = course.json("pr --base base");
    assert_eq!(judged["results"].column("student"), "a");
    judged["problems"][0]["message"]
        .text()
        .assert_has("not committed");
    let changed_files = course.git("status --porcelain --ignored");
    assert_eq!(changed_files, format!(" M {SCALE_FOLDER}/a/scale.cpp\n"));
    course
        .run("pr --base absent")
        .refused("git knows no commit `absent`");
}

#[test]
fn a_change_cannot_alter_how_it_is_judged() {
    let course = branched("");
    course.set_spec(&SCALE.edited("1e-3", "1e9"));
    course.configure("maintainers = ['example']");
    course.submit("a", OFF_BY_ONE);
    failure(&course, "--author example")
        .assert_has("TEST FAILED")
        .assert_has("changes the specs")
        .assert_has("changes the course's settings");

    course.write("course.toml", "not TOML");
    failure(&course, "").assert_has("changes the course's settings");
}

#[test]
fn only_a_maintainer_may_go_outside_one_students_folders() {
    let course =
        branched("maintainers = ['Example-Teacher']\nopen_paths = ['slides/*', 'results/*']");
    let is_for_maintainers = |file: &str, reason: &str| {
        course.submit("a", TUNED);
        course.write(file, "");
        failure(&course, "--author example-student").assert_has(reason);

        course.submit("a", TUNED);
        course.write(file, "");
        judge(&course, "--author example-teacher").exited(0);
    };
    is_for_maintainers(
        &format!("{SCALE_FOLDER}/b/notes.txt"),
        "two students' folders: `default/a` and `default/b`",
    );
    is_for_maintainers("results/README.md", "changes the results");
    is_for_maintainers(
        "kernels/scale/ref/scale.cpp",
        "instructor's implementations",
    );
    is_for_maintainers(".github/workflows/grade.yml", "no student's folder");
    is_for_maintainers(&format!("{SCALE_FOLDER}/scale.cpp"), "no student's folder");
    is_for_maintainers(
        &format!("{SCALE_FOLDER}/include/shared.h"),
        "no student's folder",
    );

    course.git(&format!("-C {SCALE_FOLDER} mv b c"));
    failure(&course, "").assert_has("two students' folders");
    course.submit_in("own", "a", RIGHT);
    failure(&course, "").assert_has("no group `own`");

    course.write("slides/one.md", "");
    course.remove(format!("{SCALE_FOLDER}/stray.cpp"));
    let printed = judge(&course, "").exited(0);
    assert_eq!(
        printed.out,
        "The pull request passes: no submission changed.\n"
    );
}

#[test]
fn the_roster_ties_logins_to_folders() {
    const REASON: &str = "does not belong to the login";
    let course = branched("roster.a = { logins = ['example-a'], aliases = ['a2'] }");
    let change_as = |login: &str, student: &str| {
        course.hand_in(student, TUNED, 2);
        let event = json!({ "pull_request": { "user": { "login": login } } });
        let event = course.write(course.outside("event"), event.to_string());
        let exit = course
            .runner("pr --base base")
            .env("GITHUB_EVENT_PATH", event)
            .run();
        course.git("reset --hard base");
        exit
    };
    change_as("Example-A", "a2")
        .exited(0)
        .out
        .assert_lacks(REASON);
    change_as("example-b", "a").exited(1).out.assert_has(REASON);
    change_as("example-a", "b").exited(1).out.assert_has(REASON);
    change_as("example-b", "b")
        .exited(0)
        .out
        .assert_lacks(REASON);
}

#[test]
fn an_unreadable_event_lets_nobody_into_a_claimed_folder() {
    let course = branched("roster.a.logins = ['example-a']");
    course.hand_in("a", TUNED, 2);
    let mut pr = course.runner("pr --base base");
    pr.env("GITHUB_EVENT_PATH", course.outside("absent"));
    pr.run().blamed_machine("cannot read");
}

#[test]
fn a_student_cannot_enter_a_second_group() {
    let course = branched("groups = ['default', 'other']\nroster.a.logins = ['example-a']");
    course.submit_in("other", "a", RIGHT);
    failure(&course, "--author example-a").assert_has("`a` is already in the group `default`");
}

#[test]
fn a_maintainer_is_stopped_from_breaking_the_course() {
    let course = branched("maintainers = ['example']");
    for (file, text) in [("course.toml", "treads = 1"), ("specs/new.toml", "title =")] {
        course.write(file, text);
        failure(&course, "--author example")
            .assert_has("the course would not open")
            .assert_has(&format!("--> {file}:1"));
    }
}

#[test]
fn a_failure_is_annotated_summarised_and_in_junit_with_names_as_text() {
    let course = branched("");
    course.write(format!("{SCALE_FOLDER}/<b>|x,y/scale.cpp"), UNCOMPILABLE);
    course.commit_on(2);
    let mut pr = course.runner("pr --base base --junit ../junit.xml");
    pr.env("GITHUB_ACTIONS", "true");
    pr.env("GITHUB_STEP_SUMMARY", course.outside("summary.md"));
    let printed = pr.run().exited(1).out;

    let is_command = |line: &&str| line.trim_start().starts_with("::");
    let commands: Vec<_> = printed.lines().filter(is_command).collect();
    assert_eq!(commands.len(), 1, "{printed}");
    commands[0].assert_starts_with(&format!(
        "::error file={SCALE_FOLDER}/<b>|x%2Cy/scale.cpp,line=2,title=scale%3A BUILD FAILED::"
    ));
    summary(&course).assert_has(r"|scale|\<b\>\|x,y|BUILD FAILED|cpu|");
    junit(&course)
        .assert_has(r#"name="default/&lt;b&gt;|x,y""#)
        .assert_has(r#"failures="1""#)
        .assert_lacks("[1m");
}

#[test]
fn a_machine_that_cannot_check_passes_nothing() {
    const CONCLUSION: &str = "The pull request is not checked";
    let course = branched("");
    course.submit("a", TUNED);
    let only_git = course.outside("only-git");
    course.link(only_git.join("git"), real_git());
    let without_compiler = |options: &[&str]| {
        reporting(&course)
            .args(options)
            .env("PATH", &only_git)
            .run()
    };

    let printed = without_compiler(&[]).exited(3).out;
    printed
        .assert_has("::error title=scale%3A NOT CHECKED::")
        .assert_has(CONCLUSION);
    summary(&course).assert_has(CONCLUSION);
    junit(&course).assert_has(r#"errors="1""#);
    let in_json = without_compiler(&["--format", "json"]).exited(3).json();
    assert_eq!(in_json["conclusion"], "not-checked");

    // What is wrong on any machine still fails.
    course.write("course.toml", "# edited");
    let printed = without_compiler(&[]).exited(1).out;
    printed.assert_has("The pull request fails");
}

#[test]
fn work_that_needs_a_gpu_is_a_notice_and_no_pass() {
    let course = Course::new();
    course.succeeds("init --task vector_add");
    branch_off(&course);
    let between_processes = r#"extern "C" void solve(const float* A, const float* B, float* C, int N) {
        cudaIpcMemHandle_t handle;
        cudaIpcGetMemHandle(&handle, C);
    }"#;
    course.write(
        "student-submissions/default/vector_add/a/solution.cu",
        between_processes,
    );

    let printed = reporting(&course)
        .args(["--device", "emulator"])
        .succeeds()
        .out;
    printed
        .assert_has("::notice file=")
        .assert_has(",line=3,title=vector_add%3A NOT CHECKED::");
    for report in [printed, summary(&course)] {
        report
            .assert_has("The pull request cannot be checked here")
            .assert_lacks("passes");
    }
    junit(&course).assert_has("<skipped");
}

#[test]
fn whichever_call_of_git_fails_the_pull_request_is_not_checked() {
    let course = branched("maintainers = ['example']");
    course.submit("a", TUNED);
    course.write("course.toml", "# edited");
    // This git adds a byte to `calls` each time, and fails in the call that the test names.
    let calls = course.outside("calls");
    let git = real_git();
    let script = format!(
        r#"echo >> {calls:?}
        [ $(wc -l < {calls:?}) != $EXAMPLE_FAILING_CALL ] && exec {git:?} "$@"
        echo 'fatal: bad object' >&2
        exit 128"#
    );
    let path = course.path_with("git", &script);

    for failing_call in 1.. {
        println!("call {failing_call} fails");
        course.write(&calls, "");
        let exit = reporting(&course)
            .args(["--author", "example"])
            .env("PATH", &path)
            .env("EXAMPLE_FAILING_CALL", failing_call.to_string())
            .run();
        if course.read(&calls).len() < failing_call {
            assert!(failing_call > 10);
            exit.exited(0);
            break;
        }
        exit.blamed_machine("git failed: bad object");
        assert_eq!(summary(&course), "");
        junit(&course).assert_has(r#"errors="1""#);
    }

    Course::new()
        .run("pr --base base")
        .refused("not a git repository");
}

#[test]
fn junit_holds_only_characters_that_xml_allows() {
    let course = branched("");
    course.write_variants(&format!("{SCALE_FOLDER}/a\u{fffe}\u{1}]]>"), CRASHES);
    course.write("stray\u{ffff}", "");
    let mut pr = reporting(&course);
    pr.envs(CRASHES.choice("throws_odd_characters"));
    pr.run().exited(1).out.assert_has("RUN FAILED");

    let report = junit(&course);
    report.assert_lacks("]]>").assert_has(r"\u{ffff}");
    for character in report.chars() {
        let is_allowed = matches!(character, '\t' | '\n' | '\r' | ' '..='\u{fffd}' | '\u{10000}'..);
        assert!(is_allowed, "{character:?} in {report}");
    }
}

#[test]
fn an_annotation_fits_and_has_its_help_before_the_log() {
    const LONGEST_ANNOTATION: usize = 4096;
    let course = branched("");
    course.write_variants(&format!("{SCALE_FOLDER}/a"), CRASHES);
    let mut pr = reporting(&course);
    pr.envs(CRASHES.choice("prints_long_lines"));
    let printed = pr.run().exited(1).out;

    let command = printed
        .lines()
        .find(|line| line.starts_with("::error"))
        .unwrap();
    let message = command.splitn(3, "::").last().unwrap().replace("%0A", "\n");
    assert!(message.len() <= LONGEST_ANNOTATION, "{message}");
    message.assert_ends_with("the job's log has the rest]");
    let places = ["help: ", "repeat: ", "| xxx"].map(|part| message.find(part).expect(part));
    assert!(places.is_sorted(), "{message}");
}
