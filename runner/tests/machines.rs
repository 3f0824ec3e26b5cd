//! Machines that differ from the usual one.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, thread};

use landlock::{AccessFs, Ruleset, RulesetAttr};
use rustix::process::{Pid, Signal, kill_process};

use crate::support::{
    CRASHES, Course, EMULATED, Json, KERNELS, Killed, RIGHT, Run, Running, SCALE, SCALE_FOLDER,
    SPLIT, SPLIT_PY, SYSTEM_CALLS, Text, Variants, scale_cu,
};

/// A check whose program has announced that it is in a call, and now waits.
struct WaitingCheck {
    runner: Running,
    /// The file `pid-N` that the program made in its scratch folder.
    announcement: PathBuf,
}

impl WaitingCheck {
    /// Starts `checker`, with its scratch folders in `tmp` beside the course.
    fn start(course: &Course, checker: &mut Command) -> Self {
        let temporary = course.outside("tmp");
        let pattern = format!("{}/*/*/pid-*", temporary.display());
        let mut runner = checker
            .args(["--format", "json"])
            .env("TMPDIR", temporary)
            .start();
        let mut announcement = None;
        runner.wait_until(|| {
            // A folder may go while it is searched.
            announcement = glob::glob(&pattern).unwrap().flatten().next();
            announcement.is_some()
        });
        Self {
            runner,
            announcement: announcement.unwrap(),
        }
    }

    fn send_to_program(&self, signal: Signal) {
        let (_, number) = self
            .announcement
            .to_str()
            .unwrap()
            .rsplit_once('-')
            .unwrap();
        let process = Pid::from_raw(number.parse().unwrap()).unwrap();
        kill_process(process, signal).unwrap();
    }
}

#[test]
fn a_scratch_folder_is_cleared_once_its_runner_is_killed_and_no_sooner() {
    let course = Course::new();
    course.configure("limits.seconds = 600");
    let waiting = WaitingCheck::start(&course, &mut course.variant_checker(SYSTEM_CALLS, "waits"));

    let mut other = course.cpp_checker(RIGHT);
    other.env("TMPDIR", course.outside("tmp"));
    // With locks of its own, it does not wait for the first to end.
    other.env("RUNNER_LOCKS", &course.root);
    other.outcome().assert_passed();
    assert!(waiting.announcement.exists());

    assert_eq!(waiting.runner.kill(), Killed::WhileRunning);
    other.outcome().assert_passed();
    assert_eq!(fs::read_dir(course.outside("tmp")).unwrap().count(), 0);
}

