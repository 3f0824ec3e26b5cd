use clap::CommandFactory;
use clap_complete::Shell;
use serde_json::json;

use super::{Cli, Printed};

#[derive(clap::Args)]
pub struct Arguments {
    shell: Shell,
}

pub fn run(arguments: &Arguments) -> Printed {
    // The generators would offer the hidden commands too.
    let whole = Cli::command();
    let mut visible = clap::Command::new("runner")
        .version(env!("CARGO_PKG_VERSION"))
        .args(whole.get_arguments())
        .subcommands(
            whole
                .get_subcommands()
                .filter(|command| !command.is_hide_set()),
        );
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut visible, "runner", &mut script);
    let script = String::from_utf8_lossy(&script).into_owned();
    Printed::new(script.clone(), json!({ "script": script }))
}
