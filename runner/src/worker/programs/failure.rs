//! Decides whose fault it is when a program's host ends or falls silent.

use std::os::unix::process::ExitStatusExt;

use super::protocol::{LACKS_NUMPY_STATUS, SIGNAL_STATUS};
use crate::answer::{StaffError, error_in};
use crate::error::Error;
use crate::machine::process::FinishedProcess;
use crate::sandbox::confine::NOT_STARTED_STATUS;
use crate::spec::{Case, ProgramRole, StaffProgram};

/// The error of the `host` of `program`, which ended in a call of `case`, or else while it loaded.
pub fn explain(program: &StaffProgram, case: Option<&Case>, host: &FinishedProcess) -> StaffError {
    let role = program.role.name();
    let of_spec = |what: String, help: &str| {
        let error = match case {
            Some(case) => error_in(program, case, &what),
            None => program.error(format!("{what} while it loads")),
        };
        StaffError::Spec(error.help(help).log(&host.log))
    };
    let of_machine = |message, help| StaffError::Machine(Error::machine(message, help));

    if let Some(limit) = host.exceeded_limit {
        return of_spec(
            limit.to_string(),
            "fix it, or raise that limit under [limits]",
        );
    }
    let Some(status) = host.status else {
        let what = format!("takes over {} s", program.time_limit.as_secs_f64());
        let help = format!("look for a loop that never ends, or raise `seconds` under [{role}]");
        return of_spec(what, &help);
    };

    let help = match (case, program.role) {
        (None, _) => "fix what it does outside its function, or install what it imports",
        (_, ProgramRole::Checker) => {
            "a checker must survive any answer, such as an index that is out of range"
        }
        _ => "fix it; its arrays have exactly the shapes that the spec gives them",
    };
    let code = status.code().unwrap_or_default();
    let of_child = (code > SIGNAL_STATUS).then(|| code - SIGNAL_STATUS);
    match (status.signal().or(of_child), code) {
        (Some(libc::SIGKILL), _) => of_machine(
            format!("something killed the task's {role}"),
            "see whether the machine is short of memory, and try again",
        ),
        (Some(signal), _) => of_spec(format!("crashes with {}", signal_name(signal)), help),
        (None, LACKS_NUMPY_STATUS) => of_machine(
            format!("the task's {role} is written in Python, and needs NumPy"),
            "install it with `pip install numpy`",
        ),
        (None, NOT_STARTED_STATUS) => of_machine(
            format!("cannot start the task's {role}: {}", host.log.trim()),
            "run `runner doctor` to see what this machine lacks",
        ),
        (None, 0) => of_spec("ends its process".into(), "have the function return"),
        (None, _) => of_spec("fails".into(), help),
    }
}

fn signal_name(signal: i32) -> String {
    match signal {
        libc::SIGSEGV | libc::SIGBUS => "a bad memory access".into(),
        libc::SIGABRT => "an abort".into(),
        libc::SIGFPE => "a division by zero".into(),
        _ => format!("signal {signal}"),
    }
}
