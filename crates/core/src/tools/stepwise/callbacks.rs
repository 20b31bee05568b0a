//! The functions that a stepwise kernel calls.

use super::Context;
use super::fibers::Arrival;
use crate::tools::check::Checker;
use falx_image::stepwise::{Callbacks, Exchange};

/// Kernels are only lowered for x86-64, but the runtime builds for any processor.
macro_rules! system_v {
    ($(unsafe fn $name:ident $([$($generics:tt)*])? ($($parameters:tt)*) $(-> $result:ty)? $body:block)*) => {$(
        #[cfg(target_arch = "x86_64")]
        unsafe extern "sysv64" fn $name $(<$($generics)*>)? ($($parameters)*) $(-> $result)? $body
        #[cfg(not(target_arch = "x86_64"))]
        unsafe extern "C" fn $name $(<$($generics)*>)? ($($parameters)*) $(-> $result)? $body
    )*};
}

pub const ALL: Callbacks = Callbacks {
    barrier: barrier as _,
    sized: [sizes::<false>(), sizes::<true>()],
    access: access as _,
    order: order as _,
};

const fn sizes<const WRITES: bool>() -> [*const (); 4] {
    [
        sized::<WRITES, 0> as _,
        sized::<WRITES, 1> as _,
        sized::<WRITES, 2> as _,
        sized::<WRITES, 3> as _,
    ]
}

#[inline(always)]
fn check(context: &mut Context, note: impl FnOnce(&mut Checker)) {
    context.checker.as_mut().map(note);
}

system_v! {
    unsafe fn barrier(
        context: *mut Context,
        site: u32,
        exchange: Exchange,
        value: u64,
        operand: u64,
        combine: usize,
    ) -> u64 {
        // SAFETY: a kernel that meets runs on a fiber, which has put its yielder in the context.
        unsafe {
            let yielder = (*context).yielder;
            let result = (*yielder).suspend(Arrival { site, exchange, value, operand, combine });
            (*context).yielder = yielder;
            result
        }
    }

    unsafe fn sized[const WRITES: bool, const CLASS: usize](
        context: &mut Context,
        site: u32,
        origin: usize,
        address: usize,
    ) {
        check(context, |checker| checker.sized_access::<WRITES, CLASS>(site, origin, address));
    }

    unsafe fn access(context: &mut Context, site: u32, origin: usize, address: usize, size: usize) {
        check(context, |checker| checker.access(site, origin, address, size));
    }

    unsafe fn order(context: &mut Context, acquires: u32, releases: u32) {
        check(context, |checker| checker.order(acquires != 0, releases != 0));
    }
}
