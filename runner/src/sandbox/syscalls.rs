//! The system calls that confined code may not make, because they reach past Landlock's rules.

use std::error::Error;

use libc::{c_int, c_long};
use seccompiler::BpfProgram;

use super::file_access::SignalScope;
use super::seccomp::{self, SyscallArgument, SyscallFilter};

/// The number of `cachestat`. Calls from here on, and those of x32, have not been looked at for
/// these rules, and programs do without them.
const FIRST_UNKNOWN_CALL: u32 = 451;

/// These calls fail with `EPERM`.
const FORBIDDEN: &[c_long] = &[
    // These start work that goes on while the process is stopped.
    libc::SYS_io_uring_setup,
    libc::SYS_io_setup,
    libc::SYS_userfaultfd,
    // These reach other processes, or the kernel's own workings.
    libc::SYS_ptrace,
    libc::SYS_process_vm_readv,
    libc::SYS_process_vm_writev,
    libc::SYS_pidfd_getfd,
    libc::SYS_perf_event_open,
    libc::SYS_bpf,
    libc::SYS_syslog,
    libc::SYS_unshare,
    libc::SYS_setns,
    libc::SYS_inotify_add_watch,
    libc::SYS_fanotify_init,
    libc::SYS_open_by_handle_at,
    // These offer a place in which to keep an answer for another process.
    libc::SYS_add_key,
    libc::SYS_request_key,
    libc::SYS_keyctl,
    libc::SYS_shmget,
    libc::SYS_shmat,
    libc::SYS_shmctl,
    libc::SYS_semget,
    libc::SYS_semop,
    libc::SYS_semtimedop,
    libc::SYS_semctl,
    libc::SYS_msgget,
    libc::SYS_msgsnd,
    libc::SYS_msgrcv,
    libc::SYS_msgctl,
    libc::SYS_mq_open,
    libc::SYS_mq_unlink,
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
    // Landlock has covered this only since Linux 6.2.
    libc::SYS_truncate,
];

/// These calls do nothing and seem to succeed, since tools make them in passing and give up if they
/// fail.
const IGNORED: &[c_long] = &[
    // Nothing may leave the group that the runner stops and kills.
    libc::SYS_setsid,
    libc::SYS_setpgid,
    // Landlock does not cover a file's mode, owner or times.
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    libc::SYS_fchown,
    libc::SYS_fchownat,
    libc::SYS_utimensat,
    // Nor does it cover priorities.
    libc::SYS_setpriority,
    libc::SYS_ioprio_set,
];

/// Calls that x86-64 has kept, and that newer architectures have only in their `*at` forms.
#[cfg(target_arch = "x86_64")]
mod legacy {
    use libc::c_long;

    pub const IGNORED: &[c_long] = &[
        libc::SYS_chmod,
        libc::SYS_chown,
        libc::SYS_lchown,
        libc::SYS_utime,
        libc::SYS_utimes,
        libc::SYS_futimesat,
    ];
    pub const OPEN: Option<c_long> = Some(libc::SYS_open);
    pub const MKDIR: Option<c_long> = Some(libc::SYS_mkdir);
}

#[cfg(not(target_arch = "x86_64"))]
mod legacy {
    use libc::c_long;

    pub const IGNORED: &[c_long] = &[];
    pub const OPEN: Option<c_long> = None;
    pub const MKDIR: Option<c_long> = None;
}

const FIRST: SyscallArgument = SyscallArgument(0);
const SECOND: SyscallArgument = SyscallArgument(1);
const THIRD: SyscallArgument = SyscallArgument(2);

/// The bits of a file's mode that let its owner search, write and read it.
const OWNER_RIGHTS: [c_int; 3] = [0o100, 0o200, 0o400];

/// The process id by which a caller names itself, or in `kill` its own group.
const ITSELF: c_int = 0;

/// Whether confined code can connect to the machine's local sockets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LocalSockets {
    Reachable,
    /// Every socket seems not to exist.
    Absent,
}

/// Applies the filters to this process, and so to all that it starts.
pub(super) fn restrict(
    signal_scope: SignalScope,
    local_sockets: LocalSockets,
) -> Result<(), Box<dyn Error>> {
    for program in programs(signal_scope, local_sockets)? {
        seccompiler::apply_filter(&program)?;
    }
    Ok(())
}

fn programs(
    signal_scope: SignalScope,
    local_sockets: LocalSockets,
) -> Result<Vec<BpfProgram>, Box<dyn Error>> {
    // CUDA looks for its multi-process service, and must find it absent.
    let mut not_found = SyscallFilter::failing_with(libc::ENOENT);
    if local_sockets == LocalSockets::Absent {
        not_found.catch(&[libc::SYS_connect]);
    }

    // A filter cannot read this call's flags, so programs must fall back on `openat`.
    let mut not_implemented = SyscallFilter::failing_with(libc::ENOSYS);
    not_implemented.catch(&[libc::SYS_openat2]);

    Ok(vec![
        forbidden(signal_scope).compile()?,
        ignored().compile()?,
        not_found.compile()?,
        not_implemented.compile()?,
        seccomp::absent_from(FIRST_UNKNOWN_CALL),
    ])
}

