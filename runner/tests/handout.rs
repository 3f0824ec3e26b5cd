//! `handout`: the public copy of a private course.

use std::fs;
use std::path::Path;

use crate::support::{Course, Json, RIGHT, Run, SCALE, Text, scale_cpp};

/// All that is private has this word in it.
const SECRET: &str = "secret";

const HIDDEN_CASE: &str = "
# A secret comment.
[[cases]]
name = 'secret_name'
hidden = true
points = 3
sizes = { n = 2 }
inputs.x.file = 'scale/secret.bin'
# Another secret comment.
";

fn public_spec() -> String {
    SCALE.edited(
        "[[cases]]\nsizes",
        "# Two sizes.\n[[cases]]\npoints = 2\nsizes",
    )
}

fn private_course() -> Course {
    let course = Course::new();
    course.set_spec(&(public_spec() + HIDDEN_CASE));
    course.write("specs/scale/secret.bin", "secret..");
    course
}

/// The path from `top` and the text of each file under `folder`, but for git's.
fn files_under(folder: &Path, top: &Path) -> Vec<(String, String)> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.ends_with(".git") {
            continue;
        }
        if path.is_dir() {
            files.extend(files_under(&path, top));
        } else {
            let name = path.strip_prefix(top).unwrap().display().to_string();
            files.push((name, fs::read_to_string(path).unwrap()));
        }
    }
    files.sort();
    files
}

fn handed_out(course: &Course) -> Vec<(String, String)> {
    let public = course.outside("public");
    files_under(&public, &public)
}

fn names(files: &[(String, String)]) -> String {
    Vec::from_iter(files.iter().map(|(name, _)| name.as_str())).join(" ")
}

#[test]
fn students_get_a_course_that_works_and_holds_nothing_private() {
    let course = private_course();
    course.configure(
        "tasks = ['scale'] # A secret remark.
        flags.cpp = ['-Iinclude']
        roster.secret_student.logins = ['secret']
        overrides = [{ task = 'scale', student = 'secret_student', score = 1, reason = 'secret' }]
        deadlines = { scale = 2027-03-01T23:59:59Z, secret_exam = 2027-06-01T12:00:00Z }",
    );
    course.write("specs/secret_exam.toml", SCALE);
    course.write("include/lab/help.h", "// Help.");
    course.write(".github/workflows/pull-requests.yml", "# Checks.");
    course.submit("secret_student", RIGHT);
    for private in [
        "kernels/scale/ref/scale.cpp",
        "results/README.md",
        "README.md",
        "specs/scale/notes.txt",
        ".github/workflows/grade.yml",
    ] {
        course.write(private, SECRET);
    }

    let printed = course.succeeds("handout ../public");
    assert_eq!(printed.err, "");
    printed
        .out
        .assert_has("scale: left out 1 hidden case; points withheld: 3");
    let files = handed_out(&course);
    assert_eq!(
        names(&files),
        ".github/workflows/pull-requests.yml .runner-handout README.md course.toml \
         include/lab/help.h specs/scale.toml"
    );
    for (_, text) in &files {
        text.assert_lacks(SECRET);
    }
    course
        .read("../public/specs/scale.toml")
        .assert_has("# Two sizes.");

    course.succeeds("show scale --course ../public");
    course.write("work/scale.cpp", scale_cpp(RIGHT));
    let outcome = course.outcome("check scale work --course ../public");
    assert_eq!(outcome["verdict"], "passed");
    assert_eq!(outcome["points"].number(), 2.0);
    assert_eq!(outcome["max_points"].number(), 5.0);
}

#[test]
fn a_second_run_keeps_the_handout_current_and_leaves_the_rest_alone() {
    let course = private_course();
    let spec = course.read("specs/scale.toml");
    course.set_spec(&spec.edited("hidden = true", "hidden = false"));
    course.write("specs/first.toml", SCALE);
    course.git("init --quiet ../public");
    course.write("../public/README.md", "Ours.");
    course.write(
        "../public/student-submissions/default/scale/a/scale.cpp",
        "",
    );
    course.succeeds("handout ../public");
    assert_eq!(course.read("../public/specs/scale/secret.bin"), "secret..");

    course.set_spec(&spec);
    course.remove("specs/first.toml");
    course.succeeds("handout ../public");
    let files = handed_out(&course);
    assert_eq!(
        names(&files),
        ".runner-handout README.md course.toml specs/scale.toml \
         student-submissions/default/scale/a/scale.cpp"
    );
    assert_eq!(course.read("../public/README.md"), "Ours.");
    assert!(course.path("../public/.git/HEAD").is_file());

    course.succeeds("handout ../public");
    assert_eq!(handed_out(&course), files);

    course.write("../public/specs/scale.toml", "edited");
    course.run("handout ../public").refused("was edited");
    assert_eq!(course.read("../public/specs/scale.toml"), "edited");
}

