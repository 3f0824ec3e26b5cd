//! What the server allows, with no `sshd`: each test starts the command of a key's line itself.

use std::fs::File;
use std::process::Command;

use crate::support::{
    Course, Json, RIGHT, Run, SCALE, Text, UNCOMPILABLE, WRONG, saved_on_windows, scale_cpp, utf16,
};

const KEY: &str =
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f";

const HIDDEN: &str = "
[[cases]]
name = 'secret_name'
hidden = true
sizes = { n = 4321 }
";

/// A course, and the command that its one student's key is held to.
struct Server {
    course: Course,
    forced_command: String,
}

impl Server {
    fn new(settings: &str) -> Self {
        let course = Course::new();
        course.add_settings(&format!(
            "{settings}\nroster.example_a.keys = ['{KEY} a@b']"
        ));
        let line = course.succeeds("authorize").out;
        let (options, _) = line.split_once(&format!("\" {KEY} example_a ")).unwrap();
        let command = options.strip_prefix("restrict,command=\"").unwrap();
        Self {
            forced_command: command.replace("\\\"", "\""),
            course,
        }
    }

    fn ask(&self, request: &str, input: impl AsRef<[u8]>) -> Command {
        let input = self.course.write(self.course.outside("input"), input);
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", &self.forced_command]).env_clear();
        shell.env("SSH_ORIGINAL_COMMAND", request);
        shell.stdin(File::open(input).unwrap());
        shell
    }

    fn tar(&self, arguments: &str) -> Vec<u8> {
        let mut tar = Command::new("tar");
        tar.args(arguments.split(' '))
            .current_dir(&self.course.root);
        tar.output().unwrap().stdout
    }
}

#[test]
fn a_source_or_an_archive_is_checked_however_it_was_saved_or_packed() {
    let server = Server::new("");
    let source = scale_cpp(RIGHT);
    server.course.write("work/scale.cpp", &source);
    for input in [
        source.clone().into_bytes(),
        saved_on_windows(&source).into_bytes(),
        utf16(&saved_on_windows(&source), u16::to_le_bytes),
        server.tar("-cf - -C work ."),
        server.tar("-czf - --format=pax work"),
    ] {
        let outcome = server
            .ask("check scale --format json", input)
            .run()
            .outcome();
        outcome.assert_passed();
        assert_eq!(outcome["student"], "example_a");
    }
    server.course.assert_absent("results");
}

#[test]
fn the_line_that_repeats_a_failure_works_through_ssh() {
    let server = Server::new("remote = 'gpu'");
    let failed = server.ask("check scale --seed 5", scale_cpp(WRONG)).run();
    let printed = failed.exited(1).out;
    printed.assert_has("repeat: ssh gpu check scale --case 'n=10' --seed 5");

    let again = server
        .ask("check scale --case n=10 --seed 5", scale_cpp(WRONG))
        .run();
    again.exited(1).out.assert_has("expected y");
}

#[test]
fn a_bad_archive_gets_an_error_and_costs_no_job() {
    let server = Server::new("server = { jobs_a_day = 1, upload_kib = 16 }");
    server.course.write("work/scale.cpp", scale_cpp(RIGHT));
    let whole = server.tar("-cf - work");
    server.course.link("work/link.h", "../course.toml");
    for (input, words) in [
        (&whole[..1024], "the archive is damaged"),
        (
            &server.tar("-cf - work")[..],
            "`work/link.h` in the archive is not an ordinary file",
        ),
        (&[b' '; 17 << 10][..], "at most 16 KiB"),
        (&[][..], "nothing was sent"),
    ] {
        server.ask("check scale", input).run().refused(words);
    }
    server.ask("check scale", &whole).succeeds();

    let over = server.ask("check scale --format json", &whole).run();
    let error = over
        .blamed_machine("the 1 job that this server gives in 24 hours")
        .json();
    error["error"]["help"]
        .text()
        .assert_has("your next may start at");
}

