//! Reads the kernel attributes that `falx++` has turned into annotations.

use super::{device::DeviceCode, names, needs};
use crate::Error;
use crate::ir::{Module, Value, builtins::entry_name};
use falx_image::{ASPECT_NAMES, Attribute, Need, aspect_names};
use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};
use std::mem::discriminant;

/// What one function is declared with.
#[derive(Default)]
struct Declared {
    attributes: Vec<Attribute>,
    /// The mask of `device_has`.
    aspects: Option<u64>,
    /// `file:line`.
    place: String,
}

/// The attributes of a translation unit's functions, by symbol.
pub struct Declarations(BTreeMap<String, Declared>);

/// Each annotation, as its function, its label without `falx.`, and the whole record.
fn annotations(module: &Module) -> impl Iterator<Item = (Value, Option<String>, Value)> {
    let list = module.variable("llvm.global.annotations").and_then(Value::initializer);
    list.into_iter().flat_map(Value::operands).map(|note| {
        let label = note.operand(1).as_c_string();
        let label = label.and_then(|label| Some(label.strip_prefix("falx.")?.to_owned()));
        (note.operand(0), label, note)
    })
}

/// Lets the host drop the kernels that only falx's own annotations refer to.
pub fn forget(module: &Module) {
    if annotations(module).all(|(_, label, _)| label.is_some()) {
        module.variable("llvm.global.annotations").into_iter().for_each(Value::delete_variable);
    }
}

/// The arguments after the leading 1, without their signs, if all are integers.
fn numbers(note: Value) -> Option<Vec<u64>> {
    let list = Some(note.operand(4)).filter(|list| list.is_variable())?.initializer()?;
    let unsigned =
        |value: Value| Some(value.as_int()? as u64 & u64::MAX >> (64 - value.ty().bits()));
    list.operands().into_iter().skip(1).map(unsigned).collect()
}

impl Declared {
    /// The error says what the attribute takes.
    fn add(&mut self, label: &str, numbers: Option<Vec<u64>>) -> Result<(), &'static str> {
        let sizes = |most: usize| {
            numbers.clone().filter(|sizes| (1..=most).contains(&sizes.len()) && !sizes.contains(&0))
        };
        let group_size = || sizes(3).ok_or("takes one to three positive integers");
        let attribute = match label.split_once(':').unwrap_or((label, "")) {
            ("reqd_work_group_size", _) => Attribute::GroupSize(group_size()?),
            ("work_group_size_hint", _) => Attribute::GroupSizeHint(group_size()?),
            ("reqd_sub_group_size", _) => {
                let size = sizes(1).and_then(|sizes| sizes[0].try_into().ok());
                Attribute::SubGroupSize(size.ok_or("takes one positive 32-bit integer")?)
            }
            ("vec_type_hint", name) => Attribute::VectorTypeHint(name.to_owned()),
            ("hidden_groups", _) => Attribute::HiddenGroups,
            ("device_has", _) => {
                let is_aspect = |&number: &u64| number < ASPECT_NAMES.len() as u64;
                let aspects = numbers.filter(|numbers| numbers.iter().all(is_aspect));
                let aspects = aspects.ok_or("takes only values of sycl::aspect")?;
                let mask = aspects.iter().fold(0, |mask, aspect| mask | 1 << aspect);
                return (*self.aspects.get_or_insert(mask) == mask).then_some(()).ok_or(REPEATED);
            }
            _ => return Ok(()),
        };
        match self.attributes.iter().find(|other| discriminant(*other) == discriminant(&attribute))
        {
            Some(other) if *other != attribute => return Err(REPEATED),
            Some(_) => {}
            None => self.attributes.push(attribute),
        }
        Ok(())
    }
}

const REPEATED: &str = "must have the same arguments each time that it is given";

