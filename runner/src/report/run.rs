//! What `run` says beside a program's own output.

use std::time::Duration;

use super::{escape, findings, numbers};
use crate::emulator::LaunchProgress;
use crate::ledger::StoredFinding;

/// A line that says how far a program has come after the emulator has worked for `elapsed`.
pub fn progress(launch: Option<&LaunchProgress>, elapsed: Duration) -> String {
    let work = match launch {
        Some(launch) => format!(
            "launch {}, of `{}`, has ended {} of its {}",
            launch.number,
            launch.kernel,
            launch.ended_blocks,
            numbers::counted(launch.blocks as usize, "block")
        ),
        None => "in copies and libraries' calls".into(),
    };
    escape::terminal_line(&format!("emulating for {} s: {work}", elapsed.as_secs()))
}

/// Each finding, after an empty line that parts it from what came before.
pub fn findings(all: &[StoredFinding]) -> String {
    let mut text = String::new();
    for finding in all {
        text.push('\n');
        text += &findings::finding(finding, None);
    }
    text
}
