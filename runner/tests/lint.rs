//! `lint`, `schema`, and the instructor's implementations.

use std::path::PathBuf;

use serde_json::Value;

use crate::support::{Course, SCALE, column, found, passed, scale_cpp};

/// The exit status, and each proof's standing and message.
fn lint(course: &Course) -> (i32, String) {
    let ran = course.run(&["lint", "--format", "json"]);
    let proofs = ran.json()["tasks"][0]["proofs"].as_array().unwrap().clone();
    let line = |proof: &Value| {
        ["standing", "subject", "message"]
            .map(|key| proof[key].as_str().unwrap())
            .join(" | ")
    };
    (
        ran.status,
        proofs.iter().map(line).collect::<Vec<_>>().join("\n"),
    )
}

#[test]
fn lint_finds_each_hole_in_a_spec() {
    let course = Course::new();
    assert!(
        matches!(lint(&course), (1, said) if said.contains("error | kernel ref | there is none"))
    );
    course.write("kernels/scale/ref/scale.cpp", scale_cpp(""));
    let (status, said) = lint(&course);
    assert!(
        status == 0
            && said.contains("ok | starter scale.cpp | fails")
            && said.contains("ok | answers"),
        "{said}"
    );

    for (right, wrong, status, words) in [
        (
            "1e-3",
            "4.5",
            1,
            "error | answers | zeros pass as `y` in every required case and the benchmark",
        ),
        ("1e-3", "1.01", 1, "error | answers | a constant passes"),
        (
            "absolute = 1e-3",
            "absolute = 'n * 1e-4'",
            1,
            "error | answers | zeros pass as `y` in the benchmark",
        ),
        (
            "absolute = 1e-3",
            "absolute = 'n < 2000 ? 5 : 1e-3'",
            0,
            "warning | answers | zeros pass",
        ),
        (
            "2 * x[i]",
            "abs(x[i])",
            1,
            "error | answers | the input `x` passes",
        ),
        (
            "2 * x[i]",
            "2 * x[i] * 0 + i",
            1,
            "error | answers | the previous call's answer passes",
        ),
        ("2 * x[i]", "3 * x[i]", 1, "error | kernel ref | fails"),
        ("[10, 1000]", "0", 1, "error | starter scale.cpp | passes"),
    ] {
        course.write(
            "specs/scale.toml",
            SCALE
                .replace(right, wrong)
                .replace("advisory = true", "name = 'empty'"),
        );
        let (got, said) = lint(&course);
        assert!(
            got == status && said.contains(words),
            "{wrong}: {got}\n{said}"
        );
    }
    course.write("specs/scale.toml", "title = 1");
    course.run(&["lint"]).refused("specs/scale.toml:1");
}

#[test]
fn only_an_instructors_implementation_declares_flags_and_needs() {
    let course = Course::new();
    for folder in [
        "kernels/scale/ref",
        "student-submissions/default/scale/example_naive",
    ] {
        course.write(
            format!("{folder}/scale.cpp"),
            scale_cpp("static_assert(FLAGGED);"),
        );
        course.write(
            format!("{folder}/implementation.toml"),
            "\u{feff}flags = ['-DFLAGGED']\r\n",
        );
    }
    assert_eq!(
        column(&course.json(&["grade"])["results"], "verdict"),
        "passed build-failed"
    );
    passed(&course.json(&["check", "scale", "kernels/scale/ref"])["results"][0]);

    course.write(
        "kernels/scale/extra/scale.cpp",
        format!("#include <example/absent.h>\n{}", scale_cpp("")),
    );
    course.write(
        "kernels/scale/extra/implementation.toml",
        "needs.headers = ['example/absent.h']",
    );
    found(
        &course.json(&["check", "scale", "--student", "EXTRA"])["results"][0],
        "not-checked",
        "unsupported",
        "absent.h",
    );
    assert!(matches!(lint(&course), (0, said) if said.contains("skipped | kernel extra")));
    course.write("kernels/scale/extra/implementation.toml", "flag = []");
    course.run(&["lint"]).refused("did you mean `flags`?");
}

#[test]
fn only_an_instructors_implementation_may_link_to_the_rest_of_the_kernels() {
    let course = Course::new();
    let shared = course.write(
        "kernels/common/shared.h",
        "constexpr bool kIsShared = true;",
    );
    let elsewhere = course.write("notes/shared.h", "constexpr bool kIsShared = true;");
    let student = "student-submissions/default/scale/example_naive";
    for (folder, target) in [
        ("kernels/scale/ref", &shared),
        ("kernels/scale/fast", &elsewhere),
        (student, &shared),
    ] {
        course.write(
            format!("{folder}/scale.cpp"),
            format!(
                "#include \"shared.h\"\n{}",
                scale_cpp("static_assert(kIsShared);")
            ),
        );
        std::os::unix::fs::symlink(target, course.root.join(folder).join("shared.h")).unwrap();
    }
    let check = |folder| course.json(&["check", "scale", folder])["results"][0].clone();
    passed(&check("kernels/scale/ref"));
    for folder in ["kernels/scale/fast", student] {
        found(
            &check(folder),
            "build-failed",
            "compile-error",
            "`shared.h` is a link that leads out of the folder",
        );
    }
    course.write(
        "kernels/common/shared.h",
        "constexpr bool kIsShared = false;",
    );
    found(
        &check("kernels/scale/ref"),
        "build-failed",
        "compile-error",
        "static assertion failed",
    );
}

