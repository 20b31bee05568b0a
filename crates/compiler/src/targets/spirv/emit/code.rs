//! A SPIR-V module as it is built, and its binary and text forms.

use crate::ir::real::fraction_bits;
use crate::passes::Context;
use crate::targets::spirv::Refusal;
use spirv::{Capability, Decoration, Op};
use std::collections::HashMap;
use std::fmt;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Id(u32);

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Operand {
    Id(Id),
    Number(u32),
    /// A literal that takes two words.
    Long(u64),
    /// The bits of a floating-point literal, and how many there are.
    Real(u64, u32),
    /// An enumerant, with its name.
    Named(u32, String),
    Text(String),
}

impl Operand {
    /// A set of flags that is empty.
    pub fn none() -> Self {
        Self::Named(0, "None".into())
    }
}

impl From<Id> for Operand {
    fn from(id: Id) -> Self {
        Self::Id(id)
    }
}

impl From<u32> for Operand {
    fn from(number: u32) -> Self {
        Self::Number(number)
    }
}

impl From<&str> for Operand {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

macro_rules! enumerants {
    ($($name:ident)*) => {$(
        impl From<spirv::$name> for Operand {
            fn from(value: spirv::$name) -> Self {
                Self::Named(value as u32, format!("{value:?}"))
            }
        }
    )*};
}
enumerants!(AddressingModel BuiltIn Capability Decoration ExecutionMode ExecutionModel);
enumerants!(FunctionParameterAttribute GroupOperation LinkageType MemoryModel OpenclStd100Op);
enumerants!(GlslStd450Op Op StorageClass);

/// A list of operands of any kinds.
macro_rules! operands {
    ($($operand:expr),*) => { vec![$($crate::targets::spirv::emit::code::Operand::from($operand)),*] };
}
pub(super) use operands;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Line {
    pub op: Op,
    pub ty: Option<Id>,
    pub result: Option<Id>,
    pub operands: Vec<Operand>,
}

/// The parts of a module, in the order that SPIR-V demands.
#[derive(Clone, Copy)]
pub enum Section {
    Capabilities,
    Extensions,
    Imports,
    Header,
    Decorations,
    /// Types, constants and variables.
    Globals,
    Function,
}

#[derive(Default)]
pub struct Code {
    minor_version: u32,
    ids: u32,
    sections: [Vec<Line>; Section::Function as usize + 1],
    /// The lines that a module has once.
    unique: HashMap<Line, Option<Id>>,
}

impl Code {
    pub fn new(minor_version: u32) -> Self {
        Self { minor_version, ..Self::default() }
    }

    pub fn new_id(&mut self) -> Id {
        self.ids += 1;
        Id(self.ids)
    }

    pub fn section(&mut self, section: Section) -> &mut Vec<Line> {
        &mut self.sections[section as usize]
    }

    /// Adds a line that has a result.
    pub fn define(
        &mut self,
        section: Section,
        op: Op,
        ty: Option<Id>,
        operands: Vec<Operand>,
    ) -> Id {
        let id = self.new_id();
        self.section(section).push(Line { op, ty, result: Some(id), operands });
        id
    }

    /// Adds a line that has no result.
    pub fn state(&mut self, section: Section, op: Op, operands: Vec<Operand>) {
        self.section(section).push(Line { op, ty: None, result: None, operands });
    }

    /// A type or a constant, which is added if it is new.
    pub fn global(&mut self, op: Op, ty: Option<Id>, operands: Vec<Operand>) -> Id {
        let line = Line { op, ty, result: None, operands };
        if let Some(&Some(id)) = self.unique.get(&line) {
            return id;
        }
        let id = self.define(Section::Globals, op, ty, line.operands.clone());
        self.unique.insert(line, Some(id));
        id
    }

    fn state_once(&mut self, section: Section, op: Op, operands: Vec<Operand>) {
        let line = Line { op, ty: None, result: None, operands };
        if self.unique.insert(line.clone(), None).is_none() {
            self.section(section).push(line);
        }
    }

    pub fn require(&mut self, capability: Capability) {
        self.state_once(Section::Capabilities, Op::Capability, operands![capability]);
    }

    pub fn require_version(&mut self, minor_version: u32) {
        self.minor_version = self.minor_version.max(minor_version);
    }

