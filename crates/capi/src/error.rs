//! Errors, and the one place where panics stop.

use crate::falx_context;
use falx_core::lifecycle::{self, Phase};
use falx_core::{AsyncErrors, Errc, Error, Object, Result};
use std::ffi::{CString, c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// A failure: a `sycl::errc` and a message.
pub struct falx_error {
    error: Error,
    message: CString,
}

/// Asynchronous errors that have been taken from a queue.
pub struct falx_async_errors {
    errors: Vec<falx_error>,
    source: AsyncErrors,
}

impl From<AsyncErrors> for falx_async_errors {
    fn from(mut source: AsyncErrors) -> Self {
        Self { errors: source.errors.drain(..).map(Into::into).collect(), source }
    }
}

impl From<Error> for falx_error {
    fn from(error: Error) -> Self {
        Self {
            message: CString::new(error.message().replace('\0', " ")).unwrap_or_default(),
            error,
        }
    }
}

/// Runs the body of a function that can fail.
pub fn fallible(body: impl FnOnce() -> Result<()>) -> Option<Box<falx_error>> {
    let outcome = if lifecycle::phase() == Phase::Wrecked {
        Err(Errc::Runtime
            .because("the process is ending, and Windows has killed a thread that was inside falx"))
    } else {
        catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| {
            let text = panic
                .downcast_ref::<String>()
                .map(String::as_str)
                .or(panic.downcast_ref().copied());
            Err(Errc::Runtime
                .because(format!("a bug in falx, please report it: {}", text.unwrap_or("a panic"))))
        })
    };
    outcome.err().map(|error| Box::new(error.into()))
}

/// Lets a destructor go on after a wait that could never end.
pub fn excuse(error: Error) -> Result<()> {
    if error.is_in_destructor() { Ok(()) } else { Err(error) }
}

/// Runs the body of a function that cannot fail, or that destructors call. Where the runtime can no
/// longer be used it does nothing, and after a panic, which prints itself, it carries on.
pub fn guarded<R: Default>(body: impl FnOnce() -> R) -> R {
    if lifecycle::phase() == Phase::Wrecked {
        std::mem::forget(body);
        return R::default();
    }
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_default()
}

/// Runs the body of a function that takes asynchronous errors.
pub fn taken(body: impl FnOnce() -> Option<AsyncErrors>) -> Option<Box<falx_async_errors>> {
    guarded(body).map(|errors| Box::new(errors.into()))
}

/// The error's `sycl::errc`.
#[unsafe(no_mangle)]
pub extern "C" fn falx_error_code(error: &falx_error) -> i32 {
    error.error.code() as i32
}

/// The error's message, which lives as long as the error.
#[unsafe(no_mangle)]
pub extern "C" fn falx_error_message(error: &falx_error) -> *const c_char {
    error.message.as_ptr()
}

/// The `data` of what a host task threw, or null if the error is the runtime's own.
#[unsafe(no_mangle)]
pub extern "C" fn falx_error_payload(error: &falx_error) -> *mut c_void {
    error.error.payload().map_or(std::ptr::null_mut(), Object::data)
}

/// Frees an error.
#[unsafe(no_mangle)]
pub extern "C" fn falx_error_free(error: Option<Box<falx_error>>) {
    drop(error);
}

/// The `data` of the handler that these errors are for: the queue's, or else its context's. Null
/// means the default handler.
#[unsafe(no_mangle)]
pub extern "C" fn falx_async_errors_handler(errors: &falx_async_errors) -> *mut c_void {
    errors.source.handler().map_or(std::ptr::null_mut(), Object::data)
}

/// Lends the context that the errors arose in.
#[unsafe(no_mangle)]
pub extern "C" fn falx_async_errors_context(errors: &falx_async_errors) -> *const falx_context {
    std::sync::Arc::as_ptr(errors.source.context())
}

/// Lends the error at `index`, or gives null past the last.
#[unsafe(no_mangle)]
pub extern "C" fn falx_async_errors_get(
    errors: &falx_async_errors,
    index: usize,
) -> Option<&falx_error> {
    errors.errors.get(index)
}

/// Frees the errors.
#[unsafe(no_mangle)]
pub extern "C" fn falx_async_errors_free(errors: Option<Box<falx_async_errors>>) {
    drop(errors);
}
