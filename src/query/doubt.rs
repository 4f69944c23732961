//! Why a name's value may not be the one that the user means.

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// It is a static variable that the frame's own unit does not define, while `caller` has a local of that name.
    CallersLocal { name: String, caller: usize },
    /// The debug info does not tell whether the frame sees it or `other`.
    Namesake { name: String, other: String },
    /// It is declared on a `line` below the frame's, so it may not be set yet.
    DeclaredBelow { name: String, line: u64 },
    /// It is dead in `frame`, and `caller` has a live variable of that name.
    AliveInCaller { name: String, frame: usize, caller: usize },
    /// Only the kernel's source gives that name to its parameter at `position`.
    NamedBySource { name: String, position: usize, kernel: String },
    /// It is a register of a thread that has run on since its fault.
    Overwritten { register: String },
}
