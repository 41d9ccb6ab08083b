//! Which system calls the server may make. Any other fails as if the kernel lacked it.

use std::collections::BTreeMap;

use anyhow::Result;
use libc::{c_int, c_long};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

#[rustfmt::skip]
const ALLOWED: &[c_long] = {
    use libc::*;
    &[
        // Memory, which includes making and clearing instances.
        SYS_brk, SYS_madvise, SYS_membarrier, SYS_mmap, SYS_mprotect, SYS_mremap, SYS_munmap,
        // Threads, time and signals.
        SYS_clock_getres, SYS_clock_gettime, SYS_clock_nanosleep, SYS_exit, SYS_exit_group, SYS_futex,
        SYS_getpid, SYS_getpriority, SYS_getrandom, SYS_getrusage, SYS_gettid, SYS_gettimeofday,
        SYS_nanosleep, SYS_restart_syscall, SYS_rseq, SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn,
        SYS_sched_getaffinity, SYS_sched_yield, SYS_set_robust_list, SYS_setpriority, SYS_sigaltstack,
        SYS_tgkill, SYS_timerfd_settime,
        // Descriptors that are already open.
        SYS_close, SYS_dup, SYS_epoll_create1, SYS_epoll_ctl, SYS_epoll_pwait, SYS_eventfd2, SYS_fcntl,
        SYS_lseek, SYS_ppoll, SYS_pread64, SYS_read, SYS_readv, SYS_write, SYS_writev,
        // Looking at files.
        SYS_faccessat, SYS_faccessat2, SYS_fstat, SYS_fstatfs, SYS_getcwd, SYS_getdents64, SYS_newfstatat,
        SYS_readlinkat, SYS_statx,
        // Serving, and fetching sources. The C library binds a netlink socket to sort a host's addresses.
        SYS_accept4, SYS_bind, SYS_connect, SYS_getpeername, SYS_getsockname, SYS_getsockopt, SYS_recvfrom,
        SYS_recvmsg, SYS_sendmmsg, SYS_sendmsg, SYS_sendto, SYS_setsockopt, SYS_shutdown, SYS_uname,
    ]
};

/// Older forms of the same, which only x86-64 has.
#[cfg(target_arch = "x86_64")]
const LEGACY: &[c_long] = &[
    libc::SYS_access,
    libc::SYS_epoll_wait,
    libc::SYS_lstat,
    libc::SYS_poll,
    libc::SYS_readlink,
    libc::SYS_stat,
];
#[cfg(not(target_arch = "x86_64"))]
const LEGACY: &[c_long] = &[];

/// The `ioctl` by which Wasmtime finds the pages that an instance has touched.
const PAGEMAP_SCAN: u32 = 0xC060_6610;
const WRITING: c_int = libc::O_ACCMODE | libc::O_CREAT | libc::O_TRUNC;

pub fn restrict(has_landlock: bool) -> Result<()> {
    let mut rules: BTreeMap<_, _> = ALLOWED.iter().chain(LEGACY).map(|&call| (call, Vec::new())).collect();
    rules.extend([
        (libc::SYS_openat, vec![masked(2, WRITING, libc::O_RDONLY)?]),
        // Threads, but no processes. The C library falls back to this when it finds no `clone3`.
        (libc::SYS_clone, vec![masked(0, libc::CLONE_THREAD, libc::CLONE_THREAD)?]),
        (libc::SYS_socket, one_of(0, [libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK])?),
        (
            libc::SYS_ioctl,
            one_of(1, [PAGEMAP_SCAN as c_int, libc::FIONBIO as c_int, libc::FIONREAD as c_int])?,
        ),
        (libc::SYS_prctl, one_of(0, [libc::PR_SET_NAME])?),
    ]);
    #[cfg(target_arch = "x86_64")]
    rules.insert(libc::SYS_open, vec![masked(1, WRITING, libc::O_RDONLY)?]);
    // A filter cannot see this call's flags. Without it, cap-std walks paths with `openat`.
    if has_landlock {
        rules.insert(libc::SYS_openat2, Vec::new());
    }
    let refuse = SeccompAction::Errno(libc::ENOSYS as u32);
    let filter = SeccompFilter::new(rules, refuse, SeccompAction::Allow, std::env::consts::ARCH.try_into()?)?;
    Ok(seccompiler::apply_filter_all_threads(&BpfProgram::try_from(filter)?)?)
}

fn masked(argument: u8, mask: c_int, value: c_int) -> Result<SeccompRule> {
    let test = SeccompCmpOp::MaskedEq(mask.cast_unsigned().into());
    let condition =
        SeccompCondition::new(argument, SeccompCmpArgLen::Dword, test, value.cast_unsigned().into())?;
    Ok(SeccompRule::new(vec![condition])?)
}

fn one_of<const N: usize>(argument: u8, values: [c_int; N]) -> Result<Vec<SeccompRule>> {
    values.into_iter().map(|value| masked(argument, !0, value)).collect()
}
