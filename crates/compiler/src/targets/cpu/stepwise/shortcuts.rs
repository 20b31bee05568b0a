//! The part of a check that is inlined into the kernel, and settles most accesses without a call.
//!
//! It only ever accepts an access. Whatever it is not sure of goes to the runtime.

use super::wrapper::field;
use crate::ir::Module;
use falx_image::stepwise::{
    Callbacks, Item, MEMO_ENTRIES, PAGE_BYTES, Shortcut, Shortcuts, SiteKind,
};
use std::mem::offset_of;

/// Which function checks an access of `1 << class` bytes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Check {
    /// A plain read or write, or an atomic update.
    pub kind: SiteKind,
    pub class: u32,
    pub is_local: bool,
    /// Whether the site's origin is the same in all of a launch.
    pub has_one_origin: bool,
    /// Whether the kernel has barriers or collectives.
    pub has_epochs: bool,
}

/// IR that goes on if `condition` holds, as it usually does, and else goes to `otherwise`.
fn require(name: &str, condition: &str, otherwise: &str) -> String {
    format!(
        "%is_{name} = icmp {condition}
         br i1 %is_{name}, label %{name}, label %{otherwise}, !prof !0
         {name}:\n"
    )
}

fn of_site(name: &str, offset: usize) -> String {
    field(name, "i64", "shortcut", offset)
}

fn of_thread(name: &str, offset: usize) -> String {
    field(name, "i64", "shortcuts", offset)
}

impl Check {
    /// It takes the item, its [`Shortcuts`], their `by_site`, `stamp` and `salt`, the site, the
    /// origin and the address.
    pub fn name(self) -> String {
        let Self { kind, class, is_local, has_one_origin, .. } = self;
        format!("falx.check.{kind:?}.{class}.{is_local}.{has_one_origin}")
    }

