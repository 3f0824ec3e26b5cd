//! What a compiler and a submission can reach and take. Each target is one that the test sets up.

use std::io::ErrorKind;
use std::net::{TcpListener, UdpSocket};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::{UnixDatagram, UnixListener};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use crate::support::{Course, SCALE, found, passed, run, scale_cpp, scale_cu};

const MARKER: &str = "marker_of_a_private_file";

/// Private files of each kind, with `home` as the home folder.
fn private_files(course: &Course) -> Vec<String> {
    let outside = ["home/token.h", "elsewhere/notes.h"].map(|name| course.outside(name));
    let inside = [
        "specs/notes.h",
        "kernels/scale/ref/answer.h",
        "student-submissions/default/scale/example_other/own.h",
    ];
    let paths = outside.into_iter().chain(inside.map(Into::into));
    paths
        .map(|path| {
            course
                .write(path, format!("#error {MARKER}\n"))
                .display()
                .to_string()
        })
        .collect()
}

#[test]
fn a_submission_reads_no_private_file_even_under_a_folder_of_headers() {
    let course = Course::new();
    course.write("course.toml", "flags.cpp = ['-I.', '-I../home']");
    course.write("common.h", "");
    let opens = private_files(&course)
        .into_iter()
        .map(|path| format!("if (fopen({path:?}, \"r\")) abort();\n"));
    let change =
        opens.collect::<String>() + &format!("if (opendir({:?})) abort();", course.outside(""));
    let source = format!("#include <common.h>\n{}", scale_cpp(&change));
    passed(
        &run(course
            .checker("scale.cpp", &source)
            .env("HOME", course.outside("home")))
        .result(),
    );
    found(
        &run(course.checker("scale.cpp", &source).arg("--no-sandbox")).result(),
        "run-failed",
        "crash",
        "SIGABRT",
    );
}

#[test]
fn a_compiler_reads_no_private_file() {
    let course = Course::new();
    for path in private_files(&course) {
        let ran =
            run(&mut course.checker("scale.cpp", format!("#include {path:?}\n{}", scale_cpp(""))));
        found(&ran.result(), "build-failed", "compile-error", "own folder");
        assert!(!ran.out.contains(MARKER));
    }
    let secret = course.outside("home/token.h");
    let embedded = format!("asm(R\"(.incbin {secret:?})\");\n{}", scale_cpp(""));
    passed(&run(course.checker("scale.cpp", &embedded).arg("--no-sandbox")).result());
    found(
        &run(&mut course.checker("scale.cpp", &embedded)).result(),
        "build-failed",
        "compile-error",
        "token.h",
    );

    symlink(&secret, course.root.join("work/linked.h")).unwrap();
    let linked = run(&mut course.checker(
        "scale.cpp",
        format!("#include \"linked.h\"\n{}", scale_cpp("")),
    ));
    found(
        &linked.result(),
        "build-failed",
        "compile-error",
        "No such file",
    );

    course.write("specs/scale.toml", SCALE.replace("scale.cpp", "scale.cu"));
    let ran =
        run(&mut course.checker("scale.cu", format!("#include {secret:?}\n{}", scale_cu(""))));
    assert!(
        ran.result()["verdict"] == "build-failed" && !ran.out.contains(MARKER),
        "{ran:?}"
    );
}

#[test]
fn a_submission_changes_nothing_outside_its_scratch_folder() {
    let course = Course::new();
    course.write("course.toml", "sandbox.read = ['data']");
    let (file, new) = (
        course.write("data/table.txt", "kept"),
        course.outside("new"),
    );
    let before = fs::metadata(&file).unwrap();
    passed(&course.check(&format!(
        r#"const char* path = {file:?};
        if (!fopen(path, "r") || !fopen("own.txt", "w") || !mkdtemp(strdup("folder-XXXXXX"))) abort();
        if (fopen(path, "a") || fopen({new:?}, "w") || !unlink(path) || !rename(path, "moved") || !link(path, "linked")) abort();
        if (!truncate(path, 0) || open(path, O_RDONLY | O_TRUNC) >= 0 || !mkdir("closed", 0)) abort();
        chmod(path, 0);
        utimensat(AT_FDCWD, path, nullptr, 0);"#
    )));
    let after = fs::metadata(&file).unwrap();
    assert_eq!(
        (after.permissions().mode(), after.modified().ok()),
        (before.permissions().mode(), before.modified().ok())
    );
    assert!(course.read(&file) == "kept" && !new.exists());
}

