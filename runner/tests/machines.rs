//! Machines that differ from the usual one.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use landlock::{AccessFs, Ruleset, RulesetAttr};
use rustix::process::{Pid, Signal, kill_process};

use crate::device_memory::SPLIT;
use crate::python::{RIGHT, numpy};
use crate::support::{Course, Ran, SCALE, found, passed, run, scale_cpp, scale_cu};

/// `runner`, started by the program and arguments in `wrapper`.
fn under(wrapper: &[&str], runner: &Command) -> Command {
    let mut command = Command::new(wrapper[0]);
    command
        .args(&wrapper[1..])
        .arg(runner.get_program())
        .args(runner.get_args());
    command.current_dir(runner.get_current_dir().unwrap());
    for (name, value) in runner.get_envs() {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    command
}

fn wait_for_file(folder: &Path, pattern: &str) -> PathBuf {
    let pattern = format!("{}/{pattern}", folder.display());
    for _ in 0..12_000 {
        if let Some(found) = glob::glob(&pattern).unwrap().flatten().next() {
            return found;
        }
        thread::sleep(Duration::from_millis(10));
    }
    panic!("nothing matches {pattern}");
}

#[test]
fn a_scratch_folder_is_cleared_once_its_runner_is_killed_and_no_sooner() {
    let course = Course::new();
    course.write("course.toml", "limits.seconds = 600");
    let temporary = course.outside("tmp");
    let mut waiting = course.checker(
        "scale.cpp",
        scale_cpp(r#"creat("started", 0600); pause();"#),
    );
    let mut waiting = waiting
        .env("TMPDIR", &temporary)
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let started = wait_for_file(&temporary, "*/*/started");
    // With locks of its own, it does not wait for the first to end.
    let check = || {
        let mut checker = course.checker("scale.cpp", scale_cpp(""));
        passed(
            &run(checker
                .env("TMPDIR", &temporary)
                .env("RUNNER_LOCKS", &course.root))
            .result(),
        );
    };
    check();
    let was_kept = started.exists();
    waiting.kill().unwrap();
    waiting.wait().unwrap();
    assert!(was_kept);

    check();
    assert_eq!(fs::read_dir(&temporary).unwrap().count(), 0);
}

#[test]
fn locks_made_under_a_strict_umask_are_open_to_the_next_user() {
    let course = Course::new();
    course.submit("example_naive", "");
    let ran = run(&mut under(
        &["sh", "-c", r#"umask 077; exec "$@""#, "sh"],
        &course.runner(&["grade"]),
    ));
    assert_eq!(ran.status, 0, "{ran:?}");
    for lock in [
        course.outside("gpu-course-runner-machine.lock"),
        course.root.join("results/.work/scale.lock"),
    ] {
        assert_eq!(
            fs::metadata(lock).unwrap().permissions().mode() & 0o777,
            0o666
        );
    }
}

/// Of a file named as in `pid-7`.
fn pid_in(file: &Path) -> Pid {
    let (_, pid) = file.to_str().unwrap().rsplit_once('-').unwrap();
    Pid::from_raw(pid.parse().unwrap()).unwrap()
}

/// A stand-in for the runner's memory cgroup, of either version, with these files. Returns its folder.
fn mock_cgroup(course: &Course, files: &[(&str, &str)]) -> PathBuf {
    let folder = course.outside("cgroup");
    for (name, text) in files {
        course.write(folder.join(name), text);
    }
    folder
}

/// `runner`, in a mount namespace where `cgroup` covers the top of each real hierarchy.
fn in_cgroup(cgroup: &Path, runner: &Command) -> Command {
    let script = r#"for top in $(findmnt -nr -t cgroup,cgroup2 -o TARGET); do mount --bind "$0" "$top"; done; exec "$@""#;
    under(
        &[
            "unshare",
            "--map-root-user",
            "--mount",
            "sh",
            "-c",
            script,
            cgroup.to_str().unwrap(),
        ],
        runner,
    )
}

#[test]
fn a_case_that_a_cgroup_has_no_room_for_is_not_checked() {
    let course = Course::new();
    course.write("specs/scale.toml", SCALE.replace("100000", "\"2^24\""));
    let cgroup = mock_cgroup(
        &course,
        &[
            ("memory.max", "1073741824\n"),
            ("memory.stat", "anon 966367641\n"),
        ],
    );
    let result = run(&mut in_cgroup(
        &cgroup,
        &course.checker("scale.cpp", scale_cpp("")),
    ))
    .result();
    found(&result, "not-checked", "machine", "0.1 GiB is free");
}

#[test]
fn a_program_that_a_cgroup_kills_or_starves_is_not_checked() {
    for (file, text, is_killed) in [
        ("memory.events", "oom_kill 4\n", true),
        ("memory.high", "0\n", false),
    ] {
        let course = Course::new();
        course.write("course.toml", "limits.seconds = 3");
        let cgroup = mock_cgroup(&course, &[("memory.events", "oom_kill 3\n")]);
        let waiting = r#"creat(("pid-" + std::to_string(getpid())).c_str(), 0600); pause();"#;
        let mut checker = in_cgroup(&cgroup, &course.checker("scale.cpp", scale_cpp(waiting)));
        let temporary = course.outside("tmp");
        let runner = checker
            .env("TMPDIR", &temporary)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let started = wait_for_file(&temporary, "*/*/pid-*");

        course.write(cgroup.join(file), text);
        if is_killed {
            kill_process(pid_in(&started), Signal::KILL).unwrap();
        }
        let result = Ran::from(runner.wait_with_output().unwrap()).result();
        found(&result, "not-checked", "machine", "ran out of memory");
    }
}

#[test]
fn a_program_that_is_killed_from_outside_is_tried_again() {
    // It waits only in the process that is to be killed, in a case or in a round.
    for (size, signal) in [("n < 100000", Signal::KILL), ("n == 100000", Signal::TERM)] {
        let course = Course::new();
        let spared = course
            .write(course.outside("readable/keep"), "")
            .with_file_name("spared");
        course.write(
            "course.toml",
            format!(
                "rounds = 1\nsandbox.read = ['{}']",
                spared.parent().unwrap().display()
            ),
        );
        let waiting = format!(
            r#"if ({size} && access("{}", F_OK)) creat(("pid-" + std::to_string(getpid())).c_str(), 0600), pause();"#,
            spared.display()
        );
        let mut checker = course.checker("scale.cpp", scale_cpp(&waiting));
        let temporary = course.outside("tmp");
        let runner = checker
            .env("TMPDIR", &temporary)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let started = wait_for_file(&temporary, "*/*/pid-*");

        course.write(spared, "");
        kill_process(pid_in(&started), signal).unwrap();
        passed(&Ran::from(runner.wait_with_output().unwrap()).result());
    }
}

#[test]
fn a_program_that_is_killed_while_memory_is_low_is_not_checked() {
    let course = Course::new();
    let memory = course.write(
        course.outside("meminfo"),
        "MemTotal: 64000000 kB\nMemAvailable: 5000000 kB\n",
    );
    let script = r#"mount --bind "$0" /proc/meminfo && exec "$@""#;
    let wrapper = [
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        script,
        memory.to_str().unwrap(),
    ];
    let check = |change| {
        run(&mut under(
            &wrapper,
            &course.checker("scale.cpp", scale_cpp(change)),
        ))
        .result()
    };
    found(
        &check("raise(SIGTERM);"),
        "not-checked",
        "machine",
        "ran out of memory",
    );
    found(&check("abort();"), "run-failed", "crash", "SIGABRT");
}

#[test]
fn a_broken_gpu_is_reported_and_the_emulator_must_be_asked_for() {
    let course = Course::for_cuda();
    course.write(
        "student-submissions/default/scale/example_naive/scale.cu",
        scale_cu(""),
    );
    let with_mismatch =
        |words: &[&str]| run(course.with_driver(words).env("CUDA_EXAMPLE_INIT", "803"));
    let check = [
        "check",
        "scale",
        "--student",
        "example_naive",
        "--format",
        "json",
    ];
    let words = "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH: an example error";
    found(
        &with_mismatch(&check).result(),
        "not-checked",
        "machine",
        words,
    );
    let graded = with_mismatch(&["grade"]);
    assert!(
        graded.status == 3 && graded.out.contains(words),
        "{graded:?}"
    );
    let doctor = with_mismatch(&["doctor"]);
    assert!(
        doctor.status == 3 && doctor.out.contains("broken   GPU"),
        "{doctor:?}"
    );
    passed(&with_mismatch(&[&check[..], &["--device", "emulator"]].concat()).result());

    let crashed = run(course.with_driver(&check).env("CUDA_EXAMPLE_INIT", "crash"));
    found(&crashed.result(), "not-checked", "machine", "SIGABRT");
}

#[test]
fn the_emulator_works_wherever_linux_maps_memory() {
    let course = Course::for_cuda();
    let pinned = "float* pinned; if (cudaMallocHost(&pinned, 4) || (*pinned = 1, cudaFreeHost(pinned))) abort();";
    let check = |wrapper: &[&str], change: &str| {
        let mut checker = course.checker("scale.cu", scale_cu(change));
        run(&mut under(wrapper, checker.args(["--device", "emulator"]))).result()
    };
    for wrapper in [
        &["setarch", "-L"][..],
        &["prlimit", "--stack=unlimited"],
        &["prlimit", "--as=64000000000"],
    ] {
        passed(&check(wrapper, pinned));
        let on_host = "std::vector<float> large(1 << 20); twice<<<1, 1>>>(large.data(), 1);";
        found(
            &check(wrapper, on_host),
            "run-failed",
            "out-of-bounds",
            "the host's memory",
        );
    }
}

#[test]
fn python_moves_files_between_folders_where_landlock_refuses_to() {
    let course = Course::with_spec(SPLIT);
    let as_triton_does = "import os, pathlib
cache = pathlib.Path(os.environ['TRITON_CACHE_DIR'])
(cache / 'partial').mkdir()
(cache / 'partial/kernel').write_text('built')
os.replace(cache / 'partial/kernel', cache / 'kernel')
(cache / 'partial').rmdir()
assert (cache / 'kernel').read_text() == 'built'";
    course.write("work/solution.py", format!("{as_triton_does}{RIGHT}"));
    let mut checker = course.with_driver(&["check", "task", "work", "--quick", "--format", "json"]);
    checker.env("PYTHONPATH", numpy());
    // Any ruleset that does not know of such moves refuses them, as all did in Linux 5.15. It binds this thread alone.
    let ran = thread::spawn(move || {
        Ruleset::default()
            .handle_access(AccessFs::MakeBlock)
            .unwrap()
            .create()
            .unwrap()
            .restrict_self()
            .unwrap();
        run(&mut checker)
    });
    passed(&ran.join().unwrap().result());
}

#[test]
fn doctor_tries_git() {
    let course = Course::new();
    let diagnosis = |command: &mut Command| {
        // Without a toolkit to find, it has less else to try.
        let ran = run(command
            .env("RUNNER_TOOLKIT", "pinned")
            .env("RUNNER_CACHE", course.outside("cache")));
        let checks = ran.json()["checks"].take();
        let git = checks
            .as_array()
            .unwrap()
            .iter()
            .find(|check| check["subject"] == "git")
            .unwrap();
        (ran.status, format!("{} {}", git["detail"], git["help"]))
    };
    let doctor = || course.runner(&["doctor", "--format", "json"]);
    let expect = |(status, said): (i32, String), wanted_status, words: &str| {
        assert!(
            status == wanted_status && said.contains(words),
            "{status}: {said}"
        );
    };
    expect(diagnosis(&mut doctor()), 0, "not a git repository");
    course.git(&["init"]);
    expect(diagnosis(&mut doctor()), 0, "no commit yet");
    course.commit_on(1);
    course.commit_on(2);
    expect(diagnosis(&mut doctor()), 0, "commits: 2");

    course.git(&["clone", "--depth=1", "--no-local", ".", "../shallow"]);
    expect(
        diagnosis(doctor().current_dir(course.outside("shallow"))),
        3,
        "git fetch --unshallow",
    );
    let path = course.path_with(
        "git",
        "echo 'fatal: detected dubious ownership' >&2; exit 128",
    );
    expect(
        diagnosis(doctor().env("PATH", path)),
        3,
        "dubious ownership",
    );
}
