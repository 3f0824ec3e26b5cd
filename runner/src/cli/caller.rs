//! Who has asked for a check or a comparison, and what they may have.

use crate::answer::CallData;
use crate::error::{Error, Result};
use crate::grading::Context;
use crate::spec::{Case, Task};

/// Who has asked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Caller {
    /// This machine's user.
    Local,
    /// The same, who also wants to see what happens in hidden cases.
    Staff,
    /// A student on another machine, whose own sizes may give a call arrays of so many bytes.
    Remote { case_bytes: u64 },
}

impl Caller {
    /// Fails unless this caller's code may run in `context`, in these `cases` of `task`.
    pub fn admit<'c>(
        self,
        context: &Context,
        task: &Task,
        cases: impl IntoIterator<Item = &'c Case>,
    ) -> Result<()> {
        let Self::Remote { case_bytes } = self else {
            return Ok(());
        };
        context.require_sandbox()?;
        let benchmarks = task.named_benchmarks.iter().chain([&task.bench]);
        let most = benchmarks.map(CallData::bytes).fold(case_bytes, u64::max);
        match cases.into_iter().find(|case| CallData::bytes(case) > most) {
            None => Ok(()),
            Some(case) => Err(Error::caller(
                format!(
                    "the arrays of `{}` take over the {} MiB that this server allows",
                    case.label,
                    most >> 20
                ),
                "choose smaller sizes",
            )),
        }
    }
}
