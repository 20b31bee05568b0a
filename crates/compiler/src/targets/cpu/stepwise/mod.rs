//! Lowers a kernel to a function that runs one work-item, for the checker and for debuggers.
//!
//! Nothing is widened. At a barrier, a kernel for a debugger calls the runtime, which switches to
//! another work-item's stack, and a checked one goes on to the next work-item by itself.
//! [`falx_image::stepwise`] has the ABI.

mod checks;
mod frames;
mod shortcuts;
mod waits;
mod wrapper;

use super::{Cpu, demote_atomics, emit, tune};
use crate::Error;
use crate::ir::{Builder, Module, Opcode, Type, Value};
use crate::passes::{Context, debug, maths, position, wide_integers};
use falx_image::stepwise::{ENTRY, Item, SiteKind};
use falx_image::{Binary, KernelKind};
use std::collections::{HashMap, HashSet};
use std::mem::offset_of;

const DESCRIPTION: &str = "falx.description";
/// The most stack that the result of one instruction is taken to need.
const SPILL_BYTES: u64 = 64;

/// The entry function, and the sites that it has been given so far.
struct Entry<'a> {
    module: &'a Module,
    function: Value,

    /// The wrapper's values, by name.
    named: HashMap<String, Value>,
    sites: Vec<(String, SiteKind)>,
    waits: usize,
    orders: bool,
    frame_bytes: u64,
}

pub fn lower(context: &Context, cpu: &Cpu, lanes: u32) -> Result<Binary, Error> {
    let module = &context.module;
    let lanes = if context.kernel.kind == KernelKind::NdRange { lanes } else { 1 };
    let is_checked = !debug::has_mirrors(module);
    context.pass("hand-over-mirrors", |_| debug::hand_over(module));
    context.pass("active-lanes", |_| waits::drop_active_lanes(module));
    let mut named = HashMap::new();
    let function = context.wrap("wrap", |context| {
        module.link_text(&wrapper::text(context, lanes, is_checked));
        let function = module.function(ENTRY).expect("it was just linked");
        named.extend(function.instructions().into_iter().map(|value| (value.name(), value)));
        position::bind(module, function);
        module.internalize(|name| name == ENTRY);
        module.run("globaldce");
        function
    });

    let sites = Vec::new();
    let mut entry =
        Entry { module, function, named, sites, waits: 0, orders: false, frame_bytes: 0 };
    context.try_pass("waits", |_| waits::expand(&mut entry))?;
    entry.waits = entry.sites.len();
    context.pass("maths", maths::canonicalise);
    context.pass("wide-integers", |_| wide_integers::expand_conversions(module, function));
    if is_checked {
        context.pass("checks", |_| checks::insert(&mut entry));
        context.pass("demote-atomics", |_| {
            demote_atomics::lower_with(function, function.parameters()[4])
        });
        entry.frame_bytes = context.pass("split-at-barriers", |_| frames::cut(&entry));
    }
    context.pass("vector-maths", |_| maths::define(module, cpu));
    context.pass("describe", |_| {
        entry.describe();
        module.internalize(|name| name == ENTRY);
        tune(module, cpu.isa);
    });
    if is_checked {
        context.pass("strip-lines", |_| module.strip_debug_info());
        context.llvm("optimise", "always-inline,default<O2>");
    } else {
        context.pass("prepare-for-debugger", |_| entry.prepare_for_debugger());
    }
    let code = emit(context, cpu.isa)?;
    Ok(Binary { code, entry: ENTRY.into(), sub_group_size: lanes, ..Binary::default() })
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

    /// Defines the [`falx_image::stepwise::Description`].
    fn describe(&self) {
        let stack_bytes = self.function.instructions().into_iter().map(|instruction| {
            let size = |ty: Type| if ty.is_void() { 0 } else { self.module.size_of(ty) };
            match instruction.is(Opcode::LLVMAlloca) {
                true => self.module.variable_bytes(instruction) + u64::from(instruction.align()),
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
            @{DESCRIPTION} = constant {{i64, ptr, i32, i32, i64, i8}} {{i64 {stack_bytes},
                ptr @sites, i32 {count}, i32 {waits}, i64 {frame_bytes}, i8 {orders}}}",
            waits = self.waits,
            frame_bytes = self.frame_bytes,
            orders = u8::from(self.orders),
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
