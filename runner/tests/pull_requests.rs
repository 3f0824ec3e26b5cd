//! `pr`, on branches of a real repository.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::PathBuf;

use crate::support::{Course, Ran, SCALE, column, run, scale_cpp};

const SCALE_FOLDER: &str = "student-submissions/default/scale";

/// On a branch that has left `base`, where `a` and `b` have handed in.
fn branched(settings: &str) -> Course {
    let course = Course::new();
    course.write("course.toml", settings);
    course.submit("a", "");
    course.submit("b", "");
    course.write(format!("{SCALE_FOLDER}/stray.cpp"), "");
    course.git(&["init", "--initial-branch=base"]);
    course.commit_on(1);
    course.git(&["checkout", "-b", "change"]);
    course
}

/// Commits, judges, and takes the change back.
fn judged(course: &Course, options: &[&str]) -> Ran {
    course.commit_on(2);
    let ran = run(course.runner(&["pr", "--base", "base"]).args(options));
    course.git(&["reset", "--hard", "base"]);
    ran
}

#[track_caller]
fn stopped(ran: &Ran, words: &str) {
    assert!(ran.status == 1 && ran.out.contains(words), "{ran:?}");
}

#[test]
fn only_what_the_branch_changed_is_checked_and_nothing_is_written() {
    let course = branched("");
    course.git(&["checkout", "base"]);
    course.submit("b", "y.clear();");
    course.commit_on(2);
    course.git(&["checkout", "change"]);
    course.submit("a", "// edited");
    course.commit_on(3);
    course.submit("a", "y.clear();");
    let ran = course.run(&["pr", "--base", "base", "--format", "json"]);
    assert_eq!(
        (ran.status, column(&ran.json()["results"], "student")),
        (0, "a".into())
    );
    assert!(
        ran.json()["problems"][0]["message"]
            .as_str()
            .unwrap()
            .contains("not committed")
    );
    assert_eq!(
        course
            .git(&["status", "--porcelain", "--ignored"])
            .lines()
            .count(),
        1
    );
    course
        .run(&["pr", "--base", "absent"])
        .refused("git knows no commit `absent`");
}

#[test]
fn a_change_cannot_alter_how_it_is_judged() {
    let course = branched("");
    course.write("specs/scale.toml", SCALE.replace("1e-3", "1e9"));
    course.write("course.toml", "maintainers = ['example']");
    course.submit("a", "y[0] += 1;");
    let ran = judged(&course, &["--author", "example"]);
    [
        "TEST FAILED",
        "changes the specs",
        "changes the course's settings",
    ]
    .into_iter()
    .for_each(|words| stopped(&ran, words));

    course.write("course.toml", "not TOML");
    stopped(&judged(&course, &[]), "changes the course's settings");
}

#[test]
fn only_a_maintainer_may_go_outside_one_students_folders() {
    let course =
        branched("maintainers = ['Example-Teacher']\nopen_paths = ['slides/*', 'results/*']");
    for (file, words) in [
        (
            "student-submissions/default/scale/b/notes.txt",
            "two students' folders: `default/a` and `default/b`",
        ),
        ("results/README.md", "changes the results"),
        (
            "kernels/scale/ref/scale.cpp",
            "instructor's implementations",
        ),
        (".github/workflows/grade.yml", "no student's folder"),
        (
            "student-submissions/default/scale/scale.cpp",
            "no student's folder",
        ),
        (
            "student-submissions/default/scale/include/shared.h",
            "no student's folder",
        ),
    ] {
        for author in ["example-student", "example-teacher"] {
            course.submit("a", "// edited");
            course.write(file, "");
            let ran = judged(&course, &["--author", author]);
            if author == "example-student" {
                stopped(&ran, words)
            } else {
                assert_eq!(ran.status, 0, "{ran:?}")
            }
        }
    }
    course.git(&[
        "mv",
        &format!("{SCALE_FOLDER}/b"),
        &format!("{SCALE_FOLDER}/c"),
    ]);
    stopped(&judged(&course, &[]), "two students' folders");
    course.write("student-submissions/own/scale/a/scale.cpp", scale_cpp(""));
    stopped(&judged(&course, &[]), "no group `own`");

    course.write("slides/one.md", "");
    fs::remove_file(course.root.join(SCALE_FOLDER).join("stray.cpp")).unwrap();
    assert_eq!(
        judged(&course, &[]).out,
        "The pull request passes: no submission changed.\n"
    );
}

