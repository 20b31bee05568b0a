//! The command graph: commands and buffers, and what orders them.
//!
//! [`decision`] says where and when a command runs, [`submit`] and [`run`] carry that out through an
//! executor, and [`observer`]s are told what happens.

pub mod backlog;
pub mod buffer;
pub mod command;
pub mod decision;
pub mod event;
pub mod executors;
pub mod history;
mod immediate;
pub mod observer;
pub mod queue;
pub mod reclaim;
pub mod run;
pub mod sink;
pub mod submit;
pub mod tasks;
pub mod wait;
