//! Keeps big functions that are called from many places out of line, as *helpers*.
//!
//! Layers of functions that each call the next several times grow exponentially when all are
//! inlined. A helper computes values from values, so no analysis needs to look inside it. Its
//! function's loads and stores stay behind, and are inlined as usual.

use crate::ir::{Builder, Builtin, Linkage, Module, Opcode, Type, Value, libm};
use crate::passes::link::{HELPER, is_helper};
use std::collections::HashMap;

/// A kernel with fewer instructions than this, as written and with every call inlined, has no helpers.
const MIN_KERNEL_INSTRUCTIONS: u64 = 10_000;
/// A shorter function would spend too much of its time on the call, which spills every vector register.
const MIN_HELPER_INSTRUCTIONS: u64 = 150;
/// What a helper must save, for the loss of what its callers know about its arguments.
const MIN_SAVED_INSTRUCTIONS: u64 = 4000;
/// More values than this go through memory anyway.
const MAX_VALUES: usize = 64;

const SIMPLIFY: &str = "cgscc(inline,function(sroa,early-cse,instcombine,simplifycfg)),globaldce,\
    function(loop(loop-rotate,loop-unroll-full),sroa,early-cse<memssa>,instcombine,dse,simplifycfg)";

/// It leaves the other functions for [`super::device::flatten`].
pub fn outline(module: &Module) {
    let levels = candidates(module);
    if levels.is_empty() {
        return;
    }
    let set_inlining = |function: Value, inlining| {
        function.clear_attributes();
        function.add_attributes("convergent nounwind").add_attributes(inlining);
    };
    module.definitions().into_iter().for_each(|function| set_inlining(function, "alwaysinline"));
    let named = |name: &String| module.function(name);
    let all = levels.iter().flatten().filter_map(|(name, _)| named(name));
    all.for_each(|function| set_inlining(function, "noinline"));
    // A function's real size shows once those below it are settled.
    for level in levels {
        module.run(SIMPLIFY);
        for (name, copies) in level {
            let Some(function) = named(&name) else { continue };
            if pays(function.instructions().len() as u64, copies) {
                Accesses::of(module, function).inspect(|accesses| accesses.split(module, function));
            }
            set_inlining(function, "alwaysinline");
        }
    }
}

fn pays(size: u64, copies: u64) -> bool {
    size >= MIN_HELPER_INSTRUCTIONS && size.saturating_mul(copies - 1) >= MIN_SAVED_INSTRUCTIONS
}

/// The functions that may be worth it, with how often a kernel would inline each. Those of one level
/// call none of that level or of a later one.
fn candidates(module: &Module) -> Vec<Vec<(String, u64)>> {
    let callees = |function: Value| -> Vec<Value> {
        let all = function.instructions().into_iter().filter_map(Value::callee);
        all.filter(|callee| callee.is_function() && !callee.is_declaration()).collect()
    };
    let graph: HashMap<_, _> = module.definitions().into_iter().map(|f| (f, callees(f))).collect();
    let order = callees_first(module.definitions(), &graph);

    let mut sizes = HashMap::new();
    for &function in &order {
        let inlined = graph[&function].iter().filter_map(|callee| sizes.get(callee).copied());
        let size = inlined.fold(function.instructions().len() as u64, u64::saturating_add);
        sizes.insert(function, size);
    }
    let is_large_root = |f: &&Value| !f.has_local_linkage() && sizes[*f] >= MIN_KERNEL_INSTRUCTIONS;
    let mut most_copies = HashMap::new();
    for &root in order.iter().filter(is_large_root) {
        let mut copies = HashMap::from([(root, 1u64)]);
        for function in order.iter().rev() {
            let Some(&own) = copies.get(function) else { continue };
            for &callee in &graph[function] {
                let count = copies.entry(callee).or_default();
                *count = count.saturating_add(own);
            }
            let most = most_copies.entry(*function).or_insert(own);
            *most = own.max(*most);
        }
    }

    let (mut levels, mut heights) = (Vec::<Vec<_>>::new(), HashMap::new());
    for &function in &order {
        let below = graph[&function].iter().filter_map(|callee| heights.get(callee).copied());
        let height = below.max().unwrap_or(0);
        let copies = most_copies.get(&function).filter(|&&copies| pays(sizes[&function], copies));
        if let Some(&copies) = copies {
            levels.resize_with(levels.len().max(height + 1), Vec::new);
            levels[height].push((function.name(), copies));
        }
        heights.insert(function, height + usize::from(copies.is_some()));
    }
    levels
}