#[test]
fn every_built_in_cuda_kernel_passes_emulated_and_no_starter_or_shortcut_does() {
    let course = Course::none();
    course.write(
        "course.toml",
        format!("kernels = '{}/kernels'", env!("CARGO_MANIFEST_DIR")),
    );
    for (name, text) in built_in_specs() {
        // At the first case's sizes, since the real benchmarks take gigabytes.
        let mut spec: toml::Table = text.parse().unwrap();
        let mut sizes = spec["cases"][0]["sizes"].as_table().unwrap().clone();
        sizes.iter_mut().for_each(|(_, size)| {
            *size = size
                .as_array()
                .and_then(|list| list.last())
                .unwrap_or(size)
                .clone()
        });
        spec["bench"]["sizes"] = sizes.into();
        if name == "matrix_multiplication.toml" {
            // An empty matrix is a whole number of tiles too.
            let empty = toml::toml! { sizes = { M = [0, 128], N = [0, 16], K = [0, 128] } };
            spec["cases"].as_array_mut().unwrap().push(empty.into());
        }
        course.write(format!("specs/{name}"), spec.to_string());
    }
    let linted = course.json(&["lint", "--device", "emulator"]);
    let mut emulated = 0;
    for task in linted["tasks"].as_array().unwrap() {
        let standings = column(&task["proofs"], "standing");
        assert!(
            !standings.contains("error") && standings.ends_with("ok"),
            "{task:#}"
        );
        for proof in task["proofs"].as_array().unwrap() {
            assert_ne!(
                proof["outcome"]["findings"][0]["kind"], "machine",
                "{task:#}"
            );
            emulated += usize::from(
                proof["standing"] == "ok" && proof["message"].to_string().contains("(emulated"),
            );
        }
    }
    let sources = glob::glob(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/*/*/*.cu"))
        .unwrap()
        .map(Result::unwrap);
    // One needs a library that is not installed, one kind is run from Python, and a link is included by another.
    let is_excused = |source: &PathBuf| {
        source.ends_with("cudastf/solution.cu")
            || source.ends_with("layernorm.cu")
            || source.is_symlink()
    };
    assert_eq!(
        emulated,
        sources.filter(|source| !is_excused(source)).count(),
        "{linted:#}"
    );
}

fn built_in_specs() -> Vec<(String, String)> {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/specs"))
        .unwrap()
        .map(Result::unwrap);
    files
        .map(|file| {
            (
                file.file_name().into_string().unwrap(),
                std::fs::read_to_string(file.path()).unwrap(),
            )
        })
        .collect()
}

#[test]
fn the_schema_accepts_every_spec_and_knows_the_readers_keys() {
    let course = Course::new();
    let schema: Value = serde_json::from_str(&course.run(&["schema"]).out).unwrap();
    let (mut compiled, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    compiler.add_resource("spec.json", schema.clone()).unwrap();
    let index = compiler.compile("spec.json", &mut compiled).unwrap();
    let is_valid = |text: &str| {
        compiled
            .validate(&toml::from_str::<Value>(text).unwrap(), index)
            .is_ok()
    };
    for (name, text) in built_in_specs() {
        assert!(is_valid(&text), "{name}");
    }
    assert!(
        is_valid(crate::device_memory::SPLIT) && !is_valid(&SCALE.replace("absolute", "absolut"))
    );

    for (definition, table) in [
        ("", ""),
        ("entry", "[[entry]]"),
        ("input", "[inputs.x]"),
        ("output", "[outputs.y]"),
        ("reference", "[reference]"),
        ("tolerance", "[tolerance]"),
        ("launch", "[launch]"),
        ("case", "[[cases]]"),
        ("bench", "[bench]"),
        ("limits", "[limits]"),
        ("rules", "[rules]"),
    ] {
        course.write("specs/scale.toml", format!("{table}\nqqq = 1"));
        let help = course.json(&["show", "scale"])["error"]["help"].clone();
        let mut read: Vec<_> = help
            .as_str()
            .unwrap()
            .split('`')
            .skip(1)
            .step_by(2)
            .collect();
        let described = schema["definitions"].get(definition).unwrap_or(&schema)["properties"]
            .as_object()
            .unwrap();
        let mut described: Vec<_> = described.keys().collect();
        read.sort();
        described.sort();
        assert_eq!(described, read);
    }
}
