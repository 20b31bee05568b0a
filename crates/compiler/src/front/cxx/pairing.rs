//! Finds each kernel of the host's parse in the device's.
//!
//! Symbols cannot do that, because they number lambdas, and one that only the host sees shifts the
//! numbers of those after it. Debug information says where a type is written, what it is
//! instantiated with, and what it captures.

use super::markers::MarkedKernel;
use crate::ir::{Declaration, Declared, Module};
use crate::{Error, Frame, Rejection};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

/// A kernel as one of the parses has it.
struct Side<'a> {
    index: usize,
    marked: &'a MarkedKernel,
    closure: Declaration,
    /// The identities of its name and of its closure.
    key: (u64, u64),
}

/// For each of the host's kernels, the index of the device's. The device may have more.
///
/// Columns tell the lambdas of one line apart, unless macros have been expanded there already.
pub fn pair(
    (host, launched): (&Module, &[MarkedKernel]),
    (device, compiled): (&Module, &[MarkedKernel]),
    has_columns: bool,
) -> Result<Vec<usize>, Error> {
    let mut identities = Identities { known: HashMap::new(), has_columns };
    let mut hosts = sides(host, launched, &mut identities)?;
    let mut devices = sides(device, compiled, &mut identities)?;
    let mut pairs = take_pairs(&mut hosts, &mut devices, |side| side.key, usize::MAX);
    // A kernel with a name may be written once for each side.
    pairs.extend(take_pairs(&mut hosts, &mut devices, |side| (side.key.0, 0), 1));
    pairs.sort_by_key(|(host, _)| host.index);

    let mut rejections: Vec<_> = hosts.iter().map(|host| unpaired(host, &devices)).collect();
    rejections.extend(pairs.iter().filter_map(|(host, device)| mismatch(host, device)));
    if !rejections.is_empty() {
        return Err(Error::Rejected(rejections));
    }
    Ok(pairs.iter().map(|(_, device)| device.index).collect())
}

fn sides<'a>(
    module: &Module,
    kernels: &'a [MarkedKernel],
    identities: &mut Identities,
) -> Result<Vec<Side<'a>>, Error> {
    let side = |(index, marked): (usize, &'a MarkedKernel)| {
        let entry = module.function(&marked.entry)?.declaration()?;
        let [name, closure] = entry.template_arguments()[..] else { return None };
        let (name, closure) = (name.inner_type()?, closure.inner_type()?);
        // Only the names of templates tell the columns of lambdas.
        let tag = marked.calls[0].operand(1).declaration()?;
        let (tag, entry) = (identities.name(tag), identities.name(entry));
        let key = (hash((identities.of(name), tag)), hash((identities.of(closure), entry)));
        Some(Side { index, marked, closure, key })
    };
    let sides: Option<_> = kernels.iter().enumerate().map(side).collect();
    sides
        .ok_or_else(|| Error::BadInput("a kernel lacks the debug information that pairs it".into()))
}

/// Pairs the kernels that have one key, where both sides have equally many and at `most` so many.
/// Several have one key if one macro writes them, and are then numbered in the same order.
fn take_pairs<'a>(
    hosts: &mut Vec<Side<'a>>,
    devices: &mut Vec<Side<'a>>,
    key: impl Fn(&Side) -> (u64, u64),
    most: usize,
) -> Vec<(Side<'a>, Side<'a>)> {
    let mut groups = BTreeMap::<_, [Vec<_>; 2]>::new();
    for (which, sides) in [&mut *hosts, &mut *devices].into_iter().enumerate() {
        sides.sort_by_cached_key(|side| numbering(&side.marked.entry));
        sides.drain(..).for_each(|side| groups.entry(key(&side)).or_default()[which].push(side));
    }
    let mut pairs = Vec::new();
    for [host, device] in groups.into_values() {
        if host.len() == device.len() && host.len() <= most {
            pairs.extend(host.into_iter().zip(device));
        } else {
            hosts.extend(host);
            devices.extend(device);
        }
    }
    hosts.sort_by_key(|side| side.index);
    devices.sort_by_key(|side| side.index);
    pairs
}

