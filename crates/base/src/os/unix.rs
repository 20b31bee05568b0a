//! Linux and macOS. Nothing that a worker calls here takes the loader's lock.

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use std::{fs, io};

pub use super::child::converse;
pub use super::threads::{forget_threads, spawn, with_signals_blocked};

/// Whether a thread that has been started is sure to run.
pub const THREADS_ALWAYS_START: bool = true;

unsafe extern "C" {

    fn _Unwind_Backtrace(
        visit: extern "C" fn(*mut c_void, *mut c_void) -> c_int,
        argument: *mut c_void,
    ) -> c_int;
    fn _Unwind_GetRegionStart(frame: *mut c_void) -> usize;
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

/// Whether the exit handlers of libraries are in one list with the program's.
pub const LIBRARIES_SHARE_EXIT_HANDLERS: bool = true;

/// Whether this is the thread that runs `main`, and `exit` destroys its thread-locals first.
pub fn thread_locals_start_exit() -> bool {
    // SAFETY: neither call has any conditions. glibc has `gettid` itself only since 2.30.
    #[cfg(target_os = "linux")]
    return unsafe { libc::syscall(libc::SYS_gettid) == libc::getpid().into() };
    #[cfg(not(target_os = "linux"))]
    false
}

/// Whether the system has ended every other thread, which only Windows does.
#[inline]
pub fn threads_were_killed() -> bool {
    false
}

/// The file of each program and library in the process, with its addresses. The program's is empty.
#[cfg(not(target_vendor = "apple"))]
fn for_each_file(mut look: impl FnMut(&CStr, Range<usize>)) {
    type Look<'a> = &'a mut dyn FnMut(&CStr, Range<usize>);
    extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, look: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid record, and `look` is the reference below.
        unsafe {
            let info = &*info;
            let segments = std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
            // The loaded segments are in order of address, and the gaps between them are reserved.
            let mut loaded = segments.iter().filter(|segment| segment.p_type == libc::PT_LOAD);
            if let Some((first, last)) = loaded.clone().next().zip(loaded.next_back()) {
                let [start, end] = [first.p_vaddr, last.p_vaddr + last.p_memsz]
                    .map(|at| at.wrapping_add(info.dlpi_addr) as usize);
                (*look.cast::<Look>())(CStr::from_ptr(info.dlpi_name), start..end);
            }
        }
        0
    }
    let mut look: Look = &mut look;
    // SAFETY: `visit` gets the type that it expects.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut look).cast()) };
}

/// The addresses of each program and library in the process.
pub fn loaded_files() -> Vec<Range<usize>> {
    #[cfg_attr(target_vendor = "apple", allow(unused_mut, reason = "nothing there needs the list"))]
    let mut files = Vec::new();
    #[cfg(not(target_vendor = "apple"))]
    for_each_file(|_, addresses| files.push(addresses));
    files
}

/// The file of the program or library that holds `address`; empty for the program.
#[cfg(not(target_vendor = "apple"))]
fn file_at(address: usize) -> Option<PathBuf> {
    let mut found = None;
    for_each_file(|file, addresses| {
        if addresses.contains(&address) {
            found = Some(OsStr::from_bytes(file.to_bytes()).into());
        }
    });
    found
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

/// Whether two addresses are in the same program or library.
pub fn are_in_same_file(a: usize, b: usize) -> bool {
    file_at(a).is_some_and(|file| Some(file) == file_at(b))
}

/// The file that holds the runtime.
pub fn own_file() -> Option<PathBuf> {
    let file = file_at(own_file as *const () as usize).filter(|file| !file.as_os_str().is_empty());
    file.map_or_else(std::env::current_exe, std::fs::canonicalize).ok()
}

/// The folder for the user's caches.
pub fn cache_folder() -> Option<PathBuf> {
    let absolute =
        |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")))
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
