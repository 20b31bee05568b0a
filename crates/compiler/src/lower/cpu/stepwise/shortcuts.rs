//! The part of a check that is inlined into the kernel, and settles most accesses without a call.

use crate::llvm::Module;
use falx_image::stepwise::{Callbacks, Item, MEMO_ENTRIES, Shortcut, Shortcuts};
use std::mem::offset_of;

/// Which function checks a plain access of `1 << class` bytes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Check {
    pub writes: bool,
    pub class: u32,
    pub is_local: bool,
}

impl Check {
    /// It takes the item, its [`Shortcuts`], their `by_site`, the site, the origin and the address.
    pub fn name(self) -> String {
        format!("falx.check.{}.{}.{}", self.writes, self.class, self.is_local)
    }

    pub fn define(self, module: &Module) {
        let body = match self {
            Self { is_local: false, .. } => self.by_shortcut(),
            Self { writes: false, .. } => self.by_memo(),
            _ => "br label %call".into(),
        };
        let callback = 4 * usize::from(self.writes) + self.class as usize;
        let callback = offset_of!(Item, callbacks) + offset_of!(Callbacks, sized) + 8 * callback;
        module.link_text(&format!(
            "define void @{name}(ptr %item, ptr %shortcuts, ptr %by_site, i32 %site, ptr %origin,
                ptr %address) alwaysinline {{
              %at = ptrtoint ptr %address to i64
              %from = ptrtoint ptr %origin to i64
              {body}
            call:
              {load}
              call void %callback(ptr %item, i32 %site, ptr %origin, ptr %address) cold
              br label %done
            done:
              ret void
            }}",
            name = self.name(),
            load = field("callback", "ptr", "item", callback),
        ));
    }

    fn by_shortcut(self) -> String {
        let own = |name, ty, offset| field(name, ty, "own", offset);
        format!(
            "%site.wide = zext i32 %site to i64
              %own = getelementptr [{size} x i8], ptr %by_site, i64 %site.wide
              {origin} {start} {count}
              %offset = sub i64 %at, %start
              %is_inside = icmp ult i64 %offset, %count
              br i1 %is_inside, label %inside, label %call
            inside:
              %is_same = icmp eq i64 %from, %known
              br i1 %is_same, label %bounded, label %call
            bounded:
              {cells}
              %is_untracked = icmp eq ptr %cells, null
              br i1 %is_untracked, label %done, label %tracked
            tracked:
              {guard} {expected}
              %state = load atomic i64, ptr %guard monotonic, align 8
              %is_valid = icmp eq i64 %state, %expected
              br i1 %is_valid, label %valid, label %call
            valid:
              %index = lshr i64 %offset, {class}
              %cell = getelementptr i64, ptr %cells, i64 %index
              %old = load atomic i64, ptr %cell monotonic, align 8
              %is_first = icmp eq i64 %old, 0
              br i1 %is_first, label %first, label %{again}
            first:
              {stamp}
              %new = add i64 %stamp, %site.wide
              store atomic i64 %new, ptr %cell monotonic, align 8
              br label %done",
            size = size_of::<Shortcut>(),
            origin = own("known", "i64", offset_of!(Shortcut, origin)),
            start = own("start", "i64", offset_of!(Shortcut, start)),
            count = own("count", "i64", offset_of!(Shortcut, count)),
            cells = own("cells", "ptr", offset_of!(Shortcut, cells)),
            guard = own("guard", "ptr", offset_of!(Shortcut, guard)),
            expected = own("expected", "i64", offset_of!(Shortcut, expected)),
            stamp = field("stamp", "i64", "shortcuts", offset_of!(Shortcuts, stamp)),
            class = self.class,
            again = if self.writes { "call" } else { "done" },
        )
    }

    /// Computes what [`Shortcuts::remember`] does.
    fn by_memo(self) -> String {
        format!(
            "{salt}
              %from.high = shl i64 %from, 24
              %kind = add i64 %from.high, {class}
              %place = add i64 %kind, %at
              %key = add i64 %place, %salt
              %word = lshr i64 %at, 2
              %index = and i64 %word, {mask}
              %memo = getelementptr i8, ptr %shortcuts, i64 {memo}
              %entry = getelementptr i64, ptr %memo, i64 %index
              %last = load i64, ptr %entry
              %is_known = icmp eq i64 %last, %key
              br i1 %is_known, label %done, label %call",
            salt = field("salt", "i64", "shortcuts", offset_of!(Shortcuts, salt)),
            class = u64::from(self.class) << 60,
            mask = MEMO_ENTRIES - 1,
            memo = offset_of!(Shortcuts, memo),
        )
    }
}

/// IR that loads `%name` from `offset` bytes after `%base`.
pub fn field(name: &str, ty: &str, base: &str, offset: usize) -> String {
    format!(
        "%{name}.at = getelementptr inbounds i8, ptr %{base}, i64 {offset}
         %{name} = load {ty}, ptr %{name}.at\n"
    )
}
