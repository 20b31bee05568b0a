//! Lowers a kernel to a function that runs one work-item, for the checker and for debuggers.
//!
//! Nothing is widened or cut: at a barrier the function calls the runtime, which switches to another
//! work-item's stack. [`falx_image::stepwise`] has the ABI.

mod checks;
mod meetings;
mod shortcuts;

use super::{ATOMICS, Cpu, vector_maths};
use crate::llvm::{Builder, Module, Opcode, Type, Value};
use crate::lower::{Lowering, WORK_ITEM, atomics, maths, position};
use crate::{Error, builtins, debug};
use falx_image::stepwise::{Description, ENTRY, Item, Shortcuts, SiteKind};
use falx_image::{Binary, KernelKind, abi};
use std::collections::HashSet;
use std::mem::offset_of;

const DESCRIPTION: &str = "falx.description";
/// The most stack that the result of one instruction is taken to need.
const SPILL_BYTES: u64 = 64;

/// The entry function, and the sites that it has been given so far.
struct Entry<'a> {
    module: &'a Module,
    function: Value,
    sites: Vec<(String, SiteKind)>,
}

pub fn lower(lowering: &Lowering, cpu: &Cpu, lanes: u32) -> Result<Binary, Error> {
    let module = &lowering.module;
    let lanes = if lowering.kernel.kind == KernelKind::NdRange { lanes } else { 1 };
    let is_checked = !debug::has_mirrors(module);
    debug::release_mirrors(module);
    position::allocate_group_arrays(module, abi::MAX_CPU_GROUP_ITEMS)?;
    atomics::expand(module, &ATOMICS)?;
    module.link_text(&wrapper(
        lowering,
        lanes,
        is_checked && lowering.kernel.kind != KernelKind::NdRange,
    ));
    let function = module.function(ENTRY).expect("it was just linked");
    position::bind(module, function);
    module.internalize(|name| name == ENTRY);
    module.run("globaldce");

    let mut entry = Entry { module, function, sites: Vec::new() };
    meetings::expand(&mut entry)?;
    let meetings = entry.sites.len();
    if is_checked {
        checks::insert(&mut entry);
    }
    maths::canonicalise(module);
    vector_maths::define(module, cpu);
    entry.describe(meetings);
    module.internalize(|name| name == ENTRY);
    builtins::describe(module);
    super::tune(module, cpu.isa);
    if is_checked {
        module.strip_debug_info();
        cpu.machine.run(module, "always-inline,default<O2>");
    } else {
        entry.prepare_for_debugger();
    }
    let code = super::emit(lowering, cpu)?;
    Ok(Binary { code, entry: ENTRY.into(), sub_group_size: lanes, ..Binary::default() })
}

fn wrapper(lowering: &Lowering, lanes: u32, runs_rows: bool) -> String {
    let field = |name: &str, ty: &str, offset: usize| shortcuts::field(name, ty, "item", offset);
    let next = match runs_rows {
        false => "ret void".into(),
        true => format!(
            "{} {} {}
             %stamp.next = add i64 %stamp, %stamp_step
             store i64 %stamp.next, ptr %stamp.at
             %more = icmp ult i64 %round.next, %end
             br i1 %more, label %next, label %done
           done:
             ret void",
            field("shortcuts.now", "ptr", offset_of!(Item, shortcuts)),
            shortcuts::field("stamp", "i64", "shortcuts.now", offset_of!(Shortcuts, stamp)),
            shortcuts::field(
                "stamp_step",
                "i64",
                "shortcuts.now",
                offset_of!(Shortcuts, stamp_step)
            ),
        ),
    };
    let round =
        if runs_rows { "phi i64 [ 0, %run ], [ %round.next, %next ]" } else { "add i64 0, 0" };
    let ids = (0..3).map(|axis| {
        field(&format!("first.{axis}"), "i64", offset_of!(Item, group_id) + 8 * axis)
            + &field(&format!("local_id.{axis}"), "i64", offset_of!(Item, local_id) + 8 * axis)
    });
    format!(
        "@{DESCRIPTION} = external constant i8
        declare void @{WORK_ITEM}(ptr)
        define void @{ENTRY}(ptr noalias readonly %closure, ptr noalias readonly %launch,
            i64 %begin, i64 %end, ptr %local_memory, ptr %item) {{
          %is_question = icmp eq i64 %begin, %end
          br i1 %is_question, label %describe, label %run
        describe:
          %description = load {words}, ptr @{DESCRIPTION}
          store {words} %description, ptr %item
          ret void
        run:
          {launch}
          {ids}
          {index}
          %sub_group_id = udiv i32 %index, {lanes}
          %sub_group_local_id = urem i32 %index, {lanes}
          br label %next
        next:
          %round = {round}
          %round.next = add i64 %round, 1
          %group_id.0 = add i64 %first.0, %round
          %group_id.1 = add i64 %first.1, 0
          %group_id.2 = add i64 %first.2, 0
          {group}
          call void @{WORK_ITEM}(ptr %closure)
          {next}
        }}",
        words = format_args!("[{} x i64]", size_of::<Description>() / 8),
        launch = position::launch_values(lowering),
        ids = ids.collect::<String>(),
        index = field("index", "i32", offset_of!(Item, index)),
        group = position::group_values(lanes),
    )
}