#[test]
fn a_folder_that_would_leak_or_lose_something_is_refused() {
    let course = private_course();
    course.link("../link", &course.root);
    for (folder, words) in [
        (".", "the whole course"),
        ("..", "the whole course"),
        ("../link", "the whole course"),
        ("specs/public", "lies in the course's specs"),
        ("student-submissions/public", "lies in the course's"),
    ] {
        course.run(&format!("handout {folder}")).refused(words);
    }

    let spec = course.read("specs/scale.toml");
    for (index, (file, text, words)) in [
        ("course.toml", "", "which the runner did not write"),
        ("kernels/scale/ref/scale.cpp", "", "its solutions"),
        ("specs/old.toml", spec.as_str(), "a spec with hidden cases"),
        ("specs/scale/secret.bin", "", "only hidden cases use"),
    ]
    .into_iter()
    .enumerate()
    {
        course.git(&format!("init --quiet ../{index}"));
        course.write(format!("../{index}/{file}"), text);
        course.run(&format!("handout ../{index}")).refused(words);
        assert_eq!(course.read(format!("../{index}/{file}")), text);
    }

    course.git("init --quiet");
    course.commit_on(1);
    course.git("clone --quiet --no-checkout . ../clone");
    course
        .run("handout ../clone")
        .refused("has a hidden case in its commit");
}

#[test]
fn the_staffs_programs_are_handed_out_but_never_from_the_solutions() {
    let course = Course::new();
    let reference = "void scale(const float* x, float* y, int n) { while (n--) y[n] = 2 * x[n]; }";
    let spec_with = |file: &str| {
        let signature = "void scale(const float* x, float* y, int n)";
        let keys = format!("file = '{file}'\nsignature = '{signature}'");
        SCALE.edited("formula = \"y[i] = 2 * x[i]\"", &keys)
    };
    course.write("kernels/scale/ref/scale.cpp", reference);
    course.set_spec(&spec_with("../kernels/scale/ref/scale.cpp"));
    course
        .run("handout ../public")
        .refused("students would get");
    course.assert_absent("../public");

    course.write("specs/scale/reference.cpp", reference);
    course.set_spec(&spec_with("scale/reference.cpp"));
    let printed = course.succeeds("handout ../public");
    printed
        .out
        .assert_has("students can read scale/reference.cpp");
    assert_eq!(
        course.read("../public/specs/scale/reference.cpp"),
        reference
    );
}

#[test]
fn a_hidden_cases_name_in_the_statement_gets_a_warning() {
    let course = private_course();
    let spec = course.read("specs/scale.toml");
    course.set_spec(&format!("statement = 'Mind secret_name.'\n{spec}"));
    let printed = course.succeeds("handout ../public");
    printed.err.assert_has("that is a hidden case's name");
}

#[test]
fn work_that_is_merged_in_the_handout_is_graded_in_the_private_course() {
    let course = private_course();
    course.configure(
        "submissions = 'public/student-submissions'
        deadlines.scale = 2020-01-10T00:00:00Z",
    );
    course.write("specs/scale/secret.bin", 1.5f32.to_le_bytes().repeat(2));
    course.write(".gitignore", "/public/");
    course.git("init --quiet");
    course.commit_on(1);
    course.git("init --quiet --initial-branch main public");
    course.succeeds("handout public");
    course
        .read("public/course.toml")
        .assert_lacks("submissions");
    let commit_in_public = |day| {
        course.git("-C public add --all");
        course.git_on(day, "-C public commit --quiet --message Change");
    };
    commit_in_public(2);

    course.git("-C public switch --quiet --create work");
    let source = "public/student-submissions/default/scale/example_naive/scale.cpp";
    course.write(source, scale_cpp(RIGHT));
    commit_in_public(3);
    let mut pull_request = course.runner("pr --base main");
    pull_request.current_dir(course.path("public")).succeeds();

    course.git("-C public switch --quiet main");
    course.git_on(3, "-C public merge --quiet --no-ff --no-edit work");
    course.grade();
    assert_eq!(course.board("score"), "5.0");
}
