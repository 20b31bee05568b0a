//! Runs a helper program to its end, on Unix, so that the process's own doings cannot disturb it.

use std::io::{self, ErrorKind, Read};
use std::os::unix::process::CommandExt;
use std::os::unix::{io::AsRawFd, io::OwnedFd, net::UnixStream};
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::Ordering;
use std::time::Duration;

/// How often a silent child is looked at.
const POLL: Duration = Duration::from_millis(10);
/// The same for one in the background, which the end of the process waits to kill.
const BACKGROUND_POLL: Duration = Duration::from_millis(2);

/// Gives a program its `input`, and takes all that it writes to either output. There is no status if
/// the process ignores `SIGCHLD`.
pub fn converse(
    mut command: Command,
    mut input: &[u8],
    background: Option<super::Background>,
) -> io::Result<(Vec<u8>, Option<ExitStatus>)> {
    // Writing to the pipe of a child that has died would end the process with `SIGPIPE`.
    let (mut ours, theirs) = UnixStream::pair()?;
    let poll = Some(if background.is_some() { BACKGROUND_POLL } else { POLL });
    ours.set_read_timeout(poll)?;
    ours.set_write_timeout(poll)?;
    let theirs = OwnedFd::from(theirs);
    command.stdin(theirs.try_clone()?).stdout(theirs.try_clone()?).stderr(theirs);
    // The process may mean to survive a signal to its group or its whole job. The child keeps this mask.
    let mut child = super::with_signals_blocked(|| command.process_group(0).spawn())?;
    drop(command);
    let _idling = background.filter(|terms| terms.is_idle).map(|_| Idling::begin(&child));

    // A `fork` on another thread may have copied the child's end, which then never closes.
    let mut is_alive = || {
        let is_alive = matches!(child.try_wait(), Ok(None));
        if is_alive && background.is_some_and(|background| !(background.is_wanted)()) {
            _ = child.kill();
        }
        is_alive
    };
    let is_pause =
        |error: &io::Error| matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted);
    while !input.is_empty() {
        // SAFETY: the pointer and the length describe `input`.
        let sent = unsafe {
            libc::send(ours.as_raw_fd(), input.as_ptr().cast(), input.len(), libc::MSG_NOSIGNAL)
        };
        match usize::try_from(sent) {
            Ok(sent) => input = &input[sent..],
            Err(_) if is_pause(&io::Error::last_os_error()) && is_alive() => {}
            Err(_) => break,
        }
    }
    _ = ours.shutdown(std::net::Shutdown::Write);

    let (mut output, mut was_alive) = (Vec::new(), true);
    let mut piece = [0; 16 << 10];
    loop {
        match ours.read(&mut piece) {
            Ok(length @ 1..) => output.extend_from_slice(&piece[..length]),
            Err(error) if is_pause(&error) && was_alive => was_alive = is_alive(),
            _ => return Ok((output, child.wait().ok())),
        }
    }
}

/// Counts a child that gets only idle time.
struct Idling;

impl Idling {
    fn begin(child: &Child) -> Self {
        // SAFETY: the parameters are plain numbers, which must be zero for this policy.
        #[cfg(target_os = "linux")]
        unsafe {
            libc::sched_setscheduler(child.id() as _, libc::SCHED_IDLE, &std::mem::zeroed())
        };
        // SAFETY: the parameters are plain numbers.
        #[cfg(not(target_os = "linux"))]
        unsafe {
            libc::setpriority(libc::PRIO_PROCESS, child.id() as _, 19)
        };

        super::IDLE_HELPERS.fetch_add(1, Ordering::Relaxed);
        Self
    }
}

impl Drop for Idling {
    fn drop(&mut self) {
        super::IDLE_HELPERS.fetch_sub(1, Ordering::Relaxed);
    }
}
