//! System calls that reach past Landlock's rules.

use std::collections::BTreeMap;
use std::error::Error;

use libc::*;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, sock_filter,
};

/// An argument's number, a comparison and a value.
type Test = (u8, SeccompCmpOp, c_int);
/// A call is caught if it passes all the tests of any entry of its own.
type Caught = Vec<(c_long, Vec<Test>)>;

/// `cachestat`. Later calls, and those of x32, are unknown here, and programs do without them.
const FIRST_UNKNOWN: u32 = 451;

#[rustfmt::skip]
const FORBIDDEN: &[c_long] = &[
    // Work that goes on while the process is stopped.
    SYS_io_uring_setup, SYS_io_setup, SYS_userfaultfd,
    // Other processes, and the kernel's own workings.
    SYS_ptrace, SYS_process_vm_readv, SYS_process_vm_writev, SYS_pidfd_getfd, SYS_perf_event_open, SYS_bpf, SYS_syslog,
    SYS_unshare, SYS_setns, SYS_inotify_add_watch, SYS_fanotify_init, SYS_open_by_handle_at,
    // Places to keep an answer in.
    SYS_add_key, SYS_request_key, SYS_keyctl, SYS_shmget, SYS_shmat, SYS_shmctl, SYS_semget, SYS_semop, SYS_semtimedop,
    SYS_semctl, SYS_msgget, SYS_msgsnd, SYS_msgrcv, SYS_msgctl, SYS_mq_open, SYS_mq_unlink, SYS_setxattr, SYS_lsetxattr,
    SYS_fsetxattr, SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr,
    // Landlock has covered this only since Linux 6.2.
    SYS_truncate,
];

/// Tools make these in passing, and give up if they fail.
#[rustfmt::skip]
const IGNORED: &[c_long] = &[
    // Nothing leaves the group that the runner stops and kills.
    SYS_setsid, SYS_setpgid,
    // Landlock does not cover a file's mode, owner or times.
    SYS_fchmod, SYS_fchmodat, SYS_fchown, SYS_fchownat, SYS_utimensat,
    SYS_setpriority, SYS_ioprio_set,
];

#[cfg(target_arch = "x86_64")]
mod older {
    use libc::*;
    pub const IGNORED: &[c_long] = &[
        SYS_chmod,
        SYS_chown,
        SYS_lchown,
        SYS_utime,
        SYS_utimes,
        SYS_futimesat,
    ];
    pub const OPEN: Option<c_long> = Some(SYS_open);
    pub const MKDIR: Option<c_long> = Some(SYS_mkdir);
}

#[cfg(not(target_arch = "x86_64"))]
mod older {
    pub const IGNORED: &[libc::c_long] = &[];
    pub const OPEN: Option<libc::c_long> = None;
    pub const MKDIR: Option<libc::c_long> = None;
}

fn always(calls: &[c_long]) -> Caught {
    calls.iter().map(|&call| (call, Vec::new())).collect()
}

fn is(argument: u8, value: c_int) -> Test {
    (argument, SeccompCmpOp::Eq, value)
}

fn is_not(argument: u8, value: c_int) -> Test {
    (argument, SeccompCmpOp::Ne, value)
}

fn masked(argument: u8, mask: c_int, value: c_int) -> Test {
    (argument, SeccompCmpOp::MaskedEq(mask as u64), value)
}

