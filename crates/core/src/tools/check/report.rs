//! The text of each finding. The first one ends the process: what would follow is mostly its effect.

use crate::tools::trace;
use falx_base::os;
use falx_base::sync::{AtomicBool, Ordering, nap};
use falx_image::stepwise::SiteKind;
use std::fmt::{self, Display};

/// Something that a work-item or a command does.
pub struct Access {
    pub who: String,
    pub kind: SiteKind,
    /// For a kernel: `file:line`, if that is known.
    pub place: Option<Option<String>>,
}

impl Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = match self.kind {
            SiteKind::Read => "reads",
            SiteKind::Write => "writes",
            SiteKind::AtomicRead => "reads atomically",
            SiteKind::AtomicWrite | SiteKind::AtomicUpdate => "writes atomically",
            SiteKind::SubGroupBarrier => "waits for its sub-group",
            SiteKind::WorkGroupBarrier => "waits for its work-group",
        };
        write!(f, "{}, {verb}", self.who)?;
        self.place.iter().flatten().try_for_each(|place| write!(f, " at {place}"))
    }
}

/// A byte in or near some memory.
pub struct Location {
    pub name: String,
    pub offset: isize,
}

impl Location {
    pub fn unknown(address: usize) -> Self {
        Self { name: format!("the memory at {address:#x}"), offset: 0 }
    }
}

impl Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "byte {} of {}", self.offset, self.name)
    }
}

/// Why an address may not be used.
pub enum Fault {
    Outside(Location),
    Freed(Location),
    Null(usize),
}

const FREED: &str = "wait for every command that uses an allocation before you free it";

pub fn outside<T>(access: &Access, size: usize, fault: Fault) -> T {
    let direction = if access.kind.writes() { "write" } else { "read" };
    let (title, memory, help) = match fault {
        Fault::Outside(location) => (
            format!("out-of-bounds {direction}"),
            location.to_string(),
            "test the index against the size; a rounded-up range or a neighbour at the edge is the usual cause",
        ),
        Fault::Freed(location) => ("use after free".into(), location.to_string(), FREED),
        Fault::Null(address) => (
            format!("{direction} through a null pointer"),
            format!("address {address:#x}"),
            "see whether the allocation has failed",
        ),
    };
    let plural = if size == 1 { "" } else { "s" };
    fail(&title, &[access], &format!("{size} byte{plural}, from {memory}"), help)
}

pub fn freed(access: &Access, location: &Location) -> ! {
    fail(
        "use after free",
        &[access],
        &format!("{location}, which is freed without a wait for that"),
        FREED,
    )
}

pub fn unwritten(access: &Access, location: &Location) -> ! {
    let help = "local memory is uninitialised in each work-group; write it, and pass a barrier, before reading it";
    fail("read of uninitialised local memory", &[access], &location.to_string(), help)
}

pub fn race(earlier: &Access, later: &Access, location: &Location) -> ! {
    let (memory, help) = match location.name.starts_with("local") {
        true => ("local", "put a group barrier between the two, or make both atomic"),
        false => (
            "global",
            "give each work-item its own element, or use atomics or a reduction; a barrier orders only the work-items of one group",
        ),
    };
    fail(&format!("data race on {memory} memory"), &[earlier, later], &location.to_string(), help)
}

pub fn unordered([earlier, later]: &[Access; 2], location: &Location) -> ! {
    let help =
        "pass the first command's event to the second, wait in between, or use an in-order queue";
    fail(
        "race between two commands with no dependency",
        &[earlier, later],
        &location.to_string(),
        help,
    )
}

/// `absent` is where another work-item waits, or else the name of one that has ended.
pub fn divergence(present: &Access, absent: Result<Access, String>) -> ! {
    let title = "divergent barrier or collective: only some work-items reach it";
    let help = "every work-item of the group must reach the same call; move it out of the branch, and do not return before it";
    match absent {
        Ok(other) => fail(title, &[present, &other], "these are different calls", help),
        Err(work_item) => {
            fail(title, &[present], &format!("{work_item} has left the kernel"), help)
        }
    }
}

fn fail(title: &str, accesses: &[&Access], detail: &str, help: &str) -> ! {
    static IS_FAILING: AtomicBool = AtomicBool::new(false);
    while IS_FAILING.swap(true, Ordering::Relaxed) {
        nap();
    }
    let lines: String = accesses.iter().map(|access| format!("  {access}\n")).collect();
    let lacks_lines = accesses.iter().any(|access| access.place == Some(None));
    let note = if lacks_lines { "\nnote: compile with -g to see source lines" } else { "" };
    os::print(b"");
    os::warn(format_args!("error: {title}\n{lines}  {detail}\nhelp: {help}{note}"));
    trace::flush();
    // SAFETY: it has no preconditions. `exit` would wait for the command that is at fault.
    unsafe { libc::_exit(1) }
}