    pub fn define(self, module: &Module) {
        let body = match (self.is_local, self.kind) {
            (true, SiteKind::Read) => self.by_memo(),
            (true, _) => self.in_local_memory(),
            (false, _) => self.in_global_memory(),
        };
        let (callback, size) = match self.kind {
            SiteKind::AtomicUpdate => {
                (offset_of!(Callbacks, access), format!(", i64 {}", 1 << self.class))
            }
            kind => {
                let index = 4 * usize::from(kind.writes()) + self.class as usize;
                (offset_of!(Callbacks, sized) + 8 * index, String::new())
            }
        };
        module.link_text(&format!(
            "define void @{name}(ptr %item, ptr %shortcuts, ptr %by_site, i64 %stamp, i64 %salt,
                i32 %site, ptr %origin, ptr %address) alwaysinline {{
              %at = ptrtoint ptr %address to i64
              %from = ptrtoint ptr %origin to i64
              %site.wide = zext i32 %site to i64
              %new = add i64 %stamp, %site.wide
              {body}
            call:
              {load}
              call void %callback(ptr %item, i32 %site, ptr %origin, ptr %address{size}) cold
              br label %done
            done:
              ret void
            }}
            !0 = !{{!\"branch_weights\", i32 100, i32 1}}",
            name = self.name(),
            load = field("callback", "ptr", "item", offset_of!(Item, callbacks) + callback),
        ));
    }

    /// Requires that the address is one of the site's [`Shortcut`], and loads its `%directory`.
    fn bounds(self, count: usize) -> String {
        // The rotation makes a misaligned address a huge index.
        let mut text = format!(
            "%shortcut = getelementptr [{size} x i8], ptr %by_site, i64 %site.wide
              {start} {count}
              %offset = sub i64 %at, %start
              %index = call i64 @llvm.fshr.i64(i64 %offset, i64 %offset, i64 {class})
              {inside}",
            size = size_of::<Shortcut>(),
            start = of_site("start", offset_of!(Shortcut, start)),
            count = of_site("count", count),
            class = self.class,
            inside = require("inside", "ult i64 %index, %count", "call"),
        );
        if !self.has_one_origin {
            text += &of_site("first_origin", offset_of!(Shortcut, first_origin));
            text += &of_site("origins", offset_of!(Shortcut, origins));
            text += "%origin.index = sub i64 %from, %first_origin\n";
            text += &require("known", "ult i64 %origin.index, %origins", "call");
        }
        text + &of_site("directory", offset_of!(Shortcut, directory))
    }

    /// Loads `%name` from the address's cell in `%directory`. That cell is at `%name.at`.
    fn cell(self, name: &str, directory: &str) -> String {
        format!(
            "%{name}.page = lshr i64 %at, {page}
              %{name}.pages = inttoptr i64 %{directory} to ptr
              %{name}.entry = getelementptr i64, ptr %{name}.pages, i64 %{name}.page
              %{name}.plane = load atomic ptr, ptr %{name}.entry acquire, align 8
              {listed}
              %{name}.at = getelementptr [{scale} x i8], ptr %{name}.plane, i64 %at
              %{name} = load atomic i64, ptr %{name}.at unordered, align 8\n",
            page = PAGE_BYTES.ilog2(),
            listed =
                require(&format!("{name}.listed"), &format!("ne ptr %{name}.plane, null"), "call"),
            scale = 8 >> self.class,
        )
    }

    /// For a page that has only been read, or only written, and only in the site's own size.
    fn in_global_memory(self) -> String {
        format!(
            "{bounds}
              %is_untracked = icmp eq i64 %directory, 0
              br i1 %is_untracked, label %done, label %tracked
            tracked:
              {old}
              %is_first = icmp eq i64 %old, 0
              br i1 %is_first, label %fill, label %again
            {rest}",
            bounds = self.bounds(offset_of!(Shortcut, global_count)),
            old = self.cell("old", "directory"),
            rest = self.fill_or_repeat(),
        )
    }

    /// For a write to a page that only sees the site's own size. The cells are the running group's.
    fn in_local_memory(self) -> String {
        // An update of what nothing has written is a finding.
        let lowest = u8::from(self.kind.reads());
        format!(
            "{bounds} {reads} {floor} {before_barrier}
              %limit = add i64 %floor, %before_barrier
              {read}
              %has_read = icmp ugt i64 %read, %limit
              br i1 %has_read, label %call, label %unread
            unread:
              {old}
              %is_earlier = icmp ule i64 %old, %limit
              br i1 %is_earlier, label %earlier, label %again
            earlier:
              %is_fit = icmp uge i64 %old, {lowest}
              br i1 %is_fit, label %fill, label %call
            {rest}",
            bounds = self.bounds(offset_of!(Shortcut, local_count)),
            reads = of_site("reads", offset_of!(Shortcut, reads)),
            floor = of_thread("floor", offset_of!(Shortcuts, group_floor)),
            before_barrier = of_thread("before_barrier", offset_of!(Shortcuts, before_barrier)),
            read = self.cell("read", "reads"),
            old = self.cell("old", "directory"),
            rest = self.fill_or_repeat(),
        )
    }

    /// The blocks `%fill`, which records the access, and `%again`, where `%old` tells of another.
    /// That one stays if the two go together, unless a barrier may lie between.
    fn fill_or_repeat(self) -> String {
        let mut text = "fill:
              store atomic i64 %new, ptr %old.at unordered, align 8
              br label %done
            again:\n"
            .to_owned();
        if self.kind == SiteKind::Write {
            return text + "br label %call";
        }
        if self.kind == SiteKind::AtomicUpdate {
            text += &of_thread("site_mask", offset_of!(Shortcuts, site_mask));
            text += "%change = xor i64 %old, %new\n%site.change = and i64 %change, %site_mask\n";
            text += &require("same_site", "eq i64 %site.change, 0", "call");
        }
        if self.has_epochs {
            text += &of_thread("group_floor", offset_of!(Shortcuts, group_floor));
            text += &of_thread("epoch", offset_of!(Shortcuts, epoch));
            text += "%age = sub i64 %old, %group_floor\n";
            text += &require("concurrent", "uge i64 %age, %epoch", "call");
        }
        text + "br label %done"
    }

    /// Computes what [`Shortcuts::remember`] does.
    fn by_memo(self) -> String {
        format!(
            "%from.high = shl i64 %from, 24
              %kind = add i64 %from.high, {class}
              %salted = add i64 %kind, %salt
              %key = add i64 %salted, %at
              %word = and i64 %at, {mask}
              %memo = getelementptr i8, ptr %shortcuts, i64 {memo}
              %entry = getelementptr i16, ptr %memo, i64 %word
              %last = load i64, ptr %entry
              {remembered}
              br label %done",
            class = u64::from(self.class) << 60,
            mask = (MEMO_ENTRIES - 1) << 2,
            memo = offset_of!(Shortcuts, memo),
            remembered = require("remembered", "eq i64 %last, %key", "call"),
        )
    }
}
