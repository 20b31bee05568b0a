//! Version 1 of the device image, which is only read. The types that it shares with today's
//! version have not changed since.

use crate::{CodeHash, KernelKind, Prebuilt, Target, Uses};
use serde::Deserialize;

#[derive(Deserialize)]
pub struct Image<'a> {
    code_hash: CodeHash,
    bitcode: &'a [u8],
    kernels: Vec<Kernel>,
    exports: Vec<Export>,
    ahead_of_time: Vec<Target>,
    prebuilt: Vec<Prebuilt>,
}

#[derive(Deserialize)]
struct Kernel {
    id: String,
    name: String,
    kind: KernelKind,
    dimensions: u8,
    closure_size: u32,
    closure_align: u32,
    steady_fields: Vec<u32>,
    needs: Needs,
}

#[derive(Deserialize)]
struct Export {
    symbol: String,
    needs: Needs,
}

#[derive(Deserialize)]
struct Needs {
    uses: Uses,
    imports: Vec<String>,
}

impl<'a> From<Image<'a>> for crate::Image<'a> {
    fn from(old: Image<'a>) -> Self {
        let export = |Export { symbol, needs }| crate::Export { symbol, needs: needs.into() };
        Self {
            code_hash: old.code_hash,
            bitcode: old.bitcode,
            kernels: old.kernels.into_iter().map(Into::into).collect(),
            exports: old.exports.into_iter().map(export).collect(),
            ahead_of_time: old.ahead_of_time,
            prebuilt: old.prebuilt,
        }
    }
}

impl From<Kernel> for crate::Kernel {
    fn from(old: Kernel) -> Self {
        Self {
            id: old.id,
            name: old.name,
            kind: old.kind,
            dimensions: old.dimensions,
            closure_size: old.closure_size,
            closure_align: old.closure_align,
            steady_fields: old.steady_fields,
            needs: old.needs.into(),
            attributes: Vec::new(),
        }
    }
}

impl From<Needs> for crate::Needs {
    fn from(Needs { uses, imports }: Needs) -> Self {
        Self { uses, imports, items: Vec::new() }
    }
}
