//! Compares `check --remote` with `check` on the same machine: how much longer the command takes,
//! and whether the time that it measures is the same. It needs `sshd`, and a GPU for the times.
//!
//! `cargo bench --bench remote -- [TURNS] [TASK...]`

mod support;

use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Child, Command};
use std::time::Duration;
use std::{env, fs, thread};

use support::{
    KERNELS, TimedRun, append_comment, arguments, median, runner, scratch_folder, write_file,
};

const SSHD: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/.ci/sshd");

fn main() {
    let arguments = arguments();
    let turns = arguments
        .first()
        .map_or(10, |it| it.parse().expect("a number of turns"));
    let tasks = match arguments.get(1..) {
        Some([]) | None => vec!["vector_add".to_owned()],
        Some(named) => named.to_vec(),
    };
    let scratch = scratch_folder();
    let top = scratch.path();
    let mut sshd = start_server(top);
    println!(
        "Each turn edits the source, and checks it here and then through sshd, or the reverse."
    );
    for task in tasks {
        compare(top, &task, turns);
    }
    sshd.kill().expect("sshd can be stopped");
    sshd.wait().expect("sshd ends");
}

/// Serves a course of the built-in tasks in `top`, whose `bin/ssh` logs in as its one student.
fn start_server(top: &Path) -> Child {
    let mut keygen = Command::new("ssh-keygen");
    TimedRun::of_successful(
        keygen
            .args(["-t", "ed25519", "-N", "", "-f"])
            .arg(top.join("key")),
    );
    let key = fs::read_to_string(top.join("key.pub")).expect("there is a key");
    let settings = format!(
        "remote = 'gpu'\nroster.example_naive.keys = ['{}']",
        key.trim()
    );
    write_file(&top.join("course.toml"), settings);
    TimedRun::of_successful(runner(&["authorize", "authorized_keys"]).current_dir(top));

    let folder = top.display();
    let ssh = top.join("bin/ssh");
    let script =
        format!("PATH=${{PATH#*:}} exec ssh -F '{folder}/ssh_config' -i '{folder}/key' \"$@\"");
    write_file(&ssh, format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(ssh, fs::Permissions::from_mode(0o755)).expect("it can be made to run");

    let free = TcpListener::bind("127.0.0.1:0").and_then(|it| it.local_addr());
    let port = free.expect("a port is free").port().to_string();
    let mut sshd = Command::new(SSHD)
        .arg(top)
        .arg(port)
        .spawn()
        .expect("sshd starts");
    while !top.join("sshd.pid").exists() {
        assert!(
            sshd.try_wait().is_ok_and(|end| end.is_none()),
            "sshd has ended"
        );
        thread::sleep(Duration::from_millis(20));
    }
    sshd
}

fn compare(top: &Path, task: &str, turns: usize) {
    let source = top.join(task).join("solution.cu");
    let solution = fs::read(format!("{KERNELS}/{task}/ref/solution.cu"));
    write_file(
        &source,
        solution.expect("the task's `ref` is a solution.cu"),
    );
    let path = format!(
        "{}/bin:{}",
        top.display(),
        env::var("PATH").expect("there is a PATH")
    );

    // The first turn fills the caches, and does not count.
    let mut commands = [Vec::new(), Vec::new()];
    let mut calls = [Vec::new(), Vec::new()];
    for turn in 0..=turns {
        for side in [turn % 2, 1 - turn % 2] {
            append_comment(&source, &format!("{} {turn} {side}", top.display()));
            let mut check = runner(&["check", task, task, "--format", "json"]);
            check
                .args(["--remote"].iter().take(side))
                .current_dir(top)
                .env("PATH", &path);
            let run = TimedRun::of_successful(&mut check);
            if turn > 0 {
                commands[side].push(run.seconds);
                calls[side].extend(run.json()["results"][0]["seconds"].as_f64());
            }
        }
    }

    let extra = commands[1]
        .iter()
        .zip(&commands[0])
        .map(|(remote, local)| remote - local);
    println!(
        "{task}, {turns} turns: the median of --remote less local is {:.2} s",
        median(extra)
    );
    for (side, name) in ["local", "remote"].into_iter().enumerate() {
        print!("  {name:6} command {} s", spread(&commands[side], 1.0));
        match &calls[side][..] {
            [] => println!(),
            timed => println!("; timed call {} µs", spread(timed, 1e6)),
        }
    }
}

/// The median of `values` and their range, each times `unit`.
fn spread(values: &[f64], unit: f64) -> String {
    let least = values.iter().copied().fold(f64::INFINITY, f64::min) * unit;
    let most = values.iter().copied().fold(0.0, f64::max) * unit;
    format!(
        "{:.2} ({least:.2} to {most:.2})",
        median(values.iter().copied()) * unit
    )
}