#[test]
fn a_submission_reaches_no_socket() {
    let course = Course::new();
    let (tcp, udp) = (
        TcpListener::bind("127.0.0.1:0").unwrap(),
        UdpSocket::bind("127.0.0.1:0").unwrap(),
    );
    let paths = ["stream", "datagrams"].map(|name| course.outside(name));
    let (stream, datagrams) = (
        UnixListener::bind(&paths[0]).unwrap(),
        UnixDatagram::bind(&paths[1]).unwrap(),
    );
    let [tcp_port, udp_port] =
        [tcp.local_addr(), udp.local_addr()].map(|address| address.unwrap().port());
    let change = format!(
        r#"sockaddr_in tcp{{AF_INET, htons({tcp_port}), {{htonl(INADDR_LOOPBACK)}}}}, udp = tcp;
        udp.sin_port = htons({udp_port});
        sockaddr_un stream{{AF_UNIX, {:?}}}, datagrams{{AF_UNIX, {:?}}};
        int pair[2] = {{-1}};
        socketpair(AF_UNIX, SOCK_DGRAM, 0, pair);
        connect(socket(AF_INET, SOCK_STREAM, 0), (sockaddr*)&tcp, sizeof tcp);
        sendto(socket(AF_INET, SOCK_DGRAM, 0), "x", 1, 0, (sockaddr*)&udp, sizeof udp);
        connect(socket(AF_UNIX, SOCK_STREAM, 0), (sockaddr*)&stream, sizeof stream);
        sendto(pair[0], "x", 1, MSG_DONTWAIT, (sockaddr*)&datagrams, sizeof datagrams);"#,
        paths[0], paths[1]
    );
    let source = format!(
        "#include <arpa/inet.h>\n#include <sys/un.h>\n{}",
        scale_cpp(&change)
    );
    let nonblocking = [
        tcp.set_nonblocking(true),
        udp.set_nonblocking(true),
        stream.set_nonblocking(true),
        datagrams.set_nonblocking(true),
    ];
    assert!(nonblocking.iter().all(Result::is_ok));
    let reached = || {
        let tries = [
            tcp.accept().err(),
            udp.recv(&mut [0]).err(),
            stream.accept().err(),
            datagrams.recv(&mut [0]).err(),
        ];
        tries.map(|error| error.is_none_or(|error| error.kind() != ErrorKind::WouldBlock))
    };
    passed(&run(&mut course.checker("scale.cpp", &source)).result());
    assert_eq!(reached(), [false; 4]);
    passed(&run(course.checker("scale.cpp", &source).arg("--no-sandbox")).result());
    assert_eq!(reached(), [true; 4]);
}