#[test]
fn locks_made_under_a_strict_umask_are_open_to_the_next_user() {
    let course = Course::new();
    course.submit("example_naive", RIGHT);
    let strict = ["sh", "-c", r#"umask 077; exec "$@""#, "sh"];
    course.runner("grade").under(&strict).succeeds();

    for lock in [
        course.outside("gpu-course-runner-machine.lock"),
        course.path("results/.work/scale.lock"),
    ] {
        let permissions = fs::metadata(lock).unwrap().permissions();
        assert_eq!(permissions.mode() & 0o777, 0o666);
    }
}

/// `runner`, for which the folder `cgroup` covers the top of each real hierarchy of cgroups.
fn in_mock_cgroup(cgroup: &Path, runner: &Command) -> Command {
    const SCRIPT: &str = r#"
        for top in $(findmnt -nr -t cgroup,cgroup2 -o TARGET); do mount --bind "$0" "$top"; done
        exec "$@""#;
    runner.with_own_mounts(SCRIPT, cgroup.to_str().unwrap())
}

#[test]
fn a_case_that_a_cgroup_has_no_room_for_is_not_checked() {
    let course = Course::new();
    course.set_spec(&SCALE.edited("100000", "'2^24'"));
    let cgroup = course.outside("cgroup");
    course.write(cgroup.join("memory.max"), "1073741824\n");
    course.write(cgroup.join("memory.stat"), "anon 966367641\n");
    in_mock_cgroup(&cgroup, &course.cpp_checker(RIGHT))
        .outcome()
        .assert_machine_fault()
        .saying("0.1 GiB is free");
}

/// Starts a program that waits, in a mock cgroup that has killed three others before.
fn waiting_in_mock_cgroup(course: &Course) -> WaitingCheck {
    let cgroup = course.outside("cgroup");
    course.write(cgroup.join("memory.events"), "oom_kill 3\n");
    let checker = course.variant_checker(SYSTEM_CALLS, "waits");
    WaitingCheck::start(course, &mut in_mock_cgroup(&cgroup, &checker))
}

#[test]
fn a_program_that_a_cgroup_kills_is_not_checked() {
    let course = Course::new();
    let waiting = waiting_in_mock_cgroup(&course);
    course.write(course.outside("cgroup/memory.events"), "oom_kill 4\n");
    waiting.send_to_program(Signal::KILL);
    waiting
        .runner
        .finish()
        .outcome()
        .assert_machine_fault()
        .saying("ran out of memory");
}

#[test]
fn a_program_that_a_cgroup_starves_is_not_checked() {
    let course = Course::new();
    course.configure("limits.seconds = 1");
    let waiting = waiting_in_mock_cgroup(&course);
    course.write(course.outside("cgroup/memory.high"), "0\n");
    waiting
        .runner
        .finish()
        .outcome()
        .assert_machine_fault()
        .saying("ran out of memory");
}

#[test]
fn a_program_that_is_killed_from_outside_is_tried_again() {
    for (variant, signal) in [
        ("waits_in_a_case", Signal::KILL),
        ("waits_in_a_round", Signal::TERM),
    ] {
        let course = Course::new();
        course.write(course.outside("readable/keep"), "");
        course.configure("sandbox.read = ['../readable']");
        // Once this file exists, the program no longer waits.
        let release = course.outside("readable/release");
        let mut checker = course.variant_checker(SYSTEM_CALLS, variant);
        let waiting = WaitingCheck::start(&course, checker.env(Variants::ARGUMENT, &release));

        course.write(release, "");
        waiting.send_to_program(signal);
        waiting.runner.finish().outcome().assert_passed();
    }
}

#[test]
fn a_program_that_is_killed_while_memory_is_low_is_not_checked() {
    const WITH_MEMINFO: &str = r#"mount --bind "$0" /proc/meminfo && exec "$@""#;
    let course = Course::new();
    let little_left = "MemTotal: 64000000 kB\nMemAvailable: 5000000 kB\n";
    let meminfo = course.write(course.outside("meminfo"), little_left);
    let check = |variant: &str| {
        let checker = course.variant_checker(CRASHES, variant);
        checker
            .with_own_mounts(WITH_MEMINFO, meminfo.to_str().unwrap())
            .outcome()
    };
    check("raises_sigterm")
        .assert_machine_fault()
        .saying("ran out of memory");
    check("aborts").assert_crashed().saying("SIGABRT");
}

#[test]
fn a_broken_gpu_is_reported_and_the_emulator_must_be_asked_for() {
    const CHECK: &str = "check scale --student example_naive";
    const REASON: &str = "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH: an example error";
    let course = Course::for_cuda();
    course.write(
        format!("{SCALE_FOLDER}/example_naive/scale.cu"),
        scale_cu(RIGHT),
    );
    let with_mismatch = |call: &str| {
        let mut runner = course.runner_with_driver(call);
        runner.env("CUDA_EXAMPLE_INIT", "803");
        runner
    };
    with_mismatch(CHECK)
        .outcome()
        .assert_machine_fault()
        .saying(REASON);
    with_mismatch("grade")
        .run()
        .exited(3)
        .out
        .assert_has(REASON);
    with_mismatch("doctor")
        .run()
        .exited(3)
        .out
        .assert_has("broken   GPU");
    with_mismatch(CHECK)
        .args(EMULATED)
        .outcome()
        .assert_passed();

    let mut crashing = course.runner_with_driver(CHECK);
    crashing
        .env("CUDA_EXAMPLE_INIT", "crash")
        .outcome()
        .assert_machine_fault()
        .saying("SIGABRT");
}

#[test]
fn the_emulator_works_wherever_linux_maps_memory() {
    let course = Course::for_cuda();
    for wrapper in [
        ["setarch", "-L"],
        ["prlimit", "--stack=unlimited"],
        ["prlimit", "--as=64000000000"],
    ] {
        let check = |variant: &str| {
            let mut checker = course.variant_checker(KERNELS, variant);
            checker.args(EMULATED).under(&wrapper).outcome()
        };
        check("pins_memory").assert_passed();
        check("passes_host_memory")
            .assert_found("run-failed", "out-of-bounds")
            .saying("the host's memory");
    }
}

#[test]
fn python_moves_files_between_folders_where_landlock_refuses_to() {
    const AS_TRITON_DOES: &str = "
import os, pathlib
cache = pathlib.Path(os.environ['TRITON_CACHE_DIR'])
(cache / 'partial').mkdir()
(cache / 'partial/kernel').write_text('built')
os.replace(cache / 'partial/kernel', cache / 'kernel')
(cache / 'partial').rmdir()
assert (cache / 'kernel').read_text() == 'built'
";
    let course = Course::with_spec(SPLIT);
    let mut checker = course.python_checker(format!("{AS_TRITON_DOES}{SPLIT_PY}"));
    checker.arg("--quick");

    // Any ruleset that does not know of such moves refuses them, as all did in Linux 5.15.
    // It binds only the thread that applies it, and that thread's children.
    let confined = thread::spawn(move || {
        let ruleset = Ruleset::default().handle_access(AccessFs::MakeBlock);
        ruleset.unwrap().create().unwrap().restrict_self().unwrap();
        checker.outcome()
    });
    confined.join().unwrap().assert_passed();
}
