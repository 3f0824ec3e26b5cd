//! What a compiler and a submission can reach and take. Each target is one that the test sets up.

use std::io::{self, ErrorKind};
use std::net::{TcpListener, UdpSocket};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixDatagram, UnixListener};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{self, Command};
use std::{env, fs};

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use crate::support::{
    CRASHES, Course, Json, Killed, RIGHT, Run, SCALE_FOLDER, SYSTEM_CALLS, Text, Variants,
    gxx_that, scale_cpp, scale_for_cuda, wait_until,
};

/// What every private file holds. No output may show it.
const MARKER: &str = "marker_of_a_private_file";

/// Writes a private file of each kind. The folder `home` beside the course plays the user's.
fn private_files(course: &Course) -> [PathBuf; 5] {
    let paths = [
        course.outside("home/token.h"),
        course.outside("elsewhere/notes.h"),
        course.path("specs/notes.h"),
        course.path("kernels/scale/ref/answer.h"),
        course.path(SCALE_FOLDER).join("example_other/own.h"),
    ];
    paths.map(|path| course.write(path, format!("#error {MARKER}\n")))
}

#[test]
fn a_submission_reads_no_private_file_even_under_a_folder_of_headers() {
    let course = Course::new();
    course.configure("flags.cpp = ['-I.', '-I../home']");
    course.write("common.h", "");
    let mut change = format!("if (opendir({:?})) abort();\n", course.outside(""));
    for path in private_files(&course) {
        change += &format!("if (fopen({path:?}, \"r\")) abort();\n");
    }
    let source = format!(
        "#include <common.h>\n#include <dirent.h>\n{}",
        scale_cpp(&change)
    );
    let checker = || course.checker("scale.cpp", &source);

    checker()
        .env("HOME", course.outside("home"))
        .outcome()
        .assert_passed();
    checker()
        .arg("--no-sandbox")
        .outcome()
        .assert_crashed()
        .saying("SIGABRT");
}

#[test]
fn with_namespaces_a_submission_cannot_tell_which_private_files_a_course_has() {
    let course = Course::new();
    let mut probe = Command::new("unshare");
    probe.args(["--user", "--mount", "--net", "--ipc", "true"]);
    let has_namespaces = probe.status().unwrap().success();

    for path in &private_files(&course)[2..] {
        let mut checker = course.variant_checker(SYSTEM_CALLS, "looks_for_a_file");
        let outcome = checker.env(Variants::ARGUMENT, path).outcome();
        assert_eq!(outcome["verdict"] == "passed", has_namespaces, "{path:?}");
    }
}

#[test]
fn a_link_in_a_private_folder_still_leads_to_headers() {
    let course = Course::new();
    course.write(course.outside("vendor/common.h"), "");
    course.link("specs/vendor", course.outside("vendor"));
    course.configure("flags.cpp = ['-Ispecs/vendor']");
    let source = format!("#include <common.h>\n{}", scale_cpp(RIGHT));
    course
        .checker("scale.cpp", source)
        .outcome()
        .assert_passed();
}

#[test]
fn a_compiler_reads_no_private_file() {
    let course = Course::new();
    let check = |source: &str| course.checker("scale.cpp", source).outcome();
    for path in private_files(&course) {
        let outcome = check(&format!("#include {path:?}\n"));
        outcome.assert_compile_error().saying("own folder");
        outcome.to_string().assert_lacks(MARKER);
    }

    let secret = course.outside("home/token.h");
    let embedding = format!("asm(R\"(.incbin {secret:?})\");\n{}", scale_cpp(RIGHT));
    let mut unconfined = course.checker("scale.cpp", &embedding);
    unconfined.arg("--no-sandbox").outcome().assert_passed();
    check(&embedding).assert_compile_error().saying("token.h");

    course.link("work/linked.h", &secret);
    check("#include \"linked.h\"\n")
        .assert_compile_error()
        .saying("No such file");

    course.set_spec(&scale_for_cuda());
    let in_cuda = course
        .checker("scale.cu", format!("#include {secret:?}\n"))
        .outcome();
    in_cuda.assert_compile_error();
    in_cuda.to_string().assert_lacks(MARKER);
}