impl Declarations {
    pub fn find(module: &Module) -> Result<Self, Error> {
        let mut functions = BTreeMap::<_, Declared>::new();
        for (function, label, note) in annotations(module) {
            let Some(label) = label.filter(|label| label != "external") else { continue };
            let file = note.operand(2).as_c_string().unwrap_or_default();
            let place = format!("{file}:{}", note.operand(3).as_int().unwrap_or_default());
            let declared = functions.entry(function.name()).or_default();
            (declared.add(&label, numbers(note)))
                .map_err(|rule| Error::Unsupported(format!("{place}: `{label}` {rule}")))?;
            declared.place = place;
        }
        Ok(Self(functions))
    }

    /// Adds them to `code`, which is `as_written` after inlining.
    pub fn apply(&self, as_written: &Module, code: &mut DeviceCode) {
        let root = |name: &str| as_written.function(name).expect("roots have external linkage");
        for (index, kernel) in code.kernels.iter_mut().enumerate() {
            let entry = root(&entry_name(index));
            kernel.attributes = self.of_kernel(entry);
            kernel.needs.items.extend(self.aspects(entry));
        }
        for export in &mut code.exports {
            export.needs.items.extend(self.aspects(root(&export.symbol)));
        }
        code.warnings = self.warnings(as_written);
    }

    /// The declarations of what `root` calls, the nearest first.
    fn reached(&self, root: Value, enter: impl Fn(Value) -> bool) -> Vec<&Declared> {
        let functions = if self.0.is_empty() { Vec::new() } else { callees(root, enter) };
        functions.iter().filter_map(|function| self.0.get(&function.name())).collect()
    }

    /// The attributes of the kernel function, which the SYCL headers call from `entry`.
    fn of_kernel(&self, entry: Value) -> Vec<Attribute> {
        let own = self.reached(entry, |function| names::is_sycl(&function.name()));
        // Code that is written for one sub-group size is wrong with another, however it is reached.
        let all = self.reached(entry, |_| true);
        let sub_groups = (all.iter().flat_map(|declared| &declared.attributes))
            .filter(|attribute| matches!(attribute, Attribute::SubGroupSize(_)));
        let mut kinds = HashSet::new();
        (own.iter().flat_map(|declared| &declared.attributes).chain(sub_groups))
            .filter(|attribute| kinds.insert(discriminant(*attribute)))
            .cloned()
            .collect()
    }

    /// What `device_has` asks for on `root` and on all that it calls.
    fn aspects(&self, root: Value) -> Option<Need> {
        let masks = self.reached(root, |_| true).into_iter().filter_map(|found| found.aspects);
        masks.reduce(|all, mask| all | mask).map(Need::Aspects)
    }

    /// A warning for each function of `module` that uses a feature which its `device_has` omits.
    fn warnings(&self, module: &Module) -> Vec<String> {
        let warning = |(symbol, declared): (&String, &Declared)| {
            let listed = declared.aspects?;
            let used = |function| needs::of(function, &BTreeSet::new()).used_aspects();
            let functions = callees(module.function(symbol)?, |_| true).into_iter();
            let omitted = functions.fold(0, |all, function| all | used(function)) & !listed;
            let aspect = aspect_names(omitted).next()?;
            Some(format!(
                "{}: warning: this function uses aspect::{aspect}, which its `device_has` does not \
                 list",
                declared.place
            ))
        };
        self.0.iter().filter_map(warning).collect::<BTreeSet<_>>().into_iter().collect()
    }
}

/// `root` and the functions that it reaches through those that `enter` accepts, the nearest first.
pub fn callees(root: Value, enter: impl Fn(Value) -> bool) -> Vec<Value> {
    let (mut found, mut seen) = (Vec::new(), HashSet::from([root]));
    let mut pending = VecDeque::from([root]);
    while let Some(function) = pending.pop_front() {
        found.push(function);
        if function == root || enter(function) {
            let called = function.instructions().into_iter().filter_map(Value::callee);
            pending.extend(called.filter(|&callee| callee.is_function() && seen.insert(callee)));
        }
    }
    found
}
