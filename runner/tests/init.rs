//! `init`, in an empty folder and in a course that is under way.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Course, Json, Run, Text, in_package, read_in_package};

const INIT_WITH_WORKFLOWS: &str = "init --install-from https://example.com/runner.git";

#[test]
fn init_makes_a_course_in_which_a_student_can_start() {
    let course = Course::none();
    assert_eq!(course.succeeds(INIT_WITH_WORKFLOWS).err, "");
    let workflow = course.read(".github/workflows/grade.yml");
    workflow
        .assert_has("INSTALL: \"https://example.com/runner/releases/download/v")
        .assert_has("x86_64.whl git+https://example.com/runner.git\"");
    assert!(course.path("specs/gelu_omp.toml").is_file());
    course.assert_absent("kernels");
    course
        .outcome("check gelu_omp --student REF --quick")
        .assert_passed();

    // A second `init` keeps what is there.
    course.write("course.toml", "title = 'Ours'");
    course.write(".github/workflows/grade.yml", "ours");
    let files = &course.json("init")["files"];
    assert_eq!(files.column("created"), "false false false");
    assert_eq!(course.read("course.toml"), "title = 'Ours'");
    assert_eq!(course.read(".github/workflows/grade.yml"), "ours");
}

#[test]
fn only_a_new_course_shares_positions() {
    let ties_after_init = |course: &Course| {
        course.succeeds("init");
        course.json("report gelu_omp")["tasks"][0]["ties"].take()
    };
    let new = Course::none();
    assert_eq!(ties_after_init(&new), "shared");
    new.read("course.toml").assert_has("hazards = \"fail\"");

    let with_students = Course::none();
    with_students.write("default/1_gelu_omp/example_naive/gelu_omp.cpp", "");
    assert_eq!(ties_after_init(&with_students), "strict");

    let with_tables = Course::none();
    with_tables.write("README.md", include_str!("fixtures/published/mid-term.md"));
    assert_eq!(ties_after_init(&with_tables), "strict");
    for adopted in [with_students, with_tables] {
        adopted.read("course.toml").assert_has("hazards = \"warn\"");
    }
}

#[test]
fn init_adopts_a_repository_where_it_lies() {
    for top in ["", "hand ins/"] {
        let course = Course::none();
        for file in [
            "morning/1_gelu_omp/example_naive/gelu_omp.cpp",
            "evening/2_gelu_cuda/example_careless/gelu_cuda.cu",
        ] {
            course.write(format!("{top}{file}"), "");
        }
        course.write("slides/one.md", "");
        course.write("README.md", "# Ours");

        let init = course.json("init");
        assert_eq!(init["tasks"], json!(["gelu_omp", "gelu_cuda"]));
        assert_eq!(init["students"], 2);
        assert_eq!(course.read("README.md"), "# Ours");
        course.read("course.toml").assert_lacks("readme");

        let extended = course.json("init --task sort");
        assert_eq!(extended["tasks"], json!(["gelu_omp", "gelu_cuda", "sort"]));
    }
}

#[test]
fn init_finds_built_in_tasks_under_any_number() {
    let course = Course::none();
    for folder in [
        "07-gelu_omp/a",
        "07-gelu_omp/b",
        "8_gelu_omp/c",
        "2. sort/a",
        "gelu_cuda/a",
        "3_radix_sort/a",
    ] {
        course.write(format!("morning/{folder}/source"), "");
    }
    let results = "## 10_softmax_cuda\n|Group|Name|Result|Rank|\n|-|-|-|-|\n";
    course.write("README.md", results);

    let init = course.succeeds("init --format json");
    let tasks = json!(["sort", "gelu_omp", "softmax_cuda", "gelu_cuda"]);
    assert_eq!(init.json()["tasks"], tasks);
    init.err
        .assert_has("goes by both `07-gelu_omp` and `8_gelu_omp`");

    course.write("morning/11_top_k/d/source", "");
    assert_eq!(course.json("init --task top_k")["students"], 3);
    assert_eq!(
        course.json("list")["tasks"].column("folder"),
        "2. sort 07-gelu_omp 10_softmax_cuda 11_top_k gelu_cuda"
    );
}