#[test]
fn a_submission_changes_nothing_outside_its_scratch_folder() {
    let course = Course::new();
    course.configure("sandbox.read = ['data']");
    let file = course.write("data/table.txt", "kept");
    let before = fs::metadata(&file).unwrap();

    let mut checker = course.variant_checker(SYSTEM_CALLS, "changes_files");
    checker.env(Variants::ARGUMENT, course.outside(""));
    checker.outcome().assert_passed();

    let after = fs::metadata(&file).unwrap();
    assert_eq!(after.permissions(), before.permissions());
    assert_eq!(after.modified().unwrap(), before.modified().unwrap());
    assert_eq!(course.read(&file), "kept");
    course.assert_absent(course.outside("new"));
}

/// Whether a socket that does not block had anything waiting.
fn was_reached<T>(attempt: io::Result<T>) -> bool {
    match attempt {
        Ok(_) => true,
        Err(error) if error.kind() == ErrorKind::WouldBlock => false,
        Err(error) => panic!("{error}"),
    }
}

#[test]
fn a_submission_reaches_no_socket() {
    let course = Course::new();
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
    let stream = UnixListener::bind(course.outside("stream")).unwrap();
    let datagrams = UnixDatagram::bind(course.outside("datagrams")).unwrap();
    tcp.set_nonblocking(true).unwrap();
    udp.set_nonblocking(true).unwrap();
    stream.set_nonblocking(true).unwrap();
    datagrams.set_nonblocking(true).unwrap();
    let reached = || {
        [
            was_reached(tcp.accept()),
            was_reached(udp.recv(&mut [0])),
            was_reached(stream.accept()),
            was_reached(datagrams.recv(&mut [0])),
        ]
    };

    let tcp_port = tcp.local_addr().unwrap().port();
    let udp_port = udp.local_addr().unwrap().port();
    let targets = format!("{tcp_port} {udp_port} {}", course.outside("").display());
    let mut checker = course.variant_checker(SYSTEM_CALLS, "uses_sockets");
    checker.env(Variants::ARGUMENT, targets);

    checker.outcome().assert_passed();
    assert_eq!(reached(), [false; 4]);
    checker.arg("--no-sandbox").outcome().assert_passed();
    assert_eq!(reached(), [true; 4]);
}