/// In a cycle, which is refused later, any function may come first.
fn callees_first(functions: Vec<Value>, graph: &HashMap<Value, Vec<Value>>) -> Vec<Value> {
    let (mut order, mut seen) = (Vec::new(), std::collections::HashSet::new());
    let mut pending: Vec<_> = functions.into_iter().map(|function| (function, false)).collect();
    while let Some((function, is_done)) = pending.pop() {
        if is_done {
            order.push(function);
        } else if seen.insert(function) {
            pending.push((function, true));
            pending.extend(graph[&function].iter().map(|&callee| (callee, false)));
        }
    }
    order
}

/// All that a function does but compute: it could load everything first, and store everything last.
struct Accesses {
    loads: Vec<Value>,
    stores: Vec<Value>,
    hints: Vec<Value>,
    exit: Value,
}

impl Accesses {
    fn of(module: &Module, function: Value) -> Option<Self> {
        let (parameters, instructions) = (function.parameters(), function.instructions());
        let exits: Vec<_> = instructions.iter().filter(|end| end.is(Opcode::LLVMRet)).collect();
        let [&exit] = exits[..] else { return None };
        let parameter_of = |access: Value| {
            let base = module.split_offset(access.access()?.0).0;
            parameters.iter().position(|&parameter| parameter == base)
        };
        let is_exclusive = |at| ["noalias", "sret"].iter().any(|a| function.parameter_has(at, a));
        let mut found = Self { loads: Vec::new(), stores: Vec::new(), hints: Vec::new(), exit };
        for instruction in instructions {
            let (block, name) =
                (instruction.block(), instruction.callee_name().unwrap_or_default());
            match parameter_of(instruction) {
                Some(_) if !instruction.is_plain_access() => return None,
                Some(_) if instruction.is(Opcode::LLVMStore) && block == exit.block() => {
                    found.stores.push(instruction)
                }
                Some(from) if instruction.is(Opcode::LLVMLoad) && block == function.entry() => {
                    let is_apart = |to| to != from && (is_exclusive(to) || is_exclusive(from));
                    let mut earlier = found.stores.iter().filter_map(|&store| parameter_of(store));
                    earlier.all(is_apart).then(|| found.loads.push(instruction))?
                }
                None if matches!(
                    &*name,
                    "llvm.assume" | "llvm.experimental.noalias.scope.decl"
                ) =>
                {
                    found.hints.push(instruction)
                }
                None if only_computes(instruction) => {}
                _ => return None,
            }
        }
        let (inputs, outputs) = (found.inputs(function), found.outputs());
        let is_number = |ty: Type| ty.is_float() || ty.is_int() && ty.bits() <= 64;
        let mut pointers = parameters.iter().filter(|parameter| parameter.ty().is_pointer());
        (inputs.iter().chain(&outputs).all(|value| is_number(value.ty()))
            && [&inputs, &outputs].iter().all(|values| (1..=MAX_VALUES).contains(&values.len()))
            && pointers.all(|&pointer| found.are_all_uses_of(pointer)))
        .then_some(found)
    }

    fn are_all_uses_of(&self, pointer: Value) -> bool {
        pointer.users().into_iter().all(|user| match user.opcode() {
            Some(Opcode::LLVMGetElementPtr) => self.are_all_uses_of(user),
            _ => [&self.loads, &self.stores, &self.hints].iter().any(|all| all.contains(&user)),
        })
    }

    fn inputs(&self, function: Value) -> Vec<Value> {
        let numbers = function.parameters().into_iter().filter(|value| !value.ty().is_pointer());
        numbers.chain(self.loads.iter().copied()).collect()
    }

    /// What it stores, and then what it returns. A structure counts as its members.
    fn outputs(&self) -> Vec<Value> {
        let stored = self.stores.iter().map(|store| store.operand(0));
        stored
            .chain(self.exit.operands().into_iter().flat_map(|result| self.members(result)))
            .collect()
    }

