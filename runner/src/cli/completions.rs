//! `runner completions`: prints a script that completes the commands in a shell.

use clap_complete::Shell;
use serde::Serialize;

use super::output::CommandOutput;
use crate::error::Result;

#[derive(clap::Args)]
pub struct Arguments {
    shell: Shell,
}

#[derive(Serialize)]
struct CompletionsDocument<'a> {
    script: &'a str,
}

/// Makes the script for `cli`, which describes the whole command line.
pub fn run(cli: &clap::Command, arguments: &Arguments) -> Result<CommandOutput> {
    // The generators would offer the hidden commands too.
    let visible_commands = cli
        .get_subcommands()
        .filter(|command| !command.is_hide_set());
    let mut visible_cli = clap::Command::new("runner")
        .version(env!("CARGO_PKG_VERSION"))
        .args(cli.get_arguments())
        .subcommands(visible_commands);

    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut visible_cli, "runner", &mut script);
    let script = String::from_utf8_lossy(&script);
    CommandOutput::new(script.to_string(), &CompletionsDocument { script: &script })
}
