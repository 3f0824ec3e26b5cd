//! `list`, `show`, `new` and `doctor`, and wrong calls.

use crate::support::{Course, SCALE, column, found, passed, run, scale_cpp};

#[test]
fn the_built_in_tasks_serve_outside_any_course() {
    let nowhere = Course::none();
    let tasks = "gelu_omp gelu_cuda naive_gemm_cuda block_gemm_cuda gemm_cublas softmax_cuda layernorm_pycuda ";
    assert!(column(&nowhere.json(&["list"])["tasks"], "task").starts_with(tasks));
    let handout = nowhere.run(&["show", "6_softmax_cuda/"]).out;
    for part in [
        "SoftmaxCUDA(const",
        "rows=8192 cols=16384",
        "<= 0.0001 * |want|",
        "Use a kernel",
        "Hints",
    ] {
        assert!(handout.contains(part), "{part} in {handout}");
    }
    passed(&nowhere.json(&["check", "gelu_omp", "--student", "REF", "--quick"])["results"][0]);
    nowhere.run(&["grade"]).refused("there is no course.toml");
}

#[test]
fn of_the_built_in_tasks_a_course_scores_those_that_it_has_folders_for() {
    let course = Course::none();
    course.write("course.toml", "");
    assert_eq!(
        course.json(&["report"])["tasks"].as_array().unwrap().len(),
        19
    );
    course.run(&[
        "new",
        "sort",
        "--student",
        "example_naive",
        "--entry",
        "solution.py",
    ]);
    assert!(
        course
            .read("student-submissions/default/sort/example_naive/solution.py")
            .contains("import torch")
    );
    assert_eq!(column(&course.json(&["report"])["tasks"], "task"), "sort");
    assert!(
        course
            .run(&["show", "sort"])
            .out
            .contains("data  f32[N]  changed in place")
    );
}

#[test]
fn a_student_starts_edits_and_checks_without_naming_a_path() {
    let course = Course::new();
    course
        .run(&["check", "scale"])
        .refused("runner new scale --student NAME");
    assert_eq!(
        course
            .run(&["new", "scale", "--student", "example_naive"])
            .status,
        0
    );
    found(
        &course.json(&["check", "scale"])["results"][0],
        "test-failed",
        "wrong-length",
        "has 0 elements",
    );

    let source = course.write(
        "student-submissions/default/scale/example_naive/scale.cpp",
        scale_cpp(""),
    );
    assert!(course.run(&["new", "scale"]).out.starts_with("kept "));
    assert_eq!(course.read(&source), scale_cpp(""));
    assert!(
        course
            .run(&["check", "scale"])
            .out
            .starts_with("scale  example_naive  PASSED")
    );

    let other = course.write("deep/down/scale.cpp", scale_cpp("abort();"));
    let here = run(course
        .runner(&["check", "scale"])
        .current_dir(other.parent().unwrap()));
    assert!(here.out.starts_with("scale  down  RUN FAILED"), "{here:?}");
}

#[test]
fn a_wrong_call_names_the_next_step() {
    let course = Course::new();
    course.submit("example_naive", "");
    for (call, words) in [
        ("show scael", "did you mean `scale`?"),
        (
            "check scale --student example_niave",
            "did you mean `example_naive`?",
        ),
        ("check scale missing", "cannot open missing"),
        (
            "check scale --student example_naive --case n=5",
            "choose from `n=10`",
        ),
        ("new scale --student ../up", "cannot be a folder's name"),
        (
            "list --course nowhere",
            "there is no course.toml in nowhere",
        ),
        ("list --format csv", "only `report` and `bench`"),
        ("report --format svg", "only `bench`"),
        ("grade --rounds 0", "--rounds"),
    ] {
        course
            .run(&call.split(' ').collect::<Vec<_>>())
            .refused(words);
    }
    assert!(
        course.json(&["grade", "--fast"])["error"]["message"]
            .as_str()
            .unwrap()
            .contains("'--fast'")
    );
}

#[test]
fn a_mistake_in_a_file_is_quoted_at_its_line() {
    let course = Course::new();
    course.write("specs/scale.toml", SCALE.replace("absolute", "absolut"));
    let ran = course.run(&["show", "scale", "--format", "json"]);
    for part in [
        "specs/scale.toml:17:1",
        "17 | absolut = 1e-3",
        "did you mean `absolute`?",
    ] {
        ran.refused(part);
    }
    assert_eq!(ran.json()["error"]["line"], 17);

    for (settings, words) in [
        ("\u{feff}\r\ntreads = 2\r\n", "did you mean `threads`?"),
        ("\ntasks = ['scal']", "did you mean `scale`?"),
        ("[scoring.weights]\nscale = -1", "a weight is"),
        ("\nspecs = 'absent'", "no such folder"),
        ("\nformat = 2\nfuture = true", "newer runner"),
    ] {
        course.write("course.toml", settings);
        let ran = course.run(&["list"]);
        ran.refused(words);
        ran.refused("course.toml:2:");
    }
    course.write("course.toml", "#".repeat(2 << 20));
    course.run(&["list"]).refused("1 MiB");
}

#[test]
fn doctor_tries_the_compiler() {
    let course = Course::new();
    let ran = run(course.runner(&["doctor"]).env("CUDA_VISIBLE_DEVICES", ""));
    assert!(
        ran.out.contains("ok       C++        builds and runs") && ran.out.contains("limited  GPU"),
        "{ran:?}"
    );
    let ran = run(course.runner(&["doctor"]).env("PATH", "/nowhere"));
    assert!(
        ran.status == 3 && ran.out.contains("broken   C++        cannot run g++"),
        "{ran:?}"
    );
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
    let new = |words: &[&str]| run(course.runner(&["new", "scale", "--student"]).args(words));
    assert!(
        new(&["example_naive"])
            .out
            .starts_with("kept    student-submissions/morning/")
    );
    new(&["example_late"]).refused("--group: evening, morning");
    new(&["example_late", "--group", "Evening"]).refused("did you mean `evening`?");
    assert!(
        new(&["example_late", "--group", "evening"])
            .out
            .starts_with("created student-submissions/evening/")
    );
    new(&["include"]).refused("reserved");
    new(&["REF"]).refused("reserved");
}