#[test]
fn a_submission_gets_no_token_and_no_inherited_file() {
    let course = Course::new();
    course.configure("sandbox.variables = ['EXAMPLE_SETTING']");
    let mut checker = course.variant_checker(SYSTEM_CALLS, "reads_its_environment");
    for name in [
        "GITHUB_TOKEN",
        "CUDA_EXAMPLE_KEY",
        "EXAMPLE_SETTING",
        "CUDA_EXAMPLE",
    ] {
        checker.env(name, "1");
    }
    let with_open_file = ["sh", "-c", r#"exec "$@" 9< course.toml"#, "sh"];
    checker.under(&with_open_file).outcome().assert_passed();
}

#[test]
fn a_submission_can_neither_read_nor_signal_another_process() {
    let course = Course::new();
    let mut other = Command::new("sleep").arg("600").start();
    let mut checker = course.variant_checker(SYSTEM_CALLS, "reaches_other_processes");
    checker.env(Variants::ARGUMENT, other.child().id().to_string());
    checker.outcome().assert_passed();
    assert_eq!(other.kill(), Killed::WhileRunning);
}

#[test]
fn each_limit_is_named_and_the_course_can_change_it() {
    let course = Course::new();
    let check_under = |limit: &str, variant: &str| {
        let mut checker = course.variant_checker(SYSTEM_CALLS, variant);
        checker.args(["--case", "n=10"]);
        course.configure("");
        checker.outcome().assert_passed();
        course.configure(&format!("limits.{limit}"));
        checker.outcome()
    };
    for variant in ["takes_400_mib", "opens_400_pipes"] {
        check_under("memory_mib = 256", variant)
            .assert_found("run-failed", "memory-limit")
            .saying("MiB of memory");
    }
    for variant in ["starts_processes", "starts_threads"] {
        check_under("processes = 16", variant)
            .assert_found("run-failed", "resource-limit")
            .saying("processes and threads");
    }
    for variant in ["writes_named_files", "writes_unnamed_files"] {
        check_under("files_mib = 16", variant)
            .assert_found("run-failed", "resource-limit")
            .saying("16 MiB of files");
    }

    course.configure("limits.log_kib = 8");
    let chatty = course.check_variant(CRASHES, "prints_much");
    let finding = chatty.assert_crashed().saying("bytes cut");
    assert!(finding["log"].text().len() < 8300);

    course
        .check_variant(CRASHES, "allocates_too_much")
        .assert_found("run-failed", "memory-limit")
        .saying("std::bad_alloc");
}

#[test]
fn a_compiler_is_held_to_a_limit_of_memory_too() {
    let course = Course::new();
    course.configure("limits.memory_mib = 256");
    let endless = course
        .checker("scale.cpp", "#include \"/dev/zero\"\n")
        .outcome();
    endless.assert_compile_error().saying("512 MiB of memory");
}

/// The number of processes with this name that have not ended.
fn count_processes(name: &str) -> usize {
    let processes = procfs::process::all_processes().unwrap();
    // A process may end while it is read.
    let states = processes.flat_map(|process| process?.stat());
    states
        .filter(|stat| stat.comm == name && stat.state != 'Z')
        .count()
}

#[test]
fn nothing_outlives_a_runner_that_ends_or_is_killed() {
    let course = Course::new();
    let name = format!("left{}", process::id());
    let checker_of = |variant: &str| {
        let mut checker = course.variant_checker(SYSTEM_CALLS, variant);
        checker
            .env(Variants::ARGUMENT, &name)
            .env("TMPDIR", course.outside(""));
        checker
    };
    checker_of("leaves_a_daemon").outcome().assert_passed();
    assert_eq!(count_processes(&name), 0);

    let mut runner = checker_of("leaves_a_daemon_and_waits").start();
    runner.wait_until(|| count_processes(&name) > 0);
    assert_eq!(runner.kill(), Killed::WhileRunning);
    wait_until(|| count_processes(&name) == 0);
}

/// `command`, as on a kernel that lacks the system call `call`.
fn lacking(call: i64, mut command: Command) -> Command {
    let rules = [(call, Vec::new())].into();
    let absent = SeccompAction::Errno(libc::ENOSYS as u32);
    let architecture = env::consts::ARCH.try_into().unwrap();
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, absent, architecture);
    let program: BpfProgram = filter.unwrap().try_into().unwrap();
    let apply = move || seccompiler::apply_filter(&program).map_err(|_| ErrorKind::Other.into());
    // SAFETY: between fork and exec this makes two system calls, and allocates nothing.
    unsafe { command.pre_exec(apply) };
    command
}

#[test]
fn without_landlock_grade_refuses_check_notes_and_doctor_explains() {
    let course = Course::new();
    course.submit("example_naive", RIGHT);
    let on_old_kernel =
        |call: &str| lacking(libc::SYS_landlock_create_ruleset, course.runner(call));

    on_old_kernel("grade").run().blamed_machine("--no-sandbox");
    course.assert_absent("results");

    let checked = on_old_kernel("check scale --student example_naive").succeeds();
    checked.err.assert_has("note: this machine cannot confine");

    // Without a toolkit to find, `doctor` has less else to try.
    let mut doctor = on_old_kernel("doctor");
    doctor
        .env("RUNNER_TOOLKIT", "pinned")
        .env("RUNNER_CACHE", course.outside("cache"));
    doctor.succeeds().out.assert_has(
        "limited  sandbox    this machine cannot confine a submission: the kernel has no Landlock",
    );

    on_old_kernel("grade --no-sandbox").json()["results"][0].assert_passed();
}