#[test]
fn a_course_of_points_gives_each_task_a_hundred_and_a_later_task_follows() {
    let course = Course::none();
    let init = course.succeeds("init --scoring points");
    init.out.assert_has("scored by the `points` in each spec");
    course.read("course.toml").assert_has("counts = \"best\"");
    course.read("README.md").assert_has("You earn points");
    for task in course.json("list")["tasks"].items() {
        let name = task["task"].text();
        let shown = course.json(&format!("show {name}"));
        assert_eq!(shown["rubric"]["max_points"].number(), 100.0, "{name}");
    }
    let spec = |name: &str| course.read(format!("specs/{name}.toml"));
    spec("vector_add").assert_has("1.2 * fast / seconds");
    spec("transpose").assert_has("1.2 * ref / seconds");
    spec("monte_carlo_pi").assert_lacks("/ seconds");

    let with_points = spec("sort");
    course.remove("specs/sort.toml");
    assert_eq!(course.json("init --task sort")["scoring"], "points");
    assert_eq!(spec("sort"), with_points);

    course.remove("specs/sort.toml");
    course.succeeds("init --task sort --scoring race");
    assert_eq!(spec("sort"), read_in_package("specs/sort.toml"));
    let again = course.succeeds("init --scoring points");
    again.err.assert_has("in their specs: sort");
}

#[test]
fn points_leave_a_specs_hash_and_its_built_in_solutions_as_they_are() {
    let recorded_hash = |scoring: &str| {
        let course = Course::none();
        course.succeeds(&format!("init --task gelu_omp --scoring {scoring}"));
        let spec = course.read("specs/gelu_omp.toml");
        course.write("specs/gelu_omp.toml", spec.edited("2^27", "2^10"));
        course.succeeds("grade");
        let record = course.read("results/ledger/gelu_omp/kernels/fast.jsonl");
        serde_json::from_str::<Value>(&record).unwrap()["spec_hash"]
            .text()
            .to_owned()
    };
    assert_eq!(recorded_hash("points"), recorded_hash("race"));
}

#[test]
fn a_course_with_no_gpu_is_graded_on_a_hosted_machine() {
    let course = Course::none();
    let init = course.succeeds("init --device emulator --scoring points");
    init.out.assert_has("needs no GPU");
    let rubric = &course.json("show vector_add")["rubric"];
    assert_eq!(rubric["max_points"].number(), 100.0);
    // No points hang on a case that is too much work for the emulator.
    let rubric = &course.json("show matrix_multiplication")["rubric"];
    assert_eq!(rubric["max_points"].number(), 100.0);
    assert_eq!(rubric["cases"][6]["max_points"].number(), 0.0);
    course
        .read("course.toml")
        .assert_has("device = \"emulator\"");
    course
        .read("specs/layernorm_pycuda.toml")
        .assert_has("def layernorm_pycuda");

    // The workflow follows course.toml when it is written again.
    let workflow = course.read(".github/workflows/grade.yml");
    workflow.assert_lacks("self-hosted").assert_lacks("gpu ");
    course.remove(".github");
    course.succeeds("init");
    assert_eq!(course.read(".github/workflows/grade.yml"), workflow);

    course.write("course.toml", "");
    let kept = course.succeeds("init --device emulator");
    kept.err.assert_has("course.toml is kept");
}

#[test]
#[ignore = "needs actionlint"]
fn with_tools_the_workflows_pass_actionlint() {
    let course = Course::none();
    course.succeeds(INIT_WITH_WORKFLOWS);
    let with_no_gpu = Course::none();
    with_no_gpu.succeeds(&format!("{INIT_WITH_WORKFLOWS} --device emulator"));
    for folder in [&course.root, &with_no_gpu.root, &in_package("")] {
        Command::new("actionlint")
            .arg(".github/workflows/grade.yml")
            .arg(".github/workflows/pull-requests.yml")
            .current_dir(folder)
            .succeeds();
    }
    Command::new("actionlint")
        .arg(in_package(".github/workflows/release.yml"))
        .succeeds();
}
