//! The built-ins: those of `include/sycl/detail/builtins.hpp`, and those that passes leave for
//! later ones.

use super::{Builder, Module, Opcode, Type, Value};

/// How the symbols of all built-ins that images can hold start.
pub const PREFIX: &str = "__falx_";
/// The attribute of an entry function whose failures are Rust's panics.
pub const PANICS: &str = "falx-panics";

// What a built-in may do, as LLVM's attributes.
pub const PURE: &str = "memory(none) nounwind willreturn speculatable";
const SYNCHRONISES: &str = "convergent nounwind";
const LEAVES: &str = "noreturn nounwind cold nomerge";

macro_rules! builtins {
    ($($(#[$doc:meta])* $name:ident = $symbol:literal, $attributes:expr;)*) => {
        /// A function that the compiler gives a meaning to. The header has the signatures of its own.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Builtin {
            $($(#[$doc])* $name,)*
        }

        impl Builtin {
            /// One that is overloaded on a [`Number`] ends in `_`, before the type's suffix.
            pub const fn symbol(self) -> &'static str {
                match self {
                    $(Self::$name => $symbol,)*
                }
            }

            fn attributes(self) -> &'static str {
                match self {
                    $(Self::$name => $attributes,)*
                }
            }

            fn exactly(symbol: &str) -> Option<Self> {
                match symbol {
                    $($symbol => Some(Self::$name),)*
                    _ => None,
                }
            }
        }
    };
}

builtins! {
    GlobalId = "__falx_global_id", PURE;
    GlobalSize = "__falx_global_size", PURE;
    LocalId = "__falx_local_id", PURE;
    LocalSize = "__falx_local_size", PURE;
    GroupId = "__falx_group_id", PURE;
    GroupCount = "__falx_group_count", PURE;
    SubGroupId = "__falx_sub_group_id", PURE;
    SubGroupCount = "__falx_sub_group_count", PURE;
    SubGroupLocalId = "__falx_sub_group_local_id", PURE;
    SubGroupSize = "__falx_sub_group_size", PURE;
    SubGroupMaxSize = "__falx_sub_group_max_size", PURE;

    LocalMemory = "__falx_local_memory", PURE;
    Scratch = "__falx_scratch", PURE;
    GroupArray = "__falx_group_array", SYNCHRONISES;
    GroupLocal = "__falx_group_local", SYNCHRONISES;

    Architecture = "__falx_architecture", PURE;
    Unrolls = "__falx_unrolls", PURE;
    Steady = "__falx_steady", PURE;
    Constant = "__falx_constant", SYNCHRONISES;
    AddressSpaces = "__falx_address_spaces", SYNCHRONISES;
    Note = "__falx_note", "memory(inaccessiblemem:write) nounwind willreturn";
    Recall = "__falx_recall", "memory(inaccessiblemem:read) nounwind willreturn";

    PhaseBegin = "__falx_phase_begin", SYNCHRONISES;
    PhaseFirst = "__falx_phase_first", SYNCHRONISES;
    PhaseStep = "__falx_phase_step", SYNCHRONISES;
    PhaseEnd = "__falx_phase_end", SYNCHRONISES;

    Deal = "__falx_deal", SYNCHRONISES;
    Combine = "__falx_combine", SYNCHRONISES;
    ReduceSlots = "__falx_reduce_slots", SYNCHRONISES;
    IsLastGroup = "__falx_is_last_group", SYNCHRONISES;
    FoldResults = "__falx_fold_results", SYNCHRONISES;

    Barrier = "__falx_barrier", SYNCHRONISES;
    Reduce = "__falx_reduce_", SYNCHRONISES;
    Scan = "__falx_scan_", SYNCHRONISES;
    Broadcast = "__falx_broadcast_", SYNCHRONISES;
    Shuffle = "__falx_shuffle_", SYNCHRONISES;

    Ballot = "__falx_ballot", SYNCHRONISES;
    ActiveLanes = "__falx_active_lanes", SYNCHRONISES;
    MaskedBarrier = "__falx_masked_barrier", SYNCHRONISES;
    MaskedShuffle = "__falx_masked_shuffle_", SYNCHRONISES;

    Atomic = "__falx_atomic_", SYNCHRONISES;
    CompareExchange = "__falx_compare_exchange_", SYNCHRONISES;
    Fence = "__falx_fence", SYNCHRONISES;

    MatrixFits = "__falx_matrix_fits", PURE;
    MatrixLength = "__falx_matrix_length", PURE;
    MatrixHolds = "__falx_matrix_holds", PURE;
    MatrixPlace = "__falx_matrix_place", PURE;
    MatrixElement = "__falx_matrix_element", SYNCHRONISES;
    MatrixFetch = "__falx_matrix_fetch", SYNCHRONISES;
    MatrixLoad = "__falx_matrix_load", SYNCHRONISES;
    MatrixStore = "__falx_matrix_store", SYNCHRONISES;
    MatrixMultiply = "__falx_matrix_multiply", SYNCHRONISES;

    Rsqrt = "__falx_rsqrt_", PURE;
    Clock = "__falx_clock", SYNCHRONISES;
    Fail = "__falx_fail", LEAVES;

    // The outliner introduces these.

    /// `i32 (ptr format, ptr packed_arguments)`.
    Vprintf = "__falx_vprintf", SYNCHRONISES;
    /// `ptr (ptr identity)`: the address of a `device_global`.
    Variable = "__falx_variable", PURE;
    /// `ptr (i64 size, i64 align, i64 number)`: a `work_group_static`. It never reaches an image.
    GroupStatic = "__falx_group_static", PURE;
    /// `void (ptr)`: keeps the optimiser away from a variable's mirror. With a constant, it marks a
    /// line that a debugger must be able to stop at.
    Keep = "__falx_keep", SYNCHRONISES;

    // Lowering introduces these.

    /// `void (i32 site)`: a numbered failure.
    Fault = "falx.fault", LEAVES;
    /// `ptr ()`: the launch's fault record. It stays on the path of the failure, where passes look
    /// for it.
    FaultRecord = "__falx_fault", SYNCHRONISES;
    /// `ptr ()`: a little memory that the work-group shares for its collectives.
    GroupSlots = "__falx_group_slots", PURE;
    /// `i64 ()`: how many elements each `GroupArray` is going to have.
    GroupArrayLength = "__falx_group_array_length", PURE;
    /// `i64 ()`: the size of the processor's last caches. The loader defines it.
    CacheBytes = "__falx_cache_bytes", PURE;
    /// `i32 ()`: the instructions that the processor has beyond its level. The loader defines it.
    CpuFeatures = "__falx_cpu_features", PURE;
    /// `i64 ()`: the number of the SIMD lane, from which all differences between lanes stem.
    Lane = "falx.lane", PURE;
    /// `void (i1 failed, i32 site, i64 lane)`: records a fault and ends the work-group, if `failed`.
    Check = "falx.check", "convergent";
    /// `void ()`: stands for a barrier that needs no cut, for as long as passes see the code as one
    /// work-item's. They would otherwise thread branches through the place where the lanes must join.
    Lockstep = "falx.lockstep", SYNCHRONISES;
    /// `void (i32 site)`: marks where a checked work-item waits.
    Wait = "falx.wait", SYNCHRONISES;
}

impl Builtin {
    /// The ids and sizes that take an axis.
    pub const BY_AXIS: [Self; 6] = [
        Self::GlobalId,
        Self::GlobalSize,
        Self::LocalId,
        Self::LocalSize,
        Self::GroupId,
        Self::GroupCount,
    ];
    pub const OF_SUB_GROUP: [Self; 5] = [
        Self::SubGroupId,
        Self::SubGroupCount,
        Self::SubGroupLocalId,
        Self::SubGroupSize,
        Self::SubGroupMaxSize,
    ];
    /// The collectives that exchange values.
    pub const EXCHANGES: [Self; 4] = [Self::Reduce, Self::Scan, Self::Broadcast, Self::Shuffle];

    /// Those for some of the work-items of a sub-group.
    pub const NON_UNIFORM: [Self; 4] =
        [Self::Ballot, Self::ActiveLanes, Self::MaskedBarrier, Self::MaskedShuffle];

    pub const OF_MATRICES: [Self; 9] = [
        Self::MatrixFits,
        Self::MatrixLength,
        Self::MatrixHolds,
        Self::MatrixPlace,
        Self::MatrixElement,
        Self::MatrixFetch,
        Self::MatrixLoad,
        Self::MatrixStore,
        Self::MatrixMultiply,
    ];

    pub fn named(symbol: &str) -> Option<Self> {
        let overloaded = || {
            Self::exactly(symbol.get(..symbol.len().checked_sub(3)?)?)
                .filter(|own| own.is_overloaded())
        };
        Self::exactly(symbol).or_else(overloaded)
    }

    fn is_overloaded(self) -> bool {
        self.symbol().ends_with('_')
    }

    /// Whether it tells a work-item where it is, or where some memory is. Its value never changes,
    /// and the target's wrapper computes it.
    pub fn is_position(self) -> bool {
        Self::BY_AXIS.contains(&self)
            || Self::OF_SUB_GROUP.contains(&self)
            || matches!(
                self,
                Self::LocalMemory | Self::Scratch | Self::FaultRecord | Self::GroupSlots
            )
    }

    /// Whether it is an id, and so zero along an axis that the kernel does not use.
    pub fn is_id(self) -> bool {
        matches!(self, Self::GlobalId | Self::LocalId | Self::GroupId)
    }

    fn symbol_for(self, Number { ty, signed }: Number) -> String {
        match signed {
            true => format!("{}{}", self.symbol(), ty.mangled()),
            false => format!("{}u{}", self.symbol(), ty.bits()),
        }
    }
}

impl Value {
    /// The built-in that this calls.
    pub fn builtin(self) -> Option<Builtin> {
        Builtin::named(&self.callee_name()?)
    }

    pub fn is_call_of(self, builtin: Builtin) -> bool {
        self.builtin() == Some(builtin)
    }

    /// The type that this call of an overloaded built-in is for.
    pub fn number(self) -> Number {
        let is_unsigned = |name: String| name.ends_with("_u32") || name.ends_with("_u64");
        Number { ty: self.ty(), signed: !self.callee_name().is_some_and(is_unsigned) }
    }
}

impl Module {
    /// The calls of a built-in, for every type if it is overloaded.
    pub fn calls_of(&self, builtin: Builtin) -> Vec<Value> {
        if !builtin.is_overloaded() {
            return self.calls(builtin.symbol());
        }
        Number::all()
            .into_iter()
            .flat_map(|number| self.calls(&builtin.symbol_for(number)))
            .collect()
    }

    pub fn uses(&self, builtin: Builtin) -> bool {
        !self.calls_of(builtin).is_empty()
    }

    /// Replaces each call of a built-in by a constant, and tells whether there was any.
    pub fn answer(&self, builtin: Builtin, constant: Value) -> bool {
        let calls = self.calls_of(builtin);
        calls.iter().for_each(|call| call.replace(constant));
        !calls.is_empty()
    }
}

impl Builder {
    pub fn builtin(&self, builtin: Builtin, result: Type, arguments: &[Value]) -> Value {
        self.call_described(builtin.symbol(), builtin, result, arguments)
    }

    /// Calls a built-in that is overloaded on, and returns, `number`.
    pub fn builtin_for(&self, builtin: Builtin, number: Number, arguments: &[Value]) -> Value {
        self.call_described(&builtin.symbol_for(number), builtin, number.ty, arguments)
    }

    /// Calls a position built-in that takes no axis.
    pub fn position(&self, builtin: Builtin) -> Value {
        let is_number = Builtin::OF_SUB_GROUP.contains(&builtin);
        self.builtin(builtin, if is_number { Type::int(32) } else { Type::pointer() }, &[])
    }

    fn call_described(
        &self,
        symbol: &str,
        builtin: Builtin,
        result: Type,
        arguments: &[Value],
    ) -> Value {
        let call = self.call_named(symbol, result, arguments);
        call.callee().expect("it is a call").add_attributes(builtin.attributes());
        call
    }
}

/// The name in an image's bitcode of the kernel with this index.
pub fn entry_name(index: usize) -> String {
    format!("falx.entry.{index}")
}

/// Tells LLVM what each built-in that a front end has declared may do.
pub fn describe(module: &Module) {
    for function in module.declarations() {
        let name = function.name();
        if name.starts_with(PREFIX) {
            function.clear_attributes();
            function
                .add_attributes(Builtin::named(&name).map_or(SYNCHRONISES, Builtin::attributes));
        }
    }
}

/// A type that built-ins are overloaded on.
#[derive(Clone, Copy)]
pub struct Number {
    pub ty: Type,
    pub signed: bool,
}

impl Number {
    fn all() -> [Self; 6] {
        let [i32, i64] = [32, 64].map(Type::int);
        let (f32, f64) = (Type::float(), Type::double());
        [(i32, true), (i32, false), (i64, true), (i64, false), (f32, true), (f64, true)]
            .map(|(ty, signed)| Self { ty, signed })
    }
}

/// `builtin::combine_op`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operation {
    Add,
    Multiply,
    Min,
    Max,
    And,
    Or,
    Xor,
}

