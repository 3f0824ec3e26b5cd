//! Students who reach the server through a real `sshd`, which `.ci/sshd` starts.

use std::io::{BufRead, BufReader};

use serde_json::Value;

use super::class::{Class, HANGS, Student};
use crate::support::{
    Course, Json, OFF_BY_ONE, RIGHT, Run, Running, Text, UNCOMPILABLE, scale_cpp, scale_cu,
    scale_for_cuda,
};

/// Has every student check a source of their own at the same moment. Those with an odd number are
/// wrong, and each prints its number.
pub fn all_check_at_once(students: &[Student]) {
    let mut checkers = Vec::new();
    for (number, student) in students.iter().enumerate() {
        let change = format!("printf(\"I am {number}\"); y[0] += {};", number % 2);
        let mut checker = student.checker(&change);
        checker.args(["--case", "n=3", "--format", "json"]);
        checkers.push(checker);
    }
    let running = Vec::from_iter(checkers.iter_mut().map(Run::start));
    for (number, check) in running.into_iter().enumerate() {
        let outcome = check.finish().outcome();
        assert_eq!(outcome["printed"][0]["text"], format!("I am {number}"));
        assert_eq!(outcome["verdict"], ["passed", "test-failed"][number % 2]);
    }
}

/// Waits until `running` prints a line with `words` to standard error.
pub fn wait_for_message(running: &mut Running, words: &str) {
    let mut lines = BufReader::new(running.child().stderr.as_mut().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains(words)));
}

#[test]
#[ignore = "needs sshd"]
fn with_tools_twenty_students_at_once_each_get_their_own_result() {
    let class = Class::new(Course::new(), 20, "server.jobs_at_once = 2");
    all_check_at_once(&class.students);
    class.wait_until_nothing_is_left();
    class.course.assert_absent("results");
}

#[test]
#[ignore = "needs sshd"]
fn with_tools_a_remote_check_prints_what_a_local_one_does() {
    let class = Class::new(Course::new(), 1, "");
    let student = &class.students[0];
    let with_header = "\n#include \"parts/wrong.h\"\n";
    student.laptop.write("work/parts/wrong.h", OFF_BY_ONE);
    student.laptop.write("work/large_program", vec![0; 9 << 20]);
    for (change, options, status) in [
        ("puts(\"\\e[2J\");", "--quick", 0),
        (with_header, "--case 'n = 2 + 1'", 1),
        (UNCOMPILABLE, "", 1),
        (RIGHT, "--case rows=1", 2),
    ] {
        student.laptop.write("work/scale.cpp", scale_cpp(change));
        for format in ["text", "json"] {
            let line = format!("check scale work {options} --format {format}");
            let here = student.runner(&line).run().exited(status);
            let there = student.runner(&line).arg("--remote").run().exited(status);
            assert_eq!(there.out.replace(" --remote", ""), here.out);
            assert_eq!(there.err, here.err);
        }
    }
}

#[test]
#[ignore = "needs sshd"]
fn with_tools_a_remote_bench_has_the_servers_implementations_and_writes_its_files_here() {
    let course = Course::new();
    course.write("kernels/scale/ref/scale.cpp", scale_cpp(RIGHT));
    let class = Class::new(course, 1, "");
    let student = &class.students[0];
    student.laptop.write("mine.cpp", scale_cpp(RIGHT));

    let line = "bench scale mine.cpp --seconds 0.05 --output times.csv --remote";
    let compared = student.runner(line).json();
    assert_eq!(
        compared["implementations"].column("implementation"),
        "ref mine"
    );
    assert_eq!(compared["measurements"].items().len(), 2);
    student.laptop.read("times.csv").assert_has("mine");
}

