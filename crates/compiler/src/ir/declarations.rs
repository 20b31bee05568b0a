//! Debug information: the types, templates and scopes of the source.

use super::{Value, copy_text, metadata};
use llvm_sys::core::*;
use llvm_sys::debuginfo::*;
use llvm_sys::prelude::*;

/// A node that describes something which the source declares.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Declaration(LLVMMetadataRef);

/// The kinds of [`Declaration`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Declared {
    Function,
    Namespace,
    Block,
    Number,
    /// A class, a union, an enumeration or an array.
    Composite,
    /// A data member or a base class.
    Member,
    /// A typedef, or a type with a qualifier.
    Alias,
    Pointer,
    Reference,
    TemplateArgument,
    List,
    Other,
}

impl Value {
    /// What debug information says of a function.
    pub fn declaration(self) -> Option<Declaration> {
        let node = ffi!(LLVMGetSubprogram(self.0));
        (!node.is_null()).then_some(Declaration(node))
    }

    /// Whether debug information says that a global variable, or each of its elements, is `const`.
    pub fn is_declared_const(self) -> bool {
        let mut count = 0;
        let entries = ffi!(LLVMGlobalCopyAllMetadata(self.0, &mut count));
        let nodes: Vec<_> = (0..count as u32)
            .map(|i| ffi!(LLVMValueMetadataEntriesGetMetadata(entries, i)))
            .collect();
        ffi!(LLVMDisposeValueMetadataEntries(entries));
        let is_variable = |&node: &_| {
            use LLVMMetadataKind::LLVMDIGlobalVariableExpressionMetadataKind as Variable;
            matches!(ffi!(LLVMGetMetadataKind(node)), Variable)
        };
        let ty =
            nodes.into_iter().find(is_variable).and_then(|node| Declaration(node).node(0)?.node(3));
        std::iter::successors(ty, |ty| ty.inner_type())
            .take_while(|ty| matches!(ty.kind(), Declared::Alias | Declared::Composite))
            .any(|ty| ffi!(LLVMGetDINodeTag(ty.0)) == 0x26)
    }

    /// Whether a function has the attribute `name`.
    pub fn has_attribute(self, name: &str) -> bool {
        let (index, kind) =
            (llvm_sys::LLVMAttributeFunctionIndex, super::value::attribute_kind(name));
        !ffi!(LLVMGetEnumAttributeAtIndex(self.0, index, kind)).is_null()
    }
}

/// The C API has few accessors, so most of these read an operand by its place in LLVM 22.
impl Declaration {
    fn as_value(self) -> Value {
        metadata::as_value(self.0)
    }

    fn operands(self) -> usize {
        ffi!(LLVMGetMDNodeNumOperands(self.as_value().0)) as usize
    }

    fn operand(self, index: usize) -> Option<Value> {
        Value::nullable((index < self.operands()).then(|| self.as_value().operand(index))?.0)
    }

    fn node(self, index: usize) -> Option<Self> {
        Some(Self(ffi!(LLVMValueAsMetadata(self.operand(index)?.0))))
    }

    fn list(list: Option<Self>) -> Vec<Self> {
        list.into_iter().flat_map(|list| metadata::operands(list.0)).map(Self).collect()
    }

    pub fn kind(self) -> Declared {
        use LLVMMetadataKind::*;
        match ffi!(LLVMGetMetadataKind(self.0)) {
            LLVMDISubprogramMetadataKind => Declared::Function,
            LLVMDINamespaceMetadataKind => Declared::Namespace,
            LLVMDILexicalBlockMetadataKind | LLVMDILexicalBlockFileMetadataKind => Declared::Block,
            LLVMDIBasicTypeMetadataKind => Declared::Number,
            LLVMDICompositeTypeMetadataKind => Declared::Composite,
            // These are DWARF's tags.
            LLVMDIDerivedTypeMetadataKind => match ffi!(LLVMGetDINodeTag(self.0)) {
                0x0d | 0x1c => Declared::Member,
                0x16 | 0x26 | 0x35 | 0x37 | 0x43 | 0x47 => Declared::Alias,
                0x0f | 0x1f => Declared::Pointer,
                0x10 | 0x42 => Declared::Reference,
                _ => Declared::Other,
            },
            LLVMDITemplateTypeParameterMetadataKind | LLVMDITemplateValueParameterMetadataKind => {
                Declared::TemplateArgument
            }
            LLVMMDTupleMetadataKind => Declared::List,
            _ => Declared::Other,
        }
    }

    fn has_scope(self) -> bool {
        !matches!(self.kind(), Declared::TemplateArgument | Declared::List | Declared::Other)
    }

    /// With its template arguments. A lambda's class has none, and a capture has its variable's.
    pub fn name(self) -> String {
        let text = (self.has_scope() && self.kind() != Declared::Block).then(|| self.operand(2));
        let mut length = 0;
        let start = text.flatten().map(|text| ffi!(LLVMGetMDString(text.0, &mut length)));
        start.map_or(String::new(), |start| copy_text(start, length as usize))
    }

    pub fn scope(self) -> Option<Self> {
        self.has_scope().then(|| self.node(1))?
    }

    /// The type of a member or of a template argument, or that which a type is made from.
    pub fn inner_type(self) -> Option<Self> {
        use Declared::*;
        match self.kind() {
            Composite | Member | Alias | Pointer | Reference => self.node(5),
            TemplateArgument => self.node(1),
            _ => None,
        }
    }

    /// Those of a function or a class, or those that a parameter pack stands for.
    pub fn template_arguments(self) -> Vec<Self> {
        Self::list(match self.kind() {
            Declared::Function => self.node(9),
            Declared::Composite => self.node(8),
            Declared::TemplateArgument => self.node(2).filter(|n| n.kind() == Declared::List),
            _ => None,
        })
    }

    /// The bases and the data members of a class, apart from static ones. There are none if it is
    /// only declared.
    pub fn members(self) -> Vec<Self> {
        let mut all =
            Self::list((self.kind() == Declared::Composite).then(|| self.node(6)).flatten());
        all.retain(|member| {
            member.kind() == Declared::Member
                && ffi!(LLVMDITypeGetFlags(member.0)) & LLVMDIFlagStaticMember == 0
        });
        all
    }

    /// Of a type or a member.
    pub fn size_in_bits(self) -> u64 {
        ffi!(LLVMDITypeGetSizeInBits(self.0))
    }

    /// Of a member.
    pub fn offset_in_bits(self) -> u64 {
        ffi!(LLVMDITypeGetOffsetInBits(self.0))
    }

    /// `file:line` of a type.
    pub fn place(self) -> Option<String> {
        let file = Some(ffi!(LLVMDIScopeGetFile(self.0))).filter(|file| !file.is_null())?;
        let mut length = 0;
        let name = copy_text(ffi!(LLVMDIFileGetFilename(file, &mut length)), length as usize);
        Some(format!("{name}:{}", ffi!(LLVMDITypeGetLine(self.0))))
    }
}