fn forbidden(has_signal_scope: bool) -> Caught {
    const SOCKET_TYPE: c_int = 0xf;
    const SET_OWNER_EX: c_int = 15;
    const SET_SOCKET_OWNER: [c_int; 2] = [0x8901, 0x8902];
    let mut caught = always(FORBIDDEN);
    // CUDA listens on a local socket. One that takes datagrams could send without connecting.
    for call in [SYS_socket, SYS_socketpair] {
        caught.push((call, vec![is_not(0, AF_UNIX)]));
        caught
            .extend([SOCK_DGRAM, SOCK_RAW].map(|kind| (call, vec![masked(1, SOCKET_TYPE, kind)])));
    }
    for (call, flags) in older::OPEN
        .map(|open| (open, 1))
        .into_iter()
        .chain([(SYS_openat, 2)])
    {
        caught.extend([O_RDONLY, O_ACCMODE].map(|mode| {
            (
                call,
                vec![masked(flags, O_ACCMODE | O_TRUNC, mode | O_TRUNC)],
            )
        }));
    }
    // The runner must be able to measure and remove all that it leaves.
    for (call, mode) in older::MKDIR
        .map(|mkdir| (mkdir, 1))
        .into_iter()
        .chain([(SYS_mkdirat, 2)])
    {
        caught.extend([0o100, 0o200, 0o400].map(|right| (call, vec![masked(mode, right, 0)])));
    }
    caught.extend([
        (SYS_prctl, vec![is(0, PR_SET_DUMPABLE), is(1, 0)]),
        (SYS_prlimit64, vec![is_not(0, 0)]),
    ]);
    if !has_signal_scope {
        let other = vec![is_not(0, 0), is_not(0, std::process::id() as c_int)];
        let senders = [
            SYS_kill,
            SYS_tkill,
            SYS_tgkill,
            SYS_rt_sigqueueinfo,
            SYS_rt_tgsigqueueinfo,
        ];
        caught.extend(senders.map(|call| (call, other.clone())));
        caught.extend([F_SETOWN, SET_OWNER_EX].map(|command| (SYS_fcntl, vec![is(1, command)])));
        caught.extend(SET_SOCKET_OWNER.map(|request| (SYS_ioctl, vec![is(1, request)])));
        caught.push((SYS_pidfd_send_signal, Vec::new()));
    }
    caught
}

fn ignored() -> Caught {
    let mut caught = always(&[IGNORED, older::IGNORED].concat());
    // A thread's number cannot be told from the runner's, whose settings every later submission inherits.
    let scheduling = [
        SYS_sched_setaffinity,
        SYS_sched_setscheduler,
        SYS_sched_setparam,
        SYS_sched_setattr,
    ];
    caught.extend(scheduling.map(|call| (call, vec![is_not(0, 0)])));
    caught.extend([0o100, 0o200, 0o400].map(|right| (SYS_umask, vec![masked(0, right, right)])));
    caught
}

fn answering(error: c_int, caught: Caught) -> Result<BpfProgram, Box<dyn Error>> {
    let mut rules = BTreeMap::<_, Vec<_>>::new();
    for (call, tests) in caught {
        let condition = |(argument, test, value): Test| {
            SeccompCondition::new(argument, SeccompCmpArgLen::Dword, test, value as u64)
        };
        let conditions = tests
            .into_iter()
            .map(condition)
            .collect::<Result<Vec<_>, _>>()?;
        rules.entry(call).or_default().extend(
            (!conditions.is_empty())
                .then(|| SeccompRule::new(conditions))
                .transpose()?,
        );
    }
    let (otherwise, answer) = (SeccompAction::Allow, SeccompAction::Errno(error as u32));
    Ok(
        SeccompFilter::new(rules, otherwise, answer, std::env::consts::ARCH.try_into()?)?
            .try_into()?,
    )
}

/// seccompiler cannot compare a call's number.
fn unknown_calls() -> BpfProgram {
    let step = |code: u32, jf, k| sock_filter {
        code: code as u16,
        jt: 0,
        jf,
        k,
    };
    vec![
        step(BPF_LD | BPF_W | BPF_ABS, 0, 0),
        step(BPF_JMP | BPF_JGE | BPF_K, 1, FIRST_UNKNOWN),
        step(BPF_RET | BPF_K, 0, SECCOMP_RET_ERRNO | ENOSYS as u32),
        step(BPF_RET | BPF_K, 0, SECCOMP_RET_ALLOW),
    ]
}

/// `has_signal_scope` says that Landlock keeps signals inside already.
pub fn restrict(has_signal_scope: bool, has_local_sockets: bool) -> Result<(), Box<dyn Error>> {
    let filters = [
        answering(EPERM, forbidden(has_signal_scope))?,
        answering(0, ignored())?,
        // CUDA looks for its multi-process service, and must find it absent.
        answering(
            ENOENT,
            always((!has_local_sockets).then_some(SYS_connect).as_slice()),
        )?,
        // A filter cannot read this one's flags.
        answering(ENOSYS, always(&[SYS_openat2]))?,
        unknown_calls(),
    ];
    Ok(filters
        .iter()
        .try_for_each(|filter| seccompiler::apply_filter(filter))?)
}
