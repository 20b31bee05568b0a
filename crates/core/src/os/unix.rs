//! Linux and macOS. Nothing that a worker calls here takes the loader's lock.

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::os::unix::{ffi::OsStrExt, io::AsRawFd, io::OwnedFd, net::UnixStream};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::{fs, io};

pub use super::threads::{forget_threads, spawn};

/// Whether a thread that has been started is sure to run.
pub const THREADS_ALWAYS_START: bool = true;

unsafe extern "C" {
    #[cfg_attr(target_vendor = "apple", link_name = "__stdoutp")]
    #[cfg_attr(not(target_vendor = "apple"), link_name = "stdout")]
    static STDOUT: *mut libc::FILE;
    fn _Unwind_Backtrace(
        visit: extern "C" fn(*mut c_void, *mut c_void) -> c_int,
        argument: *mut c_void,
    ) -> c_int;
    fn _Unwind_GetRegionStart(frame: *mut c_void) -> usize;
}

pub(super) fn stdout() -> *mut libc::FILE {
    // SAFETY: the C library initialises it before any code runs.
    unsafe { STDOUT }
}

/// Has `exit` call `handler`, before all the handlers and destructors that are registered by now.
pub fn at_exit(handler: extern "C" fn()) {
    // SAFETY: the C library calls the handler before the runtime is unmapped, if it ever is.
    unsafe { libc::atexit(handler) };
}

/// Has `last` called after the destructors of every program and library that links the runtime.
pub fn at_end(last: extern "C" fn()) {
    static LAST: std::sync::OnceLock<extern "C" fn()> = std::sync::OnceLock::new();
    extern "C" fn call() {
        LAST.get().inspect(|last| last());
    }
    // The priority puts it after the destructors of a program or library that holds the runtime.
    #[used]
    #[cfg_attr(target_os = "linux", unsafe(link_section = ".fini_array.00100"))]
    static FINALIZER: extern "C" fn() = call;
    LAST.get_or_init(|| last);
    if !cfg!(target_os = "linux") {
        at_exit(call);
    }
}

/// Makes it safe to unmap the library that holds the runtime: runs the handlers that its last
/// destructors registered, calls `stop` to end the threads, and waits for those while `patient`.
pub fn leave_process(stop: fn(), patient: impl Fn() -> bool) {
    #[cfg(target_os = "linux")]
    {
        unsafe extern "C" {
            static __dso_handle: *mut c_void;
            fn __cxa_finalize(library: *mut c_void);
        }
        // SAFETY: the library is ending, and each handler runs only once.
        unsafe { __cxa_finalize(__dso_handle) };
    }
    super::threads::end_all(stop, patient);
}

/// Has `fork` call these before, and after in the parent and in the child.
pub fn at_fork(before: extern "C" fn(), parent: extern "C" fn(), child: extern "C" fn()) {
    // SAFETY: the C library forgets the handlers before the runtime is unmapped, if it ever is.
    unsafe { libc::pthread_atfork(Some(before), Some(parent), Some(child)) };
}

/// Whether `exit` is on the calling thread's stack. This is slow, but no handler can tell: the
/// destructors of objects that were made after it was registered run before it.
pub fn is_inside_exit() -> bool {
    extern "C" fn visit(frame: *mut c_void, found: *mut c_void) -> c_int {
        // SAFETY: the unwinder passes a valid frame, and `found` is the flag below.
        unsafe {
            *found.cast::<bool>() |=
                _Unwind_GetRegionStart(frame) == libc::exit as *const () as usize
        };
        0
    }
    let mut found = false;
    // SAFETY: `visit` gets the type that it expects.
    unsafe { _Unwind_Backtrace(visit, (&raw mut found).cast()) };
    found
}

/// Whether this is the thread that runs `main`, and `exit` destroys its thread-locals first.
pub fn thread_locals_start_exit() -> bool {
    // SAFETY: neither call has any conditions.
    #[cfg(target_os = "linux")]
    return unsafe { libc::gettid() == libc::getpid() };
    #[cfg(not(target_os = "linux"))]
    false
}