#[test]
fn the_roster_ties_logins_to_folders() {
    let course = branched("roster.a = { logins = ['example-a'], aliases = ['a2'] }");
    for (student, author, status) in [
        ("a2", "Example-A", 0),
        ("a", "example-b", 1),
        ("b", "example-a", 1),
        ("b", "example-b", 0),
    ] {
        course.submit(student, "// edited");
        course.commit_on(2);
        let event = course.write(
            course.outside("event"),
            format!(r#"{{"pull_request":{{"user":{{"login":"{author}"}}}}}}"#),
        );
        let ran = run(course
            .runner(&["pr", "--base", "base"])
            .env("GITHUB_EVENT_PATH", event));
        assert_eq!(
            (ran.status, ran.out.contains("does not belong to the login")),
            (status, status == 1),
            "{ran:?}"
        );
        course.git(&["reset", "--hard", "base"]);
    }
}

#[test]
fn a_failure_is_annotated_summarised_and_in_junit_with_names_as_text() {
    let course = branched("");
    course.submit("<b>|x,y", "not_declared();");
    course.commit_on(2);
    let [summary, junit] = ["summary.md", "junit.xml"].map(|name| course.outside(name));
    let mut pr = course.runner(&["pr", "--base", "base"]);
    let ran = run(pr
        .arg("--junit")
        .arg(&junit)
        .env("GITHUB_ACTIONS", "true")
        .env("GITHUB_STEP_SUMMARY", &summary));
    let line = scale_cpp("@")
        .lines()
        .position(|line| line.contains('@'))
        .unwrap()
        + 1;
    let start = format!(
        "::error file={SCALE_FOLDER}/<b>|x%2Cy/scale.cpp,line={line},title=scale%3A BUILD FAILED::"
    );
    let commands: Vec<_> = ran
        .out
        .lines()
        .filter(|line| line.trim_start().starts_with("::"))
        .collect();
    assert!(
        ran.status == 1 && commands.len() == 1 && commands[0].starts_with(&start),
        "{ran:?}"
    );
    assert!(
        course
            .read(summary)
            .contains("|scale|\\<b\\>\\|x,y|BUILD FAILED|cpu|")
    );
    let junit = course.read(junit);
    assert!(
        junit.contains("name=\"default/&lt;b&gt;|x,y\"")
            && junit.contains("failures=\"1\"")
            && !junit.contains("[1m")
    );
}

/// Commits, and returns the run, its summary and its JUnit report.
fn reported(course: &Course, path: impl AsRef<OsStr>, options: &[&str]) -> (Ran, String, String) {
    course.commit_on(2);
    let [summary, junit] =
        ["summary.md", "junit.xml"].map(|name| course.write(course.outside(name), ""));
    let mut pr = course.runner(&["pr", "--base", "base", "--quick", "--annotations"]);
    let ran = run(pr
        .args(options)
        .arg("--summary")
        .arg(&summary)
        .arg("--junit")
        .arg(&junit)
        .env("PATH", path));
    (ran, course.read(summary), course.read(junit))
}

fn usual_path() -> OsString {
    std::env::var_os("PATH").unwrap()
}

fn real_git() -> PathBuf {
    std::env::split_paths(&usual_path())
        .map(|it| it.join("git"))
        .find(|it| it.is_file())
        .unwrap()
}

#[test]
fn a_machine_that_cannot_check_passes_nothing() {
    let course = branched("");
    course.submit("a", "// edited");
    let only_git = course.outside("only-git");
    fs::create_dir(&only_git).unwrap();
    std::os::unix::fs::symlink(real_git(), only_git.join("git")).unwrap();
    let (ran, summary, junit) = reported(&course, &only_git, &[]);
    assert!(
        ran.status == 3 && ran.out.contains("::error title=scale%3A NOT CHECKED::"),
        "{ran:?}"
    );
    assert!(
        ran.out.contains("The pull request is not checked")
            && summary.contains("The pull request is not checked")
    );
    assert!(junit.contains("errors=\"1\""), "{junit}");
    assert_eq!(
        reported(&course, &only_git, &["--format", "json"]).0.json()["conclusion"],
        "not-checked"
    );

    course.write("course.toml", "# edited");
    stopped(
        &reported(&course, &only_git, &[]).0,
        "The pull request fails",
    );
}

#[test]
fn work_that_needs_a_gpu_is_a_notice_and_no_pass() {
    let course = Course::new();
    course.run(&["init", "--task", "layernorm_pycuda"]);
    course.git(&["init", "--initial-branch=base"]);
    course.commit_on(1);
    course.git(&["checkout", "-b", "change"]);
    course.run(&["new", "layernorm_pycuda", "--student", "a"]);
    let (ran, summary, junit) = reported(&course, usual_path(), &["--device", "emulator"]);
    assert!(
        ran.status == 0
            && ran
                .out
                .contains("::notice title=layernorm_pycuda%3A NOT CHECKED::"),
        "{ran:?}"
    );
    for said in [ran.out, summary] {
        assert!(
            said.contains("The pull request cannot be checked here") && !said.contains("passes"),
            "{said}"
        );
    }
    assert!(junit.contains("<skipped"), "{junit}");
}

#[test]
fn whichever_call_of_git_fails_the_pull_request_is_not_checked() {
    let course = branched("maintainers = ['example']");
    course.submit("a", "// edited");
    course.write("course.toml", "# edited");
    let calls = course.outside("calls");
    for failing in 1.. {
        let script = format!(
            "echo >> {calls:?}\n[ $(wc -l < {calls:?}) != {failing} ] && exec {:?} \"$@\"\necho 'fatal: bad object' >&2; exit 128",
            real_git()
        );
        course.write(&calls, "");
        let (ran, summary, junit) = reported(
            &course,
            course.path_with("git", &script),
            &["--author", "example"],
        );
        if course.read(&calls).len() < failing {
            assert!(failing > 10 && ran.status == 0, "{ran:?}");
            break;
        }
        assert!(
            ran.status == 3 && ran.err.contains("git failed: bad object"),
            "call {failing}: {ran:?}"
        );
        assert!(
            summary.is_empty() && junit.contains("errors=\"1\""),
            "call {failing}: {summary}{junit}"
        );
    }
    Course::new()
        .run(&["pr", "--base", "base"])
        .refused("not a git repository");
}

#[test]
fn an_unreadable_event_lets_nobody_into_a_claimed_folder() {
    let course = branched("roster.a.logins = ['example-a']");
    course.submit("a", "// edited");
    course.commit_on(2);
    let ran = run(course
        .runner(&["pr", "--base", "base"])
        .env("GITHUB_EVENT_PATH", course.outside("absent")));
    assert!(
        ran.status == 3 && ran.err.contains("cannot read"),
        "{ran:?}"
    );
}

#[test]
fn junit_holds_only_characters_that_xml_allows() {
    let course = branched("");
    course.submit(
        "a\u{fffe}\u{1}]]>",
        r#"throw std::runtime_error("\xef\xbf\xbf \x02 \xed\xa0\x80 ]]> <&");"#,
    );
    let file = format!("{SCALE_FOLDER}/a\u{fffe}\u{1}]]>/scale.cpp");
    course.write(
        &file,
        format!("#include <stdexcept>\n{}", course.read(&file)),
    );
    course.write("stray\u{ffff}", "");
    let (ran, _, junit) = reported(&course, usual_path(), &[]);
    stopped(&ran, "RUN FAILED");
    let is_allowed = |c| matches!(c, '\t' | '\n' | '\r' | ' '..='\u{fffd}' | '\u{10000}'..);
    assert!(
        junit.chars().all(is_allowed) && !junit.contains("]]>") && junit.contains("\\u{ffff}"),
        "{junit}"
    );
}

#[test]
fn an_annotation_fits_and_has_its_help_before_the_log() {
    let course = branched("");
    let noisy = r#"for (int i = 0; i < 8000; ++i) fputs(i % 200 ? "x" : "\n", stderr); abort();"#;
    let source = format!(
        "#include <cstdio>\n#include <cstdlib>\n{}",
        scale_cpp(noisy)
    );
    course.write(format!("{SCALE_FOLDER}/a/scale.cpp"), source);
    let (ran, ..) = reported(&course, usual_path(), &[]);
    let command = ran
        .out
        .lines()
        .find(|line| line.starts_with("::error"))
        .unwrap();
    let message = command.splitn(3, "::").last().unwrap().replace("%0A", "\n");
    assert!(
        message.len() <= 4096 && message.ends_with("the job's log has the rest]"),
        "{message}"
    );
    let [help, repeat, log] =
        ["help: ", "repeat: ", "| xxx"].map(|part| message.find(part).expect(&message));
    assert!(help < repeat && repeat < log, "{message}");
}

#[test]
fn a_student_cannot_enter_a_second_group() {
    let course = branched("groups = ['default', 'other']\nroster.a.logins = ['example-a']");
    course.write("student-submissions/other/scale/a/scale.cpp", scale_cpp(""));
    stopped(
        &judged(&course, &["--author", "example-a"]),
        "`a` is already in the group `default`",
    );
}

#[test]
fn a_maintainer_is_stopped_from_breaking_the_course() {
    let course = branched("maintainers = ['example']");
    for (file, text) in [("course.toml", "treads = 1"), ("specs/new.toml", "title =")] {
        course.write(file, text);
        let ran = judged(&course, &["--author", "example"]);
        stopped(&ran, "the course would not open");
        stopped(&ran, &format!("--> {file}:1"));
    }
}