/// The runner as in a Docker container with no Landlock, where root cannot read another user's
/// processes. It is asked to use separate users.
fn in_container(course: &Course, line: &str) -> Command {
    const CAP_SYS_PTRACE: libc::c_ulong = 19;

    let mut command = lacking(libc::SYS_landlock_create_ruleset, course.runner(line));
    command
        .env("RUNNER_SANDBOX_FALLBACK", "users")
        .env("RUNNER_CACHE", course.outside("cache"));
    // SAFETY: between fork and exec this makes one system call, and allocates nothing. Only root
    // has the capability, so that others cannot drop it does no harm.
    unsafe {
        command.pre_exec(|| {
            libc::prctl(libc::PR_CAPBSET_DROP, CAP_SYS_PTRACE);
            Ok(())
        })
    };
    command
}

#[test]
fn without_landlock_root_can_run_each_program_as_a_user_of_its_own() {
    let course = Course::new();
    course.write_variants(&format!("{SCALE_FOLDER}/example_naive"), SYSTEM_CALLS);
    if !rustix::process::geteuid().is_root() {
        let refusal = in_container(&course, "grade").run();
        refusal.blamed_machine("cannot become another user");
        return;
    }
    let set_mode = |path: PathBuf, mode| {
        fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
    };
    let check = || in_container(&course, "check scale --student example_naive --quick");
    set_mode(course.outside(""), 0o711);
    check()
        .outcome()
        .assert_machine_fault()
        .saying("any user can read specs/scale.toml");

    set_mode(course.root.clone(), 0o700);
    let spec = course.path("specs/scale.toml");
    let other_process = PathBuf::from(format!("/proc/{}/mem", process::id()));
    for private in [&spec, &other_process] {
        check()
            .envs(SYSTEM_CALLS.choice("opens_a_file_and_a_socket"))
            .env(Variants::ARGUMENT, private)
            .outcome()
            .assert_passed();
    }

    for source in [
        format!("#include {spec:?}"),
        format!("asm(R\"(.incbin {spec:?})\");"),
    ] {
        course.write(format!("{SCALE_FOLDER}/example_naive/scale.cpp"), source);
        let outcome = check().outcome();
        assert_eq!(outcome["verdict"], "build-failed", "{outcome}");
        outcome.to_string().assert_lacks("Scale a vector");
    }
}

#[test]
fn without_namespaces_a_submission_is_still_confined() {
    let course = Course::new();
    course.write_variants(&format!("{SCALE_FOLDER}/example_naive"), SYSTEM_CALLS);
    let private = course.write(course.outside("private"), "");
    let mut grade = lacking(libc::SYS_unshare, course.runner("grade"));
    grade
        .envs(SYSTEM_CALLS.choice("opens_a_file_and_a_socket"))
        .env(Variants::ARGUMENT, private);
    grade.json()["results"][0].assert_passed();
}

#[test]
fn a_toolchain_that_the_sandbox_cuts_off_is_not_the_students_fault() {
    let course = Course::new();
    let in_store = course.write(course.outside("store/shared.h"), "");
    course.link("headers/shared.h", &in_store);
    course.configure("flags.cpp = ['-Iheaders']");
    let source = format!("#include <shared.h>\n{}", scale_cpp(RIGHT));
    let mut checker = course.checker("scale.cpp", source);
    checker
        .outcome()
        .assert_machine_fault()
        .saying("sandbox.read");
    course.add_settings("sandbox.read = ['../store']");
    checker.outcome().assert_passed();

    // This compiler needs the file only when it links.
    course.configure("");
    let mut checker = course.checker("scale.cpp", course.uncached_source(RIGHT));
    checker.envs(gxx_that("*-shared*", &format!(". {in_store:?}")));
    checker
        .outcome()
        .assert_machine_fault()
        .saying("sandbox.read");
}