fn forbidden(signal_scope: SignalScope) -> SyscallFilter {
    let mut filter = SyscallFilter::failing_with(libc::EPERM);
    filter.catch(FORBIDDEN);

    catch_other_than_local_streams(&mut filter, libc::SYS_socket);
    catch_other_than_local_streams(&mut filter, libc::SYS_socketpair);

    if let Some(open) = legacy::OPEN {
        catch_truncating_without_writing(&mut filter, open, SECOND);
    }
    catch_truncating_without_writing(&mut filter, libc::SYS_openat, THIRD);

    if let Some(mkdir) = legacy::MKDIR {
        catch_closed_folders(&mut filter, mkdir, SECOND);
    }
    catch_closed_folders(&mut filter, libc::SYS_mkdirat, THIRD);

    // The runner could neither read nor measure a process that is not dumpable.
    filter.catch_if(
        libc::SYS_prctl,
        [FIRST.is(libc::PR_SET_DUMPABLE), SECOND.is(0)],
    );
    filter.catch_if(libc::SYS_prlimit64, [FIRST.is_not(ITSELF)]);

    if signal_scope == SignalScope::Unrestricted {
        catch_signals_to_others(&mut filter);
    }
    filter
}

/// CUDA listens on a local socket. One that takes datagrams could send without connecting.
fn catch_other_than_local_streams(filter: &mut SyscallFilter, call: c_long) {
    /// The other bits of a socket's type are flags.
    const TYPE_MASK: c_int = 0xf;

    filter.catch_if(call, [FIRST.is_not(libc::AF_UNIX)]);
    for socket_type in [libc::SOCK_DGRAM, libc::SOCK_RAW] {
        filter.catch_if(call, [SECOND.masked_is(TYPE_MASK, socket_type)]);
    }
}

/// Linux empties a file that is opened with `O_TRUNC` even if it is not opened for writing, and
/// Landlock has covered that only since Linux 6.2.
fn catch_truncating_without_writing(
    filter: &mut SyscallFilter,
    call: c_long,
    flags: SyscallArgument,
) {
    let mask = libc::O_ACCMODE | libc::O_TRUNC;
    // An access mode with both bits set opens a file for neither reading nor writing.
    for access_mode in [libc::O_RDONLY, libc::O_ACCMODE] {
        filter.catch_if(call, [flags.masked_is(mask, access_mode | libc::O_TRUNC)]);
    }
}

/// The runner must be able to measure and remove all that confined code leaves.
fn catch_closed_folders(filter: &mut SyscallFilter, call: c_long, mode: SyscallArgument) {
    for right in OWNER_RIGHTS {
        filter.catch_if(call, [mode.masked_is(right, 0)]);
    }
}

fn catch_signals_to_others(filter: &mut SyscallFilter) {
    // The libc crate lacks these three.
    const F_SETOWN_EX: c_int = 15;
    const FIOSETOWN: c_int = 0x8901;
    const SIOCSPGRP: c_int = 0x8902;

    let own_pid = std::process::id() as c_int;
    for call in [
        libc::SYS_kill,
        libc::SYS_tkill,
        libc::SYS_tgkill,
        libc::SYS_rt_sigqueueinfo,
        libc::SYS_rt_tgsigqueueinfo,
    ] {
        filter.catch_if(call, [FIRST.is_not(ITSELF), FIRST.is_not(own_pid)]);
    }
    filter.catch(&[libc::SYS_pidfd_send_signal]);

    // The kernel signals whoever is made the owner of a file or a socket.
    for command in [libc::F_SETOWN, F_SETOWN_EX] {
        filter.catch_if(libc::SYS_fcntl, [SECOND.is(command)]);
    }
    for request in [FIOSETOWN, SIOCSPGRP] {
        filter.catch_if(libc::SYS_ioctl, [SECOND.is(request)]);
    }
}

fn ignored() -> SyscallFilter {
    let mut filter = SyscallFilter::ignoring();
    filter.catch(IGNORED);
    filter.catch(legacy::IGNORED);

    // A thread's id cannot be told from the runner's, whose settings later submissions inherit.
    for call in [
        libc::SYS_sched_setaffinity,
        libc::SYS_sched_setscheduler,
        libc::SYS_sched_setparam,
        libc::SYS_sched_setattr,
    ] {
        filter.catch_if(call, [FIRST.is_not(ITSELF)]);
    }

    // Such a mask would close new folders to the runner.
    for right in OWNER_RIGHTS {
        filter.catch_if(libc::SYS_umask, [FIRST.masked_is(right, right)]);
    }
    filter
}
