//! The host data through which the runtime finds the device program.

use std::mem::offset_of;

use ferry_abi::call::{Image, KernelHandle, REGISTER};

use super::DeviceProgram;
use super::link::{cell_symbol, handle_symbol};
use crate::ir::*;

fn address(offset: usize, symbol: &str) -> Piece {
    Piece { offset: offset as u64, value: PieceValue::Address { symbol: symbol.into(), addend: 0 } }
}

fn record<T>(pieces: Vec<Piece>) -> Global {
    Global::constant(size_of::<T>() as u64, align_of::<T>() as u64, pieces)
}

impl DeviceProgram {
    /// A module that holds `ptx`, defines each kernel's handle, and registers itself at start-up.
    pub fn image(&self, ptx: &str) -> Module<Lowered> {
        let mut module = Module::default();
        let mut define = |name: &str, global| drop(module.globals.insert(name.into(), global));
        let manifest = serde_json::to_string(&self.manifest).expect("a manifest is plain data");
        define("ptx", Global::c_string(ptx));
        define("manifest", Global::c_string(&manifest));

        let mut cells = Vec::new();
        for (index, variable) in self.manifest.variables.iter().enumerate() {
            let cell = cell_symbol(&variable.symbol);
            define(&cell, Global { linkage: Linkage::Hidden, contents: None, ..record::<usize>(Vec::new()) });
            cells.push(address(index * size_of::<usize>(), &cell));
        }
        define("variables", Global::constant(8 * cells.len() as u64, 8, cells));
        let fields = [
            (offset_of!(Image, ptx), "ptx"),
            (offset_of!(Image, manifest), "manifest"),
            (offset_of!(Image, variables), "variables"),
        ];
        define("image", record::<Image>(fields.map(|(offset, symbol)| address(offset, symbol)).into()));

        for (index, kernel) in (0u64..).zip(&self.manifest.kernels) {
            let value = PieceValue::Bytes(index.to_le_bytes().into());
            let index = Piece { offset: offset_of!(KernelHandle, index) as u64, value };
            let handle =
                record::<KernelHandle>(vec![address(offset_of!(KernelHandle, image), "image"), index]);
            define(&handle_symbol(&kernel.symbol), Global { linkage: Linkage::Hidden, ..handle });
        }

        let variables = self.module.globals.values().filter_map(|global| Some(global.source.as_ref()?.span));
        if let Some(span) = self.decisions.iter().map(|kernel| kernel.span).chain(variables).next() {
            let mut builder = Builder::new(Locals::default(), span);
            builder.call(REGISTER, vec![Operand::Global("image".into())]);
            let mut register = Function::internal("register".into(), span, Vec::new(), builder);
            register.attributes = Attributes { constructor: true, is_library: true, ..Attributes::default() };
            module.functions.insert("register".into(), register);
        }
        module
    }
}
