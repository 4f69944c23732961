//! Why a value cannot be had.

use std::fmt;

use gimli::{DwAt, DwAte, DwOp, DwTag};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Missing {
    OptimizedOut,
    NotInDump,
    /// A pointer that the compiler removed while keeping what it points to.
    Synthetic,
    NotAllocated,
    /// A Fortran pointer that points to nothing.
    NotAssociated,
    /// An optional argument that was left out.
    NotPresent,
    /// An array with no last bound, such as Fortran's `a(*)`.
    UnknownExtent,
    BadDebugInfo(Defect),
}

/// A flaw, and the operation of an expression at which it showed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Defect {
    pub flaw: Flaw,
    pub operation: Option<DwOp>,
}

/// What is wrong with an expression, call frame rules or a type. Each byte of a value can carry one, so it is small.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    CutShort,
    /// An operand is no valid LEB128 number or offset.
    BadEncoding,
    BadLocationList,
    UnknownOperation,
    UnknownFrameInstruction(u8),
    EmptyStack,
    WrongOperand,
    /// It refers to an entry, an address or a thread-local that is not there.
    DanglingReference,
    UnknownAddressSpace,
    NoFrameAddress,
    TooLong,
    Oversized,
    /// A type's size or encoding is absent, or is not one that its kind can have.
    UnusableType,
    /// It asks for the object that it describes, where there is none.
    NoObject,
    Unsupported(Unsupported),
}

/// Sound DWARF that decides what a value is, and that is not read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unsupported {
    Tag(DwTag),
    Attribute(DwAt),
    Encoding(DwAte),
}

impl Missing {
    /// Names the operation that failed, unless one in a nested expression did.
    pub(super) fn at(self, operation: DwOp) -> Self {
        match self {
            Self::BadDebugInfo(Defect { flaw, operation: None }) => {
                Self::BadDebugInfo(Defect { flaw, operation: Some(operation) })
            }
            other => other,
        }
    }
}

impl From<Flaw> for Defect {
    fn from(flaw: Flaw) -> Self {
        Self { flaw, operation: None }
    }
}

impl From<Unsupported> for Defect {
    fn from(what: Unsupported) -> Self {
        Flaw::Unsupported(what).into()
    }
}

/// Reading operands can fail in only these two ways.
impl From<gimli::Error> for Defect {
    fn from(error: gimli::Error) -> Self {
        if matches!(error, gimli::Error::UnexpectedEof(_)) { Flaw::CutShort } else { Flaw::BadEncoding }.into()
    }
}

impl<T: Into<Defect>> From<T> for Missing {
    fn from(defect: T) -> Self {
        Self::BadDebugInfo(defect.into())
    }
}

/// The marker that stands for the value.
impl fmt::Display for Missing {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OptimizedOut => formatter.write_str("<optimized out>"),
            Self::NotInDump => formatter.write_str("<not in dump>"),
            Self::Synthetic => formatter.write_str("<synthetic pointer>"),
            Self::NotAllocated => formatter.write_str("<not allocated>"),
            Self::NotAssociated => formatter.write_str("<not associated>"),
            Self::NotPresent => formatter.write_str("<not present>"),
            Self::UnknownExtent => formatter.write_str("<unknown extent>"),
            Self::BadDebugInfo(defect) => write!(formatter, "<unreadable debug info: {defect}>"),
        }
    }
}

impl fmt::Display for Defect {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.flaw {
            Flaw::CutShort => formatter.write_str("cut short"),
            Flaw::BadEncoding => formatter.write_str("malformed operand"),
            Flaw::BadLocationList => formatter.write_str("damaged location list"),
            Flaw::UnknownOperation => formatter.write_str("unsupported operation"),
            Flaw::UnknownFrameInstruction(byte) => write!(formatter, "unknown call frame instruction {byte:#x}"),
            Flaw::EmptyStack => formatter.write_str("empty stack"),
            Flaw::WrongOperand => formatter.write_str("operand of the wrong kind"),
            Flaw::DanglingReference => formatter.write_str("dangling reference"),
            Flaw::UnknownAddressSpace => formatter.write_str("unknown address space"),
            Flaw::NoFrameAddress => formatter.write_str("no rule for the frame's address"),
            Flaw::TooLong => formatter.write_str("too many steps"),
            Flaw::Oversized => formatter.write_str("too large a value"),
            Flaw::UnusableType => formatter.write_str("type of unknown size or encoding"),
            Flaw::NoObject => formatter.write_str("no object"),
            Flaw::Unsupported(Unsupported::Tag(tag)) => write!(formatter, "unsupported {tag}"),
            Flaw::Unsupported(Unsupported::Attribute(name)) => write!(formatter, "unsupported {name}"),
            Flaw::Unsupported(Unsupported::Encoding(encoding)) => write!(formatter, "unsupported {encoding}"),
        }?;
        match self.operation.map(|operation| (operation.static_string(), operation.0)) {
            Some((Some(name), _)) => write!(formatter, " at {name}"),
            Some((None, byte)) => write!(formatter, " at opcode {byte:#x}"),
            None => Ok(()),
        }
    }
}