    fn members(&self, result: Value) -> Vec<Value> {
        let count = result.ty().members().map(|all| all.len());
        let member = |at| Builder::before(self.exit).extract(result, at as u32);
        count.map_or(vec![result], |count| (0..count).map(member).collect())
    }

    /// Moves the function's code to a new helper, and has it call that between its loads and stores.
    fn split(&self, module: &Module, function: Value) {
        let types = |values: &[Value]| values.iter().map(|value| value.ty()).collect::<Vec<_>>();
        let (inputs, outputs) = (self.inputs(function), self.outputs());
        let result = Type::structure(&types(&outputs));
        let name = format!("{HELPER}{}", function.name());
        let helper = module.declare(&name, result.function(&types(&inputs)));
        helper.add_attributes("noinline memory(none) nounwind");
        let ending = Builder::before(self.exit);
        ending.ret(Some(ending.compose(result, outputs)));
        self.exit.erase();
        let blocks = function.blocks();

        let b = Builder::at_end(function.append_block());
        let address = |access: Value| {
            let (base, offset) = module.split_offset(access.access().expect("it is one").0);
            b.offset(base, Value::i64(offset as u64))
        };
        let [sources, targets] = [&self.loads, &self.stores].map(|accesses| {
            accesses.iter().map(|&access| (address(access), access.align())).collect::<Vec<_>>()
        });
        let loaded = (self.loads.iter().zip(sources))
            .map(|(load, (address, align))| b.load(load.ty(), address).aligned(align));
        let numbers = inputs[..inputs.len() - self.loads.len()].iter().copied();
        let arguments: Vec<_> = numbers.chain(loaded).collect();

        // Whatever else refers to the old values, such as debug information, follows them.
        let parameters = function.parameters();
        let users = b.block().instructions().into_iter().map(|user| (user, user.operands()));
        let users: Vec<_> = users.collect();
        inputs.iter().zip(helper.parameters()).for_each(|(old, new)| old.replace_uses(new));
        parameters.iter().for_each(|old| old.replace_uses(old.ty().poison()));
        for (user, operands) in users {
            operands
                .into_iter()
                .enumerate()
                .for_each(|(at, operand)| user.set_operand(at, operand));
        }
        [&self.loads, &self.stores, &self.hints].into_iter().flatten().for_each(|old| old.erase());
        blocks.into_iter().for_each(|block| block.move_to_end_of(helper));
        helper.relink(Linkage::LLVMInternalLinkage);

        let call = b.call(helper, &arguments);
        let mut results = (0..).map(|at| b.extract(call, at));
        for (address, align) in targets {
            b.store(results.next().expect("it never ends"), address).aligned(align);
        }
        let returned = function.content_type().result();
        b.ret(match returned.members() {
            Some(members) => Some(b.compose(returned, results.take(members.len()))),
            None => results.take(usize::from(!returned.is_void())).next(),
        });
    }
}

/// Reading a table of constants counts as computing.
fn only_computes(instruction: Value) -> bool {
    let values = || instruction.inputs().into_iter().chain([instruction]);
    let is_table = |value: Value| value.is_variable() && value.is_constant_variable();
    let is_long = |ty: Type| ty.is_int() && ty.bits() > 64;
    let converts_long_integer =
        values().any(|value| is_long(value.ty())) && values().any(|value| value.ty().is_float());
    if converts_long_integer
        || super::check::Offence::of(instruction, &Default::default()).is_some()
    {
        return false;
    }
    match (instruction.callee(), instruction.access()) {
        (Some(callee), _) => {
            let name = callee.name();
            let is_maths = name.starts_with("llvm.")
                || libm::Function::named(&name).is_some()
                || instruction.is_call_of(Builtin::Rsqrt);
            !instruction.touches_memory() && (is_maths || is_helper(callee))
        }
        (_, Some((address, ty))) => {
            instruction.is_plain_access() && is_table(address.origin()) && !ty.is_pointer()
        }
        _ => !instruction.touches_memory() && !instruction.is(Opcode::LLVMAlloca),
    }
}