#[test]
#[ignore = "needs sshd"]
fn with_tools_a_key_gives_no_shell_no_files_and_no_tunnel() {
    let class = Class::new(Course::new(), 1, "");
    let student = &class.students[0];
    let passed = student.ssh("gpu check scale", scale_cpp(RIGHT)).succeeds();
    passed.out.assert_starts_with("scale  example_0  PASSED");

    let witness = class.course.outside("witness");
    let touch = format!("touch {}", witness.display());
    for line in [
        "gpu".to_owned(),
        format!("gpu {touch}"),
        format!("gpu 'check scale; {touch}'"),
        format!("gpu 'check $({touch})'"),
        "gpu grade".into(),
        "gpu bench scale --profile".into(),
        "gpu check scale --hidden".into(),
        "-s gpu sftp".into(),
    ] {
        student.ssh(&line, &touch).run().exited(2);
    }
    assert!(!witness.exists());

    let forward = "-o ExitOnForwardFailure=yes -R 0:127.0.0.1:1 gpu check scale";
    student
        .ssh(forward, "")
        .run()
        .exited(255)
        .err
        .assert_has("forwarding failed");
}

#[test]
#[ignore = "needs sshd"]
fn with_tools_a_job_waits_its_turn_and_ends_with_its_connection() {
    let settings = "server.jobs_at_once = 1\nlimits.seconds = 600";
    let class = Class::new(Course::new(), 3, settings);
    let [first, second, third] = &class.students[..] else {
        unreachable!();
    };
    let mut hanging = first.checker(HANGS).start();
    hanging.wait_until(|| class.hanging_jobs() == 1);

    let mut own = first.checker(RIGHT).start();
    wait_for_message(&mut own, "you have another job here");
    let mut other = second.checker(RIGHT).start();
    wait_for_message(&mut other, "other students' jobs are running");
    let mut impatient = third.checker(HANGS).start();
    wait_for_message(&mut impatient, "other students' jobs are running");

    impatient.kill();
    hanging.kill();
    own.finish().exited(0);
    other.finish().exited(0);
    class.wait_until_nothing_is_left();
}

#[test]
#[ignore = "needs sshd"]
fn with_tools_a_job_waits_for_gradings_timed_calls() {
    let class = Class::new(Course::new(), 1, "");
    let path = class.course.outside("gpu-course-runner-machine.lock");
    let timing = std::fs::File::create(path).unwrap();
    timing.lock().unwrap();

    let mut check = class.students[0].checker(RIGHT).start();
    wait_for_message(&mut check, "another runner is timing a submission");
    drop(timing);
    check.finish().exited(0);
}

#[test]
#[ignore = "needs sshd"]
fn with_tools_a_new_job_does_not_overtake_timed_calls_that_wait() {
    let class = Class::new(Course::new(), 1, "");
    let path = class.course.outside("gpu-course-runner-machine.lock");
    let share = std::fs::File::create(path).unwrap();
    share.lock_shared().unwrap();
    class.course.submit("example_a", RIGHT);
    let mut timing = class
        .course
        .runner("check scale --student example_a")
        .start();
    wait_for_message(&mut timing, "another runner is using this machine");

    let mut check = class.students[0].checker(RIGHT).arg("--quick").start();
    wait_for_message(&mut check, "another runner is timing a submission");
    drop(share);
    timing.finish().exited(0);
    check.finish().exited(0);
}

#[test]
#[ignore = "needs a GPU and sshd"]
fn a_laptop_gets_its_time_from_the_servers_gpu() {
    let class = Class::new(Course::for_cuda(), 1, "");
    let student = &class.students[0];
    student.laptop.set_spec(&scale_for_cuda());
    let source = format!("#include <cstdio>\n{}", scale_cu("printf(\"hello\");"));
    student.laptop.write("work/scale.cu", source);

    let mut checker = student.runner("check scale work --remote");
    let outcome: Value = checker.env("CUDA_VISIBLE_DEVICES", "").outcome();
    outcome.assert_passed();
    assert_eq!(outcome["device"], "gpu");
    assert!(outcome["seconds"].number() > 0.0);
    assert_eq!(outcome["printed"][0]["text"], "hello");
}