/// An associative operation on one type.
#[derive(Clone, Copy)]
pub struct Combiner {
    pub operation: Operation,
    pub number: Number,
}

impl Combiner {
    /// That of a reduction or a scan, if its `combine_op` is a constant that suits the type.
    pub fn of(call: Value) -> Option<Self> {
        use Operation::*;
        let (operation, number) = (call.operand(1), call.number());
        let known = [Add, Multiply, Min, Max, And, Or, Xor];
        let known = if number.ty.is_float() { &known[..4] } else { &known };
        Some(Self { operation: *known.get(operation.as_int()? as usize)?, number })
    }

    /// Tells it apart from others in the name of a function.
    pub fn name(self) -> String {
        format!("{:?}.{}.{}", self.operation, self.number.ty.mangled(), self.number.signed)
    }

    pub fn identity(self) -> Value {
        use Operation::*;
        let Number { ty, signed } = self.number;
        if ty.is_float() {
            return ty.real(match self.operation {
                Multiply => 1.0,
                Min => f64::INFINITY,
                Max => f64::NEG_INFINITY,
                _ => 0.0,
            });
        }
        let lowest = if signed { i64::MIN >> (64 - ty.bits()) } else { 0 };
        ty.constant(match self.operation {
            Add | Or | Xor => 0,
            Multiply => 1,
            And => -1,
            Min => !lowest,
            Max => lowest,
        })
    }

    /// Works on vectors too.
    pub fn combine(self, b: &Builder, x: Value, y: Value) -> Value {
        use Operation::*;
        match (self.operation, self.number.ty.is_float(), self.number.signed) {
            (Add, true, _) => b.binary(Opcode::LLVMFAdd, x, y),
            (Multiply, true, _) => b.binary(Opcode::LLVMFMul, x, y),
            (Min, true, _) => b.intrinsic("minnum", &[x, y]),
            (Max, true, _) => b.intrinsic("maxnum", &[x, y]),
            (Min, _, signed) => b.intrinsic(if signed { "smin" } else { "umin" }, &[x, y]),
            (Max, _, signed) => b.intrinsic(if signed { "smax" } else { "umax" }, &[x, y]),
            (Add, ..) => b.add(x, y),
            (Multiply, ..) => b.mul(x, y),
            (And, ..) => b.and(x, y),
            (Or, ..) => b.or(x, y),
            (Xor, ..) => b.xor(x, y),
        }
    }
}
