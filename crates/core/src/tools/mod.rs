//! The tools that observe a program: the checker, the trace, and stepwise execution for debuggers.

pub mod check;
pub mod stepwise;
pub mod trace;
