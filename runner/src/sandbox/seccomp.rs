//! Builds seccomp filters, each of which gives one answer to the system calls that it catches.

use std::collections::BTreeMap;
use std::env;
use std::error::Error;

use libc::{c_int, c_long};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, sock_filter,
};

/// The position of a system call's argument, counted from 0.
#[derive(Clone, Copy)]
pub(super) struct SyscallArgument(pub u8);

/// A test of one argument of a system call.
pub(super) struct ArgumentTest {
    argument: SyscallArgument,
    comparison: SeccompCmpOp,
    value: c_int,
}

impl SyscallArgument {
    pub fn is(self, value: c_int) -> ArgumentTest {
        self.test(SeccompCmpOp::Eq, value)
    }

    pub fn is_not(self, value: c_int) -> ArgumentTest {
        self.test(SeccompCmpOp::Ne, value)
    }

    /// Passes if the argument's bits under `mask` are those of `value`.
    pub fn masked_is(self, mask: c_int, value: c_int) -> ArgumentTest {
        self.test(SeccompCmpOp::MaskedEq(mask as u64), value)
    }

    fn test(self, comparison: SeccompCmpOp, value: c_int) -> ArgumentTest {
        ArgumentTest {
            argument: self,
            comparison,
            value,
        }
    }
}

/// A set of system calls that never reach the kernel, and the answer that they get instead.
pub(super) struct SyscallFilter {
    errno: c_int,
    rules: Vec<SyscallRule>,
}

/// Catches a system call whose arguments pass all of the tests.
struct SyscallRule {
    call: c_long,
    tests: Vec<ArgumentTest>,
}

impl SyscallFilter {
    /// An empty filter, whose calls will fail with `errno`.
    pub fn failing_with(errno: c_int) -> Self {
        Self {
            errno,
            rules: Vec::new(),
        }
    }

    /// An empty filter, whose calls will do nothing and seem to succeed.
    pub fn ignoring() -> Self {
        Self::failing_with(0)
    }

    /// Catches these calls whatever their arguments. They must have no other rule in this filter.
    pub fn catch(&mut self, calls: &[c_long]) {
        for &call in calls {
            self.catch_if(call, []);
        }
    }

    /// Catches `call` if it passes all of `tests`. Of several rules for one call, any is enough.
    pub fn catch_if(&mut self, call: c_long, tests: impl Into<Vec<ArgumentTest>>) {
        let tests = tests.into();
        self.rules.push(SyscallRule { call, tests });
    }

    /// The program for the kernel, which allows all other calls.
    pub fn compile(self) -> Result<BpfProgram, Box<dyn Error>> {
        let mut rules_by_call = BTreeMap::<c_long, Vec<SeccompRule>>::new();
        for rule in self.rules {
            // seccompiler always catches a call that is listed with no rules.
            let rules = rules_by_call.entry(rule.call).or_default();
            if !rule.tests.is_empty() {
                rules.push(compile_rule(rule.tests)?);
            }
        }
        let if_caught = SeccompAction::Errno(self.errno as u32);
        let architecture = env::consts::ARCH.try_into()?;
        let filter =
            SeccompFilter::new(rules_by_call, SeccompAction::Allow, if_caught, architecture)?;
        Ok(filter.try_into()?)
    }
}

fn compile_rule(tests: Vec<ArgumentTest>) -> Result<SeccompRule, Box<dyn Error>> {
    let mut conditions = Vec::new();
    for test in tests {
        conditions.push(SeccompCondition::new(
            test.argument.0,
            SeccompCmpArgLen::Dword,
            test.comparison,
            test.value as u64,
        )?);
    }
    Ok(SeccompRule::new(conditions)?)
}

/// A program that fails every call numbered `first` or higher with `ENOSYS`. It is written by hand,
/// since seccompiler cannot compare a call's number.
pub(super) fn absent_from(first: u32) -> BpfProgram {
    use libc::{BPF_ABS, BPF_JGE, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W};

    /// Where a call's number lies in the kernel's `seccomp_data`.
    const NUMBER_OFFSET: u32 = 0;

    let instruction = |code: u32, operand| sock_filter {
        code: code as u16,
        jt: 0,
        jf: 0,
        k: operand,
    };
    let load_number = instruction(BPF_LD | BPF_W | BPF_ABS, NUMBER_OFFSET);
    let skip_one_if_lower = sock_filter {
        jf: 1,
        ..instruction(BPF_JMP | BPF_JGE | BPF_K, first)
    };
    let fail = instruction(
        BPF_RET | BPF_K,
        libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32,
    );
    let allow = instruction(BPF_RET | BPF_K, libc::SECCOMP_RET_ALLOW);
    vec![load_number, skip_one_if_lower, fail, allow]
}
