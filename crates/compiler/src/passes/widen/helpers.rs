//! Widens the helpers that the outliner has kept out of line, once for all their calls.
//!
//! A helper returns a structure, which has no vector form. So each member is first given a function
//! of its own, a *part*. All parts call the whole helper, and LLVM merges those calls again.

use super::{Context, Plan, Simd};
use crate::ir::{Builder, Builtin, Linkage, Module, Type, Value, flow};
use crate::passes::link::is_helper;
use crate::passes::step::{PARAMETERS, Parameters};

/// Starts the name of a part, which goes on with its member's number, a dot and its helper's name.
const PART: &str = "falx.part.";
/// Starts the name of a part's vector form, which takes a mask last. The number of lanes follows.
const WIDE_PART: &str = "falx.wide_part.";

pub fn split_helper_calls(module: &Module) {
    for helper in module.definitions().into_iter().filter(|&function| is_helper(function)) {
        for call in helper.calls() {
            let b = Builder::before(call);
            let part = |(at, ty)| {
                let part =
                    b.call_named(&format!("{PART}{at}.{}", helper.name()), ty, &call.arguments());
                part.callee()
                    .expect("it is a call")
                    .add_attributes("memory(none) nounwind willreturn");
                part
            };
            let parts: Vec<_> = members(call.ty()).into_iter().enumerate().map(part).collect();
            call.replace(b.compose(call.ty(), parts));
        }
        // Nothing calls it until its parts are defined.
        helper.relink(Linkage::LLVMExternalLinkage);
    }
}

/// The name of the vector form of `function`, if that is a part.
pub(super) fn wide_part(function: &str, lanes: u32) -> Option<String> {
    Some(format!("{WIDE_PART}{lanes}.{}", function.strip_prefix(PART)?))
}

pub(super) fn is_wide_part(function: &str) -> bool {
    function.starts_with(WIDE_PART)
}

/// Gives every part a body. `prepare` brings a function into the form that [`Plan::new`] needs.
pub fn define_helpers(context: &Context, simd: &dyn Simd, prepare: impl Fn(Value)) {
    let module = &context.module;
    // Widening one helper may declare the vector forms of other parts.
    while let Some(part) = module.declarations().into_iter().find(|f| is_wide_part(&f.name())) {
        let name = part.name();
        let (lanes, rest) = number_and_rest(&name[WIDE_PART.len()..]);
        let (member, helper) = number_and_rest(rest);
        let helper = module.function(helper).expect("it has external linkage");
        let known = module.function(&wide_name(helper, lanes));
        forward(
            part,
            known.unwrap_or_else(|| widen(context, helper, lanes, simd, &prepare)),
            member,
        );
    }
    for part in module.declarations() {
        if let Some((member, helper)) = part.name().strip_prefix(PART).map(number_and_rest) {
            forward(part, module.function(helper).expect("it has external linkage"), member);
        }
    }
}

fn number_and_rest(text: &str) -> (u32, &str) {
    let (number, rest) = text.split_once('.').expect("a dot follows the number");
    (number.parse().expect("it is a number"), rest)
}

fn members(structure: Type) -> Vec<Type> {
    structure.members().expect("a helper returns a structure")
}

fn wide_name(helper: Value, lanes: u32) -> String {
    format!("falx.wide.{lanes}.{}", helper.name())
}

fn forward(part: Value, helper: Value, member: u32) {
    let b = Builder::at_end(part.add_attributes("alwaysinline").append_block());
    b.ret(Some(b.extract(b.call(helper, &part.parameters()), member)));
}

/// The values go through memory, to a step that reads and writes each lane's. Inlining removes that.
fn widen(
    context: &Context,
    helper: Value,
    lanes: u32,
    simd: &dyn Simd,
    prepare: impl Fn(Value),
) -> Value {
    let (module, name) = (&context.module, wide_name(helper, lanes));
    let mut inputs: Vec<_> = helper.parameters().into_iter().map(Value::ty).collect();
    inputs.push(Type::int(1));
    let outputs = members(helper.content_type().result());
    let row_bytes = 8 * u64::from(lanes);
    let row = |b: &Builder, rows, at: usize| b.offset(rows, Value::i64(at as u64 * row_bytes));
    let stored =
        |ty: Type| if ty.is_int() { Type::int(ty.bits().next_power_of_two().max(8)) } else { ty };
    let convert = |b: &Builder, value: Value, ty: Type| {
        if ty.scalar().is_int() { b.resize(value, ty) } else { value }
    };
    let run_lane = |b: &Builder, rows: Value, lane: Value| {
        let slot = |at, ty| b.index(stored(ty), row(b, rows, at), &[lane]);
        let read = |(at, &ty)| convert(b, b.load(stored(ty), slot(at, ty)), ty);
        let mut arguments: Vec<_> = inputs.iter().enumerate().map(read).collect();
        let is_active = arguments.pop().expect("the mask is last");
        let nothing = || Some(helper.content_type().result().zero());
        let results = b.choose(is_active, || Some(b.call(helper, &arguments)), nothing);
        for (at, &ty) in outputs.iter().enumerate() {
            let result = b.extract(results.expect("both ways give one"), at as u32);
            b.store(convert(b, result, stored(ty)), slot(inputs.len() + at, ty));
        }
    };

    module.link_text(&format!("define void @{name:?}({PARAMETERS}) {{ ret void }}"));
    let scalar = module.function(&name).expect("it was just linked");
    scalar.set_name("");
    flow::before(scalar.entry().terminator(), |b| {
        run_lane(b, Parameters::of(scalar).private, b.builtin(Builtin::Lane, Type::int(64), &[]))
    });
    inline_calls(module, helper);
    prepare(scalar);
    let step =
        Plan::new(context, scalar, lanes, simd).map(|plan| plan.widen(&format!("{name}.step")));
    scalar.delete_function();

    let vectors = |types: &[Type]| types.iter().map(|ty| ty.vector(lanes)).collect::<Vec<_>>();
    let result = Type::structure(&vectors(&outputs));
    let wide = module.declare(&name, result.function(&vectors(&inputs)));
    let b = Builder::at_end(wide.append_block());
    let bytes = (inputs.len() + outputs.len()) as u64 * row_bytes;
    let rows = b.variable(Type::int(8).array(bytes)).aligned(row_bytes as u32);
    for (at, value) in wide.parameters().into_iter().enumerate() {
        b.store(convert(&b, value, stored(inputs[at]).vector(lanes)), row(&b, rows, at));
    }
    if let Some(step) = step {
        let private = Parameters::of(step.add_attributes("alwaysinline")).private;
        let argument = |like: Value| if like == private { rows } else { like.ty().zero() };
        b.call(step, &step.parameters().into_iter().map(argument).collect::<Vec<_>>());
    } else {
        flow::count_to(&b, Value::i64(lanes.into()), |lane| run_lane(&b, rows, lane));
    }
    let read = |(at, &ty): (usize, &Type)| {
        let value = b.load(stored(ty).vector(lanes), row(&b, rows, inputs.len() + at));
        convert(&b, value, ty.vector(lanes))
    };
    let results: Vec<_> = outputs.iter().enumerate().map(read).collect();
    b.ret(Some(b.compose(result, results)));
    wide.add_attributes("noinline memory(none) nounwind willreturn")
}

/// Inlines the calls of `helper` that there are now, and no later ones.
fn inline_calls(module: &Module, helper: Value) {
    helper.clear_attributes();
    helper.add_attributes("alwaysinline");
    module.run("always-inline");
    helper.clear_attributes();
    helper.add_attributes("noinline memory(none) nounwind willreturn");
}