/// Orders symbols that differ only in their numbers. The first lambda's number is left out.
fn numbering(symbol: &str) -> (String, Vec<(usize, String)>) {
    let is_digit = |letter: char| letter.is_ascii_digit();
    let numbers = symbol.split(|letter| !is_digit(letter)).map(|run| (run.len(), run.to_owned()));
    (symbol.replace(is_digit, ""), numbers.collect())
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Hashes of declarations that are the same in both parses, whatever their symbols and members.
struct Identities {
    known: HashMap<Declaration, u64>,
    has_columns: bool,
}

impl Identities {
    /// A lambda among its template arguments is `(lambda at FILE:LINE:COLUMN)`.
    fn name(&self, declaration: Declaration) -> String {
        let name = declaration.name();
        if self.has_columns {
            return name;
        }
        name.split(')').map(|part| part.trim_end_matches(|c: char| c.is_ascii_digit())).collect()
    }

    fn of(&mut self, declaration: Declaration) -> u64 {
        if let Some(&known) = self.known.get(&declaration) {
            return known;
        }
        // This ends any cycle.
        self.known.insert(declaration, 0);
        let (scope, inner) = (declaration.scope(), declaration.inner_type());
        let identity = match (declaration.kind(), scope, inner) {
            (Declared::Block, Some(same), _) | (Declared::Alias, _, Some(same)) => self.of(same),
            (kind, ..) => {
                let parts = scope.into_iter().chain(inner).chain(declaration.template_arguments());
                let parts: Vec<_> = parts.map(|part| self.of(part)).collect();
                let place = is_unnamed(declaration).then(|| declaration.place());
                hash((kind, self.name(declaration), place, parts))
            }
        };
        self.known.insert(declaration, identity);
        identity
    }
}

/// Whether it is the class of a lambda, or another without a name.
fn is_unnamed(ty: Declaration) -> bool {
    ty.kind() == Declared::Composite && ty.name().is_empty() && ty.inner_type().is_none()
}

/// The type of a member, behind typedefs, qualifiers, arrays and enumerations.
fn element_type(member: Declaration) -> Option<Declaration> {
    let is_made_from_another = |ty: &Declaration| {
        ty.kind() == Declared::Alias
            || ty.kind() == Declared::Composite && ty.inner_type().is_some()
    };
    std::iter::successors(member.inner_type(), |ty| ty.inner_type())
        .find(|ty| !is_made_from_another(ty))
}

/// The innermost pair of classes, from these down, whose data the two sides read differently.
///
/// Libraries give a named class other members on the device, for the same bytes. So in such a class
/// only the members that both sides have must agree.
fn difference(
    host: Declaration,
    device: Declaration,
    agreed: &mut HashSet<[Declaration; 2]>,
) -> Option<[Declaration; 2]> {
    if !agreed.insert([host, device]) {
        return None;
    }
    let (ours, theirs) = (host.members(), device.members());
    let label = |member: &Declaration| match member.name() {
        name if name.is_empty() => element_type(*member).map(Declaration::name).unwrap_or(name),
        name => name,
    };
    let mut differs = host.size_in_bits() != device.size_in_bits()
        || is_unnamed(host)
            && is_unnamed(device)
            && !ours.iter().map(label).eq(theirs.iter().map(label));
    let mut namesakes = HashMap::<_, Vec<_>>::new();
    theirs
        .iter()
        .rev()
        .for_each(|member| namesakes.entry(label(member)).or_default().push(*member));
    for our in ours {
        let Some(their) = namesakes.get_mut(&label(&our)).and_then(Vec::pop) else { continue };
        differs |= (our.offset_in_bits(), our.size_in_bits())
            != (their.offset_in_bits(), their.size_in_bits());
        let Some((our, their)) = element_type(our).zip(element_type(their)) else { continue };
        if our.kind() == Declared::Composite && their.kind() == Declared::Composite {
            if let Some(inner) = difference(our, their, agreed) {
                return Some(inner);
            }
        } else if our.kind() == Declared::Number && their.kind() == Declared::Number {
            let real = |ty: Declaration| Some(ty.name()).filter(|n| n == "float" || n == "double");
            differs |= real(our) != real(their);
        }
    }
    differs.then_some([host, device])
}

fn mismatch(host: &Side, device: &Side) -> Option<Rejection> {
    let shape = |side: &Side| {
        let kernel = &side.marked.kernel;
        (kernel.kind, kernel.dimensions, kernel.closure_size, kernel.closure_align)
    };
    let whole = (shape(host) != shape(device)).then_some([host.closure, device.closure]);
    let [ours, theirs] = difference(host.closure, device.closure, &mut HashSet::new()).or(whole)?;
    Some(Rejection {
        summary: format!(
            "kernel `{}` captures other data on the device than on the host",
            host.marked.kernel.name
        ),
        chain: vec![contents("host", ours), contents("device", theirs)],
        help: "__SYCL_DEVICE_ONLY__ must not change what is captured, its order or its layout; \
               list a lambda's captures, as in `[a, b]`",
    })
}

fn unpaired(host: &Side, devices: &[Side]) -> Rejection {
    const MOST_SHOWN: usize = 4;
    let frame = |parse: &str, side: &Side| Frame {
        function: format!("{parse}: kernel `{}`", side.marked.kernel.name),
        line: function_of(side).place(),
    };
    let mut chain = vec![frame("host", host)];
    chain.extend(devices.iter().take(MOST_SHOWN).map(|device| frame("only on the device", device)));
    if devices.is_empty() {
        chain.push(Frame { function: "device: no such kernel".into(), line: None });
    }
    Rejection {
        summary: format!(
            "kernel `{}` is launched by the host, but is not there with __SYCL_DEVICE_ONLY__",
            host.marked.kernel.name
        ),
        chain,
        help: "launch it outside the `#if`, with the same template arguments on both sides, and \
               test the macro inside the kernel",
    }
}

/// The user's function object, with which every closure begins.
fn function_of(side: &Side) -> Declaration {
    side.closure.members().first().and_then(|&first| element_type(first)).unwrap_or(side.closure)
}

fn contents(parse: &str, class: Declaration) -> Frame {
    let member = |member: Declaration| {
        let ty = member.inner_type().map(type_name).unwrap_or_default();
        format!("{ty} {} at {}", member.name(), member.offset_in_bits() / 8)
    };
    let members: Vec<_> = class.members().into_iter().map(member).collect();
    let (name, bytes) = (type_name(class), class.size_in_bits() / 8);
    Frame {
        function: format!("{parse}: {name} of {bytes} bytes {{{}}}", members.join(", ")),
        line: class.place(),
    }
}

fn type_name(ty: Declaration) -> String {
    let inner = || ty.inner_type().map_or("void".into(), type_name);
    match ty.kind() {
        _ if !ty.name().is_empty() => super::names::brief(&ty.name()),
        _ if is_unnamed(ty) => "lambda".into(),
        Declared::Pointer => inner() + "*",
        Declared::Reference => inner() + "&",
        Declared::Composite => inner() + "[]",
        _ => inner(),
    }
}

#[test]
fn lambdas_are_ordered_as_they_are_written() {
    for symbols in [["UlvE_", "UlvE0_", "UlvE9_", "UlvE10_"], ["3$_0", "3$_9", "4$_10", "4$_11"]] {
        assert!(symbols.map(numbering).is_sorted(), "{symbols:?}");
    }
}
