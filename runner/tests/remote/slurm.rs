//! A server that hands each job to the two nodes of the partition `pair` of `.ci/with-slurm`.

use std::collections::BTreeSet;
use std::process::Command;

use super::class::{Class, HANGS};
use super::sshd::{all_check_at_once, wait_for_message};
use crate::support::{Course, Run, wait_until};

/// The node of each of the server's jobs that is in one of these `states`.
fn nodes_of_jobs(states: &str) -> Vec<String> {
    let mut squeue = Command::new("squeue");
    squeue.args([
        "--noheader",
        "--partition=pair",
        "--format=%N",
        "--states",
        states,
    ]);
    squeue.succeeds().out.lines().map(String::from).collect()
}

#[test]
#[ignore = "needs Slurm and sshd"]
fn with_tools_slurm_shares_out_twenty_jobs_and_forgets_a_dropped_one() {
    let settings = "
        server.slurm = true
        slurm.options = ['--partition=pair', '--exclusive']
        limits.seconds = 600";
    let class = Class::new(Course::new(), 20, settings);
    all_check_at_once(&class.students);
    wait_until(|| nodes_of_jobs("completed").len() == 20);
    let used = BTreeSet::from_iter(nodes_of_jobs("completed"));
    assert_eq!(used, ["node1".into(), "node2".into()].into());

    let mut running = Vec::from_iter(
        class.students[..2]
            .iter()
            .map(|it| it.checker(HANGS).start()),
    );
    running[0].wait_until(|| class.hanging_jobs() == 2);
    let mut queued = class.students[2].checker(HANGS).start();
    wait_for_message(&mut queued, "queued and waiting");

    queued.kill();
    wait_until(|| nodes_of_jobs("pending").is_empty());
    assert_eq!(nodes_of_jobs("running").len(), 2);
    drop(running);
    class.wait_until_nothing_is_left();
    wait_until(|| nodes_of_jobs("running,completing").is_empty());
}
