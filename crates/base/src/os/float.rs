//! A thread's floating-point environment: its rounding mode, flushing, traps and flags.

/// Calls `call` in the default environment, and then gives the thread its own back, flags and all.
#[inline]
pub fn with_default<R>(call: impl FnOnce() -> R) -> R {
    struct Restore(Environment);
    impl Drop for Restore {
        #[inline]
        fn drop(&mut self) {
            self.0.replace(Environment::get());
        }
    }
    let own = Restore(Environment::get());
    own.0.with_default_controls().replace(own.0);
    call()
}

/// Reading these registers is much quicker than writing them, so only those that differ are set.
#[cfg(target_arch = "x86_64")]
#[derive(Clone, Copy)]
struct Environment {
    mxcsr: u32,
    /// The C library takes the rounding mode from here.
    x87: u16,
}

#[cfg(target_arch = "x86_64")]
impl Environment {
    #[inline]
    fn get() -> Self {
        let (mut mxcsr, mut x87) = (0, 0);
        // SAFETY: each instruction writes one local.
        unsafe {
            std::arch::asm!("stmxcsr [{}]", "fnstcw [{}]", in(reg) &raw mut mxcsr, in(reg) &raw mut x87, options(nostack, preserves_flags))
        };
        Self { mxcsr, x87 }
    }

    #[inline]
    fn with_default_controls(self) -> Self {
        const FLAGS: u32 = 0x3f;
        Self {
            mxcsr: 0x1f80 | self.mxcsr & FLAGS,
            x87: if cfg!(windows) { self.x87 & 0x300 | 0x7f } else { 0x37f },
        }
    }

    #[inline]
    fn replace(self, current: Self) {
        // SAFETY: the values are the default or the thread's own. An x87 flag that was raised under
        // the default would trap as soon as it is unmasked, so those are cleared.
        unsafe {
            if self.mxcsr != current.mxcsr {
                std::arch::asm!("ldmxcsr [{}]", in(reg) &self.mxcsr, options(nostack));
            }
            if self.x87 != current.x87 {
                if self.x87 & 0x3f != 0x3f {
                    std::arch::asm!("fnclex", options(nostack));
                }
                std::arch::asm!("fldcw [{}]", in(reg) &self.x87, options(nostack));
            }
        }
    }
}

#[cfg(target_arch = "aarch64")]
#[derive(Clone, Copy, PartialEq)]
struct Environment {
    control: u64,
    status: u64,
}

#[cfg(target_arch = "aarch64")]
impl Environment {
    #[inline]
    fn get() -> Self {
        let (control, status);
        // SAFETY: this only reads two registers.
        unsafe {
            std::arch::asm!("mrs {}, fpcr", "mrs {}, fpsr", out(reg) control, out(reg) status, options(nostack))
        };
        Self { control, status }
    }

    #[inline]
    fn with_default_controls(self) -> Self {
        Self { control: 0, ..self }
    }

    #[inline]
    fn replace(self, current: Self) {
        if self != current {
            // SAFETY: the values are the default or the thread's own.
            unsafe {
                std::arch::asm!("msr fpcr, {}", "msr fpsr, {}", in(reg) self.control, in(reg) self.status, options(nostack))
            };
        }
    }
}