impl Entry<'_> {
    fn item(&self) -> Value {
        self.function.parameters()[5]
    }

    /// Notes a site, and returns its number.
    fn site(&mut self, instruction: Value, kind: SiteKind) -> Value {
        let line = debug::users_line(instruction);
        let place = line.map_or_else(String::new, |line| format!("{}:{}", line.file, line.number));
        self.sites.push((place, kind));
        Value::i32(self.sites.len() as u32 - 1)
    }

    /// Calls the callback at `offset` in the `Callbacks`.
    fn call_back(&self, b: &Builder, offset: usize, result: Type, rest: &[Value]) -> Value {
        let field =
            b.offset(self.item(), Value::i64((offset_of!(Item, callbacks) + offset) as u64));
        let arguments = [&[self.item()], rest].concat();
        // The builder only calls by name, so the callee is replaced afterwards.
        let call = b.call_named(&format!("falx.callback.{offset}"), result, &arguments);
        call.set_operand(arguments.len(), Builder::before(call).load(Type::pointer(), field));
        call
    }

    /// Defines the [`Description`].
    fn describe(&self, meetings: usize) {
        let stack_bytes = self.function.instructions().into_iter().map(|instruction| {
            let size = |ty: Type| if ty.is_void() { 0 } else { self.module.size_of(ty) };
            match instruction.is(Opcode::LLVMAlloca) {
                true => {
                    let count = instruction.operand(0).as_int().unwrap_or(1) as u64;
                    size(instruction.allocated_type()) * count + u64::from(instruction.align())
                }
                false => size(instruction.ty()).max(SPILL_BYTES),
            }
        });
        let (mut places, mut sites) = (String::new(), Vec::new());
        for (number, (place, kind)) in self.sites.iter().enumerate() {
            let text: String = place.bytes().map(|byte| format!("\\{byte:02x}")).collect();
            let length = place.len() + 1;
            places += &format!(
                "@place.{number} = private unnamed_addr constant [{length} x i8] c\"{text}\\00\"\n"
            );
            sites.push(format!("{{ptr, i32}} {{ptr @place.{number}, i32 {}}}", *kind as u32));
        }
        self.module.link_text(&format!(
            "{places}
            @sites = private constant [{count} x {{ptr, i32}}] [{sites}]
            @{DESCRIPTION} = constant {{i64, ptr, i32, i32}}
                {{i64 {stack_bytes}, ptr @sites, i32 {count}, i32 {meetings}}}",
            count = sites.len(),
            sites = sites.join(", "),
            stack_bytes = stack_bytes.sum::<u64>(),
        ));
    }

    /// Makes the entry the outermost function of the debug information, and keeps the code
    /// generator from moving anything.
    fn prepare_for_debugger(&self) {
        self.module.run("always-inline,globaldce");
        let instructions = self.function.instructions().into_iter();
        let outermost: HashSet<_> = instructions.filter_map(Value::outermost_subprogram).collect();
        match Vec::from_iter(outermost)[..] {
            [only] => self.function.set_subprogram(only),
            // Only the functions that it imports have debug information.
            _ => self.module.strip_debug_info(),
        }
        self.function.hoist_local_types();
        self.function.add_attributes("optnone noinline");
        self.function.set_string_attribute("frame-pointer", "all");
    }
}