/// Whether the system has ended every other thread, which only Windows does.
pub fn threads_were_killed() -> bool {
    false
}

/// The file of the program or library that holds `address`; empty for the program.
#[cfg(not(target_vendor = "apple"))]
fn file_at(address: usize) -> Option<PathBuf> {
    type Search = (usize, Option<PathBuf>);
    extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, search: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid record, and `search` is the pair below.
        unsafe {
            let (info, (address, file)) = (&*info, &mut *search.cast::<Search>());
            let segments = std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
            let offset = (*address as u64).wrapping_sub(info.dlpi_addr);
            if segments
                .iter()
                .any(|s| s.p_type == libc::PT_LOAD && offset.wrapping_sub(s.p_vaddr) < s.p_memsz)
            {
                *file = Some(OsStr::from_bytes(CStr::from_ptr(info.dlpi_name).to_bytes()).into());
            }
            file.is_some().into()
        }
    }
    let mut search: Search = (address, None);
    // SAFETY: `visit` gets the type that it expects.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
    search.1
}

#[cfg(target_vendor = "apple")]
fn file_at(address: usize) -> Option<PathBuf> {
    // SAFETY: the address is only compared, and the loader fills in the record if it succeeds.
    unsafe {
        let mut info = std::mem::zeroed();
        (libc::dladdr(address as *const c_void, &mut info) != 0)
            .then(|| OsStr::from_bytes(CStr::from_ptr(info.dli_fname).to_bytes()).into())
    }
}

/// Whether `address` is in the program itself, which is never unmapped.
pub fn is_in_program(address: usize) -> bool {
    file_at(address).is_some_and(|file| file.as_os_str().is_empty())
}

/// The file that holds the runtime.
pub(super) fn own_file() -> Option<PathBuf> {
    let file = file_at(own_file as *const () as usize).filter(|file| !file.as_os_str().is_empty());
    file.map_or_else(std::env::current_exe, std::fs::canonicalize).ok()
}

/// The folder for the user's caches.
pub fn cache_folder() -> Option<PathBuf> {
    let absolute =
        |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")))
}

/// Makes a standard input for a child, and a function that sends it its bytes. It is a socket,
/// because writing to the pipe of a child that has died would end the program with `SIGPIPE`.
pub fn child_input() -> io::Result<(Stdio, impl FnOnce(&[u8]))> {
    let (ours, theirs) = UnixStream::pair()?;
    let send = move |mut bytes: &[u8]| {
        while !bytes.is_empty() {
            // SAFETY: the pointer and the length describe `bytes`.
            let sent = unsafe {
                libc::send(ours.as_raw_fd(), bytes.as_ptr().cast(), bytes.len(), libc::MSG_NOSIGNAL)
            };
            match usize::try_from(sent) {
                Ok(sent) => bytes = &bytes[sent..],
                Err(_) if io::Error::last_os_error().kind() == io::ErrorKind::Interrupted => {}
                Err(_) => break,
            }
        }
        _ = ours.shutdown(std::net::Shutdown::Write);
    };
    Ok((OwnedFd::from(theirs).into(), send))
}

/// The size of the largest file that the process may write. Going past it raises `SIGXFSZ`.
pub fn max_file_bytes() -> u64 {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: the pointer is valid.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    limit.rlim_cur
}

/// The user whose rights the process has.
pub fn user_id() -> u32 {
    // SAFETY: this has no preconditions.
    unsafe { libc::geteuid() }
}

/// Whether only this user, and root, can have written a file.
pub fn is_private(file: &fs::Metadata) -> bool {
    file.uid() == user_id() && file.mode() & 0o022 == 0
}

/// Makes a file that [`is_private`]. It follows no link that lies in wait there.
pub fn create_private(path: &Path) -> io::Result<fs::File> {
    fs::File::options().write(true).create_new(true).mode(0o600).open(path)
}

/// Opens a file for reading, even if it turns out to be a pipe that nothing writes to.
pub fn open_without_blocking(path: &Path) -> io::Result<fs::File> {
    fs::File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)
}