#[test]
fn no_hidden_case_runs_and_no_private_file_is_quoted() {
    let server = Server::new("");
    let course = &server.course;
    course.set_spec(&format!("{SCALE}{HIDDEN}"));
    let fails_when_hidden = scale_cpp("if (n == 4321) y.clear();");
    let printed = server.ask("check scale", &fails_when_hidden).succeeds();
    printed.out.assert_lacks("hidden");
    for case in ["'hidden case 1'", "secret_name", "'secret_name: n=1'"] {
        let exit = server
            .ask(&format!("check scale --case {case}"), &fails_when_hidden)
            .run();
        exit.refused("has no").err.assert_lacks("4321");
    }

    course.write("kernels/scale/fast/scale.cpp", scale_cpp(UNCOMPILABLE));
    let request = "bench scale --seconds 0.01 --format json";
    let compared = server.ask(request, &fails_when_hidden).run().exited(1);
    compared
        .out
        .assert_has("the course's own source")
        .assert_lacks("not_declared");

    course.set_spec(&format!(
        "{SCALE}{}",
        HIDDEN.edited("4321", "4321, stray = 1")
    ));
    let broken = server.ask("check scale", &fails_when_hidden).run();
    broken
        .blamed_machine("has a fault on the server")
        .err
        .assert_lacks("4321");
    course.add_settings("roster.example_private.logins = 5");
    let broken = server.ask("check scale", &fails_when_hidden).run();
    broken
        .blamed_machine("has a fault on the server")
        .err
        .assert_lacks("example_private");
}

#[test]
fn a_job_is_in_the_sandbox_and_within_the_servers_limits() {
    let server = Server::new("server = { seconds = 30, case_mib = 1 }");
    let settings = server.course.path("course.toml");
    let reads = format!(
        "if (open(\"{}\", O_RDONLY) >= 0) y.clear();",
        settings.display()
    );
    server.ask("check scale", scale_cpp(&reads)).succeeds();

    for request in ["check scale --case n=2^20", "bench scale --axis n=10,2^20"] {
        let exit = server.ask(request, scale_cpp(RIGHT)).run();
        exit.refused("over the 1 MiB that this server allows");
    }

    let server = Server::new("server.seconds = 1\nlimits.seconds = 600");
    let exit = server.ask("check scale", scale_cpp("pause();")).run();
    exit.blamed_machine("this server ends a job after 1 s");
}

#[test]
fn a_key_stops_working_as_soon_as_its_student_withdraws() {
    let server = Server::new("");
    server
        .course
        .add_settings("roster.example_a.withdrawn = true");
    let exit = server.ask("check scale", scale_cpp(RIGHT)).run();
    exit.refused("no longer in the course's roster");
}

#[test]
fn authorize_replaces_its_own_lines_and_keeps_all_others() {
    let course = Server::new("").course;
    let file = course.write(course.outside("keys"), "ssh-rsa AAAA staff");
    for _ in 0..2 {
        course.runner("authorize").arg(&file).succeeds();
    }
    let line = course.succeeds("authorize").out;
    assert_eq!(course.read(&file), format!("ssh-rsa AAAA staff\n{line}"));

    course.add_settings(&format!("roster.example_b.keys = ['{KEY}']"));
    course
        .run("authorize")
        .refused("`example_a` has this key already");
    course.configure("");
    course.runner("authorize").arg(&file).succeeds();
    assert_eq!(course.read(&file), "ssh-rsa AAAA staff\n");
}

#[test]
fn a_client_says_what_keeps_it_from_the_server() {
    let course = Course::new();
    course
        .cpp_checker(RIGHT)
        .arg("--remote")
        .run()
        .refused("no server is named");

    let denied = "echo 'Permission denied (publickey).' >> \"$5\"; exit 255";
    let mut checker = course.cpp_checker(RIGHT);
    checker
        .args(["--remote", "gpu"])
        .env("PATH", course.path_with("ssh", denied));
    let printed = checker.run().blamed_machine("ssh cannot reach `gpu`");
    printed
        .err
        .assert_has("Permission denied")
        .assert_has("id_ed25519.pub");
}
