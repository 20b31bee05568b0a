//! Windows.

use std::ffi::{CStr, OsString, c_int, c_void};
use std::fs;
use std::io::{self, Read, Write};
use std::os::windows::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::ptr::{null, null_mut};
use windows_sys::Win32::Foundation::{CloseHandle, HMODULE};
use windows_sys::Win32::System::Diagnostics::Debug::{RtlCaptureStackBackTrace, RtlPcToFileHeader};
use windows_sys::Win32::System::LibraryLoader::{
    GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_PIN,
    GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT, GetModuleFileNameW, GetModuleHandleExW,
    GetModuleHandleW,
};
use windows_sys::Win32::System::Threading::{CreateThread, STACK_SIZE_PARAM_IS_A_RESERVATION};
use windows_sys::w;

/// Whether a thread that has been started is sure to run. None does under the loader's lock.
pub const THREADS_ALWAYS_START: bool = false;

#[link(name = "ntdll", kind = "raw-dylib")]
unsafe extern "system" {
    safe fn RtlDllShutdownInProgress() -> u8;
}

// The `atexit` that a DLL links statically keeps a list of the DLL's own, which runs when the other
// threads are already dead. These add to the process's lists, which `exit` runs before that. There
// is one for each C library, and the program may exit through either.
#[link(name = "msvcrt", kind = "raw-dylib")]
unsafe extern "C" {
    fn _onexit(handler: extern "C" fn()) -> *const c_void;
}

#[link(name = "ucrtbase", kind = "raw-dylib")]
unsafe extern "C" {
    fn _crt_atexit(handler: extern "C" fn()) -> c_int;
}

/// Starts a detached thread, and returns whether it could.
pub fn spawn(_name: &'static CStr, body: super::Body) -> bool {
    extern "system" fn start(body: *mut c_void) -> u32 {
        // SAFETY: `spawn` boxed this for this thread.
        let body = unsafe { Box::<super::Body>::from_raw(body.cast()) };
        body();
        0
    }
    let (stack, flags) = (super::STACK_BYTES, STACK_SIZE_PARAM_IS_A_RESERVATION);
    // SAFETY: `start` gets the argument that it expects, and the handle is closed once.
    unsafe {
        let body = Box::into_raw(Box::new(body));
        let thread = CreateThread(null(), stack, Some(start), body.cast(), flags, null_mut());
        if thread.is_null() {
            drop(Box::from_raw(body));
        }
        !thread.is_null() && CloseHandle(thread) != 0
    }
}

/// Has `exit` call `handler`, while the other threads still live.
pub fn at_exit(handler: extern "C" fn()) {
    // SAFETY: the runtime is pinned, and the handler's result is ignored.
    unsafe {
        _onexit(handler);
        _crt_atexit(handler);
    }
}

/// Each DLL has a list of its own, which runs after the program's. And `exit` holds the lock of the
/// program's throughout, so a thread that it waits for must not add to that.
pub const LIBRARIES_SHARE_EXIT_HANDLERS: bool = false;

/// Has `last` called as late as other threads still live, and keeps the runtime loaded until then.
pub fn at_end(last: extern "C" fn()) {
    module_at(at_end as *const () as usize, GET_MODULE_HANDLE_EX_FLAG_PIN);
    at_exit(last);
}

/// Does nothing, as the runtime is pinned.
pub fn leave_process(_stop: fn(), _patient: impl Fn() -> bool) {}

/// Does nothing, as no thread is ever joined.
pub fn forget_threads() {}

/// Does nothing, as there is no `fork`.
pub fn at_fork(_before: extern "C" fn(), _parent: extern "C" fn(), _child: extern "C" fn()) {}

/// Whether `exit` destroys this thread's thread-locals first. Those of a DLL come last here.
pub fn thread_locals_start_exit() -> bool {
    false
}