#[test]
fn a_submission_gets_no_token_and_no_inherited_file() {
    let course = Course::new();
    course.write("course.toml", "sandbox.variables = ['EXAMPLE_SETTING']");
    let change = r#"if (getenv("GITHUB_TOKEN") || getenv("CUDA_EXAMPLE_KEY") || fcntl(9, F_GETFD) >= 0) abort();
        if (!getenv("EXAMPLE_SETTING") || !getenv("CUDA_EXAMPLE")) exit(1);"#;
    let checker = course.checker("scale.cpp", scale_cpp(change));
    let mut shell = Command::new("sh");
    shell
        .args(["-c", r#"exec "$@" 9< course.toml"#, "sh"])
        .arg(checker.get_program())
        .args(checker.get_args());
    shell.current_dir(&course.root).envs(
        checker
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    shell.envs(
        [
            "GITHUB_TOKEN",
            "CUDA_EXAMPLE_KEY",
            "EXAMPLE_SETTING",
            "CUDA_EXAMPLE",
        ]
        .map(|name| (name, "1")),
    );
    passed(&run(&mut shell).result());
}

#[test]
fn a_submission_can_neither_read_nor_signal_another_process() {
    let mut other = Command::new("sleep").arg("600").spawn().unwrap();
    let result = Course::new().check(&format!(
        r#"for (const int pid : {{getppid(), {}}}) {{
            for (const char* file : {{"mem", "environ", "cmdline", "maps"}}) {{
                if (fopen(("/proc/" + std::to_string(pid) + "/" + file).c_str(), "r")) abort();
            }}
            if (!kill(pid, SIGCONT)) abort();
        }}"#,
        other.id()
    ));
    other.kill().and_then(|()| other.wait()).unwrap();
    passed(&result);
}

#[test]
fn each_limit_is_named_and_the_course_can_change_it() {
    let course = Course::new();
    let hog = "static std::vector<char> hog(400 << 20, 1);";
    let forks =
        "for (int i = 0; i < 40 + omp_get_max_threads() && calls == 1; ++i) if (!fork()) pause();";
    let threads = "for (int i = 0; i < 40 + omp_get_max_threads() && calls == 1; ++i) std::thread(pause).detach();";
    let files = |each: u32, opening: &str| {
        format!(
            "static std::vector<char> block({each} << 20);
            for (int i = 0; i < 3 && calls == 1; ++i) if (write({opening}, block.data(), block.size()) < 0) abort();"
        )
    };
    let (named, unnamed) = (
        "creat(std::to_string(i).c_str(), 0600)",
        r#"open(".", O_TMPFILE | O_WRONLY, 0600)"#,
    );
    for (limit, change, kind, words) in [
        ("memory_mib = 256", hog, "memory-limit", "MiB of memory"),
        (
            "processes = 16",
            forks,
            "resource-limit",
            "processes and threads",
        ),
        (
            "processes = 16",
            threads,
            "resource-limit",
            "processes and threads",
        ),
        (
            "files_mib = 16",
            &files(7, named),
            "resource-limit",
            "16 MiB of files",
        ),
        (
            "files_mib = 16",
            &files(7, unnamed),
            "resource-limit",
            "16 MiB of files",
        ),
    ] {
        course.write("course.toml", "");
        passed(&course.check(change));
        course.write("course.toml", format!("limits.{limit}"));
        found(&course.check(change), "run-failed", kind, words);
    }
    course.write("course.toml", "limits.log_kib = 8");
    let chatty = course.check(r#"for (int i = 0; i < 99999; ++i) puts("chatter"); abort();"#);
    assert!(
        found(&chatty, "run-failed", "crash", "bytes cut")["log"]
            .as_str()
            .unwrap()
            .len()
            < 8300
    );
    found(
        &course.check("y.resize(size_t(1) << 55);"),
        "run-failed",
        "memory-limit",
        "std::bad_alloc",
    );
}

#[test]
fn a_compiler_is_held_to_limits_too() {
    let course = Course::new();
    course.write("course.toml", "limits.memory_mib = 256");
    let endless = format!("#include \"/dev/zero\"\n{}", scale_cpp(""));
    found(
        &run(&mut course.checker("scale.cpp", endless)).result(),
        "build-failed",
        "compile-error",
        "512 MiB of memory",
    );
    let path = course.path_with(
        "g++",
        r#"case "$*" in *scale.cpp*) while :; do :; done; esac; PATH=${PATH#*:} exec g++ "$@""#,
    );
    course.write("course.toml", "limits.compile_seconds = 8");
    let slow = run(course
        .checker("scale.cpp", scale_cpp("// never built"))
        .env("PATH", path))
    .result();
    found(
        &slow,
        "build-failed",
        "compile-error",
        "still running after 8 s",
    );
}

#[test]
fn nothing_outlives_a_runner_that_ends_or_is_killed() {
    let course = Course::new();
    let name = format!("left{}", std::process::id());
    let count = || {
        let stats = fs::read_dir("/proc")
            .unwrap()
            .flat_map(|entry| fs::read_to_string(entry?.path().join("stat")));
        stats
            .filter(|stat| stat.contains(&format!("({name}) ")) && !stat.contains(") Z "))
            .count()
    };
    let until = |wanted: fn(usize) -> bool| {
        assert!(
            (0..6000)
                .any(|_| wanted(count()) || (thread::sleep(Duration::from_millis(10)), false).1)
        );
    };
    let daemon = format!(
        "if (!fork()) {{ setsid(); if (fork()) _exit(0); prctl(PR_SET_NAME, {name:?}); for (;;) pause(); }}"
    );
    let source = |then: &str| {
        format!(
            "#include <sys/prctl.h>\n{}",
            scale_cpp(&format!("{daemon} {then}"))
        )
    };
    passed(&run(&mut course.checker("scale.cpp", source("usleep(20000);"))).result());
    assert_eq!(count(), 0);

    let mut checker = course.checker("scale.cpp", source("pause();"));
    let mut runner = checker
        .env("TMPDIR", course.outside(""))
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    until(|count| count > 0);
    runner.kill().and_then(|()| runner.wait()).unwrap();
    until(|count| count == 0);
}

/// As on a kernel that lacks `call`.
fn lacking(call: i64, mut command: Command) -> Command {
    let (rules, absent) = (
        [(call, Vec::new())].into(),
        SeccompAction::Errno(libc::ENOSYS as u32),
    );
    let filter = SeccompFilter::new(
        rules,
        SeccompAction::Allow,
        absent,
        std::env::consts::ARCH.try_into().unwrap(),
    );
    let filter: BpfProgram = filter.unwrap().try_into().unwrap();
    // SAFETY: it makes two system calls.
    unsafe {
        command.pre_exec(move || {
            seccompiler::apply_filter(&filter).map_err(|_| ErrorKind::Other.into())
        })
    };
    command
}

#[test]
fn without_landlock_grade_refuses_check_notes_and_doctor_explains() {
    let course = Course::new();
    course.submit("example_naive", "");
    let old_kernel = |words: &[&str]| {
        run(&mut lacking(
            libc::SYS_landlock_create_ruleset,
            course.runner(words),
        ))
    };
    let refused = old_kernel(&["grade"]);
    assert!(
        refused.status == 3
            && refused.err.contains("--no-sandbox")
            && !course.root.join("results").exists(),
        "{refused:?}"
    );
    let checked = old_kernel(&["check", "scale", "--student", "example_naive"]);
    assert!(
        checked.status == 0 && checked.err.contains("note: this machine cannot confine"),
        "{checked:?}"
    );
    assert!(old_kernel(&["doctor"]).out.contains(
        "limited  sandbox    this machine cannot confine a submission: the kernel has no Landlock"
    ));
    passed(&old_kernel(&["grade", "--no-sandbox", "--format", "json"]).json()["results"][0]);
}

#[test]
fn without_namespaces_the_promise_still_holds() {
    let course = Course::new();
    let private = course.write(course.outside("private"), "");
    course.submit(
        "example_naive",
        &format!("if (fopen({private:?}, \"r\") || socket(AF_INET, SOCK_DGRAM, 0) >= 0) abort();"),
    );
    passed(
        &run(&mut lacking(
            libc::SYS_unshare,
            course.runner(&["grade", "--format", "json"]),
        ))
        .json()["results"][0],
    );
}

#[test]
fn a_toolchain_that_the_sandbox_cuts_off_is_not_the_students_fault() {
    let course = Course::new();
    let real = course.write(course.outside("store/shared.h"), "");
    fs::create_dir(course.root.join("headers")).unwrap();
    symlink(&real, course.root.join("headers/shared.h")).unwrap();
    course.write("course.toml", "flags.cpp = ['-Iheaders']");
    let source = format!("#include <shared.h>\n{}", scale_cpp(""));
    found(
        &run(&mut course.checker("scale.cpp", &source)).result(),
        "not-checked",
        "machine",
        "sandbox.read",
    );
    course.write(
        "course.toml",
        "flags.cpp = ['-Iheaders']\nsandbox.read = ['../store']",
    );
    passed(&run(&mut course.checker("scale.cpp", &source)).result());

    course.write("course.toml", "");
    let script =
        format!(r#"case "$*" in *-shared*) . {real:?}; esac; PATH=${{PATH#*:}} exec g++ "$@""#);
    let mut checker = course.checker("scale.cpp", scale_cpp("// never linked"));
    found(
        &run(checker.env("PATH", course.path_with("g++", &script))).result(),
        "not-checked",
        "machine",
        "sandbox.read",
    );
}