    pub fn require_extension(&mut self, name: &str) {
        self.state_once(Section::Extensions, Op::Extension, operands![name]);
    }

    /// For an atomic instruction on `float` or `double`.
    pub fn require_float_atomic(&mut self, op: Op, is_double: bool) {
        use Capability::*;
        let (extension, capabilities) = match op {
            Op::AtomicFAddEXT => ("add", [AtomicFloat32AddEXT, AtomicFloat64AddEXT]),
            _ => ("min_max", [AtomicFloat32MinMaxEXT, AtomicFloat64MinMaxEXT]),
        };
        self.require(capabilities[usize::from(is_double)]);
        self.require_extension(&format!("SPV_EXT_shader_atomic_float_{extension}"));
    }

    pub fn decorate(&mut self, id: Id, decoration: Decoration, rest: Vec<Operand>) {
        self.state(Section::Decorations, Op::Decorate, [operands![id, decoration], rest].concat());
    }

    /// Shows the text to whoever wants it, and gives the binary form.
    pub fn assemble(&self, context: &Context) -> Result<Vec<u8>, Refusal> {
        context.show("assembly", || self.to_string());
        self.to_bytes().ok_or_else(|| Refusal::of("an instruction of 64 Ki words"))
    }

    /// The binary form, or `None` if a line has more words than SPIR-V allows.
    fn to_bytes(&self) -> Option<Vec<u8>> {
        let version = 1 << 16 | self.minor_version << 8;
        let mut words = vec![spirv::MAGIC_NUMBER, version, 0, self.ids + 1, 0];
        for line in self.sections.iter().flatten() {
            let start = words.len();
            words.push(line.op as u32);
            words.extend([line.ty, line.result].into_iter().flatten().map(|id| id.0));
            for operand in &line.operands {
                match operand {
                    &(Operand::Id(Id(word)) | Operand::Number(word) | Operand::Named(word, _)) => {
                        words.push(word);
                    }
                    &(Operand::Long(long) | Operand::Real(long, 64)) => {
                        words.extend([long as u32, (long >> 32) as u32])
                    }
                    &Operand::Real(bits, _) => words.push(bits as u32),
                    Operand::Text(text) => {
                        let padded = [text.as_bytes(), &[0; 4]].concat();
                        words.extend(padded.as_chunks().0.iter().copied().map(u32::from_le_bytes));
                    }
                }
            }
            words[start] |= u32::from(u16::try_from(words.len() - start).ok()?) << 16;
        }
        Some(words.into_iter().flat_map(u32::to_le_bytes).collect())
    }
}

/// The text that `spirv-as` reads.
impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "; SPIR-V 1.{}", self.minor_version)?;
        for line in self.sections.iter().flatten() {
            let result = line.result.map(|Id(id)| format!("%{id} =")).unwrap_or_default();
            write!(f, "{result:>8} Op{:?}", line.op)?;
            for operand in line.ty.map(Operand::Id).iter().chain(&line.operands) {
                match operand {
                    Operand::Id(Id(id)) => write!(f, " %{id}"),
                    Operand::Number(number) => write!(f, " {number}"),
                    Operand::Long(long) => write!(f, " {long}"),
                    &Operand::Real(bits, width) => f.write_str(&hexadecimal(bits, width)),
                    Operand::Named(_, name) => write!(f, " {name}"),
                    Operand::Text(text) => write!(f, " {text:?}"),
                }?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}

/// A floating-point literal in the one notation that is exact, and has infinities and NaNs.
fn hexadecimal(bits: u64, width: u32) -> String {
    let fraction_bits = fraction_bits(width);
    let sign = if bits >> (width - 1) == 0 { "" } else { "-" };
    let bias = (1 << (width - fraction_bits - 2)) - 1;
    let exponent = (bits >> fraction_bits) as i64 & (2 * bias + 1);
    let digits = format!("{:016x}", bits << (64 - fraction_bits));
    let (lead, digits) = (u8::from(exponent != 0), digits.trim_end_matches('0'));
    let point = if digits.is_empty() { "" } else { "." };
    format!(" {sign}0x{lead}{point}{digits}p{:+}", exponent.max(1) - bias)
}