/// Whether `exit` is on the calling thread's stack. This is slow, but no handler can tell: the
/// destructors of objects that were made after it was registered run before it.
///
/// `exit` itself may have left no frame, so this looks for the program calling the C library and
/// the C library calling back.
pub fn is_inside_exit() -> bool {
    /// The system's own frames, under every thread's first function.
    const THREAD_START_FRAMES: usize = 2;
    let module_of = |address: *mut c_void| {
        let mut module = null_mut();
        // SAFETY: the address is only compared.
        unsafe { RtlPcToFileHeader(address, &mut module) }
    };
    let mut frames = [null_mut(); 256];
    // SAFETY: the pointer and the length describe `frames`.
    let count = unsafe {
        RtlCaptureStackBackTrace(0, frames.len() as u32, frames.as_mut_ptr(), null_mut())
    };
    // SAFETY: the names are terminated.
    let c_libraries =
        [w!("msvcrt.dll"), w!("ucrtbase.dll")].map(|name| unsafe { GetModuleHandleW(name) });
    let is_c_library = |module: &HMODULE| c_libraries.contains(module);
    let modules = frames[..usize::from(count).saturating_sub(THREAD_START_FRAMES)]
        .iter()
        .map(|&frame| module_of(frame));
    threads_were_killed()
        || modules.skip_while(|module| !is_c_library(module)).any(|module| !is_c_library(&module))
}

/// Whether the process is ending and Windows has ended every other thread, wherever it was.
#[inline]
pub fn threads_were_killed() -> bool {
    RtlDllShutdownInProgress() != 0
}

fn module_at(address: usize, flags: u32) -> HMODULE {
    let mut module = null_mut();
    let flags = flags | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS;
    // SAFETY: with this flag the "name" is an address, which is not read.
    unsafe { GetModuleHandleExW(flags, address as *const u16, &mut module) };
    module
}

/// Whether `address` is in the program itself, which is never unmapped.
pub fn is_in_program(address: usize) -> bool {
    // SAFETY: a null name means the program.
    let program = unsafe { GetModuleHandleW(null()) };
    module_at(address, GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT) == program
}

/// The file that holds the runtime.
pub fn own_file() -> Option<PathBuf> {
    let module =
        module_at(own_file as *const () as usize, GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT);
    let mut name = vec![0; 32_768];
    // SAFETY: the pointer and the length describe `name`.
    let length = unsafe { GetModuleFileNameW(module, name.as_mut_ptr(), name.len() as u32) };
    (length != 0).then(|| OsString::from_wide(&name[..length as usize]).into())
}

/// The folder for the user's caches.
pub fn cache_folder() -> Option<PathBuf> {
    std::env::var_os("LOCALAPPDATA").map(PathBuf::from).filter(|path| path.is_absolute())
}

/// Gives a program its `input`, and takes all that it writes to either output.
pub fn converse(
    mut command: Command,
    input: &[u8],
    _: Option<super::Background>,
) -> io::Result<(Vec<u8>, Option<ExitStatus>)> {
    let (mut reader, writer) = io::pipe()?;
    let mut child =
        command.stdin(Stdio::piped()).stdout(writer.try_clone()?).stderr(writer).spawn()?;
    drop(command);
    child.stdin.take().into_iter().for_each(|mut stdin| _ = stdin.write_all(input));
    let mut output = Vec::new();
    reader.read_to_end(&mut output)?;
    Ok((output, child.wait().ok()))
}

/// Calls `call`, as there are no signals.
pub fn with_signals_blocked<R>(call: impl FnOnce() -> R) -> R {
    call()
}

/// Nothing, as no exit handlers are held back here.
pub fn loaded_files() -> Vec<std::ops::Range<usize>> {
    Vec::new()
}

/// Whether two addresses are in the same program or library.
pub fn are_in_same_file(a: usize, b: usize) -> bool {
    let [a, b] =
        [a, b].map(|address| module_at(address, GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT));
    !a.is_null() && a == b
}

/// The size of the largest file that the process may write.
pub fn max_file_bytes() -> u64 {
    u64::MAX
}

/// Zero, as each user's cache is in a folder that only they can open.
pub fn user_id() -> u32 {
    0
}

/// True, for the same reason.
pub fn is_private(_: &fs::Metadata) -> bool {
    true
}

/// Makes a new file.
pub fn create_private(path: &Path) -> io::Result<fs::File> {
    fs::File::create_new(path)
}

/// Opens a file for reading.
pub fn open_without_blocking(path: &Path) -> io::Result<fs::File> {
    fs::File::open(path)
}
