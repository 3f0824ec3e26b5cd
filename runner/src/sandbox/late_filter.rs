//! A filter that a worker applies to itself, once its tool has connected and before it loads a
//! submission.

use std::error::Error;
use std::io;

use serde::{Deserialize, Serialize};

use super::seccomp::SyscallFilter;

/// A seccomp filter for all threads of a process, in a form that Python can apply too.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct LateFilter {
    /// The number of the `seccomp` system call.
    call: libc::c_long,
    /// Each instruction as the fields of a `sock_filter`.
    instructions: Vec<(u16, u8, u8, u32)>,
}

impl LateFilter {
    /// The filter under which every socket seems not to exist.
    pub fn against_sockets() -> Result<Self, Box<dyn Error>> {
        let mut filter = SyscallFilter::failing_with(libc::ENOENT);
        filter.catch(&[libc::SYS_connect]);
        let program = filter.compile()?.into_iter();
        Ok(Self {
            call: libc::SYS_seccomp,
            instructions: program.map(|it| (it.code, it.jt, it.jf, it.k)).collect(),
        })
    }

    /// Applies the filter to this process, and so to all that it starts.
    pub fn apply(&self) -> io::Result<()> {
        let instruction = |&(code, jt, jf, k)| seccompiler::sock_filter { code, jt, jf, k };
        let program = Vec::from_iter(self.instructions.iter().map(instruction));
        seccompiler::apply_filter_all_threads(&program).map_err(io::Error::other)
    }
}
